//! Turns the bytes of a saved text file into a string. Nothing is guessed: a file is in the
//! encoding that its byte-order mark gives, or else in the one that the user names, or else UTF-8.

use std::borrow::Cow;
use std::fmt;
use std::io::Read;
use std::str::FromStr;

use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;

/// A text encoding, parsed from its WHATWG label. The default is UTF-8.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Encoding(&'static encoding_rs::Encoding);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0:?} is not an encoding; give a label such as utf-8, windows-1252, windows-1251, shift_jis, \
     gbk or utf-16le"
)]
pub struct UnknownEncoding(String);

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("line {line} is not UTF-8 text; save the file as UTF-8")]
pub struct NotText {
    line: usize,
}

/// Decodes a whole file, without its byte-order mark. Bytes that are not text become U+FFFD, which
/// suits a format that can have them only in comments. Any other needs [`decode_strictly`].
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

/// As [`decode`], but bytes that are not text are an error. A zero byte is one of them.
pub fn decode_strictly(bytes: &[u8]) -> Result<Cow<'_, str>, NotText> {
    let (text, _, is_malformed) = UTF_8.decode(bytes);
    match text.find(|c| c == '\0' || (is_malformed && c == char::REPLACEMENT_CHARACTER)) {
        Some(at) => Err(NotText { line: text[..at].matches('\n').count() + 1 }),
        None => Ok(text),
    }
}

impl Encoding {
    /// The encoding of a file that starts with these bytes: that of its byte-order mark, or else
    /// this one.
    #[must_use]
    pub fn unless_marked(self, start: &[u8]) -> Self {
        encoding_rs::Encoding::for_bom(start).map_or(self, |(marked, _)| Self(marked))
    }

    /// A stream in this encoding as UTF-8, with U+FFFD for bytes that are not text. One that should
    /// be UTF-8 already passes unchecked.
    pub fn to_utf8<'a>(self, stream: impl Read + 'a) -> Box<dyn Read + 'a> {
        if self == Self::default() {
            return Box::new(stream);
        }
        Box::new(DecodeReaderBytesBuilder::new().encoding(Some(self.0)).build(stream))
    }
}

impl Default for Encoding {
    fn default() -> Self {
        Self(UTF_8)
    }
}

impl FromStr for Encoding {
    type Err = UnknownEncoding;

    fn from_str(label: &str) -> Result<Self, UnknownEncoding> {
        let known = encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
        known.map(Self).ok_or_else(|| UnknownEncoding(label.into()))
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "# stock\r\nlabel = \"Pümpe \u{FFFD}\"\r\n";

    fn little_endian(text: &str) -> Vec<u8> {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    }

    #[test]
    fn utf_8_and_marked_utf_16_give_the_same_text() {
        let marked = format!("\u{FEFF}{TEXT}");
        let big_endian: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [TEXT.as_bytes(), marked.as_bytes(), &little_endian(&marked), &big_endian] {
            assert_eq!(decode_strictly(bytes).unwrap(), TEXT);
        }
    }

    #[test]
    fn other_bytes_are_refused_with_their_line() {
        assert_eq!(decode_strictly(b"# stock\r\nlabel = \"P\xFCmpe\""), Err(NotText { line: 2 }));
        assert_eq!(decode_strictly(&little_endian("secret")), Err(NotText { line: 1 }));
    }
}
