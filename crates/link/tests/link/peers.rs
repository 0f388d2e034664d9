//! The modern profile against other implementations.

use std::fs;
use std::process::Command;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use tagvouch_link::{
    Dialer, KeyType, LinkError, LinkErrorKind as Kind, Listener, Profile, Role, TlsInfo,
    TlsSettings,
};
use tagvouch_testkit::program;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::refusals::{FAULTS, spoil};
use crate::support::{
    DEMAND_CLIENT, HOST, P256, Pair, Server, Site, files, listen, local, run, says, tls,
};

const VERSIONS: [(&str, &str); 2] = [("-tls1_3", "TLS 1.3"), ("-tls1_2", "TLS 1.2")];

/// Greets a program that dials in. Returns what the listener got, and what the program printed.
async fn greet(listener: &mut Listener, command: Command) -> (Result<TlsInfo, LinkError>, String) {
    let caller = tokio::task::spawn_blocking(|| run(command).1);
    let accepted = async {
        let mut link = listener.accept().await?;
        link.write_all(b"greetings\n").await?;
        link.shutdown().await?;
        link.read_to_end(&mut Vec::new()).await?;
        Ok(tls(&link))
    };
    (accepted.await, caller.await.unwrap())
}

fn s_client(site: &Site, listener: &Listener, options: &str) -> Command {
    let port = listener.local_address().port();
    site.command(&format!(
        "openssl s_client -connect {HOST}:{port} -quiet -CAfile ca.pem -x509_strict -verify_ip {HOST} \
         -verify_return_error {options}"
    ))
}

#[tokio::test]
async fn s_client_connects_and_resumes() {
    let Some(site) = Site::with_openssl() else { return };
    site.client();
    for key_type in [KeyType::P256, KeyType::Rsa(2048)] {
        let mut listener =
            listen(&site.end(Role::Reader, "dock", |request| request.key_type = key_type)).await;
        for (flag, version) in VERSIONS {
            for (session, resumed) in [("-sess_out", false), ("-sess_in", true)] {
                let options =
                    format!("{flag} -cert gateway.pem -key gateway.key {session} session");
                let command = s_client(&site, &listener, &options);
                let (info, printed) = greet(&mut listener, command).await;
                says(printed, "greetings");
                let info = info.unwrap();
                assert_eq!(
                    (&*info.version, &*info.peer_name, info.resumed),
                    (version, "gateway", resumed)
                );
            }
        }
    }
}

#[tokio::test]
async fn s_client_receives_the_alert_for_each_fault() {
    let alerts = [
        "unknown ca",
        "certificate expired",
        "certificate expired",
        "certificate revoked",
        "unsupported certificate",
        "access denied",
    ];
    for ((kind, ..), alert) in FAULTS.into_iter().zip(alerts) {
        let Some(site) = Site::with_openssl() else { return };
        let mut listener = listen(&spoil(&site, kind).0).await;
        for (flag, _) in VERSIONS {
            let command = s_client(&site, &listener, &format!("{flag} -cert bad.pem -key bad.key"));
            let (refusal, printed) = greet(&mut listener, command).await;
            assert_eq!(refusal.unwrap_err().kind(), kind);
            says(printed, format!("alert {alert}"));
        }
    }
}

#[tokio::test]
async fn s_client_with_too_little_to_offer_is_explained() {
    let Some(site) = Site::with_openssl() else { return };
    let mut listener = listen(&site.reader()).await;
    for (options, kind) in [
        ("-tls1_3", Kind::NoCertificate),
        ("-tls1_2", Kind::NoCertificate),
        ("-tls1_2 -cipher AES128-SHA", Kind::NoCommonSuite),
    ] {
        let command = s_client(&site, &listener, options);
        let (refusal, printed) = greet(&mut listener, command).await;
        assert_eq!(refusal.unwrap_err().kind(), kind);
        says(printed, "alert");
    }
}

