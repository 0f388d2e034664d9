//! Where some EPCs lie, told without their serial numbers.

use itertools::Itertools;
use tagvouch_gen2::{Epc, EpcPrefix};

/// An SGTIN-96 has this many before its serial number.
const PRODUCT_BITS: usize = 58;
/// Of a shorter EPC, at least this many are kept back.
const SERIAL_BITS: usize = 32;
const MOST_PREFIXES: usize = 64;

pub(crate) fn of_epc(epc: &Epc) -> EpcPrefix {
    let bits = (8 * epc.as_bytes().len()).saturating_sub(SERIAL_BITS);
    EpcPrefix::new(epc.as_bytes(), bits.min(PRODUCT_BITS))
}

/// From the first and last EPC of each range.
pub(crate) fn of_ranges(ranges: &[[Epc; 2]]) -> impl Iterator<Item = EpcPrefix> {
    ranges.iter().map(|[first, last]| {
        let (first, last) = (of_epc(first), last.as_bytes());
        let shorter = (0..=first.bits()).rev().map(|bits| EpcPrefix::new(first.as_bytes(), bits));
        shorter.into_iter().find(|prefix| prefix.matches(last)).unwrap_or_default()
    })
}

/// At most 64 prefixes that hold all of these.
pub(crate) fn few(prefixes: impl IntoIterator<Item = EpcPrefix>) -> Vec<EpcPrefix> {
    let mut few = Vec::from_iter(prefixes.into_iter().dedup().sorted().dedup());
    while few.len() > MOST_PREFIXES {
        let bits = few.iter().map(EpcPrefix::bits).max().unwrap_or(0).saturating_sub(2);
        let cut = |prefix: &EpcPrefix| EpcPrefix::new(prefix.as_bytes(), prefix.bits().min(bits));
        few = few.iter().map(cut).sorted().dedup().collect();
    }
    few
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_few_prefixes_hold_every_epc_and_no_serial(mut all: Vec<[u8; 12]>) {
            all.sort();
            let epcs = Vec::from_iter(all.iter().map(|bytes| Epc::new(bytes).unwrap()));
            let ranges = Vec::from_iter(epcs.chunks(3).map(|it| [it[0], it[it.len() - 1]]));
            for prefixes in [few(epcs.iter().map(of_epc)), few(of_ranges(&ranges))] {
                prop_assert!(prefixes.len() <= MOST_PREFIXES);
                prop_assert!(prefixes.iter().all(|prefix| prefix.bits() <= PRODUCT_BITS));
                prop_assert!(all.iter().all(|epc| prefixes.iter().any(|it| it.matches(epc))));
            }
        }
    }
}
