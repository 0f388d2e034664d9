//! A certificate on its way to its holder.

use std::path::Path;

use p12_keystore::{
    Certificate, EncryptionAlgorithm, KeyStore, KeyStoreEntry, MacAlgorithm, PrivateKey,
    PrivateKeyChain,
};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tagvouch_link::files::{Staged, to_pem};
use tagvouch_link::{CertificateInfo, Profile};
use tagvouch_text::draft::{Readers, together};
use zeroize::Zeroizing;

use super::AuthorityError;

/// A certificate, with its private key unless that stayed with the holder.
#[derive(Debug)]
pub struct Issued {
    pub(super) info: CertificateInfo,
    pub(super) der: CertificateDer<'static>,
    pub(super) key: Option<Zeroizing<PrivateKeyDer<'static>>>,
    pub(super) authority: CertificateDer<'static>,
}

impl Issued {
    pub fn info(&self) -> &CertificateInfo {
        &self.info
    }

    pub fn certificate_pem(&self) -> String {
        to_pem("CERTIFICATE", &self.der)
    }

    /// Writes the certificate and its key (mode 0600) as PEM, making folders as needed. Given one
    /// path twice, it writes both there. It never overwrites a file.
    pub fn save(&self, cert: &Path, key: &Path) -> Result<(), AuthorityError> {
        refuse_existing(&[cert, key])?;
        let staged = self.stage(cert, key)?;
        Ok(together(|| staged.into_iter().try_for_each(Staged::create))?)
    }

    /// As [`save`](Self::save), but in place of any earlier files. A running end keeps its old
    /// pair until both are there.
    pub fn replace(&self, cert: &Path, key: &Path) -> Result<(), AuthorityError> {
        let staged = self.stage(cert, key)?;
        Ok(together(|| staged.into_iter().try_for_each(Staged::replace))?)
    }

    /// Writes the certificate alone as PEM. It never overwrites a file.
    pub fn save_certificate(&self, path: &Path) -> Result<(), AuthorityError> {
        refuse_existing(&[path])?;
        Ok(self.stage_certificate(path)?.create()?)
    }

    /// Writes the key, the certificate and the CA's certificate as PKCS#12 (`.p12` or `.pfx`),
    /// with mode 0600. It never overwrites a file.
    ///
    /// [`Profile::Modern`] protects it with AES-256 and SHA-256. [`Profile::Legacy`], which needs
    /// no feature here, uses the 3DES and SHA-1 that old firmware and old Java expect.
    pub fn save_pkcs12(
        &self,
        path: &Path,
        password: &str,
        profile: Profile,
    ) -> Result<(), AuthorityError> {
        Self::check_password(password)?;
        refuse_existing(&[path])?;
        let key = self.key.as_ref().ok_or(AuthorityError::NoKey)?;
        let (cipher, mac) = if profile == Profile::Legacy {
            (EncryptionAlgorithm::PbeWithShaAnd3KeyTripleDesCbc, MacAlgorithm::HmacSha1)
        } else {
            (EncryptionAlgorithm::PbeWithHmacSha256AndAes256, MacAlgorithm::HmacSha256)
        };
        let key = PrivateKey::from_der(key.secret_der()).map_err(|_| {
            AuthorityError::crypto("its key is not PKCS#8; convert it with `openssl pkey`")
        })?;
        let pack = || {
            let chain =
                [Certificate::from_der(&self.der)?, Certificate::from_der(&self.authority)?];
            let entry = PrivateKeyChain::new(self.info.serial.as_str(), key, chain);
            // An alias is a BMPString, which holds no character past U+FFFF.
            let alias = self.info.name.replace(|c| c > '\u{FFFF}', "_");
            let mut store = KeyStore::new();
            store.add_entry(&alias, KeyStoreEntry::PrivateKeyChain(entry));
            store.writer(password).encryption_algorithm(cipher).mac_algorithm(mac).write()
        };
        Ok(Staged::new(path, &pack().map_err(AuthorityError::crypto)?, Readers::Owner)?.create()?)
    }

    /// Whether [`save_pkcs12`](Self::save_pkcs12) would take this password, to ask before issuing.
    pub fn check_password(password: &str) -> Result<(), AuthorityError> {
        let printable = password.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        if printable && !password.is_empty() { Ok(()) } else { Err(AuthorityError::Password) }
    }

    pub(super) fn stage_certificate<'a>(
        &self,
        path: &'a Path,
    ) -> Result<Staged<'a>, AuthorityError> {
        Ok(Staged::new(path, self.certificate_pem().as_bytes(), Readers::Everyone)?)
    }

    fn stage<'a>(
        &self,
        cert: &'a Path,
        key_path: &'a Path,
    ) -> Result<Vec<Staged<'a>>, AuthorityError> {
        let key = self.key.as_ref().ok_or(AuthorityError::NoKey)?;
        let label = match **key {
            PrivateKeyDer::Pkcs1(_) => "RSA PRIVATE KEY",
            PrivateKeyDer::Sec1(_) => "EC PRIVATE KEY",
            _ => "PRIVATE KEY",
        };
        let key = Zeroizing::new(to_pem(label, key.secret_der()));
        if std::path::absolute(cert).ok() == std::path::absolute(key_path).ok() {
            let both = Zeroizing::new([self.certificate_pem().as_str(), &key].concat());
            return Ok(vec![Staged::new(cert, both.as_bytes(), Readers::Owner)?]);
        }
        Ok(vec![
            Staged::new(key_path, key.as_bytes(), Readers::Owner)?,
            self.stage_certificate(cert)?,
        ])
    }
}

pub(super) fn refuse_existing(paths: &[&Path]) -> Result<(), AuthorityError> {
    match paths.iter().find(|path| path.exists()) {
        Some(path) => Err(AuthorityError::Exists(path.into())),
        None => Ok(()),
    }
}
