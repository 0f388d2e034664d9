//! How soon a portal's lamp follows the moment at which its result is certain, as seen on the wire.

use std::error::Error;
use std::time::{Duration, SystemTime};

use tagvouch_delivery::history::Query;
use tagvouch_emulator::{Emulator, Endpoint, VirtualReader, enrol};
use tagvouch_gateway::{Site, Verdict, outboxes};
use tagvouch_model::Item;
use tagvouch_registry::Existing;
use tagvouch_service::{Config, Service};
use tagvouch_sim::Scenario;
use tagvouch_testkit::bench::show;
use tagvouch_testkit::wiretap::{Edge, Wiretap};

const PAIRS: u32 = 5;
const GREEN: u8 = 1;
const RED: u8 = 2;

/// Two pallets of 100 take turns among 300 foreign tags. The second has a clone.
const SCENARIO: &str = "
reader = { personality = 'fx', antennas = [1] }
gpi = [
  { port = 1, state = 'high', at = '2s', repeat = '4s' },
  { port = 1, state = 'low', at = '5s', repeat = '4s' },
]
tag = [
  { epc = '3034257BF7194E4000000100', count = 100, scheme = 'aes-tam1', arrive = '2s', depart = '5s', repeat = '8s' },
  { epc = '3034257BF7194E4000000200', count = 99, scheme = 'aes-tam1', arrive = '6s', depart = '9s', repeat = '8s' },
  { epc = '3034257BF7194E4000000263', behaviour = 'wrong-key', arrive = '6s', depart = '9s', repeat = '8s' },
  { epc = '3034F4E4E40AD9C000000001', count = 300 },
]";

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let (folder, scenario) = (tempfile::tempdir()?, Scenario::parse(SCENARIO)?);
    let site = Site::init(folder.path(), &[])?;
    let registry = site.registry()?;
    enrol(&scenario, &registry, Existing::Refuse)?;
    let listed = scenario.tags().filter(|tag| tag.scheme.is_some()).map(|tag| Item {
        epc: tag.epc,
        label: None,
        pallet: Some(tag.epc.as_bytes()[10].to_string().into()),
    });
    registry.add_shipment("ASN", &Vec::from_iter(listed), false)?;
    let reader = VirtualReader::start(&scenario, Some(&registry), Endpoint::loopback(None).await?)?;
    let (tap, file) =
        (Wiretap::start(&reader.address().to_string()), folder.path().join("serve.toml"));
    let portal = format!(
        "{{ name = 'door', readers = ['a'], eye = 1, gap = 0, green = {GREEN}, red = {RED} }}"
    );
    std::fs::write(
        &file,
        format!("reader = [{{ name = 'a', address = '{}' }}]\nportal = [{portal}]", tap.address),
    )?;
    let service = Service::start(site.clone(), Config::load(&file, &Emulator)?, &Emulator).await?;
    tokio::time::sleep(Duration::from_millis(1500) + PAIRS * Duration::from_secs(8)).await;
    service.shut_down().await;

    let edges = tap.edges();
    let cleared =
        Vec::from_iter(edges.iter().filter(|it| !it.is_output && !it.high).map(|it| it.time));
    let query = Query { verdicts: vec![Verdict::Counterfeit], ..Query::default() };
    let caught =
        Vec::from_iter(outboxes::history(&site, &query, 99)?.events.iter().map(|it| it.time));
    let delays = [
        ("the beam clearing to green", GREEN, cleared),
        ("a counterfeit verdict to red", RED, caught),
    ];
    for (what, port, causes) in delays {
        let lit =
            Vec::from_iter(edges.iter().filter(|it| it.is_output && it.high && it.port == port));
        assert_eq!(lit.len() as u32, PAIRS, "{}", tap.lamps());
        let longest = lit.iter().map(|edge| delay(edge, &causes)).max().unwrap_or_default();
        show(
            &format!("from {what}, the longest of {PAIRS}, ms"),
            1e3 * longest.as_secs_f64(),
            Some(("<=", 200.0)),
        );
    }
    Ok(())
}

fn delay(lamp: &Edge, causes: &[SystemTime]) -> Duration {
    let delays = causes.iter().filter_map(|cause| lamp.time.duration_since(*cause).ok());
    delays.min().expect("a lamp has a cause")
}
