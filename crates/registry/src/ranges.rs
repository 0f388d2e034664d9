//! Where the enrolled EPCs lie, found through the store's index and without a scan.

use std::sync::Arc;

use tagvouch_gen2::Epc;

use crate::store::{Access, Transaction};
use crate::{Error, Registry};

const MOST_RANGES: usize = 64;

/// The ranges as they were at one generation.
pub(crate) struct Summary {
    generation: u64,
    ranges: Arc<[[Epc; 2]]>,
}

impl Registry {
    /// At most 64 ranges that hold every enrolled EPC, each as its first and last, in order.
    ///
    /// The range whose ends share the fewest bits is split first, so that products part before
    /// serial numbers do. The answer is kept until a tag changes.
    pub fn ranges(&self) -> Result<Arc<[[Epc; 2]]>, Error> {
        let generation = self.generation()?;
        let mut kept = self.populations.ranges.lock();
        if let Some(summary) = kept.as_ref().filter(|summary| summary.generation == generation) {
            return Ok(summary.ranges.clone());
        }
        let ranges: Arc<[_]> = find(&self.store.begin(Access::Scan)?)?.into();
        *kept = Some(Summary { generation, ranges: ranges.clone() });
        Ok(ranges)
    }
}

fn find(store: &Transaction<'_>) -> Result<Vec<[Epc; 2]>, Error> {
    let ends = store.epc_from(&[])?.zip(store.epc_below(&[0xFF; Epc::MAX_LEN + 1])?);
    let mut ranges = Vec::from_iter(ends.map(<[Epc; 2]>::from));
    while ranges.len() < MOST_RANGES {
        let splits = ranges.iter().enumerate().filter_map(|(at, range)| Some((split(range)?, at)));
        let Some(((_, middle), at)) = splits.min() else { break };
        let Some((below, from)) = store.epc_below(&middle)?.zip(store.epc_from(&middle)?) else {
            break;
        };
        let [first, last] = ranges[at];
        ranges.splice(at..=at, [[first, below], [from, last]]);
    }
    Ok(ranges)
}

/// How many bits the ends share, and the lowest bytes that go with `last` and not with `first`.
fn split([first, last]: &[Epc; 2]) -> Option<(usize, Vec<u8>)> {
    let (first, last) = (first.as_bytes(), last.as_bytes());
    let at = (0..last.len()).find(|&at| first.get(at) != Some(&last[at]))?;
    let mut middle = last[..=at].to_vec();
    let Some(other) = first.get(at) else { return Some((8 * at, middle)) };
    let shared = (other ^ last[at]).leading_zeros();
    middle[at] &= !(0x7F >> shared);
    Some((8 * at + shared as usize, middle))
}
