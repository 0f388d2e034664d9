//! A chip as a reader has found it.

use tagvouch_gen2::chips::{self, ChipModel};
use tagvouch_gen2::{Bank, Epc};
use tagvouch_llrp::client::Operation;
use tagvouch_llrp::report::{Failure, TagReport};

/// How much of a TID is read: 96 bits.
const TID_WORDS: u16 = 6;

/// A physical tag, as far as it can be told from others.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Found {
    pub epc: Epc,
    /// The first 96 bits of its TID, or as many as it gave.
    pub tid: Vec<u8>,
    /// Whether `tid` ended where the chip's does, or at 96 bits, and not at a lost reply.
    pub tid_is_whole: bool,
}

impl Found {
    /// The quick way, which brings nothing from a chip with a shorter TID.
    pub(super) fn read_at_once() -> Vec<Operation> {
        vec![Operation::Read { bank: Bank::Tid, start: 0, words: TID_WORDS }]
    }

    pub(super) fn read_in_pieces() -> Vec<Operation> {
        let piece = |start| Operation::Read { bank: Bank::Tid, start, words: 2 };
        (0..TID_WORDS).step_by(2).map(piece).collect()
    }

    /// From the results of either read.
    pub(super) fn of(epc: Epc, tag: &TagReport<'_>) -> Self {
        let tid =
            tag.results().map_while(|result| result.outcome.ok()).flatten().copied().collect();
        let failure = tag.results().find_map(|result| result.outcome.err());
        let has_run = tag.results().next().is_some();
        Self { epc, tid, tid_is_whole: has_run && !failure.is_some_and(may_pass) }
    }

    pub fn model(&self) -> Option<&'static ChipModel> {
        ChipModel::of(&self.tid)
    }

    /// Whether its TID is known to be this chip's alone.
    pub fn has_serial(&self) -> bool {
        chips::has_serial(&self.tid)
    }

    /// Whether its TID goes on after the 32 bits of maker and model, as some have a serial unannounced.
    pub(super) fn may_have_serial(&self) -> bool {
        self.tid_is_whole && self.tid.len() > 4
    }

    /// Adds this read to the chips that have been found, unless it may be one of them.
    pub(super) fn join(self, chips: &mut Vec<Self>) {
        let may_be = |chip: &&mut Self| {
            chip.epc == self.epc && chip.tid.iter().zip(&self.tid).all(|(a, b)| a == b)
        };
        let worth = |chip: &Self| (chip.tid.len(), chip.tid_is_whole);
        match chips.iter_mut().find(may_be) {
            Some(chip) if worth(&self) > worth(chip) => *chip = self,
            Some(_) => {}
            None => chips.push(self),
        }
    }
}

/// Whether another try could go otherwise.
pub(super) fn may_pass(failure: Failure) -> bool {
    use Failure::{Code, Incomplete, LowPower, NoReply, Reader};
    matches!(failure, NoReply | Reader | LowPower | Incomplete | Code(_))
}
