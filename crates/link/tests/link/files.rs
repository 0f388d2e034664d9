//! Certificate and key files as people save them.

use std::fs;

use proptest::prelude::*;
use tagvouch_link::{CertificateInfo, Dialer, KeyType, KnownReaders, Remedy, Role, SettingsError};

use crate::support::{Pair, Site, files, says, tls};

#[tokio::test]
async fn every_way_of_saving_pem_connects() {
    let site = Site::new();
    let mut reader = site.reader();
    let mut client = site.client();
    let read = |name| fs::read_to_string(site.path(name)).unwrap();
    let [ca, cert, key] = ["ca.pem", "gateway.pem", "gateway.key"].map(read);
    let all = format!("{cert}{key}{ca}");
    client.cert = Some(site.path("saved"));
    client.key = None;
    reader.ca = client.cert.clone();
    for bytes in [
        format!("\u{FEFF}{}", all.replace('\n', "\r\n")).into_bytes(),
        format!("\u{FEFF}{all}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("\u{FEFF}{all}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
        format!("Bag Attributes\n{key}\n\n{ca}subject=x\n{cert}").into_bytes(),
        format!("{}{}\u{FEFF}{ca}", cert.trim(), key.trim()).into_bytes(),
        all.replace('\n', " \n    ").into_bytes(),
    ] {
        fs::write(site.path("saved"), bytes).unwrap();
        assert_eq!(tls(&Pair::new(&client, &reader).await.links().await[1]).peer_name, "gateway");
    }
}

#[tokio::test]
async fn every_form_that_openssl_writes_connects_or_is_named() {
    let Some(site) = Site::with_openssl() else { return };
    let reader = site.reader();
    for (key_type, tool) in [(KeyType::P256, "ec"), (KeyType::Rsa(2048), "rsa -traditional")] {
        let mut client = site.end(Role::Client, "own", |request| request.key_type = key_type);
        site.openssl("x509 -in own.pem -outform DER -out own.cer");
        client.cert = Some(site.path("own.cer"));
        client.key = Some(site.path("saved"));
        for form in ["PEM", "DER"] {
            for writer in [tool, "pkcs8 -topk8 -nocrypt"] {
                site.openssl(&format!("{writer} -in own.key -outform {form} -out saved"));
                let links = Pair::new(&client, &reader).await.links().await;
                assert_eq!(tls(&links[1]).peer_certificate.key_type, key_type);
            }
        }
        for writer in [&format!("{tool} -aes128"), "pkcs8 -topk8", "pkcs8 -topk8 -outform DER"] {
            site.openssl(&format!("{writer} -in own.key -passout pass:secret -out saved"));
            says(Dialer::new(&client).unwrap_err(), "saved is encrypted");
        }
        site.openssl("pkcs12 -export -in own.pem -inkey own.key -passout pass:secret -out saved");
        says(Dialer::new(&client).unwrap_err(), "saved is a PKCS#12");
    }
}

#[test]
fn the_wrong_file_is_named() {
    let (site, other) = (Site::new(), Site::new());
    let good = site.client();
    site.reader();
    let fails = |change: &dyn Fn(&mut tagvouch_link::TlsSettings)| {
        let mut settings = good.clone();
        change(&mut settings);
        Dialer::new(&settings).unwrap_err()
    };
    let mismatch = fails(&|settings| settings.key = Some(site.path("dock.key")));
    assert!(matches!(mismatch, SettingsError::KeyMismatch { .. }));
    says(mismatch, "dock.key does not match the certificate in");
    says(fails(&|settings| settings.key = None), "gateway.pem holds no private key");
    assert_eq!(fails(&|settings| settings.cert = None).remedies(), [Remedy::Certificate]);
    says(fails(&|settings| settings.ca = good.key.clone()), "gateway.key holds no certificate");
    says(fails(&|settings| settings.ca = Some(site.path("absent"))), "absent");
    says(
        fails(&|settings| settings.crl = Some(other.authority.crl_path())),
        "not signed by a trusted CA",
    );
    says(fails(&|settings| settings.server_name = Some("a b".into())), "not a host name");
}

#[test]
fn a_bad_known_readers_file_is_named() {
    let site = Site::new();
    let (path, print) = (site.path("known"), site.fingerprint("ca"));
    let twice = format!("version = 1\n[readers]\na = '{print}'\n'A:5085' = '{}'", "0".repeat(64));
    for (text, problem) in [
        ("version = 2\nnovel = 1", "format version 2"),
        ("version = 1\n[readers]\ndock", "line 3"),
        ("version = 1\n[readers]\ndock = 'AB'", "bad entry for dock"),
        (&twice, "listed twice"),
    ] {
        fs::write(&path, text).unwrap();
        says(KnownReaders::load(&path).unwrap_err(), problem);
    }
}

#[test]
fn no_damage_to_a_certificate_panics() {
    let site = Site::new();
    let (cert, _) = files(&site.reader());
    let der = pem::parse(fs::read(&cert).unwrap()).unwrap().into_contents();
    let original = site.fingerprint("dock");
    proptest!(tagvouch_testkit::seeded(1000), |(place in 0..der.len(), flip in 1..=255u8)| {
        let mut damaged = der.clone();
        damaged[place] ^= flip;
        fs::write(&cert, damaged).unwrap();
        for info in CertificateInfo::load(&cert).into_iter().flatten() {
            prop_assert_ne!(info.fingerprint, original);
            let shown = [info.expiry_warning(info.not_after).unwrap_or_default(), info.subject, info.names.concat()];
            prop_assert!(!shown.concat().contains(char::is_control));
        }
    });
}
