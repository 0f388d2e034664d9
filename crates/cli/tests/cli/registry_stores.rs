//! The registry on either store, between them, and from a backup.

use std::fs;

use tagvouch_testkit::postgres::Postgres;

use crate::card::{TAP, TAP_KEY};
use crate::support::{Home, PUMP, Process};

fn enrol_pump(home: &Home, site: &str) {
    home.write("tags.csv", format!("epc,label\n{PUMP},Pump 7\n"));
    home.run(&format!("--site {site} enroll tags.csv")).ok();
}

/// All the active tags with their keys.
fn keys(home: &Home, site: &str) -> String {
    let _ = fs::remove_file(home.path("keys.csv"));
    home.run(&format!("--site {site} registry export --keys keys.csv")).ok();
    fs::read_to_string(home.path("keys.csv")).unwrap()
}

/// As the docs tell a second gateway to.
fn join(home: &Home, site: &str, new: &str) {
    fs::create_dir(home.path(new)).unwrap();
    let parts = ["site.toml", "site.key", "certs"].map(|part| home.path(site).join(part));
    let copied =
        std::process::Command::new("cp").arg("-R").args(parts).arg(home.path(new)).status();
    assert!(copied.unwrap().success());
}

#[test]
fn a_revocation_at_one_gateway_reaches_another_that_is_verifying() {
    let Some(postgres) = Postgres::shared() else { return };
    let (home, url) = (Home::new(), postgres.url_as("encrypted", &postgres.new_database()));
    home.write("password", Postgres::PASSWORD);
    let server = format!("--registry {url} --ca {}", postgres.ca().display());
    home.run(&format!("init one {server}")).fails_with("password");
    home.run(&format!("init one {server} --password-file password")).ok();
    home.run(&format!("init two {server} --password-file password"))
        .fails_with("to join that site");
    assert!(!home.path("one/registry.db").exists() && !home.path("two/site.key").exists());
    enrol_pump(&home, "one");

    join(&home, "one", "other");
    home.write("scenario.toml", format!("[[tag]]\nepc = \"{PUMP}\"\nscheme = \"aes-tam1\"\n"));
    let mut gateway = home.spawn("--site other verify virtual:scenario.toml --json");
    gateway.stdout.until("\"genuine\"");
    home.run(&format!("--site one registry revoke {PUMP}")).ok();
    gateway.stdout.until("\"revoked\"");
}

#[test]
fn of_gateways_that_race_for_one_counter_value_only_one_accepts_it() {
    let Some(postgres) = Postgres::shared() else { return };
    let (home, url) = (Home::new(), postgres.url(&postgres.new_database()));
    home.run(&format!("init one --registry {url}")).ok();
    home.write("tags.csv", format!("epc,scheme,key\n00041E3C8A2D6B80,card-sun,{TAP_KEY}\n"));
    home.run("--site one enroll tags.csv").ok();
    join(&home, "one", "other");

    let racers = ["one", "other", "one", "other"]
        .map(|site| home.spawn(&format!("--site {site} card sun --json {TAP}")));
    let mut verdicts = racers.map(|racer| racer.wait().ok().distinct("verdict").concat());
    verdicts.sort();
    assert_eq!(verdicts, ["counterfeit", "counterfeit", "counterfeit", "identified"]);
}

#[test]
fn a_password_in_a_url_is_refused_and_never_shown() {
    let home = Home::with_site();
    for command in ["init new --registry", "registry migrate"] {
        for url in ["postgres://me:hunter2@127.0.0.1:1/db", "postgres:me:hunter2@127.0.0.1:1/db"] {
            let refusal = home.run(&format!("{command} {url}"));
            refusal.is_bad_usage("bad PostgreSQL URL");
            assert!(!refusal.stderr.contains("hunter2"), "{refusal:?}");
        }
    }
}

