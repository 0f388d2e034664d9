mod upkeep;

use std::io::{self, BufWriter, IsTerminal, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use serde_json::json;
use tagvouch_gateway::TagId;
use tagvouch_gateway::cards;
use tagvouch_gen2::Epc;
use tagvouch_registry::{Listed, Registry};
use tagvouch_site::{ExportError, export_keys};
use tagvouch_text::draft::{Draft, Readers};
use tagvouch_text::{hex, safe};

use crate::args::{ReasonArg, SiteArg};
use crate::progress::during;
use crate::terminal::{counted, json_line, note, or_dash, out, outcome};

pub(super) use upkeep::ServerArgs;

/// Look after enrolled tags, the registry and the site key
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    tagvouch registry list\n  \
    tagvouch registry revoke 3066C4409047E140075BCD15")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List enrolled tags, never with their keys
    #[command(after_help = "Example:\n  tagvouch registry list --json")]
    List {
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// Withdraw tags; running gateways notice at their next read
    #[command(
        after_help = "Example:\n  tagvouch registry revoke 3066C4409047E140075BCD15 --reason stolen"
    )]
    Revoke(Named),
    /// Undo a revocation
    #[command(after_help = "Example:\n  tagvouch registry reinstate 3066C4409047E140075BCD15")]
    Reinstate(Named),
    /// Write the tags as CSV that `enroll` can read
    #[command(
        after_help = "Examples:\n  tagvouch registry export > tags.csv\n  tagvouch registry export --keys keys.csv"
    )]
    Export {
        /// A new file to write [default: standard output]
        file: Option<PathBuf>,
        /// Write this new file, with the keys and mode 0600, for whoever personalises the tags
        #[arg(long, value_name = "FILE", conflicts_with = "file")]
        keys: Option<PathBuf>,
        #[command(flatten)]
        reason: ReasonArg,
    },
    #[command(flatten)]
    Upkeep(upkeep::Command),
}

#[derive(clap::Args)]
struct Named {
    /// Tags' EPCs, or cards' UIDs, in hex
    #[arg(value_name = "EPC", required = true)]
    tags: Vec<TagId>,
    #[command(flatten)]
    reason: ReasonArg,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Named {
    fn epcs(&self) -> Vec<Epc> {
        self.tags.iter().map(|tag| *tag.epc()).collect()
    }

    fn report(&self, verb: &str, changed: u64) -> io::Result<()> {
        let sentence = format!("{verb} {}.", counted(changed, "tag"));
        outcome(self.json, sentence, &json!({"changed": changed}))
    }
}

impl Args {
    pub(crate) fn run(self, site: &SiteArg) -> anyhow::Result<()> {
        let registry = || site.registry();
        match self.command {
            Command::Upkeep(command) => command.run(site.open()?)?,
            Command::List { json } => list(&registry()?, json)?,
            Command::Revoke(named) => named
                .report("Revoked", registry()?.by(named.reason.author()?).revoke(&named.epcs())?)?,
            Command::Reinstate(named) => named.report(
                "Reinstated",
                registry()?.by(named.reason.author()?).reinstate(&named.epcs())?,
            )?,
            Command::Export { keys: Some(path), reason, .. } => {
                let registry = registry()?.by(reason.author()?);
                let count = counted(during("exporting", || export_keys(&registry, &path))?, "key");
                let path = path.display();
                note(format_args!(
                    "Wrote {count} to {path}. Whoever has that file can clone the tags."
                ));
            }
            Command::Export { file: Some(path), .. } => {
                let registry = registry()?;
                ensure!(!path.exists(), "{} exists already; choose another name", path.display());
                let failed = || format!("cannot create {}", path.display());
                let mut draft = Draft::new(&path, Readers::Everyone).with_context(failed)?;
                let count = counted(during("exporting", || export(&registry, &mut draft))?, "tag");
                draft.create().with_context(failed)?;
                note(format_args!("Wrote {count} to {}.", path.display()));
            }
            Command::Export { .. } if io::stdout().is_terminal() => {
                let mut csv = Vec::new();
                export(&registry()?, &mut csv)?;
                String::from_utf8_lossy(&csv)
                    .lines()
                    .try_for_each(|line| out!("{}", safe::for_terminal(line)))?;
            }
            Command::Export { .. } => drop(export(&registry()?, io::stdout().lock())?),
        }
        Ok(())
    }
}

fn export(registry: &Registry, out: impl Write) -> anyhow::Result<u64> {
    match tagvouch_site::export(registry, out) {
        Err(ExportError::Write(cause)) if cause.kind() == io::ErrorKind::BrokenPipe => {
            Err(cause.into())
        }
        exported => Ok(exported?),
    }
}

fn list(registry: &Registry, json: bool) -> anyhow::Result<()> {
    let (mut out, mut written) = (BufWriter::new(io::stdout().lock()), Ok(()));
    if !json && io::stdout().is_terminal() {
        writeln!(out, "{:<24}  {:<11}  {:<7}  {:<24}  Label", "EPC", "Scheme", "Status", "TID")?;
    }
    registry.for_each(|Listed { epc, scheme, carriers, tid, label, revoked, .. }| {
        let id = TagId::enrolled(epc, scheme);
        let is_reset = cards::is_reset(registry, &epc, scheme).unwrap_or_default();
        let (scheme, tid) = (scheme.name(), tid.as_deref().map(hex::encode));
        let status = match (revoked, is_reset) {
            (true, _) => "revoked",
            (_, true) => "reset",
            _ => "active",
        };
        let line = if json {
            json_line(&json!({
                "epc": epc.to_string(), "scheme": scheme, "label": label, "tid": tid, "status": status,
                "carrier": carriers.map(|carriers| carriers.name()),
            }))
        } else {
            let (tid, label) = (or_dash(tid), label.unwrap_or_default());
            format!("{id:<24}  {scheme:<11}  {status:<7}  {tid:<24}  {}", safe::for_terminal(&label))
        };
        written = writeln!(out, "{}", line.trim_end());
        if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    Ok(written.and_then(|()| out.flush())?)
}
