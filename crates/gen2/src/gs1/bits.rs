//! Bit fields, most significant first.

use super::error::{Problem, require};
use crate::Epc;

/// Reads through a window that holds a whole 96-bit EPC, so those never need a refill.
pub(super) struct Reader<'a> {
    /// The next bits, at the top; the rest is zero.
    window: u128,
    available: u32,
    rest: &'a [u8],
}

impl<'a> Reader<'a> {
    #[inline]
    pub(super) fn after_header(epc: &'a [u8]) -> Self {
        if let Some((high, rest)) = epc.split_first_chunk()
            && let Some((low, rest)) = rest.split_first_chunk()
        {
            let (high, low) = (u64::from_be_bytes(*high), u32::from_be_bytes(*low));
            let window = (u128::from(high) << 72) | (u128::from(low) << 40);
            return Self { window, available: 88, rest };
        }
        Self { window: 0, available: 0, rest: epc.get(1..).unwrap_or_default() }
    }

    /// The next `count` bits, of which there are 1 to 63.
    #[inline]
    pub(super) fn read(&mut self, count: u32) -> Result<u64, Problem> {
        while self.available < count {
            let &byte = self.rest.split_off_first().ok_or(Problem::CutShort)?;
            self.window |= u128::from(byte) << (120 - self.available);
            self.available += 8;
        }
        let value = (self.window >> 64) as u64 >> (64 - count);
        self.window <<= count % 64;
        self.available -= count;
        Ok(value)
    }

    /// The next `count` bits, of which there are at most 128.
    pub(super) fn read_wide(&mut self, count: u32) -> Result<u128, Problem> {
        (0..count).step_by(32).try_fold(0, |value, done| {
            let step = (count - done).min(32);
            Ok((value << step) | u128::from(self.read(step)?))
        })
    }

    /// Passes over `count` bits that must be zero.
    #[inline]
    pub(super) fn zeros(&mut self, count: u32) -> Result<(), Problem> {
        (0..count)
            .step_by(32)
            .try_for_each(|done| require(self.read((count - done).min(32))? == 0, Problem::NotZero))
    }

    /// Checks that only zero bits remain: other bits would give two EPCs one URI.
    #[inline]
    pub(super) fn finish(&self) -> Result<(), Problem> {
        require(self.window == 0 && self.rest.iter().all(|&byte| byte == 0), Problem::NotZero)
    }
}

pub(super) struct Writer {
    bytes: Vec<u8>,
    len: usize,
}

impl Writer {
    pub(super) fn with_header(header: u8) -> Self {
        Self { bytes: vec![header], len: 8 }
    }

    /// Appends the low `count` bits of `value`, with zeros in front if `count` is over 128.
    pub(super) fn write(&mut self, value: impl Into<u128>, count: u32) {
        let value = value.into();
        self.bytes.resize((self.len + count as usize).div_ceil(8), 0);
        for place in (0..count).rev() {
            let bit = value.unbounded_shr(place) as u8 & 1;
            self.bytes[self.len / 8] |= bit << (7 - self.len % 8);
            self.len += 1;
        }
    }

    /// How many more bits the longest EPC holds.
    pub(super) fn room(&self) -> usize {
        (8 * Epc::MAX_LEN).saturating_sub(self.len)
    }

    /// The EPC, padded with zeros to whole words.
    pub(super) fn finish(mut self) -> Epc {
        self.bytes.resize(self.bytes.len().next_multiple_of(2), 0);
        Epc::new(&self.bytes)
            .expect("ADI-var has 434 bits, and a host name takes only the room left")
    }
}
