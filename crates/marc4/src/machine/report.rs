//! What a run tells its caller.

use std::fmt;

use crate::instruction::op;
use crate::{Instruction, MAX_CYCLES};

/// What one run used.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Usage {
    pub cycles: u64,
    /// The nibbles of RAM that it read or wrote through X and Y.
    pub variable_nibbles: usize,
    /// The most nibbles on the expression stack.
    pub expression_depth: usize,
    /// The most entries on the return stack.
    pub return_depth: usize,
}

impl Usage {
    /// Variables and both stacks, at four nibbles to a return entry.
    pub fn ram_nibbles(&self) -> usize {
        self.variable_nibbles + self.expression_depth + 4 * self.return_depth
    }
}

/// One executed instruction and the state after it. It prints as a line of a trace, which shows
/// whatever passes through the registers, keys included.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Step {
    pub instruction: Instruction,
    /// Whether it is a call made by an interrupt or by the host, and so not in ROM.
    pub injected: bool,
    /// Machine cycles since reset.
    pub cycles: u64,
    pub registers: Registers,
    /// The port and the nibble, after an `OUT`.
    pub output: Option<(u8, u8)>,
    pub(crate) return_level: u8,
}

impl Step {
    /// Whether it took its next address from the return stack.
    pub(crate) fn returns(&self) -> bool {
        let opcode = self.instruction.opcode;
        matches!(opcode, op::EXIT | op::EXIT_ALIAS | op::TABLE | op::TABLE_ALIAS | op::RTI)
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { cycles, instruction, registers, .. } = self;
        let address =
            if self.injected { "---".into() } else { format!("{:03X}", instruction.address) };
        write!(f, "{cycles:>8}  {address}  {instruction:<10}  {registers}")?;
        self.output.map_or(Ok(()), |(port, nibble)| write!(f, "  port {port:X} <- {nibble:X}"))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Registers {
    /// The address of the next instruction.
    pub pc: u16,
    /// The top of the expression stack.
    pub top: u8,
    /// The address of the second nibble of the expression stack.
    pub sp: u8,
    /// The address of the newest return entry.
    pub rp: u8,
    pub x: u8,
    pub y: u8,
    pub carry: bool,
    pub branch: bool,
    pub interrupts_enabled: bool,
}

impl fmt::Display for Registers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { top, sp, rp, x, y, .. } = self;
        let [c, b, i] = [(self.carry, 'C'), (self.branch, 'B'), (self.interrupts_enabled, 'I')]
            .map(|(set, letter)| if set { letter } else { '-' });
        write!(f, "TOS={top:X} SP={sp:02X} RP={rp:02X} X={x:02X} Y={y:02X} {c}{b}{i}")
    }
}

/// Why a run ended early, or a request to a machine was refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    #[error(
        "stopped at {address:03X}h{} after {cycles} cycles: {fault}",
        word.as_ref().map_or(String::new(), |word| format!(" ({word})"))
    )]
    Stopped {
        fault: Fault,
        address: u16,
        /// The instruction at fault, as a word and an offset, if the program has names.
        word: Option<String>,
        /// Machine cycles since reset.
        cycles: u64,
    },
    #[error("a cap of {cap} cycles is past the limit of {MAX_CYCLES}")]
    CapTooHigh { cap: u64 },
    #[error("the program has no word {name:?} defined with a colon")]
    NoSuchWord { name: String },
    #[error("the program has no variable {name:?}")]
    NoSuchVariable { name: String },
    #[error("there is no port {port}; ports are 0 to 15")]
    NoSuchPort { port: u8 },
    #[error("there is no interrupt {level}; interrupts are 0 to 7")]
    NoSuchInterrupt { level: u8 },
    #[error("the value at position {position} does not fit a nibble (0 to 15)")]
    NotANibble { position: usize },
    #[error("the variable {name:?} holds {size} nibbles, not {given}")]
    TooManyNibbles { name: String, size: usize, given: usize },
}

/// What firmware did to be stopped. A real chip would carry on, and go wrong later.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    #[error(
        "the firmware was still running at the cap of {cap} cycles; end its loop or raise the cap"
    )]
    CycleCap { cap: u64 },
    #[error("the expression stack overflowed its {depth} nibbles; push less or ALLOT more to S0")]
    ExpressionOverflow { depth: u8 },
    #[error("the expression stack is empty; a word takes more than it was given")]
    ExpressionUnderflow,
    #[error("the return stack overflowed its {depth} entries; nest less or ALLOT more to R0")]
    ReturnOverflow { depth: u8 },
    #[error("the return stack is empty; a word takes more from it than it put there")]
    ReturnUnderflow,
    #[error("it goes on to the bad address {address:03X}h, where the ROM holds no instruction")]
    NoCode { address: u16 },
    #[error("it reads the bad address {address:03X}h, where the ROM holds nothing")]
    NoData { address: u16 },
    #[error("interrupt {level} has no routine; define `: INT{level}`")]
    NoInterruptRoutine { level: u8 },
    #[error("{opcode:02X}h is an undefined opcode")]
    UndefinedOpcode { opcode: u8 },
}

impl Fault {
    /// Its kind in a word, such as `stack-overflow`.
    pub fn name(self) -> &'static str {
        match self {
            Self::CycleCap { .. } => "cycle-cap",
            Self::ExpressionOverflow { .. } | Self::ReturnOverflow { .. } => "stack-overflow",
            Self::ExpressionUnderflow | Self::ReturnUnderflow => "stack-underflow",
            Self::NoCode { .. } | Self::NoData { .. } => "bad-address",
            Self::UndefinedOpcode { .. } => "undefined-opcode",
            Self::NoInterruptRoutine { .. } => "fault",
        }
    }
}
