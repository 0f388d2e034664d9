//! All that a virtual chip keeps without power. It is the `Chip` of a card's file.

use serde::{Deserialize, Serialize};
use tagvouch_text::hex;
use zeroize::Zeroizing;

use crate::ParseError;
use crate::channel::{Algorithm, CipherKey};

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct State {
    /// The three frames of GetVersion.
    pub(crate) version: Bytes,
    /// Only NXP can make one, so a new virtual card has zeros.
    pub(crate) signature: Bytes,
    pub(crate) random_uid: bool,
    pub(crate) lrp: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) seal: Option<Seal>,
    /// What a DESFire has given out since it was last formatted. Deleting frees nothing.
    pub(crate) used_bytes: usize,
    /// The first is the card itself.
    pub(crate) applications: Vec<Application>,
}

/// A TagTamper's loop.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Seal {
    pub(crate) is_enabled: bool,
    pub(crate) is_open: bool,
    pub(crate) was_opened: bool,
}

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Application {
    pub(crate) id: Bytes,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) iso_id: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) name: Option<Bytes>,
    pub(crate) key_settings: u8,
    pub(crate) keys: Vec<StoredKey>,
    pub(crate) files: Vec<File>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StoredKey {
    pub(crate) algorithm: Algorithm,
    pub(crate) value: Bytes,
    pub(crate) version: u8,
    pub(crate) failures: u16,
    pub(crate) failures_in_a_row: u16,
}

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct File {
    pub(crate) number: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) iso_id: Option<u16>,
    pub(crate) is_backup: bool,
    /// As ChangeFileSettings has them: the option byte, two of access rights, and any mirrors.
    pub(crate) settings: Bytes,
    pub(crate) taps: u32,
    pub(crate) data: Bytes,
}

/// Bytes that a file has in hex.
#[derive(
    Clone, Default, PartialEq, Eq, Serialize, Deserialize, derive_more::Deref, derive_more::DerefMut,
)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Bytes(Zeroizing<Vec<u8>>);

impl State {
    pub(crate) const MALFORMED: ParseError =
        ParseError::Expected("a \"Chip\" with the fields and lengths that `card new` writes");

    /// `version` is the two frames that describe the chip.
    pub(crate) fn new(version: [u8; 14], uid: &[u8], applications: Vec<Application>) -> Self {
        let mut version = [&version, uid].concat();
        version.resize(28, 0);
        let (version, signature) = (version[..].into(), [0; 56][..].into());
        Self {
            version,
            signature,
            random_uid: false,
            lrp: false,
            seal: None,
            used_bytes: 0,
            applications,
        }
    }

    /// Makes sure of all that the chip's commands rely on.
    pub(crate) fn check(&self) -> Result<(), ParseError> {
        let is_sound = |application: &Application| {
            let is_key = |key: &StoredKey| key.value.len() == key.algorithm.key_len();
            let is_file = |file: &File| file.settings.len() >= 3 && file.data.len() <= 1 << 15;
            application.id.len() == 3
                && (1..=14).contains(&application.keys.len())
                && application.keys.iter().all(is_key)
                && application.files.len() <= 32
                && application.files.iter().all(is_file)
        };
        let is_sound = (self.version.len(), self.signature.len()) == (28, 56)
            && (1..=64).contains(&self.applications.len())
            && self.applications.iter().all(is_sound);
        is_sound.then_some(()).ok_or(Self::MALFORMED)
    }

    pub(crate) fn position(&self, id: &[u8]) -> Option<usize> {
        self.applications.iter().position(|application| application.id[..] == *id)
    }
}

impl Application {
    pub(crate) fn new(id: [u8; 3], key_settings: u8, algorithm: Algorithm, keys: u8) -> Self {
        let keys = vec![StoredKey::new(&CipherKey::zeros(algorithm), 0); keys.into()];
        Self { id: id[..].into(), key_settings, keys, ..Self::default() }
    }

    pub(crate) fn file(&mut self, number: u8) -> Option<&mut File> {
        self.files.iter_mut().find(|file| file.number == number)
    }
}

impl StoredKey {
    pub(crate) fn new(key: &CipherKey, version: u8) -> Self {
        let value = key.bytes[..].into();
        Self { algorithm: key.algorithm, value, version, failures: 0, failures_in_a_row: 0 }
    }

    pub(crate) fn key(&self) -> CipherKey {
        CipherKey { algorithm: self.algorithm, bytes: self.value.0.clone() }
    }
}

impl File {
    pub(crate) fn new(number: u8, iso_id: Option<u16>, settings: [u8; 3], size: usize) -> Self {
        let (settings, data) = (settings[..].into(), vec![0; size][..].into());
        Self { number, iso_id, settings, data, ..Self::default() }
    }

    /// The slots, or free or never, whose keys may write or else read it.
    pub(crate) fn rights(&self, to_write: bool) -> [u8; 2] {
        let own = if to_write { self.settings[2] & 0xF } else { self.settings[2] >> 4 };
        [own, self.settings[1] >> 4]
    }

    pub(crate) fn right_to_change(&self) -> u8 {
        self.settings[1] & 0xF
    }
}

impl From<&[u8]> for Bytes {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.to_vec().into())
    }
}

impl TryFrom<String> for Bytes {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let bytes = if text.is_empty() { Ok(Vec::new()) } else { hex::decode(&text) };
        bytes.map(|bytes| Self(bytes.into())).map_err(|_| "this is not hex")
    }
}

impl From<Bytes> for String {
    fn from(bytes: Bytes) -> Self {
        hex::encode(&bytes)
    }
}
