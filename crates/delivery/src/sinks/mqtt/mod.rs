//! MQTT at QoS 1.
//!
//! Version 5 is the default, because a 3.1.1 broker may acknowledge even what its access rules throw
//! away. Each connection starts a clean session, since the outbox is what remembers.

mod stream;
mod v311;
mod v5;

use std::path::PathBuf;
use std::pin::Pin;
use std::time::Duration;

use serde::Deserialize;
use tokio::task::JoinSet;
use tokio::task::coop::unconstrained;
use tokio_util::sync::CancellationToken;

use super::common::kind::{Destination, KeyGroup, Kind, Settings, SinkBox};
use super::common::net::{CLOSED, Dialer, Secret, Server, ServerKeys};
use super::common::template::Template;
use super::common::url::Host;
use crate::files::Unflushed;
use crate::{Batch, ConfigError, Limits, Sink, SinkError};

pub(super) const KIND: Kind = Kind {
    name: "mqtt",
    schemes: &["mqtt", "mqtts"],
    form: "mqtts://HOST/TOPIC",
    keys: &[KeyGroup::of::<ServerKeys>(), KeyGroup::of::<MqttKeys>()],
    parse: |url, keys| {
        let server = Server::new(url.server(1883, 8883)?, keys)?;
        Ok(Box::new(MqttSettings { server, keys: keys.get()? }))
    },
};

const BATCH: usize = 1000;
const DEFAULT_TOPIC: &str = "tagvouch/{reader}/{verdict}";
const KEEP_ALIVE_SECONDS: u16 = 30;
/// The library's own limit, set so that the sink's `timeout` comes first.
const LIBRARY_TIMEOUT: Duration = Duration::from_secs(3600);
const PACKETS_TO_A_WRITE: usize = 100;
const MAX_TEXT_LEN: usize = u16::MAX as usize;
/// The most that a PUBLISH adds to its topic and payload.
const PACKET_OVERHEAD: usize = 10;
/// A broker that hangs up with messages unread may never get its last answers out, and would be
/// sent those events again. So it gets one at a time, until a connection has carried this many.
const ONE_AT_A_TIME: usize = 1000;
const TOO_LARGE: &str = "it is too large for the broker";

#[derive(Clone, PartialEq)]
struct MqttSettings {
    server: Server,
    keys: MqttKeys,
}

#[derive(Clone, PartialEq, Deserialize)]
struct MqttKeys {
    client_id: Option<String>,
    mqtt_version: Option<Version>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
enum Version {
    #[serde(rename = "5", alias = "5.0")]
    V5,
    #[serde(rename = "3.1.1")]
    V311,
}

struct MqttSink {
    settings: MqttSettings,
    session: Option<Session>,
    /// Whether the broker lately hung up with several messages unanswered.
    hangs_up: bool,
}

/// What it takes to connect.
struct Connector {
    host: Host,
    dialer: Dialer,
    client_id: String,
    login: Option<(String, Option<Secret>)>,
}

struct Session {
    client: Client,
    /// Runs until the connection fails, or this is dropped.
    connection: JoinSet<SinkError>,
    closed: CancellationToken,
    max_packet_len: usize,
    /// How many messages it has delivered.
    delivered: usize,
}

enum Client {
    V5(rumqttc::AsyncClient),
    V311(rumqttc_v4::AsyncClient),
}

/// The broker's answer to one message, or `None` if the connection ended first.
type Answer = Pin<Box<dyn Future<Output = Option<Result<(), SinkError>>>>>;

impl Settings for MqttSettings {
    fn destination(&self) -> Destination<'_> {
        self.server.destination()
    }

    fn paths(&mut self) -> Vec<&mut PathBuf> {
        self.server.paths().collect()
    }

    fn check(&self) -> Result<(), ConfigError> {
        self.topic()?;
        self.connector().map(drop)
    }

    fn sink(&self, _: &Unflushed) -> SinkBox {
        Box::new(MqttSink { settings: self.clone(), session: None, hangs_up: false })
    }
}

impl MqttSettings {
    fn topic(&self) -> Result<Template, ConfigError> {
        let topic = self.server.endpoint.topic()?;
        if topic.contains(|it: char| it == '+' || it == '#' || it.is_control()) {
            let rule = "a topic to publish to has no +, # or control character";
            return Err(ConfigError::Invalid(rule));
        }
        Template::parse(if topic.is_empty() { DEFAULT_TOPIC } else { &topic })
    }

