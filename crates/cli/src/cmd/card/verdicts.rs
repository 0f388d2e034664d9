//! Cards in a site: `enroll` and `verify`.

use std::path::Path;
use std::process::ExitCode;

use serde_json::{Value, json};
use tagvouch_auth::Verdict;
use tagvouch_cost::{Pricer, Profile};
use tagvouch_gateway::Verification;
use tagvouch_gateway::cards::{Cards, Mismatch, id_of};
use tagvouch_model::Lines;
use tagvouch_text::safe::for_terminal;

use super::Target;
use super::records::{PassphraseFile, Sealing};
use crate::args::SiteArg;
use crate::cmd::verify::details::Details;
use crate::terminal::{clock, note, out, verdict_line};

const ENROLL_HELP: &str = "\
A blank card gets empty records, and one that has records keeps them. From then on the site keeps \
the card's counter, and refuses any earlier image of it.

Example:
  tagvouch card enroll --label 'Locker 12'";

const VERIFY_HELP: &str = "\
A provisioned card is `genuine` once it has proved its key. Any other can be copied, and is at best \
`identified`. It never asks for a passphrase.

Example:
  tagvouch card verify --wait 10s --strict";

/// Enrol a card that cannot prove a key, by its sealed records
#[derive(clap::Args)]
#[command(after_help = ENROLL_HELP)]
pub(super) struct Enroll {
    /// Your name for the card
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    /// Accept a card that was rolled back, as by `card restore`
    #[arg(long, conflicts_with = "overwrite")]
    replace: bool,
    /// Erase whatever the card holds, records included
    #[arg(long)]
    overwrite: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    sealing: Sealing,
}

/// Give a verdict on the card: does it prove its key, or hold its current records?
#[derive(clap::Args)]
#[command(after_help = VERIFY_HELP)]
pub(super) struct Verify {
    /// Raise the counter of a card that passes by its records, so that every copy so far becomes counterfeit
    #[arg(long)]
    advance: bool,
    /// Show what the run did
    #[arg(long)]
    trace: bool,
    /// Show what the run took: measured, or modelled for a virtual card
    #[arg(long)]
    cost: bool,
    #[command(flatten)]
    passphrase: PassphraseFile,
    #[command(flatten)]
    report: Report,
}

#[derive(clap::Args)]
pub(super) struct Report {
    /// Print one JSON object, as `verify` does
    #[arg(long)]
    pub(super) json: bool,
    /// Exit with status 3 unless the verdict is `genuine` or `identified`
    #[arg(long)]
    strict: bool,
}

impl Enroll {
    pub(super) fn run(self, target: &Target, site: &SiteArg) -> anyhow::Result<()> {
        site.open()?;
        let mismatch = Mismatch::chosen(self.replace, self.overwrite);
        let (stored, id) = self.sealing.with(target, site, |cards, card| {
            Ok((cards.enrol(card, self.label.as_deref(), mismatch)?, id_of(card)))
        })?;
        self.sealing.name_new_seal(stored);
        note(format_args!("enrolled the card {id}; {} bytes are free", stored.free));
        if self.json {
            out!("{}", json!({"epc": id.epc().to_string(), "free_bytes": stored.free}))?;
        }
        Ok(())
    }
}

impl Verify {
    pub(super) fn run(self, target: &Target, site: &SiteArg) -> anyhow::Result<ExitCode> {
        let (registry, passphrase) = (site.registry()?, self.passphrase.read()?);
        let cards = Cards::new(Some(&registry), passphrase.as_deref().map(String::as_str));
        let (verification, _) = target
            .logged(&target.reach()?, |target, log| cards.verify_at(target, log, self.advance))?;
        let profile = self.cost.then(|| Profile::load(Path::new(Profile::DEFAULT))).transpose()?;
        let details =
            Details::new(self.trace, profile.map(Pricer::new), Vec::new()).of(&verification);
        let fields = details.iter().map(|detail| (detail.field, detail.json.clone()));
        let status = self.report.show(&verification, fields.collect())?;
        for line in details.into_iter().filter_map(|it| it.line).filter(|_| !self.report.json) {
            out!("    {line}")?;
        }
        Ok(status)
    }
}

impl Report {
    /// Prints the verdict as `verify` would, in JSON with `more` fields.
    pub(super) fn show(
        &self,
        verification: &Verification,
        more: Vec<(&str, Value)>,
    ) -> anyhow::Result<ExitCode> {
        let printed = if self.json {
            let mut lines = Lines::json();
            lines.add_with(verification, more);
            lines.flush_to(&mut std::io::stdout())
        } else {
            let (time, reader) = (clock(verification.time), for_terminal(&verification.reader));
            out!("{time}  {reader}  {}", verdict_line(verification))
        };
        // A script that cuts our output short must still learn of the verdict.
        if self.strict && !matches!(verification.verdict, Verdict::Genuine | Verdict::Identified) {
            return Ok(crate::DID_NOT_PASS.into());
        }
        Ok(printed.map(|()| ExitCode::SUCCESS)?)
    }
}
