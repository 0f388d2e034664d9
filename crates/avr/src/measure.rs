use std::collections::{BTreeMap, BTreeSet};

use tagvouch_crypto::{Algorithm, Engine, EngineError, Task};

use crate::Avr;
use crate::engine::{Job, symbol};

/// What a task costs on the ATmega128, found by running it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Measurement {
    pub algorithm: Algorithm,
    pub decrypt: bool,
    /// The bytes of plaintext, or of a hash's message.
    pub message_bytes: usize,
    /// The cycles to expand the key, or to start a Hummingbird from key and nonce. `None` for the
    /// hashes and Ascon-AEAD128, which have nothing that could be done ahead.
    pub setup_cycles: Option<u64>,
    /// The cycles for all the rest.
    pub cycles: u64,
    /// The size of the functions that ran and the tables that they read, set-up included.
    pub rom_bytes: usize,
    /// The size of the context, which holds the round keys or the state.
    pub ram_bytes: usize,
    /// The deepest that the stack went, return address included.
    pub stack_bytes: usize,
}

impl Avr {
    /// Runs a task an instruction at a time, to see all that it uses.
    pub fn measure(&self, task: &Task<'_>) -> Result<Measurement, EngineError> {
        let Task { algorithm, decrypt, .. } = *task;
        let mut job = Job::new(algorithm);
        job.touched = Some(BTreeSet::new());
        let output = job.compute(task)?;
        let used = job.touched.iter().flatten().filter_map(|&at| Self::image().symbol_at(at));
        let sizes: BTreeMap<_, _> = used.map(|symbol| (symbol.address, symbol.size)).collect();
        Ok(Measurement {
            algorithm,
            decrypt,
            message_bytes: if decrypt { output.len() } else { task.input.len() },
            setup_cycles: job.setup_cycles,
            cycles: job.machine.cycles() - job.setup_cycles.unwrap_or(0),
            rom_bytes: sizes.values().sum::<u32>() as usize,
            ram_bytes: symbol(algorithm, "context").map_or(0, |context| context.size as usize),
            stack_bytes: job.machine.stack_depth(),
        })
    }

    /// Measures every routine: each cipher both ways on one block, and each hash on 16 bytes.
    pub fn measure_all(&self) -> Result<Vec<Measurement>, EngineError> {
        let bytes: [u8; 32] = std::array::from_fn(|at| at as u8);
        let mut measurements = Vec::new();
        for &algorithm in Algorithm::ALL.iter().filter(|&&algorithm| self.supports(algorithm)) {
            let length = if algorithm.is_hash() { 16 } else { algorithm.block_len() };
            let mut task = Task::new(algorithm, &bytes[..length]);
            task.key = &bytes[..algorithm.key_len()];
            task.nonce = &bytes[..algorithm.nonce_len()];
            measurements.push(self.measure(&task)?);
            if !algorithm.is_hash() {
                let ciphertext = Self.run(&task)?.output;
                task.input = &ciphertext;
                task.decrypt = true;
                measurements.push(self.measure(&task)?);
            }
        }
        Ok(measurements)
    }
}
