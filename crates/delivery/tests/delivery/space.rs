//! A full outbox and a full disk.

use std::process::Command;
use std::{env, fs};

use tagvouch_delivery::Delivery;
use tagvouch_model::Verification;

use crate::backlog::mostly_genuine;
use crate::support::*;

/// Each is 10 kB, so that few fill what there is.
fn bulky(numbers: std::ops::Range<u64>) -> Vec<Verification> {
    let mut events = events(numbers);
    events.iter_mut().for_each(|event| event.label = Some("x".repeat(10_000)));
    events
}

/// Offers more than fits, makes room, and checks that all but the dropped events arrive.
async fn overflow(
    delivery: &Delivery,
    make_room: impl FnOnce(),
    read: impl Fn() -> String,
) -> String {
    delivery.submit(bulky(0..2500)).await;
    let full = delivery.status();
    assert!(full.is_full && full.dropped > 0 && full.bytes < 3 << 20, "{full:?}");
    assert_eq!(full.accepted + full.queued + full.dropped, 2500);
    make_room();
    wait(delivery, |now| !now.is_full);
    delivery.submit(events(2500..2501)).await;
    let end = finish(delivery).await;
    assert_eq!(
        (end.accepted, end.dropped, end.sinks[0].lost),
        (2501 - full.dropped, full.dropped, 0)
    );
    assert_eq!(numbers(&read()), Vec::from_iter((0..end.accepted - 1).chain([2500])));
    let said = notices(delivery);
    assert!(said.contains("dropping events") && said.contains("has room again"), "{said}");
    said
}

#[tokio::test]
async fn with_drop_new_a_full_outbox_keeps_what_it_accepted_and_counts_the_rest() {
    let (bench, outbox) = (Bench::new(), "max_size = '1.5MiB'\nwhen_full = 'drop-new'");
    let delivery = bench.open_with(outbox, "max_size = '1MiB'", &[bench.broken_sink()]);
    let said = overflow(&delivery, || bench.mend(), || bench.read("share/late.jsonl")).await;
    assert!(said.contains("is full at 2.5 MiB"), "{said}");
}

/// A bench whose folder `name` is a disk of 2 MiB. The test runs again to get one, in a mount
/// namespace of its own, and its first run gets `None`.
fn small_disk(test: &str, name: &str) -> Option<Bench> {
    if env::var_os("TAGVOUCH_IN_NAMESPACE").is_none() {
        let mut again = tagvouch_testkit::program("unshare")?;
        again.args(["--map-root-user", "--mount"]).arg(env::current_exe().unwrap());
        let folder = tempfile::tempdir().unwrap();
        again.env("TAGVOUCH_IN_NAMESPACE", "1").env("TMPDIR", folder.path());
        let output = again.args(["--exact", test]).output().unwrap();
        let said = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap()).concat();
        assert!(said.contains("1 passed"), "{said}");
        return None;
    }
    let bench = Bench::new();
    fs::create_dir(bench.path(name)).unwrap();
    let mut mount = Command::new("mount");
    assert!(
        mount
            .args(["-t", "tmpfs", "-o", "size=2m", "tmpfs"])
            .arg(bench.path(name))
            .status()
            .unwrap()
            .success()
    );
    Some(bench)
}

#[tokio::test]
async fn a_full_disk_is_loud_and_mends_itself() {
    let Some(bench) = small_disk("space::a_full_disk_is_loud_and_mends_itself", "outbox") else {
        return;
    };
    let delivery = bench.open(&["out.jsonl"]);
    let filler = bench.path("outbox/filler");
    fs::write(&filler, vec![1; 2 << 20]).unwrap_err();
    let make_room = || fs::remove_file(&filler).unwrap();
    // The disk is smaller than the events, so the history has to give way too.
    let said = overflow(&delivery, make_room, || bench.read("out.jsonl")).await;
    assert!(said.contains("No space left") && said.contains("events from the history"), "{said}");
}

#[tokio::test]
async fn a_full_disk_gives_up_the_history_and_not_what_a_dead_sink_is_owed() {
    let test = "space::a_full_disk_gives_up_the_history_and_not_what_a_dead_sink_is_owed";
    let Some(bench) = small_disk(test, "outbox") else { return };
    let alarms = format!("{}&verdicts=counterfeit", bench.broken_sink());
    let delivery = bench.open(&[&alarms, "out.jsonl"]);
    failure(&delivery, 0);
    for end in (200..=6000).step_by(200) {
        delivery.submit(mostly_genuine(end - 200..end)).await;
        wait(&delivery, |now| now.sinks[1].delivered == end && now.bytes < 100_000);
    }
    bench.mend();
    assert!(finish(&delivery).await.losses().is_empty());
    assert_eq!(numbers(&bench.read("share/late.jsonl")), Vec::from_iter((0..6000).step_by(100)));
}

#[tokio::test]
async fn on_a_full_disk_a_dead_sink_gives_way_to_a_working_one() {
    let test = "space::on_a_full_disk_a_dead_sink_gives_way_to_a_working_one";
    let Some(bench) = small_disk(test, "outbox") else { return };
    let delivery = bench.open(&[bench.broken_sink(), "out.jsonl"]);
    failure(&delivery, 0);
    delivery.submit(mostly_genuine(0..4000)).await;
    wait(&delivery, |now| now.sinks[1].delivered == 4000);
    bench.mend();
    let lost = finish(&delivery).await.sinks[0].lost;
    assert_eq!(numbers(&bench.read("out.jsonl")), Vec::from_iter(0..4000));
    assert_eq!(numbers(&bench.read("share/late.jsonl")), Vec::from_iter(lost..4000));
}

#[tokio::test]
async fn a_sink_on_a_full_disk_leaves_no_half_line() {
    let Some(bench) = small_disk("space::a_sink_on_a_full_disk_leaves_no_half_line", "disk") else {
        return;
    };
    fs::write(bench.path("disk/filler"), vec![1; 1 << 20]).unwrap();
    let delivery = bench.open(&["disk/out.jsonl"]);
    delivery.submit(bulky(0..150)).await;
    assert!(failure(&delivery, 0).contains("No space left"));
    fs::remove_file(bench.path("disk/filler")).unwrap();
    finish(&delivery).await;
    assert_eq!(numbers(&bench.read("disk/out.jsonl")), Vec::from_iter(0..150));
}
