//! The tag's side of the air: it decodes commands and encodes replies, so that the tests can hold
//! `Command::encode` and `Reply::bit_len` to published frames.

use std::str::FromStr;

use crate::air::command::*;
use crate::air::crc::{crc5, crc16_of_bits};
use crate::air::reply::TRAILER_BITS;
use crate::air::*;
use crate::{Bank, Epc, LockPayload, Pc};

/// The Barker code that opens an in-process reply, then the "done" bit.
const FINISHED: u16 = 0b1110_0101;
/// Why bits are not a frame.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[allow(unreachable_pub, reason = "it is the error of a public trait's impl")]
pub enum FrameError {
    #[error("{0:?} is not a bit; write 0 and 1, with _ or spaces between fields")]
    NotABit(char),
    #[error("the frame ends inside the field at bit {0}")]
    Short(usize),
    #[error("the frame should end at bit {0}")]
    Long(usize),
    #[error("the frame's CRC is wrong")]
    Crc,
    #[error("the frame has an unknown {0}")]
    Unknown(&'static str),
}

impl Command {
    /// The command in a whole frame.
    pub(super) fn parse(frame: &Bits) -> Result<Self, FrameError> {
        let mut fields = Cursor::new(frame);
        // A prefix code: 0x has two bits, 10xx four, and the rest eight.
        let mut code = fields.take(2)?;
        match code {
            0b10 => code = code << 2 | fields.take(2)?,
            0b11 => code = code << 6 | fields.take(6)?,
            _ => {}
        }
        let command = Self::parse_body(code, &mut fields)?;
        if command.has_crc16() {
            fields.crc16()?;
        }
        fields.end()?;
        if code == QUERY && crc5(frame) != 0 {
            return Err(FrameError::Crc);
        }
        Ok(command)
    }

    fn parse_body(code: u16, fields: &mut Cursor<'_>) -> Result<Self, FrameError> {
        Ok(match code {
            QUERY_REP => Self::QueryRep(take_session(fields)?),
            ACK => Self::Ack { rn: fields.word()? },
            QUERY => Self::Query(take_query(fields)?),
            QUERY_ADJUST => {
                let (session, code) = (take_session(fields)?, fields.take(3)?);
                let step =
                    [Step::Keep, Step::Down, Step::Up].into_iter().find(|&s| s as u16 == code);
                Self::QueryAdjust(session, step.ok_or(FrameError::Unknown("change of Q"))?)
            }
            SELECT => Self::Select(take_select(fields)?),
            NAK => Self::Nak,
            REQ_RN => Self::ReqRn { rn: fields.word()? },
            READ | WRITE | BLOCK_WRITE | BLOCK_ERASE => {
                let (bank, word) = (take_bank(fields)?, fields.ebv()?);
                if code == WRITE {
                    let covered = fields.word()?;
                    return Ok(Self::Write { bank, word, covered, handle: fields.word()? });
                }
                let count = fields.take(8)? as u8;
                match code {
                    READ => Self::Read { bank, word, count, handle: fields.word()? },
                    BLOCK_ERASE => Self::BlockErase { bank, word, count, handle: fields.word()? },
                    _ => {
                        let data = fields.words(count.into())?;
                        Self::BlockWrite { bank, word, data, handle: fields.word()? }
                    }
                }
            }
            KILL => {
                let (covered, _reserved) = (fields.word()?, fields.take(3)?);
                Self::Kill { covered, handle: fields.word()? }
            }
            LOCK => Self::Lock {
                payload: LockPayload { mask: fields.take(10)?, action: fields.take(10)? },
                handle: fields.word()?,
            },
            ACCESS => Self::Access { covered: fields.word()?, handle: fields.word()? },
            AUTHENTICATE => {
                let (_reserved, send_reply) = (fields.take(2)?, fields.flag()?);
                let (include_length, suite) = (fields.flag()?, fields.take(8)? as u8);
                let len = fields.take(12)?;
                let (message, handle) = (fields.bits(len.into())?, fields.word()?);
                Self::Authenticate { send_reply, include_length, suite, message, handle }
            }
            _ => return Err(FrameError::Unknown("command code")),
        })
    }
}

impl Reply {
    /// The frame, with its CRC if it has one.
    pub(super) fn encode(&self) -> Bits {
        let mut frame = Bits::default();
        match *self {
            Self::Rn16(rn) | Self::Number(rn) => frame.push(rn, 16),
            Self::Epc(pc, epc) => frame.push(pc.0, 16).push_bits(&epc.as_bytes().to_vec().into()),
            Self::Done { ref words, handle } => {
                frame.push(false, 1).push_words(words).push(handle, 16)
            }
            Self::Failed { error, handle } => frame.push(true, 1).push(error.0, 8).push(handle, 16),
            Self::Computed { ref response, include_length, handle } => {
                let body = response.clone().unwrap_or_else(|error| vec![error.0].into());
                frame.push(FINISHED, 8).push(response.is_err(), 1);
                if include_length {
                    frame.push(length_field(body.len()), 16);
                }
                frame.push_bits(&body).push(handle, 16)
            }
        };
        if !matches!(self, Self::Rn16(_)) {
            frame.push_crc16();
        }
        frame
    }

