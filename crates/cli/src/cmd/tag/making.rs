//! What `tag provision` and `tag encode` have in common.

use std::fmt::Display;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tagvouch_auth::Scheme;
use tagvouch_gen2::LockState;
use tagvouch_reader::tag::{Provisioning, TagError};

use crate::args::OneReader;
use crate::terminal::confirm;

pub(super) const NOT_LOCKED: &str =
    "note: this chip has no access password, so it stays unlocked; --permanent locks it for ever";

#[derive(clap::Args)]
pub(super) struct Making {
    /// Its label in the registry
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    /// Set no passwords and no locks
    #[arg(long)]
    no_lock: bool,
    /// Lock its EPC and user memory for ever
    #[arg(long, conflicts_with = "no_lock")]
    permanent: bool,
    /// Let AES keys cross the network without TLS
    #[arg(long)]
    plain_keys: bool,
    /// Do not ask before --permanent, or before activating a key
    #[arg(long, short)]
    yes: bool,
}

pub(super) fn scheme() -> impl TypedValueParser<Value = &'static dyn Scheme> {
    let names = PossibleValuesParser::new(Provisioning::SCHEMES.map(Scheme::name));
    names.try_map(|name| tagvouch_auth::scheme(&name).ok_or("there is no such scheme"))
}

impl Making {
    /// Checks the link, and asks before doing to `tags` what cannot be undone.
    pub(super) fn confirmed(
        self,
        scheme: &'static dyn Scheme,
        reader: &OneReader,
        tags: impl Display,
    ) -> anyhow::Result<Provisioning> {
        let mut wanted = Provisioning::default();
        wanted.scheme = scheme;
        wanted.label = self.label;
        wanted.lock = (!self.no_lock).then_some(LockState::new(true, self.permanent));
        wanted.plain_keys = self.plain_keys;
        wanted.check_link(reader.is_private()).map_err(TagError::from)?;
        if let Some(act) = wanted.irreversible_act() {
            confirm(&format!("{act} of {tags}"), self.yes)?;
        }
        Ok(wanted)
    }
}
