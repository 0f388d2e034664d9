//! Slow links, slow readers, and readers that refuse what they announced.

use std::collections::BTreeSet;
use std::time::Duration;

use tagvouch_llrp::types::*;
use tagvouch_model::Verdict;
use tagvouch_reader::VerifyOptions;

use crate::fields::{Crowd, Foreign};
use crate::rig::{Meddler, Rig};
use crate::support::*;

fn pallet(options: VerifyOptions) -> Rig {
    Rig::new(&fx(&tag(1, "aes-tam1", "count = 50")), options, 1)
}

/// 40 of our tags among 150 others, so that they need groups and a focus.
fn mixed_crowd() -> Crowd {
    let crowd = Crowd::standing("fx", "aes-tam1", 40, 1);
    Crowd { others: 150, foreign: Foreign::Interleaved, arrival: Duration::from_secs(2), ..crowd }
}

/// Has all of the crowd's tags verified within `seconds` of their arrival, and gives the warnings.
fn settles(crowd: Crowd, seconds: f64, change: impl FnOnce(&mut Rig)) -> Vec<String> {
    let mut rig = crowd.rig();
    change(&mut rig);
    let mut rig = rig.start();
    let mut verdicts = rig.verdicts(crowd.arrival.as_secs_f64() + seconds);
    verdicts.retain(|&verdict| verdict != "unknown");
    assert_eq!(verdicts, vec!["genuine"; crowd.ours], "{:?}", rig.warnings);
    rig.warnings
}

/// Refuses the first `count` requests of this name with an error of the reader's own.
fn faults(name: &'static str, mut count: usize) -> Meddler {
    Box::new(move |request| {
        count = count.checked_sub(usize::from(request.name() == name))?;
        (request.name() == name).then_some(StatusCode::R_DEVICE_ERROR)
    })
}

fn pattern(request: &mut Body) -> Option<&mut C1G2TargetTag> {
    let Body::AddAccessSpec(add) = request else { return None };
    add.access_spec.access_command.c1g2_tag_spec.c1g2_target_tag.first_mut()
}

fn has_gaps(pattern: &C1G2TargetTag) -> bool {
    pattern.tag_mask != Bits::ones(pattern.tag_mask.len())
}

#[test]
fn every_tag_verifies_at_a_round_trip_of_700_ms() {
    for round_trip in [350, 700] {
        let mut rig = pallet(VerifyOptions::default());
        rig.set_round_trip(round_trip);
        let mut rig = rig.start();
        assert_eq!((rig.verdicts(4.0), rig.warnings), (vec!["genuine"; 50], vec![]));
    }
    settles(mixed_crowd(), 5.0, |rig| rig.set_round_trip(700));
}

#[test]
fn a_link_slower_than_the_lifetime_is_named_and_a_longer_lifetime_mends_it() {
    let mut rig = pallet(VerifyOptions::default());
    rig.set_round_trip(1200);
    let mut rig = rig.start();
    let verdicts = rig.run(8.0);
    let cause = "the link's round trip takes 1.20 s, and a challenge lives for only 1 s";
    assert_eq!(verdicts.len(), 50);
    assert!(
        verdicts.iter().all(|it| it.verdict == Verdict::Inconclusive && it.reason.ends_with(cause))
    );
    assert!(matches!(&rig.warnings[..], [only] if only.starts_with(cause)), "{:?}", rig.warnings);

    let mut rig = pallet(options(|it| it.challenge_lifetime = Duration::from_secs(2)));
    rig.set_round_trip(1200);
    assert_eq!(rig.start().verdicts(4.0), ["genuine"; 50]);
}

#[test]
fn a_reader_that_takes_10_ms_over_each_request_gets_fewer() {
    settles(mixed_crowd(), 4.0, |rig| rig.request_time = Duration::from_millis(10));
}

#[test]
fn a_passing_fault_of_the_readers_is_retried() {
    for name in ["ADD_ACCESSSPEC", "ENABLE_ACCESSSPEC", "DELETE_ACCESSSPEC"] {
        let late = tag(1, "aes-tam1", "") + &pump("arrive = '3s'");
        let mut rig = Rig::new(&fx(&late), VerifyOptions::default(), 1).start();
        rig.meddler = faults(name, 2);
        assert_eq!(rig.verdicts(4.0), ["genuine"; 2], "{name}");
    }
    let mut rig = pallet(VerifyOptions::default());
    rig.meddler = faults("ADD_ACCESSSPEC", 1);
    let mut rig = rig.start();
    assert_eq!(rig.verdicts(1.0), ["genuine"; 50]);
    assert!(
        matches!(&rig.warnings[..], [only] if only.ends_with("trying again")),
        "{:?}",
        rig.warnings
    );
}

