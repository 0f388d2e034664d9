//! A card's memory, and the files that hold it.

mod exports;
mod file;
pub(crate) mod flipper;
mod map;
pub(crate) mod own;
pub(crate) mod proxmark;
pub(crate) mod raw;
pub(crate) mod text;

pub use file::{Contents, Format};
pub(crate) use file::{Source, write_file};
pub use map::MapRow;
use zeroize::Zeroizing;

use crate::family::native::State;
use crate::{Error, Kind, ParseError, RequestError, SaveError};

/// A card's memory, in which any byte may be unknown.
#[derive(Clone, PartialEq, Eq, derive_more::Debug)]
#[debug("Dump {{ kind: {kind:?}, uid: {:?} }}", self.uid())]
pub struct Dump {
    kind: Kind,
    pub(crate) bytes: Zeroizing<Vec<Option<u8>>>,
    /// What the card said when it was selected, which may differ from its memory.
    pub(crate) uid: Option<Vec<u8>>,
    pub(crate) atqa: Option<u16>,
    pub(crate) sak: Option<u8>,
    /// What the card keeps outside its units, in its family's layout.
    pub(crate) header: Option<Vec<u8>>,
    /// The NDEF message, where that has a file of its own.
    pub(crate) message: Option<Vec<u8>>,
    /// A virtual DESFire's or NTAG 424 DNA's keys and files. No reading of a card gives them.
    pub(crate) chip: Option<Box<State>>,
}

/// What a card says when it is selected.
pub(crate) struct Selection {
    pub(crate) uid: Vec<u8>,
    pub(crate) atqa: u16,
    pub(crate) sak: u8,
}

impl Dump {
    /// A card as it leaves the factory, with a random UID unless one is given.
    pub fn blank(kind: Kind, uid: Option<&[u8]>) -> Result<Self, Error> {
        let lengths = kind.family.facts().uid_lengths;
        let mut random: [u8; 10] = rand::random();
        // NXP's maker code; it also keeps a short UID clear of the reserved first bytes.
        random[0] = 0x04;
        let uid = uid.unwrap_or(&random[..lengths[0]]);
        if !lengths.contains(&uid.len()) {
            let digits = Vec::from_iter(lengths.iter().map(|bytes| (2 * bytes).to_string()));
            return Err(RequestError::UidLength { kind: kind.title, digits }.into());
        }
        let mut dump = Self::unknown(kind);
        dump.fill(0);
        kind.family.manufacture(&mut dump, uid);
        Ok(dump)
    }

    pub(crate) fn unknown(kind: Kind) -> Self {
        let bytes = vec![None; kind.size()].into();
        Self {
            kind,
            bytes,
            uid: None,
            atqa: None,
            sak: None,
            header: None,
            message: None,
            chip: None,
        }
    }

    /// Makes it a dump of another kind of its family.
    pub(crate) fn resize_to(&mut self, kind: Kind) {
        self.kind = kind;
        self.bytes.resize(kind.size(), None);
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn uid(&self) -> Option<Vec<u8>> {
        self.uid.clone().or_else(|| self.kind.family.uid(self))
    }

    /// The bytes of a block or page; none if the card has no such unit.
    pub fn unit(&self, unit: usize) -> &[Option<u8>] {
        self.bytes.chunks(self.kind.unit_len()).nth(unit).unwrap_or_default()
    }

    /// A block or page, if all of it is known.
    pub fn known(&self, unit: usize) -> Option<Vec<u8>> {
        self.unit(unit).iter().copied().collect::<Option<Vec<u8>>>().filter(|unit| !unit.is_empty())
    }

    /// Sets bytes from the start of a unit on, as far as the card reaches.
    pub fn set(&mut self, unit: usize, bytes: &[u8]) {
        let cells = self.bytes.iter_mut().skip(unit.saturating_mul(self.kind.unit_len()));
        cells.zip(bytes).for_each(|(cell, byte)| *cell = Some(*byte));
    }

    /// Sets a unit from a file's hex.
    pub(crate) fn set_hex(&mut self, unit: usize, hex: &str) -> Result<(), ParseError> {
        let (kind, place) = (self.kind, self.kind.place(unit));
        if unit >= kind.units() {
            return Err(ParseError::NoSuchUnit { kind: kind.title, place });
        }
        let cells = text::cells(hex).filter(|cells| cells.len() == kind.unit_len());
        let cells = cells.ok_or(ParseError::HexDigits(place, 2 * kind.unit_len()))?;
        self.unit_mut(unit).copy_from_slice(&cells);
        Ok(())
    }

    pub(crate) fn unit_mut(&mut self, unit: usize) -> &mut [Option<u8>] {
        self.bytes.chunks_mut(self.kind.unit_len()).nth(unit).unwrap_or_default()
    }

    /// Breaks a virtual TagTamper's loop.
    pub fn open_seal(&mut self) {
        self.chip.iter_mut().flat_map(|chip| &mut chip.seal).for_each(|seal| seal.is_open = true);
    }

    /// How many bytes are unknown, an unreadable password aside.
    pub fn unknown_bytes(&self) -> usize {
        self.exported().iter().filter(|byte| byte.is_none()).count()
    }

    /// Gives every unknown byte this value.
    pub fn fill(&mut self, byte: u8) {
        self.bytes.iter_mut().for_each(|cell| *cell = cell.or(Some(byte)));
    }

    /// Fails unless the access conditions and a known key let all these data units be written.
    pub(crate) fn check_writable(&self, units: &[usize]) -> Result<(), Error> {
        for &unit in units {
            if !self.kind.family.is_writable(self, unit)? {
                return Err(Error::Denied(format!("write {}", self.kind.place(unit))));
            }
        }
        Ok(())
    }

    fn exported(&self) -> Vec<Option<u8>> {
        self.kind.family.exported(self)
    }

    /// The memory, for a format that has no mark for unknown bytes. `fits` names those that have.
    pub(crate) fn whole(&self, fits: Option<&'static str>) -> Result<Vec<u8>, SaveError> {
        let bytes = self.exported().into_iter().collect::<Option<_>>();
        bytes.ok_or_else(|| SaveError::UnknownBytes { count: self.unknown_bytes(), fits })
    }

    /// The arguments stand in for an ATQA or a SAK that no file gave.
    pub(crate) fn selection(
        &self,
        atqa_for_uid: impl Fn(&[u8]) -> u16,
        sak: u8,
    ) -> Result<Selection, SaveError> {
        let uid = self.uid().ok_or(SaveError::NoUid)?;
        let atqa = self.atqa.unwrap_or(atqa_for_uid(&uid));
        Ok(Selection { uid, atqa, sak: self.sak.unwrap_or(sak) })
    }
}
