use std::str::FromStr;

use strum::{Display, IntoStaticStr, VariantArray};

/// What tagvouch concludes about a tag.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Display, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// The tag proved, against a fresh challenge, that it holds its key.
    Genuine,
    /// A valid identity that a copy or a recording could also show.
    Identified,
    /// A complete answer that is wrong, or a TID other than the enrolled one.
    Counterfeit,
    /// Not enrolled.
    Unknown,
    /// Enrolled, then withdrawn.
    Revoked,
    /// No usable answer after the retries.
    Inconclusive,
}

/// Text that names no verdict.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a verdict; the verdicts are {names}", names = names())]
pub struct UnknownVerdict(String);

impl Verdict {
    /// Every verdict.
    pub const ALL: &[Self] = Self::VARIANTS;

    /// The name in events and scenarios.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether the tag must be stopped: it is counterfeit or revoked.
    pub fn is_alarm(self) -> bool {
        matches!(self, Self::Counterfeit | Self::Revoked)
    }
}

impl FromStr for Verdict {
    type Err = UnknownVerdict;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let named = |verdict: &Self| verdict.name().eq_ignore_ascii_case(text.trim());
        Self::ALL.iter().copied().find(named).ok_or_else(|| UnknownVerdict(text.into()))
    }
}

fn names() -> String {
    Vec::from_iter(Verdict::ALL.iter().map(|verdict| verdict.name())).join(", ")
}
