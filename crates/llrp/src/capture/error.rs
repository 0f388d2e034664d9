use tagvouch_text::encoding::NotText;
use tagvouch_text::hex::HexError;

use crate::text::TextError;
use crate::{DecodeError, FrameError};

/// Why a part of a file gave no message.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CaptureError {
    /// One of the others, at a line, a message or a packet.
    #[error("{0}: {1}")]
    At(String, Box<Self>),
    /// A message is wrong.
    #[error(transparent)]
    Decode(#[from] DecodeError),
    /// A message's header is wrong.
    #[error(transparent)]
    Frame(#[from] FrameError),
    /// The file does not start with a header.
    #[error("{0}; is this a message without its header?")]
    FirstFrame(FrameError),
    /// The file or the stream ends too soon.
    #[error("the {0} ends in mid-message")]
    CutShort(&'static str),
    /// XML or JSON is wrong.
    #[error(transparent)]
    Text(#[from] TextError),
    /// XML or JSON is in another encoding.
    #[error(transparent)]
    NotText(#[from] NotText),
    /// Text is longer than [`text::LIMIT`](crate::text::LIMIT).
    #[error("the text is larger than the limit of 128 MiB")]
    TooLarge,
    /// Text is neither XML, JSON nor hex.
    #[error("{0}, and this is no other known kind of file")]
    UnknownFormat(HexError),
    /// A hex dump holds something else.
    #[error(transparent)]
    Hex(#[from] HexError),
    /// A hex dump skips lines from this offset on.
    #[error("expected the offset {0:04X}; with hexdump, add -v")]
    Offset(usize),
    /// A packet capture, or its header, breaks its format.
    #[error("the {0} is damaged")]
    Damaged(&'static str),
    /// Reading a packet capture failed.
    #[error("the capture cannot be read further")]
    Unreadable,
    /// A packet capture ends too soon.
    #[error("the capture ends in mid-packet")]
    PacketCutShort,
    /// The packets have a framing not known here.
    #[error("the capture's link type is not Ethernet, loopback, raw IP or Linux's")]
    LinkType,
    /// The packets from a stream's start are missing.
    #[error("the capture starts in mid-message")]
    LateStart,
    /// Packets from a stream's middle are missing.
    #[error("{0} bytes are missing from the capture")]
    Gap(i64),
}

impl CaptureError {
    pub(super) fn at(self, place: String) -> Self {
        Self::At(place, self.into())
    }
}
