//! A request's query, path and body, within their limits. Each fault becomes a [`Problem`].

use std::time::Duration;

use axum::body::HttpBody as _;
use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use tagvouch_gateway::TagId;
use tagvouch_gen2::Epc;
use tagvouch_site::ImportOptions;
use tokio::time::timeout;
use zeroize::Zeroizing;

use super::App;
use super::turns::Turn;
use crate::problem::Problem;

const MOST_JSON_BYTES: usize = 64 << 10;
const JSON_PATIENCE: Duration = Duration::from_secs(10);
const MOST_UPLOAD_BYTES: usize = 64 << 20;
const UPLOAD_PATIENCE: Duration = Duration::from_secs(300);

pub(super) struct Params<T>(pub(super) T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Params<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        Query::try_from_uri(&parts.uri).map(|query| Self(query.0)).map_err(|rejection| {
            let text = rejection.body_text();
            Problem::bad(text.trim_start_matches("Failed to deserialize query string: "))
        })
    }
}

pub(super) struct EpcInPath(pub(super) Epc);

impl<S: Send + Sync> FromRequestParts<S> for EpcInPath {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let path = Path::<String>::from_request_parts(parts, state).await;
        let Path(text) = path.map_err(|rejection| Problem::bad(rejection.body_text()))?;
        epc(&text).map(Self)
    }
}

pub(super) struct JsonBody<T>(pub(super) T);

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for JsonBody<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        let bytes = body(request, MOST_JSON_BYTES, JSON_PATIENCE).await?;
        serde_json::from_slice(&bytes).map(Self).map_err(|error| {
            // These two quote the value, which may be a key.
            let text = error.to_string();
            if !text.starts_with("invalid type") && !text.starts_with("invalid value") {
                return Problem::bad(format_args!("the body is wrong: {text}"));
            }
            let expected = text.rsplit(", expected ").next().unwrap_or_default();
            Problem::bad(format_args!("the body is wrong: expected {expected}"))
        })
    }
}

/// An uploaded file, and the turn to work on it. That is taken first, so that only one file is ever
/// in memory.
pub(super) async fn upload(
    app: &App,
    request: Request,
) -> Result<(Turn, Zeroizing<Vec<u8>>), Problem> {
    Ok((app.uploads.take().await?, body(request, MOST_UPLOAD_BYTES, UPLOAD_PATIENCE).await?))
}

/// Whoever uploads a table has it open in a spreadsheet, and so looks for a row and not a line.
pub(super) fn table_options(
    sheet: Option<String>,
    encoding: Option<&str>,
) -> Result<ImportOptions, Problem> {
    let mut options = ImportOptions::default();
    options.sheet = sheet;
    options.encoding = parse("encoding", encoding.unwrap_or("utf-8"))?;
    options.counts_rows = true;
    Ok(options)
}

pub(super) fn epc(text: &str) -> Result<Epc, Problem> {
    parse("epc", text).map(|tag: TagId| *tag.epc())
}

/// The whole body. It may hold keys.
async fn body(
    request: Request,
    most_bytes: usize,
    patience: Duration,
) -> Result<Zeroizing<Vec<u8>>, Problem> {
    let too_large = || {
        let message = format!("the body is past this route's limit of {most_bytes} bytes");
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, message)
    };
    let declared = request.body().size_hint().lower();
    if declared > most_bytes as u64 {
        return Err(too_large());
    }
    let mut chunks = request.into_body().into_data_stream();
    let read = async {
        let mut bytes = Zeroizing::new(Vec::with_capacity(declared as usize));
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|_| Problem::bad("the body broke off"))?;
            if bytes.len() + chunk.len() > most_bytes {
                return Err(too_large());
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    };
    timeout(patience, read).await.unwrap_or_else(|_| {
        let message = format!("the body took more than {} s to arrive", patience.as_secs());
        Err(Problem::new(StatusCode::REQUEST_TIMEOUT, message))
    })
}

pub(super) fn parse<T>(field: &str, text: &str) -> Result<T, Problem>
where
    T: std::str::FromStr<Err: std::fmt::Display>,
{
    text.parse().map_err(|error| Problem::bad(format_args!("{field}: {error}")))
}

/// A number from 1 to `most`.
pub(super) fn up_to(field: &str, number: usize, most: usize) -> Result<usize, Problem> {
    let message = || Problem::bad(format_args!("{field} must be from 1 to {most}"));
    Some(number).filter(|number| (1..=most).contains(number)).ok_or_else(message)
}
