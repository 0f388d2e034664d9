//! One way to run SQL on either database. Parameters are written `?1`, `?2` and so on.

use itertools::Itertools;
use rusqlite::types::FromSql;
use tokio_postgres::types::FromSqlOwned;

use super::sql::{Fault, Row, Value, Visit};
use super::{Access, postgres, sqlite};

pub(crate) enum Connection {
    Sqlite(sqlite::Connection),
    Postgres(postgres::Connection),
}

impl Connection {
    pub(super) fn begin(&self, access: Access) -> Result<(), Fault> {
        match self {
            Self::Sqlite(connection) => connection.begin(access),
            Self::Postgres(connection) => connection.begin(access),
        }
    }

    /// Ends the transaction with `COMMIT` or `ROLLBACK`.
    pub(super) fn end(&self, how: &str) -> Result<(), Fault> {
        match self {
            Self::Sqlite(_) => self.execute(how, &[]),
            Self::Postgres(connection) => connection.batch(how),
        }
    }

    /// Visits the rows, which may all be in memory at once.
    pub(crate) fn each(&self, sql: &str, values: &[Value], visit: Visit) -> Result<(), Fault> {
        match self {
            Self::Sqlite(connection) => connection.each(sql, values, visit),
            Self::Postgres(connection) => connection.each(sql, values, visit),
        }
    }

    pub(crate) fn execute(&self, sql: &str, values: &[Value]) -> Result<(), Fault> {
        self.each(sql, values, &mut |_| Ok(()))
    }

    pub(crate) fn all<T>(
        &self,
        sql: &str,
        values: &[Value],
        read: impl Fn(Row) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Fault> {
        let mut all = Vec::new();
        self.each(sql, values, &mut |row| read(row).map(|one| all.push(one)))?;
        Ok(all)
    }

    /// The first column of the only row, if there is one.
    pub(crate) fn optional<T: FromSql + FromSqlOwned>(
        &self,
        sql: &str,
        values: &[Value],
    ) -> Result<Option<T>, Fault> {
        Ok(self.all(sql, values, |row| row.get(0))?.pop())
    }

    pub(crate) fn value<T: FromSql + FromSqlOwned>(
        &self,
        sql: &str,
        values: &[Value],
    ) -> Result<T, Fault> {
        self.optional(sql, values)?.ok_or(Fault::NotARegistry)
    }

    /// Runs a statement for many rows of values, in as few round trips as is worth while. `{}` in
    /// it becomes a list such as `(?1,?2),(?3,?4)`.
    pub(crate) fn for_rows<const WIDTH: usize>(
        &self,
        sql: &str,
        rows: &[[Value; WIDTH]],
        visit: Visit,
    ) -> Result<(), Fault> {
        let at_once = match self {
            Self::Sqlite(_) => 1,
            Self::Postgres(_) => super::PAGE,
        };
        let mut written = (0, String::new());
        for rows in rows.chunks(at_once) {
            if written.0 != rows.len() {
                let tuple = |row| (1..=WIDTH).map(move |at| format!("?{}", row * WIDTH + at));
                let list =
                    (0..rows.len()).map(|row| format!("({})", tuple(row).join(","))).join(",");
                written = (rows.len(), sql.replace("{}", &list));
            }
            self.each(&written.1, rows.as_flattened(), visit)?;
        }
        Ok(())
    }
}
