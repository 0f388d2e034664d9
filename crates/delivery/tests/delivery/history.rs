use std::fs;
use std::time::{Duration, Instant, SystemTime};

use tagvouch_delivery::history::Found;

use crate::support::*;

fn find(bench: &Bench, serial: u64, limit: usize, since: Option<SystemTime>) -> Found {
    bench.history(serial, limit, since)
}

fn ids(found: Found) -> Vec<u64> {
    numbers_of(&found.events)
}

fn second(number: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(number)
}

/// Fills several segments, with an event a second and 700 tags taking turns.
async fn filled() -> Bench {
    let (bench, mut events) = (Bench::new(), events(0..3000));
    for (event, number) in events.iter_mut().zip(0..) {
        event.tag = epc(number % 700).into();
        event.time = second(number);
    }
    let delivery = bench.open_with("max_size = '1MiB'", "", &[]);
    delivery.submit(events).await;
    let count = |ending| files(&bench.path("outbox"), ending).len();
    wait(&delivery, |now| now.accepted == 3000 && count(".index") == count(".events") - 1);
    assert!(count(".index") > 3);
    assert_eq!(ids(find(&bench, 199, 2, None)), [2999, 2299], "while it is open");
    finish(&delivery).await;
    bench
}

#[tokio::test]
async fn a_tags_verdicts_come_newest_first_whatever_state_the_indexes_are_in() {
    let bench = filled().await;
    let check = || {
        for serial in (0..700).step_by(41) {
            let expected = (0..3000).rev().filter(|number| number % 700 == serial);
            assert_eq!(ids(find(&bench, serial, 99, None)), Vec::from_iter(expected));
        }
        assert_eq!(ids(find(&bench, 5, 99, Some(second(1405)))), [2805, 2105, 1405]);
        assert_eq!(find(&bench, 700, 99, None), Found::default());
    };
    check();
    let indexes = files(&bench.path("outbox"), ".index");
    fs::remove_file(&indexes[0]).unwrap();
    flip(&indexes[1], 17);
    let mut bytes = fs::read(&indexes[2]).unwrap();
    bytes[32..].fill(0);
    fs::write(&indexes[2], bytes).unwrap();
    check();
}

#[tokio::test]
async fn damage_is_reported_and_an_index_spares_reading_other_blocks() {
    let bench = filled().await;
    let segment = files(&bench.path("outbox"), ".events").remove(0);
    flip(&segment, 5000);
    let found = find(&bench, 0, 99, None);
    assert_eq!(found.damaged, [segment]);
    assert_eq!(ids(found), [2800, 2100, 1400, 700]);
    assert_eq!(find(&bench, 700, 99, None), Found::default());
}

#[tokio::test]
async fn the_oldest_give_way_to_the_size_limit() {
    let bench = Bench::new();
    let delivery = bench.open_with("", "max_size = '1MiB'", &[]);
    delivery.submit(events(0..8000)).await;
    let status = wait(&delivery, |now| now.accepted == 8000 && now.history_bytes <= 1 << 20);
    assert!(status.history_bytes > 700_000, "{status:?}");
    finish(&delivery).await;
    assert_eq!([0, 7000].map(|serial| find(&bench, serial, 9, None).events.len()), [0, 1]);
}

#[tokio::test]
async fn events_expire_on_a_quiet_site_but_not_before_they_are_delivered() {
    let bench = Bench::new();
    let delivery = bench.open_with("", "retention = '1ms'", &[bench.broken_sink()]);
    delivery.submit(events(0..1)).await;
    let start = Instant::now();
    wait(&delivery, |now| now.accepted == 1 && start.elapsed() > Duration::from_secs(2));
    assert_eq!(ids(find(&bench, 0, 9, None)), [0]);
    bench.mend();
    wait(&delivery, |_| find(&bench, 0, 9, None).events.is_empty());
    assert_eq!(numbers(&bench.read("share/late.jsonl")), [0]);
}

#[test]
fn a_folder_that_is_not_there_has_none() {
    assert_eq!(find(&Bench::new(), 0, 9, None), Found::default());
}
