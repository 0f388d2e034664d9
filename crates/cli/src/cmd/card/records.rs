//! Sealed records: `put`, `get`, `list` and `rm`.

use std::io::{self, IsTerminal, Read, Write};
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use serde_json::json;
use tagvouch_card::Card;
use tagvouch_card::Error::NoRecords;
use tagvouch_card::records::SecretKind;
use tagvouch_gateway::cards::{Cards, Error, Listing, Stored};
use tagvouch_text::safe::for_terminal;
use zeroize::Zeroizing;

use super::Target;
use super::target::registry_if_any;
use crate::args::SiteArg;
use crate::terminal::{counted, json_line, note, out, table};
use crate::{BadUsage, secret};

/// More than any card holds.
const VALUE_LIMIT: u64 = 4096;

const PASSPHRASE_VARIABLE: &str = "TAGVOUCH_PASSPHRASE";

#[derive(clap::Args)]
pub(super) struct PassphraseFile {
    /// A file with the passphrase, for a card without the site's key [default: $TAGVOUCH_PASSPHRASE]
    #[arg(long, value_name = "FILE")]
    passphrase_file: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(super) struct Sealing {
    #[command(flatten)]
    file: PassphraseFile,
    /// Ask for a passphrase, rather than use $TAGVOUCH_PASSPHRASE or the site's key
    #[arg(long, conflicts_with = "passphrase_file")]
    ask: bool,
}

/// Store standard input on the card under a name, encrypted and authenticated
#[derive(clap::Args)]
#[command(after_help = "Example:\n  printf 4711 | tagvouch card put locker")]
pub(super) struct Put {
    /// The value's name, of 1 to 64 bytes
    name: String,
    /// Erase whatever else the card holds, records included; an enrolled card must pass first
    #[arg(long)]
    overwrite: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    sealing: Sealing,
}

/// Print a stored value
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tagvouch card get locker")]
pub(super) struct Get {
    /// The value's name
    name: String,
    #[command(flatten)]
    sealing: Sealing,
}

/// List the stored values and the free space
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tagvouch card list --reader virtual:card.bin")]
pub(super) struct List {
    /// Print one JSON object for each value
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    sealing: Sealing,
}

/// Remove a stored value
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tagvouch card rm locker")]
pub(super) struct Remove {
    /// The value's name
    name: String,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    sealing: Sealing,
}

impl PassphraseFile {
    pub(super) fn read(&self) -> anyhow::Result<Option<Zeroizing<String>>> {
        secret::given("--passphrase-file", self.passphrase_file.as_deref(), PASSPHRASE_VARIABLE)
    }
}

impl Sealing {
    /// Runs `job` on the card. The card is let go while a passphrase is typed.
    pub(super) fn with<T>(
        &self,
        target: &Target,
        site: &SiteArg,
        job: impl Fn(Cards, &mut Card) -> Result<T, Error>,
    ) -> anyhow::Result<T> {
        let registry = registry_if_any(site)?;
        let mut passphrase = if self.ask { None } else { self.file.read()? };
        loop {
            let cards = Cards::new(registry.as_ref(), passphrase.as_deref().map(String::as_str))
                .insisting_on_a_passphrase(self.ask);
            match target.run(cards, |card| Ok(job(cards, card)))?.0 {
                Err(Error::NeedsPassphrase { is_new }) => {
                    passphrase = Some(self.ask_passphrase(is_new)?)
                }
                Err(error @ Error::IdlePassphrase) if self.ask => {
                    bail!("{error} by dropping --ask")
                }
                Err(error @ Error::IdlePassphrase) if self.uses_the_variable() => {
                    bail!("{error} by unsetting {PASSPHRASE_VARIABLE}")
                }
                done => return Ok(done?),
            }
        }
    }

    fn uses_the_variable(&self) -> bool {
        !self.ask
            && self.file.passphrase_file.is_none()
            && std::env::var_os(PASSPHRASE_VARIABLE).is_some()
    }

    fn ask_passphrase(&self, is_new: bool) -> anyhow::Result<Zeroizing<String>> {
        let otherwise = if self.ask {
            "use --passphrase-file in place of --ask"
        } else {
            "set TAGVOUCH_PASSPHRASE or add --passphrase-file"
        };
        if is_new {
            secret::ask_for_new("New passphrase", otherwise)
        } else {
            secret::ask("Passphrase", otherwise)
        }
    }

