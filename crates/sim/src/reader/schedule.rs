//! The ROSpecs' states, their start triggers, and which of them has the radio.

use std::sync::Arc;
use std::time::Duration;

use tagvouch_llrp::types::{self, RoSpec, RoSpecEvent, RoSpecEventType, RoSpecState};

use super::Reader;
use super::dialect::Dialect;
use super::refusal::{Refusal, at_most, require, require_field};
use super::rospec::{Edge, Plan, Start};
use crate::personality::Quirk;

/// A ROSpec that the reader holds.
pub(super) struct Entry {
    /// When its periodic trigger fires next.
    pub(super) next_start: Option<Duration>,
    spec: RoSpec,
    plan: Arc<Plan>,
    enabled: bool,
    /// Since when it has been triggered and waiting for the radio.
    waiting: Option<Duration>,
}

impl Reader {
    pub(super) fn add_ro_spec(&mut self, spec: RoSpec, dialect: Dialect) -> Result<(), Refusal> {
        let plan = Arc::new(Plan::new(&spec, dialect)?);
        let taken = self.ro_specs.iter().any(|entry| entry.plan.id == plan.id);
        require(!taken, (177, 0), format_args!("there is a ROSpec {} already", plan.id))?;
        at_most(dialect.model.max_ro_specs, self.ro_specs.len() + 1, 177, "ROSpecs")?;
        self.ro_specs.push(Entry { next_start: None, spec, plan, enabled: false, waiting: None });
        self.config.note_change();
        Ok(())
    }

    pub(super) fn delete_ro_spec(&mut self, id: u32) -> Result<(), Refusal> {
        self.disable_ro_spec(id)?;
        self.ro_specs.retain(|entry| id != 0 && entry.plan.id != id);
        self.config.note_change();
        Ok(())
    }

    pub(super) fn enable_ro_spec(&mut self, id: u32) -> Result<(), Refusal> {
        let (now, utc_at_start) = (self.now, self.utc_at_start);
        for entry in self.addressed(id)?.filter(|entry| !entry.enabled) {
            entry.enabled = true;
            match entry.plan.start {
                Start::Immediate => entry.waiting = Some(now),
                Start::Periodic { utc: None, offset, .. } => entry.next_start = Some(now + offset),
                Start::Periodic { utc: Some(utc), offset, period } => {
                    let first = first_from(utc + offset, period, utc_at_start + now);
                    entry.next_start = Some(first - utc_at_start);
                }
                Start::OnRequest | Start::Input(_) => {}
            }
        }
        Ok(())
    }

    pub(super) fn disable_ro_spec(&mut self, id: u32) -> Result<(), Refusal> {
        for entry in self.addressed(id)? {
            entry.enabled = false;
            entry.waiting = None;
            entry.next_start = None;
        }
        if id == 0 || self.is_running(id) {
            self.end_run(None);
            self.deliver_all();
        }
        Ok(())
    }

    pub(super) fn start_ro_spec(&mut self, id: u32) -> Result<(), Refusal> {
        let (now, running) = (self.now, self.is_running(id));
        let entry = self.named(id)?;
        require_field(entry.enabled, 0, format_args!("ROSpec {id} is disabled; enable it first"))?;
        if !running {
            entry.waiting.get_or_insert(now);
        }
        Ok(())
    }

    pub(super) fn stop_ro_spec(&mut self, id: u32) -> Result<(), Refusal> {
        self.named(id)?.waiting = None;
        if self.is_running(id) {
            self.end_run(None);
            self.deliver_all();
        } else if self.dialect.model.has(Quirk::RefusesToStopIdleSpec) {
            return Err(Refusal::message_field(0, format_args!("ROSpec {id} is not running")));
        }
        Ok(())
    }

    pub(super) fn list_ro_specs(&self) -> Vec<RoSpec> {
        let state = |entry: &Entry| {
            if !entry.enabled {
                RoSpecState::DISABLED
            } else if self.is_running(entry.plan.id) {
                RoSpecState::ACTIVE
            } else {
                RoSpecState::INACTIVE
            }
        };
        let describe = |entry: &Entry| RoSpec { current_state: state(entry), ..entry.spec.clone() };
        self.ro_specs.iter().map(describe).collect()
    }

    fn is_running(&self, id: u32) -> bool {
        self.run.as_ref().is_some_and(|run| run.plan.id == id)
    }

    fn named(&mut self, id: u32) -> Result<&mut Entry, Refusal> {
        let entry = self.ro_specs.iter_mut().find(|entry| entry.plan.id == id);
        entry.ok_or_else(|| Refusal::message_field(0, format_args!("there is no ROSpec {id}")))
    }

