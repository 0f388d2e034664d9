use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use tagvouch_text::hex::{self, HexError};

/// A tag's identifier as it travels over the air: up to 31 words of 16 bits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, derive_more::Debug)]
#[debug("Epc({self})")]
pub struct Epc {
    /// First, and zero past `len`, so that EPCs compare as their bytes do.
    bytes: [u8; Epc::MAX_LEN],
    len: u8,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum EpcError {
    #[error(transparent)]
    Hex(HexError),
    #[error("the EPC is empty")]
    Empty,
    #[error("an EPC has a multiple of 4 hex digits (24 for 96 bits), and this has {0}")]
    PartialWord(usize),
    /// The PC word cannot express this length.
    #[error("an EPC has at most 124 hex digits, and this has {0}")]
    TooLong(usize),
}

impl Epc {
    /// The longest EPC in bytes: the PC word counts its words in five bits.
    pub const MAX_LEN: usize = 62;

    /// An EPC from its bytes. A blank tag's EPC may be empty.
    #[inline]
    pub fn new(bytes: &[u8]) -> Result<Self, EpcError> {
        if bytes.len() > Self::MAX_LEN {
            return Err(EpcError::TooLong(2 * bytes.len()));
        }
        if !bytes.len().is_multiple_of(2) {
            return Err(EpcError::PartialWord(2 * bytes.len()));
        }
        let mut epc = Self { len: bytes.len() as u8, bytes: [0; Self::MAX_LEN] };
        epc.bytes[..bytes.len()].copy_from_slice(bytes);
        Ok(epc)
    }

    /// The bytes, most significant first.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..usize::from(self.len)]
    }
}

impl FromStr for Epc {
    type Err = EpcError;

    fn from_str(text: &str) -> Result<Self, EpcError> {
        match hex::decode(text) {
            Ok(bytes) if bytes.is_empty() => Err(EpcError::Empty),
            Ok(bytes) => Self::new(&bytes),
            Err(HexError::OddLength { digits }) => Err(EpcError::PartialWord(digits)),
            Err(error) => Err(EpcError::Hex(error)),
        }
    }
}

impl fmt::Display for Epc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(self.as_bytes()))
    }
}

impl Hash for Epc {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_bytes().hash(state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn either_case_in_upper_case_out() {
        let epc: Epc = "3066c4409047e140075bcd15".parse().unwrap();
        assert_eq!(epc.to_string(), "3066C4409047E140075BCD15");
    }

    #[test]
    fn lengths_that_no_tag_can_have_are_refused() {
        assert_eq!("".parse::<Epc>(), Err(EpcError::Empty));
        assert_eq!("30661".parse::<Epc>(), Err(EpcError::PartialWord(5)));
        assert_eq!("306612".parse::<Epc>(), Err(EpcError::PartialWord(6)));
        assert_eq!(Epc::new(&[0; 64]), Err(EpcError::TooLong(128)));
    }
}
