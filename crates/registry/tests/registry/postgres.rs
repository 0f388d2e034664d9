//! The same tests again on PostgreSQL, and then those of the server alone.

#![allow(clippy::duplicate_mod)]

#[path = "gateways.rs"]
mod gateways;
#[path = "keys.rs"]
mod keys;
#[path = "records.rs"]
mod records;
#[path = "sandbox.rs"]
mod sandbox;
#[path = "states.rs"]
mod states;
#[path = "store.rs"]
mod store;
#[path = "upkeep.rs"]
mod upkeep;

use std::io;
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::*;

type Site = SiteOn<true>;

fn server(url: &str) -> Server {
    Server::parse(url).unwrap()
}

#[test]
fn the_sample_of_format_1_still_opens() {
    let Some(postgres) = Postgres::shared() else { return };
    let (database, sample) = (postgres.new_database(), format_1());
    let mut psql = postgres.client("psql", &database);
    let loaded =
        psql.args(["-Xq", "-vON_ERROR_STOP=1", "-f"]).arg(sample.join("registry.sql")).output();
    assert!(loaded.as_ref().unwrap().status.success(), "{loaded:?}");
    assert_format_1(server(&postgres.url(&database)).into(), tempfile::tempdir().unwrap());
}

#[test]
fn a_database_that_is_not_this_registry_is_named() {
    let Some(postgres) = Postgres::shared() else { return };
    let site = Site::new();
    let opening = |database: &str| Registry::open(server(&postgres.url(database)), &site.key);
    assert!(matches!(opening("postgres"), Err(Error::NotARegistry(_))));
    assert!(opening("absent").unwrap_err().to_string().ends_with("\"absent\" does not exist"));
    assert!(matches!(Registry::create(&site.location, &site.key), Err(Error::Occupied(_))));
    let stranger = format!("{}?options=-crole%3Dstranger", site.location);
    site.sql("CREATE ROLE stranger");
    let error = Registry::open(server(&stranger), &site.key).unwrap_err();
    assert!(error.to_string().contains("permission denied"), "{error}");
    site.sql("UPDATE format SET version = 3");
    assert!(matches!(site.reopen(), Err(Error::NewerFormat { found: 3, supported: 2, .. })));
}

#[test]
fn a_password_and_the_servers_certificate_are_checked() {
    let Some(postgres) = Postgres::shared() else { return };
    let site = Site::with_sample();
    let url = postgres.url_as("encrypted", site.database.as_ref().unwrap());
    std::fs::write(site.path("right"), format!("\u{FEFF}{}\r\n", Postgres::PASSWORD)).unwrap();
    std::fs::write(site.path("wrong"), "hunter2").unwrap();
    let opening = |url: &str, password, ca| {
        let mut server = server(url);
        server.password_file = Some(site.path(password));
        server.ca = ca;
        Registry::open(server, &site.key)
            .and_then(|opened| opened.count())
            .map_err(|e| e.to_string())
    };
    let ca = || Some(postgres.ca());
    assert_eq!(opening(&url, "right", ca()), Ok(3));
    for (refusal, words) in [
        (opening(&url, "wrong", ca()), "password authentication failed"),
        (opening(&url, "absent", ca()), "cannot read"),
        (opening(&url, "right", None), "add ?sslmode=verify-full"),
        (opening(&url, "right", Some(site.path("wrong"))), "no PEM certificate"),
        (opening(&format!("{url}?sslmode=require"), "right", None), "CA"),
        (opening(&url.replace("127.0.0.1", "localhost"), "right", ca()), "not valid for name"),
    ] {
        let message = refusal.unwrap_err();
        assert!(message.contains(words), "{message}");
        assert!(!message.contains("hunter2") && !message.contains("horse"), "{message}");
    }
}

#[tokio::test]
async fn it_can_be_used_and_dropped_inside_a_runtime() {
    let site = Site::with_sample();
    assert!(site.registry.for_verifying().unwrap().get(&epc(C)).unwrap().unwrap().revoked);
}

