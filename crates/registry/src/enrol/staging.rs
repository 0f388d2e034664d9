//! A private temporary database that sorts any number of tags in bounded memory.

use rusqlite::{Connection, params_from_iter};
use strum::VariantArray;

use crate::store::sql::Row;
use crate::store::{PAGE, Stored, sqlite};
use crate::{Error, KeyOrigin};

pub(super) struct Staging(Connection);

/// A tag that has passed the checks that need no look at the registry.
pub(super) struct StagedRow {
    pub(super) number: u64,
    pub(super) stored: Stored,
    pub(super) key_origin: KeyOrigin,
}

impl Staging {
    /// SQLite keeps a nameless database in memory until it outgrows its cache, and then in a file
    /// that disappears with the process.
    pub(super) fn new() -> Result<Self, Error> {
        let connection = Connection::open("").map_err(failed)?;
        let setup = "PRAGMA journal_mode = OFF; BEGIN;
            CREATE TABLE staged (epc, scheme, key, tid, label, revoked, carrier, number, key_origin)";
        connection.execute_batch(setup).map_err(failed)?;
        Ok(Self(connection))
    }

    pub(super) fn push(&mut self, row: &StagedRow) -> Result<(), Error> {
        let values = row.stored.values(row.number.cast_signed().into());
        let key_origin = (row.key_origin as i64).into();
        let values = params_from_iter(values.iter().chain([&key_origin]).map(sqlite::parameter));
        let insert = self.0.prepare_cached("INSERT INTO staged VALUES (?,?,?,?,?,?,?,?,?)");
        insert.and_then(|mut insert| insert.execute(values)).map(drop).map_err(failed)
    }

    /// Gives a page of rows at a time. Those with the same EPC come in the order of their numbers.
    pub(super) fn in_epc_order(
        &self,
        mut visit: impl FnMut(Vec<StagedRow>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        // The sort works in runs as large as the cache: 16 MiB.
        self.0.execute_batch("PRAGMA cache_size = -16384").map_err(failed)?;
        let mut select =
            self.0.prepare("SELECT * FROM staged ORDER BY epc, number").map_err(failed)?;
        let mut rows = select.query([]).map_err(failed)?;
        let mut page = Vec::with_capacity(PAGE);
        while let Some(row) = rows.next().map_err(failed)? {
            let number: i64 = row.get(7).map_err(failed)?;
            let stored =
                Stored::read(&Row::Sqlite(row)).map_err(|fault| failed(format!("{fault:?}")));
            let key_origin = KeyOrigin::VARIANTS[usize::from(row.get::<_, u8>(8).map_err(failed)?)];
            page.push(StagedRow { number: number.cast_unsigned(), stored: stored?, key_origin });
            if page.len() == PAGE {
                visit(std::mem::replace(&mut page, Vec::with_capacity(PAGE)))?;
            }
        }
        visit(page)
    }
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::Store(format!("cannot sort the tags in the temporary folder (TMPDIR): {cause}"))
}
