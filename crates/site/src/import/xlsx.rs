//! Workbooks in the format of ECMA-376: their sheets, shared strings and number formats.
//!
//! Spreadsheet libraries load what a file asks them to, so this reads the few parts that it needs
//! itself, each within a limit.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::io::{self, Read, Seek};
use std::rc::Rc;

use zeroize::Zeroizing;
use zip::ZipArchive;

use super::sheet::SheetRows;
use super::table::{Start, listed};
use super::xml::{Item, Xml};
use super::{FileError, values};

/// Limits in bytes on the archive's index, on a part that lists sheets or styles, on the shared
/// strings in memory, and on all parts unpacked.
const MAX_INDEX: u64 = 2 << 20;
const MAX_LIST: u64 = 16 << 20;
const MAX_STRINGS: usize = 256 << 20;
const MAX_UNPACKED: u64 = 2 << 30;

/// Beyond the first 64 MiB, a workbook may unpack to this many times its size. Real ones need
/// about a tenth of that.
const MAX_RATIO: u64 = 200;
const MAX_SHEETS: usize = 1000;

const NOT_A_WORKBOOK: FileError = FileError::OtherFormat("a zip archive but not an xlsx workbook");

pub(super) trait Source: Read + Seek {}
impl<T: Read + Seek> Source for T {}

pub(super) struct Workbook {
    archive: Archive,
    sheets: Vec<Sheet>,
    shared: Shared,
}

struct Sheet {
    name: String,
    part: String,
    hidden: bool,
}

/// What the cells of every sheet refer to.
#[derive(Default)]
pub(super) struct Shared {
    text: Zeroizing<String>,
    string_ends: Vec<u32>,
    /// For each cell style, whether it shows a number as it is stored.
    plain_styles: Vec<bool>,
}

struct Archive(ZipArchive<Rationed>);

/// A link from one part to another.
struct Relation {
    kind: String,
    part: String,
}

impl Workbook {
    pub(super) fn open(source: Box<dyn Source>, size: u64) -> Result<Self, FileError> {
        let mut archive = Archive::open(source)?;
        let of_kind = |relations: &HashMap<String, Relation>, kind| {
            relations
                .values()
                .find(|relation| relation.kind == kind)
                .map(|found| found.part.clone())
        };
        let root = of_kind(&archive.relations("")?, "officeDocument");
        let root = root.filter(|part| part.ends_with("workbook.xml")).ok_or(NOT_A_WORKBOOK)?;
        let relations = archive.relations(&root)?;
        let sheets = archive.sheets(&root, &relations)?;
        let strings = of_kind(&relations, "sharedStrings");

        let mut unpacked = 0_u64;
        for part in sheets.iter().map(|sheet| &sheet.part).chain(&strings) {
            unpacked = unpacked.saturating_add(archive.part(part)?.1);
        }
        if unpacked > MAX_UNPACKED.min(size.saturating_mul(MAX_RATIO).max(64 << 20)) {
            return Err(FileError::TooLarge(format!(
                "the workbook unpacks to {} MiB, past the limit of 2 GiB or {MAX_RATIO} times its \
                 size; save the sheet as CSV",
                unpacked >> 20
            )));
        }
        let mut shared = Shared::default();
        if let Some(part) = strings {
            shared.read_strings(archive.part(&part)?.0)?;
        }
        if let Some(part) = of_kind(&relations, "styles") {
            shared.read_styles(archive.list(&part)?)?;
        }
        Ok(Self { archive, sheets, shared })
    }

    /// The sheet with this name or, without one, the only visible sheet that holds tags.
    /// Also returns a note on the sheets that were passed over unasked.
    pub(super) fn choose(&mut self, name: Option<&str>) -> Result<(usize, Vec<String>), FileError> {
        let all: Vec<_> = (0..self.sheets.len()).collect();
        if let Some(name) = name {
            let plain = |name: &str| name.trim().to_lowercase();
            let found = self.sheets.iter().position(|sheet| plain(&sheet.name) == plain(name));
            let missing = || FileError::NoSuchSheet(name.into(), self.listed(&all));
            return Ok((found.ok_or_else(missing)?, Vec::new()));
        }
        let (mut with_tags, mut others) = (Vec::new(), Vec::new());
        for &sheet in &all {
            let hidden = self.sheets[sheet].hidden;
            let (start, rows) = Start::find(&mut self.rows(sheet)?)?;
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

    pub(super) fn rows(&mut self, sheet: usize) -> Result<SheetRows<'_, impl Read>, FileError> {
        let (xml, size) = self.archive.part(&self.sheets[sheet].part)?;
        Ok(SheetRows::new(xml, size, &self.shared))
    }

    pub(super) fn shown_name(&self, sheet: usize) -> String {
        format!("{:?}", self.sheets[sheet].name.chars().take(31).collect::<String>())
    }

    fn listed(&self, sheets: &[usize]) -> String {
        listed("sheet", &sheets.iter().map(|&sheet| self.shown_name(sheet)).collect::<Vec<_>>())
    }
}

impl Shared {
    pub(super) fn string(&self, index: usize) -> Option<&str> {
        let end = *self.string_ends.get(index)?;
        let start = index.checked_sub(1).map_or(0, |before| self.string_ends[before]);
        Some(&self.text[start as usize..end as usize])
    }

    pub(super) fn is_plain(&self, style: usize) -> bool {
        self.plain_styles.get(style).copied().unwrap_or(true)
    }

