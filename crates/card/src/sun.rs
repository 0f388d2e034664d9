//! Secure Unique NFC messages: the URL that an NTAG 424 DNA makes for each tap, in AES mode, as
//! NXP's AN12196 describes it.
//!
//! A URL stays valid for ever, so whoever checks one must also see its counter rise.

use std::ops::Range;

use subtle::ConstantTimeEq;
use tagvouch_crypto::{Key, aes128};
use tagvouch_text::hex;
use zeroize::Zeroizing;

use crate::{Error, RequestError, UrlError};

/// A tag's whole file has 256 bytes.
const LONGEST_URL: usize = 2048;
/// The first byte of PICC data that holds a 7-byte UID and a counter.
const UID_AND_COUNTER: u8 = 0xC7;

/// A URL taken apart, and not yet believed.
#[derive(Debug, Clone)]
pub struct Message {
    url: String,
    identity: Identity,
    file: Option<Field>,
    mac: Field,
}

#[derive(Debug, Clone)]
enum Identity {
    Encrypted(Field),
    Plain { uid: Field, counter: Field },
}

#[derive(Debug, Clone)]
struct Field {
    place: Range<usize>,
    bytes: Vec<u8>,
}

/// Which tag a message claims to be from, and which of its taps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Tap {
    pub uid: [u8; 7],
    /// How often it has been read.
    pub counter: u32,
}

impl Message {
    /// Finds the parameters `picc_data` (or `picc`, `e`, `p`) or else `uid` and `ctr`; `enc` if there
    /// is one; and `cmac` (or `mac`, `c`, `m`). All may also be run together in `e`.
    pub fn parse(url: &str) -> Result<Self, UrlError> {
        if url.len() > LONGEST_URL {
            return Err(UrlError::TooLong);
        }
        let url = url.trim();
        let find = |names| parameter(url, names);
        let mut picc = find(&["picc_data", "picc", "e", "p"])?;
        let (mut file, mut mac) = (find(&["enc"])?, find(&["cmac", "mac", "c", "m"])?);
        if let Some(all) = picc.take_if(|all| mac.is_none() && all.bytes.len() >= 24) {
            let end = all.bytes.len() - 8;
            picc = Some(all.part(0..16));
            mac = Some(all.part(end..end + 8));
            file = file.or((end > 16).then(|| all.part(16..end)));
        }
        let identity = match picc {
            Some(picc) if picc.bytes.len() == 16 => Identity::Encrypted(picc),
            Some(picc) if picc.bytes.len() == 24 => return Err(UrlError::Lrp),
            Some(_) => return Err(UrlError::Length("picc_data", "32")),
            None => match (find(&["uid"])?, find(&["ctr"])?) {
                (Some(uid), Some(counter)) if (uid.bytes.len(), counter.bytes.len()) == (7, 3) => {
                    Identity::Plain { uid, counter }
                }
                _ => return Err(UrlError::NoIdentity),
            },
        };
        let mac = mac.filter(|mac| mac.bytes.len() == 8).ok_or(UrlError::NoMac)?;
        if file.as_ref().is_some_and(|file| !file.bytes.len().is_multiple_of(16)) {
            return Err(UrlError::Length("enc", "a multiple of 32"));
        }
        Ok(Self { url: url.into(), identity, file, mac })
    }

    /// The tag and counter that it claims, or `None` if the meta-read key does not decrypt them.
    pub fn tap(&self, meta_key: &Key) -> Result<Option<Tap>, Error> {
        let tap = |uid: &[u8], counter| uid.try_into().ok().map(|uid| Tap { uid, counter });
        Ok(match &self.identity {
            Identity::Plain { uid, counter: Field { bytes, .. } } => {
                tap(&uid.bytes, u32::from_be_bytes([0, bytes[0], bytes[1], bytes[2]]))
            }
            Identity::Encrypted(picc) => {
                let data =
                    aes128::decrypt(aes_key(meta_key)?, std::array::from_fn(|at| picc.bytes[at]));
                let counter = u32::from_le_bytes([data[8], data[9], data[10], 0]);
                tap(&data[1..8], counter).filter(|_| data[0] == UID_AND_COUNTER)
            }
        })
    }

    /// The decrypted file data, which may be empty, or `None` if the MAC is wrong.
    pub fn verify(&self, tap: &Tap, file_key: &Key) -> Result<Option<Vec<u8>>, Error> {
        let (file_key, counter) = (aes_key(file_key)?, &tap.counter.to_le_bytes()[..3]);
        let [mac_key, data_key] = [[0x3C, 0xC3], [0xC3, 0x3C]].map(|label| {
            Zeroizing::new(aes128::cmac(file_key, &[&label, &[0, 1, 0, 0x80], &tap.uid, counter]))
        });
        let is_signed = |input: &str| {
            let full = aes128::cmac(&mac_key, &[input.as_bytes()]);
            let odd: Vec<u8> = full.into_iter().skip(1).step_by(2).collect();
            bool::from(odd.ct_eq(&self.mac.bytes))
        };
        if !self.mac_inputs().into_iter().flatten().any(is_signed) {
            return Ok(None);
        }
        let mut chained = aes128::encrypt(&data_key, u128::from(tap.counter).to_le_bytes());
        let blocks = self.file.iter().flat_map(|file| file.bytes.as_chunks().0);
        let decrypted = blocks.flat_map(|block| {
            let plain = aes128::decrypt(&data_key, *block);
            let mask = std::mem::replace(&mut chained, *block);
            (u128::from_ne_bytes(plain) ^ u128::from_ne_bytes(mask)).to_ne_bytes()
        });
        Ok(Some(decrypted.collect()))
    }

    /// The stretches of text that tags are usually set to sign. Each covers any file data.
    fn mac_inputs(&self) -> [Option<&str>; 3] {
        let (Identity::Encrypted(first) | Identity::Plain { uid: first, .. }) = &self.identity;
        let end = self.mac.place.start;
        let file = self.file.as_ref().map_or(end..end, |file| file.place.clone());
        let covering = |start: usize| {
            self.url.get(start..end).filter(|_| start <= file.start && file.end <= end)
        };
        [self.url.get(file.clone()), covering(file.start), covering(first.place.start)]
    }
}

impl Field {
    fn part(&self, bytes: Range<usize>) -> Self {
        let place = self.place.start + 2 * bytes.start..self.place.start + 2 * bytes.end;
        Self { place, bytes: self.bytes[bytes].into() }
    }
}

/// The parameter with the first of these names that the URL has.
fn parameter(url: &str, names: &[&'static str]) -> Result<Option<Field>, UrlError> {
    let mut found = Vec::new();
    let mut start = 0;
    for part in url.split(['?', '&', '#']) {
        if let Some((name, value)) = part.split_once('=')
            && let Some(rank) = names.iter().position(|known| known.eq_ignore_ascii_case(name))
        {
            found.push((rank, start + name.len() + 1, value));
        }
        start += part.len() + 1;
    }
    found.sort();
    let Some(&(rank, start, value)) = found.first() else { return Ok(None) };
    if found.get(1).is_some_and(|second| second.0 == rank) {
        return Err(UrlError::Repeated(names[rank]));
    }
    let bytes = hex::decode(value).ok().filter(|bytes| 2 * bytes.len() == value.len());
    let bytes = bytes.ok_or(UrlError::NotHex(names[rank]))?;
    Ok(Some(Field { place: start..start + value.len(), bytes }))
}

pub(crate) fn aes_key(key: &Key) -> Result<&[u8; 16], Error> {
    key.expose().try_into().map_err(|_| RequestError::AesKey.into())
}
