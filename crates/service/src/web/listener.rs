//! The ports of the verifier API and the tap page.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use axum::Router;
use tagvouch_link::Https;
use tagvouch_text::secret;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tracing::info;

use super::{Proxies, serve};
use crate::Error;

/// Where to listen, and with which certificate.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Endpoint {
    pub(crate) listen: SocketAddr,
    pub(crate) cert: Option<PathBuf>,
    pub(crate) key: Option<PathBuf>,
    pub(crate) proxies: Proxies,
}

/// Dropping it closes the ports at once.
#[derive(Default)]
pub(crate) struct Listeners {
    stop: CancellationToken,
    tasks: JoinSet<()>,
}

impl Endpoint {
    /// Takes its paths from `folder`, and reads its certificate. `otherwise` is how to do without one.
    pub(crate) fn checked(mut self, folder: &Path, otherwise: &str) -> Result<Self, String> {
        [&mut self.cert, &mut self.key].into_iter().flatten().for_each(|it| *it = folder.join(&it));
        let is_loopback = self.listen.ip().to_canonical().is_loopback();
        match (&self.cert, &self.key) {
            (None, Some(_)) => return Err("`key` needs its `cert`".into()),
            (None, None) if !is_loopback && self.proxies.is_empty() => {
                return Err(format!(
                    "other machines can reach {}, so it needs TLS; give `cert` and `key`, {otherwise}",
                    self.listen
                ));
            }
            (_, Some(key)) => secret::check_file("key", key).map_err(|it| it.to_string())?,
            _ => {}
        }
        self.https().map_err(|it| it.to_string())?;
        Ok(self)
    }

    fn https(&self) -> Result<Option<Https>, tagvouch_link::SettingsError> {
        self.cert.as_ref().map(|cert| Https::new(cert, self.key.as_deref())).transpose()
    }
}

impl Listeners {
    /// Serves `router` beside its `worker`, which must end once the router is gone. Returns the URL.
    pub(crate) async fn open(
        &mut self,
        what: &'static str,
        endpoint: &Endpoint,
        (router, worker): (Router, impl Future<Output = ()> + Send + 'static),
    ) -> Result<String, Error> {
        let (https, failed) =
            (endpoint.https()?, |cause| Error::Listen(what, endpoint.listen, cause));
        let listener = TcpListener::bind(endpoint.listen).await.map_err(failed)?;
        let scheme = if https.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr().map_err(failed)?);
        info!("for {what}, listening on {url}");
        self.tasks.spawn(serve(
            listener,
            https,
            endpoint.proxies.clone(),
            router,
            self.stop.clone(),
        ));
        self.tasks.spawn(worker);
        Ok(url)
    }

    /// Returns when the last verdicts are in the outbox.
    pub(crate) async fn close(&mut self) {
        self.stop.cancel();
        while self.tasks.join_next().await.is_some() {}
    }
}
