//! tagvouch as a library: it keeps readers at work, and gives a verdict on each tag that they see.
//!
//! ```no_run
#![doc = include_str!("../examples/verify.rs")]
//! ```
//!
//! # A tour
//!
//! 1. A [`Site`] is a folder with the certificates, the keys and the registry of enrolled tags.
//! 2. [`Gateway::builder`] takes the site, the readers as [`ReaderSpec`]s, and their
//!    [`ReaderOptions`]. It ends by naming the job: [`verify`](Builder::verify),
//!    [`inventory`](Builder::inventory) or [`visits`](Builder::visits).
//! 3. The [`Gateway`] dials the readers, dials again when a link is lost, and yields [`Event`]s.
//!    The chief one is a batch of [`Verification`]s, each with a [`Verdict`].
//! 4. Verdicts that must not be lost go to sinks, through an outbox on disk: a
//!    [built-in one](Builder::sink), or [the program's own](Builder::custom_sink) [`Sink`].
//!
//! The `tagvouch` command, its service, its console and the Python package are all built this way.
//! `docs/guides/rust.md` is the guide, and lists the names that later releases will keep. The other
//! public items are for those front ends, and may change.

#![warn(missing_docs)]

mod builder;
pub mod cards;
pub mod dock;
mod error;
pub mod makers;
mod options;
pub mod outboxes;
pub mod partners;
pub mod places;
mod reader_spec;
mod sinks;
mod stream;

pub use builder::{Builder, Member};
pub use error::{Error, ReaderFailure};
pub use options::{Group, Kind, OPTIONS, OptionError, Problem, ReaderOption, ReaderOptions};
pub use reader_spec::{Opened, ReaderSpec, Simulation, Simulator, Starting, virtual_scenario};
pub use stream::{Event, Gateway};
pub use tagvouch_delivery::{Batch, Limits, Sink, SinkError};
pub use tagvouch_model::{TagId, TwoPlaces, Uuid, Verdict, Verification};
pub use tagvouch_reader::{
    AirLoad, Alarm, Beside, Carrier, Change, Counters, Notice, PortLevel, Present, Proven, Reader,
    ReaderInfo, Reads, Source, Stopper, Summary, TagRead,
};
pub use tagvouch_site::Site;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/guides/rust.md")]
struct Guide;
