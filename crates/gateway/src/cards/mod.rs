//! NFC cards and their site: sealed values, enrolment, and verdicts.
//!
//! [`Cards`] works on a card that a [`Target`](tagvouch_card::Target) has reached. The registry
//! remembers each enrolled card's counter, so an earlier image of the card is refused. Virtual cards
//! have a counter apart, which no real card is held to. [`Taps`]
//! judges the URLs of NTAG 424 DNA tags.
//!
//! ```
//! use tagvouch_card::{Card, Dump, Kind, Options, VirtualCard};
//! use tagvouch_gateway::cards::Cards;
//! use tagvouch_registry::{Registry, SiteKey};
//!
//! # let folder = tempfile::tempdir()?;
//! let registry = Registry::create(&folder.path().join("registry.db"), &SiteKey::generate())?;
//! let mut reader = VirtualCard::new(Dump::blank(Kind::Classic1k, None)?);
//! let mut card = Card::open(&mut reader, Options::default())?;
//! let cards = Cards::new(Some(&registry), None);
//! cards.enrol(&mut card, Some("Locker 12"), Default::default())?;
//! cards.put(&mut card, "code", b"4711", false)?;
//! assert_eq!(cards.verify(&mut card, false)?.verdict.name(), "identified");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod enrolment;
mod error;
mod mark;
mod taps;
#[cfg(test)]
mod tests;
mod track;
mod values;

pub use enrolment::Mismatch;
pub use error::Error;
use tagvouch_auth::{Scheme, Verdict, cards};
use tagvouch_card::{Card, KeyList};
use tagvouch_crypto::Key;
use tagvouch_gen2::{Epc, EpcError};
use tagvouch_model::REVOKED;
use tagvouch_registry::{Existing, NewTag, Record, Registry};
pub use taps::{Tapped, Taps};
use track::Track;
pub use values::{Listing, Stored};

use crate::Verification;

/// What opens cards' records: a site's registry, a passphrase, or both.
///
/// A card that has records says which of the two it needs. A new card gets the passphrase if there
/// is one, and otherwise the site's key. With a passphrase, records under the site's key can be
/// read and verified, but [`put`](Self::put) and [`enrol`](Self::enrol) refuse them.
#[derive(Clone, Copy)]
pub struct Cards<'a> {
    registry: Option<&'a Registry>,
    passphrase: Option<&'a str>,
    insists_on_passphrase: bool,
}

impl<'a> Cards<'a> {
    /// Without a registry no counter is checked.
    pub fn new(registry: Option<&'a Registry>, passphrase: Option<&'a str>) -> Self {
        Self { registry, passphrase, insists_on_passphrase: false }
    }

    /// Never uses the site's key for records: a new card without a passphrase gives
    /// [`Error::NeedsPassphrase`], and one that has that key [`Error::IdlePassphrase`].
    pub fn insisting_on_a_passphrase(self, insists: bool) -> Self {
        Self { insists_on_passphrase: insists, ..self }
    }

    /// The sector keys that the site has for this card.
    pub fn sector_keys(&self, card: &Card) -> Result<KeyList, Error> {
        Ok(KeyList::derived(card.kind(), &self.key(card)?)?)
    }

    /// Lets the card try the site's sector keys, if there is a site. The methods that open records
    /// do this themselves.
    pub fn add_sector_keys(&self, card: &mut Card) -> Result<(), Error> {
        let Some(registry) = self.registry else { return Ok(()) };
        // The card may have been rekeyed before it was enrolled with a key of its own.
        let derived = registry.derived_key(&identity(card.uid())?, cards::RECORD);
        let own = Some(self.key(card)?).filter(|own| *own != derived);
        for key in own.iter().chain([&derived]) {
            card.add_keys(KeyList::derived(card.kind(), key)?);
        }
        Ok(())
    }

    fn site(&self) -> Result<&'a Registry, Error> {
        self.registry.ok_or(Error::NeedsSite)
    }

    fn record(&self, card: &Card) -> Result<Option<Record>, Error> {
        let Some(registry) = self.registry else { return Ok(None) };
        record_of(registry, card.uid(), cards::RECORD)
    }

    /// The site's memory of the card, if it is enrolled.
    fn track(&self, card: &Card) -> Result<Option<Track<'a>>, Error> {
        match self.registry.zip(self.record(card)?) {
            Some((_, record)) if record.revoked => Err(Error::Revoked(record.epc)),
            enrolled => {
                Ok(enrolled.map(|(registry, record)| Track::of(card, registry, record.epc)))
            }
        }
    }

    fn key(&self, card: &Card) -> Result<Key, Error> {
        Ok(match self.record(card)? {
            Some(record) => record.key,
            None => self.site()?.derived_key(&identity(card.uid())?, cards::RECORD),
        })
    }
}

/// The EPC under which the registry holds the card with this UID.
pub fn identity(uid: &[u8]) -> Result<Epc, Error> {
    Epc::new(&cards::identity(uid))
        .map_err(|_| tagvouch_card::Error::Invalid("a UID has 4, 7 or 10 bytes".into()).into())
}

/// A tag's EPC or a card's UID in hex, as the registry holds it: 7 bytes get a leading zero.
pub fn epc_or_uid(text: &str) -> Result<Epc, EpcError> {
    match tagvouch_text::hex::decode(text) {
        Ok(uid) if uid.len() == 7 => Epc::new(&cards::identity(&uid)),
        _ => text.parse(),
    }
}

/// Whether it is the all-zero key, which NXP's cards are made with and anybody can use.
fn is_public(key: &Key) -> bool {
    key.expose().iter().fold(0, |bits, byte| bits | byte) == 0
}

fn record_of(
    registry: &Registry,
    uid: &[u8],
    scheme: &'static dyn Scheme,
) -> Result<Option<Record>, Error> {
    Ok(registry.get(&identity(uid)?)?.filter(|record| record.scheme == scheme))
}

/// The entry for a card, which keeps what an earlier enrolment gave it.
fn entry(
    registry: &Registry,
    uid: &[u8],
    scheme: &'static dyn Scheme,
    label: Option<&str>,
) -> Result<NewTag, Error> {
    let mut tag = NewTag::new(identity(uid)?);
    match registry.get(&tag.epc)? {
        Some(other) if other.scheme != scheme => {
            let (epc, name) = (other.epc, other.scheme.name());
            return Err(Error::Unenrollable(format!("{epc} is enrolled already, for {name}")));
        }
        Some(earlier) if earlier.revoked => return Err(Error::Revoked(earlier.epc)),
        Some(earlier) => (tag.key, tag.label) = (Some(earlier.key), earlier.label),
        None => {}
    }
    (tag.scheme, tag.label) = (scheme, label.map(String::from).or(tag.label));
    tag.flaw().map_or(Ok(tag), |flaw| Err(Error::Unenrollable(flaw)))
}

fn enter(registry: &Registry, tag: NewTag) -> Result<(), Error> {
    Ok(registry.enrol([tag], Existing::Replace).map(drop)?)
}

fn verification(
    reader: &str,
    epc: Epc,
    record: Option<Record>,
    (verdict, reason): (Verdict, String),
) -> Verification {
    let mut verification = Verification::new(reader.into(), epc.into(), verdict, reason);
    if let Some(record) = record {
        (verification.scheme, verification.label) = (Some(record.scheme), record.label);
    }
    verification
}
