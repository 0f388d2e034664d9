//! Delimited text.
//!
//! The `csv` crate's parser, `csv_core`, is fed a line at a time. Its own reader would put no limit
//! on a row, and let a stray quote swallow the rows after it without a word.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::rc::Rc;

use csv_core::ReadFieldResult;
use tagvouch_text::encoding::Encoding;
use tagvouch_text::padding::trim;
use zeroize::Zeroizing;

use super::header::names_epc;
use super::headings::{Heading, translate};
use super::row::{Kind, MAX_ROW_LEN, Row, Rows};
use super::table::HEAD_ROWS;
use super::{FileError, ImportOptions, MAX_ROWS, values};

const DELIMITERS: [u8; 4] = *b",;\t|";

/// Blank lines are not rows, but an endless run of them must end too.
const MAX_LINES: u64 = 3 * MAX_ROWS;

pub(super) struct TextRows<'a> {
    lines: Lines<'a>,
    /// The lines that were read to find the delimiter.
    ahead: VecDeque<(u64, Zeroizing<String>)>,
    line: Zeroizing<String>,
    splitter: Splitter,
    /// If rows are numbered as in a spreadsheet, how many have been read.
    rows_read: Option<u64>,
    size: Option<u64>,
    bytes_read: Rc<std::cell::Cell<u64>>,
}

impl<'a> TextRows<'a> {
    /// `start` is the part of the file that has been read from `rest` already.
    pub(super) fn new(
        start: &'a [u8],
        rest: impl Read + 'a,
        size: Option<u64>,
        options: &ImportOptions,
    ) -> Result<Self, FileError> {
        let bytes_read = Rc::default();
        let counted = Counted { inner: start.chain(rest), count: Rc::clone(&bytes_read) };
        let encoding = options.encoding.unless_marked(start);
        let reader = BufReader::with_capacity(MAX_ROW_LEN, encoding.to_utf8(counted));
        let bytes = Zeroizing::default();
        let lines = Lines { reader, encoding, bytes, number: 0, after_return: false };
        let (ahead, line) = Default::default();
        let splitter = Splitter::new(None);
        let rows_read = options.counts_rows.then_some(0);
        let mut rows = Self { lines, ahead, line, splitter, rows_read, size, bytes_read };
        rows.splitter = Splitter::new(rows.find_delimiter(&options.headings)?);
        Ok(rows)
    }

    /// Takes a `sep=;` line's word for it, or else the delimiter that makes a header of a line.
    fn find_delimiter(&mut self, headings: &[Heading]) -> Result<Option<u8>, FileError> {
        let mut filled = 0;
        while filled < HEAD_ROWS
            && self.ahead.len() < 100 * HEAD_ROWS
            && let Some(number) = self.lines.next(&mut self.line)?
        {
            if let Some(declared) = declared_delimiter(&self.line).filter(|_| filled == 0) {
                return Ok(Some(declared));
            }
            let line = if trim(&self.line).is_empty() { "" } else { &self.line };
            filled += usize::from(!line.is_empty());
            self.ahead.push_back((number, line.to_owned().into()));
            if let Some(delimiter) = header_delimiter(line, headings) {
                return self.delimiter_of_rows(delimiter).map(Some);
            }
        }
        Ok(None)
    }

    /// Impinj's ItemTest writes its header as a comment with commas, even over rows with semicolons.
    fn delimiter_of_rows(&mut self, of_header: u8) -> Result<u8, FileError> {
        let header = self.ahead.len() - 1;
        if of_header != b',' || !self.ahead[header].1.starts_with("//") {
            return Ok(of_header);
        }
        while self.ahead.len() < header + HEAD_ROWS
            && let Some(number) = self.lines.next(&mut self.line)?
        {
            self.ahead.push_back((number, self.line.clone()));
            if self.line.split(';').skip(1).any(values::is_surely_epc) {
                self.ahead[header].1 = self.ahead[header].1.replace(',', ";").into();
                return Ok(b';');
            }
        }
        Ok(of_header)
    }

    fn next_line(&mut self) -> Result<Option<u64>, FileError> {
        let Some((number, line)) = self.ahead.pop_front() else {
            return self.lines.next(&mut self.line);
        };
        self.line = line;
        Ok(Some(number))
    }
}

