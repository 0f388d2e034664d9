//! From a blank to a verdict: `tag encode`, and `tag provision` on each kind of chip.

use std::collections::BTreeSet;
use std::thread;

use itertools::Itertools;
use serde_json::{Value, json};
use tagvouch_testkit::postgres::Postgres;
use tagvouch_testkit::wiretap::Wiretap;
use tagvouch_text::hex;

use crate::promises::keep_fields_of;
use crate::support::{Emulator, Home, Outcome};

const PRODUCT: &str = "--gtin 80614141123458 --prefix-length 7 --yes --json";
const STATIONS: u32 = 6;
const BLANK: &str = "E28011910000000000000001";

/// GS1's own example is serial 6789 of this product: 3074257BF7194E4000001A85 with filter 3.
fn epc(serial: u32) -> String {
    format!("3034257BF7194E40{serial:08X}")
}

fn field(home: &Home, name: &str, tags: &str) -> Emulator {
    home.write(name, format!("[reader]\npersonality = 'fx'\nantennas = [1]\n{tags}"));
    home.emulate(name)
}

fn encode(reader: &str, flags: &str) -> String {
    format!("tag encode {reader} {PRODUCT} {flags}")
}

fn verdict(home: &Home, reader: &Emulator, epc: &str) -> Value {
    let mut verify = home.spawn(&format!("verify {} --json", reader.address));
    let line: Value = verify.stdout.until(epc).parse().unwrap();
    verify.interrupt().ok();
    line["verdict"].clone()
}

fn read(home: &Home, reader: &Emulator, epc: &str, flags: &str) -> Outcome {
    home.run(&format!("tag read {} --epc {epc} {flags}", reader.address))
}

fn enrolled(home: &Home) -> Vec<Value> {
    home.run("registry list --json").ok().json()
}

#[test]
fn blanks_get_serials_and_lamps_and_their_neighbours_are_left_alone() {
    let home = Home::with_site();
    let (ours, theirs) = ("ABCD00000001", "3066C4409047E140075BCD15");
    home.write("tags.csv", format!("epc\n{ours}\n{}\n", epc(41)));
    home.run("enroll tags.csv").ok();
    let blank = |chip, number: u32| {
        let (from, to) = (2 * number + 1, 2 * number + 3);
        format!(
            "[[tag]]\nchip = '{chip}'\nepc = 'E20{number}'\narrive = '{from}.3s'\ndepart = {to}\n"
        )
    };
    let standing =
        [ours, theirs].map(|epc| format!("[[tag]]\nchip = 'ucode-dna'\nepc = '{epc}'\n"));
    let passing = [blank("ucode-dna", 0), blank("m730", 1), blank("ucode-dna", 2)];
    let reader = field(&home, "line.toml", &(standing.concat() + &passing.concat()));
    let tap = Wiretap::start(&reader.address);
    let flags = "--scheme aes-tam1 --count 2 --pass-gpo 1 --reject-gpo 2 --label Pump --timeout 1s";
    let outcome = home.run(&encode(&tap.address, flags)).ok();

    let lines = outcome.json();
    let results = Vec::from_iter(lines.iter().map(|it| json!([it["result"], it["epc"]])));
    assert_eq!(json!(results), json!([["done", epc(42)], ["rejected", "E201"], ["done", epc(43)]]));
    assert!(lines[1]["reason"].as_str().unwrap().contains("Impinj M730"), "{lines:?}");
    assert_eq!(tap.lamps(), "+1 -1 +2 -2 +1 -1");
    assert!(outcome.stderr.contains(&format!("{theirs} is left alone")), "{outcome:?}");
    for neighbour in [ours, theirs] {
        let passwords = read(&home, &reader, neighbour, "--bank reserved").ok();
        assert_eq!(passwords.stdout.trim(), "0".repeat(16));
    }
    let new = enrolled(&home).into_iter().filter(|tag| tag["label"] == "Pump").collect_vec();
    assert_eq!([&new[0]["tid"], &new[1]["tid"]], [&lines[0]["tid"], &lines[2]["tid"]]);
    keep_fields_of("json-encoding", [("tag encode", lines)]);
}

#[test]
fn a_slip_in_the_product_is_refused() {
    let home = Home::with_site();
    home.write("tags.csv", format!("epc\n{}\n", epc(1)));
    home.run("enroll tags.csv").ok();
    let slips = [
        ("80614141123458 --prefix-length 8", "a company prefix of 7 digits"),
        ("8061414112345 --prefix-length 7", "13 digits"),
        ("8061414112345O --prefix-length 7", "8, 12, 13 or 14 digits"),
    ];
    for (product, message) in slips {
        let command = format!("tag encode virtual:line --scheme tid --count 1 --gtin {product}");
        home.run(&command).is_bad_usage(message);
    }
}

