//! The tables and plots of measurements.

use itertools::{Itertools, chain};
use tagvouch_report::Source::{Measured, Published};
use tagvouch_report::{Cell, Column, Plot, Series, Table, row};

use crate::tls_study::rows::PLAIN;
use crate::tls_study::{Outcome, Results};

/// The paper's Table 4, in ms. It names the suites but not the keys, which play no part after the
/// handshake, so its figures stand beside the first rows with those suites.
pub(super) const PROPAGATION: [(&str, [f64; 2]); 3] =
    [(PLAIN, [2.2, 1.1]), ("1", [6.6, 3.1]), ("2", [8.5, 4.8])];

pub(super) fn handshakes(results: &Results) -> Table {
    let columns = [
        Column::text("Library"),
        paper("Handshake", "ms"),
        ours("Handshake", "ms", 2),
        ours("CPU", "ms", 2),
        ours("Size", "bytes", 0),
    ];
    let title = "Handshake time (the paper's metric i)";
    by_row("handshakes", title, columns, results.outcomes.iter(), |outcome| {
        let time = outcome.runs.as_ref().map_or_else(
            |reason| reason.to_string().into(),
            |_| Cell::from(outcome.estimate(|run| run.handshake)),
        );
        row![
            outcome.row.library().to_string(),
            published(outcome, 0),
            time,
            outcome.estimate(|run| run.handshake_cpu),
            outcome.mean(|run| run.handshake_bytes as f64),
        ]
    })
    .note(
        "From the client's first step until both ends are done. CPU time and bytes of TCP payload \
         are for both ends together.",
    )
}

pub(super) fn propagation(results: &Results) -> Table {
    let columns = [
        paper("SetReaderConfig", "µs").decimals(0),
        ours("SetReaderConfig", "µs", 1),
        paper("GetReaderCapabilities", "µs").decimals(0),
        ours("GetReaderCapabilities", "µs", 1),
    ];
    let theirs = |outcome: &Outcome| PROPAGATION.iter().find(|(name, _)| *name == outcome.row.name);
    let shown = results.outcomes.iter().filter(|row| row.runs.is_ok() || theirs(row).is_some());
    by_row("propagation", "Propagation time (metric ii)", columns, shown, |outcome| {
        let theirs = |kind: usize| theirs(outcome).map(|(_, times)| (1e3 * times[kind]).round());
        let ours = |kind: usize| outcome.estimate(|run| 1e3 * run.propagation[kind]);
        row![theirs(0), ours(0), theirs(1), ours(1)]
    })
    .note(format!(
        "One way: from the client's write until the reader has the whole message decrypted. A run's \
         figure is the median of {} messages.",
        results.options.repeats
    ))
}

pub(super) fn totals(results: &Results) -> Table {
    let columns = [
        ours("Client", "ms", 2),
        ours("Reader", "ms", 2),
        ours("CPU", "ms", 2),
        ours("Size", "bytes", 0),
    ];
    let title = "The handshake and 34 messages (metrics iii and iv)";
    by_row("totals", title, columns, results.measured(), |outcome| {
        row![
            outcome.estimate(|run| run.totals[0]),
            outcome.estimate(|run| run.totals[1]),
            outcome.estimate(|run| run.cpu.iter().sum()),
            outcome.mean(|run| run.bytes as f64),
        ]
    })
    .note(
        "CPU time and bytes are for both ends together. Without TLS the paper's client took \
         16,206.9 ms and its reader 16,141.1 ms.",
    )
}

pub(super) fn overheads(results: &Results) -> Table {
    let columns = [
        paper("Client", "ms"),
        ours("Client", "ms", 2),
        paper("Reader", "ms"),
        ours("Reader", "ms", 2),
    ];
    by_row("overheads", "What TLS adds to those times", columns, secure(results), |outcome| {
        let ours = |end: usize| results.overhead(outcome, |run| run.totals[end]);
        row![published(outcome, 1), ours(0), published(outcome, 2), ours(1)]
    })
    .note("The time beyond no TLS in the same round.")
}

