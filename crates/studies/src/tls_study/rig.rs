//! Joins a client and a reader, and times them against one clock.

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Barrier, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use tagvouch_report::stats::median;

use super::Options;
use super::stack::{Channel, End, Stack};
use super::timeline::{Passage, Script, serve, simulated_reader};
use super::wire::Wire;
use crate::Failure;

type Job = Box<dyn FnOnce() + Send>;

pub(super) struct Rig {
    options: Options,
    listener: TcpListener,
    /// One thread plays every reader, since a library's first use on a thread costs extra.
    reader_thread: mpsc::Sender<Job>,
    timeline: Script,
    repeating: Script,
}

/// One run of one row. Times are in ms, and sizes in bytes of TCP payload in both directions.
#[derive(Clone)]
pub(super) struct Measurement {
    pub(super) negotiated: String,
    /// The paper's metric i: from the client's first step until both ends are done.
    pub(super) handshake: f64,
    /// Metric ii, for `SET_READER_CONFIG` and `GET_READER_CAPABILITIES`: the median of the repeats.
    pub(super) propagation: [f64; 2],
    /// Metrics iii and iv: the client's and the reader's time for the handshake and the timeline.
    pub(super) totals: [f64; 2],
    /// Both ends together.
    pub(super) handshake_cpu: f64,
    /// The client's and the reader's, for the handshake and the timeline.
    pub(super) cpu: [f64; 2],
    pub(super) handshake_bytes: usize,
    pub(super) bytes: usize,
    pub(super) timeline: Vec<Passage>,
}

/// What one end saw: `talk` is what it made of the conversation.
struct Side<T> {
    negotiated: String,
    start: Instant,
    secured: Mark,
    finished: Mark,
    talk: T,
}

#[derive(Clone, Copy)]
struct Mark {
    time: Instant,
    cpu: Duration,
    sent: usize,
}

type Meeting = (Side<Vec<Passage>>, Side<Vec<Instant>>);

impl Rig {
    pub(super) fn new(options: &Options) -> Result<Self, Failure> {
        let (reader_thread, jobs) = mpsc::channel::<Job>();
        thread::Builder::new()
            .name("reader".into())
            .spawn(|| jobs.into_iter().for_each(|job| job()))?;
        Ok(Self {
            options: options.clone(),
            listener: TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?,
            reader_thread,
            timeline: Script::timeline(),
            repeating: Script::repeating(options.repeats),
        })
    }

    /// Two connections, as in the paper: one for the timeline and one for propagation.
    pub(super) fn measure(&self, stack: &Arc<dyn Stack>) -> Result<Measurement, Failure> {
        let (client, reader) = self.meet(stack, &self.timeline)?;
        let (sender, receiver) = self.meet(stack, &self.repeating)?;
        let sent = sender.talk.iter().filter(|passage| passage.from_client);
        let journeys: Vec<f64> =
            sent.zip(receiver.talk).map(|(sent, arrived)| millis(arrived - sent.time)).collect();
        let pairs = journeys.as_chunks::<2>().0;
        let is_secure = client.secured.sent > 0;
        let of_handshake = |time| if is_secure { millis(time) } else { 0.0 };
        Ok(Measurement {
            handshake: of_handshake(client.secured.time.max(reader.secured.time) - client.start),
            propagation: [0, 1]
                .map(|kind| median(&Vec::from_iter(pairs.iter().map(|pair| pair[kind])))),
            totals: [client.finished.time - client.start, reader.finished.time - reader.start]
                .map(millis),
            handshake_cpu: of_handshake(client.secured.cpu + reader.secured.cpu),
            cpu: [client.finished.cpu, reader.finished.cpu].map(millis),
            handshake_bytes: client.secured.sent + reader.secured.sent,
            bytes: client.finished.sent + reader.finished.sent,
            negotiated: client.negotiated,
            timeline: client.talk,
        })
    }

    fn meet(&self, stack: &Arc<dyn Stack>, script: &Script) -> Result<Meeting, Failure> {
        let dialled = TcpStream::connect(self.listener.local_addr()?)?;
        let accepted = loop {
            let (stream, peer) = self.listener.accept()?;
            if peer == dialled.local_addr()? {
                break stream;
            }
        };
        let (near, far) = (Wire::new(dialled, &self.options)?, Wire::new(accepted, &self.options)?);
        let (mut simulated, ready) = (simulated_reader()?, Arc::new(Barrier::new(2)));
        let ((report, outcome), its_stack, its_ready) =
            (mpsc::channel(), stack.clone(), ready.clone());
        let gone = "the reader's thread has stopped";
        let job = move || {
            its_ready.wait();
            let side = play(&*its_stack, End::Reader, far, |link| serve(&mut simulated, link));
            let _ = report.send(side);
        };
        self.reader_thread.send(Box::new(job)).map_err(|_| gone)?;
        ready.wait();
        let client = play(&**stack, End::Client, near, |link| script.play(link));
        match (client, outcome.recv().map_err(|_| gone)?) {
            (Ok(client), Ok(reader)) => Ok((client, reader)),
            (Err(client), Err(reader)) => Err(format!("client: {client}; reader: {reader}").into()),
            (Err(error), _) | (_, Err(error)) => Err(error),
        }
    }
}

fn play<T>(
    stack: &dyn Stack,
    end: End,
    wire: Wire,
    talk: impl FnOnce(&mut dyn Channel) -> Result<T, Failure>,
) -> Result<Side<T>, Failure> {
    let sent = wire.sent.clone();
    let (cpu, start) = (ThreadTime::try_now()?, Instant::now());
    let mark = || Mark { time: Instant::now(), cpu: cpu.elapsed(), sent: sent.load(Relaxed) };
    let mut channel = stack.handshake(end, wire)?;
    let secured = mark();
    let talk = talk(&mut *channel)?;
    let finished = mark();
    Ok(Side { negotiated: channel.negotiated()?, start, secured, finished, talk })
}

pub(super) fn millis(time: Duration) -> f64 {
    1e3 * time.as_secs_f64()
}
