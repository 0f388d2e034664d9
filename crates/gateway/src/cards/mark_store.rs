//! Reading and moving an enrolled card's mark in the registry.
//!
//! A virtual card may be the dump of a real one, so its changes move a mark of their own. No real
//! card is ever compared with that.

use tagvouch_auth::Backend;
use tagvouch_card::Card;
use tagvouch_gen2::Epc;
use tagvouch_registry::Registry;

use super::mark::{Issued, Mark, Marks};
use super::{Error, id_of};

/// The place of one card's mark.
#[derive(Clone, Copy)]
pub(super) struct MarkStore<'a> {
    registry: &'a Registry,
    epc: Epc,
    is_simulated: bool,
}

impl<'a> MarkStore<'a> {
    pub(super) fn of(card: &Card, registry: &'a Registry) -> Self {
        Self { registry, epc: *id_of(card).epc(), is_simulated: card.is_simulated() }
    }

    pub(super) fn real(registry: &'a Registry, epc: Epc) -> Self {
        Self { registry, epc, is_simulated: false }
    }

    /// The mark that the card must not be behind.
    pub(super) fn last(&self) -> Result<Option<Mark>, Error> {
        Ok(self.last_of(self.load()?))
    }

    /// A real change goes past virtual ones too, or their images could be put back on the card.
    pub(super) fn highest_counter(&self) -> Result<u32, Error> {
        let Marks { real, simulated, .. } = self.load()?;
        Ok(real.into_iter().chain(simulated).map(|mark| mark.counter).max().unwrap_or(0))
    }

    /// Refuses a state that was read from the card, if it has been superseded. The site catches up
    /// with a real card that is ahead, while reading a virtual one leaves the site as it is.
    pub(super) fn notice(&self, mark: Mark) -> Result<(), Error> {
        if self.is_simulated { mark.following(self.last()?).map(drop) } else { self.confirm(mark) }
    }

    /// Moves the mark up to this one, unless this one has been superseded.
    pub(super) fn confirm(&self, mark: Mark) -> Result<(), Error> {
        self.update(|last| mark.following(last))?
    }

    /// `known` is the mark as it was last read.
    pub(super) fn set_rewriting(&self, known: Mark, is_rewriting: bool) -> Result<(), Error> {
        self.update(|last| Ok(Mark { is_rewriting, ..last.unwrap_or(known) }))?
    }

    pub(super) fn issued(&self) -> Result<Issued, Error> {
        Ok(self.load()?.issued)
    }

    pub(super) fn set_issued(&self, next: impl Fn(Issued) -> Issued) -> Result<(), Error> {
        self.replace(|marks| Ok(Marks { issued: next(marks.issued), ..marks }))?
    }

    fn update<E>(
        &self,
        next: impl Fn(Option<Mark>) -> Result<Mark, E>,
    ) -> Result<Result<(), E>, Error> {
        self.replace(|old| {
            let (last, mark) = (self.last_of(old), next(self.last_of(old))?);
            Ok(if Some(mark) == last { old } else { self.moved(old, mark) })
        })
    }

    /// Replaces the state with what `next` makes of it, even while other processes do the same.
    pub(super) fn replace<E>(
        &self,
        next: impl Fn(Marks) -> Result<Marks, E>,
    ) -> Result<Result<(), E>, Error> {
        loop {
            let tag = self.registry.view()?.enrolled(&self.epc)?;
            let tag = tag.ok_or_else(|| tagvouch_registry::Error::NotEnrolled(vec![self.epc]))?;
            let old = Marks::parse(tag.state())?;
            let new = match next(old) {
                Ok(new) if new == old => return Ok(Ok(())),
                Ok(new) => new,
                Err(refusal) => return Ok(Err(refusal)),
            };
            if self.registry.backend().store(&tag, &new.to_bytes()).map_err(Error::Counter)? {
                return Ok(Ok(()));
            }
        }
    }

    fn load(&self) -> Result<Marks, Error> {
        let tag = self.registry.view()?.enrolled(&self.epc)?;
        Marks::parse(tag.as_ref().map_or(&[], |tag| tag.state()))
    }

    fn last_of(&self, marks: Marks) -> Option<Mark> {
        if self.is_simulated { marks.simulated.or(marks.real) } else { marks.real }
    }

    fn moved(&self, marks: Marks, mark: Mark) -> Marks {
        if self.is_simulated {
            return Marks { simulated: Some(mark), ..marks };
        }
        let still_ahead = marks.simulated.filter(|simulated| simulated.counter > mark.counter);
        Marks { real: Some(mark), simulated: still_ahead, ..marks }
    }
}
