//! Three searches for a few patterns that hold the wanted tags and leave the others out.

use tagvouch_gen2::{Epc, EpcPrefix};

use super::Pattern;

/// How many of its nearest tags a group tries to take in before it is closed.
const TRIES: usize = 4;
/// A part of the registry this small is not looked into.
const LEAST_SHARE: f32 = 1.0 / 256.0;
/// A prefix with this share of the registry is worth an order by itself.
const GOOD_SHARE: f32 = 1.0 / 16.0;
/// Smaller ones are worth it if all together have this share. Otherwise foreign tags lie among
/// ours, and any prefix would soon meet another.
const GOOD_TOTAL: f32 = 0.75;
/// A prefix that its ranges fill less of than this is split, since the gaps may hold foreign tags.
const LEAST_FILL: f64 = 1.0 / 8.0;

/// A pattern that holds `seed`, as many of `wanted` as it can, and none of `avoided`.
///
/// The nearest tag joins first. With gaps, five or so random serial numbers share enough bits to
/// leave hundreds of others out.
pub(crate) fn group(seed: Pattern, wanted: &[Pattern], avoided: &[Pattern], gaps: bool) -> Pattern {
    let join = if gaps { Pattern::merge } else { Pattern::common_prefix };
    let (mut pattern, mut candidates, mut tries) = (seed, wanted.to_vec(), TRIES);
    while tries > 0 {
        candidates.retain(|tag| !pattern.contains(tag));
        let joined = candidates.iter().map(|tag| join(&pattern, tag)).enumerate();
        let Some((at, wider)) = joined.max_by_key(|(_, wider)| wider.fixed_bits()) else { break };
        candidates.swap_remove(at);
        if avoided.iter().any(|tag| wider.contains(tag)) {
            tries -= 1;
        } else {
            pattern = wider;
        }
    }
    pattern
}

/// At most `most` prefixes that hold all of `wanted`, and few of `others`.
pub(crate) fn enclose(wanted: Vec<Pattern>, others: &[Pattern], most: usize) -> Vec<Pattern> {
    let part = |members: Vec<Pattern>| {
        let prefix = hull(members.iter().copied())?;
        let is_whole = members.contains(&prefix);
        let inside = others.iter().filter(|tag| prefix.contains(tag)).count();
        Some((if is_whole { 0 } else { inside }, prefix, members))
    };
    let mut parts = Vec::from_iter(part(wanted));
    while parts.len() < most {
        parts.sort_by_key(|(intruders, ..)| *intruders);
        let Some((_, prefix, members)) = parts.pop_if(|(intruders, ..)| *intruders > 0) else {
            break;
        };
        let [low, _] = prefix.halves();
        let (lower, upper) = members.into_iter().partition(|member| low.contains(member));
        parts.extend([lower, upper].into_iter().filter_map(part));
    }
    parts.into_iter().map(|(_, prefix, _)| prefix).collect()
}

/// A part of the registry.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Range {
    prefix: Pattern,
    /// The length of its EPCs in bits, past which a prefix cannot go.
    epc_bits: usize,
    share: f32,
}

impl Range {
    /// For a registry whose EPCs could be anywhere.
    pub(crate) const ANY: Self = Self { prefix: Pattern::ANY, epc_bits: 16, share: 1.0 };

    /// From the first and last EPC of each range.
    pub(crate) fn all(ends: &[[Epc; 2]]) -> Vec<Self> {
        let range = |ends_of_one: &[Epc; 2]| {
            let [first, last] = ends_of_one.each_ref().map(Pattern::of);
            let epc_bits = first.bit_len().min(last.bit_len());
            Self { prefix: first.common_prefix(&last), epc_bits, share: 1.0 / ends.len() as f32 }
        };
        ends.iter().map(range).collect()
    }

    /// From prefixes, whose EPCs are taken to have the usual 96 bits.
    pub(crate) fn under(prefixes: &[&EpcPrefix]) -> Vec<Self> {
        let range = |prefix: &&EpcPrefix| Self {
            prefix: Pattern::prefix(prefix.as_bytes(), prefix.bits()),
            epc_bits: prefix.bits().max(96),
            share: 1.0 / prefixes.len() as f32,
        };
        prefixes.iter().map(range).collect()
    }

    /// Those of `ranges` that share EPCs with `others`, as a whole of their own.
    pub(crate) fn meeting(ranges: &[Self], others: &[Self]) -> Vec<Self> {
        let meet =
            |a: &Self, b: &Self| a.prefix.contains(&b.prefix) || b.prefix.contains(&a.prefix);
        let kept =
            Vec::from_iter(ranges.iter().filter(|one| others.iter().any(|it| meet(one, it))));
        kept.iter().map(|range| Self { share: 1.0 / kept.len() as f32, ..**range }).collect()
    }
}

/// Ranges under one prefix.
struct Cluster {
    prefix: Pattern,
    share: f32,
    ranges: Vec<Range>,
}

impl Cluster {
    fn new(ranges: Vec<Range>) -> Option<Self> {
        let prefix = hull(ranges.iter().map(|range| range.prefix))?;
        Some(Self { prefix, share: ranges.iter().map(|range| range.share).sum(), ranges })
    }

    fn is_sparse(&self) -> bool {
        let depth = |range: &Range| range.prefix.bit_len() - self.prefix.bit_len();
        self.ranges.iter().map(|range| 0.5_f64.powi(depth(range) as i32)).sum::<f64>() < LEAST_FILL
    }

