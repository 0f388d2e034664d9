//! Shipments and portals, from the shipping notice to the lamp and the report.

use std::fs;

use serde_json::{Value, json};
use tagvouch_testkit::postgres::Postgres;
use tagvouch_testkit::wiretap::Wiretap;

use crate::promises::keep_fields_of;
use crate::support::{Emulator, Home, Process, eventually};

const FOREIGN: &str = "[[tag]]\nepc = '3034F4E4E40AD9C000000001'\ncount = 20\n";
const PORTAL: &str = "[[portal]]\nname = 'door'\nreaders = ['left']\ngreen = 1\nred = 2\n";

fn epc(serial: u32) -> String {
    format!("3034257BF7194E40{serial:08X}")
}

fn parts(first: u32, count: u32, more: &str) -> String {
    format!("[[tag]]\nepc = '{}'\ncount = {count}\nscheme = 'aes-tam1'\n{more}\n", epc(first))
}

fn scenario(tags: &[String]) -> String {
    format!("[reader]\npersonality = 'fx'\nantennas = [1]\n{FOREIGN}{}", tags.concat())
}

/// Parts 1 to 12 are enrolled. `asn.csv` has 1 to 5 on pallet P1, and 6 to 10 on P2.
fn site(init: &str) -> Home {
    let home = Home::new();
    home.run(&format!("init {init}")).ok();
    let rows = |last: u32, row: fn(u32) -> String| (1..=last).map(row).collect::<String>();
    home.write("tags.csv", format!("epc\n{}", rows(12, |n| epc(n) + "\n")));
    let row = |n| format!("{},Part {n},ASN-1,P{}\n", epc(n), n.div_ceil(5));
    home.write("asn.csv", format!("epc,label,shipment,pallet\n{}", rows(10, row)));
    home.run("enroll tags.csv").ok();
    home
}

fn serve(home: &Home, address: &str, more: &str) -> Process {
    let sink = "[[sink]]\nurl = 'passes.jsonl'\nevents = 'passes'\n";
    home.write(
        "serve.toml",
        format!("[[reader]]\nname = 'left'\naddress = '{address}'\n{sink}{more}"),
    );
    let mut process = home.spawn("serve serve.toml");
    process.stderr.until("reading");
    process
}

fn passes(home: &Home, count: usize) -> Vec<Value> {
    let read = || fs::read_to_string(home.path("passes.jsonl")).unwrap_or_default();
    eventually(|| read().matches('\n').count() >= count);
    read().lines().take(count).map(|line| line.parse().unwrap()).collect()
}

fn report(home: &Home) -> Value {
    home.run("shipment report ASN-1 --json").ok().json().remove(0)
}

fn until_genuine(home: &Home, count: usize) {
    eventually(|| report(home)["genuine"].as_array().unwrap().len() == count);
}

fn field(home: &Home, tags: &[String]) -> Emulator {
    home.emulate_text(&scenario(tags))
}

#[test]
fn a_report_counts_each_item_once_over_all_readers() {
    let home = site("");
    home.run(&format!("registry revoke {}", epc(7))).ok();
    let faults = [parts(8, 1, "behaviour = 'wrong-key'"), parts(9, 1, "lost_answers = 1.0")];
    home.write("short.toml", scenario(&[parts(1, 7, ""), faults.concat(), parts(11, 1, "")]));
    let run =
        "verify virtual:short.toml virtual:short.toml --duration 4s --expect asn.csv --strict";
    let forms = "--report out.json --report out.csv --report out.html --report out.txt";
    let outcome = home.run(&format!("{run} {forms}"));
    let summary = "6 of 10 items passed; 1 counterfeit, 1 revoked, 1 unproven, 1 missing, 1 extra";
    assert!(outcome.status == Some(3) && outcome.stderr.contains(summary), "{outcome:#?}");

    let read = |name| fs::read_to_string(home.path(name)).unwrap();
    let json: Value = read("out.json").parse().unwrap();
    assert_eq!(json["genuine"], json!(Vec::from_iter((1..=6).map(epc))));
    let named =
        [("revoked", 7), ("counterfeit", 8), ("unproven", 9), ("missing", 10), ("extra", 11)];
    for (outcome, serial) in named {
        assert_eq!(json[outcome], json!([epc(serial)]), "{outcome}");
        assert!(read("out.csv").contains(&format!("\n{},{outcome},", epc(serial))));
        assert!(read("out.html").contains(&format!("<td>{outcome}<td><code>{}", epc(serial))));
    }
    assert_eq!((&json["passed"], &json["simulated"]), (&json!(false), &json!(true)));
    assert_eq!(read("out.csv").lines().count(), 12);
    assert!(read("out.txt").contains(&format!("missing       {}  Part 10", epc(10))));
    keep_fields_of("json-shipment-report", [("verify --report", vec![json])]);
}

