//! A layer in memory over a registry, which takes every write of a simulation.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use tagvouch_auth::{Enrolled, KeyLedger, Scheme};
use tagvouch_gen2::Epc;

use crate::store::{Stored, Transaction};
use crate::{Error, Kind, Record, Registry};

/// What has been written through a sandbox and its clones.
#[derive(Default)]
pub(crate) struct Sandbox {
    tags: Mutex<BTreeMap<Epc, OwnTag>>,
    /// Grows with every change to `tags`.
    generation: AtomicU64,
    states: Mutex<States>,
    ledgers: Mutex<Vec<(&'static dyn Scheme, KeyLedger)>>,
    /// Held from reading a tag or a state until its successor is written.
    pub(crate) writer: Mutex<()>,
}

struct OwnTag {
    stored: Stored,
    record: Record,
    /// The real registry's entry at the time. Once that changes, it is the newer one and shows.
    hidden: Option<Record>,
}

#[derive(Default)]
struct States {
    by_epc: foldhash::HashMap<Vec<u8>, State>,
    /// Whose state each change is, by which a population catches up.
    changes: BTreeMap<u64, Vec<u8>>,
}

/// A state is of use only with the scheme and the key that it grew from, so it keeps both.
struct State {
    change: u64,
    scheme: &'static dyn Scheme,
    tag: Enrolled,
}

impl Registry {
    /// This registry for a simulation: it reads the real one, and writes only to memory.
    ///
    /// Enrolments, revocations, schemes' states and key pairs' ledgers that are written through
    /// the sandbox are shared by its clones, and are gone with the last of them. Later changes to
    /// the real registry's tags still show. The sandbox of a sandbox is a clone of it.
    #[must_use]
    pub fn sandbox(&self) -> Self {
        match self.sandbox {
            Some(_) => self.clone(),
            None => self.clone().under(Arc::default()),
        }
    }

    pub(crate) fn under(self, sandbox: Arc<Sandbox>) -> Self {
        Self { populations: self.populations.for_sandbox(), sandbox: Some(sandbox), ..self }
    }

    /// Visits every tag in the order of the EPCs, a sandbox's own among them.
    pub(crate) fn scan(
        &self,
        transaction: &Transaction,
        mut visit: impl FnMut(Stored) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        match self.sandbox {
            None => transaction.scan(visit),
            Some(_) => interleave(self.own_tags()?, |visit| transaction.scan(visit), &mut visit),
        }
    }

