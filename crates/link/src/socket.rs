//! The TCP stream under a TLS link.

use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::{Address, LinkError, LinkErrorKind as Kind};

/// How long each of looking up, connecting and the handshake may take.
pub(crate) const DEADLINE: Duration = Duration::from_secs(5);
/// How long, and for how many bytes, a refused peer is heard out.
const LINGER: Duration = Duration::from_secs(1);
const LINGER_BYTES: u64 = 1 << 20;
const PROBE_AFTER: Duration = Duration::from_secs(30);
const PROBE_EVERY: Duration = Duration::from_secs(10);

/// A TCP stream that remembers how the peer began, to explain a failed handshake.
pub(crate) struct Socket {
    stream: TcpStream,
    opening: Opening,
}

/// The first few bytes that a peer sent. They outlive a socket that a deadline has dropped.
#[derive(Clone, Default)]
pub(crate) struct Opening(Arc<OnceLock<Vec<u8>>>);

impl Opening {
    pub(crate) fn bytes(&self) -> &[u8] {
        self.0.get().map_or(&[], Vec::as_slice)
    }
}

impl Socket {
    pub(crate) fn new(stream: TcpStream) -> Self {
        Self { stream, opening: Opening::default() }
    }

    pub(crate) fn opening(&self) -> Opening {
        self.opening.clone()
    }

    /// Closes so that our alert arrives. Closing with bytes unread would send a reset, which can
    /// fail the peer's next write, or discard the alert, before the peer has read it.
    pub(crate) async fn linger(&mut self) {
        let drain = async {
            self.stream.shutdown().await?;
            tokio::io::copy(&mut (&mut self.stream).take(LINGER_BYTES), &mut tokio::io::sink())
                .await
        };
        // The refusal is the news; a peer that has gone already changes nothing.
        let _ = timeout(LINGER, drain).await;
    }
}

/// Small messages leave at once, and a peer that has lost its power is noticed within minutes even
/// on a silent link. A reader takes one client, so a dead one would otherwise lock out the rest.
pub(crate) fn tune(stream: &TcpStream) -> io::Result<()> {
    let probes = TcpKeepalive::new().with_time(PROBE_AFTER).with_interval(PROBE_EVERY);
    SockRef::from(stream).set_tcp_keepalive(&probes)?;
    stream.set_nodelay(true)
}

/// Connects to the first of the host's addresses that answers.
pub(crate) async fn connect(address: &Address) -> Result<(TcpStream, SocketAddr), LinkError> {
    let failed =
        |kind, cause: &str| LinkError::new(kind, format!("cannot reach {address}: {cause}"));
    let found = timeout(DEADLINE, tokio::net::lookup_host((address.host(), address.port()))).await;
    let candidates: Vec<_> = found.into_iter().flatten().flatten().collect();
    let mut failure =
        failed(Kind::NoSuchHost, "no such host; check the spelling, or use its IP address");
    // Sharing the time out lets a dead IPv6 address leave some for the IPv4 one.
    let share = DEADLINE / candidates.len().clamp(1, 4) as u32;
    for peer in candidates {
        let attempt = timeout(share, TcpStream::connect(peer)).await;
        let attempt = attempt.unwrap_or_else(|elapsed| Err(elapsed.into()));
        let cause = match attempt.and_then(|stream| tune(&stream).map(|()| stream)) {
            Ok(stream) => return Ok((stream, peer)),
            Err(cause) => cause,
        };
        failure = match cause.kind() {
            io::ErrorKind::ConnectionRefused => {
                let fix = if address.is_secure() {
                    "switch on secure LLRP in the reader, or use llrp:// if it has no TLS"
                } else {
                    "switch on LLRP in the reader, or use llrps:// if it is in secure mode"
                };
                failed(
                    Kind::ConnectionRefused,
                    &format!("connection refused; check the port, {fix}"),
                )
            }
            _ if failure.kind() == Kind::ConnectionRefused => continue,
            io::ErrorKind::TimedOut => {
                failed(Kind::TimedOut, "timed out; check the address, the power and any firewall")
            }
            _ => failed(Kind::Io, &format!("{cause}; check the address and the network")),
        };
    }
    Err(failure)
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let start = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
        self.opening.0.get_or_init(|| buffer.filled()[start..].iter().copied().take(3).collect());
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    /// rustls gets one write for its last words, so that write must take every queued record.
    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
