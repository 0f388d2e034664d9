//! The store's side of tags, and the count of each kind that spares them a scan.

use std::ops::ControlFlow;

use tagvouch_auth::{Carriers, Scheme};
use tagvouch_crypto::Key;
use tagvouch_gen2::Epc;

use super::sql::{Fault, Row, Value};
use super::{PAGE, Transaction};
use crate::vault::Vault;
use crate::{Error, Kind, Listed};

/// A query whose rows [`Stored::read`] takes.
macro_rules! select {
    ($condition:literal) => {
        concat!(
            "SELECT epc, scheme, key, tid, label, revoked, carrier, generation FROM tags WHERE ",
            $condition
        )
    };
}

/// A tag and its sealed key, if it has a key of its own.
#[derive(Clone)]
pub(crate) struct Stored {
    pub(crate) tag: Listed,
    pub(crate) sealed_key: Option<Vec<u8>>,
}

/// A stretch of the tags, in the order of their generations and EPCs. A tag that is written again
/// leaves it.
pub(crate) struct Changes {
    after: i64,
    before: (i64, Vec<u8>),
}

impl Changes {
    /// What the commits after one generation wrote, up to and including another.
    pub(crate) fn between(after: i64, last: i64) -> Self {
        Self { after, before: (last.saturating_add(1), Vec::new()) }
    }
}

impl Transaction<'_> {
    pub(crate) fn count(&self) -> Result<u64, Error> {
        let sql = "SELECT CAST(coalesce(sum(tags), 0) AS bigint) FROM kinds";
        self.run(|connection| connection.value(sql, &[])).map(i64::cast_unsigned)
    }

    /// How many tags there are of one scheme.
    pub(crate) fn count_of(&self, scheme: &dyn Scheme) -> Result<u32, Error> {
        let sql = "SELECT CAST(coalesce(sum(tags), 0) AS bigint) FROM kinds WHERE scheme = ?1";
        self.run(|connection| {
            u32::try_from(connection.value::<i64>(sql, &[scheme.name().into()])?)
                .map_err(Fault::other)
        })
    }

    pub(crate) fn kinds(&self) -> Result<Vec<Kind>, Error> {
        let sql = "SELECT scheme, tid_len, carrier FROM kinds WHERE tags > 0 ORDER BY 1, 2, 3";
        let kind = |row: Row| {
            let tid_len = u8::try_from(row.get::<i64>(1)?).map_err(Fault::other)?.into();
            let carriers = carriers_in(&row, 2)?.ok_or(Fault::NotARegistry)?;
            Ok(Kind { scheme: scheme_in(&row, 0)?, carriers, tid_len })
        };
        self.run(|connection| connection.all(sql, &[], kind))
    }

    pub(crate) fn get(&self, epc: &Epc) -> Result<Option<Stored>, Error> {
        let mut found = None;
        let mut keep = |row: Row| Stored::read(&row).map(|stored| found = Some(stored));
        self.run(|connection| {
            connection.each(select!("epc = ?1"), &[epc.as_bytes().into()], &mut keep)
        })?;
        Ok(found)
    }

    /// The tag of each EPC, if it is enrolled. Of two equal EPCs, only the first gets it.
    pub(crate) fn get_all<'e>(
        &self,
        epcs: impl Iterator<Item = &'e Epc> + Clone,
    ) -> Result<Vec<Option<Stored>>, Error> {
        let mut found = foldhash::HashMap::default();
        let mut keep =
            |row: Row| Stored::read(&row).map(|stored| drop(found.insert(stored.tag.epc, stored)));
        let rows: Vec<_> = epcs.clone().map(|epc| [epc.as_bytes().into()]).collect();
        self.run(|connection| connection.for_rows(select!("epc IN ({})"), &rows, &mut keep))?;
        Ok(epcs.map(|epc| found.remove(epc)).collect())
    }

    /// The lowest EPC from `start` on.
    pub(crate) fn epc_from(&self, start: &[u8]) -> Result<Option<Epc>, Error> {
        self.one_epc("SELECT epc FROM tags WHERE epc >= ?1 ORDER BY epc LIMIT 1", start)
    }

    /// The highest EPC below `end`.
    pub(crate) fn epc_below(&self, end: &[u8]) -> Result<Option<Epc>, Error> {
        self.one_epc("SELECT epc FROM tags WHERE epc < ?1 ORDER BY epc DESC LIMIT 1", end)
    }

    fn one_epc(&self, sql: &str, bound: &[u8]) -> Result<Option<Epc>, Error> {
        self.run(|connection| {
            let found: Option<Vec<u8>> = connection.optional(sql, &[bound.into()])?;
            found.map(|epc| Epc::new(&epc).map_err(Fault::other)).transpose()
        })
    }

    /// Visits every tag in the order of the EPCs.
    pub(crate) fn scan(&self, visit: impl FnMut(Stored) -> ControlFlow<()>) -> Result<(), Error> {
        self.pages(select!("epc > ?1 ORDER BY epc"), &[], &[], visit)
    }

    /// As [`scan`](Self::scan), over the tags after an EPC whose own is within `epcs` or whose
    /// label, with its ASCII letters in lower case, is `LIKE` a pattern.
    pub(crate) fn scan_matching(
        &self,
        after: &[u8],
        epcs: [&[u8]; 2],
        pattern: &str,
        visit: impl FnMut(Stored) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let sql =
            select!("epc > ?1 AND (epc BETWEEN ?2 AND ?3 OR lower(label) LIKE ?4) ORDER BY epc");
        self.pages(sql, after, &[epcs[0].into(), epcs[1].into(), pattern.into()], visit)
    }

    fn pages(
        &self,
        sql: &str,
        after: &[u8],
        more: &[Value],
        mut visit: impl FnMut(Stored) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let (sql, mut after) = (format!("{sql} LIMIT {PAGE}"), after.to_vec());
        loop {
            let values = [&[after[..].into()], more].concat();
            let page =
                self.run(|connection| connection.all(&sql, &values, |row| Stored::read(&row)))?;
            let last = page.get(PAGE - 1).map(|stored| stored.tag.epc);
            match (page.into_iter().try_for_each(&mut visit), last) {
                (ControlFlow::Continue(()), Some(last)) => after = last.as_bytes().into(),
                _ => return Ok(()),
            }
        }
    }

    /// Returns the changes that are left, which a later transaction may read.
    pub(crate) fn latest_page_of(
        &self,
        changes: &Changes,
        mut visit: impl FnMut(Stored),
    ) -> Result<Option<Changes>, Error> {
        let sql = select!("generation > ?1 AND (generation, epc) < (?2, ?3)");
        let sql = format!("{sql} ORDER BY generation DESC, epc DESC LIMIT {PAGE}");
        let &Changes { after, before: (generation, ref epc) } = changes;
        let values = [after.into(), generation.into(), epc[..].into()];
        let read = |row: Row| Ok((row.get(7)?, Stored::read(&row)?));
        let page = self.run(|connection| connection.all(&sql, &values, read))?;
        let last = page.get(PAGE - 1).map(|(at, stored)| (*at, stored.tag.epc.as_bytes().into()));
        page.into_iter().for_each(|(_, stored)| visit(stored));
        Ok(last.map(|before| Changes { after, before }))
    }

    /// Adds or replaces tags of distinct EPCs. [`uncount`](Self::uncount) each that is replaced.
    pub(crate) fn put_all(&mut self, tags: &[Stored]) -> Result<(), Error> {
        let sql = "INSERT INTO tags VALUES {} ON CONFLICT (epc) DO UPDATE SET
            scheme = excluded.scheme, key = excluded.key, tid = excluded.tid, label = excluded.label,
            revoked = excluded.revoked, carrier = excluded.carrier, generation = excluded.generation";
        let generation = self.next_generation()?;
        let rows: Vec<_> = tags.iter().map(|stored| stored.values(generation)).collect();
        self.run(|connection| connection.for_rows(sql, &rows, &mut |_| Ok(())))?;
        tags.iter().for_each(|stored| self.tally(stored.tag.kind(), 1));
        self.changes += tags.len() as u64;
        Ok(())
    }

    pub(crate) fn uncount(&mut self, replaced: &Listed) {
        self.tally(replaced.kind(), -1);
    }

    fn tally(&mut self, kind: Kind, change: i64) {
        match self.kind_changes.iter_mut().find(|(known, _)| *known == kind) {
            Some((_, total)) => *total += change,
            None => self.kind_changes.push((kind, change)),
        }
    }

    pub(super) fn write_kinds(&self) -> Result<(), Error> {
        let sql = "INSERT INTO kinds VALUES (?1, ?2, ?3, ?4)
            ON CONFLICT (scheme, tid_len, carrier) DO UPDATE SET tags = kinds.tags + excluded.tags";
        self.kind_changes.iter().try_for_each(|&(Kind { scheme, carriers, tid_len }, change)| {
            let tid_len = Value::Int(tid_len as i64);
            let values = [scheme.name().into(), tid_len, carriers.name().into(), change.into()];
            self.execute(sql, &values)
        })
    }
}

