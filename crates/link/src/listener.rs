//! The end that is called.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Weak};
use std::task::Poll;
use std::time::{Duration, Instant};

use itertools::Itertools;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};
use tokio_rustls::TlsAcceptor;

use crate::explain::Attempt;
use crate::policy::Policy;
use crate::watch::Watch;
use crate::{Address, Link, LinkError, LinkErrorKind as Kind, Profile, SettingsError, TlsSettings};
use crate::{InvalidSetting, Monitor, address, handshake, modern, socket};

/// Handshakes under way at once: well under the usual limit of 1,024 open files.
const MAX_HANDSHAKES: usize = 128;
/// Outcomes waiting for [`Listener::accept`]. Refusals may fill only half.
const QUEUE: usize = 128;
/// The rest after the system fails to accept, as when it has run out of files.
const PAUSE: Duration = Duration::from_millis(100);

type Outcome = Result<Link, LinkError>;

/// Accepts links. With TLS, it demands a certificate from every peer.
///
/// Handshakes run in the background, at most 128 at once and for 5 s each. Past that number, the
/// oldest from the busiest IP address makes way, so stalled peers cannot keep a good one out.
#[derive(derive_more::Debug)]
#[debug("Listener({address})")]
pub struct Listener {
    address: Address,
    socket: Arc<TcpListener>,
    secure: Option<Secure>,
}

struct Secure {
    watch: Arc<Watch>,
    outcomes: mpsc::Receiver<Outcome>,
    /// Dropping the set stops the task, and with it every unfinished handshake.
    _task: JoinSet<()>,
}

impl Listener {
    /// Starts listening. Port 0 takes any free port. `llrp://` ignores the settings.
    pub async fn bind(address: &Address, settings: &TlsSettings) -> Result<Self, LinkError> {
        let watch = address.is_secure().then(|| credentials(settings)).transpose()?;
        let failed = |cause: io::Error| {
            let fix = match cause.kind() {
                io::ErrorKind::AddrInUse => "stop the program that has the port, or choose another",
                io::ErrorKind::PermissionDenied => "choose a port above 1023",
                _ => "choose one of this machine's addresses",
            };
            LinkError::new(Kind::Bind, format!("cannot listen on {address}: {cause}; {fix}"))
        };
        let socket = TcpListener::bind((address.host(), address.port())).await.map_err(failed)?;
        let address = address.with_port(socket.local_addr().map_err(failed)?.port());
        let socket = Arc::new(socket);
        let secure = watch.map(|watch| {
            let (sender, outcomes) = mpsc::channel(QUEUE);
            let mut task = JoinSet::new();
            task.spawn(serve(Arc::downgrade(&socket), watch.clone(), sender));
            Secure { watch, outcomes, _task: task }
        });
        Ok(Self { address, socket, secure })
    }

    /// The address as it was given, with the port that was really taken.
    pub fn local_address(&self) -> Address {
        self.address.clone()
    }

    /// The next link, or the next refusal; the listener stays usable after either. Under a flood,
    /// refusals that nobody collects are dropped. Cancel-safe.
    pub async fn accept(&mut self) -> Result<Link, LinkError> {
        let Some(secure) = &mut self.secure else {
            let (stream, peer) = prepare(self.socket.accept().await).await?;
            return Ok(Link::plain(stream, peer));
        };
        let stopped =
            || LinkError::new(Kind::Bind, format!("{} has stopped listening", self.address));
        secure.outcomes.recv().await.ok_or_else(stopped)?
    }

    /// As [`Dialer::monitor`](crate::Dialer::monitor).
    pub fn monitor(&self) -> Monitor {
        self.secure.as_ref().map(|secure| Monitor::of(&secure.watch)).unwrap_or_default()
    }
}

fn credentials(settings: &TlsSettings) -> Result<Arc<Watch>, SettingsError> {
    let problem = if settings.profile == Profile::Legacy {
        InvalidSetting::LegacyListener
    } else if settings.cert.is_none() {
        InvalidSetting::AnonymousListener
    } else if settings.ca.is_none() && settings.pins.is_empty() {
        InvalidSetting::NoTrust
    } else {
        return Watch::start(settings);
    };
    Err(problem.into())
}

