//! The one event that the terminal, the sinks, the console and Python all see.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::SystemTime;

use rand::Rng;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use tagvouch_auth::{Scheme, Trace, Verdict};
use tagvouch_gen2::Epc;
use tagvouch_text::hex;
use uuid::Uuid;

use crate::TagId;
use crate::row::{self, Fields, Row, Value};

/// The reason of every [`Verdict::Revoked`].
pub const REVOKED: &str = "it was enrolled, then revoked";

/// A verdict on one tag at one reader.
///
/// It serialises as the object that `verify --json` prints and the sinks deliver, and reads back
/// from it. The trace is no part of that object.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(remote = "Self")]
pub struct Verification {
    /// A UUID (version 7) that is this event's alone.
    pub id: Uuid,
    /// When the verdict was reached, by the host's clock.
    #[serde(with = "crate::time")]
    pub time: SystemTime,
    /// The reader's name.
    pub reader: Arc<str>,
    /// The antenna that saw the tag.
    pub antenna: Option<u16>,
    /// The tag's signal strength.
    pub rssi_dbm: Option<f64>,
    /// The name that the tag showed, or the enrolled one of a private tag that has been found.
    #[serde(rename = "epc", deserialize_with = "tag")]
    pub tag: TagId,
    /// The application family, if the tag marks its EPC as an ISO identifier and not as GS1's.
    #[serde(default)]
    pub afi: Option<u8>,
    /// The TID that it showed, if that was read.
    #[serde(default, deserialize_with = "tid")]
    pub tid: Option<Vec<u8>>,
    /// The enrolled tag's label.
    pub label: Option<String>,
    /// The enrolled tag's scheme.
    #[serde(deserialize_with = "scheme")]
    pub scheme: Option<&'static dyn Scheme>,
    /// The conclusion.
    #[serde(deserialize_with = "verdict")]
    pub verdict: Verdict,
    /// Why, in an operator's words. The wording may change; act on the verdict.
    pub reason: Cow<'static, str>,
    /// Set on the alarm that one identity was seen in two places.
    #[serde(default)]
    pub two_places: Option<Box<TwoPlaces>>,
    /// Whether a `virtual:` reader or card stood in for a real one.
    #[serde(default)]
    pub simulated: bool,
    /// What the run did, if traces were asked for. No reader sees inside a tag, so the tag's
    /// work is that of the scheme's own tag half, and has no cycles.
    #[serde(skip)]
    pub trace: Option<Box<Trace>>,
}

/// Two sightings of one identity, too close in time for the way between them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TwoPlaces {
    /// Where the event's own reader is.
    pub place: Arc<str>,
    pub other_place: Arc<str>,
    pub other_reader: Arc<str>,
    #[serde(with = "crate::time")]
    pub other_time: SystemTime,
}

impl Verification {
    /// A verdict reached now, with a new id and none of the optional fields.
    pub fn new(
        reader: Arc<str>,
        tag: TagId,
        verdict: Verdict,
        reason: impl Into<Cow<'static, str>>,
    ) -> Self {
        Self::at(SystemTime::now(), reader, tag, verdict, reason)
    }

    /// The same, reached at `time`.
    #[inline]
    pub fn at(
        time: SystemTime,
        reader: Arc<str>,
        tag: TagId,
        verdict: Verdict,
        reason: impl Into<Cow<'static, str>>,
    ) -> Self {
        Self {
            id: event_id(time, &mut rand::rng()),
            time,
            reader,
            antenna: None,
            rssi_dbm: None,
            tag,
            afi: None,
            tid: None,
            label: None,
            scheme: None,
            verdict,
            reason: reason.into(),
            two_places: None,
            simulated: false,
            trace: None,
        }
    }
}

impl Row for Verification {
    fn fields(&self, fields: &mut impl Fields) {
        use Value::{Hex, Text, True};
        fields.always("id", Some(Text(self.id.hyphenated().encode_lower(&mut [0; 36]))));
        fields.always("time", Some(self.time.into()));
        fields.sighting(
            &self.reader,
            self.antenna,
            self.rssi_dbm,
            self.tag.epc().as_bytes(),
            self.afi,
        );
        fields.always("label", self.label.as_deref().map(Text));
        fields.always("scheme", self.scheme.map(|scheme| Text(scheme.name())));
        fields.always("verdict", Some(Text(self.verdict.name())));
        fields.always("reason", Some(Text(&self.reason)));
        fields.if_any("tid", self.tid.as_deref().map(Hex));
        if let Some(two_places) = &self.two_places {
            fields
                .if_any_in_json("two_places", Some(Value::Nested(&serde_json::json!(two_places))));
        }
        fields.if_any("simulated", self.simulated.then_some(True));
    }
}

impl Serialize for Verification {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        row::serialize(self, out)
    }
}

