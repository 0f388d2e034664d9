//! MIFARE Ultralight C and Ultralight AES: Type 2 tags whose pages, from a chosen one on, open only
//! after a mutual authentication.

mod chip;
mod provision;
#[cfg(test)]
mod replay;
mod session;

use std::ops::Range;

use super::{Answers, Chip, Credentials, Facts, Family, Kind, Session, type2};
use crate::channel::{Algorithm, CipherKey, Handshake};
use crate::dump::{Source, own};
use crate::wire::Wire;
use crate::{Dump, Error, Format, ParseError, SaveError};

const KINDS: &[Kind] = &[Kind::ULTRALIGHT_C, Kind::ULTRALIGHT_AES];
const PAGE: usize = 4;
const DATA: Range<usize> = 4..0x28;
const LOCK_PAGE: usize = 0x28;
const AES_VERSION: [u8; 8] = [0, 4, 3, 1, 4, 0, 0x0F, 3];
/// A virtual card's count of wrong keys, and its signature.
const HEADER_LEN: usize = 2 + 48;

const AUTHENTICATE: u8 = 0x1A;
const MORE: u8 = 0xAF;
const READ: u8 = 0x30;
const WRITE: u8 = 0xA2;

impl Kind {
    pub const ULTRALIGHT_C: Self = kind("ultralight-c", "MIFARE Ultralight C", 0x30);
    pub const ULTRALIGHT_AES: Self = kind("ultralight-aes", "MIFARE Ultralight AES", 0x3C);
}

const fn kind(name: &'static str, title: &'static str, units: usize) -> Kind {
    Kind { family: &Ultralight, name, title, units }
}

/// The two chips.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Model {
    C,
    Aes,
}

/// What a chip's two pages of configuration say.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Protection {
    first_page: u8,
    covers_reads: bool,
    /// Whether each frame has a MAC after the authentication. Only the AES chip can do that.
    has_macs: bool,
}

impl Model {
    fn of(kind: Kind) -> Self {
        if kind == Kind::ULTRALIGHT_C { Self::C } else { Self::Aes }
    }

    /// The page that names the first protected one. The next has the rest of the configuration.
    fn configuration_page(self) -> usize {
        if self == Self::C { 0x2A } else { 0x29 }
    }

    /// The pages of all its keys. We use the first key, which guards the memory.
    fn key_pages(self) -> Range<usize> {
        if self == Self::C { 0x2C..0x30 } else { 0x30..0x38 }
    }

    fn unprotected(self) -> Protection {
        let first_page = if self == Self::C { 0x30 } else { 0x3C };
        Protection { first_page, covers_reads: true, has_macs: false }
    }

    fn factory_key(self) -> [u8; 16] {
        if self == Self::C { *b"IEMKAERB!NACUOYF" } else { [0; 16] }
    }

    /// A key as its pages hold it, or the other way round.
    fn reordered(self, key: &[u8; 16]) -> [u8; 16] {
        std::array::from_fn(|at| key[at ^ if self == Self::C { 7 } else { 15 }])
    }

    fn handshake(self, key: &[u8; 16]) -> Handshake {
        let key = CipherKey::aes(key);
        match self {
            Self::C => Handshake::chained(CipherKey { algorithm: Algorithm::TwoKeyDes, ..key }),
            Self::Aes => Handshake::unchained(key),
        }
    }

    fn protection(self, pages: &[u8; 8]) -> Protection {
        match self {
            Self::C => Protection {
                first_page: pages[0],
                covers_reads: pages[4] & 1 == 0,
                has_macs: false,
            },
            Self::Aes => Protection {
                first_page: pages[3],
                covers_reads: pages[4] & 0x80 != 0,
                has_macs: pages[0] & 2 != 0,
            },
        }
    }

    /// The two pages with this protection, and otherwise as they were.
    fn configured(self, mut pages: [u8; 8], protection: Protection) -> [u8; 8] {
        let Protection { first_page, covers_reads, has_macs } = protection;
        if self == Self::C {
            return [first_page, 0, 0, 0, u8::from(!covers_reads), 0, 0, 0];
        }
        pages[0] = pages[0] & !2 | u8::from(has_macs) << 1;
        pages[3] = first_page;
        pages[4] = pages[4] & !0x80 | u8::from(covers_reads) << 7;
        pages
    }

    /// As far as the dump knows it.
    fn protection_of(self, dump: &Dump) -> Option<Protection> {
        let page = self.configuration_page();
        let pages = [dump.known(page)?, dump.known(page + 1)?].concat();
        Some(self.protection(pages.first_chunk()?))
    }

