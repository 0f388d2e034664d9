//! The cards that prove a key, from the factory to a site and back.

use std::sync::Arc;

use serde_json::Value;
use tagvouch_card::ndef::{self, Record};
use tagvouch_card::originality::Originality;
use tagvouch_card::records::{Records, Secret};
use tagvouch_card::secure::{self, CardKeys, Issuer, Setup};
use tagvouch_card::sun::{Message, Tamper};
use tagvouch_card::{
    Card, Contents, Credentials, Dialect, Dump, Error, Format, Kind, Options, SecureError, Tear,
    Transport, VirtualCard,
};
use tagvouch_crypto::Key;

use crate::{at_every_apdu, blank, hex, on};

const SHARED: [u8; 16] = [1; 16];

#[derive(Debug)]
struct Site;

impl Issuer for Site {
    fn kind_of(&self, _: &[u8]) -> Option<Kind> {
        None
    }

    fn shared_key(&self) -> Key {
        SHARED.into()
    }
}

fn keys_of(shared: [u8; 16], own: u8) -> CardKeys {
    CardKeys::new(&Key::new(&[shared, [own; 16]].concat()).unwrap()).unwrap()
}

fn keys() -> CardKeys {
    keys_of(SHARED, 2)
}

fn kinds() -> impl Iterator<Item = Kind> {
    Kind::all().into_iter().filter(|kind| kind.is_secure())
}

fn with_link() -> Setup {
    Setup { link: Some("https://example.com/t".parse().unwrap()), ..Setup::default() }
}

fn provisioned(kind: Kind, setup: &Setup) -> Dump {
    let mut dump = blank(kind);
    on(&mut dump, |card| secure::provision(card, &keys(), setup, false)).unwrap();
    dump
}

/// As `on`, at a site.
fn at_site<T>(
    dump: &mut Dump,
    credentials: Credentials,
    job: impl FnOnce(&mut Card) -> Result<T, Error>,
) -> Result<T, Error> {
    let mut reader = VirtualCard::new(dump.clone());
    let credentials = Credentials { issuer: Some(Arc::new(Site)), ..credentials };
    let outcome = Card::open(&mut reader, Options { credentials, ..Options::default() });
    let outcome = outcome.and_then(|mut card| job(&mut card));
    *dump = reader.dump().clone();
    outcome
}

fn json(dump: &Dump) -> Value {
    serde_json::from_slice(&dump.encode(Format::Proxmark).unwrap()).unwrap()
}

fn edited(dump: &Dump, edit: impl FnOnce(&mut Value)) -> Dump {
    let mut file = json(dump);
    edit(&mut file);
    let Ok(Contents::Dump(dump, _)) = Contents::parse(file.to_string().as_bytes()) else {
        panic!()
    };
    dump
}

fn failures(dump: &Dump) -> u64 {
    let keys = &json(dump)["Chip"]["applications"][1]["keys"];
    keys.as_array().into_iter().flatten().map(|key| key["failures"].as_u64().unwrap()).sum()
}

fn cause<T: std::fmt::Debug>(outcome: Result<T, Error>) -> SecureError {
    match outcome {
        Err(Error::Secure(cause)) => cause,
        other => panic!("{other:?}"),
    }
}

/// The tap's counter and seal, if its MAC is right.
fn tap(dump: &mut Dump) -> (u32, Option<Tamper>) {
    let message = Message::parse(&on(dump, ndef::tap).unwrap(), None).unwrap();
    let tap = message.tap(&SHARED.into()).unwrap().unwrap();
    assert_eq!(tap.uid[..], dump.uid().unwrap());
    (tap.counter.unwrap(), message.verify(&tap, &keys().tap_key()).unwrap().unwrap().tamper)
}

#[test]
fn each_card_is_known_and_proves_only_its_own_key_on_every_reader() {
    let dialects = [Dialect::Acr1252, Dialect::Acr122, Dialect::Omnikey, Dialect::Identiv];
    for (kind, dialect) in itertools::iproduct!(kinds(), dialects) {
        let mut reader = VirtualCard::on_reader(blank(kind), dialect);
        let mut run = |job: &dyn Fn(&mut Card) -> Result<(), Error>| {
            reader.reselect().unwrap();
            let mut card = Card::open(&mut reader, Options::default()).unwrap();
            assert_eq!(card.kind(), kind);
            job(&mut card)
        };
        assert!(cause(run(&|card| secure::prove(card, &keys()).map(drop))).refutes());
        run(&|card| secure::provision(card, &keys(), &Setup::default(), false)).unwrap();
        run(&|card| secure::prove(card, &keys()).map(drop)).unwrap();
        let other = run(&|card| secure::prove(card, &keys_of(SHARED, 3)).map(drop));
        assert_eq!(cause(other), SecureError::WrongKey);
        let first = [kind.first_unit()];
        assert!(run(&|card| card.read(&first).map(drop)).is_err(), "{kind}");
        assert!(run(&|card| card.write(&first, &vec![1; kind.unit_len()])).is_err(), "{kind}");
    }
}

