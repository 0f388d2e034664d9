//! The verifier API and the tap page under load, and a dock door that is far from its maker. Linux only.

#[path = "../common/mod.rs"]
mod common;
mod http;

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde_json::Value;
use tagvouch_crypto::aes128;
use tagvouch_crypto::diversify::MasterKey;
use tagvouch_text::hex;

use common::measure::{memory_mb, state_and_cpu};
use common::{show, tags, tagvouch};
use http::{Client, delayed, free_port};

const TAGS: u64 = 1_000_000;
const STICKERS: u64 = 100_000;
const POST: u64 = 100;
const PHONES: usize = 32;
const TAM1: &str = r#"{"scheme": "aes-tam1"}"#;
const META_KEY: [u8; 16] = [7; 16];
const MASTER_KEY: [u8; 16] = [9; 16];

/// Dropping it ends it.
struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    tags::write_table(&folder.join("tags.csv"), TAGS);
    let sticker =
        |n| format!("00{},card-sun,{}\n", hex::encode(&uid(n)), hex::encode(&file_key(n)));
    let write = |name, text: String| std::fs::write(folder.join(name), text).unwrap();
    write("stickers.csv", format!("epc,scheme,key\n{}", (0..STICKERS).map(sticker).join("")));
    write("meta.key", hex::encode(&META_KEY));
    for line in ["init", "enroll tags.csv", "enroll stickers.csv"] {
        run(folder, line);
    }
    let (api, page) = (free_port(), free_port());
    let token = run(folder, "token add partner --role verifier");
    write(
        "serve.toml",
        format!(
            "sink = [{{ url = 'events.jsonl', rotate_size = '100GB' }}]
            verifier = {{ listen = '127.0.0.1:{api}', max_rate = 100_000_000 }}
            taps = {{ listen = '127.0.0.1:{page}', max_rate = 1_000_000, meta_key_file = 'meta.key' }}"
        ),
    );
    let server = Server(at(folder, "serve serve.toml --log-level error").spawn().unwrap());
    let (id, connect) = (server.0.id().to_string(), || Client::new(api, token.trim()));

    println!("serve, with {TAGS} tags and {STICKERS} stickers, into a file");
    unanswered_challenges(&id, connect);
    answers(&id, connect);
    let ours = tap_rate(page, STICKERS, r#""verdict":"identified""#);
    show(&format!("taps a second from {PHONES} connections"), ours, None);
    drop(server);
    let peers = sphragis_rate(folder);
    show("the same for sphragis", peers, None);
    show("taps, times sphragis", ours / peers, Some((">=", 10.0)));
    dock_door();
}

fn at(folder: &Path, arguments: &str) -> Command {
    let mut command = tagvouch(&format!("--site site {arguments}"));
    command.current_dir(folder);
    command
}

