//! A certificate's identity in 32 bytes.

use std::fmt;
use std::str::FromStr;

use sha2::{Digest, Sha256};
use tagvouch_text::hex;

use crate::InvalidSetting;

/// The SHA-256 of a whole certificate, as `openssl x509 -fingerprint -sha256` and browsers show it.
///
/// It parses from hex in either case, with or without colons and a `sha256:` or
/// `sha256 Fingerprint=` label.
#[derive(Clone, Copy, PartialEq, Eq, Hash, derive_more::Debug)]
#[debug("{self}")]
pub struct Fingerprint([u8; 32]);

impl Fingerprint {
    /// That of a certificate in DER.
    pub fn of(certificate: &[u8]) -> Self {
        Self(Sha256::digest(certificate).into())
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.map(|byte| hex::encode(&[byte])).join(":"))
    }
}

impl FromStr for Fingerprint {
    type Err = InvalidSetting;

    fn from_str(text: &str) -> Result<Self, InvalidSetting> {
        let invalid = |problem| InvalidSetting::Fingerprint(text.into(), problem);
        let lower = text.trim().to_ascii_lowercase();
        let labels = ["sha256 fingerprint=", "sha256:", "sha-256:"];
        let digits = labels.iter().find_map(|label| lower.strip_prefix(label)).unwrap_or(&lower);
        let bytes = hex::decode(digits).map_err(|error| invalid(error.to_string()))?;
        let wrong_length =
            |bytes: Vec<u8>| format!("it has {} hex digits, not 64", 2 * bytes.len());
        bytes.try_into().map(Self).map_err(wrong_length).map_err(invalid)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pasted_forms_agree_and_sha1_is_refused() {
        let print = Fingerprint::of(b"abc");
        let bare = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"; // FIPS 180-2
        for text in [bare.into(), format!("SHA256: {print}"), print.to_string()] {
            assert_eq!(text.parse::<Fingerprint>().unwrap(), print);
        }
        let error = bare[..40].parse::<Fingerprint>().unwrap_err().to_string();
        assert!(error.ends_with("40 hex digits, not 64"), "{error}");
    }
}
