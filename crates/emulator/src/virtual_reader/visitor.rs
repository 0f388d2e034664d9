//! Tags that are put into the field of a running reader, to see what a verifier makes of them.

use tagvouch_gen2::Epc;
use tagvouch_registry::{Existing, Registry};
use tagvouch_sim::Scenario;

use crate::{Error, VirtualReader, enrol};

/// SGTIN-96 with company prefix 0614141 (GS1's for examples), item 812346 and serial 0.
const FIRST_EPC: u128 = 0x3034_257B_F719_4E80_0000_0000;
const SERIALS: u64 = 1 << 38;

/// What [`VirtualReader::present`] puts into the field.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(ascii_case_insensitive, parse_err_ty = Error, parse_err_fn = unknown)]
pub enum Visitor {
    /// The enrolled tag itself.
    Genuine,
    /// A tag with its EPC and TID, but another key.
    Clone,
    /// A device that repeats an answer overheard from it.
    Replayer,
}

fn unknown(text: &str) -> Error {
    Error::UnknownVisitor(text.into())
}

impl VirtualReader {
    /// Enrols a new tag, and holds it or a fake of it before every antenna for 20 s. Blocks on the
    /// registry.
    ///
    /// The tag is new each time, since a verifier reports a tag only once in a visit.
    pub fn present(&self, visitor: Visitor, registry: &Registry) -> Result<Epc, Error> {
        let (behaviour, label) = match visitor {
            Visitor::Genuine => ("honest", "Trial tag"),
            Visitor::Clone => ("wrong-key", "Trial tag, cloned"),
            Visitor::Replayer => ("replay", "Trial tag, replayed"),
        };
        let number = FIRST_EPC + u128::from(rand::random_range(1..SERIALS));
        let epc = Epc::new(&number.to_be_bytes()[4..]).expect("six whole words");
        let scenario = Scenario::parse(&format!(
            "version = 1\n[[tag]]\nepc = '{epc}'\nlabel = '{label}'\nscheme = 'aes-tam1'\n\
             behaviour = '{behaviour}'\nantennas = [1, 2, 3, 4]\ndepart = '20s'"
        ))?;
        enrol(&scenario, registry, Existing::Refuse)?;
        self.admit(&scenario, Some(registry))?;
        Ok(epc)
    }
}
