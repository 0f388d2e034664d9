use std::path::{Path, PathBuf};

use anyhow::Context;
use tagvouch_card::Card;
use tagvouch_card::classic::{KeyList, Rekey, SectorKey};
use tagvouch_gateway::cards::Cards;
use tagvouch_text::hex;

use super::Target;
use crate::args::SiteArg;
use crate::terminal::{counted, note};

const AFTER_HELP: &str = "\
The old keys, the data and the new keys are saved before the card is changed. If the card is \
pulled away, the same command finishes the job. Access bits stay as they are.

Examples:
  tagvouch card rekey --to random --recovery locker-card
  tagvouch card rekey --to factory --sector-keys locker-card/after.keys";

/// Change a Classic card's sector keys
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct Args {
    /// site, random, factory, or a file with one key, with keys A and B, or with keys by sector
    #[arg(long, value_name = "KEYS")]
    to: PathBuf,
    /// The folder for the recovery data [default: rekey-UID, or rekey-UID-2 after that, and so on]
    #[arg(long, value_name = "DIR")]
    recovery: Option<PathBuf>,
}

impl Args {
    pub(super) fn run(self, target: &Target, site: &SiteArg) -> anyhow::Result<()> {
        target.with(site, |card| {
            let folder = self.recovery.clone().unwrap_or_else(|| default_folder(card));
            let rekey = self.plan(&folder, card, site)?;
            if rekey.is_resumed() {
                note(format_args!("resuming the change in {}", folder.display()));
            }
            let changed = counted(rekey.run(card)? as u64, "sector");
            note(format_args!("changed {changed}; the keys are in {}", rekey.key_file().display()));
            Ok(())
        })
    }

    fn plan(&self, folder: &Path, card: &Card, site: &SiteArg) -> anyhow::Result<Rekey> {
        if self.to == *"random" {
            return Ok(Rekey::random(folder, card.kind())?);
        }
        Ok(Rekey::new(folder, self.keys(card, site)?)?)
    }

    fn keys(&self, card: &Card, site: &SiteArg) -> anyhow::Result<KeyList> {
        let kind = card.kind();
        Ok(match self.to.to_str() {
            Some("factory") => KeyList::for_each_sector(kind, |_, _| SectorKey::FACTORY),
            Some("site") => Cards::new(Some(&site.registry()?), None).sector_keys(card)?,
            _ => {
                crate::secret::check_file("--to", Some(&self.to))?;
                Rekey::keys_from(KeyList::load(&self.to)?, kind).context("--to")?
            }
        })
    }
}

/// The card's first folder that is new or unfinished. Earlier ones keep their keys.
fn default_folder(card: &Card) -> PathBuf {
    let first = format!("rekey-{}", hex::encode(card.uid()));
    let (mut folder, mut number) = (PathBuf::from(&first), 1);
    while Rekey::is_finished(&folder) {
        number += 1;
        folder = format!("{first}-{number}").into();
    }
    folder
}
