//! The public page on which a customer's phone lands after a tap.

mod finding;
mod page;
mod words;

use std::num::NonZeroU32;
use std::sync::{Arc, Once};

use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::{Json, Router};
use tracing::warn;

use crate::config::TapsConfig;
use crate::handle::Shared;
use crate::web::{self, AddressLimit, Batcher, Ends, FORWARDED_FOR, only};
use finding::Finding;
pub(crate) use page::Look;
use words::Topic;
pub(crate) use words::Words;

const BURST_SECONDS: NonZeroU32 = NonZeroU32::new(6).unwrap();
const FORWARDED_HOST: HeaderName = HeaderName::from_static("x-forwarded-host");

/// A tap's link is a credential until it is used, so it goes to no cache, index or other site.
const HEADERS: [(HeaderName, &str); 6] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; style-src 'unsafe-inline'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
    (header::VARY, "Accept"),
    (HeaderName::from_static("x-robots-tag"), "noindex"),
];

struct TapPage {
    config: TapsConfig,
    limit: AddressLimit,
    batcher: Batcher<String, Result<Finding, Trouble>>,
    unlisted_proxy: Once,
}

/// Why a request has no verdict.
enum Trouble {
    /// Its URL is no tap, for this reason.
    NoTap(String),
    TooMany,
    Busy,
}

/// The routes, and the task that judges for them.
pub(crate) fn start(
    shared: &Arc<Shared>,
    config: &TapsConfig,
) -> (Router, impl Future<Output = ()> + use<>) {
    let work = finding::judging(shared.registry.clone(), config.clone());
    let (batcher, worker) = Batcher::new(shared.clone(), "taps", work);
    let limit = AddressLimit::new(config.max_rate, BURST_SECONDS);
    let page = TapPage { config: config.clone(), limit, batcher, unlisted_proxy: Once::new() };
    (Router::new().fallback(respond).with_state(Arc::new(page)), worker)
}

async fn respond(State(page): State<Arc<TapPage>>, request: Request) -> Response {
    let mut response = page.answer(&request.into_parts().0).await;
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

impl TapPage {
    async fn answer(&self, head: &Parts) -> Response {
        if !matches!(head.method, Method::GET | Method::HEAD) {
            return (StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "GET, HEAD")])
                .into_response();
        }
        let peer = head.extensions.get::<Ends>().expect("the server notes every request's").peer;
        let proxies = &self.config.endpoint.proxies;
        if head.headers.contains_key(FORWARDED_FOR) && !proxies.has(peer) {
            self.unlisted_proxy.call_once(|| {
                warn!("{peer} forwards taps; if it is your proxy, list it in `proxies`, or all customers share one limit");
            });
        }
        if !self.limit.allows(proxies.client(peer, &head.headers)) {
            return self.show(head, Err(Trouble::TooMany));
        }
        if let (Some(page::LOGO_QUERY), Some((kind, image))) =
            (head.uri.query(), &self.config.look.logo)
        {
            let headers = [(header::CONTENT_TYPE, *kind), (header::CACHE_CONTROL, "max-age=3600")];
            return (headers, image.clone()).into_response();
        }
        // Neither is a person who looks, so neither uses the tap up. A browser drops a prefetch that fails.
        if head.method == Method::HEAD {
            return Html(()).into_response();
        }
        if ["sec-purpose", "purpose"].iter().any(|name| head.headers.contains_key(*name)) {
            return self.show(head, Err(Trouble::Busy));
        }
        let found = self.batcher.ask(self.link(head, proxies.has(peer))).await;
        self.show(head, found.unwrap_or(Err(Trouble::Busy)))
    }

    /// The link as the tag gave it, since its MAC may cover the host's name.
    fn link(&self, Parts { headers, uri, .. }: &Parts, is_proxied: bool) -> String {
        let rest = uri.path_and_query().map_or("/", |rest| rest.as_str());
        if let Some(origin) = &self.config.origin {
            return format!("{origin}{rest}");
        }
        let forwarded = only(headers, FORWARDED_HOST).filter(|_| is_proxied);
        format!("https://{}{rest}", forwarded.or(only(headers, header::HOST)).unwrap_or_default())
    }

    fn show(&self, head: &Parts, found: Result<Finding, Trouble>) -> Response {
        let accepts =
            |kind| only(&head.headers, header::ACCEPT).is_some_and(|it| it.contains(kind));
        let (wants_json, look) =
            (accepts("application/json") && !accepts("text/html"), &self.config.look);
        let (status, topic, message) = match found {
            Ok(finding) if wants_json => return Json(finding).into_response(),
            Ok(finding) => {
                return Html(look.page(finding.topic(), finding.label.as_deref(), finding.tamper))
                    .into_response();
            }
            Err(Trouble::NoTap(cause)) => (StatusCode::BAD_REQUEST, Topic::NoTap, cause),
            Err(Trouble::TooMany) => {
                (StatusCode::TOO_MANY_REQUESTS, Topic::Busy, "too many requests; slow down".into())
            }
            Err(Trouble::Busy) => (
                StatusCode::SERVICE_UNAVAILABLE,
                Topic::Busy,
                "taps cannot be judged just now".into(),
            ),
        };
        if wants_json {
            web::error(status, message)
        } else {
            (status, Html(look.page(topic, None, None))).into_response()
        }
    }
}
