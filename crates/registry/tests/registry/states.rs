//! Keys of every length, carriers, and the states of schemes whose keys change.

use tagvouch_auth::Carriers;

use super::*;

#[test]
fn every_scheme_gets_a_key_of_its_length_and_a_tree_one_root() {
    let site = Site::new();
    for &scheme in tagvouch_auth::schemes() {
        let [one, other] = [A, B].map(|tag| site.registry.derived_key(&epc(tag), scheme));
        let ([one, other], shared) = ([one.expose(), other.expose()], scheme.shared_key_len());
        assert_eq!(one.len(), scheme.key_len());
        assert_eq!(one[..shared], other[..shared]);
        assert!(one[shared..].chunks(8).zip(other[shared..].chunks(8)).all(|(a, b)| a != b));
    }
    site.refuses(format!("epc,scheme,key\n{A},tao-present80,{KEY}\n"), "has 20 hex digits");
}

#[test]
fn a_carrier_is_kept_exported_and_checked() {
    let site = Site::new();
    let file =
        format!("epc,scheme,carrier\n{A},,Mailbox\n{B},TRA_SHA256-4x4,\n{C},,authenticate\n");
    site.import(file).unwrap();
    let carriers = [A, B, C].map(|tag| site.get(tag).carriers);
    assert_eq!(carriers, [Carriers::Mailbox, Carriers::Any, Carriers::Authenticate]);
    assert_eq!(site.get(B).scheme.name(), "tra-sha256-4");
    assert_eq!(site.registry.kinds().unwrap().len(), 3);

    let mut export = Vec::new();
    tagvouch_site::export(&site.registry, &mut export).unwrap();
    assert_eq!(counts(site.import(export)), [0, 0, 3]);
    assert_eq!(counts(site.import(format!("{A}\n"))), [0, 0, 1]);
    site.refuses("epc,carrier\n1111,DHL\n", "rename the column");
    site.refuses("epc,scheme,carrier\n1111,tid-mac,mailbox\n", "is only read");
    site.refuses(format!("epc,scheme,tid\n1111,yang,{TID}\n"), "hides its TID");
}

#[test]
fn a_state_is_sealed_reaches_other_processes_and_is_never_overwritten_unseen() {
    const SECRET: &[u8] = b"the tag's next key";
    let site = Site::new();
    site.import(format!("epc,scheme\n{A},yang\n{B},yang\n")).unwrap();
    let (other, generation) = (site.reopen().unwrap(), site.registry.generation().unwrap());
    let in_memory = |registry: &Registry| {
        let mut backend = registry.backend();
        let population = backend.population(site.get(A).scheme).unwrap();
        population.get(epc(A).as_bytes()).unwrap().unwrap()
    };
    let before = in_memory(&other);

    assert!(site.registry.backend().store(&before, SECRET).unwrap());
    assert!(!other.backend().store(&before, b"from an outdated run").unwrap());
    assert_eq!(in_memory(&other).state(), SECRET);
    assert_eq!((site.state(A), site.state(B)), (SECRET.into(), vec![]));
    assert_eq!(other.generation().unwrap(), generation);
    assert!(!site.shows(SECRET));

    site.replace(format!("epc,label\n{A},renamed\n")).unwrap();
    assert_eq!(in_memory(&other).state(), SECRET);
    site.replace(format!("epc,key\n{A},{KEY}\n")).unwrap();
    assert!(in_memory(&other).state().is_empty());
}

#[test]
fn a_state_cannot_be_moved_to_another_tag() {
    let site = Site::new();
    site.import(format!("epc,scheme\n{A},m2ap\n{B},m2ap\n")).unwrap();
    site.set_state(A, &[1; 60]);
    site.sql("UPDATE states SET epc = (SELECT epc FROM tags ORDER BY epc DESC LIMIT 1)");
    let error = site.registry.view().unwrap().enrolled(&epc(B)).unwrap_err();
    assert!(error.to_string().contains("was altered"), "{error}");
}
