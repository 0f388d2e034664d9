//! Enrolling a card, and judging one.

use tagvouch_auth::{BackendWork, CardTime, Trace, Verdict, Via, cards};
use tagvouch_card::records::SecretKind;
use tagvouch_card::{Card, Done, Exchange, Target, Traffic, Usage};
use tagvouch_registry::Record;

use super::failure::{TAKEN_AWAY, verdict_on};
use super::mark_store::MarkStore;
use super::values::Start;
use super::{
    Cards, Error, Stored, enter, entry, id_of, is_public, nobody, record_of, verification,
};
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
        let scheme = self.record(card)?.map_or(cards::RECORD, |record| record.scheme);
        let tag = entry(registry, id_of(card), scheme, label)?;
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

    /// Judges the card. One that was [provisioned](Self::provision) can be [`Verdict::Genuine`].
    /// Any other can be copied, and is at best [`Verdict::Identified`].
    ///
    /// With `advance`, such a card gets a higher counter if it passes, which makes every copy so far
    /// counterfeit. Otherwise nothing is written to it, nor to the site if the card is virtual.
    pub fn verify(&self, card: &mut Card, advance: bool) -> Result<Verification, Error> {
        let record = record_of(self.site()?, id_of(card), cards::AUTH)?;
        let record = record.map_or_else(|| self.record(card), |record| Ok(Some(record)))?;
        let found = match &record {
            Some(record) if record.scheme == cards::AUTH => self.challenge(card, record)?,
            None if card.hides_its_uid() => (
                Verdict::Unknown,
                "it shows a random UID, and the site's key does not reveal its own".into(),
            ),
            record => self.judge_records(card, record.as_ref(), advance)?,
        };
        let record = record.filter(|_| found.0 != Verdict::Unknown);
        let mut verification = verification(card.reader(), id_of(card), record, found);
        verification.simulated = card.is_simulated();
        verification.trace = Some(trace_of(card).into());
        Ok(verification)
    }

    /// As [`verify`](Self::verify), on the target's card. One that leaves before it has even been
    /// opened is inconclusive too, and has an empty name.
    pub fn verify_at(
        &self,
        target: &Target,
        log: impl FnMut(&Exchange),
        advance: bool,
    ) -> Result<Done<Result<Verification, Error>>, tagvouch_card::Error> {
        match self.run(target, log, |card| self.verify(card, advance)) {
            Err(tagvouch_card::Error::Removed) => {
                let finding = (Verdict::Inconclusive, TAKEN_AWAY.into());
                Ok(Done {
                    value: Ok(on_nameless_card(target, finding)),
                    usage: Some(Usage::default()),
                })
            }
            done => done,
        }
    }

    fn judge_records(
        &self,
        card: &mut Card,
        record: Option<&Record>,
        advance: bool,
    ) -> Result<(Verdict, String), Error> {
        let registry = self.site()?;
        Ok(match record.map(|record| (record, self.check(card, advance))) {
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
        })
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

/// The verdict on a card whose UID is not known.
pub fn on_nameless_card(target: &Target, finding: (Verdict, String)) -> Verification {
    let is_virtual = target.virtual_file().is_some();
    let reader = if is_virtual { "virtual" } else { target.reader.as_deref().unwrap_or("card") };
    Verification { simulated: is_virtual, ..verification(reader, nobody().into(), None, finding) }
}

fn trace_of(card: &Card) -> Trace {
    let exchange = |apdu: &Traffic| tagvouch_auth::Exchange {
        sent_bytes: apdu.sent,
        received_bytes: apdu.received,
        ..Default::default()
    };
    let Usage { time, modelled, .. } = card.usage();
    Trace {
        exchanges: card.traffic().iter().map(exchange).collect(),
        backend: BackendWork { look_ups: 1, ..BackendWork::default() },
        via: Some(Via::Apdu),
        card_time: Some(CardTime { time, is_modelled: modelled }),
        ..Trace::default()
    }
}
