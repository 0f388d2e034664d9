//! Changes, their all-or-nothing rule, and several users of one registry.

use super::*;

#[test]
fn a_rerun_is_harmless_and_a_difference_needs_replace() {
    let site = Site::with_sample();
    let generation = site.registry.generation().unwrap();
    assert_eq!(counts(site.import(sample(",", "\n"))), [0, 0, 3]);
    assert_eq!(site.registry.generation().unwrap(), generation);

    let other_key = KEY.replace('0', "1");
    for (column, value) in
        [("label", "x"), ("key", &other_key), ("key", ""), ("tid", TID), ("status", "revoked")]
    {
        let file = format!("epc,{column}\n1111,\n{A},{value}\n");
        site.refuses(file, &format!("line 3, column {column}: enrolled already"));
    }
    assert_eq!(counts(site.replace(format!("epc,key\n1111,\n{A},{other_key}\n"))), [1, 1, 0]);
    assert_eq!(site.get(A).key, key(&other_key));
}

#[test]
fn columns_that_a_file_lacks_keep_their_values() {
    let site = Site::with_sample();
    assert_eq!(counts(site.replace(format!("{A}\n{B}\n{C}\n"))), [0, 0, 3]);
    assert_eq!(counts(site.replace(format!("epc,label\n{A},new\n"))), [0, 1, 0]);
    assert_eq!((site.get(A).key, site.get(A).label), (key(KEY), Some("new".into())));

    let error = site.replace(format!("epc,scheme\n{A},tid-mac\n")).unwrap_err();
    assert!(error.to_string().contains("add a key column"), "{error}");
}

#[test]
fn an_import_never_reinstates() {
    let site = Site::with_sample();
    let enrolled = site.replace(format!("epc,label,status\n{C},back,active\n")).unwrap();
    assert!(enrolled.notes[0].starts_with("left 1 tag revoked"), "{enrolled:?}");
    assert!(site.get(C).revoked);
}

#[test]
fn a_dry_run_counts_and_changes_nothing() {
    let site = Site::new();
    assert_eq!(counts(site.import_with(sample(",", "\n"), |o| o.dry_run = true)), [3, 0, 0]);
    assert_eq!((site.registry.count().unwrap(), site.records()), (0, vec![]));
}

#[test]
fn revoking_is_all_or_nothing() {
    let site = Site::with_sample();
    let error = site.registry.revoke(&[epc(A), epc("1111"), epc("2222")]).unwrap_err();
    assert!(error.to_string().ends_with("not enrolled: 1111, 2222"), "{error}");
    site.assert_sample();

    assert_eq!(site.registry.revoke(&[epc(A), epc(A), epc(C)]).unwrap(), 1);
    assert!(site.get(A).revoked);
    assert_eq!(site.registry.reinstate(&[epc(A), epc(B)]).unwrap(), 1);
    site.assert_sample();
}

#[test]
fn kinds_and_count_follow_replacements() {
    let site = Site::with_sample();
    let kinds = || {
        let kinds = site.registry.kinds().unwrap();
        kinds.iter().map(|kind| (kind.scheme.name(), kind.tid_len)).collect::<Vec<_>>()
    };
    assert_eq!(kinds(), [("aes-tam1", 0), ("tid-mac", 12)]);
    site.replace(format!("epc,scheme,tid\n{B},,E2801160\n")).unwrap();
    assert_eq!(kinds(), [("aes-tam1", 0), ("aes-tam1", 4)]);
    assert_eq!(site.registry.count().unwrap(), 3);
}

#[test]
fn enrol_checks_what_it_is_given() {
    let site = Site::new();
    let mut tags = [1, 2, 3, 1].map(numbered);
    tags[1].key = Some(key("0102"));
    tags[2].tid = Some(vec![1, 2]);
    tags[3].label = Some("unlike the first".into());
    let Err(Error::BadRows(bad)) = site.registry.enrol(tags, Existing::Replace) else { panic!() };
    let places: Vec<_> =
        bad.rows().iter().map(|row| (row.row, row.flaw.column().unwrap().name())).collect();
    assert_eq!(places, [(2, "key"), (3, "tid"), (4, "epc")]);
    assert_eq!(site.records(), []);
}

