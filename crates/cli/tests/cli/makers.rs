//! A gateway without keys, and the makers that judge for it.

use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;

use crate::support::{Home, Outcome, Process, eventually, free_port};

/// A site with a scenario's tags, whose verifier is running.
struct Maker {
    home: Home,
    url: String,
    service: Process,
}

impl Maker {
    /// It gives `receiver` its token, as the file `name`.
    fn start(scenario: &str, receiver: &Home, name: &str) -> Self {
        let home = Home::with_site();
        home.write("own.toml", scenario);
        home.run(if scenario.is_empty() { "enroll virtual:" } else { "enroll virtual:own.toml" })
            .ok();
        receiver.write(name, home.run("token add shop --role verifier").ok().stdout);
        let address = format!("127.0.0.1:{}", free_port());
        home.write("serve.toml", format!("[verifier]\nlisten = '{address}'\n"));
        Self { service: serve(&home), url: format!("http://{address}"), home }
    }
}

fn serve(home: &Home) -> Process {
    let mut service = home.spawn("serve serve.toml");
    service.stderr.until("started");
    service
}

fn tags(first: &str, count: u32, more: &str) -> String {
    format!(
        "[[tag]]\nepc = '{first}'\ncount = {count}\nscheme = 'aes-tam1'\nkey = '{:032X}'\n{more}\n",
        0xC0FFEE
    )
}

/// Each EPC's verdicts, sorted.
fn verdicts(events: impl IntoIterator<Item = Value>) -> BTreeMap<String, Vec<String>> {
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for event in events {
        let [epc, verdict] =
            ["epc", "verdict"].map(|field| event[field].as_str().unwrap().to_owned());
        let verdicts = all.entry(epc).or_default();
        verdicts.push(verdict);
        verdicts.sort();
        verdicts.dedup();
    }
    all
}

#[test]
fn a_receiver_with_no_site_gets_the_verdicts_that_the_maker_would() {
    let receiver = Home::new();
    let maker = Maker::start("", &receiver, "token");
    let reader = maker.home.emulate("");
    let run = format!("verify {} --duration 5s --json", reader.address);
    let own = verdicts(maker.home.run(&run).ok().json());
    let mut command =
        receiver.command(&format!("{run} --verifier {} --sink events.jsonl", maker.url));
    command.env("TAGVOUCH_VERIFIER_TOKEN", fs::read_to_string(receiver.path("token")).unwrap());
    let outcome = Process::start(&mut command).wait().ok();
    assert_eq!(verdicts(outcome.json()), own);
    assert!(own.values().flatten().any(|verdict| verdict == "counterfeit"));
    assert_eq!(
        fs::read_to_string(receiver.path("events.jsonl")).unwrap().lines().count(),
        outcome.json().len()
    );
    let history = maker.home.run("history --reader shop --json").ok().distinct("verdict");
    assert!(
        ["genuine", "counterfeit"].iter().all(|verdict| history.contains(&verdict.to_string()))
    );
}

#[test]
fn each_prefix_goes_to_its_maker_and_one_that_is_down_holds_up_no_other() {
    let (receiver, [a, b]) = (Home::new(), [tags("AA000001", 5, ""), tags("BB000001", 5, "")]);
    let (first, second) = (Maker::start(&a, &receiver, "a"), Maker::start(&b, &receiver, "b"));
    let reader = receiver.emulate_text(&[a, b, tags("CC000001", 1, "")].concat());
    let run = format!(
        "verify {} --duration 4s --json --verifier AA={} --verifier-token-file a --verifier BB={} --verifier-token-file b",
        reader.address, first.url, second.url
    );
    let by_prefix = |outcome: &Outcome| {
        let all = verdicts(outcome.json())
            .into_iter()
            .map(|(epc, all)| format!("{} {}", &epc[..2], all.join("+")));
        Vec::from_iter(std::collections::BTreeSet::from_iter(all))
    };
    assert_eq!(by_prefix(&receiver.run(&run).ok()), ["AA genuine", "BB genuine", "CC unknown"]);
    assert!(
        first
            .home
            .run("history --json")
            .ok()
            .distinct("epc")
            .iter()
            .all(|epc| epc.starts_with("AA"))
    );

    second.service.interrupt().ok();
    let outcome = receiver.run(&run).ok();
    assert_eq!(by_prefix(&outcome), ["AA genuine", "BB inconclusive", "CC unknown"]);
    assert!(
        outcome.stdout.contains("its maker cannot be reached")
            && outcome.stderr.contains(&second.url)
    );
    receiver
        .run(run.trim_end_matches("--verifier-token-file b"))
        .is_bad_usage("for each --verifier");
}

