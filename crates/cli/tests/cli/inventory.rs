use std::io::{Read, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Home, Outcome, PUMP, port};

const PERSONALITIES: [&str; 4] = ["standard", "speedway", "fx", "sargas"];
const THREE_TAGS: &str = "[[tag]]\nepc = '3034257BF7194E4000000001'\ncount = 3\n";

/// Takes inventory until this many tags have been seen.
fn read(home: &Home, arguments: &str, tags: usize) -> Outcome {
    let mut inventory = home.spawn(&format!("inventory --json {arguments}"));
    inventory.until_distinct("epc", tags);
    inventory.interrupt().ok()
}

fn info(home: &Home, address: &str) -> Value {
    home.run(&format!("reader info --json {address}")).ok().json().remove(0)
}

#[test]
fn every_personality_is_read_and_left_as_it_was() {
    let home = Home::new();
    for personality in PERSONALITIES {
        let setup = format!(
            "[reader]\npersonality = '{personality}'\nleftover_specs = true\nunset_clock = true\nhop_table_id = 3\n"
        );
        let reader = home.emulate_text(&(setup + THREE_TAGS));
        let outcome =
            read(&home, &format!("{} --power 27.6 --antennas 1,2 --session 1", reader.address), 3);
        let version = if personality == "standard" { "LLRP 1.1" } else { "LLRP 1.0.1" };
        assert!(outcome.stderr.contains(version), "{}", outcome.stderr);
        let line = &outcome.json()[0];
        assert!(
            line["reader_time"].as_str().unwrap() < "2001"
                && line["time"].as_str().unwrap() > "2020"
        );
        assert!(line["uri"].as_str().unwrap().starts_with("urn:epc:id:sgtin:0614141.812345."));
        let after = info(&home, &reader.address);
        assert_eq!([&after["ro_specs"], &after["access_specs"]], [&json!([1]); 2], "{personality}");
    }
}

/// Each fault strikes each personality; the runs are side by side, since they mostly wait.
#[test]
fn it_outlives_every_fault() {
    let faults = [
        ("'stall'", Some("silent")),
        ("'cut'\nmid_message = true", Some("closed")),
        ("'garbage'", Some("not LLRP")),
        ("'malformed'", None),
        ("'split'", None),
        ("'unknown'", None),
        ("'interleave'", None),
    ];
    for personality in PERSONALITIES {
        std::thread::scope(|scope| {
            for (fault, loss) in faults {
                scope.spawn(move || survives(personality, fault, loss));
            }
        });
    }
}

fn survives(personality: &str, fault: &str, loss: Option<&str>) {
    let home = Home::new();
    let at = if loss.is_some() { "300ms" } else { "0s" };
    let scenario = format!(
        "[reader]\npersonality = '{personality}'\n{THREE_TAGS}[[fault]]\nat = '{at}'\nkind = {fault}"
    );
    let reader = home.emulate_text(&scenario);
    let mut inventory =
        home.spawn(&format!("inventory --json --keepalive 500ms --wait 1m {}", reader.address));
    if loss.is_some() {
        inventory.stderr.until("trying again");
        inventory.stderr.until("reading");
    }
    inventory.until_distinct("epc", 3);
    let outcome = inventory.interrupt().ok();
    assert_eq!(outcome.distinct("epc").len(), 3);
    assert_eq!(
        outcome.stderr.contains(", 1 malformed"),
        fault == "'malformed'",
        "{}",
        outcome.stderr
    );
    // On a busy machine the fault may strike during the set-up, where it has another name.
    let named = loss.is_none_or(|cause| outcome.stderr.contains(cause));
    assert!(named || !outcome.stderr.contains("reconnection"), "{}", outcome.stderr);
}

#[test]
fn it_waits_for_a_reader_to_come_back_and_its_pause_starts_afresh() {
    let home = Home::new();
    let first = home.emulate("--tags 1");
    let again = format!("--listen {}", first.address);
    let mut inventory = home.spawn(&format!("inventory --json {}", first.address));
    inventory.until_distinct("epc", 1);
    drop(first);
    inventory.stderr.until("trying again in 0.8 s");
    let second = home.emulate(&format!("--tags 2 {again}"));
    inventory.until_distinct("epc", 2);
    drop(second);
    inventory.stderr.until("reading");
    assert!(inventory.stderr.until("trying again").ends_with("in 0.2 s"));
    inventory.interrupt().ok();
}

#[test]
fn a_reader_that_was_never_reached_fails_the_run_but_not_the_others() {
    let home = Home::new();
    let gone = home.emulate("--tags 1").address;
    let outcome =
        home.run(&format!("inventory --json -d 1s {gone} virtual:")).fails_with("refused");
    assert_eq!(outcome.distinct("reader"), ["virtual"]);
    home.run("inventory virtual: --power 40").is_bad_usage("its range is");
    assert_eq!(home.run("inventory ftp://reader").status, Some(2));
}

