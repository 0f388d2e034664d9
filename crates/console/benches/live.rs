//! Frame times of the Live page in Chromium, while a virtual reader's tags are verified.
//!
//! `cargo bench --bench live [-- TAGS]`. The tags pass once in 20 s, so 100,000 give 5,000 verdicts
//! a second.

use std::error::Error;
use std::process::Command;

use tagvouch_console::Console;
use tagvouch_emulator::{enrol, load_scenario};
use tagvouch_gateway::ReaderOptions;
use tagvouch_registry::Existing;
use tagvouch_service::{Config, ConsoleConfig, Service};
use tagvouch_site::Site;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let tags = std::env::args().find_map(|text| text.parse().ok()).unwrap_or(100_000_u32);
    let Some(python) = tagvouch_testkit::tool("python/bin/python") else { return Ok(()) };
    let folder = tempfile::tempdir()?;
    let site = Site::init(&folder.path().join("site"), &[])?;
    let path = folder.path().join("belt.toml").display().to_string();
    std::fs::write(&path, belt(tags))?;
    enrol(&load_scenario(&path)?, &site.registry()?, Existing::Refuse)?;

    // In session 2 a tag answers once a pass, which leaves the processor to the browser.
    let mut options = ReaderOptions::default();
    options.session = 2;
    options.antennas = vec![1];
    let readers = [format!("belt=virtual:{path}").parse()?];
    let config = Config::for_readers(&readers, &options);
    let service = Service::start(site, config, &tagvouch_emulator::Emulator).await?;
    let mut config = ConsoleConfig::default();
    config.listen.set_port(0);
    let console = Console::start(service.handle(), &config).await?;

    let mut browser = Command::new(python);
    browser.args([concat!(env!("CARGO_MANIFEST_DIR"), "/benches/live.py"), console.url()]);
    let status = browser.arg(console.token_file()).arg(tags.to_string()).status()?;
    console.shut_down().await;
    service.shut_down().await;
    if status.success() { Ok(()) } else { Err("the browser's script failed".into()) }
}

/// One tag in ten is a clone, so that the rows differ.
fn belt(tags: u32) -> String {
    let series = |item: &str, count: u32, behaviour: &str| {
        format!(
            "[[tag]]\nepc = '3034257BF719{item}00000001'\ncount = {count}\nlabel = 'Crate {item}'\n\
             scheme = 'aes-tam1'\nbehaviour = '{behaviour}'\n\
             stagger = '{}us'\ndepart = '2s'\nrepeat = '20s'\n",
            20_000_000 / count
        )
    };
    let genuine = series("4E40", tags - tags / 10, "honest");
    let clones = series("4E80", tags / 10, "wrong-key");
    format!("version = 1\nreal_time = false\npersistence = '5s'\n{genuine}{clones}")
}
