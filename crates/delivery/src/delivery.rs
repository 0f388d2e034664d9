use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use tagvouch_model::{Pass, Verification};
use tokio::sync::broadcast;
use tokio::time::{sleep, timeout};

use crate::outbox::folder::Folder;
use crate::outbox::{self, Outbox};
use crate::status::Notifier;
use crate::thread::Thread;
use crate::worker::Worker;
use crate::{Error, HistoryConfig, Notice, OutboxConfig, SinkConfig, SinkStatus, Status};

const DRAIN_POLL: Duration = Duration::from_millis(5);

/// An open outbox and its sinks. They run on threads of their own.
///
/// Dropping it stops them without waiting; [`drain`](Self::drain) waits.
#[derive(Debug)]
pub struct Delivery {
    outbox: Arc<Outbox>,
    workers: Mutex<Vec<Arc<Worker>>>,
    threads: [Thread; 2],
    /// Has listened since before the outbox was opened.
    first_listener: Mutex<Option<broadcast::Receiver<Notice>>>,
    changing: tokio::sync::Mutex<()>,
}

impl Delivery {
    /// Opens or makes the outbox in `folder`, which no other process may then open, and starts to
    /// deliver what it holds. A sink's server need not be up.
    pub fn open(
        folder: impl AsRef<Path>,
        outbox: OutboxConfig,
        history: HistoryConfig,
        sinks: Vec<SinkConfig>,
    ) -> Result<Self, Error> {
        SinkConfig::check_all(&sinks)?;
        let (notifier, listener) = Notifier::new();
        let outbox = Outbox::open(folder.as_ref(), outbox, history, notifier)?;
        let cursors = outbox.assign_cursors(&sinks, &[])?;
        let (workers, threads, changing) = Default::default();
        let first_listener = Some(listener).into();
        let delivery = Self { outbox, workers, threads, first_listener, changing };
        let [writer, maintenance] = &delivery.threads;
        writer.start("outbox", &delivery.outbox, outbox::write)?;
        maintenance.start("history", &delivery.outbox, outbox::maintain)?;
        for (sink, cursor) in sinks.into_iter().zip(cursors) {
            let worker = Worker::start(&delivery.outbox, sink, cursor, None)?;
            delivery.workers.lock().push(worker);
        }
        Ok(delivery)
    }

    /// Checks that this user could keep an outbox in `folder`, and leaves nothing behind.
    pub fn check_folder(folder: &Path) -> Result<(), Error> {
        Folder(folder.into()).check_format()?;
        crate::writable::folder(folder).map_err(Error::at(folder))
    }

    /// Whether `folder` is an outbox with events that a sink has yet to pass. It takes no lock and
    /// writes nothing.
    pub fn has_backlog(folder: &Path) -> Result<bool, Error> {
        outbox::has_backlog(&Folder(folder.into()))
    }

    /// Queues events for the disk, where [`Status::accepted`] counts them a few milliseconds later.
    ///
    /// It waits only while the disk is far behind, or while a working sink takes a burst that is
    /// larger than the whole outbox. While there is no space on disk or in memory, events are
    /// [dropped](Status::dropped).
    pub async fn submit(&self, events: impl AsRef<[Verification]>) {
        self.outbox.queue.push(events.as_ref()).await;
    }

    /// The same for a portal's event, which goes to the sinks that ask for passes.
    pub async fn submit_pass(&self, pass: &Pass) {
        self.outbox.queue.push(std::slice::from_ref(pass)).await;
    }

    pub fn folder(&self) -> &Path {
        &self.outbox.folder.0
    }

    pub fn status(&self) -> Status {
        // In this order, an event on its way from the queue to a sink shows in at least one.
        let status = self.outbox.status();
        let sinks = self.workers.lock().iter().map(|it| it.status(&self.outbox)).collect();
        Status { sinks, ..status }
    }

    /// Things to log. The first receiver also gets those from before it was asked for.
    pub fn notices(&self) -> broadcast::Receiver<Notice> {
        self.first_listener.lock().take().unwrap_or_else(|| self.outbox.notifier.subscribe())
    }

