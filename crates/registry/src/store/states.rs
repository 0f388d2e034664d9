//! The store's side of states: each tag's, and those that a whole site shares.

use std::ops::RangeInclusive;

use tagvouch_gen2::Epc;

use super::connection::Connection;
use super::sql::{Row, Value};
use super::{PAGE, Transaction};
use crate::Error;

/// A change's number, whose it is, and the sealed state.
type Change<Owner = Vec<u8>> = (i64, Owner, Vec<u8>);

impl Transaction<'_> {
    pub(crate) fn state(&self, epc: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        let sql = "SELECT state FROM states WHERE epc = ?1";
        self.run(|connection| connection.optional(sql, &[epc.into()]))
    }

    /// Each is an EPC, which comes once, and its sealed state.
    pub(crate) fn put_states(&self, states: &[(impl AsRef<[u8]>, Vec<u8>)]) -> Result<(), Error> {
        let sql = "INSERT INTO states VALUES {}
            ON CONFLICT (epc) DO UPDATE SET change = excluded.change, state = excluded.state";
        let rows = self.next_changes(states.len())?.zip(states);
        let rows = rows
            .map(|(change, (epc, state))| [change.into(), epc.as_ref().into(), state[..].into()]);
        self.execute_for(sql, &Vec::from_iter(rows))
    }

    /// The next batch of changes, in order.
    pub(crate) fn states_after(&self, change: i64) -> Result<Vec<Change>, Error> {
        let sql = format!("SELECT * FROM states WHERE change > ?1 ORDER BY change LIMIT {PAGE}");
        let read = |row: Row| Ok((row.get(0)?, row.get(1)?, row.get(2)?));
        self.run(|connection| connection.all(&sql, &[change.into()], read))
    }

    /// Visits all later changes, a batch at a time.
    pub(crate) fn all_states_after(
        &self,
        mut change: i64,
        mut visit: impl FnMut(Vec<Change>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        loop {
            let batch = self.states_after(change)?;
            let Some(last) = batch.last() else { return Ok(()) };
            change = last.0;
            visit(batch)?;
        }
    }

    pub(crate) fn site_state(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        let sql = "SELECT state FROM site_states WHERE name = ?1";
        self.run(|connection| connection.optional(sql, &[name.into()]))
    }

    pub(crate) fn put_site_state(&self, name: &str, sealed: &[u8]) -> Result<(), Error> {
        let sql = "INSERT INTO site_states VALUES (?1, ?2, ?3)
            ON CONFLICT (name) DO UPDATE SET change = excluded.change, state = excluded.state";
        self.execute(sql, &[self.next_change()?, name.into(), sealed.into()])
    }

    pub(crate) fn site_states_after(&self, change: i64) -> Result<Vec<Change<String>>, Error> {
        let sql = "SELECT * FROM site_states WHERE change > ?1";
        let read = |row: Row| Ok((row.get(0)?, row.get(1)?, row.get(2)?));
        self.run(|connection| connection.all(sql, &[change.into()], read))
    }

    /// Fills empty tables with the states of `source`, under the numbers that they have there.
    pub(crate) fn copy_states(&self, source: &Transaction) -> Result<(), Error> {
        source.all_states_after(0, |batch| {
            let rows: Vec<_> = (batch.iter())
                .map(|(change, epc, state)| [Value::Int(*change), epc[..].into(), state[..].into()])
                .collect();
            self.execute_for("INSERT INTO states VALUES {}", &rows)
        })?;
        source.site_states_after(0)?.iter().try_for_each(|(change, name, state)| {
            let values = [Value::Int(*change), name[..].into(), state[..].into()];
            self.execute("INSERT INTO site_states VALUES (?1, ?2, ?3)", &values)
        })
    }

    /// The number of the latest change.
    pub(crate) fn state_clock(&self) -> Result<i64, Error> {
        self.run(|connection| connection.value("SELECT change FROM state_clock", &[]))
    }

    /// Makes a writer of tags the only writer of states too. In SQLite it is that already.
    pub(crate) fn lock_states(&self) -> Result<(), Error> {
        self.run(|connection| match connection {
            Connection::Sqlite(_) => Ok(()),
            Connection::Postgres(server) => server.batch("SELECT FROM state_clock FOR UPDATE"),
        })
    }

    /// It goes at the commit. Until then gateways go on storing states, even for the old key.
    pub(crate) fn delete_state(&mut self, epc: &Epc) {
        self.dropped_states.push(*epc);
    }

    pub(super) fn drop_states(&self) -> Result<(), Error> {
        for epcs in self.dropped_states.chunks(PAGE) {
            self.lock_states()?;
            let rows: Vec<_> = epcs.iter().map(|epc| [epc.as_bytes().into()]).collect();
            self.execute_for("DELETE FROM states WHERE epc IN ({})", &rows)?;
        }
        Ok(())
    }

    /// Takes the numbers for this many changes.
    pub(crate) fn next_changes(&self, count: usize) -> Result<RangeInclusive<i64>, Error> {
        let (sql, count) =
            ("UPDATE state_clock SET change = change + ?1 RETURNING change", count as i64);
        let last: i64 = self.run(|connection| connection.value(sql, &[count.into()]))?;
        Ok(last - count + 1..=last)
    }

    fn next_change(&self) -> Result<Value<'static>, Error> {
        Ok(Value::Int(*self.next_changes(1)?.end()))
    }
}
