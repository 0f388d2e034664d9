//! Verdicts on the URLs of NTAG 424 DNA tags.

use tagvouch_auth::{Verdict, cards};
use tagvouch_card::secure::CardKeys;
use tagvouch_card::sun::{KeySystem, Message, Signed, Tamper, Tap, Template};
use tagvouch_crypto::Key;
use tagvouch_model::{REVOKED, TagId};
use tagvouch_registry::{Record, Registry};

use super::mark::{Mark, Marks, Stage};
use super::mark_store::MarkStore;
use super::provisioning::shared_key;
use super::{Error, enter, entry, is_public, nobody, verification};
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
    /// The key that hides the UID, which all tags must therefore share. The site's own is tried first.
    pub meta_key: Option<Key>,
    /// The key of the MAC and the data, for a tag that is not enrolled.
    pub file_key: Option<Key>,
    /// A counter that the caller has seen. A tap must be above it.
    pub after: Option<u32>,
    /// Another system and its master key, which then give the two keys above.
    pub derived: Option<(KeySystem, Key)>,
    /// For URLs whose fields are not found without it.
    pub template: Option<Template>,
    /// Where in the decrypted file data a TagTamper mirrors its two letters.
    pub tamper_at: Option<usize>,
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
    /// The state of its seal, if a tap that passed vouches for one.
    pub tamper: Option<Tamper>,
}

