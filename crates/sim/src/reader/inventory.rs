//! Runs one ROSpec: its steps, their stop triggers, and what happens to each tag that is read.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashSet;
use tagvouch_gen2::Epc;
use tagvouch_llrp::types::{
    AiSpecEvent, AiSpecEventType, AntennaEvent, AntennaEventType, C1G2SingulationDetails,
    HoppingEvent, NotificationEventType as Kind, ReaderExceptionEvent,
    ReportBufferLevelWarningEvent, ReportBufferOverflowErrorEvent, RoSpecEvent, RoSpecEventType,
    SpecLoopEvent,
};

use super::capabilities::{channel_count, channel_khz};
use super::connection::Connection;
use super::reports::{Alarm, WARNING_PERCENT};
use super::rospec::{Edge, Observation, Plan, Step, Stop};
use super::sighting::{Reading, Reporting, Sighting, Source};
use super::{Event, Reader};
use crate::air::{Search, Singulated, Slot};
use crate::personality::Quirk;
use crate::scenario::PORTS;

/// How long the radio rests after a cycle of its antennas that found nothing. Each tag adds a
/// microsecond, so that looking through a large, quiet field does not keep a processor busy.
const REST: Duration = Duration::from_millis(10);
const HOP_DWELL_MS: u128 = 200;
const EMPTY_REPORT_PERIOD: Duration = Duration::from_secs(1);

/// The ROSpec that has the radio.
pub(super) struct ActiveRoSpec {
    pub(super) plan: Arc<Plan>,
    reporting: Reporting,
    deadline: Option<Duration>,
    next_report: Option<Duration>,
    next_empty_report: Duration,
    passes: u32,
    channel: u16,
    stage: Stage,
    /// An access that is under way, and whether it is reported at once.
    unfinished: Option<(Sighting, bool)>,
}

/// Progress through one step.
#[derive(Default)]
struct Stage {
    index: usize,
    stop: Stop,
    visits: Vec<Visit>,
    current: usize,
    deadline: Option<Duration>,
    lull_ends: Option<Duration>,
    observed: u16,
    /// Kept only for triggers that count unique tags.
    seen: HashSet<Epc>,
    cycles: u16,
    found_this_cycle: bool,
    slots: C1G2SingulationDetails,
}

/// One inventory spec on one antenna.
struct Visit {
    source: Source,
    fixed_channel: u16,
    search: Search,
}

impl ActiveRoSpec {
    pub(super) fn next_deadline(&self) -> Option<Duration> {
        let times = [self.deadline, self.next_report, self.stage.deadline, self.stage.lull_ends];
        times.into_iter().flatten().min()
    }
}

impl Stage {
    /// Counts a read, and says whether it ends the step.
    fn observe(&mut self, epc: Epc, now: Duration) -> bool {
        self.found_this_cycle = true;
        match self.stop.observation {
            Some(Observation::Tags { count, unique }) if !unique || self.seen.insert(epc) => {
                self.observed += 1;
                return self.observed >= count;
            }
            Some(Observation::Lull { length, unique }) if !unique || self.seen.insert(epc) => {
                self.lull_ends = Some(now + length);
            }
            _ => {}
        }
        false
    }
}

impl Reader {
    pub(super) fn begin_run(&mut self, plan: Arc<Plan>) {
        let reporting = plan.reporting.unwrap_or(self.config.reporting);
        self.run = Some(ActiveRoSpec {
            reporting,
            deadline: plan.stop.after.map(|after| self.now + after),
            next_report: reporting.period.map(|period| self.now + period),
            next_empty_report: self.now + EMPTY_REPORT_PERIOD,
            passes: 0,
            channel: 0,
            unfinished: None,
            stage: self.begin_stage(&plan, 0),
            plan,
        });
    }

    fn begin_stage(&mut self, plan: &Plan, index: usize) -> Stage {
        let step = &plan.steps[index];
        self.radio.clock = self.radio.clock.max(self.now);
        if step.inventories.is_empty() {
            self.wedged = true;
            let failure =
                ReaderExceptionEvent::new("the RF survey failed; restart the reader".into());
            let event = Event { reader_exception_event: Some(failure), ..Event::default() };
            self.raise(Kind::READER_EXCEPTION_EVENT, event);
        }
        for &antenna in &step.antennas {
            if self.config.antenna(antenna).is_none() {
                let missing = AntennaEvent::new(AntennaEventType::ANTENNA_DISCONNECTED, antenna);
                let event = Event { antenna_event: Some(missing), ..Event::default() };
                self.raise(Kind::ANTENNA_EVENT, event);
            }
        }
        let source = Source { ro_spec: plan.id, spec_index: index as u16 + 1, ..Source::default() };
        Stage {
            index,
            stop: step.stop,
            visits: if self.wedged { Vec::new() } else { self.visits(step, source) },
            deadline: step.stop.after.map(|after| self.now + after),
            lull_ends: match step.stop.observation {
                Some(Observation::Lull { length, .. }) => Some(self.now + length),
                _ => None,
            },
            ..Stage::default()
        }
    }

