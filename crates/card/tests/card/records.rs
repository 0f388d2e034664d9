use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use tagvouch_card::records::{Records, Secret};
use tagvouch_card::{Card, Dump, Error, Kind, Tear};
use tagvouch_crypto::Key;

use crate::{at_every_apdu, blank, hex, on};

type Values = BTreeMap<String, Vec<u8>>;

fn secret() -> Secret {
    Secret::key(&Key::from([7; 16]))
}

fn put(card: &mut Card, name: &str, value: &[u8]) -> Result<(), Error> {
    match Records::sealed_with(card)? {
        Some(_) => Records::open(card, &secret())?.put(name, value),
        None => Records::create(card, &secret())?.put(name, value),
    }
}

fn values(dump: &mut Dump) -> Result<Values, Error> {
    on(dump, |card| match Records::open(card, &secret()) {
        Err(Error::NoRecords) => Ok(Values::new()),
        records => Ok(records?.iter().map(|(name, value)| (name.into(), value.into())).collect()),
    })
}

fn holding_two(kind: Kind) -> Dump {
    let mut dump = blank(kind);
    on(&mut dump, |card| put(card, "a", b"old").and_then(|()| put(card, "b", b"stays"))).unwrap();
    dump
}

#[test]
fn a_pull_at_any_apdu_leaves_the_old_values_or_the_new() {
    for kind in Kind::all() {
        let start = holding_two(kind);
        let new =
            vec![b'n'; if kind.data_units_from(0).len() * kind.unit_len() == 144 { 6 } else { 50 }];
        let update = |card: &mut Card| put(card, "a", &new);
        let remove = |card: &mut Card| Records::open(card, &secret())?.remove("a").map(drop);
        let jobs = [(&update as &dyn Fn(&mut Card) -> _, Some(new.clone())), (&remove, None)];
        for (job, after) in jobs {
            let mut seen = BTreeSet::new();
            at_every_apdu(&start, job, |mut dump, _| {
                let found = values(&mut dump).unwrap();
                assert_eq!(found["b"], b"stays");
                seen.insert(found.get("a").cloned());
                on(&mut dump, |card| put(card, "a", b"again")).unwrap();
                assert_eq!(values(&mut dump).unwrap()["a"], b"again");
            });
            assert_eq!(seen, [Some(b"old".to_vec()), after].into(), "{kind}");
        }
    }
}

#[test]
fn a_pull_during_the_first_put_leaves_a_usable_card() {
    for kind in [Kind::CLASSIC_1K, Kind::NTAG213] {
        let first = |card: &mut Card| put(card, "a", b"first");
        at_every_apdu(&blank(kind), first, |mut dump, tear| {
            assert!(values(&mut dump).unwrap().values().all(|value| value == b"first"));
            match on(&mut dump, first) {
                // A garbled header cannot be told from somebody's data.
                Err(Error::OtherData(place)) => {
                    assert!(tear == Tear::Damaged && place.ends_with(" 4"))
                }
                outcome => outcome.unwrap(),
            }
        });
    }
}

#[test]
fn no_altered_byte_and_no_other_uid_gives_a_wrong_value() {
    let mut dump = holding_two(Kind::CLASSIC_1K);
    let right = values(&mut dump).unwrap();
    let mut refused = 0;
    for (block, at) in Kind::CLASSIC_1K
        .data_units_from(0)
        .into_iter()
        .take(14)
        .flat_map(|b| (0..16).map(move |at| (b, at)))
    {
        let (mut altered, mut bytes) = (dump.clone(), dump.known(block).unwrap());
        bytes[at] ^= 0x10;
        altered.set(block, &bytes);
        match values(&mut altered) {
            Ok(found) if found == right => {}
            Ok(found) => assert!(found.is_empty() && block == 4),
            Err(_) => refused += 1,
        }
    }
    // The salt and check, one root and two entries.
    assert_eq!(refused, 12 + 32 + 64);
    dump.set(0, &[4, 9]);
    assert!(matches!(values(&mut dump), Err(Error::WrongSecret(_))));
}

#[test]
fn an_earlier_entry_cannot_stand_in_for_a_later_one() {
    let earlier = holding_two(Kind::CLASSIC_1K);
    let mut later = earlier.clone();
    on(&mut later, |card| put(card, "a", b"2nd").and_then(|()| put(card, "a", b"3rd"))).unwrap();
    for block in [10, 12] {
        later.set(block, &earlier.known(block).unwrap());
    }
    assert!(matches!(values(&mut later), Err(Error::Altered)));
}

