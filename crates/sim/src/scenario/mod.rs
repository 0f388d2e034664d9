//! What the virtual reader is, what lies in its field, and what goes wrong.

mod parse;
mod processor;
mod table;
mod tag;
mod tag_entry;

use std::path::{Path, PathBuf};
use std::time::Duration;

use smart_default::SmartDefault;
use tagvouch_text::file::{self, ReadError};

use crate::Personality;
pub(crate) use tag::{Behaviour, Chip, Placement};
pub use tag::{Enrolment, TagPlan};

/// Antenna ports, and also inputs and outputs, of every personality.
pub(crate) const PORTS: u16 = 4;

const BUILTIN: [(&str, &str); 9] = [
    ("demo", include_str!("../../../../scenarios/demo.toml")),
    ("costs", include_str!("../../../../scenarios/costs.toml")),
    ("conveyor", include_str!("../../../../scenarios/conveyor.toml")),
    ("dock", include_str!("../../../../scenarios/dock.toml")),
    ("line", include_str!("../../../../scenarios/line.toml")),
    ("faults", include_str!("../../../../scenarios/faults.toml")),
    ("schemes", include_str!("../../../../scenarios/schemes.toml")),
    ("engines", include_str!("../../../../scenarios/engines.toml")),
    ("lattice", include_str!("../../../../scenarios/lattice.toml")),
];

/// A virtual reader, its tags and its faults. The default is a standard reader with no tags.
#[derive(Debug, Clone, SmartDefault)]
pub struct Scenario {
    /// Of every random choice. EPCs and TIDs do not depend on it.
    pub seed: u64,
    /// Whether the air takes as long as it does for a real reader, rather than no time.
    #[default(true)]
    pub real_time: bool,
    /// How long an unpowered tag keeps its SL, S2 and S3 flags.
    #[default(Duration::from_secs(20))]
    pub(crate) persistence: Duration,
    pub(crate) reader: ReaderPlan,
    pub(crate) tags: Vec<TagPlan>,
    pub(crate) inputs: Vec<InputChange>,
    pub(crate) faults: Vec<Fault>,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ScenarioError {
    #[error("{0}")]
    Read(ReadError),
    #[error("{}line {line}: {problem}", path.as_ref().map_or(String::new(), |path| format!("{}, ", path.display())))]
    Invalid { path: Option<PathBuf>, line: usize, problem: String },
    #[error("a virtual reader holds at most {} tags; ask for fewer", Scenario::MAX_TAGS)]
    TooManyTags,
}

#[derive(Debug, Clone, SmartDefault)]
pub(crate) struct ReaderPlan {
    pub(crate) personality: Personality,
    /// The ports that have an antenna.
    #[default(Vec::from_iter(1..=PORTS))]
    pub(crate) antennas: Vec<u16>,
    pub(crate) unset_clock: bool,
    pub(crate) leftover_specs: bool,
    #[default(1)]
    pub(crate) hop_table_id: u8,
    /// In tag reports; by default it grows with the field.
    pub(crate) report_buffer: Option<usize>,
}

/// An input changes level, at a time since the reader started.
#[derive(Debug, Clone, Copy)]
pub(crate) struct InputChange {
    pub(crate) port: u16,
    pub(crate) high: bool,
    pub(crate) at: Duration,
    pub(crate) repeat: Option<Duration>,
}

/// Something goes wrong, at a time since the connection opened.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Fault {
    pub(crate) kind: FaultKind,
    pub(crate) at: Duration,
    /// `None` lasts as long as the connection.
    pub(crate) duration: Option<Duration>,
    pub(crate) every_connection: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FaultKind {
    Stall,
    Cut { mid_message: bool },
    Split,
    Garbage,
    Malformed,
    Unknown,
    Interleave,
}

impl Scenario {
    pub const MAX_TAGS: usize = 1_000_000;

    /// Reads a scenario from TOML.
    pub fn parse(text: &str) -> Result<Self, ScenarioError> {
        Self::parse_from(text, None)
    }

    /// Reads a scenario file of at most 16 MiB.
    pub fn load(path: &Path) -> Result<Self, ScenarioError> {
        Self::parse_from(&file::read_text(path).map_err(ScenarioError::Read)?, Some(path))
    }

    fn parse_from(text: &str, path: Option<&Path>) -> Result<Self, ScenarioError> {
        parse::scenario(text).map_err(|problem| ScenarioError::Invalid {
            path: path.map(Path::to_owned),
            line: 1 + text.bytes().take(problem.offset).filter(|&byte| byte == b'\n').count(),
            problem: tagvouch_text::safe::for_terminal(&problem.text).into_owned(),
        })
    }

    /// The built-in scenario with this name, in any letter case.
    pub fn builtin(name: &str) -> Option<Self> {
        let (_, text) = BUILTIN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?;
        Some(Self::parse(text).expect("a test parses every built-in scenario"))
    }

    pub fn builtin_names() -> impl Iterator<Item = &'static str> {
        BUILTIN.iter().map(|(name, _)| *name)
    }

    /// Adds `count` ordinary tags before antenna 1, each with its own SGTIN-96 and TID.
    pub fn fill(&mut self, count: usize) -> Result<(), ScenarioError> {
        if count > Self::MAX_TAGS - self.tags.len() {
            return Err(ScenarioError::TooManyTags);
        }
        tag::fill(&mut self.tags, count);
        Ok(())
    }

    /// Every tag, with entries that have a `count` spelled out.
    pub fn tags(&self) -> impl ExactSizeIterator<Item = &TagPlan> {
        self.tags.iter()
    }

    pub fn personality(&self) -> Personality {
        self.reader.personality
    }

    pub fn set_personality(&mut self, personality: Personality) {
        self.reader.personality = personality;
    }
}
