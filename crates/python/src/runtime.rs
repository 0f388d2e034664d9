//! The threads that do the work, and waiting for them without the GIL.

use std::mem::ManuallyDrop;
use std::ops::ControlFlow;
use std::process;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use pyo3::prelude::*;
use tokio::runtime::{Handle, Runtime};
use tokio_util::sync::CancellationToken;

use crate::error::{Error, Result};

/// How often a wait lets Python's signal handlers run.
pub(crate) const SIGNAL_CHECK: Duration = Duration::from_millis(50);

/// The runtime, started at first use. A fork leaves its threads behind, so a child starts another.
fn handle(_attached: Python<'_>) -> Result<Handle> {
    // Locked only under the GIL, which `os.fork` holds, so no child inherits it locked.
    static RUNTIME: Mutex<Option<Local<Runtime>>> = Mutex::new(None);
    let mut runtime = lock(&RUNTIME);
    if let Some(running) = runtime.as_ref().and_then(Local::here) {
        return Ok(running.handle().clone());
    }
    let started = Runtime::new().map_err(PyErr::from)?;
    let handle = started.handle().clone();
    *runtime = Some(Local::new(started));
    Ok(handle)
}

/// Does `job` on a thread of its own, where it may block.
///
/// A signal such as Ctrl-C drops the job at its next `await`, and cancels the token for a job that
/// has none. Whatever needs randomness belongs in here: the calling thread's generator may be a
/// forked copy of another process's.
pub(crate) fn run<T: Send + 'static>(
    py: Python<'_>,
    job: impl AsyncFnOnce(&CancellationToken) -> Result<T> + Send + 'static,
) -> Result<T> {
    let ((reply, answer), interrupt) = (mpsc::channel(), CancellationToken::new());
    let token = interrupt.clone();
    handle(py)?.spawn_blocking(move || {
        let done = Handle::current().block_on(token.run_until_cancelled(job(&token)));
        done.map(|done| reply.send(done).is_ok())
    });
    wait(py, answer, &interrupt)?.unwrap_or_else(|| Err(Error::other("the job broke off")))
}

/// Waits for a job's answer, which is `None` if the job ended without one.
///
/// The first signal to raise an exception interrupts the job, and is raised once the job has
/// cleaned up. A second is raised at once.
pub(crate) fn wait<T: Send>(
    py: Python<'_>,
    mut answer: Receiver<T>,
    interrupt: &CancellationToken,
) -> PyResult<Option<T>> {
    let mut raised = None;
    loop {
        let answer = &mut answer;
        match py.detach(move || answer.recv_timeout(SIGNAL_CHECK)) {
            Err(RecvTimeoutError::Timeout) => {}
            ended => return raised.map_or(Ok(ended.ok()), Err),
        }
        match py.check_signals() {
            Ok(()) => {}
            Err(again) if raised.is_some() => return Err(again),
            Err(first) => {
                interrupt.cancel();
                raised = Some(first);
            }
        }
    }
}

pub(crate) fn go_on_unless(is_over: bool) -> ControlFlow<()> {
    if is_over { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

/// Nothing behind these locks is left half changed by a panic. They are not parking_lot's, whose
/// one table of waiting threads a forked child could inherit locked.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Something that only the process which made it may use or drop. In a forked child its locks may
/// be held for ever, and its sockets are the parent's.
pub(crate) struct Local<T> {
    process: u32,
    value: ManuallyDrop<Option<T>>,
}

impl<T> Local<T> {
    pub(crate) fn new(value: T) -> Self {
        Self { process: process::id(), value: ManuallyDrop::new(Some(value)) }
    }

    pub(crate) fn here(&self) -> Option<&T> {
        self.value.as_ref().filter(|_| self.process == process::id())
    }

    pub(crate) fn get(&self) -> Result<&T> {
        let forked = "this was opened before a fork, and belongs to the parent; open another here";
        self.here().ok_or_else(|| Error::other(forked))
    }
}

impl<T> Drop for Local<T> {
    fn drop(&mut self) {
        if self.process == process::id() {
            self.value.take();
        }
    }
}
