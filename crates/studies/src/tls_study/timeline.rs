//! What the two ends say to each other once their link is up.

use std::io;
use std::time::{Duration, Instant, SystemTime};

use tagvouch_llrp::types::Body;
use tagvouch_llrp::{Deframer, Message, text};
use tagvouch_sim::{Origin, Output, Reader, Scenario};

use super::stack::Channel;
use crate::Failure;

/// The places in `timeline.json` of the messages whose propagation is timed.
const SET_READER_CONFIG: usize = 3;
const GET_READER_CAPABILITIES: usize = 0;
const TAGS: usize = 10;
/// Longer than the timeline's one ROSpec.
const AIR_TIME: Duration = Duration::from_secs(1);

/// The client's requests, in order.
pub(super) struct Script(Vec<Message>);

/// One message as it passed.
#[derive(Clone)]
pub(super) struct Passage {
    pub(super) from_client: bool,
    pub(super) name: &'static str,
    pub(super) length: usize,
    /// When the client began to send it, or had received it.
    pub(super) time: Instant,
}

impl Script {
    /// A typical session of 34 messages, from the greeting to the close.
    pub(super) fn timeline() -> Self {
        let parsed = text::parse(include_str!("timeline.json"));
        Self(parsed.expect("the timeline is valid, as every run of the study shows"))
    }

    /// `SET_READER_CONFIG` and `GET_READER_CAPABILITIES` in turn, and then the close.
    pub(super) fn repeating(repeats: usize) -> Self {
        let Self(all) = Self::timeline();
        let places = [SET_READER_CONFIG, GET_READER_CAPABILITIES].repeat(repeats);
        Self(places.into_iter().chain([all.len() - 1]).map(|place| all[place].clone()).collect())
    }

    /// Plays the client, and fails unless the reader accepts every request.
    pub(super) fn play(&self, channel: &mut dyn Channel) -> Result<Vec<Passage>, Failure> {
        let (mut inbox, mut passages) = (Deframer::default(), Vec::new());
        passages.push(receive(&mut inbox, channel)?);
        for (id, request) in (1..).zip(&self.0) {
            let bytes = Message { id, ..request.clone() }.encode()?;
            let (name, length) = (request.body.name(), bytes.len());
            passages.push(Passage { from_client: true, name, length, time: Instant::now() });
            channel.write_all(&bytes)?;
            channel.flush()?;
            // An ROSpec brings the event of its start, its report and the event of its end.
            let answers = if matches!(request.body, Body::StartRoSpec(_)) { 4 } else { 1 };
            for _ in 0..answers {
                passages.push(receive(&mut inbox, channel)?);
            }
        }
        Ok(passages)
    }
}

fn receive(inbox: &mut Deframer, channel: &mut dyn Channel) -> Result<Passage, Failure> {
    let mut buffer = [0; 4096];
    loop {
        if let Some(frame) = inbox.next_frame()? {
            let (length, body) = (10 + frame.body.len(), Message::decode(frame)?.body);
            if let Some(status) = body.status().filter(|status| !status.is_success()) {
                return Err(format!("the reader sent {} with {status}", body.name()).into());
            }
            let name = body.name();
            return Ok(Passage { from_client: false, name, length, time: Instant::now() });
        }
        let count = read_some(channel, &mut buffer)?;
        inbox.push(&buffer[..count]);
    }
}

/// The product's simulated reader. Its air takes no real time, so only the link is measured.
pub(super) fn simulated_reader() -> Result<Reader, Failure> {
    let mut scenario = Scenario::default();
    scenario.fill(TAGS)?;
    Ok(Reader::new(&scenario, SystemTime::now(), &mut |_, _| None))
}

/// Serves one client to its close, and returns when each of its requests had arrived whole.
pub(super) fn serve(
    reader: &mut Reader,
    channel: &mut dyn Channel,
) -> Result<Vec<Instant>, Failure> {
    let mut now = Duration::ZERO;
    let (mut requests, mut arrivals, mut buffer) = (Deframer::default(), Vec::new(), [0; 4096]);
    reader.handle_connect(now, Origin::ClientDialled).map_err(|_| "the reader is taken")?;
    let mut horizon = now;
    loop {
        while let Some(output) = reader.poll_output() {
            let Output::Send(bytes) = output else { return Ok(arrivals) };
            channel.write_all(&bytes)?;
            channel.flush()?;
        }
        if let Some(due) = reader.poll_timeout().filter(|due| *due <= horizon) {
            now = now.max(due);
            reader.handle_timeout(now);
            continue;
        }
        let count = read_some(channel, &mut buffer)?;
        let arrived = Instant::now();
        requests.push(&buffer[..count]);
        while requests.next_frame()?.is_some() {
            arrivals.push(arrived);
        }
        reader.handle_bytes(now, &buffer[..count]);
        horizon = now + AIR_TIME;
    }
}

fn read_some(channel: &mut dyn Channel, buffer: &mut [u8]) -> io::Result<usize> {
    match channel.read(buffer)? {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        count => Ok(count),
    }
}
