//! The main job: connections to readers, and verdicts on the tags that they see.
//!
//! - A [`Run`] keeps any number of [`Reader`]s taking inventory, through restarts and lost links,
//!   and yields [`Event`]s: plain [`Reads`], or a [`Verification`] for each tag. [`Lines`] turns
//!   them into JSON lines and CSV.
//! - A [`Connection`] serves single jobs on one reader: its settings, one [`tag`]'s memory, the
//!   [`doctor`].
//! - [`cards`] gives the same verdicts on NFC cards, and keeps their counters.

pub mod cards;

pub use tagvouch_model::{Lines, TagId, Uuid, Verdict, Verification, format_time};
pub use tagvouch_reader::{
    AirLoad, AirTiming, Alarm, Carrier, Change, Connection, Counters, Error, Event, Gpio, Notice,
    Passes, Presence, Present, Reader, ReaderInfo, Reads, Run, RunOptions, Source, Stopper,
    Summary, TagRead, VerifyOptions, doctor, port_level, tag,
};
