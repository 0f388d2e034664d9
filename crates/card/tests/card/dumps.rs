use tagvouch_card::classic::{KeyList, KeyType};
use tagvouch_card::{Contents, Dump, Format, Kind};
use tagvouch_testkit::corpus;

use crate::{blank, hex, on};

fn sample(name: &str) -> Option<(Dump, Vec<u8>)> {
    let path = corpus(&format!("nfc/{name}"))?;
    Some((Dump::load(&path).unwrap().0, std::fs::read(path).unwrap()))
}

fn parsed(bytes: &[u8]) -> Dump {
    match Contents::parse(bytes).unwrap() {
        Contents::Dump(dump, _) => dump,
        keys => panic!("{keys:?}"),
    }
}

fn memory(dump: &Dump) -> Vec<Option<u8>> {
    (0..dump.kind().units()).flat_map(|unit| dump.unit(unit).to_vec()).collect()
}

#[test]
fn every_sample_opens_as_what_it_is() {
    let Some(root) = corpus("nfc") else { return };
    let folders = root.read_dir().unwrap().flat_map(|folder| folder.unwrap().path().read_dir());
    for path in folders.flatten().map(|file| file.unwrap().path()) {
        let name = path.file_name().unwrap().to_string_lossy().to_lowercase();
        let marks = [("s20", Kind::CLASSIC_MINI), ("4k", Kind::CLASSIC_4K), ("216", Kind::NTAG216)];
        let kind =
            marks.iter().find(|(mark, _)| name.contains(mark)).map_or(Kind::CLASSIC_1K, |m| m.1);
        match Contents::load(&path).unwrap() {
            Contents::Dump(dump, _) => {
                assert!(dump.kind() == kind && !name.contains("key"), "{name}")
            }
            Contents::Keys(keys) => {
                assert!(keys.iter().len() >= 3 && name.contains("key"), "{name}")
            }
        }
    }
    let table = KeyList::load(&root.join("mifare-classic-tool/example-key-dump.txt")).unwrap();
    assert_eq!(table.get(5, KeyType::B).unwrap().expose(), &[0xBB; 6]);
}

#[test]
fn conversions_equal_proxmarks_own() {
    for (from, to, format) in [
        ("s20-empty.json", "s20-empty.bin", Format::Raw),
        ("ntag216-empty.json", "ntag216-empty.bin", Format::Raw),
        ("ntag216-empty.eml", "ntag216-empty.bin", Format::Raw),
        ("ntag216-empty.bin", "ntag216-empty.eml", Format::Eml),
    ] {
        let [Some((dump, _)), Some((_, theirs))] =
            [from, to].map(|n| sample(&format!("proxmark3/{n}")))
        else {
            return;
        };
        assert_eq!(dump.encode(format).unwrap().trim_ascii_end(), theirs);
    }
    let (dump, _) = sample("proxmark3/ntag216-empty.bin").unwrap();
    let ours = String::from_utf8(dump.encode(Format::Proxmark).unwrap()).unwrap();
    let theirs = sample("proxmark3/ntag216-empty.json").unwrap().1;
    assert_eq!(ours.replace("tagvouch", "proxmark3").trim().as_bytes(), theirs);
    assert_eq!(memory(&Dump::blank(Kind::NTAG216, dump.uid().as_deref()).unwrap()), memory(&dump));
}

#[test]
fn flipper_and_mct_files_are_written_as_they_were_read() {
    for (name, format) in [
        ("mifare-classic-tool/example-dump-file.txt", Format::Mct),
        ("synthetic/pattern-4k-partial-v4.nfc", Format::Flipper),
    ] {
        let Some((dump, theirs)) = sample(name) else { return };
        assert_eq!(dump.encode(format).unwrap().trim_ascii_end(), theirs.trim_ascii_end());
    }
}

