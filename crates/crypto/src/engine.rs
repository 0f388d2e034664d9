use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use crate::Algorithm;

/// Something that computes primitives: the host itself, or firmware on a simulated processor.
pub trait Engine: Send {
    /// The name on the command line and in scenarios.
    fn name(&self) -> &'static str;

    /// Whether [`run`](Self::run) can compute this algorithm.
    fn supports(&self, algorithm: Algorithm) -> bool;

    /// Computes one task from scratch: no key or state carries over from the one before.
    fn run(&mut self, task: &Task<'_>) -> Result<Computed, EngineError>;
}

/// One algorithm on one input.
#[derive(Clone, Copy, derive_more::Debug)]
#[non_exhaustive]
// Shows no bytes: a hash's input is often a key too.
#[debug("Task {{ algorithm: {algorithm:?}, input_len: {}, decrypt: {decrypt}, .. }}", input.len())]
pub struct Task<'a> {
    pub algorithm: Algorithm,
    /// Empty for a hash.
    pub key: &'a [u8],
    /// Empty unless the algorithm takes one.
    pub nonce: &'a [u8],
    /// AES and PRESENT take whole blocks, each on its own (ECB). The Hummingbirds take whole
    /// words, as one message. The rest take any length.
    pub input: &'a [u8],
    /// Whether to run a cipher backwards.
    pub decrypt: bool,
}

impl<'a> Task<'a> {
    /// A task that hashes or encrypts, as yet without key or nonce.
    pub fn new(algorithm: Algorithm, input: &'a [u8]) -> Self {
        Self { algorithm, key: &[], nonce: &[], input, decrypt: false }
    }

    /// Checks that the sizes and the direction suit the algorithm.
    pub fn check(&self) -> Result<(), EngineError> {
        let algorithm = self.algorithm;
        if self.decrypt && algorithm.is_hash() {
            return Err(EngineError::OneWay { algorithm });
        }
        if self.key.len() != algorithm.key_len() {
            return Err(EngineError::KeyLength { algorithm, found: self.key.len() });
        }
        if self.nonce.len() != algorithm.nonce_len() {
            return Err(EngineError::NonceLength { algorithm, found: self.nonce.len() });
        }
        let found = self.input.len();
        let has_whole_blocks = found > 0 && found.is_multiple_of(algorithm.block_len());
        if algorithm.tag_len() == 0 && !algorithm.is_hash() && !has_whole_blocks {
            return Err(EngineError::PartialBlock { algorithm, found });
        }
        if self.decrypt && found < algorithm.tag_len() {
            return Err(EngineError::NoTag { algorithm, found });
        }
        Ok(())
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Computed {
    /// The ciphertext, plaintext or digest.
    pub output: Vec<u8>,
    /// The processor's cycles for the whole task, key set-up included; `None` on the host.
    pub cycles: Option<u64>,
}

/// Why a [`Task`] gave nothing.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum EngineError {
    #[error("{algorithm} {}", wrong_size("key", algorithm.key_len(), *found))]
    KeyLength { algorithm: Algorithm, found: usize },
    #[error("{algorithm} {}", wrong_size("nonce", algorithm.nonce_len(), *found))]
    NonceLength { algorithm: Algorithm, found: usize },
    #[error(
        "{algorithm} needs one or more whole blocks of {} bytes as input, not {found}",
        algorithm.block_len()
    )]
    PartialBlock { algorithm: Algorithm, found: usize },
    #[error(
        "{algorithm} needs the ciphertext and then its tag of {} bytes as input, but there are \
         only {found}",
        algorithm.tag_len()
    )]
    NoTag { algorithm: Algorithm, found: usize },
    #[error("{algorithm} is a hash and cannot decrypt")]
    OneWay { algorithm: Algorithm },
    #[error("the ciphertext does not match its tag: it was altered, or the key or nonce is wrong")]
    TagMismatch,
    #[error("the {engine} engine cannot compute {algorithm}; the native one can")]
    Unsupported { engine: &'static str, algorithm: Algorithm },
    /// The engine stopped, or the task is past one of its limits.
    #[error("the {engine} engine failed: {reason}")]
    Failed { engine: &'static str, reason: String },
}

fn wrong_size(what: &str, wanted: usize, found: usize) -> String {
    let needs = format!("needs a {what} of {wanted} bytes ({} hex digits)", 2 * wanted);
    match (wanted, found) {
        (0, _) => format!("takes no {what}; leave it out"),
        (_, 0) => needs,
        _ => format!("{needs}, not {found}"),
    }
}
