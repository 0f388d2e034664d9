//! Cards that prove a key, through the binary.

use serde_json::Value;
use tagvouch_testkit::wiretap::Wiretap;

use crate::card::{TAP, TAP_KEY};
use crate::promises::keep_fields_of;
use crate::support::{Home, Outcome, Process, eventually};

pub(crate) const UID: &str = "04010203040506";
const KINDS: [&str; 4] = ["ntag424", "desfire-ev3", "ultralight-c", "ultralight-aes"];
const WITH_LINK: &str = "provision --url https://example.com/t --label Bottle --yes";

pub(crate) fn with_badge(kind: &str) -> Home {
    let home = Home::with_site();
    home.run(&format!("card new badge.json --type {kind} --uid {UID}")).ok();
    home
}

pub(crate) fn on_badge(home: &Home, arguments: &str) -> Outcome {
    home.run(&format!("card {arguments} --reader virtual:badge.json"))
}

fn verdict(home: &Home, arguments: &str) -> String {
    home.run(&format!("card {arguments} --json")).ok().distinct("verdict").concat()
}

fn put(home: &Home, file: &str, value: &str) -> Outcome {
    home.write("value", value);
    let mut command = home.command(&format!("card put door --reader virtual:{file}"));
    Process::start(command.stdin(std::fs::File::open(home.path("value")).unwrap())).wait()
}

#[test]
fn a_badge_is_genuine_and_no_copy_of_it_is_whoever_comes_first() {
    for kind in KINDS {
        let home = with_badge(kind);
        put(&home, "badge.json", "sealed before").ok();
        on_badge(&home, "provision").fails_with("add --yes");
        assert_eq!(verdict(&home, "verify --reader virtual:badge.json"), "unknown");
        on_badge(&home, "provision --label Twelve --yes").ok();
        assert_eq!(on_badge(&home, "get door").ok().stdout.trim(), "sealed before");
        put(&home, "badge.json", "4").ok();
        on_badge(&home, "dump copy.json").ok();
        home.run(&format!("card new classic.bin --uid {UID}")).ok();
        home.run(&format!("card new ntag.bin --type ntag215 --uid {UID}")).ok();
        for copy in ["copy.json", "classic.bin", "ntag.bin"] {
            assert_eq!(
                verdict(&home, &format!("verify --advance --reader virtual:{copy}")),
                "counterfeit"
            );
            put(&home, copy, "9").fails_with("error");
            for job in ["provision", "reset"] {
                home.run(&format!("card {job} --yes --reader virtual:{copy}"))
                    .fails_with("it is a copy");
            }
        }
        let verified = on_badge(&home, "verify --strict --json").ok();
        assert_eq!(
            [verified.distinct("verdict"), verified.distinct("label")],
            [["genuine"], ["Twelve"]]
        );
        assert_eq!(on_badge(&home, "get door").ok().stdout.trim(), "4");
        home.run(&format!("registry revoke {UID}")).ok();
        assert_eq!(verdict(&home, "verify --reader virtual:badge.json"), "revoked");
    }
}

#[test]
fn a_badge_that_leaves_is_inconclusive() {
    for kind in KINDS {
        let home = with_badge(kind);
        on_badge(&home, "provision --yes").ok();
        for apdu in 1..=4 {
            let pulled = format!("verify --pull-at {apdu} --reader virtual:badge.json");
            assert_eq!(verdict(&home, &pulled), "inconclusive", "{kind} at {apdu}");
        }
    }
}

