//! Cards that prove a key: giving them one, judging them by it, and taking it back.

use tagvouch_auth::{Scheme, Verdict, cards};
use tagvouch_card::secure::{self, CardKeys, Issuer, Proof, Setup};
use tagvouch_card::sun::Tamper;
use tagvouch_card::{Card, Kind, SecureError};
use tagvouch_crypto::{Key, aes128};
use tagvouch_gen2::Epc;
use tagvouch_model::{REVOKED, TagId};
use tagvouch_registry::{NewTag, Record, Registry};
use zeroize::Zeroizing;

use super::mark::{Issued, Stage};
use super::mark_store::MarkStore;
use super::{Cards, Error, enter, id_of, is_public, nobody};

const WAS_RESET: &str = "it was reset to the factory's keys, and is no longer enrolled";

/// What [`Cards::provision`] did.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Provisioned {
    /// The card.
    pub id: TagId,
    /// What chip it has.
    pub kind: Kind,
    /// Whether it was not enrolled with its keys before.
    pub is_new: bool,
}

impl Cards<'_> {
    /// Takes a card from the factory's keys to the site's, and enrols it once it has proved them.
    /// After a pull it finishes the job, and on a provisioned card it can add a link or a label.
    pub fn provision(
        &self,
        card: &mut Card,
        setup: &Setup,
        label: Option<&str>,
    ) -> Result<Provisioned, Error> {
        let (registry, id) = (self.site()?, id_of(card));
        let (earlier, store) = (registry.get(id.epc())?, MarkStore::of(card, registry));
        let mut tag = NewTag::new(*id.epc());
        tag.scheme = cards::AUTH;
        let kept_label = match &earlier {
            Some(earlier) if !is_reset(registry, &earlier.epc, earlier.scheme)? => {
                earlier.label.clone()
            }
            _ => None,
        };
        tag.label = label.map(String::from).or(kept_label);
        tag.flaw().map_or(Ok(()), |flaw| Err(Error::BadEntry(flaw)))?;
        let issued = earlier.as_ref().filter(|it| it.scheme == cards::AUTH).map(|_| store.issued());
        let issued = issued.transpose()?;
        match (&earlier, issued.map(|issued| issued.stage)) {
            (Some(earlier), _) if earlier.revoked => return Err(Error::Revoked(id)),
            (Some(earlier), None) if !is_replaceable(registry, earlier) => {
                return Err(Error::OtherScheme(id, earlier.scheme.name()));
            }
            (_, Some(Stage::Resetting)) => return Err(Error::UnfinishedReset),
            _ => {}
        }
        let key = self.key_to_give(card)?;
        let (keys, is_derived) =
            (CardKeys::new(&key)?, key == registry.derived_key(id.epc(), cards::AUTH));
        // A row of an enrolment file can name a card that has yet to be provisioned here.
        let is_new = !issued
            .is_some_and(|it| it.stage == Stage::Active && (it.kind.is_some() || !is_derived));
        if !is_new {
            // Otherwise any blank with this UID would be handed the real card's keys.
            require_proof(card, &keys)?;
        }
        secure::provision(card, &keys, setup, issued.is_some_and(|it| it.stage == Stage::Active))?;
        if is_new || label.is_some() {
            tag.key = (!is_derived).then_some(key);
            enter(registry, tag)?;
        }
        store.set_issued(|issued| Issued {
            stage: Stage::Active,
            kind: Some(card.kind()),
            ..issued
        })?;
        Ok(Provisioned { id, kind: card.kind(), is_new })
    }

    /// Whether a card with this UID has been given its keys, which says nothing of this one.
    pub fn is_provisioned(&self, card: &Card) -> Result<bool, Error> {
        Ok(MarkStore::of(card, self.site()?).issued()?.kind.is_some())
    }

    /// `pattern`, with each `#` as the number after the highest that the site's labels have there.
    pub fn next_label(&self, pattern: &str) -> Result<String, Error> {
        let Some((before, _)) = pattern.split_once('#') else { return Ok(pattern.into()) };
        let with = |number: u64| pattern.replace('#', &number.to_string());
        let number_in = |label: &str| {
            let rest = label.strip_prefix(before)?;
            let mut numbers = (1..=rest.len()).map_while(|end| rest.get(..end)?.parse().ok());
            numbers.find(|number| with(*number) == label)
        };
        let fixed = pattern.split('#').max_by_key(|part| part.len()).unwrap_or_default();
        let (mut highest, mut after) = (0, None);
        while let page @ [.., last] = &self.site()?.search(fixed, after.as_ref(), 10_000)?[..] {
            let numbers = page.iter().filter_map(|tag| number_in(tag.label.as_deref()?));
            highest = numbers.fold(highest, u64::max);
            after = Some(last.epc);
        }
        Ok(with(highest.saturating_add(1)))
    }

    /// Erases the card's records and link, and gives it the factory's keys. It is then `unknown`.
    pub fn reset(&self, card: &mut Card) -> Result<(), Error> {
        let (registry, id) = (self.site()?, id_of(card));
        let (earlier, store) = (registry.get(id.epc())?, MarkStore::of(card, registry));
        let keys = CardKeys::new(&self.key_to_give(card)?)?;
        let issued = match earlier {
            Some(earlier) if earlier.scheme == cards::AUTH => store.issued()?,
            Some(earlier) if card.kind().is_secure() => {
                return Err(Error::NotProvisioned(id, earlier.scheme.name()));
            }
            _ => return Ok(secure::reset(card, &keys)?),
        };
        if issued.stage == Stage::Reset {
            return Ok(secure::reset(card, &keys)?);
        }
        if issued.stage == Stage::Active {
            require_proof(card, &keys)?;
            registry.audit_card_reset(id.epc())?;
            store.set_issued(|issued| Issued { stage: Stage::Resetting, ..issued })?;
        }
        secure::reset(card, &keys)?;
        store.set_issued(|_| Issued { stage: Stage::Reset, ..Issued::default() })
    }

    /// The verdict on a card that is enrolled with a key to prove.
    pub(super) fn challenge(
        &self,
        card: &mut Card,
        record: &Record,
    ) -> Result<(Verdict, String), Error> {
        let stage = MarkStore::of(card, self.site()?).issued()?.stage;
        let (verdict, reason) = match stage {
            _ if record.revoked => (Verdict::Revoked, REVOKED),
            Stage::Reset => (Verdict::Unknown, WAS_RESET),
            Stage::Resetting => (Verdict::Inconclusive, "its reset was begun, and not finished"),
            Stage::Active => {
                return judge(secure::prove(card, &CardKeys::new(&record.key)?), &record.key);
            }
        };
        Ok((verdict, reason.into()))
    }

    /// The key that the card has, or is to get. After a reset that is a new one: the tag's counter may
    /// start again, and its earlier taps must not pass then.
    fn key_to_give(&self, card: &Card) -> Result<Key, Error> {
        let (registry, id) = (self.site()?, id_of(card));
        let derived = registry.derived_key(id.epc(), cards::AUTH);
        let Some(record) = super::record_of(registry, id, cards::AUTH)? else { return Ok(derived) };
        if MarkStore::of(card, registry).issued()?.stage != Stage::Reset {
            return Ok(record.key);
        }
        // No card has this key, so it says nothing to whoever knew the last one.
        let secret = registry.derived_key(&nobody(), cards::AUTH);
        let secret = secret.expose().last_chunk().expect("the scheme's keys have 32 bytes");
        let own = Zeroizing::new(aes128::cmac(secret, &[id.epc().as_bytes(), record.key.expose()]));
        let key = Zeroizing::new([shared_key(registry).expose(), &own[..]].concat());
        Ok(Key::new(&key).expect("32 bytes make a key"))
    }
}

