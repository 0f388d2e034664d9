//! Connections to servers, with or without TLS, and the keys that they share.

use std::io;
use std::path::PathBuf;

use serde::Deserialize;
use tagvouch_link::ServiceTls;
use tagvouch_text::secret;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use zeroize::Zeroizing;

use super::kind::{Destination, Keys, Period};
use super::url::{Endpoint, Host};
use crate::{ConfigError, Limits};

pub(crate) type Secret = Zeroizing<String>;

/// What a sink answers if it is sent events before it has connected.
pub(crate) const CLOSED: &str = "the connection is closed";

/// A server, or a cluster of them, and how to get in.
#[derive(Clone, PartialEq)]
pub(crate) struct Server {
    pub(crate) endpoint: Endpoint,
    keys: ServerKeys,
}

#[derive(Clone, PartialEq, Deserialize)]
pub(crate) struct ServerKeys {
    timeout: Option<Period>,
    ca: Option<PathBuf>,
    cert: Option<PathBuf>,
    key: Option<PathBuf>,
    username: Option<String>,
    password_file: Option<PathBuf>,
    password_env: Option<String>,
}

pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Sync + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Sync + Unpin> Stream for T {}

#[derive(Clone)]
pub(crate) struct Dialer(pub(crate) Option<ServiceTls>);

impl Server {
    pub(crate) fn new(endpoint: Endpoint, keys: &Keys) -> Result<Self, ConfigError> {
        Ok(Self { endpoint, keys: keys.get()? })
    }

    pub(crate) fn destination(&self) -> Destination<'_> {
        let Endpoint { authority, path, .. } = &self.endpoint;
        Destination::Remote { address: format!("{authority}{path}"), table: "" }
    }

    pub(crate) fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let ServerKeys { ca, cert, key, password_file, .. } = &mut self.keys;
        [ca, cert, key, password_file].into_iter().flatten()
    }

    pub(crate) fn limits(&self, batch: usize) -> Limits {
        limits(batch, self.keys.timeout)
    }

    /// The user, and the password if there is one.
    pub(crate) fn login(&self) -> Result<Option<(String, Option<Secret>)>, ConfigError> {
        let ServerKeys { username, password_file, password_env, .. } = &self.keys;
        match (username, read_secret("password", password_file, password_env)?) {
            (None, Some(_)) => Err(ConfigError::Invalid("a password needs a `username`")),
            (user, password) => Ok(user.clone().map(|user| (user, password))),
        }
    }

    pub(crate) fn dialer(&self) -> Result<Dialer, ConfigError> {
        let [ca, cert, key] =
            [&self.keys.ca, &self.keys.cert, &self.keys.key].map(Option::as_deref);
        if key.is_some() && cert.is_none() {
            return Err(ConfigError::Invalid("`key` needs a `cert`"));
        }
        if let Some(key) = key {
            secret::check_file("key", key)?;
        }
        if !self.endpoint.tls && ca.or(cert).is_some() {
            let rule = "`ca` and `cert` need TLS: https, mqtts or kafkas";
            return Err(ConfigError::Invalid(rule));
        }
        Ok(Dialer(self.endpoint.tls.then(|| ServiceTls::new(ca, cert, key)).transpose()?))
    }
}

pub(crate) fn limits(batch: usize, timeout: Option<Period>) -> Limits {
    let usual = Limits::default();
    Limits { batch, timeout: timeout.map_or(usual.timeout, |period| period.0), ..usual }
}

/// The secret that the key `NAME_file` or `NAME_env` leads to.
pub(crate) fn read_secret(
    name: &'static str,
    file: &Option<PathBuf>,
    variable: &Option<String>,
) -> Result<Option<Secret>, ConfigError> {
    Ok(secret::read(name, file.as_deref(), variable.as_deref())?)
}

impl Dialer {
    pub(crate) async fn dial(&self, (host, port): &Host) -> io::Result<Box<dyn Stream>> {
        let dialled = async {
            let stream = TcpStream::connect((host.as_str(), *port)).await?;
            stream.set_nodelay(true)?;
            io::Result::<Box<dyn Stream>>::Ok(match &self.0 {
                Some(tls) => Box::new(tls.connect(host, stream).await?),
                None => Box::new(stream),
            })
        };
        let explain = |error| io::Error::other(format!("cannot connect to {host}:{port}: {error}"));
        dialled.await.map_err(explain)
    }
}
