//! What a reader can do: what it announces, less what it has refused.

use std::time::{Duration, Instant};

use tagvouch_llrp::client::{AuthenticateForm, Capabilities};
use tagvouch_llrp::types::{LlrpStatus, StatusCode};
use tagvouch_verify::{Limits, MOST_OPERATIONS};

use super::carrier::{Carrier, NO_CARRIER};

/// More would only add to the traffic on the link.
const MOST_SPECS: usize = 97;
/// Renewing challenges may take this much of the reader's time, at three requests each, in a turn.
const RENEWAL_TIME: Duration = Duration::from_millis(200);
/// A fault of the reader's own is taken for a refusal when it has lasted this long.
const LASTING_FAULT: Duration = Duration::from_millis(700);
/// Faults further apart than this have nothing to do with each other.
const SAME_FAULT: Duration = Duration::from_secs(5);
/// What a reader may have refused only for the moment is tried again after this long.
const RETRY_AFTER: Duration = Duration::from_secs(30);

/// What about an AccessSpec a reader might refuse.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Demands {
    pub(super) authenticate: bool,
    pub(super) gaps: bool,
    pub(super) operations: usize,
    /// How many specs the reader would hold with it.
    pub(super) specs: usize,
}

pub(super) struct Abilities {
    pub(super) form: Option<AuthenticateForm>,
    /// The most that may be demanded now, and after a passing trouble.
    pub(super) most: Demands,
    lasting: Demands,
    pub(super) filters: usize,
    pub(super) fast_id: bool,
    /// The most that the reader has accepted.
    proven: Demands,
    carrier: Carrier,
    /// When the reader's own faults began, and the last of them.
    faults: Option<(Instant, Instant)>,
    retry_at: Option<Instant>,
}

/// What follows from a refusal.
pub(super) enum Remedy {
    Retry,
    /// Less is demanded from now on, as this says.
    Lowered(String),
    /// The user asked for the very thing that was refused.
    None,
}

impl Abilities {
    pub(super) fn new(
        reader: &Capabilities,
        carrier: Carrier,
        form: Option<AuthenticateForm>,
    ) -> Self {
        let most = Demands {
            authenticate: form.is_some(),
            gaps: true,
            operations: reader.most_operations.unwrap_or(usize::MAX).min(MOST_OPERATIONS),
            specs: reader.most_access_specs.unwrap_or(usize::MAX).min(MOST_SPECS),
        };
        let proven = Demands::default();
        Self {
            form,
            most,
            lasting: most,
            filters: 0,
            fast_id: false,
            proven,
            carrier,
            faults: None,
            retry_at: None,
        }
    }

    pub(super) fn limits(&mut self, now: Instant, per_request: Duration, rereads: bool) -> Limits {
        if self.retry_at.take_if(|due| *due <= now).is_some() {
            self.most = self.lasting;
        }
        // One place stays free, so that a spec can be added before the one it replaces is deleted.
        let orders = self.most.specs.saturating_sub(1).max(1);
        let renewed = RENEWAL_TIME.div_duration_f64(3 * per_request) as usize;
        Limits {
            orders,
            // In steps, since each change has the verifier plan again.
            renewed_orders: if renewed < orders { 1 << renewed.max(2).ilog2() } else { orders },
            operations: self.most.operations,
            prefixes: self.filters,
            gaps: self.most.gaps,
            authenticate: self.most.authenticate,
            fast_id: self.fast_id,
            mailbox: matches!(self.carrier, Carrier::Auto | Carrier::Mailbox),
            rereads,
        }
    }

    pub(super) fn handle_acceptance(&mut self, spec: Demands) {
        self.proven.authenticate |= spec.authenticate;
        self.proven.gaps |= spec.gaps;
        self.proven.operations = self.proven.operations.max(spec.operations);
        self.proven.specs = self.proven.specs.max(spec.specs);
    }

    /// Readers seldom say what they object to, so the blame goes to what they have never accepted.
    pub(super) fn handle_refusal(
        &mut self,
        now: Instant,
        spec: Demands,
        status: &LlrpStatus,
    ) -> Remedy {
        let is_fault = is_fault(status);
        if is_fault && !self.is_lasting_fault(now) || !self.allows(spec) {
            return Remedy::Retry;
        }
        let (proven, is_overflow) = (self.proven, is_overflow(status));
        let is_one_too_many = spec.specs > proven.specs.max(1);
        let remedy = if is_one_too_many && is_overflow {
            self.lower_specs(spec)
        } else if spec.operations > proven.operations.max(1) && is_overflow {
            self.most.operations = spec.operations - 1;
            self.lasting.operations = self.most.operations;
            format!("going on with {} operations in each", self.most.operations)
        } else if spec.authenticate && !proven.authenticate {
            if !self.carrier.is_guessed() {
                return Remedy::None;
            }
            self.most.authenticate = false;
            self.lasting.authenticate &= is_fault;
            NO_CARRIER.into()
        } else if spec.gaps && !proven.gaps {
            self.most.gaps = false;
            self.lasting.gaps &= is_fault;
            "going on with plain prefixes as tag patterns".into()
        } else if is_one_too_many {
            self.lower_specs(spec)
        } else {
            return Remedy::Retry;
        };
        self.retry_at = Some(now + RETRY_AFTER);
        Remedy::Lowered(remedy)
    }

    fn lower_specs(&mut self, spec: Demands) -> String {
        self.most.specs = spec.specs - 1;
        format!("going on with {} at a time", self.most.specs)
    }

    /// Specs that were sent together are refused together, and count as one refusal.
    fn allows(&self, spec: Demands) -> bool {
        let most = self.most;
        (most.authenticate || !spec.authenticate)
            && (most.gaps || !spec.gaps)
            && spec.operations <= most.operations
            && spec.specs <= most.specs
    }

    fn is_lasting_fault(&mut self, now: Instant) -> bool {
        let earlier = self.faults.filter(|(_, last)| now - *last < SAME_FAULT);
        let first = earlier.map_or(now, |(first, _)| first);
        self.faults = Some((first, now));
        now - first >= LASTING_FAULT
    }
}

/// Whether the reader blames itself, and not the request.
pub(super) fn is_fault(status: &LlrpStatus) -> bool {
    status.status_code == StatusCode::R_DEVICE_ERROR
}

fn is_overflow(status: &LlrpStatus) -> bool {
    let inner = status.parameter_error.as_ref().map(|error| error.error_code);
    status.status_code == StatusCode::M_OVERFLOW_PARAMETER
        || inner == Some(StatusCode::P_OVERFLOW_PARAMETER)
}
