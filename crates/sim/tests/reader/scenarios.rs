//! The scenario format.

use std::collections::HashSet;

use proptest::prelude::*;
use tagvouch_llrp::types::{AddRoSpec, EnableRoSpec};
use tagvouch_sim::{Enrolment, Scenario, ScenarioError};
use tagvouch_testkit::{seeded, workspace};

use crate::rig::*;

#[test]
fn built_in_scenarios_have_tags_to_read() {
    for name in Scenario::builtin_names() {
        let scenario = Scenario::builtin(&name.to_uppercase()).unwrap();
        assert!(scenario.tags().all(|tag| tag.expect.is_some()));
        assert!(name == "line" || scenario.tags().all(|tag| tag.epc.as_bytes()[0] == 0x30));
        let mut rig = Rig::of(&scenario);
        rig.tell(AddRoSpec::new(ro_spec(|_| ())));
        rig.tell(EnableRoSpec::new(1));
        assert!((0..10).any(|_| !tags(&rig.wait(400)).is_empty()), "{name}");
    }
    assert!(Scenario::builtin("nothing").is_none());
}

#[test]
fn the_examples_in_the_docs_parse() {
    let text = std::fs::read_to_string(workspace().join("docs/reference/scenarios.md")).unwrap();
    let examples: Vec<_> =
        text.split("```toml").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(!examples.is_empty());
    for example in examples {
        Scenario::parse(example).unwrap_or_else(|error| {
            panic!(
                "{error}
{example}"
            )
        });
    }
}

#[test]
fn errors_name_the_line_and_the_key_and_never_a_secret() {
    let cases = [
        ("version = 2", "line 1: `version` must be 1"),
        ("\n[reader]\ncolour = 1", "line 3: unknown key `colour`; use personality,"),
        ("[reader]\npersonality = 'r2d2'", "line 2: `personality` is wrong: \"r2d2\" is not"),
        ("\n\n[[tag]]\nlabel = 'x'", "line 3: `epc` is missing"),
        ("[tag]\nepc = 'AAAA'", "line 1: `tag` must be written as [[tag]]"),
        ("[[tag]]\nepc = 'AAA'", "line 2: `epc` is wrong: an EPC has a multiple of 4"),
        ("[[tag]]\nepc = 'FFFF'\ncount = 2", "line 3: `count` runs past"),
        ("[[tag]]\nepc = 'AAAA'\ncount = 1000001", "line 3: `count` must be a whole number from 1"),
        ("[[tag]]\nepc = 'AAAA'\ncount = 99999\nuser_words = 1000", "line 4: `user_words` takes"),
        ("[[tag]]\nepc = 'AAAA'\nkey = '5EC2E7'", "line 3: `key` must be 32 hex digits"),
        ("[[tag]]\nepc = 'AAAA'\nkey = 5EC2E7", "line 3: this is not valid TOML"),
        (
            "[[tag]]\nepc = 'AAAA'\nkill_password = 0x5EC2E7",
            "line 3: `kill_password` must be 8 hex",
        ),
        ("[[tag]]\nepc = 'AAAA'\nlost_replies = nan", "line 3: `lost_replies` must be a number"),
        ("[[tag]]\nepc = 'AAAA'\nrepeat = '1s'", "line 3: `repeat` needs a `depart`"),
        (
            "[[tag]]\nepc = 'AAAA'\nscheme = 'tid-mac'\nuser_words = 0",
            "line 4: `user_words` must be at least 4",
        ),
        (
            "[[tag]]\nepc='AAAA'\nenroll=true\n[[tag]]\nepc='AAAA'\nenroll='revoked'",
            "line 6: `enroll` is given twice",
        ),
        ("[[gpi]]\nport = 1\nstate = 'high'\nrepeat = 0", "line 4: `repeat` must be at least 1ms"),
        ("[[fault]]\nkind = 'fire'", "line 2: `kind` must be one of stall, cut,"),
        ("\"\\u001B[2J\" = 1", "line 1: unknown key"),
    ];
    for (text, expected) in cases {
        let error = Scenario::parse(text).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
        assert!(!error.contains("5EC2E7") && !error.contains(['\n', '\x1B']), "{error}");
    }
}

#[test]
fn a_file_may_be_utf_16_with_any_case_and_its_errors_name_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("dock.toml");
    let save = |text: &str| {
        let bytes: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        std::fs::write(&path, bytes).unwrap();
        Scenario::load(&path)
    };
    let scenario =
        save("\u{FEFF}Real-Time = 'No'\r\n[[Tag]]\r\nEPC = 'aaaa'\r\nbehaviour = 'Wrong_Key'\r\n")
            .unwrap();
    assert!(!scenario.real_time);
    assert_eq!(scenario.tags().next().unwrap().scheme.unwrap().name(), "aes-tam1");
    assert!(
        save("\u{FEFF}\r\nseed = -1")
            .unwrap_err()
            .to_string()
            .contains("dock.toml, line 2: `seed`")
    );
}

