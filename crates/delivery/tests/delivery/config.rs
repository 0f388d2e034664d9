use std::fs;

use proptest::prelude::*;
use tagvouch_delivery::{HistoryConfig, OutboxConfig, SinkConfig};

use crate::support::Bench;

#[test]
fn a_table_and_a_url_say_the_same() {
    let table =
        "name = 'a'\nurl = 'csv:x y.txt'\nverdicts = ['revoked']\nkeep = 3\nrotate_size = '5MB'";
    let url = "csv:x y.txt#name=a&verdicts=revoked&keep=3&rotate_size=5%20MB";
    assert_eq!(toml::from_str::<SinkConfig>(table).unwrap(), url.parse().unwrap());
}

#[test]
fn a_mistake_in_a_table_points_at_its_line() {
    let errors = [
        toml::from_str::<SinkConfig>("url = 'a.csv'\nverdict = ['revoked']").unwrap_err(),
        toml::from_str::<SinkConfig>("url = 'a.csv'\nverdicts = ['fake']").unwrap_err(),
        toml::from_str::<SinkConfig>("name = 'a'\nkeep = 0\nurl = 'a.csv'").unwrap_err(),
        toml::from_str::<OutboxConfig>("\nmax_size = 500").unwrap_err(),
        toml::from_str::<HistoryConfig>("\nretention = 'long'").unwrap_err(),
    ];
    for error in errors {
        assert!(error.to_string().contains("at line 2"), "{error}");
    }
}

#[test]
fn a_bad_sink_is_explained_without_its_secrets() {
    let bench = Bench::new();
    fs::write(bench.path("word"), "hunter2\n").unwrap();
    for (url, words) in [
        ("ftp://127.0.0.1/hunter2", "no such kind of sink"),
        ("events.txt", "ends in .jsonl or .csv"),
        ("jsonl:.", "not an ordinary file"),
        ("a.csv#table=x", "`table` does not apply to this csv sink"),
        ("a.csv#keep=x", "invalid type: string"),
        ("a.csv#keep=1&keep=2", "given twice"),
        ("a.csv#verdicts=genuine,fake", "not a verdict"),
        ("mqtt://127.0.0.1:0/t", "needs a host"),
        ("mqtt://127.0.0.1,[::1]/t", "needs a host"),
        ("a.csv#name=../x", "letters, digits"),
        ("a.csv#rotate_size=100", "least `rotate_size`"),
        ("mqtts://me:hunter2@127.0.0.1/t", "holds no user or password"),
        ("mqtts://me:hunter2/x@127.0.0.1/t", "needs a host"),
        ("mqtt://127.0.0.1/t#password=hunter2", "unknown field `password`"),
        ("mqtt://127.0.0.1/t#username=me&password_env=hunter2", "there is no password"),
        ("mqtt://127.0.0.1/t#username=me&password_file=hunter2", "that `password_file` names"),
        ("https://127.0.0.1/#secret_file=whsec_hunter2/x==", "that `secret_file` names"),
        ("epcis+https://127.0.0.1/#token_file=hunter2", "that `token_file` names"),
        ("postgres://me@127.0.0.1/db#password_file=hunter2", "that `password_file` names"),
        ("mqtts://127.0.0.1/t#cert=word&key=hunter2", "that `key` names"),
        ("mqtts://127.0.0.1/t#cert=-----BEGIN PRIVATE KEY-----%0Ahunter2", "PEM text"),
        ("https://127.0.0.1/#whsec_hunter2=", "KEY=VALUE"),
        ("mqtts://me:x#hunter=2@127.0.0.1/t", "needs a host"),
        ("mqtt://127.0.0.1/t#mqtt_version=4", "expected one of `5`, `5.0`, `3.1.1`"),
        ("mqtt://127.0.0.1/t#password_file=word", "needs a `username`"),
        ("mqtt://127.0.0.1/t#ca=word", "need TLS"),
        ("mqtts://127.0.0.1/t#ca=word", "holds no certificate"),
        ("mqtt://127.0.0.1/a/+", "has no +"),
        ("mqtt://127.0.0.1/{label}", "fields in braces"),
        ("kafka://127.0.0.1", "must end in a topic"),
        ("kafka://127.0.0.1:1,127.0.0.1:x/t", "needs a host"),
        ("kafka://127.0.0.1/t#username=me&password_file=word", "go together"),
        ("https://127.0.0.1/hunter2", "needs `secret_file` or `secret_env`"),
        ("https://127.0.0.1/#secret_file=word", "at least 24 bytes in base64"),
        ("https://127.0.0.1/#batch=10001", "limit of 10000"),
        ("epcis+http://127.0.0.1/hunter2 x", "written as %XX"),
        ("postgres://me:hunter2@127.0.0.1/db", "has a password"),
        ("postgres://me@127.0.0.1/db#table=a.b.c", "SCHEMA.NAME"),
        ("epcis:out#biz_step=recieving", "a CBV word"),
        ("epcis:out#read_point=dock 1", "is a URI"),
    ] {
        let checked = url.parse().and_then(|mut sink: SinkConfig| {
            sink.resolve(bench.0.path());
            assert!(!format!("{sink:?}").contains("hunter2"));
            sink.check()
        });
        let message = checked.expect_err(url).to_string();
        assert!(message.contains(words) && !message.contains("hunter"), "{url}: {message}");
    }
}

#[test]
fn sinks_share_neither_a_name_nor_a_file() {
    let error = |urls| SinkConfig::check_all(&Bench::new().sinks(urls)).unwrap_err().to_string();
    assert!(error(&["a.csv#name=x", "b.csv#name=X"]).contains("two sinks have this name"));
    assert!(error(&["a.csv#name=x", "jsonl:./a.csv"]).contains("the same path as the sink x"));
}

proptest! {
    #![proptest_config(tagvouch_testkit::seeded(512))]
    #[test]
    fn no_url_panics(url in r"(csv|mqtt|kafka|epcis\+http|postgres|):/{0,2}[a1:,/\[\]{}%?#=&@é]{0,14}") {
        let _ = url.parse().and_then(|sink: SinkConfig| sink.check());
    }
}
