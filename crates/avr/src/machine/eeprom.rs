use super::{Machine, bit};
use crate::image::{EEPROM_SIZE, ERASED};

pub(super) const EECR: usize = 0x3C;
const EEDR: usize = 0x3D;
pub(super) const EEAR: usize = 0x3E;

const EERE: u8 = bit(0);
const EEWE: u8 = bit(1);
const EEMWE: u8 = bit(2);
const EERIE: u8 = bit(3);

/// A write is timed by a 1 MHz oscillator of its own, whatever the processor's clock.
const WRITE_MICROSECONDS: u64 = 8448;
/// How long EEMWE stays set, in cycles.
const UNLOCKED_CYCLES: u64 = 4;
const READ_STALL_CYCLES: u64 = 4;
const WRITE_STALL_CYCLES: u64 = 2;

#[derive(Clone)]
pub(super) struct Eeprom {
    pub(super) bytes: Box<[u8]>,
    write_cycles: u64,
    unlocked_until: u64,
    busy_until: u64,
}

impl Eeprom {
    pub(super) fn new(contents: &[u8], clock_hz: u32) -> Self {
        let mut bytes = vec![ERASED; EEPROM_SIZE].into_boxed_slice();
        bytes[..contents.len()].copy_from_slice(contents);
        let write_cycles = (WRITE_MICROSECONDS * u64::from(clock_hz)).div_ceil(1_000_000);
        Self { bytes, write_cycles, unlocked_until: 0, busy_until: 0 }
    }
}

impl Machine {
    pub(super) fn eeprom_control(&self) -> u8 {
        let until = |cycle, flag| if self.cycles < cycle { flag } else { 0 };
        self.data[EECR]
            | until(self.eeprom.busy_until, EEWE)
            | until(self.eeprom.unlocked_until, EEMWE)
    }

    pub(super) fn write_eeprom_control(&mut self, value: u8) {
        let before = self.eeprom_control();
        let cell = usize::from(self.word_at(EEAR)) % EEPROM_SIZE;
        self.data[EECR] = value & EERIE;
        self.deadline = 0;
        if before & EEWE != 0 {
            return;
        }
        if value & EEWE != 0 && before & EEMWE != 0 {
            self.eeprom.bytes[cell] = self.data[EEDR];
            self.eeprom.busy_until = self.cycles + self.eeprom.write_cycles;
            self.eeprom.unlocked_until = 0;
            self.cycles += WRITE_STALL_CYCLES;
        } else if value & EERE != 0 {
            self.data[EEDR] = self.eeprom.bytes[cell];
            self.cycles += READ_STALL_CYCLES;
        } else if value & EEMWE != 0 && before & EEMWE == 0 {
            // From the end of the instruction that is writing it.
            self.eeprom.unlocked_until = self.cycles + 1 + UNLOCKED_CYCLES;
        }
    }

    /// The address cannot change during a write.
    pub(super) fn write_eeprom_address(&mut self, half: usize, value: u8) {
        if self.eeprom_control() & EEWE == 0 {
            self.data[half] = if half == EEAR { value } else { value & 0x0F };
        }
    }

    /// The cycle from which EEPROM asks for its interrupt, if that is enabled.
    pub(super) fn eeprom_interrupt_from(&self) -> Option<u64> {
        (self.data[EECR] & EERIE != 0).then_some(self.eeprom.busy_until)
    }
}