#[tokio::test]
async fn s_server_is_dialled_and_resumed() {
    let Some(site) = Site::with_openssl() else { return };
    site.reader();
    let dialer = Dialer::new(&site.client()).unwrap();
    for (flag, version) in VERSIONS {
        for (demand, mutual) in [(DEMAND_CLIENT, true), ("", false)] {
            let server = site.s_server("dock", &format!("{flag} {demand}"));
            for resumed in [false, true] {
                let info = server.talk(&dialer).await.unwrap();
                assert_eq!((&*info.version, info.mutual, info.resumed), (version, mutual, resumed));
            }
        }
    }
}

#[tokio::test]
async fn the_refusals_of_s_server_are_explained() {
    for kind in
        [Kind::NoCertificate, Kind::UnknownCa, Kind::Expired, Kind::NotYetValid, Kind::Revoked]
    {
        let Some(site) = Site::with_openssl() else { return };
        let mut bad = spoil(&site, kind).1;
        if kind == Kind::NoCertificate {
            bad.cert = None;
            bad.key = None;
        }
        let trusted = ["ca.pem", "crl.pem"].map(|name| fs::read(site.path(name)).unwrap());
        fs::write(site.path("trusted.pem"), trusted.concat()).unwrap();
        for (flag, _) in VERSIONS {
            let options =
                format!("{flag} -Verify 2 -verify_return_error -crl_check -CAfile trusted.pem");
            let server = site.s_server("gateway", &options);
            for profile in crate::legacy::PROFILES {
                bad.profile = *profile;
                let error = server.talk_once(&bad).await.unwrap_err();
                assert_eq!(
                    (error.kind(), error.refused_by_peer()),
                    (kind, true),
                    "{flag}: {error}"
                );
            }
        }
    }
}

#[tokio::test]
async fn odd_certificates_work_only_when_pinned() {
    let Some(site) = Site::with_openssl() else { return };
    site.openssl_certificate("v1", "rsa:2048", "-signkey v1.key -sha1");
    site.openssl_certificate("expired", P256, "-signkey expired.key -days -1");
    site.openssl(&format!(
        "req -x509 -newkey {P256} -nodes -keyout root.key -out root.pem -subj /CN=FX9600"
    ));
    for name in ["v1", "expired", "root"] {
        let mut pinned = site.client();
        pinned.pins = vec![site.fingerprint(name)];
        for (flag, _) in VERSIONS {
            let server = site.s_server(name, flag);
            let error = server.talk(&Dialer::plain()).await.unwrap_err();
            says(error, "is self-signed");
            server.talk_once(&pinned).await.unwrap();
        }
        // A reader with such a certificate may also dial in.
        let mut pair = Pair::new(&site.using(name), &pinned).await;
        assert_eq!(tls(&pair.links().await[1]).peer_certificate.fingerprint, pinned.pins[0]);
    }
}

#[tokio::test]
async fn a_pinned_certificate_is_useless_without_its_key() {
    let site = Site::new();
    site.reader();
    let mut client = site.client();
    client.pins = vec![site.fingerprint("dock")];
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    let wrong_key = PrivateKeyDer::from_pem_file(site.path("gateway.key")).unwrap();
    let chain = vec![CertificateDer::from_pem_file(site.path("dock.pem")).unwrap()];
    let copied = Arc::new(CertifiedKey::new(
        chain,
        provider.key_provider.load_private_key(wrong_key).unwrap(),
    ));
    for version in rustls::ALL_VERSIONS {
        let config = rustls::ServerConfig::builder_with_provider(provider.clone().into())
            .with_protocol_versions(&[version])
            .unwrap()
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(copied.clone())));
        let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config));
        let socket = tokio::net::TcpListener::bind((HOST, 0)).await.unwrap();
        let address = local("llrps", socket.local_addr().unwrap().port());
        for profile in crate::legacy::PROFILES {
            client.profile = *profile;
            let dialer = Dialer::new(&client).unwrap();
            let serve = async { acceptor.accept(socket.accept().await.unwrap().0).await };
            says(
                tokio::join!(dialer.dial(&address), serve).0.unwrap_err(),
                "does not hold the key",
            );
        }
    }
}

