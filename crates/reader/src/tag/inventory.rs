//! One short inventory, with or without an AccessSpec.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tagvouch_gen2::Epc;
use tagvouch_llrp::client::{Access, Capabilities, Event, Radio};
use tagvouch_llrp::report::TagReport;
use tagvouch_llrp::types::{AddAccessSpec, DeleteAccessSpec, EnableAccessSpec};

use super::Timing;
use crate::connection::until;
use crate::own_specs::ACCESS_SPEC_IDS;
use crate::{Connection, Error, RO_SPEC_ID};

/// Whether to go on after a report and, if so, any new length of time from now.
pub(super) type Next = ControlFlow<(), Option<Duration>>;

pub(super) struct Inventory<'a> {
    pub(super) reader: &'a Capabilities,
    pub(super) radio: &'a Radio,
    pub(super) access: Option<Access>,
    pub(super) timeout: Duration,
}

impl Inventory<'_> {
    /// Shows `visit` each report, or each of the access if there is one, until it breaks off or
    /// the time is up.
    pub(super) async fn run(
        self,
        connection: &mut Connection,
        mut visit: impl FnMut(Epc, &TagReport<'_>) -> Next,
    ) -> Result<Timing, Error> {
        let spec = self.radio.ro_spec(RO_SPEC_ID, self.reader)?;
        let mut timing = Timing::default();
        let id = self.access.as_ref().map(|_| connection.next_spec_id());
        if let Some((access, id)) = self.access.zip(id) {
            let asked = Instant::now();
            connection.request(AddAccessSpec::new(access.spec(id))).await?;
            timing.round_trip = asked.elapsed();
        }
        let watched = async {
            if let Some(id) = id {
                connection.request(EnableAccessSpec::new(id)).await?;
            }
            let started = Instant::now();
            connection.start(spec).await?;
            let mut deadline = Instant::now() + self.timeout;
            while Instant::now() < deadline {
                let event = tokio::select! {
                    event = connection.next_event() => event?,
                    () = until(Some(deadline)) => break,
                };
                let Event::Report(report) = event else { continue };
                timing.operation = started.elapsed();
                for tag in
                    report.tags().flatten().filter(|tag| id.is_none() || tag.access_spec_id == id)
                {
                    match Epc::new(tag.epc).map(|epc| visit(epc, &tag)) {
                        Ok(ControlFlow::Break(())) => return Ok(()),
                        Ok(ControlFlow::Continue(Some(more))) => deadline = Instant::now() + more,
                        _ => {}
                    }
                }
            }
            Ok::<(), Error>(())
        };
        let watched = watched.await;
        if !watched.as_ref().is_err_and(Error::ends_link) {
            connection.attempt(DeleteAccessSpec::new(0)).await?;
            connection.stop(RO_SPEC_ID).await?;
        }
        watched.map(|()| timing)
    }
}

impl Connection {
    /// The first is random, so that a report from an earlier link does not pass for an answer.
    fn next_spec_id(&mut self) -> u32 {
        let next = self.last_spec_id.map(|last| last + 1).filter(|id| ACCESS_SPEC_IDS.contains(id));
        *self.last_spec_id.insert(next.unwrap_or_else(|| rand::random_range(ACCESS_SPEC_IDS)))
    }
}
