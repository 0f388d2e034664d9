use std::fmt;
use std::time::Duration;

use rand::CryptoRng;
use tagvouch_crypto::{Algorithm, Key};
use tagvouch_lattice::Suite;

use crate::carrier::{COMPUTED_SUITE, DIALOGUE_SUITE};
use crate::{About, Member, Step, Stop, TagHalf, Verdict, Verifier};

/// What a tag and a verifier say to each other, and what that proves.
///
/// The verifier half is [`check`](Self::check) if one answer from a tag that shows its EPC settles
/// the matter, and otherwise [`begin`](Self::begin). A [`Session`](crate::Session) runs either.
pub trait Scheme: Sync {
    fn about(&self) -> About;

    fn name(&self) -> &'static str {
        self.about().name
    }

    /// The length of a tag's key in bytes.
    fn key_len(&self) -> usize {
        16
    }

    /// How many bytes at the start of the key all the tags of a site should share.
    fn shared_key_len(&self) -> usize {
        0
    }

    /// The length in bytes that an enrolled EPC must have, if the scheme fixes it.
    fn epc_len(&self) -> Option<usize> {
        None
    }

    /// The cipher, if the tag encrypts its EPC under one of the site's [`KeyPair`](crate::KeyPair)s.
    fn lattice(&self) -> Option<Suite> {
        None
    }

    /// The mean time for one answer, if the scheme has a hardware core of its own.
    fn core_time(&self) -> Duration {
        Duration::ZERO
    }

    /// What the verifier needs from the tag.
    fn evidence(&self) -> Evidence {
        Evidence::dialogue(self.about().algorithm)
    }

    /// The verdict that a valid answer earns: [`Verdict::Genuine`], or [`Verdict::Identified`] for
    /// the reason that [`About::shortfall`] gives.
    fn proves(&self) -> Verdict {
        self.about().shortfall().map_or(Verdict::Genuine, |_| Verdict::Identified)
    }

    /// How long a tag that has answered will answer nonsense.
    fn pause(&self) -> Duration {
        Duration::ZERO
    }

    /// A fresh message for tags to answer. Empty except for [`Evidence::Computed`].
    fn challenge(&self, _rng: &mut dyn CryptoRng) -> Vec<u8> {
        Vec::new()
    }

    /// Judges `answer`, which the tag gave to `challenge`. Not for [`Evidence::Dialogue`].
    fn check(&self, _key: &Key, _tag: Identity<'_>, _challenge: &[u8], _answer: &[u8]) -> Check {
        Check::Unusable("this scheme needs more than one answer")
    }

    /// The verifier's first step, which holds the rest.
    fn begin(&self, verifier: &mut Verifier<'_>) -> Result<Step, Stop> {
        verifier.challenge_once()
    }

    /// Lists the values by which the back end's index finds this tag among `population` others.
    fn handles(&self, _member: Member<'_>, _population: usize, _each: &mut dyn FnMut(&[u8])) {}

    /// The tag half, personalised with `key`, or `None` if the key has the wrong length.
    fn tag_half(&self, key: &Key, identity: Identity<'_>) -> Option<Box<dyn TagHalf>>;
}

/// What a scheme needs from a tag.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Evidence {
    /// The tag computes an answer to a challenge, which may be the same for a whole field of tags.
    Computed {
        /// Gen2v2's crypto suite indicator.
        suite: u8,
        /// How long after a challenge is issued its answers count.
        lifetime: Duration,
        /// The answer's length in bytes.
        answer_len: usize,
    },
    /// The tag and the verifier exchange messages that are for this tag alone.
    Dialogue {
        /// Gen2v2's crypto suite indicator.
        suite: u8,
        /// How long after each message is issued its answer counts.
        lifetime: Duration,
    },
    /// The tag keeps a fixed value, bound to its TID, at the start of user memory.
    Stored {
        /// The value's length in 16-bit words.
        words: u16,
        /// How many words from the start of the TID the value covers, at most.
        tid_words: u16,
    },
}

impl Evidence {
    /// How long after a message is issued its answer counts, if the tag computes.
    pub fn lifetime(self) -> Option<Duration> {
        match self {
            Self::Computed { lifetime, .. } | Self::Dialogue { lifetime, .. } => Some(lifetime),
            Self::Stored { .. } => None,
        }
    }

    pub(crate) fn computed(algorithm: Algorithm, answer_len: usize) -> Self {
        Self::Computed { suite: COMPUTED_SUITE, lifetime: lifetime(Some(algorithm)), answer_len }
    }

    pub(crate) fn dialogue(algorithm: Option<Algorithm>) -> Self {
        Self::Dialogue { suite: DIALOGUE_SUITE, lifetime: lifetime(algorithm) }
    }
}

/// The lightweight ciphers are for 4-bit processors, which need seconds at their lowest clock rate.
fn lifetime(algorithm: Option<Algorithm>) -> Duration {
    use Algorithm::{Hummingbird, HummingbirdCompact, Present80};
    let slow = matches!(algorithm, Some(Present80 | Hummingbird | HummingbirdCompact));
    Duration::from_secs(if slow { 10 } else { 1 })
}

/// Who a tag claims to be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Identity<'a> {
    pub epc: &'a [u8],
    /// The TID, or nothing if it was not read.
    pub tid: &'a [u8],
}

/// A verifier's judgement of one answer, with its reason in an operator's words.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Check {
    Valid(&'static str),
    /// The answer is complete and wrong.
    Wrong(&'static str),
    /// The answer cannot be judged, so it counts neither for nor against the tag.
    Unusable(&'static str),
}

impl Check {
    /// The verdict that this judgement earns under `scheme`, and its reason.
    pub fn verdict(self, scheme: &dyn Scheme) -> (Verdict, &'static str) {
        match self {
            Self::Valid(reason) => (scheme.proves(), reason),
            Self::Wrong(reason) => (Verdict::Counterfeit, reason),
            Self::Unusable(reason) => (Verdict::Inconclusive, reason),
        }
    }
}

impl fmt::Debug for dyn Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl PartialEq for dyn Scheme {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for dyn Scheme {}
