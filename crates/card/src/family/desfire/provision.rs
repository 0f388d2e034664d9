//! Giving our application a site's keys, and taking it off the card. The card's master key and other
//! issuers' applications stay as they are.

use super::session::{DesfireSession, SLOTS};
use super::{APPLICATION, ROOT};
use crate::channel::Command;
use crate::family::native::codes::{self, status};
use crate::secure::{CardKeys, Proof, SecureSession, Setup};
use crate::wire::Wire;
use crate::{Error, SecureError};

impl SecureSession for DesfireSession {
    fn use_keys(&mut self, keys: &CardKeys) {
        self.slots.keys = Some(keys.clone());
    }

    fn prove(&mut self, wire: &mut Wire, keys: &CardKeys) -> Result<Proof, Error> {
        if !self.select(wire, APPLICATION)? {
            return Err(SecureError::NoAuthentication.into());
        }
        self.slots.prove(wire, keys).map(|()| Proof::default())
    }

    fn provision(
        &mut self,
        wire: &mut Wire,
        keys: &CardKeys,
        setup: &Setup,
        _: bool,
    ) -> Result<(), Error> {
        setup.check_empty(wire.kind)?;
        self.slots.keys = None;
        let mut progress = vec![false; SLOTS.into()];
        if self.create(wire)? {
            self.slots.enter_as_admin(wire, keys, &progress)?;
        } else {
            progress = self.slots.take_over(wire, keys)?;
            self.look_for_file(wire)?;
        }
        if !self.has_file {
            self.create_file(wire)?;
        }
        self.slots.change_keys(wire, keys, &progress, true)
    }

    fn reset(&mut self, wire: &mut Wire, keys: &CardKeys) -> Result<(), Error> {
        self.slots.keys = None;
        if self.select_ours(wire)? {
            self.slots.take_over(wire, keys)?;
            self.delete(wire)?;
        }
        self.free_memory(wire)
    }
}

impl DesfireSession {
    fn delete(&mut self, wire: &mut Wire) -> Result<(), Error> {
        let command = Command::new(codes::DELETE_APPLICATION, &APPLICATION);
        let deleted = self.slots.host.call_last(wire, &command);
        self.forget_selection();
        match deleted {
            Err(error)
                if status::is_one_of(&error, &[status::NOT_AUTHENTICATED, status::DENIED]) =>
            {
                self.at_the_root(wire, &command)?;
            }
            deleted => deleted?,
        }
        self.exists = Some(false);
        self.has_file = false;
        Ok(())
    }

    /// A DESFire gets a deleted application's memory back only when it is formatted. So one that now
    /// has no application is, if we have its master key.
    fn free_memory(&mut self, wire: &mut Wire) -> Result<(), Error> {
        self.select(wire, ROOT)?;
        match self.slots.call(wire, &Command::new(codes::LIST_APPLICATIONS, &[])) {
            Ok(applications) if applications.is_empty() => {}
            Err(error) if error.status().is_none() => return Err(error),
            _ => return Ok(()),
        }
        match self.at_the_root(wire, &Command::new(codes::FORMAT, &[])) {
            Err(Error::Secure(SecureError::NeedsMasterKey | SecureError::Refused { .. })) => Ok(()),
            formatted => formatted,
        }
    }
}
