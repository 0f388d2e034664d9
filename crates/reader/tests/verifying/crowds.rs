//! Crowded fields. The clock is simulated, so a time here is the same on any machine.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use tagvouch_llrp::client::GpiTrigger;
use tagvouch_llrp::types::Body;
use tagvouch_model::{Verdict, Verification};
use tagvouch_reader::VerifyOptions;

use crate::fields::{Crowd, Dock, Foreign};
use crate::rig::Rig;
use crate::support::*;

/// How many times operations ran on each tag whose EPC has this start.
fn accesses(rig: &Rig, start: &str) -> BTreeMap<Vec<u8>, usize> {
    let mut counts = BTreeMap::new();
    for tag in rig.reports.iter().flat_map(|report| report.tags().flatten()) {
        if tagvouch_text::hex::encode(tag.epc).starts_with(start) && tag.results().count() > 0 {
            *counts.entry(tag.epc.to_vec()).or_default() += 1;
        }
    }
    counts
}

#[test]
fn one_reader_verifies_a_dock_whatever_the_foreign_tags_epcs() {
    for foreign in [Foreign::OtherPrefix, Foreign::SamePrefix, Foreign::Interleaved] {
        let dock = Dock::new(foreign, "", 1);
        let mut rig = dock.reader(0).start();
        let result = dock.judge(&Dock::watch(&mut rig));
        let least = if foreign == Foreign::Interleaved { 0.95 } else { 0.99 };
        assert!(result.genuine >= least && result.is_clone_caught, "{foreign:?}: {result:?}");
        assert_eq!((result.false_counterfeits, result.unknown), (0, 300));
        assert!(!rig.driver.load().is_overloaded, "{}", rig.driver.load());
    }
}

#[test]
fn a_dock_that_reads_only_behind_a_photo_eye_keeps_its_rospec() {
    let dock = Dock::new(Foreign::Interleaved, "", 2);
    let (mut rig, ro_specs) = (dock.reader(0), Rc::new(Cell::new(0)));
    rig.radio.trigger = Some(GpiTrigger { port: 1, high: true, length: None });
    let added = ro_specs.clone();
    rig.meddler = Box::new(move |request| {
        added.set(added.get() + usize::from(matches!(request, Body::AddRoSpec(_))));
        None
    });
    let result = dock.judge(&Dock::watch(&mut rig.start()));
    assert!(result.genuine >= 0.95 && result.is_clone_caught, "{result:?}");
    assert_eq!(ro_specs.get(), 1);
}

#[test]
fn a_foreign_tag_is_reported_once_and_not_challenged_round_after_round() {
    let foreign = "[[tag]]\nepc = '3034257BF7194E4000000029'\ncount = 20\n";
    let tags = tag(1, "aes-tam1", "count = 40") + foreign + &tag(61, "aes-tam1", "count = 40");
    let mut rig = Rig::started(&tags);
    assert_eq!(rig.verdicts(3.0), [&["genuine"; 80][..], &["unknown"; 20]].concat());
    rig.reports.clear();
    assert_eq!(rig.run(12.0), []);
    let asked = BTreeSet::from_iter(accesses(&rig, "").into_keys().map(|epc| epc[11]));
    assert_eq!(asked, (1..=40).chain(61..=100).collect());
}

#[test]
fn arrivals_settle_within_one_and_a_half_times_the_limit() {
    for others in [0, 300, 1000] {
        let crowd = Crowd::arriving(others, 1);
        let ratio = crowd.time_to_settle().unwrap().div_duration_f64(crowd.limit());
        assert!(ratio <= 1.5, "among {others}: {ratio}");
    }
}

#[test]
fn mailboxes_and_dialogues_settle_within_twice_the_limit() {
    for (reader, scheme) in [("speedway", "tao-aes128"), ("sargas", "feldhofer-mutual")] {
        let crowd = Crowd::standing(reader, scheme, 200, 1);
        let ratio = crowd.time_to_settle().unwrap().div_duration_f64(crowd.limit());
        assert!(ratio <= 2.0, "{scheme}: {ratio}");
    }
}