impl Stored {
    /// Its own key, or else its diversified one. `None` if its own was altered.
    pub(crate) fn key(&self, vault: &Vault) -> Option<Key> {
        let Listed { epc, scheme, .. } = &self.tag;
        match &self.sealed_key {
            Some(sealed) => vault.open_key(epc, *scheme, sealed),
            None => Some(vault.derive(epc, *scheme)),
        }
    }

    /// The columns of `tags`, ending with `last`.
    pub(crate) fn values<'a>(&'a self, last: Value<'a>) -> [Value<'a>; 8] {
        let Self { tag, sealed_key } = self;
        [
            tag.epc.as_bytes().into(),
            tag.scheme.name().into(),
            Value::Bytes(sealed_key.as_deref()),
            Value::Bytes(tag.tid.as_deref()),
            Value::Text(tag.label.as_deref()),
            Value::Bool(tag.revoked),
            Value::Text(tag.carriers.map(Carriers::name)),
            last,
        ]
    }

    /// Reads those columns, but for the last.
    pub(crate) fn read(row: &Row) -> Result<Self, Fault> {
        let tag = Listed {
            epc: Epc::new(row.bytes(0)?).map_err(Fault::other)?,
            scheme: scheme_in(row, 1)?,
            tid: row.get(3)?,
            label: row.get(4)?,
            revoked: row.get(5)?,
            carriers: carriers_in(row, 6)?,
        };
        Ok(Self { tag, sealed_key: row.get(2)? })
    }
}

fn scheme_in(row: &Row, column: usize) -> Result<&'static dyn Scheme, Fault> {
    let name = row.text(column)?.unwrap_or_default();
    tagvouch_auth::scheme(name).ok_or_else(|| {
        Fault::Other(format!("it has tags of the unknown scheme {name:?}; upgrade tagvouch"))
    })
}

fn carriers_in(row: &Row, column: usize) -> Result<Option<Carriers>, Fault> {
    row.text(column)?.map(str::parse).transpose().map_err(Fault::other)
}
