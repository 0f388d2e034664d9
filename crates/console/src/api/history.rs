//! Past verdicts: one tag's, with what each cost, or all that a filter lets through.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};
use tagvouch_cost::{Breakdown, Plan, Pricer, Work};
use tagvouch_delivery::history::Query;
use tagvouch_gateway::{Verification, outboxes};
use tagvouch_model::{Lines, Period};

use super::input::{EpcInPath, Params, epc, parse, up_to};
use super::{Answer, App, Shared, tags};
use crate::problem::Problem;
use crate::summary::ALARMS;

const MOST_OF_A_TAG: usize = 1000;
const MOST_ALARMS_OF_A_TAG: usize = 10;
const MOST_EVENTS: usize = 10_000;
const MOST_EXPORTED: usize = 100_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Extent {
    limit: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Filter {
    epc: Option<String>,
    /// With commas between several.
    verdict: Option<String>,
    reader: Option<String>,
    since: Option<String>,
    until: Option<String>,
    limit: Option<usize>,
    format: Option<Format>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    Json,
    Csv,
}

struct Latest {
    events: Vec<Verification>,
    more: bool,
    damaged: bool,
}

pub(super) async fn of_tag(
    State(app): Shared,
    EpcInPath(epc): EpcInPath,
    Params(Extent { limit }): Params<Extent>,
) -> Answer {
    let limit = up_to("limit", limit.unwrap_or(50), MOST_OF_A_TAG)?;
    app.look_up(move |app| {
        let query = Query { epc: Some(epc), ..Query::default() };
        let Latest { events, more, damaged } = latest(app, &query, limit)?;
        // However many verdicts have followed an alarm, its tag's history shows it.
        let mut alarms = Vec::new();
        if let Some(oldest) = events.last().filter(|_| more) {
            let period =
                Period { since: None, until: Some(oldest.time + Duration::from_millis(1)) };
            let query = Query { verdicts: ALARMS.into(), period, ..query };
            alarms = latest(app, &query, MOST_ALARMS_OF_A_TAG)?.events;
            alarms.retain(|alarm| events.iter().all(|event| event.id != alarm.id));
        }
        Ok(Json(json!({
            "tag": tags::enrolled(app, &epc)?,
            "events": with_costs(app, &events),
            "more": more,
            "earlier_alarms": alarms,
            "damaged": damaged,
        })))
    })
    .await
}

pub(super) async fn search(
    State(app): Shared,
    Params(filter): Params<Filter>,
) -> Result<Response, Problem> {
    let verdicts = filter.verdict.iter().flat_map(|names| names.split(','));
    let query = Query {
        epc: filter.epc.as_deref().map(epc).transpose()?,
        verdicts: verdicts.map(|name| parse("verdict", name)).try_collect()?,
        reader: filter.reader,
        period: Period::parse(filter.since.as_deref(), filter.until.as_deref())
            .map_err(Problem::bad)?,
    };
    if filter.format == Some(Format::Csv) {
        let limit = filter.limit.map(|limit| up_to("limit", limit, MOST_EXPORTED)).transpose()?;
        let csv = app.look_up(move |app| export(app, &query, limit)).await?;
        return Ok(([(header::CONTENT_TYPE, "text/csv; charset=utf-8")], csv).into_response());
    }
    let limit = up_to("limit", filter.limit.unwrap_or(100), MOST_EVENTS)?;
    let Latest { events, more, damaged } =
        app.look_up(move |app| latest(app, &query, limit)).await?;
    Ok(Json(json!({"events": events, "more": more, "damaged": damaged})).into_response())
}

/// A file cannot say that it is cut short, so without a limit it has all the verdicts or none.
fn export(app: &App, query: &Query, limit: Option<usize>) -> Result<Vec<u8>, Problem> {
    let found = latest(app, query, limit.unwrap_or(MOST_EXPORTED))?;
    if found.more && limit.is_none() {
        let problem =
            "more than 100,000 verdicts match; narrow the filter, or use `tagvouch history`";
        return Err(Problem::cannot(problem));
    }
    let (mut lines, mut csv) = (Lines::csv(), Vec::new());
    found.events.iter().for_each(|event| lines.add(event));
    lines.flush_to(&mut csv).map(|()| csv).map_err(Problem::internal)
}

/// The feed has what is not on the disk yet, and the traces, which never are.
fn latest(app: &App, query: &Query, limit: usize) -> Result<Latest, Problem> {
    let matches = |event: &&Verification| query.matches(event);
    let live =
        app.feed.lock().newest_first().filter(matches).take(limit + 1).cloned().collect_vec();
    let stored =
        outboxes::history(app.service.site(), query, limit + 1).map_err(Problem::internal)?;
    let mut events =
        live.into_iter().chain(stored.events).unique_by(|event| event.id).collect_vec();
    events.sort_by_key(|event| Reverse(event.time));
    let more = events.len() > limit;
    events.truncate(limit);
    Ok(Latest { events, more, damaged: !stored.damaged.is_empty() })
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