#[test]
fn a_tap_passes_once_and_not_after_the_tag_has_been_reset_and_issued_again() {
    let home = with_badge("ntag424");
    on_badge(&home, &format!("{WITH_LINK} --pull-at 20:new")).fails_with("taken away");
    on_badge(&home, WITH_LINK).ok();
    let tap = || format!("sun {}", on_badge(&home, "tap").ok().stdout);
    let [first, collected] = [tap(), tap()];
    assert_eq!([verdict(&home, &first), verdict(&home, &first)], ["identified", "counterfeit"]);
    on_badge(&home, "provision --url https://example.org/ --yes").fails_with("`card reset`");

    on_badge(&home, "reset").fails_with("add --yes");
    on_badge(&home, "reset --yes --pull-at 18").fails_with("taken away");
    assert_eq!(verdict(&home, "verify --reader virtual:badge.json"), "inconclusive");
    on_badge(&home, WITH_LINK).fails_with("run `card reset` again");
    on_badge(&home, "reset --yes").ok();
    assert_eq!(
        [verdict(&home, "verify --reader virtual:badge.json"), verdict(&home, &collected)],
        ["unknown"; 2]
    );
    assert_eq!(home.run("registry list --json").ok().distinct("status"), ["reset"]);
    assert!(home.run("audit --json").ok().distinct("action").contains(&"card-reset".into()));

    on_badge(&home, &format!("{WITH_LINK} --lrp --random-uid")).ok();
    assert_eq!([verdict(&home, &collected), verdict(&home, &tap())], ["counterfeit", "identified"]);
    assert_eq!(verdict(&home, "verify --reader virtual:badge.json"), "genuine");
    home.run("init other").ok();
    assert_eq!(verdict(&home, "verify --reader virtual:badge.json --site other"), "unknown");
}

#[test]
fn a_card_that_was_reset_starts_afresh() {
    let home = with_badge("ntag424");
    for line in [WITH_LINK, "reset --yes", "provision --yes"] {
        on_badge(&home, line).ok();
    }
    assert_eq!(on_badge(&home, "verify --json").ok().json()[0]["label"], Value::Null);

    home.run("card new other.json --type ntag424 --uid 041E3C8A2D6B80").ok();
    for job in ["provision", "reset"] {
        home.run(&format!("card {job} --yes --reader virtual:other.json")).ok();
    }
    home.write("key", TAP_KEY);
    assert_eq!(verdict(&home, &format!("sun {TAP} --enroll --file-key-file key")), "identified");
}

#[test]
fn a_dump_brings_the_message_back() {
    for kind in ["ntag424", "desfire-ev3"] {
        let home = with_badge(kind);
        for line in
            ["provision --yes", "ndef write --url https://example.com/a", "dump backup.json"]
        {
            on_badge(&home, line).ok();
        }
        on_badge(&home, "ndef write --url https://example.com/b").ok();
        on_badge(&home, "dump backup.json").fails_with("a different dump");
        on_badge(&home, "restore backup.json").fails_with("replace the NDEF message");
        on_badge(&home, "restore backup.json --yes").ok();
        assert_eq!(on_badge(&home, "tap").ok().stdout.trim(), "https://example.com/a");
    }
}

#[test]
fn a_dump_that_has_served_as_a_card_still_restores_the_records() {
    for kind in KINDS {
        let home = with_badge(kind);
        on_badge(&home, "provision --yes").ok();
        put(&home, "badge.json", "4").ok();
        on_badge(&home, "dump copy.json").ok();
        assert_eq!(verdict(&home, "verify --reader virtual:copy.json"), "counterfeit");
        on_badge(&home, "restore copy.json --yes").ok();
        assert_eq!(on_badge(&home, "get door").ok().stdout.trim(), "4", "{kind}");
    }
}

#[test]
fn an_export_of_keys_lets_another_site_verify_the_badge() {
    let home = with_badge("desfire-ev1");
    on_badge(&home, "provision --yes").ok();
    put(&home, "badge.json", "4").ok();
    for line in ["registry export --keys keys.csv", "init other", "enroll keys.csv --site other"] {
        home.run(line).ok();
    }
    assert_eq!(verdict(&home, "verify --reader virtual:badge.json --site other"), "genuine");
    assert_eq!(on_badge(&home, "get door --site other").ok().stdout.trim(), "4");
    home.run(&format!("card new blank.json --type desfire-ev1 --uid {UID}")).ok();
    home.run("card provision --yes --site other --reader virtual:blank.json")
        .fails_with("it is a copy");
}

