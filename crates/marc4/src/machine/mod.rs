//! The processor core, from section 1 of the guide.

mod execute;
mod report;
mod stack;

use std::collections::VecDeque;

use zeroize::Zeroize;

pub use report::{Fault, Registers, RunError, Step, Usage};
use stack::Stack;

use crate::instruction::op;
use crate::{Instruction, MAX_CYCLES, Program, RAM_NIBBLES, SymbolKind};

/// Where reset leads.
pub(crate) const RESET_VECTOR: u16 = 0x008;
/// Where each interrupt leads, the least urgent first.
pub(crate) const INTERRUPT_VECTORS: [u16; 8] =
    [0x040, 0x080, 0x0C0, 0x100, 0x140, 0x180, 0x1C0, 0x1E0];

/// A MARC4 core with its RAM, 16 ports and interrupt controller. RAM is wiped on drop.
///
/// Use [`run`](Self::run) to start from reset, or [`call`](Self::call) for one word on its own.
#[derive(Clone)]
pub struct Machine<'a> {
    program: &'a Program,
    pc: u16,
    top: u8,
    expression: Stack,
    returns: Stack,
    /// X and Y.
    index: [u8; 2],
    carry: bool,
    branch: bool,
    interrupts_enabled: bool,
    pending: u8,
    /// `pending` as it was one instruction ago, which is what the core acts on.
    signalled: u8,
    active: u8,
    asleep: bool,
    ram: [u8; RAM_NIBBLES],
    /// The nibbles that X and Y have reached in this run.
    touched: [bool; RAM_NIBBLES],
    inputs: [VecDeque<u8>; 16],
    outputs: [u8; 16],
    cycles: u64,
}

impl<'a> Machine<'a> {
    /// A machine just after reset, with zeros in RAM and both stacks empty.
    pub fn new(program: &'a Program) -> Self {
        Self {
            program,
            pc: RESET_VECTOR,
            top: 0,
            expression: Stack::expression(program.symbol("S0")),
            returns: Stack::returns(program.symbol("R0")),
            index: [0; 2],
            carry: false,
            branch: false,
            interrupts_enabled: false,
            pending: 0,
            signalled: 0,
            active: 0,
            asleep: false,
            ram: [0; RAM_NIBBLES],
            touched: [false; RAM_NIBBLES],
            inputs: Default::default(),
            outputs: [0; 16],
            cycles: 0,
        }
    }

    /// Runs until the chip sleeps, for at most `cap` cycles. It can go on afterwards: from sleep
    /// once an [`interrupt`](Self::interrupt) is raised, and from [`Fault::CycleCap`] at once.
    pub fn run(&mut self, cap: u64) -> Result<Usage, RunError> {
        self.trace(None, cap, |_| ())
    }

    /// Calls one word and runs until it returns or the chip sleeps, for at most `cap` cycles.
    /// The cycles include a three-cycle `CALL` and the word's `EXIT`.
    pub fn call(&mut self, word: &str, cap: u64) -> Result<Usage, RunError> {
        self.trace(Some(word), cap, |_| ())
    }

    /// [`call`](Self::call), or without a word [`run`](Self::run), showing each step to `watch`.
    pub fn trace(
        &mut self,
        word: Option<&str>,
        cap: u64,
        mut watch: impl FnMut(&Step),
    ) -> Result<Usage, RunError> {
        if cap > MAX_CYCLES {
            return Err(RunError::CapTooHigh { cap });
        }
        let mut entry = word.map(|word| self.call_to(word)).transpose()?;
        if word.is_some() && self.returns.level() == 0 {
            // The slot above the sleep loop keeps nothing, so the call must land above it.
            self.returns.grow();
        }
        let (start, outer_level) = (self.cycles, self.returns.level());
        self.touched = [false; RAM_NIBBLES];
        self.expression.forget_deepest();
        self.returns.forget_deepest();
        self.asleep &= word.is_none();
        let mut previous = self.pc;
        while !self.asleep {
            let address = self.pc;
            let step = self.step(entry.take(), self.cycles - start, cap).map_err(|fault| {
                // Unused ROM has no name; the instruction that led there is the one to mend.
                let strayed = matches!(fault, Fault::NoCode { .. });
                self.stopped(fault, if strayed { previous } else { address })
            })?;
            previous = address;
            watch(&step);
            if word.is_some() && step.returns() && self.returns.level() <= outer_level {
                break;
            }
        }
        Ok(Usage {
            cycles: self.cycles - start,
            variable_nibbles: self.touched.iter().filter(|&&touched| touched).count(),
            expression_depth: self.expression.deepest(),
            return_depth: self.returns.deepest(),
        })
    }

    /// Raises interrupt `level`, from 0 to the most urgent, 7, and wakes the chip.
    pub fn interrupt(&mut self, level: u8) -> Result<(), RunError> {
        self.pending |=
            1_u8.checked_shl(level.into()).ok_or(RunError::NoSuchInterrupt { level })?;
        self.asleep = false;
        Ok(())
    }

    /// Sets what `IN` reads from a port, one nibble each time. The last one stays on the port.
    pub fn feed(&mut self, port: u8, nibbles: &[u8]) -> Result<(), RunError> {
        check_nibbles(nibbles)?;
        let queue = self.inputs.get_mut(usize::from(port)).ok_or(RunError::NoSuchPort { port })?;
        *queue = nibbles.iter().copied().collect();
        Ok(())
    }

    /// What `OUT` last wrote to each port. A [`Step`] shows each write.
    pub fn outputs(&self) -> [u8; 16] {
        self.outputs
    }

