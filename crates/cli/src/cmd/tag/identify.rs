use std::time::Duration;

use tagvouch_reader::tag::{Identified, Scan};
use tagvouch_text::duration;

use crate::args::{OneReader, RadioFlags, SiteArg};
use crate::terminal::{json_line, note, or_dash, out, table};

/// Name each tag's chip, and the schemes that it supports through this reader
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  tagvouch tag identify virtual:",
    mut_arg("llrp_version", |arg| arg.default_value("2.0"))
)]
pub(super) struct Args {
    /// How long to look
    #[arg(long, short, value_name = "TIME", default_value = "2s", value_parser = duration::parse)]
    duration: Duration,
    #[command(flatten)]
    reader: OneReader,
    #[command(flatten)]
    radio: RadioFlags,
}

impl Args {
    pub(super) async fn run(self, site: &SiteArg, json: bool) -> anyhow::Result<()> {
        let identify = async |connection: &mut _| {
            let scan =
                Scan::run(connection, &self.radio.0.radio(), self.duration..=self.duration, |_| {})
                    .await?;
            Ok(scan.identify(connection).await?)
        };
        let tags = self.reader.until_interrupted(site, "interrupted", identify).await?;
        let lines = if tags.is_empty() {
            note("no tag answered; `tagvouch reader doctor` looks for the reason");
            Vec::new()
        } else if json {
            tags.iter().map(|tag| json_line(&serde_json::json!(tag))).collect()
        } else {
            let header = ["EPC", "TID", "Chip", "Schemes", ""].map(String::from);
            table(&Vec::from_iter([header].into_iter().chain(tags.into_iter().map(row))))
        };
        Ok(lines.iter().try_for_each(|line| out!("{line}"))?)
    }
}

fn row(Identified { epc, tid, chip_title, schemes, note, .. }: Identified) -> [String; 5] {
    let schemes = if schemes.is_empty() { "none".into() } else { schemes.join(", ") };
    [epc, or_dash(tid), chip_title.unwrap_or("unknown").into(), schemes, note.unwrap_or("").into()]
}
