//! A gateway's side of the open shipments: their lists in memory, and its news on its way back.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use itertools::Itertools;
use parking_lot::Mutex;
use tagvouch_gen2::Epc;
use tagvouch_model::{Finding, Verification};
use tagvouch_reader::Expected;
use tagvouch_registry::{Error, Progress, Registry};
use tokio::sync::watch;

use super::judge::progress_of;
use super::lists::{Lists, Pallet};

/// Without a portal, an unlisted tag is extra to a shipment whose item its reader judged this near
/// in time.
const NEAR: Duration = Duration::from_secs(10);
const MOST_STRAYS: usize = 10_000;
/// Each write holds the lock that counters need too, so it is kept short.
const WRITTEN_AT_ONCE: usize = 2000;

/// The site's open shipments. No reader waits for the registry: [`sync`](Self::sync) does that.
#[derive(Debug)]
pub struct Shipments {
    registry: Registry,
    lists: Mutex<Arc<Lists>>,
    expected: watch::Sender<Arc<Expected>>,
    /// By shipment. A service stops verifying when its registry stays out of reach, which bounds it.
    unwritten: Mutex<HashMap<i64, Vec<Progress>>>,
    /// Held during a sync, so that news is written in its order.
    syncing: Mutex<()>,
    neighbours: Mutex<HashMap<Arc<str>, Neighbours>>,
}

/// What one reader has judged lately.
#[derive(Debug, Default)]
struct Neighbours {
    listed: Option<(Arc<Pallet>, SystemTime)>,
    /// Enrolled tags that no open shipment lists, oldest first.
    strays: VecDeque<(Epc, Finding)>,
}

impl Shipments {
    /// Loads the lists. It blocks.
    pub fn open(registry: Registry) -> Result<Arc<Self>, Error> {
        let (lists, expected, unwritten, syncing, neighbours) = Default::default();
        let shipments = Self { registry, lists, expected, unwritten, syncing, neighbours };
        shipments.sync().map(|()| shipments.into())
    }

    /// The items of them all, for readers to serve first.
    pub fn expected(&self) -> watch::Receiver<Arc<Expected>> {
        self.expected.subscribe()
    }

    /// Writes what has been found, and takes up lists that have changed. It blocks. After an error
    /// nothing is lost, and the next call tries again.
    pub fn sync(&self) -> Result<(), Error> {
        let _syncing = self.syncing.lock();
        let written = self.write();
        self.reload().and(written)
    }

    /// Whether anything that has been found is not yet in the registry.
    pub fn has_unwritten(&self) -> bool {
        !self.unwritten.lock().is_empty()
    }

    /// Takes one reader's verdicts, at a gateway that has no portal.
    pub fn handle_verdicts(&self, batch: &[Verification]) {
        let lists = self.lists();
        let Some(first) = batch.first().filter(|it| !it.simulated && !lists.pallets.is_empty())
        else {
            return;
        };
        let (mut readers, mut progress) = (self.neighbours.lock(), Vec::new());
        let Neighbours { listed, strays } = readers.entry(first.reader.clone()).or_default();
        for event in batch {
            let (epc, is_near) = (event.tag.epc(), |time: SystemTime| event.time <= time + NEAR);
            if let Some((pallet, _)) = lists.find(epc).next() {
                progress.extend(progress_of(&lists, None, epc, &event.into()));
                *listed = Some((pallet.clone(), event.time));
            } else if event.concerns_every_shipment() {
                strays.push_back((*epc, event.into()));
            }
            while strays.front().is_some_and(|(_, it)| !is_near(it.time))
                || strays.len() > MOST_STRAYS
            {
                strays.pop_front();
            }
            if let Some((pallet, _)) = listed.as_ref().filter(|(_, time)| is_near(*time)) {
                let extra = |(epc, finding)| progress_of(&lists, Some(pallet), &epc, &finding);
                progress.extend(strays.drain(..).flat_map(extra));
            }
        }
        self.add(progress);
    }

    pub(crate) fn lists(&self) -> Arc<Lists> {
        self.lists.lock().clone()
    }

    pub(super) fn add(&self, progress: Vec<(i64, Progress)>) {
        for (shipment, news) in progress {
            self.unwritten.lock().entry(shipment).or_default().push(news);
        }
    }

    fn write(&self) -> Result<(), Error> {
        let (all, mut outcome) = (std::mem::take(&mut *self.unwritten.lock()), Ok(()));
        for (shipment, news) in all {
            let mut rest = &news[..];
            while outcome.is_ok() && !rest.is_empty() {
                let (next, after) = rest.split_at(rest.len().min(WRITTEN_AT_ONCE));
                outcome = self.registry.record_progress(shipment, next).map(|()| rest = after);
            }
            if !rest.is_empty() {
                self.unwritten
                    .lock()
                    .entry(shipment)
                    .or_default()
                    .splice(..0, rest.iter().cloned());
            }
        }
        outcome
    }

    fn reload(&self) -> Result<(), Error> {
        let (open, old) = (self.registry.open_shipments()?, self.lists());
        if old.pallets.iter().map(|pallet| &pallet.shipment).dedup().eq(&open) {
            return Ok(());
        }
        let mut known =
            old.pallets.iter().cloned().into_group_map_by(|it| (it.shipment.id, it.shipment.added));
        let mut pallets = Vec::new();
        for shipment in &open {
            pallets.extend(match known.remove(&(shipment.id, shipment.added)) {
                Some(unchanged) => unchanged,
                None => Pallet::all(shipment, self.registry.shipment_items(shipment)?),
            });
        }
        let lists = Arc::new(Lists::new(pallets));
        self.expected.send_replace(Arc::new(lists.epcs().collect()));
        *self.lists.lock() = lists;
        Ok(())
    }
}
