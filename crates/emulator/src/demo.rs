//! The main job from nothing: a temporary site, a virtual reader, mutual TLS, and verdicts.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use tagvouch_auth::Verdict;
use tagvouch_cost::{Breakdown, Pricer, Profile, Work};
use tagvouch_gateway::{Event, Gateway, Notice, ReaderSpec, Verification};
use tagvouch_gen2::Epc;
use tagvouch_link::{Address, Role, TlsInfo};
use tagvouch_model::Item;
use tagvouch_registry::Existing;
use tagvouch_sim::Scenario;
use tagvouch_site::Site;
use tempfile::TempDir;

use crate::{Endpoint, Error, VirtualReader, enrol};

/// The demo ends sooner when every verdict is in.
const LONGEST_RUN: Duration = Duration::from_secs(6);

/// A temporary site with the demo's tags enrolled, and a virtual reader that has them in its field.
#[derive(Debug)]
pub struct Demo {
    scenario: Scenario,
    site: Site,
    reader: VirtualReader,
    _folder: TempDir,
}

/// What the demo measured.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// The link, as the gateway saw it.
    pub tls: Option<TlsInfo>,
    /// Each verdict, and how long after the start of the inventory it came.
    pub verdicts: Vec<(Verdict, Duration)>,
    /// How many tag reports were judged.
    pub reads: u64,
    /// The time that the gateway spent on them.
    pub busy: Duration,
    /// The verdicts that the scenario calls for and that did not come, and the reverse.
    pub surprises: Vec<(Epc, Verdict)>,
}

impl Demo {
    /// Makes the site, enrols good and bad tags, and starts the reader.
    pub async fn prepare() -> Result<Self, Error> {
        Self::with("demo").await
    }

    /// The same with three good tags whose proofs differ in cost.
    pub async fn prepare_costs() -> Result<Self, Error> {
        Self::with("costs").await
    }

    async fn with(scenario: &str) -> Result<Self, Error> {
        let scenario = Scenario::builtin(scenario).expect("the demo's scenarios are built in");
        let folder = tempfile::Builder::new()
            .prefix("tagvouch-demo-")
            .tempdir()
            .map_err(Error::Temporary)?;
        let site = Site::init(folder.path(), &[])?;
        let registry = site.registry()?;
        enrol(&scenario, &registry, Existing::Refuse)?;
        let endpoint = Endpoint::loopback(Some(&site.tls(Role::Reader))).await?;
        let reader = VirtualReader::start(&scenario, Some(&registry), endpoint)?;
        Ok(Self { scenario, site, reader, _folder: folder })
    }

    /// Opens a shipment of two pallets, and starts a second reader that they pass in turn.
    pub async fn start_door(&self) -> Result<VirtualReader, Error> {
        let scenario = Scenario::builtin("dock").expect("the demo's scenarios are built in");
        let registry = self.site.registry()?;
        enrol(&scenario, &registry, Existing::Refuse)?;
        // The serial number's first byte is the pallet's number, and its second the pump's.
        let item = |epc: Epc| {
            let [.., pallet, pump] = *epc.as_bytes() else { unreachable!("an SGTIN has 12 bytes") };
            let (label, pallet) = (format!("Pump {pump}"), format!("P{pallet}"));
            Item { epc, label: Some(label), pallet: Some(pallet.into()) }
        };
        registry.add_shipment(
            "ASN-1",
            &Vec::from_iter(scenario.tags().map(|tag| item(tag.epc))),
            false,
        )?;
        let endpoint = Endpoint::loopback(Some(&self.site.tls(Role::Reader))).await?;
        Ok(VirtualReader::start(&scenario, Some(&registry), endpoint)?)
    }

    pub fn address(&self) -> &Address {
        self.reader.address()
    }

    /// The reader, under the name `dock-1`.
    pub fn reader_spec(&self) -> ReaderSpec {
        format!("dock-1={}", self.address()).parse().expect("an address parses as it is shown")
    }

    pub fn tags(&self) -> usize {
        self.scenario.tags().len()
    }

    /// For a front that does its own verifying: the site, the reader, and a guard whose dropping
    /// removes the site.
    pub fn into_parts(self) -> (Site, VirtualReader, impl Send) {
        (self.site, self.reader, self._folder)
    }

    /// Verifies the field as `verify` would, and shows each verdict as it comes, with its cost on
    /// the default profile.
    pub async fn run(
        self,
        mut show: impl FnMut(&Verification, Option<Breakdown>),
    ) -> Result<Outcome, Error> {
        let builder = Gateway::builder().reader(self.reader_spec()).site(self.site);
        let mut gateway = builder.duration(LONGEST_RUN).trace(true).verify().await?;
        let pricer = Pricer::new(Profile::load(Profile::DEFAULT).expect("the profile is built in"));
        let cost = |one: &_| Work::of(one, [self.reader.work_log()])?.price(&pricer).ok()?;

        let expected: BTreeSet<_> =
            self.scenario.tags().filter_map(|tag| Some((tag.epc, tag.expect?))).collect();
        let (mut outcome, mut given, mut started) =
            (Outcome::default(), BTreeSet::new(), Instant::now());
        while let Some(event) = gateway.next().await? {
            match event {
                Event::Reader(_, Notice::Started { link, .. }) => {
                    outcome.tls = link.tls;
                    started = Instant::now();
                }
                Event::Verifications(batch) => {
                    outcome
                        .verdicts
                        .extend(batch.iter().map(|one| (one.verdict, started.elapsed())));
                    given.extend(batch.iter().map(|one| (*one.tag.epc(), one.verdict)));
                    batch.iter().for_each(|one| show(one, cost(one)));
                    if given.is_superset(&expected) {
                        gateway.stopper().stop();
                    }
                }
                Event::Finished(summary) => {
                    outcome.reads = summary.reads;
                    outcome.busy = summary.busy;
                }
                _ => {}
            }
        }
        self.reader.shut_down().await;
        outcome.surprises = given.symmetric_difference(&expected).copied().collect();
        Ok(outcome)
    }
}
