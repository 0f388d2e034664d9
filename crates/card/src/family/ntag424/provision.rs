//! From the factory's keys to a site's, and back. Every step can be done twice, and the key that
//! opens the session is changed last.

use super::session::{LONGEST_WRITE, Ntag424Session};
use super::{
    CAPABILITY_OPTION, DATA_FILE, DATA_LEN, DATA_SLOT, FACTORY_DATA_SETTINGS,
    FACTORY_MESSAGE_SETTINGS, HAS_MIRRORS, MESSAGE_FILE, MESSAGE_LEN, PICC_OPTION, TAMPER_OPTION,
};
use crate::channel::{Command, Mode};
use crate::family::native::{Protocol, codes, stretch};
use crate::secure::{CardKeys, Proof, SecureSession, Setup};
use crate::sun::{Layout, Tamper};
use crate::wire::Wire;
use crate::{Error, Kind, SecureError};

/// Anybody reads the message, and key 0 changes it. The data key needs the end of its file.
const MESSAGE_RIGHTS: [u8; 2] = [DATA_SLOT << 4, 0xE0];
/// Unlike the factory's, these give nothing to key 2, which a verifier of taps has.
const DATA_SETTINGS: [u8; 3] = [3, DATA_SLOT << 4, DATA_SLOT << 4 | DATA_SLOT];
const ADMIN_ONLY: [u8; 3] = [3, 0, 0];
const LRP_CAPABILITIES: [u8; 10] = [0, 0, 0, 0, 2, 0, 0, 0, 0, 0];

impl SecureSession for Ntag424Session {
    fn use_keys(&mut self, keys: &CardKeys) {
        self.slots.keys = Some(keys.clone());
    }

    fn prove(&mut self, wire: &mut Wire, keys: &CardKeys) -> Result<Proof, Error> {
        self.select(wire)?.prove(wire, keys)?;
        if wire.kind != Kind::NTAG424_TT {
            return Ok(Proof::default());
        }
        match self.slots.call(wire, &Command::query(codes::GET_TAMPER_STATUS, &[], 2)) {
            // Whoever enabled the seal earlier may have kept its state for another key.
            Err(error) if error.status().is_some() => Ok(Proof::default()),
            letters => Ok(Proof { tamper: Tamper::of(&letters?) }),
        }
    }

    fn provision(
        &mut self,
        wire: &mut Wire,
        keys: &CardKeys,
        setup: &Setup,
        keeps_taps: bool,
    ) -> Result<(), Error> {
        let progress = self.select(wire)?.take_over(wire, keys)?;
        let settings = self.message_settings(wire)?;
        let was_lrp = self.slots.protocol == Protocol::Lrp;
        let layout = setup
            .link
            .as_ref()
            .map(|link| link.layout(was_lrp || setup.lrp, wire.kind == Kind::NTAG424_TT));
        let layout = layout.transpose()?;
        let is_outdated = match &layout {
            Some(layout) => !self.has_layout(wire, &settings, layout)?,
            None => false,
        };
        let switches_to_lrp = setup.lrp && !was_lrp;
        // LRP makes a tap's fields longer, so a link that stays would be garbled.
        let is_at_risk = if layout.is_some() { is_outdated && keeps_taps } else { switches_to_lrp };
        if settings[0] & HAS_MIRRORS != 0 && is_at_risk {
            return Err(SecureError::OtherLink.into());
        }
        if switches_to_lrp {
            let command =
                Command::full(codes::SET_CONFIGURATION, &[CAPABILITY_OPTION], &LRP_CAPABILITIES);
            self.slots.host.call_last(wire, &command)?;
            self.slots.protocol = Protocol::Lrp;
            self.select_again(wire)?.enter_as_admin(wire, keys, &progress)?;
        }
        match layout.filter(|_| is_outdated) {
            Some(layout) => self.set_up_taps(wire, &layout)?,
            None => self.lock_message(wire, &settings)?,
        }
        self.change_settings(wire, DATA_FILE, &DATA_SETTINGS)?;
        if setup.random_uid {
            self.configure(wire, PICC_OPTION, &[2])?;
        }
        self.slots.change_keys(wire, keys, &progress, true)
    }

    fn reset(&mut self, wire: &mut Wire, keys: &CardKeys) -> Result<(), Error> {
        let progress = self.select(wire)?.take_over(wire, keys)?;
        self.change_settings(wire, DATA_FILE, &ADMIN_ONLY)?;
        self.write_file(wire, (DATA_FILE, Mode::Full), 0, &[0; DATA_LEN])?;
        self.change_settings(wire, DATA_FILE, &FACTORY_DATA_SETTINGS)?;
        self.change_settings(wire, MESSAGE_FILE, &FACTORY_MESSAGE_SETTINGS)?;
        self.write_message_file(wire, &[0; MESSAGE_LEN])?;
        self.slots.change_keys(wire, keys, &progress, false)
    }
}

impl Ntag424Session {
    /// In a session the tag shows its bare template, and counts no tap.
    fn has_layout(
        &mut self,
        wire: &mut Wire,
        settings: &[u8],
        layout: &Layout,
    ) -> Result<bool, Error> {
        if settings != with_mirrors(layout) {
            return Ok(false);
        }
        for (index, part) in layout.file.chunks(LONGEST_WRITE).enumerate() {
            let header = stretch(MESSAGE_FILE, index * LONGEST_WRITE, part.len());
            let command = Command { mode: Mode::Plain, ..Command::new(codes::READ_ISO, &header) };
            if *self.slots.call(wire, &command)? != part {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The mirrors come last, so that a tag which has them has its whole link too.
    fn set_up_taps(&mut self, wire: &mut Wire, layout: &Layout) -> Result<(), Error> {
        if layout.has_tamper {
            self.configure(wire, TAMPER_OPTION, &[1, DATA_SLOT])?;
        }
        self.change_settings(wire, MESSAGE_FILE, &[&[0][..], &MESSAGE_RIGHTS].concat())?;
        self.write_message_file(wire, &layout.file)?;
        self.change_settings(wire, MESSAGE_FILE, &with_mirrors(layout))
    }

    /// Changing the settings can restart the tap counter, so it is done only if it must be.
    fn lock_message(&mut self, wire: &mut Wire, settings: &[u8]) -> Result<(), Error> {
        let locked = [&[settings[0] & HAS_MIRRORS][..], &MESSAGE_RIGHTS, &settings[3..]].concat();
        if locked == settings { Ok(()) } else { self.change_settings(wire, MESSAGE_FILE, &locked) }
    }

    fn write_message_file(&mut self, wire: &mut Wire, bytes: &[u8]) -> Result<(), Error> {
        bytes.chunks(LONGEST_WRITE).enumerate().try_for_each(|(index, part)| {
            self.write_file(wire, (MESSAGE_FILE, Mode::Plain), index * LONGEST_WRITE, part)
        })
    }

    fn change_settings(&mut self, wire: &mut Wire, file: u8, settings: &[u8]) -> Result<(), Error> {
        self.slots
            .call(wire, &Command::full(codes::CHANGE_FILE_SETTINGS, &[file], settings))
            .map(drop)
    }

    fn configure(&mut self, wire: &mut Wire, option: u8, data: &[u8]) -> Result<(), Error> {
        self.slots.call(wire, &Command::full(codes::SET_CONFIGURATION, &[option], data)).map(drop)
    }
}

fn with_mirrors(layout: &Layout) -> Vec<u8> {
    [&[HAS_MIRRORS][..], &MESSAGE_RIGHTS, &layout.mirrors].concat()
}
