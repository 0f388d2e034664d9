use tagvouch_card::classic::{KeyList, Rekey, SectorKey};
use tagvouch_card::{
    Card, Credentials, Dialect, Error, Exchange, Kind, Options, RequestError, Transport,
    VirtualCard, plain,
};

use crate::{blank, hex, on};

fn commands(reader: &mut VirtualCard, keys: KeyList, job: impl FnOnce(&mut Card)) -> Vec<String> {
    let mut lines = Vec::new();
    let mut log =
        |exchange: &Exchange| lines.push(format!("{} > {}", exchange.command, exchange.reply));
    let credentials = Credentials { sector_keys: keys, ..Credentials::default() };
    let options = Options { credentials, dialect: None, log: Some(&mut log) };
    job(&mut Card::open(reader, options).unwrap());
    lines
}

/// Figure 2 of Ratnadewi et al.
#[test]
fn the_apdus_are_the_papers() {
    let ciphertext = "6A D1 5D E8 B2 E8 27 1A C2 6E A3 0F 7E BA 14 87";
    let mut reader = VirtualCard::new(blank(Kind::CLASSIC_1K));
    let lines = commands(&mut reader, KeyList::default(), |card| {
        card.write(&plain::units(card.kind(), 4, 14).unwrap(), &hex(ciphertext)).unwrap();
    });
    assert_eq!(
        lines[2..5],
        [
            "FF 86 00 00 05 01 00 04 60 00 > 90 00".into(),
            format!("FF D6 00 04 10 {ciphertext} > 90 00"),
            format!("FF B0 00 04 10 > {ciphertext} 90 00"),
        ]
    );
}

#[test]
fn each_dialect_uses_the_fewest_apdus_hides_its_keys_and_wipes_them() {
    let mut dump = blank(Kind::CLASSIC_1K);
    (0..16).for_each(|sector| dump.set(4 * sector + 3, &[0xAB; 6]));
    for (dialect, load, apdus) in [
        (Dialect::Acr1252, "FF 82 00 00", 3 + 14 * 3),
        (Dialect::Acr122, "FF 82 00 00", 3 + 14 * 7),
        (Dialect::Omnikey, "FF 82 20 00", 3 + 14 * 7),
        (Dialect::Identiv, "FF 82 00 60", 3 + 14 * 7),
    ] {
        let mut reader = VirtualCard::on_reader(dump.clone(), dialect);
        let units = plain::units(Kind::CLASSIC_1K, 4, 672).unwrap();
        let lines = commands(&mut reader, KeyList::of(&dump), |card| {
            card.write(&units, &[1; 672]).unwrap()
        });
        assert_eq!((lines.len(), &lines[1][..11]), (apdus, load));
        assert!(!lines.concat().contains("AB") && !reader.reader_holds_a_key());
    }
}

#[test]
fn a_reader_that_refuses_several_blocks_gets_single_ones() {
    let mut reader = VirtualCard::on_reader(blank(Kind::CLASSIC_4K), Dialect::Acr122);
    let options = Options { dialect: Some(Dialect::Acr1252), ..Options::default() };
    let mut card = Card::open(&mut reader, options).unwrap();
    let units = plain::units(Kind::CLASSIC_4K, 120, 500).unwrap();
    card.write(&units, &[9; 512]).unwrap();
    assert_eq!(card.read(&units).unwrap(), [9; 512]);
}

#[test]
fn data_cannot_be_aimed_at_any_other_unit() {
    for kind in Kind::all() {
        let mut dump = blank(kind);
        for unit in (0..300).filter(|unit| !kind.is_data(*unit)) {
            let outcome =
                on(&mut dump, |card| card.write(&[4, unit], &vec![0; 2 * kind.unit_len()]));
            assert!(matches!(outcome, Err(Error::Request(RequestError::NotForData { .. }))));
        }
        assert_eq!(dump, blank(kind));
    }
    let mut boastful = blank(Kind::NTAG213);
    boastful.set(3, &[0xE1, 0x10, 0x3E, 0]);
    assert_eq!(on(&mut boastful, |card| Ok(card.kind())).unwrap(), Kind::NTAG213);
}

