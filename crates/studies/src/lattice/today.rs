//! What the paper leaves out: whole EPCs, bits of security, and time on the air.

use tagvouch_lattice::Suite;
use tagvouch_lattice::model::{Core, ring_failure};
use tagvouch_lattice::security::Security;
use tagvouch_lattice::simulate::simulate;
use tagvouch_report::Source::{Modelled, Simulated};
use tagvouch_report::{Cell, Column, Plot, Series, Study, Table, row};

use super::design::{measured_errors, percent};
use crate::{Context, Failure};

const SCHEMES: [&str; 6] = [
    "lwe-low-cost-plain",
    "lwe-strong-plain",
    "lwe-low-cost",
    "lwe-strong",
    "ring-lwe",
    "ml-kem-512",
];
/// Gen2's fastest and slowest FM0 rates, and Miller-4 at 250 kHz, in kbit/s.
const LINK_RATES: [f64; 3] = [640.0, 62.5, 40.0];

pub(super) fn reliability(study: &mut Study, context: &Context) -> Result<(), Failure> {
    let replies = if context.quick { 100 } else { 1500 };
    let plain = ["low-cost-plain", "low-cost-p2-plain", "strong-plain", "strong-p2-plain"];
    let names = plain.iter().chain(&["low-cost", "low-cost-p2"]).map(|name| format!("lwe-{name}"));
    let (names, mut runs) = (Vec::from_iter(names), Vec::new());
    for name in &names {
        context.progress(&format!("encrypting with {name}"));
        if let Suite::Lwe(lwe) = name.parse()? {
            runs.push((lwe, simulate(&lwe, replies, 1)));
        }
    }
    let wrong = 100.0 * runs[0].1.failures.share();
    let why = format!("An EPC is 24 letters, so {wrong:.0}% of {replies} replies gave a wrong one");
    study.finding(wrong < 0.9, "An error rate under 0.9% is enough to identify a tag", why);
    let formula = runs.iter().map(|(lwe, _)| 100.0 * lwe.failure());
    let counted = runs.iter().map(|(_, errors)| percent(errors.failures));
    let plot = Plot::bars("failures", "Replies that do not give their tag's EPC", "%", names)
        .series(Series::new("Formula", Modelled, formula))
        .series(Series::new("Counted", Simulated, counted));
    study.heading("Reliability").prose(format!(
        "An EPC is 24 of the paper's letters, and one wrong letter silently names another tag. \
         Protocol 2 (`-p2`) is worse. Two bits a letter and 24 check bits mend both. The ring-LWE \
         successor fails at most once in 2^{:.1} replies, and 32 check bits catch that.",
        -ring_failure().log2()
    ));
    study.plot(plot).table(measured_errors(&runs));
    Ok(())
}

pub(super) fn security(study: &mut Study) -> Result<(), Failure> {
    let bits = |heading| Column::figure(heading, "bits", Modelled).decimals(1);
    let block = Column::figure("BKZ block", "", Modelled);
    let columns = [Column::text("Scheme"), block, bits("Primal"), bits("Dual"), bits("Quantum")];
    let mut table = Table::new("security", "Core-SVP cost of recovering the key", columns);
    for name in &SCHEMES[2..] {
        let cost = Security::of(&name.parse()?);
        table.push(row![*name, cost.block, cost.primal_bits, cost.dual_bits, cost.quantum_bits()]);
    }
    let bits = |name: &str| name.parse().map(|suite| Security::of(&suite).bits());
    let (cheap, strong, ours) = (bits("lwe-low-cost")?, bits("lwe-strong")?, bits("ring-lwe")?);
    let why = format!(
        "By today's estimate its keys have {cheap:.0} and {strong:.0} bits; our ring-LWE successor's has {ours:.0}"
    );
    study.finding(strong >= 80.0, "Its parameters are secure", why);
    study.heading("Security today").prose(
        "The paper's \"security\" of 326 and 400 is a lattice's dimension, not bits. The public key \
         is in every tag, and the secret key unmasks every recorded reply. The ring-LWE parameters \
         are our own and unreviewed. Only ML-KEM-512 is a standard, and only it resists replay and \
         an attacker who watches which replies are accepted.",
    );
    study.table(table.note("No lattice reduction was run, and hybrid attacks are not counted."));
    Ok(())
}

pub(super) fn air_time(study: &mut Study) -> Result<(), Failure> {
    let first = [
        Column::text("Scheme"),
        Column::figure("Reply", "bytes", Modelled),
        Column::figure("Computing", "ms", Modelled).decimals(0),
    ];
    let rates =
        LINK_RATES.map(|rate| Column::figure(format!("{rate} kbit/s"), "ms", Modelled).decimals(1));
    let mut table = Table::new("air-time", "One identification", first.into_iter().chain(rates));
    let mut push = |name: &str, bytes: usize, computing: Cell| {
        let times = LINK_RATES.map(|rate| Cell::from(8.0 * bytes as f64 / rate));
        table.push(row![name, bytes, computing].into_iter().chain(times));
    };
    push("a plain EPC", 16, Cell::Empty);
    for name in SCHEMES {
        let suite: Suite = name.parse()?;
        push(name, suite.reply_len(), Core::of(&suite).map(|core| core.time_ms()).into());
    }
    study.heading("Air time").table(table.note("The reply alone, without commands or framing."));
    Ok(())
}
