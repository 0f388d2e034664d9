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
    /// Whether its MAC is right, so that the tag has made it at some time.
    pub is_signed: bool,
    /// Whether it, or a later one, has been seen before.
    pub is_replay: bool,
}

type Finding = (Verdict, String);

/// A URL whose counter the registry has still to see, if it has a record here.
type Examined = (Tapped, Option<Record>);

impl Taps<'_> {
    /// Enrols the tag that made this URL, with the file key, which must fit its MAC. The tap itself
    /// is not used up. A tag that is enrolled already keeps its key and counter, unless another
    /// key is given.
    pub fn enrol(&self, url: &str, label: Option<&str>) -> Result<(), Error> {
        let registry = self.registry.ok_or(Error::NeedsSite)?;
        let (message, tap, _) = self.read(url)?;
        let tap = tap.ok_or(Error::WrongMetaKey)?;
        let mut tag = entry(registry, id_of(&tap), cards::SUN, label)?;
        let is_given = self.file_key.is_some() || self.derived.is_some();
        let signed = self.signed(&message, &tap, tag.key.take().filter(|_| !is_given))?;
        tag.key = Some(signed.ok_or(Error::WrongFileKey)?.1);
        enter(registry, tag)
    }

    /// Judges a URL. One that passes is used up: it, and every earlier one, is then a replay.
    pub fn verify(&self, url: &str) -> Result<Tapped, Error> {
        self.verify_all(&[url])?.pop().expect("there is one for each URL")
    }

    /// Judges URLs in their order, with one write to the registry for all. If that fails, none is
    /// used up.
    pub fn verify_all(&self, urls: &[&str]) -> Result<Vec<Result<Tapped, Error>>, Error> {
        let mut all = Vec::from_iter(urls.iter().map(|url| self.examine(url)));
        let (mut taps, records): (Vec<_>, Vec<_>) = (all.iter_mut().flatten())
            .filter_map(|(tapped, record)| Some((tapped, record.as_ref()?)))
            .unzip();
        if let Some(registry) = self.registry.filter(|_| !records.is_empty()) {
            let changed =
                (Verdict::Inconclusive, "its entry has just changed; tap it again".into());
            let mut findings = Vec::from_iter(records.iter().map(|_| Ok(Some(changed.clone()))));
            registry.update_states(&records, |at, state| {
                let counter = taps[at].tap?.counter?;
                let next = Marks::parse(state).map(|marks| after_tap(marks, records[at], counter));
                let state =
                    next.as_ref().ok().and_then(|next| next.as_ref().ok()).map(|it| it.to_bytes());
                findings[at] = next.map(Result::err);
                state
            })?;
            for (tapped, finding) in taps.iter_mut().zip(findings) {
                finding?.into_iter().for_each(|finding| tapped.refuse(finding));
            }
        }
        Ok(all.into_iter().map(|examined| Ok(examined?.0)).collect())
    }

    fn examine(&self, url: &str) -> Result<Examined, Error> {
        let (message, tap, record) = self.read(url)?;
        let Some(tap) = tap else {
            let finding = (Verdict::Unknown, "the meta key does not decrypt its UID".into());
            let verification = verification(READER, nobody().into(), None, finding);
            let (tap, data, tamper, is_signed, is_replay) = Default::default();
            return Ok((Tapped { verification, tap, data, tamper, is_signed, is_replay }, None));
        };
        let signed = self.signed(&message, &tap, record.as_ref().map(file_key).transpose()?)?;
        let (signed, key) = signed.unzip();
        let tap = signed.as_ref().map_or(tap, |signed| signed.tap);
        let (verdict, mut reason) = self.judge(tap.counter, record.as_ref(), key.as_ref());
        let tamper = signed.as_ref().and_then(|signed| match self.tamper_at {
            Some(at) => Tamper::of(signed.data.get(at..)?.get(..2)?),
            None => signed.tamper,
        });
        if tamper == Some(Tamper::Opened) && verdict == Verdict::Identified {
            reason = format!("its seal has been opened; {reason}");
        }
        let mut tapped = Tapped {
            verification: verification(
                READER,
                id_of(&tap),
                record.clone(),
                (verdict, reason.clone()),
            ),
            tap: Some(tap),
            data: signed.map(|signed| signed.data),
            tamper,
            is_signed: key.is_some(),
            is_replay: false,
        };
        if verdict == Verdict::Identified {
            return Ok((tapped, record));
        }
        let is_reset = self.is_reset(record.as_ref())?;
        tapped.refuse(if is_reset { not_enrolled(tapped.is_signed) } else { (verdict, reason) });
        Ok((tapped, None))
    }

    fn read(&self, url: &str) -> Result<(Message, Option<Tap>, Option<Record>), Error> {
        let message = Message::parse(url, self.template.as_ref()).map_err(Error::Url)?;
        // A wrong key seems to fit one URL in 128, so the site's counts only if it gives a tag of ours.
        let own = self.registry.map(|registry| message.tap(&shared_key(registry))).transpose()?;
        let own = own.flatten();
        if let Some(record) = self.record(own)? {
            return Ok((message, own, Some(record)));
        }
        let tap = match &self.derived {
            Some((system, master)) => message.tap(&system.meta_key(master)?)?,
            None => message.tap(&or_factory(&self.meta_key))?,
        };
        Ok((message, tap.or(own), self.record(tap)?))
    }

    fn record(&self, tap: Option<Tap>) -> Result<Option<Record>, Error> {
        let Some((registry, tap)) = self.registry.zip(tap) else { return Ok(None) };
        let record = registry.get(id_of(&tap).epc())?;
        Ok(record.filter(|record| record.scheme == cards::AUTH || record.scheme == cards::SUN))
    }

    /// A tag that is being reset gives no more taps that count.
    fn is_reset(&self, record: Option<&Record>) -> Result<bool, Error> {
        let provisioned = record.filter(|record| record.scheme == cards::AUTH);
        let Some((registry, record)) = self.registry.zip(provisioned) else { return Ok(false) };
        Ok(MarkStore::real(registry, record.epc).issued()?.stage != Stage::Active)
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

    /// `key` is the one that fits the MAC. The registry's counter is not looked at.
    fn judge(&self, counter: Option<u32>, record: Option<&Record>, key: Option<&Key>) -> Finding {
        if self.registry.is_some() && record.is_none() {
            return not_enrolled(key.is_some());
        }
        if record.is_some_and(|record| record.revoked) {
            return (Verdict::Revoked, REVOKED.into());
        }
        let Some(key) = key else {
            return (Verdict::Counterfeit, "its MAC does not fit the file key".into());
        };
        let Some(counter) = counter else {
            let reason =
                "it has the right MAC, but the tag sends no counter, so a replay cannot be told";
            return (Verdict::Inconclusive, reason.into());
        };
        let right_mac =
            |verdict, but| (verdict, format!("tap {counter} has the right MAC, but {but}"));
        if let Some(last) = self.after.filter(|last| counter <= *last) {
            return replay(counter, last);
        }
        // Its counter is not stored either, or a forger could make every real tap a replay.
        if is_public(record.map_or(key, |record| &record.key)) {
            return right_mac(Verdict::Inconclusive, "anybody can make it with the factory key");
        }
        if record.is_none() && self.after.is_none() {
            let but = "it may be a replay: neither a site nor the last counter was given";
            return right_mac(Verdict::Inconclusive, but);
        }
        right_mac(Verdict::Identified, "it could have been collected earlier")
    }
}

