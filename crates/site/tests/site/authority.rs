//! The authority's files, as OpenSSL and Java read them.

use std::fs;
use std::time::{Duration, SystemTime};

use tagvouch_link::{CertificateInfo, Dialer, KeyType, Profile, Role};
use tagvouch_site::{Authority, AuthorityError, Request, SigningRequest};
use tagvouch_testkit::program;

use crate::link_support::{P256, Site, files, run, says};

const DAY: Duration = Duration::from_secs(86_400);

#[test]
fn certificates_pass_strict_checks_and_read_as_openssl_reads_them() {
    let Some(site) = Site::with_openssl() else { return };
    let rsa = Authority::create_with(&site.path("rsa"), KeyType::Rsa(2048)).unwrap();
    for (authority, key_type) in [(&site.authority, KeyType::P256), (&rsa, KeyType::Rsa(2048))] {
        let mut request = Request::new(Role::Reader, "Dock 1");
        request.hosts = ["Dock-1.example", "10.0.0.7", "[::1]"].map(String::from).into();
        request.key_type = key_type;
        let issued = authority.issue(&request).unwrap();
        issued.replace(&site.path("new.pem"), &site.path("new.key")).unwrap();
        let (ca, crl) = (authority.ca_path(), authority.crl_path());
        for purpose in ["sslserver", "sslclient"] {
            site.openssl(&format!(
                "verify -x509_strict -purpose {purpose} -verify_ip 10.0.0.7 -verify_hostname \
                 dock-1.example -crl_check -CAfile {} -CRLfile {} new.pem",
                ca.display(),
                crl.display()
            ));
        }
        let info = issued.info();
        says(site.openssl("x509 -in new.pem -noout -serial"), &info.serial);
        let print = site.openssl("x509 -in new.pem -noout -fingerprint -sha256");
        assert_eq!(info.fingerprint, print.parse().unwrap());
        assert_eq!(info.names, ["dock-1.example", "10.0.0.7", "::1"]);
        assert_eq!((info.role, info.key_type, info.is_ca), (Some(Role::Reader), key_type, false));
        assert!(info.not_before < SystemTime::now() - Duration::from_secs(600));
        assert_eq!(info.expiry_warning(info.not_after - 31 * DAY), None);
        says(info.expiry_warning(info.not_after - 29 * DAY).unwrap(), "Dock 1 expires on");
    }
}

#[test]
fn keys_are_private_and_never_overwritten() {
    let site = Site::new();
    let (cert, key) = files(&site.reader());
    let before = [&key, &site.path("ca.key")].map(|path| fs::read(path).unwrap());
    let issued = site.authority.issue(&Request::new(Role::Reader, "x")).unwrap();
    assert!(matches!(issued.save(&cert, &key), Err(AuthorityError::Exists(_))));
    assert!(matches!(Authority::create(&site.path("")), Err(AuthorityError::Exists(_))));
    assert_eq!([&key, &site.path("ca.key")].map(|path| fs::read(path).unwrap()), before);
    #[cfg(unix)]
    for path in [key, site.path("ca.key")] {
        let mode = std::os::unix::fs::MetadataExt::mode(&fs::metadata(path).unwrap());
        assert_eq!(mode & 0o777, 0o600);
    }
}

#[test]
fn bad_requests_are_named_and_leave_no_record() {
    let site = Site::new();
    let fails = |change: fn(&mut Request)| {
        let mut request = Request::new(Role::Reader, "dock");
        change(&mut request);
        site.authority.issue(&request).unwrap_err()
    };
    says(fails(|request| request.name.clear()), "1 to 64 printable");
    says(fails(|request| request.name.push('\x1b')), "1 to 64 printable");
    says(fails(|request| request.hosts.push("llrps://a".into())), "leave out any scheme");
    says(fails(|request| request.key_type = KeyType::Rsa(1024)), "RSA-1024 is not one of");
    says(fails(|request| request.validity = Duration::ZERO), "never be valid");
    says(site.authority.revoke("dock").unwrap_err(), "no certificate with the name or serial");
    assert_eq!(site.authority.list().unwrap(), []);
    site.end(Role::Reader, "dock", |request| request.validity = Duration::MAX);
    assert_eq!(
        site.authority.list().unwrap()[0].certificate.not_after,
        site.authority.info().not_after
    );
}

#[test]
fn openssl_and_keytool_import_both_kinds_of_pkcs12() {
    let (Some(site), Some(_)) = (Site::with_openssl(), program("keytool")) else { return };
    let (cert, key) = files(&site.reader());
    let issued = site.authority.load(&cert, &key).unwrap();
    for (profile, cipher) in [(Profile::Modern, "AES-256-CBC"), (Profile::Legacy, "TripleDES")] {
        let path = site.path(&format!("{profile}.p12"));
        assert!(matches!(issued.save_pkcs12(&path, "pä", profile), Err(AuthorityError::Password)));
        issued.save_pkcs12(&path, "secret", profile).unwrap();
        let shown =
            site.openssl(&format!("pkcs12 -in {profile}.p12 -passin pass:secret -info -nodes"));
        for part in [cipher, &issued.certificate_pem(), &fs::read_to_string(&key).unwrap()] {
            says(&shown, part);
        }
        let listed =
            run(site.command(&format!("keytool -list -keystore {profile}.p12 -storepass secret")))
                .1;
        says(&listed, "PrivateKeyEntry");
        says(&listed, issued.info().fingerprint);
    }
}

