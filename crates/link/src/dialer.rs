//! The end that calls.

use std::sync::Arc;

use crate::explain::Attempt;
use crate::route::{Route, server_name};
use crate::socket;
use crate::watch::{Snapshot, Watch};
use crate::{
    Address, CertificateInfo, InvalidSetting, Link, LinkError, Monitor, Profile, SettingsError,
    TlsSettings,
};

/// Past this many addresses, a dialer forgets their sessions and starts again.
const MAX_ROUTES: usize = 4096;

/// Opens links. Clones share their credentials and, in the modern profile, resume each other's
/// sessions.
#[derive(Debug, Clone)]
pub struct Dialer {
    watch: Arc<Watch>,
}

impl Dialer {
    /// Reads and checks the files that the settings name.
    pub fn new(settings: &TlsSettings) -> Result<Self, SettingsError> {
        if settings.profile == Profile::Legacy && !cfg!(feature = "legacy-tls") {
            return Err(SettingsError::LegacyUnavailable);
        }
        settings.server_name.as_deref().map(server_name).transpose()?;
        Ok(Self { watch: Watch::start(settings)? })
    }

    /// A dialer for `llrp://`. It trusts nobody, so it refuses every `llrps://` peer.
    pub fn plain() -> Self {
        Self { watch: Watch::idle(&TlsSettings::default()) }
    }

    /// Connects, with TLS if the address says so and never otherwise. Looking up the host,
    /// connecting and the handshake have about 5 s each.
    pub async fn dial(&self, address: &Address) -> Result<Link, LinkError> {
        let (stream, peer) = socket::connect(address).await?;
        if !address.is_secure() {
            return Ok(Link::plain(stream, peer));
        }
        let snapshot = self.watch.current();
        let route = route_to(address, &snapshot)?;
        let (socket, opening) = socket::inspect(stream);
        let (outcome, notes) = route.connect(socket).await;
        let attempt = Attempt {
            peer: address.to_string(),
            dialled: Some(snapshot.settings.profile),
            identity: snapshot.identity.clone(),
            notes,
        };
        let (stream, negotiated) =
            outcome.map_err(|error| attempt.failed(&error, opening.bytes()))?;
        let admit = |chain| self.watch.admit(&snapshot, &route.policy, chain);
        Link::secure(stream, peer, attempt, negotiated, admit)
    }

    /// Fetches a peer's certificate without trusting it, for an operator to compare and pin.
    ///
    /// The handshake is broken off as soon as the certificate has arrived, so the peer sees no
    /// certificate of ours, and has proved nothing.
    pub async fn fetch_certificate(&self, address: &Address) -> Result<CertificateInfo, LinkError> {
        let no_certificate =
            || SettingsError::from(InvalidSetting::PlainAddress(address.clone())).into();
        if !address.is_secure() {
            return Err(no_certificate());
        }
        let TlsSettings { profile, server_name, .. } = (*self.watch.settings).clone();
        let watch = Watch::idle(&TlsSettings { profile, server_name, ..TlsSettings::default() });
        let error = Self { watch }.dial(address).await.err().ok_or_else(no_certificate)?;
        error.peer_certificate().cloned().ok_or(error)
    }

    /// Follows the warnings for the operator: a changed file that could not be taken up, or this
    /// end's or a CA's certificate near its end.
    pub fn monitor(&self) -> Monitor {
        Monitor::of(&self.watch)
    }
}

fn route_to(address: &Address, snapshot: &Snapshot) -> Result<Arc<Route>, SettingsError> {
    let mut routes = snapshot.routes.lock();
    if let Some(route) = routes.get(address) {
        return Ok(route.clone());
    }
    let Snapshot { settings, trust, identity, .. } = snapshot;
    let route = Arc::new(Route::new(address, settings, trust, identity.as_deref())?);
    if routes.len() == MAX_ROUTES {
        routes.clear();
    }
    routes.insert(address.clone(), route.clone());
    Ok(route)
}
