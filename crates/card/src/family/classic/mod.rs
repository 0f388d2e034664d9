//! MIFARE Classic, from NXP's data sheets for the MF1S50 and MF1S70.

mod access;
mod chip;
mod files;
mod key_files;
mod keyring;
mod keys;
mod mct;
mod message;
mod rekey;
mod session;
mod trailers;

use std::ops::Range;

use access::AccessBits;
pub use keys::{KeyList, KeyType, SectorKey};
pub use rekey::Rekey;
pub(crate) use trailers::Trailers;

use super::storage::{self, check_byte};
use super::{Chip, Credentials, Facts, Family, Kind, Session};
use crate::dump::Source;
use crate::wire::Wire;
use crate::{BLOCK, Dump, Error, Format, ParseError, SaveError};

const KINDS: &[Kind] = &[Kind::CLASSIC_MINI, Kind::CLASSIC_1K, Kind::CLASSIC_2K, Kind::CLASSIC_4K];
/// What an ATR calls each kind. A virtual card has the first.
const CARD_NAMES: [(u16, Kind); 6] = [
    (0x26, Kind::CLASSIC_MINI),
    (0x01, Kind::CLASSIC_1K),
    (0xFF88, Kind::CLASSIC_1K),
    (0x36, Kind::CLASSIC_2K),
    (0x02, Kind::CLASSIC_4K),
    (0x37, Kind::CLASSIC_4K),
];
const MOST_SECTORS: usize = 40;
/// The access bits and a spare byte, between a trailer's two keys.
const ACCESS: Range<usize> = 6..10;
const FACTORY_ACCESS: [u8; 4] = [0xFF, 0x07, 0x80, 0x69];
/// A 1K of the EV1 generation has its originality signature in two blocks past its last sector,
/// behind a published key B.
const SIGNATURE_BLOCKS: [usize; 2] = [69, 70];
const SIGNATURE_KEY: SectorKey = SectorKey([0x4B, 0x79, 0x1B, 0xEA, 0x7B, 0xCC]);

impl Kind {
    pub const CLASSIC_MINI: Self = kind("classic-mini", "MIFARE Mini", 20);
    pub const CLASSIC_1K: Self = kind("classic-1k", "MIFARE Classic 1K", 64);
    /// MIFARE Plus 2K at security level 1: 32 sectors.
    pub const CLASSIC_2K: Self = kind("classic-2k", "MIFARE Plus 2K", 128);
    pub const CLASSIC_4K: Self = kind("classic-4k", "MIFARE Classic 4K", 256);
}

const fn kind(name: &'static str, title: &'static str, units: usize) -> Kind {
    Kind { family: &Classic, name, title, units }
}

pub(super) struct Classic;

impl Family for Classic {
    fn facts(&self) -> &'static Facts {
        &Facts {
            name: "MIFARE Classic",
            kinds: KINDS,
            unit_name: "block",
            unit_len: BLOCK,
            first_unit: 4,
            has_message_in_units: true,
            is_secure: false,
            uid_lengths: &[4, 7],
            factory_data: &[],
        }
    }

    fn is_data(&self, kind: Kind, block: usize) -> bool {
        (1..kind.units()).contains(&block) && !is_trailer(block)
    }

    fn is_secret(&self, _: Kind, block: usize, byte: usize) -> bool {
        is_trailer(block) && !ACCESS.contains(&byte)
    }

    fn sector(&self, block: usize) -> Option<usize> {
        Some(sector_of(block))
    }

    fn manufacture(&self, dump: &mut Dump, uid: &[u8]) {
        let kind = dump.kind();
        let check = if uid.len() == 4 { &[check_byte(uid)][..] } else { &[] };
        dump.set(0, &[uid, check, &[sak(kind)], &atqa(kind, uid).to_le_bytes()].concat());
        for sector in sectors(kind) {
            dump.set(trailer_of(sector), &[&[0xFF; 6][..], &FACTORY_ACCESS, &[0xFF; 6]].concat());
        }
    }

    fn uid(&self, dump: &Dump) -> Option<Vec<u8>> {
        let start: Vec<u8> = dump.bytes[..9].iter().copied().collect::<Option<_>>()?;
        // A short UID has a check byte, which a long one can have by chance. A long one is followed
        // by a SAK, never zero, and an ATQA that says so.
        let ends_long = start[7] != 0 && matches!(start[8], 0x42 | 0x44);
        let is_short = check_byte(&start[..5]) == 0 && !ends_long || start[8] & 0xC0 != 0x40;
        Some(start[..if is_short { 4 } else { 7 }].into())
    }

    fn is_writable(&self, dump: &Dump, block: usize) -> Result<bool, Error> {
        let sector = sector_of(block);
        let writers = AccessBits::of(dump, sector).ok_or(Error::NoKey(sector))?.write(block);
        let is_known = |key| SectorKey::of(dump, sector, key).is_some();
        Ok(KeyType::BOTH.into_iter().any(|key| writers.includes(key) && is_known(key)))
    }

    fn describe_access(&self, dump: &Dump, block: usize) -> String {
        match access::bytes(dump, sector_of(block)).map(AccessBits::new) {
            None => "access unknown".into(),
            Some(None) => "inconsistent access bits: the sector is blocked".into(),
            Some(Some(_)) if block == 0 => "the maker's, read-only".into(),
            Some(Some(bits)) => bits.describe(block),
        }
    }

    fn parse(&self, source: &Source) -> Result<Option<Dump>, ParseError> {
        files::parse(source)
    }

    fn encode(&self, dump: &Dump, format: Format) -> Result<Vec<u8>, SaveError> {
        files::encode(dump, format)
    }

    fn recognise(&self, atr: &[u8]) -> Option<Kind> {
        let name = storage::card_name(atr)?;
        CARD_NAMES.iter().find(|(known, _)| *known == name).map(|(_, kind)| *kind)
    }

    fn atr(&self, kind: Kind) -> Vec<u8> {
        let named = CARD_NAMES.iter().find(|(_, known)| *known == kind);
        storage::atr(named.expect("every Classic has a name").0)
    }

    fn open(&self, wire: &Wire, credentials: Credentials) -> Box<dyn Session> {
        Box::new(session::ClassicSession::new(credentials.sector_keys, wire.dialect))
    }

    fn chip(&self) -> Box<dyn Chip> {
        Box::new(chip::ClassicChip::default())
    }
}

/// A card of another family has none.
fn sectors(kind: Kind) -> Range<usize> {
    0..if KINDS.contains(&kind) { sector_of(kind.units()) } else { 0 }
}

fn sector_of(block: usize) -> usize {
    if block < 128 { block / 4 } else { 24 + block / 16 }
}

/// The first 32 sectors have 4 blocks, and the rest 16.
fn blocks_of(sector: usize) -> Range<usize> {
    if sector < 32 { 4 * sector..4 * sector + 4 } else { 16 * sector - 384..16 * sector - 368 }
}

fn trailer_of(sector: usize) -> usize {
    blocks_of(sector).end - 1
}

fn is_trailer(block: usize) -> bool {
    block == trailer_of(sector_of(block))
}

fn sak(kind: Kind) -> u8 {
    match sectors(kind).len() {
        5 => 0x09,
        MOST_SECTORS => 0x18,
        _ => 0x08,
    }
}

fn atqa(kind: Kind, uid: &[u8]) -> u16 {
    (if kind == Kind::CLASSIC_4K { 2 } else { 4 }) | if uid.len() == 7 { 0x40 } else { 0 }
}