#[test]
fn a_whole_shipment_passes_among_foreign_tags_unless_a_reader_failed() {
    let home = site("");
    home.write("whole.toml", scenario(&[parts(1, 10, "")]));
    let run = "verify virtual:whole.toml --duration 3s --expect asn.csv --strict --report";
    let passed = || fs::read_to_string(home.path("out")).unwrap().starts_with("{\"passed\":true");
    home.run(&format!("{run} out")).ok();
    assert!(passed());
    let deaf = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    home.run(&format!("{run} out llrp://{deaf}"))
        .fails_with("10 of 10 items passed; the run failed");
    assert!(!passed());
    home.run(&format!("{run} asn.csv")).is_bad_usage("would replace the shipping notice");
    home.run(&format!("{run} no/such/folder")).fails_with("cannot write no/such/folder");
}

#[test]
fn a_run_that_is_stopped_before_its_duration_does_not_pass() {
    let home = site("");
    home.write("whole.toml", scenario(&[parts(1, 10, "")]));
    let stopped = |more| {
        let line = format!("verify virtual:whole.toml --expect asn.csv --strict --json {more}");
        let mut run = home.spawn(&line);
        (0..10).for_each(|_| drop(run.stdout.until("\"genuine\"")));
        run.interrupt()
    };
    stopped("").ok();
    let early = stopped("--duration 5m");
    assert_eq!(early.status, Some(3));
    assert!(early.stderr.contains("10 of 10 items passed; the run was stopped before its end"));
}

#[test]
fn each_pass_has_one_event_and_one_lamp() {
    let visit = |from: u32| format!("arrive = '{from}s'\ndepart = '{}s'", from + 2);
    let edge = |state, at: u32| format!("[[gpi]]\nport = 1\nstate = '{state}'\nat = '{at}s'\n");
    for eye in ["", "eye = 1\n"] {
        let home = site("");
        home.run("shipment add ASN-1 asn.csv").ok();
        let clone = parts(9, 1, &format!("behaviour = 'wrong-key'\n{}", visit(8)));
        let beam = [edge("high", 3), edge("low", 5), edge("high", 8), edge("low", 10)].concat();
        let reader = field(&home, &[parts(1, 5, &visit(3)), parts(6, 3, &visit(8)), clone, beam]);
        let tap = Wiretap::start(&reader.address);
        let verdicts = "[[sink]]\nurl = 'verdicts.jsonl'\n";
        let service =
            serve(&home, &tap.address, &format!("{PORTAL}{eye}lamp_time = '1m'\n{verdicts}"));

        let [first, second] = <[Value; 2]>::try_from(passes(&home, 2)).unwrap();
        assert_eq!(
            (&first["result"], &first["pallet"]),
            (&json!("passed"), &json!("P1")),
            "{first}"
        );
        assert_eq!(second["reason"], "1 counterfeit, 1 missing");
        assert_eq!(second["labels"], json!({epc(9): "Part 9", epc(10): "Part 10"}));
        assert_eq!(tap.lamps(), "+1 -1 +2");
        service.signal("TERM");
        service.wait().ok();
        assert_eq!(tap.lamps(), "+1 -1 +2 -2");
        assert_eq!(fs::read_to_string(home.path("passes.jsonl")).unwrap().lines().count(), 2);
        assert!(!fs::read_to_string(home.path("verdicts.jsonl")).unwrap().contains("portal"));
        assert_eq!(report(&home)["summary"], "8 of 10 items passed; 1 counterfeit, 1 missing");
        assert_eq!(home.run("shipment report ASN-1 --strict").status, Some(3));
        let lists = home.run("shipment list --json").json();
        keep_fields_of("json-dock", [("pass", vec![first]), ("shipment list", lists)]);
    }
}

#[test]
fn green_does_not_come_back_after_a_lost_link() {
    let home = site("");
    home.run("shipment add ASN-1 asn.csv").ok();
    let reader =
        field(&home, &[parts(1, 5, "arrive = '3s'\ndepart = '5s'"), parts(6, 5, "arrive = '10s'")]);
    let tap = Wiretap::start(&reader.address);
    let _service =
        serve(&home, &tap.address, &format!("{PORTAL}lamp_time = '1m'\nlongest = '4s'\n"));
    eventually(|| tap.lamps() == "+1");
    tap.cut();
    eventually(|| tap.lamps() == "+1 -1");
    until_genuine(&home, 10);
    tap.cut();
    assert_eq!(passes(&home, 2)[1]["reason"], "the reader left was not reading");
    eventually(|| tap.lamps() == "+1 -1 +2");
}

#[test]
fn an_open_shipment_survives_kill_9_in_the_middle_of_a_pass() {
    let home = site("");
    home.run("shipment add ASN-1 asn.csv").ok();
    for (first, genuine) in [(1, 5), (6, 10)] {
        let reader = field(&home, &[parts(first, 5, "")]);
        let service = serve(&home, &reader.address, PORTAL);
        until_genuine(&home, genuine);
        service.signal("KILL");
        service.wait();
    }
    home.run("shipment report ASN-1 --strict").ok();
    assert_eq!(
        home.run("shipment close ASN-1").ok().stdout,
        "Closed ASN-1: 10 of 10 items passed.\n"
    );
    home.run("shipment add ASN-1 asn.csv --replace").fails_with("is closed");
}

