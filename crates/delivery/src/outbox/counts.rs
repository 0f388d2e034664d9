//! Events counted by verdict, so that a sink's backlog is only what it is owed.

use tagvouch_model::Verdict;

use super::block::PASS_CODE;
use crate::SinkConfig;

/// One for each verdict's code, one for passes, and a last one for any other code.
const SLOTS: usize = PASS_CODE as usize + 2;

/// The verdicts that one sink takes, or that any of several does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct VerdictFilter([bool; SLOTS]);

/// How many events of each verdict there are, and the bytes that they take.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct VerdictCounts {
    events: [u64; SLOTS],
    bytes: [u64; SLOTS],
}

fn slot(code: u8) -> usize {
    usize::from(code).min(SLOTS - 1)
}

impl VerdictFilter {
    /// Every sink of verdicts takes one that this version does not know.
    pub(super) fn by(sink: &SinkConfig) -> Self {
        Self(std::array::from_fn(|slot| {
            (slot == usize::from(PASS_CODE)) == sink.takes_passes()
                && Verdict::ALL.get(slot).is_none_or(|it| sink.wants(*it))
        }))
    }

    pub(super) fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|slot| self.0[slot] || other.0[slot]))
    }

    pub(super) fn is_empty(self) -> bool {
        self == Self::default()
    }

    pub(super) fn includes(self, code: u8) -> bool {
        self.0[slot(code)]
    }

    fn sum(self, counts: &[u64; SLOTS]) -> u64 {
        counts.iter().zip(self.0).filter(|(_, wanted)| *wanted).map(|(count, _)| count).sum()
    }
}

impl VerdictCounts {
    pub(super) fn count(&mut self, code: u8, bytes: usize) {
        self.events[slot(code)] += 1;
        self.bytes[slot(code)] += bytes as u64;
    }

    pub(super) fn add(&mut self, other: &Self) {
        for slot in 0..SLOTS {
            self.events[slot] += other.events[slot];
            self.bytes[slot] += other.bytes[slot];
        }
    }

    pub(super) fn events(&self, wanted: VerdictFilter) -> u64 {
        wanted.sum(&self.events)
    }

    pub(super) fn bytes(&self, wanted: VerdictFilter) -> u64 {
        wanted.sum(&self.bytes)
    }

    pub(super) fn unwanted_events(&self, wanted: VerdictFilter) -> u64 {
        self.events.iter().sum::<u64>() - self.events(wanted)
    }
}
