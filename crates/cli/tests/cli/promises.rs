//! The JSON that programs read: each command's fields with their types, and the HTTP API. Also the
//! stored files that only the command opens.

use std::collections::BTreeSet;
use std::fs::File;

use serde_json::Value;
use tagvouch_testkit::{keep_promises, program, workspace};

use crate::card::{TAP, TAP_KEY, card};
use crate::support::{Home, PUMP, eventually};

/// The path and type of everything in `value`. A null promises nothing but its name.
fn fields(path: &str, value: &Value, found: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Null => return found.extend([path.into()]),
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "text",
        Value::Array(items) => {
            items.iter().for_each(|item| fields(&format!("{path}[]"), item, found));
            "a list"
        }
        Value::Object(members) => {
            members.iter().for_each(|(name, it)| fields(&format!("{path}.{name}"), it, found));
            "an object"
        }
    };
    found.insert(format!("{path} is {kind}"));
}

/// Runs each line with `--json`. Its words before a `|` name it in the snapshot.
fn keep_fields(name: &str, home: &Home, lines: &[&str]) {
    let outputs = lines.iter().map(|line| {
        let command = line.split('|').next().unwrap_or_default().trim();
        (command, home.run(&format!("{} --json", line.replace('|', ""))).ok().json())
    });
    keep_fields_of(name, outputs);
}

/// For commands whose rig is in another test, with the rows that each printed there.
pub(crate) fn keep_fields_of<'a>(
    name: &str,
    outputs: impl IntoIterator<Item = (&'a str, Vec<Value>)>,
) {
    let mut found = BTreeSet::new();
    for (command, rows) in outputs {
        assert!(!rows.is_empty(), "{command} printed nothing");
        for row in rows {
            let table =
                row["table"].as_str().map(|table| format!(" ({table})")).unwrap_or_default();
            fields(&format!("{command}{table}: "), &row, &mut found);
        }
    }
    // A field that is null in one row and typed in another needs one line, whichever came first.
    let is_typed = |line: &str| found.iter().any(|other| other.starts_with(&format!("{line} is ")));
    keep_promises(name, found.iter().filter(|line| !is_typed(line)).cloned());
}

#[test]
fn released_fields_about_readers_and_tags_stay() {
    let home = Home::with_site();
    home.run("enroll virtual:").ok();
    home.write("serve.toml", "[[reader]]\naddress = 'virtual:'\n");
    let mut service = home.spawn("serve serve.toml");
    service.stderr.until("started");
    eventually(|| home.run(&format!("history {PUMP} --json")).stdout.contains("genuine"));
    service.interrupt().ok();
    let secure = home.emulate("--listen llrps://127.0.0.1:0");
    let lines = [
        "demo",
        "enroll | virtual:costs",
        "init | other",
        "registry list",
        &format!("registry revoke | {PUMP}"),
        &format!("registry reinstate | {PUMP}"),
        "verify | virtual:costs --duration 3s --trace --cost",
        &format!("history | {PUMP}"),
        "inventory | virtual: --duration 1s --measurements",
        &format!("tag read | virtual: --epc {PUMP} --bank tid"),
        &format!("reader info | {}", secure.address),
        "reader gpio | virtual:",
        "reader doctor | virtual:",
        "cert issue | reader dock --host 127.0.0.1",
        "cert revoke | dock --yes",
        "cert show | client",
        "cert list",
        &format!("epc decode | {PUMP}"),
        "epc encode | urn:epc:tag:sgtin-96:3.0614141.812345.6789",
        "lattice key list",
        "bench link | --runs 2 --repeats 2 --rows modern",
    ];
    keep_fields("json-readers", &home, &lines);
}

#[test]
fn released_fields_about_cards_stay() {
    let home = Home::with_site();
    for arguments in ["new a.bin", "new b.bin", "enroll --label A --reader virtual:a.bin"] {
        home.run(&format!("card {arguments}")).ok();
    }
    home.write("value", "4711");
    home.write("key", TAP_KEY);
    let mut put = home.command("card put pin --reader virtual:a.bin");
    assert!(put.stdin(File::open(home.path("value")).unwrap()).output().unwrap().status.success());
    let lines = [
        "card list | --reader virtual:a.bin",
        "card verify | --reader virtual:a.bin",
        "card info | --reader virtual:a.bin",
        "card write | --text Hello --cipher none --reader virtual:b.bin",
        "card read | --block 4 --length 16 --cipher none --reader virtual:b.bin",
        "card show | a.bin",
        "card diff | a.bin b.bin",
        &format!("card sun | {TAP} --enroll --file-key-file key"),
        "bench card",
    ];
    keep_fields("json-cards", &home, &lines);
}

