//! Certificates, for people or as JSON.

use std::path::Path;
use std::time::SystemTime;

use serde_json::{Value, json};
use tagvouch_link::CertificateInfo;
use tagvouch_model::format_time;
use tagvouch_site::{Record, Status};
use tagvouch_text::safe::for_terminal;

use super::context::Context;
use crate::terminal::{json_line, or_dash, out, outcome, table};

impl Context<'_> {
    /// One certificate, and the files that were written for it.
    pub(super) fn print_certificate(
        &self,
        info: &CertificateInfo,
        files: &[&Path],
    ) -> anyhow::Result<()> {
        let files: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
        let (mut object, mut lines) = (to_json(info), describe(info));
        if !files.is_empty() {
            object["files"] = json!(files);
        }
        lines.extend(files.iter().map(|file| format!("{:<13}{}", "wrote", for_terminal(file))));
        Ok(outcome(self.json, lines.join("\n"), &object)?)
    }

    /// One certificate, and when it was revoked.
    pub(super) fn print_standing(
        &self,
        info: &CertificateInfo,
        revoked: Option<SystemTime>,
    ) -> anyhow::Result<()> {
        let (mut object, mut lines) = (to_json(info), describe(info));
        object["revoked"] = revoked.map(format_time).into();
        lines.extend(revoked.map(|since| format!("{:<13}{}", "revoked", day(since))));
        Ok(outcome(self.json, lines.join("\n"), &object)?)
    }

    pub(super) fn print_records(&self, records: &[Record]) -> anyhow::Result<()> {
        let mut rows =
            vec![["Name", "Role", "Status", "Expires", "Key", "Serial", "Hosts"].map(String::from)];
        let statuses = Status::of(records, SystemTime::now());
        for (Record { certificate, revoked, .. }, status) in records.iter().zip(statuses) {
            if self.json {
                let mut object = to_json(certificate);
                object["status"] = status.to_string().into();
                object["revoked"] = revoked.map(format_time).into();
                out!("{}", json_line(&object))?;
            }
            let CertificateInfo { name, role, not_after, key_type, serial, names, .. } =
                certificate.clone();
            let (status, key) = (status.to_string(), key_type.to_string());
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
    let CertificateInfo { name, serial, .. } = info;
    format!("the certificate of {name} (serial {serial}) was revoked on {}", day(since))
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
