//! A port that readers dial. Each caller goes to the reader that it has proved to be.

use std::sync::Arc;

use tagvouch_link::{Address, Link, Listener, Role};
use tagvouch_site::LinkOptions;
use tokio::task::JoinSet;
use tracing::{info, warn};

use crate::advice::with_remedies;
use crate::config::Direction;
use crate::handle::Shared;
use crate::log_limit::LogLimit;

pub(crate) struct InboundPort {
    pub(crate) address: Address,
    pub(crate) link: LinkOptions,
    task: JoinSet<()>,
}

impl InboundPort {
    pub(crate) async fn open(
        address: &Address,
        link: &LinkOptions,
        shared: &Arc<Shared>,
    ) -> Result<Self, tagvouch_link::LinkError> {
        let listener = link.listener(Some(&shared.site), Role::Client, address).await?;
        info!("for readers, listening on {}", listener.local_address());
        shared.watch_certificates(listener.monitor());
        let mut task = JoinSet::new();
        task.spawn(answer(listener, address.clone(), shared.clone()));
        Ok(Self { address: address.clone(), link: link.clone(), task })
    }

    /// Returns when the port is free. Links that came through it stay open.
    pub(crate) async fn close(mut self) {
        self.task.shutdown().await;
    }
}

async fn answer(mut listener: Listener, address: Address, shared: Arc<Shared>) {
    let mut log: LogLimit = LogLimit::new();
    loop {
        let refusal = match listener.accept().await {
            Ok(link) => hand_over(link, &address, &shared),
            Err(error) => Some(with_remedies(&error, error.remedies())),
        };
        let Some(refusal) = refusal else { continue };
        shared.tallies.refused_callers.inc();
        if let Some(left_out) = log.admit() {
            warn!(left_out = (left_out > 0).then_some(left_out), "{refusal}");
        }
    }
}

/// Gives the line for the log, if no reader takes the link.
fn hand_over(link: Link, address: &Address, shared: &Shared) -> Option<String> {
    let (from, tls) = (link.info().peer, link.info().tls.as_ref());
    let caller = tls.map_or_else(|| from.ip().to_string(), |tls| tls.peer_name.to_lowercase());
    let direction = Direction::Inbound { listen: address.clone(), peer: caller.clone() };
    let reader =
        shared.managed.lock().iter().find(|reader| reader.config.direction == direction).cloned();
    let problem = match reader.map(|reader| reader.take_call(link)) {
        Some(true) => return None,
        Some(false) => "its last call is still being set up".into(),
        None => format!("no reader on {address} has that peer"),
    };
    Some(format!("turned away {caller:?} from {from}: {problem}"))
}
