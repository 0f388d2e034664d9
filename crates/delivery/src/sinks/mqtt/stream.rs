//! A connection on which the broker's last answers are still read after it has hung up.

use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::sinks::common::net::{Dialer, Stream};
use crate::sinks::common::url::Host;

/// The client library gives up at a failed write, with acknowledgements unread. So a write to a
/// closed connection seems to succeed, and the end shows when reading comes to it.
pub(super) struct ReadToEnd(Box<dyn Stream>);

impl ReadToEnd {
    pub(super) async fn dial(dialer: Dialer, host: Host) -> io::Result<Self> {
        dialer.dial(&host).await.map(Self)
    }
}

fn unless_closed<T>(outcome: io::Result<T>, pretended: T) -> io::Result<T> {
    outcome.or_else(|error| match error.kind() {
        ErrorKind::BrokenPipe | ErrorKind::ConnectionReset | ErrorKind::ConnectionAborted => {
            Ok(pretended)
        }
        _ => Err(error),
    })
}

impl AsyncRead for ReadToEnd {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, buffer)
    }
}

impl AsyncWrite for ReadToEnd {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes).map(|it| unless_closed(it, bytes.len()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context).map(|it| unless_closed(it, ()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}
