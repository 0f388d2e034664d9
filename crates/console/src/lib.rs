//! The web console and its JSON API: a front over a running [service](tagvouch_service).
//!
//! `guard` decides which requests go further, and `api` answers them.
//! `feed` keeps the latest verdicts for the event stream, and `summary` what the history says. The
//! pages in `web/` are embedded as they stand, and `openapi.json` describes every route.

mod access;
mod api;
mod assets;
mod callers;
mod error;
mod feed;
mod guard;
mod problem;
mod rate;
mod stickers;
mod summary;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use axum::{Router, middleware};
use tagvouch_emulator::VirtualReader;
use tagvouch_link::Https;
use tagvouch_registry::Token;
use tagvouch_service::web::{self, Proxies};
use tagvouch_service::{ConsoleConfig, Handle};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

use access::Access;
use api::App;
pub use error::Error;
use guard::Guard;
pub use stickers::Stickers;

/// A history that takes longer to read through is counted while the console answers.
const FIRST_SUMMARY_PATIENCE: Duration = Duration::from_secs(1);

/// A running console. Dropping it stops it.
pub struct Console {
    app: Arc<App>,
    url: String,
    token_file: PathBuf,
    stop: DropGuard,
    task: JoinHandle<()>,
}

impl Console {
    /// Reads every file that `config` names. It takes no port, and changes nothing in a site.
    pub fn check(config: &ConsoleConfig) -> Result<(), Error> {
        https(config)?;
        config.token_file.as_deref().map(Access::load).transpose()?;
        guard::check_hosts(&config.hosts)?;
        App::check(config)
    }

    /// Starts listening. A token is made, and saved in the site, if the configuration names none.
    pub async fn start(service: Handle, config: &ConsoleConfig) -> Result<Self, Error> {
        let verdicts = service.subscribe();
        let https = https(config)?;
        let (token_file, access) = match &config.token_file {
            Some(path) => (path.clone(), Access::load(path)?),
            None => {
                let path = service.site().folder().join(Token::IN_FILE);
                Access::load_or_create(&path).map(|access| (path, access))?
            }
        };
        let (access, stop) = (Arc::new(access), CancellationToken::new());
        let app = Arc::new(App::new(service, config, access.clone(), stop.clone())?);
        let guard = Guard::new(access, app.named.clone(), &config.hosts, https.clone())?;

        let unbound = |cause| Error::Listen(config.listen, cause);
        let listener = TcpListener::bind(config.listen).await.map_err(unbound)?;
        let url = url(listener.local_addr().map_err(unbound)?, &config.hosts, https.as_ref());
        let router = Router::new()
            .nest(api::PREFIX, api::router(app.clone()))
            .fallback(assets::serve)
            .layer(middleware::from_fn_with_state(Arc::new(guard), guard::check));
        tokio::spawn(stop.clone().run_until_cancelled_owned(api::follow(app.clone(), verdicts)));
        let mut summary = app.summary.subscribe();
        api::background::start(&app);
        let _ = tokio::time::timeout(FIRST_SUMMARY_PATIENCE, summary.changed()).await;
        let task =
            tokio::spawn(web::serve(listener, https, Proxies::default(), router, stop.clone()));
        Ok(Self { app, url, token_file, stop: stop.drop_guard(), task })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn token_file(&self) -> &Path {
        &self.token_file
    }

    /// An address that signs one browser in, within 15 minutes, until the console stops. It does not
    /// contain the token, and it voids the last such address.
    pub fn sign_in_link(&self) -> String {
        format!("{}#code={}", self.url, self.app.access.new_code().as_str())
    }

    /// Gives a reader that the service dials the buttons of the virtual reader that answers there.
    pub fn attach_virtual_reader(&self, name: &str, reader: Arc<VirtualReader>) {
        self.app.attached.lock().insert(name.into(), reader);
    }

    /// Ends the event streams, gives other requests a moment to finish, and frees the port.
    pub async fn shut_down(self) {
        drop(self.stop);
        let _ = self.task.await;
    }
}

impl std::fmt::Debug for Console {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Console").field(&self.url).finish()
    }
}

fn https(config: &ConsoleConfig) -> Result<Option<Https>, Error> {
    match (&config.cert, &config.key) {
        (Some(cert), key) => Ok(Some(Https::new(cert, key.as_deref())?)),
        (None, Some(_)) => Err(Error::KeyWithoutCertificate),
        (None, None) if config.listen.ip().to_canonical().is_loopback() => Ok(None),
        (None, None) => Err(Error::NeedsTls(config.listen)),
    }
}

/// No browser can go to 0.0.0.0, so a name stands in for it.
fn url(address: SocketAddr, hosts: &[String], https: Option<&Https>) -> String {
    let scheme = if https.is_some() { "https" } else { "http" };
    if !address.ip().is_unspecified() {
        return format!("{scheme}://{address}/");
    }
    let certified = https.map(Https::names).unwrap_or_default();
    let name = hosts.iter().chain(&certified).find(|name| !name.contains(['*', ':']));
    format!("{scheme}://{}:{}/", name.map_or("localhost", String::as_str), address.port())
}
