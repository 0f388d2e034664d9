use std::path::PathBuf;

use anyhow::{Context as _, bail, ensure};
use serde_json::json;
use tagvouch_link::{
    Address, CertificateInfo, Dialer, Fingerprint, KnownReaders, Profile, Role, TlsSettings,
};
use tagvouch_site::Record;

use super::context::Context;
use super::output::{describe, revocation_warning};
use crate::terminal::{ask, note, outcome, warn};

const AFTER_HELP: &str = "\
Compare the fingerprint with the one that the reader itself shows. From then on the site accepts \
only that certificate at that address.

Example:
  tagvouch cert trust dock-1.example.com";

/// Pin the certificate that a reader presents, such as a self-signed one
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct Trust {
    /// llrps://host[:5085], written as you will dial it
    reader: Address,
    /// Trust it without asking, if this is its SHA-256 fingerprint
    #[arg(long)]
    fingerprint: Option<Fingerprint>,
    /// Trust whatever it presents without asking, unless another certificate is pinned for it
    #[arg(long, short, conflicts_with = "fingerprint")]
    yes: bool,
    /// modern, or legacy for readers with only RSA key exchange or CBC
    #[arg(long, value_name = "PROFILE", default_value = "modern")]
    tls_profile: Profile,
}

impl Trust {
    pub(super) async fn run(self, context: &Context<'_>) -> anyhow::Result<()> {
        let (file, reader) = (known_readers(context)?, self.reader);
        let pinned = KnownReaders::load(&file)?.get(&reader).copied();
        let certificate = fetch(&reader, self.tls_profile).await?;
        let presented = certificate.fingerprint;
        note(format_args!("{reader} presents:\n  {}", describe(&certificate).join("\n  ")));
        let (revocations, warning) = context.revocations()?;
        warning.into_iter().for_each(warn);
        if let Some(since) = revocations.since(&certificate) {
            let revoked = revocation_warning(&certificate, since);
            bail!("nothing was done, since {revoked}; issue the reader a new one");
        }
        let changed = pinned.filter(|pinned| *pinned != presented);
        if let Some(pinned) = changed {
            warn(format_args!("its certificate has changed: {pinned} is pinned for it"));
        }
        let in_advance = "check the fingerprint at the reader, and give it with --fingerprint";
        match self.fingerprint {
            Some(expected) => {
                ensure!(
                    expected == presented,
                    "nothing was done, since its fingerprint is not {expected}"
                );
            }
            None if pinned == Some(presented) => {}
            None if self.yes && changed.is_some() => bail!("nothing was done; {in_advance}"),
            None if self.yes => {}
            None => ask("Does the reader itself show this fingerprint?", in_advance)?,
        }
        // Read again, since the question may have waited for long.
        let mut known = KnownReaders::load(&file)?;
        known.insert(reader.clone(), presented);
        known.store(&file)?;
        note(format_args!("pinned in {}", file.display()));
        print(context, &reader, &presented)
    }
}

/// Undo `cert trust` for a reader
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tagvouch cert forget dock-1.example.com")]
pub(super) struct Forget {
    /// llrps://host[:5085]
    reader: Address,
}

impl Forget {
    pub(super) fn run(self, context: &Context) -> anyhow::Result<()> {
        let (file, reader) = (known_readers(context)?, self.reader);
        let mut known = KnownReaders::load(&file)?;
        let unknown = || format!("{reader} is not pinned; see `tagvouch cert list --trusted`");
        let fingerprint = known.remove(&reader).with_context(unknown)?;
        known.store(&file)?;
        note(format_args!("removed from {}", file.display()));
        print(context, &reader, &fingerprint)
    }
}

pub(super) fn list(context: &Context) -> anyhow::Result<()> {
    let known = KnownReaders::load(&known_readers(context)?)?;
    // A pin is only a fingerprint, so it takes the CA's record to tell whose it is.
    let issued =
        context.authority().and_then(|authority| Ok(authority.list()?)).unwrap_or_default();
    known.iter().try_for_each(|(reader, fingerprint)| {
        let record = issued.iter().find(|record| record.certificate.fingerprint == *fingerprint);
        if let Some(Record { certificate, revoked: Some(since), .. }) = record {
            warn(format_args!("{reader}: {}", revocation_warning(certificate, *since)));
        }
        print(context, reader, fingerprint)
    })
}

pub(super) async fn fetch(reader: &Address, profile: Profile) -> anyhow::Result<CertificateInfo> {
    let mut settings = TlsSettings::default();
    settings.profile = profile;
    Ok(Dialer::new(&settings)?.fetch_certificate(reader).await?)
}

fn known_readers(context: &Context) -> anyhow::Result<PathBuf> {
    context.site.open()?.tls(Role::Client).known_readers.context("this site keeps no pins")
}

fn print(context: &Context, reader: &Address, fingerprint: &Fingerprint) -> anyhow::Result<()> {
    let object = json!({"reader": reader.to_string(), "fingerprint": fingerprint.to_string()});
    Ok(outcome(context.json, format_args!("{reader}  {fingerprint}"), &object)?)
}
