//! Sends events from the outbox to one sink.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::Runtime;
use tokio::time::{sleep, timeout};

use super::reporter::Reporter;
use super::{Worker, rejected};
use crate::files::Unflushed;
use crate::outbox::{Consumer, Outbox, Window};
use crate::sink::DynSink;
use crate::{Batch, Limits, SinkError};

/// How far the cursor lags, and so about how much is sent twice after a crash.
const CHECKPOINT_INTERVAL: Duration = Duration::from_millis(200);
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(10);
const HURRIED_RETRY: Duration = Duration::from_millis(500);

pub(super) struct Sender<'a> {
    outbox: &'a Outbox,
    worker: &'a Worker,
    report: Reporter<'a>,
    unflushed: Unflushed,
    retry_after: Cell<Duration>,
}

/// The events in hand. It outlives an attempt that is cut short, so no acknowledgement is forgotten.
#[derive(Default)]
struct InFlight {
    window: Window,
    /// The window's indexes of the events being sent.
    batch: Vec<usize>,
    /// Indexes into `batch`. One may be there twice.
    acknowledged: Mutex<Vec<usize>>,
}

/// The sink, and whether it has connected.
struct Connection {
    sink: Box<dyn DynSink>,
    limits: Limits,
    is_open: bool,
}

impl Connection {
    fn close(&mut self) {
        self.sink.disconnect();
        self.is_open = false;
    }

    /// Connects if need be, and sends the batch unless it is empty. Only a whole `timeout` in which
    /// nothing is acknowledged ends it, so a server that is merely slow is never sent anything twice.
    async fn attempt(&mut self, batch: &Batch<'_>) -> Result<(), SinkError> {
        let limit = self.limits.timeout;
        let mut attempt = pin!(async {
            if !self.is_open {
                self.sink.connect().await?;
                self.is_open = true;
            }
            if batch.lines.is_empty() { Ok(()) } else { self.sink.send(batch).await }
        });
        loop {
            let before = batch.acknowledged.lock().len();
            match timeout(limit, &mut attempt).await {
                Ok(outcome) => return outcome,
                Err(_) if batch.acknowledged.lock().len() > before => {}
                Err(_) => return Err(SinkError::TimedOut(limit)),
            }
        }
    }
}

impl<'a> Sender<'a> {
    pub(super) fn new(outbox: &'a Outbox, worker: &'a Worker) -> Self {
        let notifier = outbox.notifier.about(worker.config.name());
        let report = Reporter::new(&worker.status, &worker.cursor, notifier);
        let (unflushed, retry_after) = (Unflushed::default(), FIRST_RETRY.into());
        Self { outbox, worker, report, unflushed, retry_after }
    }

    /// Runs until it is stopped. A panic in a client library counts as a failure like any other.
    pub(super) fn run(self, runtime: &Runtime) {
        while catch_unwind(AssertUnwindSafe(|| runtime.block_on(self.work()))).is_err() {
            self.report.failure(&"the sink's code panicked".into());
            let rest = async { sleep(LONGEST_RETRY).await };
            runtime.block_on(self.worker.stop.run_until_cancelled(rest));
        }
    }

    async fn work(&self) {
        let mut in_flight = InFlight::default();
        let work = async {
            loop {
                let problem = tokio::select! {
                    problem = self.deliver(&mut in_flight) => problem,
                    problem = self.keep_checkpoints() => problem,
                };
                in_flight = InFlight::default();
                self.report.failure(&problem);
                self.back_off(None).await;
            }
        };
        self.worker.stop.run_until_cancelled(work).await;
        self.settle_acknowledged(&mut in_flight);
        if let Err(problem) = self.checkpoint().await {
            self.report.failure(&problem);
        }
    }

    /// Ends only if a file sink cannot be flushed.
    async fn keep_checkpoints(&self) -> SinkError {
        loop {
            self.outbox.reaches(self.worker.cursor.saved() + 1).await;
            sleep(CHECKPOINT_INTERVAL).await;
            if let Err(problem) = self.checkpoint().await {
                return problem;
            }
        }
    }

    /// Flushes a file sink and saves the cursor, on another thread so that events keep flowing.
    async fn checkpoint(&self) -> Result<(), SinkError> {
        let position = self.worker.cursor.position();
        if self.worker.cursor.has_saved(&position) {
            return Ok(());
        }
        let (cursor, unflushed) = (self.worker.cursor.clone(), self.unflushed.clone());
        let flush_and_save = move || unflushed.confirm().map(|()| cursor.save(position));
        let flushed = tokio::task::spawn_blocking(flush_and_save).await;
        match flushed.unwrap_or_else(|panic| Err(panic.into())) {
            Ok(Ok(())) => {}
            Ok(Err(error)) => self.report.unsaved_cursor(&error),
            Err(error) => {
                // What was not flushed cannot be counted on.
                self.worker.cursor.rewind();
                return Err(format!("cannot flush its file: {error}").into());
            }
        }
        Ok(())
    }

    /// Ends only if the outbox cannot be read.
    async fn deliver(&self, in_flight: &mut InFlight) -> SinkError {
        let sink = self.worker.config.settings.sink(&self.unflushed);
        let limits = sink.limits();
        let mut connection = Connection { sink, limits, is_open: false };
        let mut consumer = Consumer::new(self.outbox, &self.worker.cursor);
        // A wrong address or password shows now, and not only with the first event. Meanwhile the
        // cursor passes what the sink does not take.
        let ((), mut read) = tokio::join!(
            self.connect(&mut connection),
            self.fill_window(&mut consumer, &mut in_flight.window, limits)
        );
        loop {
            if let Err(error) = read {
                return format!("cannot read the outbox: {error}").into();
            }
            self.send_window(&mut connection, in_flight).await;
            read = self.fill_window(&mut consumer, &mut in_flight.window, limits).await;
        }
    }

