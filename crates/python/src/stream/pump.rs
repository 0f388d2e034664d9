//! The task that follows a run to its end, and prepares its events for Python.

use std::sync::Arc;
use std::time::Duration;

use tagvouch_cost::{Pricer, Work};
use tagvouch_emulator::VirtualReader;
use tagvouch_gateway::Lines;
use tagvouch_gateway::{Change, Event, Notice, Presence, Run, Stopper, Summary, Verification};
use tagvouch_link::Monitor;
use tagvouch_text::safe::for_terminal;
use tokio::time::{Instant, sleep_until};

use super::queue::Queue;
use crate::advice::with_remedies;
use crate::error::Error;
use crate::tag_read::TagRead;

/// How often visits are ended, and certificates looked at.
const TICK: Duration = Duration::from_millis(200);

pub(super) enum Item {
    Reads(Vec<TagRead>),
    /// Verdicts or visits, as the command's JSON lines.
    Lines(Vec<u8>),
    Log(Level, String),
    Failure(Error),
}

/// The levels of Python's `logging`.
pub(super) enum Level {
    Info = 20,
    Warning = 30,
    Error = 40,
}

pub(super) struct Pump {
    run: Run,
    simulated: Vec<VirtualReader>,
    certificates: Monitor,
    presence: Option<Presence>,
    pricer: Option<Pricer>,
    items: Vec<Item>,
    last_batch_len: usize,
    failure: Option<Error>,
    /// The failure's words, which are logged only if the run outlives it.
    untold: Option<String>,
    queue: Arc<Queue<Item>>,
}

impl Pump {
    pub(super) fn new(run: Run, simulated: Vec<VirtualReader>, certificates: Monitor) -> Self {
        Self {
            run,
            simulated,
            certificates,
            presence: None,
            pricer: None,
            items: Vec::new(),
            last_batch_len: 0,
            failure: None,
            untold: None,
            queue: Arc::new(Queue::new()),
        }
    }

    /// Yields arrivals and departures in place of reads.
    pub(super) fn tracking(mut self, presence: Presence) -> Self {
        self.presence = Some(presence);
        self
    }

    /// Gives each verdict its cost.
    pub(super) fn pricing(mut self, pricer: Option<Pricer>) -> Self {
        self.pricer = pricer;
        self
    }

    pub(super) fn queue(&self) -> Arc<Queue<Item>> {
        self.queue.clone()
    }

    pub(super) fn stopper(&self) -> Stopper {
        self.run.stopper()
    }

    pub(super) fn warn(&mut self, warning: String) {
        self.items.push(Item::Log(Level::Warning, warning));
    }

    pub(super) async fn run(mut self) {
        let mut next_tick = Instant::now();
        loop {
            let is_idle = tokio::select! {
                biased;
                event = self.run.next() => match event {
                    Some(event) => { self.handle(event); false }
                    None => break,
                },
                () = sleep_until(next_tick) => true,
            };
            if next_tick <= Instant::now() {
                self.tick(is_idle);
                next_tick = Instant::now() + TICK;
            }
            for item in self.items.drain(..) {
                self.queue.push(item).await;
            }
        }
        if let Some(error) = self.failure.take() {
            self.queue.push(Item::Failure(error)).await;
        }
    }

    fn handle(&mut self, event: Event) {
        match (event, &mut self.presence) {
            (Event::Reads(reads), None) => {
                let batch = TagRead::batch(&reads, self.last_batch_len.next_power_of_two());
                self.last_batch_len = batch.len();
                self.items.push(Item::Reads(batch));
            }
            (Event::Reads(reads), Some(presence)) => {
                let mut changes = Vec::new();
                reads.for_each(|read| presence.handle(read, &mut changes));
                self.report(&changes);
            }
            (Event::Verifications(batch), _) => self.judge(&batch),
            (Event::Notice(reader, notice), _) => {
                let is_news = matches!(notice, Notice::Started { .. });
                let level = if is_news { Level::Info } else { Level::Warning };
                let text = with_remedies(&notice, notice.remedies());
                self.items.push(Item::Log(level, format!("{}: {text}", for_terminal(&reader))));
            }
            (Event::Finished(summary), _) => self.sum_up(summary),
            _ => {}
        }
    }

    fn tick(&mut self, is_idle: bool) {
        self.certificates.news().into_iter().flatten().for_each(|warning| self.warn(warning));
        self.items.extend(self.untold.take().map(|words| Item::Log(Level::Error, words)));
        let Some(presence) = &mut self.presence else { return };
        let mut changes = Vec::new();
        presence.expire(is_idle, &mut changes);
        self.report(&changes);
    }

    fn report(&mut self, changes: &[Change]) {
        if !changes.is_empty() {
            let text = json_lines(|lines| changes.iter().for_each(|change| lines.add(change)));
            self.items.push(Item::Lines(text));
        }
    }

    fn judge(&mut self, batch: &[Verification]) {
        let text = json_lines(|lines| {
            for verification in batch {
                let cost = self.price(verification).map(|cost| ("cost", cost));
                lines.add_with(verification, cost);
            }
        });
        self.items.push(Item::Lines(text));
    }

    fn price(&self, verification: &Verification) -> Option<serde_json::Value> {
        let (pricer, logs) =
            (self.pricer.as_ref()?, self.simulated.iter().map(VirtualReader::work_log));
        Some(Work::of(verification, logs)?.price(pricer).ok()??.to_json())
    }

    /// A reader's failure is raised at the end, since the others may go on for days.
    fn sum_up(&mut self, Summary { reader, malformed, dropped, error, .. }: Summary) {
        let name = for_terminal(&reader);
        if malformed + dropped > 0 {
            self.warn(format!("{name}: {malformed} malformed and {dropped} dropped in all"));
        }
        let Some(error) = error else { return };
        let words = with_remedies(format_args!("{name}: {error}"), error.remedies());
        match self.failure {
            None => (self.failure, self.untold) = (Some(Error::at(&reader, &error)), Some(words)),
            Some(_) => self.items.push(Item::Log(Level::Error, words)),
        }
    }
}

/// Even a panic must not leave Python waiting.
impl Drop for Pump {
    fn drop(&mut self) {
        self.queue.end();
    }
}

/// The events that `add` gives, as the command prints them.
pub(crate) fn json_lines(add: impl FnOnce(&mut Lines)) -> Vec<u8> {
    let (mut lines, mut text) = (Lines::json(), Vec::new());
    add(&mut lines);
    lines.flush_to(&mut text).expect("memory takes any write");
    text
}
