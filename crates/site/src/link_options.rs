//! The TLS choices that a user makes, on top of a site's certificates.

use std::path::PathBuf;

use tagvouch_link::{
    Address, Dialer, Fingerprint, InvalidSetting, LinkError, Listener, Profile, Role,
    SettingsError, TlsSettings,
};

use crate::Site;

/// Whom an end trusts and what it presents. What is left unset comes from the site.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LinkOptions {
    /// Trust this CA, and use nothing of the site's.
    pub ca: Option<PathBuf>,
    pub cert: Option<PathBuf>,
    /// The private key of `cert`, if it is in another file.
    pub key: Option<PathBuf>,
    /// Refuse the certificates on this revocation list.
    pub crl: Option<PathBuf>,
    /// If not empty, accept only peers whose certificate has one of these names.
    pub allow: Vec<String>,
    /// If not empty, accept only these certificates, whoever signed them.
    pub pins: Vec<Fingerprint>,
    /// Expect this name in the certificate, in place of the host that is dialled.
    pub server_name: Option<String>,
    /// Which versions and suites a dialer offers.
    pub profile: Profile,
}

impl LinkOptions {
    /// Whether a site has any bearing on links to these addresses.
    pub fn needs_site(&self, addresses: &[&Address]) -> bool {
        self.ca.is_none() && addresses.iter().any(|address| address.is_secure())
    }

    /// The settings for an end that plays `role`.
    pub fn settings(&self, site: Option<&Site>, role: Role) -> TlsSettings {
        let site = site.filter(|_| self.ca.is_none());
        let mut settings = site.map(|site| site.tls(role)).unwrap_or_default();
        settings.ca = self.ca.clone().or(settings.ca);
        settings.crl = self.crl.clone().or(settings.crl);
        if self.cert.is_some() {
            settings.cert = self.cert.clone();
            settings.key = self.key.clone();
        }
        settings.expect = Some(role.peer());
        settings.allow = self.allow.clone();
        settings.pins = self.pins.clone();
        settings.server_name = self.server_name.clone();
        settings.profile = self.profile;
        settings
    }

    /// A dialer that suits all of these addresses.
    pub fn dialer(
        &self,
        site: Option<&Site>,
        role: Role,
        addresses: &[&Address],
    ) -> Result<Dialer, SettingsError> {
        if addresses.iter().any(|address| address.is_secure()) {
            return Dialer::new(&self.settings(site, role));
        }
        addresses.first().map_or(Ok(()), |plain| self.refuse_if_set(plain))?;
        Ok(Dialer::plain())
    }

    pub async fn listener(
        &self,
        site: Option<&Site>,
        role: Role,
        address: &Address,
    ) -> Result<Listener, LinkError> {
        if !address.is_secure() {
            self.refuse_if_set(address)?;
        }
        Listener::bind(address, &self.settings(site, role)).await
    }

    /// Somebody who asks for a check of the peer must not get a link without it.
    fn refuse_if_set(&self, plain: &Address) -> Result<(), SettingsError> {
        let files = [&self.ca, &self.cert, &self.crl];
        if files.iter().all(|file| file.is_none()) && self.allow.is_empty() && self.pins.is_empty()
        {
            return Ok(());
        }
        Err(InvalidSetting::PlainAddress(plain.clone()).into())
    }
}
