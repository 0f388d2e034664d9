//! The TCP stream under a TLS link.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_util::io::InspectReader;

use crate::{Address, LinkError, LinkErrorKind as Kind};

/// How long each of looking up, connecting and the handshake may take.
pub(crate) const DEADLINE: Duration = Duration::from_secs(5);
/// How long, and for how many bytes, a refused peer is heard out.
const LINGER: Duration = Duration::from_secs(1);
const LINGER_BYTES: u64 = 1 << 20;
const PROBE_AFTER: Duration = Duration::from_secs(30);
const PROBE_EVERY: Duration = Duration::from_secs(10);

pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Sync + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Sync + Unpin> Stream for T {}

/// A TCP stream that remembers how the peer began, to explain a failed handshake.
///
/// It must pass vectored writes on: rustls gets one write for its last words, which has to take
/// every queued record.
pub(crate) type Socket = InspectReader<TcpStream, Box<dyn FnMut(&[u8]) + Send + Sync>>;

/// The first few bytes that a peer sent. They outlive a socket that a deadline has dropped.
#[derive(Clone, Default)]
pub(crate) struct Opening(Arc<OnceLock<Vec<u8>>>);

impl Opening {
    pub(crate) fn bytes(&self) -> &[u8] {
        self.0.get().map_or(&[], Vec::as_slice)
    }
}

pub(crate) fn inspect(stream: TcpStream) -> (Socket, Opening) {
    let opening = Opening::default();
    let first = opening.0.clone();
    let remember = move |bytes: &[u8]| {
        first.get_or_init(|| bytes.iter().copied().take(3).collect());
    };
    (InspectReader::new(stream, Box::new(remember)), opening)
}

/// Closes so that our alert arrives. Closing with bytes unread would send a reset, which can fail
/// the peer's next write, or discard the alert, before the peer has read it.
pub(crate) async fn linger(socket: &mut Socket) {
    let drain = async {
        socket.shutdown().await?;
        tokio::io::copy(&mut socket.take(LINGER_BYTES), &mut tokio::io::sink()).await
    };
    // The refusal is the news; a peer that has gone already changes nothing.
    let _ = timeout(LINGER, drain).await;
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
                let cause = format!("connection refused; check the port, {fix}");
                failed(Kind::ConnectionRefused, &cause)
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
