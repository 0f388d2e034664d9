//! The latest verdicts, numbered, so that each client can take them at its own pace.
//!
//! Adding a batch copies nothing, so a console that nobody watches costs the service almost no time.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use tagvouch_gateway::Verification;

/// Five seconds' worth at 5,000 a second.
const KEPT: u64 = 25_000;

type Batch = Arc<[Verification]>;

#[derive(Default)]
pub(crate) struct Feed {
    /// Each with the number of its first verdict.
    batches: VecDeque<(u64, Batch)>,
    /// The number of the next verdict.
    end: u64,
}

/// What a client gets next.
pub(crate) enum Portion {
    Missed(u64),
    Verdicts(Vec<(Batch, Range<usize>)>),
}

impl Feed {
    pub(crate) fn push(&mut self, batch: Batch) {
        let first = self.end;
        self.end += batch.len() as u64;
        self.batches.extend((!batch.is_empty()).then_some((first, batch)));
        while self.batches.get(1).is_some_and(|(next, _)| self.end - next >= KEPT) {
            self.batches.pop_front();
        }
    }

    /// Leaves a gap for verdicts that never reached the feed.
    pub(crate) fn skip(&mut self, count: u64) {
        self.end += count;
    }

    /// The numbers of the verdicts that are kept.
    pub(crate) fn kept(&self) -> Range<u64> {
        self.batches.front().map_or(self.end, |(first, _)| *first)..self.end
    }

    /// At most `most` verdicts from `cursor` on, or the gap there; `cursor` moves past them.
    pub(crate) fn take(&self, cursor: &mut u64, most: usize) -> Option<Portion> {
        let at = self.batches.partition_point(|(first, all)| first + all.len() as u64 <= *cursor);
        let next = self.batches.get(at).map_or(self.end, |(first, _)| *first);
        if next > *cursor {
            return Some(Portion::Missed(next - std::mem::replace(cursor, next)));
        }
        let (mut parts, mut room) = (Vec::new(), most);
        for (first, batch) in self.batches.range(at..) {
            let Some(start) = cursor.checked_sub(*first).filter(|_| room > 0) else { break };
            let part = start as usize..batch.len().min(start as usize + room);
            room -= part.len();
            *cursor += part.len() as u64;
            parts.push((batch.clone(), part));
        }
        (!parts.is_empty()).then_some(Portion::Verdicts(parts))
    }

    /// What is kept, newest first.
    pub(crate) fn newest_first(&self) -> impl Iterator<Item = &Verification> {
        self.batches.iter().rev().flat_map(|(_, batch)| batch.iter().rev())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use tagvouch_auth::Verdict;
    use tagvouch_gateway::Uuid;
    use tagvouch_gen2::Epc;

    use super::*;

    proptest! {
        #![proptest_config(tagvouch_testkit::seeded(24))]

        #[test]
        fn a_client_gets_each_verdict_in_order_or_is_told_of_it(
            steps in prop::collection::vec((0..6000_u64, 0..3_u64, 0..4_usize), 1..30),
        ) {
            let epc = Epc::new(&[0; 12]).unwrap();
            let model = Verification::new("dock".into(), epc.into(), Verdict::Genuine, "");
            let (mut feed, mut cursor, mut accounted) = (Feed::default(), 0, 0);
            for (size, gap, takes) in steps.into_iter().chain([(0, 0, 999)]) {
                let numbered = |number: u64| {
                    let mut verdict = model.clone();
                    verdict.id = Uuid::from_u128(number.into());
                    verdict
                };
                feed.push((feed.end..feed.end + size).map(numbered).collect());
                feed.skip(gap);
                prop_assert!((feed.newest_first().count() as u64) < KEPT + 6000);
                for portion in (0..takes).map_while(|_| feed.take(&mut cursor, 500)) {
                    match portion {
                        Portion::Missed(count) => accounted += count,
                        Portion::Verdicts(parts) => {
                            let all = parts.iter().flat_map(|(batch, part)| &batch[part.clone()]);
                            prop_assert!(all.clone().count() <= 500);
                            for verdict in all {
                                prop_assert_eq!(verdict.id.as_u128(), accounted.into());
                                accounted += 1;
                            }
                        }
                    }
                }
            }
            prop_assert_eq!((accounted, cursor), (feed.end, feed.end));
        }
    }
}