#[test]
fn the_free_space_is_exact_and_a_refusal_changes_nothing() {
    let mut rooms = Vec::new();
    for kind in Kind::all() {
        let mut dump = blank(kind);
        let free = on(&mut dump, |card| Ok(Records::create(card, &secret())?.free())).unwrap();
        let refused = on(&mut dump, |card| put(card, "a", &vec![1; free]));
        assert!(matches!(refused, Err(Error::NoRoom { room, .. }) if room == free - 1));
        assert_eq!(dump, blank(kind));
        on(&mut dump, |card| put(card, "a", &vec![1; free - 1])).unwrap();
        assert_eq!(values(&mut dump).unwrap()["a"], vec![1; free - 1]);
        assert!((0..kind.units()).all(|u| kind.is_data(u) || dump.unit(u) == blank(kind).unit(u)));
        rooms.push(free);
    }
    assert_eq!(rooms, [119, 615, 1383, 3271, 71, 423, 775, 71, 71, 119, 119, 791, 791, 791]);
}

#[test]
fn other_data_stays_unless_asked() {
    for (kind, unit) in [(Kind::CLASSIC_1K, 4), (Kind::CLASSIC_1K, 62), (Kind::NTAG215, 100)] {
        let mut dump = blank(kind);
        dump.set(unit, b"mine");
        let before = dump.clone();
        let error = on(&mut dump, |card| put(card, "a", b"1")).unwrap_err();
        assert!(matches!(error, Error::OtherData(place) if place == kind.place(unit)));
        assert_eq!(dump, before);
        on(&mut dump, |card| Records::overwrite(card, &secret()).put("a", b"1")).unwrap();
        assert_eq!(values(&mut dump).unwrap()["a"], b"1");
    }
}

/// Made from the crate's README by a separate program, with Python's `cryptography` and the
/// reference Argon2. Cards in the field depend on it.
#[test]
fn a_card_of_version_1_opens_with_its_passphrase_alone() {
    let mut dump = blank(Kind::NTAG213);
    dump.set(
        4,
        &hex(concat!(
            "FE56010173616C7473616C74A25D4FDBFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFF",
            "000000018BF76DA6BCF7AE3A080000000103036F6E6365C26916927E4527CA6A",
            "F0572FD4C004A33FC83E6BDD0B3BF251ABA305DBF375EE0105288443E547D3F7"
        )),
    );
    let mut open = |passphrase| {
        on(&mut dump, |card| {
            let records = Records::open(card, &Secret::passphrase(passphrase))?;
            Ok((records.counter(), records.get("locker").map(Vec::from)))
        })
    };
    assert_eq!(open("open sesame").unwrap(), (1, Some(b"4711".to_vec())));
    assert!(matches!(open("open barley"), Err(Error::WrongSecret(_))));
}

/// A Classic 1K that was changed four times. Its long value lies in two runs, around the other.
#[test]
fn a_used_classic_of_version_1_opens() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format-1/card.eml");
    on(&mut Dump::load(path.as_ref()).unwrap().0, |card| {
        let records = Records::open(card, &Secret::passphrase("open sesame"))?;
        assert!(records.iter().eq([("größe", &[b'x'; 550][..]), ("locker", b"4711")]));
        assert_eq!(records.counter(), 4);
        Ok(())
    })
    .unwrap();
}

proptest! {
    #![proptest_config(tagvouch_testkit::seeded(24))]
    #[test]
    fn a_card_behaves_like_a_map(
        steps in prop::collection::vec((0..12_u8, prop::option::weighted(0.7, 0..150_usize)), 0..40),
    ) {
        let (mut dump, mut model) = (holding_two(Kind::CLASSIC_1K), Values::new());
        model.extend(values(&mut dump).unwrap());
        for (name, length) in steps {
            let (value, name) = (length.map(|length| vec![name; length]), name.to_string());
            on(&mut dump, |card| {
                let mut records = Records::open(card, &secret())?;
                match value {
                    Some(value) if name.len() + value.len() <= records.free() => {
                        records.put(&name, &value).map(|()| drop(model.insert(name, value)))
                    }
                    Some(value) => {
                        assert!(records.put(&name, &value).is_err());
                        Ok(())
                    }
                    None => records.remove(&name).map(|was| assert_eq!(was, model.remove(&name).is_some())),
                }
            }).unwrap();
            prop_assert_eq!(&values(&mut dump).unwrap(), &model);
        }
    }
}
