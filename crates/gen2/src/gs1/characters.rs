//! Character sets, percent-encoding and decimal digits.

use tagvouch_text::hex;

use super::error::{FieldError, Problem, require};

/// The characters that a field may hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Set {
    Digits,
    /// Digits without a leading zero.
    Number,
    /// GS1's 82 characters for alphanumeric values.
    Gs1,
    /// GS1's 39 characters for components and parts.
    Component,
    /// An aerospace part number: as `Component`, without `#`.
    Part,
    /// An aerospace serial number: as `Part`, but it may start with `#`.
    PartSerial,
    /// A CAGE or DoDAAC code.
    Cage,
}

/// The kind of URI being written, which decides what is percent-encoded.
#[derive(Clone, Copy)]
pub(super) enum Form {
    Urn,
    Link,
}

impl Set {
    fn allows(self, byte: u8, index: usize) -> bool {
        let part = matches!(byte, b'0'..=b'9' | b'A'..=b'Z' | b'-' | b'/');
        match self {
            Self::Digits | Self::Number => byte.is_ascii_digit(),
            Self::Gs1 => {
                matches!(byte, b'!' | b'"' | b'%'..=b'?' | b'A'..=b'Z' | b'_' | b'a'..=b'z')
            }
            Self::Component => part || byte == b'#',
            Self::Part => part,
            Self::PartSerial => part || (byte == b'#' && index == 0),
            Self::Cage => part && !b"-/IO".contains(&byte),
        }
    }

    /// The fewest characters in a value that starts with `first`.
    pub(super) fn min_len(self, first: Option<u8>) -> usize {
        match self {
            Self::Part => 0,
            Self::PartSerial if first == Some(b'#') => 2,
            Self::Cage => 5,
            _ => 1,
        }
    }

    /// Appends a decoded character, which is number `index` of its field.
    pub(super) fn push(
        self,
        byte: u8,
        index: usize,
        form: Form,
        out: &mut Vec<u8>,
    ) -> Result<(), Problem> {
        require(self.allows(byte, index), Problem::Character)?;
        form.push(byte, out);
        Ok(())
    }

    /// Checks text that is about to be encoded.
    pub(super) fn check(
        self,
        field: &'static str,
        text: &str,
        max: usize,
    ) -> Result<(), FieldError> {
        let refused = |&(index, c): &(usize, char)| !c.is_ascii() || !self.allows(c as u8, index);
        if let Some((_, character)) = text.chars().enumerate().find(refused) {
            return Err(FieldError::Character(field, character));
        }
        if self == Self::Number && text.len() > 1 && text.starts_with('0') {
            return Err(FieldError::LeadingZero(field));
        }
        let (len, min) = (text.len(), self.min_len(text.bytes().next()));
        if (min..=max).contains(&len) {
            Ok(())
        } else {
            Err(FieldError::Length(field, min, max, len))
        }
    }
}

impl Form {
    pub(super) fn push(self, byte: u8, out: &mut Vec<u8>) {
        let escaped = match self {
            Self::Urn => matches!(byte, b'"' | b'#' | b'%' | b'&' | b'/' | b'<' | b'>' | b'?'),
            Self::Link => !byte.is_ascii_alphanumeric() && !matches!(byte, b'-' | b'.' | b'_'),
        };
        if escaped {
            out.push(b'%');
            hex::append(&[byte], out);
        } else {
            out.push(byte);
        }
    }
}

/// Undoes percent-encoding.
pub(super) fn unescape(text: &str) -> Result<String, FieldError> {
    let mut pieces = text.split('%');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let digits = piece.get(..2).filter(|digits| digits.bytes().all(|b| b.is_ascii_hexdigit()));
        let byte = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
        plain.push(byte.ok_or(FieldError::Escape)?.into());
        plain.push_str(&piece[2..]);
    }
    Ok(plain)
}

/// Checks that text is exactly `count` digits.
pub(super) fn check_digits(
    field: &'static str,
    text: &str,
    count: usize,
) -> Result<(), FieldError> {
    if text.len() == count && text.bytes().all(|byte| byte.is_ascii_digit()) {
        Ok(())
    } else {
        Err(FieldError::Digits(field, count))
    }
}

/// The value of at most 38 checked digits.
pub(super) fn value(digits: &str) -> u128 {
    digits.bytes().fold(0, |value, digit| 10 * value + u128::from(digit - b'0'))
}

pub(super) fn ascii(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Ten to the power of the index.
pub(super) static POWERS: [u64; 20] = {
    let mut powers = [1; 20];
    let mut index = 1;
    while index < powers.len() {
        powers[index] = 10 * powers[index - 1];
        index += 1;
    }
    powers
};

/// Appends `value` as exactly `width` digits, of which there are at most 16.
#[inline(always)]
pub(super) fn push_padded(value: u64, width: usize, out: &mut Vec<u8>) -> Result<(), Problem> {
    require(value < POWERS[width], Problem::OutOfRange)?;
    let (start, all) = (out.len(), u128::from(eight_digits(value % POWERS[8])) << 64);
    let all = if width > 8 { all | u128::from(eight_digits(value / POWERS[8])) } else { all };
    // Writing all 16 bytes and taking some back is much quicker than a copy of varying length.
    out.extend_from_slice(&all.unbounded_shr(8 * (16 - width as u32)).to_le_bytes());
    out.truncate(start + width);
    Ok(())
}

/// Appends `value`, which must have at most `max` digits, without leading zeros.
#[inline]
pub(super) fn push_number(value: u64, max: usize, out: &mut Vec<u8>) -> Result<(), Problem> {
    require(value < POWERS[max], Problem::OutOfRange)?;
    let width = value.max(1).ilog10() as usize + 1;
    if width > 16 { push_wide(value.into(), width, out) } else { push_padded(value, width, out) }
}

/// As [`push_padded`], for up to 32 digits.
pub(super) fn push_wide(value: u128, width: usize, out: &mut Vec<u8>) -> Result<(), Problem> {
    let split = u128::from(POWERS[16]);
    push_padded((value / split) as u64, width.saturating_sub(16), out)?;
    push_padded((value % split) as u64, width.min(16), out)
}

/// A value below 10^8 as ASCII, first digit in the lowest byte. Each step halves every group of
/// digits at once, dividing by 100 and then by 10 through a multiplication and a shift.
#[inline]
fn eight_digits(value: u64) -> u64 {
    let value = value as u32;
    let fours = u64::from(value / 10_000) | (u64::from(value % 10_000) << 32);
    let hundreds = ((fours * 10_486) >> 20) & 0x0000_007F_0000_007F;
    let twos = hundreds | ((fours - 100 * hundreds) << 16);
    let tens = ((twos * 103) >> 10) & 0x000F_000F_000F_000F;
    tens | ((twos - 10 * tens) << 8) | 0x3030_3030_3030_3030
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_group_of_four_digits_is_written_right_in_either_half() {
        for group in 0..10_000 {
            let value = 10_000 * group + (9_999 - group);
            assert_eq!(eight_digits(value).to_le_bytes(), format!("{value:08}").as_bytes());
        }
    }
}