    fn halves(&self) -> impl Iterator<Item = Self> {
        self.prefix.halves().into_iter().filter_map(|half| {
            let within = |range: &Range| {
                if range.prefix != self.prefix {
                    return half.contains(&range.prefix).then_some(*range);
                }
                let halved = Range { prefix: half, share: range.share / 2.0, ..*range };
                (half.bit_len() <= range.epc_bits).then_some(halved)
            };
            Self::new(self.ranges.iter().filter_map(within).collect())
        })
    }

    /// Adds its largest parts that hold none of `avoided`.
    fn search(self, avoided: &[&Pattern], found: &mut Vec<Self>) {
        if self.share < LEAST_SHARE {
            return;
        }
        let inside =
            Vec::from_iter(avoided.iter().copied().filter(|tag| self.prefix.contains(tag)));
        if inside.is_empty() {
            return found.push(self);
        }
        self.halves().for_each(|half| half.search(&inside, found));
    }
}

/// At most `most` prefixes that hold much of the registry and none of `avoided`, largest first, and
/// the share of it that they hold. Up to `tight` are used only to leave out the gaps in it.
pub(crate) fn clear_ranges(
    ranges: &[Range],
    avoided: &[Pattern],
    (tight, most): (usize, usize),
) -> (Vec<Pattern>, f32) {
    let mut found = Vec::new();
    if let Some(all) = Cluster::new(ranges.into()) {
        all.search(&Vec::from_iter(avoided), &mut found);
    }
    let by_share = |one: &Cluster, other: &Cluster| other.share.total_cmp(&one.share);
    let total = |found: &[Cluster]| found.iter().map(|cluster| cluster.share).sum::<f32>();
    found.sort_by(by_share);
    found.truncate(most);
    if total(&found) < GOOD_TOTAL {
        found.retain(|cluster| cluster.share >= GOOD_SHARE);
    }
    while found.len() < tight {
        let sparse = (0..found.len()).filter(|&at| found[at].is_sparse());
        let Some(widest) = sparse.min_by_key(|&at| found[at].prefix.bit_len()) else { break };
        let widest = found.swap_remove(widest);
        found.extend(widest.halves());
    }
    found.sort_by(by_share);
    (found.iter().map(|cluster| cluster.prefix).collect(), total(&found))
}

fn hull(prefixes: impl Iterator<Item = Pattern>) -> Option<Pattern> {
    prefixes.reduce(|all, one| all.common_prefix(&one))
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::pattern::is_within;

    fn serial(number: u32) -> Epc {
        format!("3034257BF7194E40{number:08X}").parse().unwrap()
    }

    /// EPCs of several lengths, with few enough different bytes that they often start alike.
    fn epcs() -> impl Strategy<Value = Vec<Epc>> {
        let words = prop_oneof![Just(1), Just(6), Just(13), Just(31)];
        let epc = words
            .prop_flat_map(|words| vec(prop_oneof![9 => Just(0x30), 1 => any::<u8>()], 2 * words));
        vec(epc.prop_map(|bytes| Epc::new(&bytes).unwrap()), 1..20)
    }

    /// As a reader compares them: bit by bit.
    fn fits(pattern: &Pattern, epc: &Epc) -> bool {
        let (mask, data, epc) = (pattern.mask(), pattern.data(), epc.as_bytes());
        mask.len() <= epc.len() && (0..mask.len()).all(|at| epc[at] & mask[at] == data[at])
    }

    #[test]
    fn a_foreign_tag_among_ours_splits_the_registry_around_itself() {
        let ranges = Range::all(&[[serial(0), serial(255)]]);
        assert_eq!(clear_ranges(&ranges, &[], (8, 8)).0, [Pattern::of(&serial(0)).cut(88)]);
        let around = clear_ranges(&ranges, &[Pattern::of(&serial(77))], (8, 8)).0;
        let left_out =
            (0..256).filter(|&number| !around.iter().any(|it| fits(it, &serial(number))));
        assert_eq!(Vec::from_iter(left_out), [77]);
    }

    #[test]
    fn a_registry_that_is_full_of_foreign_tags_has_no_clear_range() {
        let foreign = Vec::from_iter((0..4096).step_by(97).map(|it| Pattern::of(&serial(it))));
        assert_eq!(clear_ranges(&Range::all(&[[serial(0), serial(4095)]]), &foreign, (8, 8)).0, []);
    }

    proptest! {
        #![proptest_config(tagvouch_testkit::seeded(200))]

        #[test]
        fn patterns_hold_what_they_must_and_nothing_avoided(
            ours in epcs(), foreign in epcs(), gaps: bool, most in 1..5_usize,
        ) {
            let patterns = |epcs: &[Epc]| Vec::from_iter(epcs.iter().map(Pattern::of));
            let (wanted, avoided) = (patterns(&ours), patterns(&foreign));

            let grouped = group(wanted[0], &wanted, &avoided, gaps);
            prop_assert!(fits(&grouped, &ours[0]) && (gaps || grouped.is_prefix()));
            prop_assert!(grouped == wanted[0] || !foreign.iter().any(|epc| fits(&grouped, epc)));

            let enclosed = enclose(wanted.clone(), &avoided, most);
            prop_assert!(enclosed.len() <= most && enclosed.iter().all(Pattern::is_prefix));
            prop_assert!(wanted.iter().all(|tag| is_within(&enclosed, tag)));

            let ranges = Range::all(&Vec::from_iter(ours.iter().map(|&epc| [epc; 2])));
            for prefix in clear_ranges(&ranges, &avoided, (most, most)).0 {
                prop_assert!(ours.iter().any(|epc| fits(&prefix, epc)));
                prop_assert!(!foreign.iter().any(|epc| fits(&prefix, epc)));
            }
        }
    }
}
