//! Ordinary chips: naming them, enrolling what a reader sees, and the scheme `tid`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::promises::keep_fields_of;
use crate::support::Home;

const PERSONALITIES: [&str; 4] = ["standard", "speedway", "fx", "sargas"];

fn scenario(personality: &str, tags: &str) -> String {
    format!("tag = [{tags}]\n[reader]\npersonality = '{personality}'\n")
}

#[test]
fn identify_names_each_chip_and_what_this_reader_can_prove() {
    let home = Home::new();
    let tags = "{ epc = '0001', chip = 'ucode-dna' }, { epc = '0002', chip = 'm730' },
        { epc = '0003', chip = 'higgs-3' }, { epc = '0004', tid = 'E2001234' },
        { epc = '0005', tid = 'E28FF1232000000000000005' }";
    for (personality, aes) in [("fx", &["aes-tam1"][..]), ("speedway", &[])] {
        home.write("field.toml", scenario(personality, tags));
        let lines = home.run("tag identify virtual:field.toml -d 3s --json").ok().json();
        let named = Vec::from_iter(lines.iter().map(|it| json!([it["chip"], it["schemes"]])));
        let expected = json!([
            ["ucode-dna", ([aes, &["tid-mac", "tid"]].concat())],
            ["m730", ["tid"]],
            ["higgs-3", ["tid-mac", "tid"]],
            [null, []],
            [null, ["tid-mac", "tid"]],
        ]);
        assert_eq!(json!(named), expected, "{personality}");
        assert_eq!(lines[0]["note"].is_string(), aes.is_empty());
        keep_fields_of("json-chips", [("tag identify", lines)]);
    }
}

#[test]
fn what_any_reader_sees_is_enrolled_and_a_copied_epc_is_then_counterfeit() {
    let originals = "{ epc = 'AA01', chip = 'm730', count = 20 }, { epc = 'BB01', chip = 'ucode-9', count = 20 }";
    let doubtful = "{ epc = 'CC01', chip = 'm730' }, { epc = 'CC01', chip = 'ucode-8' },
        { epc = 'DD01', tid = 'E2001234' }";
    let copies = "{ epc = 'AA01', chip = 'm730', tid = 'E28011912000000000000BAD' },
        { epc = 'BB02', chip = 'ucode-9', tid = 'E28069952000000000000BAD' }";
    for personality in PERSONALITIES {
        let home = Home::with_site();
        let reader = home.emulate_text(&scenario(personality, &format!("{originals}, {doubtful}")));
        let enroll = format!("enroll {} --scheme tid --duration 3s --json", reader.address);
        let unconfirmed = home.run(&enroll);
        assert!(unconfirmed.status != Some(0) && unconfirmed.stderr.contains("--yes"));
        assert!(unconfirmed.stderr.contains("left out CC01, which 2 chips share"));
        let counts = home.run(&format!("{enroll} --yes")).ok().json().remove(0);
        let left_out = json!([counts["shared"], counts["without_serial"], counts["unread"]]);
        assert_eq!((&counts["added"], left_out), (&json!(40), json!([["CC01"], ["DD01"], []])));

        home.write("later.toml", scenario(personality, &format!("{originals}, {copies}")));
        let mut verdicts = BTreeMap::<_, Vec<_>>::new();
        for line in home.run("verify virtual:later.toml --duration 3s --json").ok().json() {
            let text = |field: &str| line[field].as_str().unwrap().to_owned();
            verdicts.entry(text("verdict")).or_default().push(text("epc"));
        }
        verdicts.values_mut().for_each(|epcs| epcs.sort());
        assert_eq!(verdicts["counterfeit"], ["AA01", "BB02"], "{personality}");
        assert_eq!((verdicts["identified"].len(), verdicts.len()), (40, 2), "{personality}");
    }
}

#[test]
fn enrolment_reads_on_while_new_tags_come() {
    let home = Home::with_site();
    let belt = "{ chip = 'm730', count = 32, stagger = '250ms' }";
    let reader = home.emulate_text(&scenario("speedway", belt));
    let counts = home.run(&format!("enroll {} --yes --json", reader.address)).ok().json();
    assert_eq!(counts[0]["added"], 32);
}

#[test]
fn a_tid_without_a_serial_is_refused_at_enrolment() {
    let home = Home::with_site();
    for tid in ["", "E2801191", "E280119120000000", "E20012340000000000000000"] {
        home.write("tags.csv", format!("epc,scheme,tid\nAA01,tid,{tid}\n"));
        home.run("enroll tags.csv").fails_with("line 2");
    }
    home.write("tags.csv", "epc,tid\nAA01,E28011912000000000000001\n");
    home.run("enroll tags.csv --scheme tid").ok();
    assert_eq!(home.run("registry list --json").distinct("scheme"), ["tid"]);
}

#[test]
fn the_reason_for_no_verdict_says_what_would_work() {
    let home = Home::with_site();
    home.write("tags.csv", "epc\nAA01\n");
    home.run("enroll tags.csv").ok();
    let cases = [
        ("speedway", "chip = 'ucode-dna', scheme = 'aes-tam1'", "Authenticate"),
        ("fx", "chip = 'ucode-9'", "tid"),
    ];
    for (personality, tag, advice) in cases {
        home.write("field.toml", scenario(personality, &format!("{{ epc = 'AA01', {tag} }}")));
        let mut verify = home.spawn("verify virtual:field.toml --json");
        let line: Value = verify.stdout.until("inconclusive").parse().unwrap();
        assert!(line["reason"].as_str().unwrap().contains(advice), "{line}");
    }
}

#[test]
fn an_iso_identifier_gets_no_gs1_uri() {
    let home = Home::with_site();
    let tags =
        "{ epc = '3034257BF7194E4000000001', afi = 0xA1 }, { epc = '3034257BF7194E4000000002' }";
    for personality in PERSONALITIES {
        home.write("iso.toml", scenario(personality, tags));
        for command in ["inventory", "inventory --events", "verify"] {
            let mut run = home.spawn(&format!("{command} virtual:iso.toml --json"));
            run.until_distinct("epc", 2);
            for line in run.interrupt().json() {
                let is_iso = line["epc"] == "3034257BF7194E4000000001";
                assert_eq!(
                    (line["uri"].is_null(), line["afi"] == 0xA1),
                    (is_iso, is_iso),
                    "{line}"
                );
            }
        }
    }
}
