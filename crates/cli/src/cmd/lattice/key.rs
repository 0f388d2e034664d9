use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde_json::json;
use tagvouch_auth::{KeyLedger, KeyPair, LedgerError, Scheme};
use tagvouch_registry::Registry;
use tagvouch_text::draft::{self, Readers};

use crate::terminal::{counted, json_line, note, or_dash, out, table, warn};

const AFTER_HELP: &str = "\
Each lattice scheme has numbered key pairs, derived from the site's master key. New tags get the \
current one, and tags with an older one are identified until it is retired or spent.

A pair is spent when as many replies as the budget allows were made for it and failed their \
check, since each such failure can tell an attacker a little about the key. Reprogram its tags and \
retire it, or raise the budget to accept the risk.

Examples:
  tagvouch lattice key list
  tagvouch lattice key export ring-lwe rom.hex
  tagvouch lattice key rotate ring-lwe";

/// List, export, rotate and retire the site's key pairs
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the key pairs and their failures
    #[command(after_help = "Example:\n  tagvouch lattice key list ring-lwe --json")]
    List {
        /// The schemes [default: those of enrolled tags]
        #[arg(value_name = "SCHEME", value_parser = scheme)]
        schemes: Vec<&'static dyn Scheme>,
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// Write a public key as a ROM image
    #[command(after_help = "Example:\n  tagvouch lattice key export ml-kem-512 key.bin")]
    Export {
        #[command(flatten)]
        output: Output,
        /// hex is a word a line, for Verilog's $readmemh; bin packs the words without gaps
        /// [default: bin if FILE ends in .bin, and otherwise hex]
        #[arg(long, value_enum)]
        format: Option<Format>,
    },
    /// Write what each active tag of a scheme must hold beside the ROM, as CSV of mode 0600
    #[command(visible_alias = "personalize")]
    #[command(after_help = "Example:\n  tagvouch lattice key personalise lwe-fast-p2 memories.csv")]
    Personalise(Output),
    /// Add a key pair for new tags; tags with an older one are still identified
    #[command(after_help = "Example:\n  tagvouch lattice key rotate ring-lwe")]
    Rotate(Named),
    /// Stop using a key pair, so that its tags become unknown
    #[command(after_help = "Example:\n  tagvouch lattice key retire ring-lwe 1")]
    Retire(Numbered),
    /// Undo a retirement
    #[command(after_help = "Example:\n  tagvouch lattice key reinstate ring-lwe 1")]
    Reinstate(Numbered),
    /// Set how many failures spend a key pair
    #[command(after_help = "Example:\n  tagvouch lattice key budget ring-lwe 128")]
    Budget {
        #[command(flatten)]
        named: Named,
        /// The failures that each pair may have
        failures: u32,
    },
}

#[derive(clap::Args)]
struct Named {
    /// A lattice scheme, such as ring-lwe
    #[arg(value_parser = scheme)]
    scheme: &'static dyn Scheme,
}

#[derive(clap::Args)]
struct Numbered {
    #[command(flatten)]
    named: Named,
    /// The key pair's number
    number: u32,
}

#[derive(clap::Args)]
struct Output {
    #[command(flatten)]
    named: Named,
    /// A new file to write
    file: PathBuf,
    /// The key pair [default: the current one]
    #[arg(long, value_name = "N")]
    number: Option<u32>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Hex,
    Bin,
}

fn scheme(name: &str) -> Result<&'static dyn Scheme, String> {
    let problem = "only the lattice schemes have key pairs: ml-kem-512, ring-lwe and lwe-*";
    match tagvouch_auth::scheme(name) {
        Some(scheme) if scheme.lattice().is_some() => Ok(scheme),
        // The hint says what is wrong with custom parameters.
        None if name.to_lowercase().starts_with("lwe") => Err(tagvouch_auth::scheme_hint(name)),
        _ => Err(problem.into()),
    }
}

