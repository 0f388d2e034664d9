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
    /// A line cannot tell which blank is meant.
    #[error("several blanks stay in the field together, so none was touched: {}", .0.join(", "))]
    SeveralBlanks(Vec<String>),
    #[error("no blank has come for {0:?}")]
    NoBlank(std::time::Duration),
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
    #[error("the tag gave no TID with a serial number, so nothing can be bound to its chip")]
    NoSerial,
    #[error("the tag has an access password that is neither the given one nor the site's")]
    OtherPassword,
    #[error("{0} is revoked; reinstate it, or choose another EPC")]
    Revoked(Epc),
    #[error("{0} is enrolled for another chip or scheme")]
    Enrolled(Epc),
    #[error("{0}")]
    Unenrollable(String),
    #[error("tags can be made for aes-tam1, tid-mac and tid, but not for {0}")]
    Scheme(&'static str),
    #[error("the key would cross the network in the clear; use llrps://")]
    PlainLink,
    #[error(
        "a key is proven with Gen2v2's Authenticate, which this reader does not offer over LLRP {0}; \
         use one that does, such as a Zebra FX"
    )]
    NoAuthenticate(tagvouch_llrp::Version),
    #[error("its chip, {0}, has no AES; it can use the scheme tid")]
    NoCipher(&'static str),
    #[error("it is not known where {0} takes its key, and a guess could spoil it for good")]
    NoKeyAddress(&'static str),
    #[error(
        "the chip has an active key that is not the site's for this EPC, and cannot take another"
    )]
    OtherKey,
    #[error("it is not a blank: it has a password or an active key")]
    NotBlank,
    #[error("it was begun as {}, so only the scheme {} and the GTIN {} can finish it", .0.epc, .0.scheme, .0.gtin)]
    BegunOtherwise(Box<tagvouch_registry::Reservation>),
    #[error("the enrolled tags of this GTIN have a company prefix of {0} digits")]
    OtherPrefixLength(u8),
    #[error("the reader has no output {0}")]
    NoOutput(u16),
}

impl From<tagvouch_registry::Error> for TagError {
    fn from(error: tagvouch_registry::Error) -> Self {
        Self::Reader(error.into())
    }
}

fn likely_cause(failure: Failure) -> &'static str {
    match failure {
        Failure::NoReply => " (a wrong password has this effect, as has a weak signal)",
        Failure::Tag => " (the words may be past the end of the bank, or locked)",
        _ => "",
    }
}
