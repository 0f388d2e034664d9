//! Reading and writing an NTAG 424 DNA's files.

use super::{
    DATA_FILE, DATA_LEN, DATA_SLOT, HAS_MIRRORS, MESSAGE_FILE, MESSAGE_LEN, MESSAGE_ROOM, SLOTS,
};
use crate::card::allowed;
use crate::channel::{Command, Mode};
use crate::family::Session;
use crate::family::native::type4::{self, MessageFile};
use crate::family::native::{FREE, Place, Protocol, Slots, codes, stretch};
use crate::secure::SecureSession;
use crate::wire::Wire;
use crate::{BLOCK, Credentials, Error, NdefError, SecureError};

/// The most that the chip writes all at once or not at all.
pub(super) const LONGEST_WRITE: usize = 128;

pub(super) struct Ntag424Session {
    pub(super) slots: Slots,
    is_selected: bool,
}

impl Ntag424Session {
    pub(super) fn new(credentials: &Credentials) -> Self {
        Self { slots: Slots::new(Protocol::Ev2, SLOTS, DATA_SLOT, credentials), is_selected: false }
    }

    /// The slots of the tag's one application, which is then selected.
    pub(super) fn select(&mut self, wire: &mut Wire) -> Result<&mut Slots, Error> {
        if !self.is_selected && !type4::select_application(wire)? {
            return Err(SecureError::NoAuthentication.into());
        }
        self.is_selected = true;
        Ok(&mut self.slots)
    }

    /// The same after a selection that ends any session.
    pub(super) fn select_again(&mut self, wire: &mut Wire) -> Result<&mut Slots, Error> {
        self.slots.host.session = None;
        self.is_selected = false;
        self.select(wire)
    }

    /// The option byte, the access rights and any mirrors of the message's file.
    pub(super) fn message_settings(&mut self, wire: &mut Wire) -> Result<Vec<u8>, Error> {
        let command = Command::new(codes::GET_FILE_SETTINGS, &[MESSAGE_FILE]);
        match self.select(wire)?.call(wire, &command)?[..] {
            [_, option, first, second, _, _, _, ref mirrors @ ..] => {
                Ok([&[option, first, second], mirrors].concat())
            }
            _ => Err(SecureError::Altered(codes::meaning(command.code)).into()),
        }
    }

    pub(super) fn write_file(
        &mut self,
        wire: &mut Wire,
        (file, mode): (u8, Mode),
        offset: usize,
        data: &[u8],
    ) -> Result<(), Error> {
        let header = stretch(file, offset, data.len());
        self.slots
            .call(wire, &Command { mode, ..Command::full(codes::WRITE_ISO, &header, data) })
            .map(drop)
    }
}

/// The parts of a run that lie in each file.
fn places(run: &[usize]) -> impl Iterator<Item = (Place, &[usize])> {
    run.chunk_by(|_, next| BLOCK * next != DATA_LEN).map(|run| {
        let place = match (BLOCK * run[0]).checked_sub(DATA_LEN) {
            None => Place { file: DATA_FILE, offset: BLOCK * run[0], mode: Mode::Full },
            Some(past) => {
                Place { file: MESSAGE_FILE, offset: MESSAGE_ROOM + past, mode: Mode::Plain }
            }
        };
        (place, run)
    })
}

impl Session for Ntag424Session {
    fn longest_run(&self) -> usize {
        (DATA_LEN + MESSAGE_LEN - MESSAGE_ROOM) / BLOCK
    }

    fn read(&mut self, wire: &mut Wire, run: &[usize]) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        for (place, run) in places(run) {
            bytes.extend(self.select(wire)?.read(wire, codes::READ_ISO, place, run)?);
        }
        Ok(bytes)
    }

    fn write(&mut self, wire: &mut Wire, run: &[usize], mut data: &[u8]) -> Result<(), Error> {
        for (place, run) in places(run) {
            let part = data.split_off(..BLOCK * run.len()).unwrap_or_default();
            self.select(wire)?.write(wire, codes::WRITE_ISO, place, run, part)?;
            if place.mode == Mode::Plain {
                let seen = self.slots.read(wire, codes::READ_ISO, place, run)?;
                wire.check_read_back(run, &seen, part)?;
            }
        }
        Ok(())
    }

    fn read_message(&mut self, wire: &mut Wire) -> Result<Option<Vec<u8>>, Error> {
        self.slots.host.session = None;
        self.is_selected = false;
        MessageFile::open(wire)?.map(|file| file.read(wire)).transpose()
    }

    fn write_message(&mut self, wire: &mut Wire, message: &[u8], _: bool) -> Result<(), Error> {
        type4::check_room(message, MESSAGE_ROOM)?;
        let settings = self.message_settings(wire)?;
        if settings[0] & HAS_MIRRORS != 0 {
            return Err(NdefError::HasTaps.into());
        }
        let rights = [settings[2] & 0xF, settings[1] >> 4];
        let mode = if rights.contains(&FREE) {
            self.select_again(wire).map(|_| Mode::Plain)?
        } else {
            let slot = rights.into_iter().find(|slot| *slot < SLOTS);
            self.slots.enter(wire, slot.ok_or(Error::Denied("write the NDEF file".into()))?)?;
            Mode::of_file(settings[0])
        };
        type4::write_in_order(message, LONGEST_WRITE, |offset, part| {
            self.write_file(wire, (MESSAGE_FILE, mode), offset, part)
        })
    }

    fn signature(&mut self, wire: &mut Wire) -> Result<Option<Vec<u8>>, Error> {
        self.select(wire)?.signature(wire)
    }

    fn reveal_uid(&mut self, wire: &mut Wire) -> Result<Option<Vec<u8>>, Error> {
        Ok(allowed(self.select(wire).and_then(|slots| slots.reveal_uid(wire)))?.flatten())
    }

    fn secure(&mut self) -> Option<&mut dyn SecureSession> {
        Some(self)
    }
}
