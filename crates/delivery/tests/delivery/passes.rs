//! A portal's events, in each kind of sink that asks for them.

use std::fs;

use serde_json::{Value, json};
use tagvouch_delivery::SinkConfig;
use tagvouch_model::Pass;
use tagvouch_testkit::brokers::{Mosquitto, Web};
use tagvouch_testkit::postgres::Postgres;

use crate::support::*;

const SSCC: &str = "urn:epc:id:sscc:0614141.1234567890";

/// A pallet of two, of which the second is a clone.
pub(crate) fn pass(number: u128, pallet: &str) -> Pass {
    let pass = json!({
        "id": tagvouch_model::Uuid::from_u128(number), "time": "2026-12-29T10:00:03Z", "portal": "door 1",
        "began": "2026-12-29T10:00:00Z", "result": "failed", "reason": "1 counterfeit", "shipment": "=ASN",
        "pallet": pallet, "listed": 2, "counts": {"genuine": 1, "counterfeit": 1}, "labels": {},
        "epcs": {"genuine": [epc(1).to_string()], "counterfeit": [epc(2).to_string()]},
    });
    serde_json::from_value(pass).unwrap()
}

async fn deliver(bench: &Bench, urls: &[&str], passes: &[Pass]) {
    let delivery = bench.open(urls);
    for pass in passes {
        delivery.submit(events(0..6)).await;
        delivery.submit_pass(pass).await;
    }
    assert_eq!(finish(&delivery).await.losses(), [""; 0]);
}

#[tokio::test]
async fn a_sink_gets_verdicts_or_passes_and_never_both() {
    let (bench, pass) = (Bench::new(), pass(99, "P1"));
    let urls = ["verdicts.jsonl", "passes.jsonl#events=passes", "passes.csv#events=passes"];
    deliver(&bench, &urls, std::slice::from_ref(&pass)).await;
    assert_eq!(numbers(&bench.read("verdicts.jsonl")), [0, 1, 2, 3, 4, 5]);
    assert_eq!(serde_json::from_str::<Pass>(&bench.read("passes.jsonl")).unwrap(), pass);
    assert!(
        bench.read("passes.csv").ends_with(",failed,1 counterfeit,'=ASN,P1,2,1,0,1,0,0,0,0,\n")
    );
    let both = "a.jsonl#events=passes&verdicts=genuine".parse::<SinkConfig>();
    assert!(both.unwrap_err().to_string().contains("not for a sink of passes"));
}

#[tokio::test]
async fn servers_take_passes() {
    let (Some(web), Some(broker), Some(postgres)) =
        (Web::start(), Mosquitto::start(""), Postgres::shared())
    else {
        return;
    };
    let (bench, database) = (Bench::new(), postgres.new_database());
    let hook =
        format!("{}/hook#events=passes&secret_file={}", web.url(), web.path("secret").display());
    let [mqtt, table] = [broker.url(), postgres.url(&database)].map(|url| url + "#events=passes");
    deliver(&bench, &[&hook, &mqtt, &table], &[pass(99, "P1")]).await;
    assert!(web.received("hook").contains(r#""portal": "door 1""#));
    assert_eq!(
        Vec::from_iter(broker.messages().into_iter().map(|it| it.0)),
        ["tagvouch/door%201/failed"]
    );
    let row = postgres
        .sql(&database, "SELECT pallet, result, epcs->'counterfeit'->>0 FROM tagvouch_passes");
    assert_eq!(row.trim(), format!("P1|failed|{}", epc(2)));
}

#[tokio::test]
async fn a_receiving_event_names_only_what_proved_itself() {
    let (bench, simulated) = (Bench::new(), Pass { simulated: true, ..pass(3, SSCC) });
    deliver(
        &bench,
        &["epcis:out#events=passes&batch=3"],
        &[pass(1, SSCC), pass(2, "P1"), simulated],
    )
    .await;
    let documents = files(&bench.path("out"), "");
    let read = |path| {
        fs::read_to_string(path).unwrap().parse::<Value>().unwrap()["epcisBody"]["eventList"].take()
    };
    let all =
        Vec::from_iter(documents.iter().flat_map(|path| read(path).as_array().unwrap().clone()));
    let urn = |serial| json!([format!("urn:epc:id:sgtin:95060001343.05.{serial}")]);
    assert_eq!((&all[0]["parentID"], &all[0]["childEPCs"]), (&json!(SSCC), &urn(1)));
    assert_eq!((&all[1]["epcList"], &all[1]["tagvouch:counterfeit"]), (&urn(1), &urn(2)));
    assert!(all[2]["epcList"][0].as_str().unwrap().starts_with("urn:tagvouch:simulated:"));
    assert!(all.iter().all(|event| event["bizStep"] == "receiving"));
    let schema = tagvouch_testkit::corpus("gen2/gs1-epcis/EPCIS-JSON-Schema.json");
    schema
        .zip(Web::start())
        .into_iter()
        .for_each(|(schema, web)| web.validate(&schema, &documents));
}
