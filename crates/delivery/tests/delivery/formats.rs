//! The committed samples must open for good.
//!
//! That of format 1 has events 0 to 11 in two segments, the first with an index, and a sink `sample`
//! that has had the first three.
//!
//! That of format 2 had events 0 to 23, and is compacted to the counterfeits: 2, 8, 14 and 20. Its sink
//! `sample` has had 2 and, out of turn, 14.

use std::path::Path;

use crate::support::*;

fn sample(format: u8) -> Bench {
    let bench = Bench::new();
    let sample =
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/samples/outbox-{format}"));
    copy_files(&sample, &bench.path("outbox"));
    bench
}

#[tokio::test]
async fn format_1s_cursor_and_each_verdicts_code_are_understood() {
    let verdicts = ["genuine", "identified", "counterfeit", "unknown", "revoked", "inconclusive"];
    for (verdict, first) in verdicts.into_iter().zip(0..) {
        let bench = sample(1);
        bench.deliver(&[&format!("out.jsonl#name=sample&verdicts={verdict}")], &[]).await;
        let expected = [first, first + 6].into_iter().filter(|number| *number >= 3);
        assert_eq!(numbers(&bench.read("out.jsonl")), Vec::from_iter(expected));
        assert_eq!(bench.read("outbox/format"), "tagvouch outbox 2\n");
    }
}

#[tokio::test]
async fn format_1s_history_is_found_and_indexed_anew() {
    let bench = sample(1);
    let find = |serial| bench.history(serial, 9, None);
    for serial in 0..12 {
        assert_eq!(numbers_of(&find(serial).events), [serial]);
    }
    bench.deliver(&["out.jsonl#name=sample"], &[]).await;
    // Without an index the segment would be read, and this would show.
    flip(&files(&bench.path("outbox"), ".events")[0], 100);
    assert!(find(12).damaged.is_empty());
}

#[tokio::test]
async fn format_2s_gaps_and_events_settled_out_of_turn_are_understood() {
    let bench = sample(2);
    let status = bench.deliver(&["out.jsonl#name=sample"], &events(24..25)).await;
    assert_eq!((numbers(&bench.read("out.jsonl")), status.lost), (vec![8, 20, 24], 0));
}