    fn visits(&self, step: &Step, source: Source) -> Vec<Visit> {
        let all: Vec<u16> = (1..=PORTS).collect();
        let antennas = if step.antennas.is_empty() { &all } else { &step.antennas };
        let mut visits = Vec::new();
        for usual in antennas.iter().filter_map(|&antenna| self.config.antenna(antenna)) {
            for spec in &step.inventories {
                let settings = usual.with(&spec.antenna_configuration);
                let Ok(search) = settings.search(self.dialect.widest()) else { continue };
                let inventory_spec = spec.inventory_parameter_spec_id;
                let source = Source { antenna: settings.antenna, inventory_spec, ..source };
                let fixed_channel = settings.transmitter.channel_index;
                visits.push(Visit { source, fixed_channel, search });
            }
        }
        visits
    }

    /// Stops the radio, reports if the trigger says so, and raises the end of the AISpec.
    fn end_stage(&mut self, last: bool) {
        self.finish_access();
        let Some(run) = &self.run else { return };
        self.radio.stop();
        let details = self.config.notifies(Kind::AI_SPEC_EVENT_WITH_DETAILS);
        let spec_index = run.stage.index as u16 + 1;
        let mut end = AiSpecEvent::new(AiSpecEventType::END_OF_AI_SPEC, run.plan.id, spec_index);
        end.c1g2_singulation_details = details.then(|| run.stage.slots.clone());
        if run.reporting.at_step_end || last && run.reporting.at_run_end {
            self.report();
        }
        let kind = if details { Kind::AI_SPEC_EVENT_WITH_DETAILS } else { Kind::AI_SPEC_EVENT };
        self.raise(kind, Event { ai_spec_event: Some(end), ..Event::default() });
    }

    fn report(&mut self) {
        if !self.reports.finish_gathered() && self.dialect.model.has(Quirk::EmptyReports) {
            self.reports.push_empty();
        }
    }

    pub(super) fn end_run(&mut self, preempted_by: Option<u32>) {
        self.end_stage(true);
        let Some(run) = self.run.take() else { return };
        let kind = match preempted_by {
            Some(_) => RoSpecEventType::PREEMPTION_OF_RO_SPEC,
            None => RoSpecEventType::END_OF_RO_SPEC,
        };
        self.raise_ro_spec_event(RoSpecEvent::new(kind, run.plan.id, preempted_by.unwrap_or(0)));
    }

    pub(super) fn raise_ro_spec_event(&mut self, event: RoSpecEvent) {
        self.raise(Kind::RO_SPEC_EVENT, Event { ro_spec_event: Some(event), ..Event::default() });
    }

    /// Goes on to the next step, loops, or ends the run.
    fn next_stage(&mut self) {
        let Some(run) = &mut self.run else { return };
        let plan = run.plan.clone();
        let index = (run.stage.index + 1) % plan.steps.len();
        run.passes = run.passes.saturating_add((index == 0).into());
        let passes = run.passes;
        if index == 0 && passes == plan.passes {
            return self.finish_run(None);
        }
        self.end_stage(false);
        if index == 0 {
            let spec_loop_event = Some(SpecLoopEvent::new(plan.id, passes));
            self.raise(Kind::SPEC_LOOP_EVENT, Event { spec_loop_event, ..Event::default() });
        }
        let stage = self.begin_stage(&plan, index);
        if let Some(run) = &mut self.run {
            run.stage = stage;
        }
    }

    pub(super) fn stop_by_input(&mut self, edge: Edge) {
        match &self.run {
            Some(run) if run.plan.stop.input == Some(edge) => self.finish_run(None),
            Some(run) if run.stage.stop.input == Some(edge) => self.next_stage(),
            _ => {}
        }
    }

    pub(super) fn stop_by_time(&mut self) {
        let Some(run) = &mut self.run else { return };
        let due = |time: Option<Duration>| time.is_some_and(|time| time <= self.now);
        if due(run.deadline) {
            self.finish_run(None);
        } else if due(run.stage.deadline) || due(run.stage.lull_ends) {
            self.next_stage();
        } else if due(run.next_report) {
            run.next_report = run.reporting.period.map(|period| self.now + period);
            self.report();
        }
    }

    /// When the radio next has something to do.
    pub(super) fn next_slot_time(&self) -> Option<Duration> {
        self.run.as_ref().filter(|run| !run.stage.visits.is_empty()).map(|_| self.radio.clock)
    }

