//! Firmware as a programmer would write it to the chip.

mod elf;
mod intel_hex;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tagvouch_text::file::{self, ReadError};
use tagvouch_text::hex::HexError;
use tagvouch_text::safe;

use crate::instruction::Instruction;

const FLASH_SIZE: usize = 128 << 10;
pub(crate) const EEPROM_SIZE: usize = 4 << 10;
pub(crate) const RAM_START: u16 = 0x100;
pub(crate) const ERASED: u8 = 0xFF;

// The GNU tools tell the memories apart by these offsets.
const RAM_OFFSET: u64 = 0x80_0000;
const EEPROM_OFFSET: u64 = 0x81_0000;
const FUSES_OFFSET: u64 = 0x82_0000;
const OFFSETS_END: u64 = 0x86_0000;

/// The contents of flash and EEPROM, with the symbols if they came from ELF. Clones share them.
#[derive(Clone, PartialEq, Eq, derive_more::Debug)]
// Shows no contents: firmware often holds keys.
#[debug("Image {{ flash_len: {}, eeprom_len: {}, .. }}", flash.len(), eeprom.len())]
pub struct Image {
    flash: Arc<[u8]>,
    /// The instruction that would start at each word.
    pub(crate) code: Arc<[Instruction]>,
    eeprom: Arc<[u8]>,
    /// In order of address, and then of size. Intel HEX has none.
    symbols: Arc<[Symbol]>,
    /// The first address in RAM that no static variable takes.
    pub(crate) variables_end: u16,
}

/// A named place in an [`Image`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Symbol {
    /// The name, with control characters escaped.
    pub name: String,
    /// A byte address in flash, or 0x800000 plus one in RAM, or 0x810000 plus one in EEPROM.
    pub address: u32,
    /// The size in bytes; 0 for a plain label.
    pub size: u32,
    /// A variable or a table, as opposed to code or a plain label.
    pub(crate) is_data: bool,
}

