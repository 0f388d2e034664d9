//! What the NTAG 424 DNA and the DESFire share: NXP's native commands inside APDUs, applications
//! with keys and files, and NFC Forum Type 4. Their units are slices of the files that hold our data.

pub(super) mod chip;
pub(super) mod codes;
mod family;
mod host;
#[cfg(test)]
mod replay;
mod slots;
mod state;
pub(super) mod type4;

pub(super) use family::{FACTS, Native};
pub(super) use host::{Host, Protocol};
pub(super) use slots::{Place, Slots};
pub(crate) use state::State;
pub(super) use state::{Application, File, Seal, StoredKey};

use super::Answers;
use crate::Error;
use crate::channel::Command;
use crate::wire::Wire;

/// The ATR that a reader makes up for these cards (PC/SC part 3).
const ATR: [u8; 6] = [0x3B, 0x81, 0x80, 0x01, 0x80, 0x80];
/// In a nibble of access rights.
pub(super) const FREE: u8 = 0xE;
pub(super) const NEVER: u8 = 0xF;

/// Some readers put the whole ATS in the ATR, of which a DESFire's starts with these bytes.
fn has_atr(atr: &[u8]) -> bool {
    atr == ATR || matches!(atr, [0x3B, 0x86, 0x80, 1, 6, 0x75 | 0x77, 0x77, ..])
}

/// The type, subtype and major version of NXP's hardware.
fn hardware(wire: &mut Wire, answers: &mut Answers) -> Result<Option<[u8; 3]>, Error> {
    if answers.version.is_none() {
        answers.version =
            Some(match Host::default().call(wire, &Command::new(codes::GET_VERSION, &[])) {
                Err(error) if error.status().is_some() => Vec::new(),
                version => version?.to_vec(),
            });
    }
    Ok(match answers.version.as_deref() {
        // The high bits of the type tell a chip from an applet that acts like one.
        Some(&[0x04, kind, subtype, major, ..]) => Some([kind & 0xF, subtype, major]),
        _ => None,
    })
}

/// The three bytes of an offset, a length or a size.
pub(super) fn three_bytes(number: usize) -> [u8; 3] {
    std::array::from_fn(|at| (number >> (8 * at)) as u8)
}

pub(super) fn number([low, middle, high]: [u8; 3]) -> usize {
    u32::from_le_bytes([low, middle, high, 0]) as usize
}

/// The header of a read or a write.
pub(super) fn stretch(file: u8, offset: usize, length: usize) -> Vec<u8> {
    [&[file][..], &three_bytes(offset), &three_bytes(length)].concat()
}
