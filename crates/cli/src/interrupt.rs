//! Ctrl-C, SIGTERM and SIGHUP.

use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use signal_hook::consts::SIGINT;
use tagvouch_text::draft;
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use crate::terminal::note;

/// `timeout` and some shells signal both the process and its group, which is one request.
const ECHO: Duration = Duration::from_millis(300);
/// Longer than any clean-up, so what remains is output that nobody is reading.
const PATIENCE: Duration = Duration::from_secs(4);

/// The shell's status for a command that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

/// Whether the command has asked to be told of signals.
static IS_HANDLED_BY_COMMAND: AtomicBool = AtomicBool::new(false);
static STOPPED_AT: OnceLock<Instant> = OnceLock::new();

/// Until [`on_signal`] is called, a signal ends the process as usual, but first removes the files
/// that are half written.
pub(crate) fn leave_no_drafts() -> std::io::Result<()> {
    let mut signals = Signals::new()?;
    tokio::spawn(async move {
        let signal = signals.next().await;
        if IS_HANDLED_BY_COMMAND.load(Ordering::SeqCst) {
            return;
        }
        // It waits for files that belong together, which a second signal cuts short.
        tokio::select! {
            _ = tokio::task::spawn_blocking(draft::abandon_all) => {}
            _ = async { signals.skip_echo().await; signals.next().await } => {}
        }
        // A shell stops a script only if the signal itself ended the command.
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        std::process::exit(INTERRUPTED);
    });
    Ok(())
}

/// From now on the first signal calls `stop`, so that the command can clean up, and the second
/// ends the process.
pub(crate) fn on_signal(stop: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
    let mut signals = Signals::new()?;
    IS_HANDLED_BY_COMMAND.store(true, Ordering::SeqCst);
    tokio::spawn(async move {
        signals.next().await;
        STOPPED_AT.get_or_init(Instant::now);
        stop();
        signals.skip_echo().await;
        if timeout(PATIENCE, signals.next()).await.is_err() {
            // A plain line would spoil a log of JSON.
            if tracing::dispatcher::has_been_set() {
                tracing::info!("still stopping; a second signal ends it at once");
            } else {
                note(
                    "still finishing, or waiting for the output to be read; interrupt again to end at once",
                );
            }
            signals.next().await;
        }
        draft::abandon_all();
        std::process::exit(INTERRUPTED);
    });
    Ok(())
}

/// When a signal asked the command to stop, if one did.
pub(crate) fn stopped_at() -> Option<Instant> {
    STOPPED_AT.get().copied()
}

/// As [`on_signal`], as something to await.
pub(crate) fn signalled() -> std::io::Result<oneshot::Receiver<()>> {
    let (sender, receiver) = oneshot::channel();
    on_signal(|| sender.send(()).unwrap_or_default()).map(|()| receiver)
}

impl Signals {
    async fn skip_echo(&mut self) {
        sleep(ECHO).await;
        let _ = timeout(Duration::ZERO, self.next()).await;
    }
}

#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn new() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    async fn next(&mut self) -> c_int {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => SIGINT,
            _ = terminate.recv() => signal_hook::consts::SIGTERM,
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn new() -> std::io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) -> c_int {
        self.0.recv().await;
        SIGINT
    }
}
