//! One reader's life in a run: on each link set up, pump and clean up.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use tagvouch_link::Link;
use tagvouch_llrp::{Version, client};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::job::Job;
use super::{Event, Shared, setup};
use crate::connection::until;
use crate::foreign_specs::SpecFile;
use crate::{Connection, Driver, Error};

/// How long a clean-up may take, beyond so many round trips of the link.
const CLEAN_UP_TIMEOUT: Duration = Duration::from_secs(2);
const CLEAN_UP_ROUND_TRIPS: u32 = 6;

pub(super) struct Supervisor {
    pub(super) shared: Shared,
    pub(super) job: Job,
    /// When the run's duration is over. Unknown until the inventory first starts.
    pub(super) end: Option<Instant>,
    /// Where this reader's next link would arrive, and the one that has.
    pub(super) calls: Option<mpsc::Receiver<Link>>,
    pub(super) next_call: Option<Link>,
}

impl Supervisor {
    /// For the reader with this name, which may be simulated.
    pub(super) fn new(reader: (Arc<str>, bool), shared: Shared, end: Option<Instant>) -> Self {
        Self { job: Job::new(reader, &shared), shared, end, calls: None, next_call: None }
    }

    pub(super) fn highest_version(&self) -> Version {
        let useful =
            self.shared.verify.as_ref().map(|(_, verify)| verify.carrier.highest_version());
        self.shared.options.version.or(useful).unwrap_or(Version::V1_1)
    }

    /// Uses one link that the reader dialled. `Ok` means that the run has ended.
    pub(super) async fn take_call(&mut self, link: Link) -> Result<(), Error> {
        match self.alongside(Connection::open(link, self.highest_version())).await {
            Some(opened) => {
                let (mut connection, folder) = (opened?, self.shared.options.spec_folder.clone());
                connection.spec_file = Some(SpecFile::new(folder, &self.job.summary.reader));
                self.work(connection).await
            }
            None => Ok(()),
        }
    }

    /// Awaits `task` while there is no link, still delivering output and ending visits. `None` means
    /// that the run ended first.
    pub(super) async fn alongside<T>(&mut self, task: impl Future<Output = T>) -> Option<T> {
        let mut task = std::pin::pin!(task);
        loop {
            let timer = self.job.driver.as_deref().map(Driver::poll_timeout);
            tokio::select! {
                biased;
                () = self.shared.stop.cancelled() => return None,
                () = until(self.end) => return None,
                permit = self.shared.events.reserve(), if self.job.has_output() => {
                    self.job.deliver(permit.ok()?);
                }
                done = &mut task => return Some(done),
                () = until(timer) => {
                    let advanced = self.job.advance(Instant::now(), None);
                    self.job.warn(advanced.err().map(|error| error.to_string()));
                }
            }
        }
    }

    /// Uses one link. `Ok` means that the run has ended.
    pub(super) async fn work(&mut self, mut connection: Connection) -> Result<(), Error> {
        let options = self.shared.options.clone();
        let begun = tokio::select! {
            begun = setup::begin(&mut connection, &options, &mut self.job) => Some(begun),
            () = self.shared.stop.cancelled() => None,
            () = until(self.end) => None,
        };
        let outcome = match begun {
            Some(Ok(report_poll)) => {
                self.end = self.end.or(options.duration.map(|duration| Instant::now() + duration));
                self.pump(&mut connection, report_poll).await
            }
            Some(Err(error)) => Err(error),
            None => Ok(()),
        };
        self.job.tell_portal_of_link(false);
        let usable = !outcome.as_ref().is_err_and(Error::ends_link);
        if usable && connection.aside.is_some() {
            let raised = self.job.alarms.raised();
            let patience = CLEAN_UP_TIMEOUT + CLEAN_UP_ROUND_TRIPS * connection.round_trip;
            if timeout(patience, setup::end(&mut connection, &options, &raised)).await.is_err() {
                let silent = "the reader did not confirm the clean-up";
                self.job.warn(format!("{silent}, so our specs may still be on it"));
                connection.warn_of_specs_left(&silent);
            }
        } else if let Err(error) = &outcome {
            connection.warn_of_specs_left(error);
        }
        // What became of the last requests no longer matters.
        let held = std::iter::from_fn(|| connection.take_held());
        let handled =
            self.job.handle(held.filter(|event| !matches!(event, client::Event::Reply(..))));
        self.job.count_dropped(&mut connection);
        let driver = self.job.driver.as_mut();
        let closed =
            driver.map_or(Ok(()), |it| it.handle_link_loss(Instant::now(), SystemTime::now()));
        self.job.collect_warnings();
        let warnings = if usable { connection.close().await } else { connection.take_warnings() };
        warnings.into_iter().for_each(|warning| self.job.warn(warning));
        outcome.and(handled).and(closed)
    }

    pub(super) async fn finish(mut self, outcome: Result<(), Error>) {
        while let Some(driver) = self.job.driver.as_deref().filter(|it| it.awaits_makers()) {
            until(Some(driver.poll_timeout())).await;
            if self.job.advance(Instant::now(), None).is_err() {
                break;
            }
        }
        let driver = self.job.driver.as_mut();
        let finished = driver.map_or(Ok(()), |it| it.finish(Instant::now(), SystemTime::now()));
        self.job.collect_warnings();
        while let Some(event) = self.job.take_output() {
            let _ = self.shared.events.send(event).await;
        }
        let last = Event::Finished(self.job.summary, outcome.and(finished).err());
        let _ = self.shared.events.send(last).await;
    }
}
