//! Finding and making our application, and its backup file.

use tagvouch_crypto::Key;

use super::{APPLICATION, DATA_FILE, DATA_LEN, ROOT, message};
use crate::card::allowed;
use crate::channel::{Algorithm, CipherKey, Command, Mode};
use crate::family::Session;
use crate::family::native::codes::{self, status};
use crate::family::native::type4::MessageFile;
use crate::family::native::{Place, Protocol, Slots, three_bytes};
use crate::secure::{ADMIN_SLOT, SecureSession};
use crate::wire::Wire;
use crate::{BLOCK, Credentials, Error, RequestError, SecureError};

pub(super) const SLOTS: u8 = 3;
const DATA_SLOT: u8 = 2;
/// Only key 0 changes keys or files, and anybody may list them. Then the number of AES keys.
const KEY_SETTINGS: [u8; 2] = [0x0B, 0x80 | SLOTS];
/// Enciphered, for the data key alone.
const FILE_SETTINGS: [u8; 3] = [3, DATA_SLOT << 4, DATA_SLOT << 4 | DATA_SLOT];
/// What an EV1 takes after the code, in a frame that is wrapped in an APDU.
const FRAME_LEN: usize = 54;

pub(super) struct DesfireSession {
    pub(super) slots: Slots,
    master_key: Option<Key>,
    selected: Option<[u8; 3]>,
    /// Whether our application is on the card, once that is known.
    pub(super) exists: Option<bool>,
    pub(super) has_file: bool,
    is_known_as_ours: bool,
    has_draft: bool,
}

impl DesfireSession {
    pub(super) fn new(credentials: Credentials) -> Self {
        let mut slots = Slots::new(Protocol::Ev1, SLOTS, DATA_SLOT, &credentials);
        slots.host.frame_len = FRAME_LEN;
        let master_key = credentials.master_key;
        Self {
            slots,
            master_key,
            selected: None,
            exists: None,
            has_file: false,
            is_known_as_ours: false,
            has_draft: false,
        }
    }

    /// Whether the card has this application.
    pub(super) fn select(&mut self, wire: &mut Wire, id: [u8; 3]) -> Result<bool, Error> {
        if self.selected == Some(id) {
            return Ok(true);
        }
        self.forget_selection();
        match self.slots.call(wire, &Command::new(codes::SELECT_APPLICATION, &id)) {
            Err(error)
                if status::is_one_of(
                    &error,
                    &[status::NO_APPLICATION, status::UNKNOWN_COMMAND],
                ) =>
            {
                Ok(false)
            }
            selected => {
                self.selected = Some(selected.map(|_| id)?);
                Ok(true)
            }
        }
    }

    pub(super) fn forget_selection(&mut self) {
        self.selected = None;
        self.slots.host.session = None;
    }

    /// Selects our application if it exists. Another issuer may have chosen the same identifier, so
    /// one whose keys we do not have must also have our settings.
    pub(super) fn select_ours(&mut self, wire: &mut Wire) -> Result<bool, Error> {
        let exists = self.exists != Some(false) && self.select(wire, APPLICATION)?;
        self.exists = Some(exists);
        if exists && !self.is_known_as_ours && self.slots.keys.is_none() {
            match self.slots.call(wire, &Command::new(codes::GET_KEY_SETTINGS, &[])) {
                Ok(settings) if settings.starts_with(&KEY_SETTINGS) => self.is_known_as_ours = true,
                Err(error) if error.status().is_none() => return Err(error),
                _ => return Err(SecureError::ForeignApplication.into()),
            }
        }
        Ok(exists)
    }

    /// Makes our application, with the factory's keys and no file, and selects it.
    /// False if it was there already. Most cards are new, so trying first spares an APDU.
    pub(super) fn create(&mut self, wire: &mut Wire) -> Result<bool, Error> {
        let header = [&APPLICATION[..], &KEY_SETTINGS].concat();
        let command = Command::new(codes::CREATE_APPLICATION, &header);
        self.select(wire, ROOT)?;
        match self.slots.call(wire, &command) {
            Err(error) if error.status().is_none() => return Err(error),
            Err(_) if self.select_ours(wire)? => return Ok(false),
            Err(_) => self.at_the_root(wire, &command)?,
            Ok(_) => {}
        }
        self.exists = Some(true);
        self.is_known_as_ours = true;
        self.select(wire, APPLICATION)
    }

    /// It takes a session under key 0.
    pub(super) fn create_file(&mut self, wire: &mut Wire) -> Result<(), Error> {
        let header = [&[DATA_FILE][..], &FILE_SETTINGS, &three_bytes(DATA_LEN)].concat();
        self.slots.call(wire, &Command::new(codes::CREATE_BACKUP_FILE, &header))?;
        self.has_file = true;
        Ok(())
    }

    /// Of our application, which must be selected.
    pub(super) fn look_for_file(&mut self, wire: &mut Wire) -> Result<bool, Error> {
        if !self.has_file {
            self.has_file =
                self.slots.call(wire, &Command::new(codes::LIST_FILES, &[]))?.contains(&DATA_FILE);
        }
        Ok(self.has_file)
    }

