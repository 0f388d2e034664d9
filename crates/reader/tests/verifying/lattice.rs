//! The lattice schemes, their key pairs and their failure budget.

use std::time::{Duration, SystemTime};

use rand::SeedableRng;
use rand::rngs::StdRng;
use tagvouch_auth::{
    Context, Identity, Outcome, Progress, Reply, Scheme, Session, Tag, Via, scheme,
};
use tagvouch_crypto::Native;
use tagvouch_gen2::Epc;
use tagvouch_model::{Verdict, Verification};
use tagvouch_reader::Error;
use tagvouch_registry::Registry;

use crate::rig::Rig;
use crate::support::*;

/// Its reply has three parts.
const CUSTOM: &str = "lwe-n400-m900-l12-t4-r1-q65521-d1.02-a16-k800";

fn ring() -> &'static dyn Scheme {
    scheme("ring-lwe").unwrap()
}

fn failures(registry: &Registry) -> Vec<u32> {
    registry.key_ledger(ring()).unwrap().entries().map(|entry| entry.failures).collect()
}

/// One run in memory with a ring tag of the site's first pair, whose reply is first changed.
fn answer(registry: &Registry, serial: usize, change: impl FnOnce(&mut [u8])) -> Outcome {
    let epc: Epc = format!("3034257BF7194E40{serial:08X}").parse().unwrap();
    let (identity, rng) =
        (Identity { epc: epc.as_bytes(), tid: &[] }, &mut StdRng::seed_from_u64(1));
    let mut tag = Tag::new(ring(), &[0; 16].into(), identity, Box::new(Native)).unwrap();
    tag.issue(&registry.key_pair(ring(), Some(1)).unwrap().unwrap());
    let mut reply = tag.hear(0, &[], rng).0.unwrap();
    change(&mut reply);
    let (backend, time) = (&mut registry.backend(), SystemTime::now());
    let begun = Session::begin(ring(), identity, Context { backend, rng, time });
    let Ok(Progress::Send(session, _)) = begun else { panic!() };
    let ended = session.handle_reply(Reply::Answer(&reply), Context { backend, rng, time });
    let Ok(Progress::Done(outcome, _)) = ended else { panic!("{ended:?}") };
    outcome
}

fn flip_last_bit_of_message(reply: &mut [u8]) {
    *reply.last_mut().unwrap() ^= 8;
}

#[test]
fn every_lattice_scheme_runs_over_both_kinds_of_carrier() {
    let listed = tagvouch_auth::schemes().iter().copied().filter(|it| it.lattice().is_some());
    let schemes = Vec::from_iter(listed.chain(scheme(CUSTOM)));
    let tags: String = schemes.iter().enumerate().map(|(at, it)| tag(at, it.name(), "")).collect();
    for (reader, carrier, via) in [
        ("fx", "zebra", Via::Authenticate),
        ("standard", "llrp2", Via::Authenticate),
        ("speedway", "auto", Via::Mailbox),
    ] {
        let mut rig = rig(reader, carrier, &tags);
        let verdicts = rig.collect(schemes.len());
        let shown =
            |one: &Verification| (serial(one), one.verdict, one.trace.as_ref().unwrap().via);
        let expected = schemes.iter().enumerate().map(|(at, it)| (at, it.proves(), Some(via)));
        assert_eq!(
            Vec::from_iter(verdicts.iter().map(shown)),
            Vec::from_iter(expected),
            "{verdicts:?}"
        );
    }
}

#[test]
fn the_cores_cycles_delay_the_answer_and_reach_the_trace() {
    for carrier in ["zebra", "mailbox"] {
        let mut rig = rig("fx", carrier, &tag(1, "ring-lwe", ""));
        assert_eq!(rig.run(0.41), []);
        let verdict = rig.collect(1).remove(0);
        let mut trace = *verdict.trace.unwrap();
        trace.exchanges[0].work = Default::default();
        assert_eq!(rig.reader.work_log().complete(verdict.tag.epc(), &mut trace), Some(800e3));
        assert_eq!((trace.cycles(), trace.backend.look_ups), (Some(328_320), 1));
        assert!(rig.elapsed < Duration::from_secs(2));
    }
}

