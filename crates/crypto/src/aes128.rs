//! AES-128 on one block, and AES-CMAC.

use aes::cipher::{BlockCipherDecrypt, BlockCipherEncrypt, KeyInit};
use aes::{Aes128Dec, Aes128Enc};
use cmac::{Cmac, Mac};

pub fn encrypt(key: &[u8; 16], block: [u8; 16]) -> [u8; 16] {
    let mut block = block.into();
    Aes128Enc::new(key.into()).encrypt_block(&mut block);
    block.into()
}

pub fn decrypt(key: &[u8; 16], block: [u8; 16]) -> [u8; 16] {
    let mut block = block.into();
    Aes128Dec::new(key.into()).decrypt_block(&mut block);
    block.into()
}

/// The CMAC (RFC 4493) of the parts, joined.
pub fn cmac(key: &[u8; 16], parts: &[&[u8]]) -> [u8; 16] {
    let mut mac = Cmac::<Aes128Enc>::new(key.into());
    for part in parts {
        mac.update(part);
    }
    mac.finalize().into_bytes().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fips_197_appendix_c1() {
        let key = 0x000102030405060708090A0B0C0D0E0F_u128.to_be_bytes();
        let plain = 0x00112233445566778899AABBCCDDEEFF_u128.to_be_bytes();
        let cipher = 0x69C4E0D86A7B0430D8CDB78070B4C55A_u128.to_be_bytes();
        assert_eq!(encrypt(&key, plain), cipher);
        assert_eq!(decrypt(&key, cipher), plain);
    }

    #[test]
    fn rfc_4493_example_2() {
        let key = 0x2B7E151628AED2A6ABF7158809CF4F3C_u128.to_be_bytes();
        let message = 0x6BC1BEE22E409F96E93D7E117393172A_u128.to_be_bytes();
        let mac = cmac(&key, &[&message[..5], &message[5..]]);
        assert_eq!(u128::from_be_bytes(mac), 0x070A16B46B4D4144F79BDD9DD04A287C);
    }
}
