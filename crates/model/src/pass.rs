//! The one event that a pallet's way through a portal gives.

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::Outcome;
use crate::row::{Fields, Row, Value};

/// What went through a portal, set against the pallet that it matches best.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pass {
    pub id: Uuid,
    /// When it got its result.
    #[serde(with = "crate::time")]
    pub time: SystemTime,
    pub portal: String,
    #[serde(with = "crate::time")]
    pub began: SystemTime,
    pub result: PassResult,
    /// Why, in an operator's words.
    pub reason: String,
    pub shipment: Option<String>,
    pub pallet: Option<String>,
    /// How many items the pallet has.
    pub listed: usize,
    /// How many tags have each [`Outcome`], by its name.
    pub counts: BTreeMap<String, usize>,
    /// Their EPCs, by the same names. A very long list of the missing is cut short.
    pub epcs: BTreeMap<String, Vec<String>>,
    /// The labels of the first tags of each outcome that does not pass, by their EPCs.
    pub labels: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub simulated: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum PassResult {
    Passed,
    Failed,
}

impl Pass {
    /// How many tags of each outcome have their labels. More would not fit on any display.
    pub const MOST_SHOWN: usize = 50;

    /// With only the EPCs that a display has room for.
    #[must_use]
    pub fn cut_short(mut self) -> Self {
        self.epcs.values_mut().for_each(|epcs| epcs.truncate(Self::MOST_SHOWN));
        self
    }

    pub fn count(&self, outcome: Outcome) -> usize {
        self.counts.get(outcome.name()).copied().unwrap_or(0)
    }

    pub fn epcs(&self, outcome: Outcome) -> &[String] {
        self.epcs.get(outcome.name()).map_or(&[], Vec::as_slice)
    }
}

/// A table has the counts, and no EPCs.
impl Row for Pass {
    fn fields(&self, fields: &mut impl Fields) {
        use Value::{Count, Text, True};
        fields.always("id", Some(Text(&self.id.to_string())));
        fields.always("time", Some(self.time.into()));
        fields.always("portal", Some(Text(&self.portal)));
        fields.always("began", Some(self.began.into()));
        fields.always("result", Some(Text(self.result.into())));
        fields.always("reason", Some(Text(&self.reason)));
        fields.always("shipment", self.shipment.as_deref().map(Text));
        fields.always("pallet", self.pallet.as_deref().map(Text));
        fields.always("listed", Some(Count(self.listed as u64)));
        for &outcome in Outcome::ALL {
            fields.always(outcome.name(), Some(Count(self.count(outcome) as u64)));
        }
        fields.if_any("simulated", self.simulated.then_some(True));
    }
}