/// Why a file is not firmware for the ATmega128.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ImageError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("the firmware is over the limit of 16 MiB; strip it with avr-strip")]
    TooLarge,
    #[error(
        "this is neither ELF nor Intel HEX; give the linker's output, or convert a raw binary \
         with `avr-objcopy -I binary -O ihex`"
    )]
    UnknownFormat,
    #[error("this ELF is damaged or cut short ({0}); build or copy it again")]
    DamagedElf(String),
    #[error("this ELF is not a linked program; link it with avr-gcc -mmcu=atmega128")]
    NotLinked,
    #[error("this ELF is for another processor; build it with avr-gcc")]
    NotAvr,
    #[error("this ELF is for {0}; build it with -mmcu=atmega128")]
    OtherAvr(String),
    #[error(transparent)]
    Hex(#[from] HexError),
    #[error("not a record: {0}")]
    Record(ihex::ReaderError),
    /// A record's checksum, and the right one.
    #[error("the checksum is {0:02X} but should be {1:02X}, so the line is damaged")]
    Checksum(u8, u8),
    #[error("it comes after the end record on line {0}; remove one")]
    AfterEnd(usize),
    #[error("no end record (:00000001FF) follows, so the file seems cut short")]
    NoEnd,
    #[error(
        "address 0x{0:X} is past the ATmega128's {1} KiB of {2}; check the file, and build with \
         -mmcu=atmega128"
    )]
    PastMemory(u64, usize, &'static str),
    #[error("{0} address 0x{1:X} is given twice; keep one program in a file")]
    Overlap(&'static str, usize),
    /// One of the others, on a line of Intel HEX, counted from 1.
    #[error("line {0}: {1}")]
    AtLine(usize, Box<Self>),
    #[error("segment {0}: {1}")]
    InSegment(usize, Box<Self>),
    #[error("there is nothing for the flash in it; check what was linked or converted")]
    Empty,
    #[error("{}: {}", safe::path(.0), .1)]
    InFile(PathBuf, Box<Self>),
}

impl Image {
    /// The largest file that is read, in bytes.
    pub const MAX_FILE_LEN: u64 = 16 << 20;

    /// Reads an ELF or Intel HEX file. The contents say which it is, not the name.
    pub fn load(path: &Path) -> Result<Self, ImageError> {
        from_file(path, Self::parse)
    }

    /// Like [`load`](Self::load), from memory.
    pub fn parse(bytes: &[u8]) -> Result<Self, ImageError> {
        if bytes.len() as u64 > Self::MAX_FILE_LEN {
            return Err(ImageError::TooLarge);
        }
        let Contents { flash, eeprom, mut symbols, variables_end } = Contents::parse(bytes, 0)?;
        let mut flash = flash.finish();
        if flash.is_empty() {
            return Err(ImageError::Empty);
        }
        flash.resize(flash.len().next_multiple_of(2), ERASED);
        let decode = |at| Instruction::decode(word(&flash, at), word(&flash, at + 1));
        let code = (0..flash.len() / 2).map(decode).collect();
        symbols.sort_by(|a, b| (a.address, a.size, &b.name).cmp(&(b.address, b.size, &a.name)));
        Ok(Self {
            flash: flash.into(),
            code,
            eeprom: eeprom.finish().into(),
            symbols: symbols.into(),
            variables_end: variables_end.max(RAM_START),
        })
    }

    /// Replaces the EEPROM's contents with an Intel HEX file, often named `.eep`, or another ELF's.
    pub fn load_eeprom(&mut self, path: &Path) -> Result<(), ImageError> {
        let contents = from_file(path, |bytes| Contents::parse(bytes, EEPROM_OFFSET))?;
        self.eeprom = contents.eeprom.finish().into();
        Ok(())
    }

    /// Flash up to its last programmed word. Gaps read 0xFF.
    pub fn flash(&self) -> &[u8] {
        &self.flash
    }

    /// EEPROM up to its last programmed byte. Gaps read 0xFF.
    pub fn eeprom(&self) -> &[u8] {
        &self.eeprom
    }

    /// The flash as Intel HEX, for a programmer.
    pub fn flash_as_hex(&self) -> String {
        intel_hex::write(&self.flash)
    }

    /// The EEPROM as Intel HEX, which is an `.eep` file.
    pub fn eeprom_as_hex(&self) -> String {
        intel_hex::write(&self.eeprom)
    }

    /// The RAM that static variables take. Intel HEX does not say, and gives 0.
    pub fn ram_bytes(&self) -> usize {
        (self.variables_end - RAM_START).into()
    }

    pub fn symbol(&self, name: &str) -> Option<&Symbol> {
        self.symbols.iter().find(|symbol| symbol.name == name)
    }

    /// The function, table or variable that holds an address.
    pub fn symbol_at(&self, address: u32) -> Option<&Symbol> {
        // Labels inside a function come between it and the address, but only so many.
        let sized = self.symbols_up_to(address).take(256).find(|symbol| symbol.size > 0);
        sized.filter(|symbol| address - symbol.address < symbol.size)
    }

    /// The largest symbol that starts at an address.
    pub(crate) fn symbol_from(&self, address: u32) -> Option<&Symbol> {
        self.symbols_up_to(address).next().filter(|symbol| symbol.address == address)
    }

    /// Nearest first.
    fn symbols_up_to(&self, address: u32) -> impl Iterator<Item = &Symbol> {
        let end = self.symbols.partition_point(|symbol| symbol.address <= address);
        self.symbols[..end].iter().rev()
    }

    pub(crate) fn word(&self, at: usize) -> u16 {
        word(&self.flash, at)
    }
}

fn word(flash: &[u8], at: usize) -> u16 {
    u16::from_le_bytes(*flash.as_chunks().0.get(at).unwrap_or(&[ERASED; 2]))
}

fn from_file<T>(
    path: &Path,
    parse: impl FnOnce(&[u8]) -> Result<T, ImageError>,
) -> Result<T, ImageError> {
    let bytes = file::read(path, Image::MAX_FILE_LEN)?;
    parse(&bytes).map_err(|problem| ImageError::InFile(path.into(), problem.into()))
}

/// What a file has yielded so far.
#[derive(Default)]
struct Contents {
    flash: Memory,
    eeprom: Memory,
    symbols: Vec<Symbol>,
    variables_end: u16,
}

impl Contents {
    /// `offset` selects the memory that Intel HEX is for.
    fn parse(bytes: &[u8], offset: u64) -> Result<Self, ImageError> {
        match bytes {
            [0x7F, b'E', b'L', b'F', ..] => elf::parse(bytes),
            _ => intel_hex::parse(bytes, offset),
        }
    }

    fn place(&mut self, address: u64, bytes: &[u8]) -> Result<(), ImageError> {
        match address {
            _ if bytes.is_empty() => Ok(()),
            EEPROM_OFFSET..FUSES_OFFSET => {
                self.eeprom.place("EEPROM", EEPROM_SIZE, address - EEPROM_OFFSET, bytes)
            }
            // Fuses, lock bits and the signature, none of which is simulated.
            FUSES_OFFSET..OFFSETS_END => Ok(()),
            _ => self.flash.place("flash", FLASH_SIZE, address, bytes),
        }
    }
}

#[derive(Default)]
struct Memory(Vec<Option<u8>>);

impl Memory {
    fn place(
        &mut self,
        name: &'static str,
        size: usize,
        start: u64,
        bytes: &[u8],
    ) -> Result<(), ImageError> {
        let end = start + bytes.len() as u64;
        if end > size as u64 {
            return Err(ImageError::PastMemory(start.max(size as u64), size >> 10, name));
        }
        self.0.resize(self.0.len().max(end as usize), None);
        for (address, &byte) in (start as usize..).zip(bytes) {
            if self.0[address].replace(byte).is_some() {
                return Err(ImageError::Overlap(name, address));
            }
        }
        Ok(())
    }

    fn finish(self) -> Vec<u8> {
        self.0.into_iter().map(|byte| byte.unwrap_or(ERASED)).collect()
    }
}
