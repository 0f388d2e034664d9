//! The audit trail, and the acknowledging of alarms, which it records.

use std::ops::ControlFlow;

use axum::extract::State;
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::json;
use tagvouch_model::Period;

use super::input::{JsonBody, Params, epc, up_to};
use super::{Answer, Shared, readers};
use crate::callers::Caller;
use crate::problem::Problem;

const MOST_ENTRIES: usize = 10_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Filter {
    epc: Option<String>,
    since: Option<String>,
    until: Option<String>,
    limit: Option<usize>,
}

pub(super) async fn entries(State(app): Shared, Params(filter): Params<Filter>) -> Answer {
    let limit = up_to("limit", filter.limit.unwrap_or(100), MOST_ENTRIES)?;
    let period =
        Period::parse(filter.since.as_deref(), filter.until.as_deref()).map_err(Problem::bad)?;
    let epc = filter.epc.as_deref().map(epc).transpose()?;
    app.look_up(move |app| {
        let mut entries = Vec::new();
        app.service.registry().audit_trail().for_each(period, |entry| {
            if epc.is_none() || entry.epc == epc {
                entries.push(entry);
            }
            if entries.len() > limit { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        let more = entries.len() > limit;
        entries.truncate(limit);
        Ok(Json(json!({"entries": entries, "more": more})))
    })
    .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Acknowledgement {
    epc: Option<String>,
    /// So that an alarm which came after the screen was drawn stays.
    until: String,
    reason: Option<String>,
}

pub(super) async fn acknowledge(
    State(app): Shared,
    Extension(caller): Extension<Caller>,
    JsonBody(asked): JsonBody<Acknowledgement>,
) -> Answer {
    let until = Period::parse(None, Some(&asked.until)).map_err(Problem::bad)?.until;
    let (epc, author) =
        (asked.epc.as_deref().map(epc).transpose()?, caller.author(asked.reason.as_deref())?);
    app.look_up(move |app| {
        let mut summariser = app.summariser.lock();
        let count = summariser.acknowledge(epc, until.expect("it was given"), author)?;
        app.summary.send_replace(summariser.summary.clone());
        Ok(Json(
            json!({"acknowledged": count, "alarms": readers::alarms(&summariser.summary.alarms)}),
        ))
    })
    .await
}
