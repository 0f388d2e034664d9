//! The arguments that name firmware.

use std::ffi::OsString;
use std::path::PathBuf;

use tagvouch_studies::firmware::Firmware;
use tagvouch_studies::mcu_bench::Chip;

use crate::terminal::note;

#[derive(clap::Args)]
pub(super) struct FirmwareArgs {
    /// MARC4: qForth (.scr) or a ROM image (.bin). AVR: C and assembly (.c, .S), ELF or Intel HEX
    #[arg(value_name = "FILE", required = true)]
    pub(super) files: Vec<PathBuf>,
    /// The processor, if the file does not show it
    #[arg(long, value_enum, ignore_case = true)]
    chip: Option<Chip>,
    /// More flags for avr-gcc, after `--`
    #[arg(last = true, value_name = "GCC_FLAG")]
    gcc_flags: Vec<OsString>,
}

impl FirmwareArgs {
    pub(super) fn load(&self) -> anyhow::Result<Firmware> {
        Ok(Firmware::load(&self.files, self.chip, &self.gcc_flags, |line| note(line))?)
    }
}
