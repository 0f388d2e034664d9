//! The XOR protocol, after Vajda and Buttyán.
//!
//! The reader sends x ^ k(i), and the tag answers x ^ k(0). Each key is a permutation of the
//! nibbles of the one before. The tag cannot tell whether a message was lost, so i goes with the
//! message, and the back end moves on only after a right answer.

use tagvouch_crypto::Key;
use zeroize::Zeroizing;

use crate::bytes::{Block, first, join, key_of_len, last, xor};
use crate::tag::sized;
use crate::verifier::require;
use crate::{About, Chip, Identity, Refusal, Scheme, Step, Stop, TagHalf, Verifier};

/// The count i, then k(i).
const STATE_LEN: usize = 4 + 16;

pub(super) struct Xor;

impl Scheme for Xor {
    fn about(&self) -> About {
        About {
            name: "vajda-buttyan-xor",
            summary: "After Vajda and Buttyán: a nonce goes out under a changing pad, and comes \
                      back under a fixed one.",
            source: "Vajda and Buttyán, \"Lightweight authentication protocols for low-cost RFID \
                     tags\", 2003",
            weakness: "Keys repeat, and overheard runs give away their nibbles (Defend, Fu and Juels).",
            keeps_state: true,
            broken: true,
            ..About::SOUND
        }
    }

    fn begin(&self, verifier: &mut Verifier<'_>) -> Result<Step, Stop> {
        let (tag, nonce) = (verifier.claimed()?, verifier.random::<16>());
        let next = Pad::stored(&tag.state).unwrap_or_else(|| Pad::first(&tag.key)).next();
        let message: [u8; STATE_LEN] = join(&[&next.count.to_be_bytes(), &xor(nonce, &*next.key)]);
        Step::ask(message, 16, move |verifier, answer| {
            require(answer, &xor(nonce, tag.key.expose()))?;
            let state = Zeroizing::new([&next.count.to_be_bytes()[..], &*next.key].concat());
            verifier.try_store(&tag, &state)?;
            Step::pass("it moved a fresh nonce from one pad to the other")
        })
    }

    fn tag_half(&self, key: &Key, _: Identity<'_>) -> Option<Box<dyn TagHalf>> {
        Some(Box::new(XorTag { pad: Pad::first(key), key: key_of_len(key, 16)? }))
    }
}

struct Pad {
    count: u32,
    key: Zeroizing<Block>,
}

impl Pad {
    fn first(key: &Key) -> Self {
        Self { count: 0, key: first(key.expose()).into() }
    }

    fn stored(state: &[u8]) -> Option<Self> {
        let count = u32::from_be_bytes(first(state));
        (state.len() == STATE_LEN).then(|| Self { count, key: last(state).into() })
    }

    /// The low nibbles say how to shuffle the high ones, and then the reverse.
    fn next(&self) -> Self {
        let (mut high, mut low) = (self.key.map(|byte| byte >> 4), self.key.map(|byte| byte & 15));
        (0..16).for_each(|at| high.swap(at, low[at].into()));
        (0..16).for_each(|at| low.swap(at, high[at].into()));
        let key = std::array::from_fn(|at| high[at] << 4 | low[at]);
        Self { count: self.count.wrapping_add(1), key: key.into() }
    }
}

struct XorTag {
    key: Key,
    pad: Pad,
}

impl TagHalf for XorTag {
    fn hear(&mut self, _: u8, message: &[u8], chip: &mut Chip<'_>) -> Result<Vec<u8>, Refusal> {
        let message = sized::<STATE_LEN>(message)?;
        match u32::from_be_bytes(first(&message)).wrapping_sub(self.pad.count) {
            0 => {}
            1 => {
                self.pad = self.pad.next();
                chip.store(STATE_LEN);
            }
            _ => return Err(Refusal::Unexpected),
        }
        Ok(xor(xor(last::<16>(&message), &*self.pad.key), self.key.expose()).into())
    }

    fn resume(&mut self, state: &[u8]) {
        if let Some(pad) = Pad::stored(state) {
            self.pad = pad;
        }
    }
}
