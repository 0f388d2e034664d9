//! What delivery tells its operator.

use std::fmt;

use serde::Serialize;
use tagvouch_text::safe;
use tokio::sync::broadcast;

/// How delivery stands. Totals count from when the outbox was opened.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// Events that are safely on disk.
    pub accepted: u64,
    /// Events that wait in memory to be written.
    pub queued: u64,
    /// Events that were never accepted, for lack of space.
    pub dropped: u64,
    /// The sum of every sink's [`lost`](SinkStatus::lost), with that of sinks since removed and
    /// what those were still owed.
    pub lost: u64,
    /// The size of the events that some sink is owed, in the segments that it has yet to pass.
    pub bytes: u64,
    /// The size of what is kept only as history.
    pub history_bytes: u64,
    /// Whether nothing can be accepted now, because the outbox is full or the disk refuses.
    pub is_full: bool,
    /// The sinks, in the order of their configuration.
    pub sinks: Vec<SinkStatus>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SinkStatus {
    pub name: String,
    /// Its kind: `jsonl`, `csv`, `mqtt`, `webhook`, `kafka`, `postgres`, `epcis` or `custom`.
    pub kind: &'static str,
    /// Events that it has acknowledged.
    pub delivered: u64,
    /// Accepted events that it is owed. Just after a start, while the backlog is being counted, this
    /// may include some that its filter leaves out.
    pub pending: u64,
    /// Events that it refused for good, which are set aside in a file.
    pub rejected: u64,
    /// Events that were damaged or removed before it got them.
    pub lost: u64,
    pub failures: u64,
    /// Why the latest attempt failed. `None` once one succeeds.
    pub last_error: Option<String>,
}

/// Something to log. It holds no secret, and is safe to show on a terminal.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Notice {
    pub level: Level,
    pub sink: Option<String>,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Level {
    /// Something works again, or changed as asked.
    Info,
    /// Events are delayed.
    Warning,
    /// Events are being lost or set aside, or soon will be.
    Error,
}

impl Status {
    /// What will never reach a sink, as a phrase for each cause. Empty if nothing was lost.
    pub fn losses(&self) -> Vec<String> {
        let listed: u64 = self.sinks.iter().map(|sink| sink.lost).sum();
        let of_sinks = self.sinks.iter().flat_map(|SinkStatus { name, lost, rejected, .. }| {
            [
                (*lost, format!("will never reach {name}")),
                (*rejected, format!("will never reach {name} after its refusal")),
            ]
        });
        let others = [
            (self.dropped, "found no room in the outbox".into()),
            (self.lost.saturating_sub(listed), "never reached a sink that is now removed".into()),
        ];
        let phrase = |(count, fate): (u64, String)| match count {
            0 => None,
            1 => Some(format!("1 event {fate}")),
            _ => Some(format!("{count} events {fate}")),
        };
        others.into_iter().chain(of_sinks).filter_map(phrase).collect()
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.sink {
            Some(sink) => write!(f, "sink {sink}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Notifier {
    sender: broadcast::Sender<Notice>,
    sink: Option<String>,
}

impl Notifier {
    pub(crate) fn new() -> (Self, broadcast::Receiver<Notice>) {
        let (sender, receiver) = broadcast::channel(256);
        (Self { sender, sink: None }, receiver)
    }

    pub(crate) fn subscribe(&self) -> broadcast::Receiver<Notice> {
        self.sender.subscribe()
    }

    pub(crate) fn about(&self, sink: &str) -> Self {
        Self { sender: self.sender.clone(), sink: Some(sink.into()) }
    }

    pub(crate) fn say(&self, level: Level, message: impl AsRef<str>) {
        let message = safe::for_terminal(message.as_ref()).into();
        let _ = self.sender.send(Notice { level, sink: self.sink.clone(), message });
    }
}
