use std::time::Duration;

use tagvouch_link::{Address, Dialer, Listener, Monitor, Profile, Role, TlsSettings};
use tagvouch_site::Site;

use super::SiteArg;
use super::flags::TlsFlags;
use crate::terminal::warn;

/// How often a running command looks for new warnings about its certificates.
const LOOK_EVERY: Duration = Duration::from_secs(2);

impl TlsFlags {
    /// The settings for an end that plays `role`: the site's, overridden by the flags.
    pub(crate) fn settings(&self, site: &SiteArg, role: Role) -> anyhow::Result<TlsSettings> {
        let site = if self.0.ca.is_some() { None } else { site.open_if_any()? };
        Ok(self.0.tls().settings(site.as_ref(), role))
    }

    /// A dialer that suits all of these addresses.
    pub(crate) fn dialer(
        &self,
        site: &SiteArg,
        role: Role,
        addresses: &[&Address],
    ) -> anyhow::Result<Dialer> {
        let site = self.site_for(site, addresses)?;
        let dialer = self.0.tls().dialer(site.as_ref(), role, addresses)?;
        keep_warning(dialer.monitor());
        Ok(dialer)
    }

    pub(crate) async fn listener(
        &self,
        site: &SiteArg,
        role: Role,
        address: &Address,
    ) -> anyhow::Result<Listener> {
        let site = self.site_for(site, &[address])?;
        let listener = self.0.tls().listener(site.as_ref(), role, address).await?;
        keep_warning(listener.monitor());
        Ok(listener)
    }

    /// A listener on `listen` that plays `role`, and a dialer for `target` that plays the other.
    ///
    /// The flags go to the side that has TLS. If both have, the dialer gets those that pick out its
    /// one peer, and the listener gets the certificate and the allow-list.
    pub(crate) async fn both_ends(
        &self,
        site: &SiteArg,
        role: Role,
        listen: &Address,
        target: &Address,
    ) -> anyhow::Result<(Listener, Dialer)> {
        let (mut inner, mut outer) = (self.clone(), self.clone());
        let dialer = match (listen.is_secure(), target.is_secure()) {
            (true, false) => Dialer::plain(),
            (true, true) => {
                let (listening, dialling) = (&mut inner.0, &mut outer.0);
                listening.pin.clear();
                listening.server_name = None;
                listening.tls_profile = Profile::Modern;
                dialling.cert = None;
                dialling.key = None;
                dialling.allow.clear();
                outer.dialer(site, role.peer(), &[target])?
            }
            (false, _) => {
                let dialer = self.dialer(site, role.peer(), &[target])?;
                return Ok((Listener::bind(listen, &TlsSettings::default()).await?, dialer));
            }
        };
        Ok((inner.listener(site, role, listen).await?, dialer))
    }

    fn site_for(&self, site: &SiteArg, addresses: &[&Address]) -> anyhow::Result<Option<Site>> {
        if self.0.tls().needs_site(addresses) { site.open_if_any() } else { Ok(None) }
    }
}

/// Prints an end's warnings now, and later ones for as long as it lives.
fn keep_warning(mut monitor: Monitor) {
    let mut tell = move || monitor.news().map(|news| news.iter().for_each(warn)).is_some();
    if tell() {
        std::thread::spawn(move || {
            while tell() {
                std::thread::sleep(LOOK_EVERY);
            }
        });
    }
}
