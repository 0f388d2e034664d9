//! The modern profile: rustls, with [`Policy`] as its verifier.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{ResolvesClientCert, Resumption};
use rustls::crypto::verify_tls13_signature_with_raw_key;
use rustls::pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use rustls::server::ServerSessionMemoryCache;
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    CertificateError, ClientConfig, CommonState, DigitallySignedStruct, DistinguishedName, Error,
    HandshakeKind, OtherError, ProtocolVersion, ServerConfig, SignatureScheme,
};
use tokio_rustls::TlsConnector;

use crate::credentials::Identity;
use crate::handshake::{Negotiated, Notes, note, observe};
use crate::policy::{self, Policy};
use crate::provider::PROVIDER;
use crate::socket::{Socket, Stream, linger};
use crate::x509;
use crate::{CertificateInfo, LinkErrorKind as Kind};

/// Sessions that a listener remembers: one for each peer.
const SERVER_SESSIONS: usize = 4096;
/// rustls counts eight tickets a server, and its cache needs room for more than one server.
const CLIENT_SESSIONS: usize = 32;

/// Dials one address, and keeps its sessions.
pub(crate) struct Connector {
    connector: TlsConnector,
    /// Whether the last full handshake was mutual, which a resumed one inherits.
    mutual: AtomicBool,
}

impl Connector {
    pub(crate) fn new(policy: Arc<Policy>, identity: Option<&Identity>) -> Self {
        let presenter = Presenter(identity.map(|own| own.certified.clone()));
        let mut config = ClientConfig::builder_with_provider(PROVIDER.clone())
            .with_safe_default_protocol_versions()
            .expect("the default provider supports the default versions")
            .dangerous()
            .with_custom_certificate_verifier(policy)
            .with_client_cert_resolver(Arc::new(presenter));
        config.resumption = Resumption::in_memory_sessions(CLIENT_SESSIONS);
        Self { connector: Arc::new(config).into(), mutual: AtomicBool::new(false) }
    }

    pub(crate) async fn connect(
        &self,
        name: &ServerName<'static>,
        socket: Socket,
    ) -> (io::Result<(Box<dyn Stream>, Negotiated)>, Notes) {
        let started = Instant::now();
        let (outcome, mut notes) =
            observe(self.connector.connect(name.clone(), socket).into_fallible()).await;
        let stream = match outcome {
            Ok(stream) => stream,
            Err((error, socket)) => {
                if let Some(mut socket) = socket.filter(|_| notes.refusal.is_some()) {
                    linger(&mut socket).await;
                }
                return (Err(error), notes);
            }
        };
        let mut negotiated = negotiated(stream.get_ref().1, &mut notes, started.elapsed());
        negotiated.mutual =
            if negotiated.resumed { self.mutual.load(Ordering::Relaxed) } else { notes.presented };
        self.mutual.store(negotiated.mutual, Ordering::Relaxed);
        (Ok((Box::new(stream), negotiated)), notes)
    }
}

pub(crate) fn server_config(policy: Arc<Policy>, identity: &Identity) -> Arc<ServerConfig> {
    let mut config = ServerConfig::builder_with_provider(PROVIDER.clone())
        .with_safe_default_protocol_versions()
        .expect("the default provider supports the default versions")
        .with_client_cert_verifier(policy)
        .with_cert_resolver(Arc::new(SingleCertAndKey::from(identity.certified.clone())));
    config.session_storage = ServerSessionMemoryCache::new(SERVER_SESSIONS);
    // A peer holds one link at a time, and each resumption brings it a new ticket.
    config.send_tls13_tickets = 1;
    Arc::new(config)
}

/// Takes the leaf from the notes if a full handshake has parsed it already.
pub(crate) fn negotiated(
    state: &CommonState,
    notes: &mut Notes,
    handshake: Duration,
) -> Negotiated {
    let modern = state.protocol_version() == Some(ProtocolVersion::TLSv1_3);
    let suite = state.negotiated_cipher_suite().and_then(|suite| suite.suite().as_str());
    let group = state.negotiated_key_exchange_group().and_then(|group| group.name().as_str());
    let mut chain = Vec::from_iter(notes.leaf.take());
    let rest = state.peer_certificates().unwrap_or_default().iter().skip(chain.len());
    chain.extend(rest.map_while(|der| CertificateInfo::parse(der)));
    Negotiated {
        version: if modern { "TLS 1.3" } else { "TLS 1.2" }.into(),
        // rustls departs from IANA's names only in this prefix.
        suite: suite.unwrap_or("unknown").replace("TLS13_", "TLS_"),
        key_exchange: group.unwrap_or("none").into(),
        chain,
        mutual: true,
        resumed: state.handshake_kind() == Some(HandshakeKind::Resumed),
        handshake,
    }
}

