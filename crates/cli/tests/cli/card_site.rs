//! Cards that are enrolled in a site.

use std::collections::BTreeSet;
use std::fs::{copy, read};

use crate::card::{FACTORY_TAP, card, card_with_variable, with_card};
use crate::support::{Home, PUMP};

const UID: &str = "04010203040506";
/// Its `epc` in JSON and in exports.
const CARD: &str = "0004010203040506";

fn verdict(home: &Home, arguments: &str) -> String {
    let outcome = card(home, &format!("verify --json --strict {arguments}"), b"");
    let verdict = outcome.distinct("verdict").concat();
    assert_eq!(outcome.status, Some(if verdict == "identified" { 0 } else { 3 }), "{outcome:?}");
    verdict
}

#[test]
fn an_enrolled_card_is_listed_verified_and_revoked_like_a_tag() {
    let home = with_card(Home::with_site(), "ntag215");
    card(&home, "put locker", b"4711").ok();
    assert_eq!(verdict(&home, ""), "unknown");
    card(&home, "enroll --label Locker", b"").ok();
    card(&home, "enroll", b"").ok();
    let before = read(home.path("card.bin")).unwrap();
    let event = card(&home, "verify --json", b"").ok().json().remove(0);
    let fields = ["epc", "label", "scheme", "verdict"].map(|field| event[field].as_str().unwrap());
    assert_eq!(fields, [CARD, "Locker", "card-record", "identified"]);
    assert_eq!(read(home.path("card.bin")).unwrap(), before);
    assert_eq!(card(&home, "get locker", b"").ok().stdout, "4711\n");
    assert_eq!(home.run("registry list --json").ok().distinct("label"), ["Locker"]);
    assert!(
        home.run("registry export").ok().stdout.contains(&format!("{CARD},card-record,,Locker"))
    );

    assert!(home.run("registry list").ok().stdout.starts_with(&format!("{UID} ")));
    assert!(card(&home, "verify", b"").ok().stdout.contains(&format!(" {UID} ")));
    assert!(home.run(&format!("history {UID}")).ok().stderr.contains(&format!("on {UID};")));

    home.run(&format!("registry revoke {UID}")).ok();
    assert_eq!(verdict(&home, ""), "revoked");
    card(&home, "get locker", b"").fails_with(&format!("`tagvouch registry reinstate {UID}`"));
    card(&home, "enroll", b"").fails_with("revoked");
}

#[test]
fn a_rolled_back_card_is_counterfeit_until_it_is_accepted() {
    for sealing in ["", "--passphrase-file phrase"] {
        let home = with_card(Home::with_site(), "classic-1k");
        let sealed = |arguments: &str, input| card(&home, &format!("{arguments} {sealing}"), input);
        sealed("enroll", b"").ok();
        sealed("put credit", b"10").ok();
        card(&home, "dump full.nfc", b"").ok();
        sealed("put credit", b"00").ok();
        copy(home.path("card.bin"), home.path("spent.bin")).unwrap();
        card(&home, "restore full.nfc --yes", b"").ok();
        assert_eq!(verdict(&home, sealing), "counterfeit");
        sealed("get credit", b"").fails_with("rolled back");
        sealed("put other", b"10").fails_with("rolled back");
        sealed("put other --overwrite", b"10").fails_with("is counterfeit: it was rolled back");
        sealed("enroll", b"").fails_with("--replace");

        sealed("enroll --replace", b"").ok();
        assert_eq!(sealed("get credit", b"").ok().stdout, "10\n");
        copy(home.path("spent.bin"), home.path("card.bin")).unwrap();
        assert_eq!(verdict(&home, sealing), "counterfeit");
    }
}

