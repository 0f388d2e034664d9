//! Passes LLRP between callers and one target, so that either side can gain or shed TLS.
//!
//! Bytes pass unchanged, so the proxy carries every version and extension. Only a recording
//! looks inside them.

mod mask;
mod pcapng;
mod recording;
mod relay;

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use smart_default::SmartDefault;
use tagvouch_link::{Address, Dialer, Link, LinkError, LinkInfo, Listener, Remedy};
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, JoinSet};
use tokio_util::sync::{CancellationToken, DropGuard};

use recording::{Recorder, Recording};

/// Notices that nobody collects are dropped past this many.
const QUEUED_NOTICES: usize = 256;

/// A running proxy. Dropping it stops it.
#[derive(Debug)]
pub struct Proxy {
    notices: mpsc::Receiver<Notice>,
    stop: DropGuard,
    task: JoinHandle<()>,
    recording: Option<Recording>,
}

/// A proxy's limits, and what it records.
#[derive(Debug, Clone, SmartDefault)]
#[non_exhaustive]
pub struct Options {
    /// How many callers are served at once. Any more are hung up on.
    #[default(16)]
    pub max_connections: usize,
    /// How long a new link may stay silent, and how long a peer may leave its data unread.
    #[default(Duration::from_secs(10))]
    pub timeout: Duration,
    /// How long a link that has spoken may then stay silent. `None` suits LLRP without keepalives.
    pub idle_timeout: Option<Duration>,
    /// Whether a port without TLS may be reachable from other machines.
    pub expose_plain: bool,
    /// Whether the callers are readers and the target their client, rather than the reverse.
    pub readers_call: bool,
    /// A new pcapng file (mode 0600) for the traffic, with passwords masked.
    pub record: Option<PathBuf>,
}

impl Options {
    /// Whether [`Proxy::start`] would take these addresses, to ask before a port is opened.
    pub fn check(&self, listen: &Address, target: &Address) -> Result<(), Error> {
        if !listen.is_secure() && !listen.is_loopback() && !self.expose_plain {
            return Err(Error::Exposed(listen.clone()));
        }
        let (here, there) = (listen.host(), target.host());
        let same_host = here == there
            || target.is_loopback() && matches!(here, "0.0.0.0" | "::" | "localhost")
            || listen.is_loopback() && there == "localhost";
        if same_host && listen.port() == target.port() {
            return Err(Error::Loop(target.clone()));
        }
        Ok(())
    }
}

/// A line of a proxy's log.
#[derive(Debug)]
#[non_exhaustive]
pub enum Notice {
    /// A caller is through to the target.
    Joined { caller: Box<LinkInfo>, target: Box<LinkInfo> },
    /// This caller came while [`Options::max_connections`] were being served.
    TurnedAway(SocketAddr),
    /// One side has closed its link in the ordinary way.
    Closed(String),
    /// A caller was refused or a link failed, with any remedies for the front to word.
    Failed(String, Vec<Remedy>),
    /// The proxy is full or the recording lacks something, in an operator's words.
    Warning(String),
}

/// Why a proxy could not start, or its recording is incomplete.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("{0} has no TLS, so anybody who reaches it could use this proxy's access")]
    Exposed(Address),
    #[error("{0} is the proxy's own port")]
    Loop(Address),
    #[error("cannot record to {}: {cause}", path.display())]
    Recording { path: PathBuf, cause: io::Error },
}

impl Proxy {
    /// Serves each of the listener's callers with a link of its own to `target`. Call it within a
    /// tokio runtime.
    pub fn start(
        listener: Listener,
        target: Address,
        dialer: Dialer,
        options: Options,
    ) -> Result<Self, Error> {
        options.check(&listener.local_address(), &target)?;
        let (sender, notices) = mpsc::channel(QUEUED_NOTICES);
        let log = Log(sender);
        let started = options.record.as_deref().map(|path| Recording::start(path, log.clone()));
        let (recording, recorder) = started.transpose()?.unzip();
        let stop = CancellationToken::new();
        let route = Route { target, dialer, options, recorder, log, stop: stop.clone() };
        let task = tokio::spawn(serve(listener, Arc::new(route)));
        Ok(Self { notices, stop: stop.drop_guard(), task, recording })
    }

    /// The next line of its log. Cancel-safe.
    pub async fn next_notice(&mut self) -> Option<Notice> {
        self.notices.recv().await
    }

    /// Closes every link and completes the recording. It fails if that ended early.
    pub async fn shut_down(self) -> Result<(), Error> {
        drop(self.stop);
        let _ = self.task.await;
        match self.recording {
            Some(recording) => recording.finish().await,
            None => Ok(()),
        }
    }
}

/// What every caller's task shares.
struct Route {
    target: Address,
    dialer: Dialer,
    options: Options,
    recorder: Option<Recorder>,
    log: Log,
    stop: CancellationToken,
}

#[derive(Clone)]
struct Log(mpsc::Sender<Notice>);

impl Log {
    fn fail(&self, text: String, cause: Option<&LinkError>) {
        self.tell(Notice::Failed(text, cause.map_or(&[][..], LinkError::remedies).into()));
    }

    fn tell(&self, notice: Notice) {
        let _ = self.0.try_send(notice);
    }

    fn warn(&self, warning: String) {
        self.tell(Notice::Warning(warning));
    }
}

async fn serve(mut listener: Listener, route: Arc<Route>) {
    let (mut callers, most) = (JoinSet::new(), route.options.max_connections);
    while let Some(accepted) = route.stop.run_until_cancelled(listener.accept()).await {
        while callers.try_join_next().is_some() {}
        match accepted {
            Ok(caller) if callers.len() < most => drop(callers.spawn(join(caller, route.clone()))),
            Ok(caller) => route.log.tell(Notice::TurnedAway(caller.info().peer)),
            Err(refusal) => route.log.fail(refusal.to_string(), Some(&refusal)),
        }
    }
    drop(listener);
    callers.join_all().await;
}

async fn join(caller: Link, route: Arc<Route>) {
    let peer = caller.info().peer;
    match route.stop.run_until_cancelled(route.dialer.dial(&route.target)).await {
        Some(Ok(target)) => {
            let [caller_info, target_info] =
                [&caller, &target].map(|link| link.info().clone().into());
            route.log.tell(Notice::Joined { caller: caller_info, target: target_info });
            match relay::run([caller, target], &route).await {
                Ok(ending) => route.log.tell(Notice::Closed(format!("{peer}: {ending}"))),
                Err(failure) => route.log.fail(format!("{peer}: {failure}"), failure.link_error()),
            }
        }
        Some(Err(error)) => route.log.fail(format!("{peer}: {error}"), Some(&error)),
        None => {}
    }
}
