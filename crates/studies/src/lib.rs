//! The five papers' studies, which [`reproduce`] runs, and the experiments of `tagvouch bench`.

pub mod firmware;
mod hummingbird;
pub mod lattice;
pub mod mcu_bench;
pub mod nfc_study;
pub mod reader_bench;
pub mod reproduce;
mod time_cost;
pub mod tls_study;

/// Why a study could not be completed.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// What a study is told by whoever runs it.
pub struct Context<'a> {
    /// Whether to repeat measurements only a few times, and so give wider intervals.
    pub quick: bool,
    /// Hears what the study is doing now.
    pub progress: &'a (dyn Fn(&str) + Sync),
}

impl Context<'_> {
    fn progress(&self, step: &str) {
        (self.progress)(step);
    }
}
