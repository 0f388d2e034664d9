//! Prices schemes on a rig whose tags may have a simulated processor.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::time::Duration;

use tagvouch_auth::{Scheme, Via};
use tagvouch_crypto::EngineError;
use tagvouch_sim::EngineKind;
use tagvouch_text::counted;

use crate::{Error, Plan, Processor, Profile, Ranking};

/// What schemes are priced on.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Rig {
    /// What each step takes.
    pub profile: Profile,
    /// How the messages travel; by default the profile's first carrier.
    pub carrier: Option<Via>,
    /// What computes on the tag. The native engine takes the profile's times.
    pub engine: EngineKind,
    /// The engine's clock; by default its [usual](EngineKind::usual_khz) one.
    pub khz: Option<f64>,
    /// How many tags the back end must tell apart; by default those in the field.
    pub enrolled: Option<usize>,
    /// In a comparison: how many tags in the field are not ours.
    pub foreign: usize,
    /// In a comparison: whether TIDs are enrolled, and so are read.
    pub reads_tid: bool,
}

/// Schemes ranked on one rig.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Comparison {
    /// Such as `200 tags in 2 s on gen2-dense (mailbox, 200 enrolled)`.
    pub title: String,
    /// At least one scheme, unless none was given.
    pub ranking: Ranking,
}

impl Rig {
    /// The clock rates that an engine may have.
    pub const KHZ: RangeInclusive<f64> = 1.0..=1e6;

    /// The profile's own rig.
    pub fn new(profile: Profile) -> Self {
        Self {
            profile,
            carrier: None,
            engine: EngineKind::Native,
            khz: None,
            enrolled: None,
            foreign: 0,
            reads_tid: true,
        }
    }

    /// The plan for a field of `tags` tags.
    pub fn plan(&self, tags: usize) -> Result<Plan, Error> {
        let mut plan = Plan::new(self.profile.clone());
        plan.enrolled = self.enrolled.unwrap_or(tags);
        plan.carrier = self.carrier;
        plan.foreign = self.foreign;
        plan.reads_tid = self.reads_tid;
        plan.processor = self.processor().map(|(processor, _)| processor);
        match self.khz {
            Some(_) if plan.processor.is_none() => Err(Error::ClockWithoutEngine),
            Some(khz) if !Self::KHZ.contains(&khz) => Err(Error::Clock(khz)),
            _ => Ok(plan),
        }
    }

    /// The end of a title, such as `on gen2-dense (mailbox, 200 enrolled)`.
    pub fn describe(&self, plan: &Plan) -> String {
        let carrier = plan.carrier.unwrap_or(plan.profile.carriers()[0]).name();
        let processor = self.processor().map(|(_, name)| format!(", {name}")).unwrap_or_default();
        format!("on {} ({carrier}{processor}, {} enrolled)", plan.profile.name(), plan.enrolled)
    }

    /// Ranks schemes for `tags` tags that are all in the field for `window`.
    pub fn compare(
        &self,
        schemes: impl IntoIterator<Item = &'static dyn Scheme>,
        tags: usize,
        window: Duration,
    ) -> Result<Comparison, Error> {
        let plan = self.plan(tags)?;
        let ranking = plan.compare(schemes, tags, window)?;
        if let ([], [(scheme, cause), ..]) = (&ranking.ranked[..], &ranking.left_out[..]) {
            return Err(Error::NonePriced(scheme.name(), cause.clone().into()));
        }
        let (tags, window) = (counted(tags as u64, "tag"), window.as_secs_f64());
        let among = match self.foreign {
            0 => String::new(),
            foreign => format!(" among {}", counted(foreign as u64, "other")),
        };
        let title = format!("{tags}{among} in {window} s {}", self.describe(&plan));
        Ok(Comparison { title, ranking })
    }

    /// The processor, and its name for people.
    fn processor(&self) -> Option<(Processor, String)> {
        let (name, engine): (_, fn() -> _) = match self.engine {
            EngineKind::Avr => ("an AVR", || EngineKind::Avr.engine()),
            EngineKind::Marc4 => ("a MARC4", || EngineKind::Marc4.engine()),
            _ => return None,
        };
        let khz = self.khz.unwrap_or(self.engine.usual_khz());
        let processor = Processor::new(engine, self.engine.cycle_hz(khz));
        Some((processor, format!("{name} at {khz} kHz")))
    }
}

impl Comparison {
    /// A sentence that names the scheme to choose.
    pub fn advice(&self) -> String {
        let Some(best) = self.ranking.best() else {
            return "None of the schemes that prove a tag genuine fits.".into();
        };
        format!("The fastest scheme that fits and proves a tag genuine is {}.", best.scheme.name())
    }

    /// A line for each cause of leaving schemes out, and one for all the primitives that an engine
    /// lacks. `explain` words a cause, with any advice of the caller's.
    pub fn left_out(&self, explain: impl Fn(&Error) -> String) -> Vec<String> {
        let mut by_cause = BTreeMap::<_, (u64, BTreeSet<_>)>::new();
        for (scheme, cause) in &self.ranking.left_out {
            let (cause, subject) = match cause {
                Error::Engine(EngineError::Unsupported { engine, algorithm }) => (
                    format!("the {engine} engine has no firmware for these primitives"),
                    algorithm.name(),
                ),
                _ => (explain(cause), scheme.name()),
            };
            let (count, subjects) = by_cause.entry(cause).or_default();
            *count += 1;
            subjects.insert(subject);
        }
        let line = |(cause, (count, subjects)): (String, (u64, BTreeSet<&str>))| {
            let subjects = Vec::from_iter(subjects).join(", ");
            format!("left out {} ({subjects}): {cause}", counted(count, "scheme"))
        };
        by_cause.into_iter().map(line).collect()
    }
}
