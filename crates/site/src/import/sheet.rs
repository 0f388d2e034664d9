//! The rows of one worksheet, as a stream.

use std::io::Read;

use zeroize::Zeroizing;

use super::FileError;
use super::row::{Block, Kind, Row, Rows};
use super::xlsx::Shared;
use super::xml::{Element, Item, Xml};

/// The width of a sheet, up to column XFD.
const MAX_COLUMNS: usize = 16_384;

pub(super) struct SheetRows<'a, R> {
    xml: Xml<R>,
    size: u64,
    shared: &'a Shared,
    last_row: u64,
    value: Zeroizing<String>,
    /// For each first column, the block that reaches furthest down.
    merged: Vec<Block>,
}

/// A cell's `t` attribute.
enum Type {
    SharedString,
    /// Text in the cell itself, or a formula's result.
    Text,
    Boolean,
    Error,
    Number(Kind),
}

impl<'a, R: Read> SheetRows<'a, R> {
    pub(super) fn new(xml: Xml<R>, size: u64, shared: &'a Shared) -> Self {
        Self { xml, size, shared, last_row: 0, value: Zeroizing::default(), merged: Vec::new() }
    }

    /// Reads to the end of the row just opened. A cell without a reference follows the one before.
    fn read_cells(&mut self, row: &mut Row) -> Result<(), FileError> {
        let (depth, mut column) = (self.xml.depth(), 0);
        while self.xml.depth() >= depth {
            let Item::Open(element) = self.xml.next()? else { continue };
            if element.name() != "c" {
                continue;
            }
            if let Some(reference) = element.attribute("r") {
                column = place(&reference).ok_or(FileError::Damaged)?.0;
            }
            let cell_type = Type::of(&element, self.shared);
            let kind = self.read_value(cell_type, row)?;
            row.end_cell(column, kind);
            column += 1;
            if row.is_too_long() || column > MAX_COLUMNS {
                return Err(FileError::TooLarge(format!(
                    "row {} is longer than the limit of 64 KiB",
                    row.number
                )));
            }
        }
        Ok(())
    }

    fn read_value(&mut self, cell_type: Type, row: &mut Row) -> Result<Kind, FileError> {
        let content = self.xml.content(&mut self.value)?;
        let value = self.value.as_str();
        let (text, kind) = match cell_type {
            Type::Text if content.has_value => (value, Kind::Text),
            _ if value.is_empty() && content.has_formula => ("", Kind::NoValue),
            _ if value.is_empty() => ("", Kind::Text),
            Type::SharedString => {
                let string = value.trim().parse().ok().and_then(|index| self.shared.string(index));
                (string.ok_or(FileError::Damaged)?, Kind::Text)
            }
            Type::Boolean => (if value == "0" { "FALSE" } else { "TRUE" }, Kind::Text),
            Type::Number(kind) => (value, kind),
            Type::Text | Type::Error => (value, Kind::NoValue),
        };
        row.push(text);
        Ok(kind)
    }
}

impl<R: Read> Rows for SheetRows<'_, R> {
    fn next(&mut self, row: &mut Row) -> Result<bool, FileError> {
        loop {
            match self.xml.next()? {
                Item::Open(element) if element.name() == "row" => {
                    let stated =
                        element.attribute("r").and_then(|number| number.parse::<u32>().ok());
                    self.last_row = stated.map_or(self.last_row + 1, u64::from);
                    row.start(self.last_row);
                    self.read_cells(row)?;
                    if !row.is_blank() {
                        return Ok(true);
                    }
                }
                Item::Open(element) if element.name() == "mergeCell" => {
                    note_merged(&element, &mut self.merged)
                }
                Item::End => return Ok(false),
                _ => {}
            }
        }
    }

    fn fraction_read(&self) -> f64 {
        (self.xml.position() as f64 / self.size as f64).min(1.0)
    }

    fn merged(&self) -> &[Block] {
        &self.merged
    }
}

impl Type {
    fn of(cell: &Element, shared: &Shared) -> Self {
        let style = || cell.attribute("s").and_then(|style| style.parse().ok()).unwrap_or(0);
        match cell.attribute("t").as_deref() {
            Some("s") => Self::SharedString,
            Some("str" | "inlineStr") => Self::Text,
            Some("b") => Self::Boolean,
            Some("e") => Self::Error,
            None | Some("n") if shared.is_plain(style()) => Self::Number(Kind::Number),
            _ => Self::Number(Kind::FormattedNumber),
        }
    }
}

fn note_merged(element: &Element, merged: &mut Vec<Block>) {
    let reference = element.attribute("ref").unwrap_or_default();
    let corners = reference.split_once(':').and_then(|(from, to)| place(from).zip(place(to)));
    let Some(((left, top), (right, bottom))) = corners else { return };
    if bottom > top {
        let block = Block { last_row: bottom, columns: left..right + 1 };
        match merged.binary_search_by_key(&left, |known| known.columns.start) {
            Ok(index) if merged[index].last_row < bottom => merged[index] = block,
            Ok(_) => {}
            Err(index) => merged.insert(index, block),
        }
    }
}

/// The column, from 0, and the row of a reference such as `B7`.
fn place(reference: &str) -> Option<(usize, u64)> {
    let (letters, row) =
        reference.split_at(reference.bytes().take_while(u8::is_ascii_uppercase).count());
    let letters = Some(letters).filter(|letters| (1..=3).contains(&letters.len()))?;
    let column =
        letters.bytes().fold(0, |column, letter| 26 * column + usize::from(letter - b'A') + 1);
    Some((column - 1, row.parse().ok()?)).filter(|_| column <= MAX_COLUMNS)
}
