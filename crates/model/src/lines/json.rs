//! JSON, written by hand: a line takes 0.14 µs, and 0.55 µs with serde_json (the `outbox` benchmark).
//! A whole inventory line has 0.4 µs to meet its target.

use tagvouch_gen2::gs1;
use tagvouch_text::{hex, safe};

use crate::row::{Fields, Row, Value};
use crate::time;

#[derive(Debug, Default)]
pub(super) struct Json {
    /// A row has two times, which may be years apart.
    clocks: [Clock; 2],
}

struct Line<'a> {
    out: &'a mut Vec<u8>,
    clocks: &'a mut [Clock; 2],
    times: usize,
}

impl Json {
    #[inline]
    pub(super) fn write(&mut self, row: &impl Row, out: &mut Vec<u8>) {
        let start = out.len();
        row.fields(&mut Line { out, clocks: &mut self.clocks, times: 0 });
        // Each field begins with a comma, and the first one's becomes the brace.
        out[start] = b'{';
        out.extend_from_slice(b"}\n");
    }
}

/// Adds a field to the line that `out` ends with.
pub(super) fn extend_last(name: &str, value: &serde_json::Value, out: &mut Vec<u8>) {
    out.truncate(out.len() - b"}\n".len());
    out.push(b',');
    string(name, out);
    out.push(b':');
    nested(value, out);
    out.extend_from_slice(b"}\n");
}

fn nested(value: &serde_json::Value, out: &mut Vec<u8>) {
    out.extend_from_slice(safe::json_for_terminal(&value.to_string()).as_bytes());
}

impl Fields for Line<'_> {
    #[inline(always)]
    fn always(&mut self, name: &'static str, value: Option<Value<'_>>) {
        let out = &mut *self.out;
        out.extend_from_slice(b",\"");
        out.extend_from_slice(name.as_bytes());
        out.extend_from_slice(b"\":");
        match value {
            None => out.extend_from_slice(b"null"),
            Some(Value::Text(text)) => string(text, out),
            Some(Value::Hex(bytes)) => quoted(out, |out| hex::append(bytes, out)),
            Some(Value::UriOf(epc)) => uri(epc, out),
            Some(Value::Count(count)) => integer(count, out),
            Some(Value::True) => out.extend_from_slice(b"true"),
            Some(Value::Measure(measure)) => float(measure, out),
            Some(Value::Nested(value)) => nested(value, out),
            Some(Value::Time(micros)) => {
                let text = self.clocks[self.times % 2].format(micros);
                quoted(out, |out| out.extend_from_slice(text));
                self.times += 1;
            }
        }
    }
}

#[inline(always)]
fn quoted(out: &mut Vec<u8>, content: impl FnOnce(&mut Vec<u8>)) {
    out.push(b'"');
    content(out);
    out.push(b'"');
}

#[inline]
fn string(text: &str, out: &mut Vec<u8>) {
    let special = |byte: u8| !(b' '..=b'~').contains(&byte) | (byte == b'"') | (byte == b'\\');
    if !text.bytes().fold(false, |found, byte| found | special(byte)) {
        return quoted(out, |out| out.extend_from_slice(text.as_bytes()));
    }
    out.extend(safe::json_for_terminal(&serde_json::Value::from(text).to_string()).bytes());
}

#[inline]
fn uri(epc: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    if gs1::append_uri(epc, out) {
        out.push(b'"');
    } else {
        out.pop();
        out.extend_from_slice(b"null");
    }
}

#[inline]
fn integer(number: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

#[inline]
fn float(number: f64, out: &mut Vec<u8>) {
    let whole = number as i32;
    if f64::from(whole) == number {
        integer(whole, out);
        out.extend_from_slice(b".0");
    } else {
        out.extend(serde_json::Value::from(number).to_string().bytes());
    }
}

/// The length of `2026-12-25T09:30:00.123456Z`.
const TIME_LEN: usize = 27;

/// Formats times, working out the date only when the second changes.
#[derive(Debug, Default, Clone, Copy)]
struct Clock {
    second: Option<u64>,
    text: [u8; TIME_LEN],
}

impl Clock {
    #[inline]
    fn format(&mut self, micros: u64) -> &[u8; TIME_LEN] {
        let (second, mut fraction) = (micros / 1_000_000, (micros % 1_000_000) as u32);
        if self.second != Some(second) {
            self.second = Some(second);
            self.text.copy_from_slice(time::format_micros(micros).as_bytes());
        }
        for digit in self.text[TIME_LEN - 7..TIME_LEN - 1].iter_mut().rev() {
            *digit = b'0' + (fraction % 10) as u8;
            fraction /= 10;
        }
        &self.text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_readers_clock_can_be_shown() {
        let mut clock = Clock::default();
        assert_eq!(clock.format(946_684_800_000_042), b"2000-01-01T00:00:00.000042Z");
        assert_eq!(clock.format(946_684_801_900_000), b"2000-01-01T00:00:01.900000Z");
        assert!(clock.format(u64::MAX).starts_with(b"9999-"));
    }
}
