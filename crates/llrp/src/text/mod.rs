//! Messages as text: the LLRP Toolkit's XML, and JSON in the shape that llrpjs uses.

mod json;
mod node;
mod read;
mod write;
mod xml;

pub(crate) use node::Leaf;

use crate::Message;

/// The longest text in bytes: 128 MiB. A message as text is up to twenty times its binary size.
pub const LIMIT: u64 = 128 << 20;

/// The most tags or values in one text, since each costs far more memory than its few bytes.
const ITEM_LIMIT: usize = 8_000_000;

/// Reading stops at this many wrong messages.
const FAULT_LIMIT: usize = 100;

/// Why text is not a valid message, and where.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct TextError {
    /// The line, from 1. For a fault in a JSON message's content, the line where it starts.
    pub line: usize,
    pub problem: String,
}

/// Reads every message in XML or JSON text, which it tells apart by the first character.
///
/// XML may be one message, several in a row, or a toolkit `packetSequence`. JSON may be one message,
/// one a line, or an array. The error lists the first 100 messages that are wrong.
pub fn parse(text: &str) -> Result<Vec<Message>, Vec<TextError>> {
    let text = text.trim_start_matches('\u{FEFF}');
    let mut items =
        text.bytes().enumerate().filter(|(_, byte)| matches!(byte, b'<' | b',' | b'[' | b'{'));
    let results = match text.trim_start().chars().next() {
        _ if let Some((offset, _)) = items.nth(ITEM_LIMIT) => {
            let problem = "past the limit of 8 million tags or values".into();
            vec![Err(Fault { offset, problem })]
        }
        Some('<') => xml::parse(text),
        Some('{' | '[') => json::parse(text),
        _ => Vec::new(),
    };
    // Lines are counted without starting again for each error.
    let (mut counted, mut line) = (0, 1);
    let (mut messages, mut errors) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(message) => messages.push(message),
            Err(Fault { offset, problem }) => {
                let problem = tagvouch_text::safe::for_terminal(&problem).into();
                let offset = offset.clamp(counted, text.len());
                line += text.as_bytes()[counted..offset].iter().filter(|&&b| b == b'\n').count();
                counted = offset;
                errors.push(TextError { line, problem });
            }
        }
    }
    if messages.is_empty() && errors.is_empty() {
        errors.push(TextError { line: 1, problem: "no LLRP message in XML or JSON".into() });
    }
    if errors.is_empty() { Ok(messages) } else { Err(errors) }
}

/// The message as an XML element, ending in a newline. Extensions stay `Custom` parameters, which
/// the toolkit reads without a vendor's definitions.
pub fn to_xml(message: &Message) -> String {
    xml::write(message)
}

/// What goes before and after several of [`to_xml`]'s elements to make one document.
pub const XML_SEQUENCE: (&str, &str) = (xml::SEQUENCE_START, xml::SEQUENCE_END);

/// The message as one line of JSON, without a newline. Known extensions are shown by name.
pub fn to_json(message: &Message) -> String {
    tagvouch_text::safe::json_for_terminal(&json::write(message)).into()
}

/// A [`TextError`] before its line has been counted.
#[derive(Debug)]
pub(crate) struct Fault {
    offset: usize,
    problem: String,
}

fn up_to_fault_limit(
    results: impl Iterator<Item = Result<Message, Fault>>,
) -> Vec<Result<Message, Fault>> {
    let mut faults = 0;
    let within_limit = |result: &Result<Message, Fault>| {
        faults += usize::from(result.is_err());
        faults <= FAULT_LIMIT
    };
    results.take_while(within_limit).collect()
}

/// The offset at which a line, counted from 1, starts.
fn start_of_line(text: &str, line: usize) -> usize {
    text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum()
}