    /// The reply in a whole frame. A reply has no code, so its meaning depends on the `command`.
    pub(super) fn parse(frame: &Bits, command: &Command) -> Result<Self, FrameError> {
        let mut fields = Cursor::new(frame);
        let reply = match *command {
            Command::Select(_) | Command::Nak => return Err(FrameError::Long(0)),
            Command::Query(_) | Command::QueryRep(_) | Command::QueryAdjust(..) => {
                Self::Rn16(fields.word()?)
            }
            Command::Ack { .. } => {
                let pc = Pc(fields.word()?);
                let epc = Epc::new(fields.bits(16 * pc.epc_words())?.as_bytes());
                Self::Epc(pc, epc.map_err(|_| FrameError::Unknown("EPC length"))?)
            }
            Command::ReqRn { .. } | Command::Access { .. } => Self::Number(fields.word()?),
            Command::Kill { .. } if frame.len() == 32 => Self::Number(fields.word()?),
            Command::Authenticate { include_length, .. } => {
                let response = take_response(&mut fields, include_length)?;
                Self::Computed { response, include_length, handle: fields.word()? }
            }
            _ if fields.flag()? => {
                Self::Failed { error: TagError(fields.take(8)? as u8), handle: fields.word()? }
            }
            _ => {
                let words = fields.words(fields.left().saturating_sub(TRAILER_BITS) / 16)?;
                Self::Done { words, handle: fields.word()? }
            }
        };
        if !matches!(reply, Self::Rn16(_)) {
            fields.crc16()?;
        }
        fields.end()?;
        Ok(reply)
    }
}

fn take_query(fields: &mut Cursor<'_>) -> Result<Query, FrameError> {
    let ratios = [DivideRatio::Eight, DivideRatio::SixtyFourThirds];
    let query = Query {
        divide_ratio: fields.choice(1, &ratios, "divide ratio")?,
        encoding: fields.choice(2, &Encoding::ALL, "encoding")?,
        pilot_tone: fields.flag()?,
        sel: fields.choice(2, &[Sel::All, Sel::All, Sel::NotSelected, Sel::Selected], "Sel")?,
        session: take_session(fields)?,
        target: fields.choice(1, &[Flag::A, Flag::B], "target")?,
        q: fields.take(4)? as u8,
    };
    let _crc5 = fields.take(5)?;
    Ok(query)
}

fn take_select(fields: &mut Cursor<'_>) -> Result<Select, FrameError> {
    let target = fields.choice(3, &SelectTarget::ALL, "Select target")?;
    let action = fields.choice(3, &SelectAction::ALL, "Select action")?;
    let (bank, pointer, len) = (take_bank(fields)?, fields.ebv()?, fields.take(8)?);
    let mask = fields.bits(len.into())?;
    Ok(Select { target, action, bank, pointer, mask, truncate: fields.flag()? })
}

fn take_session(fields: &mut Cursor<'_>) -> Result<Session, FrameError> {
    fields.choice(2, &Session::ALL, "session")
}

fn take_bank(fields: &mut Cursor<'_>) -> Result<Bank, FrameError> {
    fields.choice(2, &Bank::ALL, "bank")
}

/// Fifteen bits of length and one of even parity.
fn length_field(len: usize) -> u16 {
    (len as u16) << 1 | (len.count_ones() % 2) as u16
}

fn take_response(
    fields: &mut Cursor<'_>,
    include_length: bool,
) -> Result<Result<Bits, TagError>, FrameError> {
    if fields.take(8)? != FINISHED {
        return Err(FrameError::Unknown("in-process header"));
    }
    let failed = fields.flag()?;
    let declared = include_length.then(|| fields.word()).transpose()?;
    let len = if failed { 8 } else { fields.left().saturating_sub(TRAILER_BITS) };
    if declared.is_some_and(|declared| declared != length_field(len)) {
        return Err(FrameError::Unknown("response length"));
    }
    Ok(if failed { Err(TagError(fields.take(8)? as u8)) } else { Ok(fields.bits(len)?) })
}

impl FromIterator<bool> for Bits {
    fn from_iter<I: IntoIterator<Item = bool>>(source: I) -> Self {
        let mut bits = Self::default();
        for bit in source {
            bits.push(bit, 1);
        }
        bits
    }
}

impl FromStr for Bits {
    type Err = FrameError;

