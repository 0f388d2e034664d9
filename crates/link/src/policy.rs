//! Whether to accept a peer's certificate, and the reason if not.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use itertools::Itertools;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use tagvouch_text::safe::for_terminal;
use webpki::{EndEntityCert, KeyUsage};

use crate::certificate::date;
use crate::credentials::Trust;
use crate::provider::PROVIDER;
use crate::x509::same_name;
use crate::{
    Address, CertificateInfo, Fingerprint, LinkErrorKind as Kind, Profile, Remedy, TlsSettings,
};

/// The rules for one dialled peer, or for every peer of a listener.
#[derive(Debug)]
pub(crate) struct Policy {
    settings: Arc<TlsSettings>,
    trust: Arc<Trust>,
    pins: Vec<Fingerprint>,
    /// The name to find in the certificate. A listener has none.
    host: Option<ServerName<'static>>,
}

/// Why this end refuses a certificate. The reason continues "refused PEER: ".
#[derive(Debug, Clone)]
pub(crate) struct Refusal {
    pub(crate) kind: Kind,
    pub(crate) reason: String,
    pub(crate) remedies: Vec<Remedy>,
}

impl Refusal {
    fn new(kind: Kind, reason: impl Into<String>) -> Self {
        Self { kind, reason: reason.into(), remedies: Vec::new() }
    }

    /// Adds a way to mend it.
    pub(crate) fn or(mut self, remedy: Remedy) -> Self {
        self.remedies.push(remedy);
        self
    }

    pub(crate) fn keyless() -> Self {
        let reason = "it does not hold the key of the certificate that it presented; check its key";
        Self::new(Kind::BadCertificate, reason)
    }

    pub(crate) fn anonymous() -> Self {
        Self::new(Kind::NoCertificate, "it presented no certificate").or(Remedy::Issue)
    }
}