#[test]
fn gateways_on_postgresql_share_a_shipment_even_without_portals() {
    let Some(postgres) = Postgres::shared() else { return };
    let one = site(&format!("--registry {}", postgres.url(&postgres.new_database())));
    let other = Home::new();
    let mut copy = one.program("cp");
    assert!(copy.args(["-R", "tagvouch"]).arg(other.path("")).status().unwrap().success());
    one.run("shipment add ASN-1 asn.csv").ok();
    let readers = [field(&one, &[parts(1, 5, "")]), field(&other, &[parts(6, 6, "")])];
    let _services = [serve(&one, &readers[0].address, ""), serve(&other, &readers[1].address, "")];
    eventually(|| report(&other)["summary"] == "10 of 10 items passed; 1 extra");
    assert_eq!(report(&one)["extra"], json!([epc(11)]));
}

#[test]
fn a_simulated_pass_says_so_and_leaves_the_shipment_alone() {
    let home = site("");
    home.run("shipment add ASN-1 asn.csv").ok();
    home.write("trial.toml", scenario(&[parts(1, 5, "arrive = '1s'\ndepart = '3s'")]));
    let service = serve(&home, "virtual:trial.toml", PORTAL);
    let pass = passes(&home, 1).remove(0);
    assert_eq!((&pass["result"], &pass["simulated"]), (&json!("passed"), &json!(true)));
    service.interrupt().ok();
    assert_eq!(report(&home)["summary"], "0 of 10 items passed; 10 missing");
}

#[test]
fn the_history_answers_by_verdict_reader_and_time() {
    let home = site("");
    home.write("field.toml", scenario(&[parts(1, 2, ""), parts(3, 2, "behaviour = 'wrong-key'")]));
    let _service = serve(&home, "virtual:field.toml", "");
    let count = |filter: &str| home.run(&format!("history {filter} --json")).ok().json().len();
    eventually(|| count("--verdict counterfeit,genuine") == 4);
    assert_eq!(home.run("history --verdict Counterfeit --json").distinct("epc"), [epc(3), epc(4)]);
    assert_eq!(count("--verdict genuine --reader left --since 1h --until 2999-01-01"), 2);
    assert_eq!([count("--reader right"), count("--until 1h"), count("--since 2999-01-01")], [0; 3]);
    assert!(home.run("history --limit 3").ok().stderr.contains("there are more than these 3"));
    home.run("history --since Tuesday").is_bad_usage("is not a duration, a date or a time");
}

#[test]
fn the_audit_trail_says_who_did_what_and_why() {
    let home = site("");
    let token = home.run("token add wall --role viewer").ok().stdout;
    for command in [
        &format!("registry revoke {} {} --reason stolen", epc(1), epc(2)),
        &format!("registry reinstate {}", epc(2)),
        "registry export --keys keys.csv",
        "registry backup backup.db",
        "token revoke wall",
        "registry restore backup.db --yes",
        "registry rotate-key",
        "lattice key rotate ring-lwe",
        "cert issue reader dock-1",
        "cert renew dock-1",
        "cert revoke dock-1 --yes --reason =lost",
    ] {
        home.run(command).ok();
    }
    home.run("registry revoke 3000").fails_with("not enrolled");
    let entries = home.run("audit --json").ok().json();
    let actions = Vec::from_iter(entries.iter().map(|entry| entry["action"].as_str().unwrap()));
    let expected = "enroll token-add revoke revoke reinstate export-keys token-revoke restore \
        rotate-key change-key-pairs cert-issue cert-renew cert-revoke cert-revoke";
    assert_eq!(actions.join(" "), expected);
    let user = Process::start(home.program("id").arg("-un")).wait().stdout;
    assert!(entries.iter().all(|entry| entry["actor"] == user.trim() && entry["via"] == "system"));
    assert_eq!((&entries[2]["epc"], &entries[2]["reason"]), (&json!(epc(1)), &json!("stolen")));
    assert_eq!(home.run(&format!("audit {} --json", epc(2))).json().len(), 2);
    assert!(home.run("audit --csv").stdout.ends_with(",'=lost\n"));
    assert_eq!(home.run("token list --json").ok().stdout, "");

    let stored = fs::read(home.path("backup.db")).unwrap();
    assert!(
        token.lines().count() == 1 && !String::from_utf8_lossy(&stored).contains(&token[9..40])
    );
    assert!(
        !home
            .run(&format!("token revoke {token}"))
            .fails_with("no token")
            .stderr
            .contains(token.trim())
    );
    home.run("token add wall --role operator").ok();
    home.run("token add WALL --role viewer").fails_with("already");
    let tokens = home.run("token list --json").json();
    keep_fields_of("json-audit", [("audit", entries), ("token list", tokens)]);
}