impl Args {
    pub(super) fn run(self, registry: &Registry) -> anyhow::Result<()> {
        match self.command {
            Command::List { schemes, json } => list(registry, schemes, json),
            Command::Export { output, format } => output.export(registry, format),
            Command::Personalise(output) => output.personalise(registry),
            Command::Rotate(named) => named.change(registry, KeyLedger::rotate),
            Command::Retire(Numbered { named, number }) => {
                named.change(registry, |ledger| ledger.set_retired(number, true))
            }
            Command::Reinstate(Numbered { named, number }) => {
                named.change(registry, |ledger| ledger.set_retired(number, false))?;
                if !registry.key_ledger(named.scheme)?.entry(number)?.status.is_in_use() {
                    warn(format_args!(
                        "key pair {number} is spent; only a higher `budget` brings it back into use"
                    ));
                }
                Ok(())
            }
            Command::Budget { named, failures } => {
                named.change(registry, |ledger| ledger.set_budget(failures))
            }
        }
    }
}

impl Named {
    fn change(
        &self,
        registry: &Registry,
        change: impl FnOnce(&mut KeyLedger) -> Result<(), LedgerError>,
    ) -> anyhow::Result<()> {
        registry.change_key_ledger(self.scheme, |ledger| anyhow::Ok(change(ledger)?))?;
        list(registry, vec![self.scheme], false)
    }
}

impl Output {
    /// The pair to write, which must be in use: a tag made with another would not be identified.
    fn pair(&self, registry: &Registry) -> anyhow::Result<KeyPair> {
        let ledger = registry.key_ledger(self.named.scheme)?;
        let entry = ledger.entry(self.number.unwrap_or(ledger.current()))?;
        ensure!(entry.status.is_in_use(), "key pair {} is {}", entry.number, entry.status);
        registry.key_pair(self.named.scheme, Some(entry.number))?.context("the key pair has gone")
    }

    fn export(&self, registry: &Registry, format: Option<Format>) -> anyhow::Result<()> {
        let pair = self.pair(registry)?;
        let rom = pair.rom();
        let is_bin = tagvouch_text::file::extension(&self.file) == "bin";
        let image = match format.unwrap_or(if is_bin { Format::Bin } else { Format::Hex }) {
            Format::Hex => rom.to_hex().into_bytes(),
            Format::Bin => rom.to_bytes(),
        };
        let written = draft::create(&self.file, Readers::Everyone, image);
        written.with_context(|| format!("cannot create {}", self.file.display()))?;
        let (words, bits) = (rom.words.len(), rom.word_bits);
        wrote(&format!("a public key of {words} {bits}-bit words"), &pair, &self.file);
        Ok(())
    }

    fn personalise(&self, registry: &Registry) -> anyhow::Result<()> {
        let pair = self.pair(registry)?;
        let tags = registry.export_tag_memories(self.named.scheme, &pair, &self.file)?;
        wrote(&format!("the memory of {}", counted(tags, "tag")), &pair, &self.file);
        Ok(())
    }
}

fn wrote(what: &str, pair: &KeyPair, file: &Path) {
    note(format_args!("Wrote {what} for key pair {} to {}.", pair.number(), file.display()));
}

fn list(
    registry: &Registry,
    mut schemes: Vec<&'static dyn Scheme>,
    json: bool,
) -> anyhow::Result<()> {
    if schemes.is_empty() {
        let enrolled = registry.kinds()?.into_iter().map(|kind| kind.scheme);
        schemes.extend(enrolled.filter(|scheme| scheme.lattice().is_some()));
        schemes.dedup();
    }
    let mut rows = vec![["Scheme", "Pair", "Status", "Failures", "Budget"].map(String::from)];
    for scheme in &schemes {
        let ledger = registry.key_ledger(*scheme)?;
        let (name, budget) = (scheme.name(), ledger.budget());
        for entry in ledger.entries() {
            let (number, status) = (entry.number, entry.status.to_string());
            let failures = budget.map(|_| entry.failures);
            if json {
                let object = json!({
                    "scheme": name, "number": number, "status": status, "failures": failures,
                    "budget": budget,
                });
                out!("{}", json_line(&object))?;
            }
            let [failures, budget] = [or_dash(failures), or_dash(budget)];
            rows.push([name.into(), number.to_string(), status, failures, budget]);
        }
    }
    if schemes.is_empty() {
        note("No tag of a lattice scheme is enrolled. Name a scheme to see its key pairs.");
    } else if !json {
        out!("{}", table(&rows).join("\n"))?;
    }
    Ok(())
}
