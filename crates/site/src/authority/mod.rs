//! A small certificate authority in a folder.

mod csr;
mod error;
mod issued;
mod ledger;
mod request;
mod status;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use itertools::Itertools;
use rcgen::{
    BasicConstraints, CertificateRevocationListParams, IsCa, Issuer, KeyIdMethod, KeyPair,
    KeyUsagePurpose, RevokedCertParams, SubjectPublicKeyInfo,
};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tagvouch_link::files::{self, Staged};
use tagvouch_link::x509::{self, same_name};
use tagvouch_link::{CertificateInfo, Fingerprint, Identity, KeyType, Revocations, SettingsError};
use tagvouch_text::draft::{Readers, together};
use tagvouch_text::hex;
use x509_parser::prelude::ParsedExtension;
use zeroize::Zeroizing;

pub use csr::SigningRequest;
pub use error::AuthorityError;
pub use issued::Issued;
use ledger::Ledger;
pub use ledger::Record;
pub use request::Request;
pub use status::Status;

const CERTIFICATE: &str = "ca.pem";
const KEY: &str = "ca.key";
const REVOCATIONS: &str = "crl.pem";

/// A certificate authority in a folder. Several processes may use it at once.
///
/// | File | Content |
/// |---|---|
/// | `ca.pem` | Its certificate, for every end to trust |
/// | `ca.key` | Its key, with mode 0600 |
/// | `crl.pem` | Its revocation list |
/// | `issued.toml` | Every certificate that it has issued, up to 16 MiB (over 10,000) |
pub struct Authority {
    folder: PathBuf,
    info: CertificateInfo,
    der: CertificateDer<'static>,
    /// Its key is best kept elsewhere until something must be signed.
    issuer: Option<Issuer<'static, KeyPair>>,
}

impl Authority {
    /// Makes a P-256 authority that lasts 20 years, and its folder if need be. It never
    /// overwrites another.
    pub fn create(folder: &Path) -> Result<Self, AuthorityError> {
        Self::create_with(folder, KeyType::P256)
    }

    /// As [`create`](Self::create), with another kind of key: RSA for readers that know no other.
    pub fn create_with(folder: &Path, key_type: KeyType) -> Result<Self, AuthorityError> {
        let files = [CERTIFICATE, REVOCATIONS, ledger::FILE].map(|name| folder.join(name));
        issued::refuse_existing(&files.each_ref().map(PathBuf::as_path))?;
        let key = request::generate(key_type)?;
        // The suffix tells one site's CA from another's, in messages and in trust stores.
        let name = format!("tagvouch CA {}", hex::encode(&rand::random::<[u8; 4]>()));
        let mut params = request::base(&name, None, 20 * request::YEAR, None)?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let der = CertificateDer::from(params.self_signed(&key).map_err(AuthorityError::crypto)?);
        let own =
            Issued { info: describe(&der)?, authority: der.clone(), der, key: Some(secret(&key)) };
        together(|| {
            own.save(&folder.join(CERTIFICATE), &folder.join(KEY))?;
            let authority = Self::open(folder)?;
            authority.publish(&mut Ledger::lock(folder)?)?;
            Ok(authority)
        })
    }

    /// Opens the authority in a folder. `ca.pem` and `ca.key` may come from another tool.
    pub fn open(folder: &Path) -> Result<Self, AuthorityError> {
        let (path, key) = (folder.join(CERTIFICATE), folder.join(KEY));
        let identity = key.exists().then(|| Identity::load(&path, &key)).transpose()?;
        let der = match &identity {
            Some(identity) => identity.certified.cert[0].clone(),
            None => files::certificates(&path)?.remove(0),
        };
        let Some(info) = CertificateInfo::parse(&der).filter(|info| info.is_ca) else {
            return Err(SettingsError::content(&path, "is not a CA's certificate").into());
        };
        let issuer = |own: Identity| Issuer::from_ca_cert_der(&der, KeyPair::try_from(&*own.key)?);
        let issuer = identity.map(issuer).transpose().map_err(AuthorityError::crypto)?;
        Ok(Self { folder: folder.into(), info, der, issuer })
    }

