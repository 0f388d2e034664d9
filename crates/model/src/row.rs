//! An event as named values. JSON lines, CSV and serde all take their fields from its [`Row`].

use std::time::SystemTime;

use serde::ser::{Serialize, SerializeMap, Serializer};
use tagvouch_gen2::{Epc, gs1};
use tagvouch_text::hex;

use crate::time;

/// An event with a fixed list of fields.
pub trait Row {
    fn fields(&self, fields: &mut impl Fields);
}

/// Takes the fields of a [`Row`].
pub trait Fields {
    /// A field that is always there: `null` in JSON if it has no value.
    fn always(&mut self, name: &'static str, value: Option<Value<'_>>);

    /// A field that JSON leaves out if it has no value.
    #[inline(always)]
    fn if_any(&mut self, name: &'static str, value: Option<Value<'_>>) {
        if value.is_some() {
            self.always(name, value);
        }
    }

    /// A rare field that CSV has no column for.
    #[inline(always)]
    fn if_any_in_json(&mut self, name: &'static str, value: Option<Value<'_>>) {
        self.if_any(name, value);
    }

    /// The fields that every kind of event has. An ISO identifier, which has an `afi`, has no URI.
    #[inline(always)]
    fn sighting(
        &mut self,
        reader: &str,
        antenna: Option<u16>,
        rssi_dbm: Option<f64>,
        epc: &[u8],
        afi: Option<u8>,
    ) {
        self.always("reader", Some(Value::Text(reader)));
        self.always("antenna", antenna.map(Value::from));
        self.always("rssi_dbm", rssi_dbm.map(Value::Measure));
        self.always("epc", Some(Value::Hex(epc)));
        self.always("uri", afi.is_none().then_some(Value::UriOf(epc)));
        self.if_any_in_json("afi", afi.map(u16::from).map(Value::from));
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Value<'a> {
    /// Anybody's text.
    Text(&'a str),
    /// Bytes, shown in hex.
    Hex(&'a [u8]),
    /// The URI of this EPC, if it has one.
    UriOf(&'a [u8]),
    Count(u64),
    /// A flag that is set.
    True,
    Measure(f64),
    /// Microseconds since 1970.
    Time(u64),
    Nested(&'a serde_json::Value),
}

impl From<SystemTime> for Value<'_> {
    #[inline]
    fn from(time: SystemTime) -> Self {
        Self::Time(time::micros(time))
    }
}

impl From<u16> for Value<'_> {
    #[inline]
    fn from(count: u16) -> Self {
        Self::Count(count.into())
    }
}

impl Serialize for Value<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Text(text) => text.serialize(out),
            Self::Hex(bytes) => hex::encode(bytes).serialize(out),
            Self::UriOf(epc) => Epc::new(epc).ok().as_ref().and_then(gs1::uri).serialize(out),
            Self::Count(count) => count.serialize(out),
            Self::True => true.serialize(out),
            Self::Measure(measure) => measure.serialize(out),
            Self::Time(micros) => time::format_micros(micros).serialize(out),
            Self::Nested(value) => value.serialize(out),
        }
    }
}

/// Serialises a row as the object of its JSON line.
pub fn serialize<S: Serializer>(row: &impl Row, out: S) -> Result<S::Ok, S::Error> {
    let mut entries = Entries { map: out.serialize_map(None)?, written: Ok(()) };
    row.fields(&mut entries);
    entries.written.and_then(|()| entries.map.end())
}

struct Entries<M: SerializeMap> {
    map: M,
    written: Result<(), M::Error>,
}

impl<M: SerializeMap> Fields for Entries<M> {
    fn always(&mut self, name: &'static str, value: Option<Value<'_>>) {
        if self.written.is_ok() {
            self.written = self.map.serialize_entry(name, &value);
        }
    }
}
