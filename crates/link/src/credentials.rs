//! The contents of an end's files, parsed once.

use std::path::Path;
use std::sync::Arc;

use rustls::pki_types::{CertificateDer, PrivateKeyDer, TrustAnchor};
use rustls::sign::CertifiedKey;
use zeroize::Zeroizing;

use crate::provider::PROVIDER;
use crate::revocation::Revocations;
use crate::x509;
use crate::{CertificateInfo, KnownReaders, SettingsError, files};

/// A certificate and its key.
pub struct Identity {
    pub info: CertificateInfo,
    /// Its chain, itself first.
    pub certified: Arc<CertifiedKey>,
    pub key: Zeroizing<PrivateKeyDer<'static>>,
}

impl Identity {
    /// Reads both, which may be in one file, and checks that they belong together.
    pub fn load(cert: &Path, key_path: &Path) -> Result<Self, SettingsError> {
        let key = files::private_key(key_path)?;
        let mut chain = files::certificates(cert)?;
        let signer = PROVIDER.key_provider.load_private_key(key.clone_key()).map_err(|_| {
            let problem = "holds a key that is damaged or not supported; use P-256, P-384, P-521, \
                           Ed25519, or RSA of at least 2048 bits";
            SettingsError::content(key_path, problem)
        })?;
        // Looking for the key's certificate also mends a chain that was saved root first.
        let public = signer.public_key();
        let own = |der: &CertificateDer<'_>| {
            x509::parse(der)
                .is_some_and(|parsed| Some(parsed.public_key().raw) == public.as_deref())
        };
        let mismatch = || SettingsError::KeyMismatch { cert: cert.into(), key: key_path.into() };
        let place = chain.iter().position(own).ok_or_else(mismatch)?;
        chain[..=place].reverse();
        let info = CertificateInfo::parse(&chain[0]).ok_or_else(mismatch)?;
        Ok(Self { info, certified: Arc::new(CertifiedKey::new(chain, signer)), key })
    }
}

impl PartialEq for Identity {
    fn eq(&self, other: &Self) -> bool {
        self.certified.cert == other.certified.cert && self.key == other.key
    }
}

/// Whom this end believes.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Trust {
    pub(crate) authorities: Vec<CertificateDer<'static>>,
    pub(crate) anchors: Vec<TrustAnchor<'static>>,
    pub(crate) subjects: Vec<String>,
    pub(crate) revocations: Revocations,
    pub(crate) known: KnownReaders,
}

impl Trust {
    /// Replaces the CAs, or changes nothing.
    pub(crate) fn load_authorities(&mut self, path: &Path) -> Result<(), SettingsError> {
        let authorities = files::certificates(path)?;
        let anchors = authorities.iter().enumerate().map(|(index, der)| {
            webpki::anchor_from_trusted_cert(der).map(|anchor| anchor.to_owned()).map_err(|error| {
                let problem =
                    format!("is unusable: certificate {} is malformed ({error})", index + 1);
                SettingsError::content(path, problem)
            })
        });
        self.anchors = anchors.collect::<Result<_, _>>()?;
        let described = authorities.iter().filter_map(|der| CertificateInfo::parse(der));
        self.subjects = described.map(|authority| authority.subject).collect();
        self.authorities = authorities;
        Ok(())
    }
}
