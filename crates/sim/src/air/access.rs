//! The command sequences by which a reader works on the tag that it has singulated.

use std::time::Duration;

use tagvouch_gen2::air::{Bits, Command, Reply, TagError};
use tagvouch_gen2::{Bank, LockPayload};

use super::field::Heard;
use super::memory::{bit_at, to_bytes};
use super::{Radio, Singulated};

/// NXP's figure for 32 bits on UCODE DNA Track.
const WRITE_TIME: Duration = Duration::from_micros(1500);
/// An assumption: no measurement for a UHF tag has been found.
const COMPUTE_TIME: Duration = Duration::from_millis(2);
/// T5 and T6: how long a reader waits for a delayed or in-process reply.
const REPLY_TIMEOUT: Duration = Duration::from_millis(20);
/// The count in a command has eight bits.
const BLOCK_WORDS: usize = 255;

/// One thing to do to a tag.
#[derive(Clone)]
pub(crate) enum Operation {
    Read { bank: Bank, word: u16, count: u16 },
    Write { bank: Bank, word: u16, data: Vec<u16> },
    BlockWrite { bank: Bank, word: u16, data: Vec<u16> },
    BlockErase { bank: Bank, word: u16, count: u16 },
    Lock(LockPayload),
    Kill { password: u32 },
    Authenticate { send_reply: bool, include_length: bool, suite: u8, message: Bits },
}

/// What came of an operation.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Outcome {
    pub(crate) failure: Option<Failure>,
    pub(crate) words_read: Vec<u16>,
    pub(crate) words_written: u16,
    pub(crate) response: Bits,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Failure {
    Tag(TagError),
    NoReply,
    /// The tag took the first half of a password and ignored the second.
    WrongPassword,
    ZeroKillPassword,
}

/// Bits that a tag's memory must, or must not, hold.
#[derive(Debug, Clone)]
pub(crate) struct Pattern {
    pub(crate) bank: Bank,
    /// The address and value of each bit that counts, in rising order.
    pub(crate) bits: Vec<(usize, bool)>,
    pub(crate) wanted: bool,
}

impl Radio {
    /// Whether the tag fits. Memory beyond the EPC is read over the air, and a tag whose answer
    /// is lost fits neither a pattern nor its opposite.
    pub(crate) fn fits(&mut self, tag: &mut Singulated, pattern: &Pattern) -> bool {
        let (Some(&(first, _)), Some(&(last, _))) = (pattern.bits.first(), pattern.bits.last())
        else {
            return pattern.wanted;
        };
        let holds = |bytes: &[u8], start: usize| {
            // From the end, where serial numbers differ soonest.
            pattern.bits.iter().rev().all(|&(at, bit)| bit_at(bytes, at - start) == Some(bit))
        };
        let epc = tag.epc.as_bytes();
        if pattern.bank == Bank::Epc && first >= 32 && last < 32 + 8 * epc.len() {
            return holds(epc, 32) == pattern.wanted;
        }
        let (word, count) = ((first / 16) as u16, (last / 16 - first / 16 + 1) as u16);
        let read = self.execute(tag, 0, &Operation::Read { bank: pattern.bank, word, count });
        match read.failure {
            None => holds(&to_bytes(&read.words_read), first / 16 * 16) == pattern.wanted,
            Some(Failure::Tag(_)) => !pattern.wanted,
            Some(_) => false,
        }
    }

    /// Runs an operation, after giving the access `password` unless it is 0.
    pub(crate) fn execute(
        &mut self,
        tag: &mut Singulated,
        password: u32,
        operation: &Operation,
    ) -> Outcome {
        let mut outcome = Outcome::default();
        let result =
            self.open(tag, password).and_then(|handle| self.run(handle, operation, &mut outcome));
        if let Err(failure) = result {
            outcome.words_read.clear();
            outcome.failure = Some(failure);
        }
        outcome
    }

    fn open(&mut self, tag: &mut Singulated, password: u32) -> Result<u16, Failure> {
        let handle = match tag.handle {
            Some(handle) => handle,
            None => *tag.handle.insert(self.number(&Command::ReqRn { rn: tag.rn })?),
        };
        if password != 0 && password != tag.password {
            for half in halves(password) {
                let covered = self.cover(half, handle)?;
                self.number(&Command::Access { covered, handle })
                    .or(Err(Failure::WrongPassword))?;
            }
            tag.password = password;
        }
        Ok(handle)
    }

