//! What every request must pass, and what every response carries.

use std::net::{IpAddr, Ipv6Addr};
use std::sync::Arc;
use std::time::Instant;

use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use governor::clock::MonotonicClock;
use tagvouch_link::Https;
use tagvouch_registry::Token;
use tagvouch_service::web::{Ends, NamedTokens, bearer, only};

use crate::access::Access;
use crate::callers::Caller;
use crate::problem::Problem;
use crate::rate::{Class, Rates};
use crate::{Error, api};

/// With trusted types and no policy for them, the browser refuses to parse any string as HTML.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
];

pub(crate) struct Guard {
    access: Arc<Access>,
    named: Arc<NamedTokens>,
    hosts: Vec<String>,
    https: Option<Https>,
    rates: Rates,
}

pub(crate) async fn check(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Response {
    let (mut head, body) = request.into_parts();
    let mut response = match guard.admit(&head).await {
        Ok(caller) => {
            caller.into_iter().for_each(|caller| _ = head.extensions.insert(caller));
            next.run(Request::from_parts(head, body)).await
        }
        Err(problem) => problem.into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

impl Guard {
    pub(crate) fn new(
        access: Arc<Access>,
        named: Arc<NamedTokens>,
        hosts: &[String],
        https: Option<Https>,
    ) -> Result<Self, Error> {
        check_hosts(hosts)?;
        Ok(Self { access, named, hosts: hosts.into(), https, rates: Rates::new(MonotonicClock) })
    }

    /// Who is calling. A page's file needs nobody.
    async fn admit(&self, request: &Parts) -> Result<Option<Caller>, Problem> {
        let ends = request.extensions.get::<Ends>().expect("the server notes every request's");
        self.check_host_and_origin(&request.headers, ends.local)?;
        let bearer = bearer(&request.headers).unwrap_or_default();
        let route = request.uri.path().strip_prefix(api::PREFIX);
        let is_owner = self.access.admits(bearer)
            || route == Some(api::SESSION) && self.access.spend_code(bearer, Instant::now());
        let class = match route {
            None => Class::Page,
            Some(_) if is_owner || self.named.find(bearer).is_some() => Class::Admitted,
            Some(_) => Class::Refused,
        };
        if !self.rates.allows(ends.peer, class) {
            let refusal = "too many requests; slow down";
            return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, refusal));
        }
        let Some(route) = route else { return Ok(None) };
        let caller = if is_owner { Some(Caller::Owner) } else { self.holder_of(bearer).await? };
        let Some(caller) = caller else {
            let refusal = match route {
                _ if bearer.is_empty() => "this needs the header `Authorization: Bearer TOKEN`",
                _ if Token::resembles(bearer) => {
                    "that token has been revoked, or is not this site's"
                }
                api::SESSION => "that link has been used or has expired; sign in with the token",
                _ => "that is not the console's token",
            };
            return Err(Problem::new(StatusCode::UNAUTHORIZED, refusal));
        };
        match caller.refusal(&request.method, route) {
            Some(refusal) => Err(Problem::new(StatusCode::FORBIDDEN, refusal)),
            None => Ok(Some(caller)),
        }
    }

    /// Asks the registry, so that a token works from the moment that it is made until it is revoked.
    async fn holder_of(&self, bearer: &str) -> Result<Option<Caller>, Problem> {
        Ok(self.named.find_afresh(bearer).await.map_err(Problem::busy)?.map(Caller::Named))
    }

    /// A foreign host name is how a page elsewhere would reach us, by pointing its name here. The
    /// port is not checked, since a tunnel or a proxy may change it.
    fn check_host_and_origin(&self, headers: &HeaderMap, local: IpAddr) -> Result<(), Problem> {
        let forbidden = |message| Err(Problem::new(StatusCode::FORBIDDEN, message));
        let given = only(headers, header::HOST).filter(|host| !host.contains('@'));
        let Some(host) = given.and_then(|host| host.parse::<Authority>().ok()) else {
            return Err(Problem::bad("the request needs one Host header"));
        };
        if !self.answers_to(host.host(), local) {
            return forbidden("the console does not answer to this host name; add it to its hosts");
        }
        // Without TLS of our own, a proxy on this machine may still have added it.
        let is_ours = |origin: &str| match origin.split_once("://") {
            Some(("http", _)) if self.https.is_some() => false,
            Some(("http" | "https", rest)) => rest.eq_ignore_ascii_case(host.as_str()),
            _ => false,
        };
        if headers.contains_key(header::ORIGIN)
            && !only(headers, header::ORIGIN).is_some_and(is_ours)
        {
            return forbidden("the console takes no requests from other sites' pages");
        }
        Ok(())
    }

    fn answers_to(&self, host: &str, local: IpAddr) -> bool {
        let host = host.trim_matches(['[', ']']);
        let listed = |names: &[String]| {
            names.iter().any(|name| name.trim_matches(['[', ']']).eq_ignore_ascii_case(host))
        };
        host.eq_ignore_ascii_case("localhost")
            || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback() || ip == local)
            || listed(&self.hosts)
            || self.https.as_ref().is_some_and(|https| listed(&https.names()))
    }
}

pub(crate) fn check_hosts(hosts: &[String]) -> Result<(), Error> {
    let is_bare = |host: &str| {
        host.parse::<Ipv6Addr>().is_ok()
            || host.parse::<Authority>().is_ok_and(|parsed| parsed.host() == host)
    };
    hosts.iter().find(|host| !is_bare(host)).map_or(Ok(()), |host| Err(Error::Host(host.clone())))
}
