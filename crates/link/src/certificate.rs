//! What a certificate says, in plain values.

use std::path::Path;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use tagvouch_text::hex;
use time::OffsetDateTime;
use x509_parser::oid_registry as oid;
use x509_parser::prelude::SubjectPublicKeyInfo;
use x509_parser::public_key::PublicKey;

use crate::settings::choose;
use crate::x509::{self, common_name, distinguished, host, same_name};
use crate::{Fingerprint, InvalidSetting, SettingsError, files};

const DAY: Duration = Duration::from_secs(86_400);

/// A description of any X.509 certificate. Its text is safe to print on a terminal.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct CertificateInfo {
    /// The common name; failing that the first alternative name, or the whole subject.
    pub name: String,
    /// The subject, such as `OU=tagvouch reader, CN=dock-1`.
    pub subject: String,
    /// The alternative names: DNS names and IP addresses.
    pub names: Vec<String>,
    /// The subject of the CA that signed it.
    pub issuer: String,
    /// The role, if a site's CA or its like marked one.
    pub role: Option<Role>,
    /// Whether it may sign other certificates.
    pub is_ca: bool,
    pub not_before: SystemTime,
    pub not_after: SystemTime,
    pub key_type: KeyType,
    /// The serial number in hex.
    pub serial: String,
    pub fingerprint: Fingerprint,
}

impl CertificateInfo {
    /// Describes each certificate in a PEM or DER file. There is at least one.
    pub fn load(path: &Path) -> Result<Vec<Self>, SettingsError> {
        Ok(files::certificates(path)?.iter().filter_map(|der| Self::parse(der)).collect())
    }

    /// A sentence for the operator if the certificate is not valid at `now`, or has under 30 days
    /// (for a short-lived one, under a third of its life) left.
    pub fn expiry_warning(&self, now: SystemTime) -> Option<String> {
        let (name, end) = (&self.name, date(self.not_after));
        if now < self.not_before {
            let start = date(self.not_before);
            return Some(format!(
                "the certificate of {name} is not valid until {start}; check this machine's clock"
            ));
        }
        let Ok(left) = self.not_after.duration_since(now) else {
            return Some(format!("the certificate of {name} expired on {end}; renew it"));
        };
        let life = self.not_after.duration_since(self.not_before).unwrap_or_default();
        (left < (30 * DAY).min(life / 3))
            .then(|| format!("the certificate of {name} expires on {end}; renew it"))
    }

    /// Describes one certificate, if it is X.509.
    pub fn parse(der: &[u8]) -> Option<Self> {
        let certificate = x509::parse(der)?;
        let alternative = certificate.subject_alternative_name().ok().flatten();
        let alternative = alternative.iter().flat_map(|extension| &extension.value.general_names);
        let names: Vec<_> = alternative.filter_map(host).collect();
        let subject = distinguished(certificate.subject());
        let units = || certificate.subject().iter_organizational_unit();
        let marked =
            |role: &Role| units().any(|unit| unit.as_str().is_ok_and(|unit| unit == role.marker()));
        Some(Self {
            name: common_name(certificate.subject())
                .or_else(|| names.first().cloned())
                .unwrap_or_else(|| subject.clone()),
            subject,
            names,
            issuer: distinguished(certificate.issuer()),
            role: [Role::Reader, Role::Client].into_iter().find(marked),
            is_ca: certificate.is_ca(),
            not_before: certificate.validity().not_before.to_datetime().into(),
            not_after: certificate.validity().not_after.to_datetime().into(),
            key_type: KeyType::of(certificate.public_key()),
            serial: hex::encode(&certificate.serial.to_bytes_be()),
            fingerprint: Fingerprint::of(der),
        })
    }

    /// Whether the common name or an alternative name is `wanted`. A wildcard matches only itself.
    pub(crate) fn carries(&self, wanted: &str) -> bool {
        self.names.iter().chain([&self.name]).any(|name| same_name(name, wanted))
    }

    /// The alternative names for a message.
    pub(crate) fn hosts(&self) -> String {
        if self.names.is_empty() {
            format!("no host (it has only the common name {})", self.name)
        } else {
            self.names.join(", ")
        }
    }
}

/// Which end of LLRP a certificate is for. Either may dial, so this is not the TLS role.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// A reader, or a proxy in front of one.
    Reader,
    /// Software that commands readers.
    Client,
}

impl Role {
    /// The role at the other end of a link.
    pub fn peer(self) -> Self {
        if self == Self::Client { Self::Reader } else { Self::Client }
    }

    /// The organisational unit that marks the role. The prefix keeps another CA's "Client"
    /// department from being taken for one.
    pub fn marker(self) -> String {
        format!("tagvouch {self}")
    }
}

impl FromStr for Role {
    type Err = InvalidSetting;

    fn from_str(text: &str) -> Result<Self, InvalidSetting> {
        choose(text, "a role", &[Self::Reader, Self::Client])
    }
}

/// The algorithm and size of a key: ECDSA on a NIST curve, Ed25519, or RSA with a modulus of so many
/// bits.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::Display)]
#[non_exhaustive]
pub enum KeyType {
    #[default]
    #[strum(to_string = "P-256")]
    P256,
    #[strum(to_string = "P-384")]
    P384,
    #[strum(to_string = "P-521")]
    P521,
    Ed25519,
    #[strum(to_string = "RSA-{0}")]
    Rsa(usize),
    #[strum(to_string = "unknown")]
    Other,
}

impl KeyType {
    /// The kinds that an authority makes.
    pub const MADE: [Self; 5] =
        [Self::P256, Self::P384, Self::Rsa(2048), Self::Rsa(3072), Self::Rsa(4096)];

    pub fn of(key: &SubjectPublicKeyInfo<'_>) -> Self {
        if let Ok(PublicKey::RSA(rsa)) = key.parsed() {
            let modulus = x509_parser::num_bigint::BigUint::from_bytes_be(rsa.modulus);
            return Self::Rsa(modulus.bits() as usize);
        }
        match key.algorithm.parameters.as_ref().and_then(|curve| curve.as_oid().ok()) {
            Some(curve) if curve == oid::OID_EC_P256 => Self::P256,
            Some(curve) if curve == oid::OID_NIST_EC_P384 => Self::P384,
            Some(curve) if curve == oid::OID_NIST_EC_P521 => Self::P521,
            _ if key.algorithm.algorithm == oid::OID_SIG_ED25519 => Self::Ed25519,
            _ => Self::Other,
        }
    }

    /// Whether only the legacy profile takes it.
    pub fn is_weak(self) -> bool {
        matches!(self, Self::Rsa(..2048))
    }
}

/// Parses the kinds that an authority makes: `p256`, `p384`, `rsa` (2048 bits), `rsa3072`, `rsa4096`.
impl FromStr for KeyType {
    type Err = InvalidSetting;

    fn from_str(text: &str) -> Result<Self, InvalidSetting> {
        if text.trim().eq_ignore_ascii_case("rsa") {
            Ok(Self::Rsa(2048))
        } else {
            choose(text, "a key type", &Self::MADE)
        }
    }
}

/// A certificate's or the clock's time, to the minute.
pub(crate) fn date(time: SystemTime) -> String {
    let time = OffsetDateTime::from(time);
    format!("{} {:02}:{:02} UTC", time.date(), time.hour(), time.minute())
}
