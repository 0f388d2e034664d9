use std::time::SystemTime;

use jiff::Timestamp;

/// A time as events show it: RFC 3339 in UTC, to the microsecond.
pub fn format_time(time: SystemTime) -> String {
    format_micros(micros(time))
}

/// A time past the year 9999 shows as the latest that the format holds.
pub(crate) fn format_micros(micros: u64) -> String {
    let time = i64::try_from(micros).ok().and_then(|it| Timestamp::from_microsecond(it).ok());
    format!("{:.6}", time.unwrap_or(Timestamp::MAX))
}

#[inline]
pub(crate) fn micros(time: SystemTime) -> u64 {
    let since = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    since.as_secs().saturating_mul(1_000_000).saturating_add(since.subsec_micros().into())
}
