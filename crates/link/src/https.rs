//! TLS for a web server, whose callers show no certificate.

use std::path::Path;
use std::sync::Arc;

use rustls::ServerConfig;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;

use crate::provider::PROVIDER;
use crate::watch::Watch;
use crate::{SettingsError, TlsSettings};

/// The server's side of HTTPS. A renewed certificate serves the next handshake.
#[derive(Clone)]
pub struct Https {
    watch: Arc<Watch>,
    acceptor: TlsAcceptor,
}

impl Https {
    /// Reads a certificate, and its key, which may be in the same file.
    pub fn new(cert: &Path, key: Option<&Path>) -> Result<Self, SettingsError> {
        let (cert, key) = (Some(cert.into()), key.map(Into::into));
        let watch = Watch::start(&TlsSettings { cert, key, ..TlsSettings::default() })?;
        let config = ServerConfig::builder_with_provider(PROVIDER.clone())
            .with_safe_default_protocol_versions()
            .expect("the default provider supports the default versions")
            .with_no_client_auth()
            .with_cert_resolver(watch.clone());
        Ok(Self { watch, acceptor: Arc::new(config).into() })
    }

    /// The host names and IP addresses in the certificate.
    pub fn names(&self) -> Vec<String> {
        self.watch.current().identity.iter().flat_map(|own| own.info.names.clone()).collect()
    }

    /// Shakes hands with a caller, for as long as that takes.
    pub async fn accept(
        &self,
        stream: TcpStream,
    ) -> std::io::Result<impl AsyncRead + AsyncWrite + Send + Unpin + use<>> {
        self.acceptor.accept(stream).await
    }
}

impl ResolvesServerCert for Watch {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.current().identity.as_ref()?.certified.clone())
    }
}
