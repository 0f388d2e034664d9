//! A whole site as a service.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::Value;
use tagvouch_delivery::Delivery;
use tagvouch_gateway::Verification;
use tagvouch_testkit::brokers::Web;
use tagvouch_testkit::postgres::Postgres;
use tagvouch_testkit::program;

use crate::support::{Home, PUMP, Process, eventually, free_port, python_peer};

const SINK: &str = "[monitoring]\nlisten = '127.0.0.1:0'\n[[sink]]\nurl = 'events.jsonl'\n";

/// A running `serve`.
struct Served<'a> {
    home: &'a Home,
    process: Process,
    monitoring: String,
}

impl<'a> Served<'a> {
    fn start(home: &'a Home, tables: &str) -> Self {
        Self::start_with(home, &format!("{SINK}{tables}"))
    }

    fn start_with(home: &'a Home, file: &str) -> Self {
        home.write("serve.toml", file);
        let mut process = home.spawn("serve serve.toml");
        let monitoring = process.stderr.until("for monitoring").rsplit('/').next().unwrap().into();
        Self { home, process, monitoring }
    }

    fn reload(&mut self, tables: &str) -> String {
        self.home.write("serve.toml", format!("{SINK}{tables}"));
        self.process.signal("HUP");
        self.process.stderr.until("reloaded")
    }

