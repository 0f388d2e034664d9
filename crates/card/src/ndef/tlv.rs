//! A message among the TLV blocks of a Type 2 tag or a Classic.

use std::ops::Range;

use crate::family::{Session, runs};
use crate::wire::Wire;
use crate::{Error, NdefError};

const PADDING: u8 = 0;
const LOCK_CONTROL: u8 = 1;
const MEMORY_CONTROL: u8 = 2;
const MESSAGE: u8 = 3;
const PROPRIETARY: u8 = 0xFD;
const TERMINATOR: u8 = 0xFE;
/// In place of a length, it says that two bytes of length follow.
const LONG: u8 = 0xFF;

/// Where a message's block starts, and where the message itself lies.
struct Place {
    start: usize,
    message: Range<usize>,
}

fn find(bytes: &[u8]) -> Option<Place> {
    let mut start = 0;
    loop {
        let (kind, header, length) = match *bytes.get(start..)? {
            [PADDING, ..] => (PADDING, 1, 0),
            [kind, LONG, high, low, ..] => (kind, 4, u16::from_be_bytes([high, low]).into()),
            [_, LONG, ..] => return None,
            [kind, length, ..] => (kind, 2, usize::from(length)),
            _ => return None,
        };
        let value = start + header..start + header + length;
        match kind {
            MESSAGE => return Some(Place { start, message: value }),
            PADDING | LOCK_CONTROL | MEMORY_CONTROL | PROPRIETARY => start = value.end,
            _ => return None,
        }
    }
}

/// How many bytes a message takes up, its terminator included, if the card's first bytes begin one.
pub(crate) fn message_end(start: &[u8]) -> Option<usize> {
    find(start).filter(|place| !place.message.is_empty()).map(|place| place.message.end + 1)
}

/// The message in these units, of which no more are read than it needs.
pub(crate) fn read(
    session: &mut dyn Session,
    wire: &mut Wire,
    units: &[usize],
) -> Result<Option<Vec<u8>>, Error> {
    let mut bytes = Vec::new();
    for run in runs(units, session.longest_run()) {
        bytes.extend(session.read(wire, run)?);
        if let Some(message) = find(&bytes).and_then(|place| bytes.get(place.message)) {
            return Ok(Some(message.into()));
        }
    }
    Ok(None)
}

/// A write that has been checked against what the card holds.
pub(crate) struct Change<'u> {
    units: &'u [usize],
    old: Vec<u8>,
    new: Vec<u8>,
    /// Where the first byte of the length is.
    length_at: usize,
}

impl<'u> Change<'u> {
    pub(crate) fn plan(
        session: &mut dyn Session,
        wire: &mut Wire,
        units: &'u [usize],
        message: &[u8],
        overwrite: bool,
    ) -> Result<Self, Error> {
        let mut old = Vec::new();
        for run in runs(units, session.longest_run()) {
            old.extend(session.read(wire, run)?);
        }
        let held = find(&old).filter(|place| place.message.end <= old.len());
        let (start, old_end) = held.map_or((0, 0), |place| (place.start, place.message.end + 1));
        let length = match u8::try_from(message.len()) {
            Ok(length) if length != LONG => vec![length],
            _ => [&[LONG][..], &(message.len() as u16).to_be_bytes()].concat(),
        };
        let mut new = [&old[..start], &[MESSAGE], &length, message].concat();
        if new.len() > old.len() {
            let room = old.len().saturating_sub(new.len() - message.len());
            return Err(NdefError::NoRoom { length: message.len(), room }.into());
        }
        new.push(TERMINATOR);
        new.resize(new.len().max(old_end).min(old.len()), 0);
        let is_lost = |&at: &usize| old[at] != 0 && old[at] != new[at];
        if let Some(at) = (old_end..new.len()).find(is_lost).filter(|_| !overwrite) {
            return Err(Error::OtherData(wire.kind.place(units[at / wire.kind.unit_len()])));
        }
        new.extend(&old[new.len()..]);
        let change = Self { units, old, new, length_at: start + 1 };
        let changed = Self::differences(&change.old, &change.new, wire);
        let changed = Vec::from_iter(changed.into_iter().map(|index| units[index]));
        session.read_access(wire, &changed)?.check_writable(&changed)?;
        Ok(change)
    }

    pub(crate) fn apply(&self, session: &mut dyn Session, wire: &mut Wire) -> Result<(), Error> {
        if self.old == self.new {
            return Ok(());
        }
        let (mut empty, unit_len) = (self.new.clone(), wire.kind.unit_len());
        empty[self.length_at] = 0;
        for (before, after) in [(&self.old, &empty), (&empty, &self.new)] {
            for index in Self::differences(before, after, wire) {
                session.write(
                    wire,
                    &[self.units[index]],
                    &after[index * unit_len..][..unit_len],
                )?;
            }
        }
        Ok(())
    }

    /// The places in `units` of those that differ.
    fn differences(before: &[u8], after: &[u8], wire: &Wire) -> Vec<usize> {
        let unit_len = wire.kind.unit_len();
        let pairs = before.chunks(unit_len).zip(after.chunks(unit_len));
        pairs.enumerate().filter(|(_, (before, after))| before != after).map(|(at, _)| at).collect()
    }
}
