//! A sink's thread, as the rest of the crate sees it.

mod rejected;
mod reporter;
mod sender;

use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::outbox::{Cursor, Outbox};
use crate::thread::Thread;
use crate::{Error, SinkConfig, SinkStatus};
use sender::Sender;

#[derive(Debug)]
pub(crate) struct Worker {
    pub(crate) config: SinkConfig,
    pub(crate) cursor: Arc<Cursor>,
    pub(crate) thread: Thread,
    /// Ends any wait for a fuller batch, and cuts the waits between attempts.
    pub(crate) hurry: CancellationToken,
    pub(crate) stop: CancellationToken,
    /// All but what the outbox counts.
    status: Mutex<SinkStatus>,
}

impl Worker {
    /// Its totals carry on from those of the worker that had its name `before`.
    pub(crate) fn start(
        outbox: &Arc<Outbox>,
        config: SinkConfig,
        cursor: Arc<Cursor>,
        before: Option<&Self>,
    ) -> Result<Arc<Self>, Error> {
        let totals = before.map(|worker| worker.status(outbox)).unwrap_or_default();
        let (name, kind) = (config.name().into(), config.kind);
        let status = SinkStatus { name, kind, last_error: None, ..totals }.into();
        let (thread, hurry, stop) = Default::default();
        let worker = Arc::new(Self { config, cursor, thread, hurry, stop, status });
        // With a runtime of its own, a sink may block on its disk or burn its core, and delay no other.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(Error::at(&outbox.folder.0))?;
        let own = worker.clone();
        worker.thread.start("sink", outbox, move |outbox| {
            Sender::new(outbox, &own).run(&runtime);
            // A name look-up cannot be cancelled, and need not be waited for.
            runtime.shutdown_background();
        })?;
        Ok(worker)
    }

    pub(crate) fn status(&self, outbox: &Outbox) -> SinkStatus {
        let (pending, lost) = outbox.pending_and_lost(&self.cursor);
        SinkStatus { pending, lost, ..self.status.lock().clone() }
    }
}
