//! Enrolment files that must be refused, or read only when their encoding is named.

use std::fs::File;

use crate::support::{Home, PUMP, Process};

const KEY: &str = "00112233445566778899AABBCCDDEEFF";

fn labels(home: &Home) -> Vec<String> {
    home.run("registry list --json").ok().distinct("label")
}

#[test]
fn a_legacy_encoding_is_refused_until_it_is_named() {
    let home = Home::with_site();
    for (encoding, bytes, label) in [
        ("windows-1251", &b"\xCD\xE0\xF1\xEE\xF1"[..], "Насос"),
        // Its last byte is a bar in ASCII.
        ("Shift_JIS", b"\x83\x93\x83\x76\x83\x7C", "ンプポ"),
        ("gbk", b"\xCB\xAE\xB1\xC3", "水泵"),
        ("latin1", b"P\xFCmpe", "Pümpe"),
    ] {
        home.write("tags.csv", [format!("epc|label\r\n{PUMP}|").as_bytes(), bytes].concat());
        let refused = home.run("enroll tags.csv --replace").fails_with("line 2 is not text");
        assert!(refused.stderr.contains("--encoding") && refused.stderr.contains("CSV UTF-8"));
        home.run(&format!("enroll tags.csv --replace --encoding {encoding}")).ok();
        assert_eq!(labels(&home), [label]);
    }
    home.run("enroll tags.csv --encoding shift_jis").fails_with("line 2 is not text in Shift_JIS");
    home.run("enroll tags.csv --encoding klingon").is_bad_usage("such as utf-8");

    home.write("tags.csv", format!("\u{FEFF}epc,label\n{PUMP},Türe\n"));
    home.run("enroll tags.csv --replace --encoding gbk").ok();
    assert_eq!(labels(&home), ["Türe"]);
}

#[test]
fn a_secret_in_a_legacy_encoding_is_refused() {
    let home = Home::with_site();
    home.write("new.txt", b"\xEF\xE0\xF0\xEE\xEB\xFC");
    home.run("registry passphrase --new-file new.txt").fails_with("new.txt: line 1 is not UTF-8");
}

#[test]
fn a_key_never_becomes_a_label() {
    let home = Home::with_site();
    home.write("tags.csv", format!("epc,label,key\n{PUMP},{KEY}\n"));
    let refused = home.run("enroll tags.csv").fails_with("line 2, column key: the row ends");
    assert!(!refused.stderr.contains(KEY));
    assert_eq!(home.run("registry list").ok().stdout, "");
}

#[test]
fn another_sites_tags_come_only_with_their_keys() {
    let home = Home::with_site();
    home.write("tags.csv", format!("epc,label\n{PUMP},Pump\n"));
    for command in [
        "enroll tags.csv",
        "registry export plain.csv",
        "registry export --keys keys.csv",
        "init other",
    ] {
        home.run(command).ok();
    }
    home.run("--site other enroll plain.csv").fails_with("comes from another site");
    assert_eq!(home.run("--site other registry list").ok().stdout, "");
    home.run("--site other enroll keys.csv").ok();
    assert!(home.run("--site other enroll plain.csv").ok().stdout.contains("1 unchanged"));
}

#[test]
fn a_hyphen_is_standard_input() {
    let home = Home::with_site();
    let enrol = |text: String| {
        home.write("tags.csv", text);
        let file = File::open(home.path("tags.csv")).unwrap();
        Process::start(home.command("enroll -").stdin(file)).wait()
    };
    enrol("epc\nxyz\n".into()).fails_with("standard input has 1 bad row");
    enrol(format!("epc,label\n{PUMP},Pump\n")).ok();
    assert_eq!(labels(&home), ["Pump"]);
}

#[test]
fn the_command_says_what_it_can_do_about_a_file() {
    let home = Home::with_site();
    home.write("tags.csv", format!("epc,label\n{PUMP},old\n"));
    home.run("enroll tags.csv --sheet Tags").is_bad_usage("leave out --sheet");
    home.run("enroll tags.csv").ok();
    home.write("tags.csv", format!("epc,label\n{PUMP},new\nurn:epc:id:sgtin:0614141.812345.1\n"));
    home.run("enroll tags.csv").fails_with("--replace").fails_with("`tagvouch epc encode`");
}
