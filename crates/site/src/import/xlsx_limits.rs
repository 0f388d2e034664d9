//! The limits on a workbook, checked before calamine sees it.
//!
//! calamine loads whatever a file asks it to: a workbook of 2 KB can make it take 490 MB.

use std::cell::Cell;
use std::collections::HashSet;
use std::io::{self, BufReader, Read, Seek};

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use zip::ZipArchive;

use super::FileError;

/// Limits in bytes on the archive's index, on a part that lists sheets or styles, on the text that
/// is held in memory, and on all parts unpacked.
const MAX_INDEX: u64 = 2 << 20;
const MAX_LIST: u64 = 16 << 20;
const MAX_TEXT: usize = 256 << 20;
const MAX_UNPACKED: u64 = 2 << 30;
/// Beyond the first 64 MiB, a workbook may unpack to this many times its size. Real ones need
/// about a tenth of that.
const MAX_RATIO: u64 = 200;
/// The most in one tag or one cell. A spreadsheet's longest cell, 32,767 characters, fits.
const MAX_ITEM: u64 = 512 << 10;
const MAX_DEPTH: usize = 32;
const MAX_SHEETS: usize = 1000;
/// Shared strings, formulas and merged blocks, each of which takes memory.
const MAX_ENTRIES: usize = 16_000_000;
/// What a style takes in memory, without its texts.
const STYLE_BYTES: usize = 512;

/// What a workbook has in all the parts that calamine reads.
#[derive(Default)]
pub(super) struct Contents {
    pub(super) formulas: usize,
    pub(super) merged_blocks: usize,
    strings: usize,
    string_bytes: usize,
    sheets: usize,
    styles: usize,
    /// calamine copies texts from the lists into every style and sheet that refers to them.
    longest_listed: usize,
    /// The file names of the parts that links lead to.
    workbook_files: HashSet<String>,
    sheet_files: HashSet<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Links,
    List,
    Strings,
    Sheet,
}

/// Reads those parts to their ends, which also checks their CRCs.
pub(super) fn check(file: impl Read + Seek, size: u64) -> Result<Contents, FileError> {
    let budget = Cell::new(MAX_INDEX);
    let mut archive = ZipArchive::new(Budgeted { file, budget: &budget }).map_err(damaged)?;
    budget.set(u64::MAX);
    let (mut contents, mut unpacked) = (Contents::default(), 0_u64);
    // The links come first, since they say which other parts are read.
    for reads_links in [true, false] {
        for index in 0..archive.len() {
            let entry = archive.by_index_raw(index).map_err(damaged)?;
            let name = file_name(&String::from_utf8_lossy(entry.name_raw()));
            drop(entry);
            let part = contents.part(&name).filter(|&part| (part == Part::Links) == reads_links);
            let Some(part) = part else { continue };
            let entry = archive.by_index(index).map_err(damaged)?;
            let length = entry.size();
            unpacked = unpacked.saturating_add(length);
            if unpacked > MAX_UNPACKED.min(size.saturating_mul(MAX_RATIO).max(64 << 20)) {
                return Err(FileError::TooLarge(format!(
                    "the workbook unpacks to {} MiB, past the limit of 2 GiB or {MAX_RATIO} times \
                     its size; save the sheet as CSV",
                    unpacked >> 20
                )));
            }
            if matches!(part, Part::Links | Part::List) && length > MAX_LIST {
                return Err(too_large("a list of sheets or styles past the limit of 16 MiB"));
            }
            contents.read(part, entry, length)?;
        }
    }
    if !contents.workbook_files.contains("workbook.xml") {
        return Err(FileError::OtherFormat("a zip archive but not an xlsx workbook"));
    }
    contents.within_limits()
}

impl Contents {
    fn part(&self, name: &str) -> Option<Part> {
        match name {
            ".rels" | "workbook.xml.rels" => Some(Part::Links),
            "workbook.xml" | "styles.xml" | "theme1.xml" => Some(Part::List),
            "sharedstrings.xml" => Some(Part::Strings),
            _ => self.sheet_files.contains(name).then_some(Part::Sheet),
        }
    }

