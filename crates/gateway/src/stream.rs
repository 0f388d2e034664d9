//! The one event loop: it passes verdicts to the sinks, ends visits, and gathers the news.

use std::collections::VecDeque;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use tagvouch_delivery::Delivery;
use tagvouch_link::{Address, Monitor};
use tagvouch_model::Verification;
use tagvouch_reader::{Change, Counters, Notice, Presence, Present, Reads, Run, Stopper, Summary};
use tokio::time::{Instant, sleep_until};

use crate::makers::Makers;
use crate::sinks::{Ending, Sinks};
use crate::{Error, ReaderFailure, Simulation};

/// How often visits are ended, and the certificates and the sinks are asked for news.
const TICK: Duration = Duration::from_millis(200);

type Pending<T> = Option<Pin<Box<dyn Future<Output = T> + Send>>>;

/// Readers at work, as a stream of [`Event`]s.
///
/// A program that falls behind loses nothing: the readers' links are left unread meanwhile, though
/// their keepalives are still answered. To end it, [stop](Self::stopper) it and take its events
/// until there are no more. Dropping it stops the readers too, but waits for nothing.
pub struct Gateway {
    run: Run,
    parts: Parts,
    next_tick: Instant,
    /// The first reader to fail, and whether an event has said so.
    failure: Option<(ReaderFailure, bool)>,
    undelivered: Option<Error>,
    /// These two are kept here so that [`next`](Self::next) can be cancelled.
    submitting: Pending<Vec<Verification>>,
    draining: Pending<Ending>,
}

/// What a gateway has beside its readers.
#[derive(Default)]
pub(crate) struct Parts {
    pub(crate) ready: VecDeque<Event>,
    pub(crate) presence: Option<Presence>,
    pub(crate) certificates: Vec<Monitor>,
    pub(crate) makers: Option<Arc<Makers>>,
    pub(crate) delivery: Option<Arc<Delivery>>,
    /// Set if the outbox is this gateway's own, to watch and to drain.
    pub(crate) sinks: Option<Sinks>,
    pub(crate) simulations: Vec<Arc<dyn Simulation>>,
    pub(crate) listening: Option<Address>,
}

/// What a [`Gateway`] yields. Results come in batches, each from one reader and in its order.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event {
    /// Verdicts. The outbox has them already, if there are sinks.
    Verifications(Vec<Verification>),
    /// An inventory's tag reports.
    Reads(Reads),
    /// Arrivals and departures.
    Changes(Vec<Change>),
    /// News of the reader with this name: it has started, is being dialled again, or warns.
    Reader(Arc<str>, Notice),
    /// One reader's counts, when it has ended.
    Finished(Summary),
    /// A reader has been given up, while the rest go on.
    Failed(ReaderFailure),
    /// News of a sink.
    Sink(tagvouch_delivery::Notice),
    /// A warning about a certificate, such as that it will soon expire.
    Certificate(String),
    /// A maker's verifier cannot be reached, or answers again.
    Maker(String),
    /// The registry is empty, so every tag will be unknown.
    NothingEnrolled,
}

impl Gateway {
    pub(crate) fn new(run: Run, parts: Parts) -> Self {
        let mut gateway = Self {
            run,
            parts,
            next_tick: Instant::now(),
            failure: None,
            undelivered: None,
            submitting: None,
            draining: None,
        };
        gateway.tick(false);
        gateway
    }

    /// The next event, or `None` once every reader has ended and the sinks have had up to 10 s to
    /// catch up. It is safe to cancel.
    ///
    /// # Errors
    ///
    /// Only the last step fails: if verdicts have not reached a sink, or else if a reader never
    /// started or could not go on.
    pub async fn next(&mut self) -> Result<Option<Event>, Error> {
        loop {
            if let Some(submitting) = &mut self.submitting {
                let batch = submitting.await;
                self.submitting = None;
                return Ok(Some(Event::Verifications(batch)));
            }
            if let Some(event) = self.parts.ready.pop_front() {
                return Ok(Some(event));
            }
            if let Some(draining) = &mut self.draining {
                let Ending { notices, outcome } = draining.await;
                self.draining = None;
                self.parts.ready.extend(notices.into_iter().map(Event::Sink));
                self.undelivered = outcome.err();
                if self.undelivered.is_some() {
                    self.tell_failure();
                }
                continue;
            }
            // A service's readers have nothing to do on a tick, and there may be thousands.
            let has_ticks = !self.parts.certificates.is_empty();
            let received = tokio::select! {
                biased;
                event = self.run.next() => event,
                () = sleep_until(self.next_tick), if has_ticks => {
                    self.tick(true);
                    continue;
                }
            };
            let Some(event) = received else {
                let Some(sinks) = self.parts.sinks.take() else { return self.outcome() };
                self.draining = Some(Box::pin(sinks.drain()));
                continue;
            };
            self.handle(event);
            if has_ticks && self.next_tick <= Instant::now() {
                self.tick(false);
            }
        }
    }