#[test]
fn only_enrolment_gives_a_new_start_to_a_card_that_cannot_be_checked() {
    let home = with_card(Home::with_site(), "classic-1k");
    let sealing = "--passphrase-file phrase";
    card(&home, &format!("enroll {sealing}"), b"").ok();
    let earlier = read(home.path("card.bin")).unwrap();
    card(&home, &format!("put credit {sealing}"), b"00").ok();
    let original = read(home.path("card.bin")).unwrap();

    home.write("card.bin", &earlier);
    home.write("guess", "open barley");
    card(&home, "put credit --overwrite", b"10").fails_with("does not pass: its records need a");
    card(&home, "put credit --overwrite --passphrase-file guess", b"10")
        .fails_with("does not pass: this passphrase does not open");
    assert_eq!(read(home.path("card.bin")).unwrap(), earlier);
    home.write("card.bin", &original);
    assert_eq!(verdict(&home, sealing), "identified");
    card(&home, &format!("put credit --overwrite {sealing}"), b"10").ok();
    card(&home, "enroll --overwrite", b"").ok();
    assert_eq!(verdict(&home, ""), "identified");
}

#[test]
fn nothing_passes_under_a_key_that_anybody_has() {
    let home = with_card(Home::with_site(), "classic-mini");
    for _ in 0..2 {
        let tap = home.run(&format!("card sun --enroll --strict --json {FACTORY_TAP}"));
        assert_eq!((tap.status, tap.distinct("verdict")), (Some(3), vec!["inconclusive".into()]));
        assert!(tap.stdout.contains("factory key") && tap.json()[0]["data"].is_null());
    }
    home.write("cards.csv", format!("epc,scheme,key\n{CARD},card-record,{:032}\n", 0));
    home.run("enroll cards.csv").ok();
    card(&home, "put locker", b"4711").ok();
    assert_eq!(verdict(&home, ""), "inconclusive");
}

#[test]
fn nothing_is_stored_with_a_passphrase_that_would_not_guard_it() {
    let home = with_card(Home::with_site(), "classic-1k");
    card(&home, "enroll", b"").ok();
    card(&home, "put locker", b"4711").ok();
    let before = read(home.path("card.bin")).unwrap();
    for arguments in ["put pin", "enroll"] {
        for sealing in ["--passphrase-file phrase", "--ask"] {
            card(&home, &format!("{arguments} {sealing}"), b"1").fails_with("the passphrase out");
        }
    }
    card_with_variable(&home, "enroll", "open sesame").fails_with("unsetting TAGVOUCH_PASSPHRASE");
    assert_eq!(read(home.path("card.bin")).unwrap(), before);

    assert_eq!(verdict(&home, "--passphrase-file phrase"), "identified");
    assert_eq!(card(&home, "get locker --passphrase-file phrase", b"").ok().stdout, "4711\n");
    card(&home, "put pin --overwrite --passphrase-file phrase", b"1").ok();
    card(&home, "get pin", b"").fails_with("set TAGVOUCH_PASSPHRASE");
}

#[test]
fn a_new_seal_is_named_and_asking_passes_over_the_variable() {
    let home = with_card(Home::with_site(), "classic-1k");
    let with_variable = |value, arguments| card_with_variable(&home, arguments, value);
    with_variable("", "enroll").fails_with("unset it");
    with_variable("left over", "enroll --ask").fails_with("no terminal to ask on");
    assert_eq!(card(&home, "enroll --ask --passphrase-file phrase", b"").status, Some(2));
    let first = with_variable("left over", "enroll").ok().stderr;
    assert!(first.contains("sealed with the passphrase in TAGVOUCH_PASSPHRASE"), "{first}");
    let anew = card(&home, "enroll --overwrite", b"").ok().stderr;
    assert!(anew.contains("sealed with the site's key"), "{anew}");
    assert!(!card(&home, "put pin", b"2").ok().stderr.contains("sealed"));
    with_variable("left over", "get pin --ask").fails_with("dropping --ask");
}

