use rand::Rng;
use tagvouch_crypto::{Algorithm, Engine, EngineError, Key, Task};
use zeroize::Zeroizing;

use crate::bytes::{Block, first, same};
use crate::{Identity, KeyPair, Primitive, Scheme, TagWork};

/// A tag half on its engine.
#[derive(derive_more::Debug)]
#[debug("Tag {{ engine: {:?}, .. }}", engine.name())]
pub struct Tag {
    half: Box<dyn TagHalf>,
    engine: Box<dyn Engine>,
    /// The step that continues the present run. Step 0 always starts another.
    next_step: u8,
}

/// The part of a scheme that lives on the tag.
pub trait TagHalf: Send {
    /// What personalisation writes at the start of user memory.
    fn stored(&self) -> &[u8] {
        &[]
    }

    /// The answer to the message of one step, counted from 0. A later step comes only straight
    /// after the one before it was answered.
    fn hear(&mut self, _step: u8, _message: &[u8], _: &mut Chip<'_>) -> Result<Vec<u8>, Refusal> {
        Err(Refusal::Unexpected)
    }

    /// Takes up the newest keys and counters in a state that the back end has stored.
    fn resume(&mut self, _state: &[u8]) {}

    /// Takes the public key of this pair, if the scheme is a lattice one.
    fn issue(&mut self, _pair: &KeyPair) {}
}

/// Why a tag gave no answer.
#[derive(Debug, Clone, PartialEq, Eq, derive_more::From)]
pub enum Refusal {
    /// The message has the wrong form, or comes out of turn.
    Unexpected,
    /// The reader's proof is wrong.
    WrongProof,
    #[from]
    Engine(EngineError),
}

/// What a tag half works with. It notes all that it is asked for.
pub struct Chip<'a> {
    engine: &'a mut dyn Engine,
    rng: &'a mut dyn Rng,
    pub(crate) work: TagWork,
}

impl Tag {
    /// Personalises a tag. Fails if the key or EPC has the wrong length, or the engine lacks the primitive.
    pub fn new(
        scheme: &dyn Scheme,
        key: &Key,
        identity: Identity<'_>,
        engine: Box<dyn Engine>,
    ) -> Result<Self, EngineError> {
        let name = engine.name();
        if let Some(algorithm) = scheme.about().algorithm.filter(|&used| !engine.supports(used)) {
            return Err(EngineError::Unsupported { engine: name, algorithm });
        }
        let half = scheme.tag_half(key, identity).ok_or_else(|| {
            let reason = match scheme.epc_len().filter(|&len| len != identity.epc.len()) {
                Some(len) => format!("an EPC for {} has {len} bytes", scheme.name()),
                None => format!("a key for {} has {} bytes", scheme.name(), scheme.key_len()),
            };
            EngineError::Failed { engine: name, reason }
        })?;
        Ok(Self { half, engine, next_step: 0 })
    }

    /// Takes the message of one step. Returns the answer, and what it took.
    pub fn hear(
        &mut self,
        step: u8,
        message: &[u8],
        rng: &mut dyn Rng,
    ) -> (Result<Vec<u8>, Refusal>, TagWork) {
        let mut chip = Chip { engine: &mut *self.engine, rng, work: TagWork::default() };
        let answer = if step == 0 || step == self.next_step {
            self.half.hear(step, message, &mut chip)
        } else {
            Err(Refusal::Unexpected)
        };
        self.next_step = if answer.is_ok() { step.wrapping_add(1) } else { 0 };
        (answer, chip.work)
    }

    /// Forgets the run in progress. Keys and counters last.
    pub fn lose_power(&mut self) {
        self.next_step = 0;
    }

    /// As [`TagHalf::resume`].
    pub fn resume(&mut self, state: &[u8]) {
        self.half.resume(state);
    }

    /// As [`TagHalf::issue`]. Until then, a lattice tag is foreign to every site.
    pub fn issue(&mut self, pair: &KeyPair) {
        self.half.issue(pair);
    }

    /// As [`TagHalf::stored`].
    pub fn stored(&self) -> &[u8] {
        self.half.stored()
    }
}

impl Chip<'_> {
    pub(crate) fn compute(&mut self, task: &Task<'_>) -> Result<Vec<u8>, EngineError> {
        let computed = self.engine.run(task)?;
        self.work.primitives.push(Primitive {
            algorithm: task.algorithm,
            decrypt: task.decrypt,
            input_bytes: task.input.len(),
            cycles: computed.cycles,
        });
        Ok(computed.output)
    }

    pub(crate) fn aes128(&mut self, key: &Key, block: Block) -> Result<Block, EngineError> {
        let mut task = Task::new(Algorithm::Aes128, &block);
        task.key = key.expose();
        Ok(first(&self.compute(&task)?))
    }

    /// The first `N` bytes of the SHA-256 of the parts, joined.
    pub(crate) fn hash<const N: usize>(&mut self, parts: &[&[u8]]) -> Result<[u8; N], EngineError> {
        let input = Zeroizing::new(parts.concat());
        Ok(first(&self.compute(&Task::new(Algorithm::Sha256, &input))?))
    }

    pub(crate) fn random<const N: usize>(&mut self) -> [u8; N] {
        let mut bytes = [0; N];
        self.rng.fill_bytes(&mut bytes);
        self.work.random_bytes += N;
        bytes
    }

    /// Notes a write of keys or counters to lasting memory.
    pub(crate) fn store(&mut self, bytes: usize) {
        self.work.stored_words += bytes.div_ceil(2);
    }
}

/// The message, if it has the length that this step takes.
pub(crate) fn sized<const N: usize>(message: &[u8]) -> Result<[u8; N], Refusal> {
    message.try_into().or(Err(Refusal::Unexpected))
}

/// The empty answer by which a tag accepts the reader, if its proof is the expected one.
pub(crate) fn accept(proof: &[u8], expected: &[u8]) -> Result<Vec<u8>, Refusal> {
    same(proof, expected).then(Vec::new).ok_or(Refusal::WrongProof)
}
