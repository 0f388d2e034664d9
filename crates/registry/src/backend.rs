//! The registry as the back end of a verifier half: states, and private schemes' keys in memory.

mod key_pairs;
mod tag_memories;

use std::sync::{Arc, MutexGuard, Weak};

use parking_lot::Mutex;
use tagvouch_auth::{Backend, BackendError, Enrolled, KeyPair, Population, Scheme};
use tagvouch_gen2::Epc;
use tagvouch_text::hex;
use zeroize::Zeroizing;

use crate::sandbox::Sandbox;
use crate::store::Access;
use crate::{Error, Record, Registry, View};

/// The private schemes' keys that have been asked for, shared by a registry's clones.
#[derive(Default)]
pub(crate) struct Populations {
    loaded: std::sync::Mutex<Vec<Loaded>>,
    key_pairs: Mutex<Vec<key_pairs::InUse>>,
    pub(crate) ranges: Mutex<Option<crate::ranges::Summary>>,
    /// Those of the registry's sandboxes, which follow the same store.
    sandboxes: Mutex<Vec<Weak<Populations>>>,
}

struct Loaded {
    scheme: &'static dyn Scheme,
    generation: u64,
    /// The last change of a state that the population has taken up.
    change: i64,
    /// The same two numbers for a sandbox's own tags and states.
    sandbox_generation: u64,
    sandbox_change: u64,
    population: Population,
}

struct RegistryBackend<'a> {
    registry: &'a Registry,
    /// The populations, and the place of the one that has been brought up to date. It must not
    /// change again while a verifier half holds places in it.
    held: Option<(MutexGuard<'a, Vec<Loaded>>, usize)>,
}

impl Populations {
    /// A panic during a search may have left them half changed, so they are then loaded again.
    fn loaded(&self) -> MutexGuard<'_, Vec<Loaded>> {
        self.loaded.lock().unwrap_or_else(|poisoned| {
            self.loaded.clear_poison();
            let mut all = poisoned.into_inner();
            all.clear();
            all
        })
    }

    /// For when the store has gone back on the numbers by which they follow it.
    pub(crate) fn forget(&self) {
        self.loaded().clear();
        let sandboxes = Vec::from_iter(self.sandboxes.lock().iter().filter_map(Weak::upgrade));
        sandboxes.iter().for_each(|populations| populations.forget());
    }

    /// An empty set, which is forgotten whenever this one is.
    pub(crate) fn for_sandbox(&self) -> Arc<Self> {
        let (populations, mut sandboxes) = (Arc::default(), self.sandboxes.lock());
        sandboxes.retain(|sandbox| sandbox.strong_count() > 0);
        sandboxes.push(Arc::downgrade(&populations));
        populations
    }
}

impl Registry {
    /// The back end for one step of a verifier half. Its errors are this crate's [`Error`].
    ///
    /// A private scheme's tags are loaded at its first search, and again after any enrolment or
    /// revocation, which can take seconds. From then until it is dropped, other searches in this
    /// process wait. The lattice schemes load no tags, and wait for no search.
    pub fn backend(&self) -> impl Backend + '_ {
        RegistryBackend { registry: self, held: None }
    }

    pub(crate) fn open_state(
        &self,
        epc: &[u8],
        sealed: &[u8],
    ) -> Result<Zeroizing<Vec<u8>>, Error> {
        self.vault.open_state(epc, sealed).ok_or_else(|| {
            let epc = hex::encode(epc);
            self.store.unusable(format!("the state of {epc} was altered; enrol it with a new key"))
        })
    }

    fn load(&self, scheme: &'static dyn Scheme) -> Result<Loaded, Error> {
        let sandbox_generation = self.sandbox_generation();
        let transaction = self.store.begin(Access::Scan)?;
        let expected = transaction.count_of(scheme)? as usize + self.own_tags()?.len();
        let mut population = Population::new(scheme, expected);
        self.try_scan(&transaction, |stored| {
            if stored.tag.scheme == scheme {
                population.push(stored.tag.epc.as_bytes(), &self.key_of(&stored)?);
            }
            Ok::<_, Error>(())
        })?;
        let (generation, change, sandbox_change) = (transaction.generation()?, 0, 0);
        Ok(Loaded { scheme, generation, change, sandbox_generation, sandbox_change, population })
    }

    /// Brings a scheme's population up to date, and returns its place.
    fn refresh(&self, all: &mut Vec<Loaded>, scheme: &'static dyn Scheme) -> Result<usize, Error> {
        let (generation, sandbox_generation) = (self.real_generation()?, self.sandbox_generation());
        let at = all.iter().position(|loaded| loaded.scheme == scheme);
        // A mirror's generation may lag behind the store's, from which the tags were loaded.
        let is_current = |loaded: &Loaded| {
            loaded.generation >= generation && loaded.sandbox_generation == sandbox_generation
        };
        if let Some(at) = at.filter(|&at| is_current(&all[at])) {
            return self.take_up_states(&mut all[at]).map(|()| at);
        }
        let (older, mut loaded) = (at.map(|at| all.swap_remove(at)), self.load(scheme)?);
        self.take_up_states(&mut loaded)?;
        // An index takes longer to build than the tags to load, and most changes leave it right.
        if let Some(mut older) = older {
            self.take_up_states(&mut older)?;
            loaded.population.inherit(older.population);
        }
        all.push(loaded);
        Ok(all.len() - 1)
    }

    fn take_up_states(&self, loaded: &mut Loaded) -> Result<(), Error> {
        loop {
            let changes = self.store.begin(Access::LookUp)?.states_after(loaded.change)?;
            if changes.is_empty() {
                break;
            }
            for (change, epc, sealed) in changes {
                loaded.population.set_state(&epc, &self.open_state(&epc, &sealed)?);
                loaded.change = change;
                if let Some(sandbox) = &self.sandbox {
                    loaded.prefer_state_in(sandbox, &epc);
                }
            }
        }
        if let Some(sandbox) = &self.sandbox {
            for (change, epc) in sandbox.states_after(loaded.sandbox_change) {
                loaded.prefer_state_in(sandbox, &epc);
                loaded.sandbox_change = change;
            }
        }
        Ok(())
    }

    /// As [`Backend::store`], in memory.
    fn store_in(
        &self,
        sandbox: &Sandbox,
        tag: &Enrolled,
        state: &[u8],
    ) -> Result<bool, BackendError> {
        let (epc, _only_writer) = (Epc::new(tag.epc())?, sandbox.writer.lock());
        let view = self.view()?;
        let Some(record) = view.get(&epc)? else { return Ok(false) };
        let scheme = record.scheme;
        let is_unchanged = view.with_state(record)? == *tag;
        if is_unchanged {
            sandbox.put_state(scheme, Enrolled::new(tag.epc(), tag.key().clone(), state));
        }
        Ok(is_unchanged)
    }
}

