//! The site and the TLS options that a call was given.

use std::path::PathBuf;

use tagvouch_link::{Address, Dialer, Listener, Role};
use tagvouch_site::{LinkOptions, Site};
use tagvouch_text::secret;

use crate::error::{Error, Result};
use crate::options::{Options, require};
use crate::site;

pub(crate) struct Links {
    pub(crate) site: Option<PathBuf>,
    tls: LinkOptions,
}

impl Links {
    pub(crate) fn new(options: &Options<'_>) -> Result<Self> {
        let mut tls = LinkOptions::default();
        tls.ca = options.get("ca")?;
        tls.crl = options.get("crl")?;
        tls.cert = options.get("cert")?;
        tls.key = options.get("key")?;
        tls.allow = options.many("allow")?;
        tls.pins = options.many_parsed("pin")?;
        tls.server_name = options.get("server_name")?;
        tls.profile = options.parsed("tls_profile")?.unwrap_or(tls.profile);
        require(tls.key.is_none() || tls.cert.is_some(), "key", "give cert too")?;
        if let Some(path) = &tls.key {
            secret::check_file("key", path).map_err(Error::input)?;
        }
        Ok(Self { site: options.get("site")?, tls })
    }

    pub(crate) fn open_site(&self) -> Result<Site> {
        Ok(Site::open(&site::folder(self.site.clone())?)?)
    }

    pub(crate) fn dialer(&self, role: Role, addresses: &[&Address]) -> Result<Dialer> {
        Ok(self.tls.dialer(self.site_for(addresses)?.as_ref(), role, addresses)?)
    }

    pub(crate) async fn listener(&self, role: Role, address: &Address) -> Result<Listener> {
        Ok(self.tls.listener(self.site_for(&[address])?.as_ref(), role, address).await?)
    }

    fn site_for(&self, addresses: &[&Address]) -> Result<Option<Site>> {
        if !self.tls.needs_site(addresses) {
            return Ok(None);
        }
        site::open_if_any(self.site.clone())
    }
}
