//! mbedTLS, for static ECDH alone and its control row.

use std::ffi::c_int;
use std::sync::Arc;

use mbedtls::alloc::List;
use mbedtls::pk::{EcGroupId, Pk};
use mbedtls::rng::{CtrDrbg, OsEntropy};
use mbedtls::ssl::config::{AuthMode, Endpoint, Preset, Transport, UseSessionTickets};
use mbedtls::ssl::{Config, Context, Version};
use mbedtls::x509::{Certificate, VerifyError};
use openssl::x509::X509;

use super::certificates::Keys;
use super::{ANONYMOUS, Channel, End, READER, Stack};
use crate::Failure;
use crate::tls_study::rows::{Key, Old};
use crate::tls_study::wire::Wire;

/// All that is ever asked of this library, by IANA's numbers.
const SUITES: [(u16, &str); 3] = [
    (0xC004, "TLS_ECDH_ECDSA_WITH_AES_128_CBC_SHA"),
    (0xC005, "TLS_ECDH_ECDSA_WITH_AES_256_CBC_SHA"),
    (0xC00A, "TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA"),
];

/// In the order of [`End`].
struct MbedTls([Arc<Config>; 2]);

pub(super) fn prepare(old: Old, keys: &mut Keys) -> Result<Arc<dyn Stack>, Failure> {
    let wanted = format!("TLS_{}_WITH_AES_{}_CBC_SHA", old.exchange, old.aes);
    let (suite, _) = SUITES.into_iter().find(|(_, name)| *name == wanted).ok_or(wanted)?;
    let curve = if old.key == Key::Ec(224) { EcGroupId::SecP224R1 } else { EcGroupId::SecP256R1 };
    let certificates = keys.certify(old)?;
    let configure = |end: End, endpoint| -> Result<_, Failure> {
        let (certificate, key) = &certificates.ends[end as usize];
        let mut config = Config::new(endpoint, Transport::Stream, Preset::Default);
        config.set_rng(Arc::new(CtrDrbg::new(Arc::new(OsEntropy::new()), None)?));
        config.set_min_version(Version::Tls1_0)?;
        config.set_max_version(Version::Tls1_0)?;
        config.set_ciphersuites(Arc::new(vec![c_int::from(suite), 0]));
        config.set_curves(Arc::new(vec![curve.into(), EcGroupId::None.into()]));
        config.set_session_tickets(UseSessionTickets::Disabled);
        config.set_authmode(AuthMode::Required);
        config.set_ca_list(list(&certificates.authority)?, None);
        // The signatures are still verified; only the objection to SHA-1 as such is dropped.
        config.set_verify_callback(|_: &Certificate, _, faults: &mut VerifyError| {
            faults.remove(VerifyError::CERT_BAD_MD);
            Ok(())
        });
        let key = Pk::from_private_key(&key.private_key_to_der()?, None)?;
        config.push_cert(list(certificate)?, Arc::new(key))?;
        Ok(Arc::new(config))
    };
    Ok(Arc::new(MbedTls([
        configure(End::Client, Endpoint::Client)?,
        configure(End::Reader, Endpoint::Server)?,
    ])))
}

fn list(certificate: &X509) -> Result<Arc<List<Certificate>>, Failure> {
    let mut list = List::<Certificate>::new();
    list.push(Certificate::from_der(&certificate.to_der()?)?);
    Ok(Arc::new(list))
}

impl Stack for MbedTls {
    fn handshake(&self, end: End, wire: Wire) -> Result<Box<dyn Channel>, Failure> {
        let mut context = Context::new(self.0[end as usize].clone());
        context.establish(wire, matches!(end, End::Client).then_some(READER))?;
        Ok(Box::new(context))
    }
}

impl Channel for Context<Wire> {
    fn negotiated(&self) -> Result<String, Failure> {
        self.peer_cert()?.ok_or(ANONYMOUS)?;
        let number = self.ciphersuite()?;
        let (_, suite) =
            SUITES.into_iter().find(|suite| suite.0 == number).ok_or("another suite")?;
        // TLS 1.0 is 3.1 on the wire.
        Ok(format!("TLS 1.{} {suite}", self.minor_version() - 1))
    }
}
