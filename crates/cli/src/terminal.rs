//! What people see. Results go to standard output, everything else to standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::ensure;
use console::{Alignment, measure_text_width, pad_str, style};
use itertools::Itertools;
use tagvouch_auth::Verdict;
use tagvouch_gateway::Verification;
use tagvouch_model::format_time;
use tagvouch_report::{Report, Study};
pub(crate) use tagvouch_text::counted;
use tagvouch_text::safe::for_terminal;

/// As `println!`, but a closed pipe is an error to return and not a panic.
macro_rules! out {
    ($($format:tt)*) => {{
        use std::io::Write as _;
        writeln!(std::io::stdout(), $($format)*)
    }};
}
pub(crate) use out;

pub(crate) fn note(text: impl Display) {
    let _ = crate::progress::aside(|| writeln!(io::stderr(), "{text}"));
}

pub(crate) fn warn(text: impl Display) {
    note(format_args!("{} {text}", style("warning:").for_stderr().yellow().bold()));
}

pub(crate) fn error(text: impl Display) {
    note(format_args!("{} {text}", style("error:").for_stderr().red().bold()));
}

/// Asks before an act that cannot be undone, unless `--yes` was given.
pub(crate) fn confirm(act: &str, yes: bool) -> anyhow::Result<()> {
    if yes {
        return Ok(());
    }
    let is_asked = io::stdin().is_terminal();
    ensure!(is_asked, "this would {act}, which cannot be undone; add --yes to go ahead");
    ask(&format!("This will {act}, which cannot be undone."), "")
}

/// Asks whether to go on. Without a terminal it fails, and tells how to answer in advance.
pub(crate) fn ask(question: &str, in_advance: &str) -> anyhow::Result<()> {
    ensure!(io::stdin().is_terminal(), "nothing was done; {in_advance}");
    write!(io::stderr(), "{question} Type yes to go ahead: ")?;
    let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
    ensure!(answer.trim().eq_ignore_ascii_case("yes"), "nothing was done");
    Ok(())
}

pub(crate) fn millis(duration: Duration) -> String {
    format!("{:.1} ms", 1e3 * duration.as_secs_f64())
}

/// The time of day in UTC, to the millisecond.
pub(crate) fn clock(time: SystemTime) -> String {
    format!("{}Z", &format_time(time)[11..23])
}

/// The date and time in UTC, to the second.
pub(crate) fn seconds(time: SystemTime) -> String {
    format!("{}Z", &format_time(time)[..19])
}

/// The value, or a dash.
pub(crate) fn or_dash(value: Option<impl Display>) -> String {
    value.map_or_else(|| "-".into(), |value| value.to_string())
}

/// Lines up rows of cells that are already safe to show.
pub(crate) fn table<const N: usize>(rows: &[[String; N]]) -> Vec<String> {
    let width = |column: usize| rows.iter().map(|row| measure_text_width(&row[column])).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
    let line = |row: &[String; N]| {
        let mut cells =
            row.iter().zip(widths).map(|(cell, width)| pad_str(cell, width, Alignment::Left, None));
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

/// Lines up names and their values, which are already safe to show.
pub(crate) fn named_values<'a>(rows: impl IntoIterator<Item = (&'a str, String)>) -> String {
    table(&rows.into_iter().map(|(name, value)| [name.into(), value]).collect_vec()).join("\n")
}

/// A verdict, its tag and its reason. The word tells the verdict; colour only repeats it.
pub(crate) fn verdict_line(verification: &Verification) -> String {
    let Verification { verdict, tag: epc, label, reason, .. } = verification;
    let word = style(format!("{verdict:<12}"));
    let word = match verdict {
        Verdict::Genuine => word.green(),
        Verdict::Identified => word.cyan(),
        _ if verdict.is_alarm() => word.red().bold(),
        _ => word.yellow(),
    };
    format!("{word}  {epc}  {:<14}  {reason}", for_terminal(label.as_deref().unwrap_or("-")))
}

/// How many there were of each verdict, such as `5 genuine, 1 revoked`.
#[derive(Default)]
pub(crate) struct Tally(std::collections::BTreeMap<Verdict, u64>);

impl Tally {
    pub(crate) fn add(&mut self, verdict: Verdict) {
        *self.0.entry(verdict).or_default() += 1;
    }
}

impl Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let parts = self.0.iter().map(|(verdict, count)| format!("{count} {verdict}")).join(", ");
        f.write_str(if parts.is_empty() { "no verdicts" } else { &parts })
    }
}

/// One line of JSON that is safe to print.
pub(crate) fn json_line(value: &serde_json::Value) -> String {
    tagvouch_text::safe::json_for_terminal(&value.to_string()).into()
}

/// Prints what a command did: a sentence, or for `--json` an object.
pub(crate) fn outcome(
    json: bool,
    sentence: impl Display,
    fields: &serde_json::Value,
) -> io::Result<()> {
    if json { out!("{}", json_line(fields)) } else { out!("{sentence}") }
}

/// Prints a study's `text`, and writes its report to any `folder`. A closed pipe costs no report.
pub(crate) fn publish(
    study: Study,
    text: anyhow::Result<String>,
    folder: Option<&Path>,
) -> anyhow::Result<()> {
    let title = format!("tagvouch {}: {}", env!("CARGO_PKG_VERSION"), study.name());
    let written = folder.map(|folder| {
        crate::args::check_report_folder(folder)?;
        anyhow::Ok(Report::new(title, vec![study]).write(folder)?)
    });
    io::stdout().write_all(text?.as_bytes())?;
    if let Some(page) = written.transpose()? {
        note(format_args!("wrote {}", page.display()));
    }
    Ok(())
}