impl Rows for TextRows<'_> {
    fn next(&mut self, row: &mut Row) -> Result<bool, FileError> {
        while let Some(number) = self.next_line()? {
            self.rows_read = self.rows_read.map(|count| count + 1);
            row.start(self.rows_read.unwrap_or(number));
            let mut is_complete = self.splitter.split(&self.line, row);
            if !is_complete && self.line.trim_start().starts_with('#') {
                // A quote in a comment opens nothing.
                is_complete = self.splitter.split("\"", row);
            }
            while !is_complete
                && !row.is_too_long()
                && self.next_line()?.is_some()
                && !self.splitter.swallows(&self.line)
            {
                is_complete = self.splitter.split(&self.line, row);
            }
            if !is_complete || row.is_too_long() {
                return Err(FileError::OpenQuote(number));
            }
            if !row.is_blank() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn fraction_read(&self) -> f64 {
        self.size.map_or(0.0, |size| (self.bytes_read.get() as f64 / size as f64).min(1.0))
    }
}

fn declared_delimiter(line: &str) -> Option<u8> {
    let (name, rest) = line.trim_start_matches(['"', '\u{FEFF}']).split_once('=')?;
    let (&delimiter, rest) = rest.as_bytes().split_first()?;
    let is_padded = rest.iter().all(|byte| b"\" ".contains(byte) || DELIMITERS.contains(byte));
    (name.eq_ignore_ascii_case("sep") && is_padded).then_some(delimiter)
}

/// Of the delimiters that give the line an `epc` cell among others, the one that gives most cells.
fn header_delimiter(line: &str, headings: &[Heading]) -> Option<u8> {
    let cells = |delimiter| {
        let mut row = Row::default();
        let is_complete = Splitter::new(Some(delimiter)).split(line, &mut row);
        translate(&mut row, headings);
        let count = row.width? + usize::from(!is_complete);
        (count > 1 && row.cells().any(|cell| names_epc(cell.text))).then_some((count, delimiter))
    };
    let present = DELIMITERS.into_iter().filter(|delimiter| line.as_bytes().contains(delimiter));
    present.filter_map(cells).max().map(|(_, delimiter)| delimiter)
}

struct Splitter {
    parser: csv_core::Reader,
    /// `None` for a single column.
    delimiter: Option<u8>,
    /// The current cell, unquoted, is in the first `filled` bytes.
    cell: Zeroizing<Vec<u8>>,
    filled: usize,
}

impl Splitter {
    fn new(delimiter: Option<u8>) -> Self {
        // No line holds a zero byte.
        let parser = csv_core::ReaderBuilder::new().delimiter(delimiter.unwrap_or(0)).build();
        Self { parser, delimiter, cell: vec![0; MAX_ROW_LEN + 1].into(), filled: 0 }
    }

    /// Adds a line's cells to `row`. False if a quoted cell is left open.
    fn split(&mut self, line: &str, row: &mut Row) -> bool {
        let mut rest = line;
        if self.delimiter.is_none() && self.filled == 0 {
            rest = rest.trim_matches(DELIMITERS.map(char::from));
        }
        if self.filled == 0 && rest.trim_start_matches(' ').is_empty() {
            return true;
        }
        loop {
            let is_continued = self.filled > 0;
            if !is_continued && self.delimiter != Some(b' ') {
                // The parser knows a quote only at the very start of a cell.
                rest = rest.trim_start_matches(' ');
            }
            let (mut outcome, used) = self.feed(rest);
            let raw = match outcome {
                ReadFieldResult::Field { .. } => &rest[..used - 1],
                _ => rest,
            };
            if outcome == ReadFieldResult::InputEmpty {
                outcome = self.feed("\n").0;
            }
            let ReadFieldResult::Field { record_end } = outcome else { return false };
            let unquoted = str::from_utf8(&self.cell[..self.filled]).unwrap_or_default();
            let text = match (is_well_quoted(raw, is_continued), is_continued) {
                (true, _) => unquoted,
                // Without quotes, or typed by hand like `"Big" pump`, where they belong to the text.
                (false, false) => raw,
                (false, true) => return self.give_up(),
            };
            let column = row.width.unwrap_or(0);
            row.push(column, text, Kind::Text);
            row.width = Some(column + 1);
            self.filled = 0;
            rest = &rest[used..];
            if record_end {
                return true;
            }
        }
    }

    /// Gives the parser's outcome, and how many bytes it took.
    fn feed(&mut self, text: &str) -> (ReadFieldResult, usize) {
        // The parser would take empty input for the end of the file.
        if text.is_empty() {
            return (ReadFieldResult::InputEmpty, 0);
        }
        let (outcome, used, written) =
            self.parser.read_field(text.as_bytes(), &mut self.cell[self.filled..]);
        self.filled += written;
        (outcome, used)
    }

    /// Leaves no room, so that the cell never ends.
    fn give_up(&mut self) -> bool {
        self.filled = self.cell.len();
        false
    }

    /// Whether the open cell is too long, or would run on into a line that must be another row.
    fn swallows(&self, line: &str) -> bool {
        let inside = line.split('"').next().unwrap_or_default();
        let is_row = |delimiter| {
            inside.contains(delimiter) && inside.split(delimiter).any(values::is_surely_epc)
        };
        self.filled == self.cell.len() || self.delimiter.map(char::from).is_some_and(is_row)
    }
}

/// Whether a cell, or the last line of one, has nothing outside its quotes.
fn is_well_quoted(raw: &str, is_continued: bool) -> bool {
    let opened = if is_continued { Some(raw) } else { raw.strip_prefix('"') };
    let inside = opened.and_then(|opened| trim(opened).strip_suffix('"'));
    inside.is_some_and(|inside| inside.split("\"\"").all(|part| !part.contains('"')))
}

/// Lines that end with LF, CRLF or CR.
struct Lines<'a> {
    reader: BufReader<Box<dyn Read + 'a>>,
    /// That of the file, which `reader` gives as UTF-8.
    encoding: Encoding,
    bytes: Zeroizing<Vec<u8>>,
    number: u64,
    after_return: bool,
}

