//! The legacy profile: the system's OpenSSL 3, for readers that rustls cannot talk to.

use std::ffi::{c_int, c_void};
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Instant;

use openssl::nid::Nid;
use openssl::pkey::{Id, PKey};
use openssl::ssl::{
    self, Ssl, SslContext, SslContextBuilder, SslMethod, SslMode, SslOptions, SslRef,
    SslVerifyMode, SslVersion,
};
use openssl::x509::verify::X509VerifyFlags;
use openssl::x509::{X509, X509Ref, X509StoreContextRef, X509VerifyResult};
use rustls::pki_types::ServerName;
use tokio_openssl::SslStream;

use crate::credentials::{Identity, Trust};
use crate::handshake::{Negotiated, Notes, note, observe};
use crate::policy::{self, Policy, Refusal};
use crate::socket::{Socket, Stream, linger};
use crate::{CertificateInfo, KeyType, LinkErrorKind as Kind, SettingsError};

/// Strongest first. This list takes the place of the system's, so it must not bring back
/// finite-field Diffie-Hellman or DSA where the system has them off.
const SUITES: &str = "ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES:kRSA+AESGCM:kRSA+AES:\
                      !kDHE:!aDSS:!aNULL:!PSK:!AESCCM";
/// `SSL_OP_LEGACY_SERVER_CONNECT`: servers older than RFC 5746. Renegotiation itself stays off.
const LEGACY_SERVER_CONNECT: SslOptions = SslOptions::from_bits_retain(4);

// From <openssl/x509_vfy.h>.
const UNABLE_TO_GET_ISSUER: c_int = 2;
const BAD_SIGNATURE: c_int = 7;
const NOT_YET_VALID: c_int = 9;
const EXPIRED: c_int = 10;
const SELF_SIGNED: c_int = 18;
const NO_LOCAL_ISSUER: c_int = 20;
const UNVERIFIABLE_LEAF: c_int = 21;
const REVOKED: c_int = 23;
const INVALID_PURPOSE: c_int = 26;
const APPLICATION: c_int = 50;
const HOSTNAME_MISMATCH: c_int = 62;

// From <openssl/err.h>, <openssl/sslerr.h> and <openssl/ssl.h>.
const SSL_LIBRARY: c_int = 20;
const BAD_HANDSHAKE_SIGNATURE: c_int = 123;
const NO_CIPHERS_AVAILABLE: c_int = 181;
const NO_PROTOCOLS_AVAILABLE: c_int = 191;
const UNSUPPORTED_PROTOCOL: c_int = 258;
const UNEXPECTED_EOF: c_int = 294;
const ALERT_OFFSET: c_int = 1000;

pub(crate) fn context(
    policy: Arc<Policy>,
    trust: &Trust,
    identity: Option<&Identity>,
) -> Result<SslContext, SettingsError> {
    // Not `SslConnector`, which would trust the system's CAs.
    let mut builder = SslContext::builder(SslMethod::tls_client())?;
    // For this context alone: SHA-1, TLS 1.0 and RSA-1024 need level 0.
    builder.set_security_level(0);
    builder.set_min_proto_version(Some(SslVersion::TLS1))?;
    builder.set_cipher_list(SUITES)?;
    builder.set_options(
        LEGACY_SERVER_CONNECT | SslOptions::NO_RENEGOTIATION | SslOptions::IGNORE_UNEXPECTED_EOF,
    );
    builder.set_mode(SslMode::ACCEPT_MOVING_WRITE_BUFFER | SslMode::ENABLE_PARTIAL_WRITE);
    // As in the modern profile, an intermediate in the CA file is trusted by itself.
    builder.verify_param_mut().set_flags(X509VerifyFlags::PARTIAL_CHAIN)?;
    for authority in &trust.authorities {
        builder.cert_store_mut().add_cert(X509::from_der(authority)?)?;
    }
    if let Some(identity) = identity {
        let mut chain = identity.certified.cert.iter().map(|der| X509::from_der(der));
        chain.next().map_or(Ok(()), |own| builder.set_certificate(&*own?))?;
        chain.try_for_each(|member| builder.add_extra_chain_cert(member?))?;
        builder.set_private_key(&*PKey::private_key_from_der(identity.key.secret_der())?)?;
    }
    note_certificate_requests(&mut builder);
    builder.set_verify_callback(SslVerifyMode::PEER, move |sound, store| {
        verify(&policy, sound, store)
    });
    Ok(builder.build())
}