/// Whether this is the entry of a card that has been reset. It stays, so that the card never gets
/// the same key again.
pub fn is_reset(
    registry: &Registry,
    epc: &Epc,
    scheme: &'static dyn Scheme,
) -> Result<bool, Error> {
    Ok(scheme == cards::AUTH && MarkStore::real(registry, *epc).issued()?.stage == Stage::Reset)
}

/// Whether an entry of another scheme has no key that would be lost with it.
fn is_replaceable(registry: &Registry, earlier: &Record) -> bool {
    cards::is_card(earlier.scheme)
        && (is_public(&earlier.key)
            || earlier.key == registry.derived_key(&earlier.epc, earlier.scheme))
}

fn require_proof(card: &mut Card, keys: &CardKeys) -> Result<(), Error> {
    match secure::prove(card, keys) {
        Err(tagvouch_card::Error::Secure(cause)) if cause.refutes() => {
            Err(Error::Impostor(id_of(card)))
        }
        proved => Ok(proved.map(drop)?),
    }
}

fn judge(
    proved: Result<Proof, tagvouch_card::Error>,
    key: &Key,
) -> Result<(Verdict, String), Error> {
    use tagvouch_card::Error::{Removed, Secure, Unsupported};
    let (verdict, reason) = match proved {
        Ok(_) if is_public(key) => {
            (Verdict::Inconclusive, "it proved its key, but anybody has the all-zero key")
        }
        Ok(Proof { tamper: Some(Tamper::Opened) }) => {
            (Verdict::Genuine, "its seal has been opened; it proved its key")
        }
        Ok(_) => (Verdict::Genuine, "it proved its key in a mutual authentication"),
        Err(Secure(SecureError::WrongKey)) => {
            (Verdict::Counterfeit, "it has the enrolled UID, but not the key")
        }
        Err(Secure(cause)) if cause.refutes() => {
            (Verdict::Counterfeit, "it has the enrolled UID, but refuses to authenticate")
        }
        Err(Removed) => (Verdict::Inconclusive, super::failure::TAKEN_AWAY),
        Err(error @ (Secure(_) | Unsupported(_))) => {
            return Ok((Verdict::Inconclusive, error.to_string()));
        }
        Err(error) => return Err(error.into()),
    };
    Ok((verdict, reason.into()))
}

/// The key that hides the UID in the taps of all the site's tags.
pub(super) fn shared_key(registry: &Registry) -> Key {
    let key = registry.derived_key(&nobody(), cards::AUTH);
    Key::from(*key.expose().first_chunk::<16>().expect("the scheme's keys have 32 bytes"))
}

/// A site, as the opening of a card needs it.
#[derive(Debug)]
pub(super) struct SiteIssuer(pub(super) Registry);

impl Issuer for SiteIssuer {
    /// If the registry fails, the job that follows says so.
    fn kind_of(&self, uid: &[u8]) -> Option<Kind> {
        MarkStore::real(&self.0, *TagId::of_card(uid)?.epc()).issued().ok()?.kind
    }

    fn shared_key(&self) -> Key {
        shared_key(&self.0)
    }
}
