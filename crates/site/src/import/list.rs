//! A shipping notice: the items that should arrive, and their pallets.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use tagvouch_gen2::{Epc, EpcPrefix};
use tagvouch_model::Item;
use tagvouch_registry::{BadRows, Column, Flaw, Registry, Source};
use tagvouch_text::{counted, encoding, file, safe};

use super::header::Header;
use super::row::{Kind, Row, Rows};
use super::table::{Table, listed};
use super::text::TextRows;
use super::xlsx::Workbook;
use super::{FileError, ImportError, ImportOptions, RowError, ZIP_MAGIC, epcis, refused, values};

pub const MAX_LIST_BYTES: u64 = 128 << 20;
pub(super) const MAX_ITEMS: usize = 1_000_000;
/// Of a label, or a pallet's name.
pub(super) const MAX_TEXT_CHARS: usize = 256;
/// A spreadsheet keeps 15 digits of a number, and an SSCC has 18.
const MAX_EXACT_DIGITS: usize = 15;

/// What a CSV, TSV, xlsx or EPCIS file lists. It has at least one item, and each EPC once.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ShippingList {
    pub items: Vec<Item>,
    /// What the user should know, such as ignored columns. Safe for a terminal.
    pub notes: Vec<String>,
}

/// The tags that somebody can judge. They tell which bits an identifier of EPCIS has on its tag.
#[derive(Debug, Clone, Copy)]
pub struct KnownTags<'a> {
    pub registry: Option<&'a Registry>,
    /// What makers' verifiers judge.
    pub products: &'a [EpcPrefix],
}

impl KnownTags<'_> {
    pub(super) fn is_makers(&self, epc: &Epc) -> bool {
        self.products.iter().any(|product| product.matches(epc.as_bytes()))
    }
}

/// A row's number, its shipment and its item.
type Line = (u64, Option<Arc<str>>, Item);

impl ShippingList {
    /// If the file has rows of several shipments and `shipment` names one, only those are taken.
    pub fn load(
        known: KnownTags<'_>,
        path: &Path,
        shipment: Option<&str>,
        options: &ImportOptions,
    ) -> Result<Self, ImportError> {
        let bytes = file::read(path, MAX_LIST_BYTES).map_err(|error| match error {
            file::ReadError::Io { path, cause } => ImportError::Read(path, cause),
            _ => refused(path)(too_large("128 MiB")),
        })?;
        Self::parse(known, path, &bytes, shipment, options)
    }

    /// As [`load`](Self::load), for a file that is in memory. `path` is only for messages.
    pub fn parse(
        known: KnownTags<'_>,
        path: &Path,
        bytes: &[u8],
        shipment: Option<&str>,
        options: &ImportOptions,
    ) -> Result<Self, ImportError> {
        let (refused, start) = (refused(path), &bytes[..bytes.len().min(512)]);
        options.check_format(start).map_err(&refused)?;
        let mut list = if start.starts_with(ZIP_MAGIC) {
            let mut file = Cursor::new(bytes);
            let mut workbook = Workbook::open(&mut file, bytes.len() as u64).map_err(&refused)?;
            let (sheet, notes) = workbook.choose(options).map_err(&refused)?;
            let name = format!("sheet {} of {}", workbook.shown_name(sheet), path.display());
            let mut rows = workbook.rows(sheet).map_err(&refused)?;
            let list = Self::of_table(&mut rows, Source::Sheet(name), path, shipment, options)?;
            Self { notes: [notes, list.notes].concat(), ..list }
        } else if encoding::decode(start).trim_start().starts_with(['{', '<']) {
            epcis::read(known, path, bytes)?
        } else {
            let rows = TextRows::new(start, &bytes[start.len()..], None, options);
            Self::of_table(
                &mut rows.map_err(&refused)?,
                options.text_source(path),
                path,
                shipment,
                options,
            )?
        };
        if list.items.is_empty() {
            return Err(refused(FileError::BadNotice("it lists no item".into())));
        }
        list.look_up(known)?;
        list.notes.iter_mut().for_each(|note| *note = safe::for_terminal(note).into_owned());
        Ok(list)
    }

    pub fn pallets(&self) -> usize {
        self.items.iter().filter_map(|item| item.pallet.as_ref()).unique().count()
    }