    fn get(&self, path: &str) -> (u16, String) {
        let (mut link, mut reply) = (TcpStream::connect(&self.monitoring).unwrap(), String::new());
        write!(link, "GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
        link.read_to_string(&mut reply).unwrap();
        (reply[9..12].parse().unwrap(), reply.split_once("\r\n\r\n").unwrap().1.into())
    }

    /// The value of `tagvouch_NAME`, where the name includes its labels.
    fn metric(&self, name: &str) -> f64 {
        let (text, start) = (self.get("/metrics").1, format!("tagvouch_{name} "));
        let value = text.lines().find_map(|line| line.strip_prefix(&start));
        value.unwrap_or_else(|| panic!("no {name} in {text}")).parse().unwrap()
    }

    fn of_reader(&self, name: &str, reader: &str) -> f64 {
        self.metric(&format!("reader_{name}{{reader=\"{reader}\"}}"))
    }

    #[track_caller]
    fn until_verdict(&self, reader: &str, verdict: &str) {
        let wanted = |event: &Value| event["reader"] == reader && event["verdict"] == verdict;
        eventually(|| events(self.home).iter().any(wanted));
    }

    fn stop(self) -> String {
        self.process.signal("TERM");
        self.process.wait().ok().stderr
    }
}

fn events(home: &Home) -> Vec<Value> {
    let text = std::fs::read_to_string(home.path("events.jsonl")).unwrap_or_default();
    let whole = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    whole.map(|line| line.parse().unwrap()).collect()
}

/// A site that knows the pump, and the scenarios `pump.toml` and `clone.toml`.
fn site() -> Home {
    let home = Home::with_site();
    let pump = format!("[[tag]]\nepc = '{PUMP}'\nscheme = 'aes-tam1'\nlabel = '=Pump 7'\n");
    let pump = format!("[reader]\npersonality = 'fx'\n{pump}");
    home.write("pump.toml", &pump);
    home.write("clone.toml", format!("{pump}behaviour = 'wrong-key'"));
    home.run("enroll virtual:pump.toml").ok();
    home
}

fn dialled(name: &str, address: &str) -> String {
    format!("[[reader]]\nname = '{name}'\naddress = '{address}'\n")
}

#[test]
fn check_reads_everything_and_starts_nothing() {
    let home = site();
    home.run("serve").fails_with("serve.toml; `tagvouch serve --help` shows a small one");
    let good = format!("{SINK}{}", dialled("dock", "llrps://127.0.0.1:1"));
    home.write("serve.toml", &good);
    assert!(home.run("serve serve.toml --check").ok().stdout.contains("valid: 1 reader, 1 sink"));
    assert!(!home.path("events.jsonl").exists());
    home.write("serve.toml", format!("{good}powr = 30"));
    home.run("serve serve.toml --check").fails_with("serve.toml, line 8: unknown field `powr`");
    home.write("serve.toml", format!("{good}ca = 'nowhere.pem'"));
    home.run("serve serve.toml --check").fails_with("reader \"dock\": cannot read nowhere.pem");
}

#[test]
fn check_refuses_a_path_that_cannot_be_written_and_leaves_nothing_behind() {
    let home = Home::new();
    home.run("init site").ok();
    let check = |url: &str| {
        home.write("serve.toml", format!("[[sink]]\nname = 'a'\nurl = '{url}'"));
        home.run("serve --site site serve.toml --check")
    };
    check("new/folder/events.csv").ok();
    check("epcis:documents").ok();
    assert_eq!(std::fs::read_dir(home.path("")).unwrap().count(), 2);
    assert!(!home.path("site/outbox").exists());
    // Permissions would not stop root, so these are a disk that is away and a file for a folder.
    std::os::unix::fs::symlink("unmounted/share", home.path("share")).unwrap();
    std::os::unix::fs::symlink("unmounted/a.csv", home.path("link.csv")).unwrap();
    for url in ["share/events.jsonl", "epcis:share/out", "epcis:serve.toml/out", "link.csv"] {
        check(url).fails_with("sink a: cannot write");
    }
    std::os::unix::fs::symlink("unmounted", home.path("site/outbox")).unwrap();
    check("events.csv").fails_with("cannot use site/outbox/serve");
}

#[test]
fn a_secret_in_the_wrong_place_is_never_shown() {
    let (home, hook) = (Home::with_site(), "[[sink]]\nurl = 'https://127.0.0.1:1/'");
    let reader = "[[reader]]\naddress = 'llrps://127.0.0.1:1'";
    for (file, words) in [
        (format!("{hook}\nsecret_file = 'whsec_314159'"), "line 1: sink webhook-"),
        (format!("{hook}\nsecret_file = 314159"), "line 3: invalid type: integer, expected a path"),
        (format!("{hook}\nsecret_env = 314159"), "line 3: invalid type: integer, expected text"),
        (format!("{hook}\nsecret_file = whsec_314159"), "line 3: "),
        ("sink = 'https://127.0.0.1:1/314159'".into(), "expected a list"),
        ("sink = ['https://127.0.0.1:1/314159']".into(), "line 1: invalid type: string"),
        ("[console]\ntoken_file = '314159'".into(), "that `token_file` names"),
        ("[console]\ncert = 'a.pem'\nkey = '314159'".into(), "that `key` names"),
        (format!("{reader}\ncert = 'a.pem'\nkey = '314159'"), "key: cannot read the file"),
        (format!("{reader}\ncert = '-----BEGIN PRIVATE KEY-----314159'"), "PEM text"),
    ] {
        home.write("serve.toml", &file);
        let said = home.run("serve serve.toml --check").fails_with(words).stderr;
        assert!(!said.contains("314159"), "{said}");
    }
    let run = home.run("verify virtual: --sink https://127.0.0.1:1/#secret_file=whsec_314159=");
    assert!(!run.fails_with("that `secret_file` names").stderr.contains("314159"));
}

/// Serves a clone and 8,000 other tags to the archive and to a webhook that is down, until the
/// archive has them all.
fn serve_past_a_dead_webhook<'a>(home: &'a Home, hook_keys: &str) -> Served<'a> {
    let crowd = "real_time = false\n[[tag]]\nepc = '3034257BF7194E4000000000'\ncount = 8000";
    home.write("crowd.toml", crowd);
    home.write("secret", Web::SECRET);
    let hook = format!("name = 'hook'\nurl = 'http://127.0.0.1:{}'", free_port());
    let tables = format!(
        "[[sink]]\n{hook}\nsecret_file = 'secret'\n{hook_keys}\n{}\
         [outbox]\nmax_size = '1MiB'\n[history]\nmax_size = '1MiB'\n",
        dialled("gate", "virtual:clone.toml")
    );
    let mut served = Served::start_with(home, &format!("drain = '1s'\n{SINK}{tables}"));
    served.until_verdict("gate", "counterfeit");
    let crowd = dialled("crowd", "virtual:crowd.toml");
    home.write("serve.toml", format!("drain = '1s'\n{SINK}{tables}{crowd}"));
    served.process.signal("HUP");
    served.process.stderr.until("reloaded");
    let archive = || std::fs::read_to_string(home.path("events.jsonl")).unwrap();
    eventually(|| archive().lines().count() > 8000);
    assert_eq!(served.get("/readyz").0, 200);
    served
}

