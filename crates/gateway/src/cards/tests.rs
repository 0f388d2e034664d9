use std::collections::BTreeSet;

use tagvouch_auth::Verdict::{self, Counterfeit, Identified, Inconclusive};
use tagvouch_card::records::{Records, Secret};
use tagvouch_card::{Card, Dump, Kind, Options, Tear, Transport, VirtualCard};
use tagvouch_crypto::Key;
use tagvouch_gen2::Epc;
use tagvouch_model::TagId;
use tagvouch_registry::{Registry, SiteKey};

use super::mark::{Issued, Mark, Marks, Stage};
use super::{Cards, Error, Mismatch, Taps};

struct Desk {
    registry: Registry,
    _folder: tempfile::TempDir,
}

type Job<'a> = &'a dyn Fn(Cards, &mut Card) -> Result<(), Error>;

/// A card whose time is not modelled, which is how a real one differs to us.
struct Real<'a>(&'a mut VirtualCard);

impl Transport for Real<'_> {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn atr(&self) -> Vec<u8> {
        self.0.atr()
    }

    fn transmit(&mut self, apdu: &[u8]) -> Result<Vec<u8>, tagvouch_card::Error> {
        self.0.transmit(apdu)
    }

    fn reselect(&mut self) -> Result<(), tagvouch_card::Error> {
        self.0.reselect()
    }
}

fn stored_as(dump: &Dump) -> Epc {
    *TagId::of_card(&dump.uid().unwrap()).unwrap().epc()
}

impl Desk {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let registry = Registry::create(&folder.path().join("db"), &SiteKey::generate()).unwrap();
        Self { registry, _folder: folder }
    }

    fn pulled<T>(
        &self,
        dump: &mut Dump,
        pull: Option<(u32, Tear)>,
        job: impl FnOnce(Cards, &mut Card) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut reader = VirtualCard::new(dump.clone());
        pull.into_iter().for_each(|(apdu, tear)| reader.pull_at(apdu, tear));
        let outcome = Card::open(&mut Real(&mut reader), Options::default())
            .map_err(Error::from)
            .and_then(|mut card| job(Cards::new(Some(&self.registry), None), &mut card));
        *dump = reader.dump().clone();
        outcome
    }

    fn simulated<T>(
        &self,
        dump: &mut Dump,
        job: impl FnOnce(Cards, &mut Card) -> Result<T, Error>,
    ) -> T {
        let mut reader = VirtualCard::new(dump.clone());
        let cards = Cards::new(Some(&self.registry), None);
        let outcome = job(cards, &mut Card::open(&mut reader, Options::default()).unwrap());
        *dump = reader.dump().clone();
        outcome.unwrap()
    }

    fn state(&self, dump: &Dump) -> Vec<u8> {
        self.registry.view().unwrap().enrolled(&stored_as(dump)).unwrap().unwrap().state().into()
    }

    fn enrolled(&self, kind: Kind) -> Dump {
        let mut dump = Dump::blank(kind, None).unwrap();
        self.put(&mut dump, b"old");
        self.pulled(&mut dump, None, |cards, card| cards.enrol(card, None, Mismatch::Refuse))
            .unwrap();
        dump
    }

    fn put(&self, dump: &mut Dump, value: &[u8]) {
        self.pulled(dump, None, |cards, card| cards.put(card, "a", value, false)).unwrap();
    }

    fn verdict(&self, dump: &Dump) -> Verdict {
        let verify = |cards: Cards, card: &mut Card| cards.verify(card, false);
        self.pulled(&mut dump.clone(), None, verify).unwrap().verdict
    }

    /// Shows `check` a new card before and after `job`, for each APDU and way of tearing.
    fn at_every_apdu(&self, kind: Kind, job: Job, mut check: impl FnMut(Dump, Dump)) {
        for &tear in Tear::ALL {
            for apdu in 1.. {
                let before = self.enrolled(kind);
                let mut after = before.clone();
                match self.pulled(&mut after, Some((apdu, tear)), job) {
                    Err(Error::Card(tagvouch_card::Error::Removed)) => check(before, after),
                    outcome => {
                        outcome.unwrap();
                        assert_eq!(
                            [after, before].map(|d| self.verdict(&d)),
                            [Identified, Counterfeit]
                        );
                        break;
                    }
                }
            }
        }
    }
}

#[test]
fn no_pull_during_a_change_condemns_the_card() {
    let desk = Desk::new();
    let put: Job = &|cards, card| cards.put(card, "a", b"new", false).map(drop);
    let remove: Job = &|cards, card| cards.remove(card, "a").map(drop);
    for (kind, job) in [(Kind::CLASSIC_MINI, put), (Kind::NTAG213, remove)] {
        let mut of_earlier_image = BTreeSet::new();
        desk.at_every_apdu(kind, job, |before, after| {
            assert_eq!(desk.verdict(&after), Identified);
            of_earlier_image.insert(desk.verdict(&before));
        });
        // Once the site has seen the change, it has caught up with it.
        assert_eq!(of_earlier_image, [Identified, Counterfeit].into());
    }
}

