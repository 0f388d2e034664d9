//! CBC and CMAC under a key of any type that a card has.

use aes::Aes128;
use aes::cipher::{
    Block, BlockCipherDecrypt, BlockCipherEncrypt, BlockModeDecrypt, BlockModeEncrypt, KeyInit,
    KeyIvInit,
};
use des::{TdesEde2, TdesEde3};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::mac::cmac_from;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Algorithm {
    /// Single DES too, if the key's halves are the same.
    #[serde(rename = "2k3des")]
    TwoKeyDes,
    #[serde(rename = "3k3des")]
    ThreeKeyDes,
    #[serde(rename = "aes")]
    Aes,
}

#[derive(Clone)]
pub(crate) struct CipherKey {
    pub(crate) algorithm: Algorithm,
    pub(crate) bytes: Zeroizing<Vec<u8>>,
}

impl Algorithm {
    /// From the top bits of a DESFire's number of keys.
    pub(crate) fn of_code(byte: u8) -> Option<Self> {
        [Self::TwoKeyDes, Self::ThreeKeyDes, Self::Aes].get(usize::from(byte >> 6)).copied()
    }

    pub(crate) fn code(self) -> u8 {
        (self as u8) << 6
    }

    pub(crate) fn key_len(self) -> usize {
        if self == Self::ThreeKeyDes { 24 } else { 16 }
    }

    pub(crate) fn block_len(self) -> usize {
        if self == Self::Aes { 16 } else { 8 }
    }

    /// The length of each side's random number in a handshake.
    pub(crate) fn nonce_len(self) -> usize {
        if self == Self::TwoKeyDes { 8 } else { 16 }
    }
}

impl CipherKey {
    /// `None` if the length is not the algorithm's.
    pub(crate) fn new(algorithm: Algorithm, bytes: &[u8]) -> Option<Self> {
        (bytes.len() == algorithm.key_len())
            .then(|| Self { algorithm, bytes: bytes.to_vec().into() })
    }

    pub(crate) fn aes(key: &[u8; 16]) -> Self {
        Self { algorithm: Algorithm::Aes, bytes: key.to_vec().into() }
    }

    pub(crate) fn zeros(algorithm: Algorithm) -> Self {
        Self { algorithm, bytes: vec![0; algorithm.key_len()].into() }
    }

    /// The key as AES takes it. A longer one is cut.
    pub(crate) fn block(&self) -> &[u8; 16] {
        self.bytes.first_chunk().expect("every key has at least 16 bytes")
    }

    pub(crate) fn zero_iv(&self) -> Vec<u8> {
        vec![0; self.algorithm.block_len()]
    }

    /// Fills the data with zeros to whole blocks, and leaves the last cipher block in `iv`.
    pub(crate) fn encrypt(&self, iv: &mut [u8], data: &[u8]) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(data.len() + iv.len());
        bytes.extend(data);
        bytes.resize(data.len().next_multiple_of(iv.len()), 0);
        match self.algorithm {
            Algorithm::TwoKeyDes => encrypt::<TdesEde2>(&self.bytes, iv, &mut bytes),
            Algorithm::ThreeKeyDes => encrypt::<TdesEde3>(&self.bytes, iv, &mut bytes),
            Algorithm::Aes => encrypt::<Aes128>(&self.bytes, iv, &mut bytes),
        }
        chain(iv, &bytes);
        bytes
    }

    /// `None` unless the data is whole blocks. Leaves the last of them in `iv`.
    pub(crate) fn decrypt(&self, iv: &mut [u8], data: &[u8]) -> Option<Zeroizing<Vec<u8>>> {
        if !data.len().is_multiple_of(iv.len()) {
            return None;
        }
        let mut bytes = Zeroizing::new(data.to_vec());
        match self.algorithm {
            Algorithm::TwoKeyDes => decrypt::<TdesEde2>(&self.bytes, iv, &mut bytes),
            Algorithm::ThreeKeyDes => decrypt::<TdesEde3>(&self.bytes, iv, &mut bytes),
            Algorithm::Aes => decrypt::<Aes128>(&self.bytes, iv, &mut bytes),
        }
        chain(iv, data);
        Some(bytes)
    }

    /// CMAC, but chained on from `iv`.
    pub(crate) fn cmac(&self, iv: &[u8], message: &[u8]) -> Vec<u8> {
        cmac_from(iv, message, |block| self.encrypt(&mut self.zero_iv(), block))
    }
}

fn chain(iv: &mut [u8], ciphertext: &[u8]) {
    if let Some(last) = ciphertext.rchunks_exact(iv.len()).next() {
        iv.copy_from_slice(last);
    }
}

fn encrypt<C: BlockCipherEncrypt + KeyInit>(key: &[u8], iv: &[u8], bytes: &mut [u8]) {
    let mode = cbc::Encryptor::<C>::new_from_slices(key, iv);
    mode.expect("the lengths are the cipher's")
        .encrypt_blocks(Block::<C>::slice_as_chunks_mut(bytes).0);
}

fn decrypt<C: BlockCipherDecrypt + KeyInit>(key: &[u8], iv: &[u8], bytes: &mut [u8]) {
    let mode = cbc::Decryptor::<C>::new_from_slices(key, iv);
    mode.expect("the lengths are the cipher's")
        .decrypt_blocks(Block::<C>::slice_as_chunks_mut(bytes).0);
}