#[test]
fn a_dead_sink_for_alarms_costs_nothing() {
    let home = site();
    let served = serve_past_a_dead_webhook(&home, "verdicts = ['counterfeit']");
    assert_eq!(served.metric("sink_pending_events{sink=\"hook\"}"), 1.0);
    let log = served.stop();
    assert!(log.contains(&format!("accepted={} dropped=0 lost=0", events(&home).len())), "{log}");
    assert_eq!(
        home.run(&format!("history {PUMP} --json")).ok().distinct("verdict"),
        ["counterfeit"]
    );
}

#[test]
fn a_dead_sinks_loss_is_its_own_and_shows_in_the_log_the_metrics_and_the_exit_status() {
    let home = site();
    let served = serve_past_a_dead_webhook(&home, "");
    assert!(served.metric("sink_lost_events_total{sink=\"hook\"}") > 0.0);
    served.process.signal("TERM");
    let log = served.process.wait().fails_with("events will never reach hook").stderr;
    assert!(log.lines().any(|it| it.contains("ERROR") && it.contains("outbox is full")), "{log}");
    assert!(log.contains(&format!("accepted={} dropped=0", events(&home).len())), "{log}");
}

/// Serves a reader beside sinks that are down, until it has given a verdict.
fn serve_with_a_backlog<'a>(home: &'a Home, reader: &str, sink: &str) -> Served<'a> {
    let served = Served::start_with(home, &format!("drain = '0s'\n{SINK}{reader}{sink}"));
    served.until_verdict("dock", "genuine");
    served
}

#[test]
fn removing_a_sink_that_is_owed_events_is_a_loss_until_it_is_put_back() {
    let home = site();
    let dock = dialled("dock", "virtual:pump.toml");
    let broker = |name| format!("[[sink]]\nname = '{name}'\nurl = 'mqtt://127.0.0.1:1/{name}'\n");
    let (all, alarms) = (broker("all"), broker("alarms") + "verdicts = ['counterfeit']\n");
    let mut served = serve_with_a_backlog(&home, &dock, &format!("{all}{alarms}"));
    let owed = served.metric("sink_pending_events{sink=\"all\"}");
    assert!(owed > 0.0);
    for (sinks, lost) in [(&*all, 0.0), ("", owed), (&all, 0.0), ("", owed)] {
        served.reload(&format!("{dock}{sinks}"));
        assert_eq!(served.metric("outbox_lost_events"), lost);
    }
    served.process.signal("TERM");
    served.process.wait().fails_with("never reached a sink that is now removed");

    // The same across a restart, and only once.
    serve_with_a_backlog(&home, &dock, &all).stop();
    let served = Served::start(&home, "");
    served.process.signal("TERM");
    served.process.wait().fails_with("never reached a sink that is now removed");
    Served::start(&home, "").stop();
}

#[tokio::test]
async fn the_history_says_which_verdicts_were_simulated() {
    let home = Home::new();
    home.run("init site").ok();
    let events = [false, true].map(|simulated| {
        let genuine = "genuine".parse().unwrap();
        let mut event = Verification::new("dock".into(), PUMP.parse().unwrap(), genuine, "right");
        event.simulated = simulated;
        event
    });
    let folder = home.path("site/outbox/serve");
    let outbox = Delivery::open(folder, Default::default(), Default::default(), vec![]).unwrap();
    outbox.submit(events).await;
    outbox.drain(std::time::Duration::from_secs(60)).await;
    for (flag, mark) in [("", "genuine (simulated)"), ("--csv", ",true"), ("--json", "simulated")] {
        let shown = home.run(&format!("history --site site {PUMP} {flag}")).ok().stdout;
        let oldest_first = shown.lines().rev().take(2).map(|line| line.contains(mark));
        assert_eq!(Vec::from_iter(oldest_first), [false, true], "{shown}");
    }
}

