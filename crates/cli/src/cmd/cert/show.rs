use std::path::Path;
use std::process::ExitCode;
use std::time::SystemTime;

use serde_json::{Value, json};
use tagvouch_gateway::format_time;
use tagvouch_link::{CertificateInfo, Profile};
use tagvouch_site::{Record, Status};
use tagvouch_text::safe::for_terminal;

use super::{Office, trust};
use crate::terminal::{counted, json_line, note, or_dash, out, table, warn};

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
    pub(super) async fn run(self, office: &Office<'_>) -> anyhow::Result<()> {
        let certificates = match self.names_a_reader() {
            true => {
                let presented = trust::fetch(&self.certificate.parse()?, self.tls_profile).await?;
                note(
                    "the reader presents this certificate, whose issuer and names have not been checked",
                );
                vec![presented]
            }
            false => CertificateInfo::load(&office.find(&self.certificate)?)?,
        };
        let (revocations, warning) = office.revocations_or_warning();
        warning.into_iter().for_each(warn);
        for (index, certificate) in certificates.iter().enumerate() {
            if index > 0 && !office.output.json {
                out!()?;
            }
            let revoked = revocations.since(certificate);
            office.output.standing(certificate, revoked)?;
            let revocation = revoked.map(|since| revocation_warning(certificate, since));
            revocation
                .or_else(|| certificate.expiry_warning(SystemTime::now()))
                .into_iter()
                .for_each(warn);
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
    pub(super) fn run(self, office: &Office) -> anyhow::Result<ExitCode> {
        if self.trusted {
            return trust::list(office).map(|()| ExitCode::SUCCESS);
        }
        let authority = office.authority()?;
        let (mut records, (revocations, list_warning)) =
            (authority.list()?, office.revocations_or_warning());
        let is_unpublished = |record: &Record| {
            record.revoked.is_some() && revocations.since(&record.certificate).is_none()
        };
        let list_warning = list_warning.or_else(|| {
            let serial = &records.iter().find(|record| is_unpublished(record))?.certificate.serial;
            let list = authority.crl_path();
            Some(format!(
                "{} lacks a revocation; `tagvouch cert revoke {serial}` writes it anew",
                list.display()
            ))
        });
        for record in &mut records {
            record.revoked = record.revoked.or(revocations.since(&record.certificate));
        }
        office.output.records(&records)?;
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

/// Prints certificates for people or as JSON.
pub(super) struct Output {
    pub(super) json: bool,
}

impl Output {
    /// One certificate, and the files that were written for it.
    pub(super) fn certificate(
        &self,
        info: &CertificateInfo,
        files: &[&Path],
    ) -> anyhow::Result<()> {
        let files: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
        if self.json {
            let mut object = to_json(info);
            if !files.is_empty() {
                object["files"] = json!(files);
            }
            return Ok(out!("{}", json_line(&object))?);
        }
        let mut lines = describe(info);
        lines.extend(files.iter().map(|file| format!("{:<13}{}", "wrote", for_terminal(file))));
        Ok(out!("{}", lines.join("\n"))?)
    }

    /// One certificate, and when it was revoked.
    fn standing(&self, info: &CertificateInfo, revoked: Option<SystemTime>) -> anyhow::Result<()> {
        let (mut object, mut lines) = (to_json(info), describe(info));
        object["revoked"] = revoked.map(format_time).into();
        lines.extend(revoked.map(|since| format!("{:<13}{}", "revoked", day(since))));
        Ok(out!("{}", if self.json { json_line(&object) } else { lines.join("\n") })?)
    }

    pub(super) fn records(&self, records: &[Record]) -> anyhow::Result<()> {
        let mut rows =
            vec![["Name", "Role", "Status", "Expires", "Key", "Serial", "Hosts"].map(String::from)];
        for (Record { certificate, revoked, .. }, status) in
            records.iter().zip(Status::of(records, SystemTime::now()))
        {
            if self.json {
                let mut object = to_json(certificate);
                (object["status"], object["revoked"]) =
                    (status.name().into(), revoked.map(format_time).into());
                out!("{}", json_line(&object))?;
            }
            let CertificateInfo { name, role, not_after, key_type, serial, names, .. } =
                certificate.clone();
            let (status, key) = (status.name().into(), key_type.to_string());
            rows.push([name, or_dash(role), status, day(not_after), key, serial, names.join(", ")]);
        }
        if !self.json {
            out!("{}", table(&rows).join("\n"))?;
        }
        Ok(())
    }
}

pub(super) fn describe(info: &CertificateInfo) -> Vec<String> {
    let issuer = if info.issuer == info.subject { "itself" } else { &info.issuer };
    let rows = [
        ("name", info.name.clone()),
        ("role", if info.is_ca { "CA".into() } else { or_dash(info.role) }),
        ("hosts", or_dash(Some(info.names.join(", ")).filter(|hosts| !hosts.is_empty()))),
        ("key", info.key_type.to_string()),
        ("valid", format!("{} to {}", day(info.not_before), day(info.not_after))),
        ("signed by", issuer.into()),
        ("serial", info.serial.clone()),
        ("fingerprint", info.fingerprint.to_string()),
    ];
    rows.map(|(label, value)| format!("{label:<13}{value}")).into()
}

pub(super) fn revocation_warning(info: &CertificateInfo, since: SystemTime) -> String {
    format!(
        "the certificate of {} (serial {}) was revoked on {}",
        info.name,
        info.serial,
        day(since)
    )
}

fn to_json(info: &CertificateInfo) -> Value {
    json!({
        "name": info.name,
        "role": info.role.map(|role| role.to_string()),
        "hosts": info.names,
        "key_type": info.key_type.to_string(),
        "not_before": format_time(info.not_before),
        "not_after": format_time(info.not_after),
        "subject": info.subject,
        "issuer": info.issuer,
        "is_ca": info.is_ca,
        "serial": info.serial,
        "fingerprint": info.fingerprint.to_string(),
    })
}

fn day(time: SystemTime) -> String {
    format_time(time).split('T').take(1).collect()
}