impl Loaded {
    fn prefer_state_in(&mut self, sandbox: &Sandbox, epc: &[u8]) {
        let member = self.population.get(epc).ok().flatten();
        if let Some(own) = member.and_then(|tag| sandbox.state(self.scheme, &tag)) {
            self.population.set_state(epc, own.state());
        }
    }
}

impl View<'_> {
    /// The tag with this EPC and its scheme's state, as a verifier half sees it.
    pub fn enrolled(&self, epc: &Epc) -> Result<Option<Enrolled>, Error> {
        self.get(epc)?.map(|record| self.with_state(record)).transpose()
    }

    fn with_state(&self, record: Record) -> Result<Enrolled, Error> {
        let epc = record.epc.as_bytes();
        let state =
            self.transaction.state(epc)?.map(|sealed| self.registry.open_state(epc, &sealed));
        let real = Enrolled::new(epc, record.key, &state.transpose()?.unwrap_or_default());
        let sandbox = self.registry.sandbox.as_ref();
        Ok(sandbox.and_then(|sandbox| sandbox.state(record.scheme, &real)).unwrap_or(real))
    }
}

impl Backend for RegistryBackend<'_> {
    fn get(&mut self, epc: &[u8]) -> Result<Option<Enrolled>, BackendError> {
        let Ok(epc) = Epc::new(epc) else { return Ok(None) };
        Ok(self.registry.view()?.enrolled(&epc)?)
    }

    fn population(&mut self, scheme: &'static dyn Scheme) -> Result<&mut Population, BackendError> {
        let held = match self.held.take().filter(|(all, at)| all[*at].scheme == scheme) {
            Some(held) => held,
            None => {
                let mut all = self.registry.populations.loaded();
                let at = self.registry.refresh(&mut all, scheme)?;
                (all, at)
            }
        };
        let (all, at) = self.held.insert(held);
        Ok(&mut all[*at].population)
    }

    fn store(&mut self, tag: &Enrolled, state: &[u8]) -> Result<bool, BackendError> {
        self.held = None;
        if let Some(sandbox) = &self.registry.sandbox {
            return self.registry.store_in(sandbox, tag, state);
        }
        let (registry, epc) = (self.registry, Epc::new(tag.epc())?);
        let view = View { registry, transaction: registry.store.begin(Access::WriteState)? };
        if view.enrolled(&epc)?.as_ref() != Some(tag) {
            return Ok(false);
        }
        view.transaction.put_states(&[(tag.epc(), registry.vault.seal_state(tag.epc(), state))])?;
        view.transaction.commit()?;
        Ok(true)
    }

    fn get_in(
        &mut self,
        scheme: &'static dyn Scheme,
        epc: &[u8],
    ) -> Result<Option<Enrolled>, BackendError> {
        let Ok(enrolled) = Epc::new(epc) else { return Ok(None) };
        let record = self.registry.get(&enrolled)?.filter(|record| record.scheme == scheme);
        Ok(record.map(|record| Enrolled::new(epc, record.key, &[])))
    }

    fn key_pairs(&mut self, scheme: &'static dyn Scheme) -> Result<Arc<[KeyPair]>, BackendError> {
        Ok(self.registry.look_at_pairs(scheme, |in_use| in_use.pairs.clone())?)
    }

    fn has_spent_key_pair(&mut self, scheme: &'static dyn Scheme) -> Result<bool, BackendError> {
        Ok(self.registry.look_at_pairs(scheme, |in_use| in_use.has_spent)?)
    }

    fn count_failure(
        &mut self,
        scheme: &'static dyn Scheme,
        number: u32,
    ) -> Result<Option<String>, BackendError> {
        Ok(self.registry.count_failure(scheme, number)?)
    }
}
