//! Dump files: `new`, `dump`, `restore` and `convert`.

use std::path::PathBuf;

use anyhow::{bail, ensure};
use tagvouch_card::classic::KeyList;
use tagvouch_card::{Contents, Dump, Format, Kind, Restore};
use tagvouch_text::file::extension;
use tagvouch_text::hex;

use super::Target;
use crate::BadUsage;
use crate::args::{SiteArg, check_output};
use crate::terminal::{confirm, counted, note, warn};

#[derive(clap::Args)]
struct Output {
    /// The file to write: .bin, .mfd, .eml, .json, .nfc or .mct
    #[arg(value_name = "OUT")]
    path: PathBuf,
    /// Write this byte in place of each unknown one
    #[arg(long, value_name = "HEX", value_parser = |text: &str| u8::from_str_radix(text, 16))]
    fill: Option<u8>,
    /// Replace the file even if it holds something that the new one does not
    #[arg(long)]
    replace: bool,
}

/// Make a blank virtual card, for --reader virtual:FILE
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tagvouch card new card.bin --type classic-1k")]
pub(super) struct New {
    /// Its extension chooses the format, or else it is a raw dump; a card with keys needs .json
    file: PathBuf,
    #[arg(long = "type", value_name = "TYPE", default_value = "classic-1k", help = kinds())]
    kind: Kind,
    /// Its UID [default: a random one]
    #[arg(long, value_name = "HEX", value_parser = |text: &str| hex::decode(text).map(Box::<[u8]>::from))]
    uid: Option<Box<[u8]>>,
}

/// Save all that the known keys can read from the card
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tagvouch card dump backup.nfc --sector-keys mine.keys")]
pub(super) struct DumpArgs {
    #[command(flatten)]
    output: Output,
}

/// Write a dump's data back to the card
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tagvouch card restore backup.nfc")]
pub(super) struct RestoreArgs {
    /// The dump, in any format
    file: PathBuf,
    /// Restore sector keys and access bits too
    #[arg(long)]
    trailers: bool,
    /// Do not ask before replacing data or making access bits permanent
    #[arg(long, short)]
    yes: bool,
}

/// Convert a dump or a key list; an OUT that ends in .keys or .dic gets the keys
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tagvouch card convert card.nfc card.mfd")]
pub(super) struct Convert {
    /// A file in any format, whatever its name
    #[arg(value_name = "IN")]
    input: PathBuf,
    #[command(flatten)]
    output: Output,
}

impl Output {
    fn save(&self, mut dump: Dump, format: Format) -> anyhow::Result<()> {
        if !self.replace {
            dump.check_replaces(&self.path)?;
        }
        let unknown = dump.unknown_bytes();
        self.fill.into_iter().for_each(|byte| dump.fill(byte));
        dump.save(&self.path, format)?;
        if unknown > 0 {
            let how = if self.fill.is_some() { "filled" } else { "marked so" };
            warn(format_args!("{unknown} bytes are unknown, and were {how}"));
        }
        note(format_args!("wrote {} to {}", title(&dump), self.path.display()));
        Ok(())
    }
}

fn kinds() -> String {
    Vec::from_iter(Kind::all().into_iter().map(Kind::name)).join(", ")
}

/// The kind of card and its UID.
pub(super) fn title(dump: &Dump) -> String {
    let uid = dump.uid().map_or("with an unknown UID".into(), |uid| hex::encode(&uid));
    format!("{} {uid}", dump.kind())
}

impl New {
    pub(super) fn run(self) -> anyhow::Result<()> {
        let dump = Dump::blank(self.kind, self.uid.as_deref())?;
        dump.save_new(&self.file)?;
        note(format_args!("wrote {} to {}", title(&dump), self.file.display()));
        Ok(())
    }
}

impl DumpArgs {
    pub(super) fn run(self, target: &Target, site: &SiteArg) -> anyhow::Result<()> {
        let format = Format::for_path(&self.output.path)?;
        let dump = target.with(site, |card| Ok(card.backup()?))?;
        if (0..dump.kind().units()).all(|unit| dump.known(unit).is_none()) {
            ensure!(
                !dump.kind().is_secure(),
                "no known key opens the card; name its site with --site"
            );
            bail!(
                "none of the known keys opens any sector; name a file of keys with --sector-keys"
            );
        }
        self.output.save(dump, format)
    }
}

impl RestoreArgs {
    pub(super) fn run(self, target: &Target, site: &SiteArg) -> anyhow::Result<()> {
        let (wanted, _) = Dump::load(&self.file)?;
        let plan = target.with(site, |card| {
            if wanted.uid().as_deref() != Some(card.uid()) {
                warn("the dump is of another card, whose sealed records will not open on this one");
            }
            Ok(Restore::plan(card, &wanted, self.trailers)?)
        })?;
        let unit = wanted.kind().unit_name();
        let mut acts = Vec::new();
        if plan.overwrites() > 0 {
            acts.push(format!("replace the data in {}", counted(plan.overwrites() as u64, unit)));
        }
        acts.extend(plan.replaces_message().then(|| "replace the NDEF message".into()));
        if !plan.freezes().is_empty() {
            acts.push(format!("fix the access bits of the sectors {:?} for ever", plan.freezes()));
        }
        confirm(&acts.join(" and "), self.yes || acts.is_empty())?;
        target.with(site, |card| Ok(plan.apply(card)?))?;
        note(format_args!("wrote and checked {}", counted(plan.writes() as u64, unit)));
        Ok(())
    }
}

impl Convert {
    pub(super) fn run(self) -> anyhow::Result<()> {
        let Output { path, replace, .. } = &self.output;
        let keys = match Contents::load(&self.input)? {
            Contents::Dump(dump, _) if matches!(&*extension(path), "keys" | "dic") => {
                KeyList::of(&dump)
            }
            Contents::Dump(dump, _) => return self.output.save(dump, Format::for_path(path)?),
            Contents::Keys(keys) => keys,
        };
        let input = self.input.display();
        ensure!(keys.iter().len() > 0, "{input} has no sector keys");
        let refusal =
            format!("{input} is a list of keys, which can become a .keys, .dic or .bin file");
        ensure!(matches!(&*extension(path), "keys" | "dic" | "txt" | "bin"), BadUsage(refusal));
        check_output(path, *replace)?;
        keys.save(path)?;
        note(format_args!("wrote the keys to {}", path.display()));
        Ok(())
    }
}
