use subtle::ConstantTimeEq;
use zeroize::{Zeroize, ZeroizeOnDrop};

/// A secret of 1 to 32 bytes: wiped on drop, compared in constant time, never printed.
#[derive(Clone, ZeroizeOnDrop, derive_more::Debug)]
#[debug("Key({len} bytes)")]
pub struct Key {
    bytes: [u8; Key::MAX_LEN],
    len: u8,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("a key has 1 to {} bytes", Key::MAX_LEN)]
pub struct KeyLengthError;

impl Key {
    /// The longest key, in bytes.
    pub const MAX_LEN: usize = 32;

    /// Copies a key. The caller wipes its own copy.
    pub fn new(secret: &[u8]) -> Result<Self, KeyLengthError> {
        if !(1..=Self::MAX_LEN).contains(&secret.len()) {
            return Err(KeyLengthError);
        }
        let mut key = Self { bytes: [0; Self::MAX_LEN], len: secret.len() as u8 };
        key.bytes[..secret.len()].copy_from_slice(secret);
        Ok(key)
    }

    pub fn expose(&self) -> &[u8] {
        &self.bytes[..usize::from(self.len)]
    }
}

impl From<[u8; 16]> for Key {
    fn from(mut secret: [u8; 16]) -> Self {
        let key = Self::new(&secret).expect("16 is within the limit");
        secret.zeroize();
        key
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.expose().ct_eq(other.expose()).into()
    }
}

impl Eq for Key {}

#[cfg(test)]
mod tests {
    extern crate std;
    use super::*;

    #[test]
    fn a_key_never_prints_its_bytes() {
        assert_eq!(std::format!("{:?}", Key::from([0xAB; 16])), "Key(16 bytes)");
    }

    #[test]
    fn a_key_differs_from_its_zero_padded_self() {
        assert_ne!(Key::new(&[1]), Key::new(&[1, 0]));
        assert_eq!(Key::new(&[0; 33]), Err(KeyLengthError));
    }
}
