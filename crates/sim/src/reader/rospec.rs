//! Checks a ROSpec and reduces it to what running it needs.

use std::time::Duration;

use tagvouch_llrp::types::{
    AiSpec, AiSpecStopTrigger, AiSpecStopTriggerType, GpiTriggerValue, InventoryParameterSpec,
    RoSpec, RoSpecStartTrigger, RoSpecStartTriggerType, RoSpecState, RoSpecStopTrigger,
    RoSpecStopTriggerType, SpecParameter, StatusCode, TagObservationTrigger,
};

use super::antenna::{Settings, no_antenna};
use super::dialect::Dialect;
use super::millis;
use super::refusal::{
    CUSTOM, Refusal, at_most, needed, no_extensions, no_trigger, require, require_gen2,
};
use super::sighting::Reporting;
use crate::personality::Quirk;
use crate::scenario::PORTS;

/// An input, and the level that it has just changed to.
pub(super) type Edge = (u16, bool);

/// A valid ROSpec.
pub(super) struct Plan {
    pub(super) id: u32,
    /// 0 is the highest.
    pub(super) priority: u8,
    pub(super) start: Start,
    pub(super) stop: Stop,
    /// Never empty.
    pub(super) steps: Vec<Step>,
    /// How often to go through the steps; 0 is for ever.
    pub(super) passes: u32,
    pub(super) reporting: Option<Reporting>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Start {
    OnRequest,
    Immediate,
    Periodic { utc: Option<Duration>, offset: Duration, period: Option<Duration> },
    Input(Edge),
}

/// Ends a ROSpec or a step, whichever part comes first.
#[derive(Clone, Copy, Default)]
pub(super) struct Stop {
    pub(super) after: Option<Duration>,
    pub(super) input: Option<Edge>,
    pub(super) observation: Option<Observation>,
}

#[derive(Clone, Copy)]
pub(super) enum Observation {
    Tags { count: u16, unique: bool },
    Lull { length: Duration, unique: bool },
    Attempts(u16),
}

/// An AISpec, or with no inventories a survey.
#[derive(Default)]
pub(super) struct Step {
    /// Empty means all.
    pub(super) antennas: Vec<u16>,
    pub(super) inventories: Vec<InventoryParameterSpec>,
    pub(super) stop: Stop,
}

impl Plan {
    pub(super) fn new(spec: &RoSpec, dialect: Dialect) -> Result<Self, Refusal> {
        let model = dialect.model;
        require(spec.ro_spec_id != 0, (177, 0), "a ROSpec's ID cannot be 0")?;
        let lowest = if model.priorities > 1 { model.priorities } else { 0 };
        let text = format_args!("the priority must be at most {lowest}");
        require(spec.priority <= lowest, (177, 1), text)?;
        let disabled = spec.current_state == RoSpecState::DISABLED;
        require(disabled, (177, 2), "a new ROSpec must be Disabled")?;
        at_most(model.max_specs_per_ro_spec, spec.spec_parameter.len(), 183, "specs in a ROSpec")?;
        let (passes, steps) = match &spec.spec_parameter[..] {
            [steps @ .., SpecParameter::LoopSpec(last)]
                if dialect.is_1_1() && !steps.is_empty() =>
            {
                (last.loop_count, steps)
            }
            steps => (1, steps),
        };
        let report_spec = spec.ro_report_spec.as_ref();
        Ok(Self {
            id: spec.ro_spec_id,
            priority: spec.priority,
            start: start(&spec.ro_boundary_spec.ro_spec_start_trigger)?,
            stop: stop(&spec.ro_boundary_spec.ro_spec_stop_trigger)?,
            steps: steps.iter().map(|spec| step(spec, dialect)).collect::<Result<_, _>>()?,
            passes,
            reporting: report_spec.map(|spec| Reporting::new(spec, dialect)).transpose()?,
        })
    }
}

fn step(spec: &SpecParameter, dialect: Dialect) -> Result<Step, Refusal> {
    match spec {
        SpecParameter::AiSpec(spec) => inventory(spec, dialect),
        SpecParameter::RfSurveySpec(_) if dialect.model.has(Quirk::BrokenSurvey) => {
            Ok(Step { stop: Stop { after: millis(100), ..Stop::default() }, ..Step::default() })
        }
        SpecParameter::RfSurveySpec(_) => Err(Refusal::unsupported(187, "RF surveys")),
        SpecParameter::LoopSpec(_) if dialect.is_1_1() => {
            let text = "a LoopSpec must come last, after another spec";
            Err(Refusal::parameter(355, StatusCode::P_UNEXPECTED_PARAMETER, text))
        }
        SpecParameter::LoopSpec(_) => Err(Refusal::unsupported(355, "LoopSpec under LLRP 1.0.1")),
        SpecParameter::Custom(custom) => Err(Refusal::vendor(custom)),
        _ => Err(Refusal::unsupported(CUSTOM, "that kind of spec")),
    }
}

fn inventory(spec: &AiSpec, dialect: Dialect) -> Result<Step, Refusal> {
    no_extensions(&spec.custom)?;
    let antennas = spec.antenna_ids.len();
    require((1..=32).contains(&antennas), (183, 0), "an AISpec lists 1 to 32 antennas")?;
    for &id in &spec.antenna_ids {
        require(id <= PORTS, (183, 0), no_antenna(id))?;
    }
    let inventories = &spec.inventory_parameter_spec;
    let limit = dialect.model.max_inventory_specs;
    at_most(limit, inventories.len(), 186, "inventory specs in an AISpec")?;
    for inventory in inventories {
        no_extensions(&inventory.custom)?;
        let id = inventory.inventory_parameter_spec_id;
        require(id != 0, (186, 0), "an inventory spec's ID cannot be 0")?;
        require_gen2(inventory.protocol_id, (186, 1))?;
        Settings::check(&inventory.antenna_configuration, dialect)?;
    }
    Ok(Step {
        antennas: if spec.antenna_ids.contains(&0) { Vec::new() } else { spec.antenna_ids.clone() },
        inventories: inventories.clone(),
        stop: step_stop(&spec.ai_spec_stop_trigger, dialect)?,
    })
}

fn start(trigger: &RoSpecStartTrigger) -> Result<Start, Refusal> {
    Ok(match trigger.ro_spec_start_trigger_type {
        RoSpecStartTriggerType::NULL => Start::OnRequest,
        RoSpecStartTriggerType::IMMEDIATE => Start::Immediate,
        RoSpecStartTriggerType::PERIODIC => {
            let value = needed(&trigger.periodic_trigger_value, 179, "PeriodicTriggerValue")?;
            let utc = value.utc_timestamp.as_ref();
            Start::Periodic {
                utc: utc.map(|utc| Duration::from_micros(utc.microseconds)),
                offset: millis(value.offset).unwrap_or_default(),
                period: millis(value.period),
            }
        }
        RoSpecStartTriggerType::GPI => Start::Input(edge(&trigger.gpi_trigger_value, 179)?.0),
        other => return Err(no_trigger(179, other.0)),
    })
}

fn stop(trigger: &RoSpecStopTrigger) -> Result<Stop, Refusal> {
    match trigger.ro_spec_stop_trigger_type {
        RoSpecStopTriggerType::NULL => Ok(Stop::default()),
        RoSpecStopTriggerType::DURATION => stop_after(trigger.duration_trigger_value, 182),
        RoSpecStopTriggerType::GPI_WITH_TIMEOUT => stop_on_input(&trigger.gpi_trigger_value, 182),
        other => Err(no_trigger(182, other.0)),
    }
}

fn step_stop(trigger: &AiSpecStopTrigger, dialect: Dialect) -> Result<Stop, Refusal> {
    match trigger.ai_spec_stop_trigger_type {
        AiSpecStopTriggerType::NULL => Ok(Stop::default()),
        AiSpecStopTriggerType::DURATION => stop_after(trigger.duration_trigger, 184),
        AiSpecStopTriggerType::GPI_WITH_TIMEOUT => stop_on_input(&trigger.gpi_trigger_value, 184),
        AiSpecStopTriggerType::TAG_OBSERVATION
            if !dialect.model.has(Quirk::NoObservationTrigger) =>
        {
            let value = needed(&trigger.tag_observation_trigger, 184, "TagObservationTrigger")?;
            stop_on_tags(value, dialect)
        }
        other => Err(no_trigger(184, other.0)),
    }
}

fn stop_after(duration: u32, parameter: u16) -> Result<Stop, Refusal> {
    require(duration > 0, (parameter, 1), "a duration trigger needs a duration above 0")?;
    Ok(Stop { after: millis(duration), ..Stop::default() })
}

fn stop_on_input(value: &Option<GpiTriggerValue>, parameter: u16) -> Result<Stop, Refusal> {
    let (input, after) = edge(value, parameter)?;
    Ok(Stop { after, input: Some(input), observation: None })
}

/// The edge and its timeout.
fn edge(
    value: &Option<GpiTriggerValue>,
    parameter: u16,
) -> Result<(Edge, Option<Duration>), Refusal> {
    let value = needed(value, parameter, "GPITriggerValue")?;
    let known = (1..=PORTS).contains(&value.gpi_port_num);
    require(known, (181, 0), format_args!("the inputs are 1 to {PORTS}"))?;
    Ok(((value.gpi_port_num, value.gpi_event), millis(value.timeout)))
}

fn stop_on_tags(trigger: &TagObservationTrigger, dialect: Dialect) -> Result<Stop, Refusal> {
    let (kind, length) = (trigger.trigger_type.0, Duration::from_millis(trigger.t.into()));
    let unique = kind >= 3;
    let (observation, field, value) = match kind {
        _ if unique && !dialect.is_1_1() => return Err(no_trigger(185, kind)),
        0 | 3 => {
            (Observation::Tags { count: trigger.number_of_tags, unique }, 1, trigger.number_of_tags)
        }
        1 | 4 => (Observation::Lull { length, unique }, 3, trigger.t),
        2 => (Observation::Attempts(trigger.number_of_attempts), 2, trigger.number_of_attempts),
        _ => return Err(no_trigger(185, kind)),
    };
    require(value > 0, (185, field), "an observation trigger needs a count or time above 0")?;
    Ok(Stop { after: millis(trigger.timeout), input: None, observation: Some(observation) })
}
