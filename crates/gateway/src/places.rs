//! One identity in two places: sightings that are too close in time for the way between them.
//!
//! For a tag without a cipher this is the only check on a full copy. It cannot tell which is the
//! copy, so its alarm is `inconclusive`.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use itertools::Itertools;
use parking_lot::Mutex;
use tagvouch_gen2::Epc;
use tagvouch_model::{TwoPlaces, Verdict, Verification, format_time};
use tagvouch_reader::Witness;
use tagvouch_registry::{Error, LastSeen, Registry};

/// A tag that stays is stored anew after this part of the shortest travel time.
const REFRESHES_A_TRAVEL: u32 = 20;
/// Two tags that stay where they are raise their alarm again this often.
const REMINDER: Duration = Duration::from_secs(3600);
const PRUNE_PERIOD: Duration = Duration::from_secs(60);

/// The least time that a tag needs between two places, either way.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Travel {
    /// The two places.
    pub between: [Arc<str>; 2],
    /// The time.
    pub least: Duration,
}

/// What a gateway knows of where its tags are.
#[derive(Debug)]
pub struct Places {
    registry: Registry,
    state: Mutex<State>,
}

/// One reader's part in that.
#[derive(Debug)]
pub struct Post {
    places: Arc<Places>,
    place: Arc<str>,
    reader: Arc<str>,
    is_simulated: bool,
}

#[derive(Debug, Default)]
struct State {
    travels: Vec<Travel>,
    /// By EPC, and whether the reader is simulated: a simulation meets only simulations.
    tags: HashMap<(Epc, bool), Tracked>,
    /// The tags with a sighting that the registry lacks.
    unstored: Vec<Epc>,
    alarms: Vec<Verification>,
    next_prune: Option<SystemTime>,
}

#[derive(Debug, Default)]
struct Tracked {
    at: Vec<Stay>,
    /// When its last alarm was raised.
    alarmed: Option<SystemTime>,
}

#[derive(Debug)]
struct Stay {
    seen: LastSeen,
    /// The time that was last handed to the registry.
    stored: Option<SystemTime>,
    is_queued: bool,
}

impl Places {
    /// Gateways that share this registry check each other's sightings too.
    pub fn new(registry: Registry) -> Arc<Self> {
        Arc::new(Self { registry, state: Mutex::default() })
    }

    /// Takes up other travel times.
    pub fn set_travels(&self, travels: Vec<Travel>) {
        self.state.lock().travels = travels;
    }

    /// Whether any travel time is to or from this place.
    pub fn knows(&self, place: &str) -> bool {
        self.state.lock().travels.iter().flat_map(|it| &it.between).any(|known| **known == *place)
    }

    /// For the reader with this name.
    pub fn post(
        self: &Arc<Self>,
        place: Arc<str>,
        reader: Arc<str>,
        is_simulated: bool,
    ) -> Arc<Post> {
        Arc::new(Post { places: self.clone(), place, reader, is_simulated })
    }

    /// Trades sightings with the registry. It blocks. If it fails, they wait for the next call.
    pub fn sync(&self) -> Result<(), Error> {
        let new = self.state.lock().take_unstored();
        if new.is_empty() {
            return Ok(());
        }
        let stored = self.registry.exchange_sightings(&new);
        let mut state = self.state.lock();
        match stored {
            Ok(stored) => state.compare_with(new, stored),
            Err(error) => {
                new.into_iter().for_each(|(epc, seen)| state.queue_again(epc, &seen.place));
                return Err(error);
            }
        }
        Ok(())
    }

    /// The alarms since the last call, with their tags' labels. It may block.
    pub fn take_alarms(&self) -> Vec<Verification> {
        let mut alarms = std::mem::take(&mut self.state.lock().alarms);
        for alarm in &mut alarms {
            if let Ok(Some(record)) = self.registry.get(alarm.tag.epc()) {
                alarm.scheme = Some(record.scheme);
                alarm.label = record.label;
            }
        }
        alarms
    }
}

impl Post {
    /// Only a tag that has passed counts: a copy that has failed is known for what it is.
    pub fn handle_verdicts<'a>(&self, batch: impl IntoIterator<Item = &'a Verification>) {
        let passed = batch
            .into_iter()
            .filter(|it| matches!(it.verdict, Verdict::Genuine | Verdict::Identified));
        self.handle_present(&mut passed.map(|it| (*it.tag.epc(), it.time)));
    }
}

impl Witness for Post {
    fn handle_present(&self, tags: &mut dyn Iterator<Item = (Epc, SystemTime)>) {
        let mut state = self.places.state.lock();
        let refresh = state.times().min().unwrap_or_default() / REFRESHES_A_TRAVEL;
        for (epc, time) in tags {
            let seen = LastSeen { place: self.place.clone(), reader: self.reader.clone(), time };
            state.see((epc, self.is_simulated), seen, refresh);
        }
        state.prune(SystemTime::now());
    }
}

