use serde_json::json;
use tagvouch_lattice::model::{Memories, Metrics};
use tagvouch_lattice::security::Security;
use tagvouch_lattice::simulate::simulate;
use tagvouch_lattice::{Design, Encoding, Lwe, Params, Protocol, Suite};
use tagvouch_report::Study;
use tagvouch_studies::lattice::measured_errors;

use super::Output;
use crate::progress::during;
use crate::terminal::{json_line, named_values, out, warn};

/// Below ML-KEM-512, the weakest standard set.
const WEAK_BITS: f64 = 112.0;

/// Compute the paper's metrics and today's security for one set of parameters
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tagvouch lattice model --design strong\n  \
    tagvouch lattice model --n 152 --m 1005 --l 12 --t 16 --r 2 --q 8219 --delta 1.013")]
pub(super) struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    design: DesignArgs,
}

/// Count errors over real encryptions, beside the formula
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tagvouch lattice simulate --protocol 2 --replies 5000")]
pub(super) struct SimulateArgs {
    /// The paper's protocol: 2 stores only a ciphertext
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=2))]
    protocol: u8,
    /// Use two bits a letter and check bits, in place of the paper's encoding
    #[arg(long)]
    checked: bool,
    /// How many identities to encrypt
    #[arg(long, default_value_t = 2000, value_parser = clap::value_parser!(u64).range(1..=100_000_000))]
    replies: u64,
    /// The same seed gives the same counts
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    design: DesignArgs,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Parameters")]
struct DesignArgs {
    /// The paper's design that gives whatever is not set below
    #[arg(long, default_value = "low-cost", ignore_case = true)]
    #[arg(value_parser = Design::PAPER.map(|(name, _)| name))]
    design: String,
    /// The length of a secret
    #[arg(long)]
    n: Option<u32>,
    /// The rows of the public key [default: as the paper chooses them from the rest]
    #[arg(long)]
    m: Option<u32>,
    /// The letters in a ciphertext
    #[arg(long)]
    l: Option<u32>,
    /// The values of a letter
    #[arg(long)]
    t: Option<u32>,
    /// The most times that a row is added or subtracted
    #[arg(long)]
    r: Option<u32>,
    /// The modulus
    #[arg(long)]
    q: Option<u32>,
    /// The attacker's root Hermite factor, which sets the noise
    #[arg(long)]
    delta: Option<f64>,
    /// The modular adders
    #[arg(long)]
    adders: Option<u32>,
    /// The clock rate
    #[arg(long)]
    khz: Option<f64>,
}

impl DesignArgs {
    fn design(&self) -> anyhow::Result<Design> {
        let named = Design::PAPER.iter().find(|(name, _)| name.eq_ignore_ascii_case(&self.design));
        let mut design = named.map_or(Design::LOW_COST, |(_, design)| *design);
        let Params { n, l, t, r, q, delta, .. } = &mut design.params;
        for (field, given) in [(n, self.n), (l, self.l), (t, self.t), (r, self.r), (q, self.q)] {
            *field = given.unwrap_or(*field);
        }
        *delta = self.delta.unwrap_or(*delta);
        design.params.m = self.m.unwrap_or(design.params.with_hiding_m().m);
        design.adders = self.adders.unwrap_or(design.adders);
        design.khz = self.khz.unwrap_or(design.khz);
        Ok(design.checked()?)
    }
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<()> {
        let design = self.design.design()?;
        let (params, metrics) = (design.params, Metrics::of(&design));
        let (security, memories) = (Security::of_params(&params), Memories::of_params(&params));
        let Params { n, m, l, t, r, q, delta, .. } = params;
        let lwe = |encoding| Lwe::new(design, Protocol::One, encoding);
        let epc_error = lwe(Encoding::Plain).ok().map(|lwe| lwe.failure());
        let scheme = lwe(Encoding::Checked).map(|lwe| Suite::Lwe(lwe).to_string());
        if self.json {
            let object = json!({
                "n": n, "m": m, "l": l, "t": t, "r": r, "q": q, "delta": delta,
                "adders": design.adders, "khz": design.khz, "source": "modelled",
                "alpha": params.alpha(), "sigma": params.sigma(),
                "dimension": metrics.dimension, "blowup": metrics.blowup,
                "letter_error": metrics.letter_error,
                "letter_error_unrounded": metrics.letter_error_unrounded, "epc_error": epc_error,
                "time_ms": metrics.time_ms, "paper_time_ms": metrics.paper_time_ms,
                "cycles": metrics.cycles, "epc_time_ms": metrics.id_time_ms,
                "rom_bits": memories.rom_bits, "rom_ge": metrics.rom_ge,
                "ram_bits": memories.ram_bits, "hiding_bits": metrics.hiding_bits,
                "core_svp_bits": security.bits(), "bkz_block": security.block,
                "quantum_bits": security.quantum_bits(), "scheme": scheme.ok(),
            });
            return Ok(out!("{}", json_line(&object))?);
        }
        let percent = |share: f64| match 100.0 * share {
            percent @ 0.001.. => format!("{percent:.3}%"),
            percent => format!("{percent:.1e}%"),
        };
        let Metrics { dimension, blowup, time_ms, paper_time_ms, cycles, id_time_ms, .. } = metrics;
        let (bits, block) = (security.bits(), security.block);
        let (adders, word_bits, khz) = (design.adders, params.word_bits(), design.khz);
        let time =
            format!("{time_ms:.2} ms by Table 2; Table 3 prints twice that, {paper_time_ms:.2} ms");
        let core = format!("{cycles:.0} cycles a ciphertext; {id_time_ms:.1} ms for 96 bits");
        let rows = [
            ("Parameters", format!("n {n}, m {m}, l {l}, t {t}, r {r}, q {q}, delta {delta}")),
            ("Circuit", format!("{adders} x {word_bits}-bit adder at {khz} kHz")),
            ("Noise", format!("sigma {:.3}", params.sigma())),
            ("Dimension", format!("{dimension:.1} (the paper's security level, and not bits)")),
            ("Core-SVP", format!("{bits:.1} bits (BKZ block {block}; ML-KEM-512 has 118)")),
            ("Blowup", format!("{blowup:.1}")),
            ("Letter error", percent(metrics.letter_error)),
            ("Wrong EPC", epc_error.map_or("-".into(), percent) + " with the paper's encoding"),
            ("Time", time),
            ("Our core", core),
            ("ROM", format!("{:.0} GE ({} bits)", metrics.rom_ge, memories.rom_bits)),
            ("Scheme", scheme.unwrap_or_else(|error| format!("none: {error}"))),
        ];
        out!("{}", named_values(rows))?;
        out!("All figures are modelled.")?;
        if bits < WEAK_BITS {
            warn(format_args!("{bits:.0} bits of security are for study only"));
        }
        if metrics.hiding_bits < 0.0 {
            let least = params.with_hiding_m().m;
            warn(format_args!(
                "m is too small for a reply to be uniform; the paper would take {least}"
            ));
        }
        Ok(())
    }
}

impl SimulateArgs {
    pub(super) fn run(self) -> anyhow::Result<()> {
        let protocol = if self.protocol == 1 { Protocol::One } else { Protocol::Two };
        let encoding = if self.checked { Encoding::Checked } else { Encoding::Plain };
        let lwe = Lwe::new(self.design.design()?, protocol, encoding)?;
        let errors = during("encrypting", || simulate(&lwe, self.replies, self.seed));
        let mut study = Study::new("lattice-simulate", "Errors of the paper's cipher");
        study.table(measured_errors(&[(lwe, errors)]));
        self.output.show(study)
    }
}
