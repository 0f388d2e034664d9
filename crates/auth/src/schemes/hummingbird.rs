//! Private mutual authentication in the style of Hummingbird's designers, whose exact flow was not
//! available.
//!
//! The reader sends a 16-bit session number. The tag starts the cipher from a nonce of its own and
//! encrypts that number six times over. It answers the nonce and the first three words; the back
//! end tries every key, and the reader sends the last three.

use tagvouch_crypto::hummingbird::{Hummingbird, Variant};
use tagvouch_crypto::{Algorithm, Key, Task};

use crate::bytes::{first, key_of_len};
use crate::tag::{accept, sized};
use crate::{About, Chip, Class, Identity, Refusal, Scheme, Step, Stop, TagHalf, Verifier};

const NONCE_LEN: usize = 8;
const PROOF_WORDS: usize = 3;

pub(super) const FULL: Mutual = Mutual {
    name: "hummingbird-mutual",
    algorithm: Algorithm::Hummingbird,
    variant: Variant::Full,
};
pub(super) const COMPACT: Mutual = Mutual {
    name: "hummingbird-compact-mutual",
    algorithm: Algorithm::HummingbirdCompact,
    variant: Variant::Compact,
};

pub(super) struct Mutual {
    name: &'static str,
    algorithm: Algorithm,
    variant: Variant,
}

impl Scheme for Mutual {
    fn about(&self) -> About {
        About {
            name: self.name,
            class: Class::Tra,
            summary: "After Engels et al.: each side shows three words of one Hummingbird stream; \
                      the back end tries every key.",
            source: "Engels, Fan, Gong, Hu and Smith, \"Ultra-lightweight cryptography for \
                     low-cost RFID tags: Hummingbird algorithm and protocol\", 2009",
            weakness: "The cipher is broken (Saarinen), and the challenge has only 16 bits.",
            algorithm: Some(self.algorithm),
            proof_bits: 16,
            hides_identity: true,
            broken: true,
            ..About::SOUND
        }
    }

    fn key_len(&self) -> usize {
        self.algorithm.key_len()
    }

    fn begin(&self, verifier: &mut Verifier<'_>) -> Result<Step, Stop> {
        let (variant, session) = (self.variant, verifier.random::<2>());
        Step::ask(session, NONCE_LEN + 2 * PROOF_WORDS, move |verifier, answer| {
            let (_, proof) = verifier.search(|tag| {
                let mut cipher = Hummingbird::new(variant, &first(tag.key), &first(answer));
                let mut next = || cipher.encrypt(u16::from_be_bytes(session)).to_be_bytes();
                let fits = answer[NONCE_LEN..].chunks(2).all(|word| word == next());
                fits.then(|| [(); PROOF_WORDS].map(|()| next()))
            })?;
            Step::tell(proof.concat(), "its three words match an enrolled key")
        })
    }

    fn tag_half(&self, key: &Key, _: Identity<'_>) -> Option<Box<dyn TagHalf>> {
        let key = key_of_len(key, self.key_len())?;
        Some(Box::new(StreamTag { algorithm: self.algorithm, key, expected: Vec::new() }))
    }
}

struct StreamTag {
    algorithm: Algorithm,
    key: Key,
    expected: Vec<u8>,
}

impl TagHalf for StreamTag {
    fn hear(&mut self, step: u8, message: &[u8], chip: &mut Chip<'_>) -> Result<Vec<u8>, Refusal> {
        if step > 0 {
            return accept(message, &self.expected);
        }
        let plain = sized::<2>(message)?.repeat(2 * PROOF_WORDS);
        let nonce = chip.random::<NONCE_LEN>();
        let mut task = Task::new(self.algorithm, &plain);
        task.key = self.key.expose();
        task.nonce = &nonce;
        let mut words = chip.compute(&task)?;
        self.expected = words.split_off(words.len() / 2);
        Ok([&nonce[..], &words].concat())
    }
}
