//! The commands for the registry as a whole, and for the site key.

use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use tagvouch_postgres::Server;
use tagvouch_registry::{Error, Location, RestoreOptions};
use tagvouch_site::{Site, SiteError};
use zeroize::Zeroizing;

use crate::BadUsage;
use crate::args::ReasonArg;
use crate::progress::during;
use crate::secret;
use crate::terminal::{confirm, counted, note, out, warn};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Copy the registry to a new file, while gateways go on; keys stay sealed
    #[command(after_help = "Example:\n  tagvouch registry backup monday.db")]
    Backup {
        /// The file to write
        file: PathBuf,
    },
    /// Put a backup in the registry's place, keeping later revocations, counters and key changes
    #[command(after_help = "Examples:\n  tagvouch registry restore monday.db\n  \
        tagvouch registry restore last-year.db --key site/site.key.old-1")]
    Restore {
        /// The backup
        file: PathBuf,
        /// The site key at the time of the backup [default: the present one]
        #[arg(long, value_name = "FILE")]
        key: Option<PathBuf>,
        /// Undo later revocations, counters and key changes too
        #[arg(long)]
        exact: bool,
        #[command(flatten)]
        reason: ReasonArg,
        /// Do not ask before replacing the registry
        #[arg(long, short)]
        yes: bool,
    },
    /// Move the registry to PostgreSQL or to a file, or follow a move that another gateway made
    #[command(after_help = "Examples:\n  \
        tagvouch registry migrate postgres://tagvouch@db.example.com/tags --password-file db.password\n  \
        tagvouch registry migrate site/registry.db")]
    Migrate {
        /// A postgres:// URL, or an SQLite file
        #[arg(value_name = "URL|FILE")]
        to: String,
        /// Do not ask before replacing a registry that is there
        #[arg(long, short)]
        yes: bool,
        #[command(flatten)]
        server: ServerArgs,
    },
    /// Replace the site key with a new one; no tag's key changes
    #[command(after_help = "Example:\n  tagvouch registry rotate-key")]
    RotateKey(ReasonArg),
    /// Put the site key behind a passphrase, or change or remove that
    #[command(
        after_help = "Examples:\n  tagvouch registry passphrase\n  tagvouch registry passphrase --remove"
    )]
    Passphrase {
        /// A file with the new passphrase [default: ask]
        #[arg(long, value_name = "FILE")]
        new_file: Option<PathBuf>,
        /// Store the key without a passphrase
        #[arg(long, conflicts_with = "new_file")]
        remove: bool,
    },
}

#[derive(clap::Args)]
#[command(next_help_heading = "PostgreSQL")]
pub(crate) struct ServerArgs {
    /// A file with the password [default: the variable PGPASSWORD]
    #[arg(long, value_name = "FILE")]
    password_file: Option<PathBuf>,
    /// The environment variable with the password
    #[arg(long, value_name = "NAME", conflicts_with = "password_file")]
    password_env: Option<String>,
    /// The CA of the server's certificate [default: the system's CAs]
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
}

impl Command {
    pub(super) fn run(self, mut site: Site) -> anyhow::Result<()> {
        match self {
            Self::Backup { file } => {
                let registry = site.registry()?;
                let tags = during("copying the registry", || registry.backup(&file))?;
                let (tags, file) = (counted(tags, "tag"), file.display());
                out!("Backed up {tags} to {file}. Restoring it needs the present site key.")?;
            }
            Self::Restore { file, key, exact, reason, yes } => {
                secret::check_file("--key", key.as_deref())?;
                let mut options = RestoreOptions::default();
                options.exact = exact;
                options.author = reason.author()?;
                if let Some(key) = key {
                    options.backup_key = Some(site.key_file_at(&key)?.load()?);
                }
                restore(&site, &file, options, yes)?;
            }
            Self::Migrate { to, server, yes } => {
                let to = server.locate(Some(&to))?.expect("a place was named");
                migrate(&mut site, &to, yes)?;
            }
            Self::RotateKey(reason) => {
                let kept =
                    site.key_file()?.by(reason.author()?).rotate(site.registry_location())?;
                out!(
                    "Rotated the site key. Back up the new one, and copy it to any other gateways."
                )?;
                out!("Earlier backups need the old key, which is now {}.", kept.display())?;
            }
            Self::Passphrase { remove: true, .. } => {
                site.key_file()?.set_passphrase(None)?;
                out!("The site key has no passphrase now.")?;
            }
            Self::Passphrase { new_file, .. } => {
                let key_file = site.key_file()?;
                key_file.load()?;
                key_file.set_passphrase(Some(&new_passphrase(new_file.as_deref())?))?;
                out!(
                    "The site key is behind the passphrase now. Nothing can recover it without that."
                )?;
            }
        }
        Ok(())
    }
}