    /// Says what seals new records, since a variable that was left set can decide it.
    pub(super) fn name_new_seal(&self, stored: Stored) {
        match stored.sealed_with {
            _ if !stored.is_new => {}
            SecretKind::Key if stored.is_enrolled => note("sealed with the site's key"),
            SecretKind::Key => note(
                "sealed with the site's key, as no passphrase was given; `card enroll` guards it against rollback",
            ),
            _ if self.uses_the_variable() => {
                note(format_args!("sealed with the passphrase in {PASSPHRASE_VARIABLE}"))
            }
            _ => note("sealed with the passphrase"),
        }
    }
}

impl Put {
    pub(super) fn run(self, target: &Target, site: &SiteArg) -> anyhow::Result<()> {
        if self.sealing.file.passphrase_file.as_deref().is_some_and(|path| path == "-") {
            bail!(BadUsage::new("standard input is for the value; put the passphrase in a file"));
        }
        if io::stdin().is_terminal() {
            note("Type the value, then Ctrl-D.");
        }
        let mut value = Zeroizing::new(Vec::new());
        let mut input = io::stdin().take(VALUE_LIMIT + 1);
        input.read_to_end(&mut value).context("cannot read standard input")?;
        ensure!(input.limit() > 0, "the value has over 4,096 bytes, for which no card has room");
        // Most likely the command before the pipe has failed, and the old value is worth keeping.
        ensure!(!value.is_empty(), "standard input gave no value; to remove one, use `card rm`");
        let stored = self.sealing.with(target, site, |cards, card| {
            cards.put(card, &self.name, &value, self.overwrite)
        })?;
        self.sealing.name_new_seal(stored);
        let free = stored.free;
        note(format_args!("stored {}; {free} bytes are free", counted(value.len() as u64, "byte")));
        if self.json {
            let line = json!({"name": self.name, "bytes": value.len(), "free_bytes": free});
            out!("{}", json_line(&line))?;
        }
        Ok(())
    }
}

impl Get {
    pub(super) fn run(self, target: &Target, site: &SiteArg) -> anyhow::Result<()> {
        let value = self.sealing.with(target, site, |cards, card| cards.get(card, &self.name))?;
        Ok(print_value(&value)?)
    }
}

/// The exact bytes to a pipe, and harmless lines to a terminal.
pub(super) fn print_value(value: &[u8]) -> io::Result<()> {
    if io::stdout().is_terminal() {
        return String::from_utf8_lossy(value)
            .lines()
            .try_for_each(|line| out!("{}", for_terminal(line)));
    }
    io::stdout().write_all(value).and_then(|()| io::stdout().flush())
}

impl List {
    pub(super) fn run(self, target: &Target, site: &SiteArg) -> anyhow::Result<()> {
        let listed = self.sealing.with(target, site, |cards, card| match cards.list(card) {
            Err(Error::Card(NoRecords)) => Ok(None),
            listed => listed.map(Some),
        })?;
        let Some(Listing { sizes, free, .. }) = listed else {
            note(NoRecords);
            return Ok(());
        };
        let row = |(name, size): (&String, &usize)| {
            [for_terminal(name).into(), counted(*size as u64, "byte")]
        };
        let object = |(name, size)| json_line(&json!({ "name": name, "bytes": size }));
        let lines = if self.json {
            sizes.iter().map(object).collect()
        } else {
            table(&Vec::from_iter(sizes.iter().map(row)))
        };
        lines.iter().try_for_each(|line| out!("{line}"))?;
        note(format_args!("{}; {free} bytes are free", counted(sizes.len() as u64, "value")));
        Ok(())
    }
}

impl Remove {
    pub(super) fn run(self, target: &Target, site: &SiteArg) -> anyhow::Result<()> {
        let stored =
            self.sealing.with(target, site, |cards, card| cards.remove(card, &self.name))?;
        note(format_args!("removed; {} bytes are free", stored.free));
        if self.json {
            out!("{}", json_line(&json!({"name": self.name, "free_bytes": stored.free})))?;
        }
        Ok(())
    }
}
