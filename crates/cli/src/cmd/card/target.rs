use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Once, OnceLock};
use std::time::Duration;

use anyhow::{Context, ensure};
use tagvouch_card::classic::KeyList;
use tagvouch_card::{Card, Credentials, Dialect, Exchange, Tear, Usage};
use tagvouch_gateway::cards::Cards;
use tagvouch_registry::Registry;
use tagvouch_text::duration;

use crate::args::SiteArg;
use crate::interrupt;
use crate::terminal::{note, warn};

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
        let mut credentials = Credentials::default();
        for path in &self.sector_keys {
            crate::secret::check_file("--sector-keys", Some(path))?;
            credentials.sector_keys.extend(KeyList::load(path)?);
        }
        let Self { wait, dialect, pull_at, .. } = *self;
        let (reader, uid) = (self.reader.clone(), self.uid.get().cloned());
        let target = tagvouch_card::Target { reader, uid, credentials, wait, dialect, pull_at };
        let mut apdus = 0;
        let log = |Exchange { command, reply, meaning, outcome, time }: &Exchange| {
            apdus += 1;
            if self.log {
                let ms = 1e3 * time.as_secs_f64();
                note(format_args!("{apdus:>3} < {command}  ({meaning})"));
                note(format_args!("    > {reply}  ({outcome}, {ms:.1} ms)"));
            }
        };
        let done = cards.run(&target, log, |card| {
            self.uid.get_or_init(|| card.uid().into());
            hold_off_ctrl_c().and_then(|()| job(card))
        });
        BUSY.store(false, Ordering::SeqCst);
        let done = done?;
        if self.pull_at.is_some_and(|(apdu, _)| done.value.is_ok() && apdu > apdus) {
            warn(format_args!("the card was not pulled, since there were only {apdus} APDUs"));
        }
        if done.usage.is_none() {
            warn("a sector key may still be in the reader; `card info` on any Classic wipes it");
        }
        Ok((done.value?, done.usage.unwrap_or_default()))
    }
}

pub(super) fn registry_if_any(site: &SiteArg) -> anyhow::Result<Option<Registry>> {
    Ok(site.open_if_any()?.map(|site| site.registry()).transpose()?)
}

fn hold_off_ctrl_c() -> anyhow::Result<()> {
    static WATCH: Once = Once::new();
    let stop = || {
        INTERRUPTED.store(true, Ordering::SeqCst);
        if !BUSY.load(Ordering::SeqCst) {
            std::process::exit(130);
        }
    };
    WATCH.call_once(|| drop(interrupt::on_signal(stop)));
    ensure!(!INTERRUPTED.load(Ordering::SeqCst), "interrupted");
    BUSY.store(true, Ordering::SeqCst);
    Ok(())
}
