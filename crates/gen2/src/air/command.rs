use super::crc::crc5;
use super::{Bits, Query, Select, Session, Step};
use crate::{Bank, LockPayload};

pub(super) const QUERY_REP: u16 = 0b00;
pub(super) const ACK: u16 = 0b01;
pub(super) const QUERY: u16 = 0b1000;
pub(super) const QUERY_ADJUST: u16 = 0b1001;
pub(super) const SELECT: u16 = 0b1010;
pub(super) const NAK: u16 = 0xC0;
pub(super) const REQ_RN: u16 = 0xC1;
pub(super) const READ: u16 = 0xC2;
pub(super) const WRITE: u16 = 0xC3;
pub(super) const KILL: u16 = 0xC4;
pub(super) const LOCK: u16 = 0xC5;
pub(super) const ACCESS: u16 = 0xC6;
pub(super) const BLOCK_WRITE: u16 = 0xC7;
pub(super) const BLOCK_ERASE: u16 = 0xC8;
pub(super) const AUTHENTICATE: u16 = 0xD5;

/// What a reader says to tags.
///
/// `word` is the address of the first word. A `covered` word is sent XORed with the random number
/// that the tag gave to the Req_RN before.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Command {
    /// Sets flags by memory contents.
    Select(Select),
    /// Opens a round.
    Query(Query),
    /// Opens the next slot.
    QueryRep(Session),
    /// Makes the tags that are still unread draw new slots.
    QueryAdjust(Session, Step),
    /// Asks the tag that sent a random number for its EPC.
    Ack {
        rn: u16,
    },
    /// Sends tags back to arbitration, unread.
    Nak,
    /// Asks for a handle with the acknowledged number, or with a handle for a new random number.
    ReqRn {
        rn: u16,
    },
    /// A `count` of 0 means the rest of the bank.
    Read {
        bank: Bank,
        word: u32,
        count: u8,
        handle: u16,
    },
    Write {
        bank: Bank,
        word: u32,
        covered: u16,
        handle: u16,
    },
    /// Gives half of the kill password, the upper half first.
    Kill {
        covered: u16,
        handle: u16,
    },
    /// Changes what may be read and written.
    Lock {
        payload: LockPayload,
        handle: u16,
    },
    /// Gives half of the access password, the upper half first.
    Access {
        covered: u16,
        handle: u16,
    },
    /// Writes at most 255 words, in the clear.
    BlockWrite {
        bank: Bank,
        word: u32,
        data: Vec<u16>,
        handle: u16,
    },
    /// Sets several words to zero.
    BlockErase {
        bank: Bank,
        word: u32,
        count: u8,
        handle: u16,
    },
    /// Gen2v2: gives a message to one of the tag's crypto suites.
    Authenticate {
        /// Whether the tag sends its answer (SenRep) or stores it.
        send_reply: bool,
        /// Whether the answer's length comes before it (IncRepLen).
        include_length: bool,
        /// The crypto suite indicator.
        suite: u8,
        /// At most 4,095 bits.
        message: Bits,
        handle: u16,
    },
}

impl Command {
    /// The frame, with its CRC if it has one.
    ///
    /// A mask, message or block longer than its stated limit gives a frame that does not parse.
    pub fn encode(&self) -> Bits {
        let mut frame = Bits::default();
        self.encode_into(&mut frame);
        frame
    }

    /// Like [`encode`](Self::encode), but replaces the contents of `frame`.
    pub fn encode_into(&self, frame: &mut Bits) {
        frame.clear();
        match *self {
            Self::QueryRep(session) => frame.push(QUERY_REP, 2).push(session as u8, 2),
            Self::Ack { rn } => frame.push(ACK, 2).push(rn, 16),
            Self::Query(query) => push_query(frame, query),
            Self::QueryAdjust(session, step) => {
                frame.push(QUERY_ADJUST, 4).push(session as u8, 2).push(step as u8, 3)
            }
            Self::Select(ref select) => push_select(frame, select),
            Self::Nak => frame.push(NAK, 8),
            Self::ReqRn { .. } => frame.push(REQ_RN, 8),
            Self::Read { bank, word, count, .. } => push_at(frame, READ, bank, word).push(count, 8),
            Self::Write { bank, word, covered, .. } => {
                push_at(frame, WRITE, bank, word).push(covered, 16)
            }
            Self::Kill { covered, .. } => frame.push(KILL, 8).push(covered, 16).push(0_u8, 3),
            Self::Lock { payload, .. } => {
                frame.push(LOCK, 8).push(payload.mask, 10).push(payload.action, 10)
            }
            Self::Access { covered, .. } => frame.push(ACCESS, 8).push(covered, 16),
            Self::BlockWrite { bank, word, ref data, .. } => {
                push_at(frame, BLOCK_WRITE, bank, word).push(data.len() as u8, 8).push_words(data)
            }
            Self::BlockErase { bank, word, count, .. } => {
                push_at(frame, BLOCK_ERASE, bank, word).push(count, 8)
            }
            Self::Authenticate { send_reply, include_length, suite, ref message, .. } => {
                frame.push(AUTHENTICATE, 8).push(0_u8, 2).push(send_reply, 1);
                frame.push(include_length, 1).push(suite, 8);
                frame.push(message.len() as u16, 12).push_bits(message)
            }
        };
        if let Some(handle) = self.handle() {
            frame.push(handle, 16);
        }
        if self.has_crc16() {
            frame.push_crc16();
        }
    }

    /// The handle or random number by which an access command names its tag.
    pub fn handle(&self) -> Option<u16> {
        match *self {
            Self::ReqRn { rn: handle }
            | Self::Read { handle, .. }
            | Self::Write { handle, .. }
            | Self::Kill { handle, .. }
            | Self::Lock { handle, .. }
            | Self::Access { handle, .. }
            | Self::BlockWrite { handle, .. }
            | Self::BlockErase { handle, .. }
            | Self::Authenticate { handle, .. } => Some(handle),
            _ => None,
        }
    }

    pub(super) fn has_crc16(&self) -> bool {
        self.handle().is_some() || matches!(self, Self::Select(_))
    }
}

fn push_at(frame: &mut Bits, code: u16, bank: Bank, word: u32) -> &mut Bits {
    frame.push(code, 8).push(bank as u8, 2).push_ebv(word)
}

fn push_query(frame: &mut Bits, query: Query) -> &mut Bits {
    frame.push(QUERY, 4).push(query.divide_ratio as u8, 1).push(query.encoding as u8, 2);
    frame.push(query.pilot_tone, 1).push(query.sel as u8, 2).push(query.session as u8, 2);
    frame.push(query.target as u8, 1).push(query.q, 4);
    frame.push(crc5(frame), 5)
}

fn push_select<'a>(frame: &'a mut Bits, select: &Select) -> &'a mut Bits {
    frame.push(SELECT, 4).push(select.target.code(), 3).push(select.action.0, 3);
    frame.push(select.bank as u8, 2).push_ebv(select.pointer);
    frame.push(select.mask.len() as u8, 8).push_bits(&select.mask).push(select.truncate, 1)
}
