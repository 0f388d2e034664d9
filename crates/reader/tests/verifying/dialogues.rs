//! Every scheme over every carrier, and what can go wrong with specs for single tags.

use std::collections::BTreeMap;
use std::time::Duration;

use proptest::prelude::*;
use tagvouch_auth::{Scheme, Via, mailbox, schemes};
use tagvouch_gen2::Bank;
use tagvouch_llrp::client::{Access, Operation, Target};
use tagvouch_llrp::report::TagReport;
use tagvouch_llrp::types::{AddAccessSpec, DeleteAccessSpec, EnableAccessSpec};
use tagvouch_model::{Verdict, Verification};
use tagvouch_reader::{Carrier, VerifyOptions};

use crate::rig::Rig;
use crate::support::*;

fn computing() -> Vec<&'static dyn Scheme> {
    let long =
        ["tra-sha512-70x61", "rta-aes192-28x29"].map(|name| tagvouch_auth::scheme(name).unwrap());
    schemes()
        .iter()
        .copied()
        .filter(|scheme| scheme.evidence().suite().is_some() && scheme.lattice().is_none())
        .chain(long)
        .collect()
}

#[test]
fn every_scheme_runs_over_every_carrier_and_has_the_trace_of_its_run_in_memory() {
    let (schemes, authenticate, mailbox) = (computing(), Via::Authenticate, Via::Mailbox);
    // They pass by in pairs, as on a conveyor. Air time depends on the random challenges, so each
    // stays well longer than the slowest reader needs.
    let entry = |(at, scheme): (usize, &&dyn Scheme)| {
        let (arrive, stay) = (at / 2 * 3, if scheme.name().contains('x') { 15 } else { 5 });
        tag(
            at,
            scheme.name(),
            &format!("carrier = 'any'\narrive = {arrive}\ndepart = {}", arrive + stay),
        )
    };
    let tags: String = schemes.iter().enumerate().map(entry).collect();
    for (reader, carrier, via) in [
        ("fx", "zebra", authenticate),
        ("standard", "llrp2", authenticate),
        ("speedway", "auto", mailbox),
        ("sargas", "mailbox", mailbox),
    ] {
        let mut rig = rig(reader, carrier, &tags);
        let mut verdicts = Vec::new();
        while verdicts.len() < schemes.len() && rig.elapsed < Duration::from_secs(150) {
            verdicts.extend(rig.run(1.0));
        }
        let shown = |one: &Verification| (one.scheme, one.verdict);
        verdicts.sort_by_key(serial);
        let expected: Vec<_> =
            schemes.iter().map(|&scheme| (Some(scheme), scheme.proves())).collect();
        assert_eq!(verdicts.iter().map(shown).collect::<Vec<_>>(), expected, "{reader}");
        for (one, &scheme) in verdicts.iter().zip(&schemes) {
            let (_, in_memory) =
                tagvouch_auth::run(scheme, 1, Box::new(tagvouch_crypto::Native)).unwrap();
            let trace = one.trace.as_deref().unwrap();
            assert_eq!(
                (&trace.exchanges, trace.via),
                (&in_memory.exchanges, Some(via)),
                "{scheme:?}"
            );
        }
    }
}

#[test]
fn clones_and_recordings_never_pass_a_scheme_that_is_not_replayable() {
    let schemes = ["tao-sha256", "tra-aes128", "rta-ascon", "molnar-wagner-tree", "m2ap"];
    let cases = [
        ("wrong-key", "counterfeit counterfeit inconclusive unknown unknown"),
        ("replay", "counterfeit counterfeit counterfeit counterfeit unknown"),
    ];
    for (behaviour, expected) in cases {
        let entry = |(at, scheme)| tag(at, scheme, &format!("behaviour = '{behaviour}'"));
        let tags: String = schemes.into_iter().enumerate().map(entry).collect();
        for carrier in ["zebra", "mailbox"] {
            assert_eq!(rig("fx", carrier, &tags).verdicts(3.0).join(" "), expected, "{carrier}");
        }
    }
}

