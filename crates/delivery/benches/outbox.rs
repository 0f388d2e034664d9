//! What an event costs through the outbox into a file sink with history on, beside an indexed
//! SQLite table as the history; and how long a look-up takes.
//!
//! An argument replaces the five million events. They take about 600 bytes each in the temporary
//! folder.

use std::error::Error;
use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use tagvouch_auth::Verdict;
use tagvouch_delivery::{Delivery, HistoryConfig, OutboxConfig, history};
use tagvouch_gen2::Epc;
use tagvouch_model::Lines;
use tagvouch_model::Verification;

const TAGS: u64 = 1_000_000;
const RATE: u64 = 20_000;
/// What arrives at that rate between two of the outbox's flushes.
const COMMIT: u64 = 160;

type Outcome<T> = Result<T, Box<dyn Error>>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    let many = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(5_000_000);
    let (few, folder) = (many / 25, tempfile::tempdir()?);
    let show = |what: &str, cpu: Duration, events: u64| {
        println!("{what:<60}{:>8.2}", cpu.as_secs_f64() * 1e6 / events as f64);
    };
    println!("CPU microseconds an event, system time included, one event at a time");
    show(
        "tagvouch: outbox, history and file sink, flat out",
        deliver(folder.path(), many, None).await?,
        many,
    );
    let paced = deliver(tempfile::tempdir()?.path(), few, Some(RATE)).await?;
    show(&format!("tagvouch: the same at {RATE} a second"), paced, few);
    show(&format!("SQLite: history alone, {COMMIT} to a commit"), sqlite(folder.path(), few)?, few);

    let (event, mut lines, mut out) = (model(), Lines::json(), Vec::new());
    for writer in ["our writer", "serde_json"] {
        let cpu = ProcessTime::now();
        for _ in 0..few {
            out.clear();
            if writer == "serde_json" {
                serde_json::to_writer(&mut out, black_box(&event))?;
            } else {
                lines.add(black_box(&event));
                lines.flush_to(&mut out)?;
            }
        }
        show(&format!("The JSON line alone, by {writer}"), cpu.elapsed(), few);
    }

    let start = Instant::now();
    let query = history::Query { epc: Some(epc(0)), ..Default::default() };
    let found = history::search(&folder.path().join("outbox"), &query, usize::MAX)?;
    assert_eq!(found.events.len() as u64, many.div_ceil(TAGS));
    println!("A tag's whole history among {many} events, cached: {:.1?}", start.elapsed());
    Ok(())
}

/// Tags come in no order, as they do at a site.
fn epc(number: u64) -> Epc {
    let serial = (number % TAGS * 618_033 % TAGS) as u32;
    let bytes = 0x3066_C440_9047_E140_0000_0000 | u128::from(serial);
    Epc::new(&bytes.to_be_bytes()[4..]).expect("96 bits are an EPC")
}

fn model() -> Verification {
    let reason = "it answered a fresh challenge with its key";
    let mut event = Verification::new("dock-123".into(), epc(0).into(), Verdict::Genuine, reason);
    event.antenna = Some(1);
    event.rssi_dbm = Some(-52.0);
    event.scheme = tagvouch_auth::scheme("aes-tam1");
    event
}

async fn deliver(folder: &Path, events: u64, rate: Option<u64>) -> Outcome<Duration> {
    let sink = format!("jsonl:{}", folder.join("events.jsonl").display()).parse()?;
    let (mut outbox, mut history) = (OutboxConfig::default(), HistoryConfig::default());
    outbox.max_size = u64::MAX;
    history.max_size = u64::MAX;
    let delivery = Delivery::open(folder.join("outbox"), outbox, history, vec![sink])?;
    let (mut event, start, cpu) = ([model()], Instant::now(), ProcessTime::now());
    for number in 0..events {
        // Rare naps keep the pacing's own cost out of the figure.
        if let Some(rate) = rate.filter(|_| number % COMMIT == 0) {
            let due = Duration::from_secs_f64(number as f64 / rate as f64);
            std::thread::sleep(due.saturating_sub(start.elapsed()));
        }
        event[0].id = tagvouch_model::Uuid::from_u128(number.into());
        event[0].tag = epc(number).into();
        delivery.submit(&event).await;
    }
    assert_eq!(delivery.drain(Duration::from_secs(600)).await.sinks[0].delivered, events);
    Ok(cpu.elapsed())
}

fn sqlite(folder: &Path, events: u64) -> Outcome<Duration> {
    let database = rusqlite::Connection::open(folder.join("history.db"))?;
    database.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -100000;
         CREATE TABLE events (epc BLOB, line BLOB); CREATE INDEX tags ON events (epc); BEGIN",
    )?;
    let mut insert = database.prepare("INSERT INTO events VALUES (?, ?)")?;
    let (mut event, mut format, mut line, cpu) =
        (model(), Lines::json(), Vec::new(), ProcessTime::now());
    for number in 0..events {
        event.id = tagvouch_model::Uuid::from_u128(number.into());
        event.tag = epc(number).into();
        line.clear();
        format.add(&event);
        format.flush_to(&mut line)?;
        insert.execute((event.tag.epc().as_bytes(), &line))?;
        if number % COMMIT == 0 {
            database.execute_batch("COMMIT; BEGIN")?;
        }
    }
    database.execute_batch("COMMIT")?;
    Ok(cpu.elapsed())
}
