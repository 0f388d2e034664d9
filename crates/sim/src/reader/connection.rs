use std::collections::VecDeque;
use std::mem;
use std::time::Duration;

use tagvouch_llrp::types::{
    Body, Custom, CustomMessage, ErrorMessage, LlrpStatus, RawMessage, ReaderEventNotification,
    RoAccessReport, StatusCode, TagReportData,
};
use tagvouch_llrp::{Deframer, MESSAGE_LIMIT, Message};

use super::dialect::Dialect;
use super::faults::{self, FOREIGN_VENDOR, Timetable};
use super::{Origin, Output};
use crate::scenario::{Fault, FaultKind};

/// Past this many unsent bytes, reports stay in the reader's buffer.
const UNSENT_LIMIT: usize = 256 << 10;
/// How long an interleaving reader sits on a reply.
const REPLY_DELAY: Duration = Duration::from_millis(20);

/// One client's connection: what it has negotiated, and the bytes on their way to it.
pub(super) struct Connection {
    pub(super) origin: Origin,
    pub(super) dialect: Dialect,
    pub(super) version_is_set: bool,
    pub(super) inbox: Deframer,
    /// Events and reports wait for ENABLE_EVENTS_AND_REPORTS.
    pub(super) holding: bool,
    pub(super) congested: bool,
    pub(super) next_keepalive: Option<Duration>,
    next_id: u32,
    closing: bool,
    unsent: Vec<u8>,
    faults: Timetable,
    /// What a stall keeps back.
    stalled: Vec<u8>,
    /// Replies that are letting reports go first, and until when.
    delayed: Option<(Duration, Vec<u8>)>,
    /// What a split is handing out piece by piece.
    dribble: VecDeque<u8>,
    spoil_next_report: bool,
}

impl Connection {
    pub(super) fn new(origin: Origin, dialect: Dialect) -> Self {
        Self {
            origin,
            dialect,
            version_is_set: false,
            inbox: Deframer::default(),
            holding: false,
            congested: false,
            next_keepalive: None,
            next_id: 1,
            closing: false,
            unsent: Vec::new(),
            faults: Timetable::default(),
            stalled: Vec::new(),
            delayed: None,
            dribble: VecDeque::new(),
            spoil_next_report: false,
        }
    }

    pub(super) fn into_bytes(self) -> Vec<u8> {
        self.unsent
    }

    pub(super) fn is_closing(&self) -> bool {
        self.closing
    }

    pub(super) fn takes_reports(&self) -> bool {
        !(self.closing || self.holding || self.congested || self.faults.is_on(FaultKind::Stall))
    }

    /// Whether it would take reports, once `poll_output` has made room.
    pub(super) fn is_backed_up(&self) -> bool {
        self.unsent.len() >= UNSENT_LIMIT && self.takes_reports()
    }

    pub(super) fn next_deadline(&self) -> Option<Duration> {
        let delayed = self.delayed.as_ref().map(|(until, _)| *until);
        [self.next_keepalive, self.faults.next_change(), delayed].into_iter().flatten().min()
    }

    /// Sends a message that the client did not ask for.
    pub(super) fn notify(&mut self, body: impl Into<Body>) {
        let message = self.unasked(body);
        self.write(|out| encode(&message, out));
    }

    fn unasked(&mut self, body: impl Into<Body>) -> Message {
        self.next_id = self.next_id.wrapping_add(1);
        Message::new(self.dialect.version, self.next_id.wrapping_sub(1), body)
    }

    pub(super) fn reply(&mut self, message: &Message, now: Duration) {
        if self.delayed.is_none() && !self.faults.is_on(FaultKind::Interleave) {
            return self.write(|out| encode(message, out));
        }
        let (_, replies) = self.delayed.get_or_insert((now + REPLY_DELAY, Vec::new()));
        encode(message, replies);
        if replies.len() > UNSENT_LIMIT {
            self.release_replies();
        }
    }

    pub(super) fn send_event(&mut self, mut event: ReaderEventNotification) {
        event.reader_event_notification_data.custom.extend(self.foreign_parameter());
        self.notify(event);
    }