fn run(folder: &Path, arguments: &str) -> String {
    let output = at(folder, arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Hands out the numbers below `count` to this many connections, and gives the seconds taken.
fn load(
    connections: usize,
    count: u64,
    connect: impl Fn() -> Client,
    work: impl Fn(&mut Client, u64) + Sync,
) -> f64 {
    let clients = Vec::from_iter((0..connections).map(|_| connect()));
    let (next, start) = (AtomicU64::new(0), Instant::now());
    std::thread::scope(|scope| {
        for mut client in clients {
            let numbers =
                std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|n| *n < count);
            let work = &work;
            scope.spawn(move || numbers.for_each(|n| work(&mut client, n)));
        }
    });
    start.elapsed().as_secs_f64()
}

fn unanswered_challenges(server: &str, connect: impl Fn() -> Client + Copy) {
    let memory_after = |count| {
        load(4, count, connect, |client, _| drop(client.call("/v1/challenges", TAM1)));
        memory_mb(server, "VmRSS:").unwrap()
    };
    let (before, after) = (memory_after(20_000), memory_after(500_000));
    show(
        "MB gained over 500,000 challenges that nobody answers",
        (after - before).max(0.0),
        Some(("<", 2.0)),
    );
}

/// Each post has a challenge of its own, and tags that have not been seen.
fn answers(server: &str, connect: impl Fn() -> Client) {
    let cpu = state_and_cpu(server).1;
    load(4, TAGS / POST, connect, |client, post| {
        let challenge: Value = client.call("/v1/challenges", TAM1).parse().unwrap();
        let message = hex::decode(challenge["message"].as_str().unwrap()).unwrap();
        let block = [&[0x96, 0xC5, 1, 2, 3, 4], &message[2..]].concat().try_into().unwrap();
        let answer = |tag| {
            let response = aes128::encrypt(&tags::key(tag), block);
            let [epc, tid, response] =
                [&tags::epc(tag)[..], &tags::tid(tag), &response].map(hex::encode);
            format!(r#"{{"epc":"{epc}","tid":"{tid}","response":"{response}"}}"#)
        };
        let answers = (post * POST..(post + 1) * POST).map(answer).join(",");
        let body = format!(r#"{{"challenge":{},"tags":[{answers}]}}"#, challenge["id"]);
        assert_eq!(client.call("/v1/answers", &body).matches(r#""genuine""#).count() as u64, POST);
    });
    // The sink's share of the work may still be to come.
    std::thread::sleep(Duration::from_secs(2));
    let rate = TAGS as f64 / (state_and_cpu(server).1 - cpu);
    show("answers per CPU-second, in posts of 100", rate, Some((">=", 1e5)));
    show("peak MB", memory_mb(server, "VmHWM:").unwrap(), None);
}

fn uid(sticker: u64) -> [u8; 7] {
    let serial = sticker.wrapping_mul(0x9E37_79B9_7F4A_7C15) % (1 << 48);
    *((4 << 48) | serial).to_be_bytes().last_chunk().unwrap()
}

/// NXP's AN10922, as sphragis has it.
fn file_key(sticker: u64) -> [u8; 16] {
    MasterKey::new(&MASTER_KEY).key_for(&uid(sticker)).expose().try_into().unwrap()
}

/// Each of the first `count` stickers is tapped once, and must pass.
fn tap_rate(port: u16, count: u64, passed: &str) -> f64 {
    let link = |sticker| {
        let tap = [&uid(sticker)[..], &[1, 0, 0]].concat();
        let picc =
            aes128::encrypt(&META_KEY, [&[0xC7], &tap[..], &[0; 5]].concat().try_into().unwrap());
        let session = aes128::cmac(&file_key(sticker), &[&[0x3C, 0xC3, 0, 1, 0, 0x80], &tap]);
        let mac = Vec::from_iter(aes128::cmac(&session, &[]).into_iter().skip(1).step_by(2));
        format!("/t?picc_data={}&cmac={}", hex::encode(&picc), hex::encode(&mac))
    };
    let links = Vec::from_iter((0..count).map(link));
    let tap = |client: &mut Client, sticker| {
        let reply = client.call(&links[sticker as usize], "");
        assert!(reply.contains(passed), "{reply}");
    };
    count as f64 / load(PHONES, count, || Client::new(port, ""), tap)
}

/// Its own production stack on SQLite, with a worker for each core, and without its rate limit.
fn sphragis_rate(folder: &Path) -> f64 {
    let (port, cores) = (free_port(), std::thread::available_parallelism().unwrap());
    let mut command = Command::new(tagvouch_testkit::tool("python/bin/uvicorn").unwrap());
    let arguments = format!(
        "sphragis.api:create_app_from_env --factory --no-access-log --log-level error --workers {cores} --port {port}"
    );
    let keys = [("META_READ", META_KEY), ("MASTER_FILE", MASTER_KEY)]
        .map(|(name, key)| (name, hex::encode(&key)));
    let settings =
        [("IP_RATE", "1e9"), ("IP_BURST", "1000000"), ("LOG_UID", "plain"), ("LOG_LEVEL", "ERROR")];
    for (name, value) in keys.iter().map(|(name, key)| (*name, &key[..])).chain(settings) {
        command.env(format!("SPHRAGIS_{name}"), value);
    }
    let mut server = command.args(arguments.split(' ')).current_dir(folder).spawn().unwrap();
    Client::new(port, "").call("/healthz", "");
    std::thread::sleep(Duration::from_secs(2));
    let rate = tap_rate(port, STICKERS / 10, "GENUINE");
    // Only so does it end its workers.
    Command::new("sh").args(["-c", &format!("kill -TERM {}", server.id())]).status().unwrap();
    server.wait().unwrap();
    rate
}

/// Four pallets of 100 pass two readers, 3 s each, among 300 foreign tags. One part is a clone.
fn dock_door() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let parts = |first: u32, count: u32, more: &str| {
        let arrive = 2 + 5 * (first / 100);
        let tags =
            format!("epc = '3034257BF7194E40{first:08X}', count = {count}, scheme = 'aes-tam1'");
        format!("{{ {tags}, arrive = {arrive}, depart = {}{more} }},", arrive + 3)
    };
    let pallets = [parts(0, 100, ""), parts(100, 100, ""), parts(200, 100, ""), parts(300, 99, "")];
    let field = pallets.concat() + &parts(399, 1, ", behaviour = 'wrong-key'");
    let foreign = "{ epc = '3034F4E4E40AD9C000000001', count = 300, user_words = 0 }";
    let scenario =
        format!("reader = {{ personality = 'fx', antennas = [1, 2] }}\ntag = [{field}{foreign}]");
    let port = free_port();
    std::fs::write(folder.join("door.toml"), scenario).unwrap();
    std::fs::write(folder.join("serve.toml"), format!("verifier.listen = '127.0.0.1:{port}'"))
        .unwrap();
    run(folder, "init");
    run(folder, "enroll virtual:door.toml");
    let token = run(folder, "token add receiver --role verifier");
    let _maker = Server(at(folder, "serve serve.toml --log-level error").spawn().unwrap());
    Client::new(port, "");

    let mut readers = [(); 2].map(|()| {
        let mut emulate = at(folder, "emulate door.toml --listen llrp://127.0.0.1:0");
        Server(emulate.stderr(Stdio::piped()).spawn().unwrap())
    });
    let addresses = readers.iter_mut().map(|reader| {
        let mut lines = BufReader::new(reader.0.stderr.as_mut().unwrap()).lines();
        let line = lines.find(|line| line.as_ref().unwrap().contains("listening on"));
        line.unwrap().unwrap().rsplit(' ').next().unwrap().to_owned()
    });
    let (addresses, far) = (addresses.format(" "), delayed(port, Duration::from_millis(100)));
    let mut verify =
        tagvouch(&format!("verify {addresses} -d 22s --json --verifier http://127.0.0.1:{far}"));
    let output =
        verify.env("TAGVOUCH_VERIFIER_TOKEN", token).env("XDG_DATA_HOME", folder).output().unwrap();
    let events =
        Vec::from_iter(output.stdout.lines().map(|line| line.unwrap().parse::<Value>().unwrap()));
    let count = |verdict| {
        events.iter().filter(|it| it["verdict"] == verdict).map(|it| &it["epc"]).unique().count()
            as f64
    };
    println!("a dock door without keys, 100 ms from its maker each way");
    show("% of honest tags genuine", count("genuine") / 3.99, Some((">=", 99.0)));
    show("tags counterfeit, of 1 clone", count("counterfeit"), None);
}
