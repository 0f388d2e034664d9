use std::borrow::Borrow;

use tagvouch_auth::{Scheme, Trace};
use tagvouch_model::Verification;
use tagvouch_sim::WorkLog;

use crate::{Breakdown, Conditions, Error, Profile, price};

/// Prices the traces that come with a gateway's verdicts, with the retries that they really had.
#[derive(Debug)]
pub struct Pricer {
    profile: Profile,
}

impl Pricer {
    pub fn new(profile: Profile) -> Self {
        Self { profile }
    }

    /// What one run of `scheme` cost, over the carrier that its trace names. With the tag's
    /// cycles in a second, the trace's cycles set the computing time.
    pub fn price(
        &self,
        scheme: &'static dyn Scheme,
        trace: &Trace,
        cycle_hz: Option<f64>,
    ) -> Result<Breakdown, Error> {
        if let Some(card_time) = trace.card_time {
            return Ok(Breakdown::of_card(card_time));
        }
        let conditions = Conditions { expect_failures: false, cycle_hz, ..Conditions::of(scheme) };
        price(trace, &self.profile, conditions)
    }
}

/// What one verdict took: its trace, with the cycles that only a virtual reader can tell.
#[derive(Debug, Clone)]
pub struct Work {
    trace: Trace,
    scheme: Option<&'static dyn Scheme>,
    cycle_hz: Option<f64>,
}

impl Work {
    /// The work behind a verdict that has a trace. `logs` are those of any virtual readers.
    pub fn of(
        verification: &Verification,
        logs: impl IntoIterator<Item = impl Borrow<WorkLog>>,
    ) -> Option<Self> {
        let (mut trace, mut logs) = (verification.trace.as_deref()?.clone(), logs.into_iter());
        let cycle_hz =
            logs.find_map(|log| log.borrow().complete(verification.tag.epc(), &mut trace));
        Some(Self { trace, scheme: verification.scheme, cycle_hz })
    }

    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    /// Its cost, unless the tag has no scheme.
    pub fn price(&self, pricer: &Pricer) -> Result<Option<Breakdown>, Error> {
        self.scheme.map(|scheme| pricer.price(scheme, &self.trace, self.cycle_hz)).transpose()
    }
}
