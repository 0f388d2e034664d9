//! AES challenge-response, by Feldhofer, Dominikus and Wolkerstorfer.
//!
//! One-way: the reader sends r, and the tag answers E(r).
//! Mutual: the reader sends nR; the tag answers E(nR, nT); the reader sends E(nT, nR).

use rand::CryptoRng;
use tagvouch_crypto::{Algorithm, Key, aes128};

use crate::bytes::{Block, first, join, key_of_len};
use crate::tag::{accept, sized};
use crate::verifier::require;
use crate::{
    About, Check, Chip, Class, Evidence, Identity, Refusal, Scheme, Step, Stop, TagHalf, Verifier,
};

const NONCE_LEN: usize = 8;

const ABOUT: About = About {
    summary: "After Feldhofer et al.: the tag encrypts a 128-bit challenge.",
    source: "Feldhofer, Dominikus and Wolkerstorfer, \"Strong authentication for RFID systems \
             using the AES algorithm\", 2004",
    weakness: "A repeated challenge gives a repeated answer, and a relay to the real tag passes.",
    algorithm: Some(Algorithm::Aes128),
    ..About::SOUND
};

/// The same exchange as `tao-aes128`.
pub(super) struct OneWay;

fn tao() -> &'static dyn Scheme {
    crate::generic(Class::Tao, Algorithm::Aes128, 8, 8).expect("these parameters are valid")
}

impl Scheme for OneWay {
    fn about(&self) -> About {
        About { name: "feldhofer", ..ABOUT }
    }

    fn evidence(&self) -> Evidence {
        tao().evidence()
    }

    fn challenge(&self, rng: &mut dyn CryptoRng) -> Vec<u8> {
        tao().challenge(rng)
    }

    fn check(&self, key: &Key, identity: Identity<'_>, challenge: &[u8], answer: &[u8]) -> Check {
        tao().check(key, identity, challenge, answer)
    }

    fn tag_half(&self, key: &Key, identity: Identity<'_>) -> Option<Box<dyn TagHalf>> {
        tao().tag_half(key, identity)
    }
}

pub(super) struct Mutual;

impl Scheme for Mutual {
    fn about(&self) -> About {
        About {
            name: "feldhofer-mutual",
            class: Class::Tra,
            summary: "The tag encrypts both sides' nonces, and the reader returns them swapped.",
            weakness: "The EPC is public, and a relay to the real tag passes.",
            proof_bits: 8 * NONCE_LEN,
            ..ABOUT
        }
    }

    fn begin(&self, verifier: &mut Verifier<'_>) -> Result<Step, Stop> {
        let (key, ours) = (verifier.claimed()?.key, verifier.random::<NONCE_LEN>());
        Step::ask(ours, 16, move |_, answer| {
            let key = &first(key.expose());
            let plain = aes128::decrypt(key, first(answer));
            let (echo, theirs) = plain.split_at(NONCE_LEN);
            require(echo, &ours)?;
            let proof = aes128::encrypt(key, join(&[theirs, &ours]));
            Step::tell(proof, "answered a fresh AES challenge with its key")
        })
    }

    fn tag_half(&self, key: &Key, _: Identity<'_>) -> Option<Box<dyn TagHalf>> {
        Some(Box::new(MutualTag { key: key_of_len(key, 16)?, swapped: Block::default() }))
    }
}

struct MutualTag {
    key: Key,
    swapped: Block,
}

impl TagHalf for MutualTag {
    fn hear(&mut self, step: u8, message: &[u8], chip: &mut Chip<'_>) -> Result<Vec<u8>, Refusal> {
        if step > 0 {
            // Encrypting again spares the tag the inverse cipher.
            return accept(message, &chip.aes128(&self.key, self.swapped)?);
        }
        let (theirs, ours) = (sized::<NONCE_LEN>(message)?, chip.random::<NONCE_LEN>());
        self.swapped = join(&[&ours, &theirs]);
        Ok(chip.aes128(&self.key, join(&[&theirs, &ours]))?.into())
    }
}