impl Tapped {
    /// Only a tap that passes vouches for anything.
    fn refuse(&mut self, (verdict, reason): Finding) {
        self.is_replay = verdict == Verdict::Counterfeit && self.is_signed;
        self.data = None;
        self.tamper = None;
        self.verification.verdict = verdict;
        self.verification.reason = reason.into();
        if verdict == Verdict::Unknown {
            self.verification.scheme = None;
            self.verification.label = None;
        }
    }
}

fn not_enrolled(is_signed: bool) -> Finding {
    let though = if is_signed { ", though its MAC is right" } else { "" };
    (Verdict::Unknown, format!("its UID is not enrolled{though}"))
}

fn replay(counter: u32, last: u32) -> Finding {
    (Verdict::Counterfeit, format!("tap {counter} is a replay: tap {last} has been seen"))
}

fn file_key(record: &Record) -> Result<Key, Error> {
    let is_provisioned = record.scheme == cards::AUTH;
    Ok(if is_provisioned { CardKeys::new(&record.key)?.tap_key() } else { record.key.clone() })
}

/// The tag's state with this tap used up, or else why it does not count. A provisioned
/// tag's mark is that of its records.
fn after_tap(mut marks: Marks, record: &Record, counter: u32) -> Result<Marks, Finding> {
    if marks.issued.stage != Stage::Active {
        return Err(not_enrolled(true));
    }
    let last = if record.scheme == cards::AUTH {
        Some(std::mem::replace(&mut marks.issued.last_tap, counter))
    } else {
        marks.real.replace(Mark { counter, ..Mark::default() }).map(|mark| mark.counter)
    };
    last.filter(|last| counter <= *last).map_or(Ok(marks), |last| Err(replay(counter, last)))
}

fn id_of(tap: &Tap) -> TagId {
    TagId::of_card(&tap.uid).expect("7 bytes make a UID")
}

fn or_factory(key: &Option<Key>) -> Key {
    key.clone().unwrap_or_else(|| Key::from(FACTORY_KEY))
}
