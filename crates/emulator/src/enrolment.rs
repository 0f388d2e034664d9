use std::path::Path;

use tagvouch_gateway::virtual_scenario;
use tagvouch_registry::{Enrolled, Existing, NewTag, Registry};
use tagvouch_sim::{Enrolment, Scenario, TagPlan};
use tagvouch_site::{ImportOptions, Progress, import};
use tagvouch_text::{file, safe};

use crate::{Error, load_scenario};

/// Enrols the tags of a CSV, TSV or xlsx file, or for `virtual:[SCENARIO]` those of a scenario.
pub fn enrol_from(
    source: &Path,
    registry: &Registry,
    options: &ImportOptions,
    progress: &mut dyn FnMut(Progress),
) -> Result<Enrolled, Error> {
    match source.to_str().and_then(virtual_scenario) {
        Some(_)
            if options.dry_run
                || options.sheet.is_some()
                || options.scheme.is_some()
                || !options.headings.is_empty()
                || options.encoding != Default::default() =>
        {
            let problem =
                "a dry run, a scheme, columns, a sheet and an encoding are for files only";
            Err(Error::NotATable(problem.into()))
        }
        Some(name) => Ok(enrol(&load_scenario(name)?, registry, options.existing)?),
        None if file::extension(source) == "toml" => Err(Error::NotATable(format!(
            "for a scenario's tags, write virtual:{}",
            safe::path(source)
        ))),
        None => Ok(import(registry, source, options, progress)?),
    }
}

/// Enrols the tags that a scenario says are enrolled, and revokes those that it says are revoked.
pub fn enrol(
    scenario: &Scenario,
    registry: &Registry,
    existing: Existing,
) -> Result<Enrolled, tagvouch_registry::Error> {
    let new_tag = |plan: &TagPlan| {
        let mut tag = NewTag::new(plan.epc);
        tag.scheme = plan.scheme.unwrap_or(tag.scheme);
        tag.carriers = plan.carriers();
        tag.key = plan.key.clone();
        tag.tid = plan.enroll_tid.then(|| plan.tid.clone());
        tag.label = plan.label.clone();
        tag.revoked = plan.enrolment == Enrolment::Revoked;
        tag
    };
    registry.enrol(
        scenario.tags().filter(|plan| plan.enrolment != Enrolment::No).map(new_tag),
        existing,
    )
}
