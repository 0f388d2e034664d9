//! Delimited text.
//!
//! The `csv` crate is not used for reading: it puts no limit on a row, and lets a stray quote
//! swallow the rows after it without a word.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::rc::Rc;

use tagvouch_text::encoding::Encoding;
use tagvouch_text::padding::trim;
use zeroize::Zeroizing;

use super::header::names_epc;
use super::row::{Kind, MAX_ROW_LEN, Row, Rows};
use super::table::HEAD_ROWS;
use super::{FileError, MAX_ROWS, values};

const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];

/// Blank lines are not rows, but an endless run of them must end too.
const MAX_LINES: u64 = 3 * MAX_ROWS;

pub(super) struct TextRows<'a> {
    lines: Lines<'a>,
    /// The lines that were read to find the delimiter.
    ahead: VecDeque<(u64, Zeroizing<String>)>,
    line: Zeroizing<String>,
    /// `None` for a single column.
    delimiter: Option<char>,
    size: Option<u64>,
    bytes_read: Rc<std::cell::Cell<u64>>,
}

impl<'a> TextRows<'a> {
    /// `start` is the part of the file that has been read from `rest` already.
    pub(super) fn new(
        start: &'a [u8],
        rest: impl Read + 'a,
        size: Option<u64>,
        encoding: Encoding,
    ) -> Result<Self, FileError> {
        let bytes_read = Rc::default();
        let counted = Counted { inner: start.chain(rest), count: Rc::clone(&bytes_read) };
        let encoding = encoding.unless_marked(start);
        let reader = BufReader::with_capacity(MAX_ROW_LEN, encoding.to_utf8(counted));
        let bytes = Zeroizing::default();
        let lines = Lines { reader, encoding, bytes, number: 0, after_return: false };
        let (ahead, line) = Default::default();
        let mut rows = Self { lines, ahead, line, delimiter: None, size, bytes_read };
        rows.find_delimiter()?;
        Ok(rows)
    }

    /// Takes a `sep=;` line's word for it, or else the delimiter that makes a header of a line.
    fn find_delimiter(&mut self) -> Result<(), FileError> {
        let mut filled = 0;
        while self.delimiter.is_none()
            && filled < HEAD_ROWS
            && self.ahead.len() < 100 * HEAD_ROWS
            && let Some(number) = self.lines.next(&mut self.line)?
        {
            self.delimiter = declared_delimiter(&self.line).filter(|_| filled == 0);
            if self.delimiter.is_none() {
                self.delimiter = header_delimiter(&self.line);
                let line = if trim(&self.line).is_empty() { "" } else { &self.line };
                filled += usize::from(!line.is_empty());
                self.ahead.push_back((number, line.to_owned().into()));
            }
        }
        Ok(())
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
            row.start(number);
            let mut splitter = Splitter { row, delimiter: self.delimiter, column: 0 };
            let mut state = splitter.split(&self.line, false);
            if state == State::InQuotes && self.line.trim_start().starts_with('#') {
                state = splitter.end_cell(None).err().unwrap_or(State::Complete);
            }
            while state == State::InQuotes
                && !splitter.row.is_too_long()
                && self.next_line()?.is_some()
            {
                state = splitter.split(&self.line, true);
            }
            if state != State::Complete || row.is_too_long() {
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

fn declared_delimiter(line: &str) -> Option<char> {
    let (name, rest) = line.trim_start_matches(['"', '\u{FEFF}']).split_once('=')?;
    let mut rest = rest.chars();
    let delimiter = rest.next().filter(|_| name.eq_ignore_ascii_case("sep"))?;
    rest.all(|c| matches!(c, '"' | ' ') || DELIMITERS.contains(&c)).then_some(delimiter)
}

/// Of the delimiters that give the line an `epc` cell among others, the one that gives most cells.
fn header_delimiter(line: &str) -> Option<char> {
    let cells = |delimiter| {
        let mut row = Row::default();
        let mut splitter = Splitter { row: &mut row, delimiter: Some(delimiter), column: 0 };
        let state = splitter.split(line, false);
        let count = splitter.column + usize::from(state == State::InQuotes);
        (count > 1 && row.cells().any(|cell| names_epc(cell.text))).then_some((count, delimiter))
    };
    DELIMITERS.into_iter().filter_map(cells).max().map(|(_, delimiter)| delimiter)
}

#[derive(PartialEq, Eq)]
enum State {
    Complete,
    /// A quoted cell goes on in the next line.
    InQuotes,
    /// A quoted cell has run on into what must be other rows.
    Runaway,
}

struct Splitter<'a> {
    row: &'a mut Row,
    delimiter: Option<char>,
    column: usize,
}

impl Splitter<'_> {
    fn split(&mut self, line: &str, continued: bool) -> State {
        let mut rest = match self.delimiter {
            _ if continued => self.continued_cell(line),
            Some(_) => Ok(line),
            None => Ok(line.trim_matches(DELIMITERS)),
        };
        loop {
            match rest {
                Ok(text) => rest = self.cell(text),
                Err(state) => return state,
            }
        }
    }

    /// Reads one cell. Returns the rest of the line, or the state at the line's end.
    fn cell<'l>(&mut self, text: &'l str) -> Result<&'l str, State> {
        let unpadded = text.trim_start_matches(|c| c == ' ' && self.delimiter != Some(c));
        if let Some(inside) = unpadded.strip_prefix('"') {
            let after_quote = self.quoted(inside)?;
            let (tail, rest) = self.cut(after_quote);
            if trim(tail).is_empty() {
                return self.end_cell(rest);
            }
            // Typed by hand, like `"Big" pump`: the quotes belong to the text.
            self.row.clear_cell();
        }
        let (cell, rest) = self.cut(text);
        self.row.push(cell);
        self.end_cell(rest)
    }

    fn continued_cell<'l>(&mut self, line: &'l str) -> Result<&'l str, State> {
        let inside = line.split('"').next().unwrap_or_default();
        let is_row = |delimiter| {
            inside.contains(delimiter) && inside.split(delimiter).any(values::is_surely_epc)
        };
        if self.delimiter.is_some_and(is_row) {
            return Err(State::Runaway);
        }
        let after_quote = self.quoted(line)?;
        let (tail, rest) = self.cut(after_quote);
        if trim(tail).is_empty() { self.end_cell(rest) } else { Err(State::Runaway) }
    }

    /// Takes the text up to the closing quote, and returns what follows that.
    fn quoted<'l>(&mut self, mut text: &'l str) -> Result<&'l str, State> {
        while let Some((inside, after)) = text.split_once('"') {
            self.row.push(inside);
            let Some(after_doubled) = after.strip_prefix('"') else { return Ok(after) };
            self.row.push("\"");
            text = after_doubled;
        }
        self.row.push(text);
        self.row.push("\n");
        Err(State::InQuotes)
    }

    fn cut<'l>(&self, text: &'l str) -> (&'l str, Option<&'l str>) {
        let parts = self.delimiter.and_then(|delimiter| text.split_once(delimiter));
        parts.map_or((text, None), |(cell, rest)| (cell, Some(rest)))
    }

    fn end_cell<'l>(&mut self, rest: Option<&'l str>) -> Result<&'l str, State> {
        self.row.end_cell(self.column, Kind::Text);
        self.column += 1;
        self.row.width = Some(self.column);
        rest.ok_or(State::Complete)
    }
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
            return Err(FileError::TooLarge(format!(
                "line {number} is longer than the limit of 64 KiB"
            )));
        } else if number > MAX_LINES {
            return Err(FileError::TooLarge(
                "it has more lines than the limit of 10 million rows allows".into(),
            ));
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