pub(crate) async fn connect(
    context: &SslContext,
    name: &ServerName<'_>,
    socket: Socket,
) -> (io::Result<(Box<dyn Stream>, Negotiated)>, Notes) {
    let started = Instant::now();
    let prepared = Ssl::new(context).and_then(|mut ssl| {
        if let ServerName::DnsName(name) = name {
            ssl.set_hostname(name.as_ref())?;
        }
        SslStream::new(ssl, socket)
    });
    let mut stream = match prepared {
        Ok(stream) => stream,
        Err(cause) => return (Err(cause.into()), Notes::default()),
    };
    let handshake = async {
        let done = Pin::new(&mut stream).connect().await;
        done.map_err(|error| (error.into_io_error().unwrap_or_else(io::Error::other), ()))
    };
    let (outcome, mut notes) = observe(handshake).await;
    notes.presented = notes.asked && stream.ssl().certificate().is_some();
    if let Err((error, _)) = outcome {
        if notes.refusal.is_some() {
            linger(stream.get_mut()).await;
        }
        return (Err(error), notes);
    }
    let ssl = stream.ssl();
    let chain = ssl.peer_cert_chain().into_iter().flatten();
    let suite = ssl.current_cipher().and_then(|suite| suite.standard_name());
    let negotiated = Negotiated {
        version: ssl.version_str().replace("TLSv1.", "TLS 1.").replace("TLSv1", "TLS 1.0"),
        suite: suite.unwrap_or("unknown").into(),
        key_exchange: key_exchange(ssl).into(),
        chain: chain.map_while(|member| Some(describe(member).ok()?.1)).collect(),
        mutual: notes.presented,
        resumed: false,
        handshake: started.elapsed(),
    };
    (Ok((Box::new(stream), negotiated)), notes)
}

/// Named as in the modern profile.
fn key_exchange(ssl: &SslRef) -> &'static str {
    match ssl.peer_tmp_key().map(|key| (key.id(), key.bits())) {
        Err(_) => "RSA",
        Ok((Id::X25519, _)) => "X25519",
        Ok((Id::X448, _)) => "X448",
        Ok((Id::EC, 256)) => "secp256r1",
        Ok((Id::EC, 384)) => "secp384r1",
        Ok((Id::EC, 521)) => "secp521r1",
        Ok(_) => "unknown",
    }
}

/// OpenSSL calls this for each fault that it finds, and for each sound certificate, the leaf last.
fn verify(policy: &Policy, sound: bool, store: &mut X509StoreContextRef) -> bool {
    let leaf = store.chain().and_then(|chain| chain.get(0));
    let (der, peer) = match leaf.ok_or_else(Refusal::anonymous).and_then(describe) {
        Ok(described) => described,
        Err(refusal) => return refuse(store, refusal, None),
    };
    match check(policy, sound, store, &der, &peer) {
        Ok(()) => true,
        Err(refusal) => refuse(store, refusal, Some(peer)),
    }
}

