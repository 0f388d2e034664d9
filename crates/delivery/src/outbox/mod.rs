//! The outbox: numbered events in an append-only run of segment files.

mod assign;
pub(crate) mod block;
mod compact;
mod consumer;
mod counts;
mod cursor;
pub(crate) mod folder;
pub(crate) mod index;
mod log;
mod maintenance;
mod queue;
mod recover;
pub(crate) mod scan;
mod space;
mod window;
mod writer;

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;

pub(crate) use consumer::Consumer;
pub(crate) use cursor::Cursor;
use folder::Folder;
use log::Log;
pub(crate) use maintenance::maintain;
use queue::Queue;
pub(crate) use recover::has_backlog;
pub(crate) use window::Window;
pub(crate) use writer::write;

use crate::status::Notifier;
use crate::{Error, HistoryConfig, OutboxConfig, Status};

#[derive(Debug)]
pub(crate) struct Outbox {
    pub(crate) folder: Folder,
    pub(crate) queue: Queue,
    pub(crate) notifier: Notifier,
    log: Mutex<Log>,
    /// Held while segments are deleted or rewritten, and while the sinks change. Taken before `log`.
    maintenance: Mutex<()>,
    /// Wakes the sinks with the log's new end.
    end: watch::Sender<u64>,
    lock_file: File,
}

impl Outbox {
    pub(crate) fn open(
        folder: &Path,
        limits: OutboxConfig,
        history: HistoryConfig,
        notifier: Notifier,
    ) -> Result<Arc<Self>, Error> {
        let folder = Folder(folder.into());
        let lock_file = folder.lock()?;
        let log = Log::recover(&folder, limits, history, &notifier)?;
        let (queue, end) = (Queue::new(notifier.clone()), watch::Sender::new(log.end));
        let (log, maintenance) = (log.into(), Mutex::default());
        Ok(Arc::new(Self { folder, queue, notifier, log, maintenance, end, lock_file }))
    }

    pub(crate) fn set_limits(&self, limits: OutboxConfig, history: HistoryConfig) {
        let mut log = self.log.lock();
        log.limits = limits;
        log.history = history;
    }

    /// The sequence number after the last accepted event.
    pub(crate) fn end(&self) -> u64 {
        *self.end.borrow()
    }

    /// Waits until the events before `end` have been accepted.
    pub(crate) async fn reaches(&self, end: u64) {
        let _ = self.end.subscribe().wait_for(|now| *now >= end).await;
    }

    /// All but the sinks' part.
    pub(crate) fn status(&self) -> Status {
        let counts = self.queue.status();
        let log = self.log.lock();
        let (bytes, history_bytes) = (log.pending_bytes(), log.history_bytes());
        let lost = log.lost.values().chain(log.abandoned.values()).sum();
        Status { bytes, history_bytes, lost, ..counts }
    }

    /// How many events a sink is owed, and how many it has lost.
    pub(crate) fn pending_and_lost(&self, cursor: &Cursor) -> (u64, u64) {
        let log = self.log.lock();
        (log.pending(cursor), log.lost.get(&cursor.name).copied().unwrap_or(0))
    }

    /// Counts events that a sink will never get, and returns its total.
    pub(crate) fn count_lost(&self, sink: &str, events: u64) -> u64 {
        let mut log = self.log.lock();
        let total = log.lost.entry(sink.into()).or_default();
        *total += events;
        *total
    }

    /// Lets another process open the folder.
    pub(crate) fn release(&self) {
        let _ = self.lock_file.unlock();
    }
}