pub(super) fn slow_link(results: &Results) -> Table {
    let columns = [
        paper("Handshake", "ms"),
        ours("Handshake", "ms", 2),
        ours("SetReaderConfig", "ms", 2),
        ours("GetReaderCapabilities", "ms", 2),
        ours("Client", "ms", 1),
        ours("Reader", "ms", 1),
    ];
    by_row("slow-link", "The four metrics on a slow link", columns, results.measured(), |outcome| {
        row![
            published(outcome, 0),
            outcome.estimate(|run| run.handshake),
            outcome.estimate(|run| run.propagation[0]),
            outcome.estimate(|run| run.propagation[1]),
            outcome.estimate(|run| run.totals[0]),
            outcome.estimate(|run| run.totals[1]),
        ]
    })
}

pub(super) fn suites(results: &Results) -> Table {
    let columns = ["Negotiated", "Weaknesses"].map(Column::text);
    let title = "Suites as the libraries report them";
    let table = by_row("suites", title, columns, results.outcomes.iter(), |outcome| {
        let seen = match &outcome.runs {
            Ok(runs) => runs.iter().map(|run| &run.negotiated).sorted().dedup().join("; "),
            Err(reason) => reason.to_string(),
        };
        let faults = outcome.row.weaknesses().join(", ");
        row![seen, if faults.is_empty() { "none known" } else { &faults }]
    });
    table.note(
        "RFC 8996 withdraws TLS 1.0. Without forward secrecy, whoever later gets the reader's key \
         can read recorded traffic, tag passwords included. No row's certificates are \
         post-quantum.",
    )
}

pub(super) fn timeline(results: &Results) -> Table {
    let columns =
        ["Step", "From", "Message"].map(Column::text).into_iter().chain([ours("Size", "bytes", 0)]);
    let mut table = Table::new("timeline", "The session's messages", columns).note(
        "The paper bases its 34 messages on the typical timeline of the LLRP standard, and shows them \
         only in a figure that we lack. This session is our own: it reads the TIDs of 10 tags.",
    );
    let run = results.find(PLAIN).and_then(|plain| plain.runs.as_ref().ok()?.first());
    for (step, passage) in (1_u32..).zip(run.into_iter().flat_map(|run| &run.timeline)) {
        let sender = if passage.from_client { "client" } else { "reader" };
        table.push(row![step, sender, passage.name, passage.length]);
    }
    table
}

pub(super) fn handshake_plot(results: &Results) -> Plot {
    let ours = secure(results).map(|outcome| outcome.estimate(|run| run.handshake));
    let theirs = secure(results).map(|outcome| published(outcome, 0));
    let label = |outcome: &Outcome| match outcome.runs {
        Ok(_) => outcome.label(),
        Err(_) => format!("{} (not run)", outcome.label()),
    };
    Plot::points("handshake-plot", "Handshake time", "ms", secure(results).map(label))
        .series(Series::new("Here", Measured, ours))
        .series(Series::new("Paper", Published, theirs))
        .log()
}

pub(super) fn cpu_plot(results: &Results) -> Plot {
    let end = |name, end: usize| {
        let times = results.measured().map(|outcome| outcome.mean(|run| run.cpu[end]));
        Series::new(name, Measured, times)
    };
    let labels = results.measured().map(Outcome::label);
    Plot::stacked_bars("cpu-plot", "CPU time for the handshake and 34 messages", "ms", labels)
        .series(end("Client", 0))
        .series(end("Reader", 1))
}

/// A table that starts with each row's name and description.
fn by_row<'a, const N: usize>(
    name: &str,
    title: &str,
    columns: [Column; N],
    outcomes: impl Iterator<Item = &'a Outcome>,
    cells: impl Fn(&Outcome) -> [Cell; N],
) -> Table {
    let columns = chain(["Row", "Combination"].map(Column::text), columns);
    let mut table = Table::new(name, title, columns);
    for outcome in outcomes {
        table.push(chain(row![outcome.row.name, outcome.row.describe()], cells(outcome)));
    }
    table
}

fn secure(results: &Results) -> impl Iterator<Item = &Outcome> {
    results.outcomes.iter().filter(|outcome| outcome.row.name != PLAIN)
}

fn published(outcome: &Outcome, metric: usize) -> Option<f64> {
    outcome.row.published.map(|figures| figures[metric])
}

fn paper(heading: &str, unit: &str) -> Column {
    Column::figure(heading, unit, Published).decimals(1)
}

fn ours(heading: &str, unit: &str, decimals: u8) -> Column {
    Column::figure(heading, unit, Measured).decimals(decimals)
}
