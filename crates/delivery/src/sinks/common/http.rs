//! Requests to one web server, by hyper-util's client, which knows no redirect and no proxy.

use std::error::Error;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::header::{AUTHORIZATION, HeaderValue, RETRY_AFTER, USER_AGENT};
use hyper::http::request::Builder;
use hyper::{Response, Uri};
use hyper_util::client::legacy;
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::rt::{TokioExecutor, TokioIo};
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::time::timeout;
use tower::util::BoxCloneSyncService;

use super::kind::{BatchSize, Keys};
use super::net::{Dialer, Server, Stream, read_secret};
use super::url::{Host, Url};
use crate::{ConfigError, Limits, SinkError};

const MAX_BODY_LEN: usize = 1 << 20;
/// A body only explains its status, so it is not waited for long.
const BODY_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_QUOTED_CHARS: usize = 200;
const MAX_RETRY_AFTER: Duration = Duration::from_secs(300);

#[derive(Clone, PartialEq)]
pub(crate) struct WebServer {
    pub(crate) server: Server,
    keys: HttpKeys,
}

#[derive(Clone, PartialEq, Deserialize)]
pub(crate) struct HttpKeys {
    batch: Option<BatchSize>,
    token_file: Option<PathBuf>,
    token_env: Option<String>,
}

type Connector = BoxCloneSyncService<Uri, TokioIo<Box<dyn Stream>>, io::Error>;

pub(crate) struct Client {
    pool: legacy::Client<Connector, Full<Bytes>>,
    authorization: Option<HeaderValue>,
}

impl WebServer {
    pub(crate) fn new(url: &Url<'_>, keys: &Keys) -> Result<Self, ConfigError> {
        Ok(Self { server: Server::new(url.server(80, 443)?, keys)?, keys: keys.get()? })
    }

    pub(crate) fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        self.server.paths().chain(&mut self.keys.token_file)
    }

    pub(crate) fn limits(&self, default_batch: usize) -> Limits {
        self.server.limits(self.keys.batch.map_or(default_batch, |size| size.0))
    }

    pub(crate) fn uri(&self) -> String {
        let endpoint = &self.server.endpoint;
        let scheme = if endpoint.tls { "https" } else { "http" };
        format!("{scheme}://{}{}", endpoint.authority, endpoint.path)
    }

    pub(crate) fn check(&self) -> Result<(), ConfigError> {
        if self.uri().contains('#') || self.uri().parse::<Uri>().is_err() {
            let rule = "the URL's path has a character that must be written as %XX";
            return Err(ConfigError::Invalid(rule));
        }
        self.authorization()?;
        self.server.dialer().map(drop)
    }

    fn authorization(&self) -> Result<Option<HeaderValue>, ConfigError> {
        let token = read_secret("token", &self.keys.token_file, &self.keys.token_env)?;
        let text = match (token, self.server.login()?) {
            (None, None) => return Ok(None),
            (Some(_), Some(_)) => {
                return Err(ConfigError::Invalid("give a token or a `username`, not both"));
            }
            (Some(token), None) => format!("Bearer {}", token.trim()),
            (None, Some((user, password))) => {
                let both = format!("{user}:{}", *password.unwrap_or_default());
                format!("Basic {}", BASE64_STANDARD.encode(both))
            }
        };
        text.try_into().map(Some).or(Err(ConfigError::BadToken))
    }

    /// The library connects only for a request, so the first connection is made here and kept for it.
    pub(crate) async fn connect(&self) -> Result<Client, SinkError> {
        let authorization = self.authorization()?;
        let (dialer, host) = (self.server.dialer()?, self.server.endpoint.hosts[0].clone());
        let first = dialer.dial(&host).await?;
        Ok(Client::new((dialer, host), Some(first), authorization))
    }
}

impl Client {
    pub(crate) fn new(
        (dialer, host): (Dialer, Host),
        first: Option<Box<dyn Stream>>,
        authorization: Option<HeaderValue>,
    ) -> Self {
        let first = Arc::new(Mutex::new(first));
        let connector = Connector::new(tower::service_fn(move |_| {
            let (first, dialer, host) = (first.lock().take(), dialer.clone(), host.clone());
            async move {
                Ok(TokioIo::new(match first {
                    Some(stream) => stream,
                    None => dialer.dial(&host).await?,
                }))
            }
        }));
        let pool = legacy::Client::builder(TokioExecutor::new()).build(connector);
        Self { pool, authorization }
    }

    /// Returns as soon as the status has come, since that is the acknowledgement. The caller then
    /// hands the response to [`finish`].
    pub(crate) async fn send(
        &self,
        request: Builder,
        body: String,
    ) -> Result<Response<Incoming>, SinkError> {
        let mut request =
            request.header(USER_AGENT, concat!("tagvouch/", env!("CARGO_PKG_VERSION")));
        if let Some(authorization) = &self.authorization {
            request = request.header(AUTHORIZATION, authorization);
        }
        self.pool.request(request.body(body.into())?).await.map_err(|error| {
            // The library's own message names only the stage that failed.
            let error = error.source().unwrap_or(&error);
            let mut causes = std::iter::successors(Some(error), |error| (*error).source());
            let is_cut = |cause: &io::Error| cause.kind() == io::ErrorKind::UnexpectedEof;
            if causes.any(|cause| cause.downcast_ref().is_some_and(is_cut)) {
                return "the server closed the connection".into();
            }
            let cause = error.source().map(|cause| format!(": {cause}")).unwrap_or_default();
            format!("{error}{cause}").into()
        })
    }
}

impl Connection for Box<dyn Stream> {
    fn connected(&self) -> Connected {
        Connected::new()
    }
}

/// Reads the rest of a response, and gives its body if it is a success.
pub(crate) async fn finish(response: Response<Incoming>) -> Result<Bytes, SinkError> {
    let (head, body) = response.into_parts();
    let body = match timeout(BODY_TIMEOUT, Limited::new(body, MAX_BODY_LEN).collect()).await {
        Ok(Ok(body)) => body.to_bytes(),
        _ => Bytes::new(),
    };
    let answer = format!("the server answered {}", head.status);
    match head.status.as_u16() {
        200..300 => Ok(body),
        300..400 => Err(SinkError::unavailable(format!("{answer}; redirects are not followed"))),
        // These blame the content. Other errors would meet every event, so they must not drop any.
        400 | 409 | 413 | 422 => Err(SinkError::refused(format!("{answer} {}", quote(&body)))),
        _ => {
            let wait = head.headers.get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
            let retry_after = wait.map(|seconds| Duration::from_secs(seconds).min(MAX_RETRY_AFTER));
            Err(SinkError::Unavailable { cause: answer.into(), retry_after })
        }
    }
}

/// The start of what a server said.
pub(crate) fn quote(said: &[u8]) -> String {
    let start: String =
        String::from_utf8_lossy(said).trim().chars().take(MAX_QUOTED_CHARS).collect();
    format!("({start})")
}
