use std::path::PathBuf;

use tagvouch_lattice::Suite;
use tagvouch_studies::lattice::{Library, SynthesisOptions, synthesise};

use super::Output;
use crate::progress::Spinner;

/// Map a scheme's Verilog core to cells with Yosys, and report its gates and power
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tagvouch lattice synth ring-lwe\n  \
    tagvouch lattice synth lwe-low-cost-plain --liberty osu018 --logic-only")]
pub(super) struct Args {
    /// ring-lwe, or a scheme such as lwe-low-cost or lwe-fast-p2
    #[arg(default_value = "ring-lwe")]
    scheme: Suite,
    /// A Liberty file, sky130 (built in, area only) or osu018 (Debian's qflow-tech-osu018)
    #[arg(long, value_name = "FILE", default_value = "sky130")]
    liberty: PathBuf,
    /// Do not map the ROM and the RAM to cells, which is slow
    #[arg(long)]
    logic_only: bool,
    /// The supply for the modelled power [default: 0.5]
    #[arg(long, value_parser = volts)]
    volts: Option<f64>,
    #[command(flatten)]
    output: Output,
}

fn volts(text: &str) -> Result<f64, &'static str> {
    let volts = text.parse().ok().filter(|volts| (0.1..=5.0).contains(volts));
    volts.ok_or("a supply is 0.1 to 5 volts")
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<()> {
        let library = match self.liberty.to_str() {
            Some("sky130") => Library::Sky130,
            Some("osu018") => Library::Osu018,
            _ => Library::File(self.liberty),
        };
        let options = SynthesisOptions { library, logic_only: self.logic_only, volts: self.volts };
        let spinner = Spinner::start();
        let progress = |block: &str| spinner.show(format!("synthesising {block}"));
        let study = synthesise(&self.scheme, &options, &progress)?;
        drop(spinner);
        self.output.show(study)
    }
}