#[test]
fn a_mirror_outlasts_a_crash_for_its_time_and_then_waits_for_the_server() {
    let Some(mut postgres) = Postgres::start() else { return };
    let registry =
        Registry::create(server(&postgres.url("postgres")), &SiteKey::generate()).unwrap();
    registry.enrol([NewTag::new(epc(A))], Existing::Refuse).unwrap();
    let (patient, strict) =
        (registry.for_verifying().unwrap(), registry.mirrored_for(Duration::ZERO).unwrap());
    let tag = patient.backend().get(epc(A).as_bytes()).unwrap().unwrap();

    postgres.kill();
    until(|| patient.health().unwrap().error.is_some() && !strict.health().unwrap().is_serving);
    assert!(patient.get(&epc(A)).unwrap().is_some() && patient.kinds().unwrap().len() == 1);
    assert!(patient.backend().store(&tag, b"1").is_err());
    for error in [strict.get(&epc(A)).unwrap_err(), registry.revoke(&[epc(A)]).unwrap_err()] {
        assert!(error.is_transient() && error.to_string().contains("cannot reach"), "{error}");
    }

    postgres.restart();
    registry.revoke(&[epc(A)]).unwrap();
    for mirror in [&patient, &strict] {
        until(|| mirror.get(&epc(A)).is_ok_and(|tag| tag.unwrap().revoked));
        until(|| mirror.health().unwrap().error.is_none());
        assert_eq!(mirror.health().unwrap().loads, 1);
    }
    assert!(patient.backend().store(&tag, b"1").unwrap());
}

#[test]
fn a_server_that_falls_silent_is_given_up_on() {
    let Some(postgres) = Postgres::shared() else { return };
    let (site, port) = (Site::with_sample(), postgres.port());
    let (relay, is_silent) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicBool::new(false)));
    let url = site
        .location
        .to_string()
        .replace(&format!(":{port}"), &format!(":{}", relay.local_addr().unwrap().port()));
    let silence = is_silent.clone();
    std::thread::spawn(move || {
        for client in relay.incoming().flatten() {
            let server = TcpStream::connect(("127.0.0.1", port)).unwrap();
            for (from, to) in [(&client, &server), (&server, &client)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                let (silence, mut bytes) = (silence.clone(), [0; 4096]);
                std::thread::spawn(move || {
                    while let Ok(len @ 1..) = io::Read::read(&mut from, &mut bytes) {
                        if !silence.load(Ordering::Relaxed) {
                            let _ = io::Write::write_all(&mut to, &bytes[..len]);
                        }
                    }
                });
            }
        }
    });
    let registry = Registry::open(server(&format!("{url}?connect_timeout=5")), &site.key).unwrap();
    let tag = registry.backend().get(epc(A).as_bytes()).unwrap().unwrap();
    is_silent.store(true, Ordering::Relaxed);
    let error = registry.backend().store(&tag, b"1").unwrap_err().to_string();
    assert!(error.ends_with("no answer in 3s"), "{error}");
    assert!(registry.count().unwrap_err().to_string().ends_with("no answer in 5s"));
    is_silent.store(false, Ordering::Relaxed);
    assert!(registry.backend().store(&tag, b"1").unwrap());
}

#[test]
fn states_are_stored_during_an_import_but_never_outlive_their_key() {
    if Postgres::shared().is_none() {
        return;
    }
    let site = Site::new();
    site.import(format!("epc,scheme\n0000,yang\n{B},yang\n")).unwrap();
    let rows: String = (1..5000).map(|number| format!("{number:08X},,\n")).collect();
    std::fs::write(site.path("list"), format!("epc,scheme,key\n0000,yang,{KEY}\n{rows}")).unwrap();
    let mut options = ImportOptions::default();
    options.existing = Existing::Replace;
    let imported = import(&site.registry, &site.path("list"), &options, &mut |progress| {
        if progress.rows == 5000 && progress.done < progress.total {
            ["0000", B].iter().for_each(|tag| site.set_state(tag, b"meanwhile"));
        }
    });
    assert_eq!(counts(imported), [4999, 1, 0]);
    assert_eq!([site.state("0000"), site.state(B)], [&b""[..], b"meanwhile"]);
}
