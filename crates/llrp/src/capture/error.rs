use tagvouch_text::encoding::NotText;
use tagvouch_text::hex::HexError;

use crate::text::TextError;
use crate::{DecodeError, FrameError};

/// Why a part of a file gave no message.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CaptureError {
    #[error("a backslash is followed by nothing that Python prints")]
    Escape,
    /// One of the others, at a line, a message or a packet.
    #[error("{0}: {1}")]
    At(String, Box<Self>),
    #[error(transparent)]
    Decode(#[from] DecodeError),
    #[error(transparent)]
    Frame(#[from] FrameError),
    #[error("{0}; is this a message without its header?")]
    FirstFrame(FrameError),
    #[error("the {0} ends in mid-message")]
    CutShort(&'static str),
    #[error(transparent)]
    Text(#[from] TextError),
    /// XML or JSON is in another encoding.
    #[error(transparent)]
    NotText(#[from] NotText),
    #[error("the text is larger than the limit of 128 MiB")]
    TooLarge,
    #[error("{0}, and this is no other known kind of file")]
    UnknownFormat(HexError),
    #[error(transparent)]
    Hex(#[from] HexError),
    /// A hex dump skips lines from this offset on.
    #[error("expected the offset {0:04X}; with hexdump, add -v")]
    Offset(usize),
    #[error("the {0} is damaged")]
    Damaged(&'static str),
    #[error("the capture cannot be read further")]
    Unreadable,
    #[error("the capture ends in mid-packet")]
    PacketCutShort,
    #[error("the capture's link type is not Ethernet, loopback, raw IP or Linux's")]
    LinkType,
    #[error("the capture starts in mid-message")]
    LateStart,
    #[error("{0} bytes are missing from the capture")]
    Gap(i64),
}

impl CaptureError {
    pub(super) fn at(self, place: String) -> Self {
        Self::At(place, self.into())
    }
}
