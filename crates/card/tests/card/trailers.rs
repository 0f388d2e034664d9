//! Dumping, restoring and rekeying: all that touches keys and access bits.

use tagvouch_card::classic::{KeyList, KeyType, Rekey, SectorKey};
use tagvouch_card::{Card, Dump, Error, Kind, Restore, Tear};

use crate::{at_every_apdu, blank, hex, on};

fn restore(dump: &mut Dump, wanted: &Dump, trailers: bool) -> Result<(), Error> {
    on(dump, |card| Restore::plan(card, wanted, trailers)?.apply(card))
}

#[test]
fn what_cannot_be_read_stays_unknown() {
    let mut card = blank(Kind::CLASSIC_1K);
    card.set(7, &hex("A0A1A2A3A4A5 787788 69 0102030405FF"));
    card.set(11, &[9; 6]);
    let dump = on(&mut card, |card| card.dump()).unwrap();
    assert_eq!(dump.unknown_bytes(), 6 + 64);
    assert_eq!((&dump.unit(7)[..10], dump.unit(7)[10]), (&card.unit(7)[..10], None));
    assert_eq!(dump.unit(63), card.unit(63));
}

#[test]
fn a_restore_brings_back_data_and_only_on_request_trailers() {
    let mut wanted = blank(Kind::CLASSIC_4K);
    wanted.set(200, &[5; 16]);
    wanted.set(207, &hex("010203040506 787788 69 0708090A0B0C"));
    let mut card = blank(Kind::CLASSIC_4K);
    restore(&mut card, &wanted, false).unwrap();
    assert!(card.unit(200) == wanted.unit(200) && card.unit(207) != wanted.unit(207));
    restore(&mut card, &wanted, true).unwrap();
    assert_eq!(card, wanted);
}

#[test]
fn inconsistent_access_bits_stop_a_restore_before_it_starts() {
    let mut wanted = blank(Kind::CLASSIC_1K);
    wanted.set(4, &[5; 16]);
    wanted.set(63, &hex("FFFFFFFFFFFF FF0769"));
    let mut card = blank(Kind::CLASSIC_1K);
    assert!(restore(&mut card, &wanted, true).unwrap_err().to_string().contains("inconsistent"));
    assert_eq!(card, blank(Kind::CLASSIC_1K));
    wanted.set(63, &hex("FFFFFFFFFFFF 078F0F"));
    assert_eq!(on(&mut card, |card| Restore::plan(card, &wanted, true)).unwrap().freezes(), [15]);
}

#[test]
fn a_rekey_resumes_from_any_apdu() {
    let kind = Kind::CLASSIC_MINI;
    let keys = KeyList::for_each_sector(kind, |_, _| SectorKey::random());
    let mut start = blank(kind);
    start.set(7, &hex("A0A1A2A3A4A5 787788 69 FFFFFFFFFFFF"));
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join("recovery");
    let rekey = |card: &mut Card| Rekey::new(&folder, keys.clone())?.run(card).map(drop);
    let afresh = |card: &mut Card| {
        drop(std::fs::remove_dir_all(&folder));
        rekey(card)
    };
    at_every_apdu(&start, afresh, |mut dump, tear| {
        assert!(dump == start || folder.join("after.keys").exists());
        let outcome = on(&mut dump, rekey);
        let is_done = |sector: &usize| {
            dump.unit(4 * sector + 3)[6..9] == start.unit(4 * sector + 3)[6..9]
                && [KeyType::A, KeyType::B]
                    .iter()
                    .all(|k| KeyList::of(&dump).get(*sector, *k) == keys.get(*sector, *k))
        };
        match (0..5).filter(is_done).count() {
            5 => outcome.unwrap(),
            done => assert!(done == 4 && tear == Tear::Damaged && outcome.is_err()),
        }
    });
}

#[test]
fn a_sector_that_cannot_be_rekeyed_stops_all() {
    let mut card = blank(Kind::CLASSIC_1K);
    card.set(63, &hex("FFFFFFFFFFFF 078F0F"));
    let (before, folder) = (card.clone(), tempfile::tempdir().unwrap());
    let keys = KeyList::for_each_sector(card.kind(), |_, _| SectorKey::random());
    let outcome = on(&mut card, |card| Rekey::new(folder.path(), keys)?.run(card));
    assert!(matches!(outcome, Err(Error::Denied(_))) && card == before);
}
