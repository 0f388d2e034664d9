//! Mutual authentication with changing keys, by Yang, Park, Lee, Ren and Kim.
//!
//! The reader sends r; the tag answers a = h(k1 ^ r ^ k); the reader sends b = h(k2); both set
//! k1 ^= b and k2 ^= a. h is SHA-256 cut to 128 bits.
//!
//! b does not depend on the run. If two readers interleave, the tag may therefore update with an a
//! that the back end never saw. It is still found by k1, but its keys change no more.

use tagvouch_crypto::{Algorithm, Key};
use zeroize::Zeroizing;

use crate::bytes::{Block, derive, first, hash, join, key_of_len, same, xor};
use crate::generations::Generations;
use crate::tag::{accept, sized};
use crate::{About, Chip, Class, Identity, Refusal, Scheme, Step, Stop, TagHalf, Verifier};

/// k1, then k2.
type State = [u8; 32];

pub(super) struct Yang;

impl Scheme for Yang {
    fn about(&self) -> About {
        About {
            name: "yang",
            class: Class::Tra,
            summary: "Each side shows a hash of one changing key, which then changes the other's.",
            source: "Yang, Park, Lee, Ren and Kim, \"Mutual authentication protocol for low-cost \
                     RFID\", 2005",
            weakness: "Whoever has watched a run can draw the same answer again, which tracks the \
                       tag (van Deursen and Radomirović).",
            algorithm: Some(Algorithm::Sha256),
            hides_identity: true,
            keeps_state: true,
            broken: true,
            ..About::SOUND
        }
    }

    fn begin(&self, verifier: &mut Verifier<'_>) -> Result<Step, Stop> {
        let nonce = verifier.random::<16>();
        Step::ask(nonce, 16, move |verifier, answer| {
            let (tag, mut seen) = verifier.search(|tag| {
                let fits =
                    |state: &State| same(&hash::<16>(&[&mixed(state, nonce, tag.key)]), answer);
                Generations::of(tag, derive).find(fits)
            })?;
            let proof = hash::<16>(&[&seen.state()[16..]]);
            let next = updated(seen.state(), answer, &proof);
            seen.offer(verifier, &tag, next)?;
            Step::tell(proof, "answered a fresh challenge with its present keys")
        })
    }

    fn tag_half(&self, key: &Key, identity: Identity<'_>) -> Option<Box<dyn TagHalf>> {
        let state = derive(key.expose(), identity.epc).into();
        Some(Box::new(YangTag { key: key_of_len(key, 16)?, state, answer: Block::default() }))
    }
}

fn mixed(state: &State, nonce: Block, key: &[u8]) -> Block {
    xor(xor(first(state), &nonce), key)
}

fn updated(state: &State, answer: &[u8], proof: &[u8]) -> State {
    xor(join(&[proof, answer]), state)
}

struct YangTag {
    key: Key,
    state: Zeroizing<State>,
    answer: Block,
}

impl TagHalf for YangTag {
    fn hear(&mut self, step: u8, message: &[u8], chip: &mut Chip<'_>) -> Result<Vec<u8>, Refusal> {
        let message = sized(message)?;
        if step == 0 {
            self.answer = chip.hash(&[&mixed(&self.state, message, self.key.expose())])?;
            return Ok(self.answer.into());
        }
        let accepted = accept(&message, &chip.hash::<16>(&[&self.state[16..]])?)?;
        *self.state = updated(&self.state, &self.answer, &message);
        chip.store(self.state.len());
        Ok(accepted)
    }

    fn resume(&mut self, state: &[u8]) {
        *self.state = Generations::newest(state).unwrap_or(*self.state);
    }
}
