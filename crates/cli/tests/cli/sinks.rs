//! Sinks on real servers.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use tagvouch_testkit::brokers::{Kafka, Mosquitto, Web};
use tagvouch_testkit::postgres::Postgres;

use crate::support::{Home, PUMP, Process, eventually, free_port};

const ID_LEN: usize = 36;

/// The ids that follow `before` in some text.
fn ids(text: &str, before: &str) -> BTreeSet<String> {
    text.split(before).skip(1).filter_map(|rest| Some(rest.get(..ID_LEN)?.into())).collect()
}

/// The files in a folder whose names end so.
fn files(folder: &Path, ending: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.to_str().unwrap().ends_with(ending)).collect()
}

/// What those files hold, joined.
fn contents(folder: &Path, ending: &str) -> String {
    let read = |path| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
    files(folder, ending).into_iter().map(read).collect()
}

#[test]
fn after_kills_and_restarts_under_load_every_accepted_event_is_at_every_sink() {
    let servers = (Kafka::start(), Mosquitto::start(""), Web::start(), Postgres::start());
    let (Some(mut kafka), Some(mut mqtt), Some(mut web), Some(mut postgres)) = servers else {
        return;
    };
    let (home, database) = (Home::new(), postgres.new_database());
    home.run("init site").ok();
    let tags =
        format!("[[tag]]\nepc = '{PUMP}'\ncount = 3000\nscheme = 'aes-tam1'\nstagger = '2ms'");
    home.write("tags.toml", format!("[reader]\npersonality = 'fx'\n{tags}"));
    home.run("enroll --site site virtual:tags.toml").ok();
    let sinks = [
        "url = 'files/events.jsonl'\nrotate_size = '50kB'".into(),
        "url = 'files/events.csv'\nrotate_size = '50kB'".into(),
        "url = 'epcis:documents'\nbatch = 100".into(),
        format!("url = 'epcis+{}/capture'\nbatch = 1000", web.url()),
        format!("url = '{}/hook'\nbatch = 100\nsecret_env = 'SECRET'", web.url()),
        format!("url = '{}'", mqtt.url()),
        format!("url = '{}/events'", kafka.url()),
        format!("url = '{}'", postgres.url(&database)),
    ];
    let sinks = sinks.map(|keys| format!("[[sink]]\n{keys}\n")).concat();
    let serve = |reader: &str| {
        home.write(
            "serve.toml",
            format!("drain = '50s'\n[[reader]]\naddress = '{reader}'\n{sinks}"),
        );
        Process::start(home.command("serve --site site serve.toml").env("SECRET", Web::SECRET))
    };
    let in_files = |ending| contents(&home.path("files"), ending);
    let json_ids = |text: &str| ids(text, "{\"id\":\"");
    let under_load = || {
        let before = json_ids(&in_files(".jsonl")).len();
        let gateway = serve("virtual:tags.toml");
        eventually(|| json_ids(&in_files(".jsonl")).len() > before + 300);
        gateway
    };

    let gateway = under_load();
    mqtt.stop();
    postgres.kill();
    web.restart();
    kafka.restart();
    mqtt.restart();
    postgres.restart();
    gateway.interrupt().ok();

    for round in 0..3 {
        // One round leaves the web sinks with a request under way, and far behind.
        web.stall(round == 1);
        let gateway = under_load();
        gateway.signal("KILL");
        gateway.wait();
    }
    let mut gateway = serve(&format!("llrp://127.0.0.1:{}", free_port()));
    gateway.stderr.until("127.0.0.1");
    gateway.signal("TERM");
    let log = gateway.wait().ok().stderr;

    let accepted = json_ids(&contents(&home.path("site/outbox/serve"), ".events"));
    assert!(accepted.len() > 1200);
    let messages: String = mqtt.messages().into_iter().map(|(_, payload)| payload).collect();
    let records: String = kafka.records("events").into_iter().map(|(.., value)| value).collect();
    let rows = postgres.sql(&database, "SELECT '=' || id FROM tagvouch_events");
    for (sink, got) in [
        ("jsonl", json_ids(&in_files(".jsonl"))),
        (
            "csv",
            in_files(".csv")
                .lines()
                .filter(|it| !it.starts_with("id,"))
                .map(|it| it[..ID_LEN].into())
                .collect(),
        ),
        ("documents", ids(&contents(&home.path("documents"), ".jsonld"), "urn:uuid:")),
        ("capture", ids(&web.received("capture"), "urn:uuid:")),
        ("webhook", ids(&web.received("hook"), "{\"id\": \"")),
        ("mqtt", json_ids(&messages)),
        ("kafka", json_ids(&records)),
        ("postgres", ids(&rows, "=")),
    ] {
        assert!(got == accepted, "{sink} has {} of {}:\n{log}", got.len(), accepted.len());
    }
    assert!(in_files(".jsonl").lines().all(|line| line.parse::<serde_json::Value>().is_ok()));
    assert!(in_files(".csv").lines().all(|line| line.matches(',').count() >= 12));
    assert_eq!(home.run("registry list --site site --json").ok().json().len(), 3000);
    assert!(!home.run(&format!("history --site site {PUMP} --json")).ok().json().is_empty());
    if let Some(schema) = tagvouch_testkit::corpus("gen2/gs1-epcis/EPCIS-JSON-Schema.json") {
        web.validate(&schema, &files(&home.path("documents"), ".jsonld")[..1]);
    }
}

