//! Workbooks, and the choice of their sheet.

use std::io::{Read, Seek};

use calamine::{Reader, Sheet, SheetType, SheetVisible, Xlsx};
use itertools::Itertools;

use super::row::Rows;
use super::sheet::SheetRows;
use super::table::{Start, listed};
use super::xlsx_limits::{self, Contents, damaged};
use super::{FileError, ImportOptions, values};

pub(super) trait Seekable: Read + Seek {}
impl<T: Read + Seek> Seekable for T {}

pub(super) struct Workbook<'a> {
    xlsx: Xlsx<&'a mut dyn Seekable>,
    sheets: Vec<Sheet>,
    contents: Contents,
}

impl<'a> Workbook<'a> {
    pub(super) fn open(file: &'a mut dyn Seekable, size: u64) -> Result<Self, FileError> {
        let contents = xlsx_limits::check(&mut *file, size)?;
        file.rewind()?;
        let xlsx = Xlsx::new(file).map_err(damaged)?;
        let mut sheets = xlsx.sheets_metadata().to_vec();
        // calamine finds a sheet by its name, so a second one could lead to a part unchecked.
        if sheets.is_empty() || !sheets.iter().map(|sheet| &sheet.name).all_unique() {
            return Err(FileError::Damaged);
        }
        sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
        Ok(Self { xlsx, sheets, contents })
    }

    /// The sheet with this name or, without one, the only visible sheet that holds tags.
    /// Also returns a note on the sheets that were passed over unasked.
    pub(super) fn choose(
        &mut self,
        options: &ImportOptions,
    ) -> Result<(usize, Vec<String>), FileError> {
        let all: Vec<_> = (0..self.sheets.len()).collect();
        if let Some(name) = &options.sheet {
            let plain = |name: &str| name.trim().to_lowercase();
            let found = self.sheets.iter().position(|sheet| plain(&sheet.name) == plain(name));
            let missing = || FileError::NoSuchSheet(name.into(), self.listed(&all));
            return Ok((found.ok_or_else(missing)?, Vec::new()));
        }
        let (mut with_tags, mut others) = (Vec::new(), Vec::new());
        for &sheet in &all {
            let Sheet { name, visible, .. } = &self.sheets[sheet];
            let hidden = *visible != SheetVisible::Visible;
            let mut first_rows = SheetRows::new(&mut self.xlsx, name, &Contents::default())?;
            let (start, rows) = Start::find(&mut first_rows, &options.headings)?;
            let surely = || {
                rows.iter().flat_map(|row| row.cells()).any(|cell| values::is_surely_epc(cell.text))
            };
            // A list of real EPCs competes with a headed table; a stray number does not.
            let rank = start.filter(|_| !hidden).map(|start| match start {
                Start::Header(_) => 2,
                Start::List(_) if surely() => 2,
                Start::HeaderOnly(_) => 1,
                Start::List(_) => 0,
            });
            with_tags.extend(rank.map(|rank| (rank, sheet)));
            others.extend((!rows.is_empty()).then_some(sheet));
        }
        let best = with_tags.iter().map(|&(rank, _)| rank).max().ok_or(FileError::NoHeader)?;
        let best: Vec<_> =
            with_tags.iter().filter(|(rank, _)| *rank == best).map(|found| found.1).collect();
        let [chosen] = best[..] else {
            return Err(FileError::SeveralSheets(self.listed(&best)));
        };
        others.retain(|&sheet| sheet != chosen);
        let note =
            format!("read sheet {} and skipped {}", self.shown_name(chosen), self.listed(&others));
        Ok((chosen, if others.is_empty() { Vec::new() } else { vec![note] }))
    }

    pub(super) fn rows(&mut self, sheet: usize) -> Result<impl Rows, FileError> {
        SheetRows::new(&mut self.xlsx, &self.sheets[sheet].name, &self.contents)
    }

    pub(super) fn shown_name(&self, sheet: usize) -> String {
        format!("{:?}", self.sheets[sheet].name.chars().take(31).collect::<String>())
    }

    fn listed(&self, sheets: &[usize]) -> String {
        listed("sheet", &sheets.iter().map(|&sheet| self.shown_name(sheet)).collect::<Vec<_>>())
    }
}
