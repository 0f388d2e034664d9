//! One all-or-nothing change to tags, which goes to the store or else to a sandbox.

use parking_lot::MutexGuard;
use tagvouch_gen2::Epc;

use crate::store::{Access, PAGE, Stored, Transaction};
use crate::{Action, Error, Record, Registry};

pub(crate) struct TagWriter<'a> {
    registry: &'a Registry,
    /// In a sandbox it only reads.
    pub(crate) transaction: Transaction<'a>,
    for_sandbox: Vec<Stored>,
    _sandbox_lock: Option<MutexGuard<'a, ()>>,
}

impl<'a> TagWriter<'a> {
    /// Without `writes`, it takes no lock and must not be committed.
    pub(crate) fn begin(registry: &'a Registry, writes: bool) -> Result<Self, Error> {
        let sandbox = registry.sandbox.as_ref().filter(|_| writes);
        let _sandbox_lock = sandbox.map(|sandbox| sandbox.writer.lock());
        let access = if writes && sandbox.is_none() { Access::Write } else { Access::Scan };
        let transaction = registry.store.begin(access)?;
        Ok(Self { registry, transaction, for_sandbox: Vec::new(), _sandbox_lock })
    }

    /// The tag of each EPC, if it is enrolled. Of two equal EPCs, only the first is sure to get it.
    pub(crate) fn get_all<'e>(
        &self,
        epcs: impl Iterator<Item = &'e Epc> + Clone,
    ) -> Result<Vec<Option<Stored>>, Error> {
        let real = self.transaction.get_all(epcs.clone())?;
        let Some(sandbox) = &self.registry.sandbox else { return Ok(real) };
        let shown = |(epc, real): (_, Option<Stored>)| {
            let record = self.record_of(real.clone())?;
            Ok(sandbox.stored(epc, record.as_ref()).or(real))
        };
        epcs.zip(real).map(shown).collect()
    }

    /// Adds or replaces tags of distinct EPCs. [`Transaction::uncount`] each that is replaced.
    pub(crate) fn put_all(&mut self, tags: Vec<Stored>) -> Result<(), Error> {
        if self.registry.sandbox.is_none() {
            return self.transaction.put_all(&tags);
        }
        self.for_sandbox.extend(tags);
        Ok(())
    }

    /// Writes an entry for each of `epcs`, unless this is a simulation.
    pub(crate) fn audit<'e>(
        &self,
        action: Action,
        epcs: impl IntoIterator<Item = Option<&'e Epc>>,
        detail: Option<&str>,
    ) -> Result<(), Error> {
        if self.registry.sandbox.is_some() {
            return Ok(());
        }
        self.transaction.audit_each(&self.registry.author, action, epcs, detail)
    }

    pub(crate) fn commit(self) -> Result<(), Error> {
        let Some(sandbox) = &self.registry.sandbox else {
            return self.registry.commit(self.transaction);
        };
        let mut tags = Vec::new();
        for page in self.for_sandbox.chunks(PAGE) {
            let hidden = self.transaction.get_all(page.iter().map(|stored| &stored.tag.epc))?;
            for (stored, hidden) in page.iter().zip(hidden) {
                let record = self.registry.record_of(stored.clone())?;
                tags.push((stored.clone(), record, self.record_of(hidden)?));
            }
        }
        drop(self.transaction);
        // Look-ups compare the hidden tags with the mirror's, which must not be older.
        self.registry.mirror.iter().for_each(|mirror| mirror.catch_up());
        for (stored, record, hidden) in tags {
            sandbox.put_tag(stored, record, hidden);
        }
        sandbox.publish();
        Ok(())
    }

    fn record_of(&self, stored: Option<Stored>) -> Result<Option<Record>, Error> {
        stored.map(|stored| self.registry.record_of(stored)).transpose()
    }
}
