//! The four classes of Chiew, Li, Li, Deng and Aigner, over any primitive and at any length.
//!
//! With f the [keyed function](Keyed), k the tag's key and k' a key derived from it:
//!
//! - RAO: the reader sends r, f(k', r), each half of the challenge.
//! - TAO: the reader sends c, and the tag answers f(k, c).
//! - TRA: TAO, and then the reader sends f(k', c), as long as c.
//! - RTA: RAO, and then the tag answers f(k, r).

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, PoisonError};

use rand::CryptoRng;
use tagvouch_crypto::{Algorithm, Key};
use zeroize::Zeroizing;

use crate::bytes::{derive, same};
use crate::keyed::Keyed;
use crate::tag::accept;
use crate::verifier::{WRONG_ANSWER, require};
use crate::{
    About, Check, Chip, Class, Evidence, Identity, Refusal, Scheme, Step, Stop, TagHalf, Verifier,
};

/// The longest challenge or response of a generic scheme, in words: what one Authenticate carries.
pub const MOST_WORDS: usize = 255;

/// The primitives of the generic schemes: the paper's eight, and Ascon in both its forms.
pub const PRIMITIVES: &[Algorithm] = &[
    Algorithm::Aes128,
    Algorithm::Aes192,
    Algorithm::Aes256,
    Algorithm::Present80,
    Algorithm::Md5,
    Algorithm::Sha1,
    Algorithm::Sha256,
    Algorithm::Sha512,
    Algorithm::AsconAead128,
    Algorithm::AsconHash256,
];

const PASSED: &str = "answered a fresh challenge with its key";

/// The generic scheme with these parameters. RAO has no response, and ignores its length.
///
/// `None` unless the class is one of [`Class::GENERIC`], the primitive one of [`PRIMITIVES`], and
/// each length from 1 to [`MOST_WORDS`].
pub fn generic(
    class: Class,
    algorithm: Algorithm,
    challenge_words: usize,
    response_words: usize,
) -> Option<&'static dyn Scheme> {
    static MADE: LazyLock<Mutex<HashMap<Shape, &'static Generic>>> = LazyLock::new(Mutex::default);
    let response_words = if class == Class::Rao { challenge_words } else { response_words };
    let words = [challenge_words, response_words];
    let valid = Class::GENERIC.contains(&class)
        && PRIMITIVES.contains(&algorithm)
        && words.iter().all(|words| (1..=MOST_WORDS).contains(words));
    let shape = valid.then_some(Shape { class, algorithm, words })?;
    let mut made = MADE.lock().unwrap_or_else(PoisonError::into_inner);
    let make = || &*Box::leak(Box::new(Generic { name: shape.name().leak(), shape }));
    Some(*made.entry(shape).or_insert_with(make))
}

pub(super) fn defaults() -> impl Iterator<Item = &'static dyn Scheme> {
    let of_class =
        |class| PRIMITIVES.iter().filter_map(move |&used| at_default_length(class, used));
    Class::GENERIC.into_iter().flat_map(of_class)
}

pub(super) fn named(name: &str) -> Option<&'static dyn Scheme> {
    let (class, rest) = name.split_once('-')?;
    let class = Class::GENERIC.into_iter().find(|known| known.name() == class)?;
    let primitive = |name: &str| match name {
        "ascon" => Some(Algorithm::AsconAead128),
        _ => name.parse().ok(),
    };
    if let Some(algorithm) = primitive(rest) {
        return at_default_length(class, algorithm);
    }
    let (algorithm, words) = rest.rsplit_once('-')?;
    let (challenge, response) = words.split_once('x').unwrap_or((words, words));
    generic(class, primitive(algorithm)?, challenge.parse().ok()?, response.parse().ok()?)
}

fn at_default_length(class: Class, algorithm: Algorithm) -> Option<&'static dyn Scheme> {
    let [challenge, response] = default_words(class, algorithm);
    generic(class, algorithm, challenge, response)
}

/// The lengths of the paper's Figure 3, except that RTA's nonce must reach 64 bits.
fn default_words(class: Class, algorithm: Algorithm) -> [usize; 2] {
    match (class, algorithm) {
        (Class::Rta, Algorithm::Present80) => [8, 4],
        (_, Algorithm::Present80) => [4, 4],
        _ => [8, 8],
    }
}

struct Generic {
    name: &'static str,
    shape: Shape,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Shape {
    class: Class,
    algorithm: Algorithm,
    /// Of the challenge and of the response.
    words: [usize; 2],
}

impl Shape {
    /// Each shape has one name, since keys are diversified by it.
    fn name(self) -> String {
        let Self { class, algorithm, words } = self;
        match words {
            _ if words == default_words(class, algorithm) => format!("{class}-{algorithm}"),
            [challenge, response] if challenge == response => {
                format!("{class}-{algorithm}-{challenge}")
            }
            [challenge, response] => format!("{class}-{algorithm}-{challenge}x{response}"),
        }
    }

    /// The random part of the first message, in bytes.
    fn nonce_len(self) -> usize {
        if self.proves_reader_first() { self.words[0] } else { 2 * self.words[0] }
    }

    fn answer_len(self) -> usize {
        if self.class == Class::Rao { 0 } else { 2 * self.words[1] }
    }

    fn proves_reader_first(self) -> bool {
        matches!(self.class, Class::Rao | Class::Rta)
    }

