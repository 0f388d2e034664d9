//! Portals and shipments.

use std::path::Path;

use axum::extract::{Request, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::{Value, json};
use tagvouch_site::{KnownTags, ReportForm, ShippingList};

use super::input::{Params, table_options, up_to, upload};
use super::{Answer, App, Shared};
use crate::callers::Caller;
use crate::problem::Problem;

const MOST_SHIPMENTS: usize = 1000;

pub(super) async fn portals(State(app): Shared) -> Json<Value> {
    Json(to_json(&app))
}

pub(super) fn to_json(app: &App) -> Value {
    let mut portals = app.service.portals();
    for portal in portals.iter_mut().filter(|portal| portal.last.is_none()) {
        portal.last = app.summary.borrow().last_passes.get(&*portal.name).cloned();
    }
    json!({"portals": portals})
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Extent {
    limit: Option<usize>,
}

pub(super) async fn shipments(State(app): Shared, Params(extent): Params<Extent>) -> Answer {
    let limit = up_to("limit", extent.limit.unwrap_or(50), MOST_SHIPMENTS)?;
    app.look_up(move |app| {
        let (registry, mut listed) = (app.service.registry(), Vec::new());
        let mut all = registry.shipments()?;
        all.sort_by_key(|shipment| shipment.closed.is_some());
        for shipment in all.iter().take(limit) {
            listed.push(shipment.overview(&registry.shipment_report(&shipment.name)?));
        }
        Ok(Json(json!({"shipments": listed, "more": all.len() > limit})))
    })
    .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Notice {
    name: String,
    file: Option<String>,
    sheet: Option<String>,
    encoding: Option<String>,
    #[serde(default)]
    replace: bool,
}

pub(super) async fn add(
    State(app): Shared,
    Extension(caller): Extension<Caller>,
    Params(notice): Params<Notice>,
    request: Request,
) -> Answer {
    let options = table_options(notice.sheet, notice.encoding.as_deref())?;
    let registry = app.service.registry().by(caller.author(None)?);
    let products = app.service.makers_products();
    let (turn, file) = upload(&app, request).await?;
    turn.run(move || {
        let known = KnownTags { registry: Some(&registry), products: &products };
        let (name, path) =
            (&notice.name, Path::new(notice.file.as_deref().unwrap_or("the upload")));
        let list = ShippingList::parse(known, path, &file, Some(name), &options)?;
        registry.add_shipment(name, &list.items, notice.replace)?;
        let (items, pallets) = (list.items.len(), list.pallets());
        Ok(Json(json!({"name": name, "items": items, "pallets": pallets, "notes": list.notes})))
    })
    .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Wanted {
    name: String,
    #[serde(default)]
    format: ReportForm,
}

pub(super) async fn report(
    State(app): Shared,
    Params(wanted): Params<Wanted>,
) -> Result<Response, Problem> {
    let kind = match wanted.format {
        ReportForm::Json => "application/json",
        ReportForm::Text => "text/plain; charset=utf-8",
        ReportForm::Csv => "text/csv; charset=utf-8",
        ReportForm::Html => "text/html; charset=utf-8",
    };
    let render = move |app: &App| {
        Ok(wanted.format.render(&app.service.registry().shipment_report(&wanted.name)?))
    };
    Ok(([(header::CONTENT_TYPE, kind)], app.look_up(render).await?).into_response())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Closing {
    name: String,
    reason: Option<String>,
}

pub(super) async fn close(
    State(app): Shared,
    Extension(caller): Extension<Caller>,
    Params(closing): Params<Closing>,
) -> Answer {
    let registry = app.service.registry().by(caller.author(closing.reason.as_deref())?);
    app.look_up(move |_| Ok(Json(json!(registry.close_shipment(&closing.name)?)))).await
}
