//! Tag authentication method 1 of ISO/IEC 29167-10, as on UCODE DNA tags.
//!
//! The message is `00`, a key number and an 80-bit challenge. The answer is one AES-128 block:
//! the constant `96C5`, 32 bits of the tag's own randomness, and the challenge.

use std::time::Duration;

use rand::CryptoRng;
use tagvouch_crypto::{Algorithm, Key, aes128};

use crate::bytes::{Block, join, key_of_len, same};
use crate::carrier::ISO_AES_SUITE;
use crate::{About, Check, Chip, Evidence, Identity, Refusal, Scheme, TagHalf};

/// Method TAM1, key 0.
const HEADER: [u8; 2] = [0, 0];
pub(super) const CHALLENGE_LEN: usize = 10;
const CONSTANT: [u8; 2] = [0x96, 0xC5];
const CHALLENGE_START: usize = 16 - CHALLENGE_LEN;

pub(super) const ABOUT: About = About {
    summary: "The tag encrypts the challenge with some randomness of its own.",
    source: "ISO/IEC 29167-10",
    weakness: "The EPC is public, and a relay to the real tag passes.",
    algorithm: Some(Algorithm::Aes128),
    proof_bits: 8 * CHALLENGE_LEN,
    ..About::SOUND
};

pub(super) struct AesTam1;

impl Scheme for AesTam1 {
    fn about(&self) -> About {
        About { name: "aes-tam1", ..ABOUT }
    }

    fn evidence(&self) -> Evidence {
        evidence(16)
    }

    fn challenge(&self, rng: &mut dyn CryptoRng) -> Vec<u8> {
        let mut challenge = [0; CHALLENGE_LEN];
        rng.fill_bytes(&mut challenge);
        [&HEADER[..], &challenge].concat()
    }

    fn check(&self, key: &Key, _: Identity<'_>, message: &[u8], answer: &[u8]) -> Check {
        let (Ok(key), Some(challenge)) = (key.expose().try_into(), challenge_in(message)) else {
            return Check::Unusable("the key or the challenge does not fit TAM1");
        };
        match answer.try_into() {
            Ok(answer) => check_block(key, challenge, answer),
            Err(_) => Check::Unusable("the answer is not 128 bits long"),
        }
    }

    fn tag_half(&self, key: &Key, _: Identity<'_>) -> Option<Box<dyn TagHalf>> {
        Some(Box::new(Tam1Tag(key_of_len(key, 16)?)))
    }
}

struct Tam1Tag(Key);

impl TagHalf for Tam1Tag {
    fn hear(&mut self, _: u8, message: &[u8], chip: &mut Chip<'_>) -> Result<Vec<u8>, Refusal> {
        let challenge = challenge_in(message).ok_or(Refusal::Unexpected)?;
        Ok(answer_block(&self.0, challenge, chip)?.into())
    }
}

pub(super) fn evidence(answer_len: usize) -> Evidence {
    Evidence::Computed { suite: ISO_AES_SUITE, lifetime: Duration::from_secs(1), answer_len }
}

pub(super) fn answer_block(
    key: &Key,
    challenge: &[u8],
    chip: &mut Chip<'_>,
) -> Result<Block, Refusal> {
    let block = join(&[&CONSTANT, &chip.random::<4>(), challenge]);
    Ok(chip.aes128(key, block)?)
}

pub(super) fn check_block(key: &Block, challenge: &[u8], answer: Block) -> Check {
    let plain = aes128::decrypt(key, answer);
    let well_formed = same(&plain[..CONSTANT.len()], &CONSTANT);
    match (well_formed, same(&plain[CHALLENGE_START..], challenge)) {
        (true, true) => Check::Valid("answered a fresh AES challenge with its key"),
        (true, false) => Check::Wrong("the answer belongs to another challenge: a replay"),
        (false, _) => Check::Wrong("the answer was not made with the enrolled key"),
    }
}

fn challenge_in(message: &[u8]) -> Option<&[u8]> {
    message.strip_prefix(&HEADER).filter(|challenge| challenge.len() == CHALLENGE_LEN)
}
