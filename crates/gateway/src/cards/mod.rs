//! NFC cards and their site: keys, sealed values, enrolment, and verdicts.
//!
//! [`Cards`] works on the card that [`Cards::run`] reaches, or on any that is open. The registry
//! remembers each enrolled card's counter, so an earlier image of the card is refused. Virtual cards
//! have a counter apart, which no real card is held to. [`Taps`] judges the URLs of NTAG 424 DNA tags.
//!
//! ```
//! use tagvouch_card::{Card, Dump, Kind, Options, VirtualCard};
//! use tagvouch_gateway::cards::Cards;
//! use tagvouch_registry::{Registry, SiteKey};
//!
//! # let folder = tempfile::tempdir()?;
//! let registry = Registry::create(&folder.path().join("registry.db"), &SiteKey::generate())?;
//! let mut reader = VirtualCard::new(Dump::blank(Kind::CLASSIC_1K, None)?);
//! let mut card = Card::open(&mut reader, Options::default())?;
//! let cards = Cards::new(Some(&registry), None);
//! cards.enrol(&mut card, Some("Locker 12"), Default::default())?;
//! cards.put(&mut card, "code", b"4711", false)?;
//! assert_eq!(cards.verify(&mut card, false)?.verdict.name(), "identified");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod enrolment;
mod error;
mod failure;
mod mark;
mod mark_store;
mod provisioning;
mod taps;
#[cfg(test)]
mod tests;
mod values;

use std::sync::Arc;

pub use enrolment::{Mismatch, on_nameless_card};
pub use error::{Error, Rollback};
use mark::Stage;
use mark_store::MarkStore;
pub use provisioning::{Provisioned, is_reset};
use tagvouch_auth::{Scheme, Verdict, cards};
use tagvouch_card::classic::KeyList;
use tagvouch_card::secure::CardKeys;
use tagvouch_card::{Card, Done, Exchange, Target};
use tagvouch_crypto::Key;
use tagvouch_gen2::Epc;
use tagvouch_model::TagId;
use tagvouch_registry::{Existing, NewTag, Record, Registry};
pub use taps::{Tapped, Taps};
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

    /// Runs `job` on the target's card in one transaction, with the site's keys for it if there is a
    /// site. `log` hears of every APDU, with keys masked.
    pub fn run<T, E: From<Error>>(
        &self,
        target: &Target,
        log: impl FnMut(&Exchange),
        job: impl FnOnce(&mut Card) -> Result<T, E>,
    ) -> Result<Done<Result<T, E>>, tagvouch_card::Error> {
        let mut target = target.clone();
        if let Some(registry) = self.registry {
            target.credentials.issuer = Some(Arc::new(provisioning::SiteIssuer(registry.clone())));
        }
        target.run(log, |card| {
            self.add_site_keys(card)?;
            job(card)
        })
    }

    fn add_site_keys(&self, card: &mut Card) -> Result<(), Error> {
        let Some(registry) = self.registry else { return Ok(()) };
        if let Some(record) = self.record(card)?.filter(|record| record.scheme == cards::AUTH) {
            card.use_keys(&CardKeys::new(&record.key)?);
            return Ok(());
        }
        // The card may have been rekeyed before it was enrolled with a key of its own.
        let derived = registry.derived_key(id_of(card).epc(), cards::RECORD);
        let own = Some(self.key(card)?).filter(|own| *own != derived);
        Ok(own.iter().chain([&derived]).try_for_each(|key| card.add_derived_keys(key))?)
    }

    fn site(&self) -> Result<&'a Registry, Error> {
        self.registry.ok_or(Error::NeedsSite)
    }

    /// The card's entry, if it is enrolled for its records or with a key to prove.
    fn record(&self, card: &Card) -> Result<Option<Record>, Error> {
        let Some(registry) = self.registry else { return Ok(None) };
        Ok(match registry.get(id_of(card).epc())? {
            Some(record) if record.scheme == cards::AUTH => {
                (MarkStore::of(card, registry).issued()?.stage != Stage::Reset).then_some(record)
            }
            record => record.filter(|record| record.scheme == cards::RECORD),
        })
    }

    /// The site's memory of the card, if it is enrolled.
    fn mark_store(&self, card: &Card) -> Result<Option<MarkStore<'a>>, Error> {
        match self.registry.zip(self.record(card)?) {
            Some((_, record)) if record.revoked => Err(Error::Revoked(id_of(card))),
            enrolled => Ok(enrolled.map(|(registry, _)| MarkStore::of(card, registry))),
        }
    }

    fn key(&self, card: &Card) -> Result<Key, Error> {
        Ok(match self.record(card)? {
            Some(record) => record.key,
            None => self.site()?.derived_key(id_of(card).epc(), cards::RECORD),
        })
    }
}

/// The card's name in the registry and in events.
pub fn id_of(card: &Card) -> TagId {
    TagId::of_card(card.uid()).expect("a card is opened only if its UID has 4, 7 or 10 bytes")
}

/// Whether the card's own key is all zeros, which NXP's cards are made with and anybody can use.
fn is_public(key: &Key) -> bool {
    key.expose().iter().rev().take(16).fold(0, |bits, byte| bits | byte) == 0
}

fn nobody() -> Epc {
    Epc::new(&[]).expect("an EPC may be empty")
}

fn record_of(
    registry: &Registry,
    id: TagId,
    scheme: &'static dyn Scheme,
) -> Result<Option<Record>, Error> {
    Ok(registry.get(id.epc())?.filter(|record| record.scheme == scheme))
}

/// The entry for a card, which keeps what an earlier enrolment gave it.
fn entry(
    registry: &Registry,
    id: TagId,
    scheme: &'static dyn Scheme,
    label: Option<&str>,
) -> Result<NewTag, Error> {
    let mut tag = NewTag::new(*id.epc());
    match registry.get(&tag.epc)? {
        Some(old)
            if scheme == cards::SUN
                && !old.revoked
                && is_reset(registry, &old.epc, old.scheme)? => {}
        Some(other) if other.scheme != scheme => {
            return Err(Error::OtherScheme(id, other.scheme.name()));
        }
        Some(earlier) if earlier.revoked => return Err(Error::Revoked(id)),
        Some(earlier) => {
            tag.key = Some(earlier.key);
            tag.label = earlier.label;
        }
        None => {}
    }
    tag.scheme = scheme;
    tag.label = label.map(String::from).or(tag.label);
    tag.flaw().map_or(Ok(tag), |flaw| Err(Error::BadEntry(flaw)))
}

fn enter(registry: &Registry, tag: NewTag) -> Result<(), Error> {
    Ok(registry.enrol([tag], Existing::Replace).map(drop)?)
}

fn verification(
    reader: &str,
    id: TagId,
    record: Option<Record>,
    (verdict, reason): (Verdict, String),
) -> Verification {
    let mut verification = Verification::new(reader.into(), id, verdict, reason);
    if let Some(record) = record {
        verification.scheme = Some(record.scheme);
        verification.label = record.label;
    }
    verification
}
