//! The pages' files. They hold nothing of the site, so they need no token.

use axum::http::{Method, Uri, header};
use axum::response::{IntoResponse, Response};

use crate::problem::Problem;

macro_rules! embedded {
    ($($name:literal),* $(,)?) => {
        &[$((concat!("/", $name), include_str!(concat!("../web/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = embedded![
    "index.html",
    "icon.svg",
    "base.css",
    "live.css",
    "pages.css",
    "dock.css",
    "alarms.js",
    "api.js",
    "audit.js",
    "breakdown.js",
    "badge.js",
    "cards.js",
    "connection.js",
    "cost.js",
    "dock.js",
    "dom.js",
    "files.js",
    "format.js",
    "history.js",
    "journal.js",
    "listing.js",
    "live.js",
    "main.js",
    "past.js",
    "readers.js",
    "rows.js",
    "sectors.js",
    "shipments.js",
    "tags.js",
];

pub(crate) async fn serve(method: Method, uri: Uri) -> Result<Response, Problem> {
    let wanted = if uri.path() == "/" { "/index.html" } else { uri.path() };
    let found = FILES.iter().find(|(name, _)| *name == wanted).filter(|_| method.is_safe());
    let (name, text) = found.ok_or_else(|| Problem::not_found("there is no such page or route"))?;
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Ok(([(header::CONTENT_TYPE, kind)], *text).into_response())
}
