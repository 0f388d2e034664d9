//! What one reader's run does with what the reader says.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime};

use tagvouch_gen2::Epc;
use tagvouch_llrp::client::{self, Client, Radio};
use tagvouch_llrp::report::Report;
use tagvouch_llrp::types::{AntennaEventType, ReaderEventNotificationData};
use tagvouch_text::safe::for_terminal;
use tokio::sync::mpsc::Permit;
use tokio::sync::watch;

use super::alarms::Alarms;
use tokio::sync::broadcast;

use super::{Beside, Counters, Event, Notice, PortalWiring, Shared, Summary, Witness};
use crate::{AirLoad, Connection, Driver, Error, Expected, Reads, Setup};

/// With this much output waiting for the consumer, the link is left unread.
const BACKLOG_BYTES: usize = 512 << 10;
const BACKLOG_VERDICTS: usize = 4096;
/// A reader that complains without end is not worth the memory.
const BACKLOG_NOTICES: usize = 64;
/// How often an operator is told that the air still cannot keep up.
const OVERLOAD_REMINDER: Duration = Duration::from_secs(60);
const WITNESS_PERIOD: Duration = Duration::from_millis(500);

pub(super) struct Job {
    pub(super) driver: Option<Box<Driver>>,
    pub(super) summary: Summary,
    pub(super) alarms: Alarms,
    pub(super) portal: Option<PortalWiring>,
    witness: Option<Arc<dyn Witness>>,
    pub(super) pulses: Option<broadcast::Sender<(u16, Duration)>>,
    witness_told: Instant,
    /// How many of the verdicts that wait the portal has heard of.
    observed: usize,
    expected: Option<watch::Receiver<Arc<Expected>>>,
    counters: Arc<Counters>,
    radio: Radio,
    yields_unwanted: bool,
    /// An inventory's reads that are not yet taken, in batches of about [`BACKLOG_BYTES`] at most.
    reads: VecDeque<Reads>,
    last_batch_len: usize,
    notices: VecDeque<Notice>,
    load: AirLoad,
    overload_told: Option<Instant>,
}

impl Job {
    pub(super) fn new((reader, simulated): (Arc<str>, bool), shared: &Shared) -> Self {
        let driver = shared.verify.as_ref().map(|(registry, options)| {
            let (name, radio, proven) =
                (reader.clone(), &shared.options.radio, shared.beside.proven.clone());
            let (registry, makers) = (registry.as_ref(), shared.beside.makers.clone());
            let setup = Setup { name, simulated, registry, makers, options, radio, proven };
            let mut driver = Driver::new(setup, Instant::now(), rand::make_rng());
            shared.beside.portal.iter().for_each(|portal| driver.serve_portal(portal.gap));
            driver
        });
        let Beside { mut expected, portal, witness, pulses, .. } = shared.beside.clone();
        expected.iter_mut().for_each(watch::Receiver::mark_changed);
        let lamps = portal.as_ref().map_or(&[][..], |portal| &portal.lamps);
        Self {
            driver: driver.map(Box::new),
            summary: Summary { reader, ..Summary::default() },
            alarms: Alarms::new(&shared.options.alarms, lamps),
            portal,
            witness,
            pulses,
            witness_told: Instant::now(),
            observed: 0,
            expected,
            counters: shared.counters.clone(),
            radio: shared.options.radio.clone(),
            yields_unwanted: shared.options.yields_unwanted,
            reads: VecDeque::new(),
            last_batch_len: 0,
            notices: VecDeque::new(),
            load: AirLoad::default(),
            overload_told: None,
        }
    }

    pub(super) fn notify(&mut self, notice: Notice) {
        if self.notices.len() < BACKLOG_NOTICES {
            self.notices.push_back(notice);
        }
    }

    pub(super) fn warn(&mut self, warning: impl Into<Option<String>>) {
        warning.into().into_iter().for_each(|warning| self.notify(Notice::Warning(warning)));
    }

    /// Takes up what the verifier has to tell the operator.
    pub(super) fn collect_warnings(&mut self) {
        let warnings = self.driver.as_deref_mut().map(Driver::take_warnings);
        warnings.into_iter().flatten().for_each(|warning| self.warn(warning));
    }

