//! Starts, reloads and stops the whole.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use itertools::Itertools;
use tagvouch_delivery::{Delivery, SinkConfig, Status};
use tagvouch_gateway::dock::{Portal, Shipments};
use tagvouch_gateway::makers::Makers;
use tagvouch_gateway::{Opened, Simulator, outboxes};
use tagvouch_link::{Address, Dialer, Role};
use tagvouch_site::{LinkOptions, Site};
use tokio::task::{JoinHandle, JoinSet};
use tokio_util::sync::{CancellationToken, DropGuard};
use tracing::{error, info, warn};

use crate::config::{Direction, ReaderConfig};
use crate::dock::{self, RunningPortal};
use crate::handle::Shared;
use crate::inbound::InboundPort;
use crate::reader::{ManagedReader, ReaderTask};
use crate::web::Listeners;
use crate::{Config, Error, Handle, events_log, monitoring, places, taps, verifier};

/// A site's readers, verifying into its outbox. Dropping it stops them without draining.
pub struct Service {
    shared: Arc<Shared>,
    config: Config,
    simulator: &'static dyn Simulator,
    readers: HashMap<Arc<str>, Running>,
    portals: Vec<RunningPortal>,
    ports: Vec<InboundPort>,
    listeners: Listeners,
    taps_url: Option<String>,
    /// Each ends only with a failure that the service cannot outlive.
    background: JoinSet<Error>,
}

struct Running {
    reader: Arc<ManagedReader>,
    stop: DropGuard,
    task: JoinHandle<()>,
}

impl Service {
    /// Opens the registry, reads every certificate that `config` names, and checks that the outbox
    /// and the sinks' paths can be written. It starts nothing and takes no port, so it is safe beside
    /// a running service.
    pub fn check(site: &Site, config: &Config) -> Result<(), Error> {
        site.registry()?;
        Delivery::check_folder(&outboxes::of_service(site, config.is_configured))?;
        config.sinks.iter().try_for_each(SinkConfig::check_writable)?;
        Dialers::check(site, config)
    }

    /// Loads the registry, opens the outbox and starts every reader. One that cannot be reached is
    /// no failure, and is tried again for as long as the service runs.
    pub async fn start(
        site: Site,
        config: Config,
        simulator: &'static dyn Simulator,
    ) -> Result<Self, Error> {
        // Opening the outbox takes up the new list of sinks, so mistakes are looked for first.
        Dialers::check(&site, &config)?;
        let registry = site.registry()?;
        let folder = outboxes::of_service(&site, config.is_configured);
        let Config { outbox, history, sinks, .. } = config.clone();
        let delivery = Delivery::open(&folder, outbox, history, sinks)?;
        let registry = registry.mirrored_for(config.registry_max_age)?;
        let is_watched = config.console.is_some() || !config.is_configured;
        let shipments = Shipments::open(registry.clone())?;
        let shared = Arc::new(Shared::new(site, registry, delivery, shipments.clone(), is_watched));
        let mut background = JoinSet::new();
        background.spawn(events_log::watch(shared.clone()));
        background.spawn(dock::keep_in_step(shipments));
        background.spawn(places::keep_in_step(shared.clone()));
        background.spawn(places::keep_announcing(shared.clone()));
        shared.places.set_travels(config.travels.clone());
        let mut service = Self {
            shared,
            config: config.clone(),
            simulator,
            readers: HashMap::new(),
            portals: Vec::new(),
            ports: Vec::new(),
            listeners: Listeners::default(),
            taps_url: None,
            background,
        };
        let makers = Arc::new(Makers::start(&config.makers).await?);
        let managed = service.prepare(&config, &makers).await?;
        *service.shared.makers.lock() = makers;
        service.set_ports(&config).await?;
        let listener = match config.monitoring {
            Some(address) => Some(monitoring::bind(address).await?),
            None => None,
        };
        service.open_listeners(&config).await?;
        service.set_readers(managed).await;
        // Any sooner, and a probe could find the service ready with no readers.
        if let Some(listener) = listener {
            service.background.spawn(monitoring::serve(listener, service.shared.clone()));
        }
        let ((readers, sinks), tags) = (config.counts(), service.shared.registry.count()?);
        info!(readers, sinks, tags, "started");
        Ok(service)
    }

    /// A view for front ends.
    pub fn handle(&self) -> Handle {
        Handle(self.shared.clone())
    }

    /// Where the tap page listens, if there is one.
    pub fn taps_url(&self) -> Option<&str> {
        self.taps_url.as_deref()
    }

    /// Takes up a newly loaded configuration, and logs the outcome. Readers and sinks that it leaves
    /// as they were are not touched, and if it cannot be used the old one stays in force.
    pub async fn reload(&mut self, loaded: Result<Config, Error>) -> Result<(), Error> {
        let outcome = match loaded {
            Ok(config) => self.change_to(config).await,
            Err(error) => Err(error),
        };
        self.shared.tallies.reloads.inc();
        outcome.inspect_err(|error| {
            self.shared.tallies.failed_reloads.inc();
            error!("not reloaded, so the old configuration stays: {error}");
        })
    }

