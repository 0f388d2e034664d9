//! The audit trail, tokens and shipments: their transactions, and what a copy keeps of them.

use std::time::SystemTime;

use tagvouch_model::{Finding, Item, Period, Verdict};
use tagvouch_registry::{AuditEntry, Author, Progress, RestoreOptions, Role, Token};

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
    let secret = site.registry.add_token("wall", Role::Viewer).unwrap();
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