    fn of_table(
        rows: &mut dyn Rows,
        source: Source,
        path: &Path,
        shipment: Option<&str>,
        options: &ImportOptions,
    ) -> Result<Self, ImportError> {
        let (refused, unit) = (refused(path), source.unit());
        let mut table =
            Table::new(rows, &source, options, Header::read_notice).map_err(&refused)?;
        let (mut row, mut lines) = (Row::default(), Vec::<Line>::new());
        let mut bad_rows = BadRows::new(source, "listed");
        while table.next(&mut row).map_err(&refused)? {
            match line(&mut table, &row) {
                Ok(line) => lines.push(line),
                Err(flaw) => bad_rows.push(row.number, flaw),
            }
            if lines.len() > MAX_ITEMS {
                return Err(refused(too_large("a million items")));
            }
        }
        let mut list = Self { items: Vec::new(), notes: table.finish().map_err(&refused)? };
        if let Some(shipment) = shipment {
            list.notes.extend(keep_shipment(&mut lines, shipment).map_err(refused)?);
        }
        let (mut first_rows, mut repeats) = (HashMap::new(), 0);
        for (number, _, item) in lines {
            match first_rows.entry(item.epc) {
                Entry::Vacant(place) => {
                    place.insert((number, item.pallet.clone()));
                    list.items.push(item);
                }
                Entry::Occupied(first) if first.get().1 == item.pallet => repeats += 1,
                Entry::Occupied(first) => {
                    let cause = format!("{unit} {} has this EPC on another pallet", first.get().0);
                    bad_rows.push(number, RowError::Misplaced(cause).at(Column::Epc));
                }
            }
        }
        if bad_rows.total() > 0 {
            return Err(ImportError::BadItems(bad_rows));
        }
        list.notes
            .extend((repeats > 0).then(|| format!("skipped {}", counted(repeats, "repeated EPC"))));
        Ok(list)
    }

    /// Gives each item without a label its enrolled one, and notes those that are not enrolled.
    fn look_up(&mut self, known: KnownTags<'_>) -> Result<(), ImportError> {
        let (view, mut strangers) = (known.registry.map(Registry::view).transpose()?, Vec::new());
        for item in &mut self.items {
            match view.as_ref().map_or(Ok(None), |view| view.get(&item.epc))? {
                Some(record) => item.label = item.label.take().or(record.label),
                None if known.is_makers(&item.epc) => {}
                None => strangers.push(item.epc),
            }
        }
        if let Some(first) = strangers.first() {
            let count = counted(strangers.len() as u64, "listed item");
            let problem = match known.registry {
                Some(_) => "cannot pass until enrolled",
                None => "cannot pass until a maker answers, and its token covers them",
            };
            self.notes.push(format!("{count} {problem}; the first is {first}"));
        }
        Ok(())
    }
}

pub(super) fn too_large(limit: &str) -> FileError {
    FileError::TooLarge(format!("it is past the limit of {limit}; split the shipment"))
}

fn line(table: &mut Table, row: &Row) -> Result<Line, Flaw> {
    let tag = table.values(row)?;
    let label = tag.label.map(checked).transpose().map_err(|cause| cause.at(Column::Label))?;
    let name = |place: Option<usize>, column: &str| {
        let Some(cell) = place.and_then(|place| row.cell(place)) else { return Ok(None) };
        let is_rounded = cell.kind == Kind::Number && cell.text.len() > MAX_EXACT_DIGITS
            || cell.text.contains("E+") && values::is_written_as_number(cell.text);
        let text = if is_rounded {
            Err(RowError::LostDigits("name"))
        } else if values::is_spreadsheet_error(cell) {
            Err(RowError::NoValue)
        } else {
            values::label(cell, true).and_then(checked)
        };
        let flaw = |cause| RowError::Malformed(format!("in the column {column}, {cause}")).at(None);
        text.map(|text| Some(Arc::<str>::from(text)).filter(|it| !it.is_empty())).map_err(flaw)
    };
    let item = Item { epc: tag.epc, label, pallet: name(table.header.pallet, "pallet")? };
    Ok((row.number, name(table.header.shipment, "shipment")?, item))
}

fn checked(text: String) -> Result<String, RowError> {
    if text.chars().count() > MAX_TEXT_CHARS || text.contains('\0') {
        return Err(RowError::malformed("the cell must be text of at most 256 characters"));
    }
    Ok(text)
}

/// Leaves the rows of one shipment, and returns a note if there were others.
fn keep_shipment(lines: &mut Vec<Line>, wanted: &str) -> Result<Option<String>, FileError> {
    let names = BTreeSet::from_iter(lines.iter().filter_map(|(_, name, _)| name.clone()));
    if names.len() <= 1 {
        return Ok(None);
    }
    let all = listed("shipment", &Vec::from_iter(names.iter().map(|name| format!("{name:?}"))));
    if !names.contains(wanted) {
        return Err(FileError::BadNotice(format!("it has {all}, and none is called {wanted:?}")));
    }
    if let Some((number, ..)) = lines.iter().find(|(_, name, _)| name.is_none()) {
        return Err(FileError::BadNotice(format!("it has {all}, and row {number} names none")));
    }
    let before = lines.len();
    lines.retain(|(_, name, _)| name.as_deref() == Some(wanted));
    Ok(Some(format!(
        "skipped {} of other shipments",
        counted((before - lines.len()) as u64, "row")
    )))
}
