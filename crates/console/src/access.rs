//! The token, and the sign-in link that spares a person from handling it.

use std::io;
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use subtle::ConstantTimeEq;
use tagvouch_text::draft::{self, Readers};
use tagvouch_text::{file, hex};
use zeroize::Zeroizing;

use crate::Error;

pub(crate) const TOKEN_LENGTHS: RangeInclusive<usize> = 16..=512;
const CODE_LIFETIME: Duration = Duration::from_secs(15 * 60);

type Secret = Zeroizing<String>;

pub(crate) struct Access {
    token: Secret,
    /// What a link's code is traded for. It lasts as long as the process.
    session: Secret,
    code: Mutex<Option<(Secret, Instant)>>,
}

impl Access {
    pub(crate) fn load(path: &Path) -> Result<Self, Error> {
        let text = Zeroizing::new(file::read_text(path)?);
        let token = text.trim();
        if !TOKEN_LENGTHS.contains(&token.len()) || !token.bytes().all(|b| b.is_ascii_graphic()) {
            return Err(Error::Token(path.into()));
        }
        Ok(Self { token: token.to_owned().into(), session: random(), code: Mutex::default() })
    }

    pub(crate) fn load_or_create(path: &Path) -> Result<Self, Error> {
        match draft::create(path, Readers::Owner, Zeroizing::new(format!("{}\n", *random()))) {
            Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => {
                Err(Error::Write(path.into(), cause))
            }
            _ => Self::load(path),
        }
    }

    pub(crate) fn admits(&self, bearer: &str) -> bool {
        same(&self.token, bearer) | same(&self.session, bearer)
    }

    pub(crate) fn new_code(&self) -> Secret {
        let code = random();
        *self.code.lock() = Some((code.clone(), Instant::now() + CODE_LIFETIME));
        code
    }

    /// Whether this is the code, which it then no longer is.
    pub(crate) fn spend_code(&self, bearer: &str, now: Instant) -> bool {
        self.code.lock().take_if(|(code, end)| same(code, bearer) && now < *end).is_some()
    }

    pub(crate) fn session(&self) -> &str {
        &self.session
    }
}

fn random() -> Secret {
    hex::encode(&*Zeroizing::new(rand::random::<[u8; 24]>())).into()
}

fn same(secret: &str, given: &str) -> bool {
    secret.as_bytes().ct_eq(given.as_bytes()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_works_once_and_not_late_and_is_no_token() {
        let folder = tempfile::tempdir().unwrap();
        let access = Access::load_or_create(&folder.path().join("token")).unwrap();
        let (code, now) = (access.new_code(), Instant::now());
        assert!(!access.admits(&code) && !access.admits(""));
        assert!(!access.spend_code("guess", now) && !access.spend_code(&code, now + CODE_LIFETIME));
        assert!(access.spend_code(&code, now));
        assert!(!access.spend_code(&code, now));
    }

    #[test]
    fn a_token_is_read_as_an_editor_saves_it() {
        let (folder, token) = (tempfile::tempdir().unwrap(), "0123456789abcdef");
        let (path, text) = (folder.path().join("token"), format!("\u{FEFF}\r\n {token}\r\n"));
        for saved in [text.encode_utf16().flat_map(u16::to_le_bytes).collect(), text.into_bytes()] {
            std::fs::write(&path, saved).unwrap();
            assert!(Access::load_or_create(&path).unwrap().admits(token));
        }
        for bad in ["", "short", "0123456789abcdef\n0123456789abcdef"] {
            std::fs::write(&path, bad).unwrap();
            assert!(matches!(Access::load_or_create(&path), Err(Error::Token(_))));
        }
    }
}
