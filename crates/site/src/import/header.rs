//! Which column is which.

use strum::{EnumCount, IntoEnumIterator};
use tagvouch_registry::Column;

use super::row::{Row, column_letters};
use super::{FileError, values};

/// An export with keys writes this column, which follows from the others.
const DERIVED_COLUMN: &str = "usermemory";

#[derive(Default)]
pub(super) struct Header {
    /// The place of each column, by its discriminant.
    places: [Option<usize>; Column::COUNT],
    /// The places of all named columns, in order.
    named: Vec<usize>,
    pub(super) width: Option<usize>,
    pub(super) ignored: Vec<String>,
    /// Only a shipping notice has these two.
    pub(super) pallet: Option<usize>,
    pub(super) shipment: Option<usize>,
    is_of_notice: bool,
}

impl Header {
    /// For a bare list of EPCs in column `place`.
    pub(super) fn implied(place: usize) -> Self {
        let mut header = Self { named: vec![place], width: Some(place + 1), ..Self::default() };
        header.places[Column::Epc as usize] = Some(place);
        header
    }

    pub(super) fn read(row: &Row, unit: &'static str) -> Result<Self, FileError> {
        let ambiguous = |problem| Err(FileError::Header(unit, row.number, problem));
        let mut header = Self { width: row.width, ..Self::default() };
        let mut unknown = Vec::new();
        for cell in row.cells() {
            header.named.push(cell.column);
            let Some(column) = column_named(cell.text) else {
                unknown.push(cell);
                continue;
            };
            if let Some(first) = header.places[column as usize].replace(cell.column) {
                return ambiguous(twice(first, cell.column, column.name()));
            }
        }
        for cell in unknown.into_iter().filter(|cell| squeezed(cell.text) != DERIVED_COLUMN) {
            let shown = values::quoted(cell.text).unwrap_or_else(|| column_letters(cell.column));
            let missed =
                |column: &Column| header.place(*column).is_none() && resembles(cell.text, *column);
            if let Some(meant) = Column::iter().find(missed).map(Column::name) {
                return ambiguous(format!(
                    "the column {shown} looks like `{meant}`; name it `{meant}` to use it, or \
                     something unlike that to have it ignored"
                ));
            }
            header.ignored.push(shown);
        }
        Ok(header)
    }

    /// Of an enrolment file's columns a shipping notice has only `epc` and `label`. Its `carrier`
    /// or `status` means something else.
    pub(super) fn read_notice(row: &Row, unit: &'static str) -> Result<Self, FileError> {
        let mut header = Self { width: row.width, is_of_notice: true, ..Self::default() };
        for cell in row.cells() {
            header.named.push(cell.column);
            let name = squeezed(cell.text);
            let stem =
                ["id", "no", "nr", "number", "name"].iter().find_map(|it| name.strip_suffix(it));
            let (meant, place) = match (column_named(cell.text), stem.unwrap_or(&name)) {
                (Some(column @ (Column::Epc | Column::Label)), _) => {
                    (column.name(), &mut header.places[column as usize])
                }
                (_, "pallet" | "palette" | "palet") => ("pallet", &mut header.pallet),
                (_, "shipment") => ("shipment", &mut header.shipment),
                _ => {
                    header
                        .ignored
                        .push(values::quoted(cell.text).unwrap_or(column_letters(cell.column)));
                    continue;
                }
            };
            if let Some(first) = place.replace(cell.column) {
                return Err(FileError::Header(unit, row.number, twice(first, cell.column, meant)));
            }
        }
        Ok(header)
    }

    pub(super) fn place(&self, column: Column) -> Option<usize> {
        self.places[column as usize]
    }

    pub(super) fn column_at(&self, place: usize) -> Option<Column> {
        Column::iter().find(|&column| self.place(column) == Some(place))
    }

    pub(super) fn is_named(&self, place: usize) -> bool {
        self.named.binary_search(&place).is_ok()
    }

    /// Whether the row is this header again, as in files that were joined.
    pub(super) fn is_repeated_by(&self, row: &Row) -> bool {
        let epc = self.place(Column::Epc).and_then(|place| row.cell(place));
        let read = if self.is_of_notice { Self::read_notice } else { Self::read };
        epc.is_some_and(|cell| names_epc(cell.text))
            && read(row, "").is_ok_and(|again| again.layout() == self.layout())
    }

    fn layout(&self) -> impl PartialEq + use<> {
        (self.places, self.pallet, self.shipment)
    }

    /// The name and the place of each column that is read.
    pub(super) fn used(&self) -> impl Iterator<Item = (&'static str, usize)> {
        let own = Column::iter().map(|column| (column.name(), self.place(column)));
        let all = own.chain([("pallet", self.pallet), ("shipment", self.shipment)]);
        all.filter_map(|(name, place)| Some((name, place?)))
    }
}

fn twice(first: usize, second: usize, name: &str) -> String {
    let [first, second] = [first, second].map(column_letters);
    format!("columns {first} and {second} are both `{name}`; remove one")
}

pub(super) fn names_epc(text: &str) -> bool {
    text.contains(['p', 'P']) && column_named(text) == Some(Column::Epc)
}

/// Letter case and punctuation do not matter, nor does a "(hex)" after the name.
pub(super) fn column_named(text: &str) -> Option<Column> {
    let name = squeezed(text);
    let name = name.strip_suffix("hex").unwrap_or(&name);
    Column::iter().find(|column| squeezed(column.name()) == name)
}

pub(super) fn squeezed(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether a name was probably meant for `column`. Ignoring such a column would enrol tags with the
/// wrong key or scheme, without their TID, or as active.
fn resembles(name: &str, column: Column) -> bool {
    let wanted = column.name();
    let synonyms: &[&str] = match column {
        Column::Epc | Column::Label | Column::Carrier | Column::KeyOrigin => return false,
        Column::Scheme => &["algorithm"],
        Column::Key => &["secret", "aes"],
        Column::Tid => &[],
        Column::Status => &["revoked"],
    };
    let whole = squeezed(name);
    let has_word = |word: &str| word == wanted || word.strip_suffix('s') == Some(wanted);
    let glued =
        ["aes", "auth", "chip", "secret", "tag"].iter().find_map(|start| whole.strip_prefix(start));
    let mistyped = match column {
        // One letter away from "tid" lie "id" and "uid", which are other things.
        Column::Tid => matches!(&*whole, "tdi" | "itd" | "tiid" | "tidd" | "ttid" | "t1d" | "tld"),
        _ => whole.len() <= 8 && strsim::osa_distance(&whole, wanted) <= 1,
    };
    let by_word = column != Column::Status && words(name).iter().any(|word| has_word(word));
    by_word || mistyped || glued.is_some_and(has_word) || synonyms.contains(&&*whole)
}

/// The lower-case words of "AES key", "aes128_key" or "AesKey".
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for character in name.chars() {
        if after_lower && character.is_uppercase() {
            spaced.push(' ');
        }
        after_lower = character.is_lowercase();
        spaced.extend(character.to_lowercase());
    }
    spaced.split(|c: char| !c.is_alphabetic()).map(String::from).collect()
}
