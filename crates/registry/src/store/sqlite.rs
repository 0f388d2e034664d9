//! What is particular to SQLite.

use std::path::Path;

use rusqlite::types::ValueRef;
use rusqlite::{ErrorCode, OpenFlags, params_from_iter};

use super::Access;
use super::sql::{Fault, Row, Value, Visit};

/// "TVRG", in the header of every registry file.
const APPLICATION_ID: u32 = 0x5456_5247;

/// Large pages keep a million tags within three levels, which saves a look-up cache misses.
const PAGE_SIZE: u32 = 16 << 10;

pub(crate) struct Connection(rusqlite::Connection);

impl Connection {
    pub(super) fn open(path: &Path, access: Access) -> Result<Self, Fault> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = rusqlite::Connection::open_with_flags(path, flags)?;
        connection.busy_timeout(access.lock_patience())?;
        if access == Access::LookUp {
            // Mapping spares a random look-up its system calls, and shares pages between processes.
            connection.pragma_update(None, "mmap_size", 256 << 20)?;
        }
        if access.writes() {
            // A tag or a user is told next, so the change must outlast a power cut.
            connection.pragma_update(None, "synchronous", "FULL")?;
        }
        Ok(Self(connection))
    }

    /// Makes the tables of format 1, and leaves the transaction open.
    pub(super) fn create(&self) -> Result<(), Fault> {
        Ok(self.0.execute_batch(&format!(
            "PRAGMA page_size = {PAGE_SIZE}; BEGIN; PRAGMA application_id = {APPLICATION_ID}; {}",
            include_str!("sqlite.sql")
        ))?)
    }

    pub(super) fn format_version(&self) -> Result<i64, Fault> {
        let pragma = |name| self.0.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
        if pragma("application_id")? == i64::from(APPLICATION_ID) {
            Ok(pragma("user_version")?)
        } else {
            Err(Fault::NotARegistry)
        }
    }

    pub(super) fn batch(&self, sql: &str) -> Result<(), Fault> {
        Ok(self.0.execute_batch(sql)?)
    }

    /// Runs a pragma whose failure loses nothing.
    pub(super) fn try_to(&self, pragma: &str) {
        let _ = self.0.execute_batch(pragma);
    }

    pub(super) fn begin(&self, access: Access) -> Result<(), Fault> {
        self.each(if access.writes() { "BEGIN IMMEDIATE" } else { "BEGIN" }, &[], &mut |_| Ok(()))
    }

    pub(super) fn each(&self, sql: &str, values: &[Value], visit: Visit) -> Result<(), Fault> {
        let mut statement = self.0.prepare_cached(sql)?;
        let mut rows = statement.query(params_from_iter(values.iter().map(parameter)))?;
        while let Some(row) = rows.next()? {
            visit(Row::Sqlite(row))?;
        }
        Ok(())
    }
}

pub(crate) fn parameter<'a>(value: &Value<'a>) -> ValueRef<'a> {
    match *value {
        Value::Int(number) => ValueRef::Integer(number),
        Value::Bool(flag) => ValueRef::Integer(flag.into()),
        Value::Text(text) => text.into(),
        Value::Bytes(bytes) => bytes.into(),
    }
}

impl From<rusqlite::Error> for Fault {
    #[cold]
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy) => Self::Busy,
            Some(ErrorCode::NotADatabase) => Self::NotARegistry,
            _ => Self::other(error),
        }
    }
}
