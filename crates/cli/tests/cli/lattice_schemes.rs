//! Private identification with lattices, through the gateway.

use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::schemes::verify_builtin;
use crate::support::Home;

const EPC: &str = "3034257BF7194E4000000701";

/// Verifies one ring-LWE tag, and gives its event and the warnings. The reader is on a socket, and
/// so counts as real.
fn verify_ring_tag(home: &Home, more: &str) -> (Value, String) {
    let reader = home.emulate_text(&ring_scenario(more));
    first_verdict(home, &reader.address)
}

fn ring_scenario(more: &str) -> String {
    format!("reader.personality = 'fx'\n[[tag]]\nepc = '{EPC}'\nscheme = 'ring-lwe'\n{more}")
}

fn first_verdict(home: &Home, reader: &str) -> (Value, String) {
    let mut process = home.spawn(&format!("verify {reader} --json"));
    let line = process.stdout.until("verdict");
    (line.parse().unwrap(), process.interrupt().ok().stderr)
}

fn site_with_ring_tag() -> Home {
    let home = Home::with_site();
    home.write("tags.csv", format!("epc,scheme\n{EPC},Ring LWE\n"));
    home.run("enroll tags.csv").ok();
    home
}

#[test]
fn the_builtin_scenario_gets_its_verdicts_over_both_carriers_with_the_cores_cost() {
    let home = Home::with_site();
    home.run("enroll virtual:lattice").ok();
    for carrier in ["zebra", "mailbox"] {
        let arguments = format!("virtual:lattice --carrier {carrier} --cost");
        let events = verify_builtin(&home, "lattice", &arguments);
        let cost = &events["Ring-LWE"]["cost"];
        assert_eq!(cost["cycles"], 328_320);
        assert_eq!(cost["terms"]["tag_compute"]["ms"], 410.4);
        let weak = events["The paper's Protocol 2"]["reason"].as_str().unwrap();
        assert!(weak.contains("can be broken"), "{weak}");
    }
}

#[test]
fn a_tag_with_an_older_key_is_identified_until_that_is_retired() {
    let home = site_with_ring_tag();
    home.run("lattice key export ring-lwe first.hex").ok();
    home.run("lattice key rotate ring-lwe").ok();
    home.run("lattice key export ring-lwe second.hex").ok();
    home.run("lattice key export ring-lwe again.hex --number 1").ok();
    let [first, second, again] = ["first", "second", "again"]
        .map(|name| std::fs::read_to_string(home.path(&format!("{name}.hex"))).unwrap());
    assert!(first == again && first != second && first.lines().count() == 1024);
    assert_eq!(verify_ring_tag(&home, "key_pair = 1").0["epc"], EPC);

    home.run("lattice key retire ring-lwe 1").ok();
    assert_eq!(verify_ring_tag(&home, "key_pair = 1").0["verdict"], "unknown");
    assert_eq!(verify_ring_tag(&home, "").0["verdict"], "identified");
    home.run("lattice key export ring-lwe old.hex --number 1").fails_with("is retired");
    home.run("lattice key export ring-lwe first.hex").fails_with("cannot create");
    home.run("lattice key retire ring-lwe 3").is_bad_usage("the newest is 2");
}

#[test]
fn failures_add_up_over_restarts_until_the_alarm_and_the_rotation() {
    let home = site_with_ring_tag();
    home.run("lattice key budget ring-lwe 2").ok();
    for warning in ["has used 1 of its budget of 2", "has spent its failure budget"] {
        let (event, warnings) = verify_ring_tag(&home, "behaviour = 'tamper'");
        assert!(event["verdict"] == "unknown" && warnings.contains(warning), "{event} {warnings}");
    }
    let pairs = home.run("lattice key list --json").ok().json();
    assert_eq!([&pairs[0]["status"], &pairs[1]["status"]], ["spent", "current"]);
    let (event, warnings) = verify_ring_tag(&home, "key_pair = 1");
    assert!(
        event["verdict"] == "inconclusive" && warnings.contains("has spent"),
        "{event} {warnings}"
    );
    assert!(event["reason"].as_str().unwrap().contains("spent"), "{event}");
    let reinstated = home.run("lattice key reinstate ring-lwe 1").ok();
    assert!(reinstated.stderr.contains("only a higher `budget`"));
}

#[test]
fn a_virtual_reader_spends_none_of_the_sites_budget() {
    let home = site_with_ring_tag();
    home.run("lattice key budget ring-lwe 1").ok();
    let before = home.run("lattice key list --json").ok().stdout;
    home.write("ring.toml", ring_scenario("behaviour = 'tamper'"));
    assert_eq!(first_verdict(&home, "virtual:ring.toml").0["simulated"], true);
    assert_eq!(home.run("lattice key list --json").ok().stdout, before);
}

#[test]
fn a_rom_image_is_packed_if_its_name_says_so() {
    let home = Home::with_site();
    for (file, flag, bytes) in [
        ("a.bin", "", 1280),
        ("b.BIN", "", 1280),
        ("c.bin", "--format hex", 4096),
        ("d.mem", "", 4096),
    ] {
        home.run(format!("lattice key export ring-lwe {file} {flag}").trim_end()).ok();
        assert_eq!(home.path(file).metadata().unwrap().len(), bytes, "{file}");
    }
}

#[test]
fn personalisation_gives_each_tags_words_in_a_private_file() {
    let home = site_with_ring_tag();
    home.run("lattice key personalise ring-lwe memories.csv").ok();
    let text = std::fs::read_to_string(home.path("memories.csv")).unwrap();
    let bits = text.lines().nth(1).unwrap().strip_prefix(&format!("{EPC},1,")).unwrap();
    let message = u128::from_str_radix(&bits.replace(' ', ""), 2).unwrap();
    assert_eq!(format!("{:024X}", message >> 32), EPC);
    assert_eq!(home.path("memories.csv").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn what_a_lattice_scheme_cannot_take_is_refused_with_its_cause() {
    let home = Home::with_site();
    for (row, cause) in [
        ("30341111,ring-lwe".into(), "EPC has 24 hex digits"),
        (format!("{EPC},lwe-n152-m1005-l12-t16-r2-q1021-d1.013"), "would name the wrong tag"),
    ] {
        home.write("tags.csv", format!("epc,scheme\n{row}\n"));
        home.run("enroll tags.csv").fails_with(cause);
    }
    for name in ["aes-tam1", "ring"] {
        let other = home.run(&format!("lattice key rotate {name}"));
        assert!(other.status == Some(2) && other.stderr.contains("only the lattice schemes"));
    }
    home.run("lattice key budget ml-kem-512 5").is_bad_usage("has no failure budget");
    home.run("cost --scheme ring-lwe --engine avr").is_bad_usage("no firmware for lattice");
}
