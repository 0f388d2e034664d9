//! What the verifier API, the tap page and the console have in common.

mod addresses;
mod batcher;
mod listener;
mod server;
mod tokens;

use std::fmt::Display;

use axum::Json;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

pub use addresses::Proxies;
pub(crate) use addresses::{AddressLimit, FORWARDED_FOR};
pub(crate) use batcher::{Batcher, Outcome};
pub(crate) use listener::{Endpoint, Listeners};
pub use server::{Ends, serve};
pub use tokens::NamedTokens;

/// A header's text, if it was sent exactly once.
pub fn only(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = only(headers, header::AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// A refusal, with the header that its status calls for.
pub fn refusal(status: StatusCode, body: Value) -> Response {
    let mut response = (status, Json(body)).into_response();
    let (name, value) = match status {
        StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
        StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
            (header::RETRY_AFTER, "1")
        }
        _ => return response,
    };
    response.headers_mut().insert(name, HeaderValue::from_static(value));
    response
}

pub(crate) fn error(status: StatusCode, message: impl Display) -> Response {
    refusal(status, json!({"error": message.to_string()}))
}
