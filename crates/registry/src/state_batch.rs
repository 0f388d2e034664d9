//! Many tags' states in one transaction, and so with one wait for the disk.

use foldhash::HashMap;
use itertools::Itertools;
use tagvouch_auth::Enrolled;
use tagvouch_gen2::Epc;
use zeroize::Zeroizing;

use crate::store::{Access, Transaction};
use crate::{Error, Record, Registry};

/// The state of each tag that is still as its record says, and whether it has been changed.
type States = HashMap<Epc, (Zeroizing<Vec<u8>>, bool)>;

impl Registry {
    /// Calls `next` with each record's index and its tag's state, in their order, and stores what it
    /// returns. No other process changes a state meanwhile. A tag that has been revoked, or has got
    /// another key, since its record was read is left out.
    pub fn update_states(
        &self,
        records: &[&Record],
        mut next: impl FnMut(usize, &[u8]) -> Option<Vec<u8>>,
    ) -> Result<(), Error> {
        if let Some(sandbox) = &self.sandbox {
            let _only_writer = sandbox.writer.lock();
            for (at, Record { epc, key, scheme, .. }) in records.iter().enumerate() {
                let tag = self.view()?.enrolled(epc)?.filter(|tag| tag.key() == key);
                if let Some(state) = tag.and_then(|tag| next(at, tag.state())) {
                    sandbox.put_state(*scheme, Enrolled::new(epc.as_bytes(), key.clone(), &state));
                }
            }
            return Ok(());
        }
        let transaction = self.store.begin(Access::WriteState)?;
        let mut states = self.states_of(&transaction, records)?;
        for (at, record) in records.iter().enumerate() {
            if let Some(entry) = states.get_mut(&record.epc)
                && let Some(state) = next(at, &entry.0)
            {
                *entry = (state.into(), true);
            }
        }
        let changed = states.iter().filter(|(_, (_, is_changed))| *is_changed);
        let sealed = Vec::from_iter(changed.map(|(epc, (state, _))| {
            (epc.as_bytes(), self.vault.seal_state(epc.as_bytes(), state))
        }));
        if sealed.is_empty() {
            return Ok(());
        }
        transaction.put_states(&sealed)?;
        transaction.commit()
    }

    fn states_of(&self, transaction: &Transaction, records: &[&Record]) -> Result<States, Error> {
        let epcs = Vec::from_iter(records.iter().map(|record| &record.epc).unique());
        let mut current = HashMap::default();
        for stored in transaction.get_all(epcs.iter().copied())?.into_iter().flatten() {
            current.insert(stored.tag.epc, self.record_of(stored)?);
        }
        for record in records {
            let is_same = |now: &Record| now.key == record.key && !now.revoked;
            if !current.get(&record.epc).is_some_and(is_same) {
                current.remove(&record.epc);
            }
        }
        let mut states = States::from_iter(current.keys().map(|epc| (*epc, Default::default())));
        let (keys, mut found) = (epcs.iter().map(|epc| [epc.as_bytes().into()]), Vec::new());
        transaction.run(|connection| {
            let sql = "SELECT epc, state FROM states WHERE epc IN ({})";
            connection.for_rows(sql, &Vec::from_iter(keys), &mut |row| {
                found.push((row.epc(0)?, row.get::<Vec<u8>>(1)?));
                Ok(())
            })
        })?;
        for (epc, sealed) in found {
            if let Some((state, _)) = states.get_mut(&epc) {
                *state = self.open_state(epc.as_bytes(), &sealed)?;
            }
        }
        Ok(states)
    }
}
