//! What the text formats share.

use tagvouch_text::hex;

use crate::ParseError;

/// The lines that say something, numbered from 1, without `#` comments.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let ending = if text.contains('\n') { '\n' } else { '\r' };
    let said = text.split(ending).map(|line| {
        let line = line.split('#').next().unwrap_or_default();
        line.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{FEFF}' | '\u{200B}'))
    });
    (1..).zip(said).filter(|(_, line)| !line.is_empty())
}

/// What follows `label`, which may be in any letter case.
pub(crate) fn strip_label<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    let (start, rest) = line.split_at_checked(label.len())?;
    start.eq_ignore_ascii_case(label).then(|| rest.trim())
}

/// Hex in which `?` or `-` stands for an unknown digit.
pub(super) fn cells(text: &str) -> Option<Vec<Option<u8>>> {
    let digits = strip_label(text, "0x").unwrap_or(text).chars();
    let digits = digits.filter(|c| !c.is_whitespace() && *c != ':').map(|digit| match digit {
        '?' | '-' => Some(None),
        _ => digit.to_digit(16).map(|digit| Some(digit as u8)),
    });
    let digits: Vec<Option<u8>> = digits.collect::<Option<_>>()?;
    let (pairs, []) = digits.as_chunks() else { return None };
    Some(pairs.iter().map(|&[high, low]| Some(high? << 4 | low?)).collect())
}

pub(crate) fn show(cells: &[Option<u8>], unknown: &str, gap: &str) -> String {
    let cell = |cell: &Option<u8>| cell.map_or_else(|| unknown.into(), |byte| hex::encode(&[byte]));
    cells.iter().map(cell).collect::<Vec<String>>().join(gap)
}

/// A field of one of these lengths in bytes.
pub(super) fn field(name: &str, text: &str, lengths: &[usize]) -> Result<Vec<u8>, ParseError> {
    let bytes = hex::decode(text).ok().filter(|bytes| lengths.contains(&bytes.len()));
    bytes.ok_or_else(|| ParseError::HexDigits(name.into(), 2 * lengths[0]))
}