#[test]
fn the_virtual_card_halts_and_keeps_its_access_bits() {
    let mut dump = blank(Kind::CLASSIC_1K);
    dump.set(7, &hex("A0A1A2A3A4A5 787788 69 FFFFFFFFFFFF"));
    let mut card = VirtualCard::new(dump);
    let mut play = |script: &[(&str, &str)]| {
        card.reselect().unwrap();
        for (apdu, reply) in script {
            assert_eq!(card.transmit(&hex(apdu)).unwrap(), hex(reply), "{apdu}");
        }
    };
    let write = format!("FFD6000410{}", "11".repeat(16));
    play(&[("FFB0000410", "6300")]);
    play(&[("FF860000050100046000", "6300"), ("FF860000050100046100", "6300")]);
    play(&[("FF860000050100046100", "9000"), (&write, "9000"), ("FFB0000810", "6300")]);
    play(&[("FF860000050100086100", "9000"), ("FFB0000810", "6300")]);
    play(&[
        ("FF82000006A0A1A2A3A4A5", "9000"),
        ("FF860000050100046000", "9000"),
        ("FFB0000710", "000000000000 78778869 000000000000 9000"),
        (&write, "6300"),
    ]);
}

#[test]
fn locked_pages_and_read_only_sectors_are_reported() {
    for (kind, unit, lock, target) in [
        (Kind::NTAG213, 2, "00001000", 4),
        (Kind::NTAG213, 40, "02000000", 19),
        (Kind::NTAG216, 227, "04000020", 32),
        (Kind::CLASSIC_1K, 7, "FFFFFFFFFFFF078F0F", 4),
    ] {
        let mut dump = blank(kind);
        dump.set(unit, &hex(lock));
        let outcome = on(&mut dump, |card| card.write(&[target], &vec![1; kind.unit_len()]));
        assert!(matches!(outcome, Err(Error::Denied(_))), "{outcome:?}");
    }
}

/// Acknowledges writes without passing them on.
struct Forgetful(VirtualCard);

impl Transport for Forgetful {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn atr(&self) -> Vec<u8> {
        self.0.atr()
    }

    fn transmit(&mut self, apdu: &[u8]) -> Result<Vec<u8>, Error> {
        if apdu[1] == 0xD6 { Ok(vec![0x90, 0]) } else { self.0.transmit(apdu) }
    }

    fn reselect(&mut self) -> Result<(), Error> {
        self.0.reselect()
    }
}

#[test]
fn a_write_that_did_not_happen_is_never_reported_as_done() {
    let mut reader = Forgetful(VirtualCard::new(blank(Kind::CLASSIC_1K)));
    let mut card = Card::open(&mut reader, Options::default()).unwrap();
    assert!(matches!(card.write(&[4, 5, 6], &[1; 48]), Err(Error::ReadBack(_))));
    let folder = tempfile::tempdir().unwrap();
    let keys = KeyList::for_each_sector(card.kind(), |_, _| SectorKey::random());
    let rekeyed = Rekey::new(folder.path(), keys).unwrap().run(&mut card);
    assert!(matches!(rekeyed, Err(Error::ReadBack(_))));
}

/// Gives one page for each read, as an Identiv 3700F does, and calls an NTAG an Ultralight EV1.
struct OnePageReader(tagvouch_card::VirtualCard);

impl tagvouch_card::Transport for OnePageReader {
    fn name(&self) -> &str {
        "Identiv uTrust 3700 F"
    }

    fn atr(&self) -> Vec<u8> {
        crate::hex("3B8F8001804F0CA00000030603003D0000000056")
    }

    fn transmit(&mut self, apdu: &[u8]) -> Result<Vec<u8>, Error> {
        let mut reply = self.0.transmit(apdu)?;
        if apdu[1] == 0xB0 && reply.len() == 18 {
            reply.drain(4..16);
        }
        Ok(reply)
    }

    fn reselect(&mut self) -> Result<(), Error> {
        self.0.reselect()
    }
}

#[test]
fn an_ntag_works_on_a_reader_that_gives_one_page_at_a_time() {
    let mut reader = OnePageReader(tagvouch_card::VirtualCard::new(blank(Kind::NTAG215)));
    let mut card = tagvouch_card::Card::open(&mut reader, Default::default()).unwrap();
    card.write(&[4, 5, 6, 7, 8], b"twenty bytes of text").unwrap();
    let seen = card.dump().unwrap();
    drop(card);
    assert_eq!(seen, on(&mut reader.0.dump().clone(), |card| card.dump()).unwrap());
    assert_eq!((seen.kind(), seen.known(8).unwrap()), (Kind::NTAG215, b"text".to_vec()));
}