async fn prepare(
    accepted: io::Result<(TcpStream, SocketAddr)>,
) -> Result<(TcpStream, SocketAddr), LinkError> {
    match accepted.and_then(|(stream, peer)| socket::tune(&stream).map(|()| (stream, peer))) {
        Ok((stream, peer)) => Ok((stream, address::canonical(peer))),
        Err(cause) => {
            tokio::time::sleep(PAUSE).await;
            Err(LinkError::new(Kind::Io, format!("cannot accept a connection: {cause}")))
        }
    }
}

/// Holds the socket weakly, so that dropping the [`Listener`] frees the port at once.
async fn serve(socket: Weak<TcpListener>, watch: Arc<Watch>, outcomes: mpsc::Sender<Outcome>) {
    let mut tasks = JoinSet::new();
    let mut pending = VecDeque::<(SocketAddr, AbortHandle)>::new();
    loop {
        let next = poll_fn(|context| match socket.upgrade() {
            Some(socket) => socket.poll_accept(context),
            None => Poll::Pending,
        });
        let (stream, peer) = match prepare(next.await).await {
            Ok(accepted) => accepted,
            Err(error) => {
                report(&outcomes, error);
                continue;
            }
        };
        while tasks.try_join_next().is_some() {}
        pending.retain(|(_, task)| !task.is_finished());
        if pending.len() >= MAX_HANDSHAKES
            && let Some((dropped, task)) = busiest(&pending).and_then(|place| pending.remove(place))
        {
            task.abort();
            let message = format!(
                "dropped {dropped}: {MAX_HANDSHAKES} handshakes are unfinished; look for a peer \
                 that floods this port"
            );
            report(&outcomes, LinkError::new(Kind::Overloaded, message));
        }
        let task = tasks.spawn(greet(stream, peer, watch.clone(), outcomes.clone()));
        pending.push_back((peer, task));
        // Lets handshakes advance, and dropped ones close, between the connections of a flood.
        tokio::task::yield_now().await;
    }
}

/// The place of the oldest handshake from the IP address that has the most.
fn busiest<T>(pending: &VecDeque<(SocketAddr, T)>) -> Option<usize> {
    let counts = pending.iter().counts_by(|(peer, _)| peer.ip());
    let most = *counts.values().max()?;
    pending.iter().position(|(peer, _)| counts[&peer.ip()] == most)
}

fn report(outcomes: &mpsc::Sender<Outcome>, error: LinkError) {
    if outcomes.capacity() > QUEUE / 2 {
        let _ = outcomes.try_send(Err(error));
    }
}

async fn greet(
    stream: TcpStream,
    peer: SocketAddr,
    watch: Arc<Watch>,
    outcomes: mpsc::Sender<Outcome>,
) {
    let started = Instant::now();
    let snapshot = watch.current();
    // `credentials` demanded an identity, and a reload never takes one away.
    let Some(identity) = &snapshot.identity else { return };
    let (policy, config) = snapshot.server.get_or_init(|| {
        let policy = Arc::new(Policy::new(&snapshot.settings, &snapshot.trust, None));
        (policy.clone(), modern::server_config(policy, identity))
    });
    let (socket, opening) = socket::inspect(stream);
    let handshake = TlsAcceptor::from(config.clone()).accept(socket).into_fallible();
    let (outcome, notes) = handshake::observe(handshake).await;
    let mut attempt =
        Attempt { peer: peer.to_string(), dialled: None, identity: Some(identity.clone()), notes };
    match outcome {
        Ok(stream) => {
            let negotiated =
                modern::negotiated(stream.get_ref().1, &mut attempt.notes, started.elapsed());
            let admit = |chain| watch.admit(&snapshot, policy, chain);
            match Link::secure(Box::new(stream), peer, attempt, negotiated, admit) {
                Ok(link) => drop(outcomes.send(Ok(link)).await),
                Err(error) => report(&outcomes, error),
            }
        }
        Err((error, socket)) => {
            report(&outcomes, attempt.failed(&error, opening.bytes()));
            if let Some(mut socket) = socket {
                socket::linger(&mut socket).await;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flooding_address_loses_its_own_handshakes_first() {
        let from = |host| (SocketAddr::from(([127, 0, 0, host], 1)), ());
        assert_eq!(busiest(&[1, 2, 3, 2].map(from).into()), Some(1));
        assert_eq!(busiest(&[1, 2, 3].map(from).into()), Some(0));
    }
}
