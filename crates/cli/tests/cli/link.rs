//! Each end refuses each kind of bad peer, and says which it was.

use std::time::{Duration, SystemTime};

use tagvouch_link::Role;
use tagvouch_site::{Authority, Request};

use crate::support::{Home, Process, port};

const SECURE: &str = "--tags 1 --listen llrps://127.0.0.1:0";
const TRUST: &str = "--ca site/certs/ca.pem";

/// Two sites, and an expired certificate for each end from the first.
fn sites() -> Home {
    let home = Home::new();
    home.run("init site").ok();
    home.run("init other").ok();
    let authority = Authority::open(&home.path("site/certs")).unwrap();
    for role in [Role::Reader, Role::Client] {
        let mut request = Request::new(role, "127.0.0.1");
        let day = Duration::from_secs(86_400);
        (request.starts, request.validity) = (Some(SystemTime::now() - 2 * day), day);
        let file = home.path(&format!("expired-{role}.pem"));
        authority.issue(&request).unwrap().save(&file, &file).unwrap();
    }
    home
}

#[test]
fn the_reader_refuses_bad_clients() {
    let home = sites();
    let mut reader =
        home.emulate(&format!("--site site {SECURE} --allow client --allow 127.0.0.1"));
    let cases = [
        ("", "no certificate"),
        ("--cert other/certs/client.pem --key other/certs/client.key", "CA"),
        ("--cert expired-client.pem", "expired"),
        ("--cert site/certs/reader.pem --key site/certs/reader.key", "reader's"),
    ];
    for (identity, cause) in cases {
        home.run(&format!("inventory {} {TRUST} {identity}", reader.address)).fails_with(cause);
        reader.process.stderr.until(cause);
    }
    assert!(
        home.run(&format!("--site site reader info {}", reader.address))
            .ok()
            .stdout
            .contains("mutual TLS 1.3")
    );

    let mut strict = home.emulate(&format!("--site site {SECURE} --allow gate-7"));
    home.run(&format!("--site site inventory {}", strict.address)).fails_with("refused");
    assert!(strict.process.stderr.until("gate-7").contains("client"));
}

#[test]
fn the_client_refuses_bad_readers() {
    let home = sites();
    let cases = [
        ("--site other", "", "CA"),
        ("--site site --cert expired-reader.pem", "", "expired"),
        ("--site site", "--server-name dock-9", "dock-9"),
    ];
    for (reader, flags, cause) in cases {
        let reader = home.emulate(&format!("{reader} {SECURE}"));
        let refused = home
            .run(&format!("--site site inventory {} {flags}", reader.address))
            .fails_with(cause);
        assert_eq!(refused.stdout, "");
    }
}

#[test]
fn nothing_falls_back_to_plain_tcp() {
    let home = Home::with_site();
    let plain = home.emulate("--tags 1");
    home.run(&format!("inventory 127.0.0.1:{}", port(&plain.address))).fails_with("llrp://");
    home.run(&format!("inventory {} --ca ca.pem", plain.address)).is_bad_usage("use llrps://");
}

#[test]
fn openssl_completes_our_mutual_handshake_and_hears_the_greeting() {
    let Some(mut openssl) = tagvouch_testkit::program("openssl") else { return };
    let home = sites();
    let mut reader = home.emulate(&format!("--site site {SECURE}"));
    let arguments = format!(
        "s_client -connect 127.0.0.1:{} -CAfile ca.pem -cert client.pem -key client.key \
         -verify_return_error -verify_ip 127.0.0.1 -brief -ign_eof",
        port(&reader.address)
    );
    let client = Process::start(
        openssl.args(arguments.split_whitespace()).current_dir(home.path("site/certs")),
    );
    reader.process.stderr.until("(client, TLS 1.3) is connected");
    reader.process.interrupt().ok();
    let heard = client.wait();
    assert!(
        heard.stderr.contains("TLSv1.3") && heard.stderr.contains("Verification: OK"),
        "{heard:?}"
    );
    assert!(heard.stdout.starts_with("\x04\x3F"), "{heard:?}");
}

#[test]
fn a_secret_in_a_readers_address_is_not_repeated() {
    let home = Home::with_site();
    for address in
        ["llrps://me:s3cret@dock", "me:s3cret@dock", "dock?token=s3cret", "llrp://dock/s3cret"]
    {
        home.write(
            "serve.toml",
            format!("version = 1\n[[reader]]\nname = 'a'\naddress = '{address}'"),
        );
        let commands =
            ["verify", "inventory --listen", "reader info", "proxy", "cert trust", "cert show"];
        let lines = commands.map(|command| format!("{command} {address}"));
        for line in lines.into_iter().chain(["serve --check serve.toml".into()]) {
            let refused = home.run(&line);
            assert!(refused.stderr.contains("is not an address"), "{line}: {refused:?}");
            assert!(!refused.stderr.contains("s3cret"), "{line}: {refused:?}");
        }
    }
    home.run("reader info dock llrp://me:s3cret@dock").is_bad_usage("'llrp://…'");
}

#[test]
fn both_ends_advise_with_flags_and_a_bad_setting_is_bad_usage() {
    let (home, stranger) = (Home::with_site(), Home::with_site());
    let mut reader = Process::start(&mut home.command("emulate --listen llrps://127.0.0.1:0"));
    let address = reader.address();
    for job in ["inventory", "reader info"] {
        stranger.run(&format!("{job} {address}")).fails_with("`tagvouch cert trust` or --pin ");
    }
    assert!(stranger.run(&format!("reader doctor {address}")).stdout.contains("with --ca"));
    home.run(&format!("inventory {address} --server-name a/b")).is_bad_usage("not a host name");
    home.run("cert issue reader dock --host llrps://dock").is_bad_usage("leave out any scheme");
    Home::new().run("emulate --listen llrps://127.0.0.1:0").is_bad_usage("with --cert and --key");
}
