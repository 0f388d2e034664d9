mod file;
mod values;

use std::collections::BTreeMap;
use std::path::Path;

use itertools::Itertools;
use tagvouch_auth::Via;
use tagvouch_crypto::Algorithm;
use tagvouch_report::Source;
use tagvouch_text::file::{ReadError, read_text};
use tagvouch_text::safe::for_terminal;

use crate::air::Air;
use crate::curve::Curve;

macro_rules! built_in {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../../../profiles/", $name, ".toml")))),*]
    };
}

const BUILT_IN: &[(&str, &str)] =
    built_in!["gen2-dense", "gen2-fast", "gen2-sensitive", "demotag-2010", "philips-2010"];

/// What each step takes on one rig: a reader, a tag, a back end and the links between them.
#[derive(Debug, Clone, PartialEq)]
pub struct Profile {
    pub(crate) name: String,
    description: String,
    /// Never empty.
    pub(crate) carriers: Vec<Via>,
    pub(crate) timed: Option<Timed>,
    /// The share of the reader's operations that fail.
    pub(crate) failure_rate: f64,
    pub(crate) air: Air,
    pub(crate) write_word: (f64, Source),
    /// The time for the tag to leave one word of its answer, if that is not as for any other word.
    answer_word: Option<(f64, Source)>,
    pub(crate) power: Power,
    /// By algorithm, and whether it decrypts.
    primitives: BTreeMap<(Algorithm, bool), (Curve, Source)>,
    pub(crate) other_primitive: Option<(f64, Source)>,
    pub(crate) ml_kem: Option<(f64, Source)>,
    pub(crate) backend: BackendRates,
    pub(crate) round_trip_ms: f64,
}

/// Whole reads and writes as the host sees them, by their length in words.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Timed {
    pub(crate) read: Curve,
    pub(crate) write: Curve,
    pub(crate) source: Source,
    /// The part of each time that goes to starting an inventory and finding the tag.
    start_ms: Option<f64>,
    /// Whether the times hold that part.
    pub(crate) are_whole: bool,
}

/// The tag's power in microwatts.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Power {
    pub(crate) uw: Option<f64>,
    pub(crate) write_uw: Option<f64>,
    pub(crate) processor_uw: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct BackendRates {
    pub(crate) trial_ms: f64,
    pub(crate) look_up_ms: f64,
    pub(crate) store_ms: f64,
}

/// Why a profile could not be loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProfileError {
    #[error("{0:?} is neither a file nor a built-in profile; choose from {names}", names = names())]
    Unknown(String),
    #[error(transparent)]
    Read(#[from] ReadError),
    /// The text is not a valid profile.
    #[error("{}{}: {}", for_terminal(name), place(*line), for_terminal(problem))]
    Invalid {
        name: String,
        /// The line, from 1, unless something is missing altogether.
        line: Option<usize>,
        problem: String,
    },
}

fn names() -> String {
    Profile::built_in().map(|(name, _)| name).join(", ")
}

fn place(line: Option<usize>) -> String {
    line.map(|line| format!(", line {line}")).unwrap_or_default()
}

fn find_built_in(name: &str) -> Option<(&'static str, &'static str)> {
    Profile::built_in().find(|(known, _)| values::plain(known) == values::plain(name))
}

impl Profile {
    /// The name of the profile that serves when none is chosen.
    pub const DEFAULT: &str = "gen2-dense";

    /// The name and the TOML text of each built-in profile.
    pub fn built_in() -> impl Iterator<Item = (&'static str, &'static str)> {
        BUILT_IN.iter().copied()
    }

    /// The built-in profile with this name, or else the TOML file at this path.
    pub fn load(name_or_path: impl AsRef<Path>) -> Result<Self, ProfileError> {
        let path = name_or_path.as_ref();
        let name = path.to_string_lossy();
        match find_built_in(&name) {
            Some((name, text)) => Self::parse(name, text),
            None if matches!(path.try_exists(), Ok(false)) => {
                Err(ProfileError::Unknown(name.into()))
            }
            None => Self::parse(&name, &read_text(path)?),
        }
    }

    /// The profile in a TOML text. `name` stands for it in results and errors.
    pub fn parse(name: &str, text: &str) -> Result<Self, ProfileError> {
        let line_at = |offset| 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        file::profile(name, text).map_err(|problem| ProfileError::Invalid {
            name: name.into(),
            line: problem.offset.map(line_at),
            problem: problem.text,
        })
    }

    /// Its name, or the path of its file.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn description(&self) -> &str {
        &self.description
    }

    /// The carriers that the rig has. The first is the default.
    pub fn carriers(&self) -> &[Via] {
        &self.carriers
    }

    /// The time for the reader to read this many words of a tag.
    pub fn read_ms(&self, words: usize) -> f64 {
        self.timed.as_ref().map_or_else(|| self.air.read(words), |timed| timed.read.at(words))
    }

    /// The time for the reader to write this many words to a tag.
    pub fn write_ms(&self, words: usize) -> f64 {
        let computed = || words as f64 * (self.air.write_word() + self.write_word_ms());
        self.timed.as_ref().map_or_else(computed, |timed| timed.write.at(words))
    }

    /// The time for the tag to write one word of its own memory.
    pub fn write_word_ms(&self) -> f64 {
        self.write_word.0
    }

    pub(crate) fn answer_word(&self) -> (f64, Source) {
        self.answer_word.unwrap_or(self.write_word)
    }

    /// The same rig under a gateway, which starts its inventory once and not for each operation.
    pub(crate) fn in_running_inventory(&self) -> Self {
        let mut profile = self.clone();
        if let Some(timed) = &mut profile.timed
            && let Some(start_ms) = timed.start_ms.take()
        {
            timed.read = timed.read.less(start_ms);
            timed.write = timed.write.less(start_ms);
            timed.are_whole = false;
        }
        profile
    }

    /// The time for the tag to compute a primitive, if the profile lists that primitive.
    pub fn primitive_ms(&self, algorithm: Algorithm, decrypt: bool, bytes: usize) -> Option<f64> {
        self.primitive(algorithm, decrypt).map(|(curve, _)| curve.at(blocks(algorithm, bytes)))
    }

    /// A cipher without a time of its own for decrypting takes as long as for encrypting.
    pub(crate) fn primitive(
        &self,
        algorithm: Algorithm,
        decrypt: bool,
    ) -> Option<&(Curve, Source)> {
        self.primitives.get(&(algorithm, decrypt)).or(self.primitives.get(&(algorithm, false)))
    }
}

/// How many blocks the input fills, with a hash's padding: a marker, and except in a sponge the
/// length.
pub(crate) fn blocks(algorithm: Algorithm, input_bytes: usize) -> usize {
    let padding = match algorithm {
        Algorithm::AsconHash256 => 1,
        _ if algorithm.is_hash() => 1 + algorithm.block_len() / 8,
        _ => 0,
    };
    (input_bytes + padding).div_ceil(algorithm.block_len()).max(1)
}
