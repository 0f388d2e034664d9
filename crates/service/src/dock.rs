//! The tasks of the portals, and the one that keeps the shipments in step with the registry.

use std::sync::Arc;
use std::time::Duration;

use tagvouch_gateway::dock::{Portal, Shipments};
use tagvouch_model::{Pass, PassResult};
use tagvouch_registry::Error;
use tagvouch_text::safe::for_terminal;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};
use tracing::{info, warn};

use crate::handle::Shared;

/// A crash loses the findings of at most this long.
const SYNC_PERIOD: Duration = Duration::from_millis(100);

pub(crate) struct RunningPortal {
    pub(crate) portal: Arc<Portal>,
    stop: DropGuard,
    task: JoinHandle<()>,
}

impl RunningPortal {
    pub(crate) fn start(portal: Arc<Portal>, shared: Arc<Shared>) -> Self {
        let stop = CancellationToken::new();
        let (own, stopped) = (portal.clone(), stop.clone());
        let task = tokio::spawn(async move {
            while let Some(pass) = stopped.run_until_cancelled(own.next_pass()).await {
                announce(&pass, &shared).await;
            }
            for pass in own.finish() {
                announce(&pass, &shared).await;
            }
        });
        Self { portal, stop: stop.drop_guard(), task }
    }

    /// Call it after its readers have stopped. A pass in progress gets its result.
    pub(crate) async fn stop(self) {
        drop(self.stop);
        let _ = self.task.await;
    }
}

async fn announce(pass: &Pass, shared: &Shared) {
    shared.delivery.submit_pass(pass).await;
    let result = <&str>::from(pass.result);
    *shared.tallies.passes.lock().entry((pass.portal.clone(), result)).or_default() += 1;
    let [shipment, pallet] =
        [&pass.shipment, &pass.pallet].map(|it| it.as_deref().map(for_terminal));
    let (portal, shipment, pallet) = (&pass.portal, shipment.as_deref(), pallet.as_deref());
    match pass.result {
        PassResult::Passed => info!(portal, shipment, pallet, "green: all {} passed", pass.listed),
        PassResult::Failed => warn!(portal, shipment, pallet, "red: {}", pass.reason),
    }
}

pub(crate) async fn sync(shipments: &Arc<Shipments>) -> Result<(), Error> {
    let shipments = shipments.clone();
    tokio::task::spawn_blocking(move || shipments.sync()).await.unwrap_or(Ok(()))
}

/// Never returns. Whether the registry can be used at all is for `events_log` to judge.
pub(crate) async fn keep_in_step(shipments: Arc<Shipments>) -> crate::Error {
    let mut was_failing = false;
    loop {
        tokio::time::sleep(SYNC_PERIOD).await;
        let outcome = sync(&shipments).await;
        match (&outcome, was_failing) {
            (Err(cause), false) => {
                warn!(%cause, "cannot update the shipments; findings wait in memory")
            }
            (Ok(()), true) => info!("the shipments are up to date again"),
            _ => {}
        }
        was_failing = outcome.is_err();
    }
}