    /// Moves a verification on, and has `client` send its requests.
    pub(super) fn advance(
        &mut self,
        now: Instant,
        client: Option<&mut Client>,
    ) -> Result<(), Error> {
        let Some(driver) = &mut self.driver else { return Ok(()) };
        if let Some(expected) = self.expected.as_mut().map(watch::Receiver::borrow_and_update)
            && expected.has_changed()
        {
            driver.expect(expected.clone());
        }
        if let Some(witness) =
            self.witness.as_ref().filter(|_| now >= self.witness_told + WITNESS_PERIOD)
        {
            let (since, time) = (std::mem::replace(&mut self.witness_told, now), SystemTime::now());
            let mut present = driver.passed(since).map(|(epc, seen)| (epc, time - seen.elapsed()));
            witness.handle_present(&mut present);
        }
        let advanced = driver.advance(now, SystemTime::now(), client);
        let load = driver.load();
        self.tell_portal();
        self.collect_warnings();
        if std::mem::replace(&mut self.load, load) != load {
            *self.counters.air.lock() = load;
        }
        if load.is_overloaded
            && self.overload_told.is_none_or(|told| now - told > OVERLOAD_REMINDER)
        {
            self.overload_told = Some(now);
            self.warn(load.to_string());
        }
        advanced
    }

    /// Passes on the reads and the verdicts that the portal has not heard of.
    fn tell_portal(&mut self) {
        let Some((portal, driver)) = self.portal.as_ref().zip(self.driver.as_mut()) else { return };
        let (seen, verdicts) = (driver.take_seen(), driver.backlog());
        let verdicts = &verdicts[std::mem::replace(&mut self.observed, verdicts.len())..];
        if !seen.is_empty() || !verdicts.is_empty() {
            portal.observer.handle_tags(&seen, verdicts);
        }
    }

    pub(super) fn tell_portal_of_link(&self, is_up: bool) {
        self.portal.iter().for_each(|portal| portal.observer.handle_link(is_up));
    }

    fn handle_notification(&mut self, data: &ReaderEventNotificationData) {
        if let Some((portal, event)) = self.portal.as_ref().zip(data.gpi_event.as_ref())
            && portal.input == Some(event.gpi_port_number)
        {
            portal.observer.handle_input(event.gpi_event);
        }
        self.warn(complaint(data));
    }

    /// Counts the messages that the connection has dropped since the last call.
    pub(super) fn count_dropped(&mut self, connection: &mut Connection) {
        let dropped = std::mem::take(&mut connection.dropped_events);
        if dropped > 0 {
            self.summary.dropped += dropped;
            self.counters.dropped.fetch_add(dropped, Relaxed);
            self.warn(format!(
                "dropped {dropped} messages that the reader sent in place of a reply"
            ));
        }
    }

    /// Handles the events that arrived together, in their order.
    pub(super) fn handle(
        &mut self,
        events: impl Iterator<Item = client::Event>,
    ) -> Result<(), Error> {
        let clocks = (Instant::now(), SystemTime::now());
        let mut reports = Vec::new();
        for event in events {
            match event {
                client::Event::Report(report) => reports.push(report),
                client::Event::Reply(id, reply) => {
                    self.handle_reports(clocks, std::mem::take(&mut reports))?;
                    let reply = reply.map(|message| message.body).map_err(Error::BadReply);
                    self.driver
                        .as_mut()
                        .map_or(Ok(()), |it| it.handle_reply(clocks.0, id, reply))?;
                }
                client::Event::Notification(data) => {
                    self.handle_reports(clocks, std::mem::take(&mut reports))?;
                    self.handle_notification(&data);
                }
                client::Event::Malformed(error) => self.count_malformed(&error),
                _ => {}
            }
        }
        let handled = self.handle_reports(clocks, reports);
        self.summary.busy += clocks.0.elapsed();
        handled
    }

