//! The binary, a real pcscd and the vpcd driver, with our virtual card behind them.

#![cfg(target_os = "linux")]

use std::fs::File;
use std::io::{PipeWriter, Write};
use std::process::Command;

use tagvouch_testkit::{program, tool};

use crate::card::with_card;
use crate::card_provision::{on_badge, with_badge};
use crate::promises::keep_fields_of;
use crate::support::{Home, Outcome, Process, eventually};

/// vpcd listens on every interface, so the daemon gets a network of its own, with only loopback.
/// Its socket has a fixed place, so it gets its own /run as well. `set -e` keeps it from starting
/// without them.
const START: &str = "set -e; ip link set lo up; mount -t tmpfs tmpfs /run; echo $$; read go; \
                     exec \"$0\" --foreground --info --config \"$1\"";

struct Rig {
    home: Home,
    /// A process in the namespaces.
    pid: String,
    daemon: Process,
    go: PipeWriter,
}

impl Rig {
    fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new("nsenter");
        command.args([
            "--target",
            &self.pid,
            "--user",
            "--net",
            "--mount",
            "--preserve-credentials",
        ]);
        command.arg(format!("--wd={}", self.home.path("").display()));
        command.arg(program).args(arguments.split_whitespace());
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command
            .env("HOME", self.home.path(""))
            .env("XDG_DATA_HOME", self.home.path(""))
            .env("TAGVOUCH_PASSPHRASE", "open sesame");
        command.stdin(File::open(self.home.path("input")).unwrap());
        command
    }

    fn spawn(&self, arguments: &str) -> Process {
        Process::start(
            &mut self.command(env!("CARGO_BIN_EXE_tagvouch"), &format!("card {arguments}")),
        )
    }

    fn run(&self, arguments: &str) -> Outcome {
        self.spawn(arguments).wait()
    }

    /// The namespaces, in which the daemon waits for [`start`](Self::start).
    fn new(home: Home) -> Option<Self> {
        let tools =
            (tool("pcsc/usr/sbin/pcscd"), tool("pcsc/usr/lib/pcsc/drivers/serial/libifdvpcd.so"));
        let (Some(pcscd), Some(driver)) = tools else { return None };
        let [Some(mut unshare), Some(_), Some(_)] = ["unshare", "ip", "scriptor"].map(program)
        else {
            return None;
        };
        home.write("input", "4711");
        std::fs::create_dir(home.path("readers")).unwrap();
        let reader = "FRIENDLYNAME \"Virtual PCD\"\nDEVICENAME /dev/null:0x8C7B\nCHANNELID 0x8C7B";
        home.write(
            "readers/vpcd",
            format!("{reader}\nLIBPATH {}\n", driver.canonicalize().unwrap().display()),
        );
        let (wait, go) = std::io::pipe().unwrap();
        unshare.args(["--map-root-user", "--net", "--mount", "sh", "-c", START]).stdin(wait);
        let mut daemon = Process::start(unshare.arg(pcscd).arg(home.path("readers")));
        Some(Self { home, pid: daemon.stdout.until(""), daemon, go })
    }

    fn start(&mut self) {
        self.go.write_all(b"\n").unwrap();
        self.daemon.stdout.until("daemon ready");
    }
}

