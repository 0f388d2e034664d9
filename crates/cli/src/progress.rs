//! Shows a terminal that long work goes on. Nothing is drawn into a pipe or a file.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;

/// The spinner on the screen, which messages and questions must step round.
static SHOWN: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// Shows the present step and the time so far, until it is dropped.
pub(crate) struct Spinner(ProgressBar);

impl Spinner {
    pub(crate) fn start() -> Self {
        let style = ProgressStyle::with_template("{spinner} {elapsed:>3}  {wide_msg}");
        let bar = ProgressBar::new_spinner().with_style(style.expect("the template is valid"));
        bar.enable_steady_tick(Duration::from_millis(250));
        *SHOWN.lock() = Some(bar.clone());
        Self(bar)
    }

    pub(crate) fn show(&self, step: impl Into<String>) {
        self.0.set_message(step.into());
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        *SHOWN.lock() = None;
        self.0.finish_and_clear();
    }
}

/// Does `work` under a spinner.
pub(crate) fn during<T>(step: &str, work: impl FnOnce() -> T) -> T {
    let spinner = Spinner::start();
    spinner.show(step);
    work()
}

/// Takes any spinner off the screen while `write` uses it.
pub(crate) fn aside<T>(write: impl FnOnce() -> T) -> T {
    let bar = SHOWN.lock().clone();
    match bar {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}
