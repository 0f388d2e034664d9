mod issue;
mod pkcs12;
mod show;
mod trust;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::ensure;
use tagvouch_link::{KeyType, Revocations, Role, TlsSettings};
use tagvouch_site::Authority;

use crate::args::SiteArg;
use crate::terminal::{confirm, counted, note, warn};
use show::Output;

/// Look after the certificates of readers and clients
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    tagvouch cert list\n  \
    tagvouch cert renew client reader")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
    /// Use the CA in this folder, in place of the site's
    #[arg(long, global = true, value_name = "DIR", display_order = 90)]
    authority: Option<PathBuf>,
    /// Print one JSON object for each certificate
    #[arg(long, global = true, display_order = 91)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    Issue(issue::Issue),
    Sign(issue::Sign),
    Export(pkcs12::Export),
    Show(show::Show),
    List(show::List),
    /// Replace a certificate with a later one for the same key; running commands take it up
    #[command(after_help = "Example:\n  tagvouch cert renew client reader")]
    Renew {
        /// A name in the CA's folder, or a certificate's file
        #[arg(value_name = "NAME|FILE", required = true)]
        certificates: Vec<String>,
        #[command(flatten)]
        life: Life,
    },
    /// Withdraw certificates, and close the links that rest on them
    #[command(after_help = "Example:\n  tagvouch cert revoke dock-1")]
    Revoke {
        /// A name, for all of its certificates, or one certificate's serial
        #[arg(value_name = "NAME|SERIAL")]
        certificate: String,
        /// Do not ask for confirmation
        #[arg(long, short)]
        yes: bool,
    },
    Trust(trust::Trust),
    Forget(trust::Forget),
    /// Make a CA apart from the site's, such as an RSA one for readers that know nothing else
    #[command(after_help = "Example:\n  tagvouch cert new-ca rsa-ca --key-type rsa")]
    NewCa {
        /// The folder for it
        dir: PathBuf,
        /// p256, p384, rsa (2048 bits), rsa3072 or rsa4096
        #[arg(long, value_name = "TYPE", default_value = "p256")]
        key_type: KeyType,
    },
}

#[derive(clap::Args)]
struct Life {
    /// How many days it is valid
    #[arg(long, value_name = "N", default_value_t = 730, value_parser = clap::value_parser!(u16).range(1..=7300))]
    days: u16,
}

impl Life {
    fn validity(&self) -> Duration {
        Duration::from_secs(86_400) * self.days.into()
    }
}

/// What every subcommand is given.
struct Office<'a> {
    site: &'a SiteArg,
    authority: Option<PathBuf>,
    output: Output,
}

impl Args {
    pub(crate) async fn run(self, site: &SiteArg) -> anyhow::Result<ExitCode> {
        let office = Office { site, authority: self.authority, output: Output { json: self.json } };
        let done = match self.command {
            Command::Issue(args) => args.run(&office),
            Command::Sign(args) => args.run(&office),
            Command::Export(args) => args.run(&office),
            Command::Show(args) => args.run(&office).await,
            Command::List(args) => return args.run(&office),
            Command::Renew { certificates, life } => {
                let authority = office.authority()?;
                certificates.iter().try_for_each(|name| {
                    let file = office.find(name)?;
                    let renewed = authority.renew(&file, Some(life.validity()))?;
                    office.output.certificate(renewed.info(), &[&file])
                })
            }
            Command::Revoke { certificate, yes } => {
                let authority = office.authority()?;
                confirm(&format!("revoke {certificate:?}"), yes)?;
                let revoked = authority.revoke(&certificate)?;
                // The site then knows of them, whatever becomes of the list.
                office.revocations()?.1.into_iter().for_each(warn);
                office.output.records(&revoked)?;
                note(format_args!(
                    "revoked {}; copy {} to every end that does not read it from there",
                    counted(revoked.len() as u64, "certificate"),
                    authority.crl_path().display()
                ));
                Ok(())
            }
            Command::Trust(args) => args.run(&office).await,
            Command::Forget(args) => args.run(&office),
            Command::NewCa { dir, key_type } => {
                let authority = Authority::create_with(&dir, key_type)?;
                office.output.certificate(authority.info(), &[&authority.ca_path()])
            }
        };
        done.map(|()| ExitCode::SUCCESS)
    }
}

impl Office<'_> {
    fn folder(&self) -> anyhow::Result<PathBuf> {
        self.authority.clone().map_or_else(|| Ok(self.site.open()?.certificates()), Ok)
    }

    fn authority(&self) -> anyhow::Result<Authority> {
        Ok(Authority::open(&self.folder()?)?)
    }

    /// What the CA has revoked, as the site's ends see it, and any warning about its list.
    fn revocations(&self) -> anyhow::Result<(Revocations, Option<String>)> {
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
    fn revocations_or_warning(&self) -> (Revocations, Option<String>) {
        self.revocations().unwrap_or_else(|error| {
            (Revocations::default(), Some(format!("revocations are not checked: {error:#}")))
        })
    }

    /// The file with this path, or else the certificate with this name in the CA's folder.
    fn find(&self, name: &str) -> anyhow::Result<PathBuf> {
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
fn file_for(folder: &Path, name: &str, extension: &str) -> PathBuf {
    let stem = name.trim().replace(|c: char| !c.is_alphanumeric() && !"-._".contains(c), "_");
    folder.join(format!("{stem}.{extension}"))
}
