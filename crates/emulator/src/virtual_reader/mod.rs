mod server;
mod visitor;
mod wire;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

use tagvouch_gen2::Epc;
use tagvouch_link::{Address, Dialer, LinkError, Listener, Remedy, TlsSettings};
use tagvouch_registry::Registry;
use tagvouch_sim::{Scenario, ScenarioError, WorkLog};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::Error;
use server::{Change, Server};
pub use visitor::Visitor;

/// Notices that nobody collects are dropped past this many.
const QUEUED_NOTICES: usize = 64;
const QUEUED_CHANGES: usize = 1024;

/// A scenario's reader on a socket, for any LLRP client. Dropping it stops it.
#[derive(Debug)]
pub struct VirtualReader {
    address: Address,
    work_log: WorkLog,
    notices: mpsc::Receiver<(String, Vec<Remedy>)>,
    changes: mpsc::Sender<Change>,
    tags: AtomicUsize,
    stop: DropGuard,
    task: JoinHandle<()>,
}

/// How a virtual reader meets its client.
#[derive(Debug)]
#[non_exhaustive]
pub enum Endpoint {
    /// It waits for the client.
    Listen(Listener),
    /// It calls the client, and calls again whenever the link is down.
    Dial(Address, Dialer),
}

impl Endpoint {
    /// A free port on loopback: with mutual TLS if there are settings, plain if not.
    pub async fn loopback(tls: Option<&TlsSettings>) -> Result<Self, LinkError> {
        let address = if tls.is_some() { "llrps://127.0.0.1:0" } else { "llrp://127.0.0.1:0" };
        let address = address.parse().expect("both are valid addresses");
        Listener::bind(&address, tls.unwrap_or(&TlsSettings::default())).await.map(Self::Listen)
    }
}

impl VirtualReader {
    /// Starts the reader. Call it within a tokio runtime.
    ///
    /// With a registry, a tag for which the scenario gives no key gets the one that the registry
    /// expects, as if that site had personalised it, and keys that change go on from their stored state.
    pub fn start(
        scenario: &Scenario,
        registry: Option<&Registry>,
        endpoint: Endpoint,
    ) -> Result<Self, tagvouch_registry::Error> {
        let reader = simulate(scenario, registry)?;
        let address = match &endpoint {
            Endpoint::Listen(listener) => listener.local_address(),
            Endpoint::Dial(address, _) => address.clone(),
        };
        let ((sender, notices), stop) = (mpsc::channel(QUEUED_NOTICES), CancellationToken::new());
        let work_log = reader.work_log();
        let (changes, changing) = mpsc::channel(QUEUED_CHANGES);
        let task = tokio::spawn(Server::new(reader, sender).run(endpoint, changing, stop.clone()));
        let tags = scenario.tags().len().into();
        Ok(Self { address, work_log, notices, changes, tags, stop: stop.drop_guard(), task })
    }

    /// Puts a scenario's tags into the field, keyed as in [`start`](Self::start). Their times count
    /// from now; the rest of the scenario is ignored.
    pub fn admit(&self, scenario: &Scenario, registry: Option<&Registry>) -> Result<(), Error> {
        let donor = simulate(scenario, registry)?;
        let place = self.changes.try_reserve().map_err(|_| Error::FieldBusy)?;
        let more = |tags| Some(tags + scenario.tags().len()).filter(|&n| n <= Scenario::MAX_TAGS);
        let counted = self.tags.fetch_update(Ordering::Relaxed, Ordering::Relaxed, more);
        counted.map_err(|_| ScenarioError::TooManyTags)?;
        place.send(Change::TakeTagsOf(Box::new(donor)));
        Ok(())
    }

    /// Takes every tag that shows this EPC, or hides it, out of the field.
    pub fn withdraw(&self, epc: Epc) -> Result<(), Error> {
        self.changes.try_send(Change::Withdraw(epc)).map_err(|_| Error::FieldBusy)
    }

    /// Where it listens, or whom it dials.
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// What its tags on simulated processors do, for the traces of their verdicts.
    pub fn work_log(&self) -> &WorkLog {
        &self.work_log
    }

    /// The next line of its log: who connected, who left, which output changed, and who was
    /// refused, why and with what remedies.
    pub async fn next_notice(&mut self) -> Option<(String, Vec<Remedy>)> {
        self.notices.recv().await
    }

    /// Says goodbye to the client, and returns when the port is free.
    pub async fn shut_down(self) {
        drop(self.stop);
        let _ = self.task.await;
    }
}

fn simulate(
    scenario: &Scenario,
    registry: Option<&Registry>,
) -> Result<tagvouch_sim::Reader, tagvouch_registry::Error> {
    let (view, mut failure) = (registry.map(Registry::view).transpose()?, None);
    let mut reader = tagvouch_sim::Reader::new(scenario, SystemTime::now(), &mut |epc, scheme| {
        let record = view.as_ref()?.get(epc).map_err(|error| failure = Some(error)).ok()?;
        let enrolled = record.filter(|record| record.scheme == scheme).map(|record| record.key);
        enrolled.or_else(|| Some(registry?.derived_key(epc, scheme)))
    });
    reader.resume(&mut |epc| {
        view.as_ref()?.enrolled(epc).map_err(|error| failure = Some(error)).ok()?
    });
    reader.issue(&mut |scheme, number| {
        registry?.key_pair(scheme, number).map_err(|error| failure = Some(error)).ok()?
    });
    failure.map_or(Ok(reader), Err)
}
