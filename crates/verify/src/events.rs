//! Makes the events, and keeps those that have not been collected yet.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use foldhash::HashMap;
use rand::rngs::StdRng;
use tagvouch_auth::{Scheme, Trace, Via};
use tagvouch_crypto::Native;
use tagvouch_gen2::Epc;
use tagvouch_model::{Record, Verdict, Verification, event_id};

use crate::field::{Conclusion, Owed, Visit};
use crate::judge::is_pass;
use crate::{Options, Proven};

pub(crate) struct Events {
    /// The time to give them.
    pub(crate) time: SystemTime,
    pub(crate) ready: Vec<Verification>,
    last_given: Option<Instant>,
    reader: Arc<str>,
    is_simulated: bool,
    proven: Proven,
    visit_gap: Duration,
    rng: StdRng,
    /// A run in memory of each scheme that has been met, if verdicts get traces.
    models: Option<HashMap<&'static str, Trace>>,
}

/// What an event says of the enrolled tag.
#[derive(Default)]
pub(crate) struct Name {
    pub(crate) scheme: Option<&'static dyn Scheme>,
    pub(crate) label: Option<String>,
}

impl From<Option<Record>> for Name {
    #[inline]
    fn from(record: Option<Record>) -> Self {
        record.map_or_else(Self::default, |it| Self { scheme: Some(it.scheme), label: it.label })
    }
}

impl Events {
    pub(crate) fn new(reader: Arc<str>, options: &Options, rng: StdRng) -> Self {
        Self {
            time: SystemTime::UNIX_EPOCH,
            ready: Vec::new(),
            last_given: None,
            reader,
            is_simulated: options.simulated,
            proven: options.proven.clone(),
            visit_gap: options.visit_gap,
            rng,
            models: options.trace.then(HashMap::default),
        }
    }

    #[inline]
    pub(crate) fn make(
        &mut self,
        epc: Epc,
        Name { scheme, label }: Name,
        visit: &Visit,
        (verdict, reason): Conclusion,
        tid: Option<&[u8]>,
    ) -> Verification {
        Verification {
            id: event_id(self.time, &mut self.rng),
            time: self.time,
            reader: self.reader.clone(),
            antenna: visit.antenna,
            rssi_dbm: visit.rssi.map(|rssi| f64::from(rssi) / 100.0),
            tag: epc.into(),
            afi: visit.afi,
            tid: tid.map(Vec::from),
            scheme,
            label,
            verdict,
            reason,
            two_places: None,
            simulated: self.is_simulated,
            trace: self.models.is_some().then(|| bare_trace(visit, verdict, tid)),
        }
    }

    #[inline]
    pub(crate) fn give(&mut self, now: Instant, event: Verification) {
        self.last_given = Some(now);
        self.ready.push(event);
    }

    /// The other readers hear of a batch's proofs together, since they share one lock.
    pub(crate) fn take(&mut self) -> Vec<Verification> {
        if let Some(now) = self.last_given.take() {
            let passed = self.ready.iter().filter(|event| is_pass(event.verdict));
            self.proven.add(passed.map(|event| event.tag.epc()), self.is_simulated, now);
        }
        std::mem::take(&mut self.ready)
    }

    /// Takes what an ended visit still owed. An alarm is given at once, and an `inconclusive` is
    /// returned, still without its name.
    pub(crate) fn settle(
        &mut self,
        epc: Epc,
        visit: &Visit,
        owed: Owed,
        reason: &'static str,
    ) -> Option<Verification> {
        match owed {
            Owed::Alarm(event) => self.release(*event),
            Owed::Verdict { had_its_tries: false } if self.has_passed_elsewhere(&epc, visit) => {}
            Owed::Verdict { .. } => {
                let conclusion = (Verdict::Inconclusive, visit.explain(reason));
                return Some(self.make(epc, Name::default(), visit, conclusion, None));
            }
        }
        None
    }

    /// Gives an event that was made without its tag's name.
    pub(crate) fn give_with(&mut self, event: Verification, Name { scheme, label }: Name) {
        self.ready.push(Verification { scheme, label, ..event });
    }

    /// Whether another reader has verified the tag since about the end of this visit.
    fn has_passed_elsewhere(&self, epc: &Epc, visit: &Visit) -> bool {
        let passed = self.proven.last(epc, self.is_simulated);
        passed.is_some_and(|time| visit.last_seen.saturating_duration_since(time) <= self.visit_gap)
    }

    /// Gives an event that was held back, as of now.
    pub(crate) fn release(&mut self, event: Verification) {
        let id = event_id(self.time, &mut self.rng);
        self.ready.push(Verification { id, time: self.time, ..event });
    }

    /// Completes the trace of a verdict on an answer to a shared order.
    #[inline]
    pub(crate) fn trace_shared(&mut self, event: &mut Verification) {
        let (Some(models), Some(scheme), Some(trace)) =
            (&mut self.models, event.scheme, &mut event.trace)
        else {
            return;
        };
        if is_pass(event.verdict) || event.verdict == Verdict::Counterfeit {
            let model = model(models, scheme);
            trace.exchanges = model.exchanges.clone();
            trace.backend = model.backend;
            // A stored value's model reads the TID first, which this trace has already.
            trace.reads.extend(model.reads.iter().skip(1));
            trace.via = (!trace.exchanges.is_empty()).then_some(Via::Authenticate);
        }
    }

    /// Completes a verdict that came from this run.
    pub(crate) fn trace_dialogue(
        &mut self,
        event: &mut Verification,
        scheme: &'static dyn Scheme,
        mut run: Trace,
    ) {
        event.scheme = Some(scheme);
        if let (Some(models), Some(trace)) = (&mut self.models, &mut event.trace) {
            for (exchange, model) in run.exchanges.iter_mut().zip(&model(models, scheme).exchanges)
            {
                exchange.work.clone_from(&model.work);
            }
            run.retries = trace.retries;
            **trace = run;
        }
    }
}

/// What every verdict has taken, whether or not the tag answered.
fn bare_trace(visit: &Visit, verdict: Verdict, tid: Option<&[u8]>) -> Box<Trace> {
    let mut trace = Box::<Trace>::default();
    trace.retries =
        visit.failures().saturating_sub((verdict == Verdict::Inconclusive).into()).into();
    trace.reads.extend(tid.map(|tid| tid.len() / 2));
    trace.backend.look_ups = 1;
    trace
}

fn model<'a>(
    models: &'a mut HashMap<&'static str, Trace>,
    scheme: &'static dyn Scheme,
) -> &'a Trace {
    let run = || tagvouch_auth::run(scheme, 1, Box::new(Native)).map(|(_, trace)| trace);
    models.entry(scheme.name()).or_insert_with(|| run().expect("the host has every primitive"))
}