    fn read(&mut self, part: Part, entry: impl Read, length: u64) -> Result<(), FileError> {
        let mut xml = Reader::from_reader(BufReader::with_capacity(64 << 10, entry.take(0)));
        xml.config_mut().expand_empty_elements = true;
        let (mut buffer, mut depth, mut cell_depth) = (Vec::new(), 0, None);
        while depth <= MAX_DEPTH && xml.buffer_position() <= length {
            if cell_depth.is_none() {
                xml.get_mut().get_mut().set_limit(MAX_ITEM);
            }
            buffer.clear();
            let event = xml.read_event_into(&mut buffer);
            if xml.get_ref().get_ref().limit() == 0 {
                return Err(too_large("a cell or tag larger than the limit of 512 KiB"));
            }
            match event.map_err(damaged)? {
                Event::Start(element) => {
                    depth += 1;
                    if matches!(element.local_name().into_inner(), "c" | "si") {
                        cell_depth.get_or_insert(depth);
                    }
                    self.count(part, &element)?;
                }
                Event::End(_) => {
                    cell_depth = cell_depth.filter(|&opened| opened < depth);
                    depth = depth.checked_sub(1).ok_or(FileError::Damaged)?;
                }
                Event::Eof if depth == 0 => return Ok(()),
                Event::Eof => break,
                _ if part == Part::Strings && cell_depth.is_some() => {
                    self.string_bytes += buffer.len();
                }
                _ => {}
            }
            if matches!(part, Part::Links | Part::List) {
                self.longest_listed = self.longest_listed.max(buffer.len());
            }
        }
        Err(FileError::Damaged)
    }

    fn count(&mut self, part: Part, element: &BytesStart) -> Result<(), FileError> {
        let attribute = |name| {
            let found = element.try_get_attribute(name).ok()??;
            Some(file_name(&found.normalized_value(XmlVersion::Implicit1_0).ok()?))
        };
        match element.local_name().into_inner() {
            "f" => self.formulas += 1,
            "mergeCell" => self.merged_blocks += 1,
            "si" => self.strings += 1,
            "sheet" => self.sheets += 1,
            "xf" => self.styles += 1,
            "Relationship" if part == Part::Links => {
                // Of an attribute that is given twice, calamine might take the other.
                element.attributes().try_for_each(|found| found.map(drop)).map_err(damaged)?;
                let target = attribute("Target").ok_or(FileError::Damaged)?;
                match attribute("Type").ok_or(FileError::Damaged)?.as_str() {
                    "officedocument" => drop(self.workbook_files.insert(target)),
                    "worksheet" => drop(self.sheet_files.insert(target)),
                    _ => {}
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn within_limits(self) -> Result<Self, FileError> {
        let copies = (self.styles + self.sheets).saturating_mul(STYLE_BYTES + self.longest_listed);
        if self.workbook_files.len() > 1 {
            Err(FileError::Damaged)
        } else if self.sheets > MAX_SHEETS {
            Err(too_large("more than the limit of 1000 sheets"))
        } else if self.string_bytes.max(copies) > MAX_TEXT {
            Err(too_large("more text or styles than the limit of 256 MiB"))
        } else if self.strings + self.formulas + self.merged_blocks > MAX_ENTRIES {
            Err(too_large("more texts, formulas and merged cells than the limit of 16 million"))
        } else {
            Ok(self)
        }
    }
}

/// The last segment of a path, as loosely as calamine matches it.
fn file_name(path: &str) -> String {
    path.rsplit(['/', '\\']).next().unwrap_or_default().to_ascii_lowercase()
}

/// A parser's own message could quote a cell.
pub(super) fn damaged(_: impl std::error::Error) -> FileError {
    FileError::Damaged
}

fn too_large(what: &str) -> FileError {
    FileError::TooLarge(format!("the workbook has {what}; save the sheet as CSV"))
}

/// Fails once its budget of bytes is read, which bounds the index that the zip library builds.
struct Budgeted<'a, R> {
    file: R,
    budget: &'a Cell<u64>,
}

impl<R: Read> Read for Budgeted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.file.read(buffer)?;
        let left = self.budget.get().checked_sub(read as u64);
        self.budget.set(left.ok_or(io::ErrorKind::FileTooLarge)?);
        Ok(read)
    }
}

impl<R: Seek> Seek for Budgeted<'_, R> {
    fn seek(&mut self, position: io::SeekFrom) -> io::Result<u64> {
        self.file.seek(position)
    }
}
