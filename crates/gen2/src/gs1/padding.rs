//! GS1 prints an identifier to its last bit, which a tag pads to whole words.

use super::{DecodeError, decode};
use crate::{Epc, EpcError};

/// Why text is not an identifier's hex.
#[derive(Debug, thiserror::Error)]
pub enum ParseError {
    #[error(transparent)]
    Epc(#[from] EpcError),
    /// It ends within a word, and no scheme says what is missing.
    #[error(transparent)]
    Decode(#[from] DecodeError),
    #[error("{0} hex digits are too few for {1}")]
    TooShort(usize, &'static str),
}

/// The EPC with this hex, which may end within a word if the identifier does.
pub fn parse_hex(text: &str) -> Result<Epc, ParseError> {
    let digits = match text.parse() {
        Err(EpcError::PartialWord(digits)) => digits,
        parsed => return Ok(parsed?),
    };
    let epc: Epc = format!("{text}{}", &"000"[..4 - digits % 4]).parse()?;
    let scheme = decode(&epc)?.scheme;
    // Padding a fixed-length scheme that lost a digit would give a wrong identifier.
    match scheme.rsplit_once('-').and_then(|(_, bits)| bits.parse::<usize>().ok()) {
        Some(bits) if 4 * digits < bits => Err(ParseError::TooShort(digits, scheme)),
        _ => Ok(epc),
    }
}
