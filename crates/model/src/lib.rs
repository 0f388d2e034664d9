//! What the other crates pass each other.
//!
//! A reader gives [`Sighting`]s, the registry gives the [`Record`] of each enrolled tag, and from
//! the two comes a [`Verification`] with its [`Verdict`]. [`Lines`] writes events as JSON or CSV.
//! At a dock, verdicts add up to a pallet's [`Pass`] and a shipment's [`Report`].

mod lines;
mod pass;
mod period;
mod record;
pub mod row;
mod shipment;
mod sighting;
mod tag_id;
mod time;
mod verification;

pub use lines::Lines;
pub use pass::{Pass, PassResult};
pub use period::{Period, PeriodError};
pub use record::{Kind, Record};
pub use shipment::{Finding, Findings, Item, Outcome, Report, ReportLine};
pub use sighting::Sighting;
pub use tag_id::TagId;
pub use tagvouch_auth::Verdict;
pub use time::{format_time, from_micros, micros};
pub use uuid::Uuid;
pub use verification::{REVOKED, TwoPlaces, Verification, event_id};
