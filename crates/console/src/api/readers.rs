//! The status: counts, alarms and the readers' states. And the field of a virtual reader.

use std::time::SystemTime;

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::{Value, json};
use tagvouch_auth::Verdict;
use tagvouch_link::TlsInfo;
use tagvouch_model::format_time;
use tagvouch_service::ReaderStatus;

use super::input::{JsonBody, parse};
use super::{Answer, App, Shared};
use crate::problem::Problem;
use crate::summary::Alarms;

pub(super) async fn status(State(app): Shared) -> Json<Value> {
    Json(to_json(&app))
}

pub(super) fn to_json(app: &App) -> Value {
    let readers = app.service.readers();
    let reader = |status: &ReaderStatus| {
        json!({
            "name": *status.name,
            "address": status.address,
            "virtual": app.virtual_reader(&status.name).is_some(),
            "state": status.state.to_string(),
            "since": format_time(status.since),
            "error": status.error,
            "tls": status.link.as_ref().and_then(|link| link.tls.as_ref()).map(tls),
            "air": {
                "round_ms": status.air.round.as_millis() as u64,
                "waiting": status.air.waiting,
                "unserved": status.air.unserved,
                "overload": status.air.is_overloaded.then(|| status.air.to_string()),
            },
            "counts": counts(|verdict| status.verdicts[&verdict]),
        })
    };
    let summary = app.summary.borrow();
    let [real, simulated] = summary.counts;
    // Beside a real reader or its verdicts, simulated ones must not pass for real.
    let has_real = readers.iter().any(|it| !it.is_virtual) || real.iter().any(|count| *count > 0);
    let (counted, apart) = if has_real { (real, simulated) } else { (simulated, real) };
    json!({
        "time": format_time(SystemTime::now()),
        "since": summary.since.map(format_time),
        "counts": counts(|verdict| counted[verdict as usize]),
        "simulated_apart": counts(|verdict| apart[verdict as usize]),
        "alarms": alarms(&summary.alarms),
        "history_error": summary.error,
        "readers": Value::from_iter(readers.iter().map(reader)),
    })
}

fn tls(tls: &TlsInfo) -> Value {
    json!({
        "version": tls.version,
        "suite": tls.suite,
        "key_exchange": tls.key_exchange,
        "mutual": tls.mutual,
        "peer_name": tls.peer_name,
        "peer_expires": format_time(tls.peer_expires),
    })
}

fn counts(count: impl Fn(Verdict) -> u64) -> Value {
    Verdict::ALL.iter().map(|verdict| (verdict.name(), count(*verdict))).collect()
}

pub(super) fn alarms(alarms: &Alarms) -> Value {
    json!({"count": alarms.count, "newest": alarms.newest.map(format_time), "tags": alarms.shown})
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Visit {
    reader: String,
    tag: String,
}

pub(super) async fn present(State(app): Shared, JsonBody(visit): JsonBody<Visit>) -> Answer {
    let visitor = parse("tag", &visit.tag)?;
    let missing = || Problem::not_found("there is no virtual reader of that name");
    let reader = app.virtual_reader(&visit.reader).ok_or_else(missing)?;
    let registry = app.service.registry_of(&visit.reader).ok_or_else(missing)?;
    app.look_up(move |_| match reader.present(visitor, &registry) {
        Ok(epc) => Ok(Json(json!({"epc": epc.to_string()}))),
        Err(tagvouch_emulator::Error::Registry(error)) => Err(error.into()),
        Err(error) => Err(Problem::cannot(error)),
    })
    .await
}