    /// A handle that stops the readers, from any thread.
    pub fn stopper(&self) -> Stopper {
        self.run.stopper()
    }

    /// Counts that grow while the readers work.
    pub fn counters(&self) -> Arc<Counters> {
        self.run.counters()
    }

    /// Where readers may dial in, with the real port.
    pub fn listening(&self) -> Option<&Address> {
        self.parts.listening.as_ref()
    }

    /// With [`visits`](crate::Builder::visits), the tags now present, in no particular order.
    pub fn present(&self) -> impl Iterator<Item = &Present> {
        self.parts.presence.iter().flat_map(Presence::tags)
    }

    /// What stands behind its `virtual:` readers.
    pub fn simulations(&self) -> &[Arc<dyn Simulation>] {
        &self.parts.simulations
    }

    fn handle(&mut self, event: tagvouch_reader::Event) {
        use tagvouch_reader::Event::{Finished, Notice, Reads, Verifications};
        let Parts { ready, presence, delivery, .. } = &mut self.parts;
        match event {
            Verifications(batch) => match delivery.clone() {
                Some(delivery) => {
                    self.submitting = Some(Box::pin(async move {
                        delivery.submit(&batch).await;
                        batch
                    }));
                }
                None => ready.push_back(Event::Verifications(batch)),
            },
            Reads(reads) => match presence {
                Some(presence) => {
                    let mut changes = Vec::new();
                    reads.iter().for_each(|read| presence.handle(read, &mut changes));
                    ready.extend((!changes.is_empty()).then_some(Event::Changes(changes)));
                }
                None => ready.push_back(Event::Reads(reads)),
            },
            Notice(reader, notice) => ready.push_back(Event::Reader(reader, notice)),
            Finished(summary, error) => {
                let reader = summary.reader.clone();
                ready.push_back(Event::Finished(summary));
                let Some(cause) = error.map(Arc::new) else { return };
                let failure = ReaderFailure { reader, cause };
                if self.failure.is_some() {
                    ready.push_back(Event::Failed(failure));
                } else {
                    self.failure = Some((failure, false));
                    self.next_tick = Instant::now() + TICK;
                }
            }
        }
    }

    /// `is_idle` says that no event is waiting.
    fn tick(&mut self, is_idle: bool) {
        self.next_tick = Instant::now() + TICK;
        self.tell_failure();
        let Parts { ready, presence, certificates, makers, sinks, .. } = &mut self.parts;
        // A dialer and a listener may share a file.
        let mut warnings =
            Vec::from_iter(certificates.iter_mut().filter_map(Monitor::news).flatten());
        warnings.sort();
        warnings.dedup();
        ready.extend(warnings.into_iter().map(Event::Certificate));
        ready.extend(makers.iter().flat_map(|makers| makers.news()).map(Event::Maker));
        ready.extend(sinks.iter_mut().flat_map(Sinks::news).map(Event::Sink));
        if let Some(presence) = presence {
            let mut changes = Vec::new();
            presence.expire(is_idle, &mut changes);
            ready.extend((!changes.is_empty()).then_some(Event::Changes(changes)));
        }
    }

    /// The first failure is the last step's error. It gets an event too if the gateway outlives it,
    /// since the other readers may go on for days.
    fn tell_failure(&mut self) {
        if let Some((failure, is_told @ false)) = &mut self.failure {
            *is_told = true;
            self.parts.ready.push_back(Event::Failed(failure.clone()));
        }
    }

    fn outcome(&mut self) -> Result<Option<Event>, Error> {
        let failure = self.failure.take().map(|(failure, _)| Error::Reader(failure));
        self.undelivered.take().or(failure).map_or(Ok(None), Err)
    }
}

impl fmt::Debug for Gateway {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gateway").field("run", &self.run).finish_non_exhaustive()
    }
}
