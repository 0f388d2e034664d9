//! Freeing space: first the history's, and only then that of the sink with the largest backlog.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{fs, io};

use super::Outbox;
use super::counts::VerdictCounts;
use super::cursor::CursorFile;
use super::log::{Log, Span};
use super::scan::Scan;
use crate::Level;
use crate::files::unless_missing;

/// A working sink has at least this long to take an event, so a burst that is larger than the
/// outbox only slows the writer.
const HEAD_START: Duration = Duration::from_secs(10);

/// What freeing space must allow for.
#[derive(Clone, Copy)]
pub(super) struct Shortage {
    /// Another program may then take whatever space is freed, so a loss must help a working sink.
    pub(super) is_disk_full: bool,
    /// False if trimming has just failed.
    pub(super) can_trim: bool,
    /// The sinks are stopping, so none will catch up.
    pub(super) is_closing: bool,
}

impl Shortage {
    pub(super) fn cause(self) -> &'static str {
        if self.is_disk_full { "the outbox's disk is full" } else { "the outbox is full" }
    }
}

/// What came of asking a sink to give up events.
pub(super) enum Eviction {
    Done,
    /// A sink has just left history to trim, or soon should.
    TooSoon,
    /// They are in the segment that is being written.
    SegmentIsActive,
    Impossible,
}

impl Outbox {
    /// Removes the oldest segment's worth of events that no sink is owed, if `is_due`. Returns how
    /// many, or `None` if it did nothing.
    pub(super) fn trim_history(
        &self,
        is_due: impl Fn(&Log, Span) -> bool,
    ) -> io::Result<Option<u64>> {
        let _guard = self.maintenance.lock();
        loop {
            let log = self.log.lock();
            let oldest = log.oldest_history();
            let Some(span) = oldest.filter(|span| is_due(&log, *span)) else { return Ok(None) };
            let wanted = log.wanted_before(span.end);
            drop(log);
            let history = span.segment.counts.map(|counts| counts.unwanted_events(wanted));
            if wanted.is_empty() {
                self.log.lock().segments.remove(&span.first);
                self.delete_files(span.first);
                return Ok(history.or(Some(span.end - span.first)));
            }
            match history {
                Some(_) => return self.compact(span).map(|()| history),
                None => self.count_events(span)?,
            }
        }
    }

    /// Counts the events of one segment from before the start that a sink has yet to pass. Returns
    /// whether there was one.
    pub(super) fn count_one(&self) -> io::Result<bool> {
        let _guard = self.maintenance.lock();
        let log = self.log.lock();
        let passed = log.passed();
        let uncounted = log.finished().find(|it| it.segment.counts.is_none() && it.end > passed);
        drop(log);
        uncounted.map_or(Ok(false), |span| self.count_events(span).map(|()| true))
    }

    fn count_events(&self, span: Span) -> io::Result<()> {
        let mut counts = VerdictCounts::default();
        if let Some(mut scan) = unless_missing(Scan::open(&self.folder.segment(span.first)))? {
            while let Some((_, block)) = scan.next(span.segment.len)? {
                for (entry, _) in block.entries().zip(block.first..span.end) {
                    counts.count(entry.verdict_code, entry.stored_len());
                }
            }
        }
        self.log.lock().segments.entry(span.first).and_modify(|it| it.counts = Some(counts));
        Ok(())
    }

    /// Moves the sink with the largest backlog past its oldest segment, whose events then count as
    /// history unless another sink is owed them.
    pub(super) fn evict(&self, shortage: Shortage) -> Eviction {
        let _guard = self.maintenance.lock();
        let log = self.log.lock();
        let behind = log.cursors.iter().filter(|cursor| cursor.saved() < log.end);
        let Some(cursor) = behind.max_by_key(|cursor| log.backlog_bytes(cursor)).cloned() else {
            return Eviction::Impossible;
        };
        let span = log.span_holding(cursor.saved());
        let is_fresh = span.segment.written.elapsed().is_ok_and(|age| age < HEAD_START);
        let will_catch_up = is_fresh && !shortage.is_closing && !cursor.is_failing.load(Relaxed);
        // Asked after the choice, since the sink that had filled the space may have caught up before it.
        let has_history = log.oldest_history().is_some() || log.active_has_history();
        if will_catch_up || (has_history && shortage.can_trim) {
            return Eviction::TooSoon;
        }
        let mut others = log.cursors.iter().filter(|other| other.name != cursor.name);
        if shortage.is_disk_full && others.all(|it| it.is_failing.load(Relaxed)) {
            return Eviction::Impossible;
        }
        if span.first == log.active() {
            return Eviction::SegmentIsActive;
        }
        drop(log);
        let past = CursorFile::at(span.end).position();
        if cursor.save(past.clone()).is_err() {
            return Eviction::Impossible;
        }
        let lost = span.owed(cursor.wanted, &cursor.position());
        cursor.advance(past.mark, []);
        if lost > 0 {
            let (total, why) = (self.count_lost(&cursor.name, lost), shortage.cause());
            let message = format!(
                "{why}: deleted {lost} events that it had not been sent; {total} lost so far"
            );
            self.notifier.about(&cursor.name).say(Level::Error, message);
        }
        Eviction::Done
    }

    /// Deletes the files of a segment that has left the log.
    pub(super) fn delete_files(&self, first: u64) {
        for path in [self.folder.index(first), self.folder.segment(first)] {
            if let Err(error) = unless_missing(fs::remove_file(&path)) {
                let message = format!("cannot delete {}: {error}", path.display());
                self.notifier.say(Level::Warning, message);
            }
        }
    }
}
