//! Turns measurements into a study.

mod hypotheses;
mod tables;

use itertools::Itertools;
use tagvouch_report::Outcome::Unsettled;
use tagvouch_report::Study;
use tagvouch_report::stats::{Estimate, Sample};

use super::rig::Measurement;
use super::rows::{Library, MODERN, PLAIN, RECOMMENDED, RESUMED};
use super::stack::Unavailable;
use super::{Outcome, Results};

/// The results of one link, with little prose.
pub(super) fn benchmark(results: &Results) -> Study {
    let mut study = Study::new("link", "What TLS costs on an LLRP link");
    study.prose(conditions(results));
    caveats(&mut study, results);
    study.table(tables::handshakes(results)).plot(tables::handshake_plot(results));
    study.table(tables::propagation(results)).table(tables::totals(results));
    study.table(tables::overheads(results));
    study.plot(tables::cpu_plot(results)).table(tables::suites(results));
    study.table(hypotheses::table(results));
    study.heading("Recommendation").list(recommendation(results));
    study
}

/// `fast` was measured on loopback, and `slow` on a link like the paper's.
pub(super) fn study(fast: &Results, slow: &Results) -> Study {
    let mut study = Study::new("tls", "What TLS costs on an LLRP link");
    let papers = Vec::from_iter(fast.measured().filter(|outcome| outcome.row.published.is_some()));
    study.prose(format!(
        "After Sana Qadir and Mohammad Umar Siddiqi, \"Performance Evaluation of a Secure Low Level \
         Reader Protocol (LLRP) Connection\". They timed 26 combinations of TLS 1.0 suite and \
         certificate between two Java programs. This run made real mutual handshakes for {} of \
         them, with new certificates, beside no TLS and today's choices.",
        papers.len()
    ));
    handshake_finding(&mut study, &papers);
    hypotheses::add_findings(&mut study, fast);
    study.prose(conditions(fast));
    caveats(&mut study, fast);
    study.heading("Recommendation").list(recommendation(fast));

    study.heading("Handshakes").plot(tables::handshake_plot(fast)).table(tables::handshakes(fast));
    study.prose(
        "The paper started a new Java program for every run, so its times probably include class \
         loading and uncompiled big-number code, on a PC of its day. Our libraries are native and \
         warm. Static ECDH is among the paper's cheapest choices, but needs mbedTLS here, whose \
         curves are portable C: compare it with the control row, which is row 19 on that library.",
    );
    study.heading("Propagation of one message").table(tables::propagation(fast));
    study.prose(
        "The paper's times include a wireless hop, AES in Java, and the error of two clocks set by NTP. \
         Ours are read from one clock, and most processors now do AES in hardware. What remains \
         includes the time that the system takes to wake the receiving thread.",
    );
    study.heading("A whole session").table(tables::totals(fast)).plot(tables::cpu_plot(fast));
    study.table(tables::overheads(fast));
    study.prose(
        "The paper's session took 16 s without TLS, probably nearly all of it waiting; our reader's \
         air takes no real time. Its client's overhead is 470 to 500 ms more than its handshake, \
         probably for setting up Java's TLS. Our ends load their certificates before the clock starts.",
    );
    study.table(tables::timeline(fast));
    study.heading("On a link like the paper's").prose(conditions(slow));
    study.table(tables::slow_link(slow));
    study.prose(
        "With delay, round trips and bytes count for more than arithmetic. TLS 1.3 saves half a \
         round trip before both ends are done, and its hybrid key exchange adds over 2 kB.",
    );
    study.heading("The paper's hypotheses").table(hypotheses::table(fast));
    study.prose(
        "The order of the key exchanges depends on the library and the key sizes as well as on the \
         mathematics, so each test stays within one library and one strength. AES-256 has four more \
         rounds than AES-128: dear in the paper's Java, and nanoseconds with AES instructions.",
    );
    study.heading("What was negotiated, and what it protects").table(tables::suites(fast));
    study
}

fn handshake_finding(study: &mut Study, papers: &[&Outcome]) {
    let claim = "TLS adds 420 to 1,026 ms to a connection";
    let times = papers.iter().filter_map(|outcome| outcome.mean(|run| run.handshake));
    let Some((least, most)) = times.minmax().into_option() else {
        study.finding(Unsettled, claim, "None of the paper's rows was measured");
        return;
    };
    let why = format!(
        "The same suites take {least:.1} to {most:.1} ms here. The paper started a new Java program \
         for each run, on a PC of its day"
    );
    study.finding(most >= 420.0, claim, why);
}

impl Results {
    fn find(&self, name: &str) -> Option<&Outcome> {
        self.outcomes.iter().find(|outcome| outcome.row.name == name)
    }

    fn measured(&self) -> impl Iterator<Item = &Outcome> {
        self.outcomes.iter().filter(|outcome| outcome.runs.is_ok())
    }

    /// What a row takes beyond no TLS in the same round.
    fn overhead(
        &self,
        outcome: &Outcome,
        metric: impl Fn(&Measurement) -> f64,
    ) -> Option<Estimate> {
        let (with, without) = (outcome.values(&metric)?, self.find(PLAIN)?.values(&metric)?);
        let extra: Vec<f64> =
            with.iter().zip(without).map(|(with, without)| with - without).collect();
        Some(Sample::new(&extra).estimate())
    }
}

