//! One operation on one card.

use std::any::Any;

use tagvouch_crypto::Key;

use crate::family::{self, Session};
use crate::originality::Originality;
use crate::secure::CardKeys;
use crate::wire::{Wire, is_random};
use crate::{
    Credentials, Dialect, Dump, Error, Exchange, Kind, RequestError, SecureError, Traffic,
    Transport, Usage,
};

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
    uid: Vec<u8>,
}

impl<'a> Card<'a> {
    /// Finds out what the card is.
    pub fn open(transport: &'a mut dyn Transport, options: Options<'a>) -> Result<Self, Error> {
        let mut wire = Wire::open(transport, options.dialect, options.log)?;
        let issued = options.credentials.issuer.as_ref().and_then(|it| it.kind_of(&wire.uid));
        let identified = family::identify(&mut wire, issued);
        // Otherwise a card that we cannot use would leave the reader blind.
        wire.kind = identified.inspect_err(|_| drop(wire.end_transparent_session()))?;
        let mut session = wire.kind.family.open(&wire, options.credentials);
        let revealed = if is_random(&wire.uid) { session.reveal_uid(&mut wire)? } else { None };
        let uid = revealed.unwrap_or_else(|| wire.uid.clone());
        Ok(Self { wire, session, uid })
    }

    pub fn kind(&self) -> Kind {
        self.wire.kind
    }

    /// Its own UID, also if it shows a random one, as long as a known key reveals that.
    pub fn uid(&self) -> &[u8] {
        &self.uid
    }

    /// Whether [`uid`](Self::uid) is only a random one.
    pub fn hides_its_uid(&self) -> bool {
        is_random(&self.uid)
    }

    /// Whether the card has accepted a key in this operation.
    pub fn has_used_a_key(&self) -> bool {
        self.wire.has_authenticated
    }

    /// What the operation has taken so far.
    pub fn usage(&self) -> Usage {
        self.wire.usage
    }

    /// The APDUs so far that the reader did not answer by itself.
    pub fn traffic(&self) -> &[Traffic] {
        &self.wire.traffic
    }

    /// Checks the signature that NXP put in the chip.
    pub fn originality(&mut self) -> Result<Originality, Error> {
        let signature = allowed(self.session.signature(&mut self.wire))?.flatten();
        let is_given =
            |bytes: &Vec<u8>| bytes.iter().any(|byte| *byte != 0) && !self.hides_its_uid();
        Ok(signature
            .filter(is_given)
            .map_or(Ok(Originality::None), |it| Originality::of(&self.uid, &it))?)
    }

    /// Opens a provisioned card with these keys from now on. Other cards have no use for them.
    pub fn use_keys(&mut self, keys: &CardKeys) {
        self.session.secure().into_iter().for_each(|session| session.use_keys(keys));
    }

    pub(crate) fn parts(&mut self) -> (&mut dyn Session, &mut Wire<'a>) {
        (&mut *self.session, &mut self.wire)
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

    /// Writes these data units in order. Each is read back, unless the card confirms it with a MAC.
    /// No other unit can be written.
    pub fn write(&mut self, units: &[usize], bytes: &[u8]) -> Result<(), Error> {
        self.write_draft(units, bytes)?;
        self.commit()
    }

    /// Makes the drafts so far take effect together, on a card that has held them back.
    pub(crate) fn commit(&mut self) -> Result<(), Error> {
        self.session.commit(&mut self.wire)
    }

    /// A write that a DESFire holds back until the [`commit`](Self::commit).
    pub(crate) fn write_draft(&mut self, units: &[usize], mut bytes: &[u8]) -> Result<(), Error> {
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

    /// The [dump](Self::dump), with a message that lies outside the units. Reading that counts as a tap.
    pub fn backup(&mut self) -> Result<Dump, Error> {
        let mut dump = self.dump()?;
        if !self.kind().family.facts().has_message_in_units {
            let message = allowed(self.session.read_message(&mut self.wire))?.flatten();
            dump.message = message.filter(|message| !message.is_empty());
        }
        Ok(dump)
    }

    /// Wipes the reader's key slot, and says what the whole operation took. Fails if a secret key
    /// stays in the reader, as when the card has gone.
    pub fn close(mut self) -> Result<Usage, Error> {
        self.finish().map(|()| self.wire.usage)
    }

    fn finish(&mut self) -> Result<(), Error> {
        // That session holds no key, and a reader ends it by itself if the card has gone.
        let _ = self.wire.end_transparent_session();
        self.session.close(&mut self.wire)
    }

    fn check_data(&self, units: &[usize]) -> Result<(), RequestError> {
        units.iter().try_for_each(|unit| self.kind().check_data(*unit))
    }

    /// Neighbours that one transfer can move.
    fn runs<'u>(&self, units: &'u [usize]) -> Vec<&'u [usize]> {
        family::runs(units, self.session.longest_run())
    }
}

impl Drop for Card<'_> {
    fn drop(&mut self) {
        // Whoever wants to know whether this worked calls `close`.
        let _ = self.finish();
    }
}

/// `None` for what the card will not show.
pub(crate) fn allowed<T>(outcome: Result<T, Error>) -> Result<Option<T>, Error> {
    match outcome {
        Err(Error::NoKey(_) | Error::Denied(_)) => Ok(None),
        Err(Error::Secure(cause)) if cause.refutes() => Ok(None),
        Err(Error::Secure(SecureError::ForeignKeys | SecureError::ForeignApplication)) => Ok(None),
        other => other.map(Some),
    }
}