    /// Runs a command at the card's level, with its master key if it asks for that.
    pub(super) fn at_the_root(&mut self, wire: &mut Wire, command: &Command) -> Result<(), Error> {
        self.select(wire, ROOT)?;
        match self.slots.call(wire, command) {
            Err(error)
                if status::is_one_of(&error, &[status::NOT_AUTHENTICATED, status::DENIED]) =>
            {
                self.log_in_as_master(wire)?;
                self.slots.call(wire, command).map(drop)
            }
            done => done.map(drop),
        }
    }

    /// With the key that was given, or else the factory's. A card says that a key has the wrong type
    /// before it is tried.
    pub(super) fn log_in_as_master(&mut self, wire: &mut Wire) -> Result<(), Error> {
        self.select(wire, ROOT)?;
        let (bytes, refusal) = match &self.master_key {
            Some(key) => (key.expose(), SecureError::WrongMasterKey),
            None => (&[0; 16][..], SecureError::NeedsMasterKey),
        };
        let algorithms = [Algorithm::TwoKeyDes, Algorithm::ThreeKeyDes, Algorithm::Aes];
        let keys =
            Vec::from_iter(algorithms.into_iter().filter_map(|it| CipherKey::new(it, bytes)));
        if keys.is_empty() {
            return Err(RequestError::MasterKey.into());
        }
        for key in keys {
            let a: [u8; 16] = rand::random();
            match self.slots.host.authenticate(
                wire,
                Protocol::Ev1,
                (0, &key),
                &a[..key.algorithm.nonce_len()],
            ) {
                Err(Error::Secure(SecureError::NoAuthentication)) => self.forget_handshake(wire)?,
                outcome => return outcome.map_err(|error| error.wrong_key_means(refusal)),
            }
        }
        Err(refusal.into())
    }

    /// A card with a 3K3DES key waits for an answer that a shorter key cannot give, and aborts the
    /// next command.
    fn forget_handshake(&mut self, wire: &mut Wire) -> Result<(), Error> {
        self.forget_selection();
        self.select(wire, ROOT).or_else(|_| self.select(wire, ROOT)).map(drop)
    }

    fn select_if_keyed(&mut self, wire: &mut Wire) -> Result<bool, Error> {
        let exists = self.select_ours(wire)?;
        if !exists && self.slots.keys.is_some() {
            return Err(SecureError::NoAuthentication.into());
        }
        self.has_file |= self.slots.keys.is_some();
        Ok(exists)
    }
}

fn place(run: &[usize]) -> Place {
    Place { file: DATA_FILE, offset: BLOCK * run[0], mode: Mode::Full }
}

impl Session for DesfireSession {
    fn longest_run(&self) -> usize {
        DATA_LEN / BLOCK
    }

    /// A card without our file is a blank one.
    fn read(&mut self, wire: &mut Wire, run: &[usize]) -> Result<Vec<u8>, Error> {
        if !(self.select_if_keyed(wire)? && self.look_for_file(wire)?) {
            return Ok(vec![0; BLOCK * run.len()]);
        }
        self.slots.read(wire, codes::READ, place(run), run)
    }

    fn write(&mut self, wire: &mut Wire, run: &[usize], data: &[u8]) -> Result<(), Error> {
        if !self.select_if_keyed(wire)? {
            self.create(wire)?;
        }
        if !self.look_for_file(wire)? {
            self.slots.enter(wire, ADMIN_SLOT)?;
            self.create_file(wire)?;
        }
        self.has_draft = true;
        self.slots.write(wire, codes::WRITE, place(run), run, data)
    }

    fn commit(&mut self, wire: &mut Wire) -> Result<(), Error> {
        if std::mem::take(&mut self.has_draft) {
            self.slots.call(wire, &Command::new(codes::COMMIT, &[]))?;
        }
        Ok(())
    }

    fn read_message(&mut self, wire: &mut Wire) -> Result<Option<Vec<u8>>, Error> {
        self.forget_selection();
        MessageFile::open(wire)?.map(|file| file.read(wire)).transpose()
    }

    fn write_message(&mut self, wire: &mut Wire, message: &[u8], _: bool) -> Result<(), Error> {
        message::write(self, wire, message)
    }

    fn signature(&mut self, wire: &mut Wire) -> Result<Option<Vec<u8>>, Error> {
        self.select(wire, ROOT)?;
        self.slots.signature(wire)
    }

    fn reveal_uid(&mut self, wire: &mut Wire) -> Result<Option<Vec<u8>>, Error> {
        if allowed(self.select_ours(wire))? == Some(true) {
            return Ok(allowed(self.slots.reveal_uid(wire))?.flatten());
        }
        match self.log_in_as_master(wire) {
            Err(Error::Secure(SecureError::NeedsMasterKey)) => Ok(None),
            entered => entered.and_then(|()| self.slots.real_uid(wire)),
        }
    }

    fn secure(&mut self) -> Option<&mut dyn SecureSession> {
        Some(self)
    }
}