#[test]
fn every_format_keeps_every_kind_however_it_is_saved() {
    for (kind, &format) in
        Kind::all().into_iter().flat_map(|k| Format::ALL.iter().map(move |f| (k, f)))
    {
        let Ok(bytes) = blank(kind).encode(format) else {
            assert!(
                format == Format::Mct && kind.name().starts_with("ntag")
                    || kind == Kind::CLASSIC_2K
                    || kind.is_secure() && format != Format::Proxmark
            );
            continue;
        };
        let mut forms = vec![bytes.clone()];
        if format != Format::Raw {
            let text =
                format!("\u{FEFF}\n{}", String::from_utf8(bytes).unwrap()).replace('\n', " \r\n");
            forms.push(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
        }
        for dump in forms.iter().map(|bytes| parsed(bytes)) {
            assert_eq!((memory(&dump), dump.uid()), (memory(&blank(kind)), blank(kind).uid()));
        }
    }
}

#[test]
fn unknown_bytes_stay_unknown_and_never_replace_known_ones() {
    let mut card = blank(Kind::CLASSIC_1K);
    card.set(7, &hex("010203040506"));
    let partial = on(&mut card, |card| card.dump()).unwrap();
    for &format in Format::ALL {
        match partial.encode(format) {
            Ok(bytes) => assert_eq!(memory(&parsed(&bytes)), memory(&partial)),
            Err(error) => assert!(error.to_string().starts_with("64 bytes are unknown")),
        }
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("backup");
    card.save(&path, Format::Raw).unwrap();
    assert!(partial.check_replaces(&path).unwrap_err().to_string().contains("64 bytes"));
    partial.save(&path, Format::Mct).unwrap();
    card.check_replaces(&path).unwrap();
}

#[test]
fn a_long_uid_that_looks_like_a_short_one_and_its_check_byte_is_read_whole() {
    assert_eq!(blank(Kind::CLASSIC_1K).uid().unwrap(), [4, 1, 2, 3, 4, 5, 6]);
}

#[test]
fn a_1k_stays_a_1k_whatever_the_length_of_its_file() {
    let card = blank(Kind::CLASSIC_1K).encode(Format::Raw).unwrap();
    let with_signature = [&card[..], &card[64..192]].concat();
    let padded = |bytes: &[u8], size| [bytes, &vec![0; size - bytes.len()]].concat();
    for bytes in [card[..320].to_vec(), padded(&card, 2048), padded(&with_signature, 4096)] {
        assert_eq!(parsed(&bytes).kind(), Kind::CLASSIC_1K);
    }
    for format in [Format::Raw, Format::Eml, Format::Proxmark, Format::Mct] {
        let again = parsed(&parsed(&with_signature).encode(format).unwrap());
        assert_eq!(again.kind(), Kind::CLASSIC_1K);
        assert_eq!(again.encode(Format::Raw).unwrap(), with_signature);
    }
}

#[test]
fn faults_are_placed_and_keys_not_quoted() {
    let many: String = (0..10_001).map(|key| format!("{key:012}\n")).collect();
    for (text, error) in [
        ("FFFFFFFFFFFF\n\nA0A1A2A3A4A", "line 3: a key has 12 hex digits"),
        ("+Sector: 1\n00", "line 2: block 4 needs 32 hex digits"),
        ("+Sector: 1\n*\n+Sector: 1", "line 3: sector 1 appears twice"),
        ("+Sector: 1", "sector 1 lacks blocks"),
        (
            "FFFFFFFFFFFF\nA0A1A2A3A4A5\x1B[0m\n",
            "line 2 has a control character, such as a colour code",
        ),
        (
            &format!("{:\0<1024}", "+Sector: 1\n"),
            "line 2 has a control character, such as a colour code",
        ),
        (&many, "line 10001: a list may have at most 10000 keys"),
        ("", "there is no dump and no key in it"),
    ] {
        assert_eq!(Contents::parse(text.as_bytes()).unwrap_err().to_string(), error);
    }
}
