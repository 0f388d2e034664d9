use tagvouch_model::Period;
use tagvouch_registry::Author;

use crate::BadUsage;

/// For a command that the audit trail records.
#[derive(clap::Args)]
pub(crate) struct ReasonArg {
    /// Why, for the audit trail
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

/// For a command that looks back.
#[derive(clap::Args)]
pub(crate) struct PeriodArgs {
    /// Only from then on: a duration before now (24h), a date (2026-12-29) or a time (14:30)
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Only up to then; a date is included whole
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
}

impl ReasonArg {
    pub(crate) fn author(&self) -> Result<Author, tagvouch_registry::Error> {
        Author::default().because(self.reason.as_deref())
    }
}

impl PeriodArgs {
    pub(crate) fn period(&self) -> anyhow::Result<Period> {
        let period = Period::parse(self.since.as_deref(), self.until.as_deref());
        period.map_err(|error| anyhow::anyhow!(BadUsage::new(error)))
    }
}
