//! One connection to one Kafka broker.

use bytes::{BufMut, Bytes, BytesMut};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{
    self, ApiKey, RequestHeader, ResponseHeader, SaslAuthenticateRequest, SaslHandshakeRequest,
};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, StrBytes};
use rsasl::prelude::{Mechname, SASLClient, SASLConfig};
use serde::Deserialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::sinks::common::net::{Dialer, Secret, Server, Stream};
use crate::sinks::common::url::Host;
use crate::{ConfigError, SinkError};

const MAX_RESPONSE_LEN: u32 = 16 << 20;
const PART_OF_A_LOGIN: &str = "`sasl`, `username` and a password go together";

/// The library's own trait for this would need its broker half compiled too.
pub(super) trait Request: Encodable + HeaderVersion {
    const KEY: ApiKey;
    const VERSION: i16;
    type Response: Decodable + HeaderVersion;
}

macro_rules! requests {
    ($($key:ident $version:literal: $request:ident => $response:ident,)*) => {$(
        impl Request for messages::$request {
            const KEY: ApiKey = ApiKey::$key;
            const VERSION: i16 = $version;
            type Response = messages::$response;
        }
    )*};
}

// Versions that every broker from 2.1 to 4 speaks.
requests! {
    Metadata 4: MetadataRequest => MetadataResponse,
    Produce 7: ProduceRequest => ProduceResponse,
    SaslHandshake 1: SaslHandshakeRequest => SaslHandshakeResponse,
    SaslAuthenticate 0: SaslAuthenticateRequest => SaslAuthenticateResponse,
}

#[derive(Clone, PartialEq, Deserialize)]
pub(super) struct KafkaKeys {
    client_id: Option<String>,
    sasl: Option<Sasl>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
enum Sasl {
    #[serde(rename = "plain", alias = "PLAIN")]
    Plain,
    #[serde(rename = "scram-sha-256", alias = "SCRAM-SHA-256")]
    ScramSha256,
    #[serde(rename = "scram-sha-512", alias = "SCRAM-SHA-512")]
    ScramSha512,
}

/// What it takes to connect to any of a cluster's brokers.
pub(super) struct Connector {
    dialer: Dialer,
    client_id: StrBytes,
    login: Option<Login>,
}

struct Login {
    mechanism: &'static str,
    user: String,
    password: Secret,
}

pub(super) struct Broker {
    stream: Box<dyn Stream>,
    client_id: StrBytes,
    correlation_id: i32,
}

impl Connector {
    pub(super) fn new(server: &Server, keys: &KafkaKeys) -> Result<Self, ConfigError> {
        let mechanism = keys.sasl.map(|sasl| match sasl {
            Sasl::Plain => "PLAIN",
            Sasl::ScramSha256 => "SCRAM-SHA-256",
            Sasl::ScramSha512 => "SCRAM-SHA-512",
        });
        let login = match (mechanism, server.login()?) {
            (None, None) => None,
            (Some(mechanism), Some((user, Some(password)))) => {
                Some(Login { mechanism, user, password })
            }
            _ => return Err(ConfigError::Invalid(PART_OF_A_LOGIN)),
        };
        let client_id = keys.client_id.clone().unwrap_or_else(|| "tagvouch".into()).into();
        Ok(Self { dialer: server.dialer()?, client_id, login })
    }

    pub(super) async fn connect(&self, host: &Host) -> Result<Broker, SinkError> {
        let stream = self.dialer.dial(host).await?;
        let mut broker = Broker { stream, client_id: self.client_id.clone(), correlation_id: 0 };
        if let Some(login) = &self.login {
            broker.log_in(login).await.map_err(|problem| format!("cannot log in: {problem}"))?;
        }
        Ok(broker)
    }
}

impl Broker {
    pub(super) async fn call<R: Request>(&mut self, request: &R) -> Result<R::Response, SinkError> {
        let version = R::VERSION;
        self.correlation_id = self.correlation_id.wrapping_add(1);
        let header = RequestHeader::default()
            .with_request_api_key(R::KEY as i16)
            .with_request_api_version(version)
            .with_correlation_id(self.correlation_id)
            .with_client_id(Some(self.client_id.clone()));
        let mut frame = BytesMut::zeroed(4);
        header.encode(&mut frame, R::header_version(version))?;
        request.encode(&mut frame, version)?;
        let len = frame.len() as u32 - 4;
        (&mut frame[..4]).put_u32(len);

        let mut response = self.exchange(&frame).await.map_err(|error| {
            format!("the broker did not answer ({error}); it may be down, or expect TLS or SASL")
        })?;
        let header = ResponseHeader::decode(&mut response, R::Response::header_version(version));
        if header?.correlation_id != self.correlation_id {
            return Err("the answer is not that of a Kafka broker".into());
        }
        Ok(R::Response::decode(&mut response, version)?)
    }

    async fn exchange(&mut self, frame: &[u8]) -> std::io::Result<Bytes> {
        self.stream.write_all(frame).await?;
        self.stream.flush().await?;
        let len = self.stream.read_u32().await?;
        if len > MAX_RESPONSE_LEN {
            return Err(std::io::Error::other("it sent something else"));
        }
        let mut response = vec![0; len as usize];
        self.stream.read_exact(&mut response).await?;
        Ok(response.into())
    }

    async fn log_in(&mut self, login: &Login) -> Result<(), SinkError> {
        let handshake = SaslHandshakeRequest::default().with_mechanism(login.mechanism.into());
        check(self.call(&handshake).await?.error_code)?;
        let config =
            SASLConfig::with_credentials(None, login.user.clone(), login.password.to_string());
        let name = Mechname::parse(login.mechanism.as_bytes())?;
        let mut session = SASLClient::new(config?).start_suggested(&[name])?;
        let mut challenge: Option<Bytes> = None;
        loop {
            let mut answer = Vec::new();
            let state = session.step(challenge.as_deref(), &mut answer)?;
            if state.has_sent_message() {
                let request = SaslAuthenticateRequest::default().with_auth_bytes(answer.into());
                let response = self.call(&request).await?;
                check(response.error_code)?;
                challenge = Some(response.auth_bytes);
            }
            if state.is_finished() {
                return Ok(());
            }
        }
    }
}

pub(super) fn check(error_code: i16) -> Result<(), SinkError> {
    ResponseError::try_from_code(error_code).map_or(Ok(()), |error| Err(answered(error).into()))
}

pub(super) fn answered(error: ResponseError) -> String {
    format!("the broker answered {error}")
}
