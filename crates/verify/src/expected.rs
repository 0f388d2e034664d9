//! The tags that a shipment lists, which get the air before any other.

use foldhash::HashSet;
use tagvouch_gen2::Epc;

use crate::Pattern;

/// As many as the registry gives for its own tags.
const MOST_RANGES: usize = 64;

#[derive(Debug, Default)]
pub struct Expected {
    epcs: HashSet<Epc>,
    /// Where they lie: the first and last EPC of each range.
    pub(crate) ranges: Vec<[Epc; 2]>,
}

impl Expected {
    #[inline]
    pub fn contains(&self, epc: &Epc) -> bool {
        !self.epcs.is_empty() && self.epcs.contains(epc)
    }
}

impl FromIterator<Epc> for Expected {
    /// Ranges end where neighbours share the fewest bits, so products part before serial numbers do.
    fn from_iter<T: IntoIterator<Item = Epc>>(epcs: T) -> Self {
        let epcs = HashSet::from_iter(epcs);
        let mut sorted = Vec::from_iter(&epcs);
        sorted.sort_unstable_by_key(|epc| epc.as_bytes());
        let shared_bits = |at: usize| {
            Pattern::of(sorted[at - 1]).common_prefix(&Pattern::of(sorted[at])).bit_len()
        };
        let mut cuts = Vec::from_iter(1..sorted.len());
        cuts.sort_by_cached_key(|&at| shared_bits(at));
        cuts.truncate(MOST_RANGES - 1);
        cuts.extend([0, sorted.len()]);
        cuts.sort_unstable();
        cuts.dedup();
        let ranges = cuts.windows(2).map(|cut| [*sorted[cut[0]], *sorted[cut[1] - 1]]).collect();
        Self { epcs, ranges }
    }
}
