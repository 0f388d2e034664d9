//! Rows with the same EPC, as a reader's log has one for each read.

use super::staging::StagedRow;
use super::{BadRows, Column, Flaw};
use crate::store::Stored;
use crate::{Error, Registry};

/// Makes one row of those that agree. It takes pages in the order of their EPCs.
#[derive(Default)]
pub(super) struct Repeats {
    /// The last row so far, which the next page may repeat.
    pub(super) held: Option<StagedRow>,
}

impl Repeats {
    /// The rows that can have no further repeat.
    pub(super) fn fold(
        &mut self,
        page: Vec<StagedRow>,
        registry: &Registry,
        bad_rows: &mut BadRows,
    ) -> Result<Vec<StagedRow>, Error> {
        let mut distinct = Vec::with_capacity(page.len());
        for row in page {
            let same =
                self.held.as_mut().filter(|first| first.stored.tag.epc == row.stored.tag.epc);
            let Some(first) = same else {
                distinct.extend(self.held.replace(row));
                continue;
            };
            match difference(first, &row, registry)? {
                Some(column) => {
                    bad_rows
                        .push(row.number, Flaw::Duplicate(bad_rows.unit(), first.number, column));
                }
                None => first.stored.tag.tid = first.stored.tag.tid.take().or(row.stored.tag.tid),
            }
        }
        Ok(distinct)
    }
}

/// A read that missed the TID agrees with one that got it.
fn difference(a: &StagedRow, b: &StagedRow, registry: &Registry) -> Result<Option<Column>, Error> {
    let own_key = |it: &Stored| it.sealed_key.as_ref().map(|_| registry.key_of(it)).transpose();
    let (one, other) = (&a.stored.tag, &b.stored.tag);
    let same = [
        (Column::Scheme, one.scheme == other.scheme),
        (Column::Key, own_key(&a.stored)? == own_key(&b.stored)?),
        (Column::Carrier, one.carriers == other.carriers),
        (Column::Tid, one.tid.is_none() || other.tid.is_none() || one.tid == other.tid),
        (Column::Label, one.label == other.label),
        (Column::Status, one.revoked == other.revoked),
        (Column::KeyOrigin, a.key_origin == b.key_origin),
    ];
    Ok(same.into_iter().find_map(|(column, same)| (!same).then_some(column)))
}
