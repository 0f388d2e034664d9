//! Looking at cards and dumps: `info`, `show` and `diff`.

use std::path::PathBuf;

use anyhow::ensure;
use serde_json::json;
use tagvouch_card::classic::KeyList;
use tagvouch_card::records::{Records, SecretKind};
use tagvouch_card::{Contents, Dump, Error, MapRow};
use tagvouch_text::hex;
use tagvouch_text::safe::for_terminal;

use super::Target;
use super::files::title;
use crate::args::SiteArg;
use crate::terminal::{counted, json_line, note, out, table};

/// Say what the card is, what it allows, whether NXP signed it and whether it has sealed records
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tagvouch card info --wait 10s")]
pub(super) struct Info {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// Print a dump, with its access bits in words, or a key list
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tagvouch card show backup.nfc")]
pub(super) struct Show {
    /// The dump, in any format
    file: PathBuf,
    #[command(flatten)]
    style: Style,
}

/// Print the blocks in which two dumps differ
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tagvouch card diff before.mct after.bin")]
pub(super) struct Diff {
    /// A dump, in any format
    first: PathBuf,
    /// The one to compare it with
    second: PathBuf,
    #[command(flatten)]
    style: Style,
}

#[derive(clap::Args)]
struct Style {
    /// Print keys and passwords, in place of **
    #[arg(long)]
    show_keys: bool,
    /// Print one JSON object for each block or key
    #[arg(long)]
    json: bool,
}

impl Info {
    pub(super) fn run(self, target: &Target, site: &SiteArg) -> anyhow::Result<()> {
        let (dump, reader, dialect, sealed, signature) = target.with(site, |card| {
            let sealed = match Records::sealed_with(card) {
                Ok(None) => "none",
                Ok(Some(SecretKind::Passphrase)) => "passphrase",
                Ok(Some(SecretKind::Key)) => "site key",
                Err(
                    Error::NoKey(_) | Error::Denied(_) | Error::Unsupported(_) | Error::Secure(_),
                ) => "unknown",
                Err(error) => return Err(error.into()),
            };
            let (dump, signature) = (card.dump()?, card.originality()?);
            Ok((dump, card.reader().to_owned(), card.dialect().name(), sealed, signature))
        })?;
        let kind = dump.kind();
        let mut units = dump.map(false);
        units.retain(|row| kind.is_data(row.unit));
        let spans = units
            .chunk_by(|a, b| a.access == b.access)
            .map(|run| (run[0].unit, run[run.len() - 1].unit, &run[0].access));
        let bytes = units.len() * kind.unit_len();
        if self.json {
            let access = spans.map(
                |(first, last, access)| json!({ "first": first, "last": last, "access": access }),
            );
            let line = json!({
                "reader": reader, "dialect": dialect, "type": kind.name(),
                "uid": dump.uid().map(|uid| hex::encode(&uid)), "data_bytes": bytes,
                "unknown_bytes": dump.unknown_bytes(), "records": sealed, "access": Vec::from_iter(access),
                "signature": <&str>::from(signature), "signed_chip": signature.chip(),
            });
            return Ok(out!("{}", json_line(&line))?);
        }
        let mut rows = vec![
            ["Card".into(), format!("{}, {bytes} bytes for data", title(&dump))],
            ["Reader".into(), format!("{} (dialect {dialect})", for_terminal(&reader))],
            ["Sealed records".into(), sealed.into()],
            ["Signature".into(), signature.to_string()],
        ];
        rows.extend(spans.map(|(first, last, access)| {
            [format!("{} to {last}", kind.place(first)), access.clone()]
        }));
        table(&rows).iter().try_for_each(|line| out!("{line}"))?;
        if units.iter().any(|row| row.sector.is_some() && dump.unit(row.unit).contains(&None)) {
            note("the known keys do not read every block; name a file of keys with --sector-keys");
        }
        Ok(())
    }
}

impl Show {
    pub(super) fn run(self) -> anyhow::Result<()> {
        let dump = match Contents::load(&self.file)? {
            Contents::Dump(dump, _) => dump,
            Contents::Keys(keys) => return self.show_keys(&keys),
        };
        if !self.style.json {
            out!("{}, {} unknown", title(&dump), counted(dump.unknown_bytes() as u64, "byte"))?;
        }
        let mut last_sector = None;
        for MapRow { unit, sector, hex, text, access, .. } in dump.map(self.style.show_keys) {
            if self.style.json {
                out!("{}", json!({ "block": unit, "hex": hex, "access": access }))?;
                continue;
            }
            if let Some(sector) = sector
                && last_sector.replace(sector) != Some(sector)
            {
                out!("Sector {sector}")?;
            }
            out!("{unit:>4}  {hex}  {text}  {access}")?;
        }
        Ok(())
    }

    fn show_keys(&self, keys: &KeyList) -> anyhow::Result<()> {
        for (slot, key) in keys.iter() {
            let key = if self.style.show_keys { hex::encode(key.expose()) } else { "*".repeat(12) };
            let slot = slot.map(|(sector, which)| (sector, format!("{which:?}")));
            if self.style.json {
                let (sector, which) = slot.unzip();
                out!("{}", json!({ "sector": sector, "type": which, "key": key }))?;
            } else if let Some((sector, which)) = slot {
                out!("{key}  key {which} of sector {sector}")?;
            } else {
                out!("{key}  any sector")?;
            }
        }
        Ok(())
    }
}

impl Diff {
    pub(super) fn run(self) -> anyhow::Result<()> {
        let ((first, _), (second, _)) = (Dump::load(&self.first)?, Dump::load(&self.second)?);
        let (kind, other) = (first.kind(), second.kind());
        ensure!(kind == other, "one dump is of a {kind}, and the other of a {other}");
        let units: Vec<usize> =
            (0..kind.units()).filter(|u| first.unit(*u) != second.unit(*u)).collect();
        let maps = [first, second].map(|dump| dump.map(self.style.show_keys));
        for &unit in &units {
            let [first, second] = maps.each_ref().map(|map| &map[unit].hex);
            if self.style.json {
                out!("{}", json!({ "block": unit, "first": first, "second": second }))?;
            } else if first == second {
                out!("{}: only keys differ; --show-keys prints them", kind.place(unit))?;
            } else {
                out!("{}\n  - {first}\n  + {second}", kind.place(unit))?;
            }
        }
        note(counted(units.len() as u64, "difference"));
        Ok(())
    }
}
