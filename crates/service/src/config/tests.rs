use proptest::prelude::*;

use tagvouch_gateway::{Alarm, Verdict};

use super::*;

const SAMPLE: &str = include_str!("../../tests/format-1/serve.toml");

fn load(content: impl AsRef<[u8]>) -> Result<Config, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("serve.toml");
    std::fs::write(&path, content).unwrap();
    Config::load(&path, &tagvouch_emulator::Emulator).map_err(|error| error.to_string())
}

#[test]
fn the_sample_of_version_1_opens_whole() {
    let config = load(SAMPLE).unwrap();
    let [dialled, calling, plain] = &config.readers[..] else { panic!("{config:?}") };
    assert_eq!((&*dialled.name, dialled.options.power), ("dock-1", Some(30.0)));
    assert_eq!((&dialled.options.antennas, dialled.max_rate.get()), (&vec![1, 2], 2000));
    assert_eq!(
        dialled.alarms,
        [Alarm { verdicts: vec![Verdict::Revoked], port: 2, duration: Duration::from_secs(5) }]
    );
    assert_eq!((calling.options.power, calling.alarms.len()), (Some(27.0), 0));
    assert!(matches!(&calling.direction, Direction::Inbound { peer, .. } if peer == "gate"));
    assert_eq!((calling.options.allow.len(), plain.options.allow.len()), (2, 0));
    assert_eq!(plain.options.gpi.map(|input| (input.port, input.high)), Some((1, false)));
    assert_eq!((config.counts(), config.drain.as_secs()), ((3, 1), 5));
    assert_eq!(config.monitoring, "127.0.0.1:9100".parse().ok());
}

#[test]
fn a_file_from_windows_gives_the_same_readers() {
    let text = format!("\u{FEFF}{}", SAMPLE.replace('\n', "\r\n"));
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [text.into_bytes(), utf16] {
        assert_eq!(load(content).unwrap().readers, load(SAMPLE).unwrap().readers);
    }
}

#[test]
fn each_mistake_is_named_with_its_line() {
    let first = "[[reader]]\nname = 'a'\naddress = 'llrp://a'\n";
    let caller = "[[reader]]\nlisten = 'llrps://127.0.0.1'\n";
    let taps = "[taps]\nlisten = '127.0.0.1:80'\n";
    for (rest, expected) in [
        ("powr = 3", "line 4: unknown field `powr`"),
        ("carrier = 'pigeon'", "line 4: "),
        ("keepalive = 'soon'", "line 4: keepalive: \"soon\" is not a duration"),
        ("keepalive = '1ms'", "line 4: keepalive: the shortest"),
        ("filter = ['30', 'xyz']", "line 4: filter: \"xyz\" is not the start of an EPC"),
        ("session = 4", "line 4: session: it is"),
        ("[defaults]\nsession = 4", "line 5: session: it is"),
        ("power = nan", "line 4: power: it is"),
        ("power = '27'", "line 4: power: expected a number, without quotes"),
        ("antennas = '1,2'", "line 4: antennas: expected a whole number, without quotes"),
        ("antennas = 70000", "expected a whole number from 0 to 65535"),
        ("channel = 1", "line 1: channel: give power too"),
        ("max_rate = 0", "expected a whole number from 1 to"),
        ("[sink]\nurl = 'a.csv'", "line 4: this table takes double brackets"),
        ("[monitoring]\nlisten = 'localhost:1'", "line 5: expected an IP address and port"),
        ("[monitoring]\nlisten = 9420", "expected an IP address and port"),
        (
            "[[sink]]\nname = 'a'\nurl = 'a.csv'\n[[sink]]\nname = 'b'\nurl = './a.csv'",
            "line 7: sink b: it writes to the same path",
        ),
        (
            "[[sink]]\nname = 'a'\nurl = 'a.csv'\n[[sink]]\nname = 'A'\nurl = 'b.csv'",
            "line 7: sink A: two sinks have this name",
        ),
        ("allow = 'a'", "line 1: certificates play no part"),
        ("listen = 'llrp://127.0.0.1'", "line 1: give a reader either"),
        ("[[reader]]\nname = 'a'\naddress = 'b'", "line 4: two readers are called \"a\""),
        ("[[reader]]\nname = 'b'\naddress = 'llrp://a'", "line 4: \"a\" is at llrp://a:5084 too"),
        ("[[reader]]\nname = \"a\\nb\"\naddress = 'b'", "line 4: a name has"),
        ("[[reader]]\naddress = 'virtual:nowhere'", "line 4: there is no scenario file"),
        ("[[reader]]\nname = 'b'\nlisten = 'llrp://127.0.0.1'", "line 4: over plain TCP, peer"),
        (
            &format!("{caller}name = 'b'\n{caller}name = 'c'\npeer = 'B'"),
            "line 7: \"b\" also calls",
        ),
        (&format!("{caller}name = 'b'\n{caller}name = 'c'\nca = 'x'"), "the same TLS keys"),
        ("[defaults]\nname = 'b'", "line 4: name, address"),
        ("[[rule]]\ngpo = 1\nreaders = ['b']", "line 4: there is no reader called \"b\""),
        ("[[rule]]\ngpo = 1\nverdicts = ['fake']", "line 6: \"fake\" is not a verdict"),
        ("[[rule]]\ngpo = 1\nverdicts = []", "line 4: this rule would never"),
        ("[[sink]]\nname = 's'\nurl = 'a.jsonl'\nqos = 2", "line 7: unknown field `qos`"),
        (&format!("{taps}language = 'German please'"), "line 6: language is a code"),
        (&format!("{taps}words.pased = 'Gut'"), "line 6: [taps.words] has no key"),
        (&format!("{taps}logo = 'a.gif'"), "line 6: the logo is"),
        (&format!("{taps}[verifier]\nlisten = '127.0.0.1:80'"), "line 4: [verifier] has port 80"),
        ("[taps]\nlisten = '0.0.0.0:80'", "name the `proxies`"),
        ("[monitor]", "line 4: unknown field `monitor`"),
    ] {
        let error = load(format!("{first}{rest}")).unwrap_err();
        assert!(error.contains(expected), "{rest}: {error}");
    }
    assert!(load("\nversion = 2\nnew = 1").unwrap_err().contains("line 2: this tagvouch reads"));
}

