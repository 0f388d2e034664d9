//! NFC Forum Type 2: a capability container in page 3, and the message in the pages after it.

use super::PAGE;
use crate::family::Session;
use crate::ndef::tlv;
use crate::wire::Wire;
use crate::{Error, NdefError};

const CONTAINER_PAGE: usize = 3;
const FORMATTED: u8 = 0xE1;

/// The pages that a container declares, in eights of bytes, as far as they are for data.
fn pages(wire: &Wire, size: u8) -> Vec<usize> {
    let mut pages = wire.kind.data_units_from(CONTAINER_PAGE);
    pages.truncate(8 * usize::from(size) / PAGE);
    pages
}

pub(crate) fn read_message(
    session: &mut dyn Session,
    wire: &mut Wire,
) -> Result<Option<Vec<u8>>, Error> {
    match session.read(wire, &[CONTAINER_PAGE])?[..] {
        [FORMATTED, _, size, _] => tlv::read(session, wire, &pages(wire, size)),
        _ => Ok(None),
    }
}

pub(crate) fn write_message(
    session: &mut dyn Session,
    wire: &mut Wire,
    message: &[u8],
    overwrite: bool,
) -> Result<(), Error> {
    let (size, is_formatted) = match session.read(wire, &[CONTAINER_PAGE])?[..] {
        [FORMATTED, _, size, 0] => (size, true),
        [FORMATTED, ..] => {
            return Err(Error::Denied("write a message that is marked read-only".into()));
        }
        [0, 0, 0, 0] => ((pages(wire, u8::MAX).len() * PAGE / 8) as u8, false),
        _ => {
            return Err(NdefError::Unformattable("page 3 holds other data, for good".into()).into());
        }
    };
    let pages = pages(wire, size);
    tlv::Change::plan(session, wire, &pages, message, overwrite)?.apply(session, wire)?;
    if is_formatted {
        Ok(())
    } else {
        session.write(wire, &[CONTAINER_PAGE], &[FORMATTED, 0x10, size, 0])
    }
}
