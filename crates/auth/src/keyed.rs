//! The keyed function of the generic schemes, from any primitive and to any length.
//!
//! Input and output that fit one block take exactly one task, as the formulae of Chiew et al.
//! assume. Each scheme fixes both lengths, which is what makes these constructions sound.

use tagvouch_crypto::{Algorithm, Engine, EngineError, Key, Native, Task};
use zeroize::Zeroizing;

use crate::Chip;

const HASH_KEY_LEN: usize = 16;

/// A primitive and its key.
#[derive(Clone)]
pub(crate) struct Keyed {
    algorithm: Algorithm,
    key: Key,
}

type Output = Result<Vec<u8>, EngineError>;
type Compute<'a> = dyn FnMut(&Task<'_>) -> Output + 'a;

impl Keyed {
    pub(crate) fn key_len(algorithm: Algorithm) -> usize {
        if algorithm.is_hash() { HASH_KEY_LEN } else { algorithm.key_len() }
    }

    /// `None` if the key has the wrong length.
    pub(crate) fn new(algorithm: Algorithm, key: &[u8]) -> Option<Self> {
        let key = Key::new(key).ok().filter(|_| key.len() == Self::key_len(algorithm))?;
        Some(Self { algorithm, key })
    }

    pub(crate) fn on_tag(&self, chip: &mut Chip<'_>, input: &[u8], len: usize) -> Output {
        self.apply(&mut |task| chip.compute(task), input, len)
    }

    pub(crate) fn on_host(&self, input: &[u8], len: usize) -> Vec<u8> {
        let output = self.apply(&mut |task| Ok(Native.run(task)?.output), input, len);
        output.expect("the key was checked, and the input is padded")
    }

    fn apply(&self, compute: &mut Compute<'_>, input: &[u8], len: usize) -> Output {
        if self.algorithm.is_hash() {
            return self.hash(compute, input, len);
        }
        let mut padded = input.to_vec();
        let block_len = self.algorithm.block_len();
        padded.resize(input.len().max(len).next_multiple_of(block_len), 0);
        let mut output = match self.algorithm.nonce_len() {
            0 => self.chain(compute, padded)?,
            nonce_len => {
                let (nonce, rest) = padded.split_at(nonce_len);
                let mut task = Task::new(self.algorithm, rest);
                task.key = self.key.expose();
                task.nonce = nonce;
                compute(&task)?
            }
        };
        // Only the end depends on all of the input.
        Ok(output.split_off(output.len().saturating_sub(len)))
    }

    /// The hash of the key, a counter and the input, for as many counts as `len` needs.
    fn hash(&self, compute: &mut Compute<'_>, input: &[u8], len: usize) -> Output {
        let mut output = Vec::new();
        for counter in 0..len.div_ceil(self.algorithm.digest_len().unwrap_or(len)) {
            let message = Zeroizing::new([self.key.expose(), &[counter as u8], input].concat());
            output.extend(compute(&Task::new(self.algorithm, &message))?);
        }
        output.truncate(len);
        Ok(output)
    }

    /// CBC with a zero IV.
    fn chain(&self, compute: &mut Compute<'_>, mut blocks: Vec<u8>) -> Output {
        let mut previous = Vec::new();
        for block in blocks.chunks_mut(self.algorithm.block_len()) {
            block.iter_mut().zip(&previous).for_each(|(byte, previous)| *byte ^= previous);
            let mut task = Task::new(self.algorithm, block);
            task.key = self.key.expose();
            previous = compute(&task)?;
            block.iter_mut().zip(&previous).for_each(|(byte, encrypted)| *byte = *encrypted);
        }
        Ok(blocks)
    }
}
