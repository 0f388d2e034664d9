//! MQTT, Kafka and PostgreSQL, each read back with its own client.

use std::collections::BTreeSet;
use std::fs;

use tagvouch_model::Verification;
use tagvouch_testkit::brokers::{Kafka, Mosquitto, PASSWORD};
use tagvouch_testkit::postgres::Postgres;

use crate::support::*;

#[tokio::test]
async fn mqtt_misses_nothing_when_the_broker_restarts() {
    let (Some(mut broker), bench) = (Mosquitto::start(""), Bench::new()) else { return };
    let delivery = bench.open(&[&broker.url()]);
    let sent = under_load(&delivery, || {
        broker.stop();
        failure(&delivery, 0);
        broker.restart();
    });
    let sent = sent.await;
    finish(&delivery).await;
    let messages = broker.messages();
    assert_eq!(messages[0].0, "tagvouch/dock-1/genuine");
    assert_at_least_once(messages.iter().flat_map(|(_, payload)| numbers(payload)), 0..sent);
}

#[tokio::test]
async fn mqtt_3_1_1_logs_in_over_mutual_tls_and_misses_nothing_when_the_broker_restarts() {
    let (Some(mut broker), bench) = (Mosquitto::start(""), Bench::new()) else { return };
    let [ca, cert] = ["ca.pem", "client.pem"].map(|name| broker.path(name).display().to_string());
    let keys = format!("ca={ca}&cert={cert}&username=gateway&password_file=password");
    fs::write(bench.path("password"), PASSWORD).unwrap();
    let delivery = bench.open(&[&format!("{}#mqtt_version=3.1.1&{keys}", broker.tls_url())]);
    let sent = under_load(&delivery, || broker.restart()).await;
    let mut last = events(sent..sent + 1);
    last[0].label = Some("x".repeat(20_000));
    last[0].simulated = true;
    delivery.submit(last).await;
    finish(&delivery).await;
    let log = fs::read_to_string(broker.path("log")).unwrap();
    assert!(log.contains("(p2, c1, k30, u'gateway')"), "{log}");
    let messages = broker.messages();
    assert!(messages.last().unwrap().1.ends_with(",\"simulated\":true}"));
    assert_at_least_once(messages.iter().flat_map(|(_, payload)| numbers(payload)), 0..sent + 1);
}

#[tokio::test]
async fn mqtt_logs_in_over_mutual_tls_and_waits_while_it_is_not_allowed() {
    let (Some(broker), bench) = (Mosquitto::start("acl_file access"), Bench::new()) else { return };
    let [ca, cert] = ["ca.pem", "client.pem"].map(|name| broker.path(name).display().to_string());
    let keys = format!("name=a&ca={ca}&cert={cert}&username=gateway&password_file=password");
    let url = |topic| format!("{}/{topic}/{{reader}}/{{epc}}#{keys}", broker.tls_url());
    let mut events = events(0..1);
    events[0].reader = "a/+/# $é".into();

    fs::write(bench.path("password"), "wrong").unwrap();
    let delivery = bench.open(&[&url("forbidden")]);
    assert_eq!(failure(&delivery, 0), "the broker answered NotAuthorized");
    fs::write(bench.path("password"), PASSWORD).unwrap();
    wait(&delivery, |now| now.sinks[0].last_error.is_none());
    delivery.submit(events).await;
    assert_eq!(failure(&delivery, 0), "the broker answered NotAuthorized");
    let allowed = bench.sinks(&[&url("allowed")]);
    delivery.reconfigure(Default::default(), Default::default(), allowed).await.unwrap();
    finish(&delivery).await;
    let topics = Vec::from_iter(broker.messages().into_iter().map(|(topic, _)| topic));
    assert_eq!(topics, [format!("allowed/a%2F%2B%2F%23%20%24%C3%A9/{}", epc(0))]);
}

#[tokio::test]
async fn mqtt_sets_aside_what_is_too_large_for_the_broker() {
    for limit in ["max_packet_size 1000", "message_size_limit 1000"] {
        let (Some(broker), bench) = (Mosquitto::start(limit), Bench::new()) else { return };
        let mut events = events(0..9);
        events[0].label = Some("x".repeat(1000));
        bench.deliver(&[&(broker.url() + "#name=a")], &events).await;
        assert_eq!(numbers(&bench.read("outbox/a.rejected.jsonl")), [0], "{limit}");
        assert_at_least_once(broker.messages().iter().flat_map(|it| numbers(&it.1)), 1..9);
    }
}

/// One test, because a broker is slow to start.
#[tokio::test]
async fn kafka_misses_nothing_through_a_crash_and_takes_each_login_and_keeps_to_its_limit() {
    let (Some(mut kafka), bench) = (Kafka::start(), Bench::new()) else { return };
    let delivery = bench.open(&[&(kafka.url() + "/events")]);
    // What piles up meanwhile is many times the broker's limit for a batch.
    let mut sent = under_load(&delivery, || kafka.restart()).await;
    assert!(finish(&delivery).await.sinks[0].failures > 0);

    let sent_under_load = sent;

    let login = |sasl| {
        let keys = format!("sasl={sasl}&username=gateway&password_file=password");
        format!("{}/events#name=a&ca={}&{keys}", kafka.tls_url(), kafka.ca().display())
    };
    for sasl in ["plain", "scram-sha-256", "scram-sha-512"] {
        let bench = Bench::new();
        fs::write(bench.path("password"), "wrong").unwrap();
        let delivery = bench.open(&[&login(sasl)]);
        let problem = failure(&delivery, 0);
        assert!(problem.contains("SaslAuthenticationFailed"), "{problem}");
        fs::write(bench.path("password"), PASSWORD).unwrap();
        let mut events = events(sent..sent + 21);
        events[0].simulated = true;
        events[20].label = Some("x".repeat(20_000));
        delivery.submit(events).await;
        finish(&delivery).await;
        sent += 20;
        assert_eq!(numbers(&bench.read("outbox/a.rejected.jsonl")), [sent]);
    }

    let records = kafka.records("events");
    assert_at_least_once(records.iter().flat_map(|(_, _, value)| numbers(value)), 0..sent);
    // One partition refused its batch, and what the others took was not sent again.
    let later = records.iter().filter(|(.., value)| numbers(value)[0] >= sent_under_load);
    assert_eq!(later.count(), 60);
    assert_eq!(records.iter().filter(|(.., it)| it.ends_with("\"simulated\":true}")).count(), 3);
    assert!(records.iter().all(|(_, key, value)| *key == epc(numbers(value)[0]).to_string()));
    let places = BTreeSet::from_iter(records.iter().map(|(partition, key, _)| (key, partition)));
    assert_eq!(places.len() as u64, sent);
    assert_eq!(BTreeSet::from_iter(places.iter().map(|(_, partition)| partition)).len(), 3);
}

