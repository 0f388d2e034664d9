//! The processor. Addresses, bits and timings are those of Atmel's ATmega128 datasheet.
//!
//! Instructions run in a tight loop up to a deadline. Peripherals do nothing in between: they catch
//! up when the firmware touches them, and the deadline is the next cycle at which one could
//! interrupt.

mod alu;
mod eeprom;
mod execute;
mod interrupt;
mod memory;
mod stop;
mod timer;
mod usart;

use std::collections::VecDeque;

use eeprom::Eeprom;
use memory::{DATA_SIZE, RAM_END};
use stop::Trap;
pub use stop::{Fault, FaultKind, Stop};

use crate::image::{Image, RAM_START};
use crate::instruction::{Instruction, Op, Z};

/// An ATmega128 with its firmware, just out of reset until it is [`run`](Self::run).
#[derive(Clone, derive_more::Debug)]
// Shows no memory, which may hold keys.
#[debug("Machine {{ pc: {}, cycles: {cycles}, .. }}", self.pc())]
pub struct Machine {
    image: Image,
    /// The registers, the I/O space and RAM. SREG and SP are kept apart.
    data: [u8; DATA_SIZE],
    /// In words.
    pc: u16,
    sreg: u8,
    sp: u16,
    cycles: u64,
    /// Set to 0 by whatever may bring an interrupt nearer.
    deadline: u64,
    /// SEI and RETI let one more instruction run before an interrupt.
    interrupts_deferred: bool,
    asleep: bool,

    stack_floor: u16,
    lowest_sp: u16,
    /// The half of SP that was written last, while the other has yet to follow.
    sp_half_written: Option<usize>,

    eeprom: Eeprom,
    /// The cycle up to which the timers have counted.
    timers_at: u64,
    /// Where a 16-bit timer's high byte waits, so that both bytes move at once.
    timer_latches: [u8; 4],
    input: VecDeque<u8>,
    output: Vec<u8>,
}

impl Machine {
    /// The most cycles that one run may be given.
    pub const MAX_CYCLES: u64 = 10_000_000_000;
    /// How many bytes of output may pile up before a run stops.
    pub const MAX_OUTPUT: usize = 16 << 20;

    /// A chip with that image. The clock only decides how many cycles an EEPROM write lasts.
    pub fn new(image: &Image, clock_hz: u32) -> Self {
        Self {
            image: image.clone(),
            data: [0; DATA_SIZE],
            pc: 0,
            sreg: 0,
            sp: 0,
            cycles: 0,
            deadline: 0,
            interrupts_deferred: false,
            asleep: false,
            stack_floor: image.variables_end,
            lowest_sp: RAM_END,
            sp_half_written: None,
            eeprom: Eeprom::new(image.eeprom(), clock_hz),
            timers_at: 0,
            timer_latches: [0; 4],
            input: VecDeque::new(),
            output: Vec::new(),
        }
    }

    /// Runs for up to `max_cycles` more, and finishes the instruction that it is then in. So
    /// `run(1)` is a single step.
    pub fn run(&mut self, max_cycles: u64) -> Result<Stop, Fault> {
        if max_cycles > Self::MAX_CYCLES {
            return Err(self.fault(FaultKind::CapTooHigh));
        }
        match self.run_until(self.cycles + max_cycles) {
            Trap::Stop(stop) => Ok(stop),
            Trap::Fault(kind) => Err(self.fault(kind)),
        }
    }

    fn run_until(&mut self, end: u64) -> Trap {
        let image = self.image.clone();
        while self.cycles < end {
            let ran = self.attend_to_interrupts(end).and_then(|()| self.execute_all(&image.code));
            if let Err(trap) = ran {
                return trap;
            }
        }
        Trap::Stop(Stop::CycleCap)
    }

    fn fault(&self, kind: FaultKind) -> Fault {
        let function = self.image.symbol_at(self.pc()).map(|symbol| symbol.name.clone());
        Fault { kind, address: self.pc(), function, cycle: self.cycles }
    }

    /// Queues bytes for the firmware to read from a USART.
    pub fn send_input(&mut self, bytes: &[u8]) {
        self.input.extend(bytes);
    }

    /// What the firmware has written to the USARTs since this was last called.
    pub fn take_output(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.output)
    }

    /// The cycles since reset.
    pub fn cycles(&self) -> u64 {
        self.cycles
    }

    /// The byte address of the next instruction, or of the one at fault.
    pub fn pc(&self) -> u32 {
        2 * u32::from(self.pc)
    }

    /// r0 to r31.
    pub fn registers(&self) -> &[u8] {
        &self.data[..32]
    }

    /// The 4 KiB of RAM. The first byte has the address 0x100.
    pub fn ram(&self) -> &[u8] {
        &self.data[RAM_START.into()..]
    }

    /// The 4 KiB of EEPROM, with any write that is under way already done.
    pub fn eeprom(&self) -> &[u8] {
        &self.eeprom.bytes
    }

    /// The most bytes that the stack has held, counted from the end of RAM.
    pub fn stack_depth(&self) -> usize {
        (RAM_END - self.lowest_sp).into()
    }

    /// Sets the lowest address that the stack may take. It starts as the end of the static
    /// variables; firmware that keeps its tasks' stacks among those needs 0x100.
    pub fn set_stack_floor(&mut self, address: u16) {
        self.stack_floor = address.max(RAM_START);
    }

    pub(crate) fn memory_mut(&mut self, address: u16, length: usize) -> &mut [u8] {
        &mut self.data[address.into()..][..length]
    }

    /// Does a CALL, with an empty stack and the arguments where avr-gcc puts them. The function
    /// returns to `back`.
    pub(crate) fn enter(&mut self, function: u32, arguments: &[u16], back: u32) {
        for (register, &argument) in (8..=24).rev().step_by(2).zip(arguments) {
            self.set_pair(register, argument);
        }
        let back = (back / 2) as u16;
        self.memory_mut(RAM_END - 1, 2).copy_from_slice(&back.to_be_bytes());
        self.sp = RAM_END - 2;
        self.lowest_sp = self.lowest_sp.min(self.sp);
        self.pc = (function / 2) as u16;
        self.cycles += 4;
    }

    /// The byte of flash that the next instruction reads, if it is an LPM.
    pub(crate) fn next_table_read(&self) -> Option<u32> {
        let Instruction { op, .. } = self.image.code.get(usize::from(self.pc))?;
        matches!(op, Op::Lpm | Op::LpmUp).then(|| self.pair(Z).into())
    }
}

/// A mask with one bit set.
const fn bit(number: u8) -> u8 {
    1 << (number % 8)
}
