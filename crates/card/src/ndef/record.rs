//! The records of a message, as the NFC Forum's NDEF, URI and Text specifications lay them out.

use serde::{Serialize, Serializer};
use serde_json::json;
use tagvouch_text::hex;

use crate::NdefError;

const FIRST: u8 = 0x80;
const LAST: u8 = 0x40;
const CHUNKED: u8 = 0x20;
const SHORT: u8 = 0x10;
const HAS_ID: u8 = 0x08;
const WELL_KNOWN: u8 = 1;
const ABSOLUTE_URI: u8 = 3;
const UTF_16: u8 = 0x80;

/// What the first byte of a link stands for.
const PREFIXES: [&str; 36] = [
    "",
    "http://www.",
    "https://www.",
    "http://",
    "https://",
    "tel:",
    "mailto:",
    "ftp://anonymous:anonymous@",
    "ftp://ftp.",
    "ftps://",
    "sftp://",
    "smb://",
    "nfs://",
    "ftp://",
    "dav://",
    "news:",
    "telnet://",
    "imap:",
    "rtsp://",
    "urn:",
    "pop:",
    "sip:",
    "sips:",
    "tftp:",
    "btspp://",
    "btl2cap://",
    "btgoep://",
    "tcpobex://",
    "irdaobex://",
    "file://",
    "urn:epc:id:",
    "urn:epc:tag:",
    "urn:epc:pat:",
    "urn:epc:raw:",
    "urn:epc:",
    "urn:nfc:",
];

/// One record. All its text is untrusted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Record {
    Link(String),
    /// `language` is a tag such as `en`, of at most 63 bytes.
    Text {
        language: String,
        text: String,
    },
    /// `format` says what kind of name `kind` is: 1 well-known, 2 a media type, 4 external.
    Other {
        format: u8,
        kind: Vec<u8>,
        payload: Vec<u8>,
    },
}

impl Record {
    /// Text in a language, if that is a tag such as `en` or `pt-BR`.
    pub fn text(language: &str, text: &str) -> Result<Self, NdefError> {
        let is_tag = language.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-');
        let is_valid = is_tag && (1..64).contains(&language.len());
        let record = Self::Text { language: language.into(), text: text.into() };
        is_valid.then_some(record).ok_or(NdefError::Language)
    }

    /// A link, if it has a scheme: without one, a phone opens nothing.
    pub fn url(url: &str) -> Result<Self, NdefError> {
        let is_scheme = |it: u8| it.is_ascii_alphanumeric() || b"+-.".contains(&it);
        let scheme = url.split_once(':').map_or("", |(scheme, _)| scheme);
        let is_valid = !scheme.is_empty() && scheme.bytes().all(is_scheme);
        let is_valid = is_valid && !url.contains(|it: char| it.is_control() || it.is_whitespace());
        is_valid.then(|| Self::Link(url.into())).ok_or(NdefError::Url)
    }

    /// What a phone opens for it. A smart poster has its link in a message of its own.
    pub fn link(&self) -> Option<String> {
        let plain = |record| if let Self::Link(url) = record { Some(url) } else { None };
        match self {
            Self::Other { format: WELL_KNOWN, kind, payload } if kind == b"Sp" => {
                parse(payload).ok()?.into_iter().find_map(plain)
            }
            Self::Other { format: ABSOLUTE_URI, kind, .. } => String::from_utf8(kind.clone()).ok(),
            other => plain(other.clone()),
        }
    }

    fn decode(format: u8, kind: &[u8], payload: Vec<u8>) -> Self {
        let known = match (format, kind, payload.split_first()) {
            (WELL_KNOWN, b"U", Some((code, rest))) => {
                let parts = PREFIXES.get(usize::from(*code)).zip(str::from_utf8(rest).ok());
                parts.map(|(prefix, rest)| Self::Link([prefix, rest].concat()))
            }
            (WELL_KNOWN, b"T", Some((status, rest))) => Self::decode_text(*status, rest),
            _ => None,
        };
        known.unwrap_or_else(|| Self::Other { format, kind: kind.into(), payload })
    }

