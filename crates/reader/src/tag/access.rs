//! Runs one AccessSpec during one short inventory.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tagvouch_gen2::{Bank, Epc};
use tagvouch_llrp::client::{Access, Event, Operation, Target};
use tagvouch_llrp::report::{Failure, TagReport};
use tagvouch_llrp::types::{AddAccessSpec, DeleteAccessSpec, EnableAccessSpec};

use super::{Tag, TagError};
use crate::connection::until;
use crate::{Error, RO_SPEC_ID};

/// How often an operation is tried when its reply is lost.
pub(super) const ATTEMPTS: usize = 8;
/// How long after the first matching tag to keep looking for a second.
const LINGER: Duration = Duration::from_millis(250);
/// A TID is read in pieces, since a read past its end brings nothing at all.
const TID_PIECES: [(u16, u16); 3] = [(0, 2), (2, 2), (4, 2)];

/// A physical tag, as far as it can be told from others.
#[derive(Debug, Clone)]
pub(super) struct Chip {
    pub(super) epc: Epc,
    pub(super) tid: Vec<u8>,
    /// Whether `tid` ended where the chip's does, or at 96 bits, and not at a lost reply.
    pub(super) tid_is_whole: bool,
}

impl Chip {
    /// The first 32 bits of a TID name only the maker and the model.
    pub(super) fn has_serial(&self) -> bool {
        self.tid_is_whole && self.tid.len() > 4
    }

    fn may_be(&self, other: &Self) -> bool {
        self.epc == other.epc && self.tid.iter().zip(&other.tid).all(|(a, b)| a == b)
    }
}

/// Whether another try could go otherwise.
pub(super) fn may_pass(failure: Failure) -> bool {
    matches!(failure, Failure::NoReply | Failure::Reader | Failure::LowPower | Failure::Incomplete)
}

/// The data of all results together, and the failure that ended them, if one did.
fn gather(tag: &TagReport<'_>) -> (Vec<u8>, Option<Failure>) {
    let data = tag.results().map_while(|result| result.outcome.ok()).flatten().copied().collect();
    (data, tag.results().find_map(|result| result.outcome.err()))
}

impl Tag<'_> {
    /// Every distinct chip that matches `target`.
    pub(super) async fn survey(&mut self, target: Target) -> Result<Vec<Chip>, Error> {
        let pieces =
            TID_PIECES.map(|(start, words)| Operation::Read { bank: Bank::Tid, start, words });
        let mut chips: Vec<Chip> = Vec::new();
        self.inventory(Access::new(target, pieces.into()), |epc, tag| {
            let (tid, failure) = gather(tag);
            let seen = Chip { epc, tid, tid_is_whole: !failure.is_some_and(may_pass) };
            match chips.iter_mut().find(|chip| chip.may_be(&seen)) {
                Some(chip) if seen.tid_is_whole || seen.tid.len() > chip.tid.len() => *chip = seen,
                Some(_) => {}
                None => chips.push(seen),
            }
            let settled = chips.iter().all(|chip| chip.tid_is_whole);
            ControlFlow::Continue(settled.then_some(LINGER))
        })
        .await?;
        Ok(chips)
    }

    /// Runs `operations` until they succeed or cannot, and returns what they read.
    pub(super) async fn perform(
        &mut self,
        action: &str,
        operations: Vec<Operation>,
    ) -> Result<Vec<u8>, TagError> {
        let mut attempts = 1..ATTEMPTS;
        loop {
            match self
                .attempt(operations.clone())
                .await?
                .ok_or(TagError::NotFound(self.chip.epc))?
            {
                Ok(data) => return Ok(data),
                Err(failure) if may_pass(failure) && attempts.next().is_some() => {
                    self.timing.failures += 1;
                }
                Err(failure) => return Err(TagError::Failed { action: action.into(), failure }),
            }
        }
    }

    /// Runs `operations` once. `None` means that the tag was not seen.
    pub(super) async fn attempt(
        &mut self,
        operations: Vec<Operation>,
    ) -> Result<Option<Result<Vec<u8>, Failure>>, Error> {
        let count = operations.len();
        let mut access = Access::new(self.target(), operations);
        access.password = self.selection.password;
        access.once = true;
        let mut outcome = None;
        self.inventory(access, |_, tag| {
            let (data, failure) = gather(tag);
            let missing = (tag.results().count() < count).then_some(Failure::Incomplete);
            outcome = Some(failure.or(missing).map_or(Ok(data), Err));
            ControlFlow::Break(())
        })
        .await?;
        Ok(outcome)
    }

    /// Shows `visit` each report of `access`, until it breaks off, the time that it allows is up, or
    /// the selection's timeout is.
    async fn inventory(
        &mut self,
        access: Access,
        mut visit: impl FnMut(Epc, &TagReport<'_>) -> ControlFlow<(), Option<Duration>>,
    ) -> Result<(), Error> {
        let mut radio = self.selection.radio.clone();
        if let Target::Epc(epc) | Target::EpcAnd(epc, ..) = access.target {
            radio.filters = vec![epc.into()];
        }
        let spec = radio.ro_spec(RO_SPEC_ID, &self.reader)?;
        self.last_spec_id += 1;
        let id = self.last_spec_id;
        let asked = Instant::now();
        self.connection.request(AddAccessSpec::new(access.spec(id))).await?;
        self.timing.round_trip = asked.elapsed();
        let watched = async {
            self.connection.request(EnableAccessSpec::new(id)).await?;
            let started = Instant::now();
            self.connection.start(spec).await?;
            let mut deadline = Instant::now() + self.selection.timeout;
            while Instant::now() < deadline {
                let event = tokio::select! {
                    event = self.connection.next_event() => event?,
                    () = until(Some(deadline)) => break,
                };
                let Event::Report(report) = event else { continue };
                self.timing.operation = started.elapsed();
                for tag in report.tags().flatten().filter(|tag| tag.access_spec_id == Some(id)) {
                    match Epc::new(tag.epc).map(|epc| visit(epc, &tag)) {
                        Ok(ControlFlow::Break(())) => return Ok(()),
                        Ok(ControlFlow::Continue(Some(more))) => {
                            deadline = deadline.min(Instant::now() + more)
                        }
                        _ => {}
                    }
                }
            }
            Ok::<(), Error>(())
        };
        let watched = watched.await;
        if !watched.as_ref().is_err_and(Error::ends_link) {
            self.connection.attempt(DeleteAccessSpec::new(0)).await?;
            self.connection.stop(RO_SPEC_ID).await?;
        }
        watched
    }
}
