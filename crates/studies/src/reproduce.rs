//! The papers' studies. Each is a function from a [`Context`] to a report's section, and one
//! entry in [`STUDIES`].

use std::{panic, thread};

use tagvouch_report::Study;

use crate::{Context, Failure, hummingbird, lattice, nfc_study, time_cost, tls_study};

/// Every study, in the order of the report.
pub const STUDIES: &[Entry] = &[
    entry("tls", "What TLS costs on an LLRP link (Qadir and Siddiqi)", tls_study::study),
    entry("time-cost", "Chiew et al.: the time that protocols take", time_cost::study),
    entry("hummingbird", "Fan et al.: ciphers on a 4-bit chip", hummingbird::study),
    entry("lattice", "Yao et al.: private identification with lattices", lattice::study),
    entry("nfc", "Ratnadewi et al.: encrypted text on a card", nfc_study::study),
];

type StudyFn = fn(&Context) -> Result<Study, Failure>;

/// A study that can be run.
pub struct Entry {
    /// Its name on the command line.
    pub name: &'static str,
    pub summary: &'static str,
    run: StudyFn,
}

const fn entry(name: &'static str, summary: &'static str, run: StudyFn) -> Entry {
    Entry { name, summary, run }
}

impl Entry {
    /// Runs it to the end on a thread of its own, where it may block or start a runtime.
    pub fn run(&self, context: &Context) -> Result<Study, Failure> {
        thread::scope(|scope| scope.spawn(|| (self.run)(context)).join())
            .unwrap_or_else(|payload| panic::resume_unwind(payload))
    }
}
