use super::Bits;
use crate::{Epc, Pc};

/// The handle and the CRC-16 that close a reply to an access command.
pub(super) const TRAILER_BITS: usize = 32;

/// What a tag says to a reader.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reply {
    /// A bid for a slot. It has no CRC.
    Rn16(u16),
    /// The answer to ACK.
    Epc(Pc, Epc),
    /// A handle or a new random number: the answer to Req_RN, Access and the first Kill.
    Number(u16),
    /// The answer to Read; with no words, success of a write, a lock or the second Kill.
    Done { words: Vec<u16>, handle: u16 },
    /// An access command failed.
    Failed { error: TagError, handle: u16 },
    /// The last in-process reply to Authenticate.
    Computed {
        /// The crypto suite's answer, or why there is none.
        response: Result<Bits, TagError>,
        /// Whether the response's length comes before it.
        include_length: bool,
        handle: u16,
    },
}

/// The code in a tag's error reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct TagError(pub u8);

impl TagError {
    pub const UNSUPPORTED: Self = Self(0x01);
    /// The address is past the end of the bank.
    pub const MEMORY_OVERRUN: Self = Self(0x03);
    pub const MEMORY_LOCKED: Self = Self(0x04);
    /// The crypto suite cannot take the message.
    pub const CRYPTO_SUITE: Self = Self(0x05);
    /// The field is too weak for a write.
    pub const LOW_POWER: Self = Self(0x0B);
    pub const NON_SPECIFIC: Self = Self(0x0F);
}

impl Reply {
    /// The length of the frame, with its CRC if it has one.
    pub fn bit_len(&self) -> usize {
        match self {
            Self::Rn16(_) => 16,
            Self::Epc(_, epc) => 16 + 8 * epc.as_bytes().len() + 16,
            Self::Number(_) => 32,
            Self::Done { words, .. } => 1 + 16 * words.len() + TRAILER_BITS,
            Self::Failed { .. } => 1 + 8 + TRAILER_BITS,
            Self::Computed { response, include_length, .. } => {
                let body = response.as_ref().map_or(8, Bits::len);
                9 + 16 * usize::from(*include_length) + body + TRAILER_BITS
            }
        }
    }
}
