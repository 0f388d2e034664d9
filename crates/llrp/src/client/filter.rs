use std::str::FromStr;

use tagvouch_gen2::Epc;
use tagvouch_text::hex;

use crate::types::Bits;

/// The start that an EPC must have, as any number of hex digits.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EpcFilter(Bits);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not the start of an EPC: write 1 to 124 hex digits, such as 3066C4")]
pub struct FilterError(String);

impl EpcFilter {
    pub fn new(start: Bits) -> Self {
        Self(start)
    }

    pub fn bits(&self) -> &Bits {
        &self.0
    }

    pub fn matches(&self, epc: &[u8]) -> bool {
        let (whole, part) = self.0.as_bytes().split_at(self.0.len() / 8);
        let unused = 8 - self.0.len() % 8;
        epc.strip_prefix(whole).is_some_and(|rest| {
            part.first().is_none_or(|wanted| {
                rest.first().is_some_and(|next| next >> unused == wanted >> unused)
            })
        })
    }

    /// As much of it as fits Gen2's Select, whose mask has at most 255 bits.
    pub(super) fn select_mask(&self) -> Bits {
        Bits::new(self.0.as_bytes(), self.0.len().min(248))
    }
}

impl From<Epc> for EpcFilter {
    fn from(epc: Epc) -> Self {
        Self(Bits::from_bytes(epc.as_bytes()))
    }
}

impl FromStr for EpcFilter {
    type Err = FilterError;

    fn from_str(text: &str) -> Result<Self, FilterError> {
        let whole = hex::decode(text).map(|bytes| Bits::from_bytes(&bytes));
        let padded = |_| hex::decode(&format!("{text}0")).map(|b| Bits::new(&b, 8 * b.len() - 4));
        let bits = whole.or_else(padded).ok();
        let bits = bits.filter(|bits| (1..=8 * Epc::MAX_LEN).contains(&bits.len()));
        bits.map(Self).ok_or_else(|| FilterError(text.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_odd_digit_compares_half_a_byte() {
        let filter: EpcFilter = "306".parse().unwrap();
        assert!(filter.matches(&[0x30, 0x6F]));
        assert!(!filter.matches(&[0x30, 0x7F]));
        assert!(!filter.matches(&[0x30]));
        assert!("".parse::<EpcFilter>().is_err() && "30g".parse::<EpcFilter>().is_err());
    }
}
