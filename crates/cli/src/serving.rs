//! Runs the service, with or without a console, until it is told to stop.

use std::path::Path;

use tagvouch_console::Console;
use tagvouch_emulator::Emulator;
use tagvouch_service::{Config, ConsoleConfig, Handle, Service};
use tokio::sync::{mpsc, oneshot};

use crate::reloads::Request;

/// Starts a console, and logs where it is.
pub(crate) async fn start_console(
    service: Handle,
    config: &ConsoleConfig,
) -> anyhow::Result<Console> {
    let console = Console::start(service, config).await?;
    let token_file = console.token_file().display();
    tracing::info!(%token_file, url = %console.url(), "the console is listening");
    Ok(console)
}

/// Runs a service with any console that `start` gives it, and takes leave of its readers however
/// that ends. With `reloads`, each request loads that file again. It fails if any event was lost.
pub(crate) async fn run_until(
    mut stop: oneshot::Receiver<()>,
    mut service: Service,
    mut reloads: Option<(mpsc::Receiver<Request>, &Path)>,
    start: impl AsyncFnOnce(Handle) -> anyhow::Result<Option<Console>>,
) -> anyhow::Result<()> {
    let outcome = async {
        let console = start(service.handle()).await?;
        let outcome = loop {
            let reload = async {
                let (requests, path) = reloads.as_mut()?;
                Some((requests.recv().await?, *path))
            };
            tokio::select! {
                _ = &mut stop => break Ok(()),
                Some((request, path)) = reload => {
                    let outcome = service.reload(Config::load(path, &Emulator)).await;
                    if let Some(caller) = request {
                        // It fails only if the caller has left.
                        let _ = caller.send(outcome.map_err(|error| error.to_string()));
                    }
                }
                failure = service.failure() => break Err(failure.into()),
            }
        };
        if let Some(console) = console {
            console.shut_down().await;
        }
        outcome
    };
    let outcome: anyhow::Result<()> = outcome.await;
    let losses = service.shut_down().await.losses();
    outcome?;
    anyhow::ensure!(losses.is_empty(), "events were lost: {}", losses.join("; "));
    Ok(())
}
