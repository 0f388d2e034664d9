//! MQTT 3.1.1, whose broker can only acknowledge a message or hang up.

use rumqttc_v4::{
    AsyncClient, Broker, ConnectionError, Event, MqttOptions, NetworkOptions, Packet,
    PublishOptions,
};

use super::stream::ReadToEnd;
use super::{
    Answer, Client, Connector, KEEP_ALIVE_SECONDS, LIBRARY_TIMEOUT, PACKETS_TO_A_WRITE, Session,
};
use crate::SinkError;

/// The protocol's own limit. A broker has no way to state a lower one.
const MAX_PACKET_LEN: usize = (1 << 28) - 1;
/// We subscribe to nothing, so only acknowledgements come.
const MAX_INCOMING_LEN: usize = 10 << 10;

pub(super) async fn connect(connector: Connector) -> Result<Session, SinkError> {
    let Connector { host, dialer, client_id, login } = connector;
    let mut options = MqttOptions::new(client_id, Broker::tcp(&host.0, host.1));
    options.set_keep_alive(KEEP_ALIVE_SECONDS).set_max_request_batch(PACKETS_TO_A_WRITE);
    options.set_max_packet_size(MAX_INCOMING_LEN, MAX_PACKET_LEN);
    options.set_socket_connector(move |_, _| ReadToEnd::dial(dialer.clone(), host.clone()));
    match login {
        Some((user, Some(password))) => options.set_credentials(user, password.to_string()),
        Some((user, None)) => options.set_username(user),
        None => &mut options,
    };
    let (client, mut connection) = AsyncClient::builder(options).unbounded().try_build()?;
    let mut network = NetworkOptions::new();
    network.set_connection_timeout(LIBRARY_TIMEOUT.as_secs());
    connection.set_network_options(network);
    while !matches!(connection.poll().await.map_err(explain)?, Event::Incoming(Packet::ConnAck(_)))
    {
    }
    Ok(Session::new(Client::V311(client), MAX_PACKET_LEN, async move {
        loop {
            if let Err(error) = connection.poll().await {
                return explain(error);
            }
        }
    }))
}

pub(super) async fn publish(client: &AsyncClient, topic: String, json: &str) -> Answer {
    let notice = client.publish_tracked(topic, json, PublishOptions::at_least_once()).await.ok();
    Box::pin(async move { notice?.wait_completion_async().await.ok().map(Ok) })
}

fn explain(error: ConnectionError) -> SinkError {
    SinkError::from(match error {
        ConnectionError::ConnectionRefused(code) => format!("the broker answered {code:?}"),
        ConnectionError::Io(error) => error.to_string(),
        ConnectionError::MqttState(error) => error.to_string(),
        other => other.to_string(),
    })
}
