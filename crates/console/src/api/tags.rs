//! The registry: search, enrolment and revocation. No key leaves it.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{Request, State};
use serde::Deserialize;
use serde_json::{Value, json};
use tagvouch_auth::Scheme;
use tagvouch_gen2::Epc;
use tagvouch_registry::{Enrolled, Existing, Listed, Record, Registry};
use tagvouch_site::{ImportOptions, import_bytes};
use tagvouch_text::hex;

use super::input::{EpcInPath, Params, body, parse, up_to};
use super::{Answer, App, Shared};
use crate::problem::Problem;

const MOST_IN_A_PAGE: usize = 1000;
const MOST_UPLOAD_BYTES: usize = 64 << 20;
const UPLOAD_PATIENCE: Duration = Duration::from_secs(300);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Search {
    #[serde(default)]
    q: String,
    after: Option<String>,
    limit: Option<usize>,
}

pub(super) async fn search(State(app): Shared, Params(search): Params<Search>) -> Answer {
    let limit = up_to("limit", search.limit.unwrap_or(100), MOST_IN_A_PAGE)?;
    let after: Option<Epc> = search.after.map(|epc| parse("after", &epc)).transpose()?;
    app.look_up(move |app| {
        let registry = app.service.registry();
        let found = registry.search(&search.q, after.as_ref(), limit + 1)?;
        let next = found.get(limit).map(|_| found[limit - 1].epc.to_string());
        let tag = |Listed { epc, scheme, label, tid, revoked, .. }| {
            to_json(epc, scheme, label, tid, revoked)
        };
        let tags = Value::from_iter(found.into_iter().take(limit).map(tag));
        Ok(Json(json!({"tags": tags, "next": next, "enrolled": registry.count()?})))
    })
    .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Upload {
    name: Option<String>,
    sheet: Option<String>,
    encoding: Option<String>,
    #[serde(default)]
    replace: bool,
    #[serde(default)]
    dry_run: bool,
}

pub(super) async fn enrol(
    State(app): Shared,
    Params(upload): Params<Upload>,
    request: Request,
) -> Answer {
    let mut options = ImportOptions::default();
    options.existing = if upload.replace { Existing::Replace } else { Existing::Refuse };
    options.sheet = upload.sheet;
    options.dry_run = upload.dry_run;
    options.encoding = parse("encoding", upload.encoding.as_deref().unwrap_or("utf-8"))?;
    // Taken first, so that only one file is ever in memory.
    let turn = app.uploads.take().await?;
    let file = body(request, MOST_UPLOAD_BYTES, UPLOAD_PATIENCE).await?;
    turn.run(move || {
        let name = upload.name.as_deref().unwrap_or("the upload");
        let Enrolled { added, replaced, unchanged, notes, .. } =
            import_bytes(app.service.registry(), name, &file, &options)?;
        let counts =
            json!({"added": added, "replaced": replaced, "unchanged": unchanged, "notes": notes});
        Ok(Json(counts))
    })
    .await
}

pub(super) async fn revoke(State(app): Shared, EpcInPath(epc): EpcInPath) -> Answer {
    change(app, epc, Registry::revoke).await
}

pub(super) async fn reinstate(State(app): Shared, EpcInPath(epc): EpcInPath) -> Answer {
    change(app, epc, Registry::reinstate).await
}

type Change = fn(&Registry, &[Epc]) -> Result<u64, tagvouch_registry::Error>;

async fn change(app: Arc<App>, epc: Epc, change: Change) -> Answer {
    app.look_up(move |app| {
        change(app.service.registry(), &[epc])?;
        let tag = enrolled(app, &epc)?;
        tag.map(Json).ok_or_else(|| Problem::not_found(format_args!("{epc} is not enrolled")))
    })
    .await
}

/// The tag with this EPC, if there is one. Blocks.
pub(super) fn enrolled(app: &App, epc: &Epc) -> Result<Option<Value>, Problem> {
    let tag =
        |Record { epc, scheme, label, tid, revoked, .. }| to_json(epc, scheme, label, tid, revoked);
    Ok(app.service.registry().get(epc)?.map(tag))
}

fn to_json(
    epc: Epc,
    scheme: &dyn Scheme,
    label: Option<String>,
    tid: Option<Vec<u8>>,
    revoked: bool,
) -> Value {
    json!({
        "epc": epc.to_string(),
        "scheme": scheme.name(),
        "label": label,
        "tid": tid.as_deref().map(hex::encode),
        "status": if revoked { "revoked" } else { "active" },
    })
}
