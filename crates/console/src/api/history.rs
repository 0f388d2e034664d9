//! One tag's verdicts, and what each cost.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::{Value, json};
use tagvouch_cost::{Breakdown, Plan, Pricer, Work};
use tagvouch_gateway::Lines;
use tagvouch_gateway::Verification;
use tagvouch_gen2::Epc;

use super::input::{EpcInPath, Params, up_to};
use super::{Answer, App, tags};
use crate::lock;
use crate::problem::Problem;

const MOST_EVENTS: usize = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Extent {
    limit: Option<usize>,
}

pub(super) async fn history(
    State(app): State<Arc<App>>,
    EpcInPath(epc): EpcInPath,
    Params(Extent { limit }): Params<Extent>,
) -> Answer {
    let limit = up_to("limit", limit.unwrap_or(50), MOST_EVENTS)?;
    app.look_up(move |app| {
        // The feed has what is not on the disk yet, and the traces, which never are.
        let mut events = recent(app, &epc, limit)?;
        let stored = app.service.history(&epc, limit).map_err(Problem::internal)?;
        for line in &stored.events {
            let event: Value = line.parse().map_err(Problem::internal)?;
            if events.iter().all(|other| other["id"] != event["id"]) {
                events.push(event);
            }
        }
        events.sort_by_cached_key(|event| Reverse(event["time"].to_string()));
        events.truncate(limit);
        add_usual_costs(app, &mut events);
        let tag = tags::enrolled(app, &epc)?;
        Ok(Json(json!({"tag": tag, "events": events, "damaged": !stored.damaged.is_empty()})))
    })
    .await
}

fn recent(app: &App, epc: &Epc, limit: usize) -> Result<Vec<Value>, Problem> {
    let verdicts = Vec::from_iter(
        lock(&app.feed).newest_first().filter(|one| *one.tag.epc() == *epc).take(limit).cloned(),
    );
    let (mut lines, pricer) = (Lines::json(), Pricer::new(app.profiles[0].clone()));
    let event = |verdict: &Verification| {
        let cost = price(app, &pricer, verdict);
        let more = cost.map(|cost| [("cost", cost.to_json()), ("cost_of", "run".into())]);
        let mut line = Vec::new();
        lines.add_with(verdict, more.into_iter().flatten());
        lines.flush_to(&mut line).map_err(Problem::internal)?;
        serde_json::from_slice(&line).map_err(Problem::internal)
    };
    verdicts.iter().map(event).collect()
}

fn price(app: &App, pricer: &Pricer, verdict: &Verification) -> Option<Breakdown> {
    let reader = app.virtual_reader(&verdict.reader);
    Work::of(verdict, reader.iter().map(|reader| reader.work_log()))?.price(pricer).ok()?
}

/// Gives an event that has no trace the cost of an ordinary run of its scheme.
fn add_usual_costs(app: &App, events: &mut [Value]) {
    let (plan, mut costs) = (Plan::new(app.profiles[0].clone()), HashMap::new());
    for event in events.iter_mut().filter(|event| event["cost"].is_null()) {
        let Some(scheme) = event["scheme"].as_str().and_then(tagvouch_auth::scheme) else {
            continue;
        };
        if let Ok(cost) = costs.entry(scheme.name()).or_insert_with(|| plan.estimate(scheme)) {
            (event["cost"], event["cost_of"]) = (cost.to_json(), "scheme".into());
        }
    }
}
