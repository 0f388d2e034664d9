//! Timestamps.

use jiff::Timestamp;

use super::{Expected, Field};
use crate::binary::{Cursor, Problem, Writer};
use crate::text::Leaf;

/// Microseconds since 1970, shown as XML Schema's `dateTime`, or as a number past the year 9999.
pub(crate) struct Utc;

impl Field for Utc {
    type Value = u64;

    fn decode(cursor: &mut Cursor<'_>) -> Result<u64, Problem> {
        u64::decode(cursor)
    }

    fn encode(micros: &u64, writer: &mut Writer) {
        u64::encode(micros, writer);
    }

    fn parse(leaf: &Leaf) -> Result<u64, Expected> {
        let micros = u64::parse(leaf).ok().or_else(|| date_time(leaf.text().trim()));
        micros.ok_or(Expected::Time)
    }

    fn show(micros: &u64) -> Option<Leaf> {
        match i64::try_from(*micros).ok().and_then(|n| Timestamp::from_microsecond(n).ok()) {
            Some(time) => Some(Leaf::Text(format!("{time:.6}"))),
            None => u64::show(micros),
        }
    }
}

/// A time without a zone is UTC, as in the toolkit.
fn date_time(text: &str) -> Option<u64> {
    // jiff would also take ISO 8601's forms without separators, which `dateTime` does not.
    let separators = [(4, b'-'), (7, b'-'), (10, b'T'), (13, b':'), (16, b':')];
    if !separators.iter().all(|(at, separator)| text.as_bytes().get(*at) == Some(separator)) {
        return None;
    }
    let time: Timestamp = text.parse().or_else(|_| format!("{text}Z").parse()).ok()?;
    time.as_microsecond().try_into().ok()
}
