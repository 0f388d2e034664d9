//! `proxy`, between real ends, and its recordings as `llrp decode` and Wireshark read them.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::process::Command;

use serde_json::json;

use crate::cert::{SECURE, is_private, openssl, site};
use crate::support::{Home, PUMP, Process, port, python_peer};

const PLAIN: &str = "--listen llrp://127.0.0.1:0";

fn proxy(home: &Home, target: &str, flags: &str) -> (Process, String) {
    let mut proxy = home.spawn(&format!("--site site proxy {target} {flags}"));
    let address = proxy.address();
    (proxy, address)
}

fn connect(address: &str) -> TcpStream {
    TcpStream::connect(format!("127.0.0.1:{}", port(address))).unwrap()
}

#[test]
fn sllurp_reaches_a_plain_reader_through_a_tunnel_of_two_proxies() {
    let Some(mut sllurp) = python_peer("sllurp_client.py") else { return };
    let home = site();
    let reader = home.emulate_text(&format!("[[tag]]\nepc = '{PUMP}'\n"));
    let (mut far, secure) =
        proxy(&home, &reader.address, "--listen llrps://127.0.0.1:0 --allow client");
    let (_near, plain) = proxy(&home, &secure, PLAIN);
    let seen = Process::start(sllurp.args([port(&plain), "1", PUMP])).wait().ok();
    assert_eq!(seen.json(), [json!({"epcs": [PUMP], "read": "12340000"})]);
    far.stderr.until("(client, mutual TLS 1.3) is joined");
}

#[test]
fn only_allowed_callers_get_through_and_a_revocation_cuts_them_off() {
    let home = site();
    home.run("--site site cert issue client app --out app").ok();
    let reader = home.emulate(&format!("--site site {SECURE}"));
    let (mut proxy, address) =
        proxy(&home, &reader.address, "--listen llrps://127.0.0.1:0 --allow app");
    let inventory = format!("--site site inventory {address} --json");
    home.run(&inventory).fails_with("not allowed");
    proxy.stderr.until("(client) is not allowed");
    let mut running = home.spawn(&format!("{inventory} --cert app/app.pem --key app/app.key"));
    running.stdout.until("epc");
    home.run("--site site cert revoke app --yes").ok();
    assert!(proxy.stderr.until("was revoked").contains("lost the caller"));
    running.stderr.until("is revoked");
}

