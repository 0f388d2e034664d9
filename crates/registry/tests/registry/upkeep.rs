//! Backups, migration and the site key.

use std::fs;

use tagvouch_registry::{RestoreOptions, Restored};

use super::*;

fn restore(site: &Site, set: impl FnOnce(&mut RestoreOptions)) -> Result<Restored, Error> {
    let mut options = RestoreOptions::default();
    options.overwrite = true;
    set(&mut options);
    Registry::restore(&site.path("backup"), &site.location, &site.key, &options)
}

fn lattice() -> &'static dyn Scheme {
    tagvouch_auth::schemes().iter().copied().find(|scheme| scheme.epc_len().is_some()).unwrap()
}

fn rotate_pairs(registry: &Registry) -> u32 {
    registry
        .change_key_ledger(lattice(), |ledger| Ok::<_, Error>(ledger.rotate()))
        .map(drop)
        .unwrap();
    registry.key_ledger(lattice()).unwrap().current()
}

#[test]
fn a_backup_during_an_import_is_one_private_file_of_one_moment() {
    let site = Site::with_sample();
    let list: String = (0..5000).map(|number| format!("{number:08X}\n")).collect();
    fs::write(site.path("list"), list).unwrap();
    let imported =
        import(&site.registry, &site.path("list"), &Default::default(), &mut |progress| {
            if progress.rows == 5000 && progress.done < progress.total {
                assert_eq!(site.registry.backup(&site.path("backup")).unwrap(), 3);
            }
        });
    imported.unwrap();
    assert!(matches!(site.registry.backup(&site.path("backup")), Err(Error::Exists(_))));
    let bytes = fs::read(site.path("backup")).unwrap();
    assert!(!bytes.windows(16).any(|part| part == key(KEY).expose()));
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&fs::metadata(site.path("backup")).unwrap()) & 0o777,
        0o600
    );

    assert!(matches!(restore(&site, |options| options.overwrite = false), Err(Error::Occupied(_))));
    assert_eq!(site.registry.count().unwrap(), 5003);
    assert_eq!(restore(&site, |_| {}).unwrap().tags, 3);
    site.assert_sample();
    assert_eq!(
        (site.registry.count().unwrap(), fs::read(site.path("backup")).unwrap()),
        (3, bytes)
    );
}

#[test]
fn the_backup_of_a_new_registry_loses_no_revocation() {
    let site = Site::new();
    site.registry.backup(&site.path("backup")).unwrap();
    site.import(format!("epc,status\n{A},revoked\n{B},active\n")).unwrap();
    let restored = restore(&site, |_| {}).unwrap();
    assert_eq!((restored.kept_revocations, restored.dropped_tags), (1, 1));
    assert!(site.get(A).revoked);
}

#[test]
fn a_restore_keeps_later_revocations_and_states_unless_it_is_exact() {
    let site = Site::with_sample();
    [A, B, C].iter().for_each(|tag| site.set_state(tag, b"then"));
    site.registry.backup(&site.path("backup")).unwrap();
    site.registry.revoke(&[epc(A)]).unwrap();
    site.replace(format!("epc,key\n1111,\n2222,\n{B},{KEY}\n")).unwrap();
    [A, B].iter().for_each(|tag| site.set_state(tag, b"later"));
    site.registry.revoke(&[epc("1111")]).unwrap();
    let (pair, mirror) = (rotate_pairs(&site.registry), site.registry.mirrored().unwrap());

    let restored = restore(&site, |_| {}).unwrap();
    assert_eq!((restored.is_merged, restored.kept_revocations, restored.kept_states), (true, 2, 1));
    assert!(restored.dropped_tags == 1 && site.get("1111").revoked);
    assert_eq!([A, B, C].map(|tag| site.state(tag)), [&b"later"[..], b"then", b"then"]);
    assert!(site.get(A).revoked && site.registry.count().unwrap() == 4);
    assert_eq!(site.registry.key_ledger(lattice()).unwrap().current(), pair);
    until(|| mirror.get(&epc("2222")).unwrap().is_none());

    assert!(!restore(&site, |options| options.exact = true).unwrap().is_merged);
    site.assert_sample();
    assert_eq!(site.state(A), b"then");
    assert_ne!(site.registry.key_ledger(lattice()).unwrap().current(), pair);
    until(|| mirror.get(&epc(A)).unwrap() == Some(site.get(A)));
}

