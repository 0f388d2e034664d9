//! The data space: registers, I/O registers, RAM and the stack.

use super::alu::INTERRUPTS;
use super::eeprom::{EEAR, EECR};
use super::{FaultKind, Machine, Trap, timer, usart};
use crate::image::RAM_START;

pub(super) const IO_START: usize = 0x20;
pub(super) const RAM_END: u16 = 0x10FF;
pub(super) const DATA_SIZE: usize = RAM_END as usize + 1;

pub(super) const RAMPZ: usize = 0x5B;
const SPL: usize = 0x5D;
const SPH: usize = 0x5E;
const SREG: usize = 0x5F;

impl Machine {
    #[inline(always)]
    pub(super) fn register(&self, number: u8) -> u8 {
        self.data[number as usize % 32]
    }

    #[inline(always)]
    pub(super) fn pair(&self, low: u8) -> u16 {
        self.word_at(low as usize % 32)
    }

    #[inline(always)]
    pub(super) fn set_pair(&mut self, low: u8, value: u16) {
        let at = low as usize % 32;
        [self.data[at], self.data[at + 1]] = value.to_le_bytes();
    }

    #[inline(always)]
    pub(super) fn word_at(&self, address: usize) -> u16 {
        self.data[address] as u16 | (self.data[address + 1] as u16) << 8
    }

    /// A read by LD or LDS, with its extra cycle.
    #[inline(always)]
    pub(super) fn load(&mut self, address: u16) -> Result<u8, Trap> {
        let value = match address {
            RAM_START..=RAM_END => self.data[address as usize],
            ..RAM_START => self.read_io(address.into()),
            _ => return Err(FaultKind::DataAddress(address).into()),
        };
        self.cycles += 1;
        Ok(value)
    }

    /// A write by ST or STS, with its extra cycle.
    #[inline(always)]
    pub(super) fn store(&mut self, address: u16, value: u8) -> Result<(), Trap> {
        match address {
            RAM_START..=RAM_END => self.data[address as usize] = value,
            ..RAM_START => self.write_io(address.into(), value)?,
            _ => return Err(FaultKind::DataAddress(address).into()),
        }
        self.cycles += 1;
        Ok(())
    }

    /// A register that nothing simulates holds what was last written to it.
    pub(super) fn read_io(&mut self, address: usize) -> u8 {
        match address {
            SREG => self.sreg,
            SPL => self.sp as u8,
            SPH => (self.sp >> 8) as u8,
            EECR => self.eeprom_control(),
            _ if timer::owns(address) => self.read_timer(address),
            _ if usart::owns(address) => self.read_usart(address),
            _ => self.data[address],
        }
    }

    pub(super) fn write_io(&mut self, address: usize, value: u8) -> Result<(), Trap> {
        match address {
            SREG => self.write_sreg(value),
            SPL | SPH => self.write_sp(address, value)?,
            RAMPZ => self.data[RAMPZ] = value & 1,
            EECR => self.write_eeprom_control(value),
            _ if address & !1 == EEAR => self.write_eeprom_address(address, value),
            _ if timer::owns(address) => self.write_timer(address, value),
            _ if usart::owns(address) => self.write_usart(address, value)?,
            _ => self.data[address] = value,
        }
        Ok(())
    }

    pub(super) fn write_sreg(&mut self, value: u8) {
        if value & !self.sreg & INTERRUPTS != 0 {
            self.interrupts_deferred = true;
            self.deadline = 0;
        }
        self.sreg = value;
    }

    /// Between the writes of its two halves SP is anywhere, so only the second is judged.
    fn write_sp(&mut self, half: usize, value: u8) -> Result<(), FaultKind> {
        let mut bytes = self.sp.to_le_bytes();
        bytes[half - SPL] = value;
        self.sp = u16::from_le_bytes(bytes);
        match self.sp_half_written.take() {
            Some(first) if first != half => self.claim_stack(self.sp.saturating_add(1)),
            _ => {
                self.sp_half_written = Some(half);
                Ok(())
            }
        }
    }

    /// Notes that the stack reaches down to an address.
    #[inline(always)]
    fn claim_stack(&mut self, reached: u16) -> Result<(), FaultKind> {
        if reached < self.stack_floor {
            return Err(match reached {
                0 => FaultKind::NoStack,
                _ => FaultKind::StackOverflow { reached, floor: self.stack_floor },
            });
        }
        self.lowest_sp = self.lowest_sp.min(reached - 1);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn push(&mut self, value: u8) -> Result<(), FaultKind> {
        self.claim_stack(self.sp)?;
        *self.data.get_mut(self.sp as usize).ok_or(FaultKind::DataAddress(self.sp))? = value;
        self.sp -= 1;
        self.sp_half_written = None;
        Ok(())
    }

    #[inline(always)]
    pub(super) fn push_address(&mut self, address: u16) -> Result<(), FaultKind> {
        self.push(address as u8)?;
        self.push((address >> 8) as u8)
    }

    #[inline(always)]
    pub(super) fn pop(&mut self) -> Result<u8, FaultKind> {
        match self.sp {
            0 => return Err(FaultKind::NoStack),
            RAM_END.. => return Err(FaultKind::StackUnderflow),
            _ => self.sp += 1,
        }
        Ok(self.data[self.sp as usize])
    }
}
