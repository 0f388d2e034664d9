//! Reading accepted events in order, for one sink.

use std::io;

use super::Outbox;
use super::cursor::{Cursor, Mark};
use super::log::Span;
use super::scan::Scan;
use super::window::Window;
use crate::files::unless_missing;

/// A read ends after this many bytes have been read, whether or not they were wanted.
const MAX_READ: u64 = 512 << 10;

pub(crate) struct Consumer<'a> {
    outbox: &'a Outbox,
    cursor: &'a Cursor,
    place: Place,
}

/// How far reading has come. The segment is not held open, so that deleting it frees its space at
/// once.
#[derive(Clone, Copy, Default)]
struct Place {
    mark: Mark,
    /// Of the mark's segment. The offset means nothing in another revision.
    revision: u64,
    offset: u64,
}

impl<'a> Consumer<'a> {
    pub(crate) fn new(outbox: &'a Outbox, cursor: &'a Cursor) -> Self {
        Self { outbox, cursor, place: Place { mark: Mark::at(cursor.next()), ..Place::default() } }
    }

    /// The sequence number to read next.
    pub(crate) fn position(&self) -> u64 {
        self.place.mark.next.max(self.cursor.next())
    }

    /// Refills `window` with the sink's next events, from one segment.
    pub(crate) fn read(&mut self, window: &mut Window) -> io::Result<()> {
        loop {
            let next = self.position();
            let span = self.outbox.log.lock().span_holding(next);
            let (place, is_damaged) = self.read_from(next, span, window)?;
            // Making room may have rewritten the segment, or moved the cursor past it.
            let revision = self.outbox.log.lock().segments.get(&span.first).map(|it| it.revision);
            if revision != Some(span.segment.revision) || self.cursor.next() > next {
                continue;
            }
            self.place = place;
            window.end = place.mark;
            window.damaged = is_damaged.then(|| self.outbox.folder.keep_damaged(span.first));
            let settled = self.cursor.position().settled_ahead;
            settled.into_iter().for_each(|sequence| window.settle_sequence(sequence));
            return Ok(());
        }
    }

    /// Returns the place reached, and whether damage was met.
    fn read_from(
        &self,
        mut next: u64,
        span: Span,
        window: &mut Window,
    ) -> io::Result<(Place, bool)> {
        let Span { first, end, segment } = span;
        let is_same = (self.place.mark.segment, self.place.revision) == (first, segment.revision);
        let Place { mark: Mark { mut taken, .. }, mut offset, .. } =
            if is_same { self.place } else { Place::default() };
        let (mut reached, mut is_damaged) = (end, false);
        window.clear();
        if let Some(mut scan) = unless_missing(Scan::open(&self.outbox.folder.segment(first)))? {
            scan.seek(offset);
            while let Some((at, block)) = scan.next(segment.len)?
                && block.first < end
            {
                is_damaged |= block.first > next.max(first);
                window.lost += block.first.saturating_sub(next);
                for (entry, sequence) in block.entries().zip(block.first..end) {
                    if self.cursor.wanted.includes(entry.verdict_code) {
                        taken += 1;
                        if sequence >= next {
                            window.push(sequence, entry.line);
                        }
                    }
                }
                next = next.max(block.end().min(end));
                if at - offset >= MAX_READ {
                    reached = next;
                    break;
                }
            }
            is_damaged |= reached > next && scan.skipped > 0;
            offset = scan.position();
        }
        window.lost += reached.saturating_sub(next);
        let mark = Mark { next: next.max(reached), segment: first, taken };
        Ok((Place { mark, revision: segment.revision, offset }, is_damaged))
    }
}
