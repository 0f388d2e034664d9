//! Cards that prove a key: `provision` and `reset`.

use std::num::NonZeroU32;

use anyhow::ensure;
use serde_json::json;
use tagvouch_card::pcsc::PcscError;
use tagvouch_card::secure::Setup;
use tagvouch_card::sun::Link;
use tagvouch_card::{Error, Kind, Watch};
use tagvouch_gateway::cards::{self, Cards, Provisioned, id_of};
use tagvouch_model::TagId;

use super::Target;
use super::target::was_interrupted;
use crate::advice;
use crate::args::SiteArg;
use crate::terminal::{ask, confirm, counted, note, out, warn};

const PROVISION_HELP: &str = "\
It takes an NTAG 424 DNA, a DESFire EV1 to EV3, or an Ultralight C or AES. If the card is pulled \
away, run it again. Whoever listens in on it learns the new keys, so do it in a place that you trust.

Examples:
  tagvouch card provision --label 'Badge 12'
  tagvouch card provision --url https://tap.example.com/ --count 50 --yes";

/// Give the card keys of its own from the site, and enrol it
#[derive(clap::Args)]
#[command(after_help = PROVISION_HELP)]
pub(super) struct Provision {
    /// The link that an NTAG 424 DNA is to give a phone; each tap adds its proof to it
    #[arg(long, value_name = "URL")]
    url: Option<Link>,
    /// Your name for the card; with --count, a # in it numbers the cards, on from any earlier batch
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    /// Do this many new cards, as one after another is laid on the reader
    #[arg(long, value_name = "N", value_parser = |text: &str| text.parse::<NonZeroU32>().or(Err("write a number from 1 up")))]
    count: Option<NonZeroU32>,
    /// Switch an NTAG 424 DNA from AES to LRP, for good
    #[arg(long)]
    lrp: bool,
    /// Make an NTAG 424 DNA show a random UID to all but this site, for good
    #[arg(long)]
    random_uid: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    /// Print one JSON object for each card
    #[arg(long)]
    json: bool,
}

/// Erase a provisioned card, and give it the factory's keys again
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tagvouch card reset --yes")]
pub(super) struct Reset {
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

impl Provision {
    pub(super) fn run(self, target: &Target, site: &SiteArg) -> anyhow::Result<()> {
        let registry = site.registry()?;
        let cards = Cards::new(Some(&registry), None);
        let setup = Setup { link: self.url.clone(), lrp: self.lrp, random_uid: self.random_uid };
        if self.url.as_ref().is_some_and(Link::needs_template) {
            note(
                "note: to judge its taps, give this link to `card sun` as --template, and to [taps] as template",
            );
        }
        if let Some(count) = self.count {
            self.ask(|| Ok(counted(count.get().into(), "card")))?;
            return self.one_after_another(target, cards, &setup, count.get());
        }
        self.ask(|| name_card(target, cards))?;
        let (done, _) = target
            .run(cards, |card| Ok(cards.provision(card, &setup, self.label.as_deref())?))?;
        self.tell(done, "")
    }

    fn ask(&self, whom: impl FnOnce() -> anyhow::Result<String>) -> anyhow::Result<()> {
        if self.yes {
            return Ok(());
        }
        let mut question =
            format!("This will give {} keys that only this site can change.", whom()?);
        if self.url.is_some() {
            question +=
                " Any message on it is replaced, and a TagTamper's seal is switched on for good.";
        }
        if self.lrp || self.random_uid {
            question += " --lrp and --random-uid cannot be undone.";
        }
        ask(&question, "add --yes to give the card its keys")
    }

    /// A card that fails is named and not counted, and the next one is waited for.
    fn one_after_another(
        &self,
        target: &Target,
        cards: Cards,
        setup: &Setup,
        count: u32,
    ) -> anyhow::Result<()> {
        let (mut watch, mut finished) = (Watch::new(&target.reach()?)?, 0);
        note("Lay the first card on the reader.");
        while finished < count {
            ensure!(!was_interrupted(), "interrupted after {finished} of {count} cards");
            let Some(card) = watch.next_card()? else { continue };
            // Looked up for each card, since a second desk may be drawing from the same numbers.
            let label = self.label.as_ref().map(|label| cards.next_label(label)).transpose()?;
            let done = target.logged(&card, |card, log| {
                cards.run(card, log, |card| {
                    // A card that comes a second time must not get another's number.
                    let is_new = !cards.is_provisioned(card)?;
                    cards.provision(card, setup, label.as_deref().filter(|_| is_new))
                })
            });
            match done {
                Ok((done, _)) => {
                    finished += u32::from(done.is_new);
                    self.tell(done, &format!(" ({finished} of {count})"))?;
                }
                Err(error) if concerns_the_card(&error) => {
                    warn(format_args!("this card is not done: {}", advice::explain(&*error)));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn tell(
        &self,
        Provisioned { id, kind, is_new }: Provisioned,
        progress: &str,
    ) -> anyhow::Result<()> {
        let is_labelled = self.label.is_some() && self.count.is_none();
        let what = match is_new {
            true => "is provisioned and enrolled",
            false if self.url.is_some() => "was provisioned already, and now has this link",
            false if is_labelled => "was provisioned already, and now has this label",
            false => "was provisioned already",
        };
        note(format_args!("{} {what}{progress}", title(kind, id)));
        if self.json {
            let line = json!({"uid": id.to_string(), "epc": id.epc().to_string(), "type": kind.name(), "new": is_new});
            out!("{line}")?;
        }
        Ok(())
    }
}

impl Reset {
    pub(super) fn run(self, target: &Target, site: &SiteArg) -> anyhow::Result<()> {
        let registry = site.registry()?;
        let cards = Cards::new(Some(&registry), None);
        if !self.yes {
            confirm(
                &format!("erase the records and the link of {}", name_card(target, cards)?),
                false,
            )?;
        }
        let (name, _) = target.run(cards, |card| {
            cards.reset(card)?;
            Ok(title(card.kind(), id_of(card)))
        })?;
        note(format_args!("{name} has the factory's keys, and is not enrolled"));
        Ok(())
    }
}

/// The command then keeps to this card.
fn name_card(target: &Target, cards: Cards) -> anyhow::Result<String> {
    Ok(target.run(cards, |card| Ok(title(card.kind(), id_of(card))))?.0)
}

fn title(kind: Kind, id: TagId) -> String {
    format!("the {kind} {id}")
}

/// Whether the next card may fare better.
fn concerns_the_card(error: &anyhow::Error) -> bool {
    use cards::Error::{BadEntry, Card, Counter, Registry};
    let of_card = |error: &Error| match error {
        Error::Pcsc(cause) => *cause == PcscError::NoCard,
        other => !matches!(other, Error::Save { .. }),
    };
    match error.downcast_ref() {
        Some(Card(error)) => of_card(error),
        Some(error) => !matches!(error, Registry(_) | Counter(_) | BadEntry(_)),
        None => error.downcast_ref().is_some_and(of_card),
    }
}
