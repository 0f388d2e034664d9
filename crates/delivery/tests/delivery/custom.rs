//! A program's own sink.

use std::sync::mpsc;
use std::time::Duration;

use tagvouch_delivery::{Batch, ConfigError, Delivery, Error, Limits, Sink, SinkConfig, SinkError};
use tagvouch_model::Verdict;

use crate::support::*;

/// Gives each batch, and its events' numbers, to a function.
struct Calls<F>(F);

impl<F: FnMut(&Batch<'_>, Vec<u64>) -> Result<(), SinkError> + Send + 'static> Sink for Calls<F> {
    async fn send(&mut self, batch: &Batch<'_>) -> Result<(), SinkError> {
        let parsed = numbers_of(&batch.events()?);
        assert_eq!(parsed, numbers(str::from_utf8(batch.json_lines())?));
        self.0(batch, parsed)
    }
}

fn calls(
    send: impl FnMut(&Batch<'_>, Vec<u64>) -> Result<(), SinkError> + Send + 'static,
) -> SinkConfig {
    SinkConfig::custom("own", Calls(send))
}

fn open(bench: &Bench, sinks: Vec<SinkConfig>) -> Delivery {
    Delivery::open(bench.path("outbox"), Default::default(), Default::default(), sinks).unwrap()
}

#[tokio::test]
async fn its_events_wait_through_failures_and_a_restart_and_hold_up_no_other_sink() {
    let bench = Bench::new();
    let with = |own: SinkConfig| {
        let mut sinks = bench.sinks(&["out.jsonl"]);
        sinks.push(own.with_verdicts([Verdict::Genuine]));
        open(&bench, sinks)
    };
    let delivery = with(calls(|_, _| Err(std::io::Error::other("it is down"))?));
    delivery.submit(events(0..13)).await;
    assert_eq!(failure(&delivery, 1), "it is down");
    let status = delivery.drain_working_sinks(PATIENCE).await;
    assert_eq!((status.sinks[0].delivered, status.sinks[1].pending), (13, 3));
    assert_eq!(status.sinks[1].kind, "custom");

    let (taken, got) = mpsc::channel();
    finish(&with(calls(move |_, numbers| Ok(taken.send(numbers)?)))).await;
    assert_eq!(Vec::from_iter(got.try_iter().flatten()), [0, 6, 12]);
}

#[tokio::test]
async fn what_it_acknowledges_comes_once_and_what_it_refuses_is_set_aside() {
    let (bench, (taken, got)) = (Bench::new(), mpsc::channel());
    let one_at_a_time = calls(move |batch, numbers| {
        if numbers[0] == 2 {
            return Err(SinkError::refused("not that one"));
        }
        taken.send(numbers[0])?;
        batch.acknowledge([0, 0, usize::MAX]);
        Err(SinkError::unavailable("one is enough"))
    });
    let delivery = open(&bench, vec![one_at_a_time]);
    delivery.submit(events(0..5)).await;
    finish(&delivery).await;
    assert_eq!(Vec::from_iter(got.try_iter()), [0, 1, 3, 4]);
    assert_eq!(numbers(&bench.read("outbox/own.rejected.jsonl")), [2]);
}

#[tokio::test]
async fn one_that_hangs_is_disconnected_and_tried_again() {
    struct Hangs(bool);

    impl Sink for Hangs {
        async fn send(&mut self, _: &Batch<'_>) -> Result<(), SinkError> {
            if self.0 { std::future::pending().await } else { Ok(()) }
        }

        fn disconnect(&mut self) {
            self.0 = false;
        }

        fn limits(&self) -> Limits {
            Limits { batch: 0, timeout: Duration::from_millis(50), ..Limits::default() }
        }
    }
    let bench = Bench::new();
    let delivery = open(&bench, vec![SinkConfig::custom("own", Hangs(true))]);
    delivery.submit(events(0..2)).await;
    let status = finish(&delivery).await;
    assert_eq!((status.sinks[0].delivered, status.sinks[0].failures), (2, 1));
}

#[test]
fn its_name_is_checked_and_only_its_clones_equal_it() {
    let sink = |name| SinkConfig::custom(name, Calls(|_: &Batch<'_>, _| Ok(())));
    assert!(matches!(sink("../x").check(), Err(Error::Sink { problem: ConfigError::BadName, .. })));
    let own = sink("own");
    assert!(own == own.clone() && own != sink("own"));
}
