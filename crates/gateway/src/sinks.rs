//! A gateway's own sinks: what earlier runs left goes first, and what is left at the end is reported.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tagvouch_delivery::{Delivery, Notice};
use tagvouch_text::counted;
use tokio::sync::broadcast::Receiver;

use crate::Error;
use crate::outboxes::{RunOutboxes, SinkEntry};

/// How long the sinks get to catch up before the readers start, and after they end.
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) struct Sinks {
    outboxes: RunOutboxes,
    delivery: Arc<Delivery>,
    notices: Receiver<Notice>,
    /// From the outboxes that other runs left.
    other_notices: Vec<Notice>,
    losses: Vec<String>,
}

pub(crate) struct Ending {
    pub(crate) notices: Vec<Notice>,
    pub(crate) outcome: Result<(), Error>,
}

impl Sinks {
    /// First sends what earlier runs left, to the sinks that work. The outboxes are under `home`.
    pub(crate) async fn open(home: &Path, entries: Vec<SinkEntry>) -> Result<Self, Error> {
        let base = std::env::current_dir().map_err(Error::WorkingFolder)?;
        let outboxes = RunOutboxes::new(home, entries, &base)?;
        let (start, mut losses, mut other_notices) = (Instant::now(), Vec::new(), Vec::new());
        for left in outboxes.left_by_parallel_runs() {
            let (left, patience) = (left?, PATIENCE.saturating_sub(start.elapsed()));
            losses.extend(left.drain_working_sinks(patience).await.losses());
            take(&mut left.notices(), &mut other_notices);
        }
        let delivery = Arc::new(outboxes.open()?);
        Ok(Self { outboxes, notices: delivery.notices(), delivery, other_notices, losses })
    }

    pub(crate) fn delivery(&self) -> Arc<Delivery> {
        self.delivery.clone()
    }

    pub(crate) fn news(&mut self) -> Vec<Notice> {
        let mut news = std::mem::take(&mut self.other_notices);
        take(&mut self.notices, &mut news);
        news
    }

    /// Fails unless every sink has every event, including those of runs that have ended.
    pub(crate) async fn drain(mut self) -> Ending {
        let outcome = self.drain_all().await;
        Ending { notices: self.news(), outcome }
    }

    async fn drain_all(&mut self) -> Result<(), Error> {
        let start = Instant::now();
        let mut statuses = vec![self.delivery.drain(PATIENCE).await];
        for left in self.outboxes.left_behind_except(self.delivery.folder()) {
            let (left, patience) = (left?, PATIENCE.saturating_sub(start.elapsed()));
            statuses.push(left.drain(patience).await);
            take(&mut left.notices(), &mut self.other_notices);
        }
        let (mut problems, mut pending) = (self.losses.clone(), BTreeMap::<&str, u64>::new());
        for status in &statuses {
            problems.extend(status.losses());
            for sink in status.sinks.iter().filter(|sink| sink.pending > 0) {
                *pending.entry(&sink.name).or_default() += sink.pending;
            }
        }
        problems.extend(pending.into_iter().map(|(sink, count)| {
            let events = counted(count, "event");
            format!("{events} for {sink} will go with the next run that has these sinks")
        }));
        if problems.is_empty() { Ok(()) } else { Err(Error::Undelivered(problems)) }
    }
}

fn take(notices: &mut Receiver<Notice>, taken: &mut Vec<Notice>) {
    while !notices.is_empty() {
        taken.extend(notices.try_recv());
    }
}