impl<'de> Deserialize<'de> for Verification {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        // `remote = "Self"` derives this function. Only the scheme tells a card from a tag.
        let mut event = Self::deserialize(input)?;
        if let Some(scheme) = event.scheme {
            event.tag = TagId::enrolled(*event.tag.epc(), scheme);
        }
        Ok(event)
    }
}

/// Unlike one that a user types, a blank tag's EPC may be empty.
fn tag<'de, D: Deserializer<'de>>(input: D) -> Result<TagId, D::Error> {
    let bytes = hex::decode(&String::deserialize(input)?).map_err(D::Error::custom)?;
    Epc::new(&bytes).map(TagId::from).map_err(D::Error::custom)
}

fn tid<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Vec<u8>>, D::Error> {
    let text = Option::<String>::deserialize(input)?;
    text.map(|text| hex::decode(&text).map_err(D::Error::custom)).transpose()
}

fn scheme<'de, D: Deserializer<'de>>(input: D) -> Result<Option<&'static dyn Scheme>, D::Error> {
    let Some(name) = Option::<String>::deserialize(input)? else { return Ok(None) };
    let unknown = || D::Error::custom(format_args!("there is no scheme {name:?}"));
    tagvouch_auth::scheme(&name).map(Some).ok_or_else(unknown)
}

fn verdict<'de, D: Deserializer<'de>>(input: D) -> Result<Verdict, D::Error> {
    String::deserialize(input)?.parse().map_err(D::Error::custom)
}

/// A new [`Verification::id`].
#[inline]
pub fn event_id(time: SystemTime, rng: &mut impl Rng) -> Uuid {
    let mut random = [0; 10];
    rng.fill_bytes(&mut random);
    let millis = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis();
    uuid::Builder::from_unix_timestamp_millis(millis as u64, &random).into_uuid()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::Lines;

    fn event(text: &str) -> Verification {
        let tag = "3066C4409047E140075BCD15".parse().unwrap();
        Verification {
            time: SystemTime::UNIX_EPOCH + std::time::Duration::from_micros(946_684_800_000_042),
            antenna: Some(2),
            rssi_dbm: Some(-52.25),
            tid: Some(vec![0xE2, 0x80]),
            label: Some(text.into()),
            ..Verification::new(text.into(), tag, Verdict::Genuine, text.to_owned())
        }
    }

    fn written(mut lines: Lines, add: impl Fn(&mut Lines)) -> String {
        let mut out = Vec::new();
        add(&mut lines);
        lines.flush_to(&mut out).unwrap();
        String::from_utf8(out).unwrap()
    }

    fn read_back(event: &Verification) -> Verification {
        serde_json::from_str(&written(Lines::json(), |lines| lines.add(event))).unwrap()
    }

    #[test]
    fn more_fields_follow_the_usual_ones() {
        let more = [("cost", json!({"ms": 1.5})), ("note", json!("\u{202E}"))];
        let line = written(Lines::json(), |lines| lines.add_with(&event("dock"), more.clone()));
        assert!(line.ends_with("\"E280\",\"cost\":{\"ms\":1.5},\"note\":\"\\u202e\"}\n"), "{line}");
        assert_eq!(serde_json::from_str::<Value>(&line).unwrap()["reader"], "dock");
    }

    #[test]
    fn csv_quotes_what_any_spreadsheet_splits_at() {
        let text = written(Lines::csv(), |lines| lines.add(&event("=a;=b")));
        assert!(text.ends_with(",genuine,\"'=a;=b\",E280,\n"), "{text}");
    }

    #[test]
    fn every_scheme_a_blank_tag_and_a_card_read_back() {
        let blank = Epc::new(&[]).unwrap().into();
        for &scheme in tagvouch_auth::schemes() {
            let event = Verification { scheme: Some(scheme), tag: blank, ..event("dock") };
            assert_eq!(read_back(&event), event);
        }
        let (tag, scheme) = ("04A1B2C3D4E5F6".parse().unwrap(), tagvouch_auth::cards::RECORD);
        let card = read_back(&Verification { tag, scheme: Some(scheme), ..event("desk") });
        assert_eq!(card.tag.to_string(), "04A1B2C3D4E5F6");
    }

    proptest! {
        #![proptest_config(tagvouch_testkit::seeded(64))]
        #[test]
        fn our_json_is_serdes_and_reads_back(text in "(?s)[=\",;]?.{0,12}", simulated: bool) {
            let event = Verification { simulated, ..event(&text) };
            let ours = written(Lines::json(), |lines| lines.add(&event));
            let serdes = serde_json::to_string(&event).unwrap();
            prop_assert_eq!(ours.trim_end(), tagvouch_text::safe::json_for_terminal(&serdes));
            prop_assert_eq!(read_back(&event), event);
        }
    }
}
