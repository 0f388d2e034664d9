use std::path::{Path, PathBuf};

use anyhow::Context;
use tagvouch_reader::tag::{Tag, TagError};
use tagvouch_text::hex;

use crate::args::{OneReader, OneTag, RadioFlags, SiteArg, read_text};
use crate::secret;

/// Which tag at which reader. Passwords are never arguments, which other users can see.
#[derive(clap::Args)]
pub(super) struct Target {
    #[command(flatten)]
    pub(super) tag: OneTag,
    /// A file with the access password as 8 hex digits [default: $TAGVOUCH_ACCESS_PASSWORD]
    #[arg(long, value_name = "FILE")]
    password_file: Option<PathBuf>,
    /// Use the passwords that `tag provision` gave the tag
    #[arg(long, conflicts_with = "password_file")]
    site_passwords: bool,
    #[command(flatten)]
    pub(super) reader: OneReader,
    #[command(flatten)]
    radio: RadioFlags,
}

impl Target {
    /// Finds the tag and runs `job` on it.
    pub(super) async fn with<T>(
        &self,
        site: &SiteArg,
        job: impl AsyncFnOnce(Tag<'_>) -> Result<T, TagError>,
    ) -> anyhow::Result<T> {
        let mut selection = self.tag.selection(&self.radio);
        selection.password = if self.site_passwords {
            site.registry()?.derived_passwords(&self.tag.epc).access
        } else {
            password("--password-file", self.password_file.as_deref(), "TAGVOUCH_ACCESS_PASSWORD")?
        };
        let interrupted = "interrupted; if a change was under way, it may be incomplete";
        let work =
            async |connection: &mut _| Ok(job(Tag::find(connection, selection).await?).await?);
        self.reader.until_interrupted(site, interrupted, work).await
    }

    /// Gives the kill password for a TID, since the site's depends on the chip.
    pub(super) fn kill_password(
        &self,
        site: &SiteArg,
        file: Option<&Path>,
    ) -> anyhow::Result<impl Fn(&[u8]) -> u32 + use<>> {
        let of_site = self.site_passwords.then(|| site.registry()).transpose()?;
        let of_site = of_site.map(|registry| registry.derived_passwords(&self.tag.epc));
        let given = match of_site {
            Some(_) => 0,
            None => password("--kill-password-file", file, "TAGVOUCH_KILL_PASSWORD")?,
        };
        Ok(move |tid: &[u8]| of_site.map_or(given, |passwords| passwords.on_chip(tid).kill))
    }
}

/// From the file, or else the environment variable, or else zero.
fn password(flag: &str, file: Option<&Path>, variable: &str) -> anyhow::Result<u32> {
    secret::check_file(flag, file)?;
    let (text, source) = match (file, std::env::var_os(variable)) {
        (Some(path), _) => (read_text(path)?, path.display().to_string()),
        (None, Some(value)) => (value.to_string_lossy().into(), variable.into()),
        (None, None) => return Ok(0),
    };
    let bytes = hex::decode(&text).ok().and_then(|bytes| bytes.try_into().ok());
    bytes
        .map(u32::from_be_bytes)
        .with_context(|| format!("{source} must hold a password of exactly 8 hex digits"))
}
