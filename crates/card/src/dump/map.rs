//! A dump as people read it.

use tagvouch_text::hex;

use super::Dump;

/// One block or page, ready to be shown.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MapRow {
    pub unit: usize,
    pub sector: Option<usize>,
    /// Its bytes, with `??` for an unknown one and `**` for a hidden one.
    pub hex: String,
    /// Its printable ASCII characters, and dots for the rest. Keys never show here.
    pub text: String,
    /// What may be done to it, in words.
    pub access: String,
}

impl Dump {
    /// Every block or page, with its access bits in words.
    pub fn map(&self, shows_keys: bool) -> Vec<MapRow> {
        let kind = self.kind();
        let row = |unit| {
            let (bytes, holds_keys) = (self.unit(unit), kind.holds_keys(unit));
            let cell = |(at, byte): (usize, &Option<u8>)| match byte {
                None => "??".into(),
                Some(_) if !shows_keys && kind.family.is_secret(kind, unit, at) => "**".into(),
                Some(byte) => hex::encode(&[*byte]),
            };
            let letter = |byte: &Option<u8>| {
                byte.filter(|byte| (b' '..=b'~').contains(byte) && !holds_keys)
                    .map_or('.', char::from)
            };
            MapRow {
                unit,
                sector: kind.family.sector(unit),
                hex: bytes.iter().enumerate().map(cell).collect::<String>(),
                text: bytes.iter().map(letter).collect(),
                access: kind.family.describe_access(self, unit),
            }
        };
        (0..kind.units()).map(row).collect()
    }
}
