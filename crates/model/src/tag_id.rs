use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use tagvouch_auth::{Scheme, cards};
use tagvouch_gen2::{Epc, EpcError};
use tagvouch_text::hex;

/// The name of a tag, which is its EPC, or of a card, which is its UID.
///
/// Two names are equal if the registry holds them in the same place.
#[derive(Debug, Clone, Copy)]
pub struct TagId {
    epc: Epc,
    /// The length of the UID that `epc` ends with.
    uid_len: Option<u8>,
}

impl TagId {
    /// A card's name, if its UID has one of the lengths of ISO/IEC 14443-3: 4, 7 or 10 bytes.
    pub fn of_card(uid: &[u8]) -> Option<Self> {
        let uid_len = [4, 7, 10].into_iter().find(|&len| usize::from(len) == uid.len())?;
        let padded = [&[0][..uid.len() % 2], uid].concat();
        Some(Self { epc: Epc::new(&padded).ok()?, uid_len: Some(uid_len) })
    }

    /// The name of whatever the registry holds under `epc` with this scheme.
    pub fn enrolled(epc: Epc, scheme: &dyn Scheme) -> Self {
        let uid = match epc.as_bytes() {
            [0, uid @ ..] if uid.len() == 7 => uid,
            whole => whole,
        };
        Self::of_card(uid).filter(|_| cards::is_card(scheme)).unwrap_or(epc.into())
    }

    /// The registry's key, and the `epc` of JSON. An EPC is whole words, so a UID of 7 bytes gets a
    /// leading zero.
    #[inline]
    pub fn epc(&self) -> &Epc {
        &self.epc
    }

    /// The UID, if this is known to be a card's name.
    pub fn uid(&self) -> Option<&[u8]> {
        let bytes = self.epc.as_bytes();
        self.uid_len.map(|len| &bytes[bytes.len() - usize::from(len)..])
    }
}

impl From<Epc> for TagId {
    #[inline]
    fn from(epc: Epc) -> Self {
        Self { epc, uid_len: None }
    }
}

/// An EPC or a UID, in hex.
impl FromStr for TagId {
    type Err = EpcError;

    fn from_str(text: &str) -> Result<Self, EpcError> {
        text.parse::<Epc>().map(Self::from).or_else(|not_an_epc| {
            hex::decode(text).ok().and_then(|uid| Self::of_card(&uid)).ok_or(not_an_epc)
        })
    }
}

impl fmt::Display for TagId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(self.uid().unwrap_or(self.epc.as_bytes())))
    }
}

impl PartialEq for TagId {
    fn eq(&self, other: &Self) -> bool {
        self.epc == other.epc
    }
}

impl Eq for TagId {}

impl Hash for TagId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.epc.hash(state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_card_shows_its_uid_and_is_stored_padded() {
        let card: TagId = "04:a1:b2:c3:d4:e5:f6".parse().unwrap();
        assert_eq!(card.to_string(), "04A1B2C3D4E5F6");
        assert_eq!(card.epc().to_string(), "0004A1B2C3D4E5F6");
        assert_eq!(card, "0004A1B2C3D4E5F6".parse().unwrap());
        assert_eq!(TagId::enrolled(*card.epc(), cards::RECORD).uid(), card.uid());
        assert_eq!(TagId::enrolled(*card.epc(), tagvouch_auth::default_scheme()).uid(), None);
        assert_eq!("04A1B2".parse::<TagId>(), Err(EpcError::PartialWord(6)));
    }
}
