//! The NDEF application, laid out as libfreefare does it.

use super::HAS_ISO_IDS;
use super::session::DesfireSession;
use crate::channel::{Command, Mode};
use crate::family::native::codes::{self, status};
use crate::family::native::type4::{self, MessageFile};
use crate::family::native::{stretch, three_bytes};
use crate::wire::Wire;
use crate::{Error, NdefError};

const APPLICATION: [u8; 3] = [1, 0, 0];
const SMALLEST_FILE: usize = 256;
const LARGEST_FILE: usize = 4096;
/// Plain, and free to all but for a change of these rights.
const SETTINGS: [u8; 3] = [0, 0xE0, 0xEE];

pub(super) fn write(
    session: &mut DesfireSession,
    wire: &mut Wire,
    message: &[u8],
) -> Result<(), Error> {
    session.forget_selection();
    if let Some(file) = MessageFile::open(wire)? {
        return file.write(wire, message);
    }
    type4::check_room(message, LARGEST_FILE)?;
    format(session, wire, (message.len() + 2).next_multiple_of(SMALLEST_FILE))?;
    session.forget_selection();
    MessageFile::open(wire)?.ok_or(NdefError::NoMessage)?.write(wire, message)
}

/// It goes on from wherever an earlier run was cut short. The container comes last, since that is
/// what makes the card formatted.
fn format(session: &mut DesfireSession, wire: &mut Wire, mut size: usize) -> Result<(), Error> {
    if !type4::select_application(wire)? {
        let keys = [0x0F, 0x80 | HAS_ISO_IDS | 1];
        let id = type4::APPLICATION_ID.to_le_bytes();
        let header = [&APPLICATION[..], &keys, &id, &type4::APPLICATION_NAME].concat();
        match session.at_the_root(wire, &Command::new(codes::CREATE_APPLICATION, &header)) {
            Err(error) if status::is_one_of(&error, &[status::EXISTS]) => {
                let cause = "another issuer's application has the identifier 1";
                return Err(NdefError::Unformattable(cause.into()).into());
            }
            created => created?,
        }
        session.forget_selection();
        type4::select_application(wire)?;
    }
    let slots = &mut session.slots;
    let files = slots.call(wire, &Command::new(codes::LIST_FILES, &[]))?;
    for (number, id, size) in [(2, type4::MESSAGE_ID, size), (1, type4::CONTAINER_ID, 15)] {
        if !files.contains(&number) {
            let header = [&[number][..], &id.to_le_bytes(), &SETTINGS, &three_bytes(size)].concat();
            slots.call(wire, &Command::new(codes::CREATE_FILE, &header))?;
        }
    }
    if files.contains(&2)
        && let [_, _, _, _, low, high, ..] =
            slots.call(wire, &Command::new(codes::GET_FILE_SETTINGS, &[2]))?[..]
    {
        size = u16::from_le_bytes([low, high]).into();
    }
    let ([id_high, id_low], [high, low]) =
        (type4::MESSAGE_ID.to_be_bytes(), (size as u16).to_be_bytes());
    let container = [0, 15, 0x20, 0, 0x3B, 0, 0x34, 4, 6, id_high, id_low, high, low, 0, 0];
    let header = stretch(1, 0, container.len());
    slots
        .call(
            wire,
            &Command { mode: Mode::Plain, ..Command::full(codes::WRITE, &header, &container) },
        )
        .map(drop)
}
