//! A portal under a clock of the test's own.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use proptest::prelude::*;
use tagvouch_gen2::Epc;
use tagvouch_model::{Item, Outcome, Pass, PassResult, Verdict, Verification};
use tagvouch_reader::{PortLevel, Seen};
use tagvouch_registry::Shipment;

use super::lists::{Lists, Pallet};
use super::passage::{Now, Passage};
use super::{Lamp, PortalConfig};

/// Two readers, and a shipment whose pallet P1 has the items 1 to 3, and P2 4 to 6.
struct Door {
    passage: Passage,
    now: Now,
}

fn epc(serial: u8) -> Epc {
    Epc::new(&[0x30, serial]).unwrap()
}

impl Door {
    fn new(has_eye: bool) -> Self {
        let (eye, now) = (PortLevel { port: 1, high: true }, (Instant::now(), SystemTime::now()));
        let readers = vec!["left".into(), "right".into()];
        let mut passage =
            Passage::new(PortalConfig::new("door".into(), readers, has_eye.then_some(eye)));
        let shipment = Shipment { id: 1, name: "ASN".into(), added: now.1, items: 6, closed: None };
        let item = |serial: u8| Item {
            epc: epc(serial),
            label: Some(format!("Part {serial}")),
            pallet: Some(format!("P{}", serial.div_ceil(3)).into()),
        };
        passage.lists = Arc::new(Lists::new(Pallet::all(&shipment, (1..=6).map(item).collect())));
        (0..2).for_each(|reader| passage.handle_link(now, reader, true));
        Self { passage, now }
    }

    fn wait(&mut self, millis: u64) -> &mut Self {
        for _ in 0..millis / 10 {
            self.now.0 += Duration::from_millis(10);
            self.now.1 += Duration::from_millis(10);
            self.passage.handle_timeout(self.now);
        }
        self
    }

    fn read(&mut self, serial: u8, is_arrival: bool, is_suspected: bool) -> &mut Self {
        self.passage.handle_seen(self.now, 0, &Seen { epc: epc(serial), is_arrival, is_suspected });
        self
    }

    fn judge(&mut self, serial: u8, verdict: Verdict) -> &mut Self {
        let mut event = Verification::new("left".into(), epc(serial).into(), verdict, "");
        event.time = self.now.1;
        self.passage.handle_verdict(&event);
        self.passage.handle_timeout(self.now);
        self
    }

    fn prove(&mut self, serials: impl IntoIterator<Item = u8>) -> &mut Self {
        serials
            .into_iter()
            .for_each(|it| _ = self.read(it, true, false).judge(it, Verdict::Genuine));
        self
    }

    fn beam(&mut self, is_broken: bool) -> &mut Self {
        self.passage.handle_beam(self.now, is_broken);
        self
    }

    fn lamp(&self) -> Option<Lamp> {
        self.passage.lamp()
    }

    #[track_caller]
    fn result(&mut self) -> Pass {
        assert_eq!(self.passage.results.len(), 1);
        self.passage.results.pop_front().unwrap()
    }
}

#[test]
fn green_waits_for_the_end_and_red_does_not() {
    let mut door = Door::new(false);
    assert_eq!(door.prove(1..=3).wait(990).lamp(), None);
    assert_eq!(door.wait(10).lamp(), Some(Lamp::Green));
    assert_eq!(door.result().pallet.unwrap(), "P1");

    assert_eq!(door.prove([4]).lamp(), None);
    assert_eq!(door.read(5, true, false).judge(5, Verdict::Counterfeit).lamp(), Some(Lamp::Red));
    let pass = door.prove([9]).wait(1000).result();
    assert_eq!(pass.reason, "1 counterfeit, 1 missing, 1 extra");
    assert_eq!(
        (pass.epcs(Outcome::Missing), &*pass.labels["3006"]),
        (&["3006".into()][..], "Part 6")
    );
    assert_eq!(door.wait(4990).lamp(), Some(Lamp::Red));
    assert_eq!(door.wait(10).lamp(), None);
}

#[test]
fn a_pallet_that_comes_back_must_prove_itself_again() {
    let mut door = Door::new(false);
    assert_eq!(door.prove(1..=3).wait(2000).result().result, PassResult::Passed);
    let pass = door.prove(1..=2).read(3, true, false).wait(1000).result();
    assert_eq!(pass.reason, "1 unproven");
}

