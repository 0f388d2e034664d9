//! Tag authentication method 2 of ISO/IEC 29167-10: TAM1's block, then tag memory in CBC mode.
//!
//! This scheme asks key 1, the only one with which UCODE DNA enciphers data, for 128 bits of the
//! TID. CBC alone gives the data no integrity, so it is only compared with the TID that was read.

use rand::CryptoRng;
use tagvouch_crypto::{Key, aes128};

use super::aes_tam1::{self, CHALLENGE_LEN};
use crate::bytes::{Block, first, key_of_len, xor};
use crate::{About, Check, Chip, Evidence, Identity, Refusal, Scheme, TagHalf};

/// Method TAM2, key 1.
const HEADER: [u8; 2] = [0x20, 1];
/// Profile 1 (the TID), offset 0, two blocks of 64 bits, protection 1 (CBC).
const TRAILER: [u8; 3] = [0x10, 0x00, 0x11];
const ANSWER_LEN: usize = 32;

pub(super) struct AesTam2;

impl Scheme for AesTam2 {
    fn about(&self) -> About {
        About {
            name: "aes-tam2",
            summary: "As aes-tam1, under key 1, with the TID enciphered after the answer.",
            weakness: "As aes-tam1, and the enciphered data has no integrity of its own.",
            ..aes_tam1::ABOUT
        }
    }

    fn evidence(&self) -> Evidence {
        aes_tam1::evidence(ANSWER_LEN)
    }

    fn challenge(&self, rng: &mut dyn CryptoRng) -> Vec<u8> {
        let mut challenge = [0; CHALLENGE_LEN];
        rng.fill_bytes(&mut challenge);
        [&HEADER[..], &challenge, &TRAILER].concat()
    }

    fn check(&self, key: &Key, identity: Identity<'_>, message: &[u8], answer: &[u8]) -> Check {
        let (Ok(key), Some(challenge)) = (key.expose().try_into(), challenge_in(message)) else {
            return Check::Unusable("the key or the challenge does not fit TAM2");
        };
        let (&[proof, data], []) = answer.as_chunks() else {
            return Check::Unusable("the answer is not 256 bits long");
        };
        let tid = xor(aes128::decrypt(key, data), &proof);
        match aes_tam1::check_block(key, challenge, proof) {
            Check::Valid(_) if tid.iter().zip(identity.tid).any(|(one, other)| one != other) => {
                Check::Wrong("the TID in its answer is not the one that it showed")
            }
            check => check,
        }
    }

    fn tag_half(&self, key: &Key, identity: Identity<'_>) -> Option<Box<dyn TagHalf>> {
        Some(Box::new(Tam2Tag { key: key_of_len(key, 16)?, tid: first(identity.tid) }))
    }
}

struct Tam2Tag {
    key: Key,
    tid: Block,
}

impl TagHalf for Tam2Tag {
    fn hear(&mut self, _: u8, message: &[u8], chip: &mut Chip<'_>) -> Result<Vec<u8>, Refusal> {
        let challenge = challenge_in(message).ok_or(Refusal::Unexpected)?;
        let proof = aes_tam1::answer_block(&self.key, challenge, chip)?;
        Ok([proof, chip.aes128(&self.key, xor(self.tid, &proof))?].concat())
    }
}

fn challenge_in(message: &[u8]) -> Option<&[u8]> {
    let challenge = message.strip_prefix(&HEADER)?.strip_suffix(&TRAILER)?;
    (challenge.len() == CHALLENGE_LEN).then_some(challenge)
}