/// Presents this end's certificate, and notes that the server asked for it.
#[derive(Debug)]
struct Presenter(Option<Arc<CertifiedKey>>);

impl ResolvesClientCert for Presenter {
    fn resolve(&self, _: &[&[u8]], schemes: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        let usable = self.0.clone().filter(|own| own.key.choose_scheme(schemes).is_some());
        note(|notes| {
            notes.asked = true;
            notes.presented = usable.is_some();
        });
        usable
    }

    fn has_certs(&self) -> bool {
        self.0.is_some()
    }
}

impl Policy {
    /// rustls picks the alert from the error, and the alert is all that the peer learns.
    fn verify(&self, leaf: &CertificateDer<'_>, rest: &[CertificateDer<'_>]) -> Result<(), Error> {
        let checked = policy::describe(leaf).and_then(|peer| {
            let checked = self.check(leaf, rest, &peer);
            note(|notes| notes.leaf = Some(peer));
            checked
        });
        let Err(refusal) = checked else { return Ok(()) };
        let error = match refusal.kind {
            Kind::UnknownCa => CertificateError::UnknownIssuer,
            Kind::Expired => CertificateError::Expired,
            Kind::NotYetValid => CertificateError::NotValidYet,
            Kind::WrongName => CertificateError::NotValidForName,
            Kind::WrongRole => CertificateError::InvalidPurpose,
            Kind::NotAllowed => CertificateError::ApplicationVerificationFailure,
            Kind::Revoked => CertificateError::Revoked,
            _ => CertificateError::Other(OtherError(Arc::new(io::Error::other("refused")))),
        };
        note(|notes| notes.refusal = Some(refusal));
        Err(error.into())
    }
}

/// The key alone. rustls's own signature checks parse the whole certificate, and so would fail
/// on a pinned one of version 1.
fn public_key(certificate: &CertificateDer<'_>) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
    if let Ok(parsed) = webpki::EndEntityCert::try_from(certificate) {
        return Ok(parsed.subject_public_key_info());
    }
    let parsed = x509::parse(certificate).ok_or(CertificateError::BadEncoding)?;
    Ok(parsed.public_key().raw.to_vec().into())
}

fn verify_tls12(
    message: &[u8],
    key: &SubjectPublicKeyInfoDer<'_>,
    signed: &DigitallySignedStruct,
) -> Result<HandshakeSignatureValid, Error> {
    let key =
        webpki::RawPublicKeyEntity::try_from(key).map_err(|_| CertificateError::BadEncoding)?;
    // In TLS 1.2 a scheme does not fix the curve, so it may stand for several algorithms.
    let mapping = PROVIDER.signature_verification_algorithms.mapping.iter();
    let mut algorithms = mapping.filter(|entry| entry.0 == signed.scheme).flat_map(|entry| entry.1);
    if algorithms.any(|each| key.verify_signature(*each, message, signed.signature()).is_ok()) {
        Ok(HandshakeSignatureValid::assertion())
    } else {
        Err(CertificateError::BadSignature.into())
    }
}

/// The methods that rustls's two verifier traits have in common.
macro_rules! signature_checks {
    () => {
        fn verify_tls12_signature(
            &self,
            message: &[u8],
            certificate: &CertificateDer<'_>,
            signed: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            verify_tls12(message, &public_key(certificate)?, signed)
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            certificate: &CertificateDer<'_>,
            signed: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            let algorithms = &PROVIDER.signature_verification_algorithms;
            let key = public_key(certificate)?;
            verify_tls13_signature_with_raw_key(message, &key, signed, algorithms)
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            PROVIDER.signature_verification_algorithms.supported_schemes()
        }
    };
}

impl ServerCertVerifier for Policy {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.verify(leaf, intermediates).map(|()| ServerCertVerified::assertion())
    }

    signature_checks!();
}

impl ClientCertVerifier for Policy {
    /// With hints, Java withholds a certificate from another CA, and the operator would be told
    /// "no certificate" in place of the real cause.
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        self.verify(leaf, intermediates).map(|()| ClientCertVerified::assertion())
    }

    signature_checks!();
}
