//! The chips that people buy, from `chips.toml`, and what a TID says of its chip.

use std::ops::Range;
use std::sync::LazyLock;

use serde::Deserialize;

/// One kind of chip.
#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChipModel {
    /// The name in scenarios and JSON, such as `ucode-dna`.
    pub name: String,
    /// As its maker calls it.
    pub title: String,
    /// The first 32 bits of its TID.
    pub tids: Vec<u32>,
    pub epc_bits: usize,
    pub user_bits: usize,
    serial_words: Option<[usize; 2]>,
    #[serde(default)]
    pub passwords: PasswordLayout,
    pub cipher: Option<Cipher>,
    /// `None` unless the addresses are known. A guess could spoil a chip for good.
    pub key: Option<KeySlot>,
    pub block_write_words: Option<usize>,
    #[serde(default)]
    pub fast_id: bool,
    pub unconfirmed: Option<String>,
}

/// The passwords that a chip has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PasswordLayout {
    #[default]
    Separate,
    /// The access password is the kill password too, and both are locked alike.
    Shared,
    KillOnly,
    None,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum Cipher {
    #[serde(rename = "aes-128")]
    Aes128,
    #[serde(rename = "present-80")]
    Present80,
}

/// Where in the user bank a chip takes its AES key. It can be read back until it is activated.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub struct KeySlot {
    pub word: u16,
    pub activation_word: u16,
    pub activation: u16,
}

impl KeySlot {
    pub const WORDS: u16 = 8;
}

impl PasswordLayout {
    /// Without one, a chip has only one Lock: everything, for ever.
    pub fn has_access(self) -> bool {
        matches!(self, Self::Separate | Self::Shared)
    }

    /// Those of the chip with this TID, or Gen2's two if it is not known.
    pub fn of(tid: &[u8]) -> Self {
        ChipModel::of(tid).map_or(Self::Separate, |model| model.passwords)
    }
}

impl ChipModel {
    pub fn all() -> &'static [Self] {
        #[derive(Deserialize)]
        struct Table {
            chip: Vec<ChipModel>,
        }
        static TABLE: LazyLock<Table> =
            LazyLock::new(|| toml::from_str(include_str!("../chips.toml")).expect("it is tested"));
        &TABLE.chip
    }

    /// The chip whose TID starts so.
    pub fn of(tid: &[u8]) -> Option<&'static Self> {
        let start = u32::from_be_bytes(*tid.first_chunk()?);
        Self::all().iter().find(|model| model.tids.contains(&start))
    }

    /// The chip with this name, whatever its letter case and punctuation.
    pub fn named(name: &str) -> Option<&'static Self> {
        let plain = |name: &str| name.replace(['-', '_', ' '], "").to_ascii_lowercase();
        Self::all().iter().find(|model| plain(&model.name) == plain(name))
    }
}

/// The bytes that hold the serial in a TID which starts so, if its chip has one.
pub fn serial_place(tid: &[u8]) -> Option<Range<usize>> {
    const EXTENDED: u8 = 0x80;
    if let Some(model) = ChipModel::of(tid) {
        return model.serial_words.map(|[first, end]| 2 * first..2 * end);
    }
    match *tid {
        // ISO/IEC 15963: a maker's byte and 48 bits.
        [0xE0, ..] => Some(2..8),
        // The top three bits of the extended header give 48 bits, or up to six words more.
        [0xE2, designer, _, _, header, ..] if designer & EXTENDED != 0 && header >> 5 > 0 => {
            Some(6..10 + 2 * usize::from(header >> 5))
        }
        _ => None,
    }
}

/// Whether the TID holds a whole serial, and so names one chip.
pub fn has_serial(tid: &[u8]) -> bool {
    let serial = serial_place(tid).and_then(|place| tid.get(place));
    serial.is_some_and(|serial| serial.iter().any(|&byte| byte != 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_name_and_tid_leads_to_its_own_chip() {
        for model in ChipModel::all() {
            assert_eq!(ChipModel::named(&model.name.to_uppercase()), Some(model));
            for tid in model.tids.iter().map(|start| start.to_be_bytes()) {
                assert_eq!(ChipModel::of(&tid), Some(model));
                // Gen2's security bit.
                assert_eq!(tid[1] & 0x40 != 0, model.cipher.is_some(), "{}", model.name);
            }
        }
    }

    #[test]
    fn a_serial_counts_only_if_it_is_announced_or_known_and_whole() {
        for (tid, expected) in [
            ("E28011912000000000000001", true),
            ("E2801191200000000001", false),
            ("E28011912000000000000000", false),
            ("E2801191", false),
            ("E20034120123456789ABCDEF", true),
            ("E20034140123456789ABCDEF", false),
            ("E280FFFF2000000000000001", true),
            ("E280FFFF0000000000000001", false),
            ("E200FFFF2000000000000001", false),
            ("E280FFFF4000000000000001", false),
            ("E280FFFF40000000000000000001", true),
            ("E004000000000001", true),
        ] {
            assert_eq!(has_serial(&tagvouch_text::hex::decode(tid).unwrap()), expected, "{tid}");
        }
    }
}
