//! Enrolling a card, and judging one.

use tagvouch_auth::{Verdict, cards};
use tagvouch_card::Card;
use tagvouch_card::records::SecretKind;

use super::failure::verdict_on;
use super::mark_store::MarkStore;
use super::values::Start;
use super::{Cards, Error, Stored, enter, entry, id_of, is_public, verification};
use crate::Verification;

/// What enrolment does with a card that does not hold what it should.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Mismatch {
    /// It is an error.
    #[default]
    Refuse,
    /// Valid records that were rolled back, as by restoring a backup, become the current ones.
    Accept,
    /// The card is erased, whatever it holds.
    Overwrite,
}

impl Mismatch {
    /// What a front end's `replace` and `overwrite` switches ask for. The milder one wins.
    pub fn chosen(replace: bool, overwrite: bool) -> Self {
        match (replace, overwrite) {
            (true, _) => Self::Accept,
            (_, true) => Self::Overwrite,
            _ => Self::Refuse,
        }
    }
}

impl Cards<'_> {
    /// Enrols the card, or changes its label. A blank card gets empty records; others keep theirs.
    pub fn enrol(
        &self,
        card: &mut Card,
        label: Option<&str>,
        mismatch: Mismatch,
    ) -> Result<Stored, Error> {
        let registry = self.site()?;
        let tag = entry(registry, id_of(card), cards::RECORD, label)?;
        let store = MarkStore::of(card, registry);
        let start = if mismatch == Mismatch::Overwrite { Start::Afresh } else { Start::IfBlank };
        let mut opened = self.open(card, start)?;
        let needs_a_change = opened.is_new
            || match opened.check() {
                Err(Error::RolledBack(_)) if mismatch == Mismatch::Accept => true,
                checked => checked.map(|()| false)?,
            };
        if needs_a_change {
            opened.change(|records| records.advance())?;
        }
        enter(registry, tag)?;
        opened.store = Some(store);
        opened.confirm()
    }

    /// Judges the card. The best verdict is [`Verdict::Identified`], since a card can be copied.
    ///
    /// With `advance`, a card that passes gets a higher counter, which makes every copy so far
    /// counterfeit. Otherwise nothing is written to it, nor to the site if the card is virtual.
    pub fn verify(&self, card: &mut Card, advance: bool) -> Result<Verification, Error> {
        let registry = self.site()?;
        let record = self.record(card)?;
        let found = match record.as_ref().map(|record| (record, self.check(card, advance))) {
            None => (Verdict::Unknown, "its UID is not enrolled".into()),
            Some((record, Ok((_, SecretKind::Key)))) if is_public(&record.key) => (
                Verdict::Inconclusive,
                "its records are valid, but anybody can make them with the all-zero key".into(),
            ),
            Some((_, Ok((counter, _)))) => (
                Verdict::Identified,
                format!("its records are valid at counter {counter}, but a copy could pass too"),
            ),
            Some((_, Err(error))) => verdict_on(&MarkStore::of(card, registry), error)?,
        };
        let mut verification = verification(card.reader(), id_of(card), record, found);
        verification.simulated = card.is_simulated();
        Ok(verification)
    }

    /// The counter and the seal of a card that is current.
    fn check(&self, card: &mut Card, advance: bool) -> Result<(u32, SecretKind), Error> {
        let mut opened = self.current(card, Start::Never)?;
        if advance {
            opened.change(|records| records.advance())?;
            opened.confirm()?;
        }
        Ok((opened.records.counter(), opened.kind))
    }
}
