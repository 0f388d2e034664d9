//! Gives the simulated reader its clock and its links.

use std::future::{pending, poll_fn};
use std::time::Duration;

use tagvouch_gen2::Epc;
use tagvouch_link::{Link, LinkError, Remedy};
use tagvouch_sim::{Origin, Output, Reader};
use tokio::sync::mpsc;
use tokio::task::{JoinSet, yield_now};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::Endpoint;
use super::wire::{Progress, Wire};

const REDIAL_PAUSE: Duration = Duration::from_millis(500);
/// The most links that may be saying goodbye at once.
const PARTING_LIMIT: usize = 64;

/// A change to the field.
pub(super) enum Change {
    TakeTagsOf(Box<Reader>),
    Withdraw(Epc),
}

pub(super) struct Server {
    reader: Reader,
    started: Instant,
    client: Option<Wire>,
    parting: JoinSet<()>,
    notices: mpsc::Sender<(String, Vec<Remedy>)>,
    last_failure: String,
}

impl Server {
    pub(super) fn new(reader: Reader, notices: mpsc::Sender<(String, Vec<Remedy>)>) -> Self {
        let (started, parting) = (Instant::now(), JoinSet::new());
        Self { reader, started, client: None, parting, notices, last_failure: String::new() }
    }

    pub(super) async fn run(
        mut self,
        endpoint: Endpoint,
        mut changes: mpsc::Receiver<Change>,
        stop: CancellationToken,
    ) {
        let dials = matches!(endpoint, Endpoint::Dial(..));
        let origin = if dials { Origin::ReaderDialled } else { Origin::ClientDialled };
        let mut meeting = Box::pin(meet(endpoint, Duration::ZERO));
        let mut buffer = vec![0; 16 << 10];
        loop {
            self.reader.handle_timeout(self.started.elapsed());
            self.collect_output();
            let (due, idle) = (self.reader.poll_timeout(), self.client.is_none());
            // The client comes before a newcomer, who may be the same program come back at once.
            tokio::select! {
                biased;
                () = stop.cancelled() => break,
                Some(change) = changes.recv() => match change {
                    Change::TakeTagsOf(donor) => self.reader.take_tags_of(*donor, self.started.elapsed()),
                    Change::Withdraw(epc) => self.reader.withdraw(&epc),
                },
                progress = transfer(&mut self.client, &mut buffer) => self.handle_progress(progress, &buffer),
                (endpoint, met) = &mut meeting, if idle || !dials => {
                    meeting = Box::pin(meet(endpoint, REDIAL_PAUSE));
                    self.handle_meeting(met, origin);
                }
                () = wait_for(self.started, due) => {}
            }
        }
        self.reader.shut_down(self.started.elapsed());
        self.collect_output();
        self.parting.join_all().await;
    }

    fn collect_output(&mut self) {
        while let Some(output) = self.reader.poll_output() {
            match (output, &mut self.client) {
                (Output::Send(bytes), Some(client)) => client.queue(bytes),
                (Output::Send(_), None) => {}
                (Output::Close, _) => {
                    let client = self.client.take();
                    client.into_iter().for_each(|client| self.part_from(client, "is disconnected"));
                }
            }
        }
        self.reader.set_congested(self.client.as_ref().is_some_and(Wire::is_congested));
    }

    fn handle_progress(&mut self, progress: Progress, buffer: &[u8]) {
        let now = self.started.elapsed();
        match progress {
            Progress::Read(count) => {
                let before = Vec::from_iter(self.reader.outputs());
                self.reader.handle_bytes(now, &buffer[..count]);
                let levels = (1..).zip(self.reader.outputs().zip(before));
                for (port, (is_high, _)) in levels.filter(|(_, (now, before))| now != before) {
                    self.note(format!("output {port} is {}", if is_high { "high" } else { "low" }));
                }
            }
            Progress::Drained => self.reader.set_congested(false),
            Progress::Ended(cause) => {
                self.reader.handle_disconnect(now);
                if let Some(client) = self.client.take() {
                    let cause = cause.map(|cause| format!(": {cause}")).unwrap_or_default();
                    self.note(format!("{} has gone{cause}", client.peer()));
                }
            }
        }
    }

    fn handle_meeting(&mut self, met: Result<Link, LinkError>, origin: Origin) {
        let mut newcomer = match met {
            Ok(link) => Wire::new(link),
            // A client that is not up yet refuses twice a second.
            Err(error)
                if origin == Origin::ReaderDialled && error.to_string() == self.last_failure =>
            {
                return;
            }
            Err(error) => {
                self.last_failure = error.to_string();
                let _ = self.notices.try_send((error.to_string(), error.remedies().into()));
                return;
            }
        };
        self.last_failure.clear();
        match self.reader.handle_connect(self.started.elapsed(), origin) {
            Ok(()) => {
                self.note(format!("{} is connected", newcomer.peer()));
                self.client = Some(newcomer);
            }
            Err(refusal) => {
                newcomer.queue(refusal);
                self.part_from(newcomer, "is turned away: another client is connected");
            }
        }
    }

    fn part_from(&mut self, wire: Wire, why: &str) {
        self.note(format!("{} {why}", wire.peer()));
        while self.parting.try_join_next().is_some() {}
        if self.parting.len() < PARTING_LIMIT {
            self.parting.spawn(wire.close());
        }
    }

    fn note(&self, notice: String) {
        let _ = self.notices.try_send((notice, Vec::new()));
    }
}

/// The next link. It owns the endpoint meanwhile, so that a dial goes on across turns of the loop.
async fn meet(
    mut endpoint: Endpoint,
    pause_before_dialling: Duration,
) -> (Endpoint, Result<Link, LinkError>) {
    let met = match &mut endpoint {
        Endpoint::Listen(listener) => listener.accept().await,
        Endpoint::Dial(address, dialer) => {
            tokio::time::sleep(pause_before_dialling).await;
            dialer.dial(address).await
        }
    };
    (endpoint, met)
}

async fn transfer(client: &mut Option<Wire>, buffer: &mut [u8]) -> Progress {
    match client {
        Some(client) => poll_fn(|cx| client.poll_transfer(cx, buffer)).await,
        None => pending().await,
    }
}

async fn wait_for(started: Instant, due: Option<Duration>) {
    match due {
        // A timer would round this up to a millisecond, which a reader at full speed cannot spare.
        Some(due) if due <= started.elapsed() => yield_now().await,
        Some(due) => sleep_until(started + due).await,
        None => pending().await,
    }
}
