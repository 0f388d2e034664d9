use tagvouch_gen2::{Epc, Failure};
use tagvouch_text::hex::HexError;

use crate::Error;

/// Why an operation on a tag failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TagError {
    #[error(transparent)]
    Reader(#[from] Error),
    #[error("no tag with the EPC {0} answered; check the EPC, any TID, the antennas and the power")]
    NotFound(Epc),
    #[error("several tags have this EPC, with the TIDs {}", .0.join(", "))]
    Ambiguous(Vec<String>),
    #[error("cannot {action}: {failure}{}", likely_cause(*failure))]
    Failed { action: String, failure: Failure },
    /// A change was sent, but its effect could not be confirmed.
    #[error("{0}")]
    Unconfirmed(String),
    /// The request makes no sense for this tag. Nothing was changed.
    #[error(transparent)]
    Refused(#[from] Refusal),
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    #[error(transparent)]
    TidNotHex(HexError),
    #[error("a TID has 2 to 128 hex digits")]
    TidLength,
    #[error("tag memory is written in whole words of 4 hex digits")]
    PartialWord,
    #[error("LLRP cannot address words past 65534")]
    Address,
    #[error("those words hold the CRC, the PC or the EPC")]
    WritesEpc,
    #[error("Gen2 kills no tag with a kill password of zero")]
    ZeroKillPassword,
    #[error("the tag has no room for an EPC of {0} bits")]
    EpcTooLong(usize),
    #[error("the tag lacks the {0} bits of user memory that this needs")]
    TooLittleMemory(usize),
    #[error("the tag gave no TID with a serial number, so no MAC can be bound to it")]
    NoSerial,
    #[error("the tag has an access password that is neither the given one nor the site's")]
    OtherPassword,
    #[error("{0} is revoked; reinstate it, or choose another EPC")]
    Revoked(Epc),
    #[error("{0} is enrolled for another chip or scheme")]
    Enrolled(Epc),
    #[error("{0}")]
    Unenrollable(String),
}

fn likely_cause(failure: Failure) -> &'static str {
    match failure {
        Failure::NoReply => " (a wrong password has this effect, as has a weak signal)",
        Failure::Tag => " (the words may be past the end of the bank, or locked)",
        _ => "",
    }
}
