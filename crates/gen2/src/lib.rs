//! EPC Gen2 air frames, tag memory, link timing, GS1 identifiers and the table of chips.

pub mod air;
pub mod chips;
mod epc;
mod failure;
pub mod gs1;
mod memory;
mod prefix;

pub use epc::{Epc, EpcError};
pub use failure::Failure;
pub use memory::{Bank, LockField, LockPayload, LockState, Locks, Pc, UnknownBank};
pub use prefix::{EpcPrefix, PrefixError};
