//! One tag's verdicts, and what each cost.

use std::cmp::Reverse;
use std::collections::HashMap;

use axum::Json;
use axum::extract::State;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};
use tagvouch_cost::{Breakdown, Plan, Pricer, Work};
use tagvouch_gateway::Verification;

use super::input::{EpcInPath, Params, up_to};
use super::{Answer, App, Shared, tags};
use crate::problem::Problem;

const MOST_EVENTS: usize = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Extent {
    limit: Option<usize>,
}

pub(super) async fn history(
    State(app): Shared,
    EpcInPath(epc): EpcInPath,
    Params(Extent { limit }): Params<Extent>,
) -> Answer {
    let limit = up_to("limit", limit.unwrap_or(50), MOST_EVENTS)?;
    app.look_up(move |app| {
        // The feed has what is not on the disk yet, and the traces, which never are.
        let is_its = |event: &&Verification| *event.tag.epc() == epc;
        let live = app.feed.lock().newest_first().filter(is_its).take(limit).cloned().collect_vec();
        let stored = app.service.history(&epc, limit).map_err(Problem::internal)?;

        let mut events =
            live.into_iter().chain(stored.events).unique_by(|event| event.id).collect_vec();
        events.sort_by_key(|event| Reverse(event.time));
        events.truncate(limit);
        let events = with_costs(app, &events);
        let tag = tags::enrolled(app, &epc)?;
        Ok(Json(json!({"tag": tag, "events": events, "damaged": !stored.damaged.is_empty()})))
    })
    .await
}

/// An event that has no trace gets the cost of an ordinary run of its scheme.
fn with_costs(app: &App, events: &[Verification]) -> Vec<Value> {
    let (pricer, plan) = (Pricer::new(app.profiles[0].clone()), Plan::new(app.profiles[0].clone()));
    let mut usual_costs = HashMap::new();
    let with_cost = |event: &Verification| {
        let of_run = price(app, &pricer, event).map(|cost| (cost.to_json(), "run"));
        let of_scheme = || {
            let scheme = event.scheme?;
            let cost = usual_costs.entry(scheme.name()).or_insert_with(|| plan.estimate(scheme));
            Some((cost.as_ref().ok()?.to_json(), "scheme"))
        };
        let mut object = json!(event);
        if let Some((cost, source)) = of_run.or_else(of_scheme) {
            object["cost"] = cost;
            object["cost_of"] = source.into();
        }
        object
    };
    events.iter().map(with_cost).collect()
}

fn price(app: &App, pricer: &Pricer, verdict: &Verification) -> Option<Breakdown> {
    let reader = app.virtual_reader(&verdict.reader);
    Work::of(verdict, reader.iter().map(|reader| reader.work_log()))?.price(pricer).ok()?
}
