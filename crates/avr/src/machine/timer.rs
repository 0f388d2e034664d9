//! The four timers, counting up from the system clock in normal or clear-on-compare mode.

use super::{Machine, bit};

const TIFR: usize = 0x56;
const ETIFR: usize = 0x7C;

struct Timer {
    /// TCCRn or TCCRnB, which selects the clock and clear-on-compare.
    control: usize,
    counter: usize,
    max: u16,
    /// For each clock selection, the cycles in a tick; 0 if it does not count.
    prescalers: [u16; 8],
    overflow: Flag,
    /// Each compare register and its flag. The first can clear the counter.
    compares: &'static [(usize, Flag)],
}

/// A bit of TIFR or ETIFR. The same bit of the next register enables its interrupt.
#[derive(Clone, Copy)]
struct Flag {
    register: usize,
    mask: u8,
    vector: u8,
}

const fn flag(register: usize, number: u8, vector: u8) -> Flag {
    Flag { register, mask: bit(number), vector }
}

/// The last two selections are a pin, which never moves.
const PRESCALERS: [u16; 8] = [0, 1, 8, 64, 256, 1024, 0, 0];

const TIMERS: [Timer; 4] = [
    Timer {
        control: 0x53,
        counter: 0x52,
        max: 0xFF,
        prescalers: [0, 1, 8, 32, 64, 128, 256, 1024],
        overflow: flag(TIFR, 0, 16),
        compares: &[(0x51, flag(TIFR, 1, 15))],
    },
    Timer {
        control: 0x4E,
        counter: 0x4C,
        max: 0xFFFF,
        prescalers: PRESCALERS,
        overflow: flag(TIFR, 2, 14),
        compares: &[
            (0x4A, flag(TIFR, 4, 12)),
            (0x48, flag(TIFR, 3, 13)),
            (0x78, flag(ETIFR, 0, 24)),
        ],
    },
    Timer {
        control: 0x45,
        counter: 0x44,
        max: 0xFF,
        prescalers: PRESCALERS,
        overflow: flag(TIFR, 6, 10),
        compares: &[(0x43, flag(TIFR, 7, 9))],
    },
    Timer {
        control: 0x8A,
        counter: 0x88,
        max: 0xFFFF,
        prescalers: PRESCALERS,
        overflow: flag(ETIFR, 2, 29),
        compares: &[
            (0x86, flag(ETIFR, 4, 26)),
            (0x84, flag(ETIFR, 3, 27)),
            (0x82, flag(ETIFR, 1, 28)),
        ],
    },
];

pub(super) fn owns(address: usize) -> bool {
    matches!(address, 0x43..=0x45 | 0x48..=0x4F | 0x51..=0x53 | 0x56 | 0x57 | 0x78..=0x8B)
}

impl Timer {
    fn flags(&self) -> impl Iterator<Item = Flag> {
        self.compares.iter().map(|&(_, flag)| flag).chain([self.overflow])
    }

    fn is_wide(&self) -> bool {
        self.max > 0xFF
    }

    fn value(&self, machine: &Machine, register: usize) -> u64 {
        (machine.word_at(register) & self.max).into()
    }

    fn prescaler(&self, machine: &Machine) -> Option<u64> {
        let prescaler = self.prescalers[usize::from(machine.data[self.control] % 8)];
        (prescaler > 0).then_some(prescaler.into())
    }

    /// The value after which a counter now at `count` goes back to 0.
    fn top(&self, machine: &Machine, count: u64) -> u64 {
        let control = machine.data[self.control];
        let clears = if self.is_wide() {
            control & 0x18 == 0x08 && machine.data[self.control + 1] & 0x03 == 0
        } else {
            control & 0x48 == 0x08
        };
        let compare = self.value(machine, self.compares[0].0);
        if clears && count <= compare { compare } else { self.max.into() }
    }

    /// A flag is raised by the tick on which the counter leaves the matching value.
    fn advance(&self, machine: &mut Machine, mut ticks: u64) {
        let mut count = self.value(machine, self.counter);
        while ticks > 0 {
            let top = self.top(machine, count);
            let passed = count..(count + ticks).min(top + 1);
            let compares = self.compares.iter().map(|&(register, flag)| (Some(register), flag));
            for (register, flag) in compares.chain([(None, self.overflow)]) {
                let value = register.map_or(self.max.into(), |at| self.value(machine, at));
                if passed.contains(&value) {
                    machine.data[flag.register] |= flag.mask;
                }
            }
            ticks -= passed.end - count;
            if count == 0 {
                // Further whole periods would raise only the same flags.
                ticks %= top + 1;
            }
            count = passed.end % (top + 1);
        }
        machine.data[self.counter] = count as u8;
        if self.is_wide() {
            machine.data[self.counter + 1] = (count >> 8) as u8;
        }
    }

    /// The cycle at which it may next raise a flag, if that could interrupt.
    fn next_event(&self, machine: &Machine) -> Option<u64> {
        let prescaler = self.prescaler(machine)?;
        self.flags().find(|flag| machine.data[flag.register + 1] & flag.mask != 0)?;
        let count = self.value(machine, self.counter);
        let compares = self.compares.iter().map(|&(register, _)| self.value(machine, register));
        let next =
            compares.filter(|&value| value >= count).fold(self.top(machine, count), u64::min);
        Some((machine.timers_at / prescaler + next - count + 1) * prescaler)
    }
}

impl Machine {
    /// Brings the counters and their flags up to the present cycle.
    pub(super) fn advance_timers(&mut self) {
        for timer in &TIMERS {
            if let Some(prescaler) = timer.prescaler(self) {
                timer.advance(self, self.cycles / prescaler - self.timers_at / prescaler);
            }
        }
        self.timers_at = self.cycles;
    }

    pub(super) fn read_timer(&mut self, address: usize) -> u8 {
        self.advance_timers();
        match wide_counter(address) {
            Some(timer) if address % 2 == 1 => return self.timer_latches[timer],
            Some(timer) => self.timer_latches[timer] = self.data[address + 1],
            None => {}
        }
        self.data[address]
    }

    pub(super) fn write_timer(&mut self, address: usize, value: u8) {
        self.advance_timers();
        self.deadline = 0;
        match wide_counter(address) {
            Some(timer) if address % 2 == 1 => self.timer_latches[timer] = value,
            Some(timer) => {
                self.data[address] = value;
                self.data[address + 1] = self.timer_latches[timer];
            }
            None if matches!(address, TIFR | ETIFR) => self.data[address] &= !value,
            None => self.data[address] = value,
        }
    }

    pub(super) fn next_timer_event(&self) -> Option<u64> {
        TIMERS.iter().filter_map(|timer| timer.next_event(self)).min()
    }

    /// The most urgent vector that a timer asks for.
    pub(super) fn timer_interrupt(&self) -> Option<u8> {
        let raised = |register| self.data[register] & self.data[register + 1];
        if raised(TIFR) | raised(ETIFR) == 0 {
            return None;
        }
        let flags = TIMERS.iter().flat_map(Timer::flags);
        flags.filter(|flag| raised(flag.register) & flag.mask != 0).map(|flag| flag.vector).min()
    }

    pub(super) fn acknowledge_timer(&mut self, vector: u8) {
        for flag in TIMERS.iter().flat_map(Timer::flags).filter(|flag| flag.vector == vector) {
            self.data[flag.register] &= !flag.mask;
        }
    }
}

/// The 16-bit timer whose counter has a byte at this address.
fn wide_counter(address: usize) -> Option<usize> {
    TIMERS.iter().position(|timer| timer.is_wide() && timer.counter == address & !1)
}
