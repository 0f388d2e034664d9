//! NDEF messages, on every kind of card.

use proptest::prelude::*;
use tagvouch_card::ndef::{self, Record};
use tagvouch_card::records::{Records, Secret};
use tagvouch_card::secure::{self, CardKeys, Setup};
use tagvouch_card::{Card, Error, Kind, NdefError, Tear};
use tagvouch_crypto::Key;

use crate::{at_every_apdu, blank, hex, on};

fn link(length: usize) -> Vec<Record> {
    vec![Record::Link(format!("https://example.com/{}", "x".repeat(length)))]
}

#[test]
fn ndeflibs_messages_are_read_and_written_as_it_has_them() {
    let Some(rows) = tagvouch_testkit::corpus_rows("cards/ndef-messages.csv") else { return };
    for row in &rows {
        let records = ndef::parse(&hex(&row[1])).unwrap();
        let shown = records.iter().map(|record| match record {
            Record::Link(url) => url.clone(),
            Record::Text { language, text } => format!("{language}:{text}"),
            Record::Other { format, kind, payload } => {
                let start = if *format == 4 { "urn:nfc:ext:" } else { "" };
                let payload = tagvouch_text::hex::encode(payload).to_lowercase();
                format!("{start}{}:{payload}", String::from_utf8_lossy(kind))
            }
        });
        assert_eq!(Vec::from_iter(shown).join(" | "), row[2]);
        if row[0] != "text-utf16" {
            assert_eq!(ndef::encode(&records), hex(&row[1]), "{}", row[0]);
        }
    }
    assert_eq!(rows.len(), 10);
}

#[test]
fn chunks_are_joined_and_a_smart_poster_gives_its_link() {
    let chunked = ndef::parse(&hex("B101025504 61 560002622F")).unwrap();
    assert_eq!(chunked, [Record::Link("https://ab/".into())]);
    let poster = ndef::parse(&hex("D102065370 D101025504 61")).unwrap();
    assert_eq!(poster[0].link().unwrap(), "https://a");
    assert!(matches!(ndef::parse(&hex("910102550461 51")), Err(NdefError::Malformed(6))));
}

proptest! {
    #![proptest_config(tagvouch_testkit::seeded(64))]

    #[test]
    fn any_links_and_texts_come_back(texts in prop::collection::vec("(https?://|urn:|tel:)?.{0,300}", 1..4)) {
        let both = |text: &String| [Record::Link(text.clone()), Record::text("pt-BR", text).unwrap()];
        let records = Vec::from_iter(texts.iter().flat_map(both));
        prop_assert_eq!(ndef::parse(&ndef::encode(&records)).unwrap(), records);
    }
}

#[test]
fn every_card_takes_a_message_and_another_and_says_what_does_not_fit() {
    for kind in Kind::all() {
        let mut dump = blank(kind);
        assert!(
            matches!(on(&mut dump, ndef::read), Err(Error::Ndef(NdefError::NoMessage))),
            "{kind}"
        );
        let longest = if [Kind::NTAG216, Kind::CLASSIC_1K, Kind::DESFIRE_EV1].contains(&kind) {
            400
        } else {
            90
        };
        for records in [link(longest), link(3), link(80)] {
            on(&mut dump, |card| ndef::write(card, &records, false)).unwrap();
            assert_eq!(on(&mut dump, ndef::read).unwrap(), records, "{kind}");
        }
        let before = dump.clone();
        let too_long = on(&mut dump, |card| ndef::write(card, &link(5000), false));
        assert!(
            matches!(too_long, Err(Error::Ndef(NdefError::NoRoom { .. }))) && dump == before,
            "{kind}"
        );
    }
}

#[test]
fn a_classic_gets_the_directory_that_phones_look_for() {
    let mut dump = blank(Kind::CLASSIC_1K);
    on(&mut dump, |card| ndef::write(card, &link(0), false)).unwrap();
    assert_eq!(dump.known(1).unwrap()[..6], hex("140103E103E1"));
    assert_eq!(dump.known(3).unwrap()[..10], hex("A0A1A2A3A4A5787788C1"));
    assert_eq!(dump.known(63).unwrap()[..10], hex("D3F7D3F7D3F77F078840"));
}

#[test]
fn a_pull_never_shows_half_a_message_and_the_write_can_be_repeated() {
    for kind in
        [Kind::CLASSIC_MINI, Kind::NTAG213, Kind::ULTRALIGHT_C, Kind::NTAG424, Kind::DESFIRE_EV2]
    {
        let write = |card: &mut Card| ndef::write(card, &link(60), false);
        at_every_apdu(&blank(kind), write, |mut dump, tear| {
            if tear != Tear::Damaged {
                assert!(
                    on(&mut dump, ndef::read).ok().is_none_or(|read| read == link(60)),
                    "{kind}"
                );
                on(&mut dump, write).unwrap();
                assert_eq!(on(&mut dump, ndef::read).unwrap(), link(60), "{kind}");
            }
        });
    }
}

#[test]
fn a_message_does_not_replace_other_data_unasked() {
    for kind in [Kind::CLASSIC_1K, Kind::NTAG215, Kind::ULTRALIGHT_AES] {
        let (mut sealed, mut other) = (blank(kind), blank(kind));
        on(&mut sealed, |card| {
            Records::create(card, &Secret::key(&[7; 16].into()))?.put("a", b"1")
        })
        .unwrap();
        other.set(6, &[1; 4]);
        for dump in [&mut sealed, &mut other] {
            let before = dump.clone();
            let refused = on(dump, |card| ndef::write(card, &link(40), false));
            assert!(
                matches!(refused, Err(Error::WouldDestroy(_) | Error::OtherData(_)))
                    && *dump == before
            );
            on(dump, |card| ndef::write(card, &link(40), true)).unwrap();
            assert_eq!(on(dump, ndef::read).unwrap(), link(40));
        }
    }
}

#[test]
fn a_provisioned_cards_link_is_for_all_to_read_and_for_its_site_to_change() {
    let keys = CardKeys::new(&Key::new(&[5; 32]).unwrap()).unwrap();
    let provision = |card: &mut Card| secure::provision(card, &keys, &Setup::default(), false);
    for kind in [Kind::NTAG424, Kind::ULTRALIGHT_C, Kind::ULTRALIGHT_AES] {
        let (mut before, mut after) = (blank(kind), blank(kind));
        on(&mut before, |card| ndef::write(card, &link(1), false).and_then(|()| provision(card)))
            .unwrap();
        on(&mut after, |card| provision(card).and_then(|()| ndef::write(card, &link(1), false)))
            .unwrap();
        for dump in [&mut before, &mut after] {
            assert!(on(dump, |card| ndef::write(card, &link(2), true)).is_err(), "{kind}");
            assert_eq!(on(dump, ndef::read).unwrap(), link(1), "{kind}");
            on(dump, |card| secure::prove(card, &keys)).unwrap();
        }
    }
}
