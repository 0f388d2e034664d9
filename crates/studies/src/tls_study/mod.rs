//! What TLS costs on an LLRP link, after Qadir and Siddiqi, "Performance Evaluation of a Secure
//! Low Level Reader Protocol (LLRP) Connection".
//!
//! A client and a simulated reader, each on a thread of its own, meet over loopback TCP with each
//! combination of suite and certificate in turn. [`measure_readers`] times real readers instead.

mod findings;
mod remote;
mod rig;
mod rows;
mod stack;
mod timeline;
mod wire;

use std::time::Duration;

use rand::seq::SliceRandom;
use smart_default::SmartDefault;
use tagvouch_report::Study;

use crate::{Context, Failure};
pub use remote::measure_readers;
use rig::{Measurement, Rig};
use rows::{Library, PLAIN, ROWS, Row};
use stack::{Stacks, Unavailable};

/// The paper's wireless link, in bits a second.
const PAPERS_BANDWIDTH: f64 = 11e6;
/// About the paper's propagation time for a short message without TLS (its Table 4).
const PAPERS_DELAY: Duration = Duration::from_millis(1);
/// The paper's cheapest, dearest and recommended rows, and ours. A slow link takes long to measure.
const ROWS_ON_PAPERS_LINK: [&str; 6] = ["1", "2", "23", "27", "modern", "resumed"];

/// What to measure, and how often.
#[derive(Debug, Clone, SmartDefault)]
pub struct Options {
    /// How many times each row is measured, besides one run to warm up.
    #[default(30)]
    pub runs: usize,
    /// How many times a run sends each of the two messages whose propagation is timed.
    #[default(20)]
    pub repeats: usize,
    /// The link's delay in each direction.
    pub delay: Duration,
    /// The link's bandwidth in each direction, in bits a second.
    pub bandwidth: Option<f64>,
    /// The rows to measure, out of [`row_names`]. Empty means all. No TLS is always measured.
    pub rows: Vec<String>,
}

/// The names of the rows: 1 to 26 are the paper's, in the order of its Table 3.
pub fn row_names() -> impl Iterator<Item = &'static str> {
    ROWS.iter().map(|row| row.name)
}

/// Measures the rows on one link. It blocks, and tells `progress` how far it is.
pub fn measure(options: &Options, progress: &dyn Fn(&str)) -> Result<Study, Failure> {
    Ok(findings::benchmark(&run(options, &mut Stacks::default(), progress)?))
}

/// The whole study: every row on loopback, and a few on a link like the paper's.
pub(crate) fn study(context: &Context) -> Result<Study, Failure> {
    let (progress, mut stacks) = (|step: &str| context.progress(step), Stacks::default());
    let [runs, slow_runs] = if context.quick { [3, 2] } else { [30, 10] };
    let fast = run(&Options { runs, ..Options::default() }, &mut stacks, &progress)?;
    let slow = Options {
        runs: slow_runs,
        repeats: 5,
        delay: PAPERS_DELAY,
        bandwidth: Some(PAPERS_BANDWIDTH),
        rows: ROWS_ON_PAPERS_LINK.map(String::from).into(),
    };
    Ok(findings::study(&fast, &run(&slow, &mut stacks, &progress)?))
}

struct Results {
    options: Options,
    outcomes: Vec<Outcome>,
}

struct Outcome {
    row: &'static Row,
    /// One for each round, so the same place in two rows was measured at about the same time.
    runs: Result<Vec<Measurement>, Unavailable>,
}

fn run(
    options: &Options,
    stacks: &mut Stacks,
    progress: &dyn Fn(&str),
) -> Result<Results, Failure> {
    if let Some(name) = options.rows.iter().find(|name| !row_names().any(|row| row == *name)) {
        return Err(format!("there is no row {name:?}").into());
    }
    if options.runs == 0
        || options.repeats == 0
        || options.bandwidth.is_some_and(|b| b.is_nan() || b < 1.0)
    {
        return Err("the runs, the repeats and the bandwidth must each be at least 1".into());
    }
    let is_wanted = |row: &&Row| {
        options.rows.is_empty()
            || row.name == PLAIN
            || options.rows.iter().any(|name| name == row.name)
    };
    let rig = Rig::new(options)?;
    let (mut outcomes, mut ready) = (Vec::new(), Vec::new());
    for row in ROWS.iter().filter(is_wanted) {
        progress(&format!("making certificates for row {}", row.name));
        let warmed = stacks.prepare(row).and_then(|stack| match rig.measure(&stack) {
            Ok(_) => Ok(stack),
            Err(cause) => Err(Unavailable::Refused(cause.to_string())),
        });
        match warmed {
            Ok(stack) => {
                ready.push((outcomes.len(), stack));
                outcomes.push(Outcome { row, runs: Ok(Vec::new()) });
            }
            // Only the system's OpenSSL has a policy of its own; any other refusal is a fault.
            Err(Unavailable::Refused(cause)) if row.library() != Library::OpenSsl => {
                return Err(format!("row {} failed: {cause}", row.name).into());
            }
            Err(reason) => outcomes.push(Outcome { row, runs: Err(reason) }),
        }
    }
    for round in 1..=options.runs {
        progress(&format!("round {round} of {}", options.runs));
        // A new order each round, so that drift and other programs burden every row alike.
        ready.shuffle(&mut rand::rng());
        for (place, stack) in &ready {
            let Outcome { row, runs } = &mut outcomes[*place];
            let measured =
                rig.measure(stack).map_err(|cause| format!("row {} failed: {cause}", row.name))?;
            runs.iter_mut().for_each(|runs| runs.push(measured.clone()));
        }
    }
    Ok(Results { options: options.clone(), outcomes })
}
