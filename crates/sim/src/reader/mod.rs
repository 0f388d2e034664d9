//! The LLRP side. `requests` answers the client, `schedule` decides which ROSpec runs,
//! `inventory` runs it, and `reports` holds what it found until `connection` can send it.

mod access;
mod antenna;
mod capabilities;
mod config;
mod connection;
mod dialect;
mod faults;
mod inventory;
mod operation;
mod refusal;
mod reports;
mod requests;
mod rospec;
mod schedule;
mod sighting;

use std::time::{Duration, SystemTime};

use tagvouch_auth::{Enrolled, Scheme};
use tagvouch_crypto::Key;
use tagvouch_gen2::Epc;
use tagvouch_llrp::types::{
    ConnectionAttemptEvent, ConnectionAttemptStatusType, ConnectionCloseEvent, GpiEvent, Keepalive,
    NotificationEventType, ReaderEventNotification, ReaderEventNotificationData, Timestamp,
    UtcTimestamp,
};

use crate::air::Radio;
use crate::scenario::{Fault, InputChange};
use crate::{Scenario, WorkLog};
use access::AccessSpecs;
use config::Config;
use connection::Connection;
use dialect::Dialect;
use inventory::ActiveRoSpec;
use reports::Reports;
use schedule::Entry;

/// How many slots and timers one call of `handle_timeout` may work through.
const BUDGET: usize = 4096;
/// In real time, the air is simulated in steps of at least this long.
const TICK: Duration = Duration::from_millis(2);
/// Where a clock that was never set begins: 1 January 2000.
const UNSET_CLOCK: Duration = Duration::from_secs(946_684_800);

/// A virtual LLRP reader with its field of tags.
///
/// Times are durations since the reader started. After any other call, drain
/// [`poll_output`](Self::poll_output), then ask [`poll_timeout`](Self::poll_timeout) when to call
/// [`handle_timeout`](Self::handle_timeout). The reader keeps its specs, configuration and tags
/// from one connection to the next.
pub struct Reader {
    /// What a new connection speaks.
    dialect: Dialect,
    real_time: bool,
    utc_at_start: Duration,
    /// The time of whatever is being handled.
    now: Duration,
    /// The time given to the last `handle_timeout`.
    horizon: Duration,
    radio: Radio,
    /// A survey has broken the radio.
    wedged: bool,
    config: Config,
    ro_specs: Vec<Entry>,
    run: Option<ActiveRoSpec>,
    access_specs: AccessSpecs,
    reports: Reports,
    connection: Option<Connection>,
    /// The faults of the next connection.
    faults: Vec<Fault>,
    input_changes: Vec<InputChange>,
}

/// Which side opened a connection.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    ClientDialled,
    ReaderDialled,
}

/// What to do with the connection.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Output {
    /// Write these bytes, in one write.
    Send(Vec<u8>),
    /// Close it. The reader is then free for another client.
    Close,
}

type Event = ReaderEventNotificationData;

