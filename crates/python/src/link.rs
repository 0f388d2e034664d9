//! The site and the TLS options that a call was given.

use std::path::PathBuf;

use tagvouch_gateway::Group;
use tagvouch_link::{Address, Dialer, Listener, Role};
use tagvouch_registry::Registry;
use tagvouch_site::{LinkOptions, Site};

use crate::error::Result;
use crate::options::Options;
use crate::site;

pub(crate) struct Links {
    site: Option<PathBuf>,
    tls: LinkOptions,
}

impl Links {
    pub(crate) fn new(options: &Options<'_>) -> Result<Self> {
        Ok(Self { site: options.get("site")?, tls: options.reader(&[Group::Tls])?.tls() })
    }

    pub(crate) fn registry_if_named(&self) -> Result<Option<Registry>> {
        self.site.clone().map(|named| Ok(site::open(Some(named))?.registry()?)).transpose()
    }

    pub(crate) fn dialer(&self, role: Role, addresses: &[&Address]) -> Result<Dialer> {
        Ok(self.tls.dialer(self.site_for(addresses)?.as_ref(), role, addresses)?)
    }

    pub(crate) async fn listener(&self, role: Role, address: &Address) -> Result<Listener> {
        Ok(self.tls.listener(self.site_for(&[address])?.as_ref(), role, address).await?)
    }

    fn site_for(&self, addresses: &[&Address]) -> Result<Option<Site>> {
        if self.tls.needs_site(addresses) { site::open_if_any(self.site.clone()) } else { Ok(None) }
    }
}
