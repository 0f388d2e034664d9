use std::any::Any;
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, LazyLock};
use std::thread;

use tagvouch_crypto::Key;
use zeroize::Zeroizing;

use crate::bytes::{first, same};
use crate::{Backend, BackendError, Enrolled, KeyPair, Scheme};

/// Fewer tags than this are searched sooner than a thread starts.
const TAGS_PER_THREAD: usize = 1 << 16;
/// Answers to one table's challenge may still arrive while the next is in use.
const TABLES_KEPT: usize = 2;

/// The tags of one scheme, laid out in memory for searching. It is also a [`Backend`] by itself.
#[derive(derive_more::Debug)]
#[debug("Population({} tags of {})", self.len(), scheme.name())]
pub struct Population {
    scheme: &'static dyn Scheme,
    key_len: usize,
    keys: Zeroizing<Vec<u8>>,
    epcs: Vec<u8>,
    /// Where each EPC starts, and where the last one ends.
    epc_bounds: Vec<usize>,
    states: HashMap<usize, Zeroizing<Vec<u8>>>,
    /// The fingerprint of each handle and its tag. Built at the first look-up.
    index: Option<BTreeSet<(u32, u32)>>,
    tables: VecDeque<(u64, Arc<dyn Any + Send + Sync>)>,
    /// For a lattice scheme in a [`Rig`](crate::Rig).
    pub(crate) key_pairs: Arc<[KeyPair]>,
}

/// One tag of a [`Population`].
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub(crate) epc: &'a [u8],
    pub(crate) key: &'a [u8],
    pub(crate) state: &'a [u8],
}

impl Population {
    /// An empty population with room for `expected` tags. Growing past that may leave copies of
    /// keys in freed memory.
    pub fn new(scheme: &'static dyn Scheme, expected: usize) -> Self {
        Self {
            scheme,
            key_len: scheme.key_len(),
            keys: Vec::with_capacity(expected * scheme.key_len()).into(),
            epcs: Vec::new(),
            epc_bounds: vec![0],
            states: HashMap::new(),
            index: None,
            tables: VecDeque::new(),
            key_pairs: Arc::default(),
        }
    }

    /// Adds a tag that has no state yet.
    ///
    /// # Panics
    /// If its EPC does not sort after the last one's, or its key is not of the scheme's length.
    pub fn push(&mut self, epc: &[u8], key: &Key) {
        assert!(self.is_empty() || self.epc(self.len() - 1) < epc, "EPCs must come in order");
        assert_eq!(key.expose().len(), self.key_len, "the key must suit the scheme");
        self.keys.extend_from_slice(key.expose());
        self.epcs.extend_from_slice(epc);
        self.epc_bounds.push(self.epcs.len());
        self.index = None;
        self.tables.clear();
    }

    /// Replaces the state of the tag with this EPC, if there is one.
    pub fn set_state(&mut self, epc: &[u8], state: &[u8]) {
        let Some(at) = self.position(epc) else { return };
        let mut index = self.index.take();
        if let Some(index) = &mut index {
            self.index_entries(at, |entry| _ = index.remove(&entry));
        }
        self.states.insert(at, state.to_vec().into());
        if let Some(index) = &mut index {
            self.index_entries(at, |entry| _ = index.insert(entry));
        }
        self.index = index;
    }

    /// Takes over the index and tables of an `older` population, if that has the same tags, keys
    /// and states.
    pub fn inherit(&mut self, older: Self) {
        let is_same = (self.scheme, &self.epc_bounds, &self.epcs, &self.states)
            == (older.scheme, &older.epc_bounds, &older.epcs, &older.states);
        if is_same && same(&self.keys, &older.keys) {
            self.index = older.index;
            self.tables = older.tables;
        }
    }

    pub fn len(&self) -> usize {
        self.epc_bounds.len() - 1
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(crate) fn member(&self, at: usize) -> Member<'_> {
        let key = &self.keys[at * self.key_len..][..self.key_len];
        Member { epc: self.epc(at), key, state: self.states.get(&at).map_or(&[], |state| state) }
    }

    /// Every key, joined.
    pub(crate) fn keys(&self) -> &[u8] {
        &self.keys
    }

