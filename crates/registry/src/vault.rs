//! The registry's own secrets, and the tag keys that they derive or encrypt.

use aes_gcm_siv::{AeadInOut, AesGcmSiv, KeyInit};
use tagvouch_auth::Scheme;
use tagvouch_crypto::Key;
use tagvouch_crypto::diversify::MasterKey;
use tagvouch_gen2::Epc;
use zeroize::Zeroizing;

use crate::{Passwords, SiteKey};

/// AES-256-GCM-SIV expands a new key for each message, and never needs the inverse cipher.
type Cipher = AesGcmSiv<aes_gcm_siv::aes::Aes256Enc>;

const MASTER_LEN: usize = 16;
const DATA_KEY_LEN: usize = 32;
const SECRETS_LEN: usize = MASTER_LEN + DATA_KEY_LEN;
const NONCE_LEN: usize = 12;
const AUTHENTICATOR_LEN: usize = 16;

/// The associated data of the wrapped secrets.
const SECRETS_CONTEXT: &[u8] = b"tagvouch registry secrets 1";

/// The purpose under which tag keys are diversified.
const PURPOSE: &str = "tag";

pub(crate) struct Vault {
    master: MasterKey,
    scheme_masters: Vec<(&'static str, MasterKey)>,
    data_key: Cipher,
}

impl Vault {
    /// New random secrets, wrapped by the site key.
    pub(crate) fn generate(site_key: &SiteKey) -> Vec<u8> {
        let mut secrets = Zeroizing::new([0; SECRETS_LEN]);
        rand::fill(&mut secrets[..]);
        seal(&Cipher::new(site_key.expose().into()), SECRETS_CONTEXT, &secrets[..])
    }

    /// `None` if another site key wrapped these secrets.
    pub(crate) fn unlock(site_key: &SiteKey, wrapped: &[u8]) -> Option<Self> {
        let mut buffer = Zeroizing::new([0; SECRETS_LEN]);
        let cipher = Cipher::new(site_key.expose().into());
        let secrets = open(&cipher, SECRETS_CONTEXT, wrapped, &mut buffer[..])?;
        let (master, data_key) = secrets.split_first_chunk()?;
        let master = MasterKey::new(master);
        let names = tagvouch_auth::schemes().iter().map(|scheme| scheme.name());
        let scheme_masters = names.map(|name| (name, master.for_purpose(name, PURPOSE))).collect();
        Some(Self { master, scheme_masters, data_key: Cipher::new_from_slice(data_key).ok()? })
    }

    /// The same secrets under another site key, or `None` if `old` did not wrap them.
    pub(crate) fn rewrap(old: &SiteKey, new: &SiteKey, wrapped: &[u8]) -> Option<Vec<u8>> {
        let mut buffer = Zeroizing::new([0; SECRETS_LEN]);
        let secrets =
            open(&Cipher::new(old.expose().into()), SECRETS_CONTEXT, wrapped, &mut buffer[..])?;
        Some(seal(&Cipher::new(new.expose().into()), SECRETS_CONTEXT, secrets))
    }

    pub(crate) fn derive(&self, epc: &Epc, scheme: &dyn Scheme) -> Key {
        let (name, epc) = (scheme.name(), epc.as_bytes());
        let own = match self.scheme_masters.iter().find(|(known, _)| *known == name) {
            Some((_, master)) => master.key_for(epc),
            None => self.master.for_purpose(name, PURPOSE).key_for(epc),
        };
        let (own_len, len) = (own.expose().len(), scheme.key_len());
        if len == own_len {
            return own;
        }
        let part = |purpose, input| self.master.for_purpose(name, purpose).key_for(input);
        let (shared, more) = (part("shared", &[]), part("tag-2", epc));
        let parts = [&shared.expose()[..scheme.shared_key_len()], own.expose(), more.expose()];
        Key::new(&Zeroizing::new(parts.concat())[..len]).expect("a scheme's key length is valid")
    }

    pub(crate) fn seal_state(&self, epc: &[u8], state: &[u8]) -> Vec<u8> {
        seal(&self.data_key, &state_context(epc), state)
    }

    /// `None` if the state was altered, or sealed for another tag.
    pub(crate) fn open_state(&self, epc: &[u8], sealed: &[u8]) -> Option<Zeroizing<Vec<u8>>> {
        self.open_any(&state_context(epc), sealed)
    }