#[test]
fn a_thousand_motionless_tags_give_one_event_each_though_rounds_outlast_the_gap() {
    for (mode, seconds) in [(2, 25.0), (3, 45.0)] {
        let mut rig = Crowd::standing("fx", "aes-tam1", 1000, 1).rig();
        rig.radio.mode = Some(mode);
        let mut rig = rig.start();
        assert_eq!(rig.verdicts(seconds), ["genuine"; 1000], "mode {mode}");
        assert_eq!(rig.finish(), []);
    }
}

#[test]
fn a_clone_that_joins_its_original_in_a_crowd_is_caught() {
    for (reader, scheme, count) in [("fx", "aes-tam1", 400), ("speedway", "tao-aes128", 40)] {
        let clone = tag(23, scheme, "behaviour = 'wrong-key'\narrive = '15s'");
        let mut rig = rig(reader, "auto", &(tag(1, scheme, &format!("count = {count}")) + &clone));
        assert_eq!(rig.verdicts(15.0), vec!["genuine"; count]);
        let later = rig.run(6.0);
        let later = Vec::from_iter(later.iter().map(|one| (serial(one), one.verdict)));
        assert_eq!(later, [(23, Verdict::Counterfeit)], "{scheme}");
    }
}

/// Runs readers side by side for so many seconds, as one gateway's, and gives their verdicts.
fn together<const N: usize>(rigs: [Rig; N], seconds: u32) -> Vec<Verification> {
    let (passes, start) = (rigs[0].proven.clone(), rigs[0].start);
    let mut rigs = rigs.map(|mut rig| {
        rig.proven = passes.clone();
        rig.start = start;
        rig.start()
    });
    let mut verdicts = Vec::new();
    for _ in 0..10 * seconds {
        verdicts.extend(rigs.iter_mut().flat_map(|rig| rig.run(0.1)));
    }
    verdicts.extend(rigs.iter_mut().flat_map(Rig::finish));
    verdicts
}

#[test]
fn lost_answers_raise_no_false_alarm_at_either_reader() {
    let dock = Dock::new(Foreign::OtherPrefix, "lost_answers = 0.1", 1);
    let rigs = [0, 1].map(|number| {
        let mut rig = dock.reader(number);
        rig.radio.mode = Some(3);
        rig.radio.filters = vec!["3034257B".parse().unwrap()];
        rig
    });
    let verdicts = together(rigs, 21);
    let mut first = BTreeMap::new();
    for one in verdicts.iter().filter(|one| dock.honest.contains(one.tag.epc())) {
        assert!(!one.reason.starts_with("readable but"), "{one:?}");
        assert_eq!(*first.entry(*one.tag.epc()).or_insert(one.verdict), one.verdict, "{one:?}");
    }
    let result = dock.judge(&verdicts);
    assert!(result.genuine > 0.95 && result.false_counterfeits + result.unknown == 0, "{result:?}");
}

#[test]
fn a_pass_at_one_reader_hides_neither_a_silent_copy_at_another_nor_a_later_visit() {
    let reader = |more| Rig::new(&fx(&pump(more)), VerifyOptions::default(), 1);
    let glimpse = "lost_answers = 1.0\narrive = '15s'\ndepart = '15050ms'";
    for other in ["lost_answers = 1.0", "lost_answers = 1.0\ndepart = '500ms'", glimpse] {
        let verdicts = together([reader("depart = '1s'"), reader(other)], 16);
        let verdicts = Vec::from_iter(verdicts.iter().map(|one| one.verdict));
        assert_eq!(verdicts, [Verdict::Genuine, Verdict::Inconclusive], "{other}");
    }
}

