use std::str::FromStr;

use tagvouch_text::hex;

use super::{FAMILIES, Family};
use crate::{RequestError, Unsupported};

/// A kind of card. Its memory is numbered in *units*, such as blocks or pages.
#[derive(Clone, Copy, derive_more::Display, derive_more::Debug)]
#[display("{title}")]
#[debug("{name}")]
pub struct Kind {
    pub(crate) family: &'static dyn Family,
    pub(super) name: &'static str,
    pub(crate) title: &'static str,
    pub(super) units: usize,
}

impl Kind {
    /// Every kind, the smallest of each family first.
    pub fn all() -> Vec<Self> {
        FAMILIES.iter().flat_map(|family| family.facts().kinds).copied().collect()
    }

    pub(crate) fn from_atr(atr: &[u8]) -> Result<Self, Unsupported> {
        let kind = FAMILIES.iter().find_map(|family| family.recognise(atr));
        kind.ok_or_else(|| Unsupported::Atr { atr: hex::encode(atr), families: super::names() })
    }

    /// The name on the command line and in JSON, such as `classic-1k`.
    pub fn name(self) -> &'static str {
        self.name
    }

    pub fn units(self) -> usize {
        self.units
    }

    /// What it calls a unit, such as `block`.
    pub fn unit_name(self) -> &'static str {
        self.family.facts().unit_name
    }

    pub fn unit_len(self) -> usize {
        self.family.facts().unit_len
    }

    /// The unit at which sealed records begin.
    pub fn first_unit(self) -> usize {
        self.family.facts().first_unit
    }

    /// Whether it can [prove a key](crate::secure).
    pub fn is_secure(self) -> bool {
        self.family.facts().is_secure
    }

    /// A unit in words, such as `block 4`.
    pub fn place(self, unit: usize) -> String {
        format!("{} {unit}", self.unit_name())
    }

    /// Whether this unit is for data, and not the maker's, a trailer, a lock or configuration.
    pub fn is_data(self, unit: usize) -> bool {
        self.family.is_data(self, unit)
    }

    pub(crate) fn check_data(self, unit: usize) -> Result<(), RequestError> {
        let refusal = || RequestError::NotForData { kind: self.title, place: self.place(unit) };
        self.is_data(unit).then_some(()).ok_or_else(refusal)
    }

    /// The units for data from `start` on, in order.
    pub fn data_units_from(self, start: usize) -> Vec<usize> {
        (start..self.units).filter(|&unit| self.is_data(unit)).collect()
    }

    /// Whether this unit holds keys or a password.
    pub(crate) fn holds_keys(self, unit: usize) -> bool {
        (0..self.unit_len()).any(|byte| self.family.is_secret(self, unit, byte))
    }

    /// Whether a card's first data bytes are those that it was made with, such as an empty message.
    pub(crate) fn is_factory_data(self, start: &[u8]) -> bool {
        let is_zero = |rest: &[u8]| rest.iter().all(|byte| *byte == 0);
        let mut choices = self.family.facts().factory_data.iter();
        choices.any(|data| start.strip_prefix(*data).is_some_and(is_zero))
    }

    pub(crate) fn size(self) -> usize {
        self.units * self.unit_len()
    }
}

impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Kind {}

impl FromStr for Kind {
    type Err = RequestError;

    fn from_str(text: &str) -> Result<Self, RequestError> {
        let names = || Self::all().into_iter().map(Self::name).collect();
        let found = Self::all().into_iter().find(|kind| kind.name.eq_ignore_ascii_case(text));
        found.ok_or_else(|| RequestError::UnknownName { given: text.into(), names: names() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_and_atrs_are_the_published_ones() {
        let room = |kind: &Kind| kind.data_units_from(0).len() * kind.unit_len();
        let sizes: Vec<_> = Kind::all().iter().map(room).collect();
        assert_eq!(sizes, [224, 752, 1520, 3440, 144, 504, 888, 144, 144, 192, 192, 896, 896, 896]);
        let checks: Vec<_> =
            Kind::all()[..7].iter().map(|kind| kind.family.atr(*kind)[19]).collect();
        assert_eq!(checks, [0x4D, 0x6A, 0x5D, 0x69, 0x68, 0x68, 0x68]);
        assert!(Kind::CLASSIC_4K.holds_keys(255) && !Kind::CLASSIC_4K.holds_keys(243));
        assert!(Kind::from_atr(&[0x3B, 0x80, 0x80, 0x01, 0x01]).is_err());
    }
}
