//! Sealed values, with the site's counter checked before each job and advanced after it.

use std::collections::BTreeMap;

use tagvouch_auth::{Verdict, cards};
use tagvouch_card::Card;
use tagvouch_card::Error::NoRecords;
use tagvouch_card::records::{Records, Secret, SecretKind};
use zeroize::Zeroizing;

use super::failure::verdict_on;
use super::mark::Mark;
use super::mark_store::MarkStore;
use super::{Cards, Error, id_of};

/// What a card holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listing {
    /// Each value's name, which is untrusted text, and its length in bytes.
    pub sizes: BTreeMap<String, usize>,
    /// How many bytes one more name and its value may have together.
    pub free: usize,
}

/// A card after a change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stored {
    /// As [`Listing::free`].
    pub free: usize,
    /// What the records are sealed with.
    pub sealed_with: SecretKind,
    /// Whether they were started by this change.
    pub is_new: bool,
    /// Whether the site keeps the card's counter.
    pub is_enrolled: bool,
}

/// What to do about a card that has no records.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Start {
    Never,
    IfBlank,
    Afresh,
}

/// A card's records, authenticated but not yet compared with the site's mark.
pub(super) struct Opened<'r, 'c, 'a> {
    pub(super) records: Records<'c, 'a>,
    pub(super) kind: SecretKind,
    pub(super) is_new: bool,
    /// `None` unless the card is enrolled.
    pub(super) store: Option<MarkStore<'r>>,
}

impl<'r> Cards<'r> {
    /// Adds or replaces a value. With `overwrite`, all else on the card is erased, which an
    /// enrolled card must pass for.
    pub fn put(
        &self,
        card: &mut Card,
        name: &str,
        value: &[u8],
        overwrite: bool,
    ) -> Result<Stored, Error> {
        if overwrite || self.was_being_erased(card)? {
            self.check_may_start_afresh(card)?;
        }
        let mut opened =
            self.current(card, if overwrite { Start::Afresh } else { Start::IfBlank })?;
        if value.is_empty() && opened.records.get(name).is_some_and(|old| !old.is_empty()) {
            return Err(Error::EmptyValue(name.into()));
        }
        opened.change(|records| records.put(name, value))?;
        opened.confirm()
    }

    /// The value with this name.
    pub fn get(&self, card: &mut Card, name: &str) -> Result<Zeroizing<Vec<u8>>, Error> {
        let opened = self.current(card, Start::Never)?;
        Ok(opened.records.get(name).ok_or_else(|| Error::NoValue(name.into()))?.to_vec().into())
    }

    /// The names, the sizes and the free space.
    pub fn list(&self, card: &mut Card) -> Result<Listing, Error> {
        let Opened { records, .. } = self.current(card, Start::Never)?;
        let sizes = records.iter().map(|(name, value)| (name.into(), value.len())).collect();
        Ok(Listing { sizes, free: records.free() })
    }

    /// Removes a value and erases its blocks.
    pub fn remove(&self, card: &mut Card, name: &str) -> Result<Stored, Error> {
        let mut opened = self.current(card, Start::Never)?;
        if opened.records.get(name).is_none() {
            return Err(Error::NoValue(name.into()));
        }
        opened.change(|records| records.remove(name).map(drop))?;
        opened.confirm()
    }

    /// If so, any blank card with its UID looks just like it.
    fn was_being_erased(&self, card: &Card) -> Result<bool, Error> {
        Ok(self.last_mark(card)?.is_some_and(|mark| mark.is_rewriting))
    }

    fn last_mark(&self, card: &Card) -> Result<Option<Mark>, Error> {
        self.mark_store(card)?.map_or(Ok(None), |store| store.last())
    }

    /// Fresh records make a card the valid one, and any other with its UID the counterfeit. So an
    /// enrolled card must pass, unless neither it nor the site has known any records.
    fn check_may_start_afresh(&self, card: &mut Card) -> Result<(), Error> {
        let Some(store) = self.mark_store(card)? else { return Ok(()) };
        let failure = match self.insisting_on_a_passphrase(false).current(card, Start::Never) {
            Ok(_) => return Ok(()),
            Err(Error::Card(NoRecords)) if store.last()?.is_none() => return Ok(()),
            Err(error @ Error::NeedsPassphrase { .. }) if self.insists_on_passphrase => {
                return Err(error);
            }
            Err(error @ Error::Card(tagvouch_card::Error::Removed)) => return Err(error),
            Err(failure) => failure,
        };
        Err(match verdict_on(&store, failure)? {
            (Verdict::Counterfeit, reason) => Error::Counterfeit(reason),
            (_, reason) => Error::Unproven(reason),
        })
    }

