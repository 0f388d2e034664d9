//! The lattice schemes' key pairs. They are derived from the master key, so only their ledger is
//! stored, and a backup of any age has them all.

use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;
use tagvouch_auth::{KeyLedger, KeyPair, KeyStatus, Scheme};

use crate::store::{Access, Transaction};
use crate::{Action, Error, Registry};

/// How long another process's rotation or alarm may go unnoticed.
const LEDGER_LIFETIME: Duration = Duration::from_millis(500);

/// One scheme's pairs that are in use.
pub(super) struct InUse {
    scheme: &'static dyn Scheme,
    pub(super) pairs: Arc<[KeyPair]>,
    /// Whether another pair is spent, and not yet retired.
    pub(super) has_spent: bool,
    /// When the ledger was read, or `None` if it must be read again.
    read: Option<Instant>,
    /// The pair of each failure that has not been stored yet. They count here all the same.
    unstored: Vec<u32>,
}

impl Registry {
    /// Which of a lattice scheme's key pairs are in use.
    pub fn key_ledger(&self, scheme: &'static dyn Scheme) -> Result<KeyLedger, Error> {
        match self.sandbox.as_ref().and_then(|sandbox| sandbox.ledger(scheme)) {
            Some(ledger) => Ok(ledger),
            None => self.ledger_in(&self.store.begin(Access::LookUp)?, scheme),
        }
    }

    /// Changes that ledger for all of the site's gateways, unless `change` fails.
    pub fn change_key_ledger<T, E: From<Error>>(
        &self,
        scheme: &'static dyn Scheme,
        change: impl FnOnce(&mut KeyLedger) -> Result<T, E>,
    ) -> Result<T, E> {
        let changed = self.write_ledger(scheme, Some(Action::ChangeKeyPairs), change);
        self.populations.key_pairs.lock().iter_mut().for_each(|in_use| in_use.read = None);
        changed
    }

    /// The site's pair with this number, in use or not, or else its current one. `None` if the
    /// scheme has no such pair.
    pub fn key_pair(
        &self,
        scheme: &'static dyn Scheme,
        number: Option<u32>,
    ) -> Result<Option<KeyPair>, Error> {
        let ledger = self.key_ledger(scheme)?;
        let entry = ledger.entry(number.unwrap_or(ledger.current())).ok();
        Ok(entry.and_then(|entry| self.derive_pair(scheme, entry.number)))
    }

    pub(super) fn look_at_pairs<T>(
        &self,
        scheme: &'static dyn Scheme,
        look: impl FnOnce(&InUse) -> T,
    ) -> Result<T, Error> {
        let mut all = self.populations.key_pairs.lock();
        let in_use = entry(&mut all, scheme);
        if in_use.read.is_none_or(|read| read.elapsed() > LEDGER_LIFETIME) {
            self.reconcile(in_use)?;
        }
        Ok(look(in_use))
    }

    pub(super) fn count_failure(
        &self,
        scheme: &'static dyn Scheme,
        number: u32,
    ) -> Result<Option<String>, Error> {
        let mut all = self.populations.key_pairs.lock();
        let in_use = entry(&mut all, scheme);
        in_use.unstored.push(number);
        self.reconcile(in_use)
    }

    /// Stores what failures it can, and takes up the ledger. Gives the last failure's warning.
    fn reconcile(&self, in_use: &mut InUse) -> Result<Option<String>, Error> {
        let InUse { scheme, pairs, has_spent, read, unstored } = in_use;
        *read = None;
        let count = |ledger: &mut KeyLedger| {
            let warning = unstored.iter().fold(None, |_, &number| ledger.count_failure(number));
            Ok::<_, Error>((ledger.clone(), warning))
        };
        let (ledger, warning) =
            match (!unstored.is_empty()).then(|| self.write_ledger(*scheme, None, count)) {
                None | Some(Err(Error::Busy(_) | Error::Unavailable(_))) => {
                    count(&mut self.key_ledger(*scheme)?)?
                }
                Some(stored) => stored.inspect(|_| unstored.clear())?,
            };
        let pair = |number| {
            let known = pairs.iter().find(|pair| pair.number() == number).cloned();
            known.or_else(|| self.derive_pair(*scheme, number))
        };
        let entries = Vec::from_iter(ledger.entries().filter(|entry| entry.status.is_in_use()));
        *pairs = entries.iter().rev().filter_map(|entry| pair(entry.number)).collect();
        *has_spent = ledger.entries().any(|entry| entry.status == KeyStatus::Spent);
        *read = Some(Instant::now());
        Ok(warning)
    }

    fn derive_pair(&self, scheme: &dyn Scheme, number: u32) -> Option<KeyPair> {
        KeyPair::derive(scheme, number, &self.vault.key_pair_seed(scheme, number))
    }

    fn write_ledger<T, E: From<Error>>(
        &self,
        scheme: &'static dyn Scheme,
        audited_as: Option<Action>,
        change: impl FnOnce(&mut KeyLedger) -> Result<T, E>,
    ) -> Result<T, E> {
        if let Some(sandbox) = &self.sandbox {
            let _only_writer = sandbox.writer.lock();
            let mut ledger = self.key_ledger(scheme)?;
            let changed = change(&mut ledger)?;
            sandbox.put_ledger(scheme, ledger);
            return Ok(changed);
        }
        let (transaction, name) = (self.store.begin(Access::WriteState)?, ledger_name(scheme));
        let mut ledger = self.ledger_in(&transaction, scheme)?;
        let changed = change(&mut ledger)?;
        transaction
            .put_site_state(&name, &self.vault.seal_site_state(&name, &ledger.to_bytes()))?;
        if let Some(action) = audited_as {
            let in_use = ledger.entries().filter(|entry| entry.status.is_in_use());
            let numbers = in_use.map(|entry| entry.number).join(", ");
            transaction.audit(
                &self.author,
                action,
                &format!("{}: in use are {numbers}", scheme.name()),
            )?;
        }
        transaction.commit()?;
        Ok(changed)
    }

    fn ledger_in(
        &self,
        transaction: &Transaction<'_>,
        scheme: &'static dyn Scheme,
    ) -> Result<KeyLedger, Error> {
        let name = ledger_name(scheme);
        let Some(sealed) = transaction.site_state(&name)? else {
            return Ok(KeyLedger::new(scheme));
        };
        let unusable = |why| self.store.unusable(format!("its record {name} {why}"));
        let bytes =
            self.vault.open_site_state(&name, &sealed).ok_or_else(|| unusable("was altered"))?;
        KeyLedger::from_bytes(scheme, &bytes)
            .ok_or_else(|| unusable("is too new; upgrade tagvouch"))
    }
}

fn entry<'a>(all: &'a mut Vec<InUse>, scheme: &'static dyn Scheme) -> &'a mut InUse {
    let at = all.iter().position(|in_use| in_use.scheme == scheme).unwrap_or(all.len());
    if at == all.len() {
        let (pairs, unstored) = Default::default();
        all.push(InUse { scheme, pairs, has_spent: false, read: None, unstored });
    }
    &mut all[at]
}

fn ledger_name(scheme: &dyn Scheme) -> String {
    format!("key-pairs/{}", scheme.name())
}
