use serde_json::json;

use crate::promises::keep_fields_of;
use crate::support::{Emulator, Home, Outcome, PUMP, Process};

/// Neighbours that a careless mask would hit: one with more bits set, one that merely starts alike.
const TARGET: &str = "300000010002";
const NEIGHBOURS: [&str; 2] = ["3000FFFF0003", "3000000100020000"];

struct Bench {
    home: Home,
    reader: Emulator,
}

impl Bench {
    fn new(tags: &str) -> Self {
        let home = Home::with_site();
        Self { reader: home.emulate_text(tags), home }
    }

    fn among_neighbours(more: &str) -> Self {
        let entry = |epc| format!("[[tag]]\nepc = '{epc}'\n{more}\n");
        Self::new(&[NEIGHBOURS[0], NEIGHBOURS[1], TARGET].map(entry).concat())
    }

    fn tag(&self, verb: &str, epc: &str, flags: &str) -> Outcome {
        self.home.run(&format!("tag {verb} {} --epc {epc} {flags}", self.reader.address))
    }

    fn first_words(&self, epc: &str) -> String {
        self.tag("read", epc, "--words 2").ok().stdout.trim().into()
    }

    fn field(&self, count: usize) -> Vec<String> {
        let mut inventory = self.home.spawn(&format!("inventory --json {}", self.reader.address));
        (0..3).for_each(|_| inventory.until_distinct("epc", count));
        inventory.interrupt().ok().distinct("epc")
    }
}

#[test]
fn each_change_says_in_json_what_it_did() {
    let bench = Bench::among_neighbours("kill_password = '0000BEEF'");
    bench.home.write("kill.txt", "0000BEEF");
    let tid = bench.tag("read", TARGET, "--bank tid --words 6").ok().stdout.trim().to_owned();
    let [other, doomed] = NEIGHBOURS;
    let changes = [
        (
            "write",
            other,
            "--start 1 --data CAFE0001",
            json!({"epc": other, "bank": "user", "start": 1, "words": 2}),
        ),
        (
            "lock",
            other,
            "--fields user",
            json!({"epc": other, "fields": ["user"], "locked": true, "permanent": false}),
        ),
        ("set-epc", other, "--new-epc ABCD", json!({"epc": "ABCD"})),
        ("kill", doomed, "--kill-password-file kill.txt --yes", json!({"epc": doomed})),
        ("provision", TARGET, "--no-lock", json!({"epc": TARGET, "scheme": "tid-mac", "tid": tid})),
    ];
    let outputs = changes.map(|(verb, epc, flags, expected)| {
        let printed = bench.tag(verb, epc, &format!("{flags} --json")).ok().json();
        assert_eq!(printed, [expected]);
        (format!("tag {verb}"), printed)
    });
    keep_fields_of("json-tags", outputs.iter().map(|(command, rows)| (&**command, rows.clone())));
}

#[test]
fn a_write_and_a_kill_hit_the_named_tag_and_no_neighbour() {
    let bench = Bench::among_neighbours("kill_password = '0000BEEF'");
    let long = "CAFE".repeat(20);
    bench.tag("write", TARGET, &format!("--data {long}")).ok();
    assert_eq!(bench.tag("read", TARGET, "").ok().stdout.trim(), long + &"0000".repeat(12));
    assert_eq!(NEIGHBOURS.map(|epc| bench.first_words(epc)), ["00000000"; 2]);

    bench.home.write("kill.txt", "0000beef\r\n");
    bench.home.write("wrong.txt", "0000BEEE");
    bench.tag("kill", TARGET, "--kill-password-file kill.txt").fails_with("--yes");
    bench.tag("kill", TARGET, "--kill-password-file wrong.txt --yes").fails_with("password");
    bench.tag("kill", TARGET, "--kill-password-file kill.txt --yes").ok();
    assert_eq!(bench.field(2), [NEIGHBOURS[1], NEIGHBOURS[0]]);
    bench.tag("read", TARGET, "--timeout 300ms").fails_with("no tag with the EPC");
}

#[test]
fn the_epc_changes_to_any_length_that_fits_even_when_replies_are_lost() {
    let bench = Bench::among_neighbours("epc_words = 8\nlost_answers = 0.1");
    bench.tag("set-epc", TARGET, &format!("--new-epc {PUMP}")).ok();
    bench.tag("set-epc", PUMP, &format!("--new-epc {}", "1111".repeat(9))).fails_with("no room");
    bench.tag("set-epc", PUMP, "--new-epc ABCD").ok();
    assert_eq!(bench.field(3), [NEIGHBOURS[1], NEIGHBOURS[0], "ABCD"]);
}