#[test]
fn released_fields_of_changes_to_cards_stay() {
    let home = Home::with_site();
    home.run("card new card.bin").ok();
    let outputs = [("card enroll", "enroll"), ("card put", "put pin"), ("card rm", "rm pin")]
        .map(|(name, call)| (name, card(&home, &format!("{call} --json"), b"4711").ok().json()));
    assert!(outputs.iter().all(|(_, rows)| rows.len() == 1), "{outputs:?}");
    let [blank, holding, emptied] =
        outputs.each_ref().map(|(_, rows)| rows[0]["free_bytes"].as_u64());
    assert!(holding < blank && emptied == blank && outputs[1].1[0]["bytes"] == 4, "{outputs:?}");
    keep_fields_of("json-card-changes", outputs);
}

#[test]
fn released_fields_of_the_design_tools_stay() {
    if program("yosys").and(program("avr-gcc")).is_none() {
        return;
    }
    let home = Home::new();
    home.write("tag.c", "int main(void) { return 0; }");
    home.write("tag.scr", ": INT2 1 IN 2 OUT ;");
    let lines = [
        "schemes",
        "crypto | sha256 --input 616263 --engine avr",
        "cost | --scheme tao-present80 --engine marc4",
        "cost compare | --scheme aes-tam1",
        "lattice model",
        "lattice search",
        "lattice simulate | --replies 50",
        "lattice synth | ring-lwe --logic-only",
        "mcu build | tag.c --out tag.elf",
        "mcu run | tag.elf",
        "mcu disasm | tag.elf",
        "mcu build | tag.scr",
        "mcu run | tag.scr --port 1=4 --interrupt 2",
        "mcu disasm | tag.bin",
        "bench mcu",
    ];
    keep_fields("json-design", &home, &lines);
}

/// Every leaf of the OpenAPI file but its prose. Other tests hold that file to the server.
fn leaves(path: &str, value: &Value, found: &mut Vec<String>) {
    match value {
        Value::Object(members) => {
            for (name, member) in members {
                let is_prose = ["description", "summary"].contains(&&**name) && member.is_string();
                if !is_prose {
                    leaves(&format!("{path} {name}"), member, found);
                }
            }
        }
        Value::Array(items) => {
            for item in items {
                let name = item["name"].as_str().map(|name| format!(" {name}")).unwrap_or_default();
                leaves(&format!("{path}{name}"), item, found);
            }
        }
        leaf => found.push(format!("{} = {leaf}", path.trim_start())),
    }
}

#[test]
fn released_routes_and_their_bodies_stay() {
    for (name, folder) in [("http", "console"), ("http-verifier", "service/src/verifier")] {
        let path = workspace().join("crates").join(folder).join("openapi.json");
        let (api, mut found): (Value, _) =
            (std::fs::read_to_string(path).unwrap().parse().unwrap(), Vec::new());
        for part in ["servers", "paths", "components"] {
            leaves("", &api[part], &mut found);
        }
        keep_promises(name, found);
    }
}

#[test]
fn the_first_format_of_issued_certificates_and_pins_opens() {
    let home = crate::cert::site();
    home.write("site/certs/issued.toml", include_str!("../format-1/issued.toml"));
    home.write("site/known-readers.toml", include_str!("../format-1/known-readers.toml"));
    let listed = home.run("--site site cert list --json").ok().json();
    let dock = listed.iter().find(|one| one["name"] == "dock-1").unwrap();
    assert_eq!((&dock["status"], &dock["hosts"][1]), (&"revoked".into(), &"192.0.2.10".into()));
    home.run("--site site cert forget 127.0.0.1:5099").ok();
    assert_eq!(home.run("--site site cert forget 127.0.0.1:5099").status, Some(1));
}
