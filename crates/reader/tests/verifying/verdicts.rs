//! What becomes of tags that share their challenges.

use std::time::Duration;

use proptest::prelude::*;
use tagvouch_model::Verdict;
use tagvouch_reader::VerifyOptions;
use tagvouch_registry::{Existing, NewTag};

use crate::rig::{Noise, Rig};
use crate::support::*;

#[test]
fn a_short_answer_only_identifies_and_the_reason_says_why() {
    let given = Rig::started(&pump("").replace("aes-tam1", "tao-aes128-3")).run(1.0);
    assert_eq!(given[0].verdict, Verdict::Identified);
    assert!(given[0].reason.contains(", but "), "{given:?}");
}

#[test]
fn a_clone_beside_its_original_shows_as_both_verdicts_once_each() {
    let mut rig = Rig::started(&(pump("") + &pump("behaviour = 'wrong-key'")));
    assert_eq!(rig.verdicts(3.0), ["counterfeit", "genuine"]);
}

#[test]
fn an_impostor_alone_is_only_counterfeit_but_does_not_hide_a_silent_original() {
    let copy = format!("[[tag]]\nepc = '{PUMP}'\nlost_answers = 0.3\n");
    assert_eq!(Rig::started(&(pump("arrive = '1h'") + &copy)).verdicts(3.0), ["counterfeit"]);

    let mute = format!("[[tag]]\nepc = '{PUMP}'\nenroll = 'yes'\n");
    assert_eq!(Rig::started(&(mute + &copy)).verdicts(3.0), ["counterfeit", "inconclusive"]);
}

#[test]
fn the_reason_tells_leaving_from_never_answering() {
    let stays = Rig::started(&pump("lost_answers = 1.0")).run(2.0);
    assert!(stays[0].reason.starts_with("readable but never authenticates"), "{stays:?}");

    let mut leaves = Rig::started(&pump("lost_answers = 1.0\ndepart = '300ms'"));
    assert_eq!(leaves.run(10.0), []);
    let left = leaves.run(1.0);
    assert_eq!((left.len(), left[0].verdict), (1, Verdict::Inconclusive));
    assert!(left[0].reason.starts_with("left the field"), "{left:?}");
}

#[test]
fn a_late_answer_is_neither_genuine_nor_counterfeit_and_is_tried_again() {
    for (behaviour, verdict) in [("honest", "genuine"), ("wrong-key", "counterfeit")] {
        let entry = pump(&format!("behaviour = '{behaviour}'\nenroll = 'yes'\narrive = '10ms'"));
        let mut rig = Rig::started(&entry);
        rig.delays[1] = Duration::from_millis(1100);
        let late = rig.run(6.0);
        assert_eq!((late.len(), late[0].verdict), (1, Verdict::Inconclusive));
        assert!(late[0].reason.starts_with("it could not be challenged in time"), "{late:?}");
        rig.delays[1] = Duration::from_millis(600);
        assert_eq!(rig.verdicts(2.0), [verdict]);
    }
}

#[test]
fn answers_to_an_earlier_links_challenges_are_not_taken_for_replays() {
    let mut rig = Rig::started(&pump(""));
    rig.delays[1] = Duration::from_millis(400);
    assert_eq!(rig.run(0.3), []);
    rig.restart_gateway();
    rig.client.send(rig.now(), tagvouch_llrp::types::DeleteAccessSpec::new(0)).unwrap();
    rig.driver.handle_link(rig.now(), &rig.capabilities, rig.client.version()).unwrap();
    assert_eq!(rig.verdicts(2.0), ["genuine"]);
}

/// Flips a bit in the TID, or in the answer, of the reports with these numbers that have both.
fn flips(in_tid: bool, numbers: &'static [usize]) -> Noise {
    let mut count = 0;
    Box::new(move |body| {
        let Some(tid) = body.windows(2).position(|bytes| bytes == [0xE2, 0xC0]) else { return };
        count += 1;
        let at = if in_tid { tid + 11 } else { body.len() - 1 };
        body[at] ^= u8::from(numbers.contains(&count));
    })
}

