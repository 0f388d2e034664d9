//! The header, and the keys that come from it.

use aes_gcm_siv::{AeadInOut, Aes256GcmSiv, KeyInit};
use argon2::{Algorithm, Argon2, Params, Version};
use subtle::ConstantTimeEq;
use tagvouch_crypto::Key;
use zeroize::Zeroizing;

use crate::mac::hmac;
use crate::{BLOCK, Error, Unsupported};

/// The first byte ends a tag's NDEF area, so that a phone makes nothing of the rest.
const MAGIC: [u8; 2] = [0xFE, b'V'];
const VERSION: u8 = 1;
const CHECKED_LEN: usize = 12;

/// A repeated nonce shows GCM-SIV's attacker only that two entries are the same.
pub(super) const NONCE_LEN: usize = 4;
pub(super) const AUTHENTICATOR_LEN: usize = 16;

/// The second choice of RFC 9106. It is fixed, so that a card cannot ask for more or for less.
const ARGON2: Params = match Params::new(64 << 10, 3, 4, Some(32)) {
    Ok(params) => params,
    Err(_) => panic!("these parameters are valid"),
};

/// What seals a card's records.
#[derive(Clone)]
pub struct Secret(SecretKind, Zeroizing<Vec<u8>>);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SecretKind {
    /// A passphrase, stretched by Argon2id.
    Passphrase = 1,
    /// A random key, such as one diversified from a site's master key.
    Key = 2,
}

/// Magic, version, kind of secret, 8 bytes of salt, and 4 that tell a wrong secret from damage.
#[derive(Clone, Copy)]
pub(super) struct Header(pub(super) [u8; BLOCK]);

pub(super) struct Keys {
    cipher: Aes256GcmSiv,
    root: Zeroizing<[u8; 32]>,
}

impl Secret {
    /// A passphrase, taken as its UTF-8 bytes.
    pub fn passphrase(passphrase: &str) -> Self {
        Self(SecretKind::Passphrase, passphrase.as_bytes().to_vec().into())
    }

    /// A key that is too random to guess.
    pub fn key(key: &Key) -> Self {
        Self(SecretKind::Key, key.expose().to_vec().into())
    }

    pub fn kind(&self) -> SecretKind {
        self.0
    }
}

impl SecretKind {
    pub(crate) fn phrase(self) -> &'static str {
        if self == Self::Passphrase { "this passphrase" } else { "this site's key" }
    }
}

impl Header {
    pub(super) fn generate(secret: &Secret, uid: &[u8]) -> (Self, Keys) {
        let mut header = Self(rand::random());
        header.0[..4].copy_from_slice(&[MAGIC[0], MAGIC[1], VERSION, secret.0 as u8]);
        let (keys, check) = header.derive(secret, uid);
        header.0[CHECKED_LEN..].copy_from_slice(&check[..BLOCK - CHECKED_LEN]);
        (header, keys)
    }

    /// `None` if this is somebody else's data.
    pub(super) fn parse(bytes: &[u8]) -> Result<Option<Self>, Error> {
        match bytes.strip_prefix(&MAGIC) {
            Some([VERSION, 1 | 2, ..]) => Ok(bytes.first_chunk().copied().map(Self)),
            Some([version @ 2..16, ..]) => {
                Err(Unsupported::RecordsVersion { found: *version, known: VERSION }.into())
            }
            _ => Ok(None),
        }
    }

    pub(super) fn secret_kind(&self) -> SecretKind {
        if self.0[3] == SecretKind::Key as u8 { SecretKind::Key } else { SecretKind::Passphrase }
    }

    pub(super) fn unlock(&self, secret: &Secret, uid: &[u8]) -> Option<Keys> {
        let (keys, check) = (secret.0 == self.secret_kind()).then(|| self.derive(secret, uid))?;
        bool::from(check[..BLOCK - CHECKED_LEN].ct_eq(&self.0[CHECKED_LEN..])).then_some(keys)
    }

    fn derive(&self, Secret(kind, secret): &Secret, uid: &[u8]) -> (Keys, Zeroizing<[u8; 32]>) {
        let context = [&self.0[..CHECKED_LEN], uid].concat();
        let mut master = secret.clone();
        if *kind == SecretKind::Passphrase {
            master = vec![0; 32].into();
            Argon2::new(Algorithm::Argon2id, Version::V0x13, ARGON2)
                .hash_password_into(secret, &context, &mut master)
                .expect("the salt has over 8 bytes, and there are 64 MiB of memory");
        }
        let [cipher, root, check] =
            [1, 2, 3].map(|label| hmac(&master, &[&[label], &context[..]].concat()));
        (Keys { cipher: Aes256GcmSiv::new((&*cipher).into()), root }, check)
    }
}

impl Keys {
    pub(super) fn root_mac(&self, covered: &[u8]) -> [u8; 32] {
        *hmac(&self.root[..], covered)
    }

    /// `clear`, a nonce, the encrypted body, and an authenticator over them all.
    pub(super) fn seal(&self, clear: &[u8], body: &[u8]) -> Vec<u8> {
        let nonce: [u8; NONCE_LEN] = rand::random();
        let (wide, mut body) = (widened(&nonce).into(), body.to_vec());
        let sealed = self.cipher.encrypt_inout_detached(&wide, clear, (&mut body[..]).into());
        let authenticator = sealed.expect("a card is far below the cipher's size limit");
        [clear, &nonce, &body, &authenticator].concat()
    }

    pub(super) fn open(&self, sealed: &[u8], clear_len: usize) -> Option<Zeroizing<Vec<u8>>> {
        let (clear, rest) = sealed.split_at_checked(clear_len)?;
        let (nonce, rest) = rest.split_first_chunk()?;
        let (body, authenticator) = rest.split_last_chunk::<AUTHENTICATOR_LEN>()?;
        let (nonce, mut body) = (widened(nonce).into(), Zeroizing::new(body.to_vec()));
        self.cipher
            .decrypt_inout_detached(&nonce, clear, (&mut body[..]).into(), authenticator.into())
            .ok()?;
        Some(body)
    }
}

fn widened(nonce: &[u8; NONCE_LEN]) -> [u8; 12] {
    std::array::from_fn(|at| nonce.get(at).copied().unwrap_or(0))
}
