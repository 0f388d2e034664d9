use anyhow::bail;
use tagvouch_studies::firmware::Firmware;
use tagvouch_studies::mcu_bench::Chip;

use super::ending::Ending;
use super::firmware::FirmwareArgs;
use super::run_avr::AvrArgs;
use super::run_marc4::Marc4Args;
use crate::BadUsage;
use crate::args::khz;
use crate::terminal::{json_line, note, out};

const AFTER_HELP: &str = "\
A source is compiled first. The run starts from reset, and ends when the firmware halts or has \
nothing left to wake it. A stack overflow, a bad address, an undefined opcode or the cycle cap \
stops it with exit status 1, after the output so far.

Examples:
  tagvouch mcu run tag.c --input 00112233445566778899AABBCCDDEEFF --hex
  tagvouch mcu run tag.scr --port 1=47 --interrupt 2 --trace
  tagvouch mcu run tag.scr --set Text=0123 --call Encrypt --show Text --by-word";

/// Run firmware, and count its cycles
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct Args {
    #[command(flatten)]
    firmware: FirmwareArgs,
    /// Stop after this many machine cycles, up to 1e10
    #[arg(long, value_name = "N", default_value = "1e7", value_parser = cycles)]
    max_cycles: u64,
    /// The system clock [default: 16000 for avr, 2000 for marc4]
    #[arg(long, value_parser = khz)]
    khz: Option<f64>,
    /// Print JSON objects, one a line; the last has the result
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    avr: AvrArgs,
    #[command(flatten)]
    marc4: Marc4Args,
}

fn cycles(text: &str) -> Result<u64, &'static str> {
    let limit = tagvouch_avr::Machine::MAX_CYCLES.min(tagvouch_marc4::MAX_CYCLES) as f64;
    let count = text.replace('_', "").parse::<f64>().ok();
    let count = count.filter(|count| count.fract() == 0.0 && (1.0..=limit).contains(count));
    count.map(|count| count as u64).ok_or("write a whole number from 1 to the limit of 1e10")
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<()> {
        let firmware = self.firmware.load()?;
        let (name, chip) = match firmware {
            Firmware::Avr(..) => ("avr", Chip::Avr),
            Firmware::Marc4(_) => ("marc4", Chip::Marc4),
        };
        let khz = self.khz.unwrap_or(chip.usual_khz());
        let Ending { stop, outcome, cycles, usage, mut fields } = match firmware {
            Firmware::Avr(..) if self.marc4 != Marc4Args::default() => bail!(BadUsage::new(
                "this is AVR firmware; drop the options that --help lists under MARC4"
            )),
            Firmware::Marc4(_) if self.avr != AvrArgs::default() => bail!(BadUsage::new(
                "this is MARC4 firmware, which takes input from --port, --set or --push; \
                 drop the options that --help lists under AVR"
            )),
            Firmware::Avr(image, _) => self.avr.run(image, khz, self.max_cycles, self.json)?,
            Firmware::Marc4(program) => self.marc4.run(&program, self.max_cycles, self.json)?,
        };
        let ms = chip.milliseconds(cycles, khz);
        if self.json {
            fields["type"] = "result".into();
            fields["chip"] = name.into();
            fields["stop"] = stop.into();
            fields["error"] = outcome.as_ref().err().map(ToString::to_string).into();
            fields["cycles"] = cycles.into();
            fields["khz"] = khz.into();
            fields["time_ms"] = ms.into();
            fields["source"] = "simulated".into();
            out!("{}", json_line(&fields))?;
        }
        let how = outcome?;
        note(format_args!(
            "{how} after {cycles} cycles, {ms:.3} ms at {khz} kHz (simulated); {usage}"
        ));
        Ok(())
    }
}
