//! The Gen2 side. A [`Radio`] sends commands into a field of tags, and is charged their air time.

mod access;
mod field;
mod key_memory;
mod mailbox;
mod memory;
mod personalise;
mod processor;
mod radio;
mod tag;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub(crate) use access::{Failure, Operation, Outcome, Pattern};
pub(crate) use field::{Carrier, Signal};
pub(crate) use personalise::KeySource;
pub(crate) use processor::PairSource;
use processor::StateSource;
pub(crate) use radio::{Radio, Search, Singulated, Slot};

/// Its output for a seed is fixed across releases and platforms.
pub(crate) type Random = rand::rngs::Xoshiro256PlusPlus;

/// What a tag has to work with when a command arrives.
struct Moment<'a> {
    random: &'a mut Random,
    can_write: bool,
    now: Duration,
    /// Whether computing takes time.
    timed: bool,
    /// Takes how long an Authenticate kept a simulated processor busy.
    busy: &'a mut Duration,
}
