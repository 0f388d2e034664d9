//! The start of an EPC.

use std::fmt;
use std::str::FromStr;

use tagvouch_text::hex;

use crate::Epc;

/// The first bits of an EPC, written as hex digits, and `/BITS` if not all of them count.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EpcPrefix {
    /// Zero after the bits that count.
    bytes: Vec<u8>,
    bits: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0:?} is not the start of an EPC: write 1 to 124 hex digits, such as 3066C4, or 3066C4/22 if \
     only 22 bits count"
)]
pub struct PrefixError(String);

impl EpcPrefix {
    /// The first `bits` of `bytes`, or all of them if they are fewer.
    pub fn new(bytes: &[u8], bits: usize) -> Self {
        let bits = bits.min(8 * bytes.len());
        let mut bytes = bytes[..bits.div_ceil(8)].to_vec();
        let unused = 8 * bytes.len() - bits;
        bytes.last_mut().into_iter().for_each(|last| *last &= 0xFF << unused);
        Self { bytes, bits }
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn bits(&self) -> usize {
        self.bits
    }

    #[inline]
    pub fn matches(&self, epc: &[u8]) -> bool {
        let (whole, part) = self.bytes.split_at(self.bits / 8);
        let unused = 8 - self.bits % 8;
        epc.strip_prefix(whole).is_some_and(|rest| {
            part.first().is_none_or(|wanted| {
                rest.first().is_some_and(|next| next >> unused == wanted >> unused)
            })
        })
    }

    /// The prefix of the EPCs that have both, if any EPC can.
    pub fn and<'a>(&'a self, other: &'a Self) -> Option<&'a Self> {
        let (short, long) = if self.bits <= other.bits { (self, other) } else { (other, self) };
        short.matches(&long.bytes).then_some(long)
    }
}

impl From<Epc> for EpcPrefix {
    fn from(epc: Epc) -> Self {
        Self::new(epc.as_bytes(), usize::MAX)
    }
}

impl FromStr for EpcPrefix {
    type Err = PrefixError;

    fn from_str(text: &str) -> Result<Self, PrefixError> {
        let parse = || {
            let (digits, bits) = text.split_once('/').map_or((text, None), |it| (it.0, Some(it.1)));
            let whole = hex::decode(digits).map(|bytes| (8 * bytes.len(), bytes));
            let padded = |_| hex::decode(&format!("{digits}0")).map(|it| (8 * it.len() - 4, it));
            let (written, bytes) = whole.or_else(padded).ok()?;
            let bits = bits.map_or(Ok(written), str::parse).ok()?;
            let fits = (1..=8 * Epc::MAX_LEN).contains(&written) && bits <= written;
            fits.then(|| Self::new(&bytes, bits))
        };
        parse().ok_or_else(|| PrefixError(text.into()))
    }
}

impl fmt::Display for EpcPrefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&hex::encode(&self.bytes)[..self.bits.div_ceil(4)], self.bits) {
            (_, 0) => f.write_str("0/0"),
            (digits, bits) if bits.is_multiple_of(4) => f.write_str(digits),
            (digits, bits) => write!(f, "{digits}/{bits}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_counted_bits_are_compared() {
        for (text, inside, outside) in [("306", 0x6F, 0x7F), ("30FF/9", 0x80, 0x7F)] {
            let prefix: EpcPrefix = text.parse().unwrap();
            assert!(prefix.matches(&[0x30, inside]), "{text}");
            assert!(!prefix.matches(&[0x30, outside]) && !prefix.matches(&[0x30]), "{text}");
        }
        for bad in ["", "30g", "30/9", "30/", "/0", "30/-1"] {
            assert!(bad.parse::<EpcPrefix>().is_err(), "{bad}");
        }
    }

    #[test]
    fn every_length_reads_back_and_lies_within_the_shorter_ones() {
        let of = |bits| EpcPrefix::new(&[0xA5, 0x5A, 0xFF], bits);
        for bits in 0..=24 {
            assert_eq!(of(bits).to_string().parse(), Ok(of(bits)));
            assert_eq!(of(bits).and(&of(bits / 2)), Some(&of(bits)));
        }
        assert_eq!(of(9).and(&"A58".parse().unwrap()), None);
    }
}
