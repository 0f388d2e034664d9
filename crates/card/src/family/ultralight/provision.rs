//! A key takes four writes, so a pull can leave one that nobody knows. It is therefore written only
//! while the pages are unprotected, where it can always be written again.

use zeroize::Zeroizing;

use super::session::UltralightSession;
use super::{DATA, PAGE};
use crate::card::allowed;
use crate::family::{Session, runs, type2};
use crate::secure::{ADMIN_SLOT, CardKeys, Proof, SecureSession, Setup};
use crate::wire::Wire;
use crate::{Error, SecureError};

impl SecureSession for UltralightSession {
    fn use_keys(&mut self, keys: &CardKeys) {
        self.key = Some((*keys.slot(ADMIN_SLOT).block()).into());
    }

    fn prove(&mut self, wire: &mut Wire, keys: &CardKeys) -> Result<Proof, Error> {
        self.use_keys(keys);
        self.enter_or_confirm(wire).map(|()| Proof::default())
    }

    fn provision(
        &mut self,
        wire: &mut Wire,
        keys: &CardKeys,
        setup: &Setup,
        _: bool,
    ) -> Result<(), Error> {
        setup.check_empty(wire.kind)?;
        let key = keys.slot(ADMIN_SLOT);
        if !self.take_over(wire, keys)? {
            self.write_key(wire, key.block())?;
            // Protection under a key that did not arrive would shut the card for good.
            self.start_over(wire, Some(key.block()));
            self.enter(wire).map_err(|error| match error {
                Error::Secure(_) => Error::ReadBack("the key".into()),
                other => other,
            })?;
            self.start_over(wire, None);
        }
        // A link must stay readable, since a phone has no key.
        let has_message = type2::read_message(self, wire)?.is_some_and(|it| !it.is_empty());
        self.protect(wire, self.provisioned(!has_message))?;
        self.start_over(wire, Some(key.block()));
        Ok(())
    }

    fn reset(&mut self, wire: &mut Wire, keys: &CardKeys) -> Result<(), Error> {
        self.take_over(wire, keys)?;
        for run in runs(&Vec::from_iter(DATA), self.longest_run()) {
            if self.read(wire, run)?.iter().any(|byte| *byte != 0) {
                self.write(wire, run, &vec![0; PAGE * run.len()])?;
            }
        }
        self.protect(wire, self.model.unprotected())?;
        self.start_over(wire, None);
        self.write_key(wire, &self.model.factory_key())?;
        self.start_over(wire, None);
        Ok(())
    }
}

impl UltralightSession {
    /// Whether the card is protected, in which case it has just been opened with the site's key.
    fn take_over(&mut self, wire: &mut Wire, keys: &CardKeys) -> Result<bool, Error> {
        if self.key.is_some() {
            self.start_over(wire, None);
        }
        let protection =
            allowed(self.configuration(wire))?.map(|pages| self.model.protection(&pages));
        if protection.is_some_and(|it| usize::from(it.first_page) >= wire.kind.units()) {
            return Ok(false);
        }
        self.use_keys(keys);
        self.enter(wire)
            .map(|()| true)
            .map_err(|error| error.wrong_key_means(SecureError::ForeignKeys))
    }

    fn write_key(&mut self, wire: &mut Wire, key: &[u8; 16]) -> Result<(), Error> {
        let stored = Zeroizing::new(self.model.reordered(key));
        let mut pages = self.model.key_pages().zip(stored.chunks(PAGE));
        pages.try_for_each(|(page, part)| self.write_page(wire, page, part))
    }
}
