//! The tasks of the check that no tag is in two places.

use std::sync::Arc;
use std::time::Duration;

use tagvouch_gateway::Verification;
use tagvouch_text::safe::for_terminal;
use tokio::task::spawn_blocking;
use tracing::{info, warn};

use crate::handle::Shared;

const PERIOD: Duration = Duration::from_millis(200);

/// Never returns. It is apart from the alarms, which a registry that hangs must not hold up.
pub(crate) async fn keep_in_step(shared: Arc<Shared>) -> crate::Error {
    let mut was_failing = false;
    loop {
        tokio::time::sleep(PERIOD).await;
        let outcome = sync(&shared).await;
        match (&outcome, was_failing) {
            (Err(cause), false) => warn!(%cause, "cannot share sightings; they wait in memory"),
            (Ok(()), true) => info!("sightings are shared again"),
            _ => {}
        }
        was_failing = outcome.is_err();
    }
}

pub(crate) async fn sync(shared: &Shared) -> Result<(), tagvouch_registry::Error> {
    let places = shared.places.clone();
    spawn_blocking(move || places.sync()).await.unwrap_or(Ok(()))
}

/// Never returns.
pub(crate) async fn keep_announcing(shared: Arc<Shared>) -> crate::Error {
    loop {
        tokio::time::sleep(PERIOD).await;
        announce(&shared).await;
    }
}

/// The service's registry is a copy in memory, so the look-ups for the labels do not block.
pub(crate) async fn announce(shared: &Shared) {
    let alarms: Arc<[Verification]> = shared.places.take_alarms().into();
    if alarms.is_empty() {
        return;
    }
    for alarm in alarms.iter() {
        let readers = shared.managed.lock().clone();
        readers
            .iter()
            .filter(|it| it.config.name == alarm.reader)
            .for_each(|it| it.handle_two_places(shared));
        if let Some(places) = &alarm.two_places {
            let pair = [&places.place, &places.other_place].map(ToString::to_string);
            *shared.tallies.two_places.lock().entry(pair).or_default() += 1;
        }
        warn!(reader = &*alarm.reader, epc = %alarm.tag, "{}", for_terminal(&alarm.reason));
    }
    shared.delivery.submit(&alarms).await;
    // It fails only if nobody is watching.
    let _ = shared.watchers.send(alarms);
}
