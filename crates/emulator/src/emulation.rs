//! A scenario with the changes that users ask for beside its name.

use tagvouch_gateway::virtual_scenario;
use tagvouch_sim::{Personality, Scenario};

use crate::{Error, load_scenario};

/// What to change in a scenario before a [`VirtualReader`](crate::VirtualReader) runs it.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Emulation {
    /// How many ordinary tags to add.
    pub tags: Option<usize>,
    pub personality: Option<Personality>,
    pub seed: Option<u64>,
    /// Whether the air takes no time.
    pub full_speed: bool,
}

impl Emulation {
    /// The changed scenario with this name or in this file. No name means the demo's, or an empty
    /// field if there are `tags` to add.
    pub fn load(&self, name: Option<&str>) -> Result<Scenario, Error> {
        self.apply(match (name, self.tags) {
            (None, Some(_)) => Scenario::default(),
            _ => load_scenario(name.map_or("", |name| virtual_scenario(name).unwrap_or(name)))?,
        })
    }

    pub fn apply(&self, mut scenario: Scenario) -> Result<Scenario, Error> {
        scenario.seed = self.seed.unwrap_or(scenario.seed);
        self.personality.into_iter().for_each(|personality| scenario.set_personality(personality));
        if self.full_speed {
            scenario.real_time = false;
        }
        scenario.fill(self.tags.unwrap_or(0))?;
        Ok(scenario)
    }
}
