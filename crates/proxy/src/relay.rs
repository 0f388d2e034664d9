//! Copies both directions of one caller's traffic, within the deadlines.

use std::io;
use std::time::Duration;

use parking_lot::Mutex;
use tagvouch_link::{Link, LinkError};
use tokio::io::{AsyncReadExt, AsyncWriteExt, ReadHalf, WriteHalf, split};
use tokio::time::{Instant, sleep_until, timeout};

use super::Route;
use super::recording::Tap;

const BUFFER_LEN: usize = 32 << 10;
/// How long one side's last words may take after the other has closed.
const PARTING: Duration = Duration::from_secs(2);
const SIDES: [&str; 2] = ["the caller", "the target"];

/// Why a link ended before either side had closed it.
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("lost {0}: {1}")]
    Lost(&'static str, io::Error),
    #[error("{0} has read nothing for {1:?}; hung up")]
    Stalled(&'static str, Duration),
    #[error("{0} sent no LLRP greeting in {1:?}; if it speaks TLS, use llrps://")]
    NoGreeting(&'static str, Duration),
    #[error("both sides were silent for {0:?}; hung up")]
    Idle(Duration),
}

impl Failure {
    pub(super) fn link_error(&self) -> Option<&LinkError> {
        let Self::Lost(_, error) = self else { return None };
        error.get_ref()?.downcast_ref()
    }
}

/// Takes the caller's link and the target's, and returns how they ended.
pub(super) async fn run(links: [Link; 2], route: &Route) -> Result<String, Failure> {
    let peers = links.each_ref().map(|link| link.info().peer);
    let reader = usize::from(!route.options.readers_call);
    let tap = route.recorder.as_ref().map(|recorder| recorder.open(peers, reader));
    let [(from_caller, mut to_caller), (from_target, mut to_target)] = links.map(split);
    let relay = Relay { route, tap, reader, heard: Mutex::default() };
    let ending = {
        let up = relay.copy(0, from_caller, &mut to_target);
        let down = relay.copy(1, from_target, &mut to_caller);
        let (mut up, mut down) = (std::pin::pin!(up), std::pin::pin!(down));
        let (ending, other) = tokio::select! {
            ending = &mut up => (ending, Some(down)),
            ending = &mut down => (ending, Some(up)),
            silence = relay.silence() => (Err(silence), None),
            () = route.stop.cancelled() => (Ok("the proxy is stopping".into()), None),
        };
        if let Some(other) = other.filter(|_| ending.is_ok()) {
            let _ = timeout(PARTING, other).await;
        }
        ending
    };
    let _ =
        timeout(PARTING, async { tokio::join!(to_caller.shutdown(), to_target.shutdown()) }).await;
    ending
}

struct Relay<'a> {
    route: &'a Route,
    tap: Option<Tap>,
    /// Which side is the reader, and so must speak first.
    reader: usize,
    /// When either side last spoke, once the reader has.
    heard: Mutex<Option<Instant>>,
}

impl Relay<'_> {
    async fn copy(
        &self,
        side: usize,
        mut from: ReadHalf<Link>,
        to: &mut WriteHalf<Link>,
    ) -> Result<String, Failure> {
        let (sender, receiver) = (SIDES[side], SIDES[1 - side]);
        let patience = self.route.options.timeout;
        let mut buffer = vec![0; BUFFER_LEN];
        loop {
            let count =
                from.read(&mut buffer).await.map_err(|error| Failure::Lost(sender, error))?;
            if count == 0 {
                let _ = timeout(PARTING, to.shutdown()).await;
                return Ok(format!("{sender} closed the link"));
            }
            self.hear(side == self.reader);
            // Before it is passed on, so that no reply is recorded ahead of its request.
            self.tap.iter().for_each(|tap| tap.record(side, &buffer[..count]));
            let write = async {
                to.write_all(&buffer[..count]).await?;
                to.flush().await
            };
            let written = timeout(patience, write).await;
            let written = written.map_err(|_| Failure::Stalled(receiver, patience))?;
            written.map_err(|error| Failure::Lost(receiver, error))?;
        }
    }

    fn hear(&self, is_reader: bool) {
        let mut heard = self.heard.lock();
        if is_reader || heard.is_some() {
            *heard = Some(Instant::now());
        }
    }

    /// Ends when the link has been silent for too long.
    async fn silence(&self) -> Failure {
        let (start, options) = (Instant::now(), &self.route.options);
        loop {
            let heard = *self.heard.lock();
            let now = Instant::now();
            let next_look = match (heard, options.idle_timeout) {
                (None, _) if now >= start + options.timeout => {
                    return Failure::NoGreeting(SIDES[self.reader], options.timeout);
                }
                (None, idle) => {
                    (start + options.timeout).min(now + idle.unwrap_or(options.timeout))
                }
                (Some(last), Some(idle)) if now >= last + idle => return Failure::Idle(idle),
                (Some(last), Some(idle)) => last + idle,
                (Some(_), None) => std::future::pending().await,
            };
            sleep_until(next_look).await;
        }
    }
}
