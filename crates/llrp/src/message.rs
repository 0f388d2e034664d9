use std::fmt;
use std::str::FromStr;

use crate::MESSAGE_LIMIT;
use crate::binary::{self, DecodeError, EncodeError, Strictness, Writer};
use crate::frame::{Frame, HEADER_LEN};
use crate::generated::{Body, LlrpStatus, StatusCode};
use crate::layout::{CUSTOM, Layout, Visitor, Wire};
use crate::raw::RawMessage;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Message {
    pub version: Version,
    /// The number that pairs a reply with its request.
    pub id: u32,
    pub body: Body,
}

/// A version of LLRP, as numbered in a message's header.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(pub u8);

/// A message that a reader answers.
pub trait Request: Into<Body> {
    type Reply;

    /// The answer, if that is what `body` is.
    fn reply_in(body: Body) -> Option<Self::Reply>;
}

impl Message {
    pub fn new(version: Version, id: u32, body: impl Into<Body>) -> Self {
        Self { version, id, body: body.into() }
    }

    /// Decodes as a client must, to live with real readers: sub-parameters may come in any order,
    /// lists may be empty, and what has no place is kept in the `extra` fields.
    pub fn decode(frame: Frame<'_>) -> Result<Self, DecodeError> {
        Self::decode_with(frame, Strictness::Lenient)
    }

    /// Decodes as a reader would: an unknown, misplaced or repeated parameter is an error, and so
    /// is an empty list that must have an entry.
    pub fn decode_strictly(frame: Frame<'_>) -> Result<Self, DecodeError> {
        Self::decode_with(frame, Strictness::Strict)
    }

    fn decode_with(frame: Frame<'_>, strictness: Strictness) -> Result<Self, DecodeError> {
        let body = binary::decode_body(frame.type_number, frame.body, strictness)?;
        Ok(Self::new(frame.version, frame.id, body))
    }

    pub fn encode(&self) -> Result<Vec<u8>, EncodeError> {
        let mut bytes = Vec::new();
        self.encode_into(&mut bytes).map(|()| bytes)
    }

    /// Appends the message's bytes to `out`, or nothing on an error.
    pub fn encode_into(&self, out: &mut Vec<u8>) -> Result<(), EncodeError> {
        let fits = |place, value: u64, limit: u64| {
            if value <= limit { Ok(()) } else { Err(EncodeError { place, value, limit }) }
        };
        let type_number = self.body.type_number();
        fits("the version", self.version.0.into(), 7)?;
        fits("the message type", type_number.into(), CUSTOM.into())?;

        let start = out.len();
        out.resize(start + HEADER_LEN, 0);
        let mut writer = Writer::new(std::mem::take(out));
        self.body.visit(&mut writer);
        let (bytes, error) = writer.finish();
        *out = bytes;
        let length = out.len() - start;
        error
            .map_or_else(|| fits(self.body.name(), length as u64, MESSAGE_LIMIT as u64), Err)
            .inspect_err(|_| out.truncate(start))?;

        let header = &mut out[start..];
        let version_and_type = (u16::from(self.version.0) << 10) | type_number;
        header[..2].copy_from_slice(&version_and_type.to_be_bytes());
        header[2..6].copy_from_slice(&(length as u32).to_be_bytes());
        header[6..HEADER_LEN].copy_from_slice(&self.id.to_be_bytes());
        Ok(())
    }
}

impl Body {
    /// The standard's name for this type of message, such as `ADD_ROSPEC`.
    pub fn name(&self) -> &'static str {
        self.visit(Identify).0
    }

    /// The type number in the header.
    pub fn type_number(&self) -> u16 {
        self.visit(Identify).1
    }
}

struct Identify;

impl Visitor for Identify {
    type Output = (&'static str, u16);

    fn known<T: Layout>(self, _: &T) -> Self::Output {
        (T::NAME, if let Wire::Message(number) = T::WIRE { number } else { CUSTOM })
    }

    fn unknown(self, message: &RawMessage) -> Self::Output {
        (RawMessage::NAME, message.type_number)
    }
}

impl Visitor for &mut Writer {
    type Output = ();

    fn known<T: Layout>(self, message: &T) {
        message.write(self);
    }

    fn unknown(self, message: &RawMessage) {
        self.bytes(&message.data);
    }
}

impl LlrpStatus {
    pub fn is_success(&self) -> bool {
        self.status_code == StatusCode::M_SUCCESS
    }
}

/// The code, and the reader's own words made safe for a terminal.
impl fmt::Display for LlrpStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.status_code, self.status_code.0)?;
        match self.error_description.trim_matches(['\0', ' ']) {
            "" => Ok(()),
            words => write!(f, ": {}", tagvouch_text::safe::for_terminal(words)),
        }
    }
}

impl Version {
    pub const V1_0_1: Self = Self(1);
    pub const V1_1: Self = Self(2);
    pub const V2_0: Self = Self(3);

    const NAMES: [(Self, &str); 3] =
        [(Self::V1_0_1, "1.0.1"), (Self::V1_1, "1.1"), (Self::V2_0, "2.0")];
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Self::NAMES.iter().find(|(version, _)| version == self) {
            Some((_, name)) => f.pad(name),
            None => write!(f, "header version {}", self.0),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the versions are 1.0.1, 1.1 and 2.0")]
pub struct UnknownVersion;

impl FromStr for Version {
    type Err = UnknownVersion;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let known = Self::NAMES.iter().find(|(_, name)| *name == text);
        known.map(|(version, _)| *version).ok_or(UnknownVersion)
    }
}