#[test]
fn released_monitoring_routes_and_metrics_stay() {
    let home = site();
    let served = Served::start(&home, &dialled("dock", "virtual:pump.toml"));
    served.until_verdict("dock", "genuine");
    eventually(|| served.get("/readyz").0 == 200);
    let routes = ["/metrics", "/healthz", "/readyz"];
    let routes = routes.map(|route| format!("GET {route} {}", served.get(route).0));
    let metrics = served.get("/metrics").1;
    let metric = |line: &str| match line.strip_prefix("# TYPE ") {
        Some(name_and_type) => Some(name_and_type.to_owned()),
        // Every other part is the value of a label, and the last is the figure.
        None if line.contains("\"}") => {
            Some(line.rsplit_once('"')?.0.split('"').step_by(2).collect::<String>() + "}")
        }
        None => None,
    };
    let metrics = metrics.lines().filter(|line| !line.starts_with("# HELP")).filter_map(metric);
    tagvouch_testkit::keep_promises("monitoring", metrics.chain(routes));
}

#[test]
fn dialled_and_calling_readers_reach_the_sink_and_the_history() {
    let home = site();
    home.run("cert issue reader gate --out .").ok();
    let secure = home.emulate("pump.toml --listen llrps://127.0.0.1:0");
    let door = format!("llrps://127.0.0.1:{}", free_port());
    let gate = format!("[[reader]]\nname = 'Gate'\nlisten = '{door}'\n");
    let mut served = Served::start(&home, &(dialled("dock", &secure.address) + &gate));
    assert_eq!(served.of_reader("up", "Gate"), 0.0);

    let stranger = home.spawn(&format!("emulate pump.toml --dial {door}"));
    served.process.stderr.until("turned away \"reader\"");
    drop(stranger);
    let call = format!("emulate clone.toml --dial {door} --cert gate.pem --key gate.key");
    let first = home.spawn(&call);
    served.until_verdict("dock", "genuine");
    served.until_verdict("Gate", "counterfeit");
    assert!(served.metric("refused_callers_total") >= 1.0);
    assert!(served.of_reader("certificate_expiry_timestamp_seconds", "Gate") > 1.7e9);

    // A reader that has lost its link without our noticing is let in again.
    first.signal("STOP");
    let _second = home.spawn(&call);
    eventually(|| served.of_reader("connections_total", "Gate") == 2.0);

    let history = || home.run(&format!("history {PUMP} --json")).ok().json();
    assert_eq!(history().len(), 2);
    assert!(served.stop().contains("stopped accepted=2 dropped=0"));
    let ids = |all: Vec<Value>| all.iter().map(|it| it["id"].to_string()).collect::<BTreeSet<_>>();
    assert_eq!(ids(history()), ids(events(&home)));
    assert_eq!(history()[0]["reader"], events(&home)[1]["reader"]);
    assert!(home.run(&format!("history {PUMP} --csv")).ok().stdout.contains(",'=Pump 7,"));
    assert!(home.run(&format!("history {PUMP} --since 1ms")).ok().stderr.contains("that matches"));
}

