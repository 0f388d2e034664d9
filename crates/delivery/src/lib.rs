//! The durable outbox, the sinks that it feeds, and the history that it leaves behind.
//!
//! - [`Delivery::submit`] formats each verdict once, as its JSON line. One thread appends the lines
//!   to checksummed segment files, many to each flush of the disk.
//! - Each sink has a thread and a cursor of its own. The cursor moves only once the sink's server
//!   has acknowledged, so delivery is at least once, and a sink that is down holds up no other.
//! - A [`SinkConfig`] is a built-in sink, by its URL, or your own implementation of [`Sink`].
//! - Events that no sink is owed stay on, with an index by EPC, as the [`history`]. When space runs
//!   out the history gives way first, and then the sink with the largest backlog.
//!
//! `docs/reference/sinks.md` describes the settings, the formats and what each fault leads to.

mod batch;
mod config;
mod delivery;
mod error;
mod files;
pub mod history;
mod outbox;
mod sink;
mod sinks;
mod status;
mod thread;
mod web_client;
mod worker;
mod writable;

pub use batch::Batch;
pub use config::{HistoryConfig, OutboxConfig, SinkConfig, WhenFull};
pub use delivery::Delivery;
pub use error::{ConfigError, Error, SinkError};
pub use sink::{Limits, Sink};
pub use status::{Level, Notice, SinkStatus, Status};
pub use web_client::WebClient;

/// Since 1970.
fn seconds(time: std::time::SystemTime) -> u64 {
    time.duration_since(std::time::UNIX_EPOCH).unwrap_or_default().as_secs()
}
