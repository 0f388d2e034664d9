//! The tags that have just proved themselves at any of a gateway's readers.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use foldhash::quality::RandomState;
use parking_lot::Mutex;
use tagvouch_gen2::Epc;

/// A proof is remembered for at least this long, unless so many others follow it.
const GENERATION: Duration = Duration::from_secs(60);
const GENERATION_LIMIT: usize = 28_000;

/// Lets readers that watch the same place share the work. A tag that leaves one of them before it
/// has had its tries is not `inconclusive` there if another has just verified it. Clones share it.
#[derive(Debug, Clone, Default)]
pub struct Proven {
    hasher: RandomState,
    generations: Arc<Mutex<Generations>>,
}

#[derive(Debug, Default)]
struct Generations {
    newer: Generation,
    older: Generation,
    began: Option<Instant>,
}

/// When each tag passed, by a hash of its EPC, which is an eighth of the size.
#[derive(Debug, Default)]
struct Generation {
    indexed: HashMap<u64, Instant>,
    /// Proofs are many and questions are rare, so only a question pays for the index.
    unindexed: Vec<(u64, Instant)>,
}

impl Generation {
    fn len(&self) -> usize {
        self.indexed.len() + self.unindexed.len()
    }

    fn get(&mut self, key: u64) -> Option<Instant> {
        self.indexed.extend(self.unindexed.drain(..));
        self.indexed.get(&key).copied()
    }
}

impl Proven {
    pub(crate) fn add<'a>(
        &self,
        epcs: impl Iterator<Item = &'a Epc>,
        is_simulated: bool,
        now: Instant,
    ) {
        let Generations { newer, older, began } = &mut *self.generations.lock();
        if newer.len() >= GENERATION_LIMIT || now - *began.get_or_insert(now) > GENERATION {
            std::mem::swap(newer, older);
            newer.indexed.clear();
            newer.unindexed.clear();
            *began = Some(now);
        }
        newer.unindexed.extend(epcs.map(|epc| (self.hasher.hash_one((epc, is_simulated)), now)));
    }

    /// When the tag last passed. A simulation and a real reader know nothing of each other.
    pub(crate) fn last(&self, epc: &Epc, is_simulated: bool) -> Option<Instant> {
        let key = self.hasher.hash_one((epc, is_simulated));
        let Generations { newer, older, .. } = &mut *self.generations.lock();
        newer.get(key).or_else(|| older.get(key))
    }
}
