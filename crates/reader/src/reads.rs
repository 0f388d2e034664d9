use std::sync::Arc;
use std::time::SystemTime;

use tagvouch_gen2::Pc;
use tagvouch_llrp::report::TagReport;
use tagvouch_model::row::{Fields, Row, Value};

/// A batch of one reader's tag reports, in their order.
#[derive(Debug, Clone)]
pub struct Reads {
    reader: Arc<str>,
    reads: Vec<Stored>,
    /// Each read's EPC and TID, so that a read needs no allocation of its own.
    bytes: Vec<u8>,
}

#[derive(Debug, Clone)]
struct Stored {
    time: SystemTime,
    measured: Measured,
    epc_len: u16,
    tid_len: Option<u16>,
}

/// One sighting of one tag.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct TagRead<'a> {
    /// When the report arrived, by the host's clock; readers' clocks are often unset.
    pub time: SystemTime,
    pub reader: &'a str,
    pub epc: &'a [u8],
    /// The TID, if measurements were asked for and the reader gives it.
    pub tid: Option<&'a [u8]>,
    /// What else the reader said.
    pub measured: &'a Measured,
}

/// What a reader says of a sighting. A field is `None` unless the reader sent it.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Measured {
    /// The application family, if the tag marks its EPC as an ISO identifier and not as GS1's.
    pub afi: Option<u8>,
    /// The antenna, from 1.
    pub antenna: Option<u16>,
    /// The signal strength, as finely as the reader gave it.
    pub rssi_dbm: Option<f64>,
    /// The channel's place in the frequency table.
    pub channel: Option<u16>,
    /// How many sightings this report merges.
    pub count: Option<u16>,
    /// The last sighting, in microseconds since 1970 by the reader's clock.
    pub reader_time: Option<u64>,
    /// The last sighting, in microseconds since the reader started.
    pub reader_uptime: Option<u64>,
    /// The phase of the tag's reply, from 0 to 360 degrees.
    pub phase_deg: Option<f64>,
    pub doppler_hz: Option<f64>,
}

impl Reads {
    /// With room for as many reads as the batch before, since a growing batch is copied repeatedly.
    pub(crate) fn new(reader: Arc<str>, expected: usize) -> Self {
        Self {
            reader,
            reads: Vec::with_capacity(expected),
            bytes: Vec::with_capacity(12 * expected),
        }
    }

    #[inline]
    pub(crate) fn push(&mut self, time: SystemTime, tag: &TagReport<'_>) {
        let extensions = tag.measurements();
        let measured = Measured {
            afi: tag.pc.map(Pc).and_then(Pc::afi),
            antenna: tag.antenna,
            rssi_dbm: extensions.rssi_dbm.or(tag.rssi_dbm.map(f64::from)),
            channel: tag.channel,
            count: tag.seen_count,
            reader_time: tag.last_seen_utc.or(tag.first_seen_utc),
            reader_uptime: tag.last_seen_uptime,
            phase_deg: extensions.phase_deg,
            doppler_hz: extensions.doppler_hz,
        };
        // Each is part of one LLRP parameter, whose length has 16 bits.
        let mut store = |bytes: &[u8]| {
            self.bytes.extend_from_slice(bytes);
            bytes.len() as u16
        };
        let (epc_len, tid_len) = (store(tag.epc), extensions.tid.map(store));
        self.reads.push(Stored { time, measured, epc_len, tid_len });
    }

    /// About how much memory it holds.
    pub(crate) fn weight(&self) -> usize {
        size_of_val(&self.reads[..]) + self.bytes.len()
    }

    pub fn reader(&self) -> &str {
        &self.reader
    }

    /// Each sound report that passed the EPC filters.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = TagRead<'_>> {
        let mut rest = &self.bytes[..];
        let mut take =
            move |len: u16| rest.split_off(..usize::from(len)).expect("`push` stored this many");
        self.reads.iter().map(move |read| TagRead {
            time: read.time,
            reader: &self.reader,
            epc: take(read.epc_len),
            tid: read.tid_len.map(&mut take),
            measured: &read.measured,
        })
    }
}

impl serde::Serialize for TagRead<'_> {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        tagvouch_model::row::serialize(self, out)
    }
}

impl Row for TagRead<'_> {
    #[inline(always)]
    fn fields(&self, fields: &mut impl Fields) {
        let measured = self.measured;
        fields.always("time", Some(self.time.into()));
        fields.sighting(self.reader, measured.antenna, measured.rssi_dbm, self.epc, measured.afi);
        fields.if_any("channel", measured.channel.map(Value::from));
        fields.if_any("count", measured.count.map(Value::from));
        fields.if_any("reader_time", measured.reader_time.map(Value::Time));
        fields.if_any("tid", self.tid.map(Value::Hex));
        fields.if_any("phase_deg", measured.phase_deg.map(Value::Measure));
        fields.if_any("doppler_hz", measured.doppler_hz.map(Value::Measure));
    }
}
