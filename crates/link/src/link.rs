//! An open connection.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, SystemTime};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use crate::explain::Attempt;
use crate::handshake::Negotiated;
use crate::policy::Refusal;
use crate::socket::Stream;
use crate::watch::{Direction, Lease};
use crate::{CertificateInfo, LinkError};

/// A byte stream to a peer, over TLS or plain TCP.
///
/// Flush after writing: TLS may hold bytes back while the socket is full. A peer that closes
/// without TLS's `close_notify` reads as an ordinary end of stream, since LLRP frames carry their
/// own length.
///
/// In TLS 1.3 a dialer learns only at its first read that its certificate was refused. That read,
/// and any after the peer's certificate is revoked, fails with an error that displays the
/// explanation; [`LinkError::from`] recovers its kind.
#[derive(derive_more::Debug)]
#[debug("Link({info:?})")]
pub struct Link {
    /// The error takes the stream's place, which closes the socket.
    stream: Result<Box<dyn Stream>, LinkError>,
    info: LinkInfo,
    secure: Option<(Attempt, Arc<Lease>)>,
}

/// Who is at the other end of a [`Link`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct LinkInfo {
    pub peer: SocketAddr,
    /// What the handshake settled; `None` on plain TCP.
    pub tls: Option<TlsInfo>,
}

impl LinkInfo {
    /// How the link is secured, in a few words.
    pub fn security(&self) -> String {
        match &self.tls {
            Some(tls) if tls.mutual => format!("mutual {}", tls.version),
            Some(tls) => format!("{} without a client certificate", tls.version),
            None => "plain TCP".into(),
        }
    }
}

/// What a TLS handshake settled.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct TlsInfo {
    /// Such as `TLS 1.3`.
    pub version: String,
    /// The cipher suite by its IANA name, such as `TLS_AES_256_GCM_SHA384`.
    pub suite: String,
    /// Such as `X25519MLKEM768`; `none` for a resumed TLS 1.2 session.
    pub key_exchange: String,
    /// The name in the peer's certificate, safe to print.
    pub peer_name: String,
    pub peer_expires: SystemTime,
    /// The rest of the peer's certificate.
    pub peer_certificate: CertificateInfo,
    /// Whether the dialer presented a certificate too.
    pub mutual: bool,
    pub resumed: bool,
    /// The time from the TCP connection to the end of the handshake, measured at this end.
    pub handshake: Duration,
}

impl Link {
    pub fn info(&self) -> &LinkInfo {
        &self.info
    }

    pub(crate) fn plain(stream: TcpStream, peer: SocketAddr) -> Self {
        Self { stream: Ok(Box::new(stream)), info: LinkInfo { peer, tls: None }, secure: None }
    }

    pub(crate) fn secure(
        stream: Box<dyn Stream>,
        peer: SocketAddr,
        attempt: Attempt,
        negotiated: Negotiated,
        admit: impl FnOnce(Vec<CertificateInfo>) -> Result<Arc<Lease>, Refusal>,
    ) -> Result<Self, LinkError> {
        let Negotiated { version, suite, key_exchange, chain, mutual, resumed, handshake } =
            negotiated;
        let leaf = chain.first().cloned().ok_or_else(|| attempt.refused(&Refusal::anonymous()))?;
        let lease = admit(chain).map_err(|refusal| attempt.refused(&refusal))?;
        let tls = TlsInfo {
            version,
            suite,
            key_exchange,
            peer_name: leaf.name.clone(),
            peer_expires: leaf.not_after,
            peer_certificate: leaf,
            mutual,
            resumed,
            handshake,
        };
        let info = LinkInfo { peer, tls: Some(tls) };
        Ok(Self { stream: Ok(stream), info, secure: Some((attempt, lease)) })
    }

    /// Runs one operation, unless the link has failed, and explains a failure of TLS.
    fn poll<T>(
        &mut self,
        direction: Direction,
        context: &mut Context<'_>,
        operation: impl FnOnce(Pin<&mut dyn Stream>, &mut Context<'_>) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        let mut stream = match &mut self.stream {
            Ok(stream) => Pin::new(&mut **stream),
            Err(failure) => return Poll::Ready(Err(failure.clone().into())),
        };
        let Some((attempt, lease)) = &self.secure else { return operation(stream, context) };
        let failure = if let Some(refusal) = lease.ended() {
            attempt.refused(refusal)
        } else {
            match operation(stream.as_mut(), context) {
                Poll::Pending => {
                    lease.wake_at_end(direction, context.waker());
                    return Poll::Pending;
                }
                Poll::Ready(Err(error)) => {
                    let explained = match error.kind() {
                        io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset => {
                            unread_alert(stream, context, attempt)
                        }
                        _ => attempt.tls_error(&error),
                    };
                    explained.ok_or(error)?
                }
                done => return done,
            }
        };
        // The other half may be waiting on the socket that is about to go.
        lease.wake();
        self.stream = Err(failure.clone());
        Poll::Ready(Err(failure.into()))
    }
}

/// A write fails once the peer has gone, while the alert that says why still waits to be read.
/// A read into no room brings it out, and takes no data away.
fn unread_alert(
    stream: Pin<&mut dyn Stream>,
    context: &mut Context<'_>,
    attempt: &Attempt,
) -> Option<LinkError> {
    match stream.poll_read(context, &mut ReadBuf::new(&mut [])) {
        Poll::Ready(Err(error)) => attempt.tls_error(&error),
        _ => None,
    }
}

impl AsyncRead for Link {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.poll(Direction::Read, context, |stream, context| {
            stream.poll_read(context, buffer).map(|read| match read {
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(()),
                other => other,
            })
        })
    }
}

impl AsyncWrite for Link {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll(Direction::Write, context, |stream, context| stream.poll_write(context, bytes))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll(Direction::Write, context, |stream, context| stream.poll_flush(context))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll(Direction::Write, context, |stream, context| stream.poll_shutdown(context))
    }
}
