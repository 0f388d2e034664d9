//! A Classic sector's access conditions, from the MF1S50 data sheet.

use std::iter::zip;

use itertools::Itertools;

use super::keys::KeyType;
use super::{ACCESS, is_trailer, trailer_of};
use crate::Dump;

/// Which keys may do something.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Holders(u8);

const NO: Holders = Holders(0);
const A: Holders = Holders(1);
const B: Holders = Holders(2);
const AB: Holders = Holders(3);

/// By C1 C2 C3: read, write, increment, decrement.
const DATA: [[Holders; 4]; 8] = [
    [AB, AB, AB, AB],
    [AB, NO, NO, AB],
    [AB, NO, NO, NO],
    [B, B, NO, NO],
    [AB, B, NO, NO],
    [B, NO, NO, NO],
    [AB, B, B, AB],
    [NO, NO, NO, NO],
];

/// By C1 C2 C3: write the keys, write the access bits, read key B.
const TRAILER: [[Holders; 3]; 8] = [
    [A, NO, A],
    [A, A, A],
    [NO, NO, A],
    [B, B, NO],
    [B, NO, NO],
    [NO, B, NO],
    [NO, NO, NO],
    [NO, NO, NO],
];

/// Bytes 6 to 8 of a trailer, known to be consistent. Inconsistent ones block a sector for good.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct AccessBits {
    /// C1 C2 C3 for three groups of data blocks and the trailer.
    codes: [usize; 4],
}

impl AccessBits {
    /// `None` if the bits and their inverted copies disagree.
    pub(super) fn new([first, second, third]: [u8; 3]) -> Option<Self> {
        let (c1, c2, c3) = (second >> 4, third & 0xF, third >> 4);
        let code = |group: u8| [c1, c2, c3].iter().fold(0, |code, c| code << 1 | c >> group & 1);
        (!first == c2 << 4 | c1 && !second & 0xF == c3)
            .then(|| Self { codes: [0, 1, 2, 3].map(|group| code(group).into()) })
    }

    pub(super) fn of(dump: &Dump, sector: usize) -> Option<Self> {
        Self::new(bytes(dump, sector)?)
    }

    pub(super) fn of_trailer(trailer: &[u8]) -> Option<Self> {
        Self::new(*trailer.get(ACCESS.start..)?.first_chunk()?)
    }

    /// Whether no key can ever change these bits again.
    pub(super) fn is_permanent(self) -> bool {
        self.write_access() == NO
    }

    /// What the keys may do to this block of the sector, in words.
    pub(super) fn describe(self, block: usize) -> String {
        let rights = match group_of(block) {
            3 => vec![
                ("change keys", self.write_keys()),
                ("change access", self.write_access()),
                ("read key B", self.read_key_b()),
            ],
            _ => zip(["read", "write", "increment", "decrement"], self.data(block)).collect(),
        };
        let holders = [(AB, "key A or B"), (A, "key A"), (B, "key B"), (NO, "never")];
        let mut clauses = holders.iter().filter_map(|(holder, name)| {
            let acts = rights.iter().filter(|(_, who)| who == holder).map(|r| r.0).join(", ");
            (!acts.is_empty()).then(|| format!("{name}: {acts}"))
        });
        clauses.join("; ")
    }

    pub(super) fn shows_key_b(self) -> bool {
        self.read_key_b() != NO
    }

    /// A key B that can be read opens nothing.
    pub(super) fn usable(self) -> Holders {
        if self.shows_key_b() { A } else { AB }
    }

    /// Holders may read, write, increment and decrement a data block.
    fn data(self, block: usize) -> [Holders; 4] {
        DATA[self.codes[group_of(block)]].map(|who| Holders(who.0 & self.usable().0))
    }

    pub(super) fn read(self, block: usize) -> Holders {
        self.data(block)[0]
    }

    pub(super) fn write(self, block: usize) -> Holders {
        self.data(block)[1]
    }

    pub(super) fn write_keys(self) -> Holders {
        TRAILER[self.codes[3]][0]
    }

    pub(super) fn write_access(self) -> Holders {
        TRAILER[self.codes[3]][1]
    }

    pub(super) fn read_key_b(self) -> Holders {
        TRAILER[self.codes[3]][2]
    }
}

impl Holders {
    pub(super) fn includes(self, key: KeyType) -> bool {
        self.0 & if key == KeyType::A { A.0 } else { B.0 } != 0
    }
}

/// A sector's access bits as they are stored, if they are known.
pub(super) fn bytes(dump: &Dump, sector: usize) -> Option<[u8; 3]> {
    let [first, second, third] = *dump.unit(trailer_of(sector)).get(ACCESS)?.first_chunk()?;
    Some([first?, second?, third?])
}

fn group_of(block: usize) -> usize {
    match block {
        _ if is_trailer(block) => 3,
        0..128 => block % 4,
        _ => block % 16 / 5,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bits(value: u32) -> Option<AccessBits> {
        AccessBits::new(*value.to_be_bytes().last_chunk().unwrap())
    }

    #[test]
    fn well_known_bytes_have_their_published_codes() {
        for (bytes, data, trailer) in [
            (0xFF0780, 0b000, 0b001),
            (0x7F0788, 0b000, 0b011),
            (0x787788, 0b100, 0b011),
            (0x08778F, 0b110, 0b011),
            (0x0F00FF, 0b011, 0b011),
            (0x078F0F, 0b010, 0b110),
        ] {
            assert_eq!(bits(bytes).unwrap().codes, [data, data, data, trailer]);
        }
        assert_eq!([0, 0xFFFFFF, 0xFF0769].map(bits), [None; 3]);
        assert!(bits(0x078F0F).unwrap().is_permanent());
        assert_eq!(
            bits(0x787788).unwrap().describe(4),
            "key A or B: read; key B: write; never: increment, decrement"
        );
    }
}