#[test]
fn antennas_power_and_filters_choose_the_tags() {
    let home = Home::new();
    let tag = |epc, more| format!("[[tag]]\nepc = '{epc}'\n{more}\n");
    let tags = [
        tag("AA00", ""),
        tag("AB00", "antennas = [2]"),
        tag("BB00", "rssi_dbm = -70"),
        tag("CC00", ""),
    ];
    let reader =
        home.emulate_text(&format!("[reader]\npersonality = 'speedway'\n{}", tags.concat()));
    let cases = [
        ("--antennas 2", vec!["AB00"]),
        ("--power 20", vec!["AA00", "AB00", "CC00"]),
        ("--filter a --filter BB", vec!["AA00", "AB00", "BB00"]),
        ("--filter AA --filter BB --filter CC", vec!["AA00", "BB00", "CC00"]),
    ];
    for (flags, expected) in cases {
        let mut inventory = home.spawn(&format!("inventory --json {} {flags}", reader.address));
        (0..3).for_each(|_| inventory.until_distinct("epc", expected.len()));
        assert_eq!(inventory.interrupt().ok().distinct("epc"), expected, "{flags}");
    }
}

#[test]
fn measurements_come_from_the_makers_that_have_them() {
    let home = Home::new();
    let expected = [("speedway", [true; 3]), ("fx", [false, true, false]), ("sargas", [false; 3])];
    for (personality, present) in expected {
        let tag =
            format!("[[tag]]\nepc = '{PUMP}'\nrssi_dbm = -52.25\ntid = 'E2801160200070010000ABCD'");
        let reader = home.emulate_text(&format!("[reader]\npersonality = '{personality}'\n{tag}"));
        let line = read(&home, &format!("{} --measurements", reader.address), 1).json().remove(0);
        assert_eq!(
            ["tid", "phase_deg", "doppler_hz"].map(|field| line.get(field).is_some()),
            present
        );
        assert_eq!(line["rssi_dbm"], if personality == "speedway" { -52.25 } else { -52.0 });
    }
}

#[test]
fn tags_arrive_and_depart() {
    let home = Home::new();
    home.write("s.toml", format!("[[tag]]\nepc = '{PUMP}'\ndepart = '1s'\nrepeat = '2s'"));
    let mut inventory = home.spawn("inventory virtual:s.toml --events --visit-gap 500ms --csv");
    assert!(inventory.stdout.until("event").starts_with("time,event,reader,"));
    let events =
        [(); 3].map(|()| inventory.stdout.until(PUMP).split(',').nth(1).unwrap().to_owned());
    assert_eq!(events, ["arrive", "depart", "arrive"]);
}

#[test]
fn a_round_that_outlasts_the_gap_sends_nobody_away() {
    let home = Home::new();
    // In mode 3 a round of these takes about 4 s.
    let crowd = "[[tag]]\nepc = '3034257BF7194E4000000001'\ncount = 250";
    let leaver = format!("[[tag]]\nepc = '{PUMP}'\ndepart = '8s'");
    home.write("s.toml", format!("[reader]\npersonality = 'speedway'\n{crowd}\n{leaver}"));
    let mut inventory =
        home.spawn("inventory virtual:s.toml --mode 3 --events --visit-gap 3s --json");
    assert!(inventory.stdout.until("depart").contains(PUMP));
    assert_eq!(inventory.interrupt().ok().json().len(), 251 + 1);
}

#[test]
fn tags_that_the_host_filters_out_send_nobody_away() {
    let home = Home::new();
    // This reader has room for two filters, so it reads the crowd too, which takes over a second.
    let crowd = "[[tag]]\nepc = '3034257BF7194E4000000001'\ncount = 80";
    let ours = "[[tag]]\nepc = 'AA00'\n[[tag]]\nepc = 'BB00'\ndepart = '3s'";
    home.write("s.toml", format!("[reader]\npersonality = 'speedway'\n{crowd}\n{ours}"));
    let filters = "--filter AA --filter BB --filter CC";
    let mut inventory = home.spawn(&format!(
        "inventory virtual:s.toml --mode 3 {filters} --events --visit-gap 1s --json"
    ));
    assert!(inventory.stdout.until("depart").contains("BB00"));
    assert_eq!(inventory.interrupt().ok().json().len(), 2 + 1);
}

