//! Challenges that cost no memory: the id holds all there is to know, under the site's MAC.

use std::time::{Duration, SystemTime};

use subtle::ConstantTimeEq;
use tagvouch_auth::Scheme;
use tagvouch_crypto::{Key, aes128};
use tagvouch_registry::Token;
use tagvouch_text::hex;

const NONCE_LEN: usize = 8;
const MAC_LEN: usize = 16;
const LONGEST_ID: usize = 512;

/// A challenge that this site has issued to its caller.
#[derive(Debug, Clone)]
pub struct Challenge {
    pub(super) scheme: &'static dyn Scheme,
    pub(super) message: Vec<u8>,
    pub(super) expires: SystemTime,
    /// Its id's MAC, which no other has.
    pub(super) mac: [u8; MAC_LEN],
}

/// The site's key for challenges, and for whatever else callers must not be able to work out.
pub(super) struct Signer(pub(super) Key);

/// Keeps apart the uses of the one key.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Challenge,
    Answer,
    Revision,
}

impl Signer {
    /// The id is the expiry in milliseconds, a nonce, the scheme's name, a zero, the message and the
    /// MAC. That also covers the token, which the id does not hold.
    pub(super) fn issue(
        &self,
        token: &Token,
        scheme: &dyn Scheme,
        message: &[u8],
        expires: SystemTime,
    ) -> String {
        let millis = expires.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis();
        let (millis, nonce) = ((millis as u64).to_be_bytes(), rand::random::<[u8; NONCE_LEN]>());
        let body = [&millis, &nonce, scheme.name().as_bytes(), &[0], message].concat();
        let mac = self.mac(Purpose::Challenge, &[token.identity(), &body]);
        hex::encode(&[&body[..], &mac].concat())
    }

    /// `None` unless it was issued to this token.
    pub(super) fn open(&self, token: &Token, id: &str) -> Option<Challenge> {
        let bytes = hex::decode(Some(id).filter(|id| id.len() <= LONGEST_ID)?).ok()?;
        let (body, mac) = bytes.split_last_chunk()?;
        if !bool::from(self.mac(Purpose::Challenge, &[token.identity(), body]).ct_eq(mac)) {
            return None;
        }
        let (millis, rest) = body.split_first_chunk()?;
        let mut parts = rest.get(NONCE_LEN..)?.splitn(2, |byte| *byte == 0);
        Some(Challenge {
            scheme: tagvouch_auth::scheme(str::from_utf8(parts.next()?).ok()?)?,
            message: parts.next()?.into(),
            expires: SystemTime::UNIX_EPOCH + Duration::from_millis(u64::from_be_bytes(*millis)),
            mac: *mac,
        })
    }

    pub(super) fn mac(&self, purpose: Purpose, parts: &[&[u8]]) -> [u8; MAC_LEN] {
        let key = self.0.expose().try_into().expect("a derived key has 16 bytes");
        let purpose = [purpose as u8];
        aes128::cmac(key, &Vec::from_iter([&purpose[..]].into_iter().chain(parts.iter().copied())))
    }
}
