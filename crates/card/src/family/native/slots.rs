//! The key slots of the application that is selected. A key's version says whose it is, so at most
//! one wrong key is ever tried in an operation: an NTAG 424 DNA counts failures, and wears out.

use zeroize::Zeroizing;

use super::codes::{self, status};
use super::{Host, Protocol, stretch};
use crate::channel::{Algorithm, CipherKey, Command, Mode};
use crate::secure::{ADMIN_SLOT, CardKeys, SHARED_SLOT, key_version};
use crate::wire::Wire;
use crate::{BLOCK, Credentials, Error, SecureError};

pub(crate) struct Slots {
    pub(crate) host: Host,
    pub(crate) protocol: Protocol,
    count: u8,
    /// The slot whose key proves the card and guards its data.
    data_slot: u8,
    /// `None` while the card is taken to have the factory's.
    pub(crate) keys: Option<CardKeys>,
    shared_key: Option<CipherKey>,
    refusal: Option<SecureError>,
}

/// Where a run of units lies, and how it travels.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub(crate) file: u8,
    pub(crate) offset: usize,
    pub(crate) mode: Mode,
}

/// For each slot, whether it has the site's key and not the factory's.
pub(crate) type Progress = Vec<bool>;

fn factory_key() -> CipherKey {
    CipherKey::zeros(Algorithm::Aes)
}

impl Slots {
    pub(crate) fn new(
        protocol: Protocol,
        count: u8,
        data_slot: u8,
        credentials: &Credentials,
    ) -> Self {
        let shared = credentials.issuer.as_ref().map(|issuer| issuer.shared_key());
        let shared_key = shared.and_then(|key| CipherKey::new(Algorithm::Aes, key.expose()));
        let host = Host::default();
        Self { host, protocol, count, data_slot, keys: None, shared_key, refusal: None }
    }

    pub(crate) fn call(
        &mut self,
        wire: &mut Wire,
        command: &Command,
    ) -> Result<Zeroizing<Vec<u8>>, Error> {
        self.host.call(wire, command)
    }

    pub(crate) fn log_in(
        &mut self,
        wire: &mut Wire,
        slot: u8,
        key: &CipherKey,
    ) -> Result<(), Error> {
        if let Some(refusal) = self.refusal.clone() {
            return Err(refusal.into());
        }
        let a = Zeroizing::new(rand::random::<[u8; 16]>());
        match self.host.authenticate(
            wire,
            self.protocol,
            (slot, key),
            &a[..key.algorithm.nonce_len()],
        ) {
            // This is how a tag says that it has been switched to LRP.
            Err(error) if status::is_one_of(&error, &[status::DENIED]) => {
                if self.protocol != Protocol::Ev2 {
                    return Err(SecureError::NoAuthentication.into());
                }
                self.protocol = Protocol::Lrp;
                self.log_in(wire, slot, key)
            }
            Err(Error::Secure(refusal @ SecureError::WrongKey)) => Err(self.refuse(refusal)),
            outcome => outcome,
        }
    }

    /// Has a session under this slot's key, which is the card's own or else the factory's.
    pub(crate) fn enter(&mut self, wire: &mut Wire, slot: u8) -> Result<(), Error> {
        if self.host.session.as_ref().is_some_and(|(open, _)| *open == slot) {
            return Ok(());
        }
        if let Some(key) = self.keys.as_ref().map(|keys| keys.slot(slot)) {
            return self.log_in(wire, slot, &key);
        }
        if self.refusal.is_none() && self.version(wire, slot)? != 0 {
            return Err(self.refuse(SecureError::ForeignKeys));
        }
        let entered = self.log_in(wire, slot, &factory_key());
        entered.map_err(|error| error.wrong_key_means(SecureError::ForeignKeys))
    }

    pub(crate) fn prove(&mut self, wire: &mut Wire, keys: &CardKeys) -> Result<(), Error> {
        self.log_in(wire, self.data_slot, &keys.slot(self.data_slot))
    }

    pub(crate) fn reveal_uid(&mut self, wire: &mut Wire) -> Result<Option<Vec<u8>>, Error> {
        let version = self.version(wire, SHARED_SLOT)?;
        let shared = self.shared_key.clone().filter(|key| key_version(key) == version);
        let Some(key) = shared.or_else(|| (version == 0).then(factory_key)) else {
            return Ok(None);
        };
        self.log_in(wire, SHARED_SLOT, &key)?;
        self.real_uid(wire)
    }