    fn connector(&self) -> Result<Connector, ConfigError> {
        // Gateways that share a configuration must not share an id, or each would evict the other.
        let random = || format!("tagvouch{:08x}", rand::random::<u32>());
        Ok(Connector {
            host: self.server.endpoint.hosts[0].clone(),
            dialer: self.server.dialer()?,
            client_id: self.keys.client_id.clone().unwrap_or_else(random),
            login: self.server.login()?,
        })
    }
}

impl Sink for MqttSink {
    async fn connect(&mut self) -> Result<(), SinkError> {
        let connector = self.settings.connector()?;
        self.session = Some(match self.settings.keys.mqtt_version {
            None | Some(Version::V5) => v5::connect(connector).await?,
            Some(Version::V311) => v311::connect(connector).await?,
        });
        Ok(())
    }

    fn disconnect(&mut self) {
        self.session = None;
    }

    async fn send(&mut self, batch: &Batch<'_>) -> Result<(), SinkError> {
        let (session, template) = (self.session.as_mut().ok_or(CLOSED)?, self.settings.topic()?);
        let mut messages = Vec::new();
        for event in batch.envelopes()? {
            let topic = template.fill(&event.reader, event.verdict, event.epc);
            if topic.len() > MAX_TEXT_LEN
                || topic.len() + event.json.len() + PACKET_OVERHEAD > session.max_packet_len
            {
                return Err(SinkError::refused(TOO_LARGE));
            }
            messages.push((topic, event.json));
        }
        let mut messages = messages.into_iter().enumerate();
        while messages.len() > 0 {
            if session.delivered >= ONE_AT_A_TIME {
                self.hangs_up = false;
            }
            // Each round doubles, so that a broker with a quota is not swamped at the start.
            let window = if self.hangs_up { 1 } else { session.delivered.max(1) };
            let count = window.min(messages.len());
            session.publish(messages.by_ref().take(count), batch, &mut self.hangs_up).await?;
            session.delivered = session.delivered.saturating_add(count);
        }
        Ok(())
    }

    fn limits(&self) -> Limits {
        self.settings.server.limits(BATCH)
    }
}

impl Session {
    fn new(
        client: Client,
        max_packet_len: usize,
        run: impl Future<Output = SinkError> + Send + 'static,
    ) -> Self {
        let closed = CancellationToken::new();
        let guard = closed.clone().drop_guard();
        let connection = JoinSet::from_iter([async move {
            let _guard = guard;
            run.await
        }]);
        Self { client, connection, closed, max_packet_len, delivered: 0 }
    }

    /// Hears out every answer, since a broker may refuse one message and take the next.
    async fn publish(
        &mut self,
        messages: impl ExactSizeIterator<Item = (usize, (String, &str))>,
        batch: &Batch<'_>,
        hangs_up: &mut bool,
    ) -> Result<(), SinkError> {
        let (mut answers, is_several) = (Vec::new(), messages.len() > 1);
        for (index, (topic, json)) in messages {
            let answer = match &self.client {
                Client::V5(client) => v5::publish(client, topic, json).await,
                Client::V311(client) => v311::publish(client, topic, json).await,
            };
            answers.push((index, answer));
        }
        let (mut refusal, mut is_cut_off) = (None, false);
        for (index, answer) in answers {
            // An answer that came before the end must be seen, whatever tokio's budget for the task.
            let answer = tokio::select! {
                biased;
                answer = unconstrained(answer) => answer,
                () = self.closed.cancelled() => None,
            };
            match answer {
                Some(Ok(())) => batch.acknowledge([index]),
                Some(Err(failure)) => refusal = refusal.or(Some(failure)),
                None => is_cut_off = true,
            }
        }
        if is_cut_off && is_several {
            *hangs_up = true;
        }
        match refusal {
            Some(failure) => Err(failure),
            None if is_cut_off => Err(match self.connection.join_next().await {
                Some(Ok(failure)) => failure,
                _ => CLOSED.into(),
            }),
            None => Ok(()),
        }
    }
}