#[test]
fn two_blanks_together_are_refused_and_neither_is_touched() {
    let home = Home::with_site();
    let twin =
        |serial| format!("[[tag]]\nchip = 'm730'\ntid = 'E2801191200000000000000{serial}'\n");
    let reader = field(&home, "twins.toml", &(twin(1) + &twin(2)));
    let refused = home.run(&encode(&reader.address, "--scheme tid --count 1 --timeout 5s"));
    refused.fails_with("E28011912000000000000002");
    assert_eq!(enrolled(&home), [] as [Value; 0]);
    let seen = home.run(&format!("tag identify {} --json", reader.address)).ok();
    assert_eq!((seen.json().len(), seen.distinct("epc")), (2, vec![BLANK.into()]));
}

/// Pulls a blank away at its `cut`th command, kills the line, and has another finish the tag.
/// Says whether the line noticed the cut.
fn survives_cut(home: &Home, scheme: &str, (chip, model): (&str, &str), cut: u32) -> bool {
    let tid = format!("{model}2000{cut:012X}");
    let tag = format!("[[tag]]\nchip = '{chip}'\ntid = '{tid}'\ncut_after = {cut}\n");
    let reader = field(home, &format!("{cut}.toml"), &tag);
    let command = encode(&reader.address, &format!("--scheme {scheme} --count 1"));
    let mut line = home.spawn(&command);
    let news = line.stderr.until_line(|line| line.contains("returns") || line.contains(" done, "));
    drop(line);
    let shown = home.run(&format!("tag identify {} -d 800ms --json", reader.address)).ok();
    // Half an EPC must never be another item's, such as the product's start before the blank's 1.
    assert!(cut <= STATIONS || !shown.stdout.contains(&epc(1)), "cut {cut}: {shown:?}");
    let entry = || enrolled(home).into_iter().find(|tag| tag["tid"] == *tid);
    if entry().is_none() {
        home.run(&format!("{command} --timeout 2s")).ok();
    }
    let entry = entry().unwrap();
    let (epc, best) = (entry["epc"].as_str().unwrap(), ["identified", "genuine"]);
    assert_eq!(verdict(home, &reader, epc), best[usize::from(scheme == "aes-tam1")], "cut {cut}");
    read(home, &reader, epc, "--bank reserved").fails_with("reserved");
    read(home, &reader, epc, "--bank reserved --site-passwords").ok();
    news.contains("returns")
}

/// Six stations share the site, and go on until the cuts come after a tag's last command.
fn survives_every_cut(scheme: &str, chip: (&str, &str), least_steps: u32) {
    let (home, mut cuts) = (&Home::with_site(), 0);
    loop {
        let noticed = thread::scope(|scope| {
            let station = |cut| scope.spawn(move || survives_cut(home, scheme, chip, cut));
            let stations = (cuts + 1..=cuts + STATIONS).map(station).collect_vec();
            stations.into_iter().map(|station| station.join().unwrap()).collect_vec()
        });
        cuts += STATIONS;
        // On a busy machine a tag can seem to leave that was only slow.
        if cuts > least_steps && (!noticed.contains(&true) || cuts > 2 * least_steps) {
            break;
        }
    }
    let epcs = enrolled(home).into_iter().map(|tag| tag["epc"].clone()).collect_vec();
    assert_eq!(epcs, (1..=cuts).map(epc).collect_vec());
}

#[test]
fn an_aes_tag_survives_a_cut_at_every_step() {
    survives_every_cut("aes-tam1", ("ucode-dna", "E2C06892"), 30);
}

#[test]
fn a_mac_tag_survives_a_cut_at_every_step() {
    survives_every_cut("tid-mac", ("monza-4qt", "E2801105"), 24);
}

#[test]
fn a_tag_with_one_password_survives_a_cut_at_every_step() {
    survives_every_cut("tid", ("m730", "E2801191"), 18);
}

#[test]
fn a_tag_that_returns_to_the_same_line_has_one_result() {
    let home = Home::with_site();
    let reader = field(&home, "cut.toml", "[[tag]]\nchip = 'ucode-dna'\ncut_after = 15\n");
    let outcome = home.run(&encode(&reader.address, "--scheme aes-tam1 --count 1")).ok();
    assert!(outcome.stderr.contains("1 of 1 done, 0 rejected"), "{outcome:?}");
    assert_eq!((outcome.json().len(), verdict(&home, &reader, &epc(1))), (1, json!("genuine")));
}