impl Policy {
    pub(crate) fn new(
        settings: &Arc<TlsSettings>,
        trust: &Arc<Trust>,
        dialled: Option<(&Address, ServerName<'static>)>,
    ) -> Self {
        let mut pins = settings.pins.clone();
        if pins.is_empty() {
            pins.extend(dialled.as_ref().and_then(|(address, _)| trust.known.get(address)));
        }
        let host = dialled.map(|(_, host)| host);
        Self { settings: settings.clone(), trust: trust.clone(), pins, host }
    }

    pub(crate) fn is_pinned(&self) -> bool {
        !self.pins.is_empty()
    }

    /// The whole check, for the modern profile.
    pub(crate) fn check(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        peer: &CertificateInfo,
    ) -> Result<(), Refusal> {
        if peer.key_type.is_weak() {
            return Err(self.outdated(peer, &format!("has a weak {} key", peer.key_type)));
        }
        if self.needs_chain(leaf) {
            self.check_chain(leaf, intermediates, peer)?;
        }
        self.check_leaf(leaf, peer)
    }

    /// A pin needs no chain; nor does a self-signed certificate that is itself in the CA file.
    pub(crate) fn needs_chain(&self, leaf: &[u8]) -> bool {
        !self.is_pinned() && !self.trust.authorities.iter().any(|trusted| **trusted == *leaf)
    }

    fn check_chain(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        peer: &CertificateInfo,
    ) -> Result<(), Refusal> {
        use webpki::Error;
        let (usage, purpose) = match self.host {
            Some(_) => (KeyUsage::server_auth(), "serverAuth"),
            None => (KeyUsage::client_auth(), "clientAuth"),
        };
        let verified = EndEntityCert::try_from(leaf).and_then(|leaf| {
            let algorithms = PROVIDER.signature_verification_algorithms.all;
            let (anchors, now) = (&self.trust.anchors, UnixTime::now());
            let path =
                leaf.verify_for_usage(algorithms, anchors, intermediates, now, usage, None, None);
            path.map(drop)
        });
        let Err(error) = verified else {
            let mut between = intermediates.iter().filter_map(|der| CertificateInfo::parse(der));
            return between.try_for_each(|certificate| check_revocation(&self.trust, &certificate));
        };
        // Renewing or reissuing would not help a stranger, so that reason comes first.
        let chain: Vec<_> = intermediates.iter().filter_map(|der| describe(der).ok()).collect();
        if !chain.iter().chain([peer]).any(|member| self.trust.subjects.contains(&member.issuer)) {
            return Err(self.unknown_ca(peer));
        }
        Err(match error {
            Error::UnknownIssuer | Error::InvalidSignatureForPublicKey => self.unknown_ca(peer),
            Error::CertExpired { .. } | Error::CertNotValidYet { .. } => {
                let stale =
                    [peer].into_iter().chain(&chain).find_map(|member| check_dates(member).err());
                stale.unwrap_or_else(|| unusable(peer, "has only just become valid"))
            }
            Error::RequiredEkuNotFoundContext(_) => wrong_purpose(peer, purpose),
            Error::UnsupportedCertVersion => self.outdated(peer, "is X.509 version 1"),
            Error::UnsupportedSignatureAlgorithmContext(_) => {
                self.outdated(peer, "is signed with SHA-1 or another unsupported algorithm")
            }
            Error::CaUsedAsEndEntity => unusable(peer, "is a CA's"),
            other => unusable(peer, &format!("breaks the rules of X.509 ({other})")),
        })
    }

    /// Everything but the chain.
    pub(crate) fn check_leaf(&self, der: &[u8], peer: &CertificateInfo) -> Result<(), Refusal> {
        let name = &peer.name;
        if self.is_pinned() && !self.pins.contains(&peer.fingerprint) {
            let reason = format!(
                "its certificate ({name}) has the fingerprint {}, but {} is pinned; if the \
                 certificate was really replaced, pin or trust the new one",
                peer.fingerprint,
                self.pins.iter().join(" or ")
            );
            return Err(Refusal::new(Kind::PinMismatch, reason));
        }
        self.check_standing(peer)?;
        if let (Some(expected), Some(role)) = (self.settings.expect, peer.role)
            && expected != role
        {
            let reason = format!(
                "its certificate ({name}) is a {role}'s, where a {expected}'s is expected; issue \
                 it a {expected} certificate"
            );
            return Err(Refusal::new(Kind::WrongRole, reason));
        }
        if let Some(host) = self.host.as_ref().filter(|_| !self.is_pinned()) {
            self.check_host(der, peer, host)?;
        }
        let allow = &self.settings.allow;
        if !allow.is_empty() && !allow.iter().any(|allowed| peer.carries(allowed)) {
            let allowed = allow.join(", ");
            let reason =
                format!("its certificate ({name}) is not allowed, only {}", for_terminal(&allowed));
            return Err(Refusal::new(Kind::NotAllowed, reason).or(Remedy::Allow));
        }
        Ok(())
    }

    /// What can change after a certificate was first accepted.
    pub(crate) fn check_standing(&self, peer: &CertificateInfo) -> Result<(), Refusal> {
        check_revocation(&self.trust, peer)?;
        if self.is_pinned() { Ok(()) } else { check_dates(peer) }
    }

    fn check_host(
        &self,
        der: &[u8],
        peer: &CertificateInfo,
        host: &ServerName<'_>,
    ) -> Result<(), Refusal> {
        let (der, expected) = (CertificateDer::from(der), host.to_str());
        let matched = EndEntityCert::try_from(&der)
            .and_then(|leaf| leaf.verify_is_valid_for_subject_name(host))
            .is_ok();
        // RFC 6125, section 6.4.4: the common name counts only where there is no other.
        let common = peer.names.is_empty() && same_name(&peer.name, &expected);
        if matched || common && self.settings.profile == Profile::Legacy {
            return Ok(());
        }
        let reason = format!("its certificate is for {}, not for {expected}", peer.hosts());
        let refusal = Refusal::new(Kind::WrongName, reason);
        Err(if peer.names.is_empty() {
            refusal.or(Remedy::Issue).or(self.pin(peer)).or(Remedy::LegacyProfile)
        } else {
            refusal.or(Remedy::DialName).or(Remedy::ServerName).or(Remedy::Issue)
        })
    }

    pub(crate) fn unknown_ca(&self, peer: &CertificateInfo) -> Refusal {
        let origin = if peer.issuer == peer.subject {
            "is self-signed".into()
        } else if self.trust.anchors.is_empty() {
            format!("comes from {}, and no CA is trusted", peer.issuer)
        } else {
            format!("comes from another CA ({})", peer.issuer)
        };
        let reason = format!("its certificate ({}) {origin}", peer.name);
        Refusal::new(Kind::UnknownCa, reason).or(Remedy::Issue).or(Remedy::Ca).or(self.pin(peer))
    }

    pub(crate) fn pin(&self, peer: &CertificateInfo) -> Remedy {
        match self.host {
            Some(_) => Remedy::PinDialled(peer.fingerprint),
            None => Remedy::PinCaller(peer.fingerprint),
        }
    }

    fn outdated(&self, peer: &CertificateInfo, problem: &str) -> Refusal {
        let mut refusal = unusable(peer, problem);
        refusal.remedies.extend((!peer.key_type.is_weak()).then(|| self.pin(peer)));
        refusal.remedies.extend(self.host.is_some().then_some(Remedy::LegacyProfile));
        refusal
    }
}

pub(crate) fn describe(der: &[u8]) -> Result<CertificateInfo, Refusal> {
    CertificateInfo::parse(der).ok_or_else(|| {
        Refusal::new(Kind::BadCertificate, "its certificate is not valid X.509").or(Remedy::Issue)
    })
}

pub(crate) fn unusable(peer: &CertificateInfo, problem: &str) -> Refusal {
    let reason = format!("its certificate ({}) {problem}", peer.name);
    Refusal::new(Kind::BadCertificate, reason).or(Remedy::Issue)
}

pub(crate) fn wrong_purpose(peer: &CertificateInfo, purpose: &str) -> Refusal {
    let problem = format!("lacks the extended key usage {purpose}");
    Refusal { kind: Kind::WrongRole, ..unusable(peer, &problem) }
}

pub(crate) fn check_revocation(trust: &Trust, peer: &CertificateInfo) -> Result<(), Refusal> {
    let Some(since) = trust.revocations.since(peer) else { return Ok(()) };
    let reason = format!(
        "its certificate ({}, serial {}) was revoked on {}; issue a new one if it should still \
         connect",
        peer.name,
        peer.serial,
        date(since)
    );
    Err(Refusal::new(Kind::Revoked, reason))
}

pub(crate) fn check_dates(peer: &CertificateInfo) -> Result<(), Refusal> {
    let Some((kind, problem)) = out_of_date(peer) else { return Ok(()) };
    Err(Refusal::new(kind, format!("its certificate ({}) {problem}", peer.name)))
}

/// What is wrong with a certificate's dates by this machine's clock, and the fix.
pub(crate) fn out_of_date(certificate: &CertificateInfo) -> Option<(Kind, String)> {
    let now = SystemTime::now();
    if now < certificate.not_before {
        let (start, now) = (date(certificate.not_before), date(now));
        let problem = format!("is not valid until {start}, and it is {now} here; check the clock");
        return Some((Kind::NotYetValid, problem));
    }
    (now >= lapses(certificate))
        .then(|| (Kind::Expired, format!("expired on {}; renew it", date(certificate.not_after))))
}

/// A certificate is valid through the whole of its last second (RFC 5280, section 4.1.2.5).
pub(crate) fn lapses(certificate: &CertificateInfo) -> SystemTime {
    certificate.not_after + Duration::from_secs(1)
}
