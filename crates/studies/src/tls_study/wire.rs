//! A TCP stream that counts what it sends, and can play a slow link.

use std::io::{self, IoSlice, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use super::Options;

/// Only the time after which a hang becomes an error.
const READ_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub(super) struct Wire {
    stream: TcpStream,
    /// How many bytes of TCP payload this end has sent.
    pub(super) sent: Arc<AtomicUsize>,
    slow: Option<SlowLink>,
}

/// Each write waits its turn on the line and then travels for the delay, while the writer goes on.
#[derive(Debug)]
struct SlowLink {
    delay: Duration,
    bandwidth: Option<f64>,
    free_at: Instant,
    queue: mpsc::Sender<(Instant, Vec<u8>)>,
}

impl Wire {
    pub(super) fn new(stream: TcpStream, options: &Options) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(READ_TIMEOUT + 4 * options.delay))?;
        let (delay, bandwidth, mut slow) = (options.delay, options.bandwidth, None);
        if !delay.is_zero() || bandwidth.is_some() {
            let ((queue, writes), mut out) =
                (mpsc::channel::<(Instant, Vec<u8>)>(), stream.try_clone()?);
            thread::Builder::new().spawn(move || {
                for (due, bytes) in writes {
                    thread::sleep(due.saturating_duration_since(Instant::now()));
                    out.write_all(&bytes)?;
                }
                out.shutdown(Shutdown::Both)
            })?;
            slow = Some(SlowLink { delay, bandwidth, free_at: Instant::now(), queue });
        }
        Ok(Self { stream, sent: Arc::default(), slow })
    }
}

impl Read for Wire {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.read(buffer)
    }
}

impl Write for Wire {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[IoSlice::new(bytes)])
    }

    fn write_vectored(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        let count = match &mut self.slow {
            None => self.stream.write_vectored(slices)?,
            Some(link) => {
                let bytes: Vec<u8> =
                    slices.iter().flat_map(|slice| slice.iter().copied()).collect();
                let count = bytes.len();
                let seconds =
                    link.bandwidth.map_or(0.0, |bandwidth| 8.0 * count as f64 / bandwidth);
                link.free_at = link.free_at.max(Instant::now()) + Duration::from_secs_f64(seconds);
                let sent = link.queue.send((link.free_at + link.delay, bytes));
                sent.map(|()| count).map_err(|_| io::ErrorKind::BrokenPipe)?
            }
        };
        self.sent.fetch_add(count, Relaxed);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
