mod rounds;

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use foldhash::HashMap;
use tagvouch_llrp::client::Radio;
use tagvouch_model::row::{Fields, Row, Value};

use crate::{Measured, TagRead};
use rounds::{Mark, Rounds};

/// Turns a stream of reads into arrivals and departures, reader by reader.
///
/// It holds only the tags that are present. Give it the reads that the filters leave out too: it
/// tells nothing of those tags, but without them a busy reader would seem to have paused.
#[derive(Debug)]
pub struct Presence {
    gap: Duration,
    radio: Radio,
    latest_read: SystemTime,
    readers: BTreeMap<String, Field>,
}

#[derive(Debug, Default)]
struct Field {
    tags: HashMap<Box<[u8]>, (Present, Mark)>,
    rounds: Rounds,
}

/// A tag in a reader's field.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Present {
    pub reader: String,
    pub epc: Box<[u8]>,
    /// The application family of an ISO identifier.
    pub afi: Option<u8>,
    /// The antenna that saw it last.
    pub antenna: Option<u16>,
    /// Its last signal strength.
    pub rssi_dbm: Option<f64>,
    /// How often it has been read in this visit.
    pub reads: u64,
    /// When the visit began.
    pub first_seen: SystemTime,
    pub last_seen: SystemTime,
}

/// A tag came or went.
#[derive(Debug, Clone, PartialEq)]
pub enum Change {
    /// It was read for the first time in a visit.
    Arrive(Present),
    /// It has not been read for the gap, though the reader had the chance.
    Depart(Present),
}

impl Change {
    /// `arrive` or `depart`, and the tag.
    pub fn parts(&self) -> (&'static str, &Present) {
        match self {
            Self::Arrive(tag) => ("arrive", tag),
            Self::Depart(tag) => ("depart", tag),
        }
    }
}

impl serde::Serialize for Change {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        tagvouch_model::row::serialize(self, out)
    }
}

impl Row for Change {
    fn fields(&self, fields: &mut impl Fields) {
        let (event, tag) = self.parts();
        fields.always("time", Some(tag.last_seen.into()));
        fields.always("event", Some(Value::Text(event)));
        fields.sighting(&tag.reader, tag.antenna, tag.rssi_dbm, &tag.epc, tag.afi);
        fields.always("count", Some(Value::Count(tag.reads)));
        fields.always("first_seen", Some(tag.first_seen.into()));
    }
}

impl Presence {
    /// A tag departs when it has not been read for `gap`. In a field whose rounds take longer, it
    /// departs when the reader has been round without it.
    pub fn new(gap: Duration, radio: Radio) -> Self {
        Self { gap, radio, latest_read: SystemTime::UNIX_EPOCH, readers: BTreeMap::new() }
    }

    /// Notes a read, and adds any change to `changes`.
    pub fn handle(&mut self, read: TagRead<'_>, changes: &mut Vec<Change>) {
        self.latest_read = read.time;
        if !self.readers.contains_key(read.reader) {
            self.readers.insert(read.reader.into(), Field::default());
        }
        let Some(Field { tags, rounds }) = self.readers.get_mut(read.reader) else { return };
        let Measured { afi, antenna, rssi_dbm, count, reader_time, reader_uptime, .. } =
            *read.measured;
        let reads = count.unwrap_or(1).into();
        rounds.handle_pause(read.time, reader_time.or(reader_uptime));
        let known = tags.get_mut(read.epc);
        if let Some((tag, mark)) =
            known.filter(|(tag, mark)| !tag.is_gone(*mark, rounds, read.time, self.gap))
        {
            rounds.handle_read(mark, antenna);
            tag.antenna = antenna;
            tag.rssi_dbm = rssi_dbm;
            tag.last_seen = read.time;
            tag.reads += reads;
            return;
        }
        let (reader, epc, time) = (read.reader.into(), read.epc.into(), read.time);
        let tag = Present {
            reader,
            epc,
            afi,
            antenna,
            rssi_dbm,
            reads,
            first_seen: time,
            last_seen: time,
        };
        let mut mark = Mark::default();
        rounds.handle_read(&mut mark, antenna);
        let earlier = tags.insert(tag.epc.clone(), (tag.clone(), mark));
        if self.radio.wants(&tag.epc) {
            changes.extend(earlier.map(|(tag, _)| Change::Depart(tag)));
            changes.push(Change::Arrive(tag));
        }
    }

    /// Adds to `changes` the tags that are gone. It looks at every tag, so call it a few times a
    /// second and not for each read.
    ///
    /// Unless the caller `is_idle`, reads may still be queued, so time stands at the last one.
    pub fn expire(&mut self, is_idle: bool, changes: &mut Vec<Change>) {
        let now = if is_idle { SystemTime::now() } else { self.latest_read };
        for Field { tags, rounds } in self.readers.values_mut() {
            let gone = tags.extract_if(|_, (tag, mark)| tag.is_gone(*mark, rounds, now, self.gap));
            let wanted = gone.filter(|(epc, _)| self.radio.wants(epc));
            changes.extend(wanted.map(|(_, (tag, _))| Change::Depart(tag)));
        }
    }

    /// The tags now present, in no particular order.
    pub fn tags(&self) -> impl Iterator<Item = &Present> {
        let all = self.readers.values().flat_map(|field| field.tags.values());
        all.map(|(tag, _)| tag).filter(|tag| self.radio.wants(&tag.epc))
    }
}

impl Present {
    fn is_gone(&self, mark: Mark, rounds: &Rounds, now: SystemTime, gap: Duration) -> bool {
        now.duration_since(self.last_seen).is_ok_and(|unseen| unseen > gap)
            && rounds.has_missed(mark, now, gap)
    }
}
