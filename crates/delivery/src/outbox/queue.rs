//! Formatted events on their way to the disk.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

use tagvouch_model::{Lines, Verification};
use tokio::sync::Notify;

use super::block::{Draft, MAX_LINE_LEN};
use crate::status::Notifier;
use crate::{Level, Status, lock};

/// Enough to ride out a slow flush, or a short spell without room.
const MAX_BYTES: usize = 16 << 20;
const MAX_SPARE_DRAFTS: usize = 32;
const REPEAT_WARNING: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub(crate) struct Queue {
    state: Mutex<State>,
    filled: Condvar,
    closing: Condvar,
    room: Notify,
    notifier: Notifier,
}

#[derive(Debug)]
struct State {
    format: Lines,
    drafts: VecDeque<Draft>,
    spare: Vec<Draft>,
    /// Of the drafts here and those that the writer has taken.
    bytes: usize,
    counts: Status,
    closed: bool,
    warned: Option<Instant>,
}

impl Queue {
    pub(super) fn new(notifier: Notifier) -> Self {
        let state = Mutex::new(State {
            format: Lines::json(),
            drafts: VecDeque::new(),
            spare: Vec::new(),
            bytes: 0,
            counts: Status::default(),
            closed: false,
            warned: None,
        });
        Self {
            state,
            filled: Condvar::new(),
            closing: Condvar::new(),
            room: Notify::new(),
            notifier,
        }
    }

    /// Waits while the disk is merely behind. If it is stuck, what does not fit is dropped.
    pub(crate) async fn push(&self, mut events: &[Verification]) {
        loop {
            let room = self.room.notified();
            events = self.push_some(events);
            if events.is_empty() {
                return;
            }
            room.await;
        }
    }

    /// Returns the events that must wait.
    fn push_some<'a>(&self, mut events: &'a [Verification]) -> &'a [Verification] {
        let state = &mut *lock(&self.state);
        let was_empty = state.drafts.is_empty();
        while let [event, rest @ ..] = events
            && state.bytes < MAX_BYTES
            && !state.closed
        {
            if !state.add(event) {
                let why = format!("one is larger than {} MiB", MAX_LINE_LEN >> 20);
                self.count_dropped(state, 1, &why);
            }
            events = rest;
        }
        if was_empty {
            self.filled.notify_one();
        }
        if !events.is_empty() && (state.closed || state.counts.is_full) {
            let why = if state.closed { "the outbox is closed" } else { "the outbox has no room" };
            self.count_dropped(state, events.len() as u64, why);
            return &[];
        }
        events
    }

    fn count_dropped(&self, state: &mut State, events: u64, why: &str) {
        state.counts.dropped += events;
        if state.warned.is_none_or(|warned| warned.elapsed() >= REPEAT_WARNING) {
            state.warned = Some(Instant::now());
            let message = format!("dropping events, {} so far: {why}", state.counts.dropped);
            self.notifier.say(Level::Error, message);
        }
    }

    /// Moves the drafts to `taken`, waiting up to `patience` for some. Returns whether more may come.
    pub(super) fn take(&self, taken: &mut VecDeque<Draft>, patience: Duration) -> bool {
        let idle = |state: &mut State| state.drafts.is_empty() && !state.closed;
        drop(self.filled.wait_timeout_while(lock(&self.state), patience, idle));
        let mut state = lock(&self.state);
        taken.append(&mut state.drafts);
        !state.closed
    }

    /// Sleeps, unless the queue is closed first. Returns whether it is still open.
    pub(super) fn pause(&self, time: Duration) -> bool {
        drop(self.closing.wait_timeout_while(lock(&self.state), time, |state| !state.closed));
        !lock(&self.state).closed
    }

    /// Counts drafts that are safely on disk.
    pub(super) fn accept(&self, drafts: impl Iterator<Item = Draft>) {
        let mut state = lock(&self.state);
        for mut draft in drafts {
            state.bytes -= draft.len();
            state.counts.queued -= draft.count();
            state.counts.accepted += draft.count();
            if state.spare.len() < MAX_SPARE_DRAFTS {
                draft.clear();
                state.spare.push(draft);
            }
        }
        self.room.notify_waiters();
    }

    /// Counts as dropped all that was never written.
    pub(super) fn abandon(&self) {
        let state = &mut *lock(&self.state);
        let queued = std::mem::take(&mut state.counts.queued);
        if queued > 0 {
            state.warned = None;
            self.count_dropped(state, queued, "the outbox closed while it had no room");
        }
    }

    pub(super) fn set_full(&self, is_full: bool) {
        lock(&self.state).counts.is_full = is_full;
        self.room.notify_waiters();
    }

    pub(crate) fn close(&self) {
        lock(&self.state).closed = true;
        self.filled.notify_all();
        self.closing.notify_all();
        self.room.notify_waiters();
    }

    pub(crate) fn status(&self) -> Status {
        lock(&self.state).counts.clone()
    }
}

impl State {
    /// Returns whether the event is small enough.
    fn add(&mut self, event: &Verification) -> bool {
        let open = self.drafts.pop_back_if(|draft| !draft.is_full());
        let mut draft = open.or_else(|| self.spare.pop()).unwrap_or_default();
        let added = draft.push(event, &mut self.format);
        if draft.count() > 0 {
            self.drafts.push_back(draft);
        }
        self.bytes += added.unwrap_or(0);
        self.counts.queued += u64::from(added.is_some());
        added.is_some()
    }
}
