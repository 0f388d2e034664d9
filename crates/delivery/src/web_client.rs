//! The sinks' HTTP client, for a gateway's other calls.

use std::net::IpAddr;
use std::path::Path;

use bytes::Bytes;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{Request, StatusCode};
use tagvouch_link::ServiceTls;

use crate::sinks::common::http::{Client, finish};
use crate::sinks::common::net::Dialer;
use crate::sinks::common::url::Url;
use crate::{ConfigError, SinkError};

/// Calls one JSON API with a bearer token. It keeps its connections, and follows no redirect.
pub struct WebClient {
    client: Client,
    base: String,
}

impl WebClient {
    /// Trusts the CAs in `ca`, or else the system's. Only on loopback does it do without TLS.
    pub fn new(url: &str, ca: Option<&Path>, token: &str) -> Result<Self, ConfigError> {
        let url = Url::new(url);
        if !matches!(&url.scheme[..], "http" | "https") || url.text.contains(['?', '#', '@']) {
            let rule = "the URL starts with https://, and has neither a user nor a query";
            return Err(ConfigError::Invalid(rule));
        }
        let endpoint = url.server(80, 443)?;
        let host = endpoint.hosts[0].clone();
        let is_loopback = host.0.eq_ignore_ascii_case("localhost")
            || host.0.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        if !endpoint.tls && !is_loopback {
            return Err(ConfigError::Invalid(
                "http:// would show the token to the network; use https://",
            ));
        }
        let tls = endpoint.tls.then(|| ServiceTls::new(ca, None, None)).transpose()?;
        let tls = tls.map(|tls| tls.with_ca_setting("--verifier-ca, or `ca` in [[maker]]"));
        let mut authorization = HeaderValue::try_from(format!("Bearer {}", token.trim()))
            .or(Err(ConfigError::BadToken))?;
        authorization.set_sensitive(true);
        let base = format!(
            "{}://{}{}",
            url.scheme,
            endpoint.authority,
            endpoint.path.trim_end_matches('/')
        );
        Ok(Self { client: Client::new((Dialer(tls), host), None, Some(authorization)), base })
    }

    /// Posts `body` to `route`, or gets the route if there is none. It has no time limit.
    pub async fn call(&self, route: &str, body: Option<String>) -> Result<Bytes, SinkError> {
        let uri = format!("{}{route}", self.base);
        let request = match body {
            Some(_) => Request::post(uri).header(CONTENT_TYPE, "application/json"),
            None => Request::get(uri),
        };
        let response = self.client.send(request, body.unwrap_or_default()).await?;
        if matches!(response.status(), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            return Err(SinkError::refused("it refuses our token; ask its owner for a new one"));
        }
        finish(response).await
    }
}
