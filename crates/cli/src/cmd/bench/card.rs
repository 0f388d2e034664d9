use std::time::Duration;

use anyhow::{anyhow, bail};
use tagvouch_card::Dialect;
use tagvouch_report::Study;
use tagvouch_studies::nfc_study;
use tagvouch_text::duration;

use crate::BadUsage;
use crate::args::SiteArg;
use crate::cmd::card::Target;
use crate::progress::Spinner;

const AFTER_HELP: &str = "\
Without --reader the card is a new virtual Classic 1K, and its times are modelled.

Examples:
  tagvouch bench card --only largest
  tagvouch bench card --reader ACR1252 --overwrite";

/// Time writing and reading 16 to 672 bytes on a card, with AES, DES and 3DES
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// What USB and the reader add to each APDU of a virtual card
    #[arg(long, value_name = "TIME", default_value = "2ms", value_parser = duration::parse)]
    usb_overhead: Duration,
    /// Allow the card on --reader to lose 672 bytes from block 4 on
    #[arg(long, requires = "reader")]
    overwrite: bool,
    #[command(flatten)]
    target: Target,
}

impl Args {
    pub(crate) fn run(self, site: &SiteArg, spinner: &Spinner) -> anyhow::Result<Study> {
        spinner.show("writing and reading");
        let Self { usb_overhead, overwrite, target } = self;
        let study = match target.reader {
            None => {
                nfc_study::bench_virtual(usb_overhead, target.dialect.unwrap_or(Dialect::Acr1252))
            }
            Some(_) if overwrite => nfc_study::bench(usb_overhead, &mut |job| {
                Ok(target.timed(site, |card| Ok(job(card)?))?.1)
            }),
            Some(_) => {
                bail!(BadUsage::new("this would overwrite 672 bytes of the card; add --overwrite"))
            }
        };
        study.map_err(|failure| anyhow!(failure))
    }
}
