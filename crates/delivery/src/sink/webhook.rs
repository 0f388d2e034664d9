//! Webhooks, signed as the Standard Webhooks specification says.

use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use hyper::header::CONTENT_TYPE;
use sha2::{Digest, Sha256};
use tagvouch_text::hex;
use zeroize::Zeroizing;

use super::http::Client;
use super::{Failure, Receipt, array, events, secret};
use crate::config::{Endpoint, Keys};
use crate::outbox::block::seconds;

/// The specification's least.
const LEAST_SECRET_LEN: usize = 24;
const MAKE_ONE: &str = "make one with `openssl rand -base64 32`";

pub(crate) struct Webhook {
    client: Client,
    /// Each signs, so that a receiver can change over from one to another.
    signers: Vec<Hmac<Sha256>>,
    is_batched: bool,
}

impl Webhook {
    pub(super) fn new(endpoint: &Endpoint, keys: &Keys) -> Result<Self, String> {
        let secrets = secret::read("secret", &keys.secret_file, &keys.secret_env)?;
        let secrets = secrets.filter(|secrets| !secrets.trim().is_empty()).ok_or_else(|| {
            format!("a webhook is signed, so it needs `secret_file` or `secret_env`; {MAKE_ONE}")
        })?;
        Ok(Self {
            client: Client::new(endpoint, keys)?,
            signers: secrets.split_whitespace().map(signer).collect::<Result<_, _>>()?,
            is_batched: keys.batch.is_some_and(|batch| batch.get() > 1),
        })
    }

    pub(super) async fn connect(mut self) -> Result<Self, Failure> {
        self.client.connect().await?;
        Ok(self)
    }

    pub(super) async fn send(&mut self, lines: &[u8], receipt: &Receipt) -> Result<(), Failure> {
        let events = events(lines)?;
        let Some((json, first)) = events.first() else { return Ok(()) };
        // Receivers drop a message whose id they know, so a batch's id depends on all that it holds.
        let (id, kind, data) = match self.is_batched {
            true => (hex::encode(&Sha256::digest(lines)[..16]), "verification.batch", array(lines)),
            false => (first.id.into(), "verification", json.to_string()),
        };
        let body = format!(
            r#"{{"type":"{kind}","timestamp":"{}","data":{data}}}"#,
            tagvouch_model::format_time(first.time)
        );
        let now = seconds(SystemTime::now());
        let signatures = self.signers.iter().map(|signer| sign(signer, &id, now, &body));
        let request = (self.client.post().header(CONTENT_TYPE, "application/json"))
            .header("webhook-signature", signatures.collect::<Vec<_>>().join(" "))
            .header("webhook-timestamp", now)
            .header("webhook-id", id);
        let response = self.client.send(request, body).await?;
        if response.status().is_success() {
            receipt.acknowledge(0..events.len());
        }
        self.client.finish(response).await.map(drop)
    }
}

fn signer(secret: &str) -> Result<Hmac<Sha256>, String> {
    let encoded = secret.strip_prefix("whsec_").unwrap_or(secret).trim_end_matches('=');
    let key = Zeroizing::new(BASE64_STANDARD_NO_PAD.decode(encoded).unwrap_or_default());
    Hmac::new_from_slice(&key).ok().filter(|_| key.len() >= LEAST_SECRET_LEN).ok_or_else(|| {
        format!("the secret must be at least {LEAST_SECRET_LEN} bytes in base64; {MAKE_ONE}")
    })
}

fn sign(signer: &Hmac<Sha256>, id: &str, time: u64, body: &str) -> String {
    let signed = signer.clone().chain_update(format!("{id}.{time}.")).chain_update(body);
    format!("v1,{}", BASE64_STANDARD.encode(signed.finalize().into_bytes()))
}
