use std::fmt;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use aes_gcm_siv::{AeadInOut, Aes256GcmSiv, KeyInit};
use argon2::{Algorithm, Argon2, Params, Version};
use tagvouch_text::draft::{Draft, Readers};
use tagvouch_text::{encoding, hex, safe};
use zeroize::Zeroizing;

use crate::Error;

const PREFIX: &str = "tagvouch-site-key-";
const VERSION: u32 = 1;

/// What follows the version if the key is behind a passphrase.
const LOCKED: &str = "argon2id:";
const SALT_LEN: usize = 16;

/// More than a key file holds, even as UTF-16.
const FILE_LIMIT: usize = 1024;

/// The secret that opens a registry: 256 random bits, wiped on drop and never printed.
#[derive(Clone)]
pub struct SiteKey(Zeroizing<[u8; 32]>);

impl SiteKey {
    pub fn generate() -> Self {
        let mut key = Self(Zeroizing::default());
        rand::fill(&mut key.0[..]);
        key
    }

    /// Writes the key to a new file of mode 0600. An existing file is an error.
    pub fn save(&self, path: &Path) -> Result<(), Error> {
        let text = self.encode(None);
        write_secret(path, |file| file.write_all(&text).map_err(Error::io("write", path)))
    }

    /// Reads a key that [`save`](Self::save) wrote. For one behind a passphrase, see
    /// [`KeyFile`](crate::KeyFile).
    pub fn load(path: &Path) -> Result<Self, Error> {
        Self::read(path, None)
    }

    /// The text of its file.
    pub(crate) fn encode(&self, passphrase: Option<&str>) -> Zeroizing<Vec<u8>> {
        let mut text = Zeroizing::new(Vec::with_capacity(FILE_LIMIT));
        text.extend_from_slice(format!("{PREFIX}{VERSION}:").as_bytes());
        match passphrase {
            None => hex::append(self.expose(), &mut text),
            Some(passphrase) => {
                let (salt, mut body) = (rand::random(), self.0.clone());
                let authenticator = stretch(passphrase, &salt)
                    .encrypt_inout_detached(&Default::default(), &[], (&mut body[..]).into())
                    .expect("a key is far below the cipher's size limit");
                text.extend_from_slice(LOCKED.as_bytes());
                hex::append(&[&salt, &body[..], &authenticator].concat(), &mut text);
            }
        }
        text.push(b'\n');
        text
    }

    pub(crate) fn read(path: &Path, passphrase: Option<&str>) -> Result<Self, Error> {
        let mut bytes = Zeroizing::new(Vec::with_capacity(2 * FILE_LIMIT));
        File::open(path)
            .and_then(|file| file.take(FILE_LIMIT as u64).read_to_end(&mut bytes))
            .map_err(Error::io("read the site key", path))?;
        let text = Zeroizing::new(encoding::decode(&bytes).into_owned());
        let malformed = || Error::NotASiteKey(path.into());
        let parts = text.trim().strip_prefix(PREFIX).and_then(|rest| rest.split_once(':'));
        let (version, digits) = parts.ok_or_else(malformed)?;
        match version.parse() {
            Ok(VERSION) => {}
            Ok(found) if found > VERSION => {
                let place = safe::path(path);
                return Err(Error::NewerFormat { place, found, supported: VERSION });
            }
            _ => return Err(malformed()),
        }
        let key =
            |bytes: &[u8]| bytes.try_into().map(Zeroizing::new).map(Self).map_err(|_| malformed());
        let Some(digits) = digits.strip_prefix(LOCKED) else {
            return key(&Zeroizing::new(hex::decode(digits).map_err(|_| malformed())?));
        };
        let sealed = hex::decode(digits).map_err(|_| malformed())?;
        let (salt, rest) = sealed.split_first_chunk().ok_or_else(malformed)?;
        let (body, authenticator) = rest.split_last_chunk::<16>().ok_or_else(malformed)?;
        let mut key = key(body)?;
        let cipher = stretch(passphrase.ok_or_else(|| Error::Locked(path.into()))?, salt);
        let (nonce, body) = (Default::default(), (&mut key.0[..]).into());
        let opened = cipher.decrypt_inout_detached(&nonce, &[], body, authenticator.into());
        opened.map_err(|_| Error::WrongPassphrase(path.into()))?;
        Ok(key)
    }

    pub(crate) fn expose(&self) -> &[u8; 32] {
        &self.0
    }
}

impl fmt::Debug for SiteKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SiteKey")
    }
}

/// Argon2id with the second choice of RFC 9106. Each salt seals one key, so the nonce may be zero.
fn stretch(passphrase: &str, salt: &[u8; SALT_LEN]) -> Aes256GcmSiv {
    let (params, mut key) = (Params::new(64 << 10, 3, 4, None), Zeroizing::new([0; 32]));
    Argon2::new(Algorithm::Argon2id, Version::V0x13, params.expect("these parameters are valid"))
        .hash_password_into(passphrase.as_bytes(), salt, &mut key[..])
        .expect("the salt is long enough, and there are 64 MiB of memory");
    Aes256GcmSiv::new((&*key).into())
}

/// Fills a new file of mode 0600, which gets its name only once it is whole.
pub(crate) fn write_secret<T>(
    path: &Path,
    fill: impl FnOnce(&mut Draft) -> Result<T, Error>,
) -> Result<T, Error> {
    let mut draft = Draft::unless_taken(path, Readers::Owner).map_err(Error::io("create", path))?;
    let filled = fill(&mut draft)?;
    draft.create().map(|()| filled).map_err(Error::io("write", path))
}
