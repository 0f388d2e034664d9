//! The mailbox in user memory, by which any reader's Read and Write carry a scheme.
//!
//! | Words | Contents |
//! |---|---|
//! | 0-1 | [`MARKER`] |
//! | 2-29 | A piece of a message, ending at word 29 |
//! | 30 | The control word: [`Kind`] in 2 bits, the step in 6, the piece's length in bytes in 8 |
//! | 31 | The sequence word, written last. The tag returns it with [`ANSWERED`] set |
//!
//! Both directions use the same words, and a [`Piece`] is always the end of the mailbox. So one
//! Write sends it, and one Read fetches its answer.

use crate::bytes::first;

/// What a tag with a mailbox holds at the start of user memory: `TVM1`.
pub const MARKER: [u8; 4] = *b"TVM1";
/// The size of the mailbox in words, marker included.
pub const WORDS: usize = 32;
/// The words that follow the data of every piece: the control word and the sequence word.
pub const FRAMING_WORDS: usize = 2;
/// The most data in one piece, in bytes.
pub const PIECE_LEN: usize = 2 * (WORDS - FRAMING_WORDS) - MARKER.len();
/// The bit of the sequence word that only the tag sets.
pub const ANSWERED: u16 = 0x8000;

/// What one side leaves in the mailbox.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Piece<'a> {
    /// At most [`PIECE_LEN`] bytes.
    pub data: &'a [u8],
    pub kind: Kind,
    /// The step of the scheme, below 64.
    pub step: u8,
    pub sequence: u16,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The last or only piece of a message or answer.
    Last,
    /// A piece that others follow.
    More,
    /// Asks for the other side's next piece.
    Next,
    Refused,
}

impl<'a> Piece<'a> {
    /// The piece that `bytes` ends with, or `None` if its length does not fit them.
    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        let (before, &[control, len, high, low]) = bytes.split_last_chunk()?;
        let len = Some(usize::from(len)).filter(|&len| len <= PIECE_LEN)?;
        Some(Self {
            data: &before[before.len().checked_sub(len.next_multiple_of(2))?..][..len],
            kind: [Kind::Last, Kind::More, Kind::Next, Kind::Refused][usize::from(control >> 6)],
            step: control & 0x3F,
            sequence: u16::from_be_bytes([high, low]),
        })
    }

    /// The words to write at the end of the mailbox. Data of odd length gets a zero byte after it.
    pub fn words(&self) -> Vec<u16> {
        let control = [(self.kind as u8) << 6 | self.step & 0x3F, self.data.len() as u8];
        let words = self.data.chunks(2).map(first).chain([control]).map(u16::from_be_bytes);
        words.chain([self.sequence]).collect()
    }
}

/// The first piece's worth of `bytes`, and whether it is the last.
pub fn next_piece(bytes: &[u8]) -> (&[u8], Kind) {
    if bytes.len() <= PIECE_LEN { (bytes, Kind::Last) } else { (&bytes[..PIECE_LEN], Kind::More) }
}

/// The sequence word of the reader's next piece in the same exchange.
pub fn next_sequence(sequence: u16) -> u16 {
    sequence.wrapping_add(1) & !ANSWERED
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_piece_has_the_documented_layout() {
        let piece =
            Piece { data: &[0xAA, 0xBB, 0xCC], kind: Kind::More, step: 2, sequence: 0x1234 };
        assert_eq!(piece.words(), [0xAABB, 0xCC00, 0x4203, 0x1234]);
        let memory = [9, 9, 0xAA, 0xBB, 0xCC, 0, 0x42, 3, 0x12, 0x34];
        assert!(Piece::read(&memory) == Some(piece));
        assert!(Piece::read(&memory[4..]).is_none() && Piece::read(&[0xFF; 600]).is_none());
    }
}