    /// Waits for a failure that only a restart can mend. It is safe to cancel.
    pub async fn failure(&mut self) -> Error {
        match self.background.join_next().await {
            Some(Ok(error)) => error,
            _ => std::future::pending().await,
        }
    }

    /// Takes our specs off the readers, writes their last verdicts to the outbox, and gives the
    /// sinks their time to catch up. What they have not taken waits for the next start, and
    /// [`Status::losses`] says what never will reach them.
    pub async fn shut_down(mut self) -> Status {
        info!("stopping");
        self.shared.is_stopping.store(true, Relaxed);
        self.ports.clear();
        self.listeners.close().await;
        stop_all(std::mem::take(&mut self.readers).into_values()).await;
        self.set_portals(&[]).await;
        if let Err(error) = dock::sync(&self.shared.shipments).await
            && self.shared.shipments.has_unwritten()
        {
            error!("the shipments may lack the last findings: {error}");
        }
        if let Err(error) = places::sync(&self.shared).await {
            error!("other gateways may lack the last sightings: {error}");
        }
        places::announce(&self.shared).await;
        let status = self.shared.delivery.drain(self.config.drain).await;
        events_log::sum_up(&status);
        status
    }

    async fn open_listeners(&mut self, config: &Config) -> Result<(), Error> {
        if let Some(config) = &config.verifier {
            self.background.spawn(verifier::keep_tokens_current(self.shared.tokens.clone()));
            let routes = verifier::start(&self.shared, config);
            self.listeners.open("the verifier", &config.endpoint, routes).await?;
        }
        if let Some(config) = &config.taps {
            let routes = taps::start(&self.shared, config);
            self.taps_url = Some(self.listeners.open("taps", &config.endpoint, routes).await?);
        }
        Ok(())
    }

    /// Everything that can fail comes before the first reader is stopped.
    async fn change_to(&mut self, config: Config) -> Result<(), Error> {
        let makers = if config.makers == self.config.makers {
            self.shared.makers.lock().clone()
        } else {
            Arc::new(Makers::start(&config.makers).await?)
        };
        let managed = self.prepare(&config, &makers).await?;
        let Config { outbox, history, sinks, .. } = config.clone();
        let changed = match self.set_ports(&config).await {
            Ok(()) => {
                self.shared.delivery.reconfigure(outbox, history, sinks).await.map_err(Error::from)
            }
            failed => failed,
        };
        if changed.is_err() {
            return self.set_ports(&self.config.clone()).await.and(changed);
        }
        self.shared.places.set_travels(config.travels.clone());
        let (kept, stopped, started) = self.set_readers(managed).await;
        *self.shared.makers.lock() = makers;
        let Config { monitoring, console, verifier, taps, registry_max_age, .. } =
            self.config.clone();
        let in_force =
            Config { monitoring, console, verifier, taps, registry_max_age, ..config.clone() };
        if in_force != config {
            warn!(
                "[monitoring], [console], [verifier], [taps] and registry_max_age change only at a restart"
            );
        }
        info!(kept, stopped, started, sinks = config.sinks.len(), "reloaded");
        self.config = in_force;
        Ok(())
    }

    /// Each configured reader: the running one, if its settings, its portal and the makers are unchanged.
    async fn prepare(
        &self,
        config: &Config,
        makers: &Arc<Makers>,
    ) -> Result<Vec<Arc<ManagedReader>>, Error> {
        let shared = &*self.shared;
        let Shared { site, registry, .. } = shared;
        let (mut managed, mut dialers) = (Vec::new(), Dialers::default());
        let portals = Vec::from_iter(config.portals.iter().map(|portal| {
            let mut running = self.portals.iter().map(|running| &running.portal);
            let unchanged = running.find(|running| running.config() == portal).cloned();
            unchanged.unwrap_or_else(|| Portal::new(portal.clone(), self.shared.shipments.clone()))
        }));
        for reader in &config.readers {
            let portal =
                portals.iter().find(|it| it.config().readers.contains(&reader.name)).cloned();
            let is_unchanged = |running: &&Arc<ManagedReader>| {
                running.config == *reader
                    && Arc::ptr_eq(&running.makers, makers)
                    && running.portal.as_ref().map(Arc::as_ptr) == portal.as_ref().map(Arc::as_ptr)
            };
            let running = self.readers.get(&reader.name).map(|running| &running.reader);
            if let Some(unchanged) = running.filter(is_unchanged) {
                managed.push(unchanged.clone());
                continue;
            }
            let dialer = dialers.get(site, reader)?;
            managed.push(Arc::new(match &reader.direction {
                Direction::Inbound { .. } | Direction::Card(_) => {
                    ManagedReader::new(reader.clone(), None, None, shared, (portal, makers.clone()))
                }
                Direction::Outbound(spec) => {
                    let opened = spec.open(&dialer, Some(self.simulator), Some(registry)).await;
                    let Opened { reader: mut dialled, simulation } =
                        opened.map_err(Error::of_reader(&reader.name))?;
                    dialled.name = reader.name.clone();
                    ManagedReader::new(
                        reader.clone(),
                        Some(dialled),
                        simulation,
                        shared,
                        (portal, makers.clone()),
                    )
                }
            }));
        }
        dialers.0.iter().for_each(|(_, dialer)| self.shared.watch_certificates(dialer.monitor()));
        Ok(managed)
    }

