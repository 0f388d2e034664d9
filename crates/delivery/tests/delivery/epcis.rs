//! What EPCIS documents say, to a consumer that reads our fields and to one that does not.

use std::fs;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};
use tagvouch_model::Verification;
use tagvouch_testkit::brokers::Web;

use crate::support::*;

const URN: &str = "urn:epc:id:sgtin:95060001343.05.";

/// The events as a sink with these keys writes them, checked against GS1's schema and our own.
async fn written(keys: &str, events: &[Verification]) -> Vec<Value> {
    let bench = Bench::new();
    bench.deliver(&[&format!("epcis:out#batch=4&{keys}")], events).await;
    let documents = files(&bench.path("out"), "");
    let list = |path| {
        let document: Value = fs::read_to_string(path).unwrap().parse().unwrap();
        assert_eq!(document["creationDate"].as_str().unwrap().len(), 24);
        document["epcisBody"]["eventList"].as_array().unwrap().clone()
    };
    let all: Vec<_> = documents.iter().flat_map(list).collect();
    let ids = all.iter().map(|it| u128::from(number(it["eventID"].as_str().unwrap())));
    assert!(ids.eq(events.iter().map(|event| event.id.as_u128())));

    let Some(web) = Web::start() else { return all };
    if let Some(schema) = tagvouch_testkit::corpus("gen2/gs1-epcis/EPCIS-JSON-Schema.json") {
        web.validate(&schema, &documents);
    }
    let ours = include_str!("../../../../packaging/epcis-extension.schema.json");
    let mut ours: Value = ours.parse().unwrap();
    ours["additionalProperties"] = false.into();
    let save = |name, value: Value| fs::write(bench.path(name), value.to_string()).unwrap();
    save("schema", json!({"type": "array", "items": ours}));
    save("fields", all.iter().map(extension_fields).collect());
    web.validate(&bench.path("schema"), &[bench.path("fields")]);
    all
}

/// Our fields, without their prefix.
fn extension_fields(event: &Value) -> Value {
    let fields = event.as_object().unwrap().iter();
    fields.filter_map(|(name, it)| Some((name.strip_prefix("tagvouch:")?, it.clone()))).collect()
}

/// One of each verdict, then a genuine one that is simulated.
fn every_kind() -> Vec<Verification> {
    let mut events = events(0..7);
    events[6].simulated = true;
    events
}

#[tokio::test]
async fn only_a_genuine_tag_at_a_real_reader_is_an_observation_of_its_object() {
    let all = written("", &every_kind()).await;
    assert_eq!(all[0]["epcList"], json!([format!("{URN}0")]));
    for (event, serial) in all.iter().zip(0..) {
        assert_eq!(event["tagvouch:epc"], format!("{URN}{serial}"));
        assert_eq!(event.get("tagvouch:simulated"), (serial == 6).then_some(&json!(true)));
        let mut standard = event.as_object().unwrap().clone();
        standard.retain(|name, _| !name.starts_with("tagvouch:"));
        assert_eq!(Value::from(standard).to_string().contains("95060001343"), serial == 0);
    }
    let id = "00000000-0000-0000-0000-00000000000";
    assert_eq!(all[2]["tagvouch:verdict"], "counterfeit");
    assert_eq!(all[2]["epcList"], json!([format!("urn:tagvouch:unproven:{id}2")]));
    assert_eq!(all[6]["epcList"], json!([format!("urn:tagvouch:simulated:{id}6")]));
}

#[tokio::test]
async fn digital_links_and_more_verdicts_may_be_asked_for_but_never_a_simulation() {
    let all = written("identifiers=digital-link&observe=genuine,identified", &every_kind()).await;
    let link = |serial| format!("https://id.gs1.org/01/09506000134352/21/{serial}");
    let lists: Value = all.iter().map(|event| event["epcList"].clone()).collect();
    assert_eq!(lists, json!([[link(0)], [link(1)], [], [], [], [], []]));
    assert_eq!(all[2]["tagvouch:epc"], link(2));
}

#[tokio::test]
async fn times_have_milliseconds_and_any_tag_or_reader_has_a_uri() {
    let mut events = events(0..1);
    let event = &mut events[0];
    event.tag = "E2003412".parse().unwrap();
    event.reader = "dock 2/ö".into();
    event.label = Some("Pump \"7\"".into());
    event.tid = Some(vec![0xE2, 0x80]);
    event.scheme = tagvouch_auth::scheme("aes-tam1");
    event.time = UNIX_EPOCH + Duration::from_micros(1_999_999);
    let keys = "biz_step=receiving&read_point=https://example.com/doors/{reader}";
    let all = written(keys, &events).await;
    assert_eq!(all[0]["eventTime"], "1970-01-01T00:00:01.999Z");
    assert_eq!(all[0]["epcList"], json!(["urn:epc:raw:32.xE2003412"]));
    assert_eq!(all[0]["readPoint"]["id"], "https://example.com/doors/dock%202%2F%C3%B6");
}
