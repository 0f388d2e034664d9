//! rustls, with the provider and the certificates that tagvouch's own links use.

use std::ops::DerefMut;
use std::sync::Arc;

use rustls::client::Resumption;
use rustls::crypto::aws_lc_rs::{self, kx_group};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{
    ClientConfig, ClientConnection, ConnectionCommon, HandshakeKind, ProtocolVersion,
    RootCertStore, ServerConfig, ServerConnection, SideData, StreamOwned, version,
};
use tagvouch_link::{KeyType, Role};
use tagvouch_site::{Authority, Request};

use super::{ANONYMOUS, CLIENT, Channel, End, READER, Stack};
use crate::Failure;
use crate::tls_study::rows::{Handshake, Key};
use crate::tls_study::wire::Wire;

struct Rustls(Arc<ClientConfig>, Arc<ServerConfig>);

pub(super) fn prepare(handshake: Handshake, key: Key) -> Result<Arc<dyn Stack>, Failure> {
    let key_type =
        if let Key::Rsa(bits) = key { KeyType::Rsa(bits as usize) } else { KeyType::P256 };
    let folder = tempfile::tempdir()?;
    let authority = Authority::create_with(folder.path(), key_type)?;
    let issue = |role, name| -> Result<_, Failure> {
        let (mut request, file) = (Request::new(role, name), folder.path().join(name));
        request.key_type = key_type;
        authority.issue(&request)?.save(&file, &file)?;
        Ok((vec![CertificateDer::from_pem_file(&file)?], PrivateKeyDer::from_pem_file(&file)?))
    };
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(authority.ca_path())?)?;

    let mut provider = aws_lc_rs::default_provider();
    if matches!(handshake, Handshake::Classical | Handshake::Tls12) {
        provider.kx_groups = vec![kx_group::X25519, kx_group::SECP256R1];
    }
    let provider = Arc::new(provider);
    let version = if handshake == Handshake::Tls12 { &version::TLS12 } else { &version::TLS13 };
    let (chain, key) = issue(Role::Client, CLIENT)?;
    let mut client = ClientConfig::builder_with_provider(provider.clone())
        .with_protocol_versions(&[version])?
        .with_root_certificates(roots.clone())
        .with_client_auth_cert(chain, key)?;
    if handshake != Handshake::Resumed {
        client.resumption = Resumption::disabled();
    }
    let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
    let (chain, key) = issue(Role::Reader, READER)?;
    let server = ServerConfig::builder_with_provider(provider)
        .with_protocol_versions(&[version])?
        .with_client_cert_verifier(verifier.build()?)
        .with_single_cert(chain, key)?;
    Ok(Arc::new(Rustls(client.into(), server.into())))
}

impl Stack for Rustls {
    fn handshake(&self, end: End, wire: Wire) -> Result<Box<dyn Channel>, Failure> {
        match end {
            End::Client => finish(ClientConnection::new(self.0.clone(), READER.try_into()?)?, wire),
            End::Reader => finish(ServerConnection::new(self.1.clone())?, wire),
        }
    }
}

fn finish<C, S>(mut connection: C, mut wire: Wire) -> Result<Box<dyn Channel>, Failure>
where
    C: DerefMut<Target = ConnectionCommon<S>> + 'static,
    S: SideData + 'static,
{
    while connection.is_handshaking() || connection.wants_write() {
        connection.complete_io(&mut wire)?;
    }
    Ok(Box::new(StreamOwned::new(connection, wire)))
}

impl<C: DerefMut<Target = ConnectionCommon<S>>, S: SideData> Channel for StreamOwned<C, Wire> {
    fn negotiated(&self) -> Result<String, Failure> {
        let state = &self.conn;
        state.peer_certificates().ok_or(ANONYMOUS)?;
        let minor = if state.protocol_version() == Some(ProtocolVersion::TLSv1_3) { 3 } else { 2 };
        let suite = state.negotiated_cipher_suite().and_then(|suite| suite.suite().as_str());
        let suite = suite.ok_or("no suite")?.replace("TLS13_", "TLS_");
        let group = state.negotiated_key_exchange_group().ok_or("no key exchange")?.name();
        let resumed = state.handshake_kind() == Some(HandshakeKind::Resumed);
        Ok(format!("TLS 1.{minor} {suite} {group:?}{}", if resumed { " resumed" } else { "" }))
    }
}
