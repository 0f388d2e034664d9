//! A secret that stands where its file's name belongs is never shown.

use crate::card::TAP;
use crate::support::{Home, PUMP};

const SECRET: &str = "31415926";

#[track_caller]
fn refuses(home: &Home, arguments: &str, name: &str) {
    let outcome = home.run(arguments);
    let is_explained = outcome.stderr.contains(name) && outcome.stderr.contains("takes a path");
    assert!(matches!(outcome.status, Some(1 | 2)) && is_explained, "{outcome:#?}");
    assert!(!(outcome.stdout + &outcome.stderr).contains(SECRET), "{arguments}");
}

#[test]
fn no_flag_repeats_one() {
    let home = Home::with_site();
    home.run("card new card.bin").ok();
    let (tag, card) = (format!("virtual: --epc {PUMP}"), "--reader virtual:card.bin");
    for (command, flag) in [
        ("console --listen 127.0.0.1:0", "--token-file"),
        ("console --listen 127.0.0.1:0 --web-cert a.pem", "--web-key"),
        ("console --listen 127.0.0.1:0 --cert a.pem", "--key"),
        ("inventory llrps://127.0.0.1:1 --cert a.pem", "--key"),
        ("emulate --listen llrps://127.0.0.1:0 --cert a.pem", "--key"),
        (&format!("tag read {tag}"), "--password-file"),
        (&format!("tag kill {tag} --yes"), "--kill-password-file"),
        ("cert issue client app", "--password-file"),
        ("cert export reader", "--password-file"),
        ("cert export reader", "--key"),
        ("registry passphrase", "--new-file"),
        ("registry restore monday.db", "--key"),
        ("registry migrate postgres://user@127.0.0.1:1/tags", "--password-file"),
        (&format!("card get name {card}"), "--passphrase-file"),
        (&format!("card read {card}"), "--key-file"),
        (&format!("card info {card}"), "--sector-keys"),
        (&format!("card rekey {card}"), "--to"),
        (&format!("card sun {TAP}"), "--meta-key-file"),
        (&format!("card sun {TAP}"), "--file-key-file"),
    ] {
        refuses(&home, &format!("{command} {flag} {SECRET}"), flag);
    }
}

#[test]
fn no_setting_of_a_site_repeats_one() {
    let home = Home::new();
    home.run("init site").ok();
    home.write("new.txt", "correct horse battery");
    home.run("--site site registry passphrase --new-file new.txt").ok();
    for (settings, name) in [
        (format!("site_key = '{SECRET}'"), "site_key"),
        (format!("site_key = 'site.key'\npassphrase_file = '{SECRET}'"), "passphrase_file"),
    ] {
        home.write(
            "site/site.toml",
            format!("version = 1\n{settings}\n[registry]\nfile = 'registry.db'"),
        );
        refuses(&home, "--site site registry list", name);
    }
}
