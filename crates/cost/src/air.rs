//! The time of Gen2 commands, from their real frames.

use std::f64::consts::E;
use std::time::Duration;

use tagvouch_gen2::Bank;
use tagvouch_gen2::air::{Command, LinkTiming, Reply, Session};

/// A 1 takes longer to send than a 0, so random fields are priced with half their bits set.
const RANDOM: u16 = 0x5555;
/// The PC word, a 96-bit EPC and the CRC.
const EPC_REPLY_BITS: usize = 16 + 96 + 16;

/// One reader mode. Times are in milliseconds, and leave out the tag's own work.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Air {
    pub(crate) link: LinkTiming,
    /// The reader's time as a percentage of the air time.
    pub(crate) reader_time_percent: f64,
}

impl Air {
    /// One tag's share of an inventory. At best, slotted ALOHA spends e slots on a tag: its own,
    /// an empty one, and the rest on collisions.
    pub(crate) fn singulation(&self) -> f64 {
        let next_slot = Command::QueryRep(Session::S0);
        let bid = self.ask(&next_slot, Reply::Rn16(RANDOM).bit_len());
        let empty = self.ms(self.link.command_time(&next_slot.encode()) + self.link.silence_time());
        (E - 1.0) * bid + empty + self.ask(&Command::Ack { rn: RANDOM }, EPC_REPLY_BITS)
    }

    /// Req_RN, which fetches a handle or the cover for one word.
    pub(crate) fn random_number(&self) -> f64 {
        self.ask(&Command::ReqRn { rn: RANDOM }, Reply::Number(RANDOM).bit_len())
    }

    pub(crate) fn read(&self, words: usize) -> f64 {
        let count = u8::try_from(words).unwrap_or(u8::MAX);
        let command = Command::Read { bank: Bank::User, word: 0, count, handle: RANDOM };
        self.ask(&command, done_bits() + 16 * words)
    }

    pub(crate) fn write_word(&self) -> f64 {
        let command = Command::Write { bank: Bank::User, word: 0, covered: RANDOM, handle: RANDOM };
        self.random_number() + self.ask(&command, done_bits())
    }

    pub(crate) fn authenticate(&self, sent_bytes: usize, received_bytes: usize) -> f64 {
        let (handle, include_length) = (RANDOM, true);
        let message = vec![RANDOM as u8; sent_bytes].into();
        let command =
            Command::Authenticate { send_reply: true, include_length, suite: 0, message, handle };
        let empty = Reply::Computed { response: Ok(Vec::new().into()), include_length, handle };
        self.ask(&command, empty.bit_len() + 8 * received_bytes)
    }

    fn ask(&self, command: &Command, reply_bits: usize) -> f64 {
        self.ms(self.link.command_time(&command.encode()) + self.link.reply_time(reply_bits))
    }

    fn ms(&self, air_time: Duration) -> f64 {
        1e3 * air_time.as_secs_f64() * self.reader_time_percent / 100.0
    }
}

fn done_bits() -> usize {
    Reply::Done { words: Vec::new(), handle: RANDOM }.bit_len()
}
