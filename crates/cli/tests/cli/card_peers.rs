//! Other people's software on our virtual cards, and on cards that the binary has provisioned.

use std::process::Command;

use tagvouch_card::{Dump, Format, Transport, VirtualCard};
use tagvouch_crypto::diversify::MasterKey;
use tagvouch_testkit::card_peers;
use tagvouch_text::hex;

use crate::card_provision::{UID, on_badge, with_badge};
use crate::support::{Home, Process, python_peer};

fn lend(home: &Home, peer: &mut Command) -> Vec<String> {
    let mut card = VirtualCard::new(Dump::load(&home.path("badge.json")).unwrap().0);
    let results = card_peers::run(peer, |_, apdu| card.transmit(apdu).unwrap());
    card.dump().save(&home.path("badge.json"), Format::Proxmark).unwrap();
    results
}

/// The shared key and that of slot 2, as the docs derive them from an export.
fn exported_keys(home: &Home) -> [String; 2] {
    home.run("registry export --keys keys.csv").ok();
    let export = std::fs::read_to_string(home.path("keys.csv")).unwrap();
    let key = export.split([',', '\n']).find(|cell| cell.len() == 64).unwrap();
    let own = MasterKey::new(&hex::decode(&key[32..]).unwrap().try_into().unwrap());
    [key[..32].into(), hex::encode(own.key_for(&[2]).expose())]
}

#[test]
fn sphragis_provisions_our_tag_and_we_accept_its_taps() {
    let Some(mut sphragis) = card_peers::python("sphragis_tag.py") else { return };
    let home = with_badge("ntag424");
    let keys = lend(&home, &mut sphragis);
    home.write("meta.key", &keys[0]);
    home.write("file.key", &keys[1]);
    let url = on_badge(&home, "tap").ok().stdout;
    let judge = format!(
        "card sun {url} --enroll --meta-key-file meta.key --file-key-file file.key --strict"
    );
    assert!(home.run(&judge).ok().stdout.contains("data: sixteen letters."));
}

#[test]
fn sphragis_accepts_the_taps_of_a_tag_that_we_provisioned() {
    let Some(mut sphragis) = card_peers::python("sphragis_tag.py") else { return };
    let home = with_badge("ntag424");
    on_badge(&home, "provision --url https://example.com/t --yes").ok();
    let verdicts = lend(&home, sphragis.args(exported_keys(&home)));
    assert_eq!(verdicts, [1, 2].map(|tap| format!("AUTHENTIC {UID} {tap}")));
}

#[test]
fn libfreefare_keeps_an_application_beside_ours_and_reads_what_we_wrote() {
    let home = with_badge("desfire-ev1");
    let Some(mut freefare) = card_peers::freefare(&home.path("")) else { return };
    lend(&home, &mut freefare);
    on_badge(&home, "provision --yes").ok();
    on_badge(&home, "write --block 0 --cipher none --text sixteen-letters.").ok();
    assert_eq!(lend(&home, freefare.arg(&exported_keys(&home)[1])), ["sixteen-letters."]);
}

#[test]
fn ndeflib_reads_what_we_write_on_each_type_of_tag() {
    let Some(mut ndeflib) = python_peer("ndeflib_reader.py") else { return };
    let url = format!("https://www.example.com/{}", "x".repeat(60));
    let kinds = ["ntag215", "ultralight-c", "classic-1k", "ntag424", "desfire-ev2"];
    for kind in kinds {
        let home = with_badge(kind);
        on_badge(&home, &format!("ndef write --url {url} --text Grüße --language de")).ok();
        let (dump, _) = Dump::load(&home.path("badge.json")).unwrap();
        let mut card = VirtualCard::new(dump.clone());
        let select = ["00A4040007D276000085010100", "00A4000C02E104", "00B0000000"];
        let replies = select.map(|apdu| card.transmit(&hex::decode(apdu).unwrap()).unwrap());
        let units =
            dump.kind().data_units_from(4).into_iter().flat_map(|unit| dump.known(unit).unwrap());
        // A short message's length is the second byte, in a Type 4 file as in a TLV block.
        let area = if replies[0] == [0x90, 0] { replies[2].clone() } else { units.collect() };
        ndeflib.arg(hex::encode(&area[2..][..area[1].into()]));
    }
    let read = Process::start(ndeflib.env("PYTHONUTF8", "1")).wait().ok().stdout;
    assert_eq!(read, format!("{url} | de:Grüße\n").repeat(kinds.len()));
}
