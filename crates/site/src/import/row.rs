//! One row of a file, whatever its format.

use std::ops::Range;

use tagvouch_text::padding::trim;
use zeroize::Zeroizing;

use super::FileError;

/// The most text in one row, in bytes.
pub(super) const MAX_ROW_LEN: usize = 64 << 10;

/// A source of rows.
pub(super) trait Rows {
    /// Fills `row` with the next row that is not blank, or returns false at the end.
    fn next(&mut self, row: &mut Row) -> Result<bool, FileError>;

    /// From 0 to 1; always 0 if the length is unknown.
    fn fraction_read(&self) -> f64;

    /// The blocks of cells that are merged across rows.
    fn merged(&self) -> &[Block] {
        &[]
    }
}

pub(super) struct Block {
    pub(super) last_row: u64,
    pub(super) columns: Range<usize>,
}

/// Holds only the cells that are not blank, so a sparse sheet costs nothing.
#[derive(Default)]
pub(super) struct Row {
    /// From 1.
    pub(super) number: u64,
    /// How many cells the row has, blank ones included, if the format tells.
    pub(super) width: Option<usize>,
    text: Zeroizing<String>,
    cells: Vec<(usize, Range<usize>, Kind)>,
}

#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
    /// From 0.
    pub(super) column: usize,
    pub(super) text: &'a str,
    pub(super) kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Text,
    Number,
    /// A date, or a number that the sheet shows otherwise than it is stored.
    FormattedNumber,
    /// An error such as #N/A, or a formula whose result was not saved.
    NoValue,
}

impl Row {
    pub(super) fn start(&mut self, number: u64) {
        self.number = number;
        self.width = None;
        self.text.clear();
        self.cells.clear();
    }

    pub(super) fn push(&mut self, column: usize, text: &str, kind: Kind) {
        let start = self.text.len();
        self.text.push_str(trim(text));
        if self.text.len() > start || kind == Kind::NoValue {
            self.cells.push((column, start..self.text.len(), kind));
        }
    }

    pub(super) fn is_too_long(&self) -> bool {
        self.text.len() + self.cells.len() > MAX_ROW_LEN
    }

    pub(super) fn is_blank(&self) -> bool {
        self.cells.is_empty()
    }

    pub(super) fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        self.cells.iter().map(|(column, range, kind)| Cell {
            column: *column,
            text: &self.text[range.clone()],
            kind: *kind,
        })
    }

    pub(super) fn cell(&self, column: usize) -> Option<Cell<'_>> {
        self.cells().find(|cell| cell.column == column)
    }
}

/// A column as a spreadsheet names it: A, B, … AA.
pub(super) fn column_letters(column: usize) -> String {
    let before = if column < 26 { String::new() } else { column_letters(column / 26 - 1) };
    format!("{before}{}", char::from(b'A' + (column % 26) as u8))
}
