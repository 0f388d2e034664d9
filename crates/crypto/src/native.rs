use alloc::vec::Vec;

use aes::cipher::{Block, BlockCipherDecrypt, BlockCipherEncrypt, KeyInit};
use ascon_aead::AsconAead128;
use ascon_aead::aead::Aead;
use sha2::Digest;

use crate::hummingbird::{Hummingbird, Variant};
use crate::hummingbird2::Hummingbird2;
use crate::present::Present80;
use crate::{Algorithm, Computed, Engine, EngineError, Task};

/// The engine that computes on the host. It has every algorithm, and counts no cycles.
#[derive(Debug, Clone, Copy, Default)]
pub struct Native;

impl Engine for Native {
    fn name(&self) -> &'static str {
        "native"
    }

    fn supports(&self, _: Algorithm) -> bool {
        true
    }

    fn run(&mut self, task: &Task<'_>) -> Result<Computed, EngineError> {
        task.check()?;
        let output = match task.algorithm {
            Algorithm::Aes128 => aes::<aes::Aes128>(task),
            Algorithm::Aes192 => aes::<aes::Aes192>(task),
            Algorithm::Aes256 => aes::<aes::Aes256>(task),
            Algorithm::Present80 => present(task),
            Algorithm::Hummingbird => hummingbird(Variant::Full, task),
            Algorithm::HummingbirdCompact => hummingbird(Variant::Compact, task),
            Algorithm::Hummingbird2 => {
                let mut cipher = Hummingbird2::new(sized(task.key), sized(task.nonce));
                let step = if task.decrypt { Hummingbird2::decrypt } else { Hummingbird2::encrypt };
                each_word(task, |word| step(&mut cipher, word))
            }
            Algorithm::Md5 => md5::Md5::digest(task.input).to_vec(),
            Algorithm::Sha1 => sha1::Sha1::digest(task.input).to_vec(),
            Algorithm::Sha256 => sha2::Sha256::digest(task.input).to_vec(),
            Algorithm::Sha512 => sha2::Sha512::digest(task.input).to_vec(),
            Algorithm::AsconAead128 => ascon(task)?,
            Algorithm::AsconHash256 => ascon_hash256::AsconHash256::digest(task.input).to_vec(),
        };
        Ok(Computed { output, cycles: None })
    }
}

fn aes<C: KeyInit + BlockCipherEncrypt + BlockCipherDecrypt>(task: &Task<'_>) -> Vec<u8> {
    let cipher = C::new_from_slice(task.key).expect("the task was checked");
    let mut output = task.input.to_vec();
    let (blocks, _) = Block::<C>::slice_as_chunks_mut(&mut output);
    if task.decrypt {
        cipher.decrypt_blocks(blocks)
    } else {
        cipher.encrypt_blocks(blocks)
    }
    output
}

fn present(task: &Task<'_>) -> Vec<u8> {
    let cipher = Present80::new(sized(task.key));
    let step = if task.decrypt { Present80::decrypt } else { Present80::encrypt };
    task.input.as_chunks().0.iter().flat_map(|&block| step(&cipher, block)).collect()
}

fn hummingbird(variant: Variant, task: &Task<'_>) -> Vec<u8> {
    let mut cipher = Hummingbird::new(variant, sized(task.key), sized(task.nonce));
    let step = if task.decrypt { Hummingbird::decrypt } else { Hummingbird::encrypt };
    each_word(task, |word| step(&mut cipher, word))
}

fn each_word(task: &Task<'_>, mut step: impl FnMut(u16) -> u16) -> Vec<u8> {
    let words = task.input.as_chunks().0.iter();
    words.flat_map(|&word| step(u16::from_be_bytes(word)).to_be_bytes()).collect()
}

fn ascon(task: &Task<'_>) -> Result<Vec<u8>, EngineError> {
    let cipher = AsconAead128::new(sized::<16>(task.key).into());
    let nonce = sized::<16>(task.nonce).into();
    if task.decrypt {
        cipher.decrypt(nonce, task.input).map_err(|_| EngineError::TagMismatch)
    } else {
        Ok(cipher.encrypt(nonce, task.input).expect("Ascon takes 2^64 bytes"))
    }
}

fn sized<const N: usize>(bytes: &[u8]) -> &[u8; N] {
    bytes.try_into().expect("the task was checked")
}