    fn read_strings(&mut self, mut xml: Xml<impl Read>) -> Result<(), FileError> {
        let mut string = Zeroizing::new(String::new());
        loop {
            match xml.next()? {
                Item::Open(element) if element.name() == "si" => xml.content(&mut string)?,
                Item::End => return Ok(()),
                _ => continue,
            };
            if self.text.len() + string.len() + size_of_val(&self.string_ends[..]) > MAX_STRINGS {
                return Err(FileError::TooLarge(
                    "the workbook has more text than the limit of 256 MiB; save it as CSV".into(),
                ));
            }
            self.text.push_str(&string);
            self.string_ends.push(self.text.len() as u32);
        }
    }

    fn read_styles(&mut self, xml: Xml<impl Read>) -> Result<(), FileError> {
        // The built-in formats General, 0 and @.
        let mut plain_formats = HashSet::from([0, 1, 49]);
        let mut in_cell_styles = false;
        xml.each(|element| {
            let format =
                element.attribute("numFmtId").and_then(|id| id.parse().ok()).unwrap_or(0_u32);
            match element.name() {
                "numFmt" => {
                    let code = element.attribute("formatCode").unwrap_or_default();
                    let plain = ["general", "0", "@"].contains(&&*code.to_lowercase());
                    plain_formats.extend(plain.then_some(format));
                }
                name @ ("cellXfs" | "cellStyleXfs") => in_cell_styles = name == "cellXfs",
                "xf" if in_cell_styles => self.plain_styles.push(plain_formats.contains(&format)),
                _ => {}
            }
        })
    }
}

impl Archive {
    fn open(source: Box<dyn Source>) -> Result<Self, FileError> {
        let ration = Rc::new(Cell::new(MAX_INDEX));
        let zip = ZipArchive::new(Rationed { source, ration: Rc::clone(&ration) });
        ration.set(u64::MAX);
        zip.map(Self).map_err(|_| FileError::Damaged)
    }

    /// A part and its size. It is cut off if it is larger than the index says.
    fn part<'a>(&'a mut self, name: &str) -> Result<(Xml<impl Read + use<'a>>, u64), FileError> {
        let file = self.0.by_name(name).map_err(|_| FileError::Damaged)?;
        let size = file.size();
        Ok((Xml::new(file.take(size.saturating_add(1))), size))
    }

    fn list<'a>(&'a mut self, name: &str) -> Result<Xml<impl Read + use<'a>>, FileError> {
        match self.part(name)? {
            (xml, ..=MAX_LIST) => Ok(xml),
            _ => Err(FileError::TooLarge(
                "the workbook's list of sheets or styles is past the limit of 16 MiB".into(),
            )),
        }
    }

    /// The links from a part, or from the package itself, by their identifiers.
    fn relations(&mut self, from: &str) -> Result<HashMap<String, Relation>, FileError> {
        let (folder, file) = from.split_at(from.rfind('/').map_or(0, |slash| slash + 1));
        let name = format!("{folder}_rels/{file}.rels");
        self.0.index_for_name(&name).ok_or(NOT_A_WORKBOOK)?;
        let mut relations = HashMap::new();
        self.list(&name)?.each(|element| {
            if let [Some(id), Some(kind), Some(target)] =
                ["Id", "Type", "Target"].map(|name| element.attribute(name))
                && relations.len() < 2 * MAX_SHEETS
            {
                let kind = kind.rsplit('/').next().unwrap_or_default().into();
                let part = target
                    .strip_prefix('/')
                    .map_or_else(|| format!("{folder}{target}"), String::from);
                relations.insert(id.into(), Relation { kind, part });
            }
        })?;
        Ok(relations)
    }

    fn sheets(
        &mut self,
        root: &str,
        relations: &HashMap<String, Relation>,
    ) -> Result<Vec<Sheet>, FileError> {
        let (mut sheets, mut listed, mut unlinked) = (Vec::new(), 0, false);
        self.list(root)?.each(|element| {
            if element.name() != "sheet" {
                return;
            }
            listed += 1;
            match element.attribute("id").and_then(|id| relations.get(&*id)) {
                Some(link) if link.part.len() > 256 => unlinked = true,
                Some(link) if link.kind == "worksheet" && listed <= MAX_SHEETS => {
                    sheets.push(Sheet {
                        name: element.attribute("name").unwrap_or_default().into(),
                        part: link.part.clone(),
                        hidden: element.attribute("state").is_some_and(|state| state != "visible"),
                    })
                }
                Some(_) => {}
                None => unlinked = true,
            }
        })?;
        match listed {
            ..=MAX_SHEETS if unlinked || sheets.is_empty() => Err(FileError::Damaged),
            ..=MAX_SHEETS => Ok(sheets),
            _ => Err(FileError::TooLarge(format!(
                "the workbook has more than the limit of {MAX_SHEETS} sheets"
            ))),
        }
    }
}

/// Fails once its ration of bytes is read, which bounds the index that the zip library builds.
struct Rationed {
    source: Box<dyn Source>,
    ration: Rc<Cell<u64>>,
}

impl Read for Rationed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.source.read(buffer)?;
        let left = self.ration.get().checked_sub(read as u64);
        self.ration.set(left.ok_or(io::ErrorKind::FileTooLarge)?);
        Ok(read)
    }
}

impl Seek for Rationed {
    fn seek(&mut self, position: io::SeekFrom) -> io::Result<u64> {
        self.source.seek(position)
    }
}
