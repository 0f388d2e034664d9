use std::time::{Duration, Instant};

use crate::layout::CUSTOM;
use crate::report::{RO_ACCESS_REPORT, Report};
use crate::types::{
    Body, ConnectionAttemptStatusType as Attempt, GetSupportedVersion, KeepaliveAck,
    ReaderEventNotificationData, SetProtocolVersion, Timestamp,
};
use crate::{DecodeError, Deframer, EncodeError, FrameError, Message, Problem, Version};

const KEEPALIVE: u16 = 62;
const ERROR_MESSAGE: u16 = 100;

const GREETING_TIMEOUT: Duration = Duration::from_secs(3);
const REPLY_TIMEOUT: Duration = Duration::from_secs(10);
/// Some 1.0.1 readers ignore a message that they do not know, and should not be kept waiting.
const NEGOTIATION_TIMEOUT: Duration = Duration::from_secs(1);
/// Two keepalives in a row must be missed, so that one late one does not end a link.
const SILENT_PERIODS: f64 = 2.5;
/// Part of a message counts as a sign of life only in steps of this many bytes. Otherwise a bogus
/// length would swallow a trickle of reports unnoticed.
const PROGRESS: usize = 16 << 10;
/// An event is one parameter, so anything longer that answers no request is not worth decoding.
const LONGEST_UNASKED: usize = 64 << 10;

/// One link to a reader: the greeting, the version, keepalives, and replies paired with requests.
///
/// Give it what the reader sent with [`handle_bytes`](Self::handle_bytes), then call
/// [`poll_event`](Self::poll_event) until it has no more, write out
/// [`unsent`](Self::unsent), and wait for more bytes or for [`poll_timeout`](Self::poll_timeout).
/// Send nothing before [`Event::Ready`]. Any error ends the link.
#[derive(Debug)]
pub struct Client {
    stage: Stage,
    version: Version,
    highest: Version,
    deframer: Deframer,
    unsent: Vec<u8>,
    last_id: u32,
    pending: Vec<Pending>,
    last_heard: Instant,
    keepalive: Option<Duration>,
    greeted_at: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Stage {
    AwaitingGreeting { deadline: Instant },
    AskingVersion { deadline: Instant },
    SettingVersion { wanted: Version },
    Ready,
}

#[derive(Debug)]
struct Pending {
    id: u32,
    name: &'static str,
    reply_type: u16,
    deadline: Instant,
}

/// Something that the reader said.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// The reader has accepted the link and the version is settled.
    Ready,
    /// An `RO_ACCESS_REPORT`.
    Report(Report),
    /// A reader event other than the greeting.
    Notification(Box<ReaderEventNotificationData>),
    /// The reply to the request with this ID, which may be an `ERROR_MESSAGE`.
    Reply(u32, Result<Box<Message>, DecodeError>),
    /// A message that answers no request.
    Unexpected(Box<Message>),
    /// A message that could not be decoded. The link is still sound.
    Malformed(DecodeError),
}