#[test]
fn no_pull_during_an_overwrite_condemns_the_card() {
    let (desk, mut seen) = (Desk::new(), BTreeSet::new());
    let overwrite: Job = &|cards, card| cards.put(card, "b", b"new", true).map(drop);
    desk.at_every_apdu(Kind::CLASSIC_MINI, overwrite, |_, mut after| {
        let verdict = desk.verdict(&after);
        seen.insert(verdict);
        // Any blank card with its UID could be the one that was half erased.
        let mut blank = Dump::blank(Kind::CLASSIC_MINI, after.uid().as_deref()).unwrap();
        for erases in [false, true] {
            let put =
                desk.pulled(&mut blank, None, |cards, card| cards.put(card, "b", b"x", erases));
            assert!(matches!(put, Err(Error::Unproven(_) | Error::Erased | Error::Counterfeit(_))));
        }
        assert_eq!(desk.pulled(&mut after, None, overwrite).is_ok(), verdict == Identified);
        desk.pulled(&mut after, None, |cards, card| cards.enrol(card, None, Mismatch::Overwrite))
            .unwrap();
        assert_eq!(desk.verdict(&after), Identified);
    });
    assert_eq!(seen, [Identified, Inconclusive].into());
}

#[test]
fn a_change_that_the_site_never_saw_cannot_replace_one_that_it_did() {
    let desk = Desk::new();
    let put: Job = &|cards, card| cards.put(card, "a", b"unseen", false).map(drop);
    desk.at_every_apdu(Kind::CLASSIC_MINI, put, |mut before, after| {
        desk.put(&mut before, b"seen");
        assert_eq!([after, before].map(|dump| desk.verdict(&dump)), [Counterfeit, Identified]);
    });
}

#[test]
fn a_copied_uid_copied_records_and_altered_records_are_counterfeit() {
    let desk = Desk::new();
    let [card, other] = [(); 2].map(|()| desk.enrolled(Kind::CLASSIC_1K));
    let mut only_uid = Dump::blank(Kind::CLASSIC_1K, card.uid().as_deref()).unwrap();
    assert_eq!(desk.verdict(&only_uid), Counterfeit);
    for unit in Kind::CLASSIC_1K.data_units_from(0) {
        only_uid.set(unit, &other.known(unit).unwrap());
    }
    assert_eq!(desk.verdict(&only_uid), Counterfeit);
    let mut altered = card.clone();
    altered.set(10, &[0xEE; 16]);
    assert_eq!([altered, card].map(|dump| desk.verdict(&dump)), [Counterfeit, Identified]);
}

#[test]
fn only_enrolment_lets_a_counterfeit_take_the_cards_place() {
    let desk = Desk::new();
    let mut card = desk.enrolled(Kind::CLASSIC_1K);
    let earlier = card.clone();
    desk.put(&mut card, b"new");
    let only_uid = Dump::blank(Kind::CLASSIC_1K, card.uid().as_deref()).unwrap();
    let mut altered = card.clone();
    Kind::CLASSIC_1K
        .data_units_from(0)
        .into_iter()
        .skip(6)
        .for_each(|unit| altered.set(unit, &[0xEE; 16]));
    for mut fake in [earlier.clone(), only_uid, altered] {
        let put = desk.pulled(&mut fake, None, |cards, card| cards.put(card, "a", b"x", true));
        assert!(matches!(put, Err(Error::Counterfeit(_))), "{put:?}");
        assert_eq!([&fake, &card].map(|dump| desk.verdict(dump)), [Counterfeit, Identified]);
    }
    let mut chosen = earlier;
    desk.pulled(&mut chosen, None, |cards, card| cards.enrol(card, None, Mismatch::Overwrite))
        .unwrap();
    assert_eq!([chosen, card].map(|dump| desk.verdict(&dump)), [Identified, Counterfeit]);
}

#[test]
fn an_overwrite_that_is_refused_leaves_the_site_as_it_was() {
    let desk = Desk::new();
    let mut card = desk.enrolled(Kind::CLASSIC_MINI);
    let before = (card.clone(), desk.state(&card));
    let put = desk.pulled(&mut card, None, |cards, card| cards.put(card, "a", &[1; 500], true));
    assert!(matches!(put, Err(Error::Card(tagvouch_card::Error::NoRoom { .. }))));
    assert_eq!((card.clone(), desk.state(&card)), before);
}

