//! The library as `docs/guides/rust.md` shows it.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tagvouch_emulator::Emulator;
use tagvouch_emulator::demo::Demo;
use tagvouch_gateway::{
    Batch, Builder, Change, Error, Event, Gateway, ReaderOptions, Sink, SinkError, Site, Uuid,
    Verdict, Verification,
};

const PUMP: &str = "3066C4409047E140075BCD15";

/// Runs an example against the demo's reader over mutual TLS, in the folder that it returns.
async fn run_example(name: &'static str) -> (String, tempfile::TempDir) {
    let demo = Demo::prepare().await.unwrap();
    let address = demo.address().to_string();
    let (site, _reader, _guard) = demo.into_parts();
    let test = std::env::current_exe().unwrap();
    let mut example = Command::new(test.ancestors().nth(2).unwrap().join("examples").join(name));
    let folder = tempfile::tempdir().unwrap();
    example.arg(site.folder()).arg(address).current_dir(&folder);
    let output = tokio::task::spawn_blocking(move || example.output()).await.unwrap();
    let output = output.expect("`cargo test` builds the examples, unless a target is chosen");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    (String::from_utf8(output.stdout).unwrap(), folder)
}

fn demo_site(folder: &Path) -> Site {
    let site = Site::init(folder, &[]).unwrap();
    let (scenario, registry) = (tagvouch_emulator::load_scenario("").unwrap(), site.registry());
    tagvouch_emulator::enrol(&scenario, &registry.unwrap(), tagvouch_registry::Existing::Refuse)
        .unwrap();
    site
}

fn at_virtual_reader() -> Builder {
    let builder = Gateway::builder().simulator(&Emulator).duration(Duration::from_secs(30));
    builder.reader("dock=virtual:".parse().unwrap())
}

#[test]
fn the_guide_shows_the_examples_whole() {
    let guide = include_str!("../../../docs/guides/rust.md");
    for example in [include_str!("../examples/verify.rs"), include_str!("../examples/own_sink.rs")]
    {
        assert!(guide.contains(example.split_once("\n\n").unwrap().1));
    }
}

#[tokio::test]
async fn the_first_example_tells_good_tags_from_bad() {
    let (printed, _) = run_example("verify").await;
    assert!(printed.contains(&format!("{PUMP} genuine: ")), "{printed}");
    assert!(printed.contains("3066C4409047E24000007A69 counterfeit: "), "{printed}");
}

#[tokio::test]
async fn the_second_example_feeds_both_sinks() {
    let (printed, folder) = run_example("own_sink").await;
    let kept = std::fs::read_to_string(folder.path().join("verdicts.jsonl")).unwrap();
    let kept: Vec<Verification> =
        kept.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    assert!(kept.iter().all(|event| event.tag.to_string().starts_with("3066")));
    let counterfeits = kept.iter().filter(|event| event.verdict == Verdict::Counterfeit);
    assert_eq!(counterfeits.count(), printed.lines().count());
    assert!(printed.contains("3066C4409047E24000007A69 at "), "{printed}");
}

/// Fails its first call.
struct Flaky(bool, Arc<Mutex<BTreeSet<Uuid>>>);

impl Sink for Flaky {
    async fn send(&mut self, batch: &Batch<'_>) -> Result<(), SinkError> {
        if !std::mem::replace(&mut self.0, true) {
            return Err(std::io::Error::other("not yet").into());
        }
        self.1.lock().unwrap().extend(batch.events()?.iter().map(|event| event.id));
        Ok(())
    }
}

#[tokio::test]
async fn a_sink_that_fails_gets_every_verdict_later() {
    let (folder, delivered) = (tempfile::tempdir().unwrap(), Arc::default());
    let builder = at_virtual_reader().site(demo_site(folder.path()));
    let builder = builder.custom_sink("flaky", Flaky(false, Arc::clone(&delivered)));
    let mut gateway = builder.verify().await.unwrap();
    let mut given = BTreeSet::new();
    while let Some(event) = gateway.next().await.unwrap() {
        if let Event::Verifications(batch) = event {
            assert!(batch.iter().all(|event| event.simulated && &*event.reader == "dock"));
            given.extend(batch.iter().map(|event| event.id));
            gateway.stopper().stop();
        }
    }
    assert!(!given.is_empty());
    assert_eq!(*delivered.lock().unwrap(), given);
}

#[tokio::test]
async fn an_inventory_and_visits_need_no_site_and_heed_the_filter() {
    let mut options = ReaderOptions::default();
    options.set("filter", [PUMP]).unwrap();
    let builder = || at_virtual_reader().options(options.clone());
    for mut gateway in [builder().inventory().await.unwrap(), builder().visits().await.unwrap()] {
        let mut seen = BTreeSet::new();
        while let Some(event) = gateway.next().await.unwrap() {
            match event {
                Event::Reads(reads) => seen.extend(reads.iter().map(|read| read.epc.to_vec())),
                Event::Changes(changes) => seen.extend(changes.iter().map(|change| match change {
                    Change::Arrive(tag) | Change::Depart(tag) => tag.epc.to_vec(),
                })),
                _ => continue,
            }
            gateway.stopper().stop();
        }
        assert_eq!(seen, [tagvouch_text::hex::decode(PUMP).unwrap()].into());
    }
}

#[tokio::test]
async fn an_address_to_listen_on_is_parsed_in_place() -> Result<(), Box<dyn std::error::Error>> {
    let gateway = Gateway::builder().listen("llrp://127.0.0.1:0".parse()?).inventory().await?;
    assert!(gateway.listening().is_some());
    Ok(())
}

#[tokio::test]
async fn a_builder_that_cannot_work_says_why() {
    assert!(matches!(Gateway::builder().inventory().await, Err(Error::NoReader)));
    assert!(matches!(at_virtual_reader().verify().await, Err(Error::NoSite)));
    let with_sink = at_virtual_reader().sink("a.jsonl");
    assert!(matches!(with_sink.inventory().await, Err(Error::NothingToDeliver)));
    let unsimulated = Gateway::builder().reader("virtual:".parse().unwrap());
    assert!(matches!(unsimulated.inventory().await, Err(Error::NoSimulator)));
}
