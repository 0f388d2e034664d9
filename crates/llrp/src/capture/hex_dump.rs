//! Hex as people paste it from logs, source code, Python, `xxd`, `hexdump -C` and Wireshark.

use tagvouch_text::hex;

use super::CaptureError;

const BYTES_PER_DUMP_LINE: usize = 16;

pub(super) fn parse(text: &str) -> Result<Vec<u8>, CaptureError> {
    let lines = text.lines().map(str::trim).map(|line| match python_literal(line) {
        Some(_) => line,
        None => line.split('#').next().unwrap_or_default().trim(),
    });
    let mut lines = lines.enumerate().filter(|(_, line)| !line.is_empty()).peekable();
    // No message starts with a zero byte, so leading zeros can only be a column of offsets.
    let is_dump = lines.peek().is_some_and(|(_, line)| line.starts_with("0000"));
    let (mut bytes, mut next_offset) = (Vec::new(), 0);
    for (index, line) in lines {
        let parsed = if is_dump { dump_line(line, &mut next_offset) } else { plain_line(line) };
        bytes.extend(parsed.map_err(|problem| problem.at(format!("line {}", index + 1)))?);
    }
    Ok(bytes)
}

fn plain_line(line: &str) -> Result<Vec<u8>, CaptureError> {
    // A message starts with a byte that Python escapes, so one without an escape is in hex.
    let line = match python_literal(line) {
        Some(inside) if inside.contains('\\') => return unescape(inside),
        inside => inside.unwrap_or(line),
    };
    let digits = line.replace("0x", "  ").replace("\\x", "  ").replace(',', " ");
    hex::decode(&digits).map_err(CaptureError::UnknownFormat)
}

/// What stands between the quotes of `b'…'`, `bytearray(b'…')` or `'…'`.
fn python_literal(line: &str) -> Option<&str> {
    let line = line.strip_prefix("bytearray(").and_then(|it| it.strip_suffix(')')).unwrap_or(line);
    let quoted = line.strip_prefix('b').unwrap_or(line);
    ['\'', '"'].into_iter().find_map(|quote| quoted.strip_prefix(quote)?.strip_suffix(quote))
}

fn unescape(inside: &str) -> Result<Vec<u8>, CaptureError> {
    let (mut bytes, mut rest) = (Vec::new(), inside.as_bytes());
    loop {
        let (byte, after) = match rest {
            [] => return Ok(bytes),
            [b'\\', b'x', high, low, after @ ..] => {
                let digits = hex::decode(&String::from_utf8_lossy(&[*high, *low]))?;
                (*digits.first().ok_or(CaptureError::Escape)?, after)
            }
            [b'\\', b'n', after @ ..] => (b'\n', after),
            [b'\\', b'r', after @ ..] => (b'\r', after),
            [b'\\', b't', after @ ..] => (b'\t', after),
            [b'\\', byte @ (b'\\' | b'\'' | b'"'), after @ ..] => (*byte, after),
            [b'\\', ..] => return Err(CaptureError::Escape),
            [byte, after @ ..] => (*byte, after),
        };
        bytes.push(byte);
        rest = after;
    }
}

fn dump_line(line: &str, next_offset: &mut usize) -> Result<Vec<u8>, CaptureError> {
    let (offset, rest) = line.split_once([':', ' ', '\t']).unwrap_or((line, ""));
    // Each packet's dump starts again at 0.
    let offset = usize::from_str_radix(offset, 16).ok().filter(|at| [0, *next_offset].contains(at));
    let offset = offset.ok_or(CaptureError::Offset(*next_offset))?;
    // The column of characters stands after a wide gap, a bar, or a full line's bytes.
    let columns = rest.trim_start().split("   ").next().unwrap_or_default();
    let mut bytes = Vec::new();
    for group in columns.split_whitespace().take_while(|group| !group.starts_with('|')) {
        if bytes.len() < BYTES_PER_DUMP_LINE {
            bytes.extend(hex::decode(group)?);
        }
    }
    *next_offset = offset + bytes.len();
    Ok(bytes)
}
