//! The rows of one worksheet, as a stream. A dense range would be huge if one cell were far away.

use std::collections::HashSet;
use std::io::{Read, Seek};

use calamine::{Cell, DataRef, NumberFormat, Xlsx, XlsxCellReader};

use super::FileError;
use super::row::{Block, Kind, Row, Rows};
use super::xlsx_limits::{Contents, damaged};

/// The width of a sheet, up to column XFD.
const MAX_COLUMNS: u32 = 16_384;

pub(super) struct SheetRows<'a, R: Read + Seek> {
    cells: XlsxCellReader<'a, R>,
    /// The next cell, with its style.
    ahead: Option<(Cell<DataRef<'a>>, usize)>,
    /// The row and column of each formula whose result was not saved.
    unsaved: HashSet<(u32, u32)>,
    merged: Vec<Block>,
}

impl<'a, R: Read + Seek> SheetRows<'a, R> {
    /// calamine takes a pass of its own for formulas and for merged cells, so those are looked for
    /// only if `contents` has some.
    pub(super) fn new(
        workbook: &'a mut Xlsx<R>,
        name: &str,
        contents: &Contents,
    ) -> Result<Self, FileError> {
        let (mut unsaved, mut merged) = (HashSet::new(), Vec::new());
        if contents.formulas > 0 {
            let mut cells = workbook.worksheet_cells_reader(name).map_err(damaged)?;
            while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(damaged)? {
                if cell.formula.is_some() && cell.value == DataRef::Empty {
                    unsaved.insert(cell.pos);
                }
            }
        }
        if contents.merged_blocks > 0 {
            let blocks = workbook.merge_cells_by_sheet_name(name).map_err(damaged)?.into_iter();
            merged.extend(blocks.filter(|block| block.end.0 > block.start.0).map(|block| Block {
                last_row: u64::from(block.end.0) + 1,
                columns: block.start.1 as usize..block.end.1 as usize + 1,
            }));
        }
        let mut cells = workbook.worksheet_cells_reader(name).map_err(damaged)?;
        let ahead = cells.next_cell_with_style_id().map_err(damaged)?;
        Ok(Self { cells, ahead, unsaved, merged })
    }

    fn push(&self, cell: &Cell<DataRef>, style: usize, row: &mut Row) {
        let mut add = |text: &str, kind| row.push(cell.get_position().1 as usize, text, kind);
        let format = || self.cells.styles().get(style)?.number_format.as_ref();
        match cell.get_value() {
            DataRef::SharedString(text) => add(text, Kind::Text),
            DataRef::String(text) => add(text, Kind::Text),
            DataRef::Bool(value) => add(if *value { "TRUE" } else { "FALSE" }, Kind::Text),
            DataRef::Float(number) if format().is_none_or(is_plain) => {
                add(&number.to_string(), Kind::Number);
            }
            DataRef::Float(number) => add(&number.to_string(), Kind::FormattedNumber),
            DataRef::Empty if !self.unsaved.contains(&cell.get_position()) => {}
            DataRef::Empty | DataRef::Error(_) => add("", Kind::NoValue),
            _ => add("a date", Kind::FormattedNumber),
        }
    }
}

impl<R: Read + Seek> Rows for SheetRows<'_, R> {
    fn next(&mut self, row: &mut Row) -> Result<bool, FileError> {
        while let Some((first, _)) = &self.ahead {
            let index = first.get_position().0;
            row.start(u64::from(index) + 1);
            while let Some((cell, style)) =
                self.ahead.take_if(|(cell, _)| cell.get_position().0 == index)
            {
                self.push(&cell, style, row);
                if row.is_too_long() || cell.get_position().1 >= MAX_COLUMNS {
                    let problem = format!("row {} is longer than the limit of 64 KiB", row.number);
                    return Err(FileError::TooLarge(problem));
                }
                self.ahead = self.cells.next_cell_with_style_id().map_err(damaged)?;
            }
            if !row.is_blank() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn fraction_read(&self) -> f64 {
        let Some((cell, _)) = &self.ahead else { return 1.0 };
        let (reached, last) = (cell.get_position().0, self.cells.dimensions().end.0);
        if last == 0 { 0.0 } else { (f64::from(reached) / f64::from(last)).min(1.0) }
    }

    fn merged(&self) -> &[Block] {
        &self.merged
    }
}

/// Whether a number is shown as it is stored.
fn is_plain(format: &NumberFormat) -> bool {
    match format.format_id {
        // calamine calls every built-in format that it does not know "General".
        Some(built_in @ ..164) => matches!(built_in, 0 | 1 | 49),
        _ => ["general", "0", "@"].contains(&&*format.format_code.to_lowercase()),
    }
}
