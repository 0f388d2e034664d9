//! Sector keys.

use std::collections::HashSet;

use subtle::ConstantTimeEq;
use tagvouch_crypto::{Key, aes128};
use tagvouch_text::hex;
use zeroize::{ZeroizeOnDrop, Zeroizing};

use super::{sectors, trailer_of};
use crate::{Dump, Error, Kind, ParseError};

/// Keys to try, in order. Each is for one sector's key A or B, or for any.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct KeyList {
    pub(super) entries: Vec<(Option<Slot>, SectorKey)>,
}

pub(super) type Slot = (usize, KeyType);

/// One of a sector's two keys.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum KeyType {
    A,
    B,
}

/// A 48-bit Classic key: wiped on drop, compared in constant time, never printed.
#[derive(Clone, ZeroizeOnDrop, derive_more::Debug)]
#[debug("SectorKey")]
pub struct SectorKey(pub(crate) [u8; 6]);

impl KeyList {
    /// The published keys: the factory's, the application directory's and NDEF's.
    pub(super) fn published() -> Self {
        let keys =
            [[0xFF; 6], [0xA0, 0xA1, 0xA2, 0xA3, 0xA4, 0xA5], [0xD3, 0xF7, 0xD3, 0xF7, 0xD3, 0xF7]];
        Self { entries: keys.map(|key| (None, SectorKey(key))).into() }
    }

    /// Two keys for each sector, as `key` gives them.
    pub fn for_each_sector(kind: Kind, mut key: impl FnMut(usize, KeyType) -> SectorKey) -> Self {
        Self {
            entries: slots(sectors(kind).len())
                .map(|slot| (Some(slot), key(slot.0, slot.1)))
                .collect(),
        }
    }

    /// Two keys for each sector, derived from a card's own 16-byte key.
    pub fn derived(kind: Kind, card_key: &Key) -> Result<Self, Error> {
        let card_key = crate::sun::aes_key(card_key)?;
        Ok(Self::for_each_sector(kind, |sector, key| {
            let label = [&b"tagvouch sector key"[..], &[sector as u8, key.code()]];
            let mac = Zeroizing::new(aes128::cmac(card_key, &label));
            SectorKey(std::array::from_fn(|index| mac[index]))
        }))
    }

    /// The keys that a dump knows.
    pub fn of(dump: &Dump) -> Self {
        let slots = sectors(dump.kind()).flat_map(|sector| KeyType::BOTH.map(|key| (sector, key)));
        let entry = |(sector, key)| Some((Some((sector, key)), SectorKey::of(dump, sector, key)?));
        Self { entries: slots.filter_map(entry).collect() }
    }

    /// Adds another list's keys after these.
    pub fn extend(&mut self, other: Self) {
        self.entries.extend(other.entries);
        self.drop_repeats();
    }

    /// Each key, with its sector and type if it has them.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Option<(usize, KeyType)>, &SectorKey)> {
        self.entries.iter().map(|(slot, key)| (*slot, key))
    }

    /// The first key that is listed for just this sector and type.
    pub fn get(&self, sector: usize, key: KeyType) -> Option<&SectorKey> {
        self.iter().find(|(slot, _)| *slot == Some((sector, key))).map(|(_, key)| key)
    }

    pub(super) fn drop_repeats(&mut self) {
        let mut seen = HashSet::new();
        let is_first = Vec::from_iter(self.iter().map(|(slot, key)| seen.insert((slot, &key.0))));
        let mut is_first = is_first.into_iter();
        self.entries.retain(|_| is_first.next() == Some(true));
    }
}

/// Every key A of so many sectors, then every key B.
pub(super) fn slots(sectors: usize) -> impl Iterator<Item = Slot> {
    KeyType::BOTH.into_iter().flat_map(move |key| (0..sectors).map(move |sector| (sector, key)))
}

impl KeyType {
    pub(crate) const BOTH: [Self; 2] = [Self::A, Self::B];

    /// The card's command for authenticating with it.
    pub(crate) fn code(self) -> u8 {
        0x60 + self as u8
    }

    /// Its place in a trailer.
    pub(super) fn range(self) -> std::ops::Range<usize> {
        if self == Self::A { 0..6 } else { 10..16 }
    }
}

impl std::str::FromStr for SectorKey {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bytes = hex::decode(text).ok().and_then(|bytes| bytes.try_into().ok());
        bytes.map(Self).ok_or(ParseError::KeyLength)
    }
}

impl SectorKey {
    pub const FACTORY: Self = Self([0xFF; 6]);

    pub(super) fn of(dump: &Dump, sector: usize, which: KeyType) -> Option<Self> {
        let bytes = dump.unit(trailer_of(sector)).get(which.range())?;
        Some(Self(bytes.iter().copied().collect::<Option<Vec<u8>>>()?.try_into().ok()?))
    }

    pub fn random() -> Self {
        Self(rand::random())
    }

    pub fn expose(&self) -> &[u8; 6] {
        &self.0
    }
}

impl PartialEq for SectorKey {
    fn eq(&self, other: &Self) -> bool {
        self.0.ct_eq(&other.0).into()
    }
}

impl Eq for SectorKey {}