#[test]
fn a_reload_touches_only_what_changed() {
    let home = site();
    let [kept, changed, gone] = [(); 3].map(|()| home.emulate("pump.toml"));
    let both = dialled("kept", &kept.address) + &dialled("changed", &changed.address);
    let mut served = Served::start(&home, &(dialled("gone", &gone.address) + &both));
    ["kept", "changed", "gone"].iter().for_each(|name| served.until_verdict(name, "genuine"));

    assert!(served.reload(&format!("{both}powr = 20")).contains("not reloaded"));
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let door =
        format!("[[reader]]\nname = 'x'\nlisten = 'llrps://{}'", taken.local_addr().unwrap());
    assert!(served.reload(&format!("{both}{door}")).contains("cannot listen"));
    assert_eq!((served.metric("failed_reloads_total"), served.of_reader("up", "gone")), (2.0, 1.0));

    let all = dialled("gone", &gone.address) + &both;
    assert!(served.reload(&format!("{all}[console]")).contains("kept=3 stopped=0"));

    let new = dialled("new", "virtual:clone.toml") + "[[sink]]\nurl = 'new.csv'";
    let line = served.reload(&format!("{both}power = 20\n{new}"));
    assert!(line.contains("kept=1 stopped=2 started=2 sinks=2"), "{line}");
    served.until_verdict("new", "counterfeit");
    eventually(|| served.of_reader("up", "changed") == 1.0);
    assert_eq!(served.of_reader("connections_total", "kept"), 1.0);
    home.run(&format!("reader info {}", gone.address)).ok();
    served.stop();
    assert!(std::fs::read_to_string(home.path("new.csv")).unwrap().contains("counterfeit"));
    assert_eq!(kept.process.interrupt().stderr.matches(" connected").count(), 1);
}

#[test]
fn bad_readers_disturb_no_other_and_are_tried_again() {
    let home = site();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let (late, plain) = (format!("llrp://127.0.0.1:{}", free_port()), home.emulate("pump.toml"));
    let flood = "real_time = false\n[[tag]]\nepc = '3034257BF7194E4000000000'\ncount = 20000";
    let flood = home.emulate_text(flood);
    let tables = [
        dialled("silent", &format!("llrp://{}", silent.local_addr().unwrap())),
        dialled("late", &late),
        dialled("not-tls", &plain.address.replace("llrp:", "llrps:")),
        dialled("impossible", "virtual:pump.toml") + "antennas = 99\n",
        dialled("faulty", "virtual:faults"),
        dialled("flood", &flood.address) + "max_rate = 100\n",
        dialled("good", "virtual:pump.toml"),
    ];
    let mut served = Served::start(&home, &tables.concat());
    served.until_verdict("good", "genuine");
    served.process.stderr.until("more verdicts than its max_rate");
    home.run(&format!("registry revoke {PUMP}")).ok();
    served.until_verdict("good", "revoked");
    let _late = home.emulate(&format!("pump.toml --listen {late}"));
    served.until_verdict("late", "revoked");
    assert_eq!(served.get("/readyz"), (200, "ready\n".into()));
    assert_eq!(served.of_reader("connections_total", "good"), 1.0);
    assert!(["silent", "not-tls", "impossible"].iter().all(|it| served.of_reader("up", it) == 0.0));

    let log = served.stop();
    assert!(log.contains("there is no antenna 99"), "{log}");
    assert!(log.contains(&format!("accepted={} dropped=0", events(&home).len())), "{log}");
    assert_eq!(home.run("registry list --json").ok().json().len(), 1);
}

#[test]
fn a_reload_through_the_socket_gives_the_services_own_outcome() {
    let home = site();
    let reload = || {
        let mut reload = home.command("serve --reload control");
        Process::start(reload.env("HOOK", Web::SECRET)).wait()
    };
    let start = || {
        let mut serve = home.spawn("serve serve.toml --control control");
        serve.stderr.until("for monitoring");
        serve
    };
    home.write("serve.toml", format!("{SINK}{}", dialled("dock", "virtual:pump.toml")));
    reload().fails_with("no `serve --control` answers on control");
    home.run("serve serve.toml --control pump.toml").fails_with("cannot listen on pump.toml");
    let killed = start();
    killed.signal("KILL");
    killed.wait();

    let mut serve = start();
    home.run("serve serve.toml --control control").fails_with("cannot listen on control");
    // Only the caller has this variable.
    let hook = format!("[[sink]]\nurl = 'http://127.0.0.1:{}'\nsecret_env = 'HOOK'", free_port());
    home.write("serve.toml", format!("{SINK}{}{hook}", dialled("dock", "virtual:pump.toml")));
    reload().fails_with("the old configuration stays").fails_with("secret_env");
    home.write("serve.toml", format!("{SINK}{}", dialled("door", "virtual:pump.toml")));
    reload().ok();
    serve.stderr.until("kept=0 stopped=1 started=1");
}

