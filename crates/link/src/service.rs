//! TLS to servers other than readers: brokers and web servers.

use std::io;
use std::path::Path;
use std::sync::Arc;

use rustls::pki_types::ServerName;
use rustls::sign::SingleCertAndKey;
use rustls::{CertificateError, ClientConfig, RootCertStore};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use crate::SettingsError;
use crate::credentials::{Identity, Trust};
use crate::provider::PROVIDER;

/// The client's side of TLS 1.2 or 1.3. The server's certificate and name are always verified.
#[derive(Clone)]
pub struct ServiceTls {
    connector: TlsConnector,
    ca_setting: &'static str,
}

impl ServiceTls {
    /// Trusts the CAs in `ca`, or else the system's. Shows `cert` to a server that asks for one; its
    /// key may be in the same file.
    pub fn new(
        ca: Option<&Path>,
        cert: Option<&Path>,
        key: Option<&Path>,
    ) -> Result<Self, SettingsError> {
        let mut roots = RootCertStore::empty();
        if let Some(ca) = ca {
            let mut trust = Trust::default();
            trust.load_authorities(ca)?;
            roots.extend(trust.anchors);
        } else {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        let builder = ClientConfig::builder_with_provider(PROVIDER.clone())
            .with_safe_default_protocol_versions()
            .expect("the default provider supports the default versions")
            .with_root_certificates(roots);
        let config = match cert {
            Some(cert) => {
                let own = Identity::load(cert, key.unwrap_or(cert))?.certified;
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(own)))
            }
            None => builder.with_no_client_auth(),
        };
        Ok(Self { connector: Arc::new(config).into(), ca_setting: "`ca`" })
    }

    /// What errors call the setting that names the CAs.
    #[must_use]
    pub fn with_ca_setting(self, ca_setting: &'static str) -> Self {
        Self { ca_setting, ..self }
    }

    /// Shakes hands with the server called `host`, for as long as that takes.
    pub async fn connect(
        &self,
        host: &str,
        stream: TcpStream,
    ) -> io::Result<impl AsyncRead + AsyncWrite + Send + Sync + Unpin + use<>> {
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        self.connector.connect(name, stream).await.map_err(|error| {
            match error.get_ref().and_then(|cause| cause.downcast_ref()) {
                Some(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer)) => {
                    let setting = self.ca_setting;
                    io::Error::other(format!(
                        "its certificate is from an unknown CA; name that with {setting}"
                    ))
                }
                _ => error,
            }
        })
    }
}
