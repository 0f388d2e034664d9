//! Decides whom to challenge, and judges the answers. It does no I/O, starts no thread, reads no
//! clock and knows no LLRP.
//!
//! Air time is what is scarce: a reader challenges about 100 tags a second, and a tag that ignores
//! a challenge costs as much as a dozen plain reads.
//!
//! - The [`Verifier`] takes sightings, and keeps a model of the field: who is there, who still
//!   needs a verdict, and when the reader has been round everybody.
//! - From that model come [`Wish`]es. An [`Order`] asks for operations on the tags that fit a
//!   [`Pattern`], and [`Wish::Focus`] keeps the other tags off the air for a while.
//! - Tags that can share a challenge do. The others get a dialogue, whose [`Step`]s the caller
//!   takes, since they may search for a key or store a state.
//! - [`Expected`] tags are served first.
//! - Each verdict is let through once in a visit, and an alarm is confirmed first.
//! - Tags whose keys are with a maker get that maker's challenges, and their answers go out as
//!   [`Question`]s. The maker judges each with [`rule`].
//! - [`AirLoad`] says when the air cannot keep up.

mod challenges;
mod dialogue;
mod events;
mod expected;
mod field;
mod focus;
mod judge;
mod load;
mod maker;
mod pattern;
mod plan;
mod proven;
mod routes;
mod ruling;
mod verifier;
mod wish;

pub use dialogue::{MOST_MAILBOX_RUNS, Step, Stepped};
pub use expected::Expected;
pub use focus::{BLIND_TIME, BLIND_TIMES_FOR_ARRIVALS, LEAST_SAVING};
pub use load::AirLoad;
pub use maker::{
    Catalogue, Cause, Fault, Issued, Listing, MakerId, MakerNews, Question, Reply, Ruling, Shown,
};
pub use pattern::Pattern;
pub use proven::Proven;
pub use ruling::{is_one_step, rule};
pub use verifier::{Options, Seen, Verifier};
pub use wish::{Limits, MOST_OPERATIONS, Operation, Order, OrderId, Results, Tags, Wish};
