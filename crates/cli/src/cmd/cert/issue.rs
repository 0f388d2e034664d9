use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::ensure;
use tagvouch_link::{CertificateInfo, KeyType, Role};
use tagvouch_registry::Action;
use tagvouch_site::{Request, SigningRequest};

use super::context::{Context, file_for, refuse_existing};
use super::pkcs12::Protection;
use crate::args::ReasonArg;
use crate::terminal::{ask, note, warn};

const ISSUE_HELP: &str = "\
It writes NAME.pem and NAME.key. A name that is a host name or an address counts as a host.

Examples:
  tagvouch cert issue reader dock-1.example.com --host 192.0.2.10 --key-type rsa --pkcs12
  tagvouch cert issue client warehouse-app --out app-certs";

/// Make a key and its certificate
#[derive(clap::Args)]
#[command(after_help = ISSUE_HELP)]
pub(super) struct Issue {
    /// reader or client
    role: Role,
    /// The name by which peers allow it and you revoke it
    name: String,
    /// A host name or IP address by which it is dialled; repeat it for more
    #[arg(long, value_name = "HOST")]
    host: Vec<String>,
    /// p256, p384, rsa (2048 bits), rsa3072 or rsa4096
    #[arg(long, value_name = "TYPE", default_value = "p256")]
    key_type: KeyType,
    #[command(flatten)]
    validity: Validity,
    #[command(flatten)]
    reason: ReasonArg,
    /// The folder for its files [default: the CA's]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write over the key and certificate that have this name; without --host, its hosts are kept
    #[arg(long)]
    replace: bool,
    /// Also write NAME.p12, the PKCS#12 file that readers import
    #[arg(long)]
    pkcs12: bool,
    #[command(flatten)]
    protection: Protection,
}

impl Issue {
    pub(super) fn run(self, context: &Context) -> anyhow::Result<()> {
        let authority = context.authority()?;
        let folder = self.out.map_or_else(|| context.folder(), Ok)?;
        let [cert, key, bundle] =
            ["pem", "key", "p12"].map(|end| file_for(&folder, &self.name, end));
        let mut request = Request::new(self.role, &self.name);
        request.hosts = self.host;
        request.key_type = self.key_type;
        request.validity = self.validity.duration();

        // Whatever can fail is tried first, so that the CA records no certificate that nobody has.
        let replaces = self.replace && cert.exists();
        if replaces {
            request.succeed(&cert)?;
        } else {
            let hint = "renew it, or add --replace for a new key";
            ensure!(!cert.exists(), "{} already exists; {hint}", cert.display());
            refuse_existing(&key)?;
        }
        let packs = self.pkcs12 || self.protection.is_asked_for();
        let password =
            packs.then(|| refuse_existing(&bundle).and_then(|()| self.protection.password()));
        let password = password.transpose()?;
        make_folder(&folder)?;

        let issue = || authority.issue(&request);
        let issued =
            context.audited((Action::CertIssue, &self.reason), issue, |it| vec![it.info()])?;
        if replaces { issued.replace(&cert, &key) } else { issued.save(&cert, &key) }?;
        let (ca, mut files) = (authority.ca_path(), vec![&*cert, &*key]);
        if let Some(password) = password {
            issued.save_pkcs12(&bundle, &password, self.protection.profile())?;
            files.push(&bundle);
        }
        context.print_certificate(issued.info(), &files)?;
        note(format_args!("its holder must trust {}", ca.display()));
        if replaces {
            note("the earlier certificate stays valid, unless you revoke it by its serial");
        }
        warn_if_hostless(issued.info());
        Ok(())
    }
}

/// Certify a key that stays in its reader, from the reader's signing request
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tagvouch cert sign dock-1.csr --name dock-1 --host 192.0.2.10")]
pub(super) struct Sign {
    /// The request (PKCS#10), as PEM or DER
    request: PathBuf,
    /// reader or client
    #[arg(long, default_value = "reader")]
    role: Role,
    /// Certify this name, and none of the names and hosts that the request asks for
    #[arg(long)]
    name: Option<String>,
    /// Add a host name or IP address; repeat it for more
    #[arg(long, value_name = "HOST")]
    host: Vec<String>,
    #[command(flatten)]
    validity: Validity,
    #[command(flatten)]
    reason: ReasonArg,
    /// The certificate's file [default: NAME.pem in the CA's folder]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Certify the names that the request asks for, without asking
    #[arg(long, short)]
    yes: bool,
}

impl Sign {
    pub(super) fn run(self, context: &Context) -> anyhow::Result<()> {
        let (authority, csr) = (context.authority()?, SigningRequest::load(&self.request)?);
        let mut request = match &self.name {
            Some(name) => Request::new(self.role, name),
            None => csr.to_request(self.role),
        };
        ensure!(!request.name.is_empty(), "the request names nobody; give a name with --name");
        let file = match self.out {
            Some(file) => file,
            None => file_for(&context.folder()?, &request.name, "pem"),
        };
        refuse_existing(&file)?;
        // Whoever holds the key could pose as any host that the request names.
        if self.name.is_none() && !self.yes {
            let (name, hosts) = (&request.name, request.hosts.join(", "));
            note(format_args!("the request asks for the name {name} and the hosts [{hosts}]"));
            ask("Certify those?", "add --yes to certify those, or choose others with --name")?;
        }
        request.hosts.extend(self.host);
        request.validity = self.validity.duration();
        file.parent().map_or(Ok(()), make_folder)?;
        let sign = || authority.sign(&csr, &request);
        let issued =
            context.audited((Action::CertIssue, &self.reason), sign, |it| vec![it.info()])?;
        issued.save_certificate(&file)?;
        warn_if_hostless(issued.info());
        context.print_certificate(issued.info(), &[&file])
    }
}

#[derive(clap::Args)]
pub(super) struct Validity {
    /// How many days it is valid
    #[arg(long, value_name = "N", default_value_t = 730, value_parser = clap::value_parser!(u16).range(1..=7300))]
    days: u16,
}

impl Validity {
    pub(super) fn duration(&self) -> Duration {
        Duration::from_secs(86_400) * self.days.into()
    }
}

fn make_folder(folder: &Path) -> anyhow::Result<()> {
    let failed = |cause| anyhow::anyhow!("cannot make the folder {}: {cause}", folder.display());
    std::fs::create_dir_all(folder).map_err(failed)
}

fn warn_if_hostless(certificate: &CertificateInfo) {
    if certificate.role == Some(Role::Reader) && certificate.names.is_empty() {
        warn("it is valid for no host, so a client that dials this reader refuses it; see --host");
    }
}
