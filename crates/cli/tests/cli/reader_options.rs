//! One list of reader options serves every front end.

use tagvouch_gateway::{Group, OPTIONS};

use crate::support::{Home, eventually};

const PUMP: &str = "3066C4409047E140075BCD15";

#[test]
fn each_front_offers_every_option_that_bears_on_it() {
    let home = Home::with_site();
    let help = |command: &str| home.run(&format!("{command} --help")).ok().stdout;
    let [verify, console, inventory] = ["verify", "console", "inventory"].map(help);
    home.write("typo.toml", "[[reader]]\naddress = 'virtual:'\ntypo = 1");
    let keys = home.run("serve --check typo.toml").fails_with("unknown field").stderr;
    let python = tagvouch_testkit::workspace().join("docs/reference/python.md");
    let python = std::fs::read_to_string(python).unwrap();
    for option in OPTIONS {
        let flag = format!("--{} <", option.name.replace('_', "-"));
        assert!(verify.contains(&flag) && console.contains(&flag), "{flag}");
        assert_eq!(inventory.contains(&flag), option.group != Group::Verifying, "{flag}");
        assert!(keys.contains(option.name) && python.contains(option.name), "{flag}");
    }
}

#[test]
fn the_console_heeds_a_filter() {
    let home = Home::with_site();
    home.run("enroll virtual:").ok();
    let console = home.spawn(&format!("console virtual: --listen 127.0.0.1:0 --filter {PUMP}"));
    eventually(|| home.run(&format!("history {PUMP} --json")).stdout.contains("genuine"));
    console.interrupt().ok();
    assert_eq!(home.run("history 3066C4409047E24000007A69 --json").stdout, "");
}

#[test]
fn a_bad_argument_exits_with_2_whoever_judged_it() {
    let home = Home::with_site();
    for (arguments, cause) in [
        ("verify virtual: --session 4", "0, 1, 2 or 3"),
        ("console virtual: --retries many", "whole number"),
        ("inventory virtual: --channel 1", "needs --power"),
        ("inventory virtual: --antennas 9 -d 1s", "antenna"),
        ("verify virtual: --sink gopher://host", "sink"),
        (&format!("tag write virtual: --epc {PUMP} --bank epc --data 0000"), "set-epc"),
    ] {
        home.run(arguments).is_bad_usage(cause);
    }
}