#[tokio::test]
async fn postgres_has_each_event_once_after_a_crash() {
    let (Some(mut postgres), bench) = (Postgres::start(), Bench::new()) else { return };
    let database = postgres.new_database();
    let url = postgres.url(&database);
    let delivery = bench.open(&[&url]);
    let sent = under_load(&delivery, || {
        postgres.kill();
        failure(&delivery, 0);
        postgres.restart();
    });
    let sent = sent.await;
    finish(&delivery).await;
    assert_eq!(bench.deliver(&[&url], &events(0..50)).await.sinks[0].delivered, 50);
    let ids = postgres.sql(&database, "SELECT id FROM tagvouch_events ORDER BY id");
    assert_eq!(Vec::from_iter(ids.lines().map(number)), Vec::from_iter(0..sent));
}

#[tokio::test]
async fn postgres_keeps_text_as_text_and_sets_aside_what_it_cannot_hold() {
    let (Some(postgres), bench) = (Postgres::shared(), Bench::new()) else { return };
    let database = postgres.new_database();
    fs::write(bench.path("password"), Postgres::PASSWORD).unwrap();
    let keys =
        format!("name=a&password_file=password&ca={}&table=public.a\"; b", postgres.ca().display());
    let mut events = events(0..2);
    events[0].time = std::time::UNIX_EPOCH + std::time::Duration::from_micros(1_000_042);
    events[0].label = Some("'); -- \\é".into());
    events[1].label = Some("\0".into());
    bench.deliver(&[&format!("{}#{keys}", postgres.url_as("encrypted", &database))], &events).await;
    let columns =
        "extract(epoch FROM time), reader, antenna, rssi_dbm, label, verdict, tid IS NULL";
    let rows = postgres.sql(&database, &format!("SELECT {columns} FROM \"a\"\"; b\""));
    assert_eq!(rows, "1.000042|dock-1|1|-52.5|'); -- \\é|genuine|t");
    assert_eq!(numbers(&bench.read("outbox/a.rejected.jsonl")), [1]);
}

/// As release 0.1 made it, with one row.
const FIRST_TABLE: &str = "CREATE TABLE tagvouch_events (id uuid PRIMARY KEY, time timestamptz, \
    reader text, antenna integer, rssi_dbm double precision, epc text, uri text, label text, \
    scheme text, verdict text, reason text, tid text); \
    INSERT INTO tagvouch_events (id, verdict) VALUES ('00000000-0000-0000-0000-000000000000', 'revoked')";

const ROWS: &str = "SELECT verdict, simulated FROM tagvouch_events ORDER BY id";

/// A real event and a simulated one.
fn real_and_simulated(first: u64) -> Vec<Verification> {
    let mut events = events(first..first + 2);
    events[1].simulated = true;
    events
}

#[tokio::test]
async fn postgres_marks_simulations_in_a_new_table_and_in_one_of_the_first_release() {
    let Some(postgres) = Postgres::shared() else { return };
    for (before, old_row) in [("SELECT", ""), (FIRST_TABLE, "revoked|f\n")] {
        let database = postgres.new_database();
        postgres.sql(&database, before);
        Bench::new().deliver(&[&postgres.url(&database)], &real_and_simulated(1)).await;
        assert_eq!(postgres.sql(&database, ROWS), format!("{old_row}identified|f\ncounterfeit|t"));
    }
}

#[tokio::test]
async fn a_postgres_user_who_cannot_add_the_column_stores_real_events_and_no_simulation() {
    let (Some(postgres), bench) = (Postgres::shared(), Bench::new()) else { return };
    let database = postgres.new_database();
    let user = format!("inserts_{database}");
    let rights =
        format!("CREATE ROLE {user}; GRANT INSERT, SELECT (id) ON tagvouch_events TO {user}");
    postgres.sql(&database, &format!("{FIRST_TABLE}; {rights}"));
    let url = format!("{}?options=-c%20role%3D{user}#name=a", postgres.url(&database));
    let delivery = bench.open(&[&url]);
    delivery.submit(real_and_simulated(1)).await;
    wait(&delivery, |now| (now.sinks[0].delivered, now.sinks[0].rejected) == (1, 1));
    let aside: serde_json::Value = bench.read("outbox/a.rejected.jsonl").parse().unwrap();
    let advice = aside["refusal"].as_str().unwrap().split_once(" run ").unwrap().1;
    postgres.sql(&database, advice.split_once(" and ").unwrap().0);
    delivery.submit(real_and_simulated(3)).await;
    finish(&delivery).await;
    assert_eq!(postgres.sql(&database, ROWS), "revoked|f\nidentified|f\nunknown|f\nrevoked|t");
}
