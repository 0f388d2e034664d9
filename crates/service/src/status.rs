//! What is known of a reader just now.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use tagvouch_auth::Verdict;
use tagvouch_gateway::{AirLoad, Notice};
use tagvouch_link::LinkInfo;
use tagvouch_llrp::Version;

use crate::config::{Direction, ReaderConfig};

/// One reader's state, and its counts since it was configured.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ReaderStatus {
    /// What events call it.
    pub name: Arc<str>,
    /// The address that we dial or that it dials, or `virtual:`.
    pub address: String,
    /// Whether the service itself simulates it.
    pub is_virtual: bool,
    /// What it is doing.
    pub state: ReaderState,
    /// Since when.
    pub since: SystemTime,
    /// Why it is down.
    pub error: Option<String>,
    /// Its link, while it is reading.
    pub link: Option<LinkInfo>,
    /// The version of LLRP on that link.
    pub version: Option<Version>,
    /// How many times its inventory was set up.
    pub connections: u64,
    /// Tag reports that passed the filters.
    pub reads: u64,
    /// Reports and other messages that could not be decoded.
    pub malformed: u64,
    /// Messages that were dropped because it flooded the link instead of answering.
    pub dropped: u64,
    /// How busy its air is.
    pub air: AirLoad,
    /// Seconds for which it was held to its `max_rate`.
    pub throttled_seconds: f64,
    /// How many verdicts it has had of each kind.
    pub verdicts: BTreeMap<Verdict, u64>,
}

/// What a reader is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReaderState {
    /// We are dialling it for the first time.
    Connecting,
    /// It has not dialled in yet.
    Waiting,
    /// Its tags are being verified.
    Reading,
    /// Its last link failed or was lost.
    Down,
}

impl ReaderState {
    /// The name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Connecting => "connecting",
            Self::Waiting => "waiting",
            Self::Reading => "reading",
            Self::Down => "down",
        }
    }
}

impl ReaderStatus {
    pub(crate) fn new(config: &ReaderConfig) -> Self {
        let address = config.direction.address();
        let state = match config.direction {
            Direction::Outbound(_) => ReaderState::Connecting,
            Direction::Inbound { .. } => ReaderState::Waiting,
        };
        Self {
            name: config.name.clone(),
            address: address.map_or_else(|| "virtual:".into(), ToString::to_string),
            is_virtual: address.is_none(),
            state,
            since: SystemTime::now(),
            error: None,
            link: None,
            version: None,
            connections: 0,
            reads: 0,
            malformed: 0,
            dropped: 0,
            air: AirLoad::default(),
            throttled_seconds: 0.0,
            verdicts: Verdict::ALL.iter().map(|verdict| (*verdict, 0)).collect(),
        }
    }

    pub(crate) fn handle_notice(&mut self, notice: &Notice) {
        match notice {
            Notice::Started { link, version, .. } => {
                (self.state, self.since) = (ReaderState::Reading, SystemTime::now());
                (self.link, self.version, self.error) = (Some(*link.clone()), Some(*version), None);
                self.connections += 1;
            }
            Notice::Retrying { error, .. } | Notice::Lost(error) => self.fail(error.to_string()),
            _ => {}
        }
    }

    pub(crate) fn fail(&mut self, error: String) {
        if self.state != ReaderState::Down {
            (self.state, self.since) = (ReaderState::Down, SystemTime::now());
        }
        (self.link, self.version, self.error) = (None, None, Some(error));
    }
}