#[test]
fn a_full_dump_is_a_copy_without_the_key() {
    for kind in kinds() {
        let mut dump = provisioned(kind, &Setup::default());
        let mut copy = on(&mut dump, |card| {
            card.use_keys(&keys());
            Records::create(card, &Secret::key(&SHARED.into()))?.put("a", b"1")?;
            card.dump()
        })
        .unwrap();
        assert_eq!(copy.unknown_bytes(), 0, "{kind}");
        copy = edited(&copy, |_| {});
        assert!(cause(on(&mut copy, |card| secure::prove(card, &keys()))).refutes(), "{kind}");
    }
}

#[test]
fn provisioning_finishes_after_a_pull_at_any_apdu() {
    let everything = Setup { lrp: true, random_uid: true, ..with_link() };
    let plain = kinds().map(|kind| (kind, Setup::default()));
    for (kind, setup) in plain.chain([(Kind::NTAG424, with_link()), (Kind::NTAG424_TT, everything)])
    {
        let job = |card: &mut Card| secure::provision(card, &keys(), &setup, false);
        let whole = provisioned(kind, &setup);
        at_every_apdu(&blank(kind), job, |mut dump, tear| {
            at_site(&mut dump, Credentials::default(), job).unwrap();
            assert_eq!(json(&dump), json(&whole), "{kind} {tear:?}");
        });
    }
}

#[test]
fn a_reset_finishes_after_a_pull_at_any_apdu_and_leaves_a_new_card() {
    for kind in kinds() {
        let setup = if kind == Kind::NTAG424 { with_link() } else { Setup::default() };
        let mut dump = provisioned(kind, &setup);
        on(&mut dump, |card| {
            card.use_keys(&keys());
            card.write(&[kind.first_unit()], &vec![7; kind.unit_len()])
        })
        .unwrap();
        let job = |card: &mut Card| secure::reset(card, &keys());
        at_every_apdu(&dump, job, |mut dump, tear| {
            on(&mut dump, job).unwrap();
            assert_eq!(json(&dump), json(&blank(kind)), "{kind} {tear:?}");
        });
    }
}

#[test]
fn the_old_value_or_the_new_survives_every_pull_and_a_desfire_commits_once() {
    let secret = Secret::key(&SHARED.into());
    let put = |card: &mut Card, value: &[u8]| {
        card.use_keys(&keys());
        Records::open(card, &secret)?.put("a", value)
    };
    for kind in [Kind::NTAG424, Kind::DESFIRE_EV1, Kind::ULTRALIGHT_C, Kind::ULTRALIGHT_AES] {
        let mut before = provisioned(kind, &Setup::default());
        on(&mut before, |card| {
            card.use_keys(&keys());
            Records::create(card, &secret)?.put("a", b"old")
        })
        .unwrap();
        at_every_apdu(
            &before,
            |card| put(card, b"new"),
            |mut dump, tear| {
                let is_untouched = dump == before;
                let value = on(&mut dump, |card| {
                    card.use_keys(&keys());
                    Ok(Records::open(card, &secret)?.get("a").unwrap().to_vec())
                });
                let value = value.unwrap();
                assert!(value == b"old" || value == b"new");
                if kind == Kind::DESFIRE_EV1 {
                    assert!(is_untouched || tear == Tear::New && value == b"new");
                }
            },
        );
    }
}

#[test]
fn taps_count_and_verify_with_aes_and_lrp_and_show_the_seal() {
    for lrp in [false, true] {
        let setup = Setup { lrp, ..with_link() };
        let mut plain = provisioned(Kind::NTAG424, &setup);
        assert_eq!([tap(&mut plain), tap(&mut plain)], [(1, None), (2, None)]);
        on(&mut plain, |card| secure::provision(card, &keys(), &setup, true)).unwrap();
        assert_eq!(tap(&mut plain).0, 3);

        let mut sealed = provisioned(Kind::NTAG424_TT, &setup);
        assert_eq!(tap(&mut sealed).1, Some(Tamper::Intact));
        for is_open in [true, false] {
            sealed = edited(&sealed, |file| file["Chip"]["seal"]["is_open"] = is_open.into());
            assert_eq!(tap(&mut sealed).1, Some(Tamper::Opened));
        }
        let proof = on(&mut sealed, |card| secure::prove(card, &keys())).unwrap();
        assert_eq!(proof.tamper, Some(Tamper::Opened));
    }
    let link = "https://example.com/?u={uid}x{ctr}&m={mac}".parse().ok();
    assert_eq!(tap(&mut provisioned(Kind::NTAG424, &Setup { link, ..Setup::default() })).0, 1);
}

