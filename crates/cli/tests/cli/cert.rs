//! `cert`, checked by OpenSSL and by running ends.

use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use tagvouch_link::Role;
use tagvouch_site::{Authority, Request};

use crate::support::{Home, Outcome, Process};

pub(crate) const SECURE: &str = "--tags 1 --listen llrps://127.0.0.1:0";

pub(crate) fn site() -> Home {
    let home = Home::new();
    home.run("init site").ok();
    home
}

/// Runs OpenSSL in the home folder, if it is installed.
pub(crate) fn openssl(home: &Home, arguments: &str) -> Option<Outcome> {
    let mut openssl = tagvouch_testkit::program("openssl")?;
    Some(
        Process::start(openssl.args(arguments.split_whitespace()).current_dir(home.path("")))
            .wait(),
    )
}

pub(crate) fn is_private(home: &Home, file: &str) -> bool {
    home.path(file).metadata().unwrap().permissions().mode() & 0o777 == 0o600
}

fn cert(home: &Home, arguments: &str) -> Outcome {
    home.run(&format!("--site site cert {arguments}"))
}

fn statuses(home: &Home, name: &str) -> Vec<Value> {
    let all = cert(home, "list --json").ok().json().into_iter();
    all.filter(|line| line["name"] == name).map(|line| line["status"].clone()).collect()
}

#[test]
fn openssl_verifies_what_we_issue_and_opens_our_pkcs12() {
    let home = site();
    home.write("password.txt", "\u{FEFF}open sesame\r\n");
    home.write("plain.txt", "open sesame");
    let flags = "--host 192.0.2.10 --key-type rsa --out d --password-file password.txt --json";
    let issued =
        cert(&home, &format!("issue reader dock-1.example.com {flags}")).ok().json().remove(0);
    assert_eq!(issued["hosts"], json!(["dock-1.example.com", "192.0.2.10"]));
    assert_eq!((&issued["key_type"], &issued["role"]), (&json!("RSA-2048"), &json!("reader")));
    assert!(
        is_private(&home, "d/dock-1.example.com.key")
            && is_private(&home, "d/dock-1.example.com.p12")
    );
    let mut export = home.command("--site site cert export client --legacy-pkcs12 --out old.pfx");
    Process::start(export.env("TAGVOUCH_PKCS12_PASSWORD", "open sesame")).wait().ok();

    let verify = "verify -CAfile site/certs/ca.pem -verify_ip 192.0.2.10 d/dock-1.example.com.pem";
    let Some(verified) = openssl(&home, verify) else { return };
    verified.ok();
    let print = openssl(&home, "x509 -in d/dock-1.example.com.pem -noout -fingerprint -sha256");
    assert!(print.unwrap().stdout.contains(issued["fingerprint"].as_str().unwrap()));
    for (file, cipher) in [("d/dock-1.example.com.p12", "AES-256"), ("old.pfx", "TripleDES")] {
        let open = format!("pkcs12 -in {file} -info -nodes -passin file:plain.txt");
        let opened = openssl(&home, &open).unwrap().ok();
        assert!(
            opened.stdout.contains("PRIVATE KEY") && opened.stderr.contains(cipher),
            "{}",
            opened.stderr
        );
    }
}

#[test]
fn a_refused_request_changes_nothing() {
    let home = site();
    home.write("empty.txt", "");
    let state = || {
        ["ca.key", "client.key", "issued.toml"]
            .map(|f| std::fs::read(home.path("site/certs").join(f)).unwrap())
    };
    let before = state();
    for (arguments, message) in [
        ("issue client client", "--replace"),
        ("issue client ca --replace", "choose another name"),
        ("issue client crl --replace", "no certificate"),
        ("issue reader dock --pkcs12", "--password-file"),
        ("issue reader dock --password-file empty.txt", "empty.txt is empty"),
        ("issue reader dock --out empty.txt/x", "cannot make the folder"),
        ("export ca --password-file empty.txt", "the CA itself"),
        ("sign empty.txt", "no signing request"),
        ("show nobody", "there is no file"),
        ("renew ca", "that this CA issued"),
        ("revoke client", "--yes"),
        ("revoke nobody --yes", "no certificate with the name"),
        ("forget dock", "not pinned"),
    ] {
        cert(&home, arguments).fails_with(message);
    }
    cert(&home, "issue reader dock --host llrps://dock").is_bad_usage("leave out any scheme");
    assert!(state() == before);
    assert_eq!(cert(&home, "issue client x --password secret").status, Some(2));
    let escaped = cert(&home, "issue client ../../x --json").ok().json();
    assert_eq!(escaped[0]["files"][0], "site/certs/.._.._x.pem");
}

