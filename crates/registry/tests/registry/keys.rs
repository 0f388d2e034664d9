//! Keys at rest, and exports.

use std::fs;

use proptest::prelude::*;
use tagvouch_auth::{Check, Identity};
use tagvouch_site::{ExportError, export_keys};

use super::*;

fn exported(site: &Site) -> String {
    let mut bytes = Vec::new();
    tagvouch_site::export(&site.registry, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[test]
fn only_the_right_site_key_opens_a_registry() {
    let site = Site::with_sample();
    let (path, registry) = (site.path("site.key"), site.location.clone());
    site.key.save(&path).unwrap();
    assert!(matches!(SiteKey::generate().save(&path), Err(Error::Exists(_))));

    let text = fs::read_to_string(&path).unwrap();
    fs::write(&path, format!("\u{FEFF}{}\r\n", text.trim().to_lowercase())).unwrap();
    let again = Registry::open(&registry, &SiteKey::load(&path).unwrap()).unwrap();
    assert_eq!(again.get(&epc(B)).unwrap(), Some(site.get(B)));
    assert!(matches!(Registry::open(&registry, &SiteKey::generate()), Err(Error::WrongSiteKey(_))));

    fs::write(&path, text.replace("-1:", "-2:")).unwrap();
    assert!(matches!(SiteKey::load(&path), Err(Error::NewerFormat { found: 2, .. })));
    fs::write(&path, &text[..text.len() - 3]).unwrap();
    assert!(matches!(SiteKey::load(&path), Err(Error::NotASiteKey(_))));
}

#[test]
fn the_store_holds_no_key_in_the_clear() {
    let site = Site::with_sample();
    assert!(site.shows(epc(A).as_bytes()));
    assert!(!site.shows(site.get(A).key.expose()) && !site.shows(site.get(B).key.expose()));
}

#[test]
fn a_sealed_key_is_good_only_for_its_own_tag_and_scheme() {
    for change in [
        "UPDATE tags SET key = (SELECT key FROM tags WHERE label = 'b') WHERE label = 'a'",
        "UPDATE tags SET scheme = 'tid-mac' WHERE label = 'a'",
    ] {
        let site = Site::new();
        let file = format!("epc,scheme,key,label\n{A},,{KEY},a\n{B},,{KEY},b\n");
        site.import(&file).unwrap();
        site.sql(change);
        let error = site.registry.get(&epc(A)).unwrap_err();
        assert!(error.to_string().contains("was altered"), "{error}");
        assert!(export_keys(&site.registry, &site.path("keys.csv")).is_err());
        assert!(!site.path("keys.csv").exists());
        assert_eq!(counts(site.replace(&file)), [0, 1, 1]);
    }
}

#[test]
fn exported_keys_personalise_tags_and_move_them_to_another_site() {
    let (site, other) = (Site::with_sample(), Site::new());
    assert_eq!(export_keys(&site.registry, &site.path("keys.csv")).unwrap(), 2);
    let text = fs::read_to_string(site.path("keys.csv")).unwrap();
    assert!(matches!(
        export_keys(&site.registry, &site.path("keys.csv")),
        Err(ExportError::Exists(_))
    ));
    assert_eq!(fs::read_to_string(site.path("keys.csv")).unwrap(), text);

    let user_memory = hex::decode(text.trim().rsplit(',').nth(2).unwrap()).unwrap();
    let tag = site.get(B);
    let identity = Identity { epc: tag.epc.as_bytes(), tid: tag.tid.as_ref().unwrap() };
    assert!(matches!(
        scheme("tid-mac").check(&tag.key, identity, &[], &user_memory),
        Check::Valid(_)
    ));

    assert_eq!(counts(site.import(&text)), [0, 0, 2]);
    assert_eq!(other.import(&text).unwrap().notes, [""; 0]);
    assert_eq!(other.records(), [site.get(A), site.get(B)]);
}

#[test]
fn a_plain_export_has_no_keys_and_no_formulas() {
    let site = Site::with_sample();
    site.replace(format!("epc,label\n{B},=1+1\n")).unwrap();
    let name = exported(&site).trim().rsplit(',').next().unwrap().to_owned();
    let rows = [
        "epc,scheme,tid,label,status,carrier,key_origin".into(),
        format!("{C},aes-tam1,,,revoked,,{name}"),
        format!("{A},aes-tam1,,Pümpe 7,active,,own"),
        format!("{B},tid-mac,{TID},'=1+1,active,,{name}"),
    ];
    assert_eq!(exported(&site).lines().collect::<Vec<_>>(), rows);
    assert_eq!(counts(site.import(exported(&site))), [0, 0, 3]);
    assert!(matches!(
        tagvouch_site::export(&site.registry, [0; 9].as_mut_slice()),
        Err(ExportError::Write(_))
    ));
}

#[test]
fn a_plain_export_gives_no_tag_a_key_that_it_lacks() {
    let (site, other) = (Site::new(), Site::new());
    site.registry.backup(&site.path("empty.db")).unwrap();
    site.import(sample(",", "\n")).unwrap();
    let text = exported(&site);
    let message = other.refuses(&text, "has 3 bad rows");
    assert_eq!(message.matches("comes from another site").count(), 2);
    other.import(B).unwrap();
    assert!(other.replace(&text).unwrap_err().to_string().contains("has 3 bad rows"));

    // The same site derives the same keys again, but cannot know a tag's own.
    let mut options = tagvouch_registry::RestoreOptions::default();
    (options.overwrite, options.exact) = (true, true);
    Registry::restore(&site.path("empty.db"), &site.location, &site.key, &options).unwrap();
    site.refuses(&text, "1 bad row:\n  line 3, column key_origin: the tag has a key of its own");
    assert_eq!(counts(site.import(text.replace(",own", ","))), [3, 0, 0]);
}

proptest! {
    #![proptest_config(tagvouch_testkit::seeded(16))]

    #[test]
    fn any_label_survives_an_export(labels in prop::collection::vec("[a=+'\",;|#\\t\\r\\n é1]{0,8}", 200)) {
        let site = Site::new();
        let tags = (0..).zip(labels).map(|(number, label)| {
            let mut tag = numbered(number);
            tag.label = Some(label);
            tag
        });
        site.registry.enrol(tags, Existing::Refuse).unwrap();
        prop_assert_eq!(counts(site.import(exported(&site))), [0, 0, 200]);
    }
}
