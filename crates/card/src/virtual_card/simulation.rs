//! What every virtual chip has around it: memory, a clock, and a reader with key slots.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::time::Duration;

use super::Tear;
use crate::classic::{KeyType, SectorKey};
use crate::family::Chip;
use crate::{BLOCK, Dialect, Dump};

/// The data of an answer, or the status word of a refusal.
pub(crate) type Reply = Result<Vec<u8>, Status>;
type Status = [u8; 2];

pub(crate) const REFUSED: Status = [0x63, 0];
pub(crate) const WRONG_LENGTH: Status = [0x67, 0];
pub(crate) const UNSUPPORTED: Status = [0x6A, 0x81];

// The typical times in NXP's MF1S50yyX/V1 data sheet. An NTAG is given the same.
const SELECT: Duration = Duration::from_micros(2500);
const SELECT_LONG_UID: Duration = Duration::from_micros(3500);
const AUTHENTICATE: Duration = Duration::from_micros(2000);
const READ: Duration = Duration::from_micros(2500);
const WRITE: Duration = Duration::from_micros(5500);
/// A byte and its parity bit at 106 kbit/s.
const BYTE: Duration = Duration::from_micros(85);
/// Assumed: a frame's CRC and guard times each way, and the chip's work on it.
const FRAME: Duration = Duration::from_micros(1500);

/// A storage-card command of PC/SC part 3 that reaches the chip.
pub(crate) enum Command<'a> {
    Authenticate { unit: usize, which: KeyType, key: SectorKey },
    Read { unit: usize, length: usize },
    Write { unit: usize, data: &'a [u8] },
}

#[derive(Debug)]
pub(crate) struct Simulation {
    pub(crate) dialect: Dialect,
    pub(crate) dump: Dump,
    pub(super) time: Duration,
    pub(super) slots: HashMap<u8, SectorKey>,
    /// Set if the card leaves during the APDU that is under way.
    pub(crate) tear: Option<Tear>,
    pub(super) is_transparent: bool,
    /// What the chip is to draw in place of random numbers, to replay a recorded session.
    pub(crate) scripted: VecDeque<Vec<u8>>,
    halted: bool,
}

impl Simulation {
    pub(crate) fn new(dump: Dump, dialect: Dialect) -> Self {
        let (time, slots, scripted) = Default::default();
        Self {
            dialect,
            dump,
            time,
            slots,
            tear: None,
            is_transparent: false,
            scripted,
            halted: false,
        }
    }

    pub(super) fn select(&mut self) {
        let is_long = self.dump.uid().is_some_and(|uid| uid.len() > 4);
        self.time += if is_long { SELECT_LONG_UID } else { SELECT };
        self.halted = false;
    }

    pub(super) fn load_key(&mut self, p1: u8, p2: u8, key: &[u8]) -> Reply {
        let key = SectorKey(key.try_into().map_err(|_| WRONG_LENGTH)?);
        let place = if self.dialect == Dialect::Identiv { [p1, p2] } else { [p1, p2 & !1] };
        if KeyType::BOTH.iter().all(|which| self.dialect.key_slot(which.code()) != place) {
            return Err(REFUSED);
        }
        self.slots.insert(p2, key);
        Ok(Vec::new())
    }

    pub(crate) fn decode<'a>(&self, apdu: &'a [u8]) -> Result<Command<'a>, Status> {
        match *apdu {
            [0xFF, 0x86, 0, 0, 5, 1, 0, unit, code, number]
            | [0xFF, 0x88, 0, unit, code, number] => {
                let which = KeyType::BOTH.into_iter().find(|which| which.code() == code);
                let slot = match (self.dialect, number) {
                    (Dialect::Identiv, 1) => code,
                    (Dialect::Identiv, _) | (_, 2..) => return Err(REFUSED),
                    _ => number,
                };
                let key = self.slots.get(&slot).cloned().unwrap_or(SectorKey::FACTORY);
                Ok(Command::Authenticate { unit: unit.into(), which: which.ok_or(REFUSED)?, key })
            }
            [0xFF, 0xB0, 0, unit, length] => {
                let length = if length == 0 { BLOCK } else { length.into() };
                Ok(Command::Read { unit: unit.into(), length })
            }
            [0xFF, 0xD6, 0, unit, length, ref data @ ..] if data.len() == usize::from(length) => {
                Ok(Command::Write { unit: unit.into(), data })
            }
            [0xFF, 0x82 | 0x86 | 0xB0 | 0xD6, ..] => Err(WRONG_LENGTH),
            _ => Err(UNSUPPORTED),
        }
    }

    pub(crate) fn random(&mut self, length: usize) -> Vec<u8> {
        self.scripted.pop_front().unwrap_or_else(|| rand::random_iter().take(length).collect())
    }

    /// Spends the time of a command and an answer with this many bytes together.
    pub(crate) fn carry(&mut self, bytes: usize) {
        self.time += FRAME + BYTE * bytes as u32;
    }

    /// Spends the time to program this many bytes, taking 32 to be like a Classic's block.
    pub(crate) fn program(&mut self, bytes: usize) {
        self.time += (WRITE - READ) * bytes.div_ceil(32) as u32;
    }

    pub(super) fn pass_frame(&mut self, chip: &mut dyn Chip, frame: &[u8]) -> Option<Vec<u8>> {
        let answer = if self.halted { None } else { chip.answer_frame(self, frame) };
        self.carry(frame.len() + answer.as_ref().map_or(0, Vec::len));
        self.halted = answer.is_none();
        answer
    }

    pub(crate) fn authenticate(&mut self, check: impl FnOnce(&Dump) -> Option<()>) -> Reply {
        self.step(AUTHENTICATE, |dump| check(dump).map(|()| Vec::new()))
    }

    pub(crate) fn read(&mut self, read: impl FnOnce(&Dump) -> Option<Vec<u8>>) -> Reply {
        self.step(READ, |dump| read(dump))
    }

    /// Has the chip `write` each unit, as far as it gets before the card is pulled away.
    pub(crate) fn write(
        &mut self,
        units: Range<usize>,
        data: &[u8],
        write: impl Fn(&mut Dump, usize, &[u8]) -> Option<()>,
    ) -> Reply {
        let middle = units.start + units.len() / 2;
        for (unit, part) in units.zip(data.chunks(self.dump.kind().unit_len())) {
            match self.tear {
                Some(Tear::Old) => break,
                Some(Tear::Damaged) if unit == middle => {
                    self.step(WRITE, |dump| write(dump, unit, &garbled(part)))?;
                    break;
                }
                _ => self.step(WRITE, |dump| write(dump, unit, part))?,
            }
        }
        Ok(Vec::new())
    }

    /// A chip that refuses anything halts until it is selected again.
    fn step<T>(
        &mut self,
        time: Duration,
        act: impl FnOnce(&mut Dump) -> Option<T>,
    ) -> Result<T, Status> {
        self.time += time;
        let outcome = if self.halted { None } else { act(&mut self.dump) };
        self.halted = outcome.is_none();
        outcome.ok_or(REFUSED)
    }
}

/// What a write that was cut short leaves in place of these bytes.
pub(crate) fn garbled(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().zip((1..=u8::MAX).cycle()).map(|(byte, at)| byte ^ at.wrapping_mul(0x9D)).collect()
}