    async fn connect(&self, connection: &mut Connection) {
        let nothing =
            Batch { lines: &[], kind: self.worker.config.events, acknowledged: &Mutex::default() };
        while let Err(error) = connection.attempt(&nothing).await {
            self.start_over(connection, error).await;
        }
        self.retry_after.set(FIRST_RETRY);
        self.report.success();
    }

    /// Waits until there is something to send.
    async fn fill_window(
        &self,
        consumer: &mut Consumer<'_>,
        window: &mut Window,
        limits: Limits,
    ) -> std::io::Result<()> {
        loop {
            tokio::task::yield_now().await;
            self.outbox.reaches(consumer.position() + 1).await;
            if let Some(linger) = limits.linger {
                let full =
                    self.outbox.reaches(consumer.position().saturating_add(limits.batch as u64));
                self.worker.hurry.run_until_cancelled(timeout(linger, full)).await;
            }
            consumer.read(window)?;
            if window.lost > 0 {
                self.outbox.count_lost(self.worker.config.name(), window.lost);
                self.report.missed(window.lost, window.damaged.as_deref());
            }
            self.worker.cursor.advance(window.mark(), []);
            if window.open().next().is_some() {
                return Ok(());
            }
        }
    }

    /// Returns once each event is acknowledged, set aside, or evicted from a full outbox.
    async fn send_window(&self, connection: &mut Connection, in_flight: &mut InFlight) {
        let open: Vec<usize> = in_flight.window.open().collect();
        let batches = open.chunks(connection.limits.batch.max(1));
        let mut batches: Vec<_> = batches.rev().map(Vec::from).collect();
        while let Some(batch) = batches.pop()
            && self.worker.cursor.next() <= in_flight.window.sequence(batch[0])
        {
            in_flight.batch = batch;
            let should_halve = self.send_batch(connection, in_flight).await;
            let mut rest = std::mem::take(&mut in_flight.batch);
            if should_halve {
                batches.push(rest.split_off(rest.len() / 2));
            }
            batches.extend((!rest.is_empty()).then_some(rest));
        }
    }

    /// Makes one attempt, and leaves in the batch what is still to be sent. Returns whether to halve
    /// that: after a refusal, to find the events to blame, and after a timeout, in case the link is
    /// only slow.
    async fn send_batch(&self, connection: &mut Connection, in_flight: &mut InFlight) -> bool {
        let (sent, was_open) = (in_flight.batch.len(), connection.is_open);
        let lines = in_flight.window.lines(&in_flight.batch);
        let batch = Batch {
            lines: &lines,
            kind: self.worker.config.events,
            acknowledged: &in_flight.acknowledged,
        };
        let outcome = connection.attempt(&batch).await;
        if outcome.is_ok() {
            batch.acknowledge(0..sent);
        }
        self.settle_acknowledged(in_flight);
        match outcome {
            Ok(()) => self.report.success(),
            Err(_) if in_flight.batch.is_empty() => {
                connection.close();
                self.report.success();
            }
            // A refusal to connect blames no event.
            Err(SinkError::Refused(refusal)) if connection.is_open => {
                if sent > 1 {
                    return true;
                }
                if let Err(error) = self.reject(in_flight, &refusal.to_string()) {
                    self.start_over(connection, error).await;
                }
            }
            // Servers close connections that have been idle, which is no failure.
            Err(SinkError::Failed(_)) if was_open => connection.close(),
            Err(error) => {
                let timed_out = matches!(error, SinkError::TimedOut(_));
                self.start_over(connection, error).await;
                return timed_out && !connection.sink.is_processing();
            }
        }
        false
    }

    fn settle_acknowledged(&self, in_flight: &mut InFlight) {
        let mut acknowledged = std::mem::take(&mut *in_flight.acknowledged.lock());
        acknowledged.retain(|&index| index < in_flight.batch.len());
        if !acknowledged.is_empty() {
            self.report.delivered(self.settle(in_flight, &acknowledged));
            self.retry_after.set(FIRST_RETRY);
        }
    }

    /// Takes the events at these indexes out of the batch for good, and returns how many they were.
    fn settle(&self, in_flight: &mut InFlight, indexes: &[usize]) -> usize {
        let InFlight { window, batch, .. } = in_flight;
        indexes.iter().for_each(|&index| window.settle(batch[index]));
        let sequences = indexes.iter().map(|&index| window.sequence(batch[index]));
        self.worker.cursor.advance(window.mark(), sequences);
        batch.extract_if(.., |index| window.is_settled(*index)).count()
    }

    /// Sets aside the batch's only event.
    fn reject(&self, in_flight: &mut InFlight, refusal: &str) -> Result<(), SinkError> {
        let path = self.outbox.folder.rejected(self.worker.config.name());
        let line = in_flight.window.lines(&in_flight.batch);
        rejected::set_aside(&path, &line, refusal).map_err(|error| {
            format!("{refusal}; cannot set the event aside in {}: {error}", path.display())
        })?;
        self.report.refusal(refusal, &path);
        self.settle(in_flight, &[0]);
        Ok(())
    }

    async fn start_over(&self, connection: &mut Connection, error: SinkError) {
        connection.close();
        self.report.failure(&error);
        self.back_off(error.retry_after()).await;
    }

    async fn back_off(&self, asked: Option<Duration>) {
        let wait = self.retry_after.get();
        self.retry_after.set(LONGEST_RETRY.min(2 * wait));
        if let Some(asked) = asked {
            return sleep(asked.max(wait)).await;
        }
        let hurried = async {
            self.worker.hurry.cancelled().await;
            sleep(HURRIED_RETRY).await;
        };
        let _ = timeout(wait, hurried).await;
    }
}
