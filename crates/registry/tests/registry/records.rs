//! The audit trail, tokens and shipments: their transactions, and what a copy keeps of them.

use std::time::SystemTime;

use tagvouch_gen2::gs1::Product;
use tagvouch_model::{Finding, Item, Period, Verdict};
use tagvouch_registry::{AuditEntry, Author, LastSeen, Progress, RestoreOptions, Role, Token};

use super::*;

fn trail(registry: &Registry) -> Vec<AuditEntry> {
    let mut entries = Vec::new();
    let keep = |entry| {
        entries.insert(0, entry);
        ControlFlow::Continue(())
    };
    registry.audit_trail().for_each(Period::default(), keep).unwrap();
    entries
}

fn actions(registry: &Registry) -> String {
    Vec::from_iter(trail(registry).into_iter().map(|entry| entry.action)).join(" ")
}

fn finding(verdict: Verdict) -> Finding {
    Finding {
        verdict,
        time: SystemTime::now(),
        reader: "dock".into(),
        reason: "so".into(),
        label: None,
    }
}

/// Opens the shipment ASN, with `count` items on one pallet, and gives its id.
fn ship(registry: &Registry, count: u32) -> i64 {
    let item = |number| Item { epc: numbered(number).epc, label: None, pallet: Some("P1".into()) };
    registry.add_shipment("ASN", &Vec::from_iter((0..count).map(item)), true).unwrap();
    registry.open_shipments().unwrap()[0].id
}

#[test]
fn an_entry_stands_or_falls_with_its_change() {
    let site = Site::with_sample();
    let night = site.registry.by(Author::with_token("night".into()).because(Some("lost")).unwrap());
    assert!(night.revoke(&[epc(A), epc("3000")]).is_err() && site.import("epc\nXYZ\n").is_err());
    night.sandbox().revoke(&[epc(A)]).unwrap();
    site.import(sample(",", "\n")).unwrap();
    assert_eq!(actions(&site.registry), "enroll");

    night.revoke(&[epc(A), epc(C)]).unwrap();
    site.replace(format!("epc,status\n{B},revoked\n")).unwrap();
    let entries = trail(&site.registry);
    assert_eq!(actions(&site.registry), "enroll revoke revoke enroll");
    let AuditEntry { actor, via, epc: tag, reason, .. } = &entries[1];
    assert_eq!(
        (&**actor, &**via, *tag, reason.as_deref()),
        ("night", "token", Some(epc(A)), Some("lost"))
    );
    assert_eq!(entries[2].epc, Some(epc(B)));

    site.sql("ALTER TABLE audit RENAME TO hidden");
    assert!(site.registry.reinstate(&[epc(A)]).is_err() && site.get(A).revoked);
}

#[test]
fn the_store_itself_refuses_to_change_the_trail() {
    let site = Site::with_sample();
    for sql in ["DELETE FROM audit", "UPDATE audit SET actor = 'nobody'"] {
        assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| site.sql(sql))).is_err());
    }
    assert_eq!(actions(&site.registry), "enroll");
}

#[test]
fn a_backup_has_the_records_and_a_restore_revives_no_token() {
    let site = Site::new();
    site.registry.enrol((0..2500).map(numbered), Existing::Refuse).unwrap();
    site.registry.revoke(&Vec::from_iter((0..2500).map(|number| numbered(number).epc))).unwrap();
    let secret = site.registry.add_token("wall", Role::Viewer, &Default::default()).unwrap();
    let news = (0..2000).map(|it| Progress::Listed(numbered(it).epc, finding(Verdict::Genuine)));
    site.registry.record_progress(ship(&site.registry, 2500), &Vec::from_iter(news)).unwrap();
    site.registry.backup(&site.path("backup")).unwrap();
    let (entries, report) = (trail(&site.registry), site.registry.shipment_report("ASN").unwrap());
    site.registry.revoke_token("wall").unwrap();

    let mut options = RestoreOptions::default();
    options.overwrite = true;
    let elsewhere = Site::new();
    for (place, has_token, more) in [(&site.location, false, 2), (&elsewhere.location, true, 1)] {
        Registry::restore(&site.path("backup"), place, &site.key, &options).unwrap();
        let restored = Registry::open(place, &site.key).unwrap();
        assert_eq!(Token::find(&restored.tokens().unwrap(), &secret).is_some(), has_token);
        assert_eq!(restored.shipment_report("ASN").unwrap(), report);
        assert!(trail(&restored).starts_with(&entries) && trail(&restored).len() == 2503 + more);
    }
}