#[test]
fn a_token_works_while_the_database_keeps_every_look_up_waiting() {
    let (Some(postgres), Some(mut curl)) = (Postgres::shared(), program("curl")) else { return };
    let (home, database, port) = (site(), postgres.new_database(), free_port());
    home.run(&format!("registry migrate {} --yes", postgres.url(&database))).ok();
    let token = home.run("token add wall --role viewer").ok().stdout;
    let console = format!("[console]\nlisten = '127.0.0.1:{port}'\n");
    let mut served = Served::start(&home, &(console + &dialled("dock", "virtual:pump.toml")));
    served.process.stderr.until("the console is listening");

    let lock = "BEGIN; LOCK tagvouch_registry.tokens; SELECT pg_sleep(60)";
    let _holder = Process::start(postgres.client("psql", &database).args(["-Xc", lock]));
    let waiting = "SELECT count(*) FROM pg_stat_activity
        WHERE datname = current_database() AND wait_event_type = 'Lock'";
    eventually(|| postgres.sql(&database, waiting) != "0");
    // A look-up gives up only after this long.
    curl.args(["--silent", "--fail", "--max-time", "10", "--oauth2-bearer", token.trim()]);
    let me = Process::start(curl.arg(format!("http://127.0.0.1:{port}/api/v1/me"))).wait();
    assert!(me.ok().stdout.contains("wall"));
}

#[test]
fn a_gateway_outlives_its_database_but_not_a_move_of_the_registry() {
    let Some(mut postgres) = Postgres::start() else { return };
    let (home, url) = (site(), postgres.url(&postgres.new_database()));
    home.run(&format!("registry migrate {url} --yes")).ok();
    let emulator = home.emulate("pump.toml");
    let reader = dialled("dock", &emulator.address);
    let mut served = Served::start_with(&home, &format!("registry_max_age = 5\n{SINK}{reader}"));
    served.until_verdict("dock", "genuine");

    postgres.kill();
    served.process.stderr.until("verifying has stopped");
    assert_eq!(
        served.get("/readyz"),
        (503, "not ready: its copy of the registry is too old\n".into())
    );
    postgres.restart();
    home.run(&format!("registry revoke {PUMP}")).ok();
    served.until_verdict("dock", "revoked");
    assert_eq!(served.get("/readyz").0, 200);

    home.run("registry migrate back.db --yes").ok();
    served.process.wait().fails_with("back.db");
}

#[test]
fn a_counterfeit_raises_an_output_and_a_clean_stop_lowers_it() {
    let home = site();
    let [bad, good] = ["clone.toml", "pump.toml"].map(|scenario| home.emulate(scenario));
    let rules = "[[rule]]\ngpo = 2\nduration = '1h'\n[[rule]]\ngpo = 9\nreaders = ['bad']";
    let tables = dialled("bad", &bad.address) + &dialled("good", &good.address) + rules;
    let is_high = |address| {
        let mut shown = String::new();
        eventually(|| {
            shown = home.run(&format!("reader gpio {address}")).stdout;
            !shown.is_empty()
        });
        shown.contains("output 2  high")
    };
    for (signal, stays_high) in [("KILL", true), ("TERM", false)] {
        let mut served = Served::start(&home, &tables);
        served.process.stderr.until("cannot set output 9");
        eventually(|| {
            served.metric("verdicts_total{reader=\"bad\",verdict=\"counterfeit\"}") > 0.0
        });
        let reports = served.of_reader("reports_total", "bad");
        eventually(|| served.of_reader("reports_total", "bad") > reports + 50.0);
        served.process.signal(signal);
        served.process.wait();
        assert_eq!([&bad.address, &good.address].map(is_high), [stays_high, false]);
    }
}

