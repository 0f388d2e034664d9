use std::process::ExitCode;

use serde_json::json;
use tagvouch_card::Error;
use tagvouch_card::originality::Originality;
use tagvouch_text::hex;

use super::Target;
use crate::args::SiteArg;
use crate::terminal::outcome;

const AFTER_HELP: &str = "\
Special cards copy the signature, so a valid one does not prove that a card is the original.

Example:
  tagvouch card signature 04E10CDA993C80 8B76052EE42F5567BEB53238B3E3F9950707C0DCC956B5C5EFCFDB709B2D82B3";

/// Check NXP's originality signature of a UID, which exposes cheap clones
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(super) struct Args {
    /// The chip's UID, in hex [default: that of the card on the reader]
    #[arg(value_parser = bytes, requires = "signature")]
    uid: Option<Box<[u8]>>,
    /// Its signature, in hex
    #[arg(value_parser = bytes)]
    signature: Option<Box<[u8]>>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Exit with status 3 unless it is valid
    #[arg(long)]
    strict: bool,
}

fn bytes(text: &str) -> Result<Box<[u8]>, String> {
    hex::decode(text).map(Box::from).map_err(|error| error.to_string())
}

impl Args {
    pub(super) fn run(self, target: &Target, site: &SiteArg) -> anyhow::Result<ExitCode> {
        let found = match self.uid.zip(self.signature) {
            Some((uid, signature)) => Originality::of(&uid, &signature).map_err(Error::from)?,
            None => target.with(site, |card| Ok(card.originality()?))?,
        };
        let chip = found.chip();
        let printed =
            outcome(self.json, found.to_string(), &json!({"valid": chip.is_some(), "chip": chip}));
        if self.strict && chip.is_none() {
            return Ok(crate::DID_NOT_PASS.into());
        }
        Ok(printed.map(|()| ExitCode::SUCCESS)?)
    }
}
