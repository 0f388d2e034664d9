mod context;
mod issue;
mod output;
mod pkcs12;
mod show;
mod trust;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context as _;
use tagvouch_link::KeyType;
use tagvouch_registry::Action;
use tagvouch_site::{Authority, Record};

use crate::args::{ReasonArg, SiteArg};
use crate::terminal::{confirm, counted, note, warn};
use context::Context;
use issue::Validity;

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
        validity: Validity,
        #[command(flatten)]
        reason: ReasonArg,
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
        #[command(flatten)]
        reason: ReasonArg,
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

impl Args {
    pub(crate) async fn run(self, site: &SiteArg) -> anyhow::Result<ExitCode> {
        let context = Context { site, authority: self.authority, json: self.json };
        let done = match self.command {
            Command::Issue(args) => args.run(&context),
            Command::Sign(args) => args.run(&context),
            Command::Export(args) => args.run(&context),
            Command::Show(args) => args.run(&context).await,
            Command::List(args) => return args.run(&context),
            Command::Renew { certificates, validity, reason } => {
                let authority = context.authority()?;
                certificates.iter().try_for_each(|name| {
                    let file = context.find(name)?;
                    let renew = || authority.renew(&file, Some(validity.duration()));
                    let renewed = context
                        .audited((Action::CertRenew, &reason), renew, |it| vec![it.info()])?;
                    context.print_certificate(renewed.info(), &[&file])
                })
            }
            Command::Revoke { certificate, yes, reason } => {
                let authority = context.authority()?;
                confirm(&format!("revoke {certificate:?}"), yes)?;
                let revoked = revoke(&context, &authority, &certificate, &reason)?;
                // The site then knows of them, whatever becomes of the list.
                context.revocations()?.1.into_iter().for_each(warn);
                context.print_records(&revoked)?;
                note(format_args!(
                    "revoked {}; copy {} to every end that does not read it from there",
                    counted(revoked.len() as u64, "certificate"),
                    authority.crl_path().display()
                ));
                Ok(())
            }
            Command::Trust(args) => args.run(&context).await,
            Command::Forget(args) => args.run(&context),
            Command::NewCa { dir, key_type } => {
                let authority = Authority::create_with(&dir, key_type)?;
                context.print_certificate(authority.info(), &[&authority.ca_path()])
            }
        };
        done.map(|()| ExitCode::SUCCESS)
    }
}

/// A stolen key cannot wait for the registry, so it is revoked even if the trail is out of reach.
fn revoke(
    context: &Context,
    authority: &Authority,
    certificate: &str,
    reason: &ReasonArg,
) -> anyhow::Result<Vec<Record>> {
    reason.author()?;
    let revoked = authority.revoke(certificate)?;
    let action = (Action::CertRevoke, reason);
    let audited = context.audited(
        action,
        || Ok(revoked),
        |all| all.iter().map(|it| &it.certificate).collect(),
    );
    audited.context("it is revoked, but the audit trail lacks that")
}