#[test]
fn a_lone_flipped_bit_is_no_counterfeit_but_a_second_confirms_it() {
    for in_tid in [true, false] {
        for (flipped, is_confirmed) in [
            (&[1][..], false),
            (&[45], false),
            (&[20, 60], false),
            (&[20, 25], true),
            (&[1, 2], true),
        ] {
            let mut rig = Rig::started(&pump(""));
            rig.noise = flips(in_tid, flipped);
            let expected = &["counterfeit", "genuine"][usize::from(!is_confirmed)..];
            assert_eq!(rig.verdicts(2.0), expected, "{in_tid} {flipped:?}");
            assert!(rig.reports.len() > 90 && rig.finish().is_empty());
        }
    }
}

#[test]
fn a_wrong_answer_stands_if_the_visit_ends_before_it_is_cleared() {
    let mut rig = Rig::started(&pump(""));
    rig.noise = flips(false, &[3]);
    let mut verdicts = Vec::new();
    while rig.reports.len() < 6 {
        verdicts.extend(rig.verdicts(0.002));
    }
    rig.reader.withdraw(&PUMP.parse().unwrap());
    assert_eq!((verdicts, rig.verdicts(9.0)), (vec!["genuine"], vec![]));
    assert_eq!(rig.verdicts(2.0), ["counterfeit"]);
}

#[test]
fn a_clone_that_is_read_only_once_raises_its_alarm_long_before_the_visit_ends() {
    let mut rig = Rig::new(&fx(&pump("behaviour = 'wrong-key'")), VerifyOptions::default(), 1);
    rig.radio.session = 2;
    assert_eq!(rig.start().verdicts(1.6), ["counterfeit"]);
}

#[test]
fn every_revocation_and_reinstatement_gives_a_new_event() {
    let schemes = ["aes-tam1", "tid-mac", "tra-aes128", "molnar-wagner", "ml-kem-512", "ring-lwe"];
    for (scheme, begins_revoked) in schemes.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let enroll = if begins_revoked { "enroll = 'revoked'" } else { "" };
        let mut rig = Rig::started(&tag(1, scheme, enroll));
        let epcs = ["3034257BF7194E4000000001".parse().unwrap()];
        let passes = tagvouch_auth::scheme(scheme).unwrap().proves();
        for turn in 0..4 {
            let is_revoked = (turn % 2 == 0) == begins_revoked;
            let change =
                if is_revoked { rig.registry.revoke(&epcs) } else { rig.registry.reinstate(&epcs) };
            change.unwrap();
            let events =
                Vec::from_iter(rig.run(1.5).iter().map(|one| (*one.tag.epc(), one.verdict)));
            let verdict = if is_revoked { Verdict::Revoked } else { passes };
            assert_eq!(events, [(epcs[0], verdict)], "{scheme}, turn {turn}");
        }
    }
}

#[test]
fn a_tag_that_comes_back_is_a_new_visit() {
    let options = options(|options| options.visit_gap = Duration::from_secs(1));
    let mut rig = Rig::new(&fx(&pump("depart = '500ms'\nrepeat = '3s'")), options, 1).start();
    assert_eq!(rig.verdicts(8.0), ["genuine"; 3]);
}

#[test]
fn one_challenge_proves_a_tag_once_however_short_the_gap() {
    let options = options(|options| options.visit_gap = Duration::ZERO);
    let mut rig = Rig::new(&fx(&pump("")), options, 1).start();
    assert_eq!(rig.verdicts(0.99), ["genuine"; 4]);
}

#[test]
fn tags_that_fail_at_each_others_steps_both_get_their_turn() {
    let short_tid = filter("tid = 'E200341201020304'");
    let mut rig = Rig::started(&(pump("user_words = 0") + &short_tid));
    assert_eq!(rig.verdicts(0.5), ["genuine", "identified"]);
    assert_eq!(rig.run(3.0), []);
}

