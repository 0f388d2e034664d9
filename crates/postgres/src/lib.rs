//! Connecting to PostgreSQL, for the registry and for the sink.

use std::env;
use std::error::Error as _;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tagvouch_text::secret::{self, SecretError};
use tagvouch_text::{file, safe};
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;
use zeroize::Zeroizing;

const FORM: &str = "postgres://USER@HOST[:PORT]/DATABASE";

/// For each host, unless the URL has `connect_timeout`.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const KEEPALIVE: Duration = Duration::from_secs(10);

/// A database and how to reach it. It holds no password, and displays as its URL.
///
/// TLS is used unless every host is local or the URL says `sslmode=disable`. With TLS, the
/// server's certificate and name are always verified.
#[derive(Debug, Clone, PartialEq, Eq, derive_more::Display)]
#[display("{url}")]
pub struct Server {
    pub password_file: Option<PathBuf>,
    /// The environment variable that holds the password. With neither, `PGPASSWORD` is used if set.
    pub password_env: Option<String>,
    /// The PEM file of the CAs to trust instead of the system's. It turns TLS on for local hosts.
    pub ca: Option<PathBuf>,
    url: String,
    config: Box<Config>,
    /// What `sslmode` says, if anything.
    tls: Option<bool>,
}

/// A [`Server`] whose password and CAs have been read.
#[derive(Clone)]
pub struct Connector {
    url: String,
    config: Config,
    tls: MakeRustlsConnect,
}

/// Why a server cannot be used. It is safe for a terminal, and never shows a password.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConnectError {
    /// The URL is not quoted, since a mistyped one may hide a password anywhere.
    #[error("bad PostgreSQL URL: {0}")]
    BadUrl(String),
    #[error(
        "bad PostgreSQL URL: it has a password, which others could see; use a password file or \
         PGPASSWORD"
    )]
    PasswordInUrl,
    #[error("{}", safe::for_terminal(&.0.to_string()))]
    Password(SecretError),
    #[error("{}", safe::for_terminal(&.0.to_string()))]
    CaFile(file::ReadError),
    #[error("there is no PEM certificate in {}", safe::path(.0))]
    NoCertificate(PathBuf),
    #[error("this system trusts no CA; name one with ca")]
    NoSystemCa,
    #[error("cannot connect to {}: {cause}", safe::for_terminal(url))]
    Failed { url: String, cause: String },
}

impl Server {
    /// Reads a `postgres://` or `postgresql://` URL. One with a password in it is refused.
    pub fn parse(url: &str) -> Result<Self, ConnectError> {
        let bad = |problem: &str| ConnectError::BadUrl(problem.into());
        let url = url.trim();
        let is_ours = |scheme: &str| matches!(&*scheme.to_lowercase(), "postgres" | "postgresql");
        let rest = url.split_once("://").filter(|(scheme, _)| is_ours(scheme));
        let (_, rest) = rest.ok_or_else(|| bad(&format!("the form is {FORM}")))?;
        if rest.rsplit_once('@').is_some_and(|(user, _)| user.contains(':')) {
            return Err(ConnectError::PasswordInUrl);
        }
        let (base, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (mut tls, mut ca, mut others) = (None, None, Vec::new());
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            match parameter.split_once('=') {
                Some(("sslmode", "disable")) => tls = Some(false),
                Some(("sslmode", "require" | "verify-ca" | "verify-full")) => tls = Some(true),
                Some(("sslmode", _)) => return Err(bad("sslmode is verify-full or disable")),
                Some(("sslrootcert", "system")) => tls = tls.or(Some(true)),
                Some(("sslrootcert", path)) => {
                    ca = Some(PathBuf::from(&*percent_decode_str(path).decode_utf8_lossy()));
                }
                _ => others.push(parameter),
            }
        }
        let config = format!("postgres://{base}?{}", others.join("&")).parse::<Config>();
        let config = Box::new(config.map_err(|error| bad(&explain(&error)))?);
        if config.get_password().is_some() {
            return Err(ConnectError::PasswordInUrl);
        }
        if config.get_hosts().iter().all(|host| *host == Host::Tcp(String::new())) {
            return Err(bad(&format!("it names no host; the form is {FORM}")));
        }
        Ok(Self { password_file: None, password_env: None, ca, url: url.into(), config, tls })
    }

    /// Takes relative paths as starting from `base`.
    pub fn resolve(&mut self, base: &Path) {
        for path in [&mut self.password_file, &mut self.ca].into_iter().flatten() {
            *path = base.join(&*path);
        }
    }

    /// Reads the password and the CAs. Touches no network.
    pub fn connector(&self) -> Result<Connector, ConnectError> {
        let mut config = Config::clone(&self.config);
        if let Some(password) = self.password()? {
            config.password(password.as_bytes());
        }
        if config.get_application_name().is_none() {
            config.application_name("tagvouch");
        }
        let timeout = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        config.connect_timeout(timeout).keepalives_idle(KEEPALIVE).keepalives_interval(KEEPALIVE);
        // A standby may lag without limit, and would hide revocations.
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        config.ssl_mode(if self.uses_tls() { SslMode::Require } else { SslMode::Disable });

        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let tls = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .expect("the default provider has the default versions")
            .with_root_certificates(self.roots()?)
            .with_no_client_auth();
        Ok(Connector { url: self.url.clone(), config, tls: MakeRustlsConnect::new(tls) })
    }

