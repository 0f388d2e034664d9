//! The thread that counts and indexes finished segments, and keeps the history to its limits.

use std::time::{Duration, Instant};
use std::{fs, io};

use bytesize::ByteSize;

use super::Outbox;
use super::index;
use super::log::{Log, Span};
use crate::Level;
use crate::files::unless_missing;

const INTERVAL: Duration = Duration::from_millis(500);
const AFTER_FAILURE: Duration = Duration::from_secs(60);

/// A job that is done a segment at a time. Each step says whether there was work.
struct Task {
    name: &'static str,
    step: fn(&Outbox) -> io::Result<bool>,
    failed: Option<Instant>,
}

/// Looks after the history until the queue is closed.
pub(crate) fn maintain(outbox: &Outbox) {
    let task = |name, step| Task { name, step, failed: None };
    let mut tasks = [
        task("count the backlog", Outbox::count_one),
        task("trim the history", Outbox::expire_one),
        task("index the history", Outbox::index_one),
    ];
    let (mut pause, mut was_over) = (Duration::ZERO, false);
    while outbox.queue.pause(pause) {
        let had_work = tasks.iter_mut().any(|task| task.run(outbox));
        pause = if had_work { Duration::ZERO } else { INTERVAL };
        if !had_work {
            was_over = outbox.warn_of_backlog(was_over);
        }
    }
}

impl Task {
    fn run(&mut self, outbox: &Outbox) -> bool {
        if self.failed.is_some_and(|failed| failed.elapsed() < AFTER_FAILURE) {
            return false;
        }
        (self.step)(outbox).unwrap_or_else(|error| {
            let message = format!("cannot {} in {}: {error}", self.name, outbox.folder.0.display());
            outbox.notifier.say(Level::Warning, message);
            self.failed = Some(Instant::now());
            false
        })
    }
}

impl Outbox {
    fn expire_one(&self) -> io::Result<bool> {
        let is_due = |log: &Log, span: Span| {
            span.segment.written.elapsed().unwrap_or_default() >= log.history.retention
                || log.history_bytes() > log.history.max_size
        };
        Ok(self.trim_history(is_due)?.is_some())
    }

    fn index_one(&self) -> io::Result<bool> {
        let log = self.log.lock();
        let unindexed = log.finished().filter(|span| span.segment.index_len.is_none()).last();
        let Some(span) = unindexed.filter(|_| !log.history.retention.is_zero()) else {
            return Ok(false);
        };
        drop(log);
        let path = self.folder.index(span.first);
        let len = unless_missing(index::build(&self.folder.segment(span.first), &path))?;
        match self.log.lock().segments.get_mut(&span.first) {
            Some(segment) if segment.revision == span.segment.revision => {
                segment.index_len = Some(len.unwrap_or(0));
            }
            // It was deleted or rewritten meanwhile.
            _ => drop(fs::remove_file(path)),
        }
        Ok(true)
    }

    /// Warns once each time that the backlog outgrows its own limit. Returns whether it has.
    fn warn_of_backlog(&self, was_over: bool) -> bool {
        let log = self.log.lock();
        let is_over = log.pending_bytes() > log.limits.max_size;
        if is_over && !was_over {
            let message = format!(
                "more than {} of events wait for sinks, and now take the history's room; past {} \
                 some will be lost",
                ByteSize(log.limits.max_size),
                ByteSize(log.capacity())
            );
            self.notifier.say(Level::Warning, message);
        }
        is_over
    }
}