#[test]
fn tags_that_share_an_epc_take_after_the_original() {
    let scenario = Scenario::parse(
        "tag = [
            { epc = 'AAAA', behaviour = 'replay' },
            { epc = 'AAAA' },
            { epc = 'AAAA', key = '000102030405060708090A0B0C0D0E0F' },
            { epc = 'BBBB', behaviour = 'wrong-key' },
        ]",
    );
    let scenario = scenario.unwrap();
    let [replay, copy, original, lone] = scenario.tags().collect::<Vec<_>>()[..] else { panic!() };
    let enrolments = [replay, copy, original, lone].map(|tag| tag.enrolment);
    assert_eq!(enrolments, [Enrolment::No, Enrolment::No, Enrolment::Active, Enrolment::Active]);
    assert_eq!((&replay.tid, &replay.key), (&original.tid, &original.key));
    assert_ne!(copy.tid[6..], original.tid[6..]);
}

#[test]
fn filling_adds_distinct_valid_tags_up_to_a_limit() {
    let mut scenario = Scenario::builtin("demo").unwrap();
    let before = scenario.tags().len();
    scenario.fill(7000).unwrap();
    scenario.fill(10).unwrap();
    let added: Vec<_> = scenario.tags().skip(before).collect();
    let epcs: HashSet<_> = scenario.tags().map(|tag| tag.epc).collect();
    let tids: HashSet<_> = added.iter().map(|tag| &tag.tid).collect();
    assert_eq!((epcs.len(), tids.len()), (7010 + 10, 7010));
    assert_eq!(added[0].epc.to_string(), "3034257BF7194E4000000001");
    assert!(matches!(scenario.fill(usize::MAX), Err(ScenarioError::TooManyTags)));
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_values_give_a_reader_that_runs_or_an_error_on_a_real_line(
        lines in prop::collection::btree_map(
            prop::sample::select(&[
                "count", "tid", "user", "user_words", "epc_words", "arrive", "depart", "repeat", "stagger",
                "rssi_dbm", "lost_replies", "lost_answers", "antennas", "speed_mps",
            ][..]),
            prop::sample::select(&["0", "1", "2", "0.5", "-1", "'FFFF'", "''", "'9y'", "[]", "inf"][..]),
            0..4,
        ),
    ) {
        let entry: String = lines.iter().map(|(key, value)| format!("{key} = {value}\n")).collect();
        match Scenario::parse(&format!("[[tag]]\nepc = 'AAAA'\n{entry}")) {
            Ok(scenario) => {
                let mut rig = Rig::of(&scenario);
                rig.arm(access_spec(1, vec![read(2, 0, 0), read(3, 0, 0)]));
                let found = rig.find(ro_spec(|_| ()));
                prop_assert!(["", "AAAA", "AAAB", "AAAA AAAB"].contains(&found.as_str()));
            }
            Err(error) => {
                let on_a_value = matches!(error, ScenarioError::Invalid { line, .. } if line > 2 && line <= 2 + lines.len());
                prop_assert!(on_a_value, "{error}");
            }
        }
    }
}

#[test]
fn a_tag_that_could_not_run_its_scheme_is_refused_with_the_reason() {
    for (keys, reason) in [
        ("scheme = 'aes-tam1'\nengine = 'marc4'", "the marc4 engine cannot compute aes128"),
        ("scheme = 'm2ap'\nengine = 'avr'", "there is no avr firmware for its arithmetic"),
        (
            "scheme = 'tao-sha512'\nengine = 'avr'\nclock_khz = 16",
            "a challenge of tao-sha512 lasts 1s",
        ),
        ("scheme = 'yang'\nengine = 'z80'", "the engines are native, avr, marc4"),
        ("scheme = 'yang'\nclock_khz = 16", "needs an `engine`"),
        ("scheme = 'yang'\nuser_words = 16", "at least 32 for a mailbox"),
        ("scheme = 'yang'\nepc_words = 2", "a private tag's random EPC"),
        ("scheme = 'tid-mac'\ncarrier = 'mailbox'", "needs a `scheme` that computes"),
        ("engine = 'avr'", "needs a `scheme` that computes"),
    ] {
        let error = Scenario::parse(&format!("[[tag]]\nepc = '3000'\n{keys}")).unwrap_err();
        assert!(error.to_string().contains(reason), "{error}");
    }
}