    fn from_str(text: &str) -> Result<Self, FrameError> {
        let digits = text.chars().filter(|&c| c != '_' && !c.is_whitespace());
        digits.map(|c| c.to_digit(2).map(|bit| bit == 1).ok_or(FrameError::NotABit(c))).collect()
    }
}

/// Takes the fields of a frame in order.
struct Cursor<'a> {
    frame: &'a Bits,
    at: usize,
}

impl<'a> Cursor<'a> {
    fn new(frame: &'a Bits) -> Self {
        Self { frame, at: 0 }
    }

    fn left(&self) -> usize {
        self.frame.len() - self.at
    }

    fn advance(&mut self, width: usize) -> Result<impl Iterator<Item = bool>, FrameError> {
        if width > self.left() {
            return Err(FrameError::Short(self.at));
        }
        self.at += width;
        Ok(self.frame.iter().skip(self.at - width).take(width))
    }

    /// A field of at most 16 bits.
    fn take(&mut self, width: usize) -> Result<u16, FrameError> {
        Ok(self.advance(width)?.fold(0, |value, bit| value << 1 | u16::from(bit)))
    }

    fn flag(&mut self) -> Result<bool, FrameError> {
        Ok(self.take(1)? == 1)
    }

    fn word(&mut self) -> Result<u16, FrameError> {
        self.take(16)
    }

    fn words(&mut self, count: usize) -> Result<Vec<u16>, FrameError> {
        (0..count).map(|_| self.word()).collect()
    }

    fn bits(&mut self, len: usize) -> Result<Bits, FrameError> {
        Ok(self.advance(len)?.collect())
    }

    /// The entry of `values` that a field of `width` bits selects.
    fn choice<T: Copy>(
        &mut self,
        width: usize,
        values: &[T],
        name: &'static str,
    ) -> Result<T, FrameError> {
        values.get(usize::from(self.take(width)?)).copied().ok_or(FrameError::Unknown(name))
    }

    fn ebv(&mut self) -> Result<u32, FrameError> {
        let mut value = 0_u32;
        loop {
            let more = self.flag()?;
            let shifted = value.checked_mul(128).ok_or(FrameError::Unknown("address"))?;
            value = shifted | u32::from(self.take(7)?);
            if !more {
                return Ok(value);
            }
        }
    }

    /// Takes a CRC-16 and checks it against all that came before.
    fn crc16(&mut self) -> Result<(), FrameError> {
        let expected = crc16_of_bits(self.frame.as_bytes(), self.at);
        if self.word()? == expected { Ok(()) } else { Err(FrameError::Crc) }
    }

    fn end(&self) -> Result<(), FrameError> {
        if self.left() == 0 { Ok(()) } else { Err(FrameError::Long(self.at)) }
    }
}
