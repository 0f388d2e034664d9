//! One identity in two places.

use std::fs;

use serde_json::{Value, json};
use tagvouch_testkit::postgres::Postgres;
use tagvouch_testkit::wiretap::Wiretap;

use crate::promises::keep_fields_of;
use crate::support::{Home, Process, eventually, free_port};

/// The same EPC and TID at every reader: a full copy.
const COPIED: &str = "[[tag]]\nepc = 'AA01'\nchip = 'm730'\ntid = 'E28011912000000000000001'\n";

fn site(init: &str) -> Home {
    let home = Home::new();
    home.run(&format!("init {init}")).ok();
    home.write("tags.csv", "epc,scheme,tid,label\nAA01,tid,E28011912000000000000001,Pump\n");
    home.run("enroll tags.csv").ok();
    home
}

fn reader(place: &str, address: &str) -> String {
    format!("[[reader]]\nname = '{place}-door'\nplace = '{place}'\naddress = '{address}'\n")
}

fn serve(home: &Home, least: &str, more: &str) -> Process {
    let travel = format!("[[travel]]\nbetween = ['oslo', 'rome']\nleast = '{least}'\n");
    home.write("serve.toml", format!("{travel}[[sink]]\nurl = 'events.jsonl'\n{more}"));
    home.spawn("serve serve.toml")
}

fn events(home: &Home, verdict: &str) -> Vec<Value> {
    let text = fs::read_to_string(home.path("events.jsonl")).unwrap_or_default();
    let events = text.lines().filter_map(|line| line.parse::<Value>().ok());
    events.filter(|event| event["verdict"] == verdict).collect()
}

#[test]
fn an_impossible_journey_raises_an_alarm_that_names_both_and_condemns_neither() {
    let (home, port) = (site(""), free_port());
    let (oslo, rome) =
        (home.emulate_text(COPIED), home.emulate_text(&format!("{COPIED}arrive = 3")));
    let tap = Wiretap::start(&rome.address);
    let rule = "[[rule]]\ngpo = 2\ntwo_places = true\nduration = '1m'\n";
    let monitoring = format!("[monitoring]\nlisten = '127.0.0.1:{port}'\n");
    let readers = reader("oslo", &oslo.address) + &reader("rome", &tap.address);
    let service = serve(&home, "4h", &format!("{readers}{rule}{monitoring}"));
    eventually(|| tap.lamps() == "+2" && !events(&home, "inconclusive").is_empty());
    let url = format!("http://127.0.0.1:{port}/metrics");
    let metrics = Process::start(home.program("curl").args(["-s", "--noproxy", "*", &url])).wait();
    let metric = r#"tagvouch_two_places_alarms_total{place="rome",other_place="oslo"} 1"#;
    assert!(metrics.stdout.contains(metric), "{metrics:?}");
    service.interrupt().ok();

    let [alarm] = <[Value; 1]>::try_from(events(&home, "inconclusive")).unwrap();
    let places = &alarm["two_places"];
    assert_eq!(
        json!([alarm["label"], alarm["reader"], places["other_place"], places["other_reader"]]),
        json!(["Pump", "rome-door", "oslo", "oslo-door"])
    );
    assert_eq!([events(&home, "identified").len(), events(&home, "counterfeit").len()], [2, 0]);
    assert_eq!(home.run("history AA01 --limit 1 --json").json()[0], alarm);
    keep_fields_of("json-two-places", [("alarm", vec![alarm])]);
}

#[test]
fn a_possible_journey_and_a_known_counterfeit_raise_none() {
    let home = site("");
    let oslo = home.emulate_text(&format!("{COPIED}depart = 3"));
    let fake = COPIED.replace("0001'", "0BAD'");
    let rome = home.emulate_text(&format!("{COPIED}arrive = 6\n{fake}depart = 3"));
    let service =
        serve(&home, "1s", &(reader("oslo", &oslo.address) + &reader("rome", &rome.address)));
    eventually(|| events(&home, "identified").len() == 2);
    service.interrupt().ok();
    assert_eq!([events(&home, "counterfeit").len(), events(&home, "inconclusive").len()], [1, 0]);
}

#[test]
fn a_sighting_outlives_a_restart() {
    let home = site("");
    let tags = home.emulate_text(COPIED);
    for (place, verdict) in [("oslo", "identified"), ("rome", "inconclusive")] {
        let service = serve(&home, "4h", &reader(place, &tags.address));
        eventually(|| !events(&home, verdict).is_empty());
        service.interrupt().ok();
    }
}

#[test]
fn gateways_on_postgresql_catch_it_between_them() {
    let Some(postgres) = Postgres::shared() else { return };
    let one = site(&format!("--registry {}", postgres.url(&postgres.new_database())));
    let other = Home::new();
    let mut copy = one.program("cp");
    assert!(copy.args(["-R", "tagvouch"]).arg(other.path("")).status().unwrap().success());
    let (oslo, rome) = (one.emulate_text(COPIED), other.emulate_text(COPIED));
    let _first = serve(&one, "4h", &reader("oslo", &oslo.address));
    let _second = serve(&other, "4h", &reader("rome", &rome.address));
    eventually(|| [&one, &other].iter().any(|home| !events(home, "inconclusive").is_empty()));
}

#[test]
fn a_place_that_no_way_leads_to_is_an_error() {
    let home = site("");
    let misspelt = serve(&home, "4h", &reader("olso", "virtual:")).wait();
    assert!(misspelt.status != Some(0) && misspelt.stderr.contains("olso"), "{misspelt:?}");
}
