use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};
use tagvouch_marc4::{RAM_NIBBLES, ROM_BYTES};
use tagvouch_studies::firmware::Firmware;
use tagvouch_text::draft::{self, Readers};
use tagvouch_text::file::{self, extension};
use tagvouch_text::safe;

use super::firmware::FirmwareArgs;
use crate::BadUsage;
use crate::args::check_output;
use crate::terminal::{outcome, warn};

const AFTER_HELP: &str = "\
The qForth compiler is built in. C and assembly need avr-gcc; they may include \"tagvouch.h\" and \
call the tag library, which is then linked for you.

Examples:
  tagvouch mcu build tag.scr --replace
  tagvouch mcu build tag.c radio.S --out tag.hex -- -O2 -DF_CPU=16000000";

/// Compile qForth for the MARC4, or C and assembly for the ATmega128
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct Args {
    #[command(flatten)]
    firmware: FirmwareArgs,
    /// The image to write. MARC4: .bin. AVR: .elf, .hex (flash) or .eep (EEPROM)
    /// [default: the first source's name, with .bin or .elf]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace that file if it holds something else
    #[arg(long)]
    replace: bool,
    /// Print the sizes as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<()> {
        let firmware = self.firmware.load()?;
        let usual = if matches!(firmware, Firmware::Marc4(_)) { "bin" } else { "elf" };
        let path = self.out.unwrap_or_else(|| self.firmware.files[0].with_extension(usual));
        let (name, existing) = (safe::path(&path), path.canonicalize().ok());
        let is_input = |input: &PathBuf| input.canonicalize().ok() == existing;
        ensure!(
            existing.is_none() || !self.firmware.files.iter().any(is_input),
            BadUsage(format!(
                "{name} is the input, and would be overwritten; give a source, or another --out"
            ))
        );
        let bytes = contents(&firmware, &name, &extension(&path))?;
        let is_same = || file::read(&path, bytes.len() as u64).is_ok_and(|old| old == bytes);
        check_output(&path, self.replace || is_same())?;
        draft::replace(&path, Readers::Everyone, bytes)
            .with_context(|| format!("cannot write {name}"))?;

        let (mut object, sizes) = sizes(&firmware);
        object["file"] = path.to_string_lossy().into();
        Ok(outcome(self.json, format_args!("{name}: {sizes}"), &object)?)
    }
}

/// As JSON, and for people.
fn sizes(firmware: &Firmware) -> (Value, String) {
    match firmware {
        Firmware::Marc4(program) => {
            let (rom, ram) = (program.rom_bytes(), program.ram_nibbles());
            (
                json!({"chip": "marc4", "rom_bytes": rom, "ram_nibbles": ram}),
                format!("{rom} of {ROM_BYTES} bytes of ROM, {ram} of {RAM_NIBBLES} nibbles of RAM"),
            )
        }
        Firmware::Avr(image, _) => {
            let (rom, ram, eeprom) = (image.flash().len(), image.ram_bytes(), image.eeprom().len());
            (
                json!({"chip": "avr", "rom_bytes": rom, "ram_bytes": ram, "eeprom_bytes": eeprom}),
                format!("{rom} bytes of flash, {ram} of static RAM, {eeprom} of EEPROM"),
            )
        }
    }
}

/// Only an image's extension is accepted, so that a slip cannot overwrite a source.
fn contents(firmware: &Firmware, name: &str, extension: &str) -> anyhow::Result<Vec<u8>> {
    let misnamed = |problem: &str| BadUsage(format!("{name} {problem}"));
    Ok(match (firmware, extension) {
        (Firmware::Marc4(program), "bin" | "rom") => program.rom(),
        (Firmware::Marc4(_), _) => bail!(misnamed("is no name for a MARC4 image; end it in .bin")),
        (Firmware::Avr(_, Some(elf)), "elf") => elf.clone(),
        (Firmware::Avr(_, None), "elf") => bail!(misnamed("can be made only from C or assembly")),
        (Firmware::Avr(image, _), "hex") => {
            if !image.eeprom().is_empty() {
                warn(format_args!("{name} leaves out the EEPROM; build a .eep file for that"));
            }
            image.flash_as_hex().into()
        }
        (Firmware::Avr(image, _), "eep") => image.eeprom_as_hex().into(),
        (Firmware::Avr(..), _) => {
            bail!(misnamed("is no name for an AVR image; end it in .elf, .hex or .eep"))
        }
    })
}
