//! The CA, the site and the files that the subcommands work with.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use tagvouch_link::{CertificateInfo, Revocations, Role, TlsSettings};
use tagvouch_registry::{Action, AuditTrail};
use tagvouch_site::{Authority, AuthorityError};

use crate::args::{ReasonArg, SiteArg};

/// What every subcommand is given.
pub(super) struct Context<'a> {
    pub(super) site: &'a SiteArg,
    pub(super) authority: Option<PathBuf>,
    pub(super) json: bool,
}

impl Context<'_> {
    pub(super) fn folder(&self) -> anyhow::Result<PathBuf> {
        self.authority.clone().map_or_else(|| Ok(self.site.open()?.certificates()), Ok)
    }

    pub(super) fn authority(&self) -> anyhow::Result<Authority> {
        Ok(Authority::open(&self.folder()?)?)
    }

    /// Makes a change to the CA, and enters the certificates that it gives in the audit trail. A
    /// CA that is not the site's has no trail.
    pub(super) fn audited<T>(
        &self,
        (action, reason): (Action, &ReasonArg),
        change: impl FnOnce() -> Result<T, AuthorityError>,
        certificates: fn(&T) -> Vec<&CertificateInfo>,
    ) -> anyhow::Result<T> {
        let (author, folder) = (reason.author()?, self.folder()?.canonicalize().ok());
        let site =
            self.site.open().ok().filter(|it| it.certificates().canonicalize().ok() == folder);
        let Some(site) = site else { return Ok(change()?) };
        AuditTrail::open(site.registry_location())?.record(&author, action, || {
            let changed = change()?;
            let detail = |it: &CertificateInfo| format!("{}, serial {}", it.name, it.serial);
            let details = certificates(&changed).into_iter().map(detail).collect();
            anyhow::Ok((changed, details))
        })
    }

    /// What the CA has revoked, as the site's ends see it, and any warning about its list.
    pub(super) fn revocations(&self) -> anyhow::Result<(Revocations, Option<String>)> {
        let mut settings = TlsSettings::default();
        if let Some(folder) = &self.authority {
            settings.ca = Some(folder.join("ca.pem"));
            settings.crl = Some(folder.join("crl.pem"));
        } else if let Some(site) = self.site.open_if_any()? {
            settings = site.tls(Role::Client);
        }
        Ok(Revocations::of(&settings)?)
    }

    /// The same for a report, which goes on without a list that cannot be read.
    pub(super) fn revocations_or_warning(&self) -> (Revocations, Option<String>) {
        self.revocations().unwrap_or_else(|error| {
            (Revocations::default(), Some(format!("revocations are not checked: {error:#}")))
        })
    }

    /// The file with this path, or else the certificate with this name in the CA's folder.
    pub(super) fn find(&self, name: &str) -> anyhow::Result<PathBuf> {
        let path = Path::new(name);
        let is_path = tagvouch_text::file::extension(path) == "pem";
        if is_path || path.exists() && !path.is_dir() {
            return Ok(path.into());
        }
        let file = file_for(&self.folder()?, name, "pem");
        ensure!(file.exists(), "there is no file {name:?}, and no {}", file.display());
        Ok(file)
    }
}

/// A name may hold any character, but its file stays in the folder and is valid on every system.
pub(super) fn file_for(folder: &Path, name: &str, extension: &str) -> PathBuf {
    let stem = name.trim().replace(|c: char| !c.is_alphanumeric() && !"-._".contains(c), "_");
    folder.join(format!("{stem}.{extension}"))
}

pub(super) fn refuse_existing(file: &Path) -> anyhow::Result<()> {
    ensure!(!file.exists(), AuthorityError::Exists(file.into()));
    Ok(())
}
