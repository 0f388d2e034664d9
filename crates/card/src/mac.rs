//! The MACs that several modules share.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use zeroize::Zeroizing;

pub(crate) fn hmac(key: &[u8], message: &[u8]) -> Zeroizing<[u8; 32]> {
    let mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    Zeroizing::new(mac.chain_update(message).finalize().into_bytes().into())
}

/// CMAC over any `cipher` whose block, of 8 or 16 bytes, is as long as `iv`. No library has this:
/// LRP is no block cipher, and the DESFire EV1 starts each MAC from the one before.
pub(crate) fn cmac_from(iv: &[u8], message: &[u8], cipher: impl Fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    let size = iv.len();
    let xor = |a: &[u8], b: &[u8]| Vec::from_iter(a.iter().zip(b).map(|(a, b)| a ^ b));
    let double = |block: Zeroizing<Vec<u8>>| {
        let shifted = |at: usize| block[at] << 1 | block.get(at + 1).map_or(0, |next| next >> 7);
        let mut doubled = Zeroizing::new(Vec::from_iter((0..size).map(shifted)));
        doubled[size - 1] ^= (block[0] >> 7) * if size == 16 { 0x87 } else { 0x1B };
        doubled
    };
    let (whole, last) = message.split_at(message.len().saturating_sub(1) / size * size);
    let chained =
        whole.chunks(size).fold(iv.to_vec(), |chained, block| cipher(&xor(&chained, block)));
    let (mut last, mut subkey) = (last.to_vec(), double(cipher(&vec![0; size]).into()));
    if last.len() < size {
        last.push(0x80);
        last.resize(size, 0);
        subkey = double(subkey);
    }
    cipher(&xor(&xor(&chained, &last), &subkey))
}
