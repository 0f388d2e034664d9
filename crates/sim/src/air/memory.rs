use std::ops::Range;

use tagvouch_gen2::air::{Bits, TagError, crc16};
use tagvouch_gen2::chips::PasswordLayout;
use tagvouch_gen2::{Bank, Epc, LockField, LockPayload, LockState, Locks, Pc};

use crate::TagPlan;

/// StoredCRC and the PC word come before the EPC.
const EPC_START: usize = 4;

/// A tag's four banks and their locks.
pub(super) struct Memory {
    /// The banks, one after another.
    bytes: Box<[u8]>,
    bounds: [u16; 5],
    locks: Locks,
    passwords: PasswordLayout,
}

/// The two passwords, by their place in the reserved bank.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Password {
    Kill = 0,
    Access = 4,
}

impl Memory {
    /// The memory of `plan`, with `stored` at the start of the user bank.
    pub(super) fn new(plan: &TagPlan, stored: &[u8]) -> Self {
        let chip = &plan.chip;
        let user_memory = if chip.user_words > 0 { Pc::USER_MEMORY } else { 0 };
        let family = chip.afi.map_or(0, |afi| Pc::ISO | u16::from(afi));
        let pc = Pc(user_memory | family).with_length_of(&plan.epc);
        let passwords = chip.model.map(|model| model.passwords).unwrap_or_default();
        let is_shared = passwords == PasswordLayout::Shared;
        let kill_password = if is_shared { &chip.access_password } else { &chip.kill_password };
        let tid = 8 + EPC_START + 2 * chip.epc_words;
        let user = tid + plan.tid.len();
        let end = user + stored.len().max(2 * chip.user_words);
        let mut bytes = vec![0; end].into_boxed_slice();
        let contents: [(usize, &[u8]); 7] = [
            (Password::Kill as usize, kill_password),
            (Password::Access as usize, &chip.access_password),
            (8 + 2, &pc.0.to_be_bytes()),
            (8 + EPC_START, plan.epc.as_bytes()),
            (tid, &plan.tid),
            (user, &chip.user),
            (user, stored),
        ];
        for (start, part) in contents {
            bytes[start..start + part.len()].copy_from_slice(part);
        }
        let bounds = [0, 8, tid, user, end].map(|bound| bound as u16);
        let mut memory = Self { bytes, bounds, locks: chip.locks, passwords };
        memory.update_crc();
        memory
    }

    fn span(&self, bank: Bank) -> Range<usize> {
        self.bounds[bank as usize].into()..self.bounds[bank as usize + 1].into()
    }

    pub(super) fn bank(&self, bank: Bank) -> &[u8] {
        &self.bytes[self.span(bank)]
    }

    /// User memory as the tag's own processor has it, whatever the locks.
    pub(super) fn user_mut(&mut self) -> &mut [u8] {
        let span = self.span(Bank::User);
        &mut self.bytes[span]
    }

    /// Replaces the EPC with one that fits the bank, whatever the locks.
    pub(super) fn show(&mut self, epc: &Epc) {
        let (pc, span) = (self.pc().with_length_of(epc), self.span(Bank::Epc));
        let bank = &mut self.bytes[span];
        bank.fill(0);
        bank[2..EPC_START].copy_from_slice(&pc.0.to_be_bytes());
        bank[EPC_START..][..epc.as_bytes().len()].copy_from_slice(epc.as_bytes());
        self.update_crc();
    }

    pub(super) fn password(&self, which: Password) -> u32 {
        self.bytes[which as usize..][..4]
            .iter()
            .fold(0, |value, &byte| value << 8 | u32::from(byte))
    }

    pub(super) fn pc(&self) -> Pc {
        let bank = self.bank(Bank::Epc);
        Pc(u16::from_be_bytes([bank[2], bank[3]]))
    }

    fn epc_end(&self) -> usize {
        EPC_START + 2 * self.pc().epc_words()
    }

    pub(super) fn epc(&self) -> Epc {
        Epc::new(&self.bank(Bank::Epc)[EPC_START..self.epc_end()]).expect("at most 31 whole words")
    }

    fn update_crc(&mut self) {
        let crc = crc16(&self.bank(Bank::Epc)[2..self.epc_end()]);
        let start = self.span(Bank::Epc).start;
        self.bytes[start..start + 2].copy_from_slice(&crc.to_be_bytes());
    }

