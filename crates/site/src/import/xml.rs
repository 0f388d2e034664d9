//! The XML parts of a workbook, read in bounded memory whatever they hold.

use std::io::{BufReader, Read, Take};

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::FileError;

/// The most in one tag or one cell. A spreadsheet's longest cell, 32,767 characters, fits.
const MAX_ITEM_LEN: usize = 512 << 10;
const MAX_DEPTH: usize = 32;

pub(super) struct Xml<R> {
    /// The limit is renewed for each item, since the parser would buffer one of any size.
    reader: Reader<BufReader<Take<R>>>,
    buffer: Vec<u8>,
    depth: usize,
}

pub(super) enum Item<'a> {
    Open(Element<'a>),
    Close,
    Other,
    End,
}

pub(super) struct Element<'a>(BytesStart<'a>);

/// Which children a cell has.
#[derive(Default)]
pub(super) struct Content {
    pub(super) has_formula: bool,
    pub(super) has_value: bool,
}

impl<R: Read> Xml<R> {
    pub(super) fn new(part: R) -> Self {
        let mut reader = Reader::from_reader(BufReader::with_capacity(64 << 10, part.take(0)));
        reader.config_mut().expand_empty_elements = true;
        Self { reader, buffer: Vec::new(), depth: 0 }
    }

    pub(super) fn depth(&self) -> usize {
        self.depth
    }

    pub(super) fn position(&self) -> u64 {
        self.reader.buffer_position()
    }

    pub(super) fn next(&mut self) -> Result<Item<'_>, FileError> {
        Ok(match self.event()? {
            Event::Start(start) => Item::Open(Element(start)),
            Event::End(_) => Item::Close,
            Event::Eof => Item::End,
            _ => Item::Other,
        })
    }

    /// Calls `visit` for every element up to the end.
    pub(super) fn each(mut self, mut visit: impl FnMut(&Element)) -> Result<(), FileError> {
        loop {
            match self.next()? {
                Item::Open(element) => visit(&element),
                Item::End => return Ok(()),
                _ => {}
            }
        }
    }

    /// Reads to the end of the cell or shared string just opened, and puts its text in `out`.
    pub(super) fn content(&mut self, out: &mut String) -> Result<Content, FileError> {
        out.clear();
        let (depth, mut content) = (self.depth, Content::default());
        let (mut in_text, mut in_phonetic_guide) = (false, false);
        while self.depth >= depth {
            match self.event()? {
                Event::Start(start) => match start.local_name().into_inner() {
                    "t" | "v" => (in_text, content.has_value) = (!in_phonetic_guide, true),
                    "f" => content.has_formula = true,
                    "rPh" => in_phonetic_guide = true,
                    _ => {}
                },
                Event::End(end) => {
                    in_text = false;
                    in_phonetic_guide &= end.local_name().into_inner() != "rPh";
                }
                Event::Text(text) if in_text => out.push_str(&text),
                Event::CData(text) if in_text => out.push_str(&text),
                Event::GeneralRef(name) if in_text => match name.resolve_char_ref() {
                    Ok(Some(character)) => out.push(character),
                    _ => out.push_str(resolve_xml_entity(&name).ok_or(FileError::Damaged)?),
                },
                _ => {}
            }
            if out.len() > MAX_ITEM_LEN {
                return Err(oversized());
            }
        }
        if out.contains("_x") {
            *out = unescaped(out);
        }
        Ok(content)
    }

    fn event(&mut self) -> Result<Event<'_>, FileError> {
        self.buffer.clear();
        self.reader.get_mut().get_mut().set_limit(MAX_ITEM_LEN as u64);
        let event = self.reader.read_event_into(&mut self.buffer);
        if self.reader.get_ref().get_ref().limit() == 0 {
            return Err(oversized());
        }
        // The parser's own message could quote a cell.
        let event = event.map_err(|_| FileError::Damaged)?;
        match event {
            Event::Start(_) if self.depth == MAX_DEPTH => return Err(FileError::Damaged),
            Event::Eof if self.depth > 0 => return Err(FileError::Damaged),
            Event::Start(_) => self.depth += 1,
            Event::End(_) => self.depth = self.depth.checked_sub(1).ok_or(FileError::Damaged)?,
            _ => {}
        }
        Ok(event)
    }
}

impl Element<'_> {
    pub(super) fn name(&self) -> &str {
        self.0.local_name().into_inner()
    }

    pub(super) fn attribute(&self, name: &str) -> Option<std::borrow::Cow<'_, str>> {
        let mut attributes = self.0.attributes();
        let mut readable = attributes.with_checks(false).map_while(Result::ok);
        let found = readable.find(|attribute| attribute.key.local_name().into_inner() == name)?;
        found.normalized_value(XmlVersion::Implicit1_0).ok()
    }
}

/// Undoes `_x000D_`, the way a workbook writes the characters that XML cannot hold.
fn unescaped(mut text: &str) -> String {
    let mut plain = String::new();
    while let Some((before, after)) = text.split_once("_x") {
        plain.push_str(before);
        let digits = after.get(..5).and_then(|escape| escape.strip_suffix('_'));
        let code = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok());
        match code.and_then(char::from_u32) {
            Some(character) => {
                plain.push(character);
                text = &after[5..];
            }
            None => {
                plain.push_str("_x");
                text = after;
            }
        }
    }
    plain + text
}

fn oversized() -> FileError {
    FileError::TooLarge("the workbook has a cell or tag larger than the limit of 512 KiB".into())
}