#[test]
fn a_link_that_counts_is_not_replaced() {
    let mut dump = provisioned(Kind::NTAG424, &with_link());
    let before = dump.clone();
    let other = Setup { link: "https://example.org/".parse().ok(), ..Setup::default() };
    for setup in [other, Setup { lrp: true, ..Setup::default() }] {
        let outcome = on(&mut dump, |card| secure::provision(card, &keys(), &setup, true));
        assert_eq!(cause(outcome), SecureError::OtherLink);
    }
    let written = on(&mut dump, |card| ndef::write(card, &[Record::Link("tel:1".into())], true));
    assert!(matches!(written, Err(Error::Ndef(_))) && dump == before);
}

#[test]
fn a_random_uid_is_revealed_only_to_its_site() {
    let mut dump = provisioned(Kind::NTAG424, &Setup { random_uid: true, ..with_link() });
    let uid = |card: &mut Card| Ok(card.uid().to_vec());
    let [first, second] = [(); 2].map(|()| on(&mut dump, uid).unwrap());
    assert!(first.len() == 4 && first != second);
    assert_eq!(cause(on(&mut dump, |card| secure::reset(card, &keys()))), SecureError::HiddenUid);
    assert_eq!(at_site(&mut dump, Credentials::default(), uid).unwrap(), dump.uid().unwrap());
    assert_eq!(failures(&dump), 0);

    let mut desfire =
        edited(&blank(Kind::DESFIRE_EV2), |file| file["Chip"]["random_uid"] = true.into());
    on(&mut desfire, |card| secure::provision(card, &keys(), &Setup::default(), false)).unwrap();
    assert_eq!(at_site(&mut desfire, Credentials::default(), uid).unwrap(), desfire.uid().unwrap());
}

#[test]
fn another_sites_tag_sees_no_wrong_key_while_it_is_read_and_one_when_it_is_claimed() {
    let mut dump = provisioned(Kind::NTAG424, &with_link());
    assert_eq!(on(&mut dump, |card| card.dump()).unwrap().unknown_bytes(), 192);
    assert_eq!(failures(&dump), 0);
    let claim =
        |card: &mut Card| secure::provision(card, &keys_of([9; 16], 9), &with_link(), false);
    assert_eq!(cause(on(&mut dump, claim)), SecureError::ForeignKeys);
    assert_eq!(failures(&dump), 1);
}

#[test]
fn wrong_keys_bring_a_delay_and_wear_a_tag_out() {
    let mut dump = provisioned(Kind::NTAG424, &Setup::default());
    let wrong = keys_of(SHARED, 3);
    for _ in 0..50 {
        assert_eq!(cause(on(&mut dump, |card| secure::prove(card, &wrong))), SecureError::WrongKey);
    }
    assert_eq!(cause(on(&mut dump, |card| secure::prove(card, &keys()))), SecureError::Delayed);
    on(&mut dump, |card| secure::prove(card, &keys())).unwrap();
    assert_eq!(failures(&dump), 40);
    dump =
        edited(&dump, |file| file["Chip"]["applications"][1]["keys"][3]["failures"] = 1000.into());
    assert!(on(&mut dump, |card| secure::prove(card, &keys())).is_err());

    let mut limited = provisioned(Kind::ULTRALIGHT_AES, &Setup::default());
    limited.set(0x2A, &[0x8C, 5, 2, 0]);
    assert!(on(&mut limited, |card| secure::prove(card, &wrong)).is_err());
    assert!(on(&mut limited, |card| secure::prove(card, &keys())).is_err());
}

/// With another issuer's application, made through bare frames.
fn shared_desfire(id: &str) -> Dump {
    let mut reader = VirtualCard::new(blank(Kind::DESFIRE_EV3));
    let frames =
        [&format!("CA{id}0F81"), &format!("5A{id}"), "CD0000EEEE200000", "3D000000000200001234"];
    for frame in frames {
        assert_eq!(reader.transmit(&hex(frame)).unwrap(), [0]);
    }
    reader.dump().clone()
}

#[test]
fn another_issuers_application_is_never_touched() {
    let mut dump = shared_desfire("563412");
    let others = |dump: &Dump| json(dump)["Chip"]["applications"].as_array().unwrap()[..2].to_vec();
    let before = others(&dump);
    on(&mut dump, |card| secure::provision(card, &keys(), &Setup::default(), false)).unwrap();
    assert_eq!(others(&dump), before);
    on(&mut dump, |card| secure::reset(card, &keys())).unwrap();
    assert_eq!(json(&dump)["Chip"]["applications"], Value::from(before));

    let mut clash = shared_desfire("545601");
    let before = clash.clone();
    let provision =
        on(&mut clash, |card| secure::provision(card, &keys(), &Setup::default(), false));
    for outcome in [provision, on(&mut clash, |card| secure::reset(card, &keys()))] {
        assert_eq!(cause(outcome), SecureError::ForeignApplication);
    }
    assert!(on(&mut clash, |card| card.write(&[0], &[1; 16])).is_err() && clash == before);
}

