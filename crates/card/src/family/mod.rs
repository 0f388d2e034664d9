//! All that differs between families of cards. To add one, write a module that implements
//! [`Family`], and list it in [`FAMILIES`].
//!
//! A family presents a card's memory as numbered *units* of one size, which may be blocks, pages or
//! slices of a file. Records, text, dumps and restoring see only units.

pub mod classic;
mod kind;
mod storage;
mod type2;

use std::any::Any;
use std::fmt::Debug;

use itertools::Itertools;
pub use kind::Kind;
use tagvouch_crypto::Key;

use crate::dump::Source;
use crate::virtual_card::{Reply, Simulation};
use crate::wire::Wire;
use crate::{Dump, Error, Format, ParseError, SaveError};

pub(crate) const FAMILIES: &[&dyn Family] = &[&classic::Classic, &type2::Type2];

/// The keys that a user has for a card, in the type of each family that takes any.
#[derive(Debug, Clone, Default)]
pub struct Credentials {
    /// For a MIFARE Classic, to be tried before the published keys.
    pub sector_keys: classic::KeyList,
}

/// The constants of a family.
pub(crate) struct Facts {
    pub(crate) name: &'static str,
    /// The smallest first.
    pub(crate) kinds: &'static [Kind],
    pub(crate) unit_name: &'static str,
    pub(crate) unit_len: usize,
    /// In bytes. A random UID has the first.
    pub(crate) uid_lengths: &'static [usize],
    /// What the first data units of a new card may hold before their zeros.
    pub(crate) factory_data: &'static [&'static [u8]],
}

/// A family of cards: its memory map, its dump files, and both ends of its protocol.
pub(crate) trait Family: Sync {
    fn facts(&self) -> &'static Facts;

    fn is_data(&self, kind: Kind, unit: usize) -> bool;

    /// Whether this byte of a unit is part of a key or a password.
    fn is_secret(&self, kind: Kind, unit: usize, byte: usize) -> bool;

    fn sector(&self, _unit: usize) -> Option<usize> {
        None
    }

    /// Turns a dump of zeros into a card as it leaves the factory.
    fn manufacture(&self, dump: &mut Dump, uid: &[u8]);

    /// The UID according to the memory.
    fn uid(&self, dump: &Dump) -> Option<Vec<u8>>;

    /// Whether the card's access conditions, and the keys in the dump, let a data unit be written.
    fn is_writable(&self, dump: &Dump, unit: usize) -> Result<bool, Error>;

    /// What may be done to a unit, in words.
    fn describe_access(&self, dump: &Dump, unit: usize) -> String;

    /// `None` if the file is not of this family.
    fn parse(&self, source: &Source) -> Result<Option<Dump>, ParseError>;

    fn encode(&self, dump: &Dump, format: Format) -> Result<Vec<u8>, SaveError>;

    /// The memory as files hold it.
    fn exported(&self, dump: &Dump) -> Vec<Option<u8>> {
        dump.bytes.to_vec()
    }

    /// The kind that an ATR suggests, if it is of this family.
    fn recognise(&self, atr: &[u8]) -> Option<Kind>;

    fn atr(&self, kind: Kind) -> Vec<u8>;

    /// Begins an operation, and corrects the wire's kind if the card knows better than its ATR.
    fn open(&self, wire: &mut Wire, credentials: Credentials) -> Result<Box<dyn Session>, Error>;

    fn chip(&self) -> Box<dyn Chip>;
}

/// The host's end of one operation. A *run* is a row of consecutive units.
pub(crate) trait Session: Any {
    fn longest_run(&self) -> usize;

    fn read(&mut self, wire: &mut Wire, run: &[usize]) -> Result<Vec<u8>, Error>;

    /// Writes a run, and reads it back.
    fn write(&mut self, wire: &mut Wire, run: &[usize], data: &[u8]) -> Result<(), Error>;

    /// Reads as much of the card as [`Family::is_writable`] needs for these units.
    fn read_access(&mut self, wire: &mut Wire, units: &[usize]) -> Result<Dump, Error>;

    /// Adds to a dump what can be learnt of a unit that holds keys.
    fn read_keys(&mut self, _: &mut Wire, _unit: usize, _: &mut Dump) -> Result<(), Error> {
        Ok(())
    }

    /// Also tries the keys that a dump holds.
    fn add_keys_of(&mut self, _: &Dump) {}

    /// Also tries the keys that the family derives from a site's key for this card.
    fn add_derived_keys(&mut self, _: Kind, _: &Key) -> Result<(), Error> {
        Ok(())
    }

    /// Takes any key out of the reader.
    fn close(&mut self, _: &mut Wire) -> Result<(), Error> {
        Ok(())
    }
}

/// The card's end, in a [`VirtualCard`](crate::VirtualCard).
pub(crate) trait Chip: Debug + Send + Sync {
    /// Answers any APDU that the reader does not answer by itself.
    fn answer(&mut self, card: &mut Simulation, apdu: &[u8]) -> Reply;

    /// Forgets any authentication.
    fn reset(&mut self) {}
}

/// The families' names, for messages: `MIFARE Classic or NTAG21x`.
pub(crate) fn names() -> String {
    FAMILIES.iter().map(|family| family.facts().name).join(" or ")
}
