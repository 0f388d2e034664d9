//! Events that have been read for one sink, and which of them it still needs.

use std::borrow::Cow;
use std::path::PathBuf;

use super::cursor::Mark;

/// The send window: events from one segment, as their JSON lines.
#[derive(Debug, Default)]
pub(crate) struct Window {
    text: Vec<u8>,
    events: Vec<Event>,
    /// Every event before this index is settled.
    first_open: usize,
    /// Where the sink stands once all are settled.
    pub(super) end: Mark,
    /// Events that should have come, but were not there.
    pub(crate) lost: u64,
    /// Where the damaged segment that held them is kept.
    pub(crate) damaged: Option<PathBuf>,
}

#[derive(Debug)]
struct Event {
    sequence: u64,
    line_end: usize,
    /// Whether it has been acknowledged or set aside.
    is_settled: bool,
}

impl Window {
    pub(super) fn clear(&mut self) {
        self.text.clear();
        self.events.clear();
        self.first_open = 0;
        self.lost = 0;
        self.damaged = None;
    }

    pub(super) fn push(&mut self, sequence: u64, line: &[u8]) {
        self.text.extend_from_slice(line);
        self.events.push(Event { sequence, line_end: self.text.len(), is_settled: false });
    }

    pub(crate) fn sequence(&self, index: usize) -> u64 {
        self.events[index].sequence
    }

    /// The indexes of the events that are not settled, in order.
    pub(crate) fn open(&self) -> impl Iterator<Item = usize> {
        (self.first_open..self.events.len()).filter(|index| !self.is_settled(*index))
    }

    pub(crate) fn is_settled(&self, index: usize) -> bool {
        self.events[index].is_settled
    }

    pub(crate) fn settle(&mut self, index: usize) {
        self.events[index].is_settled = true;
        while self.events.get(self.first_open).is_some_and(|event| event.is_settled) {
            self.first_open += 1;
        }
    }

    /// Settles the event with this sequence number, if it is here.
    pub(super) fn settle_sequence(&mut self, sequence: u64) {
        if let Ok(index) = self.events.binary_search_by_key(&sequence, |event| event.sequence) {
            self.settle(index);
        }
    }

    /// Where the sink stands now: at the first event that is not settled.
    pub(crate) fn mark(&self) -> Mark {
        let Some(event) = self.events.get(self.first_open) else { return self.end };
        let left = (self.events.len() - self.first_open) as u64;
        Mark { next: event.sequence, taken: self.end.taken - left, ..self.end }
    }

    /// The lines of the events with these indexes, which are in order.
    pub(crate) fn lines(&self, indexes: &[usize]) -> Cow<'_, [u8]> {
        let start_of = |index: usize| index.checked_sub(1).map_or(0, |it| self.events[it].line_end);
        let text = |first, last: usize| &self.text[start_of(first)..self.events[last].line_end];
        match *indexes {
            [only] => text(only, only).into(),
            [first, .., last] if last - first + 1 == indexes.len() => text(first, last).into(),
            _ => indexes.iter().flat_map(|&index| text(index, index)).copied().collect(),
        }
    }
}