/// Why a link cannot go on.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ClientError {
    #[error("the reader sent no LLRP greeting within {GREETING_TIMEOUT:?}")]
    NoGreeting,
    #[error("another client is connected to the reader")]
    Busy,
    #[error("the reader turned the connection down ({0})")]
    Declined(Attempt),
    #[error("the reader closed the connection")]
    Closed,
    #[error("the reader has been silent for {0:?}, past two keepalives")]
    Silent(Duration),
    #[error("the reader did not answer {0} within {REPLY_TIMEOUT:?}")]
    NoReply(&'static str),
    #[error("the reader's data is not LLRP: {0}")]
    Framing(FrameError),
    #[error(transparent)]
    Encode(#[from] EncodeError),
}

impl Client {
    /// For a link that opened at `now`. It settles on the highest version that both ends speak, up
    /// to `highest`; with 1.0.1 it does not negotiate at all.
    pub fn new(now: Instant, highest: Version) -> Self {
        Self {
            stage: Stage::AwaitingGreeting { deadline: now + GREETING_TIMEOUT },
            version: Version::V1_0_1,
            highest,
            deframer: Deframer::default(),
            unsent: Vec::new(),
            last_id: 0,
            pending: Vec::new(),
            last_heard: now,
            keepalive: None,
            greeted_at: None,
        }
    }

    pub fn version(&self) -> Version {
        self.version
    }

    /// The time in the reader's greeting, in microseconds since 1970, if it has such a clock.
    pub fn greeted_at(&self) -> Option<u64> {
        self.greeted_at
    }

    /// Whether the reader has greeted but the version is not yet settled.
    pub fn is_negotiating(&self) -> bool {
        matches!(self.stage, Stage::AskingVersion { .. } | Stage::SettingVersion { .. })
    }

    /// Says how often the reader has agreed to send keepalives, so that silence can be noticed.
    pub fn expect_keepalives(&mut self, period: Option<Duration>) {
        self.keepalive = period;
    }

    /// Queues a message, and returns its ID if a reply will come.
    pub fn send(
        &mut self,
        now: Instant,
        body: impl Into<Body>,
    ) -> Result<Option<u32>, ClientError> {
        self.send_as(now, self.version, body.into())
    }

    fn send_as(
        &mut self,
        now: Instant,
        version: Version,
        body: Body,
    ) -> Result<Option<u32>, ClientError> {
        self.last_id = self.last_id.checked_add(1).unwrap_or(1);
        let (id, name, type_number) = (self.last_id, body.name(), body.type_number());
        Message::new(version, id, body).encode_into(&mut self.unsent)?;
        let reply_type =
            Body::reply_type(type_number).or((type_number == CUSTOM).then_some(CUSTOM));
        Ok(reply_type.map(|reply_type| {
            self.pending.push(Pending { id, name, reply_type, deadline: now + REPLY_TIMEOUT });
            id
        }))
    }

    pub fn unsent(&self) -> &[u8] {
        &self.unsent
    }

    /// Drops the first `count` of [`unsent`](Self::unsent).
    pub fn handle_sent(&mut self, count: usize) {
        self.unsent.drain(..count.min(self.unsent.len()));
    }

    pub fn handle_bytes(&mut self, now: Instant, bytes: &[u8]) {
        let before = self.deframer.pending();
        self.deframer.push(bytes);
        if self.deframer.pending() / PROGRESS > before / PROGRESS {
            self.last_heard = now;
        }
    }

    /// For a caller that cannot read just now: restarts every deadline, since the silence is not
    /// the reader's, and acknowledges the keepalive that may be waiting unread.
    pub fn handle_deafness(&mut self, now: Instant) -> Result<(), ClientError> {
        self.last_heard = now;
        self.pending.iter_mut().for_each(|request| request.deadline = now + REPLY_TIMEOUT);
        if self.keepalive.is_some() && self.unsent.is_empty() {
            self.send(now, KeepaliveAck::default())?;
        }
        Ok(())
    }

    /// When [`poll_event`](Self::poll_event) must be called even if no bytes arrive.
    pub fn poll_timeout(&self) -> Option<Instant> {
        let stage = match self.stage {
            Stage::AwaitingGreeting { deadline } | Stage::AskingVersion { deadline } => {
                Some(deadline)
            }
            _ => None,
        };
        let reply = self.pending.first().map(|request| request.deadline);
        let silence = self.silence_limit().map(|limit| self.last_heard + limit);
        [stage, reply, silence].into_iter().flatten().min()
    }

    fn silence_limit(&self) -> Option<Duration> {
        self.keepalive.map(|period| period.mul_f64(SILENT_PERIODS))
    }

    /// The next event, if the bytes so far or the time hold one.
    pub fn poll_event(&mut self, now: Instant) -> Result<Option<Event>, ClientError> {
        while let Some(frame) = self.deframer.next_frame().map_err(ClientError::Framing)? {
            self.last_heard = now;
            // Reports and keepalives carry the reader's own IDs, so type comes before ID.
            let event = match frame.type_number {
                RO_ACCESS_REPORT => Some(Event::Report(Report::new(frame.body))),
                KEEPALIVE => {
                    let ack = Message::new(self.version, frame.id, KeepaliveAck::default());
                    ack.encode_into(&mut self.unsent)?;
                    None
                }
                type_number
                    if frame.body.len() > LONGEST_UNASKED
                        && !self.pending.iter().any(|request| request.id == frame.id) =>
                {
                    let (length, available) = (frame.body.len(), LONGEST_UNASKED);
                    let problem = Problem::BadLength { type_number, length, available };
                    let error = DecodeError::new(0, problem).within("an unasked message");
                    Some(Event::Malformed(error))
                }
                type_number => {
                    let (id, decoded) = (frame.id, Message::decode(frame).map(Box::new));
                    self.handle_message(now, type_number, id, decoded)?
                }
            };
            if event.is_some() {
                return Ok(event);
            }
        }
        self.check_deadlines(now)
    }

    fn handle_message(
        &mut self,
        now: Instant,
        type_number: u16,
        id: u32,
        decoded: Result<Box<Message>, DecodeError>,
    ) -> Result<Option<Event>, ClientError> {
        let refused = type_number == ERROR_MESSAGE;
        let answers =
            |request: &Pending| request.id == id && (refused || request.reply_type == type_number);
        let place = self.pending.iter().position(answers);
        // A reader that cannot parse a 1.1 header may not echo its ID.
        if self.is_negotiating() && (refused || place.is_some()) {
            self.pending.clear();
            return self.negotiate(now, decoded.ok().map(|message| message.body));
        }
        if let Some(place) = place {
            self.pending.remove(place);
            return Ok(Some(Event::Reply(id, decoded)));
        }
        match decoded.map(|message| *message) {
            Ok(Message { body: Body::ReaderEventNotification(notification), .. }) => {
                self.handle_notification(now, notification.reader_event_notification_data)
            }
            Ok(message) => Ok(Some(Event::Unexpected(Box::new(message)))),
            Err(error) => Ok(Some(Event::Malformed(error))),
        }
    }

    fn handle_notification(
        &mut self,
        now: Instant,
        data: ReaderEventNotificationData,
    ) -> Result<Option<Event>, ClientError> {
        if data.connection_close_event.is_some() {
            return Err(ClientError::Closed);
        }
        let awaited = matches!(self.stage, Stage::AwaitingGreeting { .. });
        if awaited && let Timestamp::UtcTimestamp(time) = &data.timestamp {
            self.greeted_at = Some(time.microseconds);
        }
        match data.connection_attempt_event.as_ref().filter(|_| awaited).map(|event| event.status) {
            None | Some(Attempt::ANOTHER_CONNECTION_ATTEMPTED) => {
                Ok(Some(Event::Notification(Box::new(data))))
            }
            Some(Attempt::SUCCESS) if self.highest <= Version::V1_0_1 => Ok(self.ready()),
            Some(Attempt::SUCCESS) => {
                self.stage = Stage::AskingVersion { deadline: now + NEGOTIATION_TIMEOUT };
                self.send_as(now, Version::V1_1, GetSupportedVersion::default().into())?;
                Ok(None)
            }
            Some(
                Attempt::FAILED_A_READER_INITIATED_CONNECTION_ALREADY_EXISTS
                | Attempt::FAILED_A_CLIENT_INITIATED_CONNECTION_ALREADY_EXISTS,
            ) => Err(ClientError::Busy),
            Some(status) => Err(ClientError::Declined(status)),
        }
    }

    /// Any answer but success leaves the version as it is.
    fn negotiate(
        &mut self,
        now: Instant,
        reply: Option<Body>,
    ) -> Result<Option<Event>, ClientError> {
        let reply = reply.filter(|body| body.status().is_some_and(|status| status.is_success()));
        match (self.stage, reply) {
            (Stage::AskingVersion { .. }, Some(Body::GetSupportedVersionResponse(reply))) => {
                self.version = Version(reply.current_version).clamp(Version::V1_0_1, Version::V2_0);
                let wanted = Version(reply.supported_version).clamp(Version::V1_0_1, self.highest);
                if wanted != self.version {
                    self.stage = Stage::SettingVersion { wanted };
                    self.send_as(now, Version::V1_1, SetProtocolVersion::new(wanted.0).into())?;
                    return Ok(None);
                }
            }
            (Stage::SettingVersion { wanted }, Some(_)) => self.version = wanted,
            _ => {}
        }
        Ok(self.ready())
    }

    fn ready(&mut self) -> Option<Event> {
        self.stage = Stage::Ready;
        Some(Event::Ready)
    }

    fn check_deadlines(&mut self, now: Instant) -> Result<Option<Event>, ClientError> {
        match self.stage {
            Stage::AwaitingGreeting { deadline } if deadline <= now => {
                return Err(ClientError::NoGreeting);
            }
            Stage::AskingVersion { deadline } if deadline <= now => {
                self.pending.clear();
                return Ok(self.ready());
            }
            _ => {}
        }
        if let Some(limit) = self.silence_limit().filter(|limit| self.last_heard + *limit <= now) {
            return Err(ClientError::Silent(limit));
        }
        match self.pending.first() {
            Some(request) if request.deadline <= now => Err(ClientError::NoReply(request.name)),
            _ => Ok(None),
        }
    }
}
