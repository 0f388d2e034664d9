use tagvouch_gen2::{Epc, Failure};
use tagvouch_text::hex::HexError;

use crate::Error;

/// Why an operation on a tag failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TagError {
    /// The reader or the link failed.
    #[error(transparent)]
    Reader(#[from] Error),
    /// The tag is not in the field.
    #[error("no tag with the EPC {0} answered; check the EPC, any TID, the antennas and the power")]
    NotFound(Epc),
    /// Several chips have this EPC.
    #[error("several tags have this EPC, with the TIDs {}", .0.join(", "))]
    Ambiguous(Vec<String>),
    /// The tag or the reader reported a failure.
    #[error("cannot {action}: {failure}{}", likely_cause(*failure))]
    Failed {
        /// What was being done.
        action: String,
        /// What was reported.
        failure: Failure,
    },
    /// A change was sent, but its effect could not be confirmed.
    #[error("{0}")]
    Unconfirmed(String),
    /// The request makes no sense for this tag. Nothing was changed.
    #[error(transparent)]
    Refused(#[from] Refusal),
}

/// Why a request makes no sense for a tag.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// A TID is not hex.
    #[error(transparent)]
    TidNotHex(HexError),
    /// A TID is empty or too long.
    #[error("a TID has 2 to 128 hex digits")]
    TidLength,
    /// The data is not whole words.
    #[error("tag memory is written in whole words of 4 hex digits")]
    PartialWord,
    /// The address is past LLRP's.
    #[error("LLRP cannot address words past 65534")]
    Address,
    /// A plain write would change the tag's identity.
    #[error("those words hold the CRC, the PC or the EPC")]
    WritesEpc,
    /// The kill password is zero.
    #[error("Gen2 kills no tag with a kill password of zero")]
    ZeroKillPassword,
    /// The new EPC, of this many bits, does not fit.
    #[error("the tag has no room for an EPC of {0} bits")]
    EpcTooLong(usize),
    /// The job needs this many bits of user memory.
    #[error("the tag lacks the {0} bits of user memory that this needs")]
    TooLittleMemory(usize),
    /// The TID has no serial number.
    #[error("the tag gave no TID with a serial number, so no MAC can be bound to it")]
    NoSerial,
    /// The tag's password is unknown.
    #[error("the tag has an access password that is neither the given one nor the site's")]
    OtherPassword,
    /// The EPC is revoked.
    #[error("{0} is revoked; reinstate it, or choose another EPC")]
    Revoked(Epc),
    /// The EPC is taken.
    #[error("{0} is enrolled for another chip or scheme")]
    Enrolled(Epc),
    /// The registry would not take the tag.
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
