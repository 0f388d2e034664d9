//! Dump files, key lists and sealed records.

use tagvouch_card::records::{Records, Secret};
use tagvouch_card::sun::Message;
use tagvouch_card::{Card, Contents, Dump, Error, Format, Kind, Options, VirtualCard};
use tagvouch_crypto::Key;

const VALUES: [(&str, &[u8]); 2] = [("first", b"a value"), ("b", b"")];

/// Whatever opens keeps its known bytes in every format that takes it, and can be read as a card.
pub fn dump(data: &[u8]) {
    let Ok(Contents::Dump(dump, _)) = Contents::parse(data) else { return };
    // A raw file may hold anything, even the text of another format.
    for format in Format::ALL.iter().filter(|format| **format != Format::Raw) {
        let Ok(bytes) = dump.encode(*format) else { continue };
        let Ok(Contents::Dump(again, _)) = Contents::parse(&bytes) else {
            panic!("our own {format:?}")
        };
        for unit in (0..dump.kind().units()).filter(|unit| dump.known(*unit).is_some()) {
            assert_eq!(again.unit(unit), dump.unit(unit));
        }
    }
    drop(with_card(dump, |card| card.dump()));
}

/// A sealed card with any changes, given as place and mask, yields its own values or an error.
pub fn record(data: &[u8]) {
    let Some((kind, changes)) = data.split_first() else { return };
    let kind = Kind::all()[usize::from(*kind) % Kind::all().len()];
    let secret = Secret::key(&Key::from([7; 16]));
    let (sealed, mut dump) = with_card(Dump::blank(kind, None).expect("a random UID"), |card| {
        let mut records = Records::create(card, &secret)?;
        VALUES.iter().try_for_each(|(name, value)| records.put(name, value))
    });
    sealed.expect("every card has room for these");
    for &[place, mask] in changes.as_chunks().0 {
        let (unit, at) =
            (4 + usize::from(place) / kind.unit_len(), usize::from(place) % kind.unit_len());
        let Some(mut bytes) = dump.known(unit) else { continue };
        bytes[at] ^= mask;
        dump.set(unit, &bytes);
    }
    drop(with_card(dump, |card| {
        Records::open(card, &secret).map(|records| assert!(records.iter().eq(VALUES)))
    }));
}

/// Any text is refused or judged, as a tap's URL and as a template for one.
pub fn tap(data: &[u8]) {
    let (text, key) = (String::from_utf8_lossy(data), Key::from([7; 16]));
    let (url, template) = text.split_once('\n').unwrap_or((&text, ""));
    let Ok(message) = Message::parse(url, template.parse().ok().as_ref()) else { return };
    if let Some(tap) = message.tap(&key).expect("the key has 16 bytes") {
        assert_eq!(message.verify(&tap, &key).expect("the key has 16 bytes"), None);
    }
}

fn with_card<T>(
    dump: Dump,
    job: impl FnOnce(&mut Card) -> Result<T, Error>,
) -> (Result<T, Error>, Dump) {
    let mut reader = VirtualCard::new(dump);
    let outcome = Card::open(&mut reader, Options::default()).and_then(|mut card| job(&mut card));
    (outcome, reader.dump().clone())
}

#[test]
fn seeds_and_findings_pass() {
    [dump, record, tap].into_iter().for_each(crate::replay);
}
