use std::str::FromStr;
use std::time::Duration;

use tagvouch_auth::{Scheme, TagWork};
use tagvouch_avr::Avr;
use tagvouch_crypto::{Engine, Native};
use tagvouch_marc4::{CLOCKS_PER_CYCLE, Marc4};

/// What a virtual tag computes on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum EngineKind {
    /// The host.
    #[default]
    Native,
    /// Firmware on a simulated ATmega128.
    Avr,
    /// Firmware on a simulated 4-bit MARC4.
    Marc4,
}

impl EngineKind {
    pub const ALL: &[Self] = &[Self::Native, Self::Avr, Self::Marc4];

    pub fn engine(self) -> Box<dyn Engine> {
        match self {
            Self::Native => Box::new(Native),
            Self::Avr => Box::new(Avr),
            Self::Marc4 => Box::new(Marc4),
        }
    }

    /// Whether a tag with this engine can run the scheme. Firmware has primitives, and nothing else.
    pub fn runs(self, scheme: &dyn Scheme) -> bool {
        self == Self::Native
            || scheme.about().algorithm.is_some_and(|used| self.engine().supports(used))
    }

    /// The clock rate of the papers' measurements.
    pub fn usual_khz(self) -> f64 {
        match self {
            Self::Native | Self::Avr => 16_000.0,
            Self::Marc4 => 500.0,
        }
    }

    /// The engine's cycles in a second at this clock rate.
    pub fn cycle_hz(self, khz: f64) -> f64 {
        let clocks_per_cycle = if self == Self::Marc4 { CLOCKS_PER_CYCLE } else { 1 };
        1e3 * khz / clocks_per_cycle as f64
    }

    /// How long the work takes at this clock rate. The host takes no time, and a hardware core
    /// has a clock of its own.
    pub(crate) fn time(self, work: &TagWork, khz: f64) -> Duration {
        let cycles: u64 = work.primitives.iter().filter_map(|primitive| primitive.cycles).sum();
        Duration::from_secs_f64(cycles as f64 / self.cycle_hz(khz))
            + work.core.map_or(Duration::ZERO, |core| core.time())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the engines are {}", Vec::from_iter(EngineKind::ALL.iter().map(ToString::to_string)).join(", "))]
pub struct UnknownEngine;

impl FromStr for EngineKind {
    type Err = UnknownEngine;

    fn from_str(text: &str) -> Result<Self, UnknownEngine> {
        let named = |engine: &Self| engine.to_string().eq_ignore_ascii_case(text.trim());
        Self::ALL.iter().copied().find(named).ok_or(UnknownEngine)
    }
}
