//! What is on disk, and whom it is owed to, as the outbox's threads share it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::counts::{VerdictCounts, VerdictFilter};
use super::cursor::{Cursor, Position};
use crate::{HistoryConfig, OutboxConfig};

/// Recovery, and each look-up, read one whole segment.
const MAX_SEGMENT_LEN: u64 = 64 << 20;

/// Space and age are given back a segment at a time, so one is this small a part of each limit.
const SEGMENTS_TO_A_LIMIT: u32 = 8;

#[derive(Debug)]
pub(crate) struct Log {
    /// By first sequence number. The last is being written, and is always there.
    pub(super) segments: BTreeMap<u64, Segment>,
    /// The sequence number after the last accepted event.
    pub(super) end: u64,
    pub(super) cursors: Vec<Arc<Cursor>>,
    /// How many events each sink has lost, by its name. It outlasts reloads.
    pub(super) lost: BTreeMap<String, u64>,
    /// How many events each removed sink was owed, by its name, until it is put back.
    pub(super) abandoned: BTreeMap<String, u64>,
    pub(super) limits: OutboxConfig,
    pub(super) history: HistoryConfig,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Segment {
    /// The bytes that are safely on disk.
    pub(super) len: u64,
    pub(super) written: SystemTime,
    pub(super) index_len: Option<u64>,
    /// `None` for one from before the start that has not been counted. All of it may be owed.
    pub(super) counts: Option<VerdictCounts>,
    /// How often it has been rewritten since the start.
    pub(super) revision: u64,
}

/// A segment, with the sequence numbers that it covers.
#[derive(Debug, Clone, Copy)]
pub(super) struct Span {
    pub(super) first: u64,
    pub(super) end: u64,
    pub(super) segment: Segment,
}

impl Segment {
    pub(super) fn empty() -> Self {
        let counts = Some(VerdictCounts::default());
        Self { len: 0, written: SystemTime::now(), index_len: None, counts, revision: 0 }
    }

    fn wanted_bytes(&self, wanted: VerdictFilter) -> u64 {
        match self.counts {
            _ if wanted.is_empty() => 0,
            Some(counts) if counts.unwanted_events(wanted) > 0 => counts.bytes(wanted),
            _ => self.len,
        }
    }
}

impl Span {
    /// How many of its events a sink at `position` still needs.
    pub(super) fn owed(&self, wanted: VerdictFilter, position: &Position) -> u64 {
        let Position { mark, settled_ahead } = position;
        let unread = self.end.saturating_sub(self.first.max(mark.next));
        let taken = if mark.segment == self.first { mark.taken } else { 0 };
        let counted = self.segment.counts.map(|counts| counts.events(wanted).saturating_sub(taken));
        let settled = settled_ahead.range(self.first..self.end).count() as u64;
        counted.unwrap_or(unread).min(unread).saturating_sub(settled)
    }
}

impl Log {
    pub(super) fn start(&self) -> u64 {
        self.segments.keys().next().map_or(self.end, |first| *first)
    }

    /// The first sequence number of the segment that is being written.
    pub(super) fn active(&self) -> u64 {
        self.segments.keys().next_back().map_or(self.end, |first| *first)
    }

    /// Every sink is done with the events before this one.
    pub(super) fn passed(&self) -> u64 {
        self.cursors.iter().map(|cursor| cursor.saved()).min().unwrap_or(self.end)
    }

    /// The segment that holds an event, or else the oldest.
    pub(super) fn holding(&self, sequence: u64) -> u64 {
        self.segments.range(..=sequence).next_back().map_or(self.start(), |(first, _)| *first)
    }

    pub(super) fn span_holding(&self, sequence: u64) -> Span {
        self.spans_from(sequence).next().expect("the active segment is always there")
    }

    /// All but the segment that is being written, oldest first.
    pub(super) fn finished(&self) -> impl Iterator<Item = Span> {
        let active = self.active();
        self.spans_from(0).take_while(move |span| span.first < active)
    }

    fn spans_from(&self, sequence: u64) -> impl Iterator<Item = Span> {
        let segments = self.segments.range(self.holding(sequence)..);
        let ends = segments.clone().skip(1).map(|(first, _)| *first).chain([self.end]);
        segments.zip(ends).map(|((&first, &segment), end)| Span { first, end, segment })
    }

    /// The verdicts that the sinks which have not reached `end` take.
    pub(super) fn wanted_before(&self, end: u64) -> VerdictFilter {
        let behind = self.cursors.iter().filter(|cursor| cursor.saved() < end);
        behind.fold(VerdictFilter::default(), |all, cursor| all.union(cursor.wanted))
    }

    /// The oldest finished segment that may hold events which no sink is owed.
    pub(super) fn oldest_history(&self) -> Option<Span> {
        self.finished().find(|span| {
            let wanted = self.wanted_before(span.end);
            wanted.is_empty()
                || span.segment.counts.is_none_or(|counts| counts.unwanted_events(wanted) > 0)
        })
    }

    /// Whether the segment that is being written would shrink if it were finished and trimmed.
    pub(super) fn active_has_history(&self) -> bool {
        let active = self.span_holding(self.end).segment;
        active.wanted_bytes(self.wanted_before(self.end)) < active.len
    }

    /// How many events a sink is owed.
    pub(super) fn pending(&self, cursor: &Cursor) -> u64 {
        let position = cursor.position();
        self.spans_from(position.mark.next).map(|span| span.owed(cursor.wanted, &position)).sum()
    }

    /// The size of a sink's events in the segments that it has yet to pass.
    pub(super) fn backlog_bytes(&self, cursor: &Cursor) -> u64 {
        self.spans_from(cursor.saved()).map(|span| span.segment.wanted_bytes(cursor.wanted)).sum()
    }

    /// The same for all sinks, with each event counted once.
    pub(super) fn pending_bytes(&self) -> u64 {
        let owed = |span: Span| span.segment.wanted_bytes(self.wanted_before(span.end));
        self.spans_from(self.passed()).map(owed).sum()
    }

    pub(super) fn history_bytes(&self) -> u64 {
        self.total_bytes().saturating_sub(self.pending_bytes())
    }

    pub(super) fn total_bytes(&self) -> u64 {
        self.segments.values().map(|segment| segment.len + segment.index_len.unwrap_or(0)).sum()
    }

    /// The most that the backlog and the history may take together.
    pub(super) fn capacity(&self) -> u64 {
        self.limits.max_size.saturating_add(self.history.max_size)
    }

    pub(super) fn segment_len(&self) -> u64 {
        let limit = self.limits.max_size.min(self.history.max_size);
        (limit / u64::from(SEGMENTS_TO_A_LIMIT)).clamp(1, MAX_SEGMENT_LEN)
    }

    pub(super) fn segment_age(&self) -> Duration {
        let age = self.history.retention / SEGMENTS_TO_A_LIMIT;
        age.clamp(Duration::from_secs(1), Duration::from_secs(3600))
    }
}
