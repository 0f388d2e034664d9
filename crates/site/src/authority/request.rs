//! What to put in a certificate.

use std::net::IpAddr;
use std::path::Path;
use std::time::{Duration, SystemTime};

use rcgen::{
    CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose, RsaKeySize, SanType,
};
use rustls::pki_types::DnsName;
use tagvouch_link::{CertificateInfo, KeyType, Role, SettingsError};
use tagvouch_text::safe::for_terminal;

use super::AuthorityError;

pub(super) const YEAR: Duration = Duration::from_secs(365 * 86_400);
/// How far a certificate is back-dated, for peers whose clocks run behind.
pub(super) const SKEW: Duration = Duration::from_secs(3600);
/// RFC 5280's `ub-common-name`.
const MAX_NAME: usize = 64;
/// Keeps a certificate well inside the 64 KiB that TLS libraries allow a handshake message.
const MAX_HOSTS: usize = 100;

/// A certificate to be issued.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Request {
    /// Whom it is for. Either role can both dial and listen.
    pub role: Role,
    /// The common name, of at most 64 characters. If it is a host name or an IP address, the
    /// certificate is valid for that host.
    pub name: String,
    /// Up to 100 more DNS names and IP addresses by which the holder is dialled.
    pub hosts: Vec<String>,
    /// P-256 by default; or P-384, or RSA of 2048, 3072 or 4096 bits.
    pub key_type: KeyType,
    /// Two years by default, and never past the end of the CA's own certificate.
    pub validity: Duration,
    /// When the validity starts. By default now, with an hour's grace for slow clocks.
    pub starts: Option<SystemTime>,
}

impl Request {
    pub fn new(role: Role, name: &str) -> Self {
        let (name, key_type) = (name.trim().into(), KeyType::default());
        Self { role, name, hosts: Vec::new(), key_type, validity: 2 * YEAR, starts: None }
    }

    /// Makes this the request for a new key in place of the certificate in a file, which must have
    /// the same name and be no CA's. If it lists no hosts, it takes those of that certificate.
    pub fn succeed(&mut self, cert: &Path) -> Result<(), AuthorityError> {
        let old = CertificateInfo::load(cert)?.swap_remove(0);
        if old.is_ca || !old.name.eq_ignore_ascii_case(&self.name) {
            let problem = format!("is the certificate of {}; choose another name", old.name);
            return Err(SettingsError::content(cert, problem).into());
        }
        if self.hosts.is_empty() {
            self.hosts = old.names;
        }
        Ok(())
    }

    pub(super) fn params(&self, limit: SystemTime) -> Result<CertificateParams, AuthorityError> {
        let invalid = |problem: String| Err(AuthorityError::Request(problem));
        let name = &self.name;
        if !(1..=MAX_NAME).contains(&name.chars().count()) || for_terminal(name) != *name {
            return invalid(format!(
                "the name {name:?} must have 1 to {MAX_NAME} printable characters"
            ));
        }
        if self.hosts.len() > MAX_HOSTS {
            return invalid(format!("it lists more than the limit of {MAX_HOSTS} hosts"));
        }
        let mut params = base(name, self.starts, self.validity, Some(limit))?;
        params.distinguished_name = DistinguishedName::new();
        params.distinguished_name.push(DnType::OrganizationalUnitName, self.role.marker());
        params.distinguished_name.push(DnType::CommonName, name);
        params.subject_alt_names.extend(alternative_name(name));
        for host in &self.hosts {
            let Some(entry) = alternative_name(host.trim()) else {
                return invalid(format!(
                    "{host:?} is not a host name or IP address; leave out any scheme and port"
                ));
            };
            if !params.subject_alt_names.contains(&entry) {
                params.subject_alt_names.push(entry);
            }
        }
        params.is_ca = IsCa::ExplicitNoCa;
        params.use_authority_key_identifier_extension = true;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        if matches!(self.key_type, KeyType::Rsa(_)) {
            // Old readers know only RSA key exchange.
            params.key_usages.push(KeyUsagePurpose::KeyEncipherment);
        }
        params.extended_key_usages =
            vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        Ok(params)
    }
}

/// What a CA's certificate and a peer's share: a name, dates and a random serial.
pub(super) fn base(
    name: &str,
    starts: Option<SystemTime>,
    validity: Duration,
    limit: Option<SystemTime>,
) -> Result<CertificateParams, AuthorityError> {
    let now = SystemTime::now();
    let start = starts.unwrap_or(now);
    let end = start.checked_add(validity).into_iter().chain(limit).min();
    let Some(end) = end.filter(|end| *end > start && start >= SystemTime::UNIX_EPOCH) else {
        return Err(AuthorityError::NeverValid);
    };
    let mut serial: [u8; 16] = rand::random();
    // Positive, and always of the same length.
    serial[0] = serial[0] & 0x3F | 0x40;
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params.serial_number = Some(serial.to_vec().into());
    params.not_before = starts.unwrap_or(now - SKEW).into();
    params.not_after = end.into();
    Ok(params)
}

fn alternative_name(host: &str) -> Option<SanType> {
    if let Ok(address) = host.trim_matches(['[', ']']).parse::<IpAddr>() {
        return Some(SanType::IpAddress(address));
    }
    DnsName::try_from(host.strip_prefix("*.").unwrap_or(host)).ok()?;
    host.trim_end_matches('.').to_ascii_lowercase().try_into().ok().map(SanType::DnsName)
}

pub(super) fn generate(key_type: KeyType) -> Result<KeyPair, AuthorityError> {
    let rsa = |size| KeyPair::generate_rsa_for(&rcgen::PKCS_RSA_SHA256, size);
    let made = match key_type {
        KeyType::P256 => KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256),
        KeyType::P384 => KeyPair::generate_for(&rcgen::PKCS_ECDSA_P384_SHA384),
        KeyType::Rsa(2048) => rsa(RsaKeySize::_2048),
        KeyType::Rsa(3072) => rsa(RsaKeySize::_3072),
        KeyType::Rsa(4096) => rsa(RsaKeySize::_4096),
        other => {
            let made = KeyType::MADE.map(|made| made.to_string()).join(", ");
            return Err(AuthorityError::Request(format!("{other} is not one of {made}")));
        }
    };
    made.map_err(AuthorityError::crypto)
}