    /// Runs slots that begin by `until`, while the budget lasts and the step does not end.
    pub(super) fn run_air(&mut self, until: Duration, budget: &mut usize) {
        while *budget > 0 && self.radio.clock <= until {
            *budget -= 1;
            self.now = self.radio.clock;
            self.finish_access();
            if !self.radio.is_searching() {
                self.begin_visit();
                *budget = budget.saturating_sub(self.radio.field.tag_count() / 32);
            }
            let Some(ActiveRoSpec { stage, .. }) = &mut self.run else { return };
            let count = |slots: &mut u16| *slots = slots.saturating_add(1);
            let ends = match self.radio.next_slot() {
                Slot::Empty => {
                    count(&mut stage.slots.num_empty_slots);
                    continue;
                }
                Slot::Spoiled => {
                    count(&mut stage.slots.num_collision_slots);
                    continue;
                }
                Slot::Read(tag) => {
                    let ends = stage.observe(tag.epc, self.now);
                    self.take_tag(tag);
                    ends
                }
                Slot::Finished => self.end_visit(),
            };
            if ends {
                self.next_stage();
                self.start_next();
            }
            self.deliver();
            if ends || self.connection.as_ref().is_some_and(Connection::is_backed_up) {
                return;
            }
        }
    }

    fn begin_visit(&mut self) {
        let (model, Some(run)) = (self.dialect.model, &mut self.run) else { return };
        let visit = &run.stage.visits[run.stage.current];
        self.radio.begin(&visit.search);
        let hop =
            (self.now.as_millis() / HOP_DWELL_MS % u128::from(channel_count(model))) as u16 + 1;
        let channel = if model.hops { hop } else { visit.fixed_channel };
        if std::mem::replace(&mut run.channel, channel) != channel && model.hops {
            let hopping_event = Some(HoppingEvent::new(self.dialect.hop_table_id.into(), channel));
            let event = Event { hopping_event, ..Event::default() };
            self.raise(Kind::UPON_HOPPING_TO_NEXT_CHANNEL, event);
        }
    }

    /// Turns to the next antenna, and says whether the step has had all its attempts.
    fn end_visit(&mut self) -> bool {
        let (model, Some(run)) = (self.dialect.model, &mut self.run) else { return false };
        let stage = &mut run.stage;
        stage.current = (stage.current + 1) % stage.visits.len();
        if stage.current != 0 {
            return false;
        }
        if !std::mem::take(&mut stage.found_this_cycle) {
            self.radio.clock += REST + Duration::from_micros(self.radio.field.tag_count() as u64);
        }
        if model.has(Quirk::EmptyReports)
            && run.reporting.tags > 0
            && self.now >= run.next_empty_report
        {
            run.next_empty_report = self.now + EMPTY_REPORT_PERIOD;
            self.reports.push_empty();
        }
        stage.cycles = stage.cycles.saturating_add(1);
        let several =
            stage.visits.iter().any(|visit| visit.source.antenna != stage.visits[0].source.antenna);
        let counts = !(several && model.has(Quirk::AttemptsNeedOneAntenna));
        matches!(stage.stop.observation, Some(Observation::Attempts(n)) if counts && stage.cycles >= n)
    }

    /// Runs the first AccessSpec that fits the tag, and records the sighting.
    fn take_tag(&mut self, mut tag: Singulated) {
        let Some(run) = &self.run else { return };
        let (reporting, source) = (run.reporting, run.stage.visits[run.stage.current].source);
        let reading = Reading {
            source,
            utc_micros: self.utc_micros(self.now),
            channel: run.channel,
            khz: channel_khz(self.dialect.model, run.channel),
            tid: if reporting.content.tid { self.radio.fast_id() } else { Vec::new() },
        };
        let access =
            self.access_specs.apply(&mut self.radio, &mut tag, source.antenna, source.ro_spec);
        let at_once = access
            .as_ref()
            .is_some_and(|access| access.at_once.unwrap_or(self.config.access_reports_at_once));
        // No reader can report an access before it has ended.
        let is_under_way = access.is_some() && self.radio.clock > self.now;
        let sighting = Sighting::new(&tag, reading, access, reporting.content);
        match self.run.as_mut().filter(|_| is_under_way) {
            Some(run) => run.unfinished = Some((sighting, at_once)),
            None => self.record(sighting, at_once, reporting),
        }
    }

    fn finish_access(&mut self) {
        if let Some(run) = &mut self.run
            && let Some((sighting, at_once)) = run.unfinished.take()
        {
            let reporting = run.reporting;
            self.record(sighting, at_once, reporting);
        }
    }

    fn record(&mut self, sighting: Sighting, at_once: bool, reporting: Reporting) {
        let alarm = if at_once {
            self.reports.push_alone(sighting)
        } else {
            self.reports.gather(sighting, reporting.tags)
        };
        match alarm {
            Some(Alarm::Filling) => {
                let warning = Some(ReportBufferLevelWarningEvent::new(WARNING_PERCENT));
                let event =
                    Event { report_buffer_level_warning_event: warning, ..Event::default() };
                self.raise(Kind::REPORT_BUFFER_FILL_WARNING, event);
            }
            Some(Alarm::Overflow) => {
                let overflow = Some(ReportBufferOverflowErrorEvent::default());
                let event =
                    Event { report_buffer_overflow_error_event: overflow, ..Event::default() };
                self.reports.push_event(self.stamped(event));
            }
            None => {}
        }
    }
}
