use std::collections::BTreeSet;
use std::fs;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use serde_json::Value;
use tagvouch_auth::Verdict;
use tagvouch_delivery::history::{Found, Query, search};
use tagvouch_delivery::{Delivery, SinkConfig, Status};
use tagvouch_gen2::Epc;
use tagvouch_model::{Period, Verification};
use tempfile::TempDir;

pub(crate) const PATIENCE: Duration = Duration::from_secs(120);

/// A folder with an outbox in it, from which sinks' relative paths start.
pub(crate) struct Bench(pub(crate) TempDir);

impl Bench {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn sinks(&self, urls: &[&str]) -> Vec<SinkConfig> {
        let mut sinks: Vec<SinkConfig> = urls.iter().map(|url| url.parse().unwrap()).collect();
        sinks.iter_mut().for_each(|sink| sink.resolve(self.0.path()));
        sinks
    }

    pub(crate) fn open(&self, urls: &[&str]) -> Delivery {
        self.open_with("", "", urls)
    }

    /// The limits are the bodies of the `[outbox]` and `[history]` tables.
    pub(crate) fn open_with(&self, outbox: &str, history: &str, urls: &[&str]) -> Delivery {
        let (outbox, history) = (toml::from_str(outbox).unwrap(), toml::from_str(history).unwrap());
        Delivery::open(self.path("outbox"), outbox, history, self.sinks(urls)).unwrap()
    }

    /// The URL of a file sink that is down until [`mend`](Self::mend) is called, for want of a folder.
    pub(crate) fn broken_sink(&self) -> &'static str {
        std::os::unix::fs::symlink("mounted", self.path("share")).unwrap();
        "share/late.jsonl#name=late"
    }

    pub(crate) fn history(&self, serial: u64, limit: usize, since: Option<SystemTime>) -> Found {
        let period = Period { since, until: None };
        let query = Query { epc: Some(epc(serial)), period, ..Query::default() };
        search(&self.path("outbox"), &query, limit).unwrap()
    }

    pub(crate) fn mend(&self) {
        fs::create_dir(self.path("mounted")).unwrap();
    }

    /// Opens the outbox, delivers the events and closes it.
    pub(crate) async fn deliver(&self, urls: &[&str], events: &[Verification]) -> Status {
        let delivery = self.open(urls);
        delivery.submit(events).await;
        finish(&delivery).await
    }
}

pub(crate) async fn finish(delivery: &Delivery) -> Status {
    let status = delivery.drain(PATIENCE).await;
    assert!(status.sinks.iter().all(|sink| sink.pending == 0), "{status:?}");
    status
}

/// Delivery has threads of its own, so a test may block.
#[track_caller]
pub(crate) fn wait(delivery: &Delivery, holds: impl Fn(&Status) -> bool) -> Status {
    let start = Instant::now();
    loop {
        let status = delivery.status();
        if holds(&status) {
            return status;
        }
        assert!(start.elapsed() < PATIENCE, "{status:?}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub(crate) fn epc(serial: u64) -> Epc {
    format!("3066C4409047E140{serial:08X}").parse().unwrap()
}

/// Each has its number as its id and its tag's serial, and the verdicts take turns.
pub(crate) fn events(numbers: Range<u64>) -> Vec<Verification> {
    let event = |number: u64| {
        let verdict = Verdict::ALL[number as usize % Verdict::ALL.len()];
        let mut event =
            Verification::new("dock-1".into(), epc(number).into(), verdict, "as tested");
        event.id = tagvouch_model::Uuid::from_u128(number.into());
        event.antenna = Some(1);
        event.rssi_dbm = Some(-52.5);
        event
    };
    numbers.map(event).collect()
}

/// The number that is the id, in whatever form.
pub(crate) fn number(id: &str) -> u64 {
    u64::from_str_radix(id.rsplit('-').next().unwrap(), 16).unwrap()
}

/// The numbers of the events in some JSON lines.
pub(crate) fn numbers(lines: &str) -> Vec<u64> {
    let parsed = lines.lines().map(|line| serde_json::from_str::<Value>(line).expect(line));
    parsed.map(|event| number(event["id"].as_str().unwrap())).collect()
}

pub(crate) fn numbers_of(events: &[Verification]) -> Vec<u64> {
    events.iter().map(|event| event.id.as_u128() as u64).collect()
}

#[track_caller]
pub(crate) fn assert_at_least_once(got: impl IntoIterator<Item = u64>, expected: Range<u64>) {
    let got = BTreeSet::from_iter(got);
    let missing: Vec<_> = expected.clone().filter(|number| !got.contains(number)).take(5).collect();
    assert_eq!((missing, got.len()), (vec![], expected.count()));
}

/// The files in a folder whose names end so, in order.
pub(crate) fn files(folder: &Path, ending: &str) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = all.filter(|path| path.to_str().unwrap().ends_with(ending)).collect();
    files.sort();
    files
}

/// The notices so far, a line each. Only the first call has any.
pub(crate) fn notices(delivery: &Delivery) -> String {
    let mut receiver = delivery.notices();
    std::iter::from_fn(|| receiver.try_recv().ok()).map(|notice| format!("{notice}\n")).collect()
}

/// Submits events at a steady rate while `fault` runs, and some more after it. Returns how many.
pub(crate) async fn under_load(delivery: &Delivery, fault: impl FnOnce() + Send) -> u64 {
    let (done, runtime) = (AtomicBool::new(false), tokio::runtime::Handle::current());
    let sent = std::thread::scope(|scope| {
        let load = scope.spawn(|| {
            let mut sent = 0;
            while !done.load(Ordering::Relaxed) {
                runtime.block_on(delivery.submit(events(sent..sent + 2)));
                sent += 2;
                std::thread::sleep(Duration::from_millis(2));
            }
            sent
        });
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            wait(delivery, |now| now.sinks.iter().all(|sink| sink.delivered > 0));
            fault();
        }));
        done.store(true, Ordering::Relaxed);
        outcome.map(|()| load.join().unwrap()).unwrap()
    });
    delivery.submit(events(sent..sent + 100)).await;
    sent + 100
}

/// Why a sink fails, once it has.
pub(crate) fn failure(delivery: &Delivery, sink: usize) -> String {
    let status = wait(delivery, |now| now.sinks[sink].last_error.is_some());
    status.sinks[sink].last_error.clone().unwrap()
}

pub(crate) fn flip(path: &Path, at: usize) {
    let mut bytes = fs::read(path).unwrap();
    bytes[at] ^= 0x10;
    fs::write(path, bytes).unwrap();
}

pub(crate) fn copy_files(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for file in files(from, "") {
        fs::write(to.join(file.file_name().unwrap()), fs::read(&file).unwrap()).unwrap();
    }
}
