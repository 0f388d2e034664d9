//! The NTAG 424 DNA and its TagTamper form, from NXP's AN12196 and AN12321.

mod chip;
mod mirrors;
mod provision;
mod session;

use super::native::chip::Model;
use super::native::{self, Native};
use super::{Credentials, Facts, Kind, Session};

const CONTAINER_FILE: u8 = 1;
const MESSAGE_FILE: u8 = 2;
const DATA_FILE: u8 = 3;
const MESSAGE_LEN: usize = 256;
const DATA_LEN: usize = 128;
/// The data file alone could not hold a short value beside the one that it replaces. So our units go
/// on in the end of the message's file, and a message must stop here.
pub(crate) const MESSAGE_ROOM: usize = 192;

const SLOTS: u8 = 5;
/// The factory gives this slot's key the data file.
const DATA_SLOT: u8 = 3;

/// A file's option byte and access rights. The nibbles are: read and write, change, read, write.
const FACTORY_MESSAGE_SETTINGS: [u8; 3] = [0, 0xE0, 0xEE];
const FACTORY_DATA_SETTINGS: [u8; 3] = [3, 0x30, 0x23];
/// In the option byte.
const HAS_MIRRORS: u8 = 0x40;

/// The options of SetConfiguration.
const PICC_OPTION: u8 = 0;
const CAPABILITY_OPTION: u8 = 5;
const TAMPER_OPTION: u8 = 7;

impl Kind {
    pub const NTAG424: Self = kind("ntag424", "NTAG 424 DNA");
    pub const NTAG424_TT: Self = kind("ntag424-tt", "NTAG 424 DNA TagTamper");
}

const fn kind(name: &'static str, title: &'static str) -> Kind {
    Kind {
        family: &Ntag424,
        name,
        title,
        units: (DATA_LEN + MESSAGE_LEN - MESSAGE_ROOM) / crate::BLOCK,
    }
}

pub(super) struct Ntag424;

impl Native for Ntag424 {
    fn native_facts(&self) -> &'static Facts {
        &Facts { name: "NTAG 424 DNA", kinds: &[Kind::NTAG424, Kind::NTAG424_TT], ..native::FACTS }
    }

    fn model(&self) -> &'static dyn Model {
        &chip::Ntag424Model
    }

    fn kind_of(&self, hardware: [u8; 3]) -> Option<Kind> {
        match hardware {
            [4, subtype, 0x30] if subtype & 0xF == 8 => Some(Kind::NTAG424_TT),
            [4, _, 0x30] => Some(Kind::NTAG424),
            _ => None,
        }
    }

    fn session(&self, credentials: Credentials) -> Box<dyn Session> {
        Box::new(session::Ntag424Session::new(&credentials))
    }
}
