use std::os::unix::fs::PermissionsExt;

use crate::support::{Home, PUMP};

const KEY: &str = "00112233445566778899AABBCCDDEEFF";

fn mode(home: &Home, name: &str) -> u32 {
    home.path(name).metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn init_keeps_its_secrets_private_and_never_replaces_them() {
    let home = Home::new();
    home.run("init site").ok();
    for secret in
        ["site.key", "registry.db", "certs/ca.key", "certs/client.key", "certs/reader.key"]
    {
        assert_eq!(mode(&home, &format!("site/{secret}")), 0o600, "{secret}");
    }
    let key = std::fs::read(home.path("site/site.key")).unwrap();
    home.run("init site").fails_with("exists already");
    assert_eq!(std::fs::read(home.path("site/site.key")).unwrap(), key);

    home.run("init other --reader-host bad..host").is_bad_usage("bad..host");
    home.run("init other").ok();
}

#[test]
fn a_site_comes_from_the_flag_the_environment_or_the_default() {
    let home = Home::new();
    home.run("registry list").fails_with("tagvouch init");
    home.run("init site").ok();
    home.run("registry list --site site").ok();
    assert!(home.command("registry list").env("TAGVOUCH_SITE", "site").status().unwrap().success());
    home.run("init").ok();
    home.run("registry list").ok();
}

#[test]
fn the_site_key_may_move_and_the_configuration_is_checked() {
    let home = Home::new();
    home.run("init site").ok();
    std::fs::rename(home.path("site/site.key"), home.path("elsewhere.key")).unwrap();
    home.run("--site site registry list").fails_with("site.key");
    home.write("site/site.toml", "\u{FEFF}version = 1\r\nsite_key = '../elsewhere.key'\r\n");
    home.run("--site site registry list").ok();
    home.write("site/site.toml", "version = 1\nsite_key = 'x'\nsitekey = 'y'");
    home.run("--site site registry list").fails_with("line 3: unknown field `sitekey`");
    home.write("site/site.toml", "version = 2\nnew = true");
    home.run("--site site registry list").fails_with("has version 2");
}

#[test]
fn tags_go_in_and_come_out_and_keys_only_when_asked_for() {
    let home = Home::with_site();
    home.write(
        "tags.csv",
        format!("\u{FEFF}Label;EPC;Key\r\n=cmd\x1b[2J;{};{KEY}\r\n", PUMP.to_lowercase())
            .replace('\x1b', "\u{202E}"),
    );
    assert!(home.run("enroll tags.csv").ok().stdout.starts_with("Enrolled 1 new tag"));
    let listed = home.run("registry list --json").ok();
    assert_eq!(
        (&listed.json()[0]["epc"], &listed.json()[0]["scheme"]),
        (&PUMP.into(), &"aes-tam1".into())
    );
    let exported = home.run("registry export").ok().stdout;
    assert!(exported.contains(",'=cmd"), "{exported}");
    assert!(!home.run("registry list").ok().stdout.contains('\u{202E}'));
    assert!(![listed.stdout, exported].concat().contains(KEY));

    home.run("registry export --keys keys.csv").ok();
    assert_eq!(mode(&home, "keys.csv"), 0o600);
    assert!(std::fs::read_to_string(home.path("keys.csv")).unwrap().contains(KEY));
    home.run("registry export --keys keys.csv").fails_with("keys.csv");

    home.run(&format!("registry revoke {PUMP}")).ok();
    assert_eq!(home.run("registry list --json").ok().distinct("status"), ["revoked"]);
    home.run("registry revoke ABCD").fails_with("ABCD");
}

#[test]
fn one_bad_row_stops_the_whole_import_and_each_is_named() {
    let home = Home::with_site();
    home.write("tags.csv", format!("epc,scheme\n{PUMP},\n3.03E+23,\nABCD,rot13\n"));
    let refused = home.run("enroll tags.csv").fails_with("spreadsheet");
    assert!(refused.stderr.contains("line 3") && refused.stderr.contains("line 4"), "{refused:?}");
    assert_eq!(home.run("registry list").ok().stdout, "");
}
