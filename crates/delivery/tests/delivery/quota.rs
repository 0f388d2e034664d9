//! Servers that take only part of what they are sent.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tagvouch_testkit::brokers::Web;

use crate::backlog::mostly_genuine;
use crate::support::*;

/// MQTT 5.0, table 3-4.
const QUOTA_EXCEEDED: u8 = 0x97;

#[derive(Clone, Copy)]
enum Reply {
    Take,
    OverQuota,
    HangUp,
}

/// An MQTT broker with a quota, which Mosquitto has no setting for.
struct Broker {
    url: String,
    taken: Arc<Mutex<Vec<u64>>>,
}

impl Broker {
    /// `reply` gets how many messages the connection has brought before, and the event's number.
    fn start(reply: impl Fn(usize, u64) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("mqtt://{}/t", listener.local_addr().unwrap());
        let taken = Arc::<Mutex<Vec<u64>>>::default();
        let kept = taken.clone();
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|link| drop(converse(link, &reply, &kept)));
        });
        Self { url, taken }
    }

    fn taken(&self) -> Vec<u64> {
        self.taken.lock().unwrap().clone()
    }
}

fn converse(
    mut link: TcpStream,
    reply: &impl Fn(usize, u64) -> Reply,
    taken: &Mutex<Vec<u64>>,
) -> io::Result<()> {
    link.set_nodelay(true)?;
    let is_v5 = packet(&mut link)?[6] == 5;
    link.write_all(if is_v5 { &[0x20, 3, 0, 0, 0] } else { &[0x20, 2, 0, 0] })?;
    let mut count = 0;
    loop {
        // A PUBLISH to the topic `t`, or else a ping.
        let [0, 1, b't', high, low, rest @ ..] = &packet(&mut link)?[..] else {
            link.write_all(&[0xD0, 0])?;
            continue;
        };
        let number = numbers(str::from_utf8(&rest[usize::from(is_v5)..]).unwrap())[0];
        match reply(count, number) {
            Reply::Take => {
                taken.lock().unwrap().push(number);
                link.write_all(&[0x40, 2, *high, *low])?;
            }
            Reply::OverQuota => link.write_all(&[0x40, 3, *high, *low, QUOTA_EXCEEDED])?,
            Reply::HangUp => return Ok(()),
        }
        count += 1;
    }
}

/// What follows a packet's fixed header.
fn packet(link: &mut TcpStream) -> io::Result<Vec<u8>> {
    let (mut byte, mut len) = ([0], 0);
    link.read_exact(&mut byte)?;
    for shift in (0..28).step_by(7) {
        link.read_exact(&mut byte)?;
        len |= usize::from(byte[0] & 0x7F) << shift;
        if byte[0] < 0x80 {
            break;
        }
    }
    let mut body = vec![0; len];
    link.read_exact(&mut body).map(|()| body)
}

/// What a broker that takes a hundred on each connection gets of 1,250 events.
async fn a_hundred_at_a_time(past_quota: Reply, version: &str) -> Vec<u64> {
    let broker = Broker::start(move |count, _| if count < 100 { Reply::Take } else { past_quota });
    let sink = format!("{}#mqtt_version={version}", broker.url);
    let status = Bench::new().deliver(&[&sink], &events(0..1250)).await;
    assert_eq!((status.sinks[0].delivered, status.losses()), (1250, vec![]));
    broker.taken()
}

#[tokio::test]
async fn a_broker_with_a_quota_gets_each_event_once_and_in_order() {
    assert_eq!(a_hundred_at_a_time(Reply::OverQuota, "5").await, Vec::from_iter(0..1250));
}

#[tokio::test]
async fn a_broker_that_keeps_hanging_up_gets_again_only_what_it_failed_to_answer_the_first_time() {
    for version in ["5", "3.1.1"] {
        let taken = a_hundred_at_a_time(Reply::HangUp, version).await;
        // Its system throws away the answers that it had not sent when it hung up.
        let answered = taken[100];
        assert!((64..=100).contains(&answered), "{answered}");
        assert_eq!(taken, Vec::from_iter((0..100).chain(answered..1250)), "{version}");
    }
}

#[tokio::test]
async fn what_was_acknowledged_out_of_turn_is_not_sent_again_even_after_a_restart() {
    let picky = Broker::start(|_, number| if number == 2 { Reply::OverQuota } else { Reply::Take });
    let bench = Bench::new();
    let delivery = bench.open(&[&format!("{}#name=a", picky.url)]);
    delivery.submit(events(0..4)).await;
    wait(&delivery, |now| now.sinks[0].failures >= 3);
    assert_eq!(failure(&delivery, 0), "the broker answered QuotaExceeded");
    assert_eq!(delivery.drain(Duration::ZERO).await.sinks[0].pending, 1);
    assert_eq!(picky.taken(), [0, 1, 3]);
    bench.deliver(&["out.jsonl#name=a"], &events(4..5)).await;
    assert_eq!(numbers(&bench.read("out.jsonl")), [2, 4]);
}

#[tokio::test]
async fn a_slow_sink_gets_each_event_once_while_its_segments_are_compacted_under_it() {
    let broker = Broker::start(|count, _| if count < 3 { Reply::Take } else { Reply::OverQuota });
    let (bench, alarms) = (Bench::new(), format!("{}#verdicts=counterfeit", broker.url));
    let least = "max_size = '1MiB'";
    let delivery = bench.open_with(least, least, &[&alarms, "out.jsonl"]);
    delivery.submit(mostly_genuine(0..12_000)).await;
    assert!(finish(&delivery).await.losses().is_empty(), "{}", notices(&delivery));
    assert_eq!(broker.taken(), Vec::from_iter((0..12_000).step_by(100)));
    assert_eq!(numbers(&bench.read("out.jsonl")), Vec::from_iter(0..12_000));
}

#[tokio::test]
async fn a_cursor_that_cannot_be_saved_repeats_nothing() {
    let bench = Bench::new();
    let delivery = bench.open(&["out.jsonl#name=a"]);
    let mut notices = delivery.notices();
    std::fs::remove_file(bench.path("outbox/a.cursor")).unwrap();
    std::fs::create_dir(bench.path("outbox/a.cursor")).unwrap();
    delivery.submit(events(0..2)).await;
    assert!(notices.recv().await.unwrap().message.contains("cannot save its cursor"));
    delivery.submit(events(2..3)).await;
    finish(&delivery).await;
    assert_eq!(numbers(&bench.read("out.jsonl")), [0, 1, 2]);
}

#[tokio::test]
async fn a_repository_that_is_too_busy_to_tell_of_a_job_is_asked_again_and_sent_nothing_twice() {
    let (Some(web), bench) = (Web::start(), Bench::new()) else { return };
    let status = bench.deliver(&[&format!("epcis+{}/busy", web.url())], &events(0..3)).await;
    assert!(status.sinks[0].failures >= 10, "{status:?}");
    assert_eq!((web.received("posted").lines().count(), status.sinks[0].delivered), (3, 3));
}

#[tokio::test]
async fn a_webhook_whose_answer_never_ends_is_sent_nothing_twice() {
    let (Some(web), bench) = (Web::start(), Bench::new()) else { return };
    let sink = format!("{}/endless#secret_file={}", web.url(), web.path("secret").display());
    let status = bench.deliver(&[&sink], &events(0..2)).await;
    assert_eq!((numbers(&web.received("hook")), status.sinks[0].failures), (vec![0, 1], 0));
}
