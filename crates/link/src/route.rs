//! The TLS configuration for one dialled address.

use std::io;
use std::sync::Arc;

use rustls::pki_types::ServerName;

use crate::credentials::{Identity, Trust};
use crate::handshake::{Negotiated, Notes};
use crate::policy::Policy;
use crate::socket::{Socket, Stream};
use crate::{Address, InvalidSetting, Profile, SettingsError, TlsSettings, modern};

/// Each address has its own sessions, since readers behind one host name
/// may have different pins.
pub(crate) struct Route {
    name: ServerName<'static>,
    pub(crate) policy: Arc<Policy>,
    connector: Connector,
}

enum Connector {
    Modern(modern::Connector),
    #[cfg(feature = "legacy-tls")]
    Legacy(openssl::ssl::SslContext),
}

impl Route {
    pub(crate) fn new(
        address: &Address,
        settings: &Arc<TlsSettings>,
        trust: &Arc<Trust>,
        identity: Option<&Identity>,
    ) -> Result<Self, SettingsError> {
        let name = server_name(settings.server_name.as_deref().unwrap_or(address.name()))?;
        let policy = Arc::new(Policy::new(settings, trust, Some((address, name.clone()))));
        let connector = match settings.profile {
            Profile::Modern => Connector::Modern(modern::Connector::new(policy.clone(), identity)),
            #[cfg(feature = "legacy-tls")]
            Profile::Legacy => {
                Connector::Legacy(crate::legacy::context(policy.clone(), trust, identity)?)
            }
            #[cfg(not(feature = "legacy-tls"))]
            Profile::Legacy => return Err(SettingsError::LegacyUnavailable),
        };
        Ok(Self { name, policy, connector })
    }

    pub(crate) async fn connect(
        &self,
        socket: Socket,
    ) -> (io::Result<(Box<dyn Stream>, Negotiated)>, Notes) {
        match &self.connector {
            Connector::Modern(connector) => connector.connect(&self.name, socket).await,
            #[cfg(feature = "legacy-tls")]
            Connector::Legacy(context) => crate::legacy::connect(context, &self.name, socket).await,
        }
    }
}

pub(crate) fn server_name(text: &str) -> Result<ServerName<'static>, InvalidSetting> {
    ServerName::try_from(text.trim().to_owned())
        .map_err(|_| InvalidSetting::ServerName(text.into()))
}