    fn uses_tls(&self) -> bool {
        let is_local = |host: &Host| match host {
            Host::Tcp(name) => {
                name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
            }
            #[cfg(unix)]
            Host::Unix(_) => true,
        };
        let all_local = self.config.get_hosts().iter().all(is_local)
            && self.config.get_hostaddrs().iter().all(IpAddr::is_loopback);
        self.tls.unwrap_or(self.ca.is_some() || !all_local)
    }

    fn password(&self) -> Result<Option<Zeroizing<String>>, ConnectError> {
        let (file, variable) = (self.password_file.as_deref(), self.password_env.as_deref());
        let given = secret::read("password", file, variable).map_err(ConnectError::Password)?;
        Ok(given.or_else(|| env::var("PGPASSWORD").ok().map(Zeroizing::new)))
    }

    fn roots(&self) -> Result<RootCertStore, ConnectError> {
        let mut roots = RootCertStore::empty();
        if !self.uses_tls() {
            return Ok(roots);
        }
        roots.add_parsable_certificates(match &self.ca {
            Some(path) => {
                let text = file::read_text(path).map_err(ConnectError::CaFile)?;
                CertificateDer::pem_slice_iter(text.as_bytes()).map_while(Result::ok).collect()
            }
            None => rustls_native_certs::load_native_certs().certs,
        });
        match (roots.is_empty(), &self.ca) {
            (false, _) => Ok(roots),
            (true, Some(path)) => Err(ConnectError::NoCertificate(path.clone())),
            (true, None) => Err(ConnectError::NoSystemCa),
        }
    }
}

impl Connector {
    /// Connects and logs in, within a time limit. The connection runs on the current runtime
    /// until the client is dropped.
    pub async fn connect(&self) -> Result<Client, ConnectError> {
        let failed = |cause| ConnectError::Failed { url: self.url.clone(), cause };
        // The library's own limit covers TCP alone, and not a server that accepts and is silent.
        let each = self.config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        let limit = each.saturating_mul(self.config.get_hosts().len() as u32);
        let connected = tokio::time::timeout(limit, self.config.connect(self.tls.clone())).await;
        let (client, connection) = connected
            .map_err(|_| failed(format!("no answer in {limit:?}")))?
            .map_err(|error| failed(with_advice(explain(&error))))?;
        tokio::spawn(connection);
        Ok(client)
    }
}

/// An error with its causes, which its own `Display` leaves out. The server's details are left
/// out, since they may quote a row.
pub fn explain(error: &tokio_postgres::Error) -> String {
    let text = match (error.as_db_error(), error.source()) {
        (Some(said), _) => said.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    };
    safe::for_terminal(&text).into_owned()
}

fn with_advice(cause: String) -> String {
    let advice = [
        ("password missing", "name a password file, or set PGPASSWORD"),
        ("UnknownIssuer", "name the file of the CA that issued the server's certificate"),
        ("does not support TLS", "turn on ssl there, or add ?sslmode=disable to the URL"),
        ("no encryption", "if the server demands TLS, add ?sslmode=verify-full to the URL"),
    ];
    match advice.iter().find(|(sign, _)| cause.contains(sign)) {
        Some((_, advice)) => format!("{cause}; {advice}"),
        None => cause,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tls_is_the_default_off_loopback() {
        for (rest, tls) in [
            ("localhost/db", false),
            ("[::1]:5433/db", false),
            ("127.0.0.1/db?sslmode=require", true),
            ("127.0.0.1/db?sslrootcert=ca.pem", true),
            ("localhost/db?hostaddr=192.0.2.1", true),
            ("localhost,db.example/db", true),
            ("db.example/db", true),
            ("db.example/db?sslmode=disable", false),
        ] {
            let server = Server::parse(&format!("postgresql://me@{rest}")).unwrap();
            assert_eq!(server.uses_tls(), tls, "{rest}");
        }
    }

    #[test]
    fn a_bad_url_is_explained_and_never_quoted() {
        for (url, words) in [
            ("postgres://me:hunter2@host/db", "has a password"),
            ("postgres://me:hun/ter?2@hunter2@host/db", "has a password"),
            ("postgres://me@host/db?password=hunter2", "has a password"),
            ("postgres://me:hunter2/db", "port"),
            ("host=db password=hunter2", "the form is"),
            ("postgres:///db", "names no host"),
            ("postgres://host/db?sslmode=prefer", "verify-full or disable"),
            ("postgres://host/db?colour=red", "colour"),
        ] {
            let message = Server::parse(url).unwrap_err().to_string();
            assert!(message.contains(words) && !message.contains("hunter2"), "{message}");
        }
    }
}
