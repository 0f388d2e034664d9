//! From format 1 to format 2, which only adds tables. A new registry takes the same way.

use super::connection::Connection;
use super::sql::Fault;
use super::{Access, Store};
use crate::Error;

/// In SQLite's words.
const TABLES: &str = include_str!("version-2.sql");

const SQLITE_GUARDS: &str = "
    CREATE TRIGGER audit_stays BEFORE DELETE ON audit
        BEGIN SELECT RAISE(ABORT, 'the audit trail only grows'); END;
    CREATE TRIGGER audit_stands BEFORE UPDATE ON audit
        BEGIN SELECT RAISE(ABORT, 'the audit trail only grows'); END;";

const POSTGRES_GUARDS: &str = "
    CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN RAISE 'the audit trail only grows'; END $$;
    CREATE TRIGGER audit_stands BEFORE UPDATE OR DELETE OR TRUNCATE ON audit
        EXECUTE FUNCTION refuse_change();";

impl Store {
    /// All or nothing, and once however many processes try.
    pub(super) fn upgrade(&mut self) -> Result<(), Error> {
        let upgraded = self.connect(Access::Write).and_then(|connection| {
            connection.begin(Access::Write)?;
            if connection.format_version()? == 1 {
                connection.add_version_2()?;
            }
            connection.end("COMMIT")
        });
        upgraded.map_err(|fault| match fault {
            Fault::Other(cause) => Error::NotUpgraded { place: self.place(), cause },
            other => self.failed(other),
        })?;
        self.version = 2;
        Ok(())
    }
}

impl Connection {
    pub(super) fn format_version(&self) -> Result<i64, Fault> {
        match self {
            Self::Sqlite(sqlite) => sqlite.format_version(),
            // With the schema named, a lack of rights is not taken for a lack of tables.
            Self::Postgres(_) => self.value("TABLE tagvouch_registry.format", &[]),
        }
    }

    pub(super) fn add_version_2(&self) -> Result<(), Fault> {
        match self {
            Self::Sqlite(sqlite) => {
                sqlite.batch(&format!("{TABLES} {SQLITE_GUARDS} PRAGMA user_version = 2"))
            }
            Self::Postgres(server) => {
                let words = [
                    ("INTEGER", "bigint"),
                    ("BLOB", "bytea"),
                    ("TEXT", "text COLLATE \"C\""),
                    (" STRICT", ""),
                ];
                let translate = |sql: String, (from, to)| sql.replace::<&str>(from, to);
                let tables = words.into_iter().fold(TABLES.into(), translate);
                server.batch(&format!("{tables} {POSTGRES_GUARDS} UPDATE format SET version = 2"))
            }
        }
    }
}
