//! The `[outbox]`, `[history]` and `[[sink]]` tables.

mod sink;
mod table;

use std::time::Duration;

use bytesize::{ByteSize, GIB, MIB};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

pub use sink::SinkConfig;

/// How much may wait for the sinks.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, smart_default::SmartDefault)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct OutboxConfig {
    /// The bytes set aside for events that wait. Past that, they take the history's space.
    #[serde(deserialize_with = "size")]
    #[default(GIB)]
    pub max_size: u64,
    /// What gives way once that is used up too.
    pub when_full: WhenFull,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum WhenFull {
    /// Keeps all that it has accepted, and accepts no more, so that every sink misses new events.
    DropNew,
    /// Gives up the oldest events of the sink with the largest backlog, so that no other misses any.
    #[default]
    DropOldest,
}

/// How long delivered events are kept for looking up.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, smart_default::SmartDefault)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct HistoryConfig {
    /// The age at which they are deleted. Zero keeps none.
    #[serde(deserialize_with = "duration")]
    #[default(Duration::from_secs(30 * 86_400))]
    pub retention: Duration,
    /// The size past which the oldest are deleted.
    #[serde(deserialize_with = "size")]
    #[default(10 * GIB)]
    pub max_size: u64,
}

fn size<'de, D: Deserializer<'de>>(from: D) -> Result<u64, D::Error> {
    match ByteSize::deserialize(from)?.as_u64() {
        ..MIB => Err(D::Error::custom("the least size is 1MiB; write it like \"500MB\"")),
        size => Ok(size),
    }
}

fn duration<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    tagvouch_text::duration::parse(&String::deserialize(from)?).map_err(D::Error::custom)
}