impl Taps<'_> {
    /// Enrols the tag that made this URL, with the file key, which must fit its MAC. The tap itself
    /// is not used up. A tag that is enrolled already keeps its key and counter, unless another
    /// key is given.
    pub fn enrol(&self, url: &str, label: Option<&str>) -> Result<(), Error> {
        let registry = self.registry.ok_or(Error::NeedsSite)?;
        let (message, tap) = self.read(url)?;
        let tap = tap.ok_or(Error::WrongMetaKey)?;
        let mut tag = entry(registry, id_of(&tap), cards::SUN, label)?;
        let is_given = self.file_key.is_some() || self.derived.is_some();
        let signed = self.signed(&message, &tap, tag.key.take().filter(|_| !is_given))?;
        tag.key = Some(signed.ok_or(Error::WrongFileKey)?.1);
        enter(registry, tag)
    }

    /// Judges a URL. One that passes is used up: it, and every earlier one, is then a replay.
    pub fn verify(&self, url: &str) -> Result<Tapped, Error> {
        let (message, Some(tap)) = self.read(url)? else {
            let finding = (Verdict::Unknown, "the meta key does not decrypt its UID".into());
            let verification = verification(READER, nobody().into(), None, finding);
            return Ok(Tapped { verification, tap: None, data: None, tamper: None });
        };
        let record = self.record(&tap)?;
        let signed = self.signed(&message, &tap, record.as_ref().map(file_key).transpose()?)?;
        let (signed, key) = signed.unzip();
        let tap = signed.as_ref().map_or(tap, |signed| signed.tap);
        let (verdict, mut reason) = self.judge(tap.counter, record.as_ref(), key.as_ref())?;
        let signed = signed.filter(|_| verdict == Verdict::Identified);
        let tamper = signed.as_ref().and_then(|signed| match self.tamper_at {
            Some(at) => Tamper::of(signed.data.get(at..)?.get(..2)?),
            None => signed.tamper,
        });
        if tamper == Some(Tamper::Opened) {
            reason = format!("its seal has been opened; {reason}");
        }
        let verification = verification(READER, id_of(&tap), record, (verdict, reason));
        Ok(Tapped { verification, tap: Some(tap), data: signed.map(|it| it.data), tamper })
    }

    fn read(&self, url: &str) -> Result<(Message, Option<Tap>), Error> {
        let message = Message::parse(url, self.template.as_ref()).map_err(Error::Url)?;
        // A wrong key seems to fit one URL in 128, so the site's counts only if it gives a tag of ours.
        let own = self.registry.map(|registry| message.tap(&shared_key(registry))).transpose()?;
        let own = own.flatten();
        if let Some(tap) = own
            && self.record(&tap)?.is_some()
        {
            return Ok((message, own));
        }
        let tap = match &self.derived {
            Some((system, master)) => message.tap(&system.meta_key(master)?)?,
            None => message.tap(&or_factory(&self.meta_key))?,
        };
        Ok((message, tap.or(own)))
    }

    /// A tag that is being reset, or has been, gives no more taps that count.
    fn record(&self, tap: &Tap) -> Result<Option<Record>, Error> {
        let (Some(registry), id) = (self.registry, id_of(tap)) else { return Ok(None) };
        Ok(match registry.get(id.epc())? {
            Some(record) if record.scheme == cards::AUTH => {
                let stage = MarkStore::real(registry, record.epc).issued()?.stage;
                (stage == Stage::Active).then_some(record)
            }
            record => record.filter(|record| record.scheme == cards::SUN),
        })
    }

    /// What the MAC vouches for, and the key that fits it. An enrolled key is the only one tried.
    fn signed(
        &self,
        message: &Message,
        tap: &Tap,
        enrolled: Option<Key>,
    ) -> Result<Option<(Signed, Key)>, Error> {
        let keys = match (enrolled, &self.derived) {
            (Some(key), _) => vec![key],
            (None, Some((system, master))) => system.file_keys(master, &tap.uid)?,
            (None, None) => vec![or_factory(&self.file_key)],
        };
        for key in keys {
            if let Some(signed) = message.verify(tap, &key)? {
                return Ok(Some((signed, key)));
            }
        }
        Ok(None)
    }

    /// `key` is the one that fits the MAC.
    fn judge(
        &self,
        counter: Option<u32>,
        record: Option<&Record>,
        key: Option<&Key>,
    ) -> Result<(Verdict, String), Error> {
        if self.registry.is_some() && record.is_none() {
            let though = if key.is_some() { ", though its MAC is right" } else { "" };
            return Ok((Verdict::Unknown, format!("its UID is not enrolled{though}")));
        }
        if record.is_some_and(|record| record.revoked) {
            return Ok((Verdict::Revoked, REVOKED.into()));
        }
        let Some(key) = key else {
            return Ok((Verdict::Counterfeit, "its MAC does not fit the file key".into()));
        };
        let Some(counter) = counter else {
            let reason =
                "it has the right MAC, but the tag sends no counter, so a replay cannot be told";
            return Ok((Verdict::Inconclusive, reason.into()));
        };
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
        if is_public(record.map_or(key, |record| &record.key)) {
            return right_mac(Verdict::Inconclusive, "anybody can make it with the factory key");
        }
        if let Some((registry, record)) = self.registry.zip(record) {
            let next = |marks| after_tap(marks, record, counter);
            if let Err(last) = MarkStore::real(registry, record.epc).replace(next)? {
                return replay(last);
            }
        } else if self.after.is_none() {
            let but = "it may be a replay: neither a site nor the last counter was given";
            return right_mac(Verdict::Inconclusive, but);
        }
        right_mac(Verdict::Identified, "it could have been collected earlier")
    }
}

fn file_key(record: &Record) -> Result<Key, Error> {
    let is_provisioned = record.scheme == cards::AUTH;
    Ok(if is_provisioned { CardKeys::new(&record.key)?.tap_key() } else { record.key.clone() })
}

/// The tag's state with this tap used up, or else the counter that has passed it. A provisioned
/// tag's mark is that of its records.
fn after_tap(mut marks: Marks, record: &Record, counter: u32) -> Result<Marks, u32> {
    let last = if record.scheme == cards::AUTH {
        Some(std::mem::replace(&mut marks.issued.last_tap, counter))
    } else {
        marks.real.replace(Mark { counter, ..Mark::default() }).map(|mark| mark.counter)
    };
    last.filter(|last| counter <= *last).map_or(Ok(marks), Err)
}

fn id_of(tap: &Tap) -> TagId {
    TagId::of_card(&tap.uid).expect("7 bytes make a UID")
}

fn or_factory(key: &Option<Key>) -> Key {
    key.clone().unwrap_or_else(|| Key::from(FACTORY_KEY))
}
