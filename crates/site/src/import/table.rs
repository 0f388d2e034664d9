//! The rows of tags among titles, comments and headers.

use std::collections::{BTreeSet, VecDeque};

use strum::IntoEnumIterator;
use tagvouch_registry::{Column, Flaw, KeyOrigin, NewTag, Source};

use super::header::{Header, names_epc};
use super::headings::{Heading, translate};
use super::row::{Row, Rows, column_letters};
use super::{FileError, ImportOptions, MAX_ROWS, RowError, misplaced, values};

/// The header must be among this many rows that are not blank.
pub(super) const HEAD_ROWS: usize = 100;

pub(super) struct Table<'a> {
    reader: &'a mut dyn Rows,
    options: &'a ImportOptions,
    ahead: VecDeque<Row>,
    pub(super) header: Header,
    /// The header's row, or 0 for a bare list.
    header_row: u64,
    unit: &'static str,
    tags: u64,
    left_out: LeftOut,
}

#[derive(Default)]
struct LeftOut {
    titles: Skipped,
    comments: Skipped,
    repeated_headers: Skipped,
    unnamed_columns: BTreeSet<usize>,
}

/// How a table begins, from the least to the most convincing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Start {
    /// EPCs in this column, and nothing else.
    List(usize),
    /// A header at this index, and no row after it.
    HeaderOnly(usize),
    /// A header at this index.
    Header(usize),
}

#[derive(Default)]
struct Skipped {
    count: u64,
    first: u64,
}

impl Start {
    /// Reads the first rows, and says how they begin if they are a table of tags.
    pub(super) fn find(
        reader: &mut dyn Rows,
        headings: &[Heading],
    ) -> Result<(Option<Self>, Vec<Row>), FileError> {
        let mut rows = Vec::new();
        let mut row = Row::default();
        while rows.len() < HEAD_ROWS && reader.next(&mut row)? {
            translate(&mut row, headings);
            rows.push(std::mem::take(&mut row));
        }
        Ok((Self::header(&rows).or_else(|| Self::list(&rows)), rows))
    }

    fn header(rows: &[Row]) -> Option<Self> {
        let epc_place = |row: &Row| Some(row.cells().find(|cell| names_epc(cell.text))?.column);
        let (first, place) = (0..).zip(rows).find_map(|(at, row)| Some((at, epc_place(row)?)))?;
        // A title that just says "EPC" may stand right above the real header.
        let is_header = |row: &&Row| {
            epc_place(row).is_some() && !row.cell(place).is_some_and(values::could_be_epc)
        };
        let index = first + rows[first + 1..].iter().take_while(is_header).count();
        Some(if index + 1 < rows.len() { Self::Header(index) } else { Self::HeaderOnly(index) })
    }

    fn list(rows: &[Row]) -> Option<Self> {
        let cells = || rows.iter().filter(|row| !is_comment(row, 0)).flat_map(Row::cells);
        let column = cells().find(|&cell| values::could_be_epc(cell))?.column;
        cells().all(|cell| cell.column == column).then_some(Self::List(column))
    }
}

impl<'a> Table<'a> {
    pub(super) fn of_tags(
        reader: &'a mut dyn Rows,
        source: &Source,
        options: &'a ImportOptions,
    ) -> Result<Self, FileError> {
        Self::new(reader, source, options, Header::read)
    }

