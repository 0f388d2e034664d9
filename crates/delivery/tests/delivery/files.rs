use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use crate::support::*;

/// The whole header in release 0.1.
const FIRST_COLUMNS: &str =
    "id,time,reader,antenna,rssi_dbm,epc,uri,label,scheme,verdict,reason,tid";

#[tokio::test]
async fn each_sink_gets_the_verdicts_that_it_asks_for_once_and_in_order() {
    let bench = Bench::new();
    let sinks = ["all.jsonl", "jsonl:new/bad.log#verdicts=counterfeit,Revoked"];
    bench.deliver(&sinks, &events(0..3000)).await;
    let status = bench.deliver(&sinks, &events(3000..3006)).await;
    assert_eq!((status.accepted, status.sinks[0].delivered, status.sinks[1].delivered), (6, 6, 2));
    assert_eq!(numbers(&bench.read("all.jsonl")), Vec::from_iter(0..3006));
    let bad = (0..3006).filter(|number| matches!(number % 6, 2 | 4));
    assert_eq!(numbers(&bench.read("new/bad.log")), Vec::from_iter(bad));
    let found = bench.history(0, 9, None);
    let first = serde_json::from_str(bench.read("all.jsonl").lines().next().unwrap()).unwrap();
    assert_eq!(found.events, [first]);
}

#[tokio::test]
async fn csv_has_one_header_and_no_formula() {
    let (bench, mut events) = (Bench::new(), events(0..2));
    events[1].label = Some("=HYPERLINK(\"x\");\n".into());
    events[1].simulated = true;
    bench.deliver(&["out.csv"], &events[..1]).await;
    bench.deliver(&["out.csv"], &events[1..]).await;
    let text = bench.read("out.csv");
    let [header, _, row] = text.lines().collect::<Vec<_>>()[..] else { panic!("{text}") };
    assert_eq!(header, format!("{FIRST_COLUMNS},simulated"));
    assert!(row.ends_with(r#","'=HYPERLINK(""x"");\n",,identified,as tested,,true"#), "{row}");
}

#[tokio::test]
async fn a_csv_file_with_fewer_columns_is_rotated_whole_and_not_added_to() {
    let (bench, old) = (Bench::new(), format!("{FIRST_COLUMNS}\n1,2,dock,,,3066,,,,genuine,ok,\n"));
    fs::write(bench.path("out.csv"), &old).unwrap();
    bench.deliver(&["out.csv"], &events(0..2)).await;
    let [rotated, current] = &files(bench.0.path(), ".csv")[..] else { panic!() };
    assert_eq!(fs::read_to_string(rotated).unwrap(), old);
    let text = fs::read_to_string(current).unwrap();
    assert_eq!(Vec::from_iter(text.lines().map(|line| line.split(',').count())), [13; 3]);
}

#[tokio::test]
async fn half_a_line_is_cut_off() {
    for (name, lines) in [("out.jsonl", 2), ("out.csv", 3)] {
        let bench = Bench::new();
        bench.deliver(&[name], &events(0..1)).await;
        let whole = bench.read(name);
        fs::write(bench.path(name), format!("{whole}{}", &whole.lines().last().unwrap()[..50]))
            .unwrap();
        bench.deliver(&[name], &events(1..2)).await;
        let text = bench.read(name);
        assert_eq!(
            (text.lines().count(), text.matches("00000000-0000-0000-0000-").count()),
            (lines, 2),
            "{text}"
        );
    }
}

#[tokio::test]
async fn files_rotate_by_size_and_only_the_sinks_own_are_pruned() {
    let bench = Bench::new();
    fs::write(bench.path("out-2025.jsonl"), "").unwrap();
    let delivery = bench.open(&["out.jsonl#rotate_size=1kB&keep=2", "out.csv#rotate_size=1kB"]);
    for end in [10, 20, 30, 40, 50] {
        delivery.submit(events(end - 10..end)).await;
        wait(&delivery, |now| now.sinks.iter().all(|sink| sink.delivered == end));
    }
    let read = |ending| {
        files(bench.0.path(), ending).into_iter().map(|it| fs::read_to_string(it).unwrap())
    };
    assert_eq!(numbers(&read(".jsonl").collect::<String>()), Vec::from_iter(20..50));
    assert!(bench.path("out-2025.jsonl").exists());
    let shapes = read(".csv").map(|text| (text.starts_with("id,"), text.lines().count()));
    assert_eq!(Vec::from_iter(shapes), [(true, 11); 5]);
}

#[tokio::test]
async fn yesterdays_file_is_named_for_its_last_write() {
    let (bench, sinks) = (Bench::new(), ["out.jsonl#rotate_every=1d"]);
    bench.deliver(&sinks, &events(0..1)).await;
    let then = SystemTime::UNIX_EPOCH + Duration::from_secs(946_684_800);
    File::options().write(true).open(bench.path("out.jsonl")).unwrap().set_modified(then).unwrap();
    bench.deliver(&sinks, &events(1..2)).await;
    assert_eq!(numbers(&bench.read("out-20000101T000000.000000Z.jsonl")), [0]);
    assert_eq!(numbers(&bench.read("out.jsonl")), [1]);
}

#[tokio::test]
async fn a_file_that_is_moved_away_is_started_again() {
    let bench = Bench::new();
    let delivery = bench.open(&["out.jsonl"]);
    delivery.submit(events(0..1)).await;
    wait(&delivery, |now| now.sinks[0].delivered == 1);
    fs::rename(bench.path("out.jsonl"), bench.path("taken")).unwrap();
    delivery.submit(events(1..2)).await;
    finish(&delivery).await;
    assert_eq!(numbers(&bench.read("out.jsonl")), [1]);
}

#[test]
fn a_file_of_something_else_is_left_alone() {
    let bench = Bench::new();
    fs::write(bench.path("tags.csv"), "epc,label\n3066,pump").unwrap();
    let error = bench.sinks(&["tags.csv"])[0].check().unwrap_err().to_string();
    assert!(
        error.ends_with("tags.csv: it holds something other than this sink's events"),
        "{error}"
    );
}