    /// Writes nibbles to a variable, from its start.
    pub fn write(&mut self, variable: &str, nibbles: &[u8]) -> Result<(), RunError> {
        check_nibbles(nibbles)?;
        let cells = self.cells(variable)?;
        if nibbles.len() > cells.len() {
            let (name, size, given) = (variable.into(), cells.len(), nibbles.len());
            return Err(RunError::TooManyNibbles { name, size, given });
        }
        self.ram[cells][..nibbles.len()].copy_from_slice(nibbles);
        Ok(())
    }

    /// The nibbles of a variable.
    pub fn read(&self, variable: &str) -> Result<&[u8], RunError> {
        Ok(&self.ram[self.cells(variable)?])
    }

    /// All of RAM, one nibble to a byte.
    pub fn ram(&self) -> &[u8; RAM_NIBBLES] {
        &self.ram
    }

    /// Pushes arguments for a word, the last on top.
    pub fn push(&mut self, nibbles: &[u8]) -> Result<(), RunError> {
        check_nibbles(nibbles)?;
        let pushed = nibbles.iter().try_for_each(|&nibble| self.push_nibble(nibble));
        pushed.map_err(|fault| self.stopped(fault, self.pc))
    }

    /// The expression stack, top last.
    pub fn stack(&self) -> Vec<u8> {
        let depth = self.expression.depth();
        let below_top = (1..depth).rev().map(|down| self.expression.pointer.wrapping_sub(down - 1));
        let below_top = below_top.map(|address| self.ram[usize::from(address)]);
        below_top.chain((depth > 0).then_some(self.top)).collect()
    }

    #[inline]
    pub fn registers(&self) -> Registers {
        Registers {
            pc: self.pc,
            top: self.top,
            sp: self.expression.pointer,
            rp: self.returns.pointer,
            x: self.index[0],
            y: self.index[1],
            carry: self.carry,
            branch: self.branch,
            interrupts_enabled: self.interrupts_enabled,
        }
    }

    /// Machine cycles since reset. The clock stops during sleep.
    pub fn cycles(&self) -> u64 {
        self.cycles
    }

    /// Whether the chip waits for an interrupt.
    pub fn is_asleep(&self) -> bool {
        self.asleep
    }

    /// Executes one instruction: the given call, an interrupt's short call, or the next in ROM.
    #[inline]
    fn step(&mut self, call: Option<Instruction>, spent: u64, cap: u64) -> Result<Step, Fault> {
        let interrupt = self.due_interrupt().filter(|_| call.is_none());
        let injected = call.or(interrupt.map(|level| self.call_to_routine(level)).transpose()?);
        let instruction = injected.or_else(|| self.program.instruction(self.pc));
        let instruction = instruction.ok_or(Fault::NoCode { address: self.pc })?;
        let cycles = u64::from(instruction.cycles());
        if spent + cycles > cap {
            return Err(Fault::CycleCap { cap });
        }
        if injected.is_none() {
            self.pc += instruction.size();
        }
        self.signalled = self.pending;
        self.active |= interrupt.map_or(0, |level| 1 << level);
        let port = self.top;
        self.execute(instruction)?;
        self.cycles += cycles;
        Ok(Step {
            instruction,
            injected: injected.is_some(),
            cycles: self.cycles,
            registers: self.registers(),
            output: (instruction.opcode == op::OUT)
                .then(|| (port, self.outputs[usize::from(port)])),
            return_level: self.returns.level(),
        })
    }

    #[inline]
    fn due_interrupt(&self) -> Option<u8> {
        let level = (self.signalled & self.pending).checked_ilog2()?;
        (self.interrupts_enabled && self.active >> level == 0).then_some(level as u8)
    }

    fn call_to_routine(&self, level: u8) -> Result<Instruction, Fault> {
        let has_names = !self.program.symbols().is_empty();
        if has_names && self.program.symbol(&format!("INT{level}")).is_none() {
            return Err(Fault::NoInterruptRoutine { level });
        }
        let slot = INTERRUPT_VECTORS[usize::from(level)] >> 3;
        Ok(Instruction::decode(self.pc, op::SCALL | slot as u8, 0))
    }

    fn call_to(&self, word: &str) -> Result<Instruction, RunError> {
        let symbol = self.program.symbol(word).filter(|symbol| symbol.kind == SymbolKind::Word);
        let symbol = symbol.ok_or_else(|| RunError::NoSuchWord { name: word.into() })?;
        let [page, offset] = symbol.address.to_be_bytes();
        Ok(Instruction::decode(self.pc, op::CALL | page, offset))
    }

    fn cells(&self, name: &str) -> Result<std::ops::Range<usize>, RunError> {
        let symbol = self.program.symbol(name).filter(|symbol| symbol.kind == SymbolKind::Variable);
        let symbol = symbol.ok_or_else(|| RunError::NoSuchVariable { name: name.into() })?;
        Ok(usize::from(symbol.address)..usize::from(symbol.address + symbol.size))
    }

    fn stopped(&self, fault: Fault, address: u16) -> RunError {
        let word = self.program.symbol_at(address).map(|symbol| symbol.at(address));
        RunError::Stopped { fault, address, word, cycles: self.cycles }
    }
}

impl Drop for Machine<'_> {
    fn drop(&mut self) {
        self.ram.zeroize();
    }
}

fn check_nibbles(values: &[u8]) -> Result<(), RunError> {
    match values.iter().position(|&value| value > 0xF) {
        Some(index) => Err(RunError::NotANibble { position: index + 1 }),
        None => Ok(()),
    }
}