#[test]
fn a_readers_own_request_is_signed_once_its_names_are_accepted() {
    let home = site();
    let request = "req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout r.key \
                   -out r.csr -subj /CN=dock -addext subjectAltName=DNS:bank.example";
    let Some(made) = openssl(&home, request) else { return };
    made.ok();
    cert(&home, "sign r.csr").fails_with("bank.example");
    let signed = cert(&home, "sign r.csr --name dock --host 127.0.0.1 --out r.pem --json").ok();
    assert_eq!(signed.json()[0]["hosts"], json!(["dock", "127.0.0.1"]));
    let reader = home.emulate(&format!("--site site {SECURE} --cert r.pem --key r.key"));
    home.run(&format!("--site site reader info {} --allow dock", reader.address)).ok();
}

#[test]
fn renewal_and_revocation_need_no_restart() {
    let home = site();
    let mut reader = home.emulate(&format!("--site site {SECURE}"));
    let presented =
        || cert(&home, &format!("show {} --json", reader.address)).ok().distinct("serial");
    let before = presented();
    let renewed = cert(&home, "renew reader --days 90 --json").ok().distinct("serial");
    assert!(presented() == renewed && renewed != before);
    assert_eq!(statuses(&home, "reader"), ["superseded", "valid"]);

    let inventory = format!("--site site inventory {} --json", reader.address);
    let mut running = home.spawn(&inventory);
    running.stdout.until("epc");
    cert(&home, "revoke client --yes").ok();
    reader.process.stderr.until("was revoked");
    running.stderr.until("is revoked");
    drop(running);
    home.run(&inventory).fails_with("is revoked");
    cert(&home, "issue client client --replace").ok();
    cert(&home, "issue reader reader --replace").ok();
    home.run(&format!("--site site reader info {}", reader.address)).ok();
    assert_eq!(statuses(&home, "client"), ["revoked", "valid"]);
}

#[test]
fn an_approaching_end_is_announced_even_to_a_command_that_is_running() {
    let home = site();
    cert(&home, "list --strict").ok();
    let mut reader = home.emulate(&format!("--site site {SECURE}"));
    let (mut request, day) = (Request::new(Role::Reader, "reader"), Duration::from_secs(86_400));
    (request.starts, request.validity) = (Some(SystemTime::now() - 100 * day), 105 * day);
    let issued = Authority::open(&home.path("site/certs")).unwrap().issue(&request).unwrap();
    issued
        .replace(&home.path("site/certs/reader.pem"), &home.path("site/certs/reader.key"))
        .unwrap();
    reader.process.stderr.until("warning: the certificate of reader expires on");
    let listed = cert(&home, "list --strict");
    assert!(listed.status == Some(3) && listed.stderr.contains("reader expires on"), "{listed:?}");
    assert!(cert(&home, "show reader").ok().stderr.contains("renew it"));
    cert(&home, "renew reader").ok();
    cert(&home, "list --strict").ok();
}

