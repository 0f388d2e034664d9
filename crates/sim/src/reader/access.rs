//! The AccessSpecs, and which of them runs on a tag.

use itertools::Itertools;
use tagvouch_llrp::types::{
    AccessReportSpec, AccessSpec, AccessSpecState, AccessSpecStopTriggerType, C1G2TargetTag,
};

use super::antenna::{bank, no_antenna};
use super::dialect::Dialect;
use super::operation::{OpResult, OpSpec};
use super::refusal::{Refusal, at_most, no_extensions, no_trigger, require, require_gen2};
use crate::air::{Pattern, Radio, Singulated};
use crate::scenario::PORTS;

/// The reader's AccessSpecs, oldest first.
#[derive(Default)]
pub(super) struct AccessSpecs(Vec<Entry>);

struct Entry {
    spec: AccessSpec,
    patterns: Vec<Pattern>,
    operations: Vec<OpSpec>,
    /// How many more times it may run; `None` is without limit.
    runs_left: Option<u16>,
    at_once: Option<bool>,
}

/// What an AccessSpec did to a tag.
pub(super) struct Access {
    pub(super) id: u32,
    pub(super) results: Vec<OpResult>,
    /// Whether it is reported at once, if the spec says.
    pub(super) at_once: Option<bool>,
}

impl AccessSpecs {
    pub(super) fn add(&mut self, spec: AccessSpec, dialect: Dialect) -> Result<(), Refusal> {
        let (id, command) = (spec.access_spec_id, &spec.access_command);
        require(id != 0, (207, 0), "an AccessSpec's ID cannot be 0")?;
        let is_new = self.check_known(id).is_err();
        require(is_new, (207, 0), format_args!("there is an AccessSpec {id} already"))?;
        require(spec.antenna_id <= PORTS, (207, 1), no_antenna(spec.antenna_id))?;
        require_gen2(spec.protocol_id, (207, 2))?;
        let disabled = spec.current_state == AccessSpecState::DISABLED;
        require(disabled, (207, 3), "a new AccessSpec must be Disabled")?;
        no_extensions(&spec.custom)?;
        no_extensions(&command.custom)?;
        let (targets, operations) =
            (&command.c1g2_tag_spec.c1g2_target_tag, &command.access_command_op_spec);
        let model = dialect.model;
        at_most(model.max_access_specs, self.0.len() + 1, 207, "AccessSpecs")?;
        at_most(model.max_operations, operations.len(), 209, "operations in an AccessSpec")?;
        at_most(2, targets.len(), 339, "patterns in a tag spec")?;
        let stop = &spec.access_spec_stop_trigger;
        self.0.push(Entry {
            patterns: targets.iter().map(pattern).try_collect()?,
            operations: operations.iter().map(|op| OpSpec::new(op, dialect)).try_collect()?,
            runs_left: match stop.access_spec_stop_trigger {
                AccessSpecStopTriggerType::NULL => None,
                AccessSpecStopTriggerType::OPERATION_COUNT => {
                    Some(stop.operation_count_value).filter(|&n| n > 0)
                }
                other => return Err(no_trigger(208, other.0)),
            },
            at_once: spec.access_report_spec.as_ref().map(reports_at_once).transpose()?,
            spec,
        });
        Ok(())
    }

    /// Deletes one spec, or for 0 all.
    pub(super) fn delete(&mut self, id: u32) -> Result<(), Refusal> {
        self.check_known(id)?;
        self.0.retain(|entry| id != 0 && entry.spec.access_spec_id != id);
        Ok(())
    }

    /// Enables or disables one spec, or for 0 all.
    pub(super) fn switch(&mut self, id: u32, enabled: bool) -> Result<(), Refusal> {
        self.check_known(id)?;
        for entry in self.0.iter_mut().filter(|entry| id == 0 || entry.spec.access_spec_id == id) {
            entry.spec.current_state = AccessSpecState(enabled.into());
        }
        Ok(())
    }

    fn check_known(&self, id: u32) -> Result<(), Refusal> {
        if id == 0 || self.0.iter().any(|entry| entry.spec.access_spec_id == id) {
            return Ok(());
        }
        Err(Refusal::message_field(0, format_args!("there is no AccessSpec {id}")))
    }

    pub(super) fn list(&self) -> Vec<AccessSpec> {
        self.0.iter().map(|entry| entry.spec.clone()).collect()
    }

    /// Runs the oldest enabled spec that fits the tag, up to its first failure.
    pub(super) fn apply(
        &mut self,
        radio: &mut Radio,
        tag: &mut Singulated,
        antenna: u16,
        ro_spec: u32,
    ) -> Option<Access> {
        let index = self.0.iter().position(|Entry { spec, patterns, .. }| {
            spec.current_state == AccessSpecState::ACTIVE
                && [0, antenna].contains(&spec.antenna_id)
                && [0, ro_spec].contains(&spec.ro_spec_id)
                && patterns.iter().all(|pattern| radio.fits(tag, pattern))
        })?;
        let entry = &mut self.0[index];
        let mut results = Vec::with_capacity(entry.operations.len());
        for operation in &entry.operations {
            let result = operation.run(radio, tag);
            let failed = result.outcome.failure.is_some();
            results.push(result);
            if failed {
                break;
            }
        }
        let access = Access { id: entry.spec.access_spec_id, results, at_once: entry.at_once };
        entry.runs_left = entry.runs_left.map(|left| left - 1);
        if entry.runs_left == Some(0) {
            self.0.remove(index);
        }
        Some(access)
    }
}

pub(super) fn reports_at_once(spec: &AccessReportSpec) -> Result<bool, Refusal> {
    match spec.access_report_trigger.0 {
        trigger @ (0 | 1) => Ok(trigger == 1),
        other => Err(no_trigger(239, other)),
    }
}

/// The mask says which bits to compare, and the data what they must be.
fn pattern(target: &C1G2TargetTag) -> Result<Pattern, Refusal> {
    let (mask, data) = (&target.tag_mask, &target.tag_data);
    require(data.len() >= mask.len(), (339, 4), "TagData is shorter than TagMask")?;
    let compared = (0..mask.len()).filter(|&index| mask.get(index) == Some(true));
    let bits =
        compared.map(|index| (usize::from(target.pointer) + index, data.get(index) == Some(true)));
    let wanted = target.matches || mask.is_empty();
    Ok(Pattern { bank: bank(target.mb), bits: bits.collect(), wanted })
}
