//! A transaction's beginning and end, and the rows that describe the registry as a whole.

use std::cell::OnceCell;

use super::connection::Connection;
use super::sql::{Fault, Row, Value};
use super::{Access, Store, UNFINISHED};
use crate::{Error, Kind};

/// After this many changes, a commit gives back the disk space of SQLite's log.
const MANY_CHANGES: u64 = 10_000;

/// One snapshot of the store. Dropping it undoes what was not committed.
pub(crate) struct Transaction<'a> {
    pub(super) store: &'a Store,
    pub(crate) access: Access,
    begun: OnceCell<(Connection, Header)>,
    /// How many tags have been written.
    pub(super) changes: u64,
    pub(super) kind_changes: Vec<(Kind, i64)>,
    /// The EPCs whose states go at the commit.
    pub(super) dropped_states: Vec<tagvouch_gen2::Epc>,
}

/// The registry as a transaction found it.
#[derive(Clone)]
pub(crate) struct Header {
    pub(crate) id: i64,
    pub(crate) generation: i64,
    pub(crate) moved_to: Option<String>,
}

impl Store {
    pub(crate) fn begin(&self, access: Access) -> Result<Transaction<'_>, Error> {
        let transaction = self.begin_when_used(access);
        transaction.begun()?;
        Ok(transaction)
    }

    pub(crate) fn begin_when_used(&self, access: Access) -> Transaction<'_> {
        let (kind_changes, dropped_states) = Default::default();
        let begun = OnceCell::new();
        Transaction { store: self, access, begun, changes: 0, kind_changes, dropped_states }
    }

    /// A scan of a registry even if it has moved.
    pub(crate) fn begin_last_scan(&self) -> Result<Transaction<'_>, Error> {
        let mut transaction = self.begin_when_used(Access::Scan);
        let begun = self.start(Access::Scan)?;
        if begun.1.moved_to.as_deref() == Some(UNFINISHED) {
            self.check(&begun.1)?;
        }
        transaction.begun = begun.into();
        Ok(transaction)
    }

    fn start(&self, access: Access) -> Result<(Connection, Header), Error> {
        let connection = self.connection_in_transaction(access)?;
        let read = |row: Row| {
            Ok(Header { id: row.get(0)?, generation: row.get(1)?, moved_to: row.get(2)? })
        };
        let header = connection.all("SELECT id, generation, moved_to FROM registry", &[], read);
        let header = header.and_then(|mut rows| rows.pop().ok_or(Fault::NotARegistry));
        Ok((connection, header.map_err(|fault| self.failed(fault))?))
    }

    /// Refuses a registry that is no longer the site's, or no longer under the keys that we hold.
    pub(crate) fn check(&self, header: &Header) -> Result<(), Error> {
        match header.moved_to.as_deref() {
            Some(UNFINISHED) => {
                Err(self.unusable("it is an unfinished copy; run the restore or migration again"))
            }
            Some(to) => Err(Error::Moved { from: self.place(), to: to.into() }),
            None if header.id != self.id => Err(Error::Replaced(self.place())),
            None => Ok(()),
        }
    }
}

impl Transaction<'_> {
    pub(crate) fn header(&self) -> Result<&Header, Error> {
        Ok(&self.begun()?.1)
    }

    pub(crate) fn generation(&self) -> Result<u64, Error> {
        Ok(self.header()?.generation.cast_unsigned())
    }

    /// The random number of the commit that made a generation. It tells a follower whether the
    /// history that it knows is still the store's, after a restore or a failover.
    pub(crate) fn stamp(&self, generation: i64) -> Result<Option<i64>, Error> {
        let sql = "SELECT stamp FROM commits WHERE generation = ?1";
        self.run(|connection| connection.optional(sql, &[generation.into()]))
    }

    pub(crate) fn secrets(&self) -> Result<Vec<u8>, Error> {
        self.run(|connection| connection.value("SELECT secrets FROM registry", &[]))
    }

    pub(crate) fn set_secrets(&self, secrets: &[u8]) -> Result<(), Error> {
        self.execute("UPDATE registry SET secrets = ?1", &[secrets.into()])
    }

    pub(crate) fn set_moved_to(&self, place: &str) -> Result<(), Error> {
        self.execute("UPDATE registry SET moved_to = ?1", &[place.into()])
    }

    /// Empties the store, to become a copy of `source`. No number that either has given out is
    /// given out again.
    pub(crate) fn make_way_for(&mut self, source: &Transaction) -> Result<(), Error> {
        self.lock_states()?;
        for table in ["tags", "kinds", "commits", "states", "site_states"] {
            self.execute(&format!("DELETE FROM {table}"), &[])?;
        }
        let (clock, from) = (source.state_clock()?.max(self.state_clock()?), source.header()?);
        self.execute("UPDATE state_clock SET change = ?1", &[clock.into()])?;
        self.execute("UPDATE registry SET id = ?1, moved_to = NULL", &[from.id.into()])?;
        let (_, header) = self.begun.get_mut().expect("it has just been used");
        // A new copy commits the very generation of its source, whose later changes are then newer.
        header.generation = header.generation.max(from.generation.saturating_sub(1));
        self.changes += 1;
        Ok(())
    }

    /// The generation that this transaction makes, if it changes a tag.
    pub(super) fn next_generation(&self) -> Result<Value<'static>, Error> {
        Ok(self.header()?.generation.saturating_add(1).into())
    }

    pub(crate) fn commit(mut self) -> Result<(), Error> {
        if self.changes > 0 {
            let (generation, stamp) = (self.next_generation()?, rand::random::<i64>().into());
            self.write_kinds()?;
            self.execute("UPDATE registry SET generation = ?1", &[generation])?;
            self.execute("INSERT INTO commits VALUES (?1, ?2)", &[generation, stamp])?;
            self.drop_states()?;
        }
        let Some((connection, _)) = self.begun.take() else { return Ok(()) };
        connection.end("COMMIT").map_err(|fault| self.store.failed(fault))?;
        if let Connection::Sqlite(sqlite) = &connection
            && self.changes >= MANY_CHANGES
        {
            sqlite.try_to("PRAGMA wal_checkpoint(TRUNCATE)");
        }
        self.store.keep(connection, self.access);
        Ok(())
    }

    pub(crate) fn execute(&self, sql: &str, values: &[Value]) -> Result<(), Error> {
        self.run(|connection| connection.execute(sql, values))
    }

    /// Runs a statement for many rows of values, which take the place of `{}`.
    pub(crate) fn execute_for<const WIDTH: usize>(
        &self,
        sql: &str,
        rows: &[[Value; WIDTH]],
    ) -> Result<(), Error> {
        self.run(|connection| connection.for_rows(sql, rows, &mut |_| Ok(())))
    }

    pub(crate) fn query<T>(
        &self,
        sql: &str,
        values: &[Value],
        read: impl Fn(Row) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Error> {
        self.run(|connection| connection.all(sql, values, read))
    }

    pub(crate) fn run<T>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T, Fault>,
    ) -> Result<T, Error> {
        work(&self.begun()?.0).map_err(|fault| self.store.failed(fault))
    }

    fn begun(&self) -> Result<&(Connection, Header), Error> {
        if let Some(begun) = self.begun.get() {
            return Ok(begun);
        }
        let begun = self.store.start(self.access)?;
        if self.access != Access::Replace {
            self.store.check(&begun.1)?;
        }
        Ok(self.begun.get_or_init(|| begun))
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        if let Some((connection, _)) = self.begun.take()
            && connection.end("ROLLBACK").is_ok()
        {
            self.store.keep(connection, self.access);
        }
    }
}
