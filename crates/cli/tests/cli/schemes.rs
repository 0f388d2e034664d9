//! `schemes`, and the schemes themselves from enrolment to verdict.

use std::collections::BTreeMap;

use serde_json::Value;
use tagvouch_auth::Scheme;
use tagvouch_sim::Scenario;

use crate::support::Home;

/// Verifies a built-in scenario until each tag has had the verdict that it expects, and gives
/// those events by label. A busy machine may make a tag inconclusive first, and nothing else.
pub(crate) fn verify_builtin(home: &Home, name: &str, arguments: &str) -> BTreeMap<String, Value> {
    let scenario = Scenario::builtin(name).unwrap();
    let (mut process, mut events) =
        (home.spawn(&format!("verify {arguments} --json")), BTreeMap::new());
    process.stdout.until_line(|line| {
        let event: Value = line.parse().unwrap();
        if event["verdict"] != "inconclusive" {
            let plan =
                scenario.tags().find(|plan| event["epc"] == plan.epc.to_string()).expect(line);
            assert_eq!(event["verdict"], plan.expect.unwrap().name(), "{line}");
            events.insert(plan.label.clone().unwrap(), event);
        }
        events.len() == scenario.tags().len()
    });
    process.interrupt().ok();
    events
}

#[test]
fn the_list_says_what_each_proves_and_its_weakness() {
    let home = Home::new();
    let all = home.run("schemes --json").ok().json();
    let listed = home.run("schemes").ok().stdout;
    let (everyday, research) = listed.split_once("\n\nResearch").unwrap();
    assert_eq!([everyday, research].map(|part| part.lines().count() - 2), [4, all.len() - 4]);
    assert!(everyday.contains("\naes-tam1 ") && everyday.contains("\ntid "));
    let m2ap = all.iter().find(|scheme| scheme["name"] == "m2ap").unwrap();
    assert_eq!([&m2ap["class"], &m2ap["proves"]], ["rta", "identified"]);
    assert!(
        m2ap["hides_identity"] == true
            && m2ap["weakness"].as_str().unwrap().contains("desynchronises")
    );

    let short = home.run("schemes TAO_present80-2").ok().stdout;
    assert!(short.contains("under 64 bits") && short.contains("native, avr, marc4"), "{short}");
    home.run("schemes tao-aes128-300").is_bad_usage("1 to 255 words");
}

#[test]
fn the_docs_have_a_row_for_each_named_scheme() {
    let docs =
        std::fs::read_to_string(tagvouch_testkit::workspace().join("docs/reference/schemes.md"))
            .unwrap();
    let is_named = |scheme: &&&dyn Scheme| {
        !scheme.about().source.starts_with("Chiew") && !scheme.name().ends_with("-p2")
    };
    for scheme in tagvouch_auth::schemes().iter().filter(is_named) {
        let start = format!(
            "| `{}` | {} | `{}` |",
            scheme.name(),
            scheme.about().class.name().to_uppercase(),
            scheme.proves()
        );
        assert!(docs.contains(&start), "{start}");
    }
}

/// Each run begins with the keys that the one before left in the registry.
#[test]
fn every_named_scheme_passes_run_after_run_over_both_authenticate_carriers() {
    let home = Home::with_site();
    home.run("enroll virtual:schemes").ok();
    verify_builtin(&home, "schemes", "virtual:schemes --carrier zebra");
    let reader = home.emulate("schemes --personality standard");
    for _ in 0..2 {
        verify_builtin(&home, "schemes", &format!("{} --carrier llrp2", reader.address));
    }
}

#[test]
fn a_verdict_from_firmware_arrives_with_its_cycles() {
    let home = Home::with_site();
    home.run("enroll virtual:engines").ok();
    let events = verify_builtin(&home, "engines", "virtual:engines --trace");
    let zeros = "0".repeat(20);
    let alone = home.run(&format!(
        "crypto present80 --key {zeros} --input {} --engine marc4 --json",
        &zeros[4..]
    ));
    let trace = &events["MARC4, PRESENT"]["trace"];
    assert_eq!(trace["cycles"], alone.ok().json()[0]["cycles"]);
    assert_eq!(
        [&trace["carrier"], &events["AVR, AES"]["trace"]["carrier"]],
        ["mailbox", "authenticate"]
    );
    assert!(events.values().all(|event| event["trace"]["cycles"].as_u64().unwrap() > 1000));
}
