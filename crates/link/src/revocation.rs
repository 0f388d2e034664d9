//! Revocation lists, read into a set.

use std::collections::HashMap;
use std::path::Path;
use std::time::SystemTime;

use rustls::pki_types::{CertificateDer, CertificateRevocationListDer};
use tagvouch_text::draft::Readers;
use tagvouch_text::{hex, safe};
use x509_parser::prelude::{CertificateRevocationList, FromDer};

use crate::files::{self, Staged};
use crate::x509::{self, distinguished};
use crate::{CertificateInfo, SettingsError, TlsSettings};

/// When each certificate was revoked, by issuer and then by serial.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Revocations(HashMap<String, HashMap<String, SystemTime>>);

/// The lists in one file, and what they revoke.
#[derive(Default)]
struct Lists {
    signed: Vec<CertificateRevocationListDer<'static>>,
    revoked: Revocations,
}

impl Revocations {
    /// What an end with these settings refuses, and any warning that it would give about its list.
    pub fn of(settings: &TlsSettings) -> Result<(Self, Option<String>), SettingsError> {
        let mut all = Self::default();
        let (Some(ca), Some(crl)) = (&settings.ca, &settings.crl) else { return Ok((all, None)) };
        let known = settings.known_revocations.as_deref();
        let warning = all.take_up(crl, known, &files::certificates(ca)?)?;
        Ok((all, warning))
    }

    pub fn since(&self, certificate: &CertificateInfo) -> Option<SystemTime> {
        self.0.get(&certificate.issuer)?.get(&certificate.serial).copied()
    }

    /// Reads every list in a file, each of which one of `authorities` must have signed.
    pub fn load(path: &Path, authorities: &[CertificateDer<'_>]) -> Result<Self, SettingsError> {
        Ok(Lists::load(path, authorities)?.revoked)
    }

    /// Adds the lists in `crl` and those in `known`, where it keeps any that bring news. Gives a
    /// warning if `crl` is out of date, or cannot be kept.
    ///
    /// Lists are copied between machines by hand, so a stale one may land on a newer.
    pub(crate) fn take_up(
        &mut self,
        crl: &Path,
        known: Option<&Path>,
        authorities: &[CertificateDer<'_>],
    ) -> Result<Option<String>, SettingsError> {
        // It is missing until the first revocation, and of no use once the CA has been replaced.
        // It is read first, so that it is never newer than the list that is read after it.
        let kept = known.and_then(|path| Lists::load(path, authorities).ok()).unwrap_or_default();
        let listed = Lists::load(crl, authorities)?;
        self.absorb(&kept.revoked);
        let is_stale = listed.revoked.0.keys().any(|issuer| !listed.revoked.covers(self, issuer));
        self.absorb(&listed.revoked);
        if let Some(Err(error)) = known.map(|path| kept.store_with(listed, path)) {
            return Ok(Some(format!(
                "{error}; an old copy of the list would go unnoticed after a restart"
            )));
        }
        Ok(is_stale.then(|| {
            let problem = "lacks revocations that it had before, which stay in force";
            format!("{} {problem}; is it an old copy?", safe::path(crl))
        }))
    }

    /// Every revoked serial, whoever issued it, with its time.
    pub fn into_serials(self) -> impl Iterator<Item = (String, SystemTime)> {
        self.0.into_values().flatten()
    }

    fn absorb(&mut self, other: &Self) {
        for (issuer, serials) in &other.0 {
            self.0.entry(issuer.clone()).or_default().extend(serials.clone());
        }
    }

    /// Whether it has every revocation that `other` has from one issuer.
    fn covers(&self, other: &Self, issuer: &str) -> bool {
        let has = |serial| self.0.get(issuer).is_some_and(|serials| serials.contains_key(serial));
        other.0.get(issuer).is_none_or(|serials| serials.keys().all(has))
    }

    fn covers_all(&self, other: &Self) -> bool {
        other.0.keys().all(|issuer| self.covers(other, issuer))
    }
}

impl Lists {
    fn load(path: &Path, authorities: &[CertificateDer<'_>]) -> Result<Self, SettingsError> {
        let signed: Vec<CertificateRevocationListDer<'_>> = files::blocks(path, "revocation list")?;
        let mut revoked = Revocations::default();
        for der in &signed {
            let damaged =
                |_| SettingsError::content(path, "is not a revocation list, or is damaged");
            let (_, list) = CertificateRevocationList::from_der(der).map_err(damaged)?;
            let issuer = distinguished(list.issuer());
            let is_trusted =
                authorities.iter().filter_map(|der| x509::parse(der)).any(|authority| {
                    distinguished(authority.subject()) == issuer
                        && list.verify_signature(authority.public_key()).is_ok()
                });
            if !is_trusted {
                let problem = format!(
                    "is not signed by a trusted CA (it names {issuer}); add that CA's certificate \
                     to the file of trusted CAs"
                );
                return Err(SettingsError::content(path, problem));
            }
            let entries = list.iter_revoked_certificates().map(|entry| {
                let serial = hex::encode(&entry.serial().to_bytes_be());
                (serial, SystemTime::from(entry.revocation_date.to_datetime()))
            });
            revoked.0.entry(issuer).or_default().extend(entries);
        }
        Ok(Self { signed, revoked })
    }

    /// Writes these lists and `newer`, if that has anything to add. It replaces those that it covers.
    fn store_with(self, newer: Self, path: &Path) -> Result<(), SettingsError> {
        if self.revoked.covers_all(&newer.revoked) {
            return Ok(());
        }
        let earlier =
            if newer.revoked.covers_all(&self.revoked) { Vec::new() } else { self.signed };
        let blocks = earlier.iter().chain(&newer.signed).map(|der| files::to_pem("X509 CRL", der));
        Staged::new(path, String::from_iter(blocks).as_bytes(), Readers::Everyone)?.replace()
    }
}