/// A run with this sink, once it has given a verdict.
fn verifying(home: &Home, sink: &str) -> Process {
    let mut verify = home.spawn(&format!("verify virtual: --json --sink {sink}"));
    verify.until_distinct("id", 1);
    verify
}

#[test]
fn what_verify_could_not_deliver_goes_with_its_next_run() {
    let Some(mut mqtt) = Mosquitto::start("") else { return };
    let (home, url) = (Home::with_site(), mqtt.url());
    let verify = || verifying(&home, &url).interrupt();
    mqtt.stop();
    let first = verify().fails_with("cannot connect to 127.0.0.1");
    mqtt.restart();
    let shown = first.stdout + &verify().ok().stdout;
    let messages: String = mqtt.messages().into_iter().map(|(_, payload)| payload + "\n").collect();
    assert_eq!(messages, shown);
}

#[test]
fn what_runs_at_the_same_time_could_not_deliver_all_goes_with_the_next() {
    let Some(mut mqtt) = Mosquitto::start("") else { return };
    let (home, url) = (Home::with_site(), mqtt.url());
    let verify = || verifying(&home, &url);
    mqtt.stop();
    let runs = [verify(), verify(), verify()];
    runs.iter().for_each(|run| run.signal("INT"));
    let failed = runs.map(|run| run.wait().fails_with("will go with the next run").stdout);
    mqtt.restart();
    let shown = failed.concat() + &verify().interrupt().ok().stdout;
    let sorted = |mut lines: Vec<String>| {
        lines.sort();
        lines
    };
    let messages = mqtt.messages().into_iter().map(|(_, payload)| payload).collect();
    assert_eq!(sorted(messages), sorted(shown.lines().map(String::from).collect()));
}

#[test]
fn a_run_delivers_what_another_left_because_their_file_was_taken() {
    let home = Home::with_site();
    let verify = || verifying(&home, "events.jsonl");
    let in_file = || ids(&contents(&home.path(""), "events.jsonl"), "{\"id\":\"");
    let first = verify();
    eventually(|| !in_file().is_empty());
    let second = verify().interrupt().fails_with("another process is writing to it");
    let shown = second.stdout + &first.interrupt().ok().stdout;
    assert_eq!(in_file(), ids(&shown, "{\"id\":\""));
}

#[test]
fn a_bad_sink_is_a_bad_argument_unless_a_file_is_at_fault() {
    let home = Home::with_site();
    let verify = |sink| home.run(&format!("verify virtual: --duration 1s --sink {sink}"));
    verify("a.csv#table=x").is_bad_usage("`table` does not apply to this csv sink");
    verify("mqtt://127.0.0.1:1/t?qos=1")
        .is_bad_usage("no query; on a command line, keys follow a #");
    verify("postgres://me:x@127.0.0.1:1/db").is_bad_usage("has a password");
    verify("https://127.0.0.1:1/#secret_file=absent").fails_with("that `secret_file` names");
}
