//! Secure Unique NFC messages: the URL that an NTAG 424 DNA makes for each tap, as NXP's AN12196
//! describes it for AES and AN12321 for LRP.
//!
//! A URL stays valid for ever, so whoever checks one must also see its counter rise.

mod fields;
mod key_system;
mod link;
mod session;

pub use fields::Template;
use fields::{AES_PICC, BLOCK, COUNTER, Fields, LRP_PICC, MAC, Place, UID};
pub use key_system::KeySystem;
pub(crate) use link::Layout;
pub use link::Link;
pub(crate) use session::Session;
use tagvouch_crypto::{Key, aes128};
use tagvouch_text::hex;

use crate::lrp::Lrp;
use crate::{Error, RequestError, UrlError};

const LONGEST_URL: usize = 2048;
/// The bytes in a tag's file, and so the most that its MAC can cover.
const FILE_LEN: usize = 256;
/// The first byte of PICC data that holds a 7-byte UID, and a counter or none.
pub(crate) const UID_AND_COUNTER: u8 = 0xC7;
pub(crate) const UID_ALONE: u8 = 0x87;

/// A URL taken apart, and not yet believed.
#[derive(Debug, Clone)]
pub struct Message {
    url: String,
    fields: Fields,
    mac: Place,
}

/// Which tag a message claims to be from, and which of its taps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Tap {
    pub uid: [u8; 7],
    /// How often it has been read, if it says.
    pub counter: Option<u32>,
}

/// What a right MAC vouches for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Signed {
    pub tap: Tap,
    /// The decrypted file data, which may be empty.
    pub data: Vec<u8>,
    /// From a mirror in clear, if the MAC covers it.
    pub tamper: Option<Tamper>,
}

/// The state of a TagTamper's loop.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Tamper {
    Intact,
    /// Now, or at any earlier tap.
    Opened,
    NotEnabled,
}

impl Tamper {
    /// From its two letters: the latched state, and then the present one.
    pub fn of(letters: &[u8]) -> Option<Self> {
        match letters {
            b"CC" => Some(Self::Intact),
            [b'O', b'C' | b'O' | b'I'] | [b'C' | b'I', b'O'] => Some(Self::Opened),
            [b'C' | b'I', b'C' | b'I'] => Some(Self::NotEnabled),
            _ => None,
        }
    }
}

impl Message {
    /// Without a template, the fields are found by their usual names, or else by their lengths.
    pub fn parse(url: &str, template: Option<&Template>) -> Result<Self, UrlError> {
        if url.len() > LONGEST_URL {
            return Err(UrlError::TooLong);
        }
        let url = url.trim();
        let fields = template.map_or_else(|| Fields::find(url), |it| it.fields(url))?;
        let len = |place: &Option<Place>| place.as_ref().map(Place::len);
        match (len(&fields.picc), len(&fields.uid), len(&fields.counter)) {
            (Some(AES_PICC | LRP_PICC), ..) | (None, Some(UID), Some(COUNTER) | None) => {}
            (Some(_), ..) => return Err(UrlError::Length("picc_data", "32 or 48")),
            _ => return Err(UrlError::NoIdentity),
        }
        let mac = fields.mac.clone().filter(|mac| mac.len() == MAC).ok_or(UrlError::NoMac)?;
        if len(&fields.file).is_some_and(|digits| !digits.is_multiple_of(BLOCK)) {
            return Err(UrlError::Length("enc", "a multiple of 32"));
        }
        Ok(Self { url: url.into(), fields, mac })
    }

    fn bytes(&self, place: &Option<Place>) -> Option<Vec<u8>> {
        hex::decode(&self.url[place.clone()?]).ok()
    }

    /// The tag and counter that it claims, or `None` if the meta-read key does not decrypt them.
    pub fn tap(&self, meta_key: &Key) -> Result<Option<Tap>, Error> {
        let tap = |uid: &[u8], counter| uid.try_into().ok().map(|uid| Tap { uid, counter });
        let Some(picc) = self.bytes(&self.fields.picc) else {
            let counter = self.bytes(&self.fields.counter);
            let counter = counter.map(|it| u32::from_be_bytes([0, it[0], it[1], it[2]]));
            // No tag sends 0, which has the same MAC as no counter.
            let counter = counter.filter(|counter| *counter > 0);
            return Ok(self.bytes(&self.fields.uid).and_then(|uid| tap(&uid, counter)));
        };
        let data = match picc.split_last_chunk().expect("its length is checked") {
            ([], block) => aes128::decrypt(aes_key(meta_key)?, *block).into(),
            (counter, block) => {
                Lrp::new(aes_key(meta_key)?, 0).decrypt(&mut counter.to_vec(), block)
            }
        };
        let counter = u32::from_le_bytes([data[8], data[9], data[10], 0]);
        Ok(match data[0] {
            UID_AND_COUNTER => tap(&data[1..8], Some(counter)),
            UID_ALONE => tap(&data[1..8], None),
            _ => None,
        })
    }

    /// `None` if the MAC is wrong.
    pub fn verify(&self, tap: &Tap, file_key: &Key) -> Result<Option<Signed>, Error> {
        let file_key = aes_key(file_key)?;
        let without_counter =
            self.fields.is_counter_guessed.then_some(Tap { counter: None, ..*tap });
        // A UID in clear does not show which cipher the tag uses.
        let ciphers: &[fn(&[u8; 16], &Tap) -> Session] = match self.fields.picc.as_ref() {
            Some(picc) if picc.len() == AES_PICC => &[Session::aes],
            Some(_) => &[Session::lrp],
            None => &[Session::aes, Session::lrp],
        };
        let mut choices = itertools::iproduct!([*tap].into_iter().chain(without_counter), ciphers);
        Ok(choices.find_map(|(tap, cipher)| self.signed(tap, &cipher(file_key, &tap))))
    }

    fn signed(&self, tap: Tap, session: &Session) -> Option<Signed> {
        let mac = hex::decode(&self.url[self.mac.clone()]).ok()?;
        let is_signed = |input: &Place| session.signs(&self.url.as_bytes()[input.clone()], &mac);
        let input = self.mac_inputs().find(is_signed)?;
        let is_covered = |place: &&Place| input.start <= place.start && place.end <= input.end;
        let tamper = self.fields.tamper.as_ref().filter(is_covered);
        Some(Signed {
            tap,
            data: session.decrypt(&self.bytes(&self.fields.file).unwrap_or_default()),
            tamper: tamper.and_then(|place| Tamper::of(self.url[place.clone()].as_bytes())),
        })
    }

    /// The stretches of text that the tag may sign. It can be set to start anywhere, so all that
    /// cover any file data are tried, which costs a forger's odds at most 8 of the MAC's 64 bits.
    fn mac_inputs(&self) -> impl Iterator<Item = Place> {
        let end = self.mac.start;
        let file = self.fields.file.clone().unwrap_or(end..end);
        let starts =
            if file.end <= end { end.saturating_sub(FILE_LEN)..file.start + 1 } else { 0..0 };
        [file].into_iter().chain(starts.rev().map(move |start| start..end))
    }
}

pub(crate) fn aes_key(key: &Key) -> Result<&[u8; 16], Error> {
    key.expose().try_into().map_err(|_| RequestError::AesKey.into())
}
