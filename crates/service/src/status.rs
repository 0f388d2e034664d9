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
    pub name: Arc<str>,
    /// The address that we dial or that it dials, or `virtual:`, or `pcsc:` and a name.
    pub address: String,
    pub is_virtual: bool,
    pub state: ReaderState,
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
    pub air: AirLoad,
    /// Seconds for which it was held to its `max_rate`.
    pub throttled_seconds: f64,
    pub verdicts: BTreeMap<Verdict, u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum ReaderState {
    /// We are dialling it for the first time.
    Connecting,
    /// It has not dialled in yet.
    Waiting,
    Reading,
    /// Its last link failed or was lost.
    Down,
}

impl ReaderStatus {
    pub(crate) fn new(config: &ReaderConfig) -> Self {
        let is_virtual = config.direction.is_virtual();
        let address = match &config.direction {
            Direction::Card(_) if is_virtual => "pcsc:virtual:".into(),
            Direction::Card(name) => format!("pcsc:{name}"),
            other => other.address().map_or_else(|| "virtual:".into(), ToString::to_string),
        };
        let state = match config.direction {
            Direction::Outbound(_) | Direction::Card(_) => ReaderState::Connecting,
            Direction::Inbound { .. } => ReaderState::Waiting,
        };
        Self {
            name: config.name.clone(),
            address,
            is_virtual,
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
                self.start_reading();
                self.link = Some(*link.clone());
                self.version = Some(*version);
            }
            Notice::Retrying { error, .. } | Notice::Lost(error) => self.fail(error.to_string()),
            _ => {}
        }
    }

    pub(crate) fn start_reading(&mut self) {
        self.enter(ReaderState::Reading);
        self.error = None;
        self.connections += 1;
    }

    pub(crate) fn fail(&mut self, error: String) {
        if self.state != ReaderState::Down {
            self.enter(ReaderState::Down);
        }
        self.link = None;
        self.version = None;
        self.error = Some(error);
    }

    fn enter(&mut self, state: ReaderState) {
        self.state = state;
        self.since = SystemTime::now();
    }
}
