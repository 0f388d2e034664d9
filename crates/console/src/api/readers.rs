//! The readers' states, and the field of a virtual one.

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

pub(super) async fn status(State(app): Shared) -> Json<Value> {
    Json(to_json(&app))
}

pub(super) fn to_json(app: &App) -> Value {
    let readers = app.service.readers();
    let is_virtual =
        |status: &ReaderStatus| status.is_virtual || app.virtual_reader(&status.name).is_some();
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
            "counts": counts(&[status]),
        })
    };
    let (simulated, real): (Vec<_>, Vec<_>) = readers.iter().partition(|status| is_virtual(status));
    // Beside a real reader, simulated verdicts must not pass for real ones.
    let (counted, apart) =
        if real.is_empty() { (simulated, Vec::new()) } else { (real, simulated) };
    json!({
        "time": format_time(SystemTime::now()),
        "counts": counts(&counted),
        "simulated_apart": counts(&apart),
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

fn counts(readers: &[&ReaderStatus]) -> Value {
    let sum = |verdict| readers.iter().filter_map(|one| one.verdicts.get(verdict)).sum::<u64>();
    Verdict::ALL.iter().map(|verdict| (verdict.name(), sum(verdict))).collect()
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
