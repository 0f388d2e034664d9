//! What is particular to SQLite.

use super::*;

#[test]
fn the_sample_of_format_1_still_opens() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("registry.db");
    std::fs::copy(format_1().join("registry.db"), &path).unwrap();
    assert_format_1(Location::File(path), folder);
}

#[test]
fn the_samples_of_exports_still_import() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("registry.db");
    std::fs::copy(format_1().join("registry.db"), &path).unwrap();
    let registry = KeyFile::new(&format_1().join("throw-away.key")).open(&path).unwrap();
    for sample in ["export.csv", "../export-2/export.csv"] {
        let imported =
            import(&registry, &format_1().join(sample), &Default::default(), &mut |_| {});
        assert_eq!(counts(imported), [0, 0, 3]);
    }
}

#[test]
fn a_rotation_leaves_nothing_in_the_files_that_the_old_key_opens() {
    let site = Site::with_sample();
    let database = rusqlite::Connection::open(site.path("registry.db")).unwrap();
    let secrets = database.query_one("SELECT secrets FROM registry", [], |row| row.get(0));
    let secrets: Vec<u8> = secrets.unwrap();
    assert!(site.shows(&secrets));
    site.key.save(&site.path("site.key")).unwrap();
    KeyFile::new(&site.path("site.key")).rotate(&site.location).unwrap();
    assert!(!site.shows(&secrets));
}

#[test]
fn old_keys_follow_the_passphrase() {
    let site = Site::new();
    site.key.save(&site.path("site.key")).unwrap();
    let file = KeyFile::new(&site.path("site.key"));
    let old = KeyFile::new(&file.rotate(&site.location).unwrap());
    let plain = std::fs::read(site.path("site.key.old-1")).unwrap();
    file.set_passphrase(Some("open sesame")).unwrap();
    assert!(old.is_locked());
    file.with_passphrase("open sesame").set_passphrase(None).unwrap();
    assert_eq!(std::fs::read(site.path("site.key.old-1")).unwrap(), plain);
}

#[test]
fn the_sample_of_a_key_behind_a_passphrase_still_opens() {
    let (folder, file) =
        (tempfile::tempdir().unwrap(), KeyFile::new(&format_1().join("locked.key")));
    assert!(matches!(file.load(), Err(Error::Locked(_))));
    assert!(matches!(
        file.clone().with_passphrase("Throw away").load(),
        Err(Error::WrongPassphrase(_))
    ));
    file.with_passphrase("throw away").load().unwrap().save(&folder.path().join("key")).unwrap();
    let [opened, plain] =
        [folder.path().join("key"), format_1().join("throw-away.key")].map(std::fs::read);
    assert_eq!(opened.unwrap(), plain.unwrap());
}

#[test]
fn the_files_are_private() {
    let site = Site::with_sample();
    site.key.save(&site.path("site.key")).unwrap();
    tagvouch_site::export_keys(&site.registry, &site.path("keys.csv")).unwrap();
    #[cfg(unix)]
    for name in ["registry.db", "registry.db-wal", "registry.db-shm", "site.key", "keys.csv"] {
        use std::os::unix::fs::MetadataExt;
        assert_eq!(std::fs::metadata(site.path(name)).unwrap().mode() & 0o777, 0o600, "{name}");
    }
}

#[test]
fn files_that_are_not_this_registry_are_named() {
    let site = Site::with_sample();
    let opening = |name| Registry::open(&site.path(name), &site.key).unwrap_err();
    assert!(matches!(opening("absent"), Error::Io { .. }));
    assert!(!site.path("absent").exists());
    assert!(matches!(opening("tags"), Error::NotARegistry(_)));
    std::fs::write(site.path("empty"), "").unwrap();
    assert!(matches!(opening("empty"), Error::NotARegistry(_)));
    assert!(matches!(
        Registry::create(&site.path("registry.db"), &site.key),
        Err(Error::Exists(_))
    ));

    site.sql("UPDATE tags SET scheme = 'future'");
    let error = site.registry.get(&epc(A)).unwrap_err().to_string();
    assert!(error.ends_with("unknown scheme \"future\"; upgrade tagvouch"), "{error}");
    site.sql("PRAGMA user_version = 3");
    assert!(matches!(site.reopen(), Err(Error::NewerFormat { found: 3, supported: 2, .. })));
}
