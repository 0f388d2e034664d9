//! Who may call, how much, and with how large a body.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use axum::body::to_bytes;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::request::Parts;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use serde::de::DeserializeOwned;
use tagvouch_gateway::partners::wire::MOST_TAGS;
use tagvouch_registry::{Role, Token};
use tokio::time::{sleep, timeout};

use super::Refused;
use crate::web::{AddressLimit, Ends, NamedTokens, bearer};

/// A request counts as at least this many tags, and as one for each so many bytes of its body.
const LEAST_COST: usize = 10;
const BYTES_A_TAG: usize = 512;
const MOST_BODY_BYTES: usize = MOST_TAGS * BYTES_A_TAG;
const BODY_PATIENCE: Duration = Duration::from_secs(10);
/// A revoked token works for up to this long.
const TOKEN_PERIOD: Duration = Duration::from_millis(100);

pub(super) struct Callers {
    tokens: Arc<NamedTokens>,
    /// By the token's name.
    allowances: DefaultKeyedRateLimiter<String>,
    max_rate: NonZeroU32,
    /// How often an unknown token may cost a reading of the tokens. Past that, the last one counts.
    strangers: AddressLimit,
}

/// The caller of one request.
pub(super) struct Caller<'a> {
    pub(super) token: Arc<Token>,
    callers: &'a Callers,
    paid: usize,
}

/// Never returns.
pub(crate) async fn keep_tokens_current(tokens: Arc<NamedTokens>) -> crate::Error {
    loop {
        let tokens = tokens.clone();
        // After an error no token is known, and each request says why.
        let _ = tokio::task::spawn_blocking(move || tokens.refresh()).await;
        sleep(TOKEN_PERIOD).await;
    }
}

impl Callers {
    pub(super) fn new(tokens: Arc<NamedTokens>, max_rate: NonZeroU32) -> Self {
        let count = |count: usize| NonZeroU32::new(count as u32).expect("no limit is zero");
        let quota = Quota::per_second(max_rate).allow_burst(max_rate.max(count(2 * MOST_TAGS)));
        let strangers = AddressLimit::new(count(10), count(6));
        Self { tokens, allowances: RateLimiter::keyed(quota), max_rate, strangers }
    }

    pub(super) async fn admit(&self, head: &Parts) -> Result<Caller<'_>, Refused> {
        let secret = bearer(&head.headers).unwrap_or_default();
        let token = match self.tokens.find(secret) {
            Some(token) => token,
            None => self.newcomer(head, secret).await?,
        };
        if token.role != Role::Verifier {
            let problem = "this needs a token with the role verifier";
            return Err(Refused::new(StatusCode::FORBIDDEN, problem));
        }
        let mut caller = Caller { token, callers: self, paid: 0 };
        caller.pay_for(LEAST_COST).map(|()| caller)
    }

    pub(super) async fn admit_with_body<T: DeserializeOwned>(
        &self,
        request: Request,
    ) -> Result<(Caller<'_>, T), Refused> {
        let (head, body) = request.into_parts();
        let mut caller = self.admit(&head).await?;
        let body = match timeout(BODY_PATIENCE, to_bytes(body, MOST_BODY_BYTES)).await {
            Ok(Ok(body)) => body,
            Ok(Err(_)) => {
                let problem = format!("a body has at most {MOST_BODY_BYTES} bytes");
                return Err(Refused::new(StatusCode::PAYLOAD_TOO_LARGE, problem));
            }
            Err(_) => {
                return Err(Refused::new(StatusCode::REQUEST_TIMEOUT, "the body took over 10 s"));
            }
        };
        caller.pay_for(body.len() / BYTES_A_TAG)?;
        // serde would also fill a struct from an array.
        if !body.trim_ascii_start().starts_with(b"{") {
            return Err(Refused::new(StatusCode::BAD_REQUEST, "the body must be a JSON object"));
        }
        let parsed = serde_json::from_slice(&body);
        Ok((caller, parsed.map_err(|cause| Refused::new(StatusCode::BAD_REQUEST, cause))?))
    }

    async fn newcomer(&self, head: &Parts, secret: &str) -> Result<Arc<Token>, Refused> {
        let ends = head.extensions.get::<Ends>().expect("the server notes every request's");
        let found = if self.strangers.allows(ends.peer) {
            self.tokens.find_afresh(secret).await
        } else {
            self.tokens.check_read().map(|()| None)
        };
        let found = found.map_err(|cause| Refused::new(StatusCode::SERVICE_UNAVAILABLE, cause))?;
        let problem = match secret {
            "" => "this needs the header `Authorization: Bearer TOKEN`",
            _ => "that token has been revoked, or is not this site's",
        };
        found.ok_or_else(|| Refused::new(StatusCode::UNAUTHORIZED, problem))
    }
}

impl Caller<'_> {
    /// Raises the request's cost to this many tags.
    pub(super) fn pay_for(&mut self, tags: usize) -> Result<(), Refused> {
        let Some(more) = NonZeroU32::new(tags.saturating_sub(self.paid) as u32) else {
            return Ok(());
        };
        let Callers { allowances, max_rate, .. } = self.callers;
        if !matches!(allowances.check_key_n(&self.token.name, more), Ok(Ok(()))) {
            let problem = format!("this token is limited to {max_rate} tags a second; slow down");
            return Err(Refused::new(StatusCode::TOO_MANY_REQUESTS, problem));
        }
        self.paid = tags;
        Ok(())
    }
}