    fn issuer(&self) -> Result<&Issuer<'static, KeyPair>, SettingsError> {
        let problem = "is missing; put it back to issue, renew or revoke";
        self.issuer.as_ref().ok_or_else(|| SettingsError::content(&self.folder.join(KEY), problem))
    }

    /// What its own certificate says.
    pub fn info(&self) -> &CertificateInfo {
        &self.info
    }

    /// The file for [`TlsSettings::ca`](tagvouch_link::TlsSettings::ca).
    pub fn ca_path(&self) -> PathBuf {
        self.folder.join(CERTIFICATE)
    }

    /// The file for [`TlsSettings::crl`](tagvouch_link::TlsSettings::crl).
    pub fn crl_path(&self) -> PathBuf {
        self.folder.join(REVOCATIONS)
    }

    /// Every certificate that it has issued, oldest first. One counts as revoked if `issued.toml`
    /// or `crl.pem` says so, since either may have come back from a backup.
    pub fn list(&self) -> Result<Vec<Record>, AuthorityError> {
        let (mut records, published) = (Ledger::peek(&self.folder)?, self.published());
        for record in &mut records {
            record.revoked = record.revoked.or(published.since(&record.certificate));
        }
        Ok(records)
    }

    /// What `crl.pem` revokes. A list that is lost or damaged is written anew at the next revocation.
    fn published(&self) -> Revocations {
        Revocations::load(&self.crl_path(), std::slice::from_ref(&self.der)).unwrap_or_default()
    }

    /// Makes a key and its certificate.
    pub fn issue(&self, request: &Request) -> Result<Issued, AuthorityError> {
        let key = request::generate(request.key_type)?;
        let public = rcgen::PublicKeyData::subject_public_key_info(&key);
        let issued = self.certify(&mut Ledger::lock(&self.folder)?, request, &public)?;
        Ok(Issued { key: Some(secret(&key)), ..issued })
    }

    /// Certifies the key in a signing request. Everything else comes from `request`: no right or
    /// extension is copied.
    pub fn sign(&self, csr: &SigningRequest, request: &Request) -> Result<Issued, AuthorityError> {
        let mut ledger = Ledger::lock(&self.folder)?;
        let burnt =
            |record: &Record| record.revoked.is_some() && record.public_key == csr.public_key;
        if let Some(record) = self.list()?.into_iter().find(burnt) {
            return Err(AuthorityError::Revoked(record.certificate.serial));
        }
        let request = Request { key_type: csr.key_type, ..request.clone() };
        self.certify(&mut ledger, &request, &csr.public_key)
    }

    /// Replaces the certificate in a file with one for the same key, role and names, valid from
    /// now for `validity` (by default two years). A key in the same file is kept. The earlier
    /// certificate stays valid to its end.
    pub fn renew(&self, cert: &Path, validity: Option<Duration>) -> Result<Issued, AuthorityError> {
        let mut ledger = Ledger::lock(&self.folder)?;
        let prints: Vec<_> =
            files::certificates(cert)?.iter().map(|der| Fingerprint::of(der)).collect();
        let mut records = self.list()?;
        records.retain(|record| prints.contains(&record.certificate.fingerprint));
        let [record @ Record { certificate: CertificateInfo { role: Some(role), .. }, .. }] =
            &records[..]
        else {
            let problem =
                "does not hold exactly one certificate that this CA issued; issue a new one";
            return Err(SettingsError::content(cert, problem).into());
        };
        let Record { certificate: old, revoked, public_key } = record;
        if revoked.is_some() {
            return Err(AuthorityError::Revoked(old.serial.clone()));
        }
        let key = files::optional_private_key(cert)?;
        let mut request = Request::new(*role, &old.name);
        request.hosts =
            old.names.iter().filter(|host| !same_name(host, &old.name)).cloned().collect();
        request.key_type = old.key_type;
        request.validity = validity.unwrap_or(request.validity);
        let issued = Issued { key, ..self.certify(&mut ledger, &request, public_key)? };
        match issued.key {
            Some(_) => issued.replace(cert, cert)?,
            None => issued.stage_certificate(cert)?.replace()?,
        }
        Ok(issued)
    }

    /// Reads back a certificate of this authority with its key, to export them again.
    pub fn load(&self, cert: &Path, key: &Path) -> Result<Issued, AuthorityError> {
        let Identity { info, certified, key } = Identity::load(cert, key)?;
        if info.issuer != self.info.subject {
            let problem = format!("comes from another CA ({})", info.issuer);
            return Err(SettingsError::content(cert, problem).into());
        }
        let is_revoked =
            |record: &Record| record.revoked.is_some() && record.certificate.serial == info.serial;
        if self.list()?.iter().any(is_revoked) {
            return Err(AuthorityError::Revoked(info.serial));
        }
        let der = certified.cert[0].clone();
        Ok(Issued { info, der, key: Some(key), authority: self.der.clone() })
    }

    /// Revokes the certificate with this serial, or every one with this common name, and rewrites
    /// `crl.pem`. Returns them. Repeating it does no harm.
    ///
    /// For a stolen key give the name, since a renewed certificate shares its forerunner's key.
    pub fn revoke(&self, name_or_serial: &str) -> Result<Vec<Record>, AuthorityError> {
        let serial = hex::decode(name_or_serial).map(|bytes| hex::encode(&bytes)).ok();
        let meant = |Record { certificate, .. }: &Record| {
            same_name(&certificate.name, name_or_serial)
                || serial.as_ref() == Some(&certificate.serial)
        };
        let mut ledger = Ledger::lock(&self.folder)?;
        let records = ledger.records()?;
        if !records.iter().any(meant) {
            return Err(AuthorityError::NotIssued(name_or_serial.into()));
        }
        records.iter().positions(meant).for_each(|place| ledger.revoke(place));
        self.publish(&mut ledger)?;
        Ok(ledger.records()?.into_iter().filter(meant).collect())
    }

    /// Signs and records a certificate for a DER public key.
    fn certify(
        &self,
        ledger: &mut Ledger,
        request: &Request,
        key: &[u8],
    ) -> Result<Issued, AuthorityError> {
        let (params, issuer) = (request.params(self.info.not_after)?, self.issuer()?);
        let signed =
            SubjectPublicKeyInfo::from_der(key).and_then(|key| params.signed_by(&key, issuer));
        let der = CertificateDer::from(signed.map_err(AuthorityError::crypto)?);
        let issued = Issued { info: describe(&der)?, der, key: None, authority: self.der.clone() };
        ledger.add(&issued.info, issued.certificate_pem());
        ledger.store()?;
        Ok(issued)
    }

    /// Stores the record, and then the revocation list that follows from it.
    fn publish(&self, ledger: &mut Ledger) -> Result<(), AuthorityError> {
        // Entries that only the old list has came from another tool, or outlived a lost record.
        let mut revoked: BTreeMap<_, _> = self.published().into_serials().collect();
        let records = ledger.records()?.into_iter();
        revoked.extend(
            records.filter_map(|record| Some((record.certificate.serial, record.revoked?))),
        );
        let entries = revoked.into_iter().map(|(serial, time)| RevokedCertParams {
            serial_number: hex::decode(&serial).unwrap_or_default().into(),
            revocation_time: time.into(),
            reason_code: None,
            invalidity_date: None,
        });
        let params = CertificateRevocationListParams {
            this_update: (SystemTime::now() - request::SKEW).into(),
            // Nothing reissues the list on a schedule, and peers refuse everybody once it lapses.
            next_update: self.info.not_after.into(),
            crl_number: ledger.next_crl_number().into(),
            issuing_distribution_point: None,
            revoked_certs: entries.collect(),
            key_identifier_method: self
                .key_identifier()
                .map_or(KeyIdMethod::Sha256, KeyIdMethod::PreSpecified),
        };
        let text = params.signed_by(self.issuer()?).and_then(|list| list.pem());
        let text = text.map_err(AuthorityError::crypto)?;
        Ok(together(|| {
            ledger.store()?;
            Staged::new(&self.crl_path(), text.as_bytes(), Readers::Everyone)?.replace()
        })?)
    }

    fn key_identifier(&self) -> Option<Vec<u8>> {
        x509::parse(&self.der)?.iter_extensions().find_map(|extension| {
            match extension.parsed_extension() {
                ParsedExtension::SubjectKeyIdentifier(identifier) => Some(identifier.0.to_vec()),
                _ => None,
            }
        })
    }
}

fn describe(der: &[u8]) -> Result<CertificateInfo, AuthorityError> {
    CertificateInfo::parse(der).ok_or_else(|| AuthorityError::crypto("the result does not parse"))
}

fn secret(key: &KeyPair) -> Zeroizing<PrivateKeyDer<'static>> {
    Zeroizing::new(PrivateKeyDer::Pkcs8(key.serialize_der().into()))
}