    fn is_locked(self, dump: &Dump, page: usize) -> bool {
        let bit = |page, index| type2::lock_bit(dump, page, index);
        match (self, page) {
            (_, 3..16) => bit(2, 16 + page),
            // Bits 0 and 4 freeze the three that follow them.
            (Self::C, 16..=0x27) => bit(LOCK_PAGE, 1 + (page - 16) / 4 + usize::from(page >= 28)),
            (Self::C, 0x29..0x2C) => bit(LOCK_PAGE, 12 + page - 0x29),
            (Self::C, 0x2C..) => bit(LOCK_PAGE, 15),
            (Self::Aes, 16..=0x27) => bit(LOCK_PAGE, (page - 16) / 2),
            (Self::Aes, 0x29 | 0x2A) => bit(0x2A, 6),
            (Self::Aes, 0x30..0x38) => bit(0x2D, 6 + (page - 0x30) / 4),
            _ => false,
        }
    }
}

pub(super) struct Ultralight;

impl Family for Ultralight {
    fn facts(&self) -> &'static Facts {
        &Facts {
            name: "Ultralight C or AES",
            kinds: KINDS,
            unit_name: "page",
            unit_len: PAGE,
            first_unit: DATA.start,
            has_message_in_units: true,
            is_secure: true,
            uid_lengths: &[7],
            factory_data: &[&[0x03, 0, 0xFE]],
        }
    }

    fn is_data(&self, _: Kind, page: usize) -> bool {
        DATA.contains(&page)
    }

    fn is_secret(&self, kind: Kind, page: usize, _: usize) -> bool {
        Model::of(kind).key_pages().contains(&page)
    }

    fn manufacture(&self, dump: &mut Dump, uid: &[u8]) {
        let model = Model::of(dump.kind());
        type2::set_uid(dump, uid);
        dump.uid = Some(uid.into());
        let configuration = model.configured([0, 0, 0, 0, 0x0C, 5, 0, 0], model.unprotected());
        dump.set(model.configuration_page(), &configuration);
        dump.set(model.key_pages().start, &model.reordered(&model.factory_key()));
    }

    fn uid(&self, dump: &Dump) -> Option<Vec<u8>> {
        type2::Type2.uid(dump)
    }

    fn is_writable(&self, dump: &Dump, page: usize) -> Result<bool, Error> {
        Ok(!Model::of(dump.kind()).is_locked(dump, page))
    }

    fn describe_access(&self, dump: &Dump, page: usize) -> String {
        let model = Model::of(dump.kind());
        let protection =
            model.protection_of(dump).map(|it| (page >= it.first_page.into(), it.covers_reads));
        let words = match protection {
            _ if page < DATA.start => "UID, locks and capabilities",
            _ if page >= DATA.end => "locks, configuration and keys",
            _ if model.is_locked(dump, page) => "locked",
            None => "no key",
            Some((false, _)) => "writable",
            Some((true, false)) => "anybody reads; writing needs its key",
            Some((true, true)) => "read and write, with its key",
        };
        words.into()
    }

    fn parse(&self, source: &Source) -> Result<Option<Dump>, ParseError> {
        own::parse(source, KINDS, HEADER_LEN)
    }

    fn encode(&self, dump: &Dump, format: Format) -> Result<Vec<u8>, SaveError> {
        own::encode(dump, format)
    }

    /// No card shows its keys, so a dump is whole without them.
    fn exported(&self, dump: &Dump) -> Vec<Option<u8>> {
        let (mut bytes, keys) = (dump.bytes.to_vec(), Model::of(dump.kind()).key_pages());
        bytes[PAGE * keys.start..PAGE * keys.end]
            .iter_mut()
            .for_each(|byte| *byte = byte.or(Some(0)));
        bytes
    }

    fn recognise(&self, atr: &[u8]) -> Option<Kind> {
        type2::Type2.recognise(atr).map(|_| Kind::ULTRALIGHT_C)
    }

    fn atr(&self, kind: Kind) -> Vec<u8> {
        type2::Type2.atr(kind)
    }

    /// The C has no version, and is known by taking up an authentication. It counts no failures.
    fn identify(&self, wire: &mut Wire, answers: &mut Answers) -> Result<Option<Kind>, Error> {
        match type2::version(wire, answers)? {
            [0, 4, 3, _, 4, 0, 0x0F, 3] => Ok(Some(Kind::ULTRALIGHT_AES)),
            [] => {
                let challenge = wire.frame_if_able(&[AUTHENTICATE, 0], "ask for a challenge")?;
                wire.halted = true;
                Ok(challenge.filter(|it| it.len() == 9).map(|_| Kind::ULTRALIGHT_C))
            }
            _ => Ok(None),
        }
    }

    fn open(&self, wire: &Wire, _: Credentials) -> Box<dyn Session> {
        Box::new(session::UltralightSession::new(Model::of(wire.kind)))
    }

    fn chip(&self) -> Box<dyn Chip> {
        Box::new(chip::UltralightChip::default())
    }
}