impl ServerArgs {
    pub(crate) fn locate(self, place: Option<&str>) -> anyhow::Result<Option<Location>> {
        secret::check_file("--password-file", self.password_file.as_deref())?;
        // A mistyped URL must not become the name of a file.
        let Some(url) = place.filter(|place| place.contains(":/") || place.contains(['@', '=']))
        else {
            let is_bare =
                self.password_file.is_none() && self.password_env.is_none() && self.ca.is_none();
            ensure!(
                is_bare,
                BadUsage::new("--password-file, --password-env and --ca are for a postgres:// URL")
            );
            return Ok(place.map(Location::from));
        };
        let mut server = Server::parse(url)?;
        server.password_file = self.password_file;
        server.password_env = self.password_env;
        server.ca = self.ca.or(server.ca);
        Ok(Some(server.into()))
    }
}

fn restore(site: &Site, file: &Path, mut options: RestoreOptions, yes: bool) -> anyhow::Result<()> {
    let (location, key_file) = (site.registry_location(), site.key_file()?);
    let restored = loop {
        match during("restoring", || key_file.restore(file, location, &options)) {
            Err(Error::Occupied(place)) if !options.overwrite => {
                confirm(&format!("replace the registry in {place}"), yes)?;
                options.overwrite = true;
            }
            Err(Error::WrongSiteKey(backup)) => {
                bail!("the site key does not open {backup}; name the key of that time with --key")
            }
            Err(Error::Exists(path)) => {
                bail!("{} is not a registry; move it aside", path.display())
            }
            restored => break restored?,
        }
    };
    out!("Restored {} to {location}.", counted(restored.tags, "tag"))?;
    if restored.changed_site_key {
        warn("the registry was under another site key; copy this site's to any other gateways");
    }
    for (count, what) in [
        (restored.kept_revocations, "Revoked since the backup, and still revoked"),
        (restored.kept_states, "Kept at a later counter or key"),
        (restored.dropped_tags, "Enrolled since the backup, and now unknown"),
    ] {
        if count > 0 {
            out!("{what}: {}.", counted(count, "tag"))?;
        }
    }
    if !restored.is_merged {
        warn(
            "any enrolment, revocation, counter or key change since the backup is undone; enrol and \
             revoke those tags again, and give `tag encode` a --first-serial past the last one used",
        );
    }
    Ok(())
}

fn migrate(site: &mut Site, to: &Location, yes: bool) -> anyhow::Result<()> {
    let mut copy = |replace| during("moving the registry", || site.migrate(to, replace));
    let copied = match copy(false) {
        Err(SiteError::Registry(Error::Occupied(place))) => {
            confirm(&format!("replace the registry that is in {place}"), yes)?;
            copy(true)?
        }
        copied => copied?,
    };
    match copied {
        Some(tags) => out!("Moved {} to {to}, and named it in site.toml.", counted(tags, "tag"))?,
        None => out!("The registry had moved already; named {to} in site.toml.")?,
    }
    note("Restart running gateways. Those with a site folder of their own need this command too.");
    Ok(())
}

fn new_passphrase(file: Option<&Path>) -> anyhow::Result<Zeroizing<String>> {
    match file {
        Some(path) => secret::in_file("--new-file", path),
        None => secret::ask_for_new("New passphrase", "use --new-file"),
    }
}
