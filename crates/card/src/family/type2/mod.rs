//! NFC Forum Type 2 tags, from NXP's data sheet for the NTAG213, 215 and 216.

mod chip;
mod files;
mod message;
mod session;

pub(super) use chip::store;
pub(super) use message::{read_message, write_message};
pub(super) use session::{read_pages, signature, version};

use super::storage::{self, check_byte};
use super::{Answers, Chip, Credentials, Facts, Family, Kind, Session};
use crate::dump::Source;
use crate::wire::Wire;
use crate::{Dump, Error, Format, ParseError, SaveError};

const KINDS: &[Kind] = &[Kind::NTAG213, Kind::NTAG215, Kind::NTAG216];
const PAGE: usize = 4;
/// The pages in one read.
pub(super) const READ_PAGES: usize = 4;
pub(super) const GET_VERSION: u8 = 0x60;
pub(super) const READ_SIGNATURE: u8 = 0x3C;
/// What an ATR calls an NTAG. Most readers use the first.
const CARD_NAMES: [u16; 3] = [0x03, 0x3A, 0x3D];

impl Kind {
    pub const NTAG213: Self = kind("ntag213", "NTAG213", 45);
    pub const NTAG215: Self = kind("ntag215", "NTAG215", 135);
    pub const NTAG216: Self = kind("ntag216", "NTAG216", 231);
}

const fn kind(name: &'static str, title: &'static str, units: usize) -> Kind {
    Kind { family: &Type2, name, title, units }
}

pub(super) struct Type2;

impl Family for Type2 {
    fn facts(&self) -> &'static Facts {
        &Facts {
            name: "NTAG21x",
            kinds: KINDS,
            unit_name: "page",
            unit_len: PAGE,
            first_unit: 4,
            has_message_in_units: true,
            is_secure: false,
            uid_lengths: &[7],
            // An empty NDEF message, on the NTAG213 after a description of its locks.
            factory_data: &[&[0x03, 0, 0xFE], &[0x01, 0x03, 0xA0, 0x0C, 0x34, 0x03, 0, 0xFE]],
        }
    }

    fn is_data(&self, kind: Kind, page: usize) -> bool {
        (4..lock_page(kind)).contains(&page)
    }

    fn is_secret(&self, kind: Kind, page: usize, _: usize) -> bool {
        page >= password_page(kind)
    }

    fn manufacture(&self, dump: &mut Dump, uid: &[u8]) {
        let kind = dump.kind();
        set_uid(dump, uid);
        dump.set(3, &[0xE1, 0x10, size_codes(kind).container, 0, 0x03, 0, 0xFE, 0]);
        dump.set(lock_page(kind), &[0, 0, 0, 0xBD, 4, 0, 0, 0xFF, 0, 5, 0, 0]);
        dump.set(password_page(kind), &[0xFF; 4]);
    }

    fn uid(&self, dump: &Dump) -> Option<Vec<u8>> {
        let start: Vec<u8> = dump.bytes[..9].iter().copied().collect::<Option<_>>()?;
        Some([&start[..3], &start[4..8]].concat())
    }

    fn is_writable(&self, dump: &Dump, page: usize) -> Result<bool, Error> {
        Ok(!is_locked(dump, page))
    }

    fn describe_access(&self, dump: &Dump, page: usize) -> String {
        let words = match page {
            0..4 => "UID, locks and capabilities",
            _ if page >= lock_page(dump.kind()) => "locks, configuration and password",
            _ if is_locked(dump, page) => "locked",
            _ => "writable",
        };
        words.into()
    }

    fn parse(&self, source: &Source) -> Result<Option<Dump>, ParseError> {
        files::parse(source)
    }

    fn encode(&self, dump: &Dump, format: Format) -> Result<Vec<u8>, SaveError> {
        files::encode(dump, format)
    }

    /// The password reads as zeros, and every tool stores that.
    fn exported(&self, dump: &Dump) -> Vec<Option<u8>> {
        let mut bytes = dump.bytes.to_vec();
        for byte in &mut bytes[PAGE * password_page(dump.kind())..] {
            byte.get_or_insert(0);
        }
        bytes
    }

    fn recognise(&self, atr: &[u8]) -> Option<Kind> {
        CARD_NAMES.contains(&storage::card_name(atr)?).then_some(Kind::NTAG213)
    }

    fn atr(&self, _: Kind) -> Vec<u8> {
        storage::atr(CARD_NAMES[0])
    }

    fn identify(&self, wire: &mut Wire, answers: &mut Answers) -> Result<Option<Kind>, Error> {
        session::measure(wire, answers)
    }

    fn open(&self, _: &Wire, _: Credentials) -> Box<dyn Session> {
        Box::new(session::Type2Session)
    }

    fn chip(&self) -> Box<dyn Chip> {
        Box::new(chip::Type2Chip)
    }
}

pub(super) fn set_uid(dump: &mut Dump, uid: &[u8]) {
    let (start, end) = uid.split_at(3);
    dump.set(0, &[start, &[0x88 ^ check_byte(start)], end, &[check_byte(end), 0x48]].concat());
}

/// Whether this bit of a page is known to be set.
pub(super) fn lock_bit(dump: &Dump, page: usize, index: usize) -> bool {
    dump.unit(page)[index / 8].is_some_and(|byte| byte >> (index % 8) & 1 == 1)
}

/// The size byte of the capability container, and that of the reply to GET_VERSION.
struct SizeCodes {
    container: u8,
    version: u8,
}

fn size_codes(kind: Kind) -> SizeCodes {
    match kind.units() {
        45 => SizeCodes { container: 0x12, version: 0x0F },
        135 => SizeCodes { container: 0x3E, version: 0x11 },
        _ => SizeCodes { container: 0x6D, version: 0x13 },
    }
}

/// The dynamic lock bytes. Two pages of configuration and two of password follow.
fn lock_page(kind: Kind) -> usize {
    kind.units() - 5
}

fn password_page(kind: Kind) -> usize {
    kind.units() - 2
}

fn needs_password(dump: &Dump, page: usize) -> bool {
    dump.unit(lock_page(dump.kind()) + 1)[3].is_some_and(|first| page >= first.into())
}

/// Whether lock bits or a password keep a page from being written.
fn is_locked(dump: &Dump, page: usize) -> bool {
    let locks = lock_page(dump.kind());
    let pages_per_bit = if dump.kind() == Kind::NTAG213 { 2 } else { 16 };
    needs_password(dump, page)
        || (3..16).contains(&page) && lock_bit(dump, 2, 16 + page)
        || (16..locks).contains(&page) && lock_bit(dump, locks, (page - 16) / pages_per_bit)
}