#[test]
fn nothing_done_to_a_virtual_copy_outdates_the_real_card() {
    let desk = Desk::new();
    let jobs: [Job; 6] = [
        &|cards, card| cards.put(card, "a", b"new", false).map(drop),
        &|cards, card| cards.put(card, "a", b"new", true).map(drop),
        &|cards, card| cards.remove(card, "a").map(drop),
        &|cards, card| cards.verify(card, true).map(drop),
        &|cards, card| cards.enrol(card, None, Mismatch::Overwrite).map(drop),
        &|cards, card| {
            cards.enrol(card, None, Mismatch::Accept)?;
            cards.verify(card, true).map(drop)
        },
    ];
    let simulated_verdict = |dump: &Dump| {
        let found = desk.simulated(&mut dump.clone(), |cards, card| cards.verify(card, false));
        assert!(found.simulated);
        found.verdict
    };
    for job in jobs {
        let mut card = desk.enrolled(Kind::CLASSIC_1K);
        let mut copy = card.clone();
        desk.simulated(&mut copy, job);
        assert_eq!(desk.verdict(&card), Identified);
        assert_eq!([&copy, &card].map(simulated_verdict), [Identified, Counterfeit]);

        // The real card's next change outdates the copy, even if that is written to a real card.
        desk.put(&mut card, b"later");
        assert_eq!([&copy, &card].map(simulated_verdict), [Counterfeit, Identified]);
        assert_eq!([&copy, &card].map(|dump| desk.verdict(dump)), [Counterfeit, Identified]);
    }
}

#[test]
fn reading_a_virtual_card_that_is_ahead_changes_no_state() {
    let desk = Desk::new();
    let card = desk.enrolled(Kind::CLASSIC_MINI);
    let (mut ahead, before) = (card.clone(), desk.state(&card));
    let key = desk.registry.get(&stored_as(&card)).unwrap().unwrap().key;
    desk.simulated(&mut ahead, |_, card| Ok(Records::open(card, &Secret::key(&key))?.advance()?));
    let found = desk.simulated(&mut ahead, |cards, card| {
        cards.get(card, "a")?;
        cards.verify(card, false)
    });
    assert_eq!((found.verdict, desk.state(&card)), (Identified, before));
}

#[test]
fn one_tap_passes_once_among_many_threads() {
    let url = "https://example.com/?uid=041E3C8A2D6B80&ctr=000006&cmac=25707EEAF95A8B84";
    let desk = Desk::new();
    let file_key = Some(Key::from(0x5ACE_7E50_AB65_D5D5_1FD5_BF5A_16B8_205B_u128.to_be_bytes()));
    let taps = Taps { registry: Some(&desk.registry), file_key, ..Taps::default() };
    taps.enrol(url, None).unwrap();
    let mut verdicts = std::thread::scope(|scope| {
        let verify = || taps.verify(url).unwrap().verification.verdict;
        [(); 4].map(|()| scope.spawn(verify)).map(|thread| thread.join().unwrap())
    });
    verdicts.sort();
    assert_eq!(verdicts, [Identified, Counterfeit, Counterfeit, Counterfeit]);
}

/// Registries in the field hold these bytes.
#[test]
fn marks_of_versions_1_and_2_open_and_later_ones_are_refused() {
    let real =
        Mark { counter: 258, fingerprint: *b"abcdefgh", has_passphrase: false, is_rewriting: true };
    let simulated =
        Mark { counter: 259, fingerprint: *b"ijklmnop", has_passphrase: true, is_rewriting: false };
    for (bytes, real, simulated) in [
        (&b"\x01\x02\x00\x00\x01\x02abcdefgh"[..], Some(real), None),
        (b"\x02\x01\x00\x00\x01\x03ijklmnop", None, Some(simulated)),
        (
            b"\x02\x01\x00\x00\x01\x03ijklmnop\x02\x00\x00\x01\x02abcdefgh",
            Some(real),
            Some(simulated),
        ),
    ] {
        let marks = Marks { real, simulated, ..Marks::default() };
        assert_eq!((Marks::parse(bytes).unwrap(), marks.to_bytes()), (marks, bytes.into()));
        assert!(Marks::parse(&[&[3], &bytes[1..]].concat()).is_err());
    }
}

#[test]
fn a_provisioned_cards_state_is_stored_as_version_3() {
    let state =
        tagvouch_text::hex::decode("03 01 04 0000002A 01 00 00000007 0102030405060708").unwrap();
    let marks = Marks::parse(&state).unwrap();
    let issued = Issued { stage: Stage::Resetting, kind: Some(Kind::DESFIRE_EV3), last_tap: 42 };
    assert_eq!((marks.issued, marks.real.unwrap().counter), (issued, 7));
    assert_eq!(marks.to_bytes(), state);
}