    /// Old listeners close first, since a new one may want the same port.
    async fn set_ports(&mut self, config: &Config) -> Result<(), Error> {
        let callers =
            || config.readers.iter().filter_map(|reader| Some((listen_of(reader)?, reader)));
        let is_wanted = |port: &InboundPort| {
            callers().any(|(address, reader)| {
                port.address == *address && port.link == reader.options.tls()
            })
        };
        let outdated: Vec<InboundPort> =
            self.ports.extract_if(.., |port| !is_wanted(port)).collect();
        for port in outdated {
            port.close().await;
        }
        for (address, reader) in callers() {
            if !self.ports.iter().any(|port| port.address == *address) {
                let port = InboundPort::open(address, &reader.options.tls(), &self.shared).await;
                self.ports.push(port.map_err(Error::of_reader(&reader.name))?);
            }
        }
        Ok(())
    }

    /// Returns how many were kept, stopped and started. A reader takes one client, so an old link
    /// is closed before a new one is dialled.
    async fn set_readers(&mut self, managed: Vec<Arc<ManagedReader>>) -> (usize, usize, usize) {
        let is_wanted =
            |running: &Running| managed.iter().any(|reader| Arc::ptr_eq(reader, &running.reader));
        let outdated = self.readers.extract_if(|_, running| !is_wanted(running));
        let outdated: Vec<Running> = outdated.map(|(_, running)| running).collect();
        let (kept, stopped) = (self.readers.len(), outdated.len());
        stop_all(outdated).await;
        self.set_portals(&managed).await;
        for reader in &managed {
            self.readers.entry(reader.config.name.clone()).or_insert_with(|| {
                let stop = CancellationToken::new();
                let work = ReaderTask::start(reader.clone(), self.shared.clone(), stop.clone());
                let task = tokio::spawn(work);
                Running { reader: reader.clone(), stop: stop.drop_guard(), task }
            });
        }
        *self.shared.managed.lock() = managed;
        (kept, stopped, self.readers.len() - kept)
    }

    /// Runs the portals of these readers, and no others.
    async fn set_portals(&mut self, readers: &[Arc<ManagedReader>]) {
        let mut old = std::mem::take(&mut self.portals);
        for portal in
            readers.iter().filter_map(|it| it.portal.as_ref()).unique_by(|it| &it.config().name)
        {
            let kept = old.extract_if(.., |running| Arc::ptr_eq(&running.portal, portal)).next();
            let start = || RunningPortal::start(portal.clone(), self.shared.clone());
            self.portals.push(kept.unwrap_or_else(start));
        }
        *self.shared.portals.lock() = self.portals.iter().map(|it| it.portal.clone()).collect();
        for running in old {
            running.stop().await;
        }
    }
}

/// They clean up side by side. Each reader lives until then, with its virtual reader if it has one.
async fn stop_all(readers: impl IntoIterator<Item = Running>) {
    let stop = |Running { stop, task, .. }| {
        drop(stop);
        task
    };
    for task in readers.into_iter().map(stop).collect::<Vec<_>>() {
        let _ = task.await;
    }
}

fn listen_of(reader: &ReaderConfig) -> Option<&Address> {
    if let Direction::Inbound { listen, .. } = &reader.direction { Some(listen) } else { None }
}

/// One for each distinct set of TLS options, so that its files are read and watched once.
#[derive(Default)]
struct Dialers(Vec<(LinkOptions, Dialer)>);

impl Dialers {
    fn check(site: &Site, config: &Config) -> Result<(), Error> {
        let mut dialers = Self::default();
        let check =
            |reader: &ReaderConfig| reader.options.check().map_err(Error::of_reader(&reader.name));
        config.readers.iter().try_for_each(check)?;
        config.readers.iter().try_for_each(|reader| dialers.get(site, reader).map(drop))
    }

    /// For a reader that dials in, this only checks the files.
    fn get(&mut self, site: &Site, reader: &ReaderConfig) -> Result<Dialer, Error> {
        let address = reader.direction.address();
        let is_secure = address.is_some_and(Address::is_secure);
        let known = self.0.iter().find(|(link, _)| is_secure && *link == reader.options.tls());
        if let Some((_, dialer)) = known {
            return Ok(dialer.clone());
        }
        let dialer = reader.options.tls().dialer(Some(site), Role::Client, address.as_slice());
        let dialer = dialer.map_err(Error::of_reader(&reader.name))?;
        self.0.extend(is_secure.then(|| (reader.options.tls(), dialer.clone())));
        Ok(dialer)
    }
}
