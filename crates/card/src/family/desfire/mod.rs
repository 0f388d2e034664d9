//! MIFARE DESFire EV1 to EV3. Our keys and data are in an application of our own, over the EV1
//! channel, which all three speak. NXP's data sheets are not public, so this follows open programs.

mod chip;
mod message;
mod provision;
mod session;

use super::native::chip::Model;
use super::native::{self, Native};
use super::{Credentials, Facts, Kind, Session};

const ROOT: [u8; 3] = [0; 3];
/// `TV`, and the version of the application's layout.
const APPLICATION: [u8; 3] = [b'T', b'V', 1];
const DATA_FILE: u8 = 0;
/// A backup file takes twice its size, and this leaves room on a card of 2 KB.
const DATA_LEN: usize = 896;

/// In key settings: what is allowed without the master key, and whether they may change.
const FREE_LISTING: u8 = 2;
const FREE_CREATION: u8 = 4;
const SETTINGS_MAY_CHANGE: u8 = 8;
/// Beside an application's number of keys.
const HAS_ISO_IDS: u8 = 0x20;

impl Kind {
    pub const DESFIRE_EV1: Self = kind("desfire-ev1", "MIFARE DESFire EV1");
    pub const DESFIRE_EV2: Self = kind("desfire-ev2", "MIFARE DESFire EV2");
    pub const DESFIRE_EV3: Self = kind("desfire-ev3", "MIFARE DESFire EV3");
}

const fn kind(name: &'static str, title: &'static str) -> Kind {
    Kind { family: &Desfire, name, title, units: DATA_LEN / crate::BLOCK }
}

pub(super) struct Desfire;

impl Native for Desfire {
    fn native_facts(&self) -> &'static Facts {
        &Facts {
            name: "DESFire",
            kinds: &[Kind::DESFIRE_EV1, Kind::DESFIRE_EV2, Kind::DESFIRE_EV3],
            ..native::FACTS
        }
    }

    fn model(&self) -> &'static dyn Model {
        &chip::DesfireModel
    }

    fn kind_of(&self, hardware: [u8; 3]) -> Option<Kind> {
        match hardware {
            [1, _, 0x01] => Some(Kind::DESFIRE_EV1),
            [1, _, 0x12 | 0x22 | 0x42] => Some(Kind::DESFIRE_EV2),
            [1, _, 0x33] => Some(Kind::DESFIRE_EV3),
            _ => None,
        }
    }

    fn session(&self, credentials: Credentials) -> Box<dyn Session> {
        Box::new(session::DesfireSession::new(credentials))
    }
}
