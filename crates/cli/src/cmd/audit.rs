use std::io;
use std::ops::ControlFlow;

use tagvouch_gateway::TagId;
use tagvouch_model::Lines;
use tagvouch_registry::{AuditEntry, AuditTrail};
use tagvouch_text::safe::for_terminal;

use crate::args::{PeriodArgs, SiteArg};
use crate::terminal::{note, or_dash, out, seconds, table};

/// Show who changed the site, when and why, oldest first
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tagvouch audit --since 7d\n  tagvouch audit 3066C4409047E140075BCD15 --json"
)]
pub(crate) struct Args {
    /// Only the entries that name this tag's EPC, or card's UID
    epc: Option<TagId>,
    #[command(flatten)]
    period: PeriodArgs,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

impl Args {
    pub(crate) fn run(self, site: &SiteArg) -> anyhow::Result<()> {
        let (period, mut entries) = (self.period.period()?, Vec::new());
        AuditTrail::open(site.open()?.registry_location())?.for_each(period, |entry| {
            if self.epc.is_none_or(|tag| entry.epc == Some(*tag.epc())) {
                entries.push(entry);
            }
            ControlFlow::Continue(())
        })?;
        entries.reverse();
        if entries.is_empty() {
            note("the audit trail has no such entry");
        } else if let Some(mut lines) = self.json.then(Lines::json).or(self.csv.then(Lines::csv)) {
            entries.iter().for_each(|entry| lines.add(entry));
            lines.flush_to(&mut io::stdout())?;
        } else {
            let header = ["Time", "Who", "Action", "What", "Why"].map(String::from);
            let rows = Vec::from_iter([header].into_iter().chain(entries.iter().map(row)));
            table(&rows).iter().try_for_each(|line| out!("{line}"))?;
        }
        Ok(())
    }
}

fn row(entry: &AuditEntry) -> [String; 5] {
    let who = format!("{}{}", entry.actor, if entry.via == "token" { " (token)" } else { "" });
    let what = entry.epc.iter().map(ToString::to_string).chain(entry.detail.clone());
    let (what, why) = (itertools::join(what, ": "), or_dash(entry.reason.as_ref()));
    [&seconds(entry.time), &who, &entry.action, &what, &why].map(|cell| for_terminal(cell).into())
}
