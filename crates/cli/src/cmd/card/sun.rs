use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use serde_json::json;
use tagvouch_auth::Verdict;
use tagvouch_crypto::Key;
use tagvouch_gateway::cards::{Tapped, Taps};
use tagvouch_text::hex;
use tagvouch_text::safe::for_terminal;
use zeroize::Zeroizing;

use super::target::registry_if_any;
use super::verdicts::Report;
use crate::args::SiteArg;
use crate::secret;
use crate::terminal::{note, out};

const AFTER_HELP: &str = "\
The site keeps each enrolled tag's file key and last counter, so that a URL passes only once. The \
best verdict is `identified`. A key that is not given is the factory's, all zeros. A tap is \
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
        let taps = Taps { registry: registry.as_ref(), meta_key, file_key, after: self.after };
        if self.enroll {
            taps.enrol(&self.url, self.label.as_deref())?;
        }
        let Tapped { verification, tap, data, .. } = taps.verify(&self.url)?;
        let more = vec![
            ("uid", json!(tap.map(|tap| hex::encode(&tap.uid)))),
            ("counter", json!(tap.map(|tap| tap.counter))),
            ("data", json!(data.as_deref().map(hex::encode))),
        ];
        let status = self.report.show(&verification, more)?;
        if let Some(data) = data.filter(|data| !data.is_empty() && !self.report.json) {
            out!("    data: {}", for_terminal(&String::from_utf8_lossy(&data)))?;
        }
        if verification.verdict == Verdict::Unknown && tap.is_some() {
            note("--enroll adds the tag to the site");
        }
        Ok(status)
    }
}

fn key(flag: &str, file: &Option<PathBuf>, variable: &str) -> anyhow::Result<Option<Key>> {
    let Some(text) = secret::given(flag, file.as_deref(), variable)? else { return Ok(None) };
    let bytes = hex::decode(&text).ok().map(Zeroizing::new).filter(|bytes| bytes.len() == 16);
    let source = file.as_ref().map_or(variable.into(), |path| path.display().to_string());
    Ok(Some(Key::new(&bytes.with_context(|| format!("{source} must hold 32 hex digits"))?)?))
}
