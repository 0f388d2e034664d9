use std::path::Path;
use std::process::ExitCode;
use std::time::SystemTime;

use tagvouch_link::{CertificateInfo, Profile};
use tagvouch_site::{Record, Status};

use super::context::Context;
use super::output::revocation_warning;
use super::trust;
use crate::terminal::{counted, note, out, warn};

/// Describe the certificates in a file, or the one that a reader presents
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tagvouch cert show client\n  tagvouch cert show llrps://dock-1"
)]
pub(super) struct Show {
    /// A name in the CA's folder, a PEM or DER file, or llrps://host[:5085]
    #[arg(value_name = "NAME|FILE|READER")]
    certificate: String,
    /// modern, or legacy for readers with only RSA key exchange or CBC
    #[arg(long, value_name = "PROFILE", default_value = "modern")]
    tls_profile: Profile,
}

impl Show {
    pub(super) async fn run(self, context: &Context<'_>) -> anyhow::Result<()> {
        let certificates = if self.names_a_reader() {
            let presented = trust::fetch(&self.certificate.parse()?, self.tls_profile).await?;
            note(
                "the reader presents this certificate, whose issuer and names have not been checked",
            );
            vec![presented]
        } else {
            CertificateInfo::load(&context.find(&self.certificate)?)?
        };
        let (revocations, warning) = context.revocations_or_warning();
        warning.into_iter().for_each(warn);
        for (index, certificate) in certificates.iter().enumerate() {
            if index > 0 && !context.json {
                out!()?;
            }
            let revoked = revocations.since(certificate);
            context.print_standing(certificate, revoked)?;
            let revocation = revoked.map(|since| revocation_warning(certificate, since));
            let warning = revocation.or_else(|| certificate.expiry_warning(SystemTime::now()));
            warning.into_iter().for_each(warn);
        }
        Ok(())
    }

    /// An address with a password or a query counts, since its error does not repeat them.
    fn names_a_reader(&self) -> bool {
        let text = &self.certificate;
        let may_hold_secret = text.contains('?') || (text.contains(':') && text.contains('@'));
        text.contains("://") || (may_hold_secret && !Path::new(text).exists())
    }
}

/// List what the CA has issued, and warn of what expires within 30 days
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tagvouch cert list --strict\n  tagvouch cert list --trusted")]
pub(super) struct List {
    /// List the readers that `cert trust` has pinned instead
    #[arg(long)]
    trusted: bool,
    /// Exit with status 3 if there is a warning, for a scheduled check
    #[arg(long, conflicts_with = "trusted")]
    strict: bool,
}

impl List {
    pub(super) fn run(self, context: &Context) -> anyhow::Result<ExitCode> {
        if self.trusted {
            return trust::list(context).map(|()| ExitCode::SUCCESS);
        }
        let authority = context.authority()?;
        let mut records = authority.list()?;
        let (revocations, list_warning) = context.revocations_or_warning();
        let is_unpublished = |record: &Record| {
            record.revoked.is_some() && revocations.since(&record.certificate).is_none()
        };
        let list_warning = list_warning.or_else(|| {
            let serial = &records.iter().find(|record| is_unpublished(record))?.certificate.serial;
            let list = authority.crl_path().display().to_string();
            Some(format!(
                "{list} lacks a revocation; `tagvouch cert revoke {serial}` writes it anew"
            ))
        });
        for record in &mut records {
            record.revoked = record.revoked.or(revocations.since(&record.certificate));
        }
        context.print_records(&records)?;
        let due = records
            .iter()
            .zip(Status::of(&records, SystemTime::now()))
            .filter(|(_, status)| !matches!(status, Status::Revoked | Status::Superseded));
        let current = due.map(|(record, _)| &record.certificate).chain([authority.info()]);
        let warnings =
            current.filter_map(|certificate| certificate.expiry_warning(SystemTime::now()));
        let count = warnings.chain(list_warning).inspect(|warning| warn(warning)).count();
        if !self.strict || count == 0 {
            return Ok(ExitCode::SUCCESS);
        }
        note(format_args!("{} to look after", counted(count as u64, "warning")));
        Ok(crate::DID_NOT_PASS.into())
    }
}
