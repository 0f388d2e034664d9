use std::sync::Arc;
use std::time::SystemTime;

use tagvouch_llrp::client::Radio;
use tagvouch_llrp::report::{Report, TagReport};
use tagvouch_model::row::{Fields, Row, Value};

/// A batch of one reader's tag reports, kept as they came off the wire.
#[derive(Debug, Clone)]
pub struct Reads {
    pub(crate) reader: Arc<str>,
    pub(crate) radio: Arc<Radio>,
    pub(crate) reports: Vec<(SystemTime, Report)>,
}

/// One sighting of one tag.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct TagRead<'a> {
    /// When the report arrived, by the host's clock; readers' clocks are often unset.
    pub time: SystemTime,
    /// The reader's name.
    pub reader: &'a str,
    /// What the reader said.
    pub tag: &'a TagReport<'a>,
}

impl Reads {
    /// Visits each sound report that passes the EPC filters, in order.
    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(TagRead<'_>)) {
        for (time, report) in &self.reports {
            for tag in report.tags().flatten() {
                if self.radio.wants(tag.epc) {
                    visit(TagRead { time: *time, reader: &self.reader, tag: &tag });
                }
            }
        }
    }
}

impl TagRead<'_> {
    /// The signal strength, as finely as the reader gave it.
    #[inline]
    pub fn rssi_dbm(&self) -> Option<f64> {
        rssi_dbm(self.tag)
    }
}

impl Row for TagRead<'_> {
    #[inline(always)]
    fn fields(&self, fields: &mut impl Fields) {
        let (tag, measured) = (self.tag, self.tag.measurements());
        fields.always("time", Some(self.time.into()));
        fields.sighting(self.reader, tag.antenna, self.rssi_dbm(), tag.epc);
        fields.if_any("channel", tag.channel.map(Value::from));
        fields.if_any("count", tag.seen_count.map(Value::from));
        fields.if_any("reader_time", tag.last_seen_utc.or(tag.first_seen_utc).map(Value::Time));
        fields.if_any("tid", measured.tid.map(Value::Hex));
        fields.if_any("phase_deg", measured.phase_deg.map(Value::Measure));
        fields.if_any("doppler_hz", measured.doppler_hz.map(Value::Measure));
    }
}

#[inline]
pub(crate) fn rssi_dbm(tag: &TagReport<'_>) -> Option<f64> {
    tag.measurements().rssi_dbm.or(tag.rssi_dbm.map(f64::from))
}
