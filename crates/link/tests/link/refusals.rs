//! Each kind of bad certificate, at either end, and what both ends say.

use std::time::{Duration, SystemTime};

use tagvouch_link::{Dialer, KnownReaders, LinkErrorKind as Kind, Remedy, Role, TlsSettings};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::{Pair, Site, says, tls};

/// Ways to spoil a peer: the kind, what the refusing end says, and what the refused end says.
pub(crate) const FAULTS: [(Kind, &str, &str); 6] = [
    (Kind::UnknownCa, "comes from another CA (CN=tagvouch CA", "it trusts another CA"),
    (Kind::Expired, "expired on 2020-01-02 00:00 UTC", "expired on 2020-01-02 00:00 UTC"),
    (Kind::NotYetValid, "check the clock", "is not valid until"),
    (Kind::Revoked, "was revoked on", "is revoked"),
    (Kind::WrongRole, "is a client's, where a reader's is expected", "does not take a client's"),
    (Kind::NotAllowed, "(bad) is not allowed, only dock", "not allowed there"),
];

/// Writes `bad.pem` and `bad.key` with one fault. Returns a sound client's settings, then theirs.
pub(crate) fn spoil(site: &Site, fault: Kind) -> (TlsSettings, TlsSettings) {
    const DAY: Duration = Duration::from_secs(86_400);
    let mut judge = site.client();
    let role = if fault == Kind::WrongRole { Role::Client } else { Role::Reader };
    site.end(role, "bad", |request| match fault {
        Kind::Expired => {
            request.starts = Some(SystemTime::UNIX_EPOCH + 18_262 * DAY);
            request.validity = DAY;
        }
        Kind::NotYetValid => request.starts = Some(SystemTime::now() + DAY),
        Kind::WrongName => request.hosts = vec!["10.0.0.7".into()],
        _ => (),
    });
    match fault {
        Kind::UnknownCa => {
            let other = Site::new();
            other.reader();
            for ending in ["pem", "key"] {
                let (from, to) = (format!("dock.{ending}"), format!("bad.{ending}"));
                std::fs::copy(other.path(&from), site.path(&to)).unwrap();
            }
        }
        Kind::Revoked => drop(site.authority.revoke("bad").unwrap()),
        Kind::NotAllowed => judge.allow = vec!["dock".into()],
        _ => (),
    }
    (judge, site.using("bad"))
}

#[tokio::test]
async fn both_ends_name_each_fault_whichever_dialled() {
    for (kind, judge_says, bad_says) in FAULTS {
        let site = Site::new();
        let (judge, bad) = spoil(&site, kind);
        let as_dialer = Pair::new(&judge, &bad).await.errors().await;
        let mut as_listener = Pair::new(&bad, &judge).await.errors().await;
        as_listener.reverse();
        for [refusing, refused] in [as_dialer, as_listener] {
            assert_eq!((refusing.kind(), refusing.refused_by_peer()), (kind, false), "{refusing}");
            assert_eq!((refused.kind(), refused.refused_by_peer()), (kind, true), "{refused}");
            for (error, part) in [(refusing, judge_says), (refused, bad_says)] {
                assert_eq!(error.is_permanent(), kind != Kind::NotYetValid);
                says(&error, "127.0.0.1:");
                says(&error, part);
            }
        }
    }
}

#[tokio::test]
async fn a_wrong_name_is_shown_and_can_be_overridden() {
    let (site, fault) = (Site::new(), Kind::WrongName);
    let (mut client, reader) = spoil(&site, fault);
    let [dialer, listener] = Pair::new(&client, &reader).await.errors().await;
    assert_eq!((dialer.kind(), listener.kind()), (fault, fault));
    says(dialer, "is for bad, 10.0.0.7, not for 127.0.0.1");
    says(listener, "a name that the certificate lacks, which is for bad, 10.0.0.7");
    client.server_name = Some("BAD".into());
    client.allow = vec!["other".into(), "10.0.0.7".into()];
    assert_eq!(tls(&Pair::new(&client, &reader).await.links().await[0]).peer_name, "bad");
}

#[tokio::test]
async fn no_certificate_is_refused_and_the_listener_goes_on() {
    let site = Site::new();
    let mut anonymous = site.client();
    anonymous.cert = None;
    anonymous.key = None;
    let mut pair = Pair::new(&anonymous, &site.reader()).await;
    let [dialer, listener] = pair.errors().await;
    assert_eq!((dialer.kind(), listener.kind()), (Kind::NoCertificate, Kind::NoCertificate));
    says(dialer, "demands a client certificate");
    says(listener, "presented no certificate");
    pair.dialer = Dialer::new(&site.client()).unwrap();
    let info = tls(&pair.links().await[0]);
    assert_eq!([info.version, info.key_exchange], ["TLS 1.3", "X25519MLKEM768"]);
}

#[tokio::test]
async fn a_refused_dialer_that_writes_first_still_hears_why() {
    let site = Site::new();
    let (judge, bad) = spoil(&site, Kind::Expired);
    let pair = Pair::new(&bad, &judge).await;
    // The second is more than the listener will hear out, so that the write itself fails.
    for length in [100_000, 64 << 20] {
        let mut link = pair.dialer.dial(&pair.listener.local_address()).await.unwrap();
        let written = link.write_all(&vec![0; length]).await;
        assert_eq!(written.is_ok(), length == 100_000);
        written.err().into_iter().for_each(|error| says(error, "expired on 2020-01-02"));
        says(link.read_u8().await.unwrap_err(), "expired on 2020-01-02");
    }
}

#[tokio::test]
async fn a_fetched_certificate_is_trusted_until_it_changes() {
    let (site, other) = (Site::new(), Site::new());
    let mut reader = other.reader();
    reader.ca = None;
    reader.crl = None;
    let mut client = site.client();
    reader.pins = vec![site.fingerprint("gateway")];
    let path = site.path("known-readers.toml");
    client.known_readers = Some(path.clone());
    let mut pair = Pair::new(&client, &reader).await;
    let address = pair.listener.local_address();

    let first = pair.dialer.fetch_certificate(&address).await.unwrap().fingerprint;
    assert_eq!(first, other.fingerprint("dock"));
    pair.listener.accept().await.unwrap_err();
    assert!(pair.errors().await[0].remedies().contains(&Remedy::PinDialled(first)));

    let mut known = KnownReaders::load(&path).unwrap();
    known.insert(address, first);
    known.store(&path).unwrap();
    assert_eq!(KnownReaders::load(&path).unwrap(), known);
    assert_eq!([pair.resumes().await, pair.resumes().await], [false, true]);

    // The entry is for that port alone, and its session too.
    let mut beside = Pair { dialer: pair.dialer.clone(), ..Pair::new(&client, &reader).await };
    assert_eq!(beside.errors().await[0].kind(), Kind::UnknownCa);

    other.reader();
    let [dialer, listener] = pair.errors().await;
    assert_eq!(dialer.kind(), Kind::PinMismatch);
    says(dialer, format!("fingerprint {}, but {first} is pinned", other.fingerprint("dock")));
    says(listener, format!("has pinned {}", other.fingerprint("dock")));
}