    /// The spec with this ID, or for 0 all of them.
    fn addressed(&mut self, id: u32) -> Result<impl Iterator<Item = &mut Entry>, Refusal> {
        if id != 0 {
            self.named(id)?;
        }
        Ok(self.ro_specs.iter_mut().filter(move |entry| id == 0 || entry.plan.id == id))
    }

    pub(super) fn trigger_by_input(&mut self, edge: Edge) {
        // The edge that stops a spec does not also start it, so one input can toggle it.
        let running = self.run.as_ref().map(|run| run.plan.id);
        self.stop_by_input(edge);
        for entry in &mut self.ro_specs {
            if entry.enabled
                && entry.plan.start == Start::Input(edge)
                && running != Some(entry.plan.id)
            {
                entry.waiting.get_or_insert(self.now);
            }
        }
        self.start_next();
    }

    pub(super) fn trigger_by_time(&mut self) {
        self.stop_by_time();
        let running = self.run.as_ref().map(|run| run.plan.id);
        for entry in &mut self.ro_specs {
            if let (Some(due), Start::Periodic { period, .. }) =
                (entry.next_start, entry.plan.start)
                && due <= self.now
            {
                entry.next_start = period.map(|period| due + period);
                if running != Some(entry.plan.id) {
                    entry.waiting.get_or_insert(due);
                }
            }
        }
        self.start_next();
    }

    /// Gives the radio to the most urgent spec that waits, unless one as urgent has it.
    pub(super) fn start_next(&mut self) {
        let waiting = self.ro_specs.iter_mut().filter(|entry| entry.waiting.is_some());
        let Some(next) = waiting.min_by_key(|entry| (entry.plan.priority, entry.waiting)) else {
            return;
        };
        if self.run.as_ref().is_some_and(|run| run.plan.priority <= next.plan.priority) {
            return;
        }
        next.waiting = None;
        let plan = next.plan.clone();
        self.finish_run(Some(plan.id));
        self.raise_ro_spec_event(RoSpecEvent::new(RoSpecEventType::START_OF_RO_SPEC, plan.id, 0));
        self.begin_run(plan);
    }

    /// Ends the run for a reason other than the client's word. An Immediate spec then runs again.
    pub(super) fn finish_run(&mut self, preempted_by: Option<u32>) {
        let (now, Some(id)) = (self.now, self.run.as_ref().map(|run| run.plan.id)) else { return };
        self.end_run(preempted_by);
        if let Ok(entry) = self.named(id)
            && entry.plan.start == Start::Immediate
        {
            entry.waiting = Some(now);
        }
    }

    /// What a client that crashed leaves behind: a ROSpec that runs and never reports, and an
    /// AccessSpec that takes every tag before any newer one can.
    pub(super) fn add_leftovers(&mut self) -> Result<(), Refusal> {
        let protocol_id = types::AirProtocols::EPC_GLOBAL_CLASS1_GEN2;
        let inventory = types::InventoryParameterSpec::new(1, protocol_id);
        let step = types::AiSpec::new(vec![0], Default::default(), vec![inventory]);
        let start = types::RoSpecStartTrigger::new(types::RoSpecStartTriggerType::IMMEDIATE);
        let ro_spec = RoSpec {
            ro_spec_id: 1,
            ro_boundary_spec: types::RoBoundarySpec::new(start, Default::default()),
            spec_parameter: vec![step.into()],
            ro_report_spec: Some(Default::default()),
            ..Default::default()
        };
        let any_tag = types::C1G2TargetTag { mb: 1, matches: true, ..Default::default() };
        let read = types::C1G2Read { op_spec_id: 1, mb: 2, word_count: 2, ..Default::default() };
        let tag_spec = types::C1G2TagSpec::new(vec![any_tag]);
        let access_spec = types::AccessSpec {
            access_spec_id: 1,
            protocol_id,
            access_command: types::AccessCommand::new(tag_spec, vec![read.into()]),
            access_report_spec: Some(Default::default()),
            ..Default::default()
        };
        self.access_specs.add(access_spec, self.dialect)?;
        self.access_specs.switch(1, true)?;
        self.add_ro_spec(ro_spec, self.dialect)?;
        self.enable_ro_spec(1)?;
        self.start_next();
        Ok(())
    }
}

/// The first of `start`, `start + period` and so on that is not before `now`. A single start that
/// has passed happens now.
fn first_from(start: Duration, period: Option<Duration>, now: Duration) -> Duration {
    match (now.checked_sub(start), period) {
        (None, _) => start,
        (Some(_), None) => now,
        (Some(late), Some(period)) => {
            let ahead = late.as_nanos().next_multiple_of(period.as_nanos()) - late.as_nanos();
            now + Duration::from_nanos(ahead as u64)
        }
    }
}