#[test]
fn a_strangers_certificate_works_once_it_is_trusted_and_until_it_changes() {
    let home = site();
    home.run("cert new-ca vendor").ok();
    let issue = || {
        let issued = home.run("cert issue reader fx9600 --authority vendor --replace --json").ok();
        issued.distinct("fingerprint").remove(0)
    };
    let first = issue();
    let identity = "--cert vendor/fx9600.pem --key vendor/fx9600.key";
    let reader = home.emulate(&format!("--site site {SECURE} {identity}"));
    let info = || home.run(&format!("--site site reader info {}", reader.address));
    let trust = |flags: &str| cert(&home, &format!("trust {} {flags}", reader.address));
    info().fails_with("tagvouch cert trust");
    trust("").fails_with(&first);
    trust("--yes").ok();
    info().ok();

    let second = issue();
    info().fails_with("is pinned");
    trust("--yes").fails_with("has changed");
    trust(&format!("--fingerprint {first}")).fails_with("nothing was done");
    trust(&format!("--fingerprint {second}")).ok();
    info().ok();
    assert_eq!(cert(&home, "list --trusted --json").distinct("fingerprint"), [second]);
    cert(&home, &format!("forget {}", reader.address)).ok();
    info().fails_with("another CA");
}

#[test]
fn a_revocation_shows_everywhere_even_if_only_the_list_has_it() {
    let home = site();
    let reader = home.emulate(&format!("--site site {SECURE}"));
    cert(&home, &format!("trust {} --yes", reader.address)).ok();
    let ledger = std::fs::read(home.path("site/certs/issued.toml")).unwrap();
    cert(&home, "revoke reader --yes").ok();
    home.write("site/certs/issued.toml", ledger);

    assert_eq!(statuses(&home, "reader"), ["revoked"]);
    for shown in ["reader", "site/certs/reader.pem --authority site/certs", &reader.address] {
        let outcome = cert(&home, &format!("show {shown} --json")).ok();
        assert!(outcome.json()[0]["revoked"].is_string() && outcome.stderr.contains("was revoked"));
    }
    assert!(cert(&home, "show reader").ok().stdout.contains("\nrevoked "));
    assert!(cert(&home, "show client --json").ok().json()[0]["revoked"].is_null());
    assert!(cert(&home, "list --trusted").ok().stderr.contains("was revoked"));
    cert(&home, &format!("forget {}", reader.address)).ok();
    cert(&home, &format!("trust {} --yes", reader.address)).fails_with("was revoked");
    assert_eq!(cert(&home, "list --trusted").ok().stdout, "");
    cert(&home, "renew reader").fails_with("is revoked");
}

#[test]
fn an_old_list_undoes_no_revocation_for_an_end_that_starts_later() {
    let home = site();
    let reader = home.emulate(&format!("--site site {SECURE}"));
    let list = || std::fs::read(home.path("site/certs/crl.pem")).unwrap();
    let old = list();
    cert(&home, "revoke reader --yes").ok();
    let (new, info) = (list(), format!("--site site reader info {}", reader.address));
    home.write("site/certs/crl.pem", &old);
    assert!(home.run(&info).fails_with("was revoked").stderr.contains("is it an old copy?"));
    assert_eq!(cert(&home, "list --strict").status, Some(3));

    // As on another machine, which learns of the revocation only from the list.
    drop(reader);
    std::fs::remove_file(home.path("site/known-revocations.pem")).unwrap();
    assert!(cert(&home, "list").ok().stderr.contains("lacks a revocation"));
    home.write("site/certs/crl.pem", new);
    let reader = home.emulate(&format!("--site site {SECURE}"));
    home.write("site/certs/crl.pem", &old);
    home.run(&format!("--site site reader info {}", reader.address)).fails_with("was revoked");

    cert(&home, "revoke reader --yes").ok();
    cert(&home, "list --strict").ok();
}

#[test]
fn only_signing_needs_the_authoritys_key() {
    let home = site();
    let list = || cert(&home, "list --strict --json").ok().json();
    let before = list();
    std::fs::remove_file(home.path("site/certs/ca.key")).unwrap();
    for change in ["issue reader dock-1", "renew client", "revoke client --yes"] {
        cert(&home, change).fails_with("ca.key is missing; put it back");
    }
    assert_eq!(list(), before);
}