#[test]
fn an_input_gates_the_inventory() {
    let home = Home::new();
    let tags = "[[tag]]\nepc = 'AA00'\ndepart = '1s'\n[[tag]]\nepc = 'BB00'\n";
    let pulse =
        |state, at| format!("[[gpi]]\nport = 2\nstate = '{state}'\nat = '{at}'\nrepeat = '2s'\n");
    home.write("s.toml", [tags, &pulse("high", "1200ms"), &pulse("low", "1900ms")].concat());
    assert_eq!(read(&home, "virtual:s.toml --gpi 2", 1).distinct("epc"), ["BB00"]);
}

#[test]
fn readers_dial_in_over_tls_under_their_certificates_names() {
    let home = Home::with_site();
    let mut inventory = home.spawn("inventory --json --listen llrps://127.0.0.1:0");
    let _reader = home.spawn(&format!("emulate --tags 2 --dial {}", inventory.address()));
    inventory.until_distinct("epc", 2);
    assert_eq!(inventory.interrupt().ok().distinct("reader"), ["reader"]);
    home.run("inventory --listen llrp://127.0.0.1:0 -d 100ms").fails_with("no reader dialled in");
}

#[test]
fn a_users_own_rospec_runs_even_if_it_would_never_report() {
    let Some(folder) = tagvouch_testkit::corpus("llrp/llrp4j-EPL") else { return };
    let home = Home::new();
    let [config, spec] = ["SET_READER_CONFIG-1.xml", "ADD_ROSPEC-1.xml"]
        .map(|name| std::fs::read_to_string(folder.join(name)).unwrap());
    home.write("s.toml", THREE_TAGS);
    for text in [spec.clone(), config.replace("<N>1</N>", "<N>0</N>") + &spec] {
        home.write("spec.xml", text);
        assert_eq!(read(&home, "virtual:s.toml --rospec spec.xml", 3).distinct("epc").len(), 3);
    }
}

#[test]
fn a_closed_pipe_ends_it_quietly_and_cleanly() {
    let home = Home::new();
    let reader = home.emulate("--tags 50 --full-speed");
    let mut command = home.command(&format!("inventory --json {}", reader.address));
    let mut inventory = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    inventory.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
    let ended = inventory.wait_with_output().unwrap();
    assert!(ended.status.success() && !String::from_utf8_lossy(&ended.stderr).contains("error"));
    assert_eq!(info(&home, &reader.address)["ro_specs"], json!([]));
}

/// The client is behind a relay that watches what it sends.
#[test]
fn keepalives_are_answered_and_nothing_is_lost_while_the_output_is_blocked() {
    let home = Home::new();
    let reader = home.emulate("--tags 1000 --full-speed");
    let relay = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut command = home.command(&format!(
        "inventory --json --keepalive 200ms llrp://{}",
        relay.local_addr().unwrap()
    ));
    let mut inventory = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut client = relay.accept().unwrap().0;
    let mut upstream =
        std::net::TcpStream::connect(format!("127.0.0.1:{}", port(&reader.address))).unwrap();
    let (mut from, mut to) = (upstream.try_clone().unwrap(), client.try_clone().unwrap());
    std::thread::spawn(move || std::io::copy(&mut from, &mut to));

    let (mut deframer, mut buffer, mut acknowledged) =
        (tagvouch_llrp::Deframer::default(), [0; 4096], 0);
    while acknowledged < 15 {
        let count = client.read(&mut buffer).unwrap();
        assert!(count > 0, "the client gave up on a link that only it had stopped reading");
        upstream.write_all(&buffer[..count]).unwrap();
        deframer.push(&buffer[..count]);
        while let Some(frame) = deframer.next_frame().unwrap() {
            acknowledged += u32::from(frame.type_number == 72);
        }
    }
    std::thread::spawn(move || std::io::copy(&mut client, &mut upstream));
    let kill = format!("kill -INT {}", inventory.id());
    std::process::Command::new("sh").args(["-c", &kill]).status().unwrap();
    let lines =
        std::io::BufRead::lines(std::io::BufReader::new(inventory.stdout.take().unwrap())).count();
    let summary = String::from_utf8(inventory.wait_with_output().unwrap().stderr).unwrap();
    assert!(summary.ends_with(&format!(": {lines} tag reports\n")), "{lines} lines, but {summary}");
}

#[test]
fn a_terminal_gets_a_live_table() {
    let Some(mut script) = tagvouch_testkit::program("script") else { return };
    let inventory = format!("'{}' inventory virtual: -d 1s", env!("CARGO_BIN_EXE_tagvouch"));
    let shown = script
        .args(["-qec", &format!("stty cols 120 rows 40; {inventory}"), "/dev/null"])
        .output()
        .unwrap();
    let shown = String::from_utf8_lossy(&shown.stdout);
    let last = shown.rsplit("Reader").next().unwrap();
    assert_eq!(last.matches(PUMP).count(), 1, "{last}");
    assert!(last.contains("10 tags in the field"), "{last}");
}
