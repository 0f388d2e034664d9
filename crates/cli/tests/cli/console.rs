//! The console, the verifier API and the tap page. The tests in `tests/console` drive them with Chromium and with Python's HTTP client.

use std::process::Command;

use tagvouch_testkit::postgres::Postgres;
use tagvouch_testkit::{program, tool};

use crate::support::Home;

fn pytest(file: &str) {
    if let Some(python) = tool("python/bin/python") {
        run_pytest(&mut Command::new(python), file);
    }
}

fn run_pytest(python: &mut Command, file: &str) {
    let output = python
        .args(["-B", "-m", "pytest", "--quiet", "-p", "no:cacheprovider", file])
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/console"))
        .env("TAGVOUCH_BINARY", env!("CARGO_BIN_EXE_tagvouch"))
        .output()
        .unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|out| String::from_utf8_lossy(out));
    assert!(output.status.success(), "{stdout}{stderr}");
}

#[test]
fn the_api_answers_as_its_openapi_file_says() {
    pytest("test_api.py");
}

#[test]
fn the_guards_hold() {
    pytest("test_guards.py");
}

#[test]
fn off_loopback_it_serves_https() {
    let tools = (tool("python/bin/python"), program("unshare"), program("ip"));
    let (Some(python), Some(mut unshare), Some(_)) = tools else { return };
    let start = r#"ip link set lo up && ip address add 192.0.2.1/32 dev lo && exec "$0" "$@""#;
    unshare.args(["--map-root-user", "--net", "sh", "-c", start]);
    run_pytest(unshare.arg(python), "off_loopback.py");
}

#[test]
fn the_live_tags_and_cost_pages_work_in_chromium() {
    if program("chromium").is_some() {
        pytest("test_pages.py");
    }
}

#[test]
fn the_dock_and_the_pages_that_look_back_work_in_chromium() {
    if program("chromium").is_some() {
        pytest("test_dock_pages.py");
    }
}

#[test]
fn the_cards_page_works_in_chromium() {
    if program("chromium").is_some() {
        pytest("test_cards_page.py");
    }
}

fn pytest_with_postgres(file: &str) {
    let (Some(python), Some(postgres)) = (tool("python/bin/python"), Postgres::shared()) else {
        return;
    };
    run_pytest(
        Command::new(python).env("TEST_POSTGRES", postgres.url(&postgres.new_database())),
        file,
    );
}

#[test]
fn the_verifier_api_serves_a_client_of_its_own() {
    pytest_with_postgres("test_verifier.py");
}

#[test]
fn the_tap_page_works_in_chromium() {
    if program("chromium").is_some() {
        pytest_with_postgres("test_tap_page.py");
    }
}

#[test]
fn bad_settings_are_refused_with_their_cause() {
    Home::new().run("console").fails_with("there is no site");
    let home = Home::with_site();
    home.write("short", "hunter2\n");
    for (arguments, cause) in [
        ("--listen 0.0.0.0:0", "needs TLS on 0.0.0.0:0"),
        ("--web-cert missing.pem", "missing.pem"),
        ("--token-file missing", "that `--token-file` names"),
        ("--token-file short", "short must hold one token of 16 to 512"),
        ("--host https://dock.example.com", "with no scheme or port"),
        ("--card-reader virtual:missing.bin", "missing.bin"),
        ("--profile missing.toml", "missing.toml"),
    ] {
        let outcome = home.run(&format!("console {arguments}")).fails_with(cause);
        assert!(!outcome.stderr.contains("hunter2"));
    }
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    home.run(&format!("console --listen {}", taken.local_addr().unwrap()))
        .fails_with("cannot listen");
}

#[test]
fn the_web_demo_prints_no_token_and_removes_its_site() {
    let home = Home::new();
    let mut demo = home.spawn("demo --web");
    let line = demo.stdout.until("The token is in ");
    let file = std::path::Path::new(line.split_once("The token is in ").unwrap().1);
    let token = std::fs::read_to_string(file).unwrap();
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o777, 0o600);
    let outcome = demo.interrupt().ok();
    assert!(outcome.stdout.contains("Open http://127.0.0.1:"));
    assert!(!(outcome.stdout + &outcome.stderr).contains(token.trim()));
    assert!(!file.parent().unwrap().exists());
}
