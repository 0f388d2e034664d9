//! Dump files, key lists, sealed records, messages, and both ends of a conversation with a card.

use tagvouch_card::ndef::{self, Record};
use tagvouch_card::records::{Records, Secret};
use tagvouch_card::secure::{self, CardKeys, Setup};
use tagvouch_card::sun::Message;
use tagvouch_card::{Card, Contents, Dump, Error, Format, Kind, Options, Transport, VirtualCard};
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
    drop(with_card(dump.clone(), |card| card.dump()));
    drop(with_card(dump, ndef::read));
}

/// A sealed card with any changes, given as place and mask, yields its own values or an error.
pub fn record(data: &[u8]) {
    let Some((kind, changes)) = take_kind(data) else { return };
    let secret = Secret::key(&Key::from([7; 16]));
    let (sealed, mut dump) = with_card(Dump::blank(kind, None).expect("a random UID"), |card| {
        let mut records = Records::create(card, &secret)?;
        VALUES.iter().try_for_each(|(name, value)| records.put(name, value))
    });
    sealed.expect("every card has room for these");
    for &[place, mask] in changes.as_chunks().0 {
        let (unit, at) = (
            kind.first_unit() + usize::from(place) / kind.unit_len(),
            usize::from(place) % kind.unit_len(),
        );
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

/// A message that parses can be encoded again. On a card, any bytes can be read and written over.
pub fn ndef(data: &[u8]) {
    if let Ok(records) = ndef::parse(data) {
        records.iter().for_each(|record| drop(record.link()));
        assert_eq!(ndef::parse(&ndef::encode(&records)).expect("our own"), records);
    }
    let mut dump = Dump::blank(Kind::NTAG213, None).expect("a random UID");
    dump.set(3, &data[..data.len().min(148)]);
    let records = [Record::Link("https://example.com/".into())];
    drop(with_card(dump, |card| {
        drop(ndef::read(card));
        ndef::write(card, &records, true)?;
        assert_eq!(ndef::read(card).expect("it was just written"), records);
        Ok(())
    }));
}

/// A virtual card answers any APDUs, and can still be saved and loaded.
pub fn chip(data: &[u8]) {
    let Some((kind, mut apdus)) = take_kind(data) else { return };
    let mut card = VirtualCard::new(Dump::blank(kind, None).expect("a random UID"));
    while let Some(apdu) = take_message(&mut apdus) {
        assert!(!card.transmit(apdu).expect("it stays on the reader").is_empty());
    }
    let file = card.dump().encode(Format::Proxmark).expect("every card can be JSON");
    Contents::parse(&file).expect("our own");
}

/// A card that gives these answers, whatever it is asked.
struct Impostor<'a>(Vec<u8>, &'a [u8]);

impl Transport for Impostor<'_> {
    fn name(&self) -> &str {
        "impostor"
    }

    fn atr(&self) -> Vec<u8> {
        self.0.clone()
    }

    fn transmit(&mut self, apdu: &[u8]) -> Result<Vec<u8>, Error> {
        if apdu.starts_with(&[0xFF, 0xCA]) {
            return Ok(vec![4, 1, 2, 3, 4, 5, 6, 0x90, 0]);
        }
        take_message(&mut self.1).map(Vec::from).ok_or(Error::Removed)
    }

    fn reselect(&mut self) -> Result<(), Error> {
        Ok(())
    }
}

/// No answers make the host panic, and none prove a key.
pub fn answers(data: &[u8]) {
    let Some((kind, answers)) = take_kind(data) else { return };
    let atr = VirtualCard::new(Dump::blank(kind, None).expect("a random UID")).atr();
    let keys = CardKeys::new(&Key::new(&[7; 32]).expect("32 bytes")).expect("32 bytes");
    let jobs: [&dyn Fn(&mut Card); 7] = [
        &|card| assert!(secure::prove(card, &keys).is_err()),
        &|card| drop(secure::provision(card, &keys, &Setup::default(), false)),
        &|card| drop(secure::reset(card, &keys)),
        &|card| drop(ndef::read(card)),
        &|card| drop(ndef::write(card, &[Record::Link("tel:1".into())], true)),
        &|card| drop(card.originality()),
        &|card| drop(card.dump()),
    ];
    for job in jobs {
        let mut impostor = Impostor(atr.clone(), answers);
        Card::open(&mut impostor, Options::default()).iter_mut().for_each(job);
    }
}

fn take_kind(data: &[u8]) -> Option<(Kind, &[u8])> {
    let (kind, rest) = data.split_first()?;
    Some((Kind::all()[usize::from(*kind) % Kind::all().len()], rest))
}

/// A byte of length, and that many more.
fn take_message<'a>(data: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = *data.split_off_first()?;
    data.split_off(..length.into())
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
    [dump, record, tap, ndef, chip, answers].into_iter().for_each(crate::replay);
}
