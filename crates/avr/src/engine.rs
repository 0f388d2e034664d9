use std::collections::BTreeSet;
use std::sync::LazyLock;

use tagvouch_crypto::{Algorithm, Computed, Engine, EngineError, Task};

use crate::image::RAM_START;
use crate::{FaultKind, Image, Machine, Stop, Symbol};

/// The engine that computes in the tag library, on a simulated ATmega128.
///
/// Its cycles are those of the library's functions, each from its CALL to its return.
///
/// ```
/// use tagvouch_avr::Avr;
/// use tagvouch_crypto::{Algorithm, Engine, Task};
///
/// let computed = Avr.run(&Task::new(Algorithm::Md5, b"abc"))?;
/// assert_eq!(computed.output[..4], [0x90, 0x01, 0x50, 0x98]);
/// assert!(computed.cycles.is_some());
/// # Ok::<(), tagvouch_crypto::EngineError>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct Avr;

impl Avr {
    /// The most bytes of input to a task.
    pub const MAX_INPUT: usize = 1 << 20;
    /// The most bytes of plaintext for Ascon-AEAD128, which must be in the chip's RAM all at once.
    pub const MAX_AEAD_MESSAGE: usize = BUFFER_LEN;

    /// The library as it is built from `firmware/avr`: functions and tables, and no `main`.
    pub fn image() -> &'static Image {
        static IMAGE: LazyLock<Image> = LazyLock::new(|| {
            let bytes = include_bytes!("../../../firmware/avr/library.elf");
            Image::parse(bytes).expect("the committed image loads")
        });
        &IMAGE
    }
}

impl Engine for Avr {
    fn name(&self) -> &'static str {
        NAME
    }

    fn supports(&self, algorithm: Algorithm) -> bool {
        ["init", "encrypt"].iter().any(|part| symbol(algorithm, part).is_some())
    }

    fn run(&mut self, task: &Task<'_>) -> Result<Computed, EngineError> {
        let mut job = Job::new(task.algorithm);
        let output = job.compute(task)?;
        Ok(Computed { output, cycles: Some(job.machine.cycles()) })
    }
}

const NAME: &str = "avr";

// Where the arguments lie in RAM. The stack has the rest.
const CONTEXT: u16 = RAM_START;
const KEY: u16 = CONTEXT + 256;
const NONCE: u16 = KEY + 32;
const DIGEST: u16 = NONCE + 16;
const BUFFER: u16 = DIGEST + 64;
const BUFFER_LEN: usize = 2048;

/// Calls return to the last word of flash, which is far outside the library.
const RETURN: u32 = 0x1FFFE;
/// No call takes a tenth of this.
const CALL_CYCLES: u64 = 100_000_000;

/// The library's `tv_ALGORITHM_PART`.
pub(crate) fn symbol(algorithm: Algorithm, part: &str) -> Option<&'static Symbol> {
    let family = match (algorithm, part) {
        (Algorithm::HummingbirdCompact, "encrypt" | "decrypt" | "context") => {
            Algorithm::Hummingbird
        }
        _ => algorithm,
    };
    Avr::image().symbol(&format!("tv_{}_{part}", family.name().replace('-', "_")))
}

/// One task on a chip of its own.
pub(crate) struct Job {
    algorithm: Algorithm,
    pub(crate) machine: Machine,
    /// The cycles that went into expanding the key or starting the cipher.
    pub(crate) setup_cycles: Option<u64>,
    /// If present, it collects the addresses in flash that are run or read.
    pub(crate) touched: Option<BTreeSet<u32>>,
}

impl Job {
    pub(crate) fn new(algorithm: Algorithm) -> Self {
        // The library leaves EEPROM alone, so any clock will do.
        let mut machine = Machine::new(Avr::image(), 16_000_000);
        machine.set_stack_floor(BUFFER + BUFFER_LEN as u16);
        // Only r1 is promised to hold anything.
        machine.memory_mut(2, 30).iter_mut().zip(0xA0..).for_each(|(at, junk)| *at = junk);
        Self { algorithm, machine, setup_cycles: None, touched: None }
    }

    pub(crate) fn compute(&mut self, task: &Task<'_>) -> Result<Vec<u8>, EngineError> {
        task.check()?;
        check_limit("the input", task.input, Avr::MAX_INPUT)?;
        self.write(KEY, task.key);
        self.write(NONCE, task.nonce);
        match self.algorithm.digest_len() {
            Some(length) => self.hash(task.input, length),
            None if self.algorithm.tag_len() > 0 => self.aead(task),
            None => self.blocks(task),
        }
    }