#[test]
fn prometheus_own_parser_reads_the_metrics_and_the_log_is_json() {
    let Some(mut parser) = python_peer("parse_metrics.py") else { return };
    let (home, name) = (site(), "dock \"1\" \\ {x}");
    let served = Served::start(&home, &dialled(name, "virtual:pump.toml"));
    served.until_verdict(name, "genuine");
    home.write("metrics.txt", served.get("/metrics").1);
    let samples = Process::start(parser.arg(home.path("metrics.txt"))).wait().ok().json();
    let genuine = samples.iter().find(|it| it["labels"]["verdict"] == "genuine").unwrap();
    assert_eq!((&genuine["labels"]["reader"], &genuine["value"]), (&name.into(), &1.0.into()));
    let manual = include_str!("../../../../docs/reference/serve.md");
    for sample in &samples {
        let name = sample["name"].as_str().unwrap().strip_prefix("tagvouch_").unwrap();
        assert!(manual.contains(&format!("`{name}`")), "{name} is not documented");
    }
    assert_eq!((served.get("/healthz").0, served.get("/other").0), (200, 404));
    home.run("serve serve.toml").fails_with("in use by another process");
    served.stop();

    let mut process = home.spawn("serve serve.toml --log-format json");
    process.stderr.until("reading");
    let log = process.interrupt().ok().stderr;
    let lines: Vec<Value> = log.lines().map(|line| line.parse().unwrap()).collect();
    assert!(lines.iter().any(|line| line["reader"] == name && line["level"] == "INFO"), "{log}");
    assert_eq!(lines.last().unwrap()["message"], "stopped");
}

#[test]
fn a_json_log_stays_json_through_a_slow_stop_and_a_failure() {
    let home = site();
    let parsed = |log: &str| -> Vec<Value> {
        log.lines().map(|line| line.parse().unwrap_or_else(|_| panic!("{log}"))).collect()
    };
    let dead = format!("[[sink]]\nurl = 'mqtt://127.0.0.1:{}'\n", free_port());
    home.write("serve.toml", format!("drain = '1h'\n{dead}{}", dialled("a", "virtual:pump.toml")));
    let mut process = home.spawn("serve serve.toml --log-format json");
    process.stderr.until("reading");
    eventually(|| !home.run(&format!("history {PUMP} --json")).stdout.is_empty());

    let second = home.run("serve serve.toml --log-format json");
    let last = parsed(&second.stderr).pop().unwrap();
    assert_eq!((second.status, &last["level"]), (Some(1), &"ERROR".into()));
    assert!(last["message"].as_str().unwrap().contains("in use by another process"), "{last}");

    process.signal("TERM");
    process.stderr.until("still ");
    let log = process.interrupt().stderr;
    assert!(parsed(&log).iter().any(|line| line["message"] == "stopping"), "{log}");
}

#[test]
fn verify_feeds_the_same_sinks() {
    let home = site();
    let mut verify = home.spawn(
        "verify virtual:pump.toml virtual:clone.toml --json --sink events.jsonl \
         --sink bad.csv#verdicts=counterfeit",
    );
    verify.until_distinct("verdict", 2);
    assert_eq!(verify.interrupt().ok().json(), events(&home));
    let csv = std::fs::read_to_string(home.path("bad.csv")).unwrap();
    assert_eq!((csv.lines().count(), csv.contains("counterfeit")), (2, true));
}

#[test]
fn air_that_cannot_keep_up_shows_in_the_log_and_the_metrics() {
    let home = site();
    home.write("crowd.toml", "reader.personality = 'fx'\n[[tag]]\nepc = 'ABCD0001'\ncount = 900\n");
    let reader = dialled("dock", "virtual:crowd.toml") + "mode = 3\nchallenge_lifetime = '2s'\n";
    let mut served = Served::start(&home, &reader);
    served.process.stderr.until("the air cannot keep up");
    assert_eq!(served.of_reader("air_overloaded", "dock"), 1.0);
    eventually(|| served.of_reader("round_seconds", "dock") > 2.0);
    served.until_verdict("dock", "unknown");
    assert_eq!(events(&home)[0]["simulated"], true);
}
