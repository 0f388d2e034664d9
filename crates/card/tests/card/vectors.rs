use std::io::Write;
use std::process::Stdio;

use tagvouch_card::originality::signed_chip;
use tagvouch_card::plain::Cipher;
use tagvouch_card::sun::{KeySystem, Message};
use tagvouch_crypto::Key;
use tagvouch_testkit::corpus_rows;

use crate::hex;

const ZERO: &str = "00000000000000000000000000000000";

fn tapped(query: &str, meta: &str, file: &str) -> Option<(String, u32, Vec<u8>)> {
    let [meta, file] = [meta, file].map(|key| Key::new(&hex(key)).unwrap());
    let message = Message::parse(&format!("https://example.com/tag?{query}"), None).ok()?;
    let tap = message.tap(&meta).unwrap()?;
    let signed = message.verify(&tap, &file).unwrap()?;
    Some((tagvouch_text::hex::encode(&tap.uid), signed.tap.counter?, signed.data))
}

/// Two from NXP's AN12196, and two from the tests of sdm-backend.
#[test]
fn published_taps_pass_and_no_altered_digit_does() {
    for (query, meta, file, uid, counter, data) in [
        (
            "e=EF963FF7828658A599F3041510671E88&c=94EED9EE65337086",
            ZERO,
            ZERO,
            "04DE5F1EACC040",
            61,
            "",
        ),
        (
            "picc_data=FD91EC264309878BE6345CBE53BADF40&enc=CEE9A53E3E463EF1F459635736738962\
             &cmac=ECC1E7F6C6C73BF6",
            ZERO,
            ZERO,
            "04958CAA5C5E80",
            8,
            "xxxxxxxxxxxxxxxx",
        ),
        (
            "uid=041E3C8A2D6B80&ctr=000006&cmac=4B00064004B0B3D3",
            ZERO,
            ZERO,
            "041E3C8A2D6B80",
            6,
            "",
        ),
        (
            "e=8ACADDEF0A9B62CDAE39A16B83FC14DEB8436E11F627BB7F543FCC0C1E0D1A89238B2543A8DEBAD8",
            "42AFF114F2CB3B6141BE6DC95DFC5416",
            "B62A9BAF092439BD43C62AEE96B970C5",
            "041D3C8A2D6B80",
            291,
            "NTXXqno_oBFpwy-V",
        ),
    ] {
        assert_eq!(tapped(query, meta, file), Some((uid.into(), counter, data.into())));
        for (at, digit) in query.char_indices().filter(|(_, c)| matches!(c, '0'..='9' | 'A'..='F'))
        {
            let altered = [&query[..at], if digit == '0' { "1" } else { "0" }, &query[at + 1..]];
            assert_eq!(tapped(&altered.concat(), meta, file), None);
        }
    }
    let unsigned = format!("e=EF963FF7828658A599F3041510671E88&c=94EED9EE65337086&enc={ZERO}");
    assert_eq!(tapped(&unsigned, ZERO, ZERO), None);
}

#[test]
fn taps_of_real_chips_pass_in_each_form() {
    for row in corpus_rows("cards/sun-taps.csv").unwrap_or_default() {
        let [_, meta, file, picc, enc, _, mac, uid, counter, data, ..] = &row[..] else { panic!() };
        let mut forms = vec![format!("picc_data={picc}&enc={enc}&cmac={mac}")];
        if enc.is_empty() {
            forms = vec![
                format!("p={picc}&c={mac}"),
                format!("e={picc}{mac}"),
                format!("tag={picc}&lang=de&sig={mac}"),
            ];
        }
        let data = if data.is_empty() { Vec::new() } else { hex(data) };
        for query in forms {
            let expected = (uid.clone(), counter.parse().unwrap(), data.clone());
            assert_eq!(tapped(&query, meta, file), Some(expected), "{query}");
        }
    }
}

/// From Bolt Card's description of deterministic keys, and from the tests of sdm-backend.
#[test]
fn other_systems_keys_are_derived_as_they_do() {
    let key = |text| Key::new(&hex(text)).unwrap();
    for (system, master, uid, meta, file) in [
        (
            KeySystem::BoltCard,
            "00000000000000000000000000000001",
            "04A39493CC8680",
            "55DA174C9608993DC27BB3F30A4A7314",
            "F4B404BE700AB285E333E32348FA3D3B",
        ),
        (
            KeySystem::SdmBackend,
            "C9EB67DF090AFF47C3B19A2516680B9D",
            "03030303030303",
            "A13086F194D7BDFD108DD11716EA2BDF",
            "85F7CC459A5B4B2F5D1A5019DED61C88",
        ),
        (KeySystem::SdmBackend, ZERO, "03030303030303", ZERO, ZERO),
    ] {
        assert_eq!(system.meta_key(&key(master)).unwrap(), key(meta));
        assert!(system.file_keys(&key(master), &hex(uid)).unwrap().contains(&key(file)));
    }
}

#[test]
fn real_chips_signatures_are_valid_for_their_own_uids_alone() {
    for row in corpus_rows("cards/originality-signatures.csv").unwrap_or_default() {
        assert!(signed_chip(&hex(&row[1]), &hex(&row[2])).unwrap().is_some(), "{row:?}");
    }
    for row in corpus_rows("cards/originality-invalid.csv").unwrap_or_default() {
        assert_eq!(signed_chip(&hex(&row[1]), &hex(&row[2])).unwrap(), None);
    }
    let signature = hex("8B76052EE42F5567BEB53238B3E3F9950707C0DCC956B5C5EFCFDB709B2D82B3");
    assert_eq!(signed_chip(&hex("04E10CDA993C80"), &signature).unwrap(), Some("NTAG21x or NTAG 5"));
    assert_eq!(signed_chip(&hex("04E10CDA993C81"), &signature).unwrap(), None);
    for filler in [0, 0xFF] {
        assert_eq!(signed_chip(&[0; 7], &[filler; 56]).unwrap(), None);
    }
}

#[test]
fn the_papers_ciphers_agree_with_openssl() {
    let text = b"Maranatha Univ\0\0";
    for (cipher, key, name, filled) in [
        (Cipher::Aes128, "short", "-aes-128-ecb", &b"short\0\0\0\0\0\0\0\0\0\0\0"[..]),
        (Cipher::Des, "8 letter", "-des-ede3", b"8 letter8 letter8 letter"),
        (Cipher::TripleDes, "sixteen letters.", "-des-ede", b"sixteen letters."),
        (Cipher::TripleDes, "all of twenty-four bytes", "-des-ede3", b"all of twenty-four bytes"),
    ] {
        let Some(mut openssl) = tagvouch_testkit::program("openssl") else { return };
        openssl.args(["enc", name, "-nopad", "-K", &tagvouch_text::hex::encode(filled)]);
        let mut child = openssl.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(text).unwrap();
        let theirs = child.wait_with_output().unwrap().stdout;
        assert_eq!(cipher.encrypt(key, &text[..14]).unwrap(), theirs);
        assert_eq!(cipher.decrypt(key, &theirs).unwrap(), text);
    }
}
