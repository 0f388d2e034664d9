//! What a user of the command can do about a library's error. Libraries state only the cause.
//!
//! Each area has a file with one function for each error type, listed in [`AREAS`]. An
//! `#[error(transparent)]` variant hides its inner error from the chain, so the wrapper's function
//! must pass that on to the inner type's.

mod card;
mod cost;
mod gateway;
mod link;
mod proxy;
mod sinks;
mod site;
mod studies;
mod values;

use std::error::Error;

use itertools::Itertools;

use crate::BadUsage;

pub(crate) use link::with_remedies;

type Cause = dyn Error + 'static;

const AREAS: &[fn(&Cause) -> Option<Advice>] = &[
    // One line for each error type.
    |cause| cause.downcast_ref().map(cost::advise),
    |cause| cause.downcast_ref().map(cost::profile),
    |cause| cause.downcast_ref().map(link::advise),
    |cause| cause.downcast_ref().map(link::advise_on_settings),
    |cause| cause.downcast_ref().map(gateway::failure),
    |cause| cause.downcast_ref().map(gateway::gateway),
    |cause| cause.downcast_ref().map(gateway::reader),
    |cause| cause.downcast_ref().map(gateway::tag),
    |cause| cause.downcast_ref().map(card::advise),
    |cause| cause.downcast_ref().map(card::advise_on_pcsc),
    |cause| cause.downcast_ref().map(card::advise_on_site),
    |cause| cause.downcast_ref().map(proxy::advise),
    |cause| cause.downcast_ref().map(sinks::advise),
    |cause| cause.downcast_ref().map(sinks::advise_on_postgres),
    |cause| cause.downcast_ref().map(site::advise),
    |cause| cause.downcast_ref().map(site::advise_on_authority),
    |cause| cause.downcast_ref().map(site::advise_on_export),
    |cause| cause.downcast_ref().map(site::advise_on_import),
    |cause| cause.downcast_ref().map(site::advise_on_registry),
    |cause| cause.downcast_ref().map(gateway::emulator),
    |cause| cause.downcast_ref().map(gateway::service),
    |cause| cause.downcast_ref().map(studies::firmware),
    |cause| cause.downcast_ref().map(studies::reader_bench),
    |cause| cause.downcast_ref().map(studies::synthesis),
    values::advise,
];

/// What the command adds to an error. The default adds nothing.
#[derive(Debug, Default)]
struct Advice {
    /// Follows the message, after a semicolon.
    text: Option<String>,
    /// A value or a combination of arguments was at fault, rather than a file or a device.
    bad_usage: bool,
}

impl Advice {
    /// An argument was at fault, and the message says enough.
    const BAD_USAGE: Self = Self { text: None, bad_usage: true };

    /// Advice on a failure that no argument caused.
    fn new(text: impl Into<String>) -> Self {
        Self { text: Some(text.into()), bad_usage: false }
    }

    /// Advice on an argument that was at fault.
    fn bad_usage(text: impl Into<String>) -> Self {
        Self { text: Some(text.into()), ..Self::BAD_USAGE }
    }
}

/// The error's message and its causes, then the advice. An `anyhow::Error` goes in by `as_ref()`.
pub(crate) fn explain(error: &Cause) -> String {
    let message = anyhow::Chain::new(error).join(": ");
    match all_advice(error).find_map(|advice| advice.text) {
        Some(advice) => format!("{message}; {advice}"),
        None => message,
    }
}

/// Whether the command should exit with 2, as it does when clap refuses an argument.
pub(crate) fn is_bad_usage(error: &anyhow::Error) -> bool {
    error.is::<BadUsage>() || all_advice(error.as_ref()).any(|advice| advice.bad_usage)
}

fn all_advice(error: &Cause) -> impl Iterator<Item = Advice> {
    anyhow::Chain::new(error).filter_map(|cause| AREAS.iter().find_map(|area| area(cause)))
}

/// The advice on an error that a transparent variant holds.
fn of(inner: &Cause) -> Advice {
    all_advice(inner).next().unwrap_or_default()
}