#[test]
fn a_count_does_one_card_after_another_and_passes_over_those_that_it_cannot() {
    let home = Home::with_site();
    let mut line =
        home.spawn("card provision --count 2 --label Badge-# --yes --reader virtual:desk.json");
    let mut present = |file: &str, news: &str| {
        std::fs::rename(home.path(file), home.path("desk.json")).unwrap();
        line.stderr.until(news);
        std::fs::copy(home.path("desk.json"), home.path(file)).unwrap();
    };
    for (file, kind) in
        [("a.json", "ntag424"), ("b.json", "classic-1k"), ("c.json", "ultralight-c")]
    {
        home.run(&format!("card new {file} --type {kind}")).ok();
    }
    present("a.json", "(1 of 2)");
    present("b.json", "cannot prove a key");
    present("a.json", "provisioned already (1 of 2)");
    present("c.json", "(2 of 2)");
    line.wait().ok();
    home.run("card new d.json --type desfire-ev2").ok();
    home.run("card provision --count 1 --label Badge-# --yes --reader virtual:d.json").ok();
    let labels = home.run("registry list --json").ok().distinct("label");
    assert_eq!(labels, ["Badge-1", "Badge-2", "Badge-3"]);
}

#[test]
fn a_verdict_has_its_trace_and_cost_and_the_released_fields_stay() {
    let home = with_badge("ntag424");
    let lines = [
        "ndef write --url tel:1 --text a",
        "ndef read",
        "provision --yes",
        "verify --trace --cost",
        "info",
    ];
    on_badge(&home, lines[0]).ok();
    let outputs = lines[1..]
        .iter()
        .map(|line| (*line, on_badge(&home, &format!("{line} --json")).ok().json()));
    let outputs = Vec::from_iter(outputs);
    let Value::Object(verified) = &outputs[2].1[0] else { panic!() };
    assert_eq!(verified["trace"]["exchanges"].as_array().unwrap().len(), 3);
    let log = on_badge(&home, "verify --log").ok().stderr;
    let times = log
        .lines()
        .filter_map(|line| line.strip_suffix(" ms)")?.rsplit(' ').next()?.parse::<f64>().ok());
    // The selection of the card comes before the first APDU.
    assert!((verified["cost"]["full_ms"].as_f64().unwrap() - 3.5 - times.sum::<f64>()).abs() < 0.2);
    keep_fields_of("json-provisioned-cards", outputs);
}

#[test]
fn a_badges_verdict_reaches_a_rule_a_sink_and_the_history() {
    let home = with_badge("desfire-ev3");
    on_badge(&home, "provision --yes").ok();
    on_badge(&home, "dump copy.json").ok();
    let door = home.emulate_text("");
    let readers = format!(
        "[[reader]]\nname = 'desk'\naddress = 'pcsc:virtual:desk.json'\n[[reader]]\nname = 'door'\naddress = '{}'\n\
         [[sink]]\nurl = 'events.jsonl'\n[[rule]]\nreaders = ['desk']\nverdicts = ['genuine']\ngpo = 2\n",
        door.address
    );
    home.write("serve.toml", &readers);
    home.run("serve serve.toml --check").fails_with("has no outputs");
    let wire = Wiretap::start(&door.address);
    home.write("serve.toml", readers.replace(&door.address, &wire.address) + "wired_to = 'door'\n");
    let mut service = home.spawn("serve serve.toml");
    service.stderr.until("reader=\"door\"");
    let events = || std::fs::read_to_string(home.path("events.jsonl")).unwrap_or_default();
    for (file, verdict) in [("copy.json", "counterfeit"), ("badge.json", "genuine")] {
        assert_eq!(wire.lamps(), "");
        std::fs::rename(home.path(file), home.path("desk.json")).unwrap();
        eventually(|| events().contains(verdict));
        std::fs::remove_file(home.path("desk.json")).unwrap();
        // A copy has the same UID, so the reader must be seen empty in between.
        std::thread::sleep(std::time::Duration::from_secs(1));
    }
    eventually(|| wire.lamps().starts_with("+2"));
    service.interrupt().ok();
    let history = home.run(&format!("history {UID} --json")).ok();
    assert_eq!(history.distinct("verdict"), ["counterfeit", "genuine"]);
    assert_eq!(history.distinct("reader"), ["desk"]);
    assert_eq!(events().lines().count(), 2);
}
