use anyhow::ensure;
use tagvouch_lattice::search::{Limits, search};
use tagvouch_studies::lattice::front;

use super::Output;

/// Sweep the paper's parameters under your limits, and list the Pareto front
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tagvouch lattice search --min-bits 128\n  \
    tagvouch lattice search --min-dimension 325 --max-blowup 60 --max-ms 800 --max-rom-ge 7000 --out sweep")]
pub(super) struct Args {
    /// The least core-SVP security
    #[arg(long, value_name = "BITS", value_parser = limit)]
    min_bits: Option<f64>,
    /// The least lattice dimension, which is the paper's security level
    #[arg(long, value_name = "N", value_parser = limit)]
    min_dimension: Option<f64>,
    /// The highest chance of a wrong letter, such as 1e-9 or 0.5%
    #[arg(long, value_name = "CHANCE", value_parser = chance, default_value = "0.9%")]
    max_letter_error: f64,
    /// The longest time to encrypt 96 bits
    #[arg(long, value_name = "MS", value_parser = limit)]
    max_ms: Option<f64>,
    /// The largest ROM
    #[arg(long, value_name = "GE", value_parser = limit)]
    max_rom_ge: Option<f64>,
    /// The most ciphertext bits for each message bit
    #[arg(long, value_name = "N", value_parser = limit)]
    max_blowup: Option<f64>,
    /// The modular adders
    #[arg(long, default_value_t = 1)]
    adders: u32,
    /// The clock rate
    #[arg(long, default_value_t = 800.0)]
    khz: f64,
    /// How many designs to list, evenly spread [default: 25, or all with --json]
    #[arg(long, value_name = "N")]
    rows: Option<usize>,
    #[command(flatten)]
    output: Output,
}

fn limit(text: &str) -> Result<f64, &'static str> {
    text.trim().parse().ok().filter(|limit| *limit >= 0.0).ok_or("a limit is a number from 0 up")
}

fn chance(text: &str) -> Result<f64, &'static str> {
    let chance = text.strip_suffix('%').map_or_else(|| limit(text), |n| Ok(limit(n)? / 100.0))?;
    if chance <= 1.0 { Ok(chance) } else { Err("a chance is at most 1; for a percentage, add %") }
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<()> {
        let mut limits = Limits { max_letter_error: self.max_letter_error, ..Limits::default() };
        for (limit, given) in [
            (&mut limits.min_bits, self.min_bits),
            (&mut limits.min_dimension, self.min_dimension),
            (&mut limits.max_id_time_ms, self.max_ms),
            (&mut limits.max_rom_ge, self.max_rom_ge),
            (&mut limits.max_blowup, self.max_blowup),
        ] {
            *limit = given.unwrap_or(*limit);
        }
        let found =
            crate::progress::during("searching", || search(&limits, self.adders, self.khz))?;
        ensure!(
            !found.front.is_empty(),
            "none of {} designs meets these limits; relax one, or see what ring-lwe costs with \
             `tagvouch lattice synth`",
            found.tried
        );
        let rows = self.rows.unwrap_or(if self.output.json { usize::MAX } else { 25 });
        self.output.show(front(&found, rows))
    }
}