#[test]
fn foreign_unenrolled_and_lossy_tags_cost_none_of_the_budget() {
    let tags = [
        tag(1, "ring-lwe", "lost_answers = 0.02\nlost_replies = 0.02"),
        tag(2, "ring-lwe", "enroll = 'revoked'"),
        tag(3, "ring-lwe", "enroll = 'no'"),
        tag(4, "ring-lwe", "behaviour = 'wrong-key'\ncount = 3"),
    ];
    for carrier in ["zebra", "mailbox"] {
        let options = options(|options| {
            options.carrier = carrier.parse().unwrap();
            options.retries = 30;
        });
        let mut rig = Rig::new(&fx(&tags.concat()), options, 1).start();
        let verdicts = Vec::from_iter(rig.collect(6).iter().map(|one| one.verdict.name()));
        assert_eq!(verdicts.join(" "), "unknown unknown unknown unknown identified revoked");
        assert_eq!((failures(&rig.reopen()), rig.warnings.clone()), (vec![0], vec![]));
    }
}

#[test]
fn an_altered_reply_is_not_asked_for_again_and_raises_a_warning() {
    let tampers =
        tag(1, "ring-lwe", "behaviour = 'tamper'") + &tag(2, "ml-kem-512", "behaviour = 'tamper'");
    let mut rig = rig("fx", "auto", &tampers);
    assert_eq!(rig.verdicts(8.0), ["unknown"; 2]);
    assert_eq!((failures(&rig.reopen()), rig.warnings.len()), (vec![1], 1));
}

#[test]
fn a_reply_cannot_name_a_tag_of_another_scheme() {
    let rig = rig("fx", "auto", &(tag(1, "ring-lwe", "") + &tag(2, "ml-kem-512", "")));
    assert_eq!(answer(&rig.registry, 1, |_| ()).verdict, Verdict::Identified);
    let outcome = answer(&rig.registry, 2, |_| ());
    assert_eq!((outcome.verdict, outcome.epc), (Verdict::Unknown, None));
}

#[test]
fn gateways_share_one_budget_and_a_spent_pair_identifies_nothing() {
    let rig = rig("fx", "auto", &tag(1, "ring-lwe", ""));
    let set_budget = |failures| {
        let set =
            |ledger: &mut tagvouch_auth::KeyLedger| Ok::<_, Error>(ledger.set_budget(failures));
        rig.registry.change_key_ledger(ring(), set).unwrap().unwrap();
    };
    set_budget(3);
    let gateways = [rig.reopen(), rig.reopen(), rig.registry.clone()];
    let warnings = gateways.map(|one| answer(&one, 1, flip_last_bit_of_message).warning.unwrap());
    assert!(warnings[1].contains("2 of its budget of 3") && warnings[2].contains("has spent"));
    for registry in [&rig.registry, &rig.reopen()] {
        assert_eq!(answer(registry, 1, |_| ()).verdict, Verdict::Inconclusive);
        assert_eq!(failures(registry), [3, 0]);
    }
    let mut restarted = self::rig("fx", "auto", "");
    restarted.registry = rig.reopen();
    restarted.restart_gateway();
    restarted.link();
    assert_eq!(restarted.driver.take_warnings(), warnings[2..]);

    set_budget(4);
    assert_eq!(answer(&rig.registry, 1, |_| ()).verdict, Verdict::Identified);
}

#[test]
fn a_failure_counts_even_while_the_registry_is_being_changed() {
    let rig = rig("fx", "auto", &tag(1, "ring-lwe", ""));
    let while_locked =
        |_: &mut _| Ok::<_, Error>(answer(&rig.registry, 1, flip_last_bit_of_message));
    let outcome = rig.reopen().change_key_ledger(ring(), while_locked).unwrap();
    assert!(outcome.warning.unwrap().contains("used 1 of"));
    answer(&rig.registry, 1, flip_last_bit_of_message);
    assert_eq!(failures(&rig.reopen()), [2]);
}
