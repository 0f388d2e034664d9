mod from_reader;

use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;
use tagvouch_auth::Scheme;
use tagvouch_emulator::{Error, enrol_from};
use tagvouch_registry::{Enrolled, Existing, Registry};
use tagvouch_site::{Progress, import_stream};

use crate::BadUsage;
use crate::args::{ReasonArg, SiteArg, TableArgs};
use crate::terminal::{counted, note, outcome};
use from_reader::FromReader;

const AFTER_HELP: &str = "\
The columns are epc and, optionally, scheme (default aes-tam1), key (default: derived from the \
site's master key), tid, label, carrier and status. If any row is bad, nothing is enrolled.

Examples:
  tagvouch enroll tags.xlsx
  tagvouch enroll virtual:conveyor
  tagvouch enroll llrps://192.0.2.10 --scheme tid";

/// Import tags from CSV, TSV or xlsx, or enrol those that a reader sees
#[derive(clap::Args)]
#[command(visible_alias = "enrol", after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// The file, - for standard input, a reader, or virtual:[SCENARIO] for the tags that a scenario enrols
    file: PathBuf,
    /// The scheme of rows that name none [default: aes-tam1]. From a reader, it is tid
    #[arg(long, value_parser = scheme)]
    scheme: Option<&'static dyn Scheme>,
    /// Change tags that are enrolled already with other values
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    table: TableArgs,
    #[command(flatten)]
    reason: ReasonArg,
    /// Check the file, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the counts as a JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    from_reader: FromReader,
}

fn scheme(name: &str) -> Result<&'static dyn Scheme, String> {
    tagvouch_auth::scheme(name).ok_or_else(|| tagvouch_auth::scheme_hint(name))
}

impl Args {
    pub(crate) async fn run(self, site: &SiteArg) -> anyhow::Result<()> {
        let registry = site.registry()?.by(self.reason.author()?);
        let (enrolled, left_out) = match self.from_reader.reader(&self.file)? {
            Some(reader) => self.scan(reader, site, &registry).await?,
            None => (self.import(&registry)?, serde_json::Map::new()),
        };
        enrolled.notes.iter().for_each(|text| note(format_args!("note: {text}")));
        if enrolled.left_revoked > 0 {
            note("note: only `registry reinstate` does that");
        }
        let Enrolled { added, replaced, unchanged, .. } = enrolled;
        let mut counts = json!({"added": added, "replaced": replaced, "unchanged": unchanged});
        left_out.into_iter().for_each(|(name, epcs)| counts[name] = epcs);
        let verb = if self.dry_run { "Would enrol" } else { "Enrolled" };
        let added = counted(added, "new tag");
        let sentence = format!("{verb} {added}; {replaced} replaced, {unchanged} unchanged.");
        Ok(outcome(self.json, sentence, &counts)?)
    }

    fn import(&self, registry: &Registry) -> anyhow::Result<Enrolled> {
        let mut options = self.table.options();
        options.existing = if self.replace { Existing::Replace } else { Existing::Refuse };
        options.dry_run = self.dry_run;
        options.scheme = self.scheme;
        let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {msg}")?;
        let bar = ProgressBar::no_length().with_style(style);
        let show = &mut |progress: Progress| {
            bar.set_length(progress.total);
            bar.set_position(progress.done);
            bar.set_message(counted(progress.rows, "row"));
        };
        let imported = if self.file.as_os_str() == "-" {
            import_stream(registry, "standard input", std::io::stdin(), &options, show)
                .map_err(Error::from)
        } else {
            enrol_from(&self.file, registry, &options, show)
        };
        bar.finish_and_clear();
        match imported {
            Err(Error::NotATable(problem)) => anyhow::bail!(BadUsage(problem)),
            imported => Ok(imported?),
        }
    }
}