impl State {
    fn times(&self) -> impl Iterator<Item = Duration> {
        self.travels.iter().map(|travel| travel.least)
    }

    fn see(&mut self, key: (Epc, bool), seen: LastSeen, refresh: Duration) {
        let at = &mut self.tags.entry(key).or_default().at;
        let others = Vec::from_iter(
            at.iter().map(|it| &it.seen).filter(|it| it.place != seen.place).cloned(),
        );
        let index = at.iter().position(|stay| stay.seen.place == seen.place).unwrap_or_else(|| {
            at.push(Stay { seen: seen.clone(), stored: None, is_queued: false });
            at.len() - 1
        });
        let (stay, (epc, is_simulated)) = (&mut at[index], key);
        if seen.time > stay.seen.time {
            stay.seen = seen.clone();
        }
        let is_due = stay.stored.is_none_or(|stored| seen.time > stored + refresh);
        if is_due && !is_simulated && !std::mem::replace(&mut stay.is_queued, true) {
            self.unstored.push(epc);
        }
        others.iter().for_each(|other| self.compare(key, &seen, other));
    }

    fn compare(&mut self, key: (Epc, bool), here: &LastSeen, other: &LastSeen) {
        let joins =
            |it: &&Travel| it.between.contains(&here.place) && it.between.contains(&other.place);
        let travel = self.travels.iter().find(joins).filter(|_| here.place != other.place);
        let apart = here.time.duration_since(other.time).unwrap_or_else(|ahead| ahead.duration());
        let Some(least) = travel.map(|travel| travel.least).filter(|least| apart < *least) else {
            return;
        };
        let alarmed = &mut self.tags.entry(key).or_default().alarmed;
        if alarmed.is_some_and(|last| here.time < last + REMINDER) {
            return;
        }
        *alarmed = Some(here.time);
        let [apart, least] = [apart, least].map(spoken);
        let reason = format!(
            "two places: seen at {} and at {} ({}, {}) {apart} apart, but the way takes at least \
             {least}; one is a copy",
            here.place,
            other.place,
            other.reader,
            format_time(other.time),
        );
        let two_places = TwoPlaces {
            place: here.place.clone(),
            other_place: other.place.clone(),
            other_reader: other.reader.clone(),
            other_time: other.time,
        };
        let alarm =
            Verification::new(here.reader.clone(), key.0.into(), Verdict::Inconclusive, reason);
        self.alarms.push(Verification {
            two_places: Some(two_places.into()),
            simulated: key.1,
            ..alarm
        });
    }

    fn take_unstored(&mut self) -> Vec<(Epc, LastSeen)> {
        let mut new = Vec::new();
        for epc in std::mem::take(&mut self.unstored) {
            let stays = self.tags.get_mut(&(epc, false)).into_iter().flat_map(|tag| &mut tag.at);
            for stay in stays.filter(|stay| stay.is_queued) {
                stay.is_queued = false;
                stay.stored = Some(stay.seen.time);
                new.push((epc, stay.seen.clone()));
            }
        }
        new
    }

    fn queue_again(&mut self, epc: Epc, place: &str) {
        let stays = self.tags.get_mut(&(epc, false)).into_iter().flat_map(|tag| &mut tag.at);
        for stay in stays.filter(|stay| *stay.seen.place == *place && !stay.is_queued) {
            stay.is_queued = true;
            self.unstored.push(epc);
        }
    }

    fn compare_with(&mut self, new: Vec<(Epc, LastSeen)>, stored: Vec<(Epc, LastSeen)>) {
        let stored = stored.into_iter().into_group_map();
        for (epc, seen) in new {
            for other in stored.get(&epc).into_iter().flatten() {
                self.compare((epc, false), &seen, other);
            }
        }
    }

    /// Forgets the tags that were last seen longer ago than any way takes.
    fn prune(&mut self, now: SystemTime) {
        if self.next_prune.is_none_or(|due| now > due) {
            self.next_prune = Some(now + PRUNE_PERIOD);
            let longest = self.times().max().unwrap_or_default() + PRUNE_PERIOD;
            let matters = |stay: &Stay| stay.is_queued || now < stay.seen.time + longest;
            self.tags.retain(|_, tag| tag.at.iter().any(matters));
        }
    }
}

/// To the second, such as `4h 30m`.
fn spoken(time: Duration) -> String {
    format!("{:#}", jiff::SignedDuration::from_secs(time.as_secs().cast_signed()))
}
