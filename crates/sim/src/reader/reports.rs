use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use foldhash::HashMap;
use tagvouch_llrp::types::ReaderEventNotification;

use super::connection::Connection;
use super::sighting::{Sighting, Subject};

pub(super) const WARNING_PERCENT: u8 = 80;
/// A report that weighs more is sent as several messages.
const MESSAGE_WEIGHT: usize = 1000;
/// Events past this many unsent ones are lost.
const MAX_EVENTS: usize = 10_000;

/// The reader's bounded buffer: sightings that wait for their trigger, then finished reports and
/// events that wait for the connection.
#[derive(Default)]
pub(super) struct Reports {
    gathered: Vec<Sighting>,
    /// Indices into `gathered`.
    places: HashMap<Subject, usize>,
    /// The entries of the finished reports, in order.
    finished: VecDeque<Sighting>,
    queue: VecDeque<Item>,
    events: usize,
    weight: usize,
    capacity: usize,
    /// The worst alarm since the buffer was last below the warning level.
    alarm: Option<Alarm>,
}

enum Item {
    /// This many entries from `finished`.
    Report(usize),
    Event(Box<ReaderEventNotification>),
}

/// News about the buffer.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Alarm {
    Filling,
    /// Sightings are being lost.
    Overflow,
}

impl Reports {
    pub(super) fn new(capacity: usize) -> Self {
        Self { capacity, ..Self::default() }
    }

    pub(super) fn clear(&mut self) {
        *self = Self::new(self.capacity);
    }

    /// Adds a sighting to the next report, which is finished at `limit` entries unless that is 0.
    pub(super) fn gather(&mut self, sighting: Sighting, limit: u16) -> Option<Alarm> {
        if limit == 1 && self.gathered.is_empty() {
            return self.push_alone(sighting);
        }
        match self.places.entry(sighting.subject.clone()) {
            Entry::Occupied(place) => self.gathered[*place.get()].merge(&sighting),
            Entry::Vacant(_) if self.weight >= self.capacity => return self.sound(Alarm::Overflow),
            Entry::Vacant(place) => {
                place.insert(self.gathered.len());
                self.weight += sighting.weight();
                self.gathered.push(sighting);
            }
        }
        if limit != 0 && self.gathered.len() >= limit.into() {
            self.finish_gathered();
        }
        self.check_level()
    }

    /// Makes a report of one sighting.
    pub(super) fn push_alone(&mut self, sighting: Sighting) -> Option<Alarm> {
        if self.weight >= self.capacity {
            return self.sound(Alarm::Overflow);
        }
        self.weight += sighting.weight();
        self.finished.push_back(sighting);
        self.queue.push_back(Item::Report(1));
        self.check_level()
    }

    fn check_level(&mut self) -> Option<Alarm> {
        if 100 * self.weight >= usize::from(WARNING_PERCENT) * self.capacity {
            return self.sound(Alarm::Filling);
        }
        self.alarm = None;
        None
    }

    /// The alarm, if it is news.
    fn sound(&mut self, alarm: Alarm) -> Option<Alarm> {
        (self.alarm < Some(alarm)).then(|| *self.alarm.insert(alarm))
    }

    /// Makes a report of what has gathered, and says whether there was anything.
    pub(super) fn finish_gathered(&mut self) -> bool {
        if self.gathered.is_empty() {
            return false;
        }
        self.queue.push_back(Item::Report(self.gathered.len()));
        self.places.clear();
        self.places.shrink_to(2 * self.gathered.len());
        self.finished.extend(self.gathered.drain(..));
        true
    }

    /// Makes a report with no entries, unless there is something better to send.
    pub(super) fn push_empty(&mut self) {
        if self.finished.is_empty() && self.queue.len() < MAX_EVENTS {
            self.queue.push_back(Item::Report(0));
        }
    }

    pub(super) fn push_event(&mut self, event: ReaderEventNotification) {
        if self.events < MAX_EVENTS {
            self.events += 1;
            self.queue.push_back(Item::Event(Box::new(event)));
        }
    }

    pub(super) fn discard_finished(&mut self) {
        self.weight -= self.finished.drain(..).map(|sighting| sighting.weight()).sum::<usize>();
        self.queue.clear();
        self.events = 0;
    }

    /// Sends one message, if there is one and the connection takes it.
    pub(super) fn send_one(&mut self, connection: &mut Connection) -> bool {
        if !connection.takes_reports() {
            return false;
        }
        match self.queue.pop_front() {
            None => return false,
            Some(Item::Event(event)) => {
                self.events -= 1;
                connection.send_event(*event);
            }
            Some(Item::Report(count)) => match self.send_entries(count, connection, None) {
                0 => {}
                left => self.queue.push_front(Item::Report(left)),
            },
        }
        true
    }

    /// Answers GET_REPORT with every sighting that has not been sent, held or not.
    pub(super) fn answer(&mut self, connection: &mut Connection, request: u32) {
        while self.send_one(connection) {}
        self.finish_gathered();
        self.queue.retain(|item| matches!(item, Item::Event(_)));
        while self.send_entries(self.finished.len(), connection, Some(request)) > 0 {}
    }

    /// Sends as many of the next `count` entries as fit one message, and returns how many are left.
    fn send_entries(
        &mut self,
        count: usize,
        connection: &mut Connection,
        request: Option<u32>,
    ) -> usize {
        let (mut entries, mut weight) = (Vec::with_capacity(count.min(MESSAGE_WEIGHT)), 0);
        while entries.len() < count
            && weight < MESSAGE_WEIGHT
            && let Some(sighting) = self.finished.pop_front()
        {
            weight += sighting.weight();
            entries.push(sighting.into_wire(connection.dialect));
        }
        self.weight -= weight;
        let left = count - entries.len();
        connection.send_report(entries, request);
        left
    }
}
