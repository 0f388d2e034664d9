use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Once, OnceLock};
use std::time::Duration;

use anyhow::{Context, ensure};
use tagvouch_card::classic::KeyList;
use tagvouch_card::{Card, Credentials, Dialect, Done, Error, Exchange, Tear, Usage};
use tagvouch_gateway::cards::Cards;
use tagvouch_registry::Registry;
use tagvouch_text::duration;

use crate::args::SiteArg;
use crate::terminal::{note, warn};
use crate::{interrupt, secret};

/// Which card, and how to talk to it.
#[derive(clap::Args)]
#[command(next_help_heading = "Card and reader")]
pub(crate) struct Target {
    /// Part of a PC/SC reader's name, or virtual:FILE [default: the one with a card]
    #[arg(long, global = true, value_name = "NAME")]
    pub(crate) reader: Option<String>,
    /// A key list or dump with the card's sector keys; may be repeated
    #[arg(long, global = true, value_name = "FILE")]
    sector_keys: Vec<PathBuf>,
    /// A file with a DESFire's master key in hex, if it needs that to add or delete an application
    /// [default: $TAGVOUCH_DESFIRE_KEY]
    #[arg(long, global = true, value_name = "FILE")]
    desfire_key_file: Option<PathBuf>,
    /// How long to wait for a card
    #[arg(long, global = true, value_name = "TIME", default_value = "0s", value_parser = duration::parse)]
    wait: Duration,
    /// acr1252, acr122, omnikey, identiv or generic [default: by the reader's name]
    #[arg(long, global = true, value_name = "NAME")]
    pub(crate) dialect: Option<Dialect>,
    /// Show each APDU, with keys masked
    #[arg(long, global = true)]
    log: bool,
    /// Pull a virtual card away during this APDU, leaving its block old, new or damaged
    #[arg(long, global = true, value_name = "N[:HOW]", value_parser = pull)]
    pub(super) pull_at: Option<(u32, Tear)>,
    /// The card that the command began with. It lets go of it at a prompt, where it may be swapped.
    #[arg(skip)]
    uid: OnceLock<Vec<u8>>,
}

/// Whether a card is in use. Ctrl-C then waits, since a key may be in the reader.
static BUSY: AtomicBool = AtomicBool::new(false);
static INTERRUPTED: AtomicBool = AtomicBool::new(false);

fn pull(text: &str) -> anyhow::Result<(u32, Tear)> {
    let (number, tear) = text.split_once(':').unwrap_or((text, "damaged"));
    let number = number.parse().ok().filter(|number| *number > 0).context("APDUs count from 1")?;
    Ok((number, tear.parse()?))
}

impl Target {
    /// Runs `job` on the card, in one transaction.
    pub(super) fn with<T>(
        &self,
        site: &SiteArg,
        job: impl FnOnce(&mut Card) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        Ok(self.timed(site, job)?.0)
    }

    /// The same, and what it took.
    pub(crate) fn timed<T>(
        &self,
        site: &SiteArg,
        job: impl FnOnce(&mut Card) -> anyhow::Result<T>,
    ) -> anyhow::Result<(T, Usage)> {
        // A site that cannot be opened matters only to a card that has its keys.
        let registry = registry_if_any(site).ok().flatten();
        self.run(Cards::new(registry.as_ref(), None), job)
    }

    /// The same with a site that is open already, or with none.
    pub(super) fn run<T>(
        &self,
        cards: Cards,
        job: impl FnOnce(&mut Card) -> anyhow::Result<T>,
    ) -> anyhow::Result<(T, Usage)> {
        self.logged(&self.reach()?, |target, log| {
            cards.run(target, log, |card| {
                self.uid.get_or_init(|| card.uid().into());
                job(card)
            })
        })
    }

    /// The way to the card, with the keys that were given for it.
    pub(super) fn reach(&self) -> anyhow::Result<tagvouch_card::Target> {
        let mut credentials = Credentials::default();
        for path in &self.sector_keys {
            secret::check_file("--sector-keys", Some(path))?;
            credentials.sector_keys.extend(KeyList::load(path)?);
        }
        let file = self.desfire_key_file.as_deref();
        credentials.master_key =
            secret::hex_key("--desfire-key-file", file, "TAGVOUCH_DESFIRE_KEY", &[16, 24])?;
        let Self { wait, dialect, pull_at, .. } = *self;
        let (reader, uid) = (self.reader.clone(), self.uid.get().cloned());
        Ok(tagvouch_card::Target { reader, uid, credentials, wait, dialect, pull_at })
    }

    /// Has `operate` reach the card, and shows its APDUs and its warnings.
    pub(super) fn logged<T, E: Into<anyhow::Error>>(
        &self,
        target: &tagvouch_card::Target,
        operate: impl FnOnce(
            &tagvouch_card::Target,
            &mut dyn FnMut(&Exchange),
        ) -> Result<Done<Result<T, E>>, Error>,
    ) -> anyhow::Result<(T, Usage)> {
        ensure!(!was_interrupted(), "interrupted");
        let mut apdus = 0;
        let done = operate(target, &mut |Exchange { command, reply, meaning, outcome, time }| {
            // A key reaches the reader only after the first APDU, which asks for the UID.
            hold_off_ctrl_c();
            apdus += 1;
            if self.log {
                let ms = 1e3 * time.as_secs_f64();
                note(format_args!("{apdus:>3} < {command}  ({meaning})"));
                note(format_args!("    > {reply}  ({outcome}, {ms:.1} ms)"));
            }
        });
        BUSY.store(false, Ordering::SeqCst);
        let done = done?;
        if self.pull_at.is_some_and(|(apdu, _)| done.value.is_ok() && apdu > apdus) {
            warn(format_args!("the card was not pulled, since there were only {apdus} APDUs"));
        }
        if done.usage.is_none() {
            warn("a sector key may still be in the reader; `card info` on any Classic wipes it");
        }
        Ok((done.value.map_err(Into::into)?, done.usage.unwrap_or_default()))
    }
}

pub(super) fn registry_if_any(site: &SiteArg) -> anyhow::Result<Option<Registry>> {
    Ok(site.open_if_any()?.map(|site| site.registry()).transpose()?)
}

/// Whether Ctrl-C came while a card was in use.
pub(super) fn was_interrupted() -> bool {
    INTERRUPTED.load(Ordering::SeqCst)
}

fn hold_off_ctrl_c() {
    static WATCH: Once = Once::new();
    let stop = || {
        INTERRUPTED.store(true, Ordering::SeqCst);
        if !BUSY.load(Ordering::SeqCst) {
            std::process::exit(130);
        }
    };
    WATCH.call_once(|| drop(interrupt::on_signal(stop)));
    BUSY.store(true, Ordering::SeqCst);
}