    pub(crate) fn seal_site_state(&self, name: &str, state: &[u8]) -> Vec<u8> {
        seal(&self.data_key, &site_state_context(name), state)
    }

    /// `None` if the state was altered, or sealed under another name.
    pub(crate) fn open_site_state(&self, name: &str, sealed: &[u8]) -> Option<Zeroizing<Vec<u8>>> {
        self.open_any(&site_state_context(name), sealed)
    }

    /// The seed of a lattice scheme's key pair. No tag's key says anything about it.
    pub(crate) fn key_pair_seed(&self, scheme: &dyn Scheme, number: u32) -> Key {
        self.master.for_purpose(scheme.name(), "key-pair").key_for(&number.to_be_bytes())
    }

    pub(crate) fn challenge_key(&self) -> Key {
        self.master.for_purpose("verifier", "challenges").key_for(&[])
    }

    /// Tells this master key from others, and says nothing about it.
    pub(crate) fn fingerprint(&self) -> [u8; 8] {
        let derived = self.master.for_purpose("site", "fingerprint").key_for(&[]);
        *derived.expose().first_chunk().expect("a derived key has 16 bytes")
    }

    fn open_any(&self, context: &[u8], sealed: &[u8]) -> Option<Zeroizing<Vec<u8>>> {
        let mut state = Zeroizing::new(vec![0; sealed.len()]);
        let len = open(&self.data_key, context, sealed, &mut state)?.len();
        state.truncate(len);
        Some(state)
    }

    /// Zero would mean "no password", so it becomes 1.
    pub(crate) fn derive_passwords(&self, epc: &Epc) -> Passwords {
        let key = self.master.for_purpose("gen2", "passwords").key_for(epc.as_bytes());
        let (words, _) = key.expose().as_chunks();
        let [kill, access] = [words[0], words[1]].map(|word| u32::from_be_bytes(word).max(1));
        Passwords { kill, access }
    }

    pub(crate) fn seal_key(&self, epc: &Epc, scheme: &dyn Scheme, key: &Key) -> Vec<u8> {
        seal(&self.data_key, &key_context(epc, scheme), key.expose())
    }

    /// `None` if the key was altered, or sealed for another tag.
    pub(crate) fn open_key(&self, epc: &Epc, scheme: &dyn Scheme, sealed: &[u8]) -> Option<Key> {
        let mut buffer = Zeroizing::new([0; Key::MAX_LEN]);
        Key::new(open(&self.data_key, &key_context(epc, scheme), sealed, &mut buffer[..])?).ok()
    }
}

fn key_context(epc: &Epc, scheme: &dyn Scheme) -> Vec<u8> {
    [scheme.name().as_bytes(), &[0], epc.as_bytes()].concat()
}

/// No scheme's name is empty, so this is never a key's context.
fn state_context(epc: &[u8]) -> Vec<u8> {
    [b"\0state", epc].concat()
}

fn site_state_context(name: &str) -> Vec<u8> {
    [b"\0site", name.as_bytes()].concat()
}

/// A random nonce, the ciphertext, and the authenticator.
fn seal(cipher: &Cipher, context: &[u8], secret: &[u8]) -> Vec<u8> {
    let nonce: [u8; NONCE_LEN] = rand::random();
    let mut sealed = [&nonce, secret, &[0; AUTHENTICATOR_LEN]].concat();
    let (body, authenticator) = sealed[NONCE_LEN..].split_at_mut(secret.len());
    let computed = cipher.encrypt_inout_detached(&nonce.into(), context, body.into());
    authenticator
        .copy_from_slice(&computed.expect("a secret is far below the cipher's size limit"));
    sealed
}

fn open<'a>(
    cipher: &Cipher,
    context: &[u8],
    sealed: &[u8],
    buffer: &'a mut [u8],
) -> Option<&'a [u8]> {
    let (nonce, rest) = sealed.split_first_chunk::<NONCE_LEN>()?;
    let (body, authenticator) = rest.split_last_chunk::<AUTHENTICATOR_LEN>()?;
    let secret = buffer.get_mut(..body.len())?;
    secret.copy_from_slice(body);
    cipher
        .decrypt_inout_detached(nonce.into(), context, secret.into(), authenticator.into())
        .ok()?;
    Some(secret)
}
