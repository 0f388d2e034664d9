use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A time as events show it: RFC 3339 in UTC, to the microsecond.
pub fn format_time(time: SystemTime) -> String {
    format_micros(micros(time))
}

/// A time past the year 9999 shows as the latest that the format holds.
pub(crate) fn format_micros(micros: u64) -> String {
    let time = i64::try_from(micros).ok().and_then(|it| Timestamp::from_microsecond(it).ok());
    format!("{:.6}", time.unwrap_or(Timestamp::MAX))
}

/// A time as it is stored: microseconds since 1970.
#[inline]
pub fn micros(time: SystemTime) -> u64 {
    let since = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    since.as_secs().saturating_mul(1_000_000).saturating_add(since.subsec_micros().into())
}

/// The reverse of [`micros`].
pub fn from_micros(micros: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_micros(micros)
}

pub(crate) fn serialize<S: Serializer>(time: &SystemTime, out: S) -> Result<S::Ok, S::Error> {
    format_time(*time).serialize(out)
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<SystemTime, D::Error> {
    Timestamp::deserialize(input)?.try_into().map_err(D::Error::custom)
}
