//! The paper's claims, each tested on rows that differ in nothing else.

use itertools::Itertools;
use tagvouch_report::Source::{Measured, Published};
use tagvouch_report::stats::Sample;
use tagvouch_report::{Column, Outcome, Study, Table, row};

use super::tables::PROPAGATION;
use crate::tls_study::Results;
use crate::tls_study::rig::Measurement;
use crate::tls_study::rows::{PLAIN, ROWS};

/// Pairs of rows, the one that is claimed to be quicker first.
type Pairs = &'static [[&'static str; 2]];

/// The paper's order of the key exchanges, link by link. It ranks static ECDH with ECDHE.
const EXCHANGES: [(&str, Pairs); 4] = [
    ("ECDH_ECDSA < ECDHE_ECDSA", &[["20", "control"]]),
    // Keys of equal strength: P-224 with RSA-2048, and P-256 with RSA-3072.
    ("ECDHE_ECDSA < RSA", &[["17", "26"], ["19", "9"]]),
    ("RSA < ECDHE_RSA", &[["2", "4"], ["6", "8"], ["9", "11"], ["26", "15"]]),
    ("ECDHE_RSA < DHE_RSA", &[["4", "3"], ["8", "7"], ["11", "10"], ["13", "12"], ["23", "24"]]),
];
const CIPHERS: [(&str, Pairs); 2] =
    [("no TLS < AES-128", &[[PLAIN, "1"]]), ("AES-128 < AES-256", &[["1", "2"], ["5", "6"]])];

struct Metric {
    name: &'static str,
    measured: fn(&Measurement) -> f64,
    /// The paper's figure for the row of that name.
    published: fn(&str) -> Option<f64>,
}

const EXCHANGE_METRICS: [Metric; 4] = [
    Metric { name: "handshake", measured: |run| run.handshake, published: |row| overhead(row, 0) },
    Metric { name: "handshake CPU", measured: |run| run.handshake_cpu, published: |_| None },
    Metric { name: "client", measured: |run| run.totals[0], published: |row| overhead(row, 1) },
    Metric { name: "reader", measured: |run| run.totals[1], published: |row| overhead(row, 2) },
];
const CIPHER_METRICS: [Metric; 2] = [
    Metric {
        name: "SetReaderConfig",
        measured: |run| run.propagation[0],
        published: |row| propagation(row, 0),
    },
    Metric {
        name: "GetReaderCapabilities",
        measured: |run| run.propagation[1],
        published: |row| propagation(row, 1),
    },
];

pub(super) fn table(results: &Results) -> Table {
    let columns = [
        Column::text("Claim"),
        Column::text("Metric"),
        Column::text("Rows"),
        Column::figure("Difference", "ms", Published).decimals(1),
        Column::figure("Difference", "ms", Measured).decimals(4),
        Column::figure("p", "", Measured).decimals(3),
        Column::text("Finding"),
    ];
    let mut table = Table::new("hypotheses", "Which takes less time", columns).note(
        "One-sided t-tests on the differences within each round, at the paper's levels: 0.1 for key \
         exchanges and 0.05 for ciphers. A positive difference agrees with the claim; the published \
         one is worked out from the paper's tables. With this many tests, one may pass by chance. The \
         paper ranks ECDH_ECDSA and ECDHE_ECDSA together; here both run on mbedTLS.",
    );
    let families =
        [(&EXCHANGES[..], &EXCHANGE_METRICS[..], 0.1), (&CIPHERS, &CIPHER_METRICS, 0.05)];
    for (claims, metrics, level) in families {
        for (&(claim, pairs), metric) in claims.iter().cartesian_product(metrics) {
            if pairs.iter().flatten().any(|name| results.find(name).is_none()) {
                continue;
            }
            let rows = pairs.iter().map(|pair| pair.join(":")).join(" ");
            let sample = differences(results, pairs, metric).map(|values| Sample::new(&values));
            let p = sample.and_then(|sample| sample.p_above_zero());
            let (theirs, ours) = (published(pairs, metric), sample.map(|sample| sample.estimate()));
            table.push(row![claim, metric.name, rows, theirs, ours, p, finding(p, level)]);
        }
    }
    table
}

