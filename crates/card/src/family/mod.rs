//! All that differs between families of cards. To add one, write a module that implements
//! [`Family`], and list it in [`FAMILIES`].
//!
//! A family presents a card's memory as numbered *units* of one size, which may be blocks, pages or
//! slices of a file. Records, text, dumps and restoring see only units.

pub mod classic;
mod desfire;
mod kind;
pub(crate) mod native;
pub(crate) mod ntag424;
mod storage;
mod type2;
mod ultralight;

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use itertools::Itertools;
pub use kind::Kind;
use tagvouch_crypto::Key;

use crate::dump::Source;
use crate::secure::{Issuer, SecureSession};
use crate::virtual_card::{Reply, Simulation};
use crate::wire::Wire;
use crate::{Dump, Error, Format, ParseError, SaveError, Unsupported};

pub(crate) const FAMILIES: &[&dyn Family] = &[
    &classic::Classic,
    &type2::Type2,
    &ultralight::Ultralight,
    &ntag424::Ntag424,
    &desfire::Desfire,
];

/// The keys that a user has for a card, in the type of each family that takes any.
#[derive(Debug, Clone, Default)]
pub struct Credentials {
    /// For a MIFARE Classic, to be tried before the published keys.
    pub sector_keys: classic::KeyList,
    /// For a DESFire that lets only this key's holder add or delete an application.
    pub master_key: Option<Key>,
    pub issuer: Option<Arc<dyn Issuer>>,
}

/// The constants of a family.
pub(crate) struct Facts {
    pub(crate) name: &'static str,
    /// The smallest first.
    pub(crate) kinds: &'static [Kind],
    pub(crate) unit_name: &'static str,
    pub(crate) unit_len: usize,
    /// Where sealed records begin.
    pub(crate) first_unit: usize,
    /// Whether an NDEF message begins there too, and not in a file of its own.
    pub(crate) has_message_in_units: bool,
    /// Whether it can prove a key.
    pub(crate) is_secure: bool,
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

    /// Asks a card with such an ATR what it is. `None` if it is of another family after all.
    /// `answers` keeps what the card has said, so that the next family need not ask again.
    fn identify(&self, wire: &mut Wire, _answers: &mut Answers) -> Result<Option<Kind>, Error> {
        Ok(self.recognise(&wire.transport.atr()))
    }

    /// Begins an operation on a card of the wire's kind.
    fn open(&self, wire: &Wire, credentials: Credentials) -> Box<dyn Session>;

    fn chip(&self) -> Box<dyn Chip>;
}

/// What a card has said about itself.
#[derive(Default)]
pub(crate) struct Answers {
    /// Its answer to GetVersion once it has been asked, which is empty if it gave none.
    version: Option<Vec<u8>>,
}

/// The host's end of one operation. A *run* is a row of consecutive units.
pub(crate) trait Session: Any {
    fn longest_run(&self) -> usize;

    fn read(&mut self, wire: &mut Wire, run: &[usize]) -> Result<Vec<u8>, Error>;

    /// Writes a run, and makes sure that it has arrived.
    fn write(&mut self, wire: &mut Wire, run: &[usize], data: &[u8]) -> Result<(), Error>;

    /// Makes the writes so far take effect, on a card that holds them back.
    fn commit(&mut self, _: &mut Wire) -> Result<(), Error> {
        Ok(())
    }

    /// The NDEF message that a phone would find.
    fn read_message(&mut self, wire: &mut Wire) -> Result<Option<Vec<u8>>, Error>;

    fn write_message(
        &mut self,
        wire: &mut Wire,
        message: &[u8],
        overwrite: bool,
    ) -> Result<(), Error>;

    fn signature(&mut self, wire: &mut Wire) -> Result<Option<Vec<u8>>, Error>;

    /// The UID of a card that has shown a random one, if a known key reveals it.
    fn reveal_uid(&mut self, _: &mut Wire) -> Result<Option<Vec<u8>>, Error> {
        Ok(None)
    }

    /// The same session, if the family can prove a key.
    fn secure(&mut self) -> Option<&mut dyn SecureSession> {
        None
    }

    /// Reads as much of the card as [`Family::is_writable`] needs for these units.
    fn read_access(&mut self, wire: &mut Wire, _units: &[usize]) -> Result<Dump, Error> {
        Ok(Dump::unknown(wire.kind))
    }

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

    /// The whole reply to an APDU that the reader passes on as it is, if the chip speaks ISO 14443-4.
    fn answer_unwrapped(&mut self, _: &mut Simulation, _apdu: &[u8]) -> Option<Vec<u8>> {
        None
    }

    /// Answers one of a storage card's own commands, or refuses it with `None`.
    fn answer_frame(&mut self, _: &mut Simulation, _frame: &[u8]) -> Option<Vec<u8>> {
        None
    }

    /// The UID that it shows to a reader.
    fn shown_uid(&mut self, dump: &Dump) -> Option<Vec<u8>> {
        dump.uid()
    }

    /// Forgets any authentication.
    fn reset(&mut self) {}
}

/// Finds out what the card is. If its ATR fits the kind that was `issued`, it is not asked.
pub(crate) fn identify(wire: &mut Wire, issued: Option<Kind>) -> Result<Kind, Error> {
    let (atr, mut answers) = (wire.transport.atr(), Answers::default());
    if let Some(kind) = issued.filter(|kind| kind.family.recognise(&atr).is_some()) {
        return Ok(kind);
    }
    for family in FAMILIES.iter().filter(|family| family.recognise(&atr).is_some()) {
        if let Some(kind) = family.identify(wire, &mut answers)? {
            return Ok(kind);
        }
    }
    Err(Unsupported::Chip(names()).into())
}

/// Neighbours that one transfer can move.
pub(crate) fn runs(units: &[usize], longest: usize) -> Vec<&[usize]> {
    units.chunk_by(|a, b| a + 1 == *b).flat_map(|run| run.chunks(longest)).collect()
}

/// The families' names, for messages: `MIFARE Classic, NTAG21x or DESFire`.
pub(crate) fn names() -> String {
    listed(FAMILIES.iter().copied())
}

/// Those of the families whose dumps other tools make too.
pub(crate) fn names_with_raw_dumps() -> String {
    listed(FAMILIES.iter().copied().filter(|family| !family.facts().is_secure))
}

fn listed(families: impl Iterator<Item = &'static dyn Family>) -> String {
    let mut names = families.map(|family| family.facts().name).collect_vec();
    let last = names.pop().unwrap_or_default();
    format!("{} or {last}", names.join(", "))
}