    /// Sends a report, under the ID of the GET_REPORT that asked for it if one did.
    pub(super) fn send_report(&mut self, mut entries: Vec<TagReportData>, request: Option<u32>) {
        for entry in &mut entries {
            entry.custom.extend(self.foreign_parameter());
        }
        let spoil = !entries.is_empty() && mem::take(&mut self.spoil_next_report);
        let mut message =
            self.unasked(RoAccessReport { tag_report_data: entries, ..Default::default() });
        message.id = request.unwrap_or(message.id);
        self.write(|out| {
            let start = out.len();
            encode(&message, out);
            if spoil {
                faults::insert_broken_entry(out, start);
            }
        });
    }

    fn foreign_parameter(&self) -> Option<Custom> {
        self.faults.is_on(FaultKind::Unknown).then(|| Custom::new(FOREIGN_VENDOR, 1, vec![1, 2, 3]))
    }

    fn write(&mut self, append: impl FnOnce(&mut Vec<u8>)) {
        if self.closing {
            return;
        }
        let is_stalled = self.faults.is_on(FaultKind::Stall);
        append(if is_stalled { &mut self.stalled } else { &mut self.unsent });
        if self.stalled.len() > MESSAGE_LIMIT {
            self.cut();
        }
    }

    /// Says no more, and closes once all that was said has gone.
    pub(super) fn close(&mut self) {
        self.release_replies();
        self.closing = true;
        self.next_keepalive = None;
    }

    fn cut(&mut self) {
        self.stalled = Vec::new();
        self.delayed = None;
        self.faults = Timetable::default();
        self.close();
    }

    pub(super) fn poll_output(&mut self) -> Option<Output> {
        if self.dribble.is_empty() && self.faults.is_on(FaultKind::Split) {
            self.dribble = mem::take(&mut self.unsent).into();
        }
        if !self.dribble.is_empty() {
            // One to seven bytes, by what is left and by its contents, so cuts fall everywhere.
            let len = 1 + (self.dribble.len() + usize::from(self.dribble[0])) % 7;
            return Some(Output::Send(self.dribble.drain(..len.min(self.dribble.len())).collect()));
        }
        if !self.unsent.is_empty() {
            return Some(Output::Send(mem::take(&mut self.unsent)));
        }
        (self.closing && !self.faults.is_on(FaultKind::Stall)).then_some(Output::Close)
    }

    pub(super) fn plan_faults(&mut self, faults: &[Fault], now: Duration) {
        self.faults = Timetable::new(faults, now);
        self.advance_faults(now);
    }

    pub(super) fn lift_faults(&mut self) {
        self.faults = Timetable::default();
        self.unsent.append(&mut self.stalled);
        self.release_replies();
    }

    pub(super) fn advance_faults(&mut self, now: Duration) {
        self.faults.expire(now);
        if !self.faults.is_on(FaultKind::Stall) {
            self.unsent.append(&mut self.stalled);
        }
        if self.delayed.as_ref().is_some_and(|(until, _)| *until <= now) {
            self.release_replies();
        }
        while let Some(kind) = self.faults.strike(now) {
            match kind {
                FaultKind::Cut { mid_message } => {
                    if mid_message {
                        let report = self.unasked(faults::specimen_report());
                        self.write(|out| {
                            encode(&report, out);
                            out.truncate(out.len() - 7);
                        });
                    }
                    self.cut();
                }
                FaultKind::Garbage => self.write(|out| out.extend(faults::GARBAGE)),
                FaultKind::Malformed => self.spoil_next_report = true,
                FaultKind::Unknown => {
                    let message = RawMessage { type_number: 900, data: vec![0xAB; 5] };
                    self.notify(Body::Unknown(message));
                    self.notify(CustomMessage::new(FOREIGN_VENDOR, 1, vec![0xCD; 3]));
                }
                FaultKind::Stall | FaultKind::Split | FaultKind::Interleave => {}
            }
        }
    }

    /// An empty report goes first, so that there is one even while no tag is being read.
    fn release_replies(&mut self) {
        if let Some((_, replies)) = self.delayed.take() {
            self.send_report(Vec::new(), None);
            self.write(|out| out.extend(replies));
        }
    }
}

fn encode(message: &Message, out: &mut Vec<u8>) {
    // Only a list of thousands of huge specs can be too long.
    if let Err(error) = message.encode_into(out) {
        let status = LlrpStatus::new(StatusCode::R_DEVICE_ERROR, error.to_string());
        encode(&Message::new(message.version, message.id, ErrorMessage::new(status)), out);
    }
}
