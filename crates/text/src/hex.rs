//! Hexadecimal: upper case on output, either case on input.

const DIGITS: &[u8; 16] = b"0123456789ABCDEF";

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum HexError {
    #[error("{character:?} at position {position} is not a hex digit")]
    NotADigit {
        character: char,
        /// Its place in the text, from 1.
        position: usize,
    },
    #[error("{digits} hex digits do not make whole bytes")]
    OddLength { digits: usize },
}

/// The bytes as upper-case hex.
pub fn encode(bytes: &[u8]) -> String {
    let mut text = Vec::with_capacity(2 * bytes.len());
    append(bytes, &mut text);
    String::from_utf8(text).expect("hex digits are ASCII")
}

/// Appends the bytes as upper-case ASCII hex.
#[inline]
pub fn append(bytes: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + 2 * bytes.len(), 0);
    for (pair, &byte) in out[start..].as_chunks_mut().0.iter_mut().zip(bytes) {
        *pair = digits(byte);
    }
}

#[inline]
fn digits(byte: u8) -> [u8; 2] {
    [DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 0xF)]]
}

/// Parses hex as people paste it: either case, an optional `0x`, and white space, `:` or `-`
/// between digits.
pub fn decode(text: &str) -> Result<Vec<u8>, HexError> {
    let trimmed = text.trim_start();
    let body = ["0x", "0X"].iter().find_map(|prefix| trimmed.strip_prefix(prefix));
    let body = body.unwrap_or(trimmed);
    let skipped = text[..text.len() - body.len()].chars().count();
    let mut bytes = Vec::with_capacity(body.len() / 2);
    let mut high = None;
    for (index, character) in body.chars().enumerate() {
        let Some(digit) = character.to_digit(16) else {
            if character.is_whitespace() || matches!(character, ':' | '-') {
                continue;
            }
            return Err(HexError::NotADigit { character, position: skipped + index + 1 });
        };
        match high.take() {
            None => high = Some(digit as u8),
            Some(high) => bytes.push(high << 4 | digit as u8),
        }
    }
    match high {
        None => Ok(bytes),
        Some(_) => Err(HexError::OddLength { digits: 2 * bytes.len() + 1 }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn pasted_forms_give_the_same_bytes() {
        for text in ["30AB", "30ab", " 0x30Ab ", "30:AB", "30-AB", "30 AB\r\n", "30\u{A0}AB"] {
            assert_eq!(decode(text), Ok(vec![0x30, 0xAB]), "{text:?}");
        }
    }

    #[test]
    fn errors_name_the_place() {
        assert_eq!(decode("0x3G"), Err(HexError::NotADigit { character: 'G', position: 4 }));
        assert_eq!(decode("301"), Err(HexError::OddLength { digits: 3 }));
    }

    proptest! {
        #![proptest_config(tagvouch_testkit::seeded(256))]
        #[test]
        fn bytes_survive_a_round_trip(bytes: Vec<u8>) {
            let mut appended = Vec::new();
            append(&bytes, &mut appended);
            prop_assert_eq!(appended, encode(&bytes).into_bytes());
            prop_assert_eq!(decode(&encode(&bytes)), Ok(bytes));
        }
    }
}
