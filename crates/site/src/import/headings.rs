//! Other people's names for our columns: those that readers' tools write, and those that the user maps.

use std::str::FromStr;

use strum::IntoEnumIterator;
use tagvouch_registry::Column;

use super::header::{column_named, names_epc, squeezed};
use super::row::Row;

/// What Zebra's 123RFID calls the EPC, on a phone and on a desktop.
const TOOLS_EPC: [&str; 2] = ["tag", "epcid"];
/// `Tag` could head anything, so one of these must stand beside it.
const TOOLS_OTHERS: [&str; 3] = ["count", "tagcount", "rssi"];
const LONGEST_TOOLS_EPC: usize = "EPC Id".len();

/// `COLUMN=HEADING`: the file's column with that heading is this one of ours.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Heading {
    /// `None` to have it ignored.
    pub(super) column: Option<Column>,
    pub(super) text: String,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "write COLUMN=HEADING, where COLUMN is epc, scheme, key, tid, label, status, carrier or ignore"
)]
pub struct BadHeading;

impl FromStr for Heading {
    type Err = BadHeading;

    fn from_str(text: &str) -> Result<Self, BadHeading> {
        let (name, text) = text.split_once('=').ok_or(BadHeading)?;
        let column = Column::iter().find(|column| column.name().eq_ignore_ascii_case(name.trim()));
        let is_known = column.is_some() || name.trim().eq_ignore_ascii_case("ignore");
        let heading = Self { column, text: text.trim().into() };
        (is_known && !heading.text.is_empty()).then_some(heading).ok_or(BadHeading)
    }
}

impl Heading {
    fn heads(&self, text: &str) -> bool {
        let name = squeezed(text);
        self.text == text || !name.is_empty() && name == squeezed(&self.text)
    }
}

/// If the row is a header in other people's words, puts it in ours.
pub(super) fn translate(row: &mut Row, headings: &[Heading]) {
    let is_tools_epc =
        |text: &str| text.len() <= LONGEST_TOOLS_EPC && TOOLS_EPC.contains(&&*squeezed(text));
    let may_be_tools = |text: &str| text.starts_with(['t', 'T', 'e', 'E']) && is_tools_epc(text);
    if headings.is_empty() && !row.cells().any(|cell| may_be_tools(cell.text)) {
        return;
    }
    let is_mapped = |column| headings.iter().any(|heading| heading.column == Some(column));
    let is_tools = !is_mapped(Column::Epc)
        && !row.cells().any(|cell| names_epc(cell.text))
        && row.cells().any(|cell| TOOLS_OTHERS.contains(&&*squeezed(cell.text)));
    let mut ours = Row::default();
    ours.start(row.number);
    ours.width = row.width;
    for cell in row.cells() {
        let text = match headings.iter().find(|heading| heading.heads(cell.text)) {
            Some(heading) => heading.column.map_or("", Column::name),
            None if column_named(cell.text).is_some_and(is_mapped) => "",
            None if is_tools && is_tools_epc(cell.text) => Column::Epc.name(),
            None => cell.text,
        };
        ours.push(cell.column, text, cell.kind);
    }
    if ours.cells().any(|cell| names_epc(cell.text)) {
        *row = ours;
    }
}
