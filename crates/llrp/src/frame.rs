//! Cuts a byte stream into messages.

use crate::MESSAGE_LIMIT;
use crate::message::Version;

/// The length of a message's header in bytes.
pub(crate) const HEADER_LEN: usize = 10;

/// One whole message, not yet decoded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Frame<'a> {
    pub version: Version,
    pub type_number: u16,
    pub id: u32,
    /// Everything after the header.
    pub body: &'a [u8],
}

/// The stream is not LLRP here, so the start of the next message is lost.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum FrameError {
    #[error("these bytes are TLS, not plain LLRP")]
    Tls,
    /// The header has reserved bits set, or version 0.
    #[error("an LLRP header cannot start with the bytes {0:04X}")]
    NotAHeader(u16),
    #[error("a message claims {0} bytes, less than its own header")]
    TooShort(u32),
    #[error("a message claims {0} bytes, more than the limit of 16 MiB")]
    TooLong(u32),
}

impl<'a> Frame<'a> {
    /// The first message in `bytes` and what follows it, or `None` if more bytes are needed.
    #[inline]
    pub fn split(bytes: &'a [u8]) -> Result<Option<(Self, &'a [u8])>, FrameError> {
        let Some(&start) = bytes.first_chunk() else { return Ok(None) };
        let start = u16::from_be_bytes(start);
        match (start, start >> 10) {
            (0x1503 | 0x1603 | 0x1703, _) => return Err(FrameError::Tls),
            (_, 0 | 8..) => return Err(FrameError::NotAHeader(start)),
            _ => {}
        }
        let Some(&[_, _, a, b, c, d, id @ ..]) = bytes.first_chunk::<HEADER_LEN>() else {
            return Ok(None);
        };
        let length = u32::from_be_bytes([a, b, c, d]);
        match length as usize {
            ..HEADER_LEN => Err(FrameError::TooShort(length)),
            too_long if too_long > MESSAGE_LIMIT => Err(FrameError::TooLong(length)),
            length => Ok(bytes.split_at_checked(length).map(|(whole, rest)| {
                let (version, type_number) = (Version((start >> 10) as u8), start & 0x3FF);
                let id = u32::from_be_bytes(id);
                (Self { version, type_number, id, body: &whole[HEADER_LEN..] }, rest)
            })),
        }
    }
}

/// Gathers a stream's bytes, however they are split, and hands out whole frames.
///
/// It grows with the bytes that arrive, never with the length that a header claims.
#[derive(Debug, Default)]
pub struct Deframer {
    buffer: Vec<u8>,
    consumed: usize,
}

impl Deframer {
    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.drain(..std::mem::take(&mut self.consumed));
        self.buffer.extend_from_slice(bytes);
    }

    /// The next whole frame. An error repeats for ever: close the link.
    #[inline]
    pub fn next_frame(&mut self) -> Result<Option<Frame<'_>>, FrameError> {
        let split = Frame::split(&self.buffer[self.consumed..])?;
        Ok(split.map(|(frame, rest)| {
            self.consumed = self.buffer.len() - rest.len();
            frame
        }))
    }

    /// How many bytes wait for the rest of their message.
    pub fn pending(&self) -> usize {
        self.buffer.len() - self.consumed
    }
}