#[test]
fn a_gateway_stops_when_another_sites_backup_takes_its_place() {
    let (site, other) = (Site::new(), Site::with_sample());
    let mirror = site.registry.mirrored().unwrap();
    other.registry.backup(&site.path("backup")).unwrap();
    assert!(matches!(restore(&site, |_| {}), Err(Error::WrongSiteKey(_))));
    restore(&site, |options| options.backup_key = Some(other.key.clone())).unwrap();

    assert_eq!(site.reopen().unwrap().get(&epc(B)).unwrap(), Some(other.get(B)));
    assert!(matches!(
        site.registry.enrol([numbered(1)], Existing::Refuse),
        Err(Error::Replaced(_))
    ));
    until(|| matches!(mirror.get(&epc(B)), Err(Error::Replaced(_))));
}

#[test]
fn a_migration_keeps_everything_and_stops_those_left_behind() {
    let site = Site::with_sample();
    site.registry.enrol((0..1100).map(numbered), Existing::Refuse).unwrap();
    site.set_state(A, b"counter");
    let (pair, mirror) = (rotate_pairs(&site.registry), site.registry.mirrored().unwrap());
    let contents = |registry: &Registry| {
        let records = [A, B, C, "0000044B"].map(|tag| registry.get(&epc(tag)).unwrap().unwrap());
        let state = registry.view().unwrap().enrolled(&epc(A)).unwrap();
        assert_eq!(registry.key_ledger(lattice()).unwrap().current(), pair);
        (records, state, registry.search("", None, 2000).unwrap(), registry.kinds().unwrap())
    };
    let (before, taken) = (contents(&site.registry), Site::new());
    assert!(matches!(site.registry.migrate(&taken.location, false), Err(Error::Occupied(_))));

    assert_eq!(site.registry.migrate(&site.path("moved.db"), false).unwrap(), 1103);
    let moved = Registry::open(&site.path("moved.db"), &site.key).unwrap();
    assert_eq!(contents(&moved), before);
    assert!(moved.came_from(&site.location).unwrap() && !moved.came_from(&taken.location).unwrap());
    assert!(matches!(site.registry.revoke(&[epc(A)]), Err(Error::Moved { .. })));
    assert!(site.reopen().unwrap_err().to_string().contains("moved.db"));
    until(|| matches!(mirror.get(&epc(A)), Err(Error::Moved { .. })));
    moved.backup(&site.path("backup")).unwrap();
    assert!(matches!(restore(&site, |_| {}), Err(Error::Moved { .. })));

    moved.migrate(&site.location, false).unwrap();
    assert_eq!(contents(&site.reopen().unwrap()), before);
    site.set_state(B, b"goes on");
}

#[test]
fn a_rotation_changes_no_tags_key_wherever_it_is_cut_short() {
    let site = Site::with_sample();
    let (path, pending) = (site.path("site.key"), site.path("site.key.new"));
    site.key.save(&path).unwrap();
    let file = KeyFile::new(&path);
    let opens =
        || assert_eq!(file.open(&site.location).unwrap().get(&epc(B)).unwrap(), Some(site.get(B)));

    // Cut short after the new key was written.
    SiteKey::generate().save(&pending).unwrap();
    opens();
    let kept = file.rotate(&site.location).unwrap();
    assert!(matches!(site.reopen(), Err(Error::WrongSiteKey(_))));
    opens();

    // Cut short after the registry changed.
    fs::rename(&path, &pending).unwrap();
    fs::rename(&kept, &path).unwrap();
    opens();
    assert!(file.set_passphrase(None).is_err());
    file.rotate(&site.location).unwrap();
    assert!(!pending.exists());
    opens();

    assert_eq!(file.rotate(&site.location).unwrap(), site.path("site.key.old-2"));
    opens();
    site.assert_sample();
    assert!(matches!(KeyFile::new(&kept).rotate(&site.location), Err(Error::WrongSiteKey(_))));

    site.registry.backup(&site.path("backup")).unwrap();
    let restored = restore(&site, |options| options.backup_key = file.load().ok());
    assert!(restored.unwrap().changed_site_key && site.reopen().is_ok());
}

#[test]
fn the_registry_opens_at_every_moment_of_a_rotation() {
    let site = Site::with_sample();
    site.key.save(&site.path("site.key")).unwrap();
    let file = KeyFile::new(&site.path("site.key"));
    std::thread::scope(|scope| {
        let rotations =
            scope.spawn(|| (0..40).for_each(|_| drop(file.rotate(&site.location).unwrap())));
        while !rotations.is_finished() {
            assert_eq!(file.open(&site.location).unwrap().count().unwrap(), 3);
        }
    });
}
