//! A request's query, path and body, within their limits. Each fault becomes a [`Problem`].

use std::time::Duration;

use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use futures_util::StreamExt;
use hyper::body::Body as _;
use serde::de::DeserializeOwned;
use tagvouch_gateway::TagId;
use tagvouch_gen2::Epc;
use tokio::time::timeout;
use zeroize::Zeroizing;

use crate::problem::Problem;

const MOST_JSON_BYTES: usize = 64 << 10;
const JSON_PATIENCE: Duration = Duration::from_secs(10);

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
        parse("epc", &text).map(|tag: TagId| Self(*tag.epc()))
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

/// The whole body. It may hold keys.
pub(super) async fn body(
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
