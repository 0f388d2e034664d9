//! What the registry remembers of a card. The card crate's README gives the layout.

use tagvouch_card::Kind;
use tagvouch_card::records::{Records, SecretKind};

use super::{Error, Rollback};

/// A real mark alone.
const VERSION_1: u8 = 1;
/// A simulated mark, and then the real one if there is one.
const VERSION_2: u8 = 2;
/// A provisioned card's stage, kind and last tap, and then either of the other two or nothing.
const VERSION_3: u8 = 3;
/// A kind is stored as its place here, so new ones go at the end.
const KINDS: [Kind; 7] = [
    Kind::NTAG424,
    Kind::NTAG424_TT,
    Kind::DESFIRE_EV1,
    Kind::DESFIRE_EV2,
    Kind::DESFIRE_EV3,
    Kind::ULTRALIGHT_C,
    Kind::ULTRALIGHT_AES,
];
const UNKNOWN_KIND: u8 = 0xFF;
const MARK_LEN: usize = 13;
const PASSPHRASE: u8 = 1;
const REWRITING: u8 = 2;

/// All that is stored under one UID.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Marks {
    /// Of the card itself.
    pub(super) real: Option<Mark>,
    /// Of a virtual card, from its first change until the real card overtakes it.
    pub(super) simulated: Option<Mark>,
    pub(super) issued: Issued,
}

/// What the site knows of a card that it provisioned. One that came in a file has the default.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Issued {
    pub(super) stage: Stage,
    pub(super) kind: Option<Kind>,
    /// A tag counts its taps from 1.
    pub(super) last_tap: u32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::FromRepr)]
#[repr(u8)]
pub(super) enum Stage {
    #[default]
    Active,
    /// The card may have any mixture of its own keys and the factory's.
    Resetting,
    Reset,
}

/// A high-water mark: the latest state in which the site has seen a card. A tap has only the counter.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Mark {
    pub(super) counter: u32,
    /// Tells apart two states with one counter, of which one was written but never confirmed.
    pub(super) fingerprint: [u8; 8],
    pub(super) has_passphrase: bool,
    /// The site has begun to erase the card, so a pull may have left it without valid records.
    pub(super) is_rewriting: bool,
}

impl Marks {
    pub(super) fn parse(state: &[u8]) -> Result<Self, Error> {
        let Some((version, marks)) = state.split_first() else { return Ok(Self::default()) };
        if let (VERSION_3, &[stage, kind, a, b, c, d, ref rest @ ..]) = (*version, marks) {
            let stage = Stage::from_repr(stage).ok_or(Error::LaterFormat)?;
            let (kind, last_tap) =
                (KINDS.get(usize::from(kind)).copied(), u32::from_be_bytes([a, b, c, d]));
            return Ok(Self { issued: Issued { stage, kind, last_tap }, ..Self::parse(rest)? });
        }
        let (real, simulated) = match (*version, marks.as_chunks()) {
            (VERSION_1, ([real], [])) => (Some(real), None),
            (VERSION_2, ([simulated], [])) => (None, Some(simulated)),
            (VERSION_2, ([simulated, real], [])) => (Some(real), Some(simulated)),
            _ => return Err(Error::LaterFormat),
        };
        Ok(Self {
            real: real.map(Mark::parse),
            simulated: simulated.map(Mark::parse),
            ..Self::default()
        })
    }

    pub(super) fn to_bytes(self) -> Vec<u8> {
        let mut bytes = Vec::new();
        if self.issued != Issued::default() {
            let Issued { stage, kind, last_tap } = self.issued;
            let place = KINDS.iter().position(|known| Some(*known) == kind);
            bytes.extend([VERSION_3, stage as u8, place.map_or(UNKNOWN_KIND, |place| place as u8)]);
            bytes.extend(last_tap.to_be_bytes());
        }
        bytes.extend(self.simulated.map(|_| VERSION_2).or(self.real.map(|_| VERSION_1)));
        bytes.extend(self.simulated.into_iter().chain(self.real).flat_map(Mark::to_bytes));
        bytes
    }
}

impl Mark {
    pub(super) fn of(records: &Records, kind: SecretKind) -> Self {
        let (counter, fingerprint) = (records.counter(), records.fingerprint());
        let has_passphrase = kind == SecretKind::Passphrase;
        Self { counter, fingerprint, has_passphrase, is_rewriting: false }
    }

    /// This mark, unless `last` has superseded it.
    pub(super) fn following(self, last: Option<Self>) -> Result<Self, Error> {
        let counter = self.counter;
        let how = match last {
            Some(last) if counter < last.counter => Rollback::Behind(counter, last.counter),
            Some(last) if counter == last.counter && self.fingerprint != last.fingerprint => {
                Rollback::Forked(counter)
            }
            _ => return Ok(self),
        };
        Err(Error::RolledBack(how))
    }

    fn parse(&[flags, a, b, c, d, fingerprint @ ..]: &[u8; MARK_LEN]) -> Self {
        Self {
            counter: u32::from_be_bytes([a, b, c, d]),
            fingerprint,
            has_passphrase: flags & PASSPHRASE != 0,
            is_rewriting: flags & REWRITING != 0,
        }
    }

    fn to_bytes(self) -> Vec<u8> {
        let flags =
            u8::from(self.has_passphrase) * PASSPHRASE + u8::from(self.is_rewriting) * REWRITING;
        [&[flags][..], &self.counter.to_be_bytes(), &self.fingerprint].concat()
    }
}
