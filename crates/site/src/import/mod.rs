//! Enrolment files and shipping notices, as people save them.
//!
//! [`text`] and [`sheet`] turn a file into rows, [`table`] finds the header and the rows of tags
//! among them, and [`values`] reads their cells.

mod epcis;
mod error;
mod header;
mod headings;
mod list;
mod misplaced;
mod row;
mod sheet;
mod table;
mod text;
mod values;
mod xlsx;
mod xlsx_limits;

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::Path;

use tagvouch_auth::Scheme;
use tagvouch_registry::{Batch, Enrolled, Existing, MergeOptions, Registry, Source};
use tagvouch_text::encoding::Encoding;
use tagvouch_text::safe;
use zeroize::Zeroizing;

use crate::key_origin;
use row::{Row, Rows};
use table::Table;
use text::TextRows;
use xlsx::{Seekable, Workbook};

pub use error::{FileError, ImportError, RowError};
pub use headings::{BadHeading, Heading};
pub use list::{KnownTags, MAX_LIST_BYTES, ShippingList};

/// The most tags in one file.
const MAX_ROWS: u64 = 10_000_000;

/// A workbook's index is at its end, so one that comes through a pipe is held in memory.
const MAX_PIPED_WORKBOOK: u64 = 128 << 20;

const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
const OLE_MAGIC: &[u8] = b"\xD0\xCF\x11\xE0";

/// Progress is counted in steps, of which reading takes the first part.
const STEPS: u64 = 1000;
const READING_STEPS: u64 = 450;
const ROWS_PER_REPORT: u64 = 4096;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ImportOptions {
    /// What to do about tags that are enrolled already with other values.
    pub existing: Existing,
    /// The sheet of a workbook. Needed only if several sheets hold tags.
    pub sheet: Option<String>,
    /// The encoding of a text file that has no byte-order mark.
    pub encoding: Encoding,
    /// The columns that the file heads in its own words.
    pub headings: Vec<Heading>,
    /// The scheme of rows that name none, in place of `aes-tam1` or the enrolled one.
    pub scheme: Option<&'static dyn Scheme>,
    /// Check and count, but change nothing.
    pub dry_run: bool,
    /// Number a text file's rows as a spreadsheet shows them, and not by their lines.
    pub counts_rows: bool,
}

impl ImportOptions {
    /// Refuses a file whose first bytes show a format that does not suit.
    fn check_format(&self, start: &[u8]) -> Result<(), FileError> {
        if start.starts_with(OLE_MAGIC) {
            return Err(FileError::OtherFormat("an old .xls file or has a password"));
        }
        if self.sheet.is_some() && !start.starts_with(ZIP_MAGIC) {
            return Err(FileError::NoSheets);
        }
        Ok(())
    }

    fn text_source(&self, path: &Path) -> Source {
        let name = path.display().to_string();
        if self.counts_rows { Source::Sheet(name) } else { Source::Text(name) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The steps done. It never falls, and stays 0 while a pipe of unknown length is read.
    pub done: u64,
    /// The steps in all; never 0.
    pub total: u64,
    /// The rows of tags read so far.
    pub rows: u64,
}

/// Enrols every tag of a CSV, TSV or xlsx file or, if any row is bad, none.
///
/// Where the file lacks a column, a tag that is enrolled already keeps its value.
pub fn import(
    registry: &Registry,
    path: &Path,
    options: &ImportOptions,
    progress: &mut dyn FnMut(Progress),
) -> Result<Enrolled, ImportError> {
    let file = File::open(path).map_err(unreadable(path))?;
    let metadata = file.metadata().map_err(unreadable(path))?;
    let mut import = Import { registry, path, options, progress };
    let staged =
        if metadata.is_file() { import.file(file, metadata.len()) } else { import.pipe(file) };
    import.merge(staged?)
}

/// As [`import`], for a file that is in memory. `name` is only for messages.
pub fn import_bytes(
    registry: &Registry,
    name: &str,
    bytes: &[u8],
    options: &ImportOptions,
) -> Result<Enrolled, ImportError> {
    let mut import = Import { registry, path: name.as_ref(), options, progress: &mut |_| {} };
    let staged = import.file(Cursor::new(bytes), bytes.len() as u64)?;
    import.merge(staged)
}

/// As [`import`], for a stream such as standard input. `name` is only for messages.
pub fn import_stream(
    registry: &Registry,
    name: &str,
    stream: impl Read,
    options: &ImportOptions,
    progress: &mut dyn FnMut(Progress),
) -> Result<Enrolled, ImportError> {
    let mut import = Import { registry, path: name.as_ref(), options, progress };
    let staged = import.pipe(stream)?;
    import.merge(staged)
}

struct Import<'a> {
    registry: &'a Registry,
    path: &'a Path,
    options: &'a ImportOptions,
    progress: &'a mut dyn FnMut(Progress),
}

/// A file that has been read to its end, so that a workbook's memory is free for the merge.
struct Staged<'a> {
    batch: Batch<'a>,
    options: MergeOptions,
    rows: u64,
    notes: Vec<String>,
}