#[test]
fn a_portal_passes_a_makers_pallet_and_follows_its_revocations_and_restarts() {
    let receiver = Home::with_site();
    let (theirs, ours) = (tags("AA000001", 3, ""), tags("DD000001", 1, ""));
    let mut maker = Maker::start(&theirs, &receiver, "tagvouch/site/token");
    receiver.write("ours.toml", &ours);
    receiver.run("enroll virtual:ours.toml").ok();
    let reader = receiver.emulate_text(&(theirs + &ours));
    receiver.write("asn.csv", "epc\nAA000001\nAA000002\nAA000003\nDD000001\n");
    let config = format!(
        "[[reader]]\nname = 'a'\naddress = '{}'\n[[portal]]\nname = 'door'\nreaders = ['a']\nlongest = '3s'\n\
         [[maker]]\nurl = '{}'\ntoken_file = 'token'\n",
        reader.address, maker.url
    );
    receiver.write("tagvouch/site/serve.toml", config);
    assert_eq!(receiver.run("shipment add ASN-1 asn.csv").ok().stderr, "");
    let mut service = receiver.spawn("serve");
    service.stderr.until("green: all 4 passed");

    maker.service.interrupt().ok();
    service.stderr.until("cannot be reached");
    maker.home.run("registry revoke AA000002").ok();
    maker.service = serve(&maker.home);
    service.stderr.until("answers again");
    eventually(|| receiver.run("history AA000002 --limit 1").stdout.contains("revoked"));
    service.interrupt().ok();
}

#[test]
fn a_verifier_is_reached_over_tls_and_never_in_clear_across_a_network() {
    let (maker, receiver) = (Home::with_site(), Home::new());
    maker.write("serve.toml", "[verifier]\nlisten = '0.0.0.0:0'\n");
    maker.run("serve serve.toml --check").fails_with("line 1: other machines can reach");
    maker.run("cert issue reader api --host 127.0.0.1").ok();
    let certs = maker.path("tagvouch/site/certs");
    let tls = format!("cert = '{0}/api.pem'\nkey = '{0}/api.key'", certs.display());
    maker.write("serve.toml", format!("[verifier]\nlisten = '127.0.0.1:0'\n{tls}"));
    maker.write("own.toml", tags("AA000001", 2, ""));
    maker.run("enroll virtual:own.toml").ok();
    receiver.write("token", maker.run("token add shop --role verifier").ok().stdout);
    receiver.write("field.toml", tags("AA000001", 2, ""));
    let mut service = maker.spawn("serve serve.toml");
    let run = format!(
        "verify virtual:field.toml -d 2s --strict --verifier-token-file token --verifier {}",
        service.address()
    );

    let distrusted = receiver.run(&run);
    assert!(
        distrusted.status == Some(3) && distrusted.stderr.contains("with --verifier-ca"),
        "{distrusted:?}"
    );
    receiver
        .run(&format!("{run} --verifier-ca {}", maker.path("tagvouch/site/certs/ca.pem").display()))
        .ok();
    assert!(maker.run("history --json").ok().json().iter().all(|event| event["simulated"] == true));
    maker.run("token revoke shop").ok();
    let trusting = format!("{run} --verifier-ca {}", certs.join("ca.pem").display());
    eventually(|| receiver.run(&trusting).stderr.contains("it refuses our token"));
    receiver
        .run(&run.replace("https://127.0.0.1", "http://verify.invalid"))
        .fails_with("use https://");
}
