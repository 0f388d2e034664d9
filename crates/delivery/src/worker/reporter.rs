//! What a sink's thread tells the status and the log.

use std::cell::Cell;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tagvouch_text::safe;

use crate::outbox::Cursor;
use crate::status::Notifier;
use crate::{Level, SinkError, SinkStatus};

const REPEAT_NOTICE: Duration = Duration::from_secs(60);

pub(super) struct Reporter<'a> {
    status: &'a Mutex<SinkStatus>,
    cursor: &'a Cursor,
    notifier: Notifier,
    failure_logged: Cell<Option<Instant>>,
    refusal_logged: Cell<Option<Instant>>,
    unsaved_logged: Cell<Option<Instant>>,
}

impl<'a> Reporter<'a> {
    pub(super) fn new(status: &'a Mutex<SinkStatus>, cursor: &'a Cursor, to: Notifier) -> Self {
        let (failure_logged, refusal_logged, unsaved_logged) = Default::default();
        Self { status, cursor, notifier: to, failure_logged, refusal_logged, unsaved_logged }
    }

    pub(super) fn delivered(&self, events: usize) {
        self.status.lock().delivered += events as u64;
    }

    pub(super) fn success(&self) {
        self.cursor.is_failing.store(false, Relaxed);
        if self.status.lock().last_error.take().is_some() {
            self.failure_logged.set(None);
            self.notifier.say(Level::Info, "works again");
        }
    }

    pub(super) fn failure(&self, problem: &SinkError) {
        self.cursor.is_failing.store(true, Relaxed);
        let mut status = self.status.lock();
        status.failures += 1;
        status.last_error = Some(safe::for_terminal(&problem.to_string()).into());
        if is_due(&self.failure_logged) {
            self.notifier.say(Level::Warning, format!("{problem}; its events wait in the outbox"));
        }
    }

    pub(super) fn refusal(&self, refusal: &str, set_aside_in: &Path) {
        self.cursor.is_failing.store(false, Relaxed);
        let mut status = self.status.lock();
        status.rejected += 1;
        status.last_error = None;
        if is_due(&self.refusal_logged) {
            let (total, path) = (status.rejected, set_aside_in.display());
            let message = format!("refused an event: {refusal}; {total} so far are in {path}");
            self.notifier.say(Level::Error, message);
        }
    }

    pub(super) fn missed(&self, events: u64, damaged: Option<&Path>) {
        let why = match damaged {
            Some(path) => format!("their segment is damaged, and is kept as {}", path.display()),
            None => "they are no longer in the outbox".into(),
        };
        self.notifier.say(Level::Error, format!("missed {events} events: {why}"));
    }

    pub(super) fn unsaved_cursor(&self, error: &std::io::Error) {
        if is_due(&self.unsaved_logged) {
            let message = format!("cannot save its cursor: {error}; a restart would repeat events");
            self.notifier.say(Level::Warning, message);
        }
    }
}

fn is_due(logged: &Cell<Option<Instant>>) -> bool {
    let due = logged.get().is_none_or(|logged| logged.elapsed() >= REPEAT_NOTICE);
    if due {
        logged.set(Some(Instant::now()));
    }
    due
}