    pub(crate) fn real_uid(&mut self, wire: &mut Wire) -> Result<Option<Vec<u8>>, Error> {
        let uid = self.call(wire, &Command::query(codes::GET_CARD_UID, &[], 7))?;
        Ok((uid.len() == 7).then(|| uid.to_vec()))
    }

    /// Opens a session that can change every key, and says how far an earlier run has come.
    pub(crate) fn take_over(
        &mut self,
        wire: &mut Wire,
        keys: &CardKeys,
    ) -> Result<Progress, Error> {
        let slots = 0..self.count;
        let is_ours = |slot| Ok(self.version(wire, slot)? == keys.version());
        let progress = slots.map(is_ours).collect::<Result<Progress, Error>>()?;
        self.enter_as_admin(wire, keys, &progress).map(|()| progress)
    }

    pub(crate) fn enter_as_admin(
        &mut self,
        wire: &mut Wire,
        keys: &CardKeys,
        progress: &[bool],
    ) -> Result<(), Error> {
        let key = if progress[0] { keys.slot(ADMIN_SLOT) } else { factory_key() };
        let entered = self.log_in(wire, ADMIN_SLOT, &key);
        entered.map_err(|error| error.wrong_key_means(SecureError::ForeignKeys))
    }

    /// Changes each key that is not yet the site's, or not yet the factory's. The session's own comes
    /// last, since changing it ends the session.
    pub(crate) fn change_keys(
        &mut self,
        wire: &mut Wire,
        keys: &CardKeys,
        progress: &[bool],
        to_site: bool,
    ) -> Result<(), Error> {
        for slot in (0..self.count).rev().filter(|slot| progress[usize::from(*slot)] != to_site) {
            let (factory, site) = (factory_key(), keys.slot(slot));
            let (change, version) =
                if to_site { ([&factory, &site], keys.version()) } else { ([&site, &factory], 0) };
            match self.host.change_key(wire, slot, change, version) {
                // The card checks the new key's CRC, which shows that the old one was another.
                Err(error) if status::is_one_of(&error, &[status::INTEGRITY]) => {
                    return Err(SecureError::ForeignKeys.into());
                }
                changed => changed?,
            }
        }
        self.keys = to_site.then(|| keys.clone());
        Ok(())
    }

    pub(crate) fn read(
        &mut self,
        wire: &mut Wire,
        code: u8,
        Place { file, offset, mode }: Place,
        run: &[usize],
    ) -> Result<Vec<u8>, Error> {
        self.enter(wire, self.data_slot)?;
        let header = stretch(file, offset, BLOCK * run.len());
        let data =
            self.call(wire, &Command { mode, ..Command::query(code, &header, BLOCK * run.len()) });
        let data = data.map_err(|error| denial(error, "read", wire, run))?;
        let is_whole = data.len() == BLOCK * run.len();
        is_whole.then(|| data.to_vec()).ok_or(SecureError::Altered(codes::meaning(code)).into())
    }

    pub(crate) fn write(
        &mut self,
        wire: &mut Wire,
        code: u8,
        Place { file, offset, mode }: Place,
        run: &[usize],
        data: &[u8],
    ) -> Result<(), Error> {
        self.enter(wire, self.data_slot)?;
        let header = stretch(file, offset, data.len());
        let written = self.call(wire, &Command { mode, ..Command::full(code, &header, data) });
        written.map(drop).map_err(|error| denial(error, "write", wire, run))
    }

    /// NXP's originality signature, unless the card refuses it.
    pub(crate) fn signature(&mut self, wire: &mut Wire) -> Result<Option<Vec<u8>>, Error> {
        match self.call(wire, &Command::query(codes::READ_SIGNATURE, &[0], 56)) {
            Err(error) if error.status().is_some() => Ok(None),
            signature => Ok(Some(signature?.to_vec()).filter(|it| it.len() == 56)),
        }
    }

    fn version(&mut self, wire: &mut Wire, slot: u8) -> Result<u8, Error> {
        let version = self.call(wire, &Command::new(codes::GET_KEY_VERSION, &[slot]))?;
        Ok(version.first().copied().unwrap_or_default())
    }

    fn refuse(&mut self, refusal: SecureError) -> Error {
        self.refusal.insert(refusal).clone().into()
    }
}

fn denial(error: Error, act: &str, wire: &Wire, run: &[usize]) -> Error {
    if status::is_one_of(&error, &[status::DENIED, status::NOT_AUTHENTICATED]) {
        return Error::Denied(format!("{act} {}", wire.kind.place(run[0])));
    }
    error
}