#[test]
fn the_binary_and_scriptor_share_a_card_through_pcscd() {
    let Some(mut rig) = Rig::new(with_card(Home::new(), "classic-1k")) else { return };
    rig.run("doctor").fails_with("the PC/SC service is not running");
    rig.start();
    assert_eq!(
        rig.run("readers --json").ok().distinct("reader"),
        ["Virtual PCD 00 00", "Virtual PCD 00 01"]
    );
    rig.run("info").fails_with("there is no card");

    let mut watch = rig.spawn("watch --json");
    let card = rig.spawn("emulate card.bin");
    let arrival = watch.stdout.until("arrived");
    assert!(arrival.contains(r#""uid":"04010203040506","type":"classic-1k""#));
    let (readers, arrivals) =
        (rig.run("readers --json").ok().json(), vec![arrival.parse().unwrap()]);
    keep_fields_of("json-pcsc", [("card readers", readers), ("card watch", arrivals)]);
    rig.run("doctor").ok();
    rig.run("put locker").ok();
    // The first key is wrong, so the card halts and must be selected again.
    rig.home.write("wrong.keys", "010203040506");
    assert_eq!(rig.run("get locker --sector-keys wrong.keys").ok().stdout, "4711\n");
    rig.home.run("init site").ok();
    rig.run("enroll --site site").ok();
    let verified = rig.run("verify --site site --strict --json").ok();
    assert_eq!(verified.distinct("reader"), ["Virtual PCD 00 00"]);
    assert!(verified.json()[0].get("simulated").is_none());
    std::fs::copy(rig.home.path("card.bin"), rig.home.path("copy.bin")).unwrap();
    for change in ["put other", "verify --advance --strict", "enroll --overwrite"] {
        rig.run(&format!("{change} --site site --reader virtual:copy.bin")).ok();
    }
    rig.run("verify --site site --strict").ok();
    rig.run("write --cipher none --block 60 --text Maranatha --overwrite").ok();

    rig.home.write("script", "FF 86 00 00 05 01 00 3C 60 00\nFF B0 00 3C 10\nFF B0 00 04 10\n");
    let mut scriptor = rig.command("scriptor", "-r");
    let played = Process::start(scriptor.args(["Virtual PCD 00 00", "script"])).wait().ok().stdout;
    assert!(
        played.contains("< 4D 61 72 61 6E 61 74 68 61 00") && played.contains("< 63 00"),
        "{played}"
    );

    drop(card);
    watch.stdout.until("left");
    drop(watch);
    rig.home.write("input", "another");
    let _card = rig.spawn("emulate card.bin --pull-at 26");
    rig.run("put locker --wait 30s").fails_with("taken away");
    assert_eq!(rig.run("get locker --reader virtual:card.bin").ok().stdout, "4711\n");
}

#[test]
fn python_desfire_and_the_service_share_a_desfire_through_pcscd() {
    let Some(mut rig) = Rig::new(with_badge("desfire-ev1")) else { return };
    let Some(python) = tool("python/bin/python") else { return };
    rig.home.write(
        "serve.toml",
        "[[reader]]\naddress = 'pcsc:PCD 00 00'\n[[sink]]\nurl = 'events.jsonl'\n",
    );
    let serve =
        || Process::start(&mut rig.command(env!("CARGO_BIN_EXE_tagvouch"), "serve serve.toml"));
    on_badge(&rig.home, "provision --yes").ok();
    let mut service = serve();
    service.stderr.until("not running");
    rig.start();
    service.stderr.until("waiting for cards");
    let _card = rig.spawn("emulate badge.json");
    let events = || std::fs::read_to_string(rig.home.path("events.jsonl")).unwrap_or_default();
    eventually(|| events().contains(r#""verdict":"genuine""#));

    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/peers/python_desfire.py");
    let said =
        Process::start(&mut rig.command(python.to_str().unwrap(), script)).wait().ok().stdout;
    assert_eq!(
        said,
        "uid 04010203040506\napplications 545601 deadbe\nread badge 12\nversion 7\nrefused 0xae\n"
    );
    rig.run("verify --strict").ok();
    service.interrupt().ok();
    assert!(events().lines().count() == 1 && !events().contains("simulated"), "{}", events());
}

#[test]
fn each_secure_family_is_provisioned_verified_and_reset_through_pcscd() {
    let Some(mut rig) = Rig::new(Home::with_site()) else { return };
    rig.start();
    let mut watch = rig.spawn("watch");
    for kind in ["ntag424", "desfire-ev3", "ultralight-c", "ultralight-aes"] {
        rig.home.run(&format!("card new {kind}.json --type {kind}")).ok();
        let card = rig.spawn(&format!("emulate {kind}.json"));
        watch.stdout.until(kind);
        for job in ["provision --yes", "put door", "reset --yes", "provision --yes"] {
            rig.run(job).ok();
        }
        let verified = rig.run("verify --cost").ok().stdout;
        assert!(verified.contains("genuine") && verified.contains("measured"), "{verified}");
        drop(card);
        watch.stdout.until("left");
    }
}
