use std::fmt;

/// Why a run ended, when the firmware did nothing wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, derive_more::Display)]
#[non_exhaustive]
pub enum Stop {
    /// It slept or jumped to itself with interrupts off, as it does when `main` returns.
    #[display("halted")]
    Halted,
    /// It waits for an interrupt that only more input could raise.
    #[display("waiting for an interrupt")]
    Waiting,
    /// It ran a BREAK instruction. Another run goes on from there.
    #[display("stopped at a BREAK instruction")]
    Break,
    #[display("still running at the cycle cap")]
    CycleCap,
    /// Its output has reached [`Machine::MAX_OUTPUT`](super::Machine::MAX_OUTPUT). Take that and
    /// run again.
    #[display("stopped with 16 MiB of output")]
    OutputFull,
}

/// Something wrong that ended a run, and where.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct Fault {
    pub kind: FaultKind,
    /// The instruction's byte address in flash.
    pub address: u32,
    /// The function that it is in, if the image names one.
    pub function: Option<String>,
    /// The cycles since reset.
    pub cycle: u64,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if matches!(self.kind, FaultKind::CapTooHigh) {
            return self.kind.fmt(f);
        }
        write!(f, "at 0x{:05X}", self.address)?;
        if let Some(function) = &self.function {
            write!(f, " in {function}")?;
        }
        write!(f, ", cycle {}: {}", self.cycle, self.kind)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FaultKind {
    #[error(
        "stack overflow: the stack would reach 0x{reached:04X}, but free RAM starts at 0x{floor:04X}"
    )]
    StackOverflow { reached: u16, floor: u16 },
    /// The stack was used while its pointer was still 0, as it is after a reset.
    #[error("the stack pointer is 0; set SPH and SPL before the first call or push")]
    NoStack,
    #[error("stack underflow: a pop or return goes past the end of RAM")]
    StackUnderflow,
    #[error("bad address: 0x{0:04X} is past the end of RAM at 0x10FF")]
    DataAddress(u16),
    #[error("bad address: execution goes on at 0x{0:05X}, past the end of the program")]
    ProgramAddress(u32),
    /// The word is no instruction of the ATmega128. Unprogrammed flash reads 0xFFFF.
    #[error("undefined opcode: 0x{0:04X} is no ATmega128 instruction")]
    UndefinedOpcode(u16),
    #[error("SPM writes to flash, which is not simulated")]
    SelfProgramming,
    #[error("the cycle cap is over the limit of 10,000,000,000; give a lower one")]
    CapTooHigh,
}

/// What breaks off the fetching of instructions.
#[derive(Debug, Clone, Copy, derive_more::From)]
pub(super) enum Trap {
    Stop(Stop),
    Fault(FaultKind),
}

impl FaultKind {
    /// Its kind in a word, such as `stack-overflow`.
    pub fn name(self) -> &'static str {
        match self {
            Self::StackOverflow { .. } | Self::NoStack => "stack-overflow",
            Self::StackUnderflow => "stack-underflow",
            Self::DataAddress(_) | Self::ProgramAddress(_) => "bad-address",
            Self::UndefinedOpcode(_) => "undefined-opcode",
            Self::SelfProgramming | Self::CapTooHigh => "fault",
        }
    }
}
