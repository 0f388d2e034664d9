//! The two hash-locks, after Weis, Sarma, Rivest and Engels. h is SHA-256 cut to 128 bits.
//!
//! Plain: the tag answers a query with h(key); the reader sends the key; the tag hashes it.
//! Randomised: the tag answers r, h(key, r); the reader tries every key, and sends the one that fits.

use tagvouch_crypto::{Algorithm, Key};

use crate::bytes::{Block, hash, key_of_len, same};
use crate::tag::{accept, sized};
use crate::verifier::require;
use crate::{About, Chip, Class, Identity, Refusal, Scheme, Step, Stop, TagHalf, Verifier};

const NONCE_LEN: usize = 8;

const ABOUT: About = About {
    class: Class::Rao,
    summary: "After Weis et al.: the tag shows the hash of its key, and unlocks for the key.",
    source: "Weis, Sarma, Rivest and Engels, \"Security and privacy aspects of low-cost radio \
             frequency identification systems\", 2003",
    weakness: "The key crosses the air in clear, and the hash is a fixed handle for tracking.",
    algorithm: Some(Algorithm::Sha256),
    replayable: true,
    broken: true,
    ..About::SOUND
};

pub(super) struct HashLock;

impl Scheme for HashLock {
    fn about(&self) -> About {
        About { name: "hash-lock", ..ABOUT }
    }

    fn begin(&self, verifier: &mut Verifier<'_>) -> Result<Step, Stop> {
        let key = verifier.claimed()?.key;
        Step::ask([], 16, move |_, meta_id| {
            require(meta_id, &hash::<16>(&[key.expose()]))?;
            Step::tell(key.expose(), "it showed the hash of its key")
        })
    }

    fn tag_half(&self, key: &Key, _: Identity<'_>) -> Option<Box<dyn TagHalf>> {
        Some(Box::new(Locked { meta_id: hash(&[key_of_len(key, 16)?.expose()]) }))
    }
}

struct Locked {
    meta_id: Block,
}

impl TagHalf for Locked {
    fn hear(&mut self, step: u8, message: &[u8], chip: &mut Chip<'_>) -> Result<Vec<u8>, Refusal> {
        match (step, message.len()) {
            (0, 0) => Ok(self.meta_id.into()),
            (1, 16) => accept(&chip.hash::<16>(&[message])?, &self.meta_id),
            _ => Err(Refusal::Unexpected),
        }
    }
}

pub(super) struct Randomised;

impl Scheme for Randomised {
    fn about(&self) -> About {
        About {
            name: "random-hash-lock",
            summary: "After Weis et al.: the tag hashes its secret with a nonce, and unlocks for \
                      the secret.",
            weakness: "The secret crosses the air in clear, answers replay, and the search is linear.",
            hides_identity: true,
            ..ABOUT
        }
    }

    fn begin(&self, _: &mut Verifier<'_>) -> Result<Step, Stop> {
        Step::ask([], NONCE_LEN + 16, |verifier, answer| {
            let (nonce, hashed) = answer.split_at(NONCE_LEN);
            let (tag, ()) = verifier
                .search(|tag| same(&hash::<16>(&[tag.key, nonce]), hashed).then_some(()))?;
            Step::tell(tag.key.expose(), "its hash matches an enrolled key")
        })
    }

    fn tag_half(&self, key: &Key, _: Identity<'_>) -> Option<Box<dyn TagHalf>> {
        Some(Box::new(RandomisedTag(key_of_len(key, 16)?)))
    }
}

struct RandomisedTag(Key);

impl TagHalf for RandomisedTag {
    fn hear(&mut self, step: u8, message: &[u8], chip: &mut Chip<'_>) -> Result<Vec<u8>, Refusal> {
        if step > 0 {
            return accept(message, self.0.expose());
        }
        sized::<0>(message)?;
        let nonce = chip.random::<NONCE_LEN>();
        Ok([&nonce[..], &chip.hash::<16>(&[self.0.expose(), &nonce])?].concat())
    }
}
