//! NFC Forum messages, such as the link that a phone opens.

mod record;
pub(crate) mod tlv;

pub use record::{Record, encode, parse};

use crate::records::Records;
use crate::{Card, Error, NdefError};

/// Reads the card's message as a phone would, so an NTAG 424 DNA counts a tap.
pub fn read(card: &mut Card) -> Result<Vec<Record>, Error> {
    let (session, wire) = card.parts();
    let message = session.read_message(wire)?.filter(|message| !message.is_empty());
    Ok(parse(&message.ok_or(NdefError::NoMessage)?)?)
}

/// The link that a phone would open: the first in the message.
pub fn tap(card: &mut Card) -> Result<String, Error> {
    Ok(read(card)?.iter().find_map(Record::link).ok_or(NdefError::NoLink)?)
}

/// Replaces the card's message, and formats a card that has never had one. The length is written
/// last, so a card that is pulled away does not show half a message. Where the message shares the
/// memory with other data, that is kept unless `overwrite` is set.
pub fn write(card: &mut Card, records: &[Record], overwrite: bool) -> Result<(), Error> {
    let shares_memory = card.kind().family.facts().has_message_in_units;
    if shares_memory
        && !overwrite
        && crate::card::allowed(Records::sealed_with(card))?.flatten().is_some()
    {
        return Err(Error::WouldDestroy("sealed records"));
    }
    let (session, wire) = card.parts();
    session.write_message(wire, &encode(records), overwrite)
}

/// A Type 4 tag's file: the length, and the message.
pub(crate) fn type4_file(message: &[u8]) -> Vec<u8> {
    [&(message.len() as u16).to_be_bytes(), message].concat()
}