impl Lines<'_> {
    /// Fills `line` and returns its number.
    fn next(&mut self, line: &mut String) -> Result<Option<u64>, FileError> {
        self.number += 1;
        let ended = self.read_bytes()?;
        let number = self.number;
        let not_text = || FileError::NotText(number, self.encoding);
        if !ended && self.bytes.is_empty() {
            return Ok(None);
        } else if self.bytes.contains(&0) {
            return Err(not_text());
        } else if self.bytes.len() > MAX_ROW_LEN {
            let problem = format!("line {number} is longer than the limit of 64 KiB");
            return Err(FileError::TooLarge(problem));
        } else if number > MAX_LINES {
            let problem = "it has more lines than the limit of 10 million rows allows";
            return Err(FileError::TooLarge(problem.into()));
        }
        let text = std::str::from_utf8(&self.bytes).map_err(|_| not_text())?;
        if self.encoding != Encoding::default() && text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(not_text());
        }
        line.clear();
        line.push_str(text.trim_start_matches('\u{FEFF}'));
        Ok(Some(number))
    }

    /// Returns whether a line end was met.
    fn read_bytes(&mut self) -> io::Result<bool> {
        self.bytes.clear();
        while self.bytes.len() <= MAX_ROW_LEN {
            let buffer = match self.reader.fill_buf() {
                Ok([]) => break,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                other => other?,
            };
            if std::mem::take(&mut self.after_return) && buffer[0] == b'\n' {
                self.reader.consume(1);
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            self.bytes.extend_from_slice(&buffer[..end.unwrap_or(buffer.len())]);
            self.after_return = end.is_some_and(|end| buffer[end] == b'\r');
            let used = end.map_or(buffer.len(), |end| end + 1);
            self.reader.consume(used);
            if end.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Roughly how many lines a file has, in any encoding. Gives up at the limit on rows, and at a
/// stretch without any line end, which reading will refuse.
pub(super) fn count_line_ends(file: impl Read) -> io::Result<u64> {
    let mut reader = BufReader::with_capacity(4 * MAX_ROW_LEN, file);
    let mut count = 0;
    loop {
        let buffer = reader.fill_buf()?;
        let [feeds, returns] = b"\n\r".map(|end| memchr::memchr_iter(end, buffer).count() as u64);
        count += feeds.max(returns);
        if feeds + returns == 0 || count >= MAX_ROWS {
            return Ok(count);
        }
        let used = buffer.len();
        reader.consume(used);
    }
}

struct Counted<R> {
    inner: R,
    count: Rc<std::cell::Cell<u64>>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).inspect(|&read| self.count.update(|count| count + read as u64))
    }
}