    /// Select's comparison. A mask that runs past the bank does not match.
    pub(super) fn matches(&self, bank: Bank, pointer: u32, mask: &Bits) -> bool {
        let bytes = self.bank(bank);
        mask.iter().zip(pointer as usize..).all(|(bit, at)| bit_at(bytes, at) == Some(bit))
    }

    pub(super) fn read(
        &self,
        bank: Bank,
        word: u32,
        count: u8,
        secured: bool,
    ) -> Result<Vec<u16>, TagError> {
        let (bytes, start) = (self.bank(bank), 2 * word as usize);
        let end = match count {
            0 if bank == Bank::Epc && start < self.epc_end() => self.epc_end(),
            0 => bytes.len(),
            _ => start + 2 * usize::from(count),
        };
        let data = bytes.get(start..end).filter(|data| !data.is_empty());
        let data = data.ok_or(TagError::MEMORY_OVERRUN)?;
        if bank == Bank::Reserved {
            self.check_locks(bank, start..end, secured)?;
        }
        Ok(to_words(data))
    }

    pub(super) fn write(
        &mut self,
        bank: Bank,
        word: u32,
        data: &[u16],
        secured: bool,
    ) -> Result<(), TagError> {
        let (span, start) = (self.span(bank), 2 * word as usize);
        let end = start + 2 * data.len();
        let new_pc = 1_usize.checked_sub(word as usize).and_then(|index| data.get(index));
        let too_long =
            |&pc: &u16| bank == Bank::Epc && EPC_START + 2 * Pc(pc).epc_words() > span.len();
        if end > span.len() || new_pc.is_some_and(too_long) {
            return Err(TagError::MEMORY_OVERRUN);
        }
        self.check_locks(bank, start..end, secured)?;
        let writable_passwords = match self.passwords {
            PasswordLayout::Separate | PasswordLayout::Shared => span.len(),
            PasswordLayout::KillOnly => Password::Access as usize,
            PasswordLayout::None => 0,
        };
        if bank == Bank::Reserved && end > writable_passwords {
            return Err(TagError::MEMORY_LOCKED);
        }
        self.bytes[span][start..end].copy_from_slice(&to_bytes(data));
        if bank == Bank::Reserved && self.passwords == PasswordLayout::Shared {
            (start..end).for_each(|at| self.bytes[at ^ Password::Access as usize] = self.bytes[at]);
        }
        self.update_crc();
        Ok(())
    }

    pub(super) fn lock(&mut self, payload: LockPayload) -> Result<(), TagError> {
        let locks = self.locks.after(payload).ok_or(TagError::MEMORY_LOCKED)?;
        let is_possible = match self.passwords {
            PasswordLayout::Separate => true,
            PasswordLayout::Shared => {
                locks.state(LockField::KillPassword) == locks.state(LockField::AccessPassword)
            }
            PasswordLayout::KillOnly | PasswordLayout::None => payload == LockPayload::EVERYTHING,
        };
        self.locks = is_possible.then_some(locks).ok_or(TagError::UNSUPPORTED)?;
        Ok(())
    }

    /// Whether the locks let user memory be written.
    pub(super) fn check_user_lock(&self, secured: bool) -> Result<(), TagError> {
        self.check_locks(Bank::User, 0..0, secured)
    }

    fn check_locks(&self, bank: Bank, bytes: Range<usize>, secured: bool) -> Result<(), TagError> {
        let closed = |field| match self.locks.state(field) {
            LockState::Unlocked | LockState::PermanentlyUnlocked => false,
            LockState::Locked => !secured,
            LockState::PermanentlyLocked => true,
        };
        let locked = match bank {
            Bank::Reserved => {
                let middle = Password::Access as usize;
                bytes.start < middle && closed(LockField::KillPassword)
                    || bytes.end > middle && closed(LockField::AccessPassword)
            }
            Bank::Epc => closed(LockField::Epc),
            Bank::Tid => closed(LockField::Tid),
            Bank::User => closed(LockField::User),
        };
        if locked { Err(TagError::MEMORY_LOCKED) } else { Ok(()) }
    }
}

pub(super) fn bit_at(bytes: &[u8], index: usize) -> Option<bool> {
    bytes.get(index / 8).map(|byte| byte & (0x80 >> (index % 8)) != 0)
}

pub(super) fn to_words(bytes: &[u8]) -> Vec<u16> {
    bytes.as_chunks().0.iter().copied().map(u16::from_be_bytes).collect()
}

pub(super) fn to_bytes(words: &[u16]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_be_bytes()).collect()
}
