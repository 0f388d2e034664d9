//! A portal at work: its readers' tasks tell it what they see, and it tells one of them the lamp.

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use parking_lot::Mutex;
use tagvouch_model::{Pass, Verification};
use tagvouch_reader::{Observer, PortalWiring, Seen};
use tokio::sync::{Notify, watch};

use super::passage::{Lamp, Now, Passage};
use super::{PortalConfig, Shipments};

/// The readers of one door. Somebody must keep calling [`next_pass`](Self::next_pass).
#[derive(Debug)]
pub struct Portal {
    config: PortalConfig,
    shipments: Arc<Shipments>,
    passage: Mutex<Passage>,
    /// The output that is to be high.
    lit: watch::Sender<Option<u16>>,
    has_news: Notify,
}

/// A portal as a display shows it. Its passes name only the first tags of each outcome.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct PortalStatus {
    /// The portal's.
    pub name: Arc<str>,
    /// Its readers that are not reading.
    pub down: Vec<Arc<str>>,
    /// The one that is lit.
    pub lamp: Option<Lamp>,
    /// The pass in progress, as it would be judged now.
    pub current: Option<Pass>,
    /// The last one that has a result.
    pub last: Option<Pass>,
}

/// What one of a portal's readers reports to.
#[derive(Debug)]
struct ReaderEnd {
    portal: Arc<Portal>,
    index: usize,
}

impl Portal {
    /// All its readers count as down until they say otherwise.
    pub fn new(config: PortalConfig, shipments: Arc<Shipments>) -> Arc<Self> {
        let passage = Passage::new(config.clone()).into();
        let (lit, has_news) = Default::default();
        Arc::new(Self { config, shipments, passage, lit, has_news })
    }

    /// What it was made with.
    pub fn config(&self) -> &PortalConfig {
        &self.config
    }

    /// What joins the reader of this name to it, if that is one of its own.
    pub fn wiring(self: &Arc<Self>, reader: &str) -> Option<PortalWiring> {
        let PortalConfig { readers, wired_to, eye, green, red, .. } = &self.config;
        let index = readers.iter().position(|name| **name == *reader)?;
        let is_wired = **wired_to == *reader;
        Some(PortalWiring {
            observer: Arc::new(ReaderEnd { portal: self.clone(), index }),
            gap: self.config.absence(),
            input: eye.filter(|_| is_wired).map(|eye| eye.port),
            lamps: green.iter().chain(red).copied().filter(|_| is_wired).collect(),
            lit: if is_wired { self.lit.subscribe() } else { watch::channel(None).1 },
        })
    }

    /// Keeps the portal's time until a pass has its result. It is safe to cancel.
    pub async fn next_pass(&self) -> Pass {
        loop {
            let (result, due) = self.update(|it, _| (it.results.pop_front(), it.poll_timeout()));
            match (result, due) {
                (Some(pass), _) => return pass,
                (_, Some(due)) => {
                    _ = tokio::time::timeout_at(due.into(), self.has_news.notified()).await
                }
                _ => self.has_news.notified().await,
            }
        }
    }

    /// The results that are still to be taken once its readers have stopped.
    pub fn finish(&self) -> Vec<Pass> {
        self.update(Passage::conclude);
        self.passage.lock().results.drain(..).collect()
    }

    /// As it stands now.
    pub fn status(&self) -> PortalStatus {
        let passage = self.passage.lock();
        let links = self.config.readers.iter().zip(&passage.links_up);
        PortalStatus {
            name: self.config.name.clone(),
            down: links.filter(|(_, is_up)| !**is_up).map(|(name, _)| name.clone()).collect(),
            lamp: passage.lamp(),
            current: passage.current(SystemTime::now()).map(Pass::cut_short),
            last: passage.last.clone(),
        }
    }

    fn update<T>(&self, news: impl FnOnce(&mut Passage, Now) -> T) -> T {
        let passage = &mut *self.passage.lock();
        let (now, due) = ((Instant::now(), SystemTime::now()), passage.poll_timeout());
        passage.lists = self.shipments.lists();
        passage.handle_timeout(now);
        let outcome = news(passage, now);
        passage.handle_timeout(now);

        let port = passage.lamp().and_then(|lamp| match lamp {
            Lamp::Green => self.config.green,
            Lamp::Red => self.config.red,
        });
        self.lit.send_if_modified(|lit| std::mem::replace(lit, port) != port);
        let progress = std::mem::take(&mut passage.progress);
        if !self.config.simulated {
            self.shipments.add(progress);
        }
        let is_sooner = passage.poll_timeout().is_some_and(|next| due.is_none_or(|due| next < due));
        if is_sooner || !passage.results.is_empty() {
            self.has_news.notify_one();
        }
        outcome
    }
}

impl Observer for ReaderEnd {
    fn handle_link(&self, is_up: bool) {
        self.portal.update(|passage, now| passage.handle_link(now, self.index, is_up));
    }

    fn handle_input(&self, is_high: bool) {
        let is_broken = self.portal.config.eye.is_some_and(|eye| eye.high == is_high);
        self.portal.update(|passage, now| passage.handle_beam(now, is_broken));
    }

    fn handle_tags(&self, seen: &[Seen], verdicts: &[Verification]) {
        self.portal.update(|passage, now| {
            seen.iter().for_each(|one| passage.handle_seen(now, self.index, one));
            verdicts.iter().for_each(|one| passage.handle_verdict(one));
        });
    }
}