#[test]
fn a_write_that_cannot_finish_does_not_start() {
    let bench = Bench::new("[[tag]]\nepc = 'ABCD'\nuser_words = 2");
    bench.tag("write", "ABCD", "--data 111122223333").fails_with("bank");
    bench.tag("write", "ABCD", "--data 11").is_bad_usage("whole words");
    bench.tag("write", "ABCD", "--bank epc --start 2 --data 1111").is_bad_usage("set-epc");
    assert_eq!(bench.first_words("ABCD"), "00000000");
}

#[test]
fn tags_that_share_an_epc_must_be_told_apart_by_tid() {
    let twin = |tid| format!("[[tag]]\nepc = 'ABCD'\ntid = 'E28011602000000000000{tid}'\n");
    let bench = Bench::new(&(twin("001") + &twin("002")));
    bench.tag("write", "ABCD", "--data 1111").fails_with("E28011602000000000000002");
    bench.tag("write", "ABCD", "--data 1111 --tid E28011602000000000000002").ok();
    let read = |tid| {
        bench
            .tag("read", "ABCD", &format!("--words 1 --json --tid E28011602000000000000{tid}"))
            .ok()
            .distinct("data")
    };
    assert_eq!([read("001"), read("002")].concat(), ["0000", "1111"]);
}

#[test]
fn a_lock_holds_against_those_without_the_password() {
    let bench = Bench::new("[[tag]]\nepc = 'ABCD'");
    assert!(bench.tag("lock", "ABCD", "--fields user").ok().stderr.contains("password is zero"));
    bench.tag("write", "ABCD", "--bank reserved --start 2 --data 12345678").ok();
    bench.tag("write", "ABCD", "--data 1111").fails_with("locked");
    bench.home.write("password", "12345678");
    bench.tag("write", "ABCD", "--data 1111 --password-file password").ok();
    bench
        .tag("lock", "ABCD", "--fields user --permanent --password-file password")
        .fails_with("--yes");
    bench.tag("lock", "ABCD", "--fields user --permanent --yes --password-file password").ok();
    bench.tag("write", "ABCD", "--data 2222 --password-file password").fails_with("locked");
}

#[test]
fn a_provisioned_tag_is_locked_enrolled_and_identified() {
    let bench = Bench::new(
        "[reader]\npersonality = 'speedway'\n[[tag]]\nepc = 'ABCD'\n[[tag]]\nepc = 'EEEE'\nuser_words = 0",
    );
    bench
        .tag("provision", "ABCD", &format!("--new-epc 1234 --label {}", "x".repeat(300)))
        .is_bad_usage("label");
    bench.tag("provision", "ABCD", &format!("--new-epc {PUMP} --label Pump")).ok();
    bench.tag("provision", PUMP, "").ok();
    bench.tag("provision", "EEEE", &format!("--new-epc {PUMP}")).fails_with("another chip");
    bench.tag("provision", "EEEE", "--new-epc FFFF").fails_with("lacks the 64 bits");
    bench.tag("write", PUMP, "--data 0000").fails_with("locked");
    bench.tag("write", PUMP, "--start 4 --data 0001 --site-passwords").ok();

    let mut verify = bench.home.spawn(&format!("verify {}", bench.reader.address));
    assert!(verify.stdout.until(PUMP).contains(&format!("identified    {PUMP}  Pump")));
    verify.interrupt().ok();
    assert_eq!(bench.field(2), [PUMP, "EEEE"]);
}

#[test]
fn ctrl_c_disarms_the_reader() {
    let mut bench = Bench::new("");
    let mut command = bench
        .home
        .command(&format!("tag kill {} --epc ABCD --yes --timeout 1m", bench.reader.address));
    let waiting = Process::start(command.env("TAGVOUCH_KILL_PASSWORD", "00000001"));
    bench.reader.process.stderr.until("is connected");
    // Any moment will do for the assertion; this one finds the spec in place.
    std::thread::sleep(std::time::Duration::from_millis(500));
    assert_ne!(waiting.interrupt().status, Some(0));
    let info = bench.home.run(&format!("reader info --json {}", bench.reader.address)).ok();
    assert_eq!(info.json()[0]["access_specs"], serde_json::json!([]));
}