fn check(
    policy: &Policy,
    sound: bool,
    store: &X509StoreContextRef,
    der: &[u8],
    peer: &CertificateInfo,
) -> Result<(), Refusal> {
    if matches!(peer.key_type, KeyType::Rsa(..1024)) {
        return Err(policy::unusable(peer, &format!("has a breakable {} key", peer.key_type)));
    }
    if !policy.needs_chain(der) {
        return policy.check_leaf(der, peer);
    }
    let current = store.current_cert().ok_or_else(Refusal::anonymous)?;
    let (member_der, member) = describe(current)?;
    if !sound {
        return Err(match store.error().as_raw() {
            UNABLE_TO_GET_ISSUER | BAD_SIGNATURE | SELF_SIGNED..=UNVERIFIABLE_LEAF => {
                policy.unknown_ca(peer)
            }
            INVALID_PURPOSE => policy::wrong_purpose(peer, "serverAuth"),
            _ => policy::check_dates(&member).err().unwrap_or_else(|| {
                policy::unusable(peer, &format!("does not verify ({})", store.error()))
            }),
        });
    }
    // Level 0 would let a chain rest on MD5, under which CA certificates have been forged.
    let algorithm = current.signature_algorithm().object().nid().signature_algorithms();
    let forgeable =
        algorithm.is_some_and(|pair| [Nid::MD2, Nid::MD4, Nid::MD5].contains(&pair.digest));
    if forgeable && policy.needs_chain(&member_der) {
        return Err(policy::unusable(&member, "is signed with MD5").or(policy.pin(peer)));
    }
    match store.error_depth() {
        0 => policy.check_leaf(der, peer),
        _ => policy.check_standing(&member),
    }
}

fn describe(certificate: &X509Ref) -> Result<(Vec<u8>, CertificateInfo), Refusal> {
    let der = certificate.to_der().unwrap_or_default();
    policy::describe(&der).map(|info| (der, info))
}

/// Sets the code from which OpenSSL picks its alert, and returns the callback's "no".
#[expect(unsafe_code, reason = "the openssl crate has no safe way to name a verification error")]
fn refuse(
    store: &mut X509StoreContextRef,
    refusal: Refusal,
    peer: Option<CertificateInfo>,
) -> bool {
    let code = match refusal.kind {
        Kind::UnknownCa => NO_LOCAL_ISSUER,
        Kind::Expired => EXPIRED,
        Kind::NotYetValid => NOT_YET_VALID,
        Kind::WrongName => HOSTNAME_MISMATCH,
        Kind::WrongRole => INVALID_PURPOSE,
        Kind::Revoked => REVOKED,
        _ => APPLICATION,
    };
    // SAFETY: each of these is a code that OpenSSL defines.
    store.set_error(unsafe { X509VerifyResult::from_raw(code) });
    note(|notes| {
        notes.refusal = Some(refusal);
        notes.leaf = peer;
    });
    false
}

#[expect(unsafe_code, reason = "the openssl crate does not wrap SSL_CTX_set_cert_cb")]
fn note_certificate_requests(builder: &mut SslContextBuilder) {
    type Callback = extern "C" fn(*mut c_void, *mut c_void) -> c_int;
    unsafe extern "C" {
        fn SSL_CTX_set_cert_cb(context: *mut c_void, callback: Callback, argument: *mut c_void);
    }
    extern "C" fn asked(_: *mut c_void, _: *mut c_void) -> c_int {
        note(|notes| notes.asked = true);
        1
    }
    // SAFETY: the builder owns a live SSL_CTX, and the callback touches neither of its arguments.
    unsafe { SSL_CTX_set_cert_cb(builder.as_ptr().cast(), asked, std::ptr::null_mut()) }
}

/// An error from OpenSSL, and not from the network, as rustls would give it; or else in its words.
pub(crate) fn fault(error: &io::Error) -> Option<Result<rustls::Error, &'static str>> {
    let stack = error.get_ref()?.downcast_ref::<ssl::Error>()?.ssl_error()?;
    let first = stack.errors().iter().find(|entry| entry.library_code() == SSL_LIBRARY)?;
    Some(match first.reason_code() {
        UNEXPECTED_EOF => return None,
        BAD_HANDSHAKE_SIGNATURE => Ok(rustls::CertificateError::BadSignature.into()),
        NO_CIPHERS_AVAILABLE | NO_PROTOCOLS_AVAILABLE | UNSUPPORTED_PROTOCOL => {
            Ok(rustls::PeerIncompatible::NoCipherSuitesInCommon.into())
        }
        code => match u8::try_from(code - ALERT_OFFSET) {
            Ok(alert) => Ok(rustls::Error::AlertReceived(alert.into())),
            Err(_) => Err(first.reason().unwrap_or("an unknown fault")),
        },
    })
}
