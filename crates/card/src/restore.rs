use crate::classic::Trailers;
use crate::{Card, Dump, Error, NdefError};

/// The writes that would make a card like a dump, checked against its access bits and locks.
///
/// The maker's block, lock pages, configuration and whatever the dump does not know are left alone.
pub struct Restore {
    now: Dump,
    wanted: Dump,
    units: Vec<usize>,
    trailers: Trailers,
}

impl Restore {
    /// Reads the card, and changes nothing. With `trailers`, keys and access bits are restored too.
    pub fn plan(card: &mut Card, wanted: &Dump, trailers: bool) -> Result<Self, Error> {
        let kind = card.kind();
        if wanted.kind() != kind {
            return Err(Error::OtherKind { dump: wanted.kind().title, card: kind.title });
        }
        card.add_keys_of(wanted);
        let now = if wanted.message.is_some() { card.backup()? } else { card.dump()? };
        let differs =
            |unit: &usize| wanted.known(*unit).is_some() && wanted.unit(*unit) != now.unit(*unit);
        let units: Vec<usize> = kind.data_units_from(0).into_iter().filter(differs).collect();
        now.check_writable(&units)?;
        let trailers =
            if trailers { Trailers::between(&now, wanted)? } else { Trailers::default() };
        Ok(Self { now, wanted: wanted.clone(), units, trailers })
    }

    /// How many blocks or pages would be written.
    pub fn writes(&self) -> usize {
        self.units.len() + self.trailers.count()
    }

    /// How many of those hold data now.
    pub fn overwrites(&self) -> usize {
        let blank = Dump::blank(self.now.kind(), None).ok();
        let is_used =
            |unit: &&usize| blank.as_ref().is_none_or(|b| b.unit(**unit) != self.now.unit(**unit));
        self.units.iter().filter(is_used).count()
    }

    /// Whether the card has a message, and the dump another.
    pub fn replaces_message(&self) -> bool {
        self.now.message.is_some() && self.new_message().is_some()
    }

    fn new_message(&self) -> Option<&[u8]> {
        self.wanted.message.as_deref().filter(|_| self.wanted.message != self.now.message)
    }

    /// The sectors whose access bits could never be changed again.
    pub fn freezes(&self) -> Vec<usize> {
        self.trailers.permanent()
    }

    /// Writes the data and then the trailers, and reads each back.
    pub fn apply(&self, card: &mut Card) -> Result<(), Error> {
        if !card.is_card_of(&self.now) {
            return Err(Error::PlannedForOtherCard);
        }
        card.add_keys_of(&self.now);
        let known = |unit| self.wanted.known(unit).unwrap_or_default();
        card.write(&self.units, &self.units.iter().copied().flat_map(known).collect::<Vec<_>>())?;
        if let Some(message) = self.new_message() {
            let (session, wire) = card.parts();
            match session.write_message(wire, message, false) {
                // Such a tag makes a new message for each tap.
                Err(Error::Ndef(NdefError::HasTaps)) => {}
                written => written?,
            }
        }
        self.trailers.write(card)
    }
}