#[tokio::test]
async fn a_chain_made_by_openssl_works_until_its_intermediate_is_revoked() {
    let Some(site) = Site::with_openssl() else { return };
    let extensions = format!(
        "[middle]\nbasicConstraints=critical,CA:TRUE\n[leaf]\nsubjectAltName=IP:{HOST}\n\
         [ca]\ndefault_ca=own\n[own]\ndatabase=index\ndefault_md=sha256\ndefault_crl_days=1\n\
         crlnumber=number\n"
    );
    for (name, text) in [("own.cnf", &*extensions), ("index", ""), ("number", "01\n")] {
        fs::write(site.path(name), text).unwrap();
    }
    site.openssl(&format!(
        "req -x509 -newkey {P256} -nodes -keyout root.key -out root.pem -subj /CN=Root"
    ));
    site.openssl_certificate(
        "middle",
        P256,
        "-CA root.pem -CAkey root.key -extfile own.cnf -extensions middle",
    );
    site.openssl_certificate(
        "leaf",
        P256,
        "-CA middle.pem -CAkey middle.key -extfile own.cnf -extensions leaf",
    );
    let chain = ["middle.pem", "leaf.pem"].map(|name| fs::read(site.path(name)).unwrap());
    fs::write(site.path("leaf.pem"), chain.concat()).unwrap();
    let ca = "ca -config own.cnf -cert root.pem -keyfile root.key";
    site.openssl(&format!("{ca} -gencrl -out root.crl"));

    let mut own: TlsSettings = site.using("leaf");
    own.ca = Some(site.path("root.pem"));
    own.crl = Some(site.path("root.crl"));
    own.expect = Some(Role::Reader);
    let mut pair = Pair::new(&own, &own).await;
    assert!(!pair.resumes().await);
    site.openssl(&format!("{ca} -revoke middle.pem"));
    site.openssl(&format!("{ca} -gencrl -out root.crl"));
    says(&pair.errors().await[0], "(middle, serial 01) was revoked");
}

#[tokio::test]
async fn java_dials_and_listens_with_our_pkcs12() {
    let Some(_) = program("java") else { return };
    let site = Site::new();
    let (cert, key) = files(&site.reader());
    let issued = site.authority.load(&cert, &key).unwrap();
    issued.save_pkcs12(&site.path("java.p12"), "secret", Profile::Modern).unwrap();
    fs::write(site.path("Peer.java"), include_str!("Peer.java")).unwrap();
    let client = site.client();
    let mut listener = listen(&client).await;
    let server =
        Server::start(site.command(&format!("java Peer.java {}", listener.local_address().port())));
    for (_, version) in VERSIONS {
        let mut link = listener.accept().await.unwrap();
        link.write_all(b"llrp\n").await.unwrap();
        assert_eq!(link.read_u32().await.unwrap().to_be_bytes(), *b"prll");
        assert_eq!([tls(&link).version, tls(&link).peer_name], [version, "dock"]);
    }
    assert!(server.talk_once(&client).await.unwrap().mutual);
    let expired = spoil(&site, Kind::Expired).1;
    says(server.talk_once(&expired).await.unwrap_err(), "expired on 2020-01-02");
}

#[tokio::test]
async fn python_with_strict_checks_connects() {
    let Some(_) = program("python3") else { return };
    let site = Site::new();
    site.client();
    let mut listener = listen(&site.reader()).await;
    let script = format!(
        "import socket, ssl
context = ssl.create_default_context(cafile='ca.pem')
context.verify_flags |= ssl.VERIFY_X509_STRICT
context.load_cert_chain('gateway.pem', 'gateway.key')
plain = socket.create_connection(('{HOST}', {}))
print(context.wrap_socket(plain, server_hostname='{HOST}').makefile().read())",
        listener.local_address().port()
    );
    let mut command = site.command("python3 -c");
    command.arg(script);
    let (info, printed) = greet(&mut listener, command).await;
    says(printed, "greetings");
    assert_eq!(info.unwrap().peer_name, "gateway");
}
