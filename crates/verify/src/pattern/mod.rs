//! Sets of EPCs that a reader can pick out, and ways to find good ones.

pub(crate) mod cover;

use std::array::from_fn;

use tagvouch_gen2::Epc;

const LIMBS: usize = Epc::MAX_LEN.div_ceil(16);

/// The EPCs that have certain bits. Prefixes sort as the EPCs themselves do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pattern {
    /// Zero wherever the mask is.
    bits: [u128; LIMBS],
    mask: [u128; LIMBS],
}

impl Pattern {
    pub const ANY: Self = Self { bits: [0; LIMBS], mask: [0; LIMBS] };

    /// The EPCs that start with the first `len` bits of `bytes`.
    pub fn prefix(bytes: &[u8], len: usize) -> Self {
        let mut padded = [0; 16 * LIMBS];
        let count = bytes.len().min(padded.len());
        padded[..count].copy_from_slice(&bytes[..count]);
        let limbs = padded.as_chunks().0;
        let bits = from_fn(|at| u128::from_be_bytes(limbs[at]));
        Self { bits, mask: [u128::MAX; LIMBS] }.cut(len)
    }

    /// This EPC, and longer ones that start with it.
    pub(crate) fn of(epc: &Epc) -> Self {
        Self::prefix(epc.as_bytes(), 8 * epc.as_bytes().len())
    }

    /// How many bits there are up to the last that counts.
    pub fn bit_len(&self) -> usize {
        let last = self.mask.iter().rposition(|&limb| limb != 0);
        last.map_or(0, |at| 128 * (at + 1) - self.mask[at].trailing_zeros() as usize)
    }

    /// A one for each bit that counts, most significant first.
    pub fn mask(&self) -> Vec<u8> {
        self.to_bytes(&self.mask)
    }

    /// What those bits must be.
    pub fn data(&self) -> Vec<u8> {
        self.to_bytes(&self.bits)
    }

    /// Whether the bits that count are the first ones, with no gap.
    pub fn is_prefix(&self) -> bool {
        self.fixed_bits() == self.bit_len()
    }

    /// Whether every EPC that fits `other` fits this.
    pub fn contains(&self, other: &Self) -> bool {
        let mut at = 0;
        while at < LIMBS && self.differences(other, at) == 0 {
            at += 1;
        }
        at == LIMBS
    }

    /// The bits of one limb that count here, and are open or different in `other`.
    #[inline(always)]
    fn differences(&self, other: &Self, at: usize) -> u128 {
        self.mask[at] & (!other.mask[at] | (self.bits[at] ^ other.bits[at]))
    }

    pub(crate) fn fixed_bits(&self) -> usize {
        self.mask.iter().map(|limb| limb.count_ones() as usize).sum()
    }

    /// The narrowest pattern that contains both.
    pub(crate) fn merge(&self, other: &Self) -> Self {
        self.masked(from_fn(|at| !self.differences(other, at)))
    }

    /// The longest prefix that contains both.
    pub(crate) fn common_prefix(&self, other: &Self) -> Self {
        let merged = self.merge(other);
        let gap = merged.mask.iter().position(|&limb| limb != u128::MAX);
        gap.map_or(merged, |at| merged.cut(128 * at + merged.mask[at].leading_ones() as usize))
    }

    /// The two prefixes that are one bit longer than this one.
    pub(crate) fn halves(&self) -> [Self; 2] {
        let len = self.bit_len();
        let (at, bit) = (len / 128, 1 << (127 - len % 128));
        let mut low = *self;
        low.mask[at] |= bit;
        let mut high = low;
        high.bits[at] |= bit;
        [low, high]
    }

    /// Only what it says of the first `len` bits.
    pub(crate) fn cut(&self, len: usize) -> Self {
        let first = |count: usize| !u128::MAX.checked_shr(count as u32).unwrap_or(0);
        self.masked(from_fn(|at| first(len.saturating_sub(128 * at))))
    }

    fn masked(&self, kept: [u128; LIMBS]) -> Self {
        Self {
            bits: from_fn(|at| self.bits[at] & kept[at]),
            mask: from_fn(|at| self.mask[at] & kept[at]),
        }
    }

    fn to_bytes(self, limbs: &[u128; LIMBS]) -> Vec<u8> {
        limbs.iter().flat_map(|limb| limb.to_be_bytes()).take(self.bit_len().div_ceil(8)).collect()
    }
}

/// Whether one of `patterns` contains `tag`.
pub(crate) fn is_within(patterns: &[Pattern], tag: &Pattern) -> bool {
    patterns.iter().any(|pattern| pattern.contains(tag))
}
