//! What the other crates pass each other.
//!
//! A reader gives [`Sighting`]s, the registry gives the [`Record`] of each enrolled tag, and from
//! the two comes a [`Verification`] with its [`Verdict`]. [`Lines`] writes events as JSON or CSV.

mod lines;
mod record;
pub mod row;
mod sighting;
mod tag_id;
mod time;
mod verification;

pub use lines::Lines;
pub use record::{Kind, Record};
pub use sighting::Sighting;
pub use tag_id::TagId;
pub use tagvouch_auth::Verdict;
pub use time::format_time;
pub use uuid::Uuid;
pub use verification::{REVOKED, Verification, event_id};