#[test]
fn a_card_from_a_file_gets_its_own_key_and_outdates_its_copies() {
    let home = with_card(Home::with_site(), "classic-mini");
    home.write("cards.csv", format!("epc,scheme,key\n{UID},card-record,{}\n", "A5".repeat(16)));
    home.run("enroll cards.csv").ok();
    assert_eq!(verdict(&home, ""), "inconclusive");
    card(&home, "put locker", b"4711").ok();
    card(&home, "rekey --to site", b"").ok();
    home.run("init other").ok();
    home.run("enroll cards.csv --site other").ok();
    assert_eq!(verdict(&home, "--site other"), "identified");
    assert_eq!(verdict(&home, "--pull-at 9"), "inconclusive");

    copy(home.path("card.bin"), home.path("copy.bin")).unwrap();
    assert_eq!(verdict(&home, "--advance"), "identified");
    assert_eq!(verdict(&home, ""), "identified");
    copy(home.path("copy.bin"), home.path("card.bin")).unwrap();
    assert_eq!(verdict(&home, ""), "counterfeit");
}

#[test]
fn a_tap_passes_once_with_the_key_in_the_registry() {
    let home = Home::with_site();
    let url = "https://example.com/?e=8ACADDEF0A9B62CDAE39A16B83FC14DE\
               B8436E11F627BB7F543FCC0C1E0D1A89238B2543A8DEBAD";
    home.write("meta", "42AFF114F2CB3B6141BE6DC95DFC5416\n");
    home.write("file", "B62A9BAF092439BD43C62AEE96B970C5\n");
    let sun = |rest: &str| home.run(&format!("card sun --json --meta-key-file meta {url}{rest}"));
    let verdict = |rest| sun(rest).ok().distinct("verdict").concat();
    assert_eq!(verdict("8 --file-key-file file"), "unknown");
    sun("8 --enroll").fails_with("does not fit the MAC");

    let enrolled = "epc,scheme,key\n00041D3C8A2D6B80,card-sun,B62A9BAF092439BD43C62AEE96B970C5\n";
    home.write("tags.csv", enrolled);
    home.run("enroll tags.csv").ok();
    assert_eq!(verdict("9"), "counterfeit");
    let first = sun("8 --strict").ok().json().remove(0);
    assert_eq!((&first["verdict"], &first["counter"]), (&"identified".into(), &291.into()));
    assert_eq!(first["data"], tagvouch_text::hex::encode(b"NTXXqno_oBFpwy-V"));
    let replay = sun("8 --enroll --label Bottle").ok().json().remove(0);
    assert_eq!([&replay["verdict"], &replay["label"]], ["counterfeit", "Bottle"]);
    assert!(replay["data"].is_null());
    assert_eq!(home.run(&format!("card sun --json {url}8")).distinct("verdict"), ["unknown"]);
    home.run("registry revoke 00041D3C8A2D6B80").ok();
    assert_eq!(verdict("8"), "revoked");
}

#[test]
fn enrolled_cards_change_no_verdict_on_tags() {
    let home = with_card(Home::with_site(), "classic-1k");
    let key = "2B".repeat(16);
    home.write("tags.csv", format!("epc,key\n{PUMP},{key}\n"));
    home.run("enroll tags.csv").ok();
    let emulator = home.emulate_text(&format!(
        "[[tag]]\nepc = \"{PUMP}\"\nkey = \"{key}\"\n[[tag]]\nepc = \"{CARD}\"\n"
    ));
    let verify = || {
        let mut process = home.spawn(&format!("verify {} --json", emulator.address));
        process.until_distinct("epc", 2);
        let outcome = process.interrupt();
        let pair = |event: &serde_json::Value| format!("{} {}", event["epc"], event["verdict"]);
        let verdicts: BTreeSet<String> = outcome.json().iter().map(pair).collect();
        (verdicts, outcome.stderr.matches("warning").count(), outcome.json().remove(0))
    };
    let (verdicts, warnings, event) = verify();
    assert!(verdicts.contains(&format!("\"{PUMP}\" \"genuine\"")), "{verdicts:?}");
    card(&home, "enroll", b"").ok();
    home.run(&format!("card sun --enroll {FACTORY_TAP}")).ok();
    let again = verify();
    assert_eq!((again.0, again.1), (verdicts, warnings));

    let mut of_card = card(&home, "verify --json", b"").ok().json().remove(0);
    assert_eq!(of_card.as_object_mut().unwrap().remove("simulated"), Some(true.into()));
    assert!(of_card.as_object().unwrap().keys().eq(event.as_object().unwrap().keys()));
}