impl Reader {
    /// A reader that has just started, with no client.
    ///
    /// A tag with a scheme holds the key that the scenario gives it, or else the one that `keys`
    /// returns, or else one made from the seed.
    pub fn new(
        scenario: &Scenario,
        utc_at_start: SystemTime,
        keys: &mut dyn FnMut(&Epc, &'static dyn Scheme) -> Option<Key>,
    ) -> Self {
        let plan = &scenario.reader;
        let dialect = Dialect::new(plan);
        let utc = utc_at_start.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let usual_buffer = 10_000 + scenario.tags.len() * plan.antennas.len();
        let mut reader = Self {
            dialect,
            real_time: scenario.real_time,
            utc_at_start: if plan.unset_clock { UNSET_CLOCK } else { utc },
            now: Duration::ZERO,
            horizon: Duration::ZERO,
            radio: Radio::new(scenario, keys),
            wedged: false,
            config: Config::new(dialect, &plan.antennas),
            ro_specs: Vec::new(),
            run: None,
            access_specs: AccessSpecs::default(),
            reports: Reports::new(plan.report_buffer.unwrap_or(usual_buffer)),
            connection: None,
            faults: scenario.faults.clone(),
            input_changes: scenario.inputs.clone(),
        };
        if plan.leftover_specs {
            reader.add_leftovers().expect("every personality takes the leftover specs");
        }
        reader
    }

    /// A connection has opened. If there is one already, its client is told, and the error holds
    /// the refusal to write to the newcomer before closing its socket.
    pub fn handle_connect(&mut self, now: Duration, origin: Origin) -> Result<(), Vec<u8>> {
        use ConnectionAttemptStatusType as Status;
        self.now = now;
        let attempt = |status| Event {
            connection_attempt_event: Some(ConnectionAttemptEvent::new(status)),
            ..Event::default()
        };
        let mut newcomer = Connection::new(origin, self.dialect);
        if let Some(incumbent) = &self.connection {
            let status = match incumbent.origin {
                Origin::ReaderDialled => {
                    Status::FAILED_A_READER_INITIATED_CONNECTION_ALREADY_EXISTS
                }
                Origin::ClientDialled => {
                    Status::FAILED_A_CLIENT_INITIATED_CONNECTION_ALREADY_EXISTS
                }
            };
            newcomer.notify(self.stamped(attempt(status)));
            self.announce(attempt(Status::ANOTHER_CONNECTION_ATTEMPTED));
            return Err(newcomer.into_bytes());
        }
        newcomer.notify(self.stamped(attempt(Status::SUCCESS)));
        newcomer.holding = self.config.holds_reports;
        newcomer.next_keepalive = self.config.keepalive.map(|period| now + period);
        newcomer.plan_faults(&self.faults, now);
        self.faults.retain(|fault| fault.every_connection);
        self.connection = Some(newcomer);
        Ok(())
    }

    /// The connection has ended. Does nothing if there is none.
    pub fn handle_disconnect(&mut self, now: Duration) {
        self.now = now;
        self.connection = None;
        self.deliver();
    }

    /// Gives each honest tag whose keys change the newest that `states` has stored for it, as if
    /// it had been in use since its enrolment.
    pub fn resume(&mut self, states: &mut dyn FnMut(&Epc) -> Option<Enrolled>) {
        self.radio.field.resume(states);
    }

    /// Gives each lattice tag the public key that `pairs` finds for its scheme and, if the scenario
    /// names one, its number. Without that, such tags are foreign to every site.
    pub fn issue(&mut self, pairs: &mut crate::air::PairSource<'_>) {
        self.radio.field.issue(pairs);
    }

    /// Moves the tags of another reader into this one's field. Their times count from `now`.
    pub fn take_tags_of(&mut self, other: Self, now: Duration) {
        self.radio.field.absorb(other.radio.field, now);
    }

    /// Takes every tag that shows this EPC, or hides it, out of the field for good.
    pub fn withdraw(&mut self, epc: &Epc) {
        self.radio.field.withdraw(epc);
    }

    /// Whether each output is high, from the first.
    pub fn outputs(&self) -> impl Iterator<Item = bool> {
        self.config.outputs()
    }

    /// What the tags on simulated processors do.
    pub fn work_log(&self) -> WorkLog {
        self.radio.field.log.clone()
    }

    /// Moves the simulation towards `now`. One call does a bounded amount of work; if more is
    /// due, [`poll_timeout`](Self::poll_timeout) says so.
    pub fn handle_timeout(&mut self, now: Duration) {
        self.horizon = now;
        let mut budget = BUDGET;
        while budget > 0 && !self.connection.as_ref().is_some_and(Connection::is_backed_up) {
            budget -= 1;
            self.radio.timed = self.air_takes_time();
            if !self.radio.timed {
                self.radio.clock = self.radio.clock.max(now);
            }
            let air = self.next_slot_time().filter(|&at| at <= now);
            match self.next_deadline().filter(|&at| at <= now) {
                Some(at) if air.is_none_or(|air| at <= air) => self.fire_timers(at),
                deadline if air.is_some() => self.run_air(deadline.unwrap_or(now), &mut budget),
                _ => break,
            }
        }
    }

    /// When to call [`handle_timeout`](Self::handle_timeout) next, which may be in the past.
    pub fn poll_timeout(&self) -> Option<Duration> {
        let in_steps = |at: Duration| {
            let waits = at > self.horizon && self.air_takes_time();
            if waits { at.max(self.horizon + TICK) } else { at }
        };
        self.next_slot_time().map(in_steps).into_iter().chain(self.next_deadline()).min()
    }

    /// The next thing to do with the connection.
    pub fn poll_output(&mut self) -> Option<Output> {
        self.deliver();
        let output = self.connection.as_mut()?.poll_output()?;
        if output == Output::Close {
            self.handle_disconnect(self.now);
        }
        Some(output)
    }

    /// Says goodbye to the client, if there is one, and closes the connection.
    pub fn shut_down(&mut self, now: Duration) {
        self.now = now;
        if let Some(connection) = &mut self.connection {
            connection.lift_faults();
        }
        self.hang_up();
    }

    /// Drives an input, numbered from 1. A port that the reader lacks is ignored.
    pub fn set_gpi(&mut self, now: Duration, port: u16, high: bool) {
        self.now = now;
        if self.config.drive_input(port, high) {
            let event = Event { gpi_event: Some(GpiEvent::new(port, high)), ..Event::default() };
            self.raise(NotificationEventType::GPI_EVENT, event);
            self.trigger_by_input((port, high));
        }
    }

    /// Says whether the socket has stopped draining. While it has, reports wait in the reader's
    /// buffer, replies and keepalives still flow, and the air runs in real time.
    pub fn set_congested(&mut self, congested: bool) {
        if let Some(connection) = &mut self.connection {
            connection.congested = congested;
        }
    }

    /// With nobody to take its reports, full speed would only burn the processor.
    fn air_takes_time(&self) -> bool {
        self.real_time || !self.connection.as_ref().is_some_and(Connection::takes_reports)
    }

    fn next_deadline(&self) -> Option<Duration> {
        let inputs = self.input_changes.iter().map(|change| change.at);
        let starts = self.ro_specs.iter().filter_map(|entry| entry.next_start);
        let run = self.run.as_ref().and_then(ActiveRoSpec::next_deadline);
        let connection = self.connection.as_ref().and_then(Connection::next_deadline);
        inputs.chain(starts).chain(run).chain(connection).min()
    }

    fn fire_timers(&mut self, at: Duration) {
        self.now = at;
        while let Some(index) = self.input_changes.iter().position(|change| change.at <= at) {
            let change = self.input_changes[index];
            match change.repeat {
                Some(period) => self.input_changes[index].at += period,
                None => _ = self.input_changes.remove(index),
            }
            self.set_gpi(at, change.port, change.high);
        }
        self.trigger_by_time();
        self.deliver();
        if let Some(connection) = &mut self.connection {
            connection.advance_faults(at);
            if connection.next_keepalive.is_some_and(|due| due <= at) {
                connection.next_keepalive = self.config.keepalive.map(|period| at + period);
                connection.notify(Keepalive::default());
            }
        }
    }

    fn utc_micros(&self, at: Duration) -> u64 {
        self.utc_at_start.saturating_add(at).as_micros() as u64
    }

    fn stamped(&self, event: Event) -> ReaderEventNotification {
        let timestamp = Timestamp::UtcTimestamp(UtcTimestamp::new(self.utc_micros(self.now)));
        ReaderEventNotification::new(Event { timestamp, ..event })
    }

    /// Queues an event behind the reports before it, if the client has asked for its kind.
    fn raise(&mut self, kind: NotificationEventType, event: Event) {
        if self.config.notifies(kind) {
            self.reports.push_event(self.stamped(event));
        }
    }

    /// Sends an event about the connection itself, which is never held.
    fn announce(&mut self, event: Event) {
        let event = self.stamped(event);
        if let Some(connection) = &mut self.connection {
            connection.notify(event);
        }
    }

    fn hang_up(&mut self) {
        let closing = Some(ConnectionCloseEvent::default());
        self.announce(Event { connection_close_event: closing, ..Event::default() });
        if let Some(connection) = &mut self.connection {
            connection.close();
        }
    }

    /// Hands finished reports and events to the connection, as far as it has room.
    fn deliver(&mut self) {
        match &mut self.connection {
            Some(connection) => {
                while !connection.is_backed_up() && self.reports.send_one(connection) {}
            }
            None if self.config.holds_reports => {}
            None => self.reports.discard_finished(),
        }
    }
}

/// LLRP's times, where 0 means none.
fn millis(value: u32) -> Option<Duration> {
    (value > 0).then(|| Duration::from_millis(value.into()))
}
