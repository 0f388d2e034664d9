use std::borrow::Cow;

use parking_lot::Mutex;
use serde::Deserialize;
use tagvouch_model::{Pass, Verification};

use crate::SinkError;
use crate::sinks::common::kind::Events;

/// How every event's JSON begins.
pub(crate) const LINE_START: &[u8] = b"{\"id\":\"";

/// One or more events for a [`Sink`](crate::Sink), oldest first.
#[derive(Debug)]
pub struct Batch<'a> {
    pub(crate) lines: &'a [u8],
    pub(crate) kind: Events,
    /// Outlives a call that is cut short, so that no acknowledgement is forgotten.
    pub(crate) acknowledged: &'a Mutex<Vec<usize>>,
}

/// An event's JSON, and the fields that address it. Unlike a [`Verification`] it allocates nothing,
/// and lets a sink forward a scheme or a verdict that only a later release knows.
#[derive(Deserialize)]
pub(crate) struct Envelope<'a> {
    #[serde(skip)]
    pub(crate) json: &'a str,
    pub(crate) id: &'a str,
    pub(crate) time: &'a str,
    #[serde(borrow, alias = "portal")]
    pub(crate) reader: Cow<'a, str>,
    /// Empty for a pass.
    #[serde(default)]
    pub(crate) epc: &'a str,
    #[serde(alias = "result")]
    pub(crate) verdict: &'a str,
    #[serde(default)]
    pub(crate) simulated: bool,
}

impl<'a> Batch<'a> {
    /// The events, parsed now. An error is a [refusal](SinkError::Refused), for the sink to pass on.
    pub fn events(&self) -> Result<Vec<Verification>, SinkError> {
        self.parse(serde_json::from_str)
    }

    /// The events as the outbox stores them: each a JSON object in UTF-8, and a line feed.
    pub fn json_lines(&self) -> &'a [u8] {
        self.lines
    }

    /// Marks the events at these indexes as delivered, even if the call then fails, and restarts
    /// the timeout. Only a sink whose server may take part of a batch needs this.
    pub fn acknowledge(&self, indexes: impl IntoIterator<Item = usize>) {
        self.acknowledged.lock().extend(indexes);
    }

    pub(crate) fn passes(&self) -> Result<Vec<Pass>, SinkError> {
        self.parse(serde_json::from_str)
    }

    pub(crate) fn json_array(&self) -> String {
        format!("[{}]", String::from_utf8_lossy(self.lines).trim_end().replace('\n', ","))
    }

    pub(crate) fn envelopes(&self) -> Result<Vec<Envelope<'a>>, SinkError> {
        self.parse(|json| Ok(Envelope { json, ..serde_json::from_str(json)? }))
    }

    fn parse<T>(&self, one: fn(&'a str) -> serde_json::Result<T>) -> Result<Vec<T>, SinkError> {
        let unreadable =
            |error: &dyn std::fmt::Display| SinkError::refused(format!("unreadable: {error}"));
        let lines = str::from_utf8(self.lines).map_err(|error| unreadable(&error))?.lines();
        lines.map(|line| one(line).map_err(|error| unreadable(&error))).collect()
    }
}
