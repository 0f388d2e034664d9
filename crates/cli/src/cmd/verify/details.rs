//! What `--trace` and `--cost` add to a verdict.

use std::collections::HashSet;

use itertools::Itertools;
use serde_json::{Value, json};
use tagvouch_auth::{BackendWork, Exchange, Primitive, Trace, Via};
use tagvouch_cost::{Pricer, Work};
use tagvouch_gateway::Verification;
use tagvouch_sim::WorkLog;

use crate::terminal::{counted, warn};

pub(crate) struct Details {
    shows_trace: bool,
    pricer: Option<Pricer>,
    /// Only a virtual reader can tell how many cycles its tags took.
    logs: Vec<WorkLog>,
    warned: HashSet<String>,
}

/// One addition: a field in JSON, or a line for people.
pub(crate) struct Detail {
    pub(crate) field: &'static str,
    pub(crate) json: Value,
    pub(crate) line: Option<String>,
}

impl Details {
    pub(crate) fn new(shows_trace: bool, pricer: Option<Pricer>, logs: Vec<WorkLog>) -> Self {
        Self { shows_trace, pricer, logs, warned: HashSet::new() }
    }

    pub(crate) fn of(&mut self, verification: &Verification) -> Vec<Detail> {
        let Some(work) = Work::of(verification, &self.logs) else { return Vec::new() };
        let mut details = Vec::new();
        if self.shows_trace {
            let line = Some(trace_summary(work.trace()));
            details.push(Detail { field: "trace", json: trace_json(work.trace()), line });
        }
        if let Some(pricer) = &self.pricer {
            let cost = match work.price(pricer) {
                Err(error) if self.warned.insert(error.to_string()) => {
                    warn(format_args!("some verdicts have no cost: {error}"));
                    None
                }
                priced => priced.ok().flatten(),
            };
            let json = cost.as_ref().map_or(Value::Null, |cost| cost.to_json());
            details.push(Detail { field: "cost", json, line: cost.map(|cost| cost.to_string()) });
        }
        details
    }
}

fn trace_json(trace: &Trace) -> Value {
    let primitive = |Primitive { algorithm, input_bytes, cycles, .. }: &Primitive| json!({"algorithm": algorithm.name(), "input_bytes": input_bytes, "cycles": cycles});
    let exchange = |one: &Exchange| {
        json!({
            "sent_bytes": one.sent_bytes,
            "primitives": one.work.primitives.iter().map(primitive).collect::<Value>(),
            "random_bytes": one.work.random_bytes,
            "stored_words": one.work.stored_words,
            "received_bytes": one.received_bytes,
        })
    };
    let BackendWork { look_ups, trials, table_entries, stores, .. } = trace.backend;
    json!({
        "carrier": trace.via.map(Via::name),
        "retries": trace.retries,
        "polls": trace.polls,
        "read_words": trace.reads,
        "exchanges": trace.exchanges.iter().map(exchange).collect::<Value>(),
        "cycles": trace.cycles(),
        "backend": {"look_ups": look_ups, "trials": trials, "table_entries": table_entries, "stores": stores},
    })
}

fn trace_summary(trace: &Trace) -> String {
    let total = |of: fn(&Exchange) -> usize| trace.exchanges.iter().map(of).sum::<usize>() as u64;
    if trace.via == Some(Via::Apdu) {
        let (sent, answered) = (total(|one| one.sent_bytes), total(|one| one.received_bytes));
        let apdus = counted(trace.exchanges.len() as u64, "APDU");
        return format!("{apdus}, {sent} bytes sent, {answered} answered");
    }
    let amounts = [
        (trace.reads.iter().sum::<usize>() as u64, "word", " read"),
        (total(Exchange::sent_words), "word", " sent"),
        (total(Exchange::received_words), "word", " answered"),
        (trace.primitives().count() as u64, "primitive", ""),
        (trace.cycles().unwrap_or(0), "simulated cycle", ""),
        (total(|one| one.work.stored_words), "word", " stored"),
        (trace.backend.trials, "key", " tried"),
        (trace.retries.into(), "failed run", " before"),
    ];
    let amounts = amounts.into_iter().filter(|&(count, ..)| count > 0);
    let parts = amounts.map(|(count, noun, rest)| counted(count, noun) + rest);
    let carrier = trace.via.map_or("no challenge", Via::name).to_owned();
    [carrier].into_iter().chain(parts).join(", ")
}