#[test]
fn a_users_filter_holds_while_the_reader_is_focused() {
    let outside = "[[tag]]\nepc = '3034257BF7194E4000000101'\nscheme = 'tao-aes128'\ncount = 9\n";
    let mut scenario = fx(&(tag(128, "tao-aes128", "count = 100") + outside));
    scenario.set_personality("speedway".parse().unwrap());
    // The second list is too long for the reader, which then reads every tag.
    for filters in [&["3034257BF7194E40000000"][..], &["3034257BF7194E40000000", "AA", "BB"]] {
        let mut rig = Rig::new(&scenario, VerifyOptions::default(), 1);
        rig.radio.filters = filters.iter().map(|filter| filter.parse().unwrap()).collect();
        let mut rig = rig.start();
        assert_eq!(rig.verdicts(16.0), ["genuine"; 100]);
        assert_eq!(accesses(&rig, "3034257BF7194E40000001"), BTreeMap::new());
    }
}

#[test]
fn in_a_users_session_a_tag_that_is_read_once_is_challenged_then() {
    let mut rig = Crowd { foreign: Foreign::Interleaved, ..Crowd::arriving(100, 1) }.rig();
    rig.radio.session = 2;
    let mut rig = rig.start();
    assert_eq!(rig.verdicts(9.0), [["genuine"; 100], ["unknown"; 100]].concat());
    assert_eq!(rig.reports.iter().map(|report| report.tags().count()).sum::<usize>(), 200);
}

#[test]
fn air_that_cannot_keep_up_says_so_with_the_round_time_and_then_recovers() {
    let foreign = "[[tag]]\nepc = '3034F4E4E40AD9C000000001'\ncount = 400\ndepart = '8s'\n";
    let mut rig = Rig::new(&fx(&(pump("") + foreign)), VerifyOptions::default(), 1);
    rig.radio.mode = Some(3);
    let mut rig = rig.start();
    rig.run(8.0);
    let load = rig.driver.load();
    assert!(load.is_overloaded && load.round > Duration::from_secs(2), "{load:?}");
    let text = load.to_string();
    assert!(text.starts_with("the air cannot keep up: a round of 401 tags takes 2."), "{text}");
    assert!(text.contains("400 of the tags are not enrolled") && text.contains("faster"), "{text}");
    rig.run(15.0);
    assert!(!rig.driver.load().is_overloaded);

    let mut rig =
        self::rig("speedway", "auto", &tag(1, "tao-aes128", "count = 100\ndepart = '2s'"));
    let served = rig.run(7.0).len() as u64;
    let load = rig.driver.load();
    assert_eq!((load.is_overloaded, load.unserved, load.waiting), (true, 100 - served, 0));
}

#[test]
fn tags_that_leave_before_the_reader_is_through_them_are_a_sign_too() {
    let standing = "[[tag]]\nepc = '3034F4E4E40AD9C000000001'\ncount = 200\n";
    for (count, others, is_overloaded) in
        [(200, "", true), (200, standing, true), (40, "", false), (40, standing, false)]
    {
        let pallet = format!("count = {count}\narrive = '1s'\ndepart = '2s'");
        let mut rig = Rig::started(&(tag(1, "aes-tam1", &pallet) + others));
        let genuine = rig.verdicts(6.0).into_iter().filter(|&it| it == "genuine").count();
        assert_eq!(
            (genuine < count, rig.driver.load().is_overloaded),
            (is_overloaded, is_overloaded)
        );
    }
}