#[test]
fn a_reader_that_dials_out_gains_tls() {
    let home = site();
    let mut inventory = home.spawn("--site site inventory --listen llrps://127.0.0.1:0 --json");
    let (_proxy, address) = proxy(&home, &inventory.address(), &format!("{PLAIN} --readers-call"));
    let _reader = home.spawn(&format!("emulate --tags 1 --dial {address}"));
    assert!(inventory.stdout.until("epc").contains(r#""reader":"reader""#));
}

#[test]
fn a_recording_shows_the_traffic_and_no_password() {
    let home = site();
    let reader = home.emulate_text(&format!("[[tag]]\nepc = '{PUMP}'\n"));
    let (proxy, address) = proxy(&home, &reader.address, &format!("{PLAIN} --record t.pcapng"));
    // Wireshark 4.0 miscounts the length of LLRP 1.1's SET_PROTOCOL_VERSION.
    let reader = format!("{address} --llrp-version 1.0.1");
    let tag = |verb: &str, flags: &str| {
        home.run(&format!("tag {verb} {reader} --epc {PUMP} {flags}")).ok()
    };
    home.write("access.txt", "ACCE55ED");
    home.write("kill.txt", "DEADC0DE");
    tag("write", "--bank reserved --data DEADC0DEACCE55ED");
    let read = tag("read", "--bank reserved --words 4 --password-file access.txt");
    assert_eq!(read.stdout.trim(), "DEADC0DEACCE55ED");
    tag("write", "--data 600DDA7A --password-file access.txt");
    tag("kill", "--kill-password-file kill.txt --yes");
    proxy.interrupt().ok();

    let file = tagvouch_text::hex::encode(&std::fs::read(home.path("t.pcapng")).unwrap());
    assert!(
        is_private(&home, "t.pcapng") && !file.contains("DEADC0DE") && !file.contains("ACCE55ED")
    );
    let decoded = home.run("llrp decode t.pcapng").ok();
    for part in [r#""KillPassword":0"#, r#""WriteData":"600D DA7A""#, r#""ReadData":"600D DA7A""#] {
        assert!(decoded.stdout.contains(part), "{part}");
    }
    let Some(mut tshark) = tagvouch_testkit::program("tshark") else { return };
    let fields =
        ["-T", "fields", "-e", "llrp.type", "-e", "tcp.analysis.flags", "-e", "_ws.malformed"];
    let seen = Process::start(tshark.arg("-r").arg(home.path("t.pcapng")).args(fields)).wait().ok();
    let types = seen.stdout.split_whitespace().map(|field| field.parse::<u16>().expect(field));
    assert_eq!(types.count(), decoded.json().len());
}

#[test]
fn a_recording_shows_no_key_that_crosses_the_air() {
    const KEY: &str = "5EC2E75EC2E75EC2E75EC2E75EC2E75E";
    for (personality, carrier) in [("fx", "zebra"), ("standard", "llrp2"), ("fx", "mailbox")] {
        let home = site();
        let tag = format!("[[tag]]\nepc = '{PUMP}'\nscheme = 'hash-lock'\nkey = '{KEY}'\n");
        let reader = home.emulate_text(&format!("reader.personality = '{personality}'\n{tag}"));
        home.run("--site site enroll virtual:scenario.toml").ok();
        let (proxy, address) = proxy(&home, &reader.address, &format!("{PLAIN} --record t.pcapng"));
        let mut verify =
            home.spawn(&format!("--site site verify {address} --carrier {carrier} --json"));
        verify.stdout.until("identified");
        verify.interrupt().ok();
        proxy.interrupt().ok();

        let file = tagvouch_text::hex::encode(&std::fs::read(home.path("t.pcapng")).unwrap());
        assert!(file.contains(PUMP) && !file.contains(&KEY[..12]), "{carrier}");
        home.run("llrp decode t.pcapng").ok();
    }
}

#[test]
fn what_is_not_llrp_is_passed_on_but_not_recorded() {
    let (home, target) = (site(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = format!("llrp://{}", target.local_addr().unwrap());
    let (mut proxy, address) = proxy(&home, &address, &format!("{PLAIN} --record t.pcapng"));
    let sent = b"\x04\x28\0\0\0\x10\0\0\0\x01SECRET\x04\x48\0\0\0\x0A\0\0\0\x02SECRET too";
    connect(&address).write_all(sent).unwrap();
    let mut received = Vec::new();
    target.accept().unwrap().0.read_to_end(&mut received).unwrap();
    assert_eq!(received, sent);
    proxy.stderr.until("passed on unrecorded");
    proxy.interrupt().ok();
    assert!(
        !std::fs::read(home.path("t.pcapng")).unwrap().windows(6).any(|bytes| bytes == b"SECRET")
    );
    assert_eq!(home.run("llrp decode t.pcapng").distinct("type"), ["KEEPALIVE_ACK"]);
}

#[test]
fn the_cap_and_the_deadlines_free_the_proxy() {
    let (home, target) = (site(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = format!("llrp://{}", target.local_addr().unwrap());
    let (mut capped, listen) =
        proxy(&home, &address, &format!("{PLAIN} --max-connections 1 --timeout 1m"));
    let _first = (connect(&listen), target.accept().unwrap());
    assert_eq!(connect(&listen).read(&mut [0]).unwrap(), 0);
    capped.stderr.until("the limit of 1 at once");

    let (mut hasty, listen) = proxy(&home, &address, &format!("{PLAIN} --timeout 1s"));
    let _silent = (connect(&listen), target.accept().unwrap());
    hasty.stderr.until("no LLRP greeting");
    let (_deaf, (mut talker, _)) = (connect(&listen), target.accept().unwrap());
    while talker.write_all(&[0; 1 << 16]).is_ok() {}
    hasty.stderr.until("the caller has read nothing");

    let (mut bored, listen) = proxy(&home, &address, &format!("{PLAIN} --idle-timeout 100ms"));
    let (_idle, (mut greeter, _)) = (connect(&listen), target.accept().unwrap());
    greeter.write_all(b"\x04").unwrap();
    bored.stderr.until("were silent");
}

#[test]
fn unsafe_or_useless_settings_are_refused() {
    let home = site();
    home.write("old.pcapng", "keep");
    let run = |arguments: &str| home.run(&format!("--site site proxy {arguments}"));
    run("llrps://127.0.0.1 --listen llrp://0.0.0.0:0").is_bad_usage("or add --expose-plain");
    run("llrp://127.0.0.1 --listen llrp://localhost").is_bad_usage("own port; choose another");
    run(&format!("llrp://127.0.0.1 {PLAIN} --allow app")).is_bad_usage("plain TCP");
    run(&format!("llrp://127.0.0.1 {PLAIN} --record old.pcapng")).fails_with("it exists; move");
    assert_eq!(std::fs::read(home.path("old.pcapng")).unwrap(), b"keep");
}

/// OpenSSL's server, limited as Impinj's Octane 5.6 is reported to be, in front of our reader.
#[test]
fn a_reader_with_only_rsa_key_exchange_needs_the_legacy_profile() {
    let home = site();
    let make = "req -x509 -newkey rsa:2048 -nodes -keyout r.pem -out r.pem -subj /CN=SpeedwayR";
    let Some(made) = openssl(&home, make) else { return };
    made.ok();
    let pin = home.run("cert show r.pem --json").ok().distinct("fingerprint").remove(0);
    let inventory = |suite: &str, profile: &str| {
        let reader = home.emulate("--tags 1 --personality speedway");
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let serve = format!(
            "exec openssl s_server -quiet -accept {address} -cert r.pem -tls1_2 -cipher {suite} >&0"
        );
        let mut shell = Command::new("sh");
        shell.args(["-c", &serve]).current_dir(home.path(""));
        let _server = Process::start(shell.stdin(OwnedFd::from(connect(&reader.address))));
        home.run(&format!(
            "inventory {address} --pin {pin} --tls-profile {profile} -d 300ms --json"
        ))
    };
    inventory("AES128-SHA:AES128-GCM-SHA256", "modern").fails_with("--tls-profile legacy");
    for suite in ["AES128-SHA", "AES128-GCM-SHA256"] {
        let outcome = inventory(suite, "legacy");
        match cfg!(feature = "legacy-tls") {
            true => assert_eq!(outcome.ok().distinct("epc").len(), 1),
            false => drop(outcome.fails_with("--features legacy-tls")),
        }
    }
}
