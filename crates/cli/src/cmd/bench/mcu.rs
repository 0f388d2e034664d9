use tagvouch_report::Study;
use tagvouch_studies::mcu_bench::{self, Chip, Conditions};

use crate::args::khz;
use crate::progress::Spinner;

const AFTER_HELP: &str = "\
Energy is modelled from each chip's published current, which the results cite. For a part of your \
own, give --chip, --volts and --milliamps.

Examples:
  tagvouch bench mcu
  tagvouch bench mcu --chip marc4 --khz 500 --json
  tagvouch bench mcu --chip avr --khz 4000 --volts 3 --milliamps 5";

/// Cycles, time, memory and energy of each cipher and hash on the simulated processors
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct Args {
    /// Only this processor
    #[arg(long, value_enum, ignore_case = true)]
    chip: Option<Chip>,
    /// The system clock [default: 16000 for avr, 2000 for marc4]
    #[arg(long, value_parser = khz)]
    khz: Option<f64>,
    /// The supply voltage
    #[arg(long, value_name = "V", value_parser = supply, requires_all = ["chip", "milliamps"])]
    volts: Option<f64>,
    /// The active current at that voltage and clock
    #[arg(long, value_name = "MA", value_parser = supply, requires = "volts")]
    milliamps: Option<f64>,
}

fn supply(text: &str) -> Result<f64, &'static str> {
    let value = text.parse().ok().filter(|value| *value > 0.0 && *value <= 1000.0);
    value.ok_or("write a number above 0 and up to 1000, such as 1.8")
}

impl Args {
    pub(super) fn run(self, spinner: &Spinner) -> anyhow::Result<Study> {
        spinner.show("running the firmware");
        let chips = self.chip.map_or(vec![Chip::Avr, Chip::Marc4], |chip| vec![chip]);
        let conditions = Conditions { khz: self.khz, supply: self.volts.zip(self.milliamps) };
        Ok(mcu_bench::study(&chips, conditions)?)
    }
}