#[test]
fn findings_merge_and_a_green_pass_clears_its_extras_but_no_alarm() {
    let site = Site::new();
    let (id, pallet) = (ship(&site.registry, 2), || Some("P1".into()));
    let record = |news: &[Progress]| {
        site.registry.record_progress(id, news).unwrap();
        site.registry.shipment_report("ASN").unwrap().summary()
    };
    let listed = |number, verdict| Progress::Listed(numbered(number).epc, finding(verdict));
    let unlisted =
        |number, verdict| Progress::Unlisted(numbered(number).epc, finding(verdict), pallet());
    let first = [
        listed(0, Verdict::Genuine),
        listed(0, Verdict::Inconclusive),
        unlisted(7, Verdict::Genuine),
    ];
    assert_eq!(record(&first), "1 of 2 items passed; 1 missing, 1 extra");
    assert_eq!(
        record(&[Progress::Passed(pallet()), listed(1, Verdict::Genuine)]),
        "2 of 2 items passed"
    );
    record(&[unlisted(8, Verdict::Counterfeit), Progress::Passed(pallet())]);
    assert_eq!(ship(&site.registry, 3), id);
    site.registry.close_shipment("ASN").unwrap();
    assert_eq!(
        record(&[listed(2, Verdict::Genuine)]),
        "2 of 3 items passed; 1 counterfeit, 1 missing"
    );
}

#[test]
fn a_corrected_list_forgets_a_pallet_that_left_it_but_not_a_tag_that_came_with_another() {
    let site = Site::new();
    let summary = || site.registry.shipment_report("ASN").unwrap().summary();
    let correct = |items: &[(u32, &str)]| {
        let item = |&(number, on): &(_, &str)| Item {
            epc: numbered(number).epc,
            label: None,
            pallet: Some(on.into()),
        };
        site.registry.add_shipment("ASN", &Vec::from_iter(items.iter().map(item)), true).unwrap();
        summary()
    };
    correct(&[(0, "P1"), (1, "P1"), (2, "P2"), (3, "P2"), (4, "P3")]);
    let id = site.registry.open_shipments().unwrap()[0].id;
    let record = |news: &[Progress]| site.registry.record_progress(id, news).unwrap();
    let listed = |number, verdict| Progress::Listed(numbered(number).epc, finding(verdict));
    record(&[0, 1, 2, 3].map(|number| listed(number, Verdict::Genuine)));
    record(&[listed(4, Verdict::Counterfeit)]);

    assert_eq!(correct(&[(0, "P1"), (1, "P1")]), "2 of 2 items passed; 1 counterfeit");
    assert_eq!(correct(&[(0, "A")]), "1 of 1 item passed; 1 counterfeit, 1 extra");
    correct(&[(0, "A"), (1, "B")]);
    record(&[Progress::Passed(Some("A".into()))]);
    assert_eq!(summary(), "2 of 2 items passed; 1 counterfeit");
    correct(&[(0, "A"), (1, "A")]);
    correct(&[(0, "C")]);
    record(&[Progress::Passed(Some("C".into()))]);
    assert_eq!(summary(), "1 of 1 item passed; 1 counterfeit");
}

#[test]
fn an_item_that_is_revoked_after_it_passed_fails_an_open_shipment() {
    let site = Site::new();
    site.registry.enrol([numbered(0)], Existing::Refuse).unwrap();
    let (id, item) = (ship(&site.registry, 1), [numbered(0).epc]);
    let passes = || site.registry.shipment_report("ASN").unwrap().passed();
    let news = [Progress::Listed(item[0], finding(Verdict::Genuine))];
    site.registry.record_progress(id, &news).unwrap();
    site.registry.revoke(&item).unwrap();
    assert!(!passes());
    site.registry.reinstate(&item).unwrap();
    assert!(passes());
    site.registry.revoke(&item).unwrap();
    assert!(!site.registry.close_shipment("ASN").unwrap().passed());
    site.registry.reinstate(&item).unwrap();
    assert!(!passes());
}

