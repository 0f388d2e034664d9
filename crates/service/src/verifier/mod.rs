//! The verifier API: partners fetch challenges, and post what their readers collected.

mod callers;
mod verdicts;

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use tagvouch_gateway::partners::wire::{self, MOST_TAGS};
use tagvouch_gateway::partners::{Judge, Post, Refusal, is_one_step};
use tokio::task::spawn_blocking;

use crate::config::VerifierConfig;
use crate::handle::Shared;
use crate::web::{Batcher, error};
use callers::Callers;
pub(crate) use callers::keep_tokens_current;

const JSON: [(header::HeaderName, &str); 1] = [(header::CONTENT_TYPE, "application/json")];

struct Api {
    callers: Callers,
    judge: Arc<Judge>,
    batcher: Batcher<Post, Vec<u8>>,
}

/// The routes, and the task that judges for them.
pub(crate) fn start(
    shared: &Arc<Shared>,
    config: &VerifierConfig,
) -> (Router, impl Future<Output = ()> + use<>) {
    let (registry, shipments) = (shared.registry.clone(), shared.shipments.clone());
    let judge = Arc::new(Judge::new(registry, shipments, config.challenge_lifetime));
    let work = verdicts::judging(judge.clone(), shared.places.clone(), config.places.clone());
    let (batcher, worker) = Batcher::new(shared.clone(), "partners' answers", work);
    let callers = Callers::new(shared.tokens.clone(), config.max_rate);
    let router = Router::new()
        .route("/v1/challenges", post(challenges))
        .route("/v1/answers", post(answers))
        .route("/v1/tags", post(tags))
        .route("/v1/catalogue", get(catalogue))
        .route("/openapi.json", get((JSON, include_str!("openapi.json"))))
        .fallback(async || {
            error(StatusCode::NOT_FOUND, "there is no such route; /openapi.json lists them")
        })
        .method_not_allowed_fallback(async |method: Method| {
            error(StatusCode::METHOD_NOT_ALLOWED, format_args!("this route takes no {method}"))
        });
    (router.with_state(Arc::new(Api { callers, judge, batcher })), worker)
}

/// Why a request gets no answer.
struct Refused(StatusCode, String);

impl Refused {
    fn new(status: StatusCode, message: impl ToString) -> Self {
        Self(status, message.to_string())
    }

    /// The cause would name the registry's server. The log has it.
    fn busy() -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "the verifier cannot judge just now; try again")
    }
}

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        error(self.0, self.1)
    }
}

async fn challenges(State(api): State<Arc<Api>>, request: Request) -> Result<Response, Refused> {
    let (caller, wire::ChallengeRequest { scheme }) = api.callers.admit_with_body(request).await?;
    let problem = match tagvouch_auth::scheme(&scheme) {
        Some(scheme) if is_one_step(scheme) => {
            return Ok(Json(api.judge.challenge(&caller.token, scheme)).into_response());
        }
        Some(_) => {
            "that scheme has several steps or is for cards, and so needs a gateway with its key"
        }
        None => "there is no such scheme; /v1/catalogue lists those in use",
    };
    Err(Refused::new(StatusCode::UNPROCESSABLE_ENTITY, problem))
}

async fn answers(State(api): State<Arc<Api>>, request: Request) -> Result<Response, Refused> {
    let (mut caller, answers): (_, wire::Answers) = api.callers.admit_with_body(request).await?;
    caller.pay_for(counted(&answers.tags)?)?;
    let post = api.judge.receive(caller.token, answers).map_err(|refusal| match refusal {
        Refusal::NotIssued => Refused::new(StatusCode::NOT_FOUND, refusal),
        Refusal::Forgotten => Refused::new(StatusCode::GONE, refusal),
    })?;
    Ok((JSON, api.batcher.ask(post).await.ok_or_else(Refused::busy)?).into_response())
}

async fn tags(State(api): State<Arc<Api>>, request: Request) -> Result<Response, Refused> {
    let (mut caller, wire::LookUps { epcs }) = api.callers.admit_with_body(request).await?;
    caller.pay_for(counted(&epcs)?)?;
    let listings = api.judge.listings(&caller.token, &epcs).map_err(|_| Refused::busy())?;
    Ok(Json(listings).into_response())
}

async fn catalogue(State(api): State<Arc<Api>>, request: Request) -> Result<Response, Refused> {
    let token = api.callers.admit(&request.into_parts().0).await?.token;
    match spawn_blocking(move || api.judge.catalogue(&token)).await {
        Ok(Ok(catalogue)) => Ok(Json(catalogue).into_response()),
        _ => Err(Refused::busy()),
    }
}

fn counted<T>(tags: &[T]) -> Result<usize, Refused> {
    if tags.len() > MOST_TAGS {
        let problem = format!("a request has at most {MOST_TAGS} tags; post the rest in another");
        return Err(Refused::new(StatusCode::PAYLOAD_TOO_LARGE, problem));
    }
    Ok(tags.len())
}
