//! A `[[rule]]` table: which verdicts raise which output.

use std::num::NonZeroU16;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use tagvouch_auth::Verdict;
use tagvouch_gateway::Alarm;

use super::values::{Parsed, Period};
use super::{ReaderConfig, Relay};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rule {
    verdicts: Option<Vec<Parsed<Verdict>>>,
    #[serde(default)]
    two_places: bool,
    readers: Option<Vec<Arc<str>>>,
    /// The reader whose output it is, if not the one that gave the verdict.
    wired_to: Option<Arc<str>>,
    gpo: NonZeroU16,
    duration: Option<Period>,
}

impl Rule {
    pub(super) fn add_to(&self, readers: &mut [ReaderConfig]) -> Result<(), String> {
        self.check_names(readers)?;
        let usual = if self.two_places { Vec::new() } else { vec![Verdict::Counterfeit] };
        let verdicts =
            self.verdicts.as_ref().map_or(usual, |list| list.iter().map(|one| one.0).collect());
        let duration = self.duration.map_or(Duration::from_secs(3), |duration| duration.0);
        let applies = |reader: &&mut ReaderConfig| match &self.readers {
            Some(names) => names.contains(&reader.name),
            None => self.wired_to.is_some() || !reader.direction.is_card(),
        };
        let has_no_readers = self.readers.as_ref().is_some_and(Vec::is_empty);
        if verdicts.is_empty() && !self.two_places || duration.is_zero() || has_no_readers {
            return Err(
                "this rule would never raise its output: it has an empty list or no time".into()
            );
        }
        let two_places = self.two_places || verdicts.contains(&Verdict::Inconclusive);
        for reader in readers.iter_mut().filter(applies) {
            let mut alarm = Alarm { verdicts: verdicts.clone(), port: self.gpo.get(), duration };
            let output = self.wired_to.clone().unwrap_or_else(|| reader.name.clone());
            if output == reader.name {
                reader.alarms.push(alarm.clone());
                alarm.verdicts.clear();
            }
            if two_places || !alarm.verdicts.is_empty() {
                reader.relays.push(Relay { alarm, two_places, output });
            }
        }
        // This lets a portal see that the output is taken.
        if let Some(wired) = readers.iter_mut().find(|it| self.wired_to.as_ref() == Some(&it.name))
        {
            wired.alarms.push(Alarm { verdicts: Vec::new(), port: self.gpo.get(), duration });
        }
        Ok(())
    }

    fn check_names(&self, readers: &[ReaderConfig]) -> Result<(), String> {
        for name in self.readers.iter().flatten().chain(&self.wired_to) {
            let reader = readers.iter().find(|reader| reader.name == *name);
            let reader = reader.ok_or_else(|| format!("there is no reader called {name:?}"))?;
            if reader.direction.is_card()
                && self.wired_to.as_ref().is_none_or(|wired| wired == name)
            {
                return Err(format!(
                    "the card reader {name:?} has no outputs; wired_to names a reader that has"
                ));
            }
        }
        Ok(())
    }
}