#[test]
fn a_clone_beside_its_original_shows_as_both_verdicts_in_a_dialogue_too() {
    for clone in ["behaviour = 'wrong-key'", "tid = 'E2C068922000000000000001'"] {
        for carrier in ["zebra", "mailbox"] {
            let tags = tag(1, "tra-aes128", "") + &tag(1, "tra-aes128", clone);
            assert_eq!(rig("fx", carrier, &tags).verdicts(8.0), ["counterfeit", "genuine"]);
        }
    }
}

/// Each chip's user memory, by its TID.
fn user_memories(rig: &mut Rig) -> BTreeMap<Vec<u8>, Vec<u8>> {
    rig.is_verifying = false;
    rig.ask(DeleteAccessSpec::new(0));
    let read = |bank| Operation::Read { bank, start: 0, words: 0 };
    rig.ask(AddAccessSpec::new(
        Access::new(Target::All, vec![read(Bank::Tid), read(Bank::User)]).spec(1),
    ));
    rig.ask(EnableAccessSpec::new(1));
    rig.reports.clear();
    rig.run(1.0);
    let tags = rig.reports.iter().flat_map(|report| report.tags().flatten());
    let memory = |tag: TagReport<'_>| {
        let mut results = tag.results().map(|result| result.outcome.unwrap().to_vec());
        (results.next().unwrap(), results.next().unwrap())
    };
    tags.filter(|tag| tag.access_spec_id == Some(1)).map(memory).collect()
}

#[test]
fn only_enrolled_tags_that_show_the_marker_are_written_to() {
    let private = tagvouch_auth::private_prefix(tagvouch_auth::scheme("yang").unwrap());
    let ordinary =
        |epc: &str, more: &str| format!("[[tag]]\nepc = '{epc}'\nuser = 'CAFEF00D'\n{more}\n");
    let written = tag(1, "tao-aes128", "enroll_tid = false") + &tag(2, "yang", "");
    let spared = [
        // Copies of a mailbox tag's EPC: the whole, a longer one, and one beside no original.
        ordinary("3034257BF7194E4000000001", ""),
        ordinary("3034257BF7194E40000000010000", ""),
        tag(3, "tra-aes128", "enroll_tid = false\narrive = '1h'")
            + &ordinary("3034257BF7194E4000000003", ""),
        // A copy of a private tag's prefix, and a private tag of a scheme that the site lacks.
        ordinary(&format!("{}1111222233334444", tagvouch_text::hex::encode(&private)), ""),
        tag(4, "m2ap", "enroll = 'no'\ntid = 'E2000004'"),
        // Mailboxes that are not enrolled, and a marker on a tag that is enrolled without one.
        tag(5, "tao-aes128", "enroll = 'no'"),
        tag(6, "tao-aes128", "enroll = 'revoked'"),
        tag(7, "aes-tam1", "user = '54564D31'"),
        tag(8, "tid-mac", ""),
    ];
    let tags = written + &spared.concat();
    for carrier in ["auto", "mailbox"] {
        let (mut used, mut unused) =
            (rig("speedway", carrier, &tags), rig("speedway", carrier, &tags));
        let verdicts = used.run(8.0);
        let (before, after) = (user_memories(&mut unused), user_memories(&mut used));
        assert_eq!((before.len(), after.len()), (11, 11));
        // The two sites' MACs differ, so only the end of a mailbox is compared.
        let changed = after.iter().filter(|(tid, user)| user[8..] != before[*tid][8..]);
        assert_eq!(changed.map(|(_, user)| &user[..4]).collect::<Vec<_>>(), [mailbox::MARKER; 2]);

        let of = |wanted| verdicts.iter().find(|one| serial(one) == wanted).unwrap();
        assert_eq!([of(1).verdict, of(2).verdict], [Verdict::Genuine, Verdict::Identified]);
        assert!(of(3).reason.ends_with("it shows no mailbox marker"), "{:?}", of(3));
    }
}

