use tagvouch_auth::Via;
use tagvouch_crypto::{Algorithm, EngineError};

/// Why there is no price.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("the profile {0} has no {via} carrier; choose another carrier or profile", via = .1.name())]
    NoCarrier(String, Via),
    #[error(
        "the profile {0} has no time for {1}; give one under [primitives.ms], or choose an engine"
    )]
    NoTime(String, Algorithm),
    #[error("the profile {0} has no time for ML-KEM; give `ml_kem_ms` under [primitives]")]
    NoKemTime(String),
    #[error(transparent)]
    Engine(#[from] EngineError),
    /// The scheme computes with plain arithmetic, whose cycles no engine counts.
    #[error("the {0} engine has no firmware for plain arithmetic; the native one takes it as free")]
    NoFirmware(&'static str),
    /// The scheme runs on a core of its own or, for ML-KEM, on a larger processor.
    #[error("the {0} engine has no firmware for lattice encryption")]
    NoLatticeFirmware(&'static str),
    #[error("{0} is a scheme of NFC cards, and profiles describe UHF rigs")]
    CardScheme(&'static str),
    #[error("a registry of {0} tags is past the limit of {limit}", limit = crate::Plan::MOST_ENROLLED)]
    TooManyEnrolled(usize),
    #[error("the native engine has no clock")]
    ClockWithoutEngine,
    #[error("the clock must be from 1 to 1000000 kHz, not {0}")]
    Clock(f64),
    /// Every scheme was left out; this is the first, and why.
    #[error("none of these schemes has a price; as for {0}, {1}")]
    NonePriced(&'static str, Box<Error>),
}
