//! How long it takes to list one day's counterfeits, beside a plain pass over the same files.
//!
//! An argument replaces the ten million events, which take about 3 GB in the temporary folder.

use std::error::Error;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use tagvouch_delivery::history::{Query, search};
use tagvouch_delivery::{Delivery, HistoryConfig, OutboxConfig};
use tagvouch_gen2::Epc;
use tagvouch_model::{Period, Verdict, Verification};
use tagvouch_testkit::bench::show;

const DAY: Duration = Duration::from_secs(86_400);
/// One event in this many is a counterfeit.
const SPACING: u32 = 1000;

type Outcome<T> = Result<T, Box<dyn Error>>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    let events: u32 = std::env::args().find_map(|it| it.parse().ok()).unwrap_or(10_000_000);
    for days in [20, 1] {
        let (folder, start) = (tempfile::tempdir()?, SystemTime::UNIX_EPOCH + 20_000 * DAY);
        fill(folder.path(), events, start, days * DAY / events).await?;
        let since = start + days / 2 * DAY;
        let period = Period { since: Some(since), until: Some(since + DAY) };
        let query = Query { verdicts: vec![Verdict::Counterfeit], period, ..Query::default() };
        let timed = || -> Outcome<f64> {
            let began = Instant::now();
            let found = search(folder.path(), &query, usize::MAX)?.events.len();
            assert_eq!(found as u32, events / days / SPACING);
            Ok(began.elapsed().as_secs_f64())
        };
        let what = format!("one day's counterfeits among {events} events of {days} days, s");
        show(&what, timed()?, Some(("<=", 1.0)));
        for index in files(folder.path(), "index")? {
            std::fs::remove_file(index)?;
        }
        show("  the same without the indexes, s", timed()?, None);
    }
    Ok(())
}

async fn fill(folder: &Path, events: u32, start: SystemTime, step: Duration) -> Outcome<()> {
    let mut history = HistoryConfig::default();
    history.max_size = u64::MAX;
    let delivery = Delivery::open(folder, OutboxConfig::default(), history, Vec::new())?;
    for number in 0..events {
        let epc =
            Epc::new(&(0x3066_C440_9047_E140_0000_0000 | u128::from(number)).to_be_bytes()[4..])?;
        let verdict = if number % SPACING == 0 { Verdict::Counterfeit } else { Verdict::Genuine };
        let reason = "answered a fresh AES challenge with its key";
        let mut event = Verification::new("dock-123".into(), epc.into(), verdict, reason);
        event.time = start + number * step;
        delivery.submit([event]).await;
    }
    while delivery.status().queued > 0
        || files(folder, "index")?.len() + 1 < files(folder, "events")?.len()
    {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    delivery.drain(Duration::ZERO).await;
    Ok(())
}

fn files(folder: &Path, extension: &str) -> Outcome<Vec<std::path::PathBuf>> {
    let paths = folder.read_dir()?.flatten().map(|entry| entry.path());
    Ok(paths.filter(|path| path.extension().is_some_and(|it| it == extension)).collect())
}