#[test]
fn a_desfire_that_guards_its_applications_takes_its_master_key_of_any_type() {
    for (algorithm, length) in [("aes", 16), ("2k3des", 16), ("3k3des", 24)] {
        let key = Vec::from_iter((0..length).map(|at| 2 * at));
        let mut dump = edited(&shared_desfire("563412"), |file| {
            let root = &mut file["Chip"]["applications"][0];
            root["key_settings"] = 0x09.into();
            root["keys"][0]["algorithm"] = algorithm.into();
            root["keys"][0]["value"] = tagvouch_text::hex::encode(&key).into();
        });
        let with =
            |key: &[u8]| Credentials { master_key: Key::new(key).ok(), ..Credentials::default() };
        let provision =
            |card: &mut Card| secure::provision(card, &keys(), &Setup::default(), false);
        assert_eq!(cause(on(&mut dump, provision)), SecureError::NeedsMasterKey);
        assert_eq!(
            cause(at_site(&mut dump, with(&[8; 16]), provision)),
            SecureError::WrongMasterKey
        );
        at_site(&mut dump, with(&key), provision).unwrap();
        at_site(&mut dump, with(&key), |card| secure::reset(card, &keys())).unwrap();
        assert_eq!(json(&dump)["Chip"]["applications"].as_array().unwrap().len(), 2);
    }
}

#[test]
fn the_log_of_a_provisioning_gives_no_key_away() {
    for kind in kinds() {
        let (mut reader, mut lines) = (VirtualCard::new(blank(kind)), Vec::new());
        let mut log = |exchange: &tagvouch_card::Exchange| lines.push(exchange.command.clone());
        let mut card =
            Card::open(&mut reader, Options { log: Some(&mut log), ..Options::default() }).unwrap();
        secure::provision(&mut card, &keys(), &Setup::default(), false).unwrap();
        drop(card);
        let starts = ["90 C4", "FF D6 00 2C", "FF D6 00 2F", "FF D6 00 30", "FF D6 00 33"];
        lines.retain(|line| starts.iter().any(|start| line.starts_with(start)));
        assert!(lines.len() >= 2, "{kind}");
        assert!(
            lines.iter().all(|line| line[15..].split(' ').all(|byte| byte == "**")),
            "{lines:?}"
        );
    }
}

#[test]
fn a_card_gives_the_signature_that_nxp_put_in_it() {
    let Some(rows) = tagvouch_testkit::corpus_rows("cards/originality-signatures.csv") else {
        return;
    };
    let mut checked = Vec::new();
    for row in &rows {
        let (uid, signature) = (hex(&row[1]), &row[2]);
        let kind = match signature.len() / 2 {
            _ if uid.len() != 7 => continue,
            32 => Kind::NTAG215,
            48 => Kind::ULTRALIGHT_AES,
            _ => [Kind::NTAG424, Kind::DESFIRE_EV3][checked.len() % 2],
        };
        let mut new = Dump::blank(kind, Some(&uid)).unwrap();
        assert_eq!(on(&mut new, |card| card.originality()).unwrap(), Originality::None);
        let signed = |signature: &str| {
            let mut dump = edited(&new, |file| match signature.len() / 2 {
                32 => file["Card"]["Signature"] = signature.into(),
                48 => file["Card"]["Hidden"] = format!("0000{signature}").into(),
                _ => file["Chip"]["signature"] = signature.into(),
            });
            on(&mut dump, |card| card.originality()).unwrap()
        };
        assert!(signed(signature).chip().is_some(), "{row:?}");
        if !checked.contains(&kind) {
            assert_eq!(signed(&"12".repeat(signature.len() / 2)), Originality::Invalid);
        }
        checked.push(kind);
    }
    assert!(checked.len() > 15 && checked.contains(&Kind::ULTRALIGHT_AES));
}

#[test]
fn the_cards_of_format_1_still_open_and_prove_their_keys() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format-1");
    for kind in [Kind::NTAG424, Kind::DESFIRE_EV3, Kind::ULTRALIGHT_AES] {
        let path = folder.join(kind.name()).with_extension("json");
        let (mut dump, _) = Dump::load(&path).unwrap();
        let value = on(&mut dump, |card| {
            secure::prove(card, &keys())?;
            card.use_keys(&keys());
            Ok(Records::open(card, &Secret::key(&SHARED.into()))?.get("door").map(Vec::from))
        });
        assert_eq!(value.unwrap().unwrap(), b"4");
    }
}
