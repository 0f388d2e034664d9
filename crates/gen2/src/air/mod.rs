//! What a reader and a tag say to each other, and how long it takes.
//!
//! A [`Command`] encodes to [`Bits`], CRC included, and a [`Reply`] knows its length. A
//! [`LinkTiming`] turns both into air time.
//!
//! ```
//! use tagvouch_gen2::air::{Command, Encoding, LinkTiming};
//!
//! let frame = Command::ReqRn { rn: 0xFFFF }.encode();
//! assert_eq!(frame.to_string(), "1100000111111111111111110011111110101011");
//! let link = LinkTiming::new(25_000, 250_000, Encoding::Miller4).unwrap();
//! assert_eq!(link.command_time(&frame).as_micros(), 1862);
//! ```
//!
//! The layouts come from open implementations of Gen2, not from the standard's text. Those of
//! BlockWrite, BlockErase, Authenticate and the delayed replies have met no outside test vector.

mod bits;
mod command;
mod crc;
mod fields;
mod link;
mod reply;
#[cfg(test)]
mod tests;

pub use bits::Bits;
pub use command::Command;
pub use crc::crc16;
pub use fields::{
    DivideRatio, Encoding, Flag, FlagChange, Query, Sel, Select, SelectAction, SelectTarget,
    Session, Step,
};
pub use link::LinkTiming;
pub use reply::{Reply, TagError};
