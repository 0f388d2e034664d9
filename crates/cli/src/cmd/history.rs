use std::io;

use tagvouch_delivery::history::Query;
use tagvouch_gateway::{TagId, Verdict, Verification, outboxes};
use tagvouch_model::{Lines, format_time};
use tagvouch_text::safe::for_terminal;

use crate::args::{PeriodArgs, SiteArg};
use crate::terminal::{note, or_dash, out, table, warn};

const AFTER_HELP: &str = "\
A date or a time is in this machine's time zone, unless it ends in Z or an offset.

Examples:
  tagvouch history 3066C4409047E140075BCD15 --since 24h
  tagvouch history --verdict counterfeit --since 2026-12-29 --until 2026-12-29
  tagvouch history --reader dock-1 --since 06:00 --limit 100000 --csv";

/// Show the verdicts that `serve` and `console` have given, newest first
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// Only this tag's EPC, or card's UID, in hex
    epc: Option<TagId>,
    /// Only this verdict; repeat it, or use commas, for several
    #[arg(long, value_delimiter = ',')]
    verdict: Vec<Verdict>,
    /// Only the reader with this name
    #[arg(long, value_name = "NAME")]
    reader: Option<String>,
    #[command(flatten)]
    period: PeriodArgs,
    /// Show at most this many
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    limit: u32,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

impl Args {
    pub(crate) fn run(self, site: &SiteArg) -> anyhow::Result<()> {
        let (epc, period) = (self.epc.map(|tag| *tag.epc()), self.period.period()?);
        let (query, limit) = (
            Query { epc, verdicts: self.verdict, reader: self.reader, period },
            self.limit as usize,
        );
        let found = outboxes::history(&site.open()?, &query, limit + 1)?;
        for path in &found.damaged {
            warn(format_args!("{} is damaged, so some verdicts may be missing", path.display()));
        }
        let events = &found.events[..found.events.len().min(limit)];
        if events.is_empty() {
            let what = match self.epc {
                Some(tag) if query == (Query { epc, ..Query::default() }) => {
                    format!("verdict on {tag}")
                }
                _ => "verdict that matches".into(),
            };
            note(format_args!("the history has no {what}; only `serve` and `console` add to it"));
        } else if let Some(mut lines) = self.json.then(Lines::json).or(self.csv.then(Lines::csv)) {
            events.iter().for_each(|event| lines.add(event));
            lines.flush_to(&mut io::stdout())?;
        } else {
            let header = ["Time", "Reader", "Verdict", "EPC", "Label", "Reason"].map(String::from);
            let rows: Vec<_> = [header].into_iter().chain(events.iter().map(row)).collect();
            let lines = match epc {
                None => table(&rows),
                Some(_) => table(&Vec::from_iter(rows.into_iter().map(without_epc))),
            };
            lines.iter().try_for_each(|line| out!("{line}"))?;
        }
        if found.events.len() > limit {
            note(format_args!("there are more than these {limit}; see --limit"));
        }
        Ok(())
    }
}

fn row(event: &Verification) -> [String; 6] {
    let (tag, label) = (event.tag.to_string(), or_dash(event.label.as_ref()));
    let verdict = format!("{}{}", event.verdict, if event.simulated { " (simulated)" } else { "" });
    [&format_time(event.time), &*event.reader, &verdict, &tag, &label, &event.reason]
        .map(|cell| for_terminal(cell).into())
}

fn without_epc([time, reader, verdict, _, label, reason]: [String; 6]) -> [String; 5] {
    [time, reader, verdict, label, reason]
}