    /// As [`scan`](Self::scan), up to the first error.
    pub(crate) fn try_scan<E: From<Error>>(
        &self,
        transaction: &Transaction,
        mut visit: impl FnMut(Stored) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut outcome = Ok(());
        self.scan(transaction, |stored| {
            outcome = visit(stored);
            if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        outcome
    }

    /// The tags that show only in this sandbox, in the order of their EPCs. None outside one.
    pub(crate) fn own_tags(&self) -> Result<Vec<Stored>, Error> {
        self.pick_own_tags(|own| Some(own.stored.clone()))
    }

    /// How many of them the real registry lacks.
    pub(crate) fn added_count(&self) -> Result<u64, Error> {
        Ok(self.pick_own_tags(|own| own.hidden.is_none().then_some(()))?.len() as u64)
    }

    pub(crate) fn own_kinds(&self) -> Result<Vec<Kind>, Error> {
        self.pick_own_tags(|own| Some(own.stored.tag.kind()))
    }

    fn pick_own_tags<T>(&self, pick: impl Fn(&OwnTag) -> Option<T>) -> Result<Vec<T>, Error> {
        let Some(sandbox) = &self.sandbox else { return Ok(Vec::new()) };
        let (view, mut picked) = (self.view()?, Vec::new());
        for (epc, own) in sandbox.tags.lock().iter() {
            if view.get_real(epc)? == own.hidden {
                picked.extend(pick(own));
            }
        }
        Ok(picked)
    }
}

impl Sandbox {
    pub(crate) fn generation(&self) -> u64 {
        self.generation.load(Ordering::Acquire)
    }

    /// The tag that shows, given the real registry's.
    pub(crate) fn record(&self, epc: &Epc, real: Option<Record>) -> Option<Record> {
        match self.tags.lock().get(epc) {
            Some(own) if own.hidden == real => Some(own.record.clone()),
            _ => real,
        }
    }

    /// The sandbox's own tag, if it still hides this real one.
    pub(crate) fn stored(&self, epc: &Epc, real: Option<&Record>) -> Option<Stored> {
        let tags = self.tags.lock();
        tags.get(epc).filter(|own| own.hidden.as_ref() == real).map(|own| own.stored.clone())
    }

    /// Puts a tag in front of the real registry's. Call [`publish`](Self::publish) after the last.
    pub(crate) fn put_tag(&self, stored: Stored, record: Record, hidden: Option<Record>) {
        let before = self.record(&record.epc, hidden.clone());
        if before.is_some_and(|old| (old.scheme, &old.key) != (record.scheme, &record.key)) {
            let fresh = Enrolled::new(record.epc.as_bytes(), record.key.clone(), &[]);
            self.put_state(record.scheme, fresh);
        }
        self.tags.lock().insert(record.epc, OwnTag { stored, record, hidden });
    }

    pub(crate) fn publish(&self) {
        self.generation.fetch_add(1, Ordering::Release);
    }

    /// `tag` with the state that it has here, if it has one.
    pub(crate) fn state(&self, scheme: &'static dyn Scheme, tag: &Enrolled) -> Option<Enrolled> {
        let states = self.states.lock();
        let state = states.by_epc.get(tag.epc())?;
        (state.scheme == scheme && state.tag.key() == tag.key()).then(|| state.tag.clone())
    }

    pub(crate) fn put_state(&self, scheme: &'static dyn Scheme, tag: Enrolled) {
        let States { by_epc, changes } = &mut *self.states.lock();
        let change = changes.last_key_value().map_or(1, |(last, _)| last + 1);
        changes.insert(change, tag.epc().into());
        if let Some(old) = by_epc.insert(tag.epc().into(), State { change, scheme, tag }) {
            changes.remove(&old.change);
        }
    }

    /// The number and the EPC of each later change of a state, in order.
    pub(crate) fn states_after(&self, change: u64) -> Vec<(u64, Vec<u8>)> {
        let states = self.states.lock();
        states.changes.range(change + 1..).map(|(change, epc)| (*change, epc.clone())).collect()
    }

    /// A scheme's ledger, once it has been changed here.
    pub(crate) fn ledger(&self, scheme: &'static dyn Scheme) -> Option<KeyLedger> {
        let ledgers = self.ledgers.lock();
        ledgers.iter().find(|(known, _)| *known == scheme).map(|(_, ledger)| ledger.clone())
    }

    pub(crate) fn put_ledger(&self, scheme: &'static dyn Scheme, ledger: KeyLedger) {
        let mut ledgers = self.ledgers.lock();
        ledgers.retain(|(known, _)| *known != scheme);
        ledgers.push((scheme, ledger));
    }
}

pub(crate) type Visit<'a> = &'a mut dyn FnMut(Stored) -> ControlFlow<()>;

/// Visits the tags of `own` and of `scan` in the order of their EPCs. Of two with the same EPC, it
/// takes the one in `own`.
pub(crate) fn interleave(
    own: Vec<Stored>,
    scan: impl FnOnce(Visit) -> Result<(), Error>,
    visit: Visit,
) -> Result<(), Error> {
    let (mut own, mut flow) = (own.into_iter().peekable(), ControlFlow::Continue(()));
    let mut up_to = |real: Stored| {
        let epc = real.tag.epc;
        while let Some(earlier) = own.next_if(|own| own.tag.epc.as_bytes() < epc.as_bytes()) {
            visit(earlier)?;
        }
        visit(own.next_if(|own| own.tag.epc == epc).unwrap_or(real))
    };
    scan(&mut |real| {
        flow = up_to(real);
        flow
    })?;
    if flow.is_continue() {
        let _ = own.try_for_each(visit);
    }
    Ok(())
}
