//! Runs operations on one tag, and tries again when replies are lost.

use std::ops::ControlFlow;
use std::time::Duration;

use tagvouch_gen2::{Bank, Epc};
use tagvouch_llrp::client::{Access, Operation, Target};
use tagvouch_llrp::report::{Failure, TagReport};

use super::found::may_pass;
use super::inventory::{Inventory, Next};
use super::{Found, Tag, TagError, Timing};
use crate::Error;

/// How often an operation is tried when its reply is lost.
pub(super) const ATTEMPTS: usize = 8;
/// How long after the first matching tag to keep looking for a second.
const LINGER: Duration = Duration::from_millis(250);

/// What one operation read, or why it failed.
pub(super) type Outcome = Result<Vec<u8>, Failure>;

impl Tag<'_> {
    /// Every distinct chip that matches `target`.
    pub(super) async fn survey(&mut self, target: Target) -> Result<Vec<Found>, Error> {
        let (mut chips, mut linger) = (Vec::new(), Some(LINGER));
        self.inventory(Access::new(target, Found::read_in_pieces()), |epc, tag| {
            Found::of(epc, tag).join(&mut chips);
            let settled = chips.iter().all(|chip| chip.tid_is_whole);
            ControlFlow::Continue(linger.take_if(|_| settled))
        })
        .await?;
        Ok(chips)
    }

    /// Runs `operations`, from the first each time, until they succeed or cannot. Returns what they read.
    pub(super) async fn perform(
        &mut self,
        action: &str,
        operations: Vec<Operation>,
    ) -> Result<Vec<u8>, TagError> {
        let mut attempts = 1..ATTEMPTS;
        loop {
            let outcomes = self.attempt(&operations).await?;
            let outcomes = outcomes.ok_or(TagError::NotFound(self.chip.epc))?;
            match outcomes.into_iter().collect::<Result<Vec<_>, _>>() {
                Ok(data) => return Ok(data.concat()),
                Err(failure) if may_pass(failure) && attempts.next().is_some() => {
                    self.timing.failures += 1;
                }
                Err(failure) => return Err(TagError::Failed { action: action.into(), failure }),
            }
        }
    }

    /// Runs `operations` in as few inventories as the reader allows, each until the tag answers it.
    /// The outcomes end at the first that the tag refuses.
    pub(super) async fn until_refused(
        &mut self,
        action: &str,
        operations: &[Operation],
    ) -> Result<Vec<Outcome>, TagError> {
        let most = self.reader.most_operations.unwrap_or(usize::MAX);
        let (mut outcomes, mut attempts) = (Vec::new(), 1..ATTEMPTS);
        while let Some(next) = operations[outcomes.len()..].chunks(most).next() {
            let more = self.attempt(next).await?;
            let writes_epc =
                |it: &Operation| matches!(it, Operation::Write { bank: Bank::Epc, .. });
            self.is_epc_changing |= next.iter().any(writes_epc);
            outcomes.extend(more.ok_or(TagError::NotFound(self.chip.epc))?);
            match outcomes.last() {
                Some(&Err(failure)) if !may_pass(failure) => break,
                Some(&Err(failure)) if attempts.next().is_none() => {
                    return Err(TagError::Failed { action: action.into(), failure });
                }
                Some(Err(_)) => drop(outcomes.pop()),
                _ => {}
            }
        }
        Ok(outcomes)
    }

    /// As [`until_refused`](Self::until_refused), but it goes on, to an outcome for each.
    pub(super) async fn try_each(
        &mut self,
        action: &str,
        operations: &[Operation],
    ) -> Result<Vec<Outcome>, TagError> {
        let mut outcomes = Vec::new();
        while outcomes.len() < operations.len() {
            outcomes.extend(self.until_refused(action, &operations[outcomes.len()..]).await?);
        }
        Ok(outcomes)
    }

    /// Runs `operations` once, up to the first failure. `None` means that the tag was not seen.
    pub(super) async fn attempt(
        &mut self,
        operations: &[Operation],
    ) -> Result<Option<Vec<Outcome>>, Error> {
        let mut access = Access::new(self.target(), operations.into());
        access.password = self.selection.password;
        access.once = true;
        let mut seen = None;
        self.inventory(access, |_, tag| {
            let mut results = tag.results().map(|result| result.outcome.map(Vec::from));
            let outcomes: &mut Vec<Outcome> = seen.insert(Vec::new());
            while outcomes.len() < operations.len() && outcomes.last().is_none_or(Result::is_ok) {
                outcomes.push(results.next().unwrap_or(Err(Failure::Incomplete)));
            }
            ControlFlow::Break(())
        })
        .await?;
        Ok(seen)
    }

    async fn inventory(
        &mut self,
        access: Access,
        visit: impl FnMut(Epc, &TagReport<'_>) -> Next,
    ) -> Result<(), Error> {
        let mut radio = self.selection.radio.clone();
        if let Target::Epc(epc) | Target::EpcAnd(epc, ..) = access.target {
            radio.filters = vec![epc.into()];
        }
        let (reader, timeout) = (&self.reader, self.selection.timeout);
        let inventory = Inventory { reader, radio: &radio, access: Some(access), timeout };
        let timing = inventory.run(self.connection, visit).await?;
        self.timing = Timing { failures: self.timing.failures, ..timing };
        Ok(())
    }
}