impl<'a> Import<'a> {
    fn file(&mut self, mut file: impl Read + Seek, size: u64) -> Result<Staged<'a>, ImportError> {
        let (refused, unreadable) = (refused(self.path), unreadable(self.path));
        let start = self.read_start(&mut file)?;
        if start.starts_with(ZIP_MAGIC) {
            return self.workbook(&mut BufReader::new(file), size);
        }
        let source = self.options.text_source(self.path);
        let after_start = io::SeekFrom::Start(start.len() as u64);
        if size > 2 * MAX_ROWS {
            // Counting is many times quicker than enrolling, so too long a file is refused first.
            if text::count_line_ends(start.chain(&mut file)).map_err(&unreadable)? >= MAX_ROWS {
                file.seek(after_start).map_err(&unreadable)?;
                let mut rows =
                    TextRows::new(&start, &mut file, None, self.options).map_err(&refused)?;
                Table::of_tags(&mut rows, &source, self.options)
                    .and_then(Table::skip_all)
                    .map_err(&refused)?;
            }
            file.seek(after_start).map_err(&unreadable)?;
        }
        let mut rows = TextRows::new(&start, file, Some(size), self.options).map_err(refused)?;
        self.rows(&mut rows, source, Vec::new())
    }

    fn pipe(&mut self, mut pipe: impl Read) -> Result<Staged<'a>, ImportError> {
        let (mut bytes, refused) = (self.read_start(&mut pipe)?, refused(self.path));
        if !bytes.starts_with(ZIP_MAGIC) {
            let source = self.options.text_source(self.path);
            let rows = TextRows::new(&bytes, pipe, None, self.options);
            return self.rows(&mut rows.map_err(refused)?, source, Vec::new());
        }
        pipe.take(MAX_PIPED_WORKBOOK).read_to_end(&mut bytes).map_err(unreadable(self.path))?;
        if bytes.len() as u64 > MAX_PIPED_WORKBOOK {
            let problem = "a piped workbook is limited to 128 MiB; name the file instead";
            return Err(refused(FileError::TooLarge(problem.into())));
        }
        self.workbook(&mut Cursor::new(&bytes[..]), bytes.len() as u64)
    }

    /// Reads enough to tell the format, and refuses one that does not suit.
    fn read_start(&self, file: impl Read) -> Result<Zeroizing<Vec<u8>>, ImportError> {
        let mut start = Zeroizing::new(Vec::new());
        file.take(512).read_to_end(&mut start).map_err(unreadable(self.path))?;
        self.options.check_format(&start).map(|()| start).map_err(refused(self.path))
    }

    fn workbook(&mut self, file: &mut dyn Seekable, size: u64) -> Result<Staged<'a>, ImportError> {
        let refused = refused(self.path);
        let mut workbook = Workbook::open(file, size).map_err(&refused)?;
        let (sheet, notes) = workbook.choose(self.options).map_err(&refused)?;
        let name = format!("sheet {} of {}", workbook.shown_name(sheet), self.path.display());
        self.rows(&mut workbook.rows(sheet).map_err(refused)?, Source::Sheet(name), notes)
    }

    fn rows(
        &mut self,
        reader: &mut dyn Rows,
        source: Source,
        mut notes: Vec<String>,
    ) -> Result<Staged<'a>, ImportError> {
        let refused = refused(self.path);
        self.report(0, 0);
        let mut table = Table::of_tags(reader, &source, self.options).map_err(&refused)?;
        let mut batch = Batch::new(self.registry, source)?;
        let site_name = key_origin::site_name(self.registry);
        let (mut row, mut rows) = (Row::default(), 0);
        while table.next(&mut row).map_err(&refused)? {
            batch.add(row.number, table.tag(&row, &site_name))?;
            rows += 1;
            if rows % ROWS_PER_REPORT == 0 {
                self.report((table.fraction_read() * READING_STEPS as f64) as u64, rows);
            }
        }
        let ImportOptions { existing, dry_run, .. } = *self.options;
        let options = MergeOptions { existing, dry_run, absent: table.absent_columns() };
        notes.extend(table.finish().map_err(refused)?);
        Ok(Staged { batch, options, rows, notes })
    }

    fn merge(
        &mut self,
        Staged { batch, options, rows, notes }: Staged,
    ) -> Result<Enrolled, ImportError> {
        let mut enrolled = batch.finish(&options, &mut |merged| {
            if merged % ROWS_PER_REPORT == 0 {
                self.report(READING_STEPS + (STEPS - 1 - READING_STEPS) * merged / rows, rows);
            }
        })?;
        self.report(STEPS, rows);
        enrolled.notes.splice(..0, notes.iter().map(|note| safe::for_terminal(note).into_owned()));
        Ok(enrolled)
    }

    fn report(&mut self, done: u64, rows: u64) {
        (self.progress)(Progress { done, total: STEPS, rows });
    }
}

fn refused(path: &Path) -> impl Fn(FileError) -> ImportError {
    move |problem| ImportError::File(path.into(), problem)
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> ImportError {
    move |cause| ImportError::Read(path.into(), cause)
}