#[test]
fn a_site_migrates_there_and_back_and_a_second_folder_follows() {
    let Some(postgres) = Postgres::shared() else { return };
    let (home, url) = (Home::new(), postgres.url(&postgres.new_database()));
    home.run("init one").ok();
    enrol_pump(&home, "one");
    let before = keys(&home, "one");
    assert!(
        home.run(&format!("--site one registry migrate {url}")).ok().stdout.contains("Moved 1 tag")
    );
    home.run(&format!("--site one registry migrate {url}")).fails_with("already");
    assert_eq!(keys(&home, "one"), before);
    let configuration = fs::read_to_string(home.path("one/site.toml")).unwrap();
    assert!(configuration.starts_with("# A tagvouch site.") && configuration.contains(&url));

    join(&home, "one", "two");
    home.run("--site one registry migrate tags.csv --yes").fails_with("never overwritten");
    home.run("--site one registry migrate one/registry.db").ok();
    home.run("--site two registry list").fails_with("has moved to");
    home.run("--site two registry migrate elsewhere.db").fails_with("has moved to");
    home.run("--site two registry migrate one/registry.db").ok();
    assert_eq!([keys(&home, "one"), keys(&home, "two")], [before.clone(), before]);
}

#[test]
fn a_backup_restores_after_a_rotation_and_on_a_new_machine() {
    let home = Home::new();
    home.run("init site").ok();
    enrol_pump(&home, "site");
    let before = keys(&home, "site");
    home.run("--site site registry backup monday.db").ok();
    home.run("--site site registry backup monday.db").fails_with("never overwritten");
    assert!(home.run("--site site registry rotate-key").ok().stdout.contains("site.key.old-1"));
    assert_eq!(keys(&home, "site"), before);

    home.run(&format!("--site site registry revoke {PUMP}")).ok();
    home.run("--site site registry restore tags.csv --yes").fails_with("not a tagvouch registry");
    home.run("--site site registry restore monday.db --yes").fails_with("--key");
    let restore = "registry restore monday.db --key site/site.key.old-1";
    home.run(&format!("--site site {restore}")).fails_with("--yes");
    assert!(
        home.run(&format!("--site site {restore} --yes"))
            .ok()
            .stdout
            .contains("still revoked: 1 tag")
    );
    assert_eq!(home.run("--site site registry list --json").distinct("status"), ["revoked"]);

    home.run("init new").ok();
    fs::remove_file(home.path("new/registry.db")).unwrap();
    assert!(home.run(&format!("--site new {restore}")).ok().stderr.contains("is undone"));
    assert_eq!(keys(&home, "new"), before);
}

#[test]
fn a_passphrase_guards_the_site_key_through_a_rotation() {
    let home = Home::new();
    home.run("init site").ok();
    enrol_pump(&home, "site");
    let before = keys(&home, "site");
    let with = |passphrase: &str, command: &str| {
        let mut command = home.command(&format!("--site site registry {command}"));
        Process::start(command.env("TAGVOUCH_SITE_PASSPHRASE", passphrase)).wait()
    };
    home.write("phrase", "\u{FEFF}öpen sesame\r\n");
    home.run("--site site registry passphrase --new-file phrase").ok();
    with("öpen sesame", "rotate-key").ok();
    home.run("--site site registry list").fails_with("TAGVOUCH_SITE_PASSPHRASE");
    with("open sesame", "list").fails_with("does not open");
    with("öpen sesame", "passphrase --remove").ok();
    assert_eq!(keys(&home, "site"), before);
}

#[test]
fn the_sample_site_of_format_1_still_opens() {
    let (home, sample) =
        (Home::new(), tagvouch_testkit::workspace().join("crates/site/tests/format-1"));
    for file in fs::read_dir(&sample).unwrap().flatten() {
        fs::copy(file.path(), home.path("").join(file.file_name())).unwrap();
    }
    let on_sqlite = keys(&home, ".");
    assert!(on_sqlite.contains("87342DA63E987EA33650C9B39800908A"));

    let Some(postgres) = Postgres::shared() else { return };
    let database = postgres.new_database();
    postgres.sql(&database, &fs::read_to_string(sample.join("registry.sql")).unwrap());
    let configuration = fs::read_to_string(sample.join("site-on-postgres.toml")).unwrap();
    home.write(
        "site.toml",
        configuration.replace("5432/tags", &format!("{}/{database}", postgres.port())),
    );
    home.write("password", Postgres::PASSWORD);
    fs::copy(postgres.ca(), home.path("ca.pem")).unwrap();
    assert_eq!(keys(&home, "."), on_sqlite);
}
