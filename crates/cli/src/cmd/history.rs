use std::io;
use std::time::{Duration, SystemTime};

use tagvouch_gateway::{TagId, Verification, outboxes};
use tagvouch_model::{Lines, format_time};
use tagvouch_text::duration;
use tagvouch_text::safe::for_terminal;

use crate::args::SiteArg;
use crate::terminal::{note, or_dash, out, table, warn};

/// Show the verdicts that `serve` and `console` have given on a tag, newest first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tagvouch history 3066C4409047E140075BCD15 --since 24h")]
pub(crate) struct Args {
    /// The tag's EPC, or a card's UID, in hex
    epc: TagId,
    /// Show at most this many
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    limit: u32,
    /// Only those of this last stretch of time, such as 24h or 7d
    #[arg(long, value_name = "TIME", value_parser = duration::parse)]
    since: Option<Duration>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

impl Args {
    pub(crate) fn run(self, site: &SiteArg) -> anyhow::Result<()> {
        let since = self.since.and_then(|span| SystemTime::now().checked_sub(span));
        let found = outboxes::history(&site.open()?, self.epc.epc(), self.limit as usize, since)?;
        for path in &found.damaged {
            warn(format_args!("{} is damaged, so some verdicts may be missing", path.display()));
        }
        let events = found.events;
        if events.is_empty() {
            note(format_args!(
                "the history has no verdict on {}; only `serve` and `console` add to it",
                self.epc
            ));
        } else if let Some(mut lines) = self.json.then(Lines::json).or(self.csv.then(Lines::csv)) {
            events.iter().for_each(|event| lines.add(event));
            lines.flush_to(&mut io::stdout())?;
        } else {
            let header = ["Time", "Reader", "Verdict", "Label", "Reason"].map(String::from);
            let rows: Vec<_> = [header].into_iter().chain(events.iter().map(row)).collect();
            table(&rows).iter().try_for_each(|line| out!("{line}"))?;
        }
        if events.len() == self.limit as usize {
            note(format_args!("there may be more than these {}; see --limit", self.limit));
        }
        Ok(())
    }
}

fn row(event: &Verification) -> [String; 5] {
    let label = or_dash(event.label.as_ref());
    let verdict = format!("{}{}", event.verdict, if event.simulated { " (simulated)" } else { "" });
    [&format_time(event.time), &*event.reader, &verdict, &label, &event.reason]
        .map(|cell| for_terminal(cell).into())
}