#[test]
fn a_signing_request_gives_its_key_and_nothing_else() {
    let Some(site) = Site::with_openssl() else { return };
    for key in ["rsa:2048", "ec -pkeyopt ec_paramgen_curve:P-384", P256] {
        site.openssl(&format!(
            "req -new -newkey {key} -nodes -keyout fx.key -out fx.csr -newhdr -subj /OU=admin/CN=fx \
             -addext basicConstraints=critical,CA:TRUE -addext keyUsage=keyCertSign \
             -addext subjectAltName=DNS:fx.example,email:a@example.com -addext 1.2.3.4=DER:0500"
        ));
        let csr = SigningRequest::load(&site.path("fx.csr")).unwrap();
        let issued = site.authority.sign(&csr, &csr.to_request(Role::Reader)).unwrap();
        let _ = fs::remove_file(site.path("fx.pem"));
        issued.save_certificate(&site.path("fx.pem")).unwrap();
        assert_eq!(issued.info().names, ["fx", "fx.example"]);
        site.openssl("verify -x509_strict -CAfile ca.pem fx.pem");
        let shown = site.openssl("x509 -in fx.pem -noout -text");
        for asked in ["CA:TRUE", "Certificate Sign", "admin", "email", "1.2.3.4"] {
            assert!(!shown.contains(asked), "{shown}");
        }
        Dialer::new(&site.using("fx")).unwrap();
        site.authority.revoke("fx").unwrap();
        says(site.authority.sign(&csr, &csr.to_request(Role::Reader)).unwrap_err(), "is revoked");
    }
    let mut forged = pem::parse(fs::read(site.path("fx.csr")).unwrap()).unwrap().into_contents();
    *forged.last_mut().unwrap() ^= 1;
    fs::write(site.path("fx.csr"), forged).unwrap();
    says(SigningRequest::load(&site.path("fx.csr")).unwrap_err(), "does not verify");
    site.openssl("req -new -newkey rsa:1024 -nodes -keyout fx.key -out fx.csr -subj /CN=fx");
    says(SigningRequest::load(&site.path("fx.csr")).unwrap_err(), "RSA-1024");
}

#[test]
fn renewal_keeps_the_names_and_a_key_in_the_same_file() {
    let site = Site::new();
    let both = site.path("both.pem");
    let mut request = Request::new(Role::Client, "gateway");
    request.hosts = vec!["10.0.0.7".into()];
    request.validity = DAY;
    let old = site.authority.issue(&request).unwrap();
    old.save(&both, &both).unwrap();
    site.authority.renew(&both, Some(9 * DAY)).unwrap();
    let new = site.authority.load(&both, &both).unwrap();
    let (old, new) = (old.info(), new.info());
    assert_eq!((&new.subject, &new.names), (&old.subject, &old.names));
    assert!(new.serial != old.serial && new.not_after >= old.not_after + 8 * DAY);
    says(Site::new().authority.renew(&both, None).unwrap_err(), "that this CA issued");
    assert_eq!(site.authority.revoke("Gateway").unwrap().len(), 2);
    says(site.authority.renew(&both, None).unwrap_err(), "is revoked");
}

#[test]
fn openssl_honours_revocations_made_side_by_side() {
    let Some(site) = Site::with_openssl() else { return };
    site.client();
    let names = ["a", "b", "c", "d"];
    std::thread::scope(|scope| {
        for name in names {
            let site = &site;
            scope.spawn(move || {
                let (cert, _) = files(&site.end(Role::Reader, name, |_| ()));
                let serial = CertificateInfo::load(&cert).unwrap()[0].serial.to_lowercase();
                Authority::open(&site.path("")).unwrap().revoke(&serial).unwrap();
            });
        }
    });
    let records = site.authority.list().unwrap();
    assert_eq!(
        records.iter().map(|record| record.revoked.is_some()).collect::<Vec<_>>(),
        [false, true, true, true, true]
    );

    // Losing the record must not bring a revoked certificate back.
    fs::remove_file(site.path("issued.toml")).unwrap();
    site.reader();
    site.authority.revoke("dock").unwrap();
    says(site.openssl("crl -in crl.pem -CAfile ca.pem -noout"), "verify OK");
    let verify = "verify -x509_strict -crl_check -CAfile ca.pem -CRLfile crl.pem";
    site.openssl(&format!("{verify} gateway.pem"));
    for name in names.into_iter().chain(["dock"]) {
        says(run(site.command(&format!("openssl {verify} {name}.pem"))).1, "certificate revoked");
    }
}
