//! Atmel's 4-bit MARC4: a cycle-counting simulator, a qForth compiler, and cipher firmware.
//!
//! Source becomes a [`Program`], which a [`Machine`] runs. Each [`Step`] of a run prints as a line
//! of a trace, and a [`Profile`] sums steps by word.
//!
//! ```
//! use tagvouch_marc4::{Machine, Program};
//!
//! let program = Program::compile("sum.scr", ": Sum  0  4 #DO I + #LOOP ;")?;
//! let mut machine = Machine::new(&program);
//! let usage = machine.call("Sum", 1000)?;
//! assert_eq!((machine.stack(), usage.cycles), (vec![10], 33));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Firmware`] is the Hummingbird and PRESENT code that comes with the crate, and [`Marc4`] is
//! the [`Engine`](tagvouch_crypto::Engine) that runs it.
//!
//! "Cycles" are always machine cycles, each of [`CLOCKS_PER_CYCLE`] system clocks. "The guide" is
//! Atmel's MARC4 Programmer's Guide (4747A).

mod compiler;
mod engine;
mod firmware;
mod instruction;
mod machine;
mod measure;
mod profile;
mod program;

pub use compiler::BuildError;
pub use engine::Marc4;
pub use firmware::{Firmware, Routine};
pub use instruction::Instruction;
pub use machine::{Fault, Machine, Registers, RunError, Step, Usage};
pub use measure::Measurement;
pub use profile::{Profile, WordProfile};
pub use program::{Line, Program, Symbol, SymbolKind};

/// System clocks in one machine cycle.
pub const CLOCKS_PER_CYCLE: u64 = 2;
/// The most machine cycles that one run may be allowed.
pub const MAX_CYCLES: u64 = 10_000_000_000;
pub const ROM_BYTES: usize = 4096;
pub const RAM_NIBBLES: usize = 256;