    /// The tags that may have this handle. A few others come with them by chance.
    pub(crate) fn look_up(&mut self, handle: &[u8]) -> Vec<usize> {
        let index = self.index.take().unwrap_or_else(|| {
            let entries = self.in_parallel(|part| {
                let mut entries = Vec::new();
                part.for_each(|at| self.index_entries(at, |entry| entries.push(entry)));
                entries
            });
            entries.into_iter().collect()
        });
        let print = fingerprint(handle);
        let found = self.index.insert(index).range((print, 0)..=(print, u32::MAX));
        let mut found: Vec<_> = found.map(|&(_, at)| at as usize).collect();
        found.dedup();
        found
    }

    /// A scheme's own table, built if it is not among the last few.
    pub(crate) fn table<T: Any + Send + Sync>(
        &mut self,
        id: u64,
        build: impl FnOnce(&Self) -> T,
    ) -> Arc<T> {
        let kept = self.tables.iter().find(|(kept, _)| *kept == id);
        if let Some(table) = kept.and_then(|(_, table)| table.clone().downcast().ok()) {
            return table;
        }
        self.tables.truncate(TABLES_KEPT - 1);
        let table = Arc::new(build(self));
        self.tables.push_front((id, table.clone()));
        table
    }

    /// Shares the tags out among the processors, and joins the results in order.
    pub(crate) fn in_parallel<T: Send>(
        &self,
        work: impl Fn(Range<usize>) -> Vec<T> + Sync,
    ) -> Vec<T> {
        static PROCESSORS: LazyLock<usize> =
            LazyLock::new(|| thread::available_parallelism().map_or(1, Into::into));
        let threads = (self.len() / TAGS_PER_THREAD).clamp(1, *PROCESSORS);
        let part = |n: usize| work(self.len() * n / threads..self.len() * (n + 1) / threads);
        thread::scope(|scope| {
            let spawn = |n| (n, thread::Builder::new().spawn_scoped(scope, move || part(n)));
            let others: Vec<_> = (1..threads).map(spawn).collect();
            let mut results = part(0);
            for (n, other) in others {
                results.extend(match other {
                    Ok(thread) => thread.join().unwrap_or_else(|e| std::panic::resume_unwind(e)),
                    Err(_) => part(n),
                });
            }
            results
        })
    }

    fn epc(&self, at: usize) -> &[u8] {
        &self.epcs[self.epc_bounds[at]..self.epc_bounds[at + 1]]
    }

    fn position(&self, epc: &[u8]) -> Option<usize> {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            if self.epc(middle) < epc { low = middle + 1 } else { high = middle }
        }
        (low < self.len() && self.epc(low) == epc).then_some(low)
    }

    fn index_entries(&self, at: usize, mut each: impl FnMut((u32, u32))) {
        let mut entry = |handle: &[u8]| each((fingerprint(handle), at as u32));
        self.scheme.handles(self.member(at), self.len(), &mut entry);
    }
}

/// Handles are pseudorandom, so their first bits serve as their hash.
pub(crate) fn fingerprint(handle: &[u8]) -> u32 {
    u32::from_be_bytes(first(handle))
}

impl Member<'_> {
    pub(crate) fn to_enrolled(self) -> Enrolled {
        Enrolled::new(self.epc, Key::new(self.key).expect("it was pushed as a key"), self.state)
    }
}

impl Backend for Population {
    fn get(&mut self, epc: &[u8]) -> Result<Option<Enrolled>, BackendError> {
        Ok(self.position(epc).map(|at| self.member(at).to_enrolled()))
    }

    fn population(&mut self, scheme: &'static dyn Scheme) -> Result<&mut Self, BackendError> {
        if scheme == self.scheme {
            Ok(self)
        } else {
            Err(format!("this back end has no tags of {}", scheme.name()).into())
        }
    }

    fn store(&mut self, tag: &Enrolled, state: &[u8]) -> Result<bool, BackendError> {
        let unchanged = self.get(&tag.epc)?.as_ref() == Some(tag);
        if unchanged {
            self.set_state(&tag.epc, state);
        }
        Ok(unchanged)
    }
}
