//! What both ends of a carrier agree on. The [`mailbox`](crate::mailbox) has its own module.

use std::str::FromStr;

use rand::Rng;
use strum::{Display, IntoStaticStr};

use crate::bytes::{hash, join};
use crate::{Evidence, Request, Scheme};

/// How messages travel between a reader and a tag.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Via {
    /// Gen2v2's Authenticate command.
    Authenticate,
    /// Read and Write on the [`mailbox`](crate::mailbox) in user memory.
    Mailbox,
    /// APDUs to an NFC card, which no LLRP reader carries.
    Apdu,
}

/// The carriers that a tag has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Display, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Carriers {
    /// Authenticate alone. The tag is never written to.
    Authenticate,
    Mailbox,
    Any,
}

impl Via {
    /// The name in events.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl Carriers {
    /// What a tag has unless it is enrolled otherwise. Chips that run a standard suite have no
    /// mailbox, and only programmable tags run the other schemes.
    pub fn usual(scheme: &dyn Scheme) -> Self {
        match scheme.evidence().suite() {
            None | Some(ISO_AES_SUITE) => Self::Authenticate,
            Some(_) => Self::Any,
        }
    }

    pub fn has(self, via: Via) -> bool {
        match via {
            Via::Authenticate => self != Self::Mailbox,
            Via::Mailbox => self != Self::Authenticate,
            Via::Apdu => false,
        }
    }

    /// The name in enrolment files and scenarios.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("a tag's carrier is authenticate, mailbox or any")]
pub struct UnknownCarrier;

impl FromStr for Carriers {
    type Err = UnknownCarrier;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let named = |carriers: &Self| carriers.name().eq_ignore_ascii_case(text.trim());
        let found = [Self::Authenticate, Self::Mailbox, Self::Any].into_iter().find(named);
        found.ok_or(UnknownCarrier)
    }
}

/// Gen2v2's crypto suite indicator for ISO/IEC 29167-10.
pub(crate) const ISO_AES_SUITE: u8 = 0;
/// The indicators of the schemes that no standard numbers. There are two, so that a challenge to
/// the whole field does not upset a tag in the middle of a dialogue.
pub(crate) const COMPUTED_SUITE: u8 = 0xD0;
pub(crate) const DIALOGUE_SUITE: u8 = 0xD1;

impl Evidence {
    /// Gen2v2's crypto suite indicator, if the tag computes.
    pub fn suite(self) -> Option<u8> {
        match self {
            Self::Computed { suite, .. } | Self::Dialogue { suite, .. } => Some(suite),
            Self::Stored { .. } => None,
        }
    }

    /// A request as the message of an Authenticate. In a dialogue, its step comes first.
    pub fn frame(self, request: &Request) -> Vec<u8> {
        let step = matches!(self, Self::Dialogue { .. }).then_some(request.step);
        step.into_iter().chain(request.message.iter().copied()).collect()
    }

    /// The step and the message in an Authenticate.
    pub fn unframe(self, framed: &[u8]) -> Option<(u8, &[u8])> {
        match self {
            Self::Dialogue { .. } => framed.split_first().map(|(&step, message)| (step, message)),
            _ => Some((0, framed)),
        }
    }
}

/// How the EPCs of a private scheme's tags begin: a zero byte, which no GS1 identifier has, and
/// the first three bytes of the SHA-256 of the scheme's name.
pub fn private_prefix(scheme: &dyn Scheme) -> [u8; 4] {
    join(&[&[0], &hash::<3>(&[scheme.name().as_bytes()])])
}

/// The EPC that a private tag shows until it loses power: its prefix and 64 random bits.
pub fn private_epc(scheme: &dyn Scheme, rng: &mut dyn Rng) -> [u8; 12] {
    join(&[&private_prefix(scheme), &rng.next_u64().to_be_bytes()])
}
