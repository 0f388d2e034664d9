use strum::{Display, IntoStaticStr};
use tagvouch_crypto::Algorithm;

/// Below this, an answer can be guessed, or the answers to all challenges collected.
const FEWEST_PROOF_BITS: usize = 64;

/// What a scheme states about itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct About {
    /// The name in enrolment files, scenarios and events.
    pub name: &'static str,
    /// Who proves themselves, and in which order.
    pub class: Class,
    /// The flow, in a sentence. "After" its authors means that it was not checked against them.
    pub summary: &'static str,
    /// The paper or standard.
    pub source: &'static str,
    /// What is known against it.
    pub weakness: &'static str,
    /// The primitive that the tag computes, unless simple arithmetic does.
    pub algorithm: Option<Algorithm>,
    /// The shorter of the tag's proof and the challenge that makes it fresh.
    pub proof_bits: usize,
    /// Whether the tag shows a random EPC, and the back end must find out which tag it is.
    pub hides_identity: bool,
    /// Whether keys or counters change from run to run.
    pub keeps_state: bool,
    /// Whether recorded answers can pass.
    pub replayable: bool,
    /// Whether the scheme or its primitive has a published break.
    pub broken: bool,
}

/// The classes of Chiew et al., "Time cost evaluation for executing RFID authentication protocols".
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Display, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Class {
    /// Reader authentication only.
    Rao,
    /// Tag authentication only.
    Tao,
    /// The tag, then the reader.
    Tra,
    /// The reader, then the tag.
    Rta,
    /// None of the four: the tag computes nothing, and holds a value that is read.
    Stored,
}

impl About {
    /// An open, stateless scheme with a 128-bit proof, from which others state their differences.
    pub(crate) const SOUND: Self = Self {
        name: "",
        class: Class::Tao,
        summary: "",
        source: "",
        weakness: "",
        algorithm: None,
        proof_bits: 128,
        hides_identity: false,
        keeps_state: false,
        replayable: false,
        broken: false,
    };

    /// Why a valid run earns only [`Identified`](crate::Verdict::Identified), if it does.
    pub fn shortfall(&self) -> Option<&'static str> {
        match self {
            Self { class: Class::Rao, .. } => Some("it proves only the reader"),
            Self { replayable: true, .. } => Some("a recording could pass too"),
            Self { broken: true, .. } => Some("the scheme or its primitive is broken"),
            Self { proof_bits: ..FEWEST_PROOF_BITS, .. } => {
                Some("its challenge or answer is under 64 bits")
            }
            _ => None,
        }
    }
}

impl Class {
    /// The four classes that have a generic scheme.
    pub const GENERIC: [Self; 4] = [Self::Rao, Self::Tao, Self::Tra, Self::Rta];

    /// The name on the command line and in the names of generic schemes.
    pub fn name(self) -> &'static str {
        self.into()
    }
}
