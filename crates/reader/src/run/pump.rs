//! The steady state of a link: requests out, reports in, events to the consumer.

use std::time::{Duration, Instant};

use tagvouch_link::Link;
use tagvouch_llrp::client;
use tagvouch_llrp::types::GetReport;
use tokio::sync::{broadcast, mpsc, watch};

use super::job::Job;
use super::supervisor::Supervisor;
use crate::connection::{accepted, until};
use crate::control::output_levels;
use crate::{Connection, Driver, Error};

/// After this much work a reader gives way, so that one which floods delays no other.
const TIME_SLICE: Duration = Duration::from_millis(1);

/// The request that sets an output, while its reply is awaited: the message's ID and the port.
type AwaitedAlarm = Option<(u32, u16)>;

impl Supervisor {
    /// `Ok` means that the run has ended.
    pub(super) async fn pump(
        &mut self,
        connection: &mut Connection,
        report_poll: Option<Duration>,
    ) -> Result<(), Error> {
        let mut next_poll = report_poll.map(|period| Instant::now() + period);
        let deaf_period =
            self.shared.options.keepalive.unwrap_or(Duration::MAX).min(Duration::from_secs(1));
        let mut awaited: AwaitedAlarm = None;
        let mut next_ack = Instant::now() + deaf_period;
        let mut slice_end = self.job.summary.busy + TIME_SLICE;
        self.job.alarms.handle_link();
        self.job.count_dropped(connection);
        let mut lit = self.job.portal.as_ref().map(|portal| portal.lit.clone());
        let mut pulses = self.job.pulses.as_ref().map(broadcast::Sender::subscribe);
        let mut was_deaf = true;
        loop {
            if self.job.summary.busy >= slice_end {
                slice_end = self.job.summary.busy + TIME_SLICE;
                tokio::task::yield_now().await;
            }
            let now = Instant::now();
            if self.end.is_some_and(|end| end <= now) {
                return Ok(());
            }
            if next_poll.is_some_and(|due| due <= now) {
                connection.client.send(now, GetReport::default())?;
                next_poll = report_poll.map(|period| now + period);
            }
            self.job.alarms.lit = lit.as_mut().and_then(|lit| *lit.borrow_and_update());
            let requests_due = send_requests(&mut self.job, now, connection, &mut awaited)?;
            let deaf = self.job.is_backed_up();
            if std::mem::replace(&mut was_deaf, deaf) != deaf {
                self.job.tell_portal_of_link(!deaf);
            }
            if !deaf {
                next_ack = now + deaf_period;
            } else if next_ack <= now {
                connection.stay_deaf().await?;
                next_ack = now + deaf_period;
            }
            let timers = [self.end, next_poll, requests_due, deaf.then_some(next_ack)];
            tokio::select! {
                biased;
                () = self.shared.stop.cancelled() => return Ok(()),
                permit = self.shared.events.reserve(), if self.job.has_output() => match permit {
                    Ok(permit) => self.job.deliver(permit),
                    Err(_) => return Ok(()),
                },
                Some(link) = next_call(&mut self.calls) => {
                    self.next_call = Some(link);
                    return Err(Error::Superseded);
                }
                Some(()) = lamp_change(&mut lit) => {}
                Some((port, duration)) = next_pulse(&mut pulses) => self.job.alarms.pulse(port, duration),
                event = connection.next_event(), if !deaf => {
                    handle_burst(&mut self.job, event?, connection, &mut awaited)?;
                }
                () = until(timers.into_iter().flatten().min()) => {}
            }
        }
    }
}

async fn next_call(calls: &mut Option<mpsc::Receiver<Link>>) -> Option<Link> {
    calls.as_mut()?.recv().await
}

async fn next_pulse(
    pulses: &mut Option<broadcast::Receiver<(u16, Duration)>>,
) -> Option<(u16, Duration)> {
    let pulses = pulses.as_mut()?;
    // Those that were missed in a burst were for the same outputs.
    match pulses.recv().await {
        Ok(pulse) => Some(pulse),
        Err(_) => pulses.try_recv().ok(),
    }
}

async fn lamp_change(lit: &mut Option<watch::Receiver<Option<u16>>>) -> Option<()> {
    lit.as_mut()?.changed().await.ok()
}

/// Sends what the verifier and the alarms have to say, and returns when they may have more.
fn send_requests(
    job: &mut Job,
    now: Instant,
    connection: &mut Connection,
    awaited: &mut AwaitedAlarm,
) -> Result<Option<Instant>, Error> {
    job.advance(now, Some(&mut connection.client))?;
    if awaited.is_none()
        && let Some((port, high)) = job.alarms.poll_change(now)
    {
        let id = connection.client.send(now, output_levels(&[(port, high)]))?;
        *awaited = id.map(|id| (id, port));
    }
    let alarms = job.alarms.poll_timeout().filter(|_| awaited.is_none());
    Ok(job.driver.as_deref().map(Driver::poll_timeout).into_iter().chain(alarms).min())
}

/// Handles `first` and every event that arrived with it.
fn handle_burst(
    job: &mut Job,
    first: client::Event,
    connection: &mut Connection,
    awaited: &mut AwaitedAlarm,
) -> Result<(), Error> {
    let (mut warning, mut failure) = (None, None);
    let rest = std::iter::from_fn(|| {
        connection.try_event().map_err(|error| failure = Some(error)).ok()?
    });
    job.handle(std::iter::once(first).chain(rest).filter_map(|event| match (event, *awaited) {
        (client::Event::Reply(id, reply), Some((awaited_id, port))) if id == awaited_id => {
            *awaited = None;
            let reply = reply.map_err(Error::BadReply);
            let refusal = reply.and_then(|reply| accepted("SET_READER_CONFIG", reply.body)).err();
            warning = refusal.map(|refusal| format!("cannot set output {port}: {refusal}"));
            None
        }
        (other, _) => Some(other),
    }))?;
    job.warn(warning);
    failure.map_or(Ok(()), Err)
}