    fn hash(&mut self, input: &[u8], digest_len: usize) -> Result<Vec<u8>, EngineError> {
        self.call(self.function("init")?, &[CONTEXT])?;
        for part in input.chunks(BUFFER_LEN) {
            self.write(BUFFER, part);
            self.call(self.function("update")?, &[CONTEXT, BUFFER, part.len() as u16])?;
        }
        self.call(self.function("final")?, &[CONTEXT, DIGEST])?;
        Ok(self.machine.memory_mut(DIGEST, digest_len).to_vec())
    }

    fn blocks(&mut self, task: &Task<'_>) -> Result<Vec<u8>, EngineError> {
        self.call(self.function("init")?, &[CONTEXT, KEY, NONCE])?;
        self.setup_cycles = Some(self.machine.cycles());
        let function = self.function(direction(task))?;
        let mut output = Vec::with_capacity(task.input.len());
        for block in task.input.chunks(self.algorithm.block_len()) {
            self.write(BUFFER, block);
            self.call(function, &[CONTEXT, BUFFER])?;
            output.extend_from_slice(self.machine.memory_mut(BUFFER, block.len()));
        }
        Ok(output)
    }

    fn aead(&mut self, task: &Task<'_>) -> Result<Vec<u8>, EngineError> {
        let tag_len = self.algorithm.tag_len();
        let length = task.input.len() - if task.decrypt { tag_len } else { 0 };
        let (message, tag) = task.input.split_at(length);
        check_limit("the message", message, Avr::MAX_AEAD_MESSAGE)?;
        self.write(BUFFER, message);
        self.write(DIGEST, tag);
        let arguments = [KEY, NONCE, 0, 0, BUFFER, length as u16, DIGEST];
        let accepted = self.call(self.function(direction(task))?, &arguments)? != 0;
        let mut output = self.machine.memory_mut(BUFFER, length).to_vec();
        if !task.decrypt {
            output.extend_from_slice(self.machine.memory_mut(DIGEST, tag_len));
        } else if !accepted {
            return Err(EngineError::TagMismatch);
        }
        Ok(output)
    }

    fn write(&mut self, address: u16, bytes: &[u8]) {
        self.machine.memory_mut(address, bytes.len()).copy_from_slice(bytes);
    }

    fn function(&self, part: &str) -> Result<&'static Symbol, EngineError> {
        let algorithm = self.algorithm;
        symbol(algorithm, part).ok_or(EngineError::Unsupported { engine: NAME, algorithm })
    }

    /// Returns the function's one-byte result, if it has one.
    fn call(&mut self, function: &Symbol, arguments: &[u16]) -> Result<u8, EngineError> {
        self.machine.enter(function.address, arguments, RETURN);
        let (callers, end) = (self.callers_registers(), self.machine.cycles() + CALL_CYCLES);
        while self.machine.pc() != RETURN {
            let mut cycles = end.saturating_sub(self.machine.cycles());
            if cycles == 0 {
                return Err(failed(format!("{} did not return", function.name)));
            }
            if let Some(touched) = &mut self.touched {
                touched.insert(self.machine.pc());
                touched.extend(self.machine.next_table_read());
                cycles = 1;
            }
            match self.machine.run(cycles) {
                Ok(Stop::CycleCap) => {}
                Ok(stop) => return Err(failed(format!("{} {stop}", function.name))),
                Err(fault) if fault.kind == FaultKind::ProgramAddress(RETURN) => break,
                Err(fault) => return Err(failed(fault.to_string())),
            }
        }
        if callers != self.callers_registers() {
            return Err(failed(format!("{} changed its caller's registers", function.name)));
        }
        Ok(self.machine.registers()[24])
    }

    /// What avr-gcc expects a function to leave as it was: r1 to r17, and Y.
    fn callers_registers(&self) -> Vec<u8> {
        let registers = self.machine.registers();
        [&registers[1..18], &registers[28..30]].concat()
    }
}

fn direction(task: &Task<'_>) -> &'static str {
    if task.decrypt { "decrypt" } else { "encrypt" }
}

fn check_limit(what: &str, bytes: &[u8], limit: usize) -> Result<(), EngineError> {
    let found = bytes.len();
    if found <= limit {
        return Ok(());
    }
    Err(failed(format!("{what} has {found} bytes and the limit is {limit}; use the native engine")))
}

fn failed(reason: String) -> EngineError {
    EngineError::Failed { engine: NAME, reason }
}