#[test]
fn auto_serves_a_field_that_needs_both_carriers() {
    let tags = pump("") + &tag(1, "aes-tam1", "carrier = 'mailbox'") + &filter("");
    let private = tag(2, "molnar-wagner", "carrier = 'mailbox'")
        + &tag(3, "molnar-wagner", "carrier = 'authenticate'");
    let tags = tags + &private;
    assert_eq!(
        rig("fx", "auto", &tags).verdicts(3.0),
        ["genuine", "genuine", "genuine", "genuine", "identified"]
    );

    let mut forced = rig("fx", "zebra", &tags);
    assert_eq!(
        forced.verdicts(3.0),
        ["genuine", "genuine", "identified", "inconclusive", "inconclusive"]
    );
    assert!(forced.warnings[0].contains("only a mailbox"), "{:?}", forced.warnings);
}

#[test]
fn a_reader_that_refuses_the_guessed_carrier_gets_the_mailbox() {
    let mut scenario = fx(&tag(1, "tra-aes128", ""));
    scenario.set_personality(tagvouch_sim::Personality::Speedway);
    let mut rig = Rig::new(&scenario, VerifyOptions::default(), 1);
    rig.capabilities.zebra_gen2v2 = Some(true);
    let mut rig = rig.start();
    assert_eq!(rig.verdicts(1.0), ["genuine"]);
    assert!(rig.warnings[0].contains("refused ADD_ACCESSSPEC"), "{:?}", rig.warnings);
}

#[test]
fn more_tags_than_the_reader_has_specs_wait_their_turn() {
    let mut rig = rig("sargas", "auto", &tag(0, "feldhofer-mutual", "count = 14"));
    let verdicts = rig.run(8.0);
    assert_eq!(verdicts.len(), 14);
    assert!(
        verdicts
            .iter()
            .all(|one| one.verdict == Verdict::Genuine && one.trace.as_ref().unwrap().retries == 0)
    );
}

#[test]
fn a_private_tag_is_one_visit_under_all_its_epcs() {
    let comes_and_goes = "depart = '1s'\nrepeat = '3s'";
    let tags = tag(1, "avoine-dysli-oechslin", comes_and_goes)
        + &tag(2, "molnar-wagner", "enroll = 'revoked'");
    let mut shown = rig("fx", "auto", &tags);
    shown.run(8.0);
    let reports = shown.reports.iter().flat_map(|report| report.tags().flatten());
    let epcs: std::collections::BTreeSet<_> = reports.map(|tag| tag.epc).collect();
    assert!(epcs.len() == 3 + 1 && epcs.iter().all(|epc| epc[0] == 0), "{epcs:?}");

    let mut verdicts = rig("fx", "auto", &tags).run(14.0);
    verdicts.sort_by_key(serial);
    let verdicts: Vec<_> = verdicts.iter().map(|one| (serial(one), one.verdict)).collect();
    assert_eq!(verdicts, [(1, Verdict::Genuine), (2, Verdict::Revoked)]);

    let options = options(|options| options.visit_gap = Duration::from_secs(1));
    let mut rig = Rig::new(&fx(&tag(1, "ya-trap", comes_and_goes)), options, 1).start();
    assert_eq!(rig.verdicts(8.0), ["identified"; 3]);
}

#[test]
fn foreign_private_tags_do_not_starve_the_rest() {
    let foreign = tag(100, "molnar-wagner", "count = 120\nbehaviour = 'wrong-key'");
    let mut rig = rig("sargas", "auto", &(foreign + &tag(1, "tra-aes128", "arrive = '500ms'")));
    let verdicts = rig.run(25.0);
    assert_eq!(verdicts.iter().filter(|one| one.verdict == Verdict::Unknown).count(), 120);
    assert!(verdicts.iter().position(|one| one.verdict == Verdict::Genuine).unwrap() < 70);
}

