//! The keys of one tap.

use subtle::ConstantTimeEq;
use tagvouch_crypto::aes128;
use zeroize::Zeroizing;

use super::Tap;
use crate::channel::{CipherKey, MAC_LEN, shortened};
use crate::lrp::Lrp;

type SessionKey = Zeroizing<[u8; 16]>;

/// The key's number and length in bits, as NIST's counter-mode derivation has them.
const DERIVATION: [u8; 4] = [0, 1, 0, 0x80];

pub(crate) enum Session {
    Aes { mac_key: SessionKey, data_key: SessionKey, counter: [u8; 3] },
    Lrp { mac: Box<Lrp>, data: Box<Lrp>, counter: [u8; 3] },
}

impl Session {
    pub(crate) fn aes(file_key: &[u8; 16], tap: &Tap) -> Self {
        let counter = counter_bytes(tap);
        let [mac_key, data_key] = [[0x3C, 0xC3], [0xC3, 0x3C]]
            .map(|label| aes128::cmac(file_key, &[&label, &DERIVATION, &tap.uid, &counter]).into());
        Self::Aes { mac_key, data_key, counter }
    }

    pub(crate) fn lrp(file_key: &[u8; 16], tap: &Tap) -> Self {
        let counter = counter_bytes(tap);
        let context = [&DERIVATION[..], &tap.uid, &counter, &[0x1E, 0xE1]].concat();
        let key = Zeroizing::new(Lrp::new(file_key, 0).mac(&context));
        let [mac, data] = [0, 1].map(|updated_key| Lrp::new(&key, updated_key).into());
        Self::Lrp { mac, data, counter }
    }

    pub(crate) fn mac(&self, input: &[u8]) -> [u8; MAC_LEN] {
        shortened(match self {
            Self::Aes { mac_key, .. } => aes128::cmac(mac_key, &[input]),
            Self::Lrp { mac, .. } => mac.mac(input),
        })
    }

    pub(super) fn signs(&self, input: &[u8], shown: &[u8]) -> bool {
        self.mac(input).ct_eq(shown).into()
    }

    pub(crate) fn encrypt(&self, file: &[u8]) -> Vec<u8> {
        match self {
            Self::Lrp { data, counter, .. } => data.encrypt(&mut [*counter, [0; 3]].concat(), file),
            Self::Aes { data_key, counter, .. } => {
                CipherKey::aes(data_key).encrypt(&mut iv(data_key, counter), file)
            }
        }
    }

    pub(super) fn decrypt(&self, file: &[u8]) -> Vec<u8> {
        match self {
            Self::Lrp { data, counter, .. } => data.decrypt(&mut [*counter, [0; 3]].concat(), file),
            Self::Aes { .. } if file.is_empty() => Vec::new(),
            Self::Aes { data_key, counter, .. } => {
                let plain = CipherKey::aes(data_key).decrypt(&mut iv(data_key, counter), file);
                plain.unwrap_or_default().to_vec()
            }
        }
    }
}

fn iv(data_key: &[u8; 16], counter: &[u8; 3]) -> [u8; 16] {
    aes128::encrypt(data_key, std::array::from_fn(|at| counter.get(at).copied().unwrap_or(0)))
}

/// A tag without a counter pads with zeros in its place.
fn counter_bytes(tap: &Tap) -> [u8; 3] {
    let [low, middle, high, _] = tap.counter.unwrap_or(0).to_le_bytes();
    [low, middle, high]
}
