//! What a service's tasks share, and the view of it that front ends get.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use tagvouch_delivery::Delivery;
use tagvouch_gateway::dock::{Portal, PortalStatus, Shipments};
use tagvouch_gateway::makers::Makers;
use tagvouch_gateway::places::Places;
use tagvouch_gateway::{Proven, Simulation, Verdict, Verification};
use tagvouch_gen2::EpcPrefix;
use tagvouch_link::Monitor;
use tagvouch_registry::Registry;
use tagvouch_site::Site;
use tokio::sync::broadcast;

use crate::ReaderStatus;
use crate::reader::ManagedReader;
use crate::web::NamedTokens;

/// How many batches a watcher may fall behind.
const WATCHED_BATCHES: usize = 4096;

type Watcher = broadcast::Receiver<Arc<[Verification]>>;

/// A view of a running service. Clones are cheap, and may outlive it.
#[derive(Clone)]
pub struct Handle(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) site: Site,
    pub(crate) registry: Registry,
    pub(crate) delivery: Arc<Delivery>,
    /// Whether there is a console, which shows what each verdict cost and so needs its trace.
    pub(crate) is_watched: bool,
    pub(crate) watchers: broadcast::Sender<Arc<[Verification]>>,
    pub(crate) is_stopping: AtomicBool,
    pub(crate) tallies: Tallies,
    pub(crate) proven: Proven,
    pub(crate) shipments: Arc<Shipments>,
    pub(crate) places: Arc<Places>,
    pub(crate) tokens: Arc<NamedTokens>,
    pub(crate) makers: Mutex<Arc<Makers>>,
    /// In the order of their first readers.
    pub(crate) portals: Mutex<Vec<Arc<Portal>>>,
    /// Has listened since the start, for a console that would otherwise miss the first verdicts.
    first_watcher: Mutex<Option<Watcher>>,
    /// The readers, in the configuration's order.
    pub(crate) managed: Mutex<Vec<Arc<ManagedReader>>>,
    monitors: Mutex<Vec<Monitor>>,
}

#[derive(Default)]
pub(crate) struct Tallies {
    pub(crate) refused_callers: Counter,
    pub(crate) reloads: Counter,
    pub(crate) failed_reloads: Counter,
    /// By portal and result.
    pub(crate) passes: Mutex<BTreeMap<(String, &'static str), u64>>,
    /// The verdicts for partners and phones, by the caller's name.
    pub(crate) callers: Mutex<BTreeMap<(Arc<str>, Verdict), u64>>,
    /// By the place of the alarm, and the other one.
    pub(crate) two_places: Mutex<BTreeMap<[String; 2], u64>>,
}

impl Shared {
    pub(crate) fn new(
        site: Site,
        registry: Registry,
        delivery: Delivery,
        shipments: Arc<Shipments>,
        is_watched: bool,
    ) -> Self {
        let (watchers, first) = broadcast::channel(WATCHED_BATCHES);
        Self {
            site,
            places: Places::new(registry.clone()),
            tokens: NamedTokens::new(registry.clone()),
            makers: Mutex::default(),
            registry,
            delivery: delivery.into(),
            is_watched,
            watchers,
            first_watcher: is_watched.then_some(first).into(),
            is_stopping: AtomicBool::new(false),
            tallies: Tallies::default(),
            proven: Proven::default(),
            shipments,
            portals: Mutex::default(),
            managed: Mutex::default(),
            monitors: Mutex::default(),
        }
    }

    /// Passes on verdicts that came from no reader of ours.
    pub(crate) async fn announce(&self, events: Vec<Verification>) {
        if events.is_empty() {
            return;
        }
        for run in
            events.chunk_by(|one, next| one.verdict == next.verdict && one.reader == next.reader)
        {
            let key = (run[0].reader.clone(), run[0].verdict);
            *self.tallies.callers.lock().entry(key).or_default() += run.len() as u64;
        }
        self.delivery.submit(&events).await;
        if self.watchers.receiver_count() > 0 {
            // It fails only if the last watcher has just left.
            let _ = self.watchers.send(events.into());
        }
    }

    pub(crate) fn readers(&self) -> Vec<ReaderStatus> {
        self.managed.lock().iter().map(|reader| reader.status()).collect()
    }

    pub(crate) fn watch_certificates(&self, monitor: Monitor) {
        self.monitors.lock().push(monitor);
    }

    /// New warnings about certificates, each once however many ends share the file.
    pub(crate) fn certificate_news(&self) -> Vec<String> {
        let mut all = Vec::new();
        let mut monitors = self.monitors.lock();
        monitors.retain_mut(|monitor| monitor.news().map(|news| all.extend(news)).is_some());
        all.sort();
        all.dedup();
        all
    }
}

impl Handle {
    pub fn site(&self) -> &Site {
        &self.0.site
    }

    pub fn registry(&self) -> &Registry {
        &self.0.registry
    }

    /// Verdicts from now on or, for a console's first call, from the start. A
    /// receiver that falls behind misses some, and delays nothing.
    pub fn subscribe(&self) -> broadcast::Receiver<Arc<[Verification]>> {
        self.0.first_watcher.lock().take().unwrap_or_else(|| self.0.watchers.subscribe())
    }

    /// Every reader, in the configuration's order.
    pub fn readers(&self) -> Vec<ReaderStatus> {
        self.0.readers()
    }

    /// The folder of its outbox, which holds its history.
    pub fn outbox(&self) -> &std::path::Path {
        self.0.delivery.folder()
    }

    /// The state of the outbox and the sinks.
    pub fn delivery(&self) -> tagvouch_delivery::Status {
        self.0.delivery.status()
    }

    /// The registry's tokens, as they were last read.
    pub fn tokens(&self) -> Arc<NamedTokens> {
        self.0.tokens.clone()
    }

    /// Where the tags lie that its makers judge.
    pub fn makers_products(&self) -> Vec<EpcPrefix> {
        self.0.makers.lock().products()
    }

    /// Every portal.
    pub fn portals(&self) -> Vec<PortalStatus> {
        self.0.portals.lock().iter().map(|portal| portal.status()).collect()
    }

    pub fn simulation(&self, name: &str) -> Option<Arc<dyn Simulation>> {
        self.reader(name)?.simulation.clone()
    }

    /// What a reader's tags are verified against. For a `virtual:` reader that is a
    /// [sandbox](Registry::sandbox), so what is enrolled there never reaches the site.
    pub fn registry_of(&self, reader: &str) -> Option<Registry> {
        Some(self.reader(reader)?.registry.clone())
    }

    fn reader(&self, name: &str) -> Option<Arc<ManagedReader>> {
        self.0.managed.lock().iter().find(|reader| *reader.config.name == *name).cloned()
    }
}

impl std::fmt::Debug for Handle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Handle").field(&self.0.site).finish()
    }
}
