use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use tagvouch_auth::{Scheme, Via, scheme_hint};
use tagvouch_cost::{Plan, Processor, Profile};
use tagvouch_sim::EngineKind;

use crate::args::khz;

/// What the schemes are priced on.
#[derive(clap::Args)]
#[command(next_help_heading = "Rig")]
pub(super) struct RigArgs {
    /// A built-in profile (see `cost profiles`), or a TOML file
    #[arg(long, value_name = "NAME|FILE", default_value = Profile::DEFAULT)]
    profile: PathBuf,
    /// How the messages travel [default: the profile's first carrier]
    #[arg(long, value_enum, ignore_case = true)]
    carrier: Option<Carrier>,
    /// What computes on the tag: avr, marc4, or native, which takes the profile's times
    #[arg(long, default_value_t)]
    engine: EngineKind,
    /// The engine's clock in kHz [default: 16000 for avr, 500 for marc4]
    #[arg(long, visible_alias = "clock-khz", value_name = "KHZ", value_parser = khz)]
    khz: Option<f64>,
    /// How many tags the back end must tell apart [default: those in the field]
    #[arg(long, value_name = "N", value_parser = up_to(Plan::MOST_ENROLLED))]
    enrolled: Option<usize>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Carrier {
    #[value(aliases = ["zebra", "llrp2"])]
    Authenticate,
    Mailbox,
}

impl RigArgs {
    /// The plan for a field of `tags` tags.
    pub(super) fn plan(&self, tags: usize) -> anyhow::Result<Plan> {
        let mut plan = Plan::new(Profile::load(&self.profile)?);
        plan.processor = Processor::of(self.engine, self.khz)?;
        plan.enrolled = self.enrolled.unwrap_or(tags);
        plan.carrier = self.carrier.map(|carrier| match carrier {
            Carrier::Authenticate => Via::Authenticate,
            Carrier::Mailbox => Via::Mailbox,
        });
        Ok(plan)
    }
}

pub(super) fn scheme(name: &str) -> Result<&'static dyn Scheme, String> {
    tagvouch_auth::scheme(name).ok_or_else(|| scheme_hint(name))
}

pub(super) fn up_to(most: usize) -> RangedU64ValueParser<usize> {
    (1..=most as u64).into()
}
