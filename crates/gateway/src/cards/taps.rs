//! Verdicts on the URLs of NTAG 424 DNA tags.

use tagvouch_auth::{Verdict, cards};
use tagvouch_card::sun::{Message, Tap};
use tagvouch_crypto::Key;
use tagvouch_gen2::Epc;
use tagvouch_model::{REVOKED, TagId};
use tagvouch_registry::{Record, Registry};

use super::mark::Mark;
use super::mark_store::MarkStore;
use super::{Error, enter, entry, is_public, record_of, verification};
use crate::Verification;

/// The `reader` of a tap's verification.
const READER: &str = "phone";
const FACTORY_KEY: [u8; 16] = [0; 16];

/// What taps are judged by. A key that is not given is the factory's, all zeros.
///
/// A right MAC is [`Verdict::Inconclusive`] under the factory's file key, and with neither a
/// registry nor [`after`](Self::after) to tell a replay by.
#[derive(Debug, Clone, Default)]
pub struct Taps<'a> {
    /// Holds each enrolled tag's file key and last counter. Without it, no counter is stored.
    pub registry: Option<&'a Registry>,
    /// The key that hides the UID, which all tags must therefore share.
    pub meta_key: Option<Key>,
    /// The key of the MAC and the data, for a tag that is not enrolled.
    pub file_key: Option<Key>,
    /// A counter that the caller has seen. A tap must be above it.
    pub after: Option<u32>,
}

/// A verdict on a URL.
#[derive(Debug, Clone, PartialEq)]
pub struct Tapped {
    /// At best [`Verdict::Identified`]. Its tag has an empty name if the meta key does not reveal a UID.
    pub verification: Verification,
    /// The UID and counter that the URL claims.
    pub tap: Option<Tap>,
    /// The decrypted file data of a tap that passed.
    pub data: Option<Vec<u8>>,
}

impl Taps<'_> {
    /// Enrols the tag that made this URL, with the file key, which must fit its MAC. The tap itself
    /// is not used up. A tag that is enrolled already keeps its key and counter, unless another
    /// key is given.
    pub fn enrol(&self, url: &str, label: Option<&str>) -> Result<(), Error> {
        let registry = self.registry.ok_or(Error::NeedsSite)?;
        let message = Message::parse(url).map_err(Error::Url)?;
        let tap = message.tap(&or_factory(&self.meta_key))?.ok_or(Error::WrongMetaKey)?;
        let mut tag = entry(registry, id_of(&tap), cards::SUN, label)?;
        let key = or_factory(&self.file_key.clone().or(tag.key.take()));
        let key = tag.key.insert(key);
        message.verify(&tap, key)?.ok_or(Error::WrongFileKey)?;
        enter(registry, tag)
    }

    /// Judges a URL. One that passes is used up: it, and every earlier one, is then a replay.
    pub fn verify(&self, url: &str) -> Result<Tapped, Error> {
        let message = Message::parse(url).map_err(Error::Url)?;
        let Some(tap) = message.tap(&or_factory(&self.meta_key))? else {
            let finding = (Verdict::Unknown, "the meta key does not decrypt its UID".into());
            let nameless = Epc::new(&[]).expect("an EPC may be empty");
            let verification = verification(READER, nameless.into(), None, finding);
            return Ok(Tapped { verification, tap: None, data: None });
        };
        let record = self.registry.map(|registry| record_of(registry, id_of(&tap), cards::SUN));
        let record = record.transpose()?.flatten();
        let key = record.as_ref().map_or_else(|| or_factory(&self.file_key), |r| r.key.clone());
        let data = message.verify(&tap, &key)?;
        let finding = self.judge(tap.counter, record.as_ref(), &key, data.is_some())?;
        let data = data.filter(|_| finding.0 == Verdict::Identified);
        let verification = verification(READER, id_of(&tap), record, finding);
        Ok(Tapped { verification, tap: Some(tap), data })
    }

    fn judge(
        &self,
        counter: u32,
        record: Option<&Record>,
        key: &Key,
        has_valid_mac: bool,
    ) -> Result<(Verdict, String), Error> {
        if self.registry.is_some() && record.is_none() {
            let though = if has_valid_mac { ", though its MAC is right" } else { "" };
            return Ok((Verdict::Unknown, format!("its UID is not enrolled{though}")));
        }
        if record.is_some_and(|record| record.revoked) {
            return Ok((Verdict::Revoked, REVOKED.into()));
        }
        if !has_valid_mac {
            return Ok((Verdict::Counterfeit, "its MAC does not fit the file key".into()));
        }
        let replay = |last| {
            let reason = format!("tap {counter} is a replay: tap {last} has been seen");
            Ok((Verdict::Counterfeit, reason))
        };
        let right_mac =
            |verdict, but| Ok((verdict, format!("tap {counter} has the right MAC, but {but}")));
        if let Some(last) = self.after.filter(|last| counter <= *last) {
            return replay(last);
        }
        // Its counter is not stored either, or a forger could make every real tap a replay.
        if is_public(key) {
            return right_mac(Verdict::Inconclusive, "anybody can make it with the factory key");
        }
        if let Some((registry, record)) = self.registry.zip(record) {
            let next = |last: Option<Mark>| match last {
                Some(last) if counter <= last.counter => Err(last.counter),
                _ => Ok(Mark { counter, ..Mark::default() }),
            };
            if let Err(last) = MarkStore::real(registry, record.epc).update(next)? {
                return replay(last);
            }
        } else if self.after.is_none() {
            let but = "it may be a replay: neither a site nor the last counter was given";
            return right_mac(Verdict::Inconclusive, but);
        }
        right_mac(Verdict::Identified, "it could have been collected earlier")
    }
}

fn id_of(tap: &Tap) -> TagId {
    TagId::of_card(&tap.uid).expect("7 bytes make a UID")
}

fn or_factory(key: &Option<Key>) -> Key {
    key.clone().unwrap_or_else(|| Key::from(FACTORY_KEY))
}
