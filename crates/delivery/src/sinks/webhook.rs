//! Webhooks, signed as the Standard Webhooks specification says.

use std::path::PathBuf;
use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use hyper::Request;
use hyper::header::CONTENT_TYPE;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use tagvouch_text::hex;
use zeroize::Zeroizing;

use super::common::http::{self, Client, HttpKeys, WebServer};
use super::common::kind::{Destination, Events, KeyGroup, Kind, Settings, SinkBox};
use super::common::net::{CLOSED, ServerKeys, read_secret};
use crate::files::Unflushed;
use crate::{Batch, ConfigError, Limits, Sink, SinkError, seconds};

pub(super) const KIND: Kind = Kind {
    name: "webhook",
    schemes: &["http", "https"],
    form: "https://HOST/PATH",
    keys: &[
        KeyGroup::of::<ServerKeys>(),
        KeyGroup::of::<HttpKeys>(),
        KeyGroup::of::<WebhookKeys>(),
    ],
    parse: |url, keys| {
        Ok(Box::new(WebhookSettings { web: WebServer::new(url, keys)?, keys: keys.get()? }))
    },
};

/// The specification's least.
const LEAST_SECRET_LEN: usize = 24;

#[derive(Clone, PartialEq)]
struct WebhookSettings {
    web: WebServer,
    keys: WebhookKeys,
}

#[derive(Clone, PartialEq, Deserialize)]
struct WebhookKeys {
    secret_file: Option<PathBuf>,
    secret_env: Option<String>,
}

struct WebhookSink {
    settings: WebhookSettings,
    client: Option<Client>,
    /// Each signs, so that a receiver can change over from one to another.
    signers: Vec<Hmac<Sha256>>,
}

impl Settings for WebhookSettings {
    fn destination(&self) -> Destination<'_> {
        self.web.server.destination()
    }

    fn paths(&mut self) -> Vec<&mut PathBuf> {
        self.web.paths().chain(&mut self.keys.secret_file).collect()
    }

    fn check(&self) -> Result<(), ConfigError> {
        self.signers()?;
        self.web.check()
    }

    fn sink(&self, _: &Unflushed) -> SinkBox {
        Box::new(WebhookSink { settings: self.clone(), client: None, signers: Vec::new() })
    }
}

impl WebhookSettings {
    fn signers(&self) -> Result<Vec<Hmac<Sha256>>, ConfigError> {
        match read_secret("secret", &self.keys.secret_file, &self.keys.secret_env)? {
            Some(secrets) if !secrets.trim().is_empty() => {
                secrets.split_whitespace().map(signer).collect()
            }
            _ => Err(ConfigError::Invalid(
                "a webhook is signed, so it needs `secret_file` or `secret_env`; make one with \
                 `openssl rand -base64 32`",
            )),
        }
    }
}

impl Sink for WebhookSink {
    async fn connect(&mut self) -> Result<(), SinkError> {
        self.signers = self.settings.signers()?;
        self.client = Some(self.settings.web.connect().await?);
        Ok(())
    }

    fn disconnect(&mut self) {
        self.client = None;
    }

    async fn send(&mut self, batch: &Batch<'_>) -> Result<(), SinkError> {
        let events = batch.envelopes()?;
        let Some(first) = events.first() else { return Ok(()) };
        // Receivers drop a message whose id they know, so a batch's id depends on all that it holds.
        let kind = if batch.kind == Events::Passes { "pass" } else { "verification" };
        let (id, suffix, data) = if self.limits().batch > 1 {
            let digest = Sha256::digest(batch.json_lines());
            (hex::encode(&digest[..16]), ".batch", batch.json_array())
        } else {
            (first.id.into(), "", first.json.into())
        };
        let body =
            format!(r#"{{"type":"{kind}{suffix}","timestamp":"{}","data":{data}}}"#, first.time);
        let now = seconds(SystemTime::now());
        let signatures = self.signers.iter().map(|signer| sign(signer, &id, now, &body));
        let request = Request::post(self.settings.web.uri())
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-signature", signatures.collect::<Vec<_>>().join(" "))
            .header("webhook-timestamp", now)
            .header("webhook-id", id);
        let response = self.client.as_ref().ok_or(CLOSED)?.send(request, body).await?;
        if response.status().is_success() {
            batch.acknowledge(0..events.len());
        }
        http::finish(response).await.map(drop)
    }

    fn limits(&self) -> Limits {
        self.settings.web.limits(1)
    }
}

fn signer(secret: &str) -> Result<Hmac<Sha256>, ConfigError> {
    let encoded = secret.strip_prefix("whsec_").unwrap_or(secret).trim_end_matches('=');
    let key = Zeroizing::new(BASE64_STANDARD_NO_PAD.decode(encoded).unwrap_or_default());
    let signer = Hmac::new_from_slice(&key).ok().filter(|_| key.len() >= LEAST_SECRET_LEN);
    signer.ok_or(ConfigError::WeakSecret)
}

fn sign(signer: &Hmac<Sha256>, id: &str, time: u64, body: &str) -> String {
    let signed = signer.clone().chain_update(format!("{id}.{time}.")).chain_update(body);
    format!("v1,{}", BASE64_STANDARD.encode(signed.finalize().into_bytes()))
}