impl Outcome {
    fn values(&self, metric: impl Fn(&Measurement) -> f64) -> Option<Vec<f64>> {
        Some(self.runs.as_ref().ok()?.iter().map(metric).collect())
    }

    fn estimate(&self, metric: impl Fn(&Measurement) -> f64) -> Option<Estimate> {
        Some(Sample::new(&self.values(metric)?).estimate())
    }

    fn mean(&self, metric: impl Fn(&Measurement) -> f64) -> Option<f64> {
        Some(self.estimate(metric)?.value)
    }

    fn label(&self) -> String {
        format!("{}: {}", self.row.name, self.row.describe())
    }
}

fn conditions(Results { options, .. }: &Results) -> String {
    let cap = options.bandwidth.map(|bits| format!(", held to {} Mbit/s", bits / 1e6));
    let delay =
        (!options.delay.is_zero()).then(|| format!(", delayed by {:?} each way", options.delay));
    format!(
        "Client and reader are two threads on this machine ({}, {}), joined by loopback TCP{}{}. Each \
         row is run {} times, in rounds of shuffled order, after one run to warm up. Figures are \
         means with 95% confidence intervals.",
        std::env::consts::OS,
        std::env::consts::ARCH,
        cap.unwrap_or_default(),
        delay.unwrap_or_default(),
        options.runs
    )
}

/// Says which rows are missing and why, and whether the figures are worth quoting.
fn caveats(study: &mut Study, results: &Results) {
    let mut missing: Vec<(&Unavailable, Vec<&str>)> = Vec::new();
    for Outcome { row, runs } in &results.outcomes {
        let Err(reason) = runs else { continue };
        match missing.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, rows)) => rows.push(row.name),
            None => missing.push((reason, vec![row.name])),
        }
    }
    let mut lines = Vec::new();
    for (reason, rows) in missing {
        let cause = match reason {
            Unavailable::Feature(feature) => {
                format!("Run `cargo xtask report`, or build with `--features {feature}`")
            }
            Unavailable::Refused(cause) => format!("The reason: {cause}"),
        };
        let rows = rows.join(", ");
        study.omit(format!("Rows {rows} ({reason}). {cause}"));
        lines.push(format!("Not measured ({reason}): {rows}. {cause}."));
    }
    // The ends take turns, so with nothing else to wait for the clock keeps near their CPU time.
    let sum = |metric: fn(&Measurement) -> f64| -> f64 {
        results.measured().filter_map(|outcome| outcome.mean(metric)).sum()
    };
    let is_slowed = results.options.bandwidth.is_some() || !results.options.delay.is_zero();
    if !is_slowed && sum(|run| run.totals[0]) > 1.5 * sum(|run| run.cpu.iter().sum()) {
        let busy = "The ends often waited for a processor, so this machine was probably busy. CPU \
                    times are the better guide.";
        lines.push(busy.into());
    }
    if cfg!(debug_assertions) {
        lines.push("This build is not optimised, which slows every library but the system's OpenSSL. Use `--release` for figures to quote.".into());
    }
    if !lines.is_empty() {
        study.list(lines);
    }
}

fn recommendation(results: &Results) -> Vec<String> {
    // CPU time, so that other programs on this machine do not decide the ranking.
    let time = |outcome: &Outcome| outcome.mean(|run| run.handshake_cpu).unwrap_or(f64::NAN);
    let named = |name| results.measured().find(|outcome| outcome.row.name == name);
    let cheapest = |keep: &dyn Fn(&Outcome) -> bool| {
        let kept = results.measured().filter(|outcome| keep(outcome));
        kept.min_by(|a, b| time(a).total_cmp(&time(b)))
    };
    let faults = |outcome: &Outcome| outcome.row.weaknesses().join(", ");
    let mut advice = Vec::new();
    let is_sound =
        |outcome: &Outcome| outcome.row.weaknesses().is_empty() && outcome.row.name != RESUMED;
    if let Some(best) = cheapest(&is_sound) {
        let default = if best.row.name == MODERN { ", which is tagvouch's default" } else { "" };
        let resumed = named(RESUMED).map(|row| format!(", and {:.2} ms when resumed", time(row)));
        advice.push(format!(
            "Use {}{default}. Of the rows without a known weakness it has the cheapest full \
             handshake: {:.2} ms of CPU time for both ends{}.",
            best.row.describe(),
            time(best),
            resumed.unwrap_or_default()
        ));
    }
    if let Some(old) = cheapest(&|outcome| outcome.row.published.is_some()) {
        advice.push(format!(
            "The cheapest of the paper's rows here is row {}, at {:.2} ms. Against it: {}. A link \
             stays up for hours and pays for its handshake once, so time is no reason to accept that.",
            old.label(),
            time(old),
            faults(old)
        ));
    }
    if let Some(theirs) = named(RECOMMENDED) {
        advice.push(format!(
            "The paper's conclusion recommends a combination that its table lacks, row {}. It takes \
             {:.2} ms on {}. Against it: {}.",
            theirs.label(),
            time(theirs),
            Library::MbedTls,
            faults(theirs)
        ));
    }
    advice.push(
        "For a reader that offers only old suites, `--tls-profile legacy` with a pinned certificate \
         is still far better than no TLS."
            .into(),
    );
    advice
}
