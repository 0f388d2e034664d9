use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use tagvouch_auth::{TagWork, Trace};
use tagvouch_gen2::Epc;

/// What the tags on simulated processors and cores last did at each step, which no reader can see.
/// Clones share one log.
#[derive(Debug, Clone, Default)]
pub struct WorkLog(Arc<Mutex<Entries>>);

/// By tag and step: the work, and the cycles in a second of the processor that did it.
type Entries = HashMap<(Epc, u8), (TagWork, f64)>;

impl WorkLog {
    /// Puts the work of the tag that is enrolled as `epc`, cycles included, into a verifier's trace.
    /// Returns its processor's cycles in a second, if it has one.
    pub fn complete(&self, epc: &Epc, trace: &mut Trace) -> Option<f64> {
        let (log, mut rate) = (self.0.lock(), None);
        for (step, exchange) in (0..).zip(&mut trace.exchanges) {
            if let Some((work, cycle_hz)) = log.get(&(*epc, step)) {
                exchange.work.clone_from(work);
                rate = Some(*cycle_hz);
            }
        }
        rate
    }

    pub(crate) fn record(&self, epc: Epc, step: u8, work: TagWork, cycle_hz: f64) {
        self.0.lock().insert((epc, step), (work, cycle_hz));
    }
}