#[test]
fn authenticate_is_tried_again_after_a_lasting_fault() {
    let mut rig = Rig::new(&fx(&pump("")), VerifyOptions::default(), 1);
    rig.meddler = faults("ADD_ACCESSSPEC", usize::MAX);
    let mut rig = rig.start();
    let verdicts = rig.run(5.0);
    assert!(
        matches!(&verdicts[..], [only] if only.reason.ends_with("the reader refused the request")),
        "{verdicts:?}"
    );
    rig.meddler = faults("ADD_ACCESSSPEC", 0);
    assert_eq!(rig.verdicts(31.0), ["genuine"]);
}

#[test]
fn a_spec_that_cannot_be_deleted_ends_the_link() {
    let mut rig = Rig::started(&pump(""));
    rig.meddler = faults("DELETE_ACCESSSPEC", usize::MAX);
    assert!(rig.try_run(1.0).unwrap_err().to_string().contains("DELETE_ACCESSSPEC"));
}

#[test]
fn a_reader_that_holds_fewer_specs_than_it_announces_gets_fewer() {
    for code in [StatusCode::M_OVERFLOW_PARAMETER, StatusCode::R_DEVICE_ERROR] {
        let mut held = BTreeSet::new();
        let meddler: Meddler = Box::new(move |request| {
            match request {
                Body::AddAccessSpec(_) if held.len() == 4 => return Some(code),
                Body::AddAccessSpec(add) => held.insert(add.access_spec.access_spec_id),
                Body::DeleteAccessSpec(delete) => held.remove(&delete.access_spec_id),
                _ => false,
            };
            None
        });
        let warnings = settles(mixed_crowd(), 4.0, |rig| rig.meddler = meddler);
        assert!(
            warnings.iter().any(|it| it.ends_with("going on with 4 at a time")),
            "{warnings:?}"
        );
    }
}

#[test]
fn the_announced_limits_are_kept() {
    for most in [1, 2, 3] {
        let warnings = settles(mixed_crowd(), 6.0, |rig| {
            rig.capabilities.most_access_specs = Some(most);
            let mut held = 0;
            rig.meddler = Box::new(move |request| {
                match request {
                    Body::AddAccessSpec(_) => held += 1,
                    Body::DeleteAccessSpec(delete) if delete.access_spec_id != 0 => held -= 1,
                    _ => {}
                }
                assert!(held <= most);
                None
            });
        });
        assert_eq!(warnings, [""; 0]);
    }
}

#[test]
fn a_reader_that_refuses_or_mistakes_masks_with_gaps_still_verifies() {
    let refuses: Meddler =
        Box::new(|request| has_gaps(pattern(request)?).then_some(StatusCode::M_PARAMETER_ERROR));
    let warnings = settles(mixed_crowd(), 3.0, |rig| rig.meddler = refuses);
    assert!(warnings.iter().any(|it| it.contains("plain prefixes")), "{warnings:?}");

    let compares_every_bit: Meddler = Box::new(|request| {
        let pattern = pattern(request)?;
        pattern.tag_mask = Bits::ones(pattern.tag_mask.len());
        None
    });
    settles(mixed_crowd(), 4.0, |rig| rig.meddler = compares_every_bit);
}

#[test]
fn a_reader_that_refuses_our_filters_goes_on_without() {
    let refuses: Meddler = Box::new(|request| {
        let is_filtered = format!("{request:?}").contains("C1G2TagInventoryMask");
        is_filtered.then_some(StatusCode::M_PARAMETER_ERROR)
    });
    let crowd = Crowd::standing("speedway", "tao-aes128", 80, 1);
    let warnings = settles(crowd, 15.0, |rig| rig.meddler = refuses);
    assert!(warnings.iter().any(|it| it.ends_with("0 filters of our own")), "{warnings:?}");
}

#[test]
fn zebras_authenticate_asks_for_the_answers_length() {
    let mut rig = Rig::started(&pump(""));
    let Body::GetAccessSpecsResponse(reply) = rig.ask(GetAccessSpecs::default()) else { panic!() };
    let last = reply.access_spec[0].access_command.access_command_op_spec.last();
    let Some(AccessCommandOpSpec::Custom(custom)) = last else { panic!("{last:?}") };
    let authenticate = MotoC1G2Authenticate::from_custom(custom).unwrap().unwrap();
    assert!(authenticate.sen_resp && authenticate.inc_resp_len);
}
