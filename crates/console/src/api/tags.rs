//! The registry: search, enrolment and revocation. No key leaves it.

use axum::extract::{Request, State};
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::{Value, json};
use tagvouch_auth::Scheme;
use tagvouch_gen2::Epc;
use tagvouch_registry::{Enrolled, Existing, Listed, Record};
use tagvouch_site::import_bytes;
use tagvouch_text::hex;

use super::input::{EpcInPath, Params, parse, table_options, up_to};
use super::{Answer, App, Shared};
use crate::callers::Caller;
use crate::problem::Problem;

const MOST_IN_A_PAGE: usize = 1000;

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
    reason: Option<String>,
    #[serde(default)]
    replace: bool,
    #[serde(default)]
    dry_run: bool,
}

pub(super) async fn enrol(
    State(app): Shared,
    Extension(caller): Extension<Caller>,
    Params(upload): Params<Upload>,
    request: Request,
) -> Answer {
    let mut options = table_options(upload.sheet, upload.encoding.as_deref())?;
    options.existing = if upload.replace { Existing::Replace } else { Existing::Refuse };
    options.dry_run = upload.dry_run;
    let registry = app.service.registry().by(caller.author(upload.reason.as_deref())?);
    let (turn, file) = super::input::upload(&app, request).await?;
    turn.run(move || {
        let name = upload.name.as_deref().unwrap_or("the upload");
        let Enrolled { added, replaced, unchanged, notes, .. } =
            import_bytes(&registry, name, &file, &options)?;
        let counts =
            json!({"added": added, "replaced": replaced, "unchanged": unchanged, "notes": notes});
        Ok(Json(counts))
    })
    .await
}

#[derive(Deserialize)]
pub(super) struct Why {
    reason: Option<String>,
}

pub(super) async fn set_revoked<const REVOKED: bool>(
    State(app): Shared,
    Extension(caller): Extension<Caller>,
    EpcInPath(epc): EpcInPath,
    Params(why): Params<Why>,
) -> Answer {
    let registry = app.service.registry().by(caller.author(why.reason.as_deref())?);
    app.look_up(move |app| {
        if REVOKED { registry.revoke(&[epc]) } else { registry.reinstate(&[epc]) }?;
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