    /// Changes the limits and the sinks, leaving unchanged sinks alone. If a sink fails its
    /// [check](SinkConfig::check), nothing changes.
    pub async fn reconfigure(
        &self,
        outbox: OutboxConfig,
        history: HistoryConfig,
        sinks: Vec<SinkConfig>,
    ) -> Result<(), Error> {
        SinkConfig::check_all(&sinks)?;
        let _changing = self.changing.lock().await;
        let old = self.workers.lock().clone();
        let (kept, gone): (Vec<_>, Vec<_>) =
            old.iter().cloned().partition(|worker| sinks.contains(&worker.config));
        stop(&gone).await;
        let running: Vec<_> = kept.iter().map(|worker| worker.cursor.clone()).collect();
        let (sinks, cursors, outcome) = match self.outbox.assign_cursors(&sinks, &running) {
            Ok(cursors) => {
                self.outbox.set_limits(outbox, history);
                (sinks, cursors, Ok(()))
            }
            Err(error) => {
                let (sinks, cursors) =
                    old.iter().map(|it| (it.config.clone(), it.cursor.clone())).unzip();
                (sinks, cursors, Err(error))
            }
        };
        // A worker's count of refusals would go with it.
        for worker in &gone {
            let SinkStatus { name, rejected, .. } = worker.status(&self.outbox);
            if sinks.iter().all(|sink| sink.name() != name) {
                self.outbox.count_lost(&name, rejected);
            }
        }
        let start = |(sink, cursor): (SinkConfig, _)| {
            let before = old.iter().find(|worker| worker.config.name() == sink.name());
            match kept.iter().find(|worker| worker.config == sink) {
                Some(worker) => Ok(worker.clone()),
                None => Worker::start(&self.outbox, sink, cursor, before.map(Arc::as_ref)),
            }
        };
        let started: Vec<_> = sinks.into_iter().zip(cursors).map(start).collect();
        *self.workers.lock() = started.iter().flatten().cloned().collect();
        started.into_iter().try_for_each(|worker| worker.map(drop)).and(outcome)
    }

    /// Gives the sinks up to `max_wait` to catch up, then stops them and closes the outbox. What is
    /// still pending stays on disk for the next [`open`](Self::open).
    pub async fn drain(&self, max_wait: Duration) -> Status {
        self.drain_sinks(max_wait, |_| true).await
    }

    /// As [`drain`](Self::drain), but without waiting for a sink whose latest attempt failed.
    pub async fn drain_working_sinks(&self, max_wait: Duration) -> Status {
        self.drain_sinks(max_wait, |worker| !worker.cursor.is_failing.load(Relaxed)).await
    }

    async fn drain_sinks(&self, max_wait: Duration, is_awaited: fn(&Worker) -> bool) -> Status {
        let _changing = self.changing.lock().await;
        let workers = self.workers.lock().clone();
        workers.iter().for_each(|worker| worker.hurry.cancel());
        let is_behind = |it: &Arc<Worker>| is_awaited(it) && it.cursor.next() < self.outbox.end();
        let caught_up = async {
            while self.outbox.queue.status().queued > 0 || workers.iter().any(is_behind) {
                sleep(DRAIN_POLL).await;
            }
        };
        let _ = timeout(max_wait, caught_up).await;
        self.outbox.queue.close();
        let mut ended = stop(&workers).await;
        for thread in &self.threads {
            ended &= thread.ended().await;
        }
        if ended {
            self.outbox.release();
        }
        self.status()
    }
}

/// Returns whether they all ended.
async fn stop(workers: &[Arc<Worker>]) -> bool {
    workers.iter().for_each(|worker| worker.stop.cancel());
    let mut ended = true;
    for worker in workers {
        ended &= worker.thread.ended().await;
    }
    ended
}

impl Drop for Delivery {
    fn drop(&mut self) {
        self.outbox.queue.close();
        self.workers.lock().iter().for_each(|worker| worker.stop.cancel());
    }
}
