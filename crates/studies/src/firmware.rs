//! Tells what kind of firmware some files are, and loads it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tagvouch_avr::{CompileError, Image, ImageError};
use tagvouch_marc4::{BuildError, Program};
use tagvouch_text::{encoding, file, safe};

use crate::mcu_bench::Chip;

/// A user's firmware, ready to run.
pub enum Firmware {
    /// For the ATmega128, with the ELF file if it has just been compiled.
    Avr(Image, Option<Vec<u8>>),
    Marc4(Program),
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Neither the contents nor the name of this file show its chip.
    #[error("cannot tell what {0} is")]
    UnknownKind(String),
    #[error("{0} is not for the MARC4, which takes qForth (.scr) or a ROM image (.bin)")]
    NotForMarc4(String),
    #[error(
        "{0} must be given alone; only C and assembly files are linked together, and qForth has \
         $INCLUDE"
    )]
    NotAlone(String),
    /// This file comes with flags for avr-gcc, but is no source.
    #[error("{0} is not built by avr-gcc")]
    NotCompiled(String),
    #[error(transparent)]
    Read(#[from] file::ReadError),
    #[error(transparent)]
    Compile(#[from] CompileError),
    #[error(transparent)]
    Image(#[from] ImageError),
    #[error(transparent)]
    Build(#[from] BuildError),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    AvrSource,
    AvrImage,
    Marc4,
}

impl Firmware {
    /// Loads one image or qForth source, or compiles and links C and assembly sources. `chip` is
    /// needed only where neither a file's contents nor its name show it. `warn` gets each line of
    /// the compiler's warnings, also if what it built is then refused.
    pub fn load(
        files: &[PathBuf],
        chip: Option<Chip>,
        gcc_flags: &[OsString],
        warn: impl FnMut(&str),
    ) -> Result<Self, Error> {
        let kinds = files.iter().map(|path| kind(path, chip)).collect::<Result<Vec<_>, _>>()?;
        let Some(other) = kinds.iter().position(|kind| *kind != Kind::AvrSource) else {
            let compiled = tagvouch_avr::compile(files, gcc_flags)?;
            compiled.warnings.lines().for_each(warn);
            return Ok(Self::Avr(Image::parse(&compiled.elf)?, Some(compiled.elf)));
        };
        let (path, name) = (&files[other], safe::path(&files[other]));
        if kinds.len() > 1 {
            return Err(Error::NotAlone(name));
        }
        if !gcc_flags.is_empty() {
            return Err(Error::NotCompiled(name));
        }
        Ok(match kinds[other] {
            Kind::Marc4 => Self::Marc4(Program::load(path)?),
            _ => Self::Avr(Image::load(path)?, None),
        })
    }
}

/// The contents decide where they can, and then the name.
fn kind(path: &Path, chip: Option<Chip>) -> Result<Kind, Error> {
    let bytes = file::read(path, file::TEXT_LIMIT)?;
    let by_name = match file::extension(path).as_str() {
        "c" | "cc" | "cpp" | "s" | "sx" | "asm" | "o" | "a" => Some(Kind::AvrSource),
        _ if bytes.starts_with(b"\x7FELF") || is_intel_hex(&bytes) => Some(Kind::AvrImage),
        // An AVR's vectors start with a JMP. Its loader says how to convert a raw binary.
        "bin" if chip.is_none() && bytes.starts_with(&[0x0C, 0x94]) => Some(Kind::AvrImage),
        "elf" | "hex" | "ihex" => Some(Kind::AvrImage),
        "scr" | "inc" | "fs" | "fth" | "4th" | "bin" | "rom" => Some(Kind::Marc4),
        _ => None,
    };
    let name = safe::path(path);
    match (by_name, chip) {
        (Some(Kind::AvrSource | Kind::AvrImage), Some(Chip::Marc4)) => {
            Err(Error::NotForMarc4(name))
        }
        (Some(Kind::Marc4) | None, Some(Chip::Avr)) => Ok(Kind::AvrImage),
        (None, Some(Chip::Marc4)) => Ok(Kind::Marc4),
        (Some(kind), _) => Ok(kind),
        (None, None) => Err(Error::UnknownKind(name)),
    }
}

/// A qForth definition starts with a colon too, but then has a space.
fn is_intel_hex(bytes: &[u8]) -> bool {
    let text = encoding::decode(bytes);
    let record = text.trim_start().strip_prefix(':').and_then(|rest| rest.get(..10));
    record.is_some_and(|digits| digits.chars().all(|digit| digit.is_ascii_hexdigit()))
}