#[test]
fn a_file_with_nothing_to_do_is_refused() {
    for text in ["", "# to do\n[monitoring]"] {
        assert!(load(text).unwrap_err().contains("line 1: it has no [[reader]]"));
    }
    // One empties an outbox, and the other may be for cards alone.
    for text in ["[[sink]]\nurl = 'a.csv'", "[console]"] {
        load(text).unwrap();
    }
}

proptest! {
    #![proptest_config(tagvouch_testkit::seeded(200))]

    #[test]
    fn a_damaged_file_opens_or_names_a_line(at in 0..SAMPLE.len(), cut in 0..20_usize, junk in "\\PC{0,6}") {
        let text = [&SAMPLE[..at], &junk, SAMPLE.get(at + cut..).unwrap_or_default()].concat();
        if let Err(error) = load(text) {
            prop_assert!(error.contains(", line "), "{error}");
        }
    }
}

#[test]
fn a_portal_that_could_not_work_is_refused() {
    let start = "[[reader]]\nname = 'a'\naddress = 'llrp://a'\n[[rule]]\ngpo = 3\n[[portal]]\nname = 'door'\n";
    let portal = load(format!("{start}readers = ['a']\neye = '2=low'\ngreen = 1"))
        .unwrap()
        .portals
        .remove(0);
    assert_eq!(
        (portal.eye.map(|eye| (eye.port, eye.high)), portal.gap.as_millis()),
        (Some((2, false)), 100)
    );
    for (rest, expected) in [
        ("readers = []", "line 6: a portal has 1 to 32 readers"),
        ("readers = ['b']", "no reader called \"b\""),
        ("readers = ['a']\nwired_to = 'b'", "wired_to must name"),
        ("readers = ['a']\neye = 0", "eye: write a port from 1"),
        ("readers = ['a']\ngreen = 1\nred = 1", "two outputs"),
        ("readers = ['a']\ngreen = 3", "a [[rule]] raises output 3"),
        ("readers = ['a']\ngap = 0", "gap must be"),
        (
            "readers = ['a']\n[[portal]]\nname = 'b'\nreaders = ['a']",
            "line 9: the reader \"a\" is named twice",
        ),
    ] {
        let message = load(format!("{start}{rest}")).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
}
