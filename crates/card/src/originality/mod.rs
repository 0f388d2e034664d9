//! NXP's originality signature: ECDSA over a chip's bare UID, with no hash.
//!
//! It is static, and special cards copy it. So it exposes a cheap clone, and proves nothing more.

mod curve;
mod keys;

use num_bigint::BigUint;

use crate::RequestError;
use curve::{Curve, number};

/// What a chip's signature shows. It displays as a sentence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, derive_more::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Originality {
    /// It names the kind of chip.
    #[display("Valid: NXP signed this UID ({_0}). A copy could show it too.")]
    Valid(&'static str),
    #[display("Not valid: none of the known keys of NXP signed this UID.")]
    Invalid,
    #[display("None: the card gives no signature for its UID.")]
    None,
}

impl Originality {
    pub fn of(uid: &[u8], signature: &[u8]) -> Result<Self, RequestError> {
        Ok(signed_chip(uid, signature)?.map_or(Self::Invalid, Self::Valid))
    }

    pub fn chip(self) -> Option<&'static str> {
        if let Self::Valid(chip) = self { Some(chip) } else { None }
    }
}

/// The kind of chip that NXP made with this UID and signature, or `None` if no known key signed it.
pub fn signed_chip(uid: &[u8], signature: &[u8]) -> Result<Option<&'static str>, RequestError> {
    let (r, s) = signature.split_at(signature.len() / 2);
    let curve = Curve::of_size(r.len()).filter(|_| r.len() == s.len());
    let curve =
        curve.filter(|_| matches!(uid.len(), 4 | 7 | 8 | 10)).ok_or(RequestError::Signature)?;
    let mut keys = keys::KEYS.iter().filter(|(_, x, _)| x.len() == signature.len());
    let [uid, r, s] = [uid, r, s].map(BigUint::from_bytes_be);
    let signer = keys.find(|(_, x, y)| curve.verifies((number(x), number(y)), &uid, &r, &s));
    Ok(signer.map(|(chip, ..)| *chip))
}