#[test]
fn other_enrolled_products_do_not_draw_challenges_onto_the_foreign_tags_between() {
    let absent = |at| {
        format!(
            "[[tag]]\nepc = '30{at:X}4257BF7194E4000001A85'\nscheme = 'aes-tam1'\narrive = '1h'\n"
        )
    };
    let foreign = "[[tag]]\nepc = '3034F4E4E40AD9C000000001'\ncount = 300\n";
    for (products, session, round_trip) in [(1, 2, 0), (1, 0, 700), (12, 2, 0)] {
        let (start, others) = (if round_trip > 0 { 5 } else { 1 }, (4..4 + products).map(absent));
        let pallet = format!("count = 100\narrive = {start}\ndepart = {}", start + 3);
        let tags = tag(1, "aes-tam1", &pallet) + foreign + &others.collect::<String>();
        let mut rig = Rig::new(&fx(&tags), VerifyOptions::default(), 1);
        rig.radio.session = session;
        rig.set_round_trip(round_trip);
        let mut rig = rig.start();
        assert_eq!(rig.verdicts(6.0), [&["genuine"; 100][..], &["unknown"; 300]].concat());
        assert!(accesses(&rig, "3034F4").len() < 5, "{products} {session} {round_trip}");
    }
}

#[test]
fn a_clone_that_passes_another_antenna_than_its_original_is_caught() {
    let foreign = "[[tag]]\nepc = '3034F4E4E40AD9C000000001'\ncount = 300\n";
    let clone = tag(
        66,
        "aes-tam1",
        "behaviour = 'wrong-key'\nantennas = [2]\narrive = '2500ms'\ndepart = '5s'",
    );
    for seed in 0..3 {
        let mut scenario = fx(&(tag(1, "aes-tam1", "count = 100") + foreign + &clone));
        scenario.seed = seed;
        let mut verdicts = Rig::new(&scenario, VerifyOptions::default(), seed).start().run(6.0);
        verdicts.retain(|one| one.verdict == Verdict::Counterfeit);
        assert_eq!(Vec::from_iter(verdicts.iter().map(serial)), [66]);
    }
}

#[test]
fn a_dialogue_that_the_users_session_rules_out_names_the_session() {
    let mut rig = Rig::new(&fx(&tag(1, "tra-aes128", "count = 20")), VerifyOptions::default(), 1);
    rig.radio.session = 2;
    let mut rig = rig.start();
    let verdicts = [rig.run(8.0), rig.finish()].concat();
    assert_eq!(verdicts.iter().filter(|one| one.reason.contains("Gen2 session 0")).count(), 20);
    assert!(rig.warnings[0].ends_with("use session 0") && !rig.driver.load().is_overloaded);
}

#[test]
fn expected_tags_are_served_before_the_other_enrolled_ones_and_those_are_not_forgotten() {
    let tags = tag(0x1000, "aes-tam1", "count = 900") + &tag(1, "aes-tam1", "count = 60");
    let [plain, listed] = [0, 60].map(|count| {
        let mut rig = Rig::started(&tags);
        let epc = |serial| format!("3034257BF7194E40{serial:08X}").parse().unwrap();
        rig.driver.expect(std::sync::Arc::new((1..=count).map(epc).collect()));
        let (start, all) = (rig.time(), rig.collect(960));
        assert!(all.len() == 960 && all.iter().all(|one| one.verdict == Verdict::Genuine));
        all[..60].iter().map(|one| one.time.duration_since(start).unwrap()).max().unwrap()
    });
    assert!(2 * listed < plain, "{listed:?} with a list, and {plain:?} without");
}

#[test]
fn at_a_portal_a_tag_that_comes_back_within_its_visit_gap_is_challenged_again() {
    let foreign = "[[tag]]\nepc = '3034F4E4E40AD9C000000001'\ncount = 100\n";
    let pallet = tag(1, "aes-tam1", "count = 20\narrive = '1s'\ndepart = '3s'\nrepeat = '5s'");
    for others in ["", foreign] {
        let mut rig = Rig::started(&format!("{pallet}{others}"));
        rig.driver.serve_portal(Duration::from_secs(1));
        let genuine = rig.run(15.0).iter().filter(|one| one.verdict == Verdict::Genuine).count();
        let arrivals = rig.driver.take_seen().iter().filter(|seen| seen.is_arrival).count();
        assert_eq!((genuine, arrivals), (60, 60), "{others}");
    }
}