#[test]
fn enrolment_and_revocation_reach_a_run_under_way() {
    let mut rig = Rig::started(&(pump("") + &filter("enroll = 'no'")));
    assert_eq!(rig.verdicts(1.0), ["genuine", "unknown"]);
    let mut tag = NewTag::new(FILTER.parse().unwrap());
    tag.scheme = tagvouch_auth::scheme("tid-mac").unwrap();
    rig.registry.enrol([tag], Existing::Refuse).unwrap();
    rig.registry.revoke(&[PUMP.parse().unwrap()]).unwrap();
    assert_eq!(rig.verdicts(1.0), ["identified", "revoked"]);
}

#[test]
fn each_kind_of_reader_gets_the_carrier_that_it_has() {
    let cases = [
        ("fx", "genuine", None),
        ("standard", "genuine", Some("experimental")),
        ("speedway", "inconclusive", Some("announces no carrier")),
    ];
    for (personality, verdict, warning) in cases {
        let mut scenario = fx(&(pump("") + &filter("")));
        scenario.set_personality(personality.parse().unwrap());
        let mut rig = Rig::new(&scenario, VerifyOptions::default(), 1).start();
        let mut expected = [verdict, "identified"];
        expected.sort_unstable();
        assert_eq!(rig.verdicts(2.0), expected, "{personality}");
        assert_eq!(rig.warnings.len(), warning.iter().count());
        assert!(rig.warnings.iter().zip(warning).all(|(given, part)| given.contains(part)));
    }
}

#[test]
fn a_reader_that_refuses_the_guessed_carrier_still_checks_what_it_can() {
    let mut scenario = fx(&(pump("") + &filter("")));
    scenario.set_personality(tagvouch_sim::Personality::Speedway);
    let mut rig = Rig::new(&scenario, VerifyOptions::default(), 1);
    rig.capabilities.zebra_gen2v2 = Some(true);
    let mut rig = rig.start();
    assert_eq!(rig.verdicts(2.0), ["identified", "inconclusive"]);
    assert!(rig.warnings[0].contains("refused ADD_ACCESSSPEC"), "{:?}", rig.warnings);
}

#[test]
fn no_tag_that_was_seen_ends_a_run_without_a_verdict() {
    let mut rig = Rig::started(&pump("lost_answers = 1.0"));
    assert_eq!(rig.run(0.2), []);
    assert!(rig.finish()[0].reason.starts_with("the run ended"));
}

proptest! {
    #![proptest_config(tagvouch_testkit::seeded(12))]

    #[test]
    fn lost_replies_never_condemn_an_honest_tag_nor_pass_a_false_one(loss in 0.0..0.9, seed: u32) {
        let lossy = format!("lost_answers = {loss}\nlost_replies = {}", loss / 3.0);
        let replayer = pump(&format!("behaviour = 'replay'\n{lossy}")).replace("CD15", "CD16");
        let mut scenario = fx(&(pump(&lossy) + &filter(&lossy) + &replayer));
        scenario.seed = seed.into();
        let mut rig = Rig::new(&scenario, VerifyOptions::default(), 1).start();
        let mut verdicts = rig.run(2.0);
        verdicts.extend(rig.finish());
        prop_assert!(verdicts.len() >= 3);
        for one in verdicts.iter().filter(|one| one.verdict != Verdict::Inconclusive) {
            let false_one = one.tag.epc().to_string().ends_with("CD16");
            prop_assert_eq!(one.verdict == Verdict::Counterfeit, false_one, "{:?}", one);
        }
    }
}

#[test]
fn enrolled_cards_change_nothing_for_tags() {
    let namesake = "[[tag]]\nepc = '04DF9351'\nenroll = 'no'";
    let mut rig = Rig::new(&fx(&(pump("") + namesake)), VerifyOptions::default(), 1);
    let mut card = NewTag::new("04DF9351".parse().unwrap());
    card.scheme = tagvouch_auth::cards::RECORD;
    rig.registry.enrol([card], Existing::Refuse).unwrap();
    rig = rig.start();
    assert_eq!((rig.verdicts(1.0), rig.warnings.len()), (vec!["genuine", "unknown"], 0));
}
