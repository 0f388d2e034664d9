//! MQTT 5, whose broker says why it does not take a message.

use rumqttc::{
    AsyncClient, Broker, ConnectReturnCode, ConnectionError, DisconnectReasonCode, Event,
    MqttOptions, Packet, PubAckReason, PublishNoticeError, PublishOptions, StateError,
};

use super::stream::ReadToEnd;
use super::{
    Answer, Client, Connector, KEEP_ALIVE_SECONDS, LIBRARY_TIMEOUT, PACKETS_TO_A_WRITE, Session,
    TOO_LARGE,
};
use crate::SinkError;

/// Mosquitto puts this in a PUBACK, where the standard does not allow it, past `message_size_limit`.
const PACKET_TOO_LARGE: u8 = 0x95;

pub(super) async fn connect(connector: Connector) -> Result<Session, SinkError> {
    let Connector { host, dialer, client_id, login } = connector;
    let mut options = MqttOptions::new(client_id, Broker::tcp(&host.0, host.1));
    options.set_connect_timeout(LIBRARY_TIMEOUT).set_keep_alive(KEEP_ALIVE_SECONDS);
    options.set_max_request_batch(PACKETS_TO_A_WRITE);
    options.set_socket_connector(move |_, _| ReadToEnd::dial(dialer.clone(), host.clone()));
    match login {
        Some((user, Some(password))) => options.set_credentials(user, password.to_string()),
        Some((user, None)) => options.set_username(user),
        None => &mut options,
    };
    let (client, mut connection) = AsyncClient::builder(options).unbounded().try_build()?;
    let limits = loop {
        let event = connection.poll().await.map_err(explain_greeting)?;
        if let Event::Incoming(Packet::ConnAck(ack)) = event {
            break ack.properties;
        }
    };
    if limits.as_ref().is_some_and(|limits| limits.max_qos == Some(0)) {
        return Err(SinkError::unavailable("the broker does not offer QoS 1"));
    }
    let max_packet_len = limits.and_then(|limits| limits.max_packet_size).unwrap_or(u32::MAX);
    Ok(Session::new(Client::V5(client), max_packet_len as usize, async move {
        loop {
            if let Err(error) = connection.poll().await {
                return explain(error);
            }
        }
    }))
}

pub(super) async fn publish(client: &AsyncClient, topic: String, json: &str) -> Answer {
    let notice = client.publish_tracked(topic, json, PublishOptions::at_least_once()).await.ok();
    Box::pin(async move {
        let reason = match notice?.wait_completion_async().await {
            Ok(()) => return Some(Ok(())),
            Err(PublishNoticeError::V5PubAck(reason)) => reason,
            Err(_) => return None,
        };
        let answer = format!("the broker answered {reason:?}");
        Some(Err(match reason {
            PubAckReason::TopicNameInvalid | PubAckReason::PayloadFormatInvalid => {
                SinkError::refused(answer)
            }
            _ => SinkError::unavailable(answer),
        }))
    })
}

/// An older broker answers in its own format, or hangs up.
fn explain_greeting(error: ConnectionError) -> SinkError {
    let may_be_older = matches!(
        error,
        ConnectionError::MqttState(_)
            | ConnectionError::ConnectionRefused(ConnectReturnCode::UnsupportedProtocolVersion)
    );
    let advice = "; if the broker lacks MQTT 5, set `mqtt_version` to \"3.1.1\"";
    (explain(error).to_string() + if may_be_older { advice } else { "" }).into()
}

fn explain(error: ConnectionError) -> SinkError {
    match error {
        ConnectionError::MqttState(
            StateError::Deserialization(rumqttc::Error::InvalidConnectReturnCode(PACKET_TOO_LARGE))
            | StateError::ServerDisconnect {
                reason_code: DisconnectReasonCode::PacketTooLarge, ..
            },
        ) => SinkError::refused(TOO_LARGE),
        ConnectionError::ConnectionRefused(code) => format!("the broker answered {code:?}").into(),
        ConnectionError::Io(error) => error.into(),
        ConnectionError::MqttState(error) => error.into(),
        other => other.into(),
    }
}
