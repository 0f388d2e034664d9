//! Values that have slipped into another column. A key would be shown there as a label or a TID,
//! and the tag would be enrolled without it.

use strum::IntoEnumIterator;
use tagvouch_auth::{Carriers, Scheme};
use tagvouch_registry::{Column, Flaw};
use tagvouch_text::hex;
use zeroize::Zeroizing;

use super::RowError;
use super::header::Header;
use super::row::{Cell, Row, column_letters};
use super::values::unmarked;

/// The columns that do not check what they are given closely enough to notice a stray value.
const LENIENT: [Column; 2] = [Column::Label, Column::Tid];

/// Refuses a row in which a column is empty while another holds what looks like its value.
pub(super) fn check(row: &Row, header: &Header, scheme: &dyn Scheme) -> Result<(), Flaw> {
    for meant in Column::iter() {
        let Some(place) = header.place(meant).filter(|&place| row.cell(place).is_none()) else {
            continue;
        };
        let ends_early = row.width.is_some_and(|width| width <= place);
        for cell in row.cells() {
            let found = header.column_at(cell.column);
            let is_stray = match (meant, found) {
                (Column::Key, Some(Column::Label)) if is_key(cell, scheme) => true,
                _ if ends_early && found.is_none_or(|found| LENIENT.contains(&found)) => {
                    could_be(meant, cell, scheme)
                }
                _ => false,
            };
            if is_stray {
                return Err(flaw(meant, found, cell, ends_early));
            }
        }
    }
    Ok(())
}

fn flaw(meant: Column, found: Option<Column>, cell: Cell, ends_early: bool) -> Flaw {
    let found = found.map_or_else(|| column_letters(cell.column), |found| found.name().into());
    let name = meant.name();
    let problem = if ends_early {
        format!(
            "the row ends before this column, and column {found} holds what looks like its {name}; \
             give the row a cell for every column, with nothing in those that are empty"
        )
    } else {
        format!(
            "it is empty, and the {found} looks like a key; move it here or, if it is none, start \
             it with a word"
        )
    };
    RowError::Misplaced(problem).at(meant)
}

/// A UUID has as many digits as an AES key, but makes a likely label.
fn is_key(cell: Cell, scheme: &dyn Scheme) -> bool {
    let is_uuid = cell.text.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    !is_uuid && bytes(cell).is_some_and(|bytes| bytes.len() == scheme.key_len())
}

fn could_be(column: Column, cell: Cell, scheme: &dyn Scheme) -> bool {
    let text = unmarked(cell.text);
    match column {
        Column::Key => bytes(cell).is_some_and(|bytes| bytes.len() >= scheme.key_len()),
        // A TID starts with its allocation class.
        Column::Tid => bytes(cell).is_some_and(|tid| matches!(tid[..], [0xE0 | 0xE2, _, _, _, ..])),
        Column::Scheme => tagvouch_auth::scheme(text).is_some(),
        Column::Status => text.eq_ignore_ascii_case("revoked"),
        Column::Carrier => text.parse::<Carriers>().is_ok(),
        Column::Epc | Column::Label | Column::KeyOrigin => false,
    }
}

fn bytes(cell: Cell) -> Option<Zeroizing<Vec<u8>>> {
    hex::decode(unmarked(cell.text)).ok().map(Zeroizing::new)
}