#[test]
fn stations_on_postgresql_never_share_a_serial() {
    let Some(postgres) = Postgres::shared() else { return };
    let home = Home::new();
    home.run(&format!("init --registry {}", postgres.url(&postgres.new_database()))).ok();
    let readers = [1, 2, 3].map(|station| {
        let tags = format!(
            "[[tag]]\nchip = 'ucode-8'\nepc = 'E20{station}0000'\ncount = 60\n\
             depart = '700ms'\nstagger = '800ms'\n"
        );
        field(&home, &format!("{station}.toml"), &tags)
    });
    let flags = "--scheme tid --count 3 --first-serial 500";
    let lines = readers.each_ref().map(|reader| home.spawn(&encode(&reader.address, flags)));
    let tags = lines.into_iter().flat_map(|line| line.wait().ok().json());
    let done = tags.filter(|tag| tag["result"] == "done");
    let epcs = BTreeSet::from_iter(done.map(|tag| tag["epc"].as_str().unwrap().to_owned()));
    assert!(epcs.len() == 9 && epcs.first() >= Some(&epc(500)), "{epcs:?}");
}

#[test]
fn a_key_is_never_sent_where_it_could_not_be_proven() {
    let home = Home::with_site();
    let provision = |reader: &Emulator, flags| {
        let target = format!("{} --epc {BLANK} --new-epc {}", reader.address, epc(1));
        home.run(&format!("tag provision {target} --scheme aes-tam1 {flags}"))
    };
    let blank = |chip| format!("[[tag]]\nchip = '{chip}'\nepc = '{BLANK}'\n");
    let speedway = format!("[reader]\npersonality = 'speedway'\n{}", blank("ucode-dna"));
    let refusals = [
        (home.emulate_text(&speedway), "--yes", "Authenticate"),
        (field(&home, "a.toml", &blank("ucode-dna-track")), "--yes", "UCODE DNA Track"),
        (field(&home, "b.toml", &blank("ucode-9")), "--yes", "UCODE 9"),
        (field(&home, "c.toml", &blank("ucode-dna")), "", "--yes"),
    ];
    for (reader, flags, reason) in refusals {
        let refused = provision(&reader, flags);
        assert!(refused.status != Some(0) && refused.stderr.contains(reason), "{refused:?}");
        read(&home, &reader, BLANK, "--bank tid").ok();
    }
    assert_eq!(enrolled(&home), [] as [Value; 0]);
}

/// The name is reserved, and the refusal comes before any look-up.
#[test]
fn a_key_crosses_a_plain_link_only_when_asked() {
    let refused =
        Home::with_site().run(&encode("llrp://reader.invalid", "--scheme aes-tam1 --count 1"));
    assert!(refused.status != Some(0) && refused.stderr.contains("--plain-keys"), "{refused:?}");
}

#[test]
fn a_recording_of_a_provisioning_lacks_the_key() {
    let home = Home::with_site();
    let reader =
        field(&home, "dna.toml", &format!("[[tag]]\nchip = 'ucode-dna'\nepc = '{BLANK}'\n"));
    let mut proxy = home.spawn(&format!(
        "proxy {} --listen llrp://127.0.0.1:0 --record link.pcapng",
        reader.address
    ));
    let target = format!("{} --epc {BLANK} --new-epc {}", proxy.address(), epc(7));
    home.run(&format!("tag provision {target} --scheme aes-tam1 --yes")).ok();
    proxy.interrupt();
    assert_eq!(verdict(&home, &reader, &epc(7)), "genuine");

    home.run("registry export --keys keys.csv").ok();
    let export = std::fs::read_to_string(home.path("keys.csv")).unwrap();
    let key = export.lines().last().unwrap().split(',').nth(4).unwrap();
    let recording = hex::encode(&std::fs::read(home.path("link.pcapng")).unwrap());
    assert!(key.len() == 32 && recording.contains(&epc(7)));
    assert!(!recording.contains(&key[..8]) && !recording.contains(&key[24..]));
}

#[test]
fn each_chip_gets_the_passwords_and_locks_that_it_can_hold() {
    let home = Home::with_site();
    let chips = [("m730", "", true), ("ucode-8", "", true), ("ucode-9", "", false)];
    let chips =
        chips.into_iter().chain([("monza-r6", "", false), ("ucode-9", "--permanent", true)]);
    for ((chip, flags, is_locked), serial) in chips.zip(1..) {
        let tag = format!("[[tag]]\nchip = '{chip}'\nepc = 'E20{serial}'\n");
        let (reader, epc) = (field(&home, "chip.toml", &tag), epc(serial));
        let done =
            home.run(&encode(&reader.address, &format!("--scheme tid --count 1 {flags}"))).ok();
        assert_eq!(done.json()[0]["locked"], is_locked, "{chip}");
        assert_eq!(verdict(&home, &reader, &epc), "identified");
        if is_locked && flags.is_empty() {
            let both = read(&home, &reader, &epc, "--bank reserved --site-passwords").ok().stdout;
            assert_eq!(both[..8] == both[8..16], chip == "m730");
        }
        let change = format!("tag set-epc {} --epc {epc} --new-epc ABCD", reader.address);
        assert_eq!(home.run(&change).status != Some(0), is_locked, "{chip}");
    }
}