#[test]
fn a_slow_tag_is_waited_for_over_either_carrier() {
    // Each of its two AES blocks takes over half a second.
    let tags = tag(1, "tra-aes128", "engine = 'avr'\nclock_khz = 5");
    for (carrier, is_polled) in [("zebra", false), ("mailbox", true)] {
        let mut rig = rig("fx", carrier, &tags);
        assert_eq!(rig.run(0.8), []);
        let verdicts = rig.run(2.0);
        let mut trace = *verdicts[0].trace.clone().unwrap();
        assert_eq!(
            (verdicts[0].verdict, trace.polls > 0, trace.cycles()),
            (Verdict::Genuine, is_polled, None)
        );
        rig.reader.work_log().complete(verdicts[0].tag.epc(), &mut trace);
        let (_, on_avr) = tagvouch_auth::run(
            verdicts[0].scheme.unwrap(),
            1,
            tagvouch_sim::EngineKind::Avr.engine(),
        )
        .unwrap();
        assert_eq!(trace.cycles(), Some(on_avr.cycles().unwrap()));
    }
}

#[test]
fn a_late_answer_in_a_dialogue_is_not_judged() {
    let mut rig = rig("fx", "auto", &tag(1, "tra-aes128", "behaviour = 'wrong-key'"));
    rig.delays[1] = Duration::from_millis(3100);
    let late = rig.run(25.0);
    assert_eq!((late.len(), late[0].verdict), (1, Verdict::Inconclusive));
    assert!(late[0].reason.ends_with("and a challenge lives for only 3 s"), "{late:?}");
}

#[test]
fn a_gateway_that_dies_at_any_moment_strands_no_tag() {
    let stateful: Vec<_> = schemes().iter().filter(|scheme| scheme.about().keeps_state).collect();
    let tags: String =
        stateful.iter().enumerate().map(|(at, scheme)| tag(at, scheme.name(), "")).collect();
    for carrier in ["zebra", "mailbox"] {
        let mut rig = rig("fx", carrier, &tags);
        for steps in (1..=20).chain([300]) {
            let verdicts = rig.run(f64::from(steps) / 100.0);
            assert!(
                verdicts.iter().all(|one| one.verdict == one.scheme.unwrap().proves()),
                "{verdicts:?}"
            );
            assert!(steps < 300 || verdicts.len() == stateful.len(), "{verdicts:?}");
            // What the dead gateway had sent still reaches the tags, and no answer is heard.
            rig.restart_gateway();
            rig.is_verifying = false;
            rig.run(0.02);
            rig.link();
        }
    }
}

proptest! {
    #![proptest_config(tagvouch_testkit::seeded(6))]

    #[test]
    fn lost_replies_in_dialogues_condemn_no_honest_tag(loss in 0.0..0.2, seed: u32, mailbox: bool) {
        let lossy = format!("lost_answers = {loss}\nlost_replies = {loss}");
        let schemes = ["tra-aes128-40", "vajda-buttyan-xor", "ucs-rfid", "henrici-mueller", "molnar-wagner-tree"];
        let tags: String = schemes.iter().enumerate().map(|(at, name)| tag(at, name, &lossy)).collect();
        let mut scenario = fx(&tags);
        scenario.seed = seed.into();
        let carrier = if mailbox { Carrier::Mailbox } else { Carrier::Zebra };
        let mut rig = Rig::new(&scenario, options(|options| options.carrier = carrier), 1).start();
        let verdicts = [rig.run(3.0), rig.finish()].concat();
        prop_assert!(verdicts.len() >= schemes.len());
        for one in verdicts.iter().filter(|one| one.verdict != Verdict::Inconclusive) {
            prop_assert_eq!(one.verdict, one.scheme.unwrap().proves(), "{:?}", one);
        }
    }
}
