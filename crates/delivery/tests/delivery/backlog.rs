//! What a sink that is down costs, and whom.

use std::fs;
use std::ops::Range;
use std::time::Duration;

use tagvouch_auth::Verdict;
use tagvouch_model::Verification;

use crate::support::*;

const LEAST: &str = "max_size = '1MiB'";
const ALARMS: &str = "share/alarms.jsonl#name=alarms&verdicts=counterfeit";

/// Each is over 1 kB, and genuine but for every hundredth.
pub(crate) fn mostly_genuine(numbers: Range<u64>) -> Vec<Verification> {
    let mut events = events(numbers);
    for event in &mut events {
        event.verdict =
            if event.id.as_u128() % 100 == 0 { Verdict::Counterfeit } else { Verdict::Genuine };
        event.label = Some("x".repeat(1000));
    }
    events
}

#[tokio::test]
async fn a_dead_sink_holds_only_what_it_is_owed_and_loses_none_of_that() {
    for history in [LEAST, "max_size = '1MiB'\nretention = '0s'"] {
        let (bench, sinks) = (Bench::new(), [ALARMS, "all.jsonl", "good.jsonl#verdicts=genuine"]);
        bench.broken_sink();
        let delivery = bench.open_with(LEAST, history, &sinks);
        delivery.submit(mostly_genuine(0..8000)).await;
        let status = wait(&delivery, |now| {
            let is_tidy = now.bytes < 120_000 && now.history_bytes <= 1 << 20;
            is_tidy && now.sinks[1].delivered == 8000 && now.sinks[2].delivered == 7920
        });
        assert_eq!((status.sinks[0].pending, status.is_full), (80, false));
        assert!(delivery.drain(Duration::ZERO).await.losses().is_empty());
        let segments = files(&bench.path("outbox"), ".events");
        let size: u64 = segments.iter().map(|path| fs::metadata(path).unwrap().len()).sum();
        assert!(size < 1_400_000 && segments.len() < 20, "{size} in {segments:?}");
        let find = |serial| bench.history(serial, 9, None);
        assert_eq!((find(100).events.len(), find(101)), (1, Default::default()));

        let delivery = bench.open_with(LEAST, history, &sinks);
        wait(&delivery, |now| now.sinks[0].pending == 80);
        bench.mend();
        assert!(finish(&delivery).await.losses().is_empty());
        assert_eq!(numbers(&bench.read("all.jsonl")), Vec::from_iter(0..8000));
        let alarms = numbers(&bench.read("share/alarms.jsonl"));
        assert_eq!(alarms, Vec::from_iter((0..8000).step_by(100)));
    }
}

#[tokio::test]
async fn a_dead_sink_that_is_owed_nothing_is_not_waited_for() {
    let bench = Bench::new();
    bench.broken_sink();
    let status = bench.deliver(&[ALARMS], &mostly_genuine(1..100)).await;
    assert_eq!((status.accepted, status.bytes), (99, 0));
}

#[tokio::test]
async fn a_backlog_takes_the_historys_room_before_anything_is_lost() {
    let bench = Bench::new();
    let delivery = bench.open_with(LEAST, "max_size = '4MiB'", &["share/late.jsonl#name=late"]);
    let mut notices = delivery.notices();
    delivery.submit(mostly_genuine(0..3000)).await;
    wait(&delivery, |now| now.accepted == 3000 && now.bytes == 0);
    fs::rename(bench.path("share"), bench.path("before")).unwrap();
    bench.broken_sink();
    delivery.submit(mostly_genuine(3000..6000)).await;
    while !notices.recv().await.unwrap().message.contains("now take the history's room") {}
    let status = wait(&delivery, |now| now.accepted == 6000);
    assert!(status.bytes > 3 << 20 && status.history_bytes < 2 << 20, "{status:?}");
    bench.mend();
    assert!(finish(&delivery).await.losses().is_empty());
    assert_eq!(numbers(&bench.read("share/late.jsonl")), Vec::from_iter(3000..6000));
}

#[tokio::test]
async fn when_all_room_is_gone_only_the_largest_backlog_loses_and_that_is_counted_at_once() {
    let bench = Bench::new();
    let sinks = [bench.broken_sink(), ALARMS, "all.jsonl"];
    let delivery = bench.open_with(LEAST, LEAST, &sinks);
    failure(&delivery, 0);
    delivery.submit(mostly_genuine(0..4000)).await;
    wait(&delivery, |now| now.sinks[2].delivered == 4000);
    let status = delivery.drain(Duration::ZERO).await;
    let lost = status.sinks[0].lost;
    assert!(lost > 2000 && lost + status.sinks[0].pending == 4000, "{status:?}");
    assert_eq!(status.losses(), [format!("{lost} events will never reach late")]);
    assert!(notices(&delivery).contains("sink late: the outbox is full: deleted"));

    bench.mend();
    assert!(bench.deliver(&sinks, &[]).await.losses().is_empty());
    assert_eq!(numbers(&bench.read("share/late.jsonl")), Vec::from_iter(lost..4000));
    assert_eq!(numbers(&bench.read("share/alarms.jsonl")).len(), 40);
    assert_eq!(numbers(&bench.read("all.jsonl")), Vec::from_iter(0..4000));
}

#[tokio::test]
async fn a_loss_is_remembered_after_its_sink_is_removed() {
    let bench = Bench::new();
    let delivery = bench.open_with(LEAST, LEAST, &[bench.broken_sink()]);
    delivery.submit(mostly_genuine(0..2000)).await;
    assert!(wait(&delivery, |now| now.accepted == 2000).lost > 0);
    delivery.reconfigure(Default::default(), Default::default(), vec![]).await.unwrap();
    let losses = finish(&delivery).await.losses();
    assert_eq!(losses, ["2000 events never reached a sink that is now removed"]);
}

#[tokio::test]
async fn thinning_does_not_hide_damage() {
    let bench = Bench::new();
    bench.broken_sink();
    let delivery = bench.open(&[ALARMS]);
    let mut ends = Vec::new();
    for block in [0..10, 100..110, 200..210] {
        delivery.submit(mostly_genuine(block)).await;
        wait(&delivery, |now| now.queued == 0);
        ends.push(fs::metadata(&files(&bench.path("outbox"), ".events")[0]).unwrap().len());
    }
    delivery.drain(Duration::ZERO).await;
    flip(&files(&bench.path("outbox"), ".events")[0], ends[0] as usize + 500);
    let delivery = bench.open_with("", "retention = '0s'", &[ALARMS]);
    wait(&delivery, |now| now.bytes + now.history_bytes < 4000);
    delivery.drain(Duration::ZERO).await;
    assert_eq!(files(&bench.path("outbox"), ".damaged").len(), 1);
    bench.mend();
    assert_eq!(bench.deliver(&[ALARMS], &[]).await.lost, 10);
    assert_eq!(numbers(&bench.read("share/alarms.jsonl")), [0, 200]);
}