    pub(super) fn new(
        reader: &'a mut dyn Rows,
        source: &Source,
        options: &'a ImportOptions,
        read_header: fn(&Row, &'static str) -> Result<Header, FileError>,
    ) -> Result<Self, FileError> {
        let (start, mut rows) = Start::find(reader, &options.headings)?;
        let unit = source.unit();
        let (header, header_row) = match start {
            Some(Start::Header(index) | Start::HeaderOnly(index)) => {
                let row = rows.remove(index);
                (read_header(&row, unit)?, row.number)
            }
            Some(Start::List(column)) => (Header::implied(column), 0),
            None if rows.is_empty() => return Err(FileError::Empty),
            None => return Err(FileError::NoHeader),
        };
        let is_missing = |it: &&Heading| it.column.is_some_and(|it| header.place(it).is_none());
        if let Some(Heading { text, .. }) = options.headings.iter().find(is_missing) {
            let problem = format!("no column is headed {text:?}");
            return Err(FileError::Header(unit, header_row.max(1), problem));
        }
        let (ahead, left_out) = (rows.into(), LeftOut::default());
        Ok(Self { reader, options, ahead, header, header_row, unit, tags: 0, left_out })
    }

    /// Fills `row` with the next row that should be a tag, or returns false at the end.
    pub(super) fn next(&mut self, row: &mut Row) -> Result<bool, FileError> {
        let epc_place = self.header.place(Column::Epc).unwrap_or_default();
        loop {
            match self.ahead.pop_front() {
                Some(ahead) => *row = ahead,
                None if self.reader.next(row)? => translate(row, &self.options.headings),
                None => return Ok(false),
            }
            let has_epc =
                || row.cell(epc_place).is_some_and(|cell| values::is_surely_epc(cell.text));
            if self.header.is_repeated_by(row) {
                self.left_out.repeated_headers.add(row);
            } else if is_comment(row, epc_place) {
                self.left_out.comments.add(row);
            } else if row.number < self.header_row && !has_epc() {
                self.left_out.titles.add(row);
            } else if self.tags == MAX_ROWS {
                let problem = "it has more than the limit of 10 million rows; split it";
                return Err(FileError::TooLarge(problem.into()));
            } else {
                self.tags += 1;
                return Ok(true);
            }
        }
    }

    /// Reads to the end, for the sake of the limits.
    pub(super) fn skip_all(mut self) -> Result<(), FileError> {
        let mut row = Row::default();
        while self.next(&mut row)? {}
        Ok(())
    }

    pub(super) fn tag(&mut self, row: &Row, site_name: &str) -> Result<(NewTag, KeyOrigin), Flaw> {
        let tag = self.values(row)?;
        misplaced::check(row, &self.header, tag.scheme)?;
        let key_origin = self.header.place(Column::KeyOrigin).and_then(|place| row.cell(place));
        Ok((tag, values::key_origin(key_origin, site_name)?))
    }

    /// What the row has in the header's columns.
    pub(super) fn values(&mut self, row: &Row) -> Result<NewTag, Flaw> {
        let whole_row = |cause| Err(RowError::Misplaced(cause).at(None));
        if row.number < self.header_row {
            let Self { unit, header_row, .. } = self;
            return whole_row(format!("a tag stands above the header in {unit} {header_row}"));
        }
        for cell in row.cells().filter(|cell| !self.header.is_named(cell.column)) {
            if self.header.width.is_some_and(|width| cell.column >= width) {
                let fix = "put quotes round a cell that holds the separator";
                return whole_row(format!("more cells than the header has columns; {fix}"));
            }
            self.left_out.unnamed_columns.insert(cell.column);
        }
        let cell_in = |column| row.cell(self.header.place(column)?);
        values::tag(cell_in, self.options.scheme).map_err(|flaw| {
            if self.header_row > 0 || self.tags > 1 || row.cells().any(values::could_be_epc) {
                return flaw;
            }
            RowError::Malformed(format!("{flaw}; if this is a heading, make it `epc`"))
                .at(flaw.column())
        })
    }

    pub(super) fn fraction_read(&self) -> f64 {
        self.reader.fraction_read()
    }

    pub(super) fn absent_columns(&self) -> Vec<Column> {
        let is_given = |column| column == Column::Scheme && self.options.scheme.is_some();
        Column::iter().filter(|&it| self.header.place(it).is_none() && !is_given(it)).collect()
    }

    /// Makes the last checks, and says what was left out.
    pub(super) fn finish(self) -> Result<Vec<String>, FileError> {
        for block in
            self.reader.merged().iter().filter(|block| block.last_row > self.header_row + 1)
        {
            if let Some((column, _)) = self.header.used().find(|it| block.columns.contains(&it.1)) {
                return Err(FileError::Merged(column, block.last_row));
            }
        }
        let unnamed = self
            .left_out
            .unnamed_columns
            .iter()
            .map(|&at| format!("{} (unnamed)", column_letters(at)));
        let ignored: Vec<_> = self.header.ignored.iter().cloned().chain(unnamed).collect();
        let notes = [
            (!ignored.is_empty()).then(|| format!("ignored {}", listed("column", &ignored))),
            self.left_out.titles.note("title row", self.unit),
            self.left_out.comments.note("comment", self.unit),
            self.left_out.repeated_headers.note("repeated header", self.unit),
            (self.tags == 0).then(|| "the file has a header but no tags".into()),
        ];
        Ok(notes.into_iter().flatten().collect())
    }
}

impl Skipped {
    fn add(&mut self, row: &Row) {
        if self.count == 0 {
            self.first = row.number;
        }
        self.count += 1;
    }

    fn note(&self, what: &str, unit: &str) -> Option<String> {
        let from = if self.count > 1 { "from " } else { "" };
        let count = tagvouch_text::counted(self.count, what);
        (self.count > 0).then(|| format!("skipped {count} ({from}{unit} {})", self.first))
    }
}

/// A row that starts with `#` or `//`, unless that is a label like "#7" in front of an EPC.
fn is_comment(row: &Row, epc_place: usize) -> bool {
    let Some(first) = row.cells().next() else { return false };
    let Some(rest) = first.text.strip_prefix('#').or(first.text.strip_prefix("//")) else {
        return false;
    };
    let before_epc =
        first.column != epc_place && row.cell(epc_place).is_some_and(values::could_be_epc);
    !values::is_spreadsheet_error(first) && (!before_epc || rest.starts_with(' '))
}

/// "the column A", "the columns A, B", with a long list cut short.
pub(super) fn listed(noun: &str, names: &[String]) -> String {
    const SHOWN: usize = 20;
    let plural = if names.len() == 1 { "" } else { "s" };
    let more = match names.len().saturating_sub(SHOWN) {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    format!("the {noun}{plural} {}{more}", names[..names.len().min(SHOWN)].join(", "))
}
