//! One operation on one card.

use std::any::Any;

use tagvouch_crypto::Key;

use crate::family::Session;
use crate::wire::Wire;
use crate::{Credentials, Dialect, Dump, Error, Exchange, Kind, RequestError, Transport, Usage};

/// How to talk to a card.
#[derive(Default)]
pub struct Options<'a> {
    pub credentials: Credentials,
    /// The reader's dialect, if its name should not decide.
    pub dialect: Option<Dialect>,
    /// Hears of every APDU, with keys masked.
    pub log: Option<&'a mut dyn FnMut(&Exchange)>,
}

/// A card during one operation. Closing or dropping it wipes the reader's key slot.
pub struct Card<'a> {
    wire: Wire<'a>,
    session: Box<dyn Session>,
}

impl<'a> Card<'a> {
    /// Finds out what the card is.
    pub fn open(transport: &'a mut dyn Transport, options: Options<'a>) -> Result<Self, Error> {
        let mut wire = Wire::open(transport, options.dialect, options.log)?;
        let session = wire.kind.family.open(&mut wire, options.credentials)?;
        Ok(Self { wire, session })
    }

    pub fn kind(&self) -> Kind {
        self.wire.kind
    }

    pub fn uid(&self) -> &[u8] {
        &self.wire.uid
    }

    pub fn reader(&self) -> &str {
        self.wire.transport.name()
    }

    /// Whether it is a [`VirtualCard`](crate::VirtualCard), or any other whose time is modelled.
    pub fn is_simulated(&self) -> bool {
        self.wire.usage.modelled
    }

    pub fn dialect(&self) -> Dialect {
        self.wire.dialect
    }

    /// After the other keys, tries those that its family derives from the card's own 16-byte key.
    pub fn add_derived_keys(&mut self, card_key: &Key) -> Result<(), Error> {
        self.session.add_derived_keys(self.wire.kind, card_key)
    }

    pub(crate) fn add_keys_of(&mut self, dump: &Dump) {
        self.session.add_keys_of(dump);
    }

    pub(crate) fn is_card_of(&self, dump: &Dump) -> bool {
        self.kind() == dump.kind() && dump.uid().as_deref() == Some(self.uid())
    }

    /// For a job that only one family has: that family's session, if this card is of it.
    pub(crate) fn session<S: Session>(&mut self) -> Option<(&mut S, &mut Wire<'a>)> {
        let session: &mut dyn Any = &mut *self.session;
        Some((session.downcast_mut()?, &mut self.wire))
    }

    pub fn read(&mut self, units: &[usize]) -> Result<Vec<u8>, Error> {
        self.check_data(units)?;
        let mut bytes = Vec::new();
        for run in self.runs(units) {
            bytes.extend(self.session.read(&mut self.wire, run)?);
        }
        Ok(bytes)
    }

    /// Writes these data units in order, and reads each back. No other unit can be written.
    pub fn write(&mut self, units: &[usize], mut bytes: &[u8]) -> Result<(), Error> {
        self.check_data(units)?;
        let unit_len = self.kind().unit_len();
        if bytes.len() != units.len() * unit_len {
            return Err(RequestError::PartialUnits(bytes.len()).into());
        }
        for run in self.runs(units) {
            let (data, rest) = bytes.split_at(run.len() * unit_len);
            self.session.write(&mut self.wire, run, data)?;
            bytes = rest;
        }
        Ok(())
    }

    /// Fails if access bits, lock bits or a missing key would stop a write to any of these data
    /// units. A change that asks this first cannot be refused halfway.
    pub(crate) fn check_writable(&mut self, units: &[usize]) -> Result<(), Error> {
        self.check_data(units)?;
        self.session.read_access(&mut self.wire, units)?.check_writable(units)
    }

    /// Reads all that the known keys allow. The rest stays unknown.
    pub fn dump(&mut self) -> Result<Dump, Error> {
        let kind = self.kind();
        let mut dump = Dump::unknown(kind);
        dump.uid = Some(self.uid().into());
        let units: Vec<usize> = (0..kind.units()).filter(|unit| !kind.holds_keys(*unit)).collect();
        for run in self.runs(&units) {
            let mut read = |run| allowed(self.session.read(&mut self.wire, run));
            if let Some(bytes) = read(run)? {
                dump.set(run[0], &bytes);
            } else if run.len() > 1 {
                for unit in run.chunks(1) {
                    dump.set(unit[0], &read(unit)?.unwrap_or_default());
                }
            }
            let next = run[run.len() - 1] + 1;
            if kind.holds_keys(next) {
                allowed(self.session.read_keys(&mut self.wire, next, &mut dump))?;
            }
        }
        Ok(dump)
    }

    /// Wipes the reader's key slot, and says what the whole operation took. Fails if a secret key
    /// stays in the reader, as when the card has gone.
    pub fn close(mut self) -> Result<Usage, Error> {
        self.session.close(&mut self.wire).map(|()| self.wire.usage)
    }

    fn check_data(&self, units: &[usize]) -> Result<(), RequestError> {
        units.iter().try_for_each(|unit| self.kind().check_data(*unit))
    }

    /// Neighbours that one transfer can move.
    fn runs<'u>(&self, units: &'u [usize]) -> Vec<&'u [usize]> {
        let longest = self.session.longest_run();
        units.chunk_by(|a, b| a + 1 == *b).flat_map(|run| run.chunks(longest)).collect()
    }
}

impl Drop for Card<'_> {
    fn drop(&mut self) {
        // Whoever wants to know whether this worked calls `close`.
        let _ = self.session.close(&mut self.wire);
    }
}

/// `None` for what the card will not show.
pub(crate) fn allowed<T>(outcome: Result<T, Error>) -> Result<Option<T>, Error> {
    match outcome {
        Err(Error::NoKey(_) | Error::Denied(_)) => Ok(None),
        other => other.map(Some),
    }
}
