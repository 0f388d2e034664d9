//! Gets a reader its links: by dialling until one opens, or by waiting for its calls.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tagvouch_link::{Link, Listener};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::supervisor::Supervisor;
use super::{Event, Notice, Shared, Summary};
use crate::connection::until;
use crate::{Error, Reader};

const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// The most readers that may have dialled in at once.
const CALLER_LIMIT: usize = 1024;

/// Runs a reader that we dial, until the run ends.
pub(super) async fn dial(reader: Reader, shared: Shared) {
    let mut supervisor = Supervisor::new((reader.name.clone(), reader.simulated), shared, None);
    let persistent = supervisor.shared.options.persistent;
    let give_up_at = Instant::now() + supervisor.shared.options.patience;
    let (highest, mut pause, mut last_error) = (supervisor.highest_version(), FIRST_PAUSE, None);
    let outcome = loop {
        let (before, dialled) = (supervisor.job.summary.connections, Instant::now());
        let connect =
            reader.connect_keeping_specs_in(supervisor.shared.options.spec_folder.clone(), highest);
        let outcome = match supervisor.alongside(connect).await {
            Some(Ok(connection)) => supervisor.work(connection).await,
            Some(Err(error)) => Err(error),
            None => Ok(()),
        };
        let connections = supervisor.job.summary.connections;
        let error = match outcome {
            Ok(()) if connections > 0 => break Ok(()),
            Ok(()) => break Err(last_error.unwrap_or_else(never_connected)),
            Err(error) => error,
        };
        let hopeless = connections == 0 && (error.is_permanent() || Instant::now() >= give_up_at);
        if !persistent && (hopeless || matches!(error, Error::Registry(_))) {
            break Err(error);
        }
        // A reader that fails as soon as it has started is not dialled five times a second for ever.
        if connections > before && (!persistent || dialled.elapsed() > LONGEST_PAUSE) {
            pause = FIRST_PAUSE;
        } else if connections == 0 && !persistent {
            let left = give_up_at.saturating_duration_since(Instant::now());
            pause = left.clamp(FIRST_PAUSE, pause);
        }
        last_error = Some(Error::NeverStarted(error.to_string()));
        supervisor.job.notify(Notice::Retrying { error, pause });
        supervisor.alongside(tokio::time::sleep(pause)).await;
        pause = (2 * pause).clamp(FIRST_PAUSE, LONGEST_PAUSE);
    };
    supervisor.finish(outcome).await;
}

/// Runs every reader that dials in, until the run ends.
pub(super) async fn listen(mut listener: Listener, shared: Shared) {
    let name: Arc<str> = listener.local_address().to_string().into();
    let end = shared.options.duration.map(|duration| Instant::now() + duration);
    let (mut callers, mut served) = (JoinSet::new(), false);
    loop {
        let notice = tokio::select! {
            () = shared.stop.cancelled() => break,
            () = until(end) => break,
            Some(started) = callers.join_next() => {
                served |= started.unwrap_or(false);
                continue;
            }
            accepted = listener.accept() => match accepted {
                Ok(link) if callers.len() < CALLER_LIMIT => {
                    callers.spawn(answer(link, shared.clone(), end));
                    continue;
                }
                Ok(_) => Notice::Warning(format!("turned a reader away at the limit of {CALLER_LIMIT}")),
                Err(error) => Notice::Refused(error),
            },
        };
        let _ = shared.events.send(Event::Notice(name.clone(), notice)).await;
    }
    if !callers.join_all().await.contains(&true) && !served {
        let error = Some(Error::NeverStarted("no reader dialled in and started".into()));
        let summary = Summary { reader: name, ..Summary::default() };
        let _ = shared.events.send(Event::Finished(summary, error)).await;
    }
}

/// Runs one link that a reader dialled, and says whether its inventory started.
async fn answer(link: Link, shared: Shared, end: Option<Instant>) -> bool {
    let info = link.info();
    let name =
        info.tls.as_ref().map_or_else(|| info.peer.ip().to_string(), |tls| tls.peer_name.clone());
    let mut supervisor = Supervisor::new((name.into(), false), shared, end);
    let outcome = supervisor.take_call(link).await;
    let started = supervisor.job.summary.connections > 0;
    // Dialling again is the reader's business, so a lost link is not the run's failure.
    let outcome = match outcome {
        Err(error) if error.ends_link() => {
            supervisor.job.notify(Notice::Lost(error));
            Ok(())
        }
        other => other,
    };
    supervisor.finish(outcome).await;
    started
}

/// Runs one reader that dials in, over each of its links in turn, until the run ends.
pub(super) async fn await_calls(name: Arc<str>, mut calls: mpsc::Receiver<Link>, shared: Shared) {
    let end = shared.options.duration.map(|duration| Instant::now() + duration);
    let mut supervisor = Supervisor::new((name, false), shared, end);
    let mut next = None;
    let outcome = loop {
        if next.is_none() {
            next = supervisor.alongside(calls.recv()).await.flatten();
        }
        let Some(link) = next else { break Ok(()) };
        supervisor.calls = Some(calls);
        let outcome = supervisor.take_call(link).await;
        calls = supervisor.calls.take().expect("they were lent just above");
        next = supervisor.next_call.take();
        match outcome {
            Err(error) if error.ends_link() || supervisor.shared.options.persistent => {
                supervisor.job.notify(Notice::Lost(error));
            }
            ended => break ended,
        }
    };
    supervisor.finish(outcome).await;
}

fn never_connected() -> Error {
    Error::NeverStarted("the run was stopped before the reader had started".into())
}
