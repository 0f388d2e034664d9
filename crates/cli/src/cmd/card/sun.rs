use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use serde_json::json;
use tagvouch_auth::Verdict;
use tagvouch_card::sun::{KeySystem, Template};
use tagvouch_crypto::Key;
use tagvouch_gateway::cards::{Tapped, Taps};
use tagvouch_text::hex;
use tagvouch_text::safe::for_terminal;

use super::target::registry_if_any;
use super::verdicts::Report;
use crate::args::SiteArg;
use crate::terminal::{note, out};
use crate::{BadUsage, secret};

const AFTER_HELP: &str = "\
The site keeps each enrolled tag's file key and last counter, so that a URL passes only once. The \
best verdict is `identified`. A tag that `card provision` set up needs no key. Otherwise a key \
that is not given is the factory's, all zeros. A tap is \
`inconclusive` under that file key, and with neither a site nor --after.

Example:
  tagvouch card sun --enroll --label Sample --file-key-file file.key \\
    'https://example.com/?uid=041E3C8A2D6B80&ctr=000006&cmac=25707EEAF95A8B84'";

/// Give a verdict on the URL that an NTAG 424 DNA gave a phone
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct Args {
    /// The URL that the tag gave
    url: String,
    /// A file with the key that hides the UID, in hex [default: $TAGVOUCH_SUN_META_KEY]
    #[arg(long, value_name = "FILE")]
    meta_key_file: Option<PathBuf>,
    /// A file with the key of the MAC, in hex, to enrol or without a site [default: $TAGVOUCH_SUN_FILE_KEY]
    #[arg(long, value_name = "FILE")]
    file_key_file: Option<PathBuf>,
    /// Derive both keys as bolt-card or sdm-backend does
    #[arg(long, value_name = "SYSTEM", conflicts_with_all = ["meta_key_file", "file_key_file"])]
    derive: Option<KeySystem>,
    /// A file with that system's master key, in hex [default: $TAGVOUCH_SUN_MASTER_KEY]
    #[arg(long, value_name = "FILE", requires = "derive")]
    master_key_file: Option<PathBuf>,
    /// Where the URL has its fields, such as '/t/{uid}-{ctr}/{mac}'; also {picc}, {enc} and {tamper}
    #[arg(long, value_name = "TEXT")]
    template: Option<Template>,
    /// The byte of the decrypted data at which a TagTamper's status begins
    #[arg(long, value_name = "N")]
    tamper_at: Option<usize>,
    /// The last counter that you have seen from this tag; a tap must be above it
    #[arg(long, value_name = "N")]
    after: Option<u32>,
    /// First enrol the tag with the file key, if that fits the MAC
    #[arg(long, alias = "enrol")]
    enroll: bool,
    /// Your name for the tag
    #[arg(long, value_name = "TEXT", requires = "enroll")]
    label: Option<String>,
    #[command(flatten)]
    report: Report,
}

impl Args {
    pub(super) fn run(self, site: &SiteArg) -> anyhow::Result<ExitCode> {
        let registry = if self.enroll { Some(site.registry()?) } else { registry_if_any(site)? };
        let meta_key = key("--meta-key-file", &self.meta_key_file, "TAGVOUCH_SUN_META_KEY")?;
        let file_key = key("--file-key-file", &self.file_key_file, "TAGVOUCH_SUN_FILE_KEY")?;
        let master_key =
            key("--master-key-file", &self.master_key_file, "TAGVOUCH_SUN_MASTER_KEY")?;
        ensure!(
            self.derive.is_none() || master_key.is_some(),
            BadUsage::new("--derive needs --master-key-file or TAGVOUCH_SUN_MASTER_KEY")
        );
        let taps = Taps {
            registry: registry.as_ref(),
            meta_key,
            file_key,
            after: self.after,
            derived: self.derive.zip(master_key),
            template: self.template,
            tamper_at: self.tamper_at,
        };
        if self.enroll {
            taps.enrol(&self.url, self.label.as_deref())?;
        }
        let Tapped { verification, tap, data, tamper, .. } = taps.verify(&self.url)?;
        let tamper = tamper.map(<&str>::from);
        let more = vec![
            ("uid", json!(tap.map(|tap| hex::encode(&tap.uid)))),
            ("counter", json!(tap.and_then(|tap| tap.counter))),
            ("data", json!(data.as_deref().map(hex::encode))),
            ("tamper", json!(tamper)),
        ];
        let status = self.report.show(&verification, more)?;
        if let Some(data) = data.filter(|data| !data.is_empty() && !self.report.json) {
            out!("    data: {}", for_terminal(&String::from_utf8_lossy(&data)))?;
        }
        if let Some(tamper) = tamper.filter(|_| !self.report.json) {
            out!("    seal: {tamper}")?;
        }
        if verification.verdict == Verdict::Unknown && tap.is_some() {
            note("--enroll adds the tag to the site");
        }
        Ok(status)
    }
}

fn key(flag: &str, file: &Option<PathBuf>, variable: &str) -> anyhow::Result<Option<Key>> {
    secret::hex_key(flag, file.as_deref(), variable, &[16])
}