#[test]
fn a_wrong_answer_that_waits_is_never_green_and_is_named_once_it_stands() {
    let mut door = Door::new(false);
    assert_eq!(door.prove(1..=3).read(3, false, true).wait(1000).lamp(), Some(Lamp::Red));
    assert_eq!(door.wait(300).judge(3, Verdict::Counterfeit).result().reason, "1 counterfeit");
    assert_eq!(door.prove(4..=6).read(6, false, true).wait(2500).result().reason, "1 unproven");
}

#[test]
fn an_eye_takes_early_tags_rides_out_a_flicker_and_waits_for_a_late_answer() {
    let mut door = Door::new(true);
    door.prove([1]).wait(500).beam(true).prove([2]).beam(false).wait(50).beam(true).wait(500);
    assert_eq!(door.read(3, true, false).beam(false).wait(600).lamp(), None);
    assert_eq!(door.judge(3, Verdict::Genuine).lamp(), Some(Lamp::Green));
    assert_eq!(door.result().listed, 3);
    assert_eq!(
        door.wait(2000).beam(true).beam(false).wait(100).result().reason,
        "no enrolled tag was seen"
    );
    assert!(door.beam(true).prove(4..=6).wait(60_000).result().reason.contains("stayed blocked"));
}

#[test]
fn a_pallet_that_was_set_down_nearby_is_not_extra_to_the_next() {
    let mut door = Door::new(true);
    door.beam(true).prove(1..=3).beam(false).wait(100).result();
    door.wait(3000).beam(true).prove(4..=6);
    (1..=3).for_each(|serial| _ = door.read(serial, false, false));
    let pass = door.beam(false).wait(100).result();
    assert_eq!((pass.result, pass.pallet.unwrap()), (PassResult::Passed, "P2".into()));
}

#[test]
fn a_lost_link_puts_green_out_and_fails_the_pass_that_it_touched() {
    let mut door = Door::new(false);
    door.prove(1..=3).wait(1000).result();
    door.passage.handle_link(door.now, 1, false);
    assert_eq!(door.lamp(), None);
    assert_eq!(door.prove([4]).lamp(), Some(Lamp::Red));
    door.passage.handle_link(door.now, 1, true);
    assert_eq!(door.prove(5..=6).wait(1000).result().reason, "the reader right was not reading");
}

proptest! {
    #![proptest_config(tagvouch_testkit::seeded(256))]
    #[test]
    fn each_pass_has_one_result_and_one_colour(
        has_eye: bool,
        steps in prop::collection::vec((0..12, 1..8_u8, any::<bool>()), 0..60),
    ) {
        let (mut door, mut red, mut results) = (Door::new(has_eye), Vec::new(), Vec::new());
        for (step, serial, flag) in steps.into_iter().chain([(11, 255, false)]) {
            match step {
                0..3 => _ = door.prove(1..=3),
                3 => _ = door.read(serial, flag, serial == 2),
                4 => _ = door.judge(serial, Verdict::ALL[usize::from(serial) % 6]),
                5..8 if has_eye => _ = door.beam(flag),
                8 => door.passage.handle_link(door.now, 0, flag || serial > 2),
                _ => _ = door.wait(300 * u64::from(serial)),
            }
            results.extend(door.passage.results.drain(..));
            match (door.passage.current(door.now.1), door.lamp()) {
                (Some(open), Some(Lamp::Red)) => red.push(open.id),
                (open, Some(Lamp::Green)) => {
                    prop_assert!(open.is_none() && door.passage.links_up[0]);
                    prop_assert_eq!(results.last().unwrap().result, PassResult::Passed);
                }
                _ => {}
            }
        }
        prop_assert!(door.passage.current(door.now.1).is_none());
        for pass in &results {
            prop_assert_eq!(results.iter().filter(|other| other.id == pass.id).count(), 1);
            let is_whole = pass.count(Outcome::Genuine) + pass.count(Outcome::Identified) == 3;
            prop_assert!(pass.result == PassResult::Failed || is_whole && !red.contains(&pass.id));
        }
    }
}
