use std::time::Duration;

use foldhash::HashSet;
use rand::SeedableRng;
use tagvouch_gen2::Bank;
use tagvouch_gen2::air::{Command, Encoding, Flag, LinkTiming, Reply, Sel, Session};

use super::field::Heard;
use super::tag::{State, Tag};
use super::*;
use crate::Scenario;

fn radio(tags: usize) -> Radio {
    let mut scenario = Scenario::default();
    scenario.fill(tags).unwrap();
    Radio::new(&scenario, &mut |_, _| None)
}

fn search(link: LinkTiming, session: Session) -> Search {
    let carrier = Carrier { antenna: 1, power_dbm: 30.0, sensitivity_dbm: -80.0 };
    let (selects, sel, targets) = (Vec::new(), Sel::All, &[Flag::A]);
    Search { carrier, link, selects, sel, session, targets, population: 32 }
}

fn fast(session: Session) -> Search {
    search(LinkTiming::new(6250, 640_000, Encoding::Fm0).unwrap(), session)
}

/// The EPCs that one search reads, and the slots that it takes.
fn run(radio: &mut Radio, search: &Search) -> (Vec<tagvouch_gen2::Epc>, usize) {
    radio.begin(search);
    let mut epcs = Vec::new();
    for slots in 0.. {
        match radio.next_slot() {
            Slot::Read(tag) => epcs.push(tag.epc),
            Slot::Finished => return (epcs, slots),
            Slot::Empty | Slot::Spoiled => {}
        }
    }
    unreachable!()
}

/// Framed ALOHA needs e slots a tag at best. Fewer would mean that collisions are not simulated.
#[test]
fn the_q_algorithm_reads_each_tag_once_in_about_e_slots() {
    for tags in [1000, 20_000] {
        let (epcs, slots) = run(&mut radio(tags), &fast(Session::S0));
        assert_eq!((epcs.len(), epcs.iter().collect::<HashSet<_>>().len()), (tags, tags));
        let slots_per_tag = slots as f64 / tags as f64;
        assert!((2.6..3.1).contains(&slots_per_tag), "{slots_per_tag} for {tags}");
    }
}

#[test]
fn flags_persist_by_session() {
    let cases = [(Session::S0, 0, 5), (Session::S1, 500, 0), (Session::S1, 1100, 5)];
    let longer = [(Session::S2, 19_000, 0), (Session::S2, 21_000, 5), (Session::S3, 19_000, 0)];
    for (session, dark_ms, again) in cases.into_iter().chain(longer) {
        let mut radio = radio(5);
        assert_eq!(run(&mut radio, &fast(session)).0.len(), 5);
        radio.clock += Duration::from_millis(dark_ms);
        assert_eq!(
            run(&mut radio, &fast(session)).0.len(),
            again,
            "{session:?} after {dark_ms} ms"
        );
    }
}

#[test]
fn nak_leaves_a_tag_unread() {
    let mut radio = radio(1);
    radio.begin(&fast(Session::S2));
    while !matches!(radio.next_slot(), Slot::Read(_)) {}
    assert_eq!(radio.send(&Command::Nak), Heard::Silence);
    radio.stop();
    assert_eq!(run(&mut radio, &fast(Session::S2)).0.len(), 1);
}

#[test]
fn a_tag_ignores_a_wrong_handle_and_drops_out_on_a_wrong_ack() {
    let scenario = Scenario::parse("[[tag]]\nepc = 'ABCD'\naccess_password = '00000001'").unwrap();
    let (mut tag, mut random) = (Tag::new(&scenario.tags[0], None), Random::seed_from_u64(1));
    let Reply::Rn16(rn) = tag.bid(&mut random) else { panic!() };
    let mut hear = |command| {
        let (now, busy) = (Duration::ZERO, &mut Duration::default());
        let moment = Moment { random: &mut random, can_write: true, now, timed: true, busy };
        (tag.hear(&command, moment), tag.state)
    };
    assert!(matches!(hear(Command::Ack { rn }), (Some(Reply::Epc(..)), State::Acknowledged)));
    let (Some(Reply::Number(handle)), State::Open) = hear(Command::ReqRn { rn }) else { panic!() };
    let read = |handle| Command::Read { bank: Bank::Epc, word: 2, count: 0, handle };
    assert_eq!(hear(read(!handle)), (None, State::Open));
    assert_eq!(hear(read(handle)).0, Some(Reply::Done { words: vec![0xABCD], handle }));
    assert_eq!(hear(Command::Ack { rn: !handle }), (None, State::Arbitrate));
}

/// Modes 344 and 345 have the same timing, so they are on the same side.
const FITTED_MODES: [&str; 5] = ["103", "323", "223", "241", "285"];

/// `cargo test -p tagvouch-sim --lib overhead -- --nocapture` prints the table in the docs.
#[test]
fn the_overhead_is_the_fit_to_five_modes_and_predicts_the_other_six() {
    let Some(rows) = tagvouch_testkit::corpus_rows("gen2/reader-modes/cs710s-modes.csv") else {
        return;
    };
    let rate = |row: &[String], time_percent| {
        let [tari_us, blf_khz, m] = [2, 3, 4].map(|column| row[column].parse::<f64>().unwrap());
        let encoding = Encoding::ALL[m.log2() as usize];
        let link =
            LinkTiming::new((tari_us * 1000.0) as u32, blf_khz as u32 * 1000, encoding).unwrap();
        let mut radio = radio(2000);
        radio.time_percent = time_percent;
        let read = run(&mut radio, &search(link, Session::S0)).0.len();
        read as f64 / radio.clock.as_secs_f64()
    };
    let published = |row: &[String]| row[5].parse::<f64>().unwrap();
    let is_fitted = |row: &&Vec<String>| FITTED_MODES.contains(&row[0].as_str());
    let logs = rows.iter().filter(is_fitted).map(|row| (rate(row, 100) / published(row)).ln());
    let fit = 100.0 * (logs.sum::<f64>() / FITTED_MODES.len() as f64).exp();
    assert_eq!(fit.round() as u32, LinkTiming::READER_TIME_PERCENT);
    assert_eq!(rows.len(), 11);
    for row in &rows {
        let simulated = rate(row, LinkTiming::READER_TIME_PERCENT);
        let error = 100.0 * (simulated / published(row) - 1.0);
        println!("{row:?} fitted: {}, {simulated:.0} tags/s, {error:+.0}%", is_fitted(&row));
        assert!(is_fitted(&row) || error.abs() < 15.0, "mode {} is off by {error:.0}%", row[0]);
    }
}
