//! The tables and plots of measurements.

use itertools::Itertools;
use tagvouch_report::Source::{Measured, Published};
use tagvouch_report::{Cell, Column, Plot, Series, Table, TableOf};

use crate::tls_study::rows::PLAIN;
use crate::tls_study::{Outcome, Results};

/// The paper's Table 4, in ms. It names the suites but not the keys, which play no part after the
/// handshake, so its figures stand beside the first rows with those suites.
pub(super) const PROPAGATION: [(&str, [f64; 2]); 3] =
    [(PLAIN, [2.2, 1.1]), ("1", [6.6, 3.1]), ("2", [8.5, 4.8])];

pub(super) fn handshakes(results: &Results) -> Table {
    let note = "From the client's first step until both ends are done. CPU time and bytes of TCP \
                payload are for both ends together.";
    by_row("handshakes", "Handshake time (the paper's metric i)", results.outcomes.iter())
        .column(Column::text("Library"), |it| it.row.library().to_string())
        .column(paper("Handshake", "ms"), |it| published(it, 0))
        .column(ours("Handshake", "ms", 2), |it| match &it.runs {
            Ok(_) => Cell::from(it.estimate(|run| run.handshake)),
            Err(reason) => reason.to_string().into(),
        })
        .column(ours("CPU", "ms", 2), |it| it.estimate(|run| run.handshake_cpu))
        .column(ours("Size", "bytes", 0), |it| it.mean(|run| run.handshake_bytes as f64))
        .note(note)
}

pub(super) fn propagation(results: &Results) -> Table {
    let theirs = |outcome: &Outcome| PROPAGATION.iter().find(|(name, _)| *name == outcome.row.name);
    let shown = results.outcomes.iter().filter(|row| row.runs.is_ok() || theirs(row).is_some());
    let mut table = by_row("propagation", "Propagation time (metric ii)", shown);
    for (kind, message) in ["SetReaderConfig", "GetReaderCapabilities"].into_iter().enumerate() {
        let printed_us = |it| theirs(it).map(|(_, times)| (1e3 * times[kind]).round());
        table = table
            .column(paper(message, "µs").decimals(0), printed_us)
            .column(ours(message, "µs", 1), |it| it.estimate(|run| 1e3 * run.propagation[kind]));
    }
    table.note(format!(
        "One way: from the client's write until the reader has the whole message decrypted. A run's \
         figure is the median of {} messages.",
        results.options.repeats
    ))
}

pub(super) fn totals(results: &Results) -> Table {
    let note = "CPU time and bytes are for both ends together. Without TLS the paper's client took \
                16,206.9 ms and its reader 16,141.1 ms.";
    by_row("totals", "The handshake and 34 messages (metrics iii and iv)", results.measured())
        .column(ours("Client", "ms", 2), |it| it.estimate(|run| run.totals[0]))
        .column(ours("Reader", "ms", 2), |it| it.estimate(|run| run.totals[1]))
        .column(ours("CPU", "ms", 2), |it| it.estimate(|run| run.cpu.iter().sum()))
        .column(ours("Size", "bytes", 0), |it| it.mean(|run| run.bytes as f64))
        .note(note)
}

pub(super) fn overheads(results: &Results) -> Table {
    by_row("overheads", "What TLS adds to those times", secure(results))
        .column(paper("Client", "ms"), |it| published(it, 1))
        .column(ours("Client", "ms", 2), |it| results.overhead(it, |run| run.totals[0]))
        .column(paper("Reader", "ms"), |it| published(it, 2))
        .column(ours("Reader", "ms", 2), |it| results.overhead(it, |run| run.totals[1]))
        .note("The time beyond no TLS in the same round.")
}

pub(super) fn slow_link(results: &Results) -> Table {
    by_row("slow-link", "The four metrics on a slow link", results.measured())
        .column(paper("Handshake", "ms"), |it| published(it, 0))
        .column(ours("Handshake", "ms", 2), |it| it.estimate(|run| run.handshake))
        .column(ours("SetReaderConfig", "ms", 2), |it| it.estimate(|run| run.propagation[0]))
        .column(ours("GetReaderCapabilities", "ms", 2), |it| it.estimate(|run| run.propagation[1]))
        .column(ours("Client", "ms", 1), |it| it.estimate(|run| run.totals[0]))
        .column(ours("Reader", "ms", 1), |it| it.estimate(|run| run.totals[1]))
        .finish()
}

pub(super) fn suites(results: &Results) -> Table {
    let note = "RFC 8996 withdraws TLS 1.0. Without forward secrecy, whoever later gets the \
                reader's key can read recorded traffic, tag passwords included. No row's \
                certificates are post-quantum.";
    by_row("suites", "Suites as the libraries report them", results.outcomes.iter())
        .column(Column::text("Negotiated"), |it| match &it.runs {
            Ok(runs) => runs.iter().map(|run| &run.negotiated).sorted().dedup().join("; "),
            Err(reason) => reason.to_string(),
        })
        .column(Column::text("Weaknesses"), |it| match &it.row.weaknesses()[..] {
            [] => "none known".into(),
            faults => faults.join(", "),
        })
        .note(note)
}

pub(super) fn timeline(results: &Results) -> Table {
    let note = "The paper bases its 34 messages on the typical timeline of the LLRP standard, and \
                shows them only in a figure that we lack. This session is our own: it reads the \
                TIDs of 10 tags.";
    let run = results.find(PLAIN).and_then(|plain| plain.runs.as_ref().ok()?.first());
    let passages = (1_u32..).zip(run.into_iter().flat_map(|run| &run.timeline));
    TableOf::new("timeline", "The session's messages", passages)
        .column(Column::text("Step"), |(step, _)| step)
        .column(Column::text("From"), |(_, it)| if it.from_client { "client" } else { "reader" })
        .column(Column::text("Message"), |(_, it)| it.name)
        .column(ours("Size", "bytes", 0), |(_, it)| it.length)
        .note(note)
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
fn by_row<'a>(
    name: &str,
    title: &str,
    outcomes: impl Iterator<Item = &'a Outcome>,
) -> TableOf<&'a Outcome> {
    TableOf::new(name, title, outcomes)
        .column(Column::text("Row"), |it| it.row.name)
        .column(Column::text("Combination"), |it| it.row.describe())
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
