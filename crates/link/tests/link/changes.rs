//! Renewal, revocation and expiry while both ends run.

use std::fs;
use std::time::{Duration, SystemTime};

use tagvouch_link::{LinkError, LinkErrorKind as Kind, Role};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::{Pair, Site, files, says, tls};

#[tokio::test]
async fn a_revocation_ends_live_links_and_sessions_at_either_end() {
    for (name, judge) in [("dock", 0), ("gateway", 1)] {
        let site = Site::new();
        let mut ends = [site.client(), site.reader()];
        // Only the judge has the list, so the other end still offers or accepts its ticket.
        ends[1 - judge].crl = None;
        let mut pair = Pair::new(&ends[0], &ends[1]).await;
        assert_eq!([pair.resumes().await, pair.resumes().await], [false, true]);
        let mut links = pair.links().await;
        links.swap(0, judge);
        let [judging, mut revoked] = links;
        let (mut reading, mut writing) = tokio::io::split(judging);
        let read = tokio::spawn(async move { reading.read_u8().await });
        tokio::task::yield_now().await;

        site.authority.revoke(name).unwrap();
        let error = LinkError::from(read.await.unwrap().unwrap_err());
        assert_eq!(error.kind(), Kind::Revoked);
        says(error, format!("({name}, serial"));
        says(writing.write_u8(0).await.unwrap_err(), "was revoked on");
        assert_eq!(revoked.read(&mut [0]).await.unwrap(), 0);
        assert_eq!(pair.errors().await.map(|error| error.kind()), [Kind::Revoked; 2]);
    }
}

#[tokio::test]
async fn a_revoked_certificate_stays_so_when_an_old_list_returns_and_cannot_be_exported() {
    let site = Site::new();
    let (client, reader) = (site.client(), site.reader());
    let old = std::fs::read(site.authority.crl_path()).unwrap();
    site.authority.revoke("gateway").unwrap();
    let mut pair = Pair::new(&client, &reader).await;
    let watching = tagvouch_link::Dialer::new(&client).unwrap();
    std::fs::write(site.authority.crl_path(), old).unwrap();
    assert_eq!(pair.errors().await.map(|error| error.kind()), [Kind::Revoked; 2]);
    says(watching.monitor().news().unwrap().concat(), "is it an old copy?");

    let (cert, key) = crate::support::files(&client);
    says(site.authority.load(&cert, &key).map(drop).unwrap_err(), "is revoked");
}

#[tokio::test]
async fn a_link_hears_of_a_revocation_after_its_dialer_is_gone_and_no_other_link_does() {
    let site = Site::new();
    let spare = site.end(Role::Reader, "spare", |_| ());
    let client = site.client();
    let [mut doomed, _reader] = Pair::new(&client, &site.reader()).await.links().await;
    let mut pair = Pair::new(&client, &spare).await;
    let [mut kept, mut kept_reader] = pair.links().await;
    site.authority.revoke("dock").unwrap();
    says(doomed.read_u8().await.unwrap_err(), "was revoked on");
    assert!(!pair.resumes().await);
    kept_reader.write_u8(7).await.unwrap();
    assert_eq!(kept.read_u8().await.unwrap(), 7);
}

#[tokio::test]
async fn a_session_does_not_outlive_its_certificate() {
    let site = Site::new();
    let reader = site.reader();
    let client = site.client();
    let brief =
        site.end(Role::Client, "brief", |request| request.validity = Duration::from_secs(3));
    let mut dialling = Pair::new(&brief, &reader).await;
    let mut listening = Pair::new(&reader, &brief).await;
    let expires = tls(&dialling.links().await[1]).peer_expires;
    listening.links().await;
    let left = expires.duration_since(SystemTime::now()).unwrap_or_default();
    tokio::time::sleep(left + Duration::from_millis(1100)).await;
    for pair in [&mut dialling, &mut listening] {
        assert_eq!(pair.errors().await.map(|error| error.kind()), [Kind::Expired; 2]);
    }
    says(&dialling.dialer.monitor().news().unwrap()[0], "brief expired on");
    assert!(Pair::new(&client, &reader).await.dialer.monitor().news().unwrap().is_empty());
}

#[tokio::test]
async fn renewed_files_take_effect_and_broken_ones_do_not() {
    let site = Site::new();
    let ends = [site.client(), site.reader()];
    let mut pair = Pair::new(&ends[0], &ends[1]).await;
    for (end, name) in ["gateway", "dock"].into_iter().enumerate() {
        let (cert, key) = files(&ends[end]);
        let renewed = site.authority.renew(&cert, None).unwrap().info().clone();
        assert_eq!(tls(&pair.links().await[1 - end]).peer_certificate, renewed);

        site.end(renewed.role.unwrap(), "next", |_| ());
        let next = fs::read(site.path("next.pem")).unwrap();
        for (bytes, warning) in [(&next[..300], "no END line"), (&next[..], "does not match")] {
            fs::write(&cert, bytes).unwrap();
            assert_eq!(tls(&pair.links().await[1 - end]).peer_name, name);
            let mut monitors = [pair.dialer.monitor(), pair.listener.monitor()];
            says(&monitors[end].news().unwrap()[0], warning);
        }
        fs::copy(site.path("next.key"), key).unwrap();
        assert_eq!(tls(&pair.links().await[1 - end]).peer_name, "next");
    }
}

#[tokio::test]
async fn a_broken_file_neither_delays_nor_undoes_a_revocation() {
    let site = Site::new();
    let mut pair = Pair::new(&site.client(), &site.reader()).await;
    fs::write(site.path("dock.key"), "").unwrap();
    site.authority.revoke("gateway").unwrap();
    assert_eq!(pair.errors().await[1].kind(), Kind::Revoked);
    fs::remove_file(site.authority.crl_path()).unwrap();
    assert_eq!(pair.errors().await[1].kind(), Kind::Revoked);
}

#[tokio::test]
async fn a_changed_ca_file_takes_effect_and_voids_sessions() {
    let (site, other) = (Site::new(), Site::new());
    let mut client = site.client();
    let trusted = site.path("trusted.pem");
    fs::copy(site.authority.ca_path(), &trusted).unwrap();
    client.ca = Some(trusted.clone());
    client.crl = None;
    let mut pair = Pair::new(&client, &site.reader()).await;
    pair.links().await;
    fs::copy(other.authority.ca_path(), &trusted).unwrap();
    assert_eq!(pair.errors().await[0].kind(), Kind::UnknownCa);
}