/// Key exchanges are judged by CPU time, which other programs on this machine disturb least.
pub(super) fn add_findings(study: &mut Study, results: &Results) {
    let exchanges = EXCHANGES.iter().map(|claim| (claim, &EXCHANGE_METRICS[1], 0.1));
    let ciphers = CIPHERS.iter().map(|claim| (claim, &CIPHER_METRICS[0], 0.05));
    let mut untested = Vec::new();
    for ((claim, pairs), metric, level) in exchanges.chain(ciphers) {
        let claim = claim.replace('<', "is quicker than").replace("no TLS", "Plain TCP");
        let sample = differences(results, pairs, metric).map(|values| Sample::new(&values));
        let Some((sample, p)) = sample.and_then(|it| Some((it, it.p_above_zero()?))) else {
            untested.push(claim);
            continue;
        };
        let outcome =
            if p.min(1.0 - p) < level { Outcome::from(p < level) } else { Outcome::Unsettled };
        let lead = sample.mean();
        let chance = if outcome == Outcome::Unsettled { ", which may be chance" } else { "" };
        let why = format!("Its lead in {} time is {:.1} µs{chance}", metric.name, 1e3 * lead);
        study.finding(outcome, claim, why);
    }
    if !untested.is_empty() {
        study.finding(Outcome::Unsettled, untested.join("; "), "The rows for this were left out");
    }
}

fn finding(p: Option<f64>, level: f64) -> &'static str {
    match p {
        None => "not tested",
        Some(p) if p < level => "confirmed",
        Some(p) if 1.0 - p < level => "the reverse",
        Some(_) => "no clear difference",
    }
}

/// For each round, the mean over the pairs of the slower row's time less the quicker's.
fn differences(results: &Results, pairs: Pairs, metric: &Metric) -> Option<Vec<f64>> {
    let mut means = vec![0.0; results.options.runs];
    for pair in pairs {
        let [quick, slow] = pair.map(|name| results.find(name)?.values(metric.measured));
        for ((mean, quick), slow) in means.iter_mut().zip(quick?).zip(slow?) {
            *mean += (slow - quick) / pairs.len() as f64;
        }
    }
    Some(means)
}

/// The same from the paper's means, over the pairs that it has.
fn published(pairs: Pairs, metric: &Metric) -> Option<f64> {
    let difference =
        |[quick, slow]: &[&str; 2]| Some((metric.published)(slow)? - (metric.published)(quick)?);
    let known: Vec<f64> = pairs.iter().filter_map(difference).collect();
    (!known.is_empty()).then(|| Sample::new(&known).mean())
}

fn overhead(name: &str, metric: usize) -> Option<f64> {
    Some(ROWS.iter().find(|row| row.name == name)?.published?[metric])
}

fn propagation(name: &str, message: usize) -> Option<f64> {
    Some(PROPAGATION.iter().find(|row| row.0 == name)?.1[message])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_papers_own_figures_bear_out_its_first_two_steps_but_not_the_third() {
        let step = |place: usize| published(EXCHANGES[place].1, &EXCHANGE_METRICS[0]).unwrap();
        assert!((step(1) - 209.5).abs() < 1e-9 && (step(2) - 152.95).abs() < 1e-9);
        assert!((step(3) + 33.46).abs() < 1e-9);
    }

    #[test]
    fn a_finding_can_go_either_way() {
        let findings = [Some(0.01), Some(0.5), Some(0.99), None].map(|p| finding(p, 0.05));
        assert_eq!(findings, ["confirmed", "no clear difference", "the reverse", "not tested"]);
    }
}
