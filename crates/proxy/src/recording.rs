//! Masks and writes the traffic on a thread of its own, so that a slow disk delays no link.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::SystemTime;

use tagvouch_llrp::Deframer;
use tokio::sync::oneshot;

use super::mask::Masker;
use super::pcapng::{self, Flow};
use super::{Error, Log};

/// How many bytes may wait to be written. Past that the recording ends, since after a gap nobody
/// could tell which reads to mask.
const BACKLOG_LIMIT: usize = 64 << 20;
/// Roughly what a waiting entry takes besides its bytes.
const ENTRY_LEN: usize = 128;

/// The end that waits for the file to be complete.
#[derive(Debug)]
pub(super) struct Recording(oneshot::Receiver<Result<(), Error>>);

/// The end that takes traffic. The file is complete when this and every [`Tap`] have gone.
#[derive(Clone)]
pub(super) struct Recorder {
    entries: mpsc::Sender<(u64, SystemTime, Entry)>,
    counters: Arc<Counters>,
}

#[derive(Default)]
struct Counters {
    links: AtomicU64,
    backlog: AtomicUsize,
}

/// Records one caller's traffic. Side 0 is the caller and side 1 the target.
pub(super) struct Tap(u64, Recorder);

enum Entry {
    Open(Flow),
    Bytes(usize, Vec<u8>),
    Close,
    Overflow,
}

struct Conversation {
    flow: Flow,
    /// `None` once that side has sent something other than LLRP.
    deframers: [Option<Deframer>; 2],
    masker: Masker,
}

impl Recording {
    pub(super) fn start(path: &Path, log: Log) -> Result<(Self, Recorder), Error> {
        let failed = |path: PathBuf, cause: io::Error| {
            let cause = match cause.kind() {
                io::ErrorKind::AlreadyExists => io::Error::new(cause.kind(), "it exists"),
                _ => cause,
            };
            Error::Recording { path, cause }
        };
        let file = tagvouch_text::file::create_secret(path).map_err(|e| failed(path.into(), e))?;
        let ((entries, queue), (sender, outcome)) = (mpsc::channel(), oneshot::channel());
        let recorder = Recorder { entries, counters: Arc::default() };
        let (counters, own_path) = (recorder.counters.clone(), path.to_owned());
        let write = move || {
            let written = write(file, queue, &counters, &log).map_err(|e| failed(own_path, e));
            if let Err(error) = &written {
                log.warn(format!("{error}; the proxy goes on without recording"));
            }
            let _ = sender.send(written);
        };
        let thread = std::thread::Builder::new().name("recording".into());
        thread.spawn(write).map_err(|cause| failed(path.into(), cause))?;
        Ok((Self(outcome), recorder))
    }

    pub(super) async fn finish(self) -> Result<(), Error> {
        self.0.await.expect("the recording thread always reports")
    }
}

impl Recorder {
    /// `reader` is the side that is the reader.
    pub(super) fn open(&self, peers: [SocketAddr; 2], reader: usize) -> Tap {
        let tap = Tap(self.counters.links.fetch_add(1, Relaxed), self.clone());
        tap.send(Entry::Open(Flow::new(peers, reader)));
        tap
    }
}

impl Tap {
    pub(super) fn record(&self, side: usize, bytes: &[u8]) {
        self.send(Entry::Bytes(side, bytes.into()));
    }

    fn send(&self, entry: Entry) {
        let Self(link, Recorder { entries, counters }) = self;
        let backlog = counters.backlog.fetch_add(entry.weight(), Relaxed);
        let entry = if backlog > BACKLOG_LIMIT { Entry::Overflow } else { entry };
        // The writer has reported why it went.
        let _ = entries.send((*link, SystemTime::now(), entry));
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        self.send(Entry::Close);
    }
}

impl Entry {
    fn weight(&self) -> usize {
        ENTRY_LEN + if let Self::Bytes(_, bytes) = self { bytes.len() } else { 0 }
    }
}

fn write(
    file: File,
    queue: mpsc::Receiver<(u64, SystemTime, Entry)>,
    counters: &Counters,
    log: &Log,
) -> io::Result<()> {
    let (mut out, mut conversations) = (pcapng::start(file)?, HashMap::new());
    loop {
        let next = match queue.try_recv() {
            Ok(next) => Ok(next),
            // Whenever it is idle, so that the file can be read while the proxy runs.
            Err(_) => out.get_mut().flush().map(|()| queue.recv())?,
        };
        let Ok((link, time, entry)) = next else { return Ok(()) };
        counters.backlog.fetch_sub(entry.weight(), Relaxed);
        match entry {
            Entry::Open(mut flow) => {
                flow.open(&mut out, time)?;
                let deframers = [(); 2].map(|()| Some(Deframer::default()));
                conversations
                    .insert(link, Conversation { flow, deframers, masker: Masker::default() });
            }
            Entry::Bytes(side, bytes) => {
                let Some(conversation) = conversations.get_mut(&link) else { continue };
                conversation.write(&mut out, time, side, &bytes, log)?;
            }
            Entry::Close => {
                let Some(mut conversation) = conversations.remove(&link) else { continue };
                conversation.flow.close(&mut out, time)?;
            }
            Entry::Overflow => {
                return Err(io::Error::other("it has fallen 64 MiB behind the traffic"));
            }
        }
    }
}

impl Conversation {
    /// Only whole messages are written, since a part of one cannot be masked.
    fn write(
        &mut self,
        out: &mut pcapng::Writer,
        time: SystemTime,
        side: usize,
        bytes: &[u8],
        log: &Log,
    ) -> io::Result<()> {
        let Some(deframer) = &mut self.deframers[side] else { return Ok(()) };
        deframer.push(bytes);
        let error = loop {
            match deframer.next_frame() {
                Ok(Some(frame)) => {
                    let (message, remark) = self.masker.mask(frame);
                    self.flow.data(out, time, side, &message, remark)?;
                }
                Ok(None) => return Ok(()),
                Err(error) => break error,
            }
        };
        let peer = self.flow.peers[side];
        log.warn(format!("{peer}: {error}; the rest of what it sends is passed on unrecorded"));
        self.deframers[side] = None;
        self.masker.distrust();
        Ok(())
    }
}
