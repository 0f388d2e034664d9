//! From TCP segments, in any order and with repeats or gaps, to messages.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::ops::ControlFlow::{self, Continue};

use super::resync::{Hunt, may_start_message};
use super::{CaptureError, Captured, Packet, Receiver};
use crate::types::Body;
use crate::{Deframer, Frame, FrameError, Message};

const LLRP_PORTS: [u16; 2] = [5084, 5085];

/// With this much waiting behind a gap, the missing segment was never captured.
const HELD_LIMIT: usize = 4 << 20;

pub(super) struct Segment<'a> {
    pub(super) packet: Packet,
    pub(super) sequence: u32,
    pub(super) opens: bool,
    pub(super) data: &'a [u8],
}

/// Follows every TCP stream, since LLRP may run on any port.
#[derive(Default)]
pub(super) struct Reassembler(BTreeMap<(SocketAddr, SocketAddr), Stream>);

impl Reassembler {
    pub(super) fn handle(
        &mut self,
        segment: Segment<'_>,
        receive: &mut Receiver<'_>,
    ) -> ControlFlow<()> {
        let key = (segment.packet.from, segment.packet.to);
        let first = segment.sequence.wrapping_add(segment.opens.into());
        if segment.opens
            && self.0.get(&key).is_some_and(|stream| stream.origin != first)
            && let Some(earlier) = self.0.remove(&key)
        {
            earlier.finish(receive)?;
        }
        let stream =
            self.0.entry(key).or_insert_with(|| Stream::new(first, segment.packet, segment.opens));
        stream.hold(first, segment);
        stream.drain(HELD_LIMIT, receive)
    }

    pub(super) fn finish(self, receive: &mut Receiver<'_>) -> ControlFlow<()> {
        self.0.into_values().try_for_each(|stream| stream.finish(receive))
    }
}

/// One direction of one connection.
struct Stream {
    /// The sequence number of its first byte.
    origin: u32,
    /// How many bytes have been passed on or given up.
    delivered: i64,
    /// Segments that came early, by their place in the stream.
    held: BTreeMap<i64, (Packet, Vec<u8>)>,
    held_len: usize,
    /// `None` until the start of a message has been found.
    deframer: Option<Deframer>,
    hunt: Hunt,
    /// Whether this is LLRP, so that faults are worth reporting.
    is_llrp: bool,
    /// Whether the bytes now being passed over have been reported.
    loss_reported: bool,
    latest: Packet,
}

impl Stream {
    fn new(origin: u32, packet: Packet, from_its_start: bool) -> Self {
        Self {
            origin,
            delivered: 0,
            held: BTreeMap::new(),
            held_len: 0,
            deframer: from_its_start.then(Deframer::default),
            hunt: Hunt::default(),
            is_llrp: [packet.from, packet.to].iter().any(|end| LLRP_PORTS.contains(&end.port())),
            loss_reported: false,
            latest: packet,
        }
    }

    /// Holds a segment whose first byte has this sequence number.
    fn hold(&mut self, sequence: u32, Segment { packet, data, .. }: Segment<'_>) {
        let expected = self.origin.wrapping_add(self.delivered as u32);
        let place = self.delivered + i64::from(sequence.wrapping_sub(expected) as i32);
        let already = self.held.get(&place).map_or(0, |(_, held)| held.len());
        if data.len() > already {
            self.held_len += data.len() - already;
            self.held.insert(place, (packet, data.into()));
        }
    }

    fn finish(mut self, receive: &mut Receiver<'_>) -> ControlFlow<()> {
        self.drain(0, receive)?;
        self.end_hunt(receive)?;
        match &self.deframer {
            Some(deframer) if deframer.pending() > 0 => {
                self.lose(CaptureError::CutShort("stream"), receive)
            }
            _ => Continue(()),
        }
    }

    /// Passes on what is contiguous, and jumps gaps while more than `patience` bytes are held.
    fn drain(&mut self, patience: usize, receive: &mut Receiver<'_>) -> ControlFlow<()> {
        while let Some(entry) = self.held.first_entry() {
            if *entry.key() > self.delivered && self.held_len <= patience {
                break;
            }
            let (place, (packet, data)) = entry.remove_entry();
            self.held_len -= data.len();
            if place > self.delivered {
                self.end_hunt(receive)?;
                self.latest = packet;
                self.lose(CaptureError::Gap(place - self.delivered), receive)?;
                self.delivered = place;
            }
            self.latest = packet;
            let fresh = data.get((self.delivered - place) as usize..).unwrap_or_default();
            self.delivered += fresh.len() as i64;
            if !fresh.is_empty() {
                self.deliver(fresh, receive)?;
            }
        }
        Continue(())
    }

    fn deliver(&mut self, bytes: &[u8], receive: &mut Receiver<'_>) -> ControlFlow<()> {
        if self.deframer.is_some() || (!self.is_llrp && may_start_message(bytes)) {
            return self.decode(bytes, receive);
        }
        match Frame::split(bytes) {
            _ if !self.is_llrp => return Continue(()),
            Err(error @ FrameError::Tls) => self.lose(error.into(), receive)?,
            _ if self.delivered == bytes.len() as i64 && !may_start_message(bytes) => {
                self.lose(CaptureError::LateStart, receive)?;
            }
            _ => {}
        }
        self.hunt.push(bytes, false).map_or(Continue(()), |found| self.decode(&found, receive))
    }

    fn end_hunt(&mut self, receive: &mut Receiver<'_>) -> ControlFlow<()> {
        self.hunt.push(&[], true).map_or(Continue(()), |found| self.decode(&found, receive))
    }

    fn decode(&mut self, bytes: &[u8], receive: &mut Receiver<'_>) -> ControlFlow<()> {
        let mut deframer = self.deframer.take().unwrap_or_default();
        deframer.push(bytes);
        loop {
            let found = match deframer.next_frame() {
                Ok(Some(frame)) => Message::decode(frame),
                Ok(None) => break,
                Err(error) => return self.lose(error.into(), receive),
            };
            self.loss_reported = false;
            self.is_llrp |=
                found.as_ref().is_ok_and(|message| !matches!(message.body, Body::Unknown(_)));
            if self.is_llrp {
                let found = found.map(|message| Captured { message, packet: Some(self.latest) });
                receive(found.map_err(|error| self.at_latest(error.into())))?;
            }
        }
        self.deframer = Some(deframer);
        Continue(())
    }

    fn lose(&mut self, problem: CaptureError, receive: &mut Receiver<'_>) -> ControlFlow<()> {
        self.deframer = None;
        let is_news = self.is_llrp && !std::mem::replace(&mut self.loss_reported, true);
        if is_news { receive(Err(self.at_latest(problem))) } else { Continue(()) }
    }

    fn at_latest(&self, problem: CaptureError) -> CaptureError {
        let Packet { number, from, to, .. } = self.latest;
        problem.at(format!("packet {number} ({from} to {to})"))
    }
}
