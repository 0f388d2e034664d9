//! The kinds of sink. Each takes a run of JSON lines, and returns once they are acknowledged.

pub(crate) mod append;
mod epcis;
mod file;
mod http;
mod kafka;
mod mqtt;
mod net;
mod postgres;
mod receipt;
mod secret;
mod template;
mod webhook;

use std::time::Duration;

use tagvouch_model::Verification;

use crate::SinkConfig;
use crate::config::{Kind, Target};
pub(crate) use file::Unflushed;
pub(crate) use receipt::Receipt;

/// A sink's settings, checked, with its secrets and certificates read.
pub(crate) enum Plan {
    File(file::Settings),
    EpcisFiles(epcis::Files),
    EpcisCapture(epcis::Capture),
    Webhook(webhook::Webhook),
    Mqtt(mqtt::Settings),
    Kafka(kafka::Settings),
    Postgres(Box<postgres::Settings>),
}

/// A sink that is ready for events.
pub(crate) enum Sink {
    File(file::Rotating),
    EpcisFiles(epcis::Files),
    EpcisCapture(epcis::Capture),
    Webhook(webhook::Webhook),
    Mqtt(mqtt::Publisher),
    Kafka(kafka::Producer),
    Postgres(postgres::Table),
}

#[derive(Debug)]
pub(crate) enum Failure {
    /// The connection or file failed. A new one may work at once.
    Broken(String),
    /// The server will not take events now, and may have said how long to wait.
    NotNow(String, Option<Duration>),
    /// The server will never take at least one of these events, or not so many at once.
    Refused(String),
    /// Nothing was acknowledged for this long.
    Silent(Duration),
}

/// How a sink is fed.
pub(crate) struct Pace {
    /// The most events to send at once.
    pub(crate) batch: usize,
    /// How long to wait for that many.
    pub(crate) linger: Option<Duration>,
    /// How long to wait for the next acknowledgement, connecting included.
    pub(crate) timeout: Duration,
}

impl Plan {
    pub(crate) fn new(config: &SinkConfig) -> Result<Self, String> {
        let keys = &config.keys;
        Ok(match (&config.target, config.kind) {
            (Target::Path(path), Kind::EpcisFiles) => {
                Self::EpcisFiles(epcis::Files::new(path, keys)?)
            }
            (Target::Path(path), _) => Self::File(file::Settings::new(path, config)?),
            (Target::Server(at), Kind::Mqtt) => Self::Mqtt(mqtt::Settings::new(at, keys)?),
            (Target::Server(at), Kind::Kafka) => Self::Kafka(kafka::Settings::new(at, keys)?),
            (Target::Server(at), Kind::EpcisCapture) => {
                Self::EpcisCapture(epcis::Capture::new(at, keys)?)
            }
            (Target::Server(at), _) => Self::Webhook(webhook::Webhook::new(at, keys)?),
            (Target::Database(server), _) => {
                Self::Postgres(postgres::Settings::new(server, keys)?.into())
            }
        })
    }

    pub(crate) async fn connect(self, unflushed: &Unflushed) -> Result<Sink, Failure> {
        Ok(match self {
            Self::File(settings) => Sink::File(settings.open(unflushed)?),
            Self::EpcisFiles(files) => Sink::EpcisFiles(files.open()?),
            Self::EpcisCapture(capture) => Sink::EpcisCapture(capture.connect().await?),
            Self::Webhook(webhook) => Sink::Webhook(webhook.connect().await?),
            Self::Mqtt(settings) => Sink::Mqtt(settings.connect().await?),
            Self::Kafka(settings) => Sink::Kafka(settings.connect().await?),
            Self::Postgres(settings) => Sink::Postgres(settings.connect().await?),
        })
    }
}

impl Sink {
    /// Success acknowledges all of `lines`. Before a failure, `receipt` gets any that were.
    pub(crate) async fn send(&mut self, lines: &[u8], receipt: &Receipt) -> Result<(), Failure> {
        match self {
            Self::File(file) => file.send(lines),
            Self::EpcisFiles(files) => files.send(lines),
            Self::EpcisCapture(capture) => capture.send(lines, receipt).await,
            Self::Webhook(webhook) => webhook.send(lines, receipt).await,
            Self::Mqtt(publisher) => publisher.send(lines, receipt).await,
            Self::Kafka(producer) => producer.send(lines, receipt).await,
            Self::Postgres(table) => table.send(lines).await,
        }
    }
}

impl Pace {
    pub(crate) fn of(config: &SinkConfig) -> Self {
        let batch = match config.kind {
            Kind::Webhook => 1,
            Kind::EpcisCapture => 100,
            Kind::EpcisFiles | Kind::Mqtt => 1000,
            Kind::Jsonl | Kind::Csv | Kind::Kafka | Kind::Postgres => 10_000,
        };
        Self {
            batch: config.keys.batch.map_or(batch, usize::from),
            linger: (config.kind == Kind::EpcisFiles).then_some(Duration::from_secs(5)),
            timeout: config.keys.timeout.map_or(Duration::from_secs(30), |span| span.0),
        }
    }
}

impl Failure {
    /// What went wrong, and how long the server asked to be left alone.
    pub(crate) fn into_parts(self) -> (String, Option<Duration>) {
        match self {
            Self::Broken(problem) | Self::Refused(problem) => (problem, None),
            Self::NotNow(problem, wait) => (problem, wait),
            Self::Silent(time) => (format!("no answer in {time:?}"), None),
        }
    }
}

impl From<String> for Failure {
    fn from(problem: String) -> Self {
        Self::Broken(problem)
    }
}

/// Each event's JSON and its fields.
fn events(lines: &[u8]) -> Result<Vec<(&str, Verification)>, Failure> {
    let unreadable =
        |error: &dyn std::fmt::Display| Failure::Refused(format!("unreadable: {error}"));
    let lines = str::from_utf8(lines).map_err(|error| unreadable(&error))?.lines();
    lines
        .map(|line| Ok((line, serde_json::from_str(line).map_err(|error| unreadable(&error))?)))
        .collect()
}

/// JSON lines as one JSON array.
fn array(lines: &[u8]) -> String {
    format!("[{}]", String::from_utf8_lossy(lines).trim_end().replace('\n', ","))
}