#[test]
fn another_opening_sees_a_change_but_an_open_view_does_not() {
    let site = Site::with_sample();
    let other = site.reopen().unwrap();
    let (generation, view) = (other.generation().unwrap(), other.view().unwrap());
    assert!(!view.get(&epc(A)).unwrap().unwrap().revoked);

    std::thread::scope(|scope| drop(scope.spawn(|| site.registry.revoke(&[epc(A)]).unwrap())));
    assert!(!view.get(&epc(A)).unwrap().unwrap().revoked);
    assert!(other.get(&epc(A)).unwrap().unwrap().revoked);
    assert!(other.generation().unwrap() > generation);
}

#[test]
fn during_an_import_readers_go_on_and_a_second_writer_is_told() {
    let site = Site::with_sample();
    let list: String = (0..5000).map(|number| format!("{number:08X}\n")).collect();
    std::fs::write(site.path("list"), list).unwrap();
    let (mut steps, mut refusal) = (Vec::new(), None);
    let enrolled =
        import(&site.registry, &site.path("list"), &Default::default(), &mut |progress| {
            steps.push((progress.done, progress.rows));
            if progress.rows == 5000 && progress.done < progress.total {
                let other = site.reopen().unwrap();
                assert_eq!(other.count().unwrap(), 3);
                assert_eq!(other.get(&numbered(0).epc).unwrap(), None);
                refusal = other.revoke(&[epc(A)]).err();
            }
        });
    assert_eq!(counts(enrolled), [5000, 0, 0]);
    assert!(matches!(refusal, Some(Error::Busy(_))), "{refusal:?}");
    assert!(steps.is_sorted() && steps.len() > 2, "{steps:?}");
}

#[test]
fn a_listing_can_stop_early() {
    let mut seen = 0;
    let listing = Site::with_sample().registry.for_each(|_| {
        seen += 1;
        ControlFlow::Break(())
    });
    assert_eq!((listing.is_ok(), seen), (true, 1));
}

#[test]
fn a_search_finds_the_start_of_an_epc_or_any_part_of_a_label() {
    let site = Site::with_sample();
    site.import("epc,label\n3075,100% PÜMPE_\nFFFF,it's 307\n").unwrap();
    let found = |text, after: Option<&str>, limit| {
        let found = site.registry.search(text, after.map(epc).as_ref(), limit).unwrap();
        found.iter().map(|tag| tag.epc.to_string()).collect::<Vec<_>>()
    };
    assert_eq!(found("", None, 2), [C, A]);
    assert_eq!(found("", Some(A), 2), [B, "3075"]);
    assert_eq!(found("307", None, 9), [A, B, "3075", "FFFF"]);
    assert_eq!(found(" 3074257bf ", None, 9), [A, B]);
    assert_eq!(found("pÜmpe", None, 9), [A, "3075"]);
    for (text, only) in [(A, A), ("%", "3075"), ("e_", "3075"), ("'S", "FFFF"), ("ffff", "FFFF")] {
        assert_eq!(found(text, None, 9), [only], "{text}");
    }
    for text in ["1A85", "\\", "\0", "pumpe", &"F".repeat(125)] {
        assert_eq!(found(text, None, 9), [""; 0], "{text}");
    }
}

#[test]
fn a_file_in_memory_imports_and_is_named_in_messages() {
    let site = Site::new();
    let import = |text: &str| {
        tagvouch_site::import_bytes(&site.registry, "upload", text.as_bytes(), &Default::default())
    };
    assert!(import("epc\n123\n").unwrap_err().to_string().contains("upload has 1 bad row"));
    import(&sample(";", "\r\n")).unwrap();
    site.assert_sample();
}

#[test]
fn a_card_is_enrolled_by_its_uid() {
    let site = Site::new();
    site.import("epc,scheme\n04A1B2C3D4E5F6,card-record\n").unwrap();
    assert_eq!(site.get("0004A1B2C3D4E5F6").scheme.name(), "card-record");
    site.refuses(format!("epc,scheme\n{A},card-record\n"), "8, 14 or 20 hex digits");
    site.refuses(format!("epc,scheme,tid\nA1B2C3D4,card-record,{TID}\n"), "TID");
}
