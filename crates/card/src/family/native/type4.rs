//! NFC Forum Type 4: the message in a file that a phone reaches with the commands of ISO 7816-4.

use crate::ndef::type4_file;
use crate::wire::{DONE, Wire};
use crate::{Error, NdefError, SecureError};

pub(crate) const APPLICATION_NAME: [u8; 7] = [0xD2, 0x76, 0, 0, 0x85, 1, 1];
pub(crate) const APPLICATION_ID: u16 = 0xE110;
pub(crate) const CONTAINER_ID: u16 = 0xE103;
pub(crate) const MESSAGE_ID: u16 = 0xE104;
/// An ACR122U is reported to fail on an answer of 256 bytes.
const LONGEST_TRANSFER: usize = 240;

/// What the capability container says of the message's file, which is then selected.
pub(crate) struct MessageFile {
    read_len: usize,
    write_len: usize,
    size: usize,
}

/// Whether the card has the application. It ends any session.
pub(crate) fn select_application(wire: &mut Wire) -> Result<bool, Error> {
    let apdu = [&[0, 0xA4, 4, 0, 7][..], &APPLICATION_NAME, &[0]].concat();
    found(command(wire, &apdu, "select the NDEF application"))
}

pub(crate) fn check_room(message: &[u8], file_size: usize) -> Result<(), NdefError> {
    let (length, room) = (message.len(), file_size.saturating_sub(2));
    (length <= room).then_some(()).ok_or(NdefError::NoRoom { length, room })
}

impl MessageFile {
    pub(crate) fn open(wire: &mut Wire) -> Result<Option<Self>, Error> {
        if !(select_application(wire)? && select_file(wire, CONTAINER_ID)?) {
            return Ok(None);
        }
        let container = read(wire, 0, 15)?;
        let number = |at: usize| u16::from_be_bytes([container[at], container[at + 1]]);
        if container.len() < 15 || container[7] != 4 || !select_file(wire, number(9))? {
            return Ok(None);
        }
        let limit = |at| usize::from(number(at)).clamp(2, LONGEST_TRANSFER);
        Ok(Some(Self {
            read_len: limit(3),
            write_len: limit(5),
            size: number(11).min(0x7FFF).into(),
        }))
    }

    pub(crate) fn read(&self, wire: &mut Wire) -> Result<Vec<u8>, Error> {
        let length = read(wire, 0, 2)?.iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte));
        if length + 2 > self.size {
            return Err(NdefError::Malformed(0).into());
        }
        let mut message = Vec::new();
        for start in (0..length).step_by(self.read_len) {
            message.extend(read(wire, 2 + start, self.read_len.min(length - start))?);
        }
        Ok(message)
    }

    pub(crate) fn write(&self, wire: &mut Wire, message: &[u8]) -> Result<(), Error> {
        check_room(message, self.size)?;
        write_in_order(message, self.write_len, |offset, part| {
            let [high, low] = (offset as u16).to_be_bytes();
            let apdu = [&[0, 0xD6, high, low, part.len() as u8], part].concat();
            command(wire, &apdu, "write the NDEF file").map(drop)
        })
    }
}

/// Has `write` put a message's file at each offset, with a length of zero until the rest is there.
pub(crate) fn write_in_order(
    message: &[u8],
    part_len: usize,
    mut write: impl FnMut(usize, &[u8]) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut file = type4_file(message);
    let length = [file[0], file[1]];
    file[..2].fill(0);
    for (index, part) in file.chunks(part_len).enumerate() {
        write(index * part_len, part)?;
    }
    write(0, &length)
}

fn select_file(wire: &mut Wire, id: u16) -> Result<bool, Error> {
    let [high, low] = id.to_be_bytes();
    found(command(wire, &[0, 0xA4, 0, 0x0C, 2, high, low], "select a file"))
}

fn read(wire: &mut Wire, offset: usize, length: usize) -> Result<Vec<u8>, Error> {
    let [high, low] = (offset as u16).to_be_bytes();
    let mut bytes = command(wire, &[0, 0xB0, high, low, length as u8], "read the NDEF file")?;
    bytes.truncate(length);
    Ok(bytes)
}

fn found(selected: Result<Vec<u8>, Error>) -> Result<bool, Error> {
    match selected {
        Err(error) if matches!(error.status(), Some(0x6A82 | 0x6D00 | 0x6E00)) => Ok(false),
        selected => selected.map(|_| true),
    }
}

fn command(wire: &mut Wire, apdu: &[u8], command: &'static str) -> Result<Vec<u8>, Error> {
    match wire.send(apdu, command.into())? {
        (data, DONE) => Ok(data.to_vec()),
        (_, 0x6982) => Err(Error::Denied(command.into())),
        (_, status) => Err(SecureError::Refused { command, status }.into()),
    }
}
