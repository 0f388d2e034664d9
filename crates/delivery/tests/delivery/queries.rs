//! The history by verdict, reader and time, and following it as it grows.

use std::fs;
use std::time::{Duration, SystemTime};

use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use tagvouch_delivery::history::{Follower, News, Query, search};
use tagvouch_model::{Period, Verdict, Verification, from_micros, micros};

use crate::passes::pass;
use crate::support::*;

const READERS: [&str; 4] = ["dock", "dock \"2\"", "dock \"3\"", "Tür\u{202E}"];
const COUNT: u64 = 6000;

fn minute(start: SystemTime, number: u64) -> SystemTime {
    start + Duration::from_secs(60 * number)
}

/// Many indexed segments of an event a minute, up to now.
async fn history() -> (Bench, Vec<Verification>) {
    let (bench, mut all) = (Bench::new(), events(0..COUNT));
    let start = from_micros(micros(SystemTime::now())) - Duration::from_secs(60 * COUNT);
    for (number, event) in (0..).zip(&mut all) {
        event.time = minute(start, number);
        event.reader = READERS[number as usize / 70 % 4].into();
        event.tag = epc(number % 500).into();
        event.simulated = number % 7 == 0;
    }
    let delivery = bench.open_with("max_size = '1MiB'", "", &[]);
    delivery.submit_pass(&pass(u128::MAX, "P1")).await;
    delivery.submit(&all).await;
    let count = |ending| files(&bench.path("outbox"), ending).len();
    wait(&delivery, |now| now.accepted > COUNT && count(".index") + 1 == count(".events"));
    finish(&delivery).await;
    assert!(count(".index") > 5);
    (bench, all)
}

#[tokio::test]
async fn a_search_finds_what_a_plain_filter_would_with_or_without_indexes() {
    use proptest::option::of;
    let (bench, all) = history().await;
    let verdicts = prop::sample::subsequence(Verdict::ALL, 0..3);
    let queries =
        (of(0..500_u64), verdicts, of(0..4_usize), of(0..COUNT), of(0..COUNT), 1..400_usize);
    for _ in ["with", "without"] {
        let outcome = TestRunner::new(tagvouch_testkit::seeded(48)).run(&queries, |asked| {
            let (serial, verdicts, reader, since, until, limit) = asked;
            let [since, until] = [since, until].map(|end| end.map(|it| minute(all[0].time, it)));
            let (reader, period) = (reader.map(|at| READERS[at].into()), Period { since, until });
            let query = Query { epc: serial.map(epc), verdicts, reader, period };
            let wanted = Vec::from_iter(
                all.iter().rev().filter(|it| query.matches(it)).take(limit).cloned(),
            );
            prop_assert_eq!(search(&bench.path("outbox"), &query, limit).unwrap().events, wanted);
            Ok(())
        });
        outcome.unwrap();
        files(&bench.path("outbox"), ".index").iter().for_each(|it| fs::remove_file(it).unwrap());
    }
}

#[tokio::test]
async fn a_follower_tells_of_each_event_once_and_of_old_alarms_too() {
    let (bench, all) = history().await;
    let mut follower = Follower::new(&bench.path("outbox"), &[Verdict::Counterfeit]);
    let poll = |follower: &mut Follower| {
        let [mut real, mut simulated, mut alarms, mut passes] = [0; 4];
        let mut tell = |news| match news {
            News::Counted { is_simulated: true, .. } => simulated += 1,
            News::Counted { .. } => real += 1,
            News::Wanted(_) => alarms += 1,
            News::Pass(_) => passes += 1,
        };
        follower.poll(all[5000].time, &mut tell).unwrap();
        [real, simulated, alarms, passes]
    };
    // A block counts whole, and here one spans hours.
    let [real, simulated, alarms, passes] = poll(&mut follower);
    assert!((1000..1500).contains(&(real + simulated)) && (140..220).contains(&simulated));
    assert_eq!(
        (alarms, passes, poll(&mut follower), follower.kept_from()),
        (1000, 1, [0; 4], None)
    );
    bench.deliver(&[], &events(0..12)).await;
    assert_eq!(poll(&mut follower), [12, 0, 2, 0]);

    let segments = files(&bench.path("outbox"), ".events");
    segments[..segments.len() - 1].iter().for_each(|it| fs::remove_file(it).unwrap());
    let mut late = Follower::new(&bench.path("outbox"), &[]);
    poll(&mut late);
    assert!(late.kept_from().is_some());
}
