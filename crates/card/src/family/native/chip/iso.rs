//! The commands of ISO 7816-4 with which a phone reaches the files that are free to all.

use super::Run;
use crate::family::native::FREE;
use crate::wire::DONE;

const WRONG_LENGTH: u16 = 0x6700;
const REFUSED: u16 = 0x6982;
const NOTHING_SELECTED: u16 = 0x6985;
const NOT_FOUND: u16 = 0x6A82;
const OUT_OF_BOUNDS: u16 = 0x6B00;
const UNKNOWN: u16 = 0x6D00;
/// The identifier of the card itself.
const ROOT: u16 = 0x3F00;

/// A short APDU's data, if its lengths agree.
pub(crate) fn data_of(apdu: &[u8]) -> Option<&[u8]> {
    match apdu.get(4..)? {
        [] | [_] => Some(&[]),
        [length, rest @ ..] => {
            rest.get(..usize::from(*length)).filter(|data| rest.len() - data.len() <= 1)
        }
    }
}

impl Run<'_> {
    pub(super) fn iso_command(&mut self, apdu: &[u8]) -> Vec<u8> {
        self.live.pending = None;
        let outcome = match (apdu, data_of(apdu)) {
            (&[_, 0xB0, high, low, length], _) => self.read_binary(offset(high, low), length),
            (&[_, 0xA4, how, ..], Some(data)) => self.iso_select(how, data),
            (&[_, 0xD6, high, low, ..], Some(data)) => self.update_binary(offset(high, low), data),
            ([_, 0xA4 | 0xB0 | 0xD6, ..], _) => Err(WRONG_LENGTH),
            _ => Err(UNKNOWN),
        };
        let (data, status) =
            outcome.map_or_else(|status| (Vec::new(), status), |data| (data, DONE));
        [&data[..], &status.to_be_bytes()].concat()
    }

    fn iso_select(&mut self, how: u8, data: &[u8]) -> Result<Vec<u8>, u16> {
        let id = data.try_into().ok().map(u16::from_be_bytes).filter(|_| how != 4);
        let file = self.application().files.iter().find(|file| id.is_some() && file.iso_id == id);
        if let Some(number) = file.map(|file| file.number) {
            self.select(self.live.application);
            self.live.file = Some(number);
            return Ok(Vec::new());
        }
        let found = self.state.applications.iter().position(|application| match id {
            Some(id) => id == ROOT || application.iso_id == Some(id),
            None => application.name.as_ref().is_some_and(|name| name[..] == *data),
        });
        self.select(found.ok_or(NOT_FOUND)?);
        Ok(Vec::new())
    }

    fn read_binary(&mut self, offset: usize, length: u8) -> Result<Vec<u8>, u16> {
        let (number, size) = self.free_file(false)?;
        let length = if length == 0 { 256 } else { length.into() };
        if offset >= size {
            return Err(OUT_OF_BOUNDS);
        }
        Ok(self.contents(number).map_err(|_| REFUSED)?[offset..size.min(offset + length)].into())
    }

    fn update_binary(&mut self, offset: usize, data: &[u8]) -> Result<Vec<u8>, u16> {
        let (number, size) = self.free_file(true)?;
        if offset + data.len() > size {
            return Err(OUT_OF_BOUNDS);
        }
        self.live.shown = None;
        self.store(number, offset, data).map(|()| Vec::new()).map_err(|_| REFUSED)
    }

    /// The number and the size of the selected file.
    fn free_file(&mut self, to_write: bool) -> Result<(u8, usize), u16> {
        let (number, is_in_session) =
            (self.live.file.ok_or(NOTHING_SELECTED)?, self.slot().is_some());
        let file = self.file(number).map_err(|_| NOT_FOUND)?;
        let is_free = file.rights(to_write).contains(&FREE) && !is_in_session;
        is_free.then_some((number, file.data.len())).ok_or(REFUSED)
    }
}

fn offset(high: u8, low: u8) -> usize {
    u16::from_be_bytes([high, low]).into()
}
