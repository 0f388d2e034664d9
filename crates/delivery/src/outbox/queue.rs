//! Formatted events on their way to the disk.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tagvouch_model::Lines;
use tokio::sync::Notify;

use super::block::{BlockBuilder, MAX_LINE_LEN, Stored};
use crate::status::Notifier;
use crate::{Level, Status};

/// Enough to ride out a slow flush, or a short spell without space.
const MAX_BYTES: usize = 16 << 20;
const MAX_SPARE_BLOCKS: usize = 32;
const REPEAT_WARNING: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub(crate) struct Queue {
    state: Mutex<State>,
    filled: Condvar,
    closing: Condvar,
    has_space: Notify,
    notifier: Notifier,
}

#[derive(Debug)]
struct State {
    format: Lines,
    blocks: VecDeque<BlockBuilder>,
    spare: Vec<BlockBuilder>,
    /// Of the blocks here and those that the writer has taken.
    bytes: usize,
    status: Status,
    closed: bool,
    warned: Option<Instant>,
}

impl Queue {
    pub(super) fn new(notifier: Notifier) -> Self {
        let state = Mutex::new(State {
            format: Lines::json(),
            blocks: VecDeque::new(),
            spare: Vec::new(),
            bytes: 0,
            status: Status::default(),
            closed: false,
            warned: None,
        });
        let (filled, closing, has_space) = Default::default();
        Self { state, filled, closing, has_space, notifier }
    }

    /// Waits while the disk is merely behind. If it is stuck, what does not fit is dropped.
    pub(crate) async fn push(&self, mut events: &[impl Stored]) {
        loop {
            let space = self.has_space.notified();
            events = self.push_some(events);
            if events.is_empty() {
                return;
            }
            space.await;
        }
    }

    /// Returns the events that must wait.
    fn push_some<'a, E: Stored>(&self, mut events: &'a [E]) -> &'a [E] {
        let state = &mut *self.state.lock();
        let was_empty = state.blocks.is_empty();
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
        if !events.is_empty() && (state.closed || state.status.is_full) {
            let why = if state.closed { "the outbox is closed" } else { "the outbox has no room" };
            self.count_dropped(state, events.len() as u64, why);
            return &[];
        }
        events
    }

    fn count_dropped(&self, state: &mut State, events: u64, why: &str) {
        state.status.dropped += events;
        if state.warned.is_none_or(|warned| warned.elapsed() >= REPEAT_WARNING) {
            state.warned = Some(Instant::now());
            let message = format!("dropping events, {} so far: {why}", state.status.dropped);
            self.notifier.say(Level::Error, message);
        }
    }

    /// Moves the blocks to `taken`, waiting up to `max_wait` for some. Returns whether more may come.
    pub(super) fn take(&self, taken: &mut VecDeque<BlockBuilder>, max_wait: Duration) -> bool {
        let idle = |state: &mut State| state.blocks.is_empty() && !state.closed;
        let mut state = self.state.lock();
        self.filled.wait_while_for(&mut state, idle, max_wait);
        taken.append(&mut state.blocks);
        !state.closed
    }

    /// Sleeps, unless the queue is closed first. Returns whether it is still open.
    pub(super) fn pause(&self, time: Duration) -> bool {
        let mut state = self.state.lock();
        self.closing.wait_while_for(&mut state, |state| !state.closed, time);
        !state.closed
    }

    /// Counts blocks that are safely on disk.
    pub(super) fn accept(&self, blocks: impl Iterator<Item = BlockBuilder>) {
        let mut state = self.state.lock();
        for mut block in blocks {
            state.bytes -= block.len();
            state.status.queued -= block.count();
            state.status.accepted += block.count();
            if state.spare.len() < MAX_SPARE_BLOCKS {
                block.clear();
                state.spare.push(block);
            }
        }
        self.has_space.notify_waiters();
    }

    /// Counts as dropped all that was never written.
    pub(super) fn abandon(&self) {
        let state = &mut *self.state.lock();
        let queued = std::mem::take(&mut state.status.queued);
        if queued > 0 {
            state.warned = None;
            self.count_dropped(state, queued, "the outbox closed while it had no room");
        }
    }

    pub(super) fn set_full(&self, is_full: bool) {
        self.state.lock().status.is_full = is_full;
        self.has_space.notify_waiters();
    }

    pub(crate) fn close(&self) {
        self.state.lock().closed = true;
        self.filled.notify_all();
        self.closing.notify_all();
        self.has_space.notify_waiters();
    }

    pub(crate) fn status(&self) -> Status {
        self.state.lock().status.clone()
    }
}

impl State {
    /// Returns whether the event is small enough.
    fn add(&mut self, event: &impl Stored) -> bool {
        let open = self.blocks.pop_back_if(|block| !block.is_full());
        let mut block = open.or_else(|| self.spare.pop()).unwrap_or_default();
        let added = block.push(event, &mut self.format);
        if block.count() > 0 {
            self.blocks.push_back(block);
        }
        self.bytes += added.unwrap_or(0);
        self.status.queued += u64::from(added.is_some());
        added.is_some()
    }
}