    fn run(
        &mut self,
        handle: u16,
        operation: &Operation,
        outcome: &mut Outcome,
    ) -> Result<(), Failure> {
        match *operation {
            Operation::Read { bank, word, count } => {
                for (word, count) in blocks(word, count.into()) {
                    let reply = self.ask(&Command::Read { bank, word, count, handle })?;
                    if let Reply::Done { words, .. } = reply {
                        outcome.words_read.extend(words);
                    }
                }
            }
            Operation::Write { bank, word, ref data } => {
                for (word, &value) in (word.into()..).zip(data) {
                    let covered = self.cover(value, handle)?;
                    self.ask_slowly(&Command::Write { bank, word, covered, handle }, WRITE_TIME)?;
                    outcome.words_written += 1;
                }
            }
            Operation::BlockWrite { bank, word, ref data } => {
                for ((word, count), data) in blocks(word, data.len()).zip(data.chunks(BLOCK_WORDS))
                {
                    let command = Command::BlockWrite { bank, word, data: data.to_vec(), handle };
                    self.ask_slowly(&command, block_time(count))?;
                    outcome.words_written += u16::from(count);
                }
            }
            Operation::BlockErase { bank, word, count } => {
                for (word, count) in blocks(word, count.into()) {
                    let command = Command::BlockErase { bank, word, count, handle };
                    self.ask_slowly(&command, block_time(count))?;
                }
            }
            Operation::Lock(payload) => {
                self.ask_slowly(&Command::Lock { payload, handle }, WRITE_TIME)?;
            }
            Operation::Kill { password } => self.kill(handle, password)?,
            Operation::Authenticate { send_reply, include_length, suite, ref message } => {
                let message = message.clone();
                let command =
                    Command::Authenticate { send_reply, include_length, suite, message, handle };
                let reply = self.ask_slowly(&command, COMPUTE_TIME);
                // The reader waits for as long as the tag says that it is working.
                let busy = std::mem::take(&mut self.field.busy);
                self.wait(busy.saturating_sub(COMPUTE_TIME));
                if let Reply::Computed { response, .. } = reply? {
                    outcome.response = response.map_err(Failure::Tag)?;
                }
            }
        }
        Ok(())
    }

    fn kill(&mut self, handle: u16, password: u32) -> Result<(), Failure> {
        if password == 0 {
            return Err(Failure::ZeroKillPassword);
        }
        let [upper, lower] = halves(password);
        let covered = self.cover(upper, handle)?;
        self.number(&Command::Kill { covered, handle })?;
        let covered = self.cover(lower, handle)?;
        match self.ask_slowly(&Command::Kill { covered, handle }, WRITE_TIME) {
            Err(Failure::NoReply) => Err(Failure::WrongPassword),
            Err(Failure::Tag(TagError::NON_SPECIFIC)) => Err(Failure::ZeroKillPassword),
            result => result.map(drop),
        }
    }

    /// Hides a word under a new random number from the tag.
    fn cover(&mut self, word: u16, handle: u16) -> Result<u16, Failure> {
        Ok(word ^ self.number(&Command::ReqRn { rn: handle })?)
    }

    fn number(&mut self, command: &Command) -> Result<u16, Failure> {
        match self.ask(command)? {
            Reply::Number(number) => Ok(number),
            _ => Err(Failure::NoReply),
        }
    }

    fn ask(&mut self, command: &Command) -> Result<Reply, Failure> {
        match self.send(command) {
            Heard::One(Reply::Failed { error, .. }) => Err(Failure::Tag(error)),
            Heard::One(reply) => Ok(reply),
            Heard::Silence | Heard::Collision => Err(Failure::NoReply),
        }
    }

    /// For a command that keeps the tag busy for `work`.
    fn ask_slowly(&mut self, command: &Command, work: Duration) -> Result<Reply, Failure> {
        let result = self.ask(command);
        self.wait(if matches!(result, Err(Failure::NoReply)) { REPLY_TIMEOUT } else { work });
        result
    }
}

fn halves(password: u32) -> [u16; 2] {
    [(password >> 16) as u16, password as u16]
}

fn block_time(words: u8) -> Duration {
    WRITE_TIME * u32::from(words).div_ceil(2)
}

/// Splits a range of words into what single commands can carry. A count of 0 stays as it is.
fn blocks(word: u16, count: usize) -> impl Iterator<Item = (u32, u8)> {
    let starts = (0..count.max(1)).step_by(BLOCK_WORDS);
    starts.map(move |done| (u32::from(word) + done as u32, (count - done).min(BLOCK_WORDS) as u8))
}