    fn nonce(self, rng: &mut dyn CryptoRng) -> Vec<u8> {
        let mut nonce = vec![0; self.nonce_len()];
        rng.fill_bytes(&mut nonce);
        nonce
    }

    /// The tag's key and the reader's. With one key, a tag would compute the reader's proof for
    /// anyone who asked.
    fn keys(self, key: &Key) -> Option<(Keyed, Keyed)> {
        let key = key.expose();
        let readers = Zeroizing::new(derive::<{ Key::MAX_LEN }>(key, &[]));
        Some((Keyed::new(self.algorithm, key)?, Keyed::new(self.algorithm, &readers[..key.len()])?))
    }
}

impl Scheme for Generic {
    fn name(&self) -> &'static str {
        self.name
    }

    fn about(&self) -> About {
        let Shape { class, algorithm, .. } = self.shape;
        let (summary, weakness) = match class {
            Class::Rao => (
                "The reader sends a nonce and its proof; the tag only accepts or refuses.",
                "The tag proves nothing, and the reader's message can be replayed to it.",
            ),
            Class::Tao => (
                "The tag answers a keyed function of the challenge.",
                "The EPC is public, and a relay to the real tag passes.",
            ),
            Class::Tra => (
                "The tag answers a challenge, and then the reader proves itself.",
                "The tag adds no nonce, so a recorded reader passes.",
            ),
            _ => (
                "The reader sends a nonce and its proof, and only then does the tag answer.",
                "The tag adds no nonce, so a recorded reader passes.",
            ),
        };
        About {
            name: self.name,
            class,
            summary,
            source: "Chiew, Li, Li, Deng and Aigner, \"Time cost evaluation for executing RFID \
                     authentication protocols\", 2010",
            weakness: algorithm.weakness().unwrap_or(weakness),
            algorithm: Some(algorithm),
            proof_bits: 8 * self.shape.nonce_len().min(self.shape.answer_len()),
            replayable: class == Class::Rao,
            broken: algorithm.weakness().is_some(),
            ..About::SOUND
        }
    }

    fn key_len(&self) -> usize {
        Keyed::key_len(self.shape.algorithm)
    }

    fn evidence(&self) -> Evidence {
        match self.shape.class {
            Class::Tao => Evidence::computed(self.shape.algorithm, self.shape.answer_len()),
            _ => Evidence::dialogue(Some(self.shape.algorithm)),
        }
    }

    fn challenge(&self, rng: &mut dyn CryptoRng) -> Vec<u8> {
        if self.shape.class == Class::Tao { self.shape.nonce(rng) } else { Vec::new() }
    }

    fn check(&self, key: &Key, _: Identity<'_>, challenge: &[u8], answer: &[u8]) -> Check {
        let shape = self.shape;
        let fits = shape.class == Class::Tao && challenge.len() == shape.nonce_len();
        let Some(keyed) = Keyed::new(shape.algorithm, key.expose()).filter(|_| fits) else {
            return Check::Unusable("the key or the challenge does not fit the scheme");
        };
        if answer.len() != shape.answer_len() {
            return Check::Unusable("the answer has the wrong length");
        }
        if same(answer, &keyed.on_host(challenge, answer.len())) {
            Check::Valid(PASSED)
        } else {
            Check::Wrong(WRONG_ANSWER)
        }
    }

    fn begin(&self, verifier: &mut Verifier<'_>) -> Result<Step, Stop> {
        let shape = self.shape;
        let keys = shape.keys(&verifier.claimed()?.key);
        let (tags, readers) = keys.ok_or(Stop::Unusable("the key does not fit the scheme"))?;
        let nonce = shape.nonce(verifier.context.rng);
        let mut message = nonce.clone();
        if shape.proves_reader_first() {
            message.extend(readers.on_host(&nonce, nonce.len()));
        }
        Step::ask(message, shape.answer_len(), move |_, answer| {
            if shape.class == Class::Rao {
                return Step::pass("it accepted the reader's proof");
            }
            require(answer, &tags.on_host(&nonce, answer.len()))?;
            match shape.class {
                Class::Tra => Step::tell(readers.on_host(&nonce, nonce.len()), PASSED),
                _ => Step::pass(PASSED),
            }
        })
    }

    fn tag_half(&self, key: &Key, _: Identity<'_>) -> Option<Box<dyn TagHalf>> {
        let (own, readers) = self.shape.keys(key)?;
        Some(Box::new(GenericTag { shape: self.shape, own, readers, nonce: Vec::new() }))
    }
}

struct GenericTag {
    shape: Shape,
    own: Keyed,
    readers: Keyed,
    nonce: Vec<u8>,
}

impl TagHalf for GenericTag {
    fn hear(&mut self, step: u8, message: &[u8], chip: &mut Chip<'_>) -> Result<Vec<u8>, Refusal> {
        let shape = self.shape;
        if message.len() != 2 * shape.words[0] || step > u8::from(shape.class == Class::Tra) {
            return Err(Refusal::Unexpected);
        }
        let (nonce, proof) = message.split_at(if step == 0 { shape.nonce_len() } else { 0 });
        if step == 0 {
            self.nonce = nonce.into();
        }
        if !proof.is_empty() {
            accept(proof, &self.readers.on_tag(chip, &self.nonce, proof.len())?)?;
        }
        match (step, shape.answer_len()) {
            (0, len @ 1..) => Ok(self.own.on_tag(chip, nonce, len)?),
            _ => Ok(Vec::new()),
        }
    }
}
