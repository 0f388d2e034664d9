//! Logs what happens to the sinks, the certificates and the registry.

use std::sync::Arc;
use std::time::Duration;

use tagvouch_delivery::{Level, Notice, Status};
use tokio::sync::broadcast::error::RecvError;
use tracing::{error, info, warn};

use crate::Error;
use crate::handle::Shared;

const ROUND: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq)]
enum Registry {
    Current,
    /// The store is out of reach, and look-ups come from the copy.
    Ageing,
    Stale,
}

/// Returns only when the registry can never be used again.
pub(crate) async fn watch(shared: Arc<Shared>) -> Error {
    let (mut notices, mut registry) = (shared.delivery.notices(), Registry::Current);
    let mut rounds = tokio::time::interval(ROUND);
    loop {
        tokio::select! {
            notice = notices.recv() => match notice {
                Ok(notice) => log(&notice),
                Err(RecvError::Lagged(left_out)) => warn!(left_out, "left out news of the sinks"),
                Err(RecvError::Closed) => unreachable!("`shared` keeps the sender alive"),
            },
            _ = rounds.tick() => {
                shared.certificate_news().iter().for_each(|warning| warn!("{warning}"));
                shared.makers.lock().news().iter().for_each(|news| warn!("{news}"));
                match shared.registry.kinds() {
                    Err(error) if !error.is_transient() => return error.into(),
                    _ => follow_registry(&shared, &mut registry),
                }
            }
        }
    }
}

fn log(notice: &Notice) {
    let Notice { level, sink, message, .. } = notice;
    match level {
        Level::Info => info!(sink, "{message}"),
        Level::Warning => warn!(sink, "{message}"),
        _ => error!(sink, "{message}"),
    }
}

fn follow_registry(shared: &Shared, last: &mut Registry) {
    let Some(health) = shared.registry.health() else { return };
    let now = match (health.is_serving, &health.error) {
        (false, _) => Registry::Stale,
        (true, Some(_)) => Registry::Ageing,
        (true, None) => Registry::Current,
    };
    let cause = health.error;
    match now {
        _ if std::mem::replace(last, now) == now => {}
        Registry::Current => info!("the registry is current again"),
        Registry::Ageing => warn!(cause, "cannot follow the registry; verifying from our copy"),
        Registry::Stale => {
            error!(cause, "our copy of the registry is too old; verifying has stopped")
        }
    }
}

/// The last lines of the log.
pub(crate) fn sum_up(status: &Status) {
    for sink in status.sinks.iter().filter(|sink| sink.pending > 0) {
        warn!(sink = sink.name, pending = sink.pending, "its events wait for the next start");
    }
    status.losses().iter().for_each(|loss| error!("{loss}"));
    info!(accepted = status.accepted, dropped = status.dropped, lost = status.lost, "stopped");
}
