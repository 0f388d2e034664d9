//! LLRP readers: connections to them, their supervision, and their tags' memory.
//!
//! - A [`Run`] keeps any number of [`Reader`]s taking inventory, through restarts and lost links,
//!   and yields [`Event`]s: plain [`Reads`], or a verdict for each tag.
//! - In a verification, each reader has a [`Driver`]. It turns the verifier's wishes into
//!   AccessSpecs and Select filters, within the reader's limits, and reports into sightings.
//! - A [`Connection`] serves single jobs on one reader: its settings, one [`tag`]'s memory, the
//!   [`doctor`].

mod connection;
mod control;
pub mod doctor;
mod driver;
mod error;
mod foreign_specs;
mod own_specs;
mod presence;
mod reader;
mod reads;
mod run;
pub mod tag;

pub use connection::Connection;
pub use control::{AirTiming, BadPortLevel, Gpio, PortLevel, ReaderInfo};
pub use driver::{Carrier, Driver, Enquiry, MakerWiring, Setup, UnknownCarrier, VerifyOptions};
pub use error::Error;
pub use own_specs::RO_SPEC_ID;
pub use presence::{Change, Presence, Present};
pub use reader::Reader;
pub use reads::{Measured, Reads, TagRead};
pub use run::{
    Alarm, Beside, Counters, Event, Notice, Observer, PortalWiring, Run, RunOptions, Source,
    Stopper, Summary, Witness,
};
pub use tagvouch_verify::{AirLoad, Expected, Proven, Seen};