#[test]
fn no_serial_is_given_twice_even_at_once_or_after_a_restore() {
    let (site, product) = (Site::new(), Product::new("80614141123458", 7, 1).unwrap());
    let reserve = |registry: &Registry, chip: u8| {
        Product::serial_of(&registry.reserve(&[chip; 12], &product, scheme("tid"), 1).unwrap().epc)
    };
    // The same product under another filter value has the same serials.
    site.import(format!("epc\n{A}\n")).unwrap();
    site.registry.backup(&site.path("backup")).unwrap();
    let mut serials = std::thread::scope(|scope| {
        let station = |first: u8| {
            let registry = site.reopen().unwrap();
            scope.spawn(move || Vec::from_iter((first..first + 5).map(|it| reserve(&registry, it))))
        };
        [0, 5, 10, 15].map(station).map(|station| station.join().unwrap()).concat()
    });
    assert_eq!(reserve(&site.registry, 0), serials[0]);
    serials.sort_unstable();
    assert_eq!(serials, Vec::from_iter(6790..6810));

    let mut options = RestoreOptions::default();
    options.overwrite = true;
    options.exact = true;
    Registry::restore(&site.path("backup"), &site.location, &site.key, &options).unwrap();
    assert_eq!(reserve(&site.reopen().unwrap(), 99), 6810);
}

#[test]
fn a_backup_of_format_1_restores_and_is_not_changed() {
    let (site, mut options) = (Site::new(), RestoreOptions::default());
    let (sample, backup) = (format_1().join("registry.db"), site.path("backup"));
    std::fs::copy(&sample, &backup).unwrap();
    let key = SiteKey::load(&format_1().join("throw-away.key")).unwrap();
    options.overwrite = true;
    Registry::restore(&backup, &site.location, &key, &options).unwrap();
    assert!(std::fs::read(backup).unwrap() == std::fs::read(sample).unwrap());
    assert_format_1(site.location, site.folder);
}

#[test]
fn the_sample_of_format_2_still_opens() {
    const SECRET: &str = "tagvouch_0E5E66326DDC017409973689C443FABB0284F8FCBA175998";
    let (mut site, sample) = (Site::new(), format_1().join("../format-2"));
    if site.database.is_some() {
        let dump = std::fs::read_to_string(sample.join("registry.sql")).unwrap();
        site.sql(&format!("DROP SCHEMA tagvouch_registry CASCADE; {dump}"));
    } else {
        std::fs::copy(sample.join("registry.db"), site.path("sample.db")).unwrap();
        site.location = Location::File(site.path("sample.db"));
    }
    site.key = SiteKey::load(&format_1().join("throw-away.key")).unwrap();
    site.registry = site.reopen().unwrap();
    site.assert_sample();

    let registry = &site.registry;
    assert_eq!(actions(registry), "token-add shipment-add");
    assert!(Token::find(&registry.tokens().unwrap(), SECRET).is_some());
    let report = registry.shipment_report("ASN-1").unwrap();
    assert_eq!(report.summary(), "1 of 2 items passed; 1 missing");
    assert_eq!(registry.acknowledged(&[epc(A), epc(C)]).unwrap().len(), 1);
    let begun = registry.unfinished(&hex::decode("E28011912000000000000001").unwrap());
    assert_eq!(begun.unwrap().unwrap().epc, epc("3034257BF7194E4000002328"));
    let elsewhere = Site::new();
    registry.migrate(&elsewhere.location, true).unwrap();
    let registry = Registry::open(&elsewhere.location, &site.key).unwrap();
    let seen = LastSeen { place: "rome".into(), reader: "gate".into(), time: SystemTime::now() };
    let stored = registry.exchange_sightings(&[(epc(A), seen)]).unwrap();
    assert!(stored.iter().any(|(_, seen)| *seen.place == *"oslo" && *seen.reader == *"dock"));
}
