//! An inventory or a verification, whose events cross to Python a batch at a time.

mod queue;
mod relay;
mod start;

use std::sync::Arc;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};
use pythonize::pythonize;
use tagvouch_gateway::Stopper;

use crate::error::Result;
use crate::options::Options;
use crate::runtime::{self, Local, SIGNAL_CHECK};
use queue::{Bell, Queue, Taken};
use relay::{Item, relay};
use start::Start;

#[pyclass(module = "tagvouch._native", frozen)]
pub(crate) struct Stream {
    running: Local<Running>,
    /// Where readers may dial in.
    #[pyo3(get)]
    listening: Option<String>,
}

struct Running {
    queue: Arc<Queue<Item>>,
    stopper: Stopper,
}

impl Running {
    fn abandon(&self) {
        self.stopper.stop();
        self.queue.abandon();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.abandon();
    }
}

#[pymethods]
impl Stream {
    /// The job is `inventory`, `visits` or `verify`.
    #[new]
    fn start(job: &str, options: &Bound<'_, PyDict>) -> Result<Self> {
        let start = Start::new(job, Options::new(options)?)?;
        runtime::run(options.py(), async |_| {
            let (gateway, pricer) = start.gateway().await?;
            let listening = gateway.listening().map(ToString::to_string);
            let running = Running { queue: Arc::new(Queue::new()), stopper: gateway.stopper() };
            tokio::spawn(relay(gateway, pricer, running.queue.clone()));
            Ok(Self { running: Local::new(running), listening })
        })
    }

    /// Adds the next batch to `events`, without waiting, and says whether there was one. `None`
    /// means that no more will come. A batch is a list of reads, of visits' fields, or of pairs of a
    /// verdict's fields and its cost's.
    ///
    /// Returning the batch would lose it if a signal's exception came before it was stored.
    fn fill(&self, events: &Bound<'_, PyAny>, log: &Bound<'_, PyAny>) -> Result<Option<bool>> {
        let py = events.py();
        loop {
            let batch = match self.running.get()?.queue.take() {
                Taken::Item(Item::Reads(reads)) => PyList::new(py, reads)?.into_any(),
                Taken::Item(Item::Changes(batch)) => pythonize(py, &batch)?,
                Taken::Item(Item::Verifications(batch)) => pythonize(py, &batch)?,
                Taken::Item(Item::Log(level, text)) => {
                    log.call1((level as u8, "%s", text))?;
                    continue;
                }
                Taken::Item(Item::Failure(error)) => return Err(error),
                Taken::NotYet => return Ok(Some(false)),
                Taken::Ended => return Ok(None),
            };
            events.call_method1(intern!(py, "extend"), (batch,))?;
            return Ok(Some(true));
        }
    }

    /// Returns when [`fill`](Self::fill) has something to say.
    fn wait(&self, py: Python<'_>) -> Result<()> {
        let queue = &self.running.get()?.queue;
        while !py.detach(|| queue.wait(SIGNAL_CHECK)) {
            py.check_signals()?;
        }
        Ok(())
    }

    /// Takes over a non-blocking socket, and writes to it whenever `wait` would return.
    #[expect(unsafe_code, reason = "Python hands over a socket as a number")]
    fn set_bell(&self, socket: &Bound<'_, PyAny>) -> Result<()> {
        #[cfg(unix)]
        use std::os::fd::FromRawFd;
        #[cfg(windows)]
        use std::os::windows::io::FromRawSocket;
        let queue = &self.running.get()?.queue;
        let number = socket.call_method0("detach")?.extract()?;
        // SAFETY: `detach` gave up the open socket, so nothing else will close it.
        #[cfg(unix)]
        let bell = unsafe { Bell::from_raw_fd(number) };
        // SAFETY: as above.
        #[cfg(windows)]
        let bell = unsafe { Bell::from_raw_socket(number) };
        queue.set_bell(bell);
        Ok(())
    }

    fn stop(&self) {
        self.running.here().inspect(|running| running.stopper.stop());
    }

    /// Stops, and discards every event. Says whether there is a clean-up to wait for.
    fn abandon(&self) -> bool {
        self.running.here().map(Running::abandon).is_some()
    }
}