    /// Records that have not been rolled back. A card that was pulled after its last change is
    /// ahead of the site, which catches up here.
    pub(super) fn current<'c, 'a>(
        &self,
        card: &'c mut Card<'a>,
        start: Start,
    ) -> Result<Opened<'r, 'c, 'a>, Error> {
        let opened = self.open(card, start)?;
        if !opened.is_new {
            opened.check()?;
        }
        Ok(opened)
    }

    pub(super) fn open<'c, 'a>(
        &self,
        card: &'c mut Card<'a>,
        start: Start,
    ) -> Result<Opened<'r, 'c, 'a>, Error> {
        self.add_site_keys(card)?;
        // Any other card shuts its data to whoever lacks the key.
        if !card.kind().is_secure() && self.record(card)?.is_some_and(|it| it.scheme == cards::AUTH)
        {
            return Err(Error::Impostor(id_of(card)));
        }
        let (store, mark) = (self.mark_store(card)?, self.last_mark(card)?);
        let sealed = if start == Start::Afresh { None } else { Records::sealed_with(card)? };
        let has_passphrase = sealed.map(|kind| kind == SecretKind::Passphrase);
        let expects_other =
            |mark: Mark| !mark.is_rewriting && has_passphrase != Some(mark.has_passphrase);
        if start != Start::Afresh && mark.is_some_and(expects_other) {
            return Err(Error::Erased);
        }
        if sealed.is_none() && start == Start::Never {
            return Err(NoRecords.into());
        }
        let secret = self.secret(card, sealed, start)?;
        let records = match (sealed, start) {
            (Some(_), _) => Records::open(card, &secret)?,
            (None, Start::Afresh) => Records::overwrite(card, &secret),
            (None, _) => Records::create(card, &secret)?,
        };
        Ok(Opened { records, kind: secret.kind(), is_new: sealed.is_none(), store })
    }

    fn secret(
        &self,
        card: &mut Card,
        sealed: Option<SecretKind>,
        start: Start,
    ) -> Result<Secret, Error> {
        let takes_site_key = self.registry.is_some() && !self.insists_on_passphrase;
        // One reader may check cards of both kinds, but whoever stores with a passphrase relies on it.
        let relies_on_passphrase =
            self.insists_on_passphrase || (self.passphrase.is_some() && start != Start::Never);
        match (sealed, self.passphrase) {
            (Some(SecretKind::Key), _) if relies_on_passphrase => Err(Error::IdlePassphrase),
            (Some(SecretKind::Key), _) => self.key_of_records(card),
            (_, Some("")) => Err(Error::EmptyPassphrase),
            (_, Some(passphrase)) => Ok(Secret::passphrase(passphrase)),
            (None, None) if takes_site_key => Ok(Secret::key(&self.key(card)?)),
            (_, None) => Err(Error::NeedsPassphrase { is_new: sealed.is_none() }),
        }
    }

    /// Records that were sealed before the card was provisioned keep the key that they had.
    fn key_of_records(&self, card: &mut Card) -> Result<Secret, Error> {
        let own = Secret::key(&self.key(card)?);
        let is_provisioned = self.record(card)?.is_some_and(|record| record.scheme == cards::AUTH);
        if !is_provisioned || Records::are_sealed_with(card, &own)? {
            return Ok(own);
        }
        Ok(Secret::key(&self.site()?.derived_key(id_of(card).epc(), cards::RECORD)))
    }
}

impl Opened<'_, '_, '_> {
    /// Fails if the site has seen a later state than the one that was read from the card.
    pub(super) fn check(&self) -> Result<(), Error> {
        self.store.map_or(Ok(()), |store| store.notice(Mark::of(&self.records, self.kind)))
    }

    /// Makes a change whose counter is past every one that the site has seen under this UID.
    pub(super) fn change(
        &mut self,
        write: impl FnOnce(&mut Records) -> Result<(), tagvouch_card::Error>,
    ) -> Result<(), Error> {
        let Some(store) = self.store else { return Ok(write(&mut self.records)?) };
        let (highest, last) = (store.highest_counter()?, store.last()?);
        let Some(last) = last.filter(|_| self.is_new) else {
            self.records.count_from(highest);
            return Ok(write(&mut self.records)?);
        };
        // Even the empty root that comes first must be later than all that went before.
        self.records.count_from(highest.saturating_add(1));
        store.set_rewriting(last, true)?;
        let written = write(&mut self.records);
        if !self.records.has_written() {
            store.set_rewriting(last, last.is_rewriting)?;
        }
        Ok(written?)
    }

    /// Tells the site of the state that was written and read back, or is being enrolled.
    pub(super) fn confirm(&self) -> Result<Stored, Error> {
        if let Some(store) = self.store {
            store.confirm(Mark::of(&self.records, self.kind))?;
        }
        let (free, is_enrolled) = (self.records.free(), self.store.is_some());
        Ok(Stored { free, sealed_with: self.kind, is_new: self.is_new, is_enrolled })
    }
}