    fn handle_reports(
        &mut self,
        (now, time): (Instant, SystemTime),
        reports: Vec<Report>,
    ) -> Result<(), Error> {
        if reports.is_empty() {
            return Ok(());
        }
        let before = self.summary.reads;
        let mut handled = Ok(());
        if let Some(mut driver) = self.driver.take() {
            let tags = reports.iter().flat_map(Report::tags).filter_map(|tag| {
                let tag = tag.map_err(|error| self.count_malformed(&error)).ok()?;
                let epc = Epc::new(tag.epc).map_err(|error| self.count_malformed(&error)).ok()?;
                self.summary.reads += u64::from(self.radio.wants(tag.epc));
                Some((epc, tag))
            });
            handled = driver.handle_tags(now, time, tags);
            self.driver = Some(driver);
            self.tell_portal();
        } else {
            reports.iter().for_each(|report| self.keep(time, report));
        }
        self.counters.reads.fetch_add(self.summary.reads - before, Relaxed);
        handled
    }

    fn keep(&mut self, time: SystemTime, report: &Report) {
        for tag in report.tags() {
            match tag {
                Ok(tag) if self.radio.wants(tag.epc) => {
                    self.summary.reads += 1;
                    self.open_batch().push(time, &tag);
                }
                Ok(tag) if self.yields_unwanted => self.open_batch().push(time, &tag),
                Ok(_) => {}
                Err(error) => self.count_malformed(&error),
            }
        }
    }

    #[inline]
    fn open_batch(&mut self) -> &mut Reads {
        if self.reads.back().is_none_or(|batch| batch.weight() >= BACKLOG_BYTES) {
            self.reads.push_back(Reads::new(self.summary.reader.clone(), self.last_batch_len));
        }
        self.reads.back_mut().expect("there was one, or it was just added")
    }

    fn count_malformed(&mut self, error: &dyn std::fmt::Display) {
        self.summary.malformed += 1;
        self.counters.malformed.fetch_add(1, Relaxed);
        if self.summary.malformed == 1 {
            self.warn(format!(
                "passing over a malformed report or message, and counting any others: {error}"
            ));
        }
    }

    pub(super) fn has_output(&self) -> bool {
        !self.notices.is_empty() || !self.reads.is_empty() || self.verdicts() > 0
    }

    pub(super) fn is_backed_up(&self) -> bool {
        self.reads.front().is_some_and(|batch| batch.weight() >= BACKLOG_BYTES)
            || self.verdicts() >= BACKLOG_VERDICTS
    }

    fn verdicts(&self) -> usize {
        self.driver.as_deref().map_or(0, |driver| driver.backlog().len())
    }

    pub(super) fn deliver(&mut self, permit: Permit<'_, Event>) {
        if let Some(event) = self.take_output() {
            permit.send(event);
        }
    }

    pub(super) fn take_output(&mut self) -> Option<Event> {
        let reader = self.summary.reader.clone();
        if let Some(notice) = self.notices.pop_front() {
            return Some(Event::Notice(reader, notice));
        }
        self.tell_portal();
        if let Some(driver) = &mut self.driver {
            let batch = driver.take_verdicts();
            self.observed = 0;
            self.alarms.handle_verdicts(&batch);
            return (!batch.is_empty()).then_some(Event::Verifications(batch));
        }
        let batch = self.reads.pop_front()?;
        self.last_batch_len = batch.iter().len();
        Some(Event::Reads(batch))
    }
}

/// The part of a reader's event that an operator should hear of.
fn complaint(data: &ReaderEventNotificationData) -> Option<String> {
    if data.report_buffer_overflow_error_event.is_some() {
        return Some("the reader's report buffer overflowed, so it has lost reads".into());
    }
    if let Some(exception) = &data.reader_exception_event {
        return Some(format!("the reader reports: {}", for_terminal(&exception.message)));
    }
    if data.connection_attempt_event.is_some() {
        return Some("another client tried to connect, and was turned away".into());
    }
    let antenna = data.antenna_event.as_ref()?;
    let unplugged = antenna.event_type == AntennaEventType::ANTENNA_DISCONNECTED;
    unplugged.then(|| format!("antenna {} is disconnected", antenna.antenna_id))
}