    fn decode_text(status: u8, rest: &[u8]) -> Option<Self> {
        let (language, text) = rest.split_at_checked(usize::from(status & 0x3F))?;
        let text = match status & UTF_16 {
            0 => str::from_utf8(text).ok()?.into(),
            _ => encoding_rs::UTF_16BE.decode(text).0.into(),
        };
        Some(Self::Text { language: String::from_utf8(language.into()).ok()?, text })
    }

    fn parts(&self) -> (u8, &[u8], Vec<u8>) {
        match self {
            Self::Link(url) => {
                let fitting = (0..).zip(PREFIXES).filter(|(_, prefix)| url.starts_with(prefix));
                let (code, prefix) = fitting.max_by_key(|(_, it)| it.len()).unwrap_or_default();
                (WELL_KNOWN, b"U", [&[code], &url.as_bytes()[prefix.len()..]].concat())
            }
            Self::Text { language, text } => {
                let status = [language.len() as u8];
                (WELL_KNOWN, b"T", [&status, language.as_bytes(), text.as_bytes()].concat())
            }
            Self::Other { format, kind, payload } => (*format, kind, payload.clone()),
        }
    }
}

/// An object with its `type` (`link`, `text` or `other`) and that type's fields.
impl Serialize for Record {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let object = match self {
            Self::Link(url) => json!({"type": "link", "url": url}),
            Self::Text { language, text } => {
                json!({"type": "text", "text": text, "language": language})
            }
            Self::Other { format, kind, payload } => {
                let name = String::from_utf8_lossy(kind);
                json!({"type": "other", "tnf": format, "name": name, "hex": hex::encode(payload)})
            }
        };
        object.serialize(out)
    }
}

pub fn encode(records: &[Record]) -> Vec<u8> {
    let mut message = Vec::new();
    for (index, record) in records.iter().enumerate() {
        let (format, kind, payload) = record.parts();
        let is_short = payload.len() < 256;
        let flags = [(FIRST, index == 0), (LAST, index + 1 == records.len()), (SHORT, is_short)];
        message.push(
            flags.iter().filter(|(_, is_set)| *is_set).fold(format, |all, (flag, _)| all | flag),
        );
        message.push(kind.len() as u8);
        message.extend(&(payload.len() as u32).to_be_bytes()[if is_short { 3 } else { 0 }..]);
        message.extend(kind.iter().chain(&payload));
    }
    message
}

/// The records up to the one that is marked last. Chunks are joined.
pub fn parse(message: &[u8]) -> Result<Vec<Record>, NdefError> {
    let (mut rest, mut records) = (message, Vec::new());
    let mut begun: Option<(u8, &[u8], Vec<u8>)> = None;
    loop {
        let malformed = NdefError::Malformed(message.len() - rest.len());
        let (flags, kind, payload) = take_record(&mut rest).ok_or(malformed)?;
        begun.get_or_insert((flags & 7, kind, Vec::new())).2.extend(payload);
        if let Some((format, kind, payload)) = begun.take_if(|_| flags & CHUNKED == 0) {
            records.push(Record::decode(format, kind, payload));
            if flags & LAST != 0 {
                return Ok(records);
            }
        }
    }
}

/// Its flags, type and payload.
fn take_record<'a>(rest: &mut &'a [u8]) -> Option<(u8, &'a [u8], &'a [u8])> {
    let flags = *rest.split_off_first()?;
    let mut number = |bytes: usize| {
        Some(rest.split_off(..bytes)?.iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte)))
    };
    let kind_len = number(1)?;
    let payload_len = number(if flags & SHORT == 0 { 4 } else { 1 })?;
    let id_len = number(usize::from(flags & HAS_ID != 0))?;
    let kind = rest.split_off(..kind_len)?;
    rest.split_off(..id_len)?;
    Some((flags, kind, rest.split_off(..payload_len)?))
}
