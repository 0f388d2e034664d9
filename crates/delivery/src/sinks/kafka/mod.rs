//! A Kafka producer: keyed by EPC, and acknowledged by every in-sync replica.
//!
//! It is ours because rskafka sends a stored batch again whenever a quota throttles it, and brings
//! in ring; rdkafka's TLS and SCRAM need OpenSSL.

mod broker;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use kafka_protocol::ResponseError::{
    self, InvalidRecord, InvalidTimestamp, MessageTooLarge, RecordListTooLarge,
};
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::{MetadataRequest, MetadataResponse, ProduceRequest, TopicName};
use kafka_protocol::records::{
    self, Compression, Record, RecordBatchEncoder, RecordEncodeOptions, TimestampType,
};
use tokio::time::{Instant, timeout};

use super::common::kind::{Destination, KeyGroup, Kind, MAX_BATCH, Settings, SinkBox};
use super::common::net::{CLOSED, Server, ServerKeys};
use super::common::url::Host;
use crate::batch::Envelope;
use crate::files::Unflushed;
use crate::{Batch, ConfigError, Limits, Sink, SinkError};
use broker::{Broker, Connector, KafkaKeys, answered, check};

pub(super) const KIND: Kind = Kind {
    name: "kafka",
    schemes: &["kafka", "kafkas"],
    form: "kafkas://HOST/TOPIC",
    keys: &[KeyGroup::of::<ServerKeys>(), KeyGroup::of::<KafkaKeys>()],
    parse: |url, keys| {
        let server = Server::new(url.cluster(9092, 9093)?, keys)?;
        Ok(Box::new(KafkaSettings { server, keys: keys.get()? }))
    },
};

const ALL_REPLICAS: i16 = -1;
const REPLICATION_TIMEOUT_MS: i32 = 25_000;
const MAX_TOPIC_LEN: usize = 249;
/// Under a broker's default `message.max.bytes`.
const FIRST_BATCH_LIMIT: usize = 1_000_000;
/// So that a dead broker early in the list leaves time for the others.
const BOOTSTRAP_TIMEOUT: Duration = Duration::from_secs(10);
/// As the Java client does, so that both see added partitions within this time.
const METADATA_AGE: Duration = Duration::from_secs(300);

#[derive(Clone, PartialEq)]
struct KafkaSettings {
    server: Server,
    keys: KafkaKeys,
}

struct KafkaSink {
    settings: KafkaSettings,
    producer: Option<Producer>,
}

struct Cluster {
    connector: Connector,
    bootstrap: Vec<Host>,
    topic: TopicName,
}

struct Producer {
    cluster: Cluster,
    /// By partition. `None` for one that has no leader now.
    leaders: Vec<Option<Host>>,
    learnt: Instant,
    brokers: BTreeMap<Host, Broker>,
    /// The bytes to send a partition at once. It shrinks to suit the topic.
    batch_limit: usize,
}

/// The events that each partition has yet to acknowledge, each with its index in the batch.
type Unsent<'a> = BTreeMap<usize, VecDeque<(usize, Envelope<'a>)>>;

impl Settings for KafkaSettings {
    fn destination(&self) -> Destination<'_> {
        self.server.destination()
    }

    fn paths(&mut self) -> Vec<&mut PathBuf> {
        self.server.paths().collect()
    }

    fn check(&self) -> Result<(), ConfigError> {
        Cluster::new(self).map(drop)
    }

    fn sink(&self, _: &Unflushed) -> SinkBox {
        Box::new(KafkaSink { settings: self.clone(), producer: None })
    }
}

impl Sink for KafkaSink {
    async fn connect(&mut self) -> Result<(), SinkError> {
        let cluster = Cluster::new(&self.settings)?;
        self.producer = Some(Producer {
            leaders: cluster.leaders().await?,
            learnt: Instant::now(),
            cluster,
            brokers: BTreeMap::new(),
            batch_limit: FIRST_BATCH_LIMIT,
        });
        Ok(())
    }

    fn disconnect(&mut self) {
        self.producer = None;
    }

    async fn send(&mut self, batch: &Batch<'_>) -> Result<(), SinkError> {
        self.producer.as_mut().ok_or(CLOSED)?.send(batch).await
    }

    fn limits(&self) -> Limits {
        self.settings.server.limits(MAX_BATCH)
    }
}

impl Cluster {
    fn new(KafkaSettings { server, keys }: &KafkaSettings) -> Result<Self, ConfigError> {
        let topic = server.endpoint.topic()?;
        let legal = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
        if !(1..=MAX_TOPIC_LEN).contains(&topic.len()) || !topic.bytes().all(legal) {
            let rule =
                "the URL must end in a topic of letters, digits, dots, dashes and underscores";
            return Err(ConfigError::Invalid(rule));
        }
        let (connector, topic) = (Connector::new(server, keys)?, TopicName(topic.into()));
        Ok(Self { connector, bootstrap: server.endpoint.hosts.clone(), topic })
    }

    async fn leaders(&self) -> Result<Vec<Option<Host>>, SinkError> {
        let metadata = self.metadata().await?;
        let topic = metadata.topics.first().ok_or("the broker did not describe the topic")?;
        check(topic.error_code).map_err(|problem| format!("topic {}: {problem}", *self.topic))?;
        let leader = |index: usize| {
            let partition =
                topic.partitions.iter().find(|it| it.partition_index == index as i32)?;
            let broker = metadata.brokers.iter().find(|it| it.node_id == partition.leader_id)?;
            Some((broker.host.to_string(), u16::try_from(broker.port).ok()?))
        };
        match topic.partitions.len() {
            0 => Err(format!("topic {} has no partitions", *self.topic).into()),
            count => Ok((0..count).map(leader).collect()),
        }
    }

    async fn metadata(&self) -> Result<MetadataResponse, SinkError> {
        let topic = MetadataRequestTopic::default().with_name(Some(self.topic.clone()));
        let request = MetadataRequest::default().with_topics(Some(vec![topic]));
        let (mut problem, count) = (CLOSED.into(), self.bootstrap.len());
        for host in self.bootstrap.iter().cycle().skip(rand::random_range(0..count)).take(count) {
            let asked = async { self.connector.connect(host).await?.call(&request).await };
            problem = match timeout(BOOTSTRAP_TIMEOUT, asked).await {
                Ok(Ok(metadata)) => return Ok(metadata),
                Ok(Err(problem)) => problem,
                Err(_) => format!("no answer from {}:{}", host.0, host.1).into(),
            };
        }
        Err(problem)
    }
}

impl Producer {
    async fn send(&mut self, batch: &Batch<'_>) -> Result<(), SinkError> {
        if self.learnt.elapsed() >= METADATA_AGE {
            self.leaders = self.cluster.leaders().await?;
            self.learnt = Instant::now();
        }
        let mut by_leader = BTreeMap::<Host, Unsent<'_>>::new();
        for (index, event) in batch.envelopes()?.into_iter().enumerate() {
            let partition = partition(event.epc.as_bytes(), self.leaders.len());
            let leader = self.leaders[partition].clone();
            let leader = leader.ok_or_else(|| format!("partition {partition} has no leader"))?;
            let unsent = by_leader.entry(leader).or_default();
            unsent.entry(partition).or_default().push_back((index, event));
        }
        for (leader, mut unsent) in by_leader {
            while !unsent.is_empty() {
                self.produce(&leader, &mut unsent, batch).await?;
                unsent.retain(|_, events| !events.is_empty());
            }
        }
        Ok(())
    }

    /// Sends a batch to each of a leader's partitions, and takes from `unsent` what is acknowledged.
    async fn produce(
        &mut self,
        leader: &Host,
        unsent: &mut Unsent<'_>,
        batch: &Batch<'_>,
    ) -> Result<(), SinkError> {
        let mut topic = TopicProduceData::default().with_name(self.cluster.topic.clone());
        let mut sizes = Vec::new();
        for (&partition, events) in unsent.iter() {
            let (mut records, mut len) = (Vec::new(), 0);
            for (_, event) in events {
                if len > 0 && len + event.json.len() > self.batch_limit {
                    break;
                }
                records.push(record(records.len(), event));
                len += event.json.len();
            }
            sizes.push((records.len(), len));
            let data = PartitionProduceData::default().with_index(partition as i32);
            topic.partition_data.push(data.with_records(Some(encode(&records)?)));
        }
        let request = ProduceRequest::default()
            .with_acks(ALL_REPLICAS)
            .with_timeout_ms(REPLICATION_TIMEOUT_MS)
            .with_topic_data(vec![topic]);
        let broker = match self.brokers.entry(leader.clone()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(self.cluster.connector.connect(leader).await?),
        };
        let response = broker.call(&request).await?;
        // One partition's failure must not hide what the others took.
        let mut outcome = Ok(());
        for ((&partition, events), (count, len)) in unsent.iter_mut().zip(sizes) {
            let mut answers =
                response.responses.iter().flat_map(|topic| &topic.partition_responses);
            let answer = answers.find(|answer| answer.index == partition as i32);
            let failure = match answer.map(|it| ResponseError::try_from_code(it.error_code)) {
                Some(None) => {
                    batch.acknowledge(events.drain(..count).map(|(index, _)| index));
                    continue;
                }
                Some(Some(MessageTooLarge | RecordListTooLarge)) if count > 1 => {
                    self.batch_limit = len / 2;
                    continue;
                }
                Some(Some(
                    error @ (MessageTooLarge | RecordListTooLarge | InvalidRecord
                    | InvalidTimestamp),
                )) => SinkError::refused(answered(error)),
                Some(Some(error)) => answered(error).into(),
                None => format!("no answer for partition {partition}").into(),
            };
            outcome = outcome.and(Err(failure));
        }
        outcome
    }
}

/// As the Java client chooses for a record with a key.
fn partition(key: &[u8], partitions: usize) -> usize {
    (murmur2::murmur2(key, murmur2::KAFKA_SEED) & 0x7FFF_FFFF) as usize % partitions
}

fn record(offset: usize, event: &Envelope<'_>) -> Record {
    let time = event.time.parse();
    Record {
        transactional: false,
        control: false,
        delete_horizon: false,
        partition_leader_epoch: records::NO_PARTITION_LEADER_EPOCH,
        producer_id: records::NO_PRODUCER_ID,
        producer_epoch: records::NO_PRODUCER_EPOCH,
        timestamp_type: TimestampType::Creation,
        offset: offset as i64,
        // The encoder keeps records in one batch only while this keeps step with the offset.
        sequence: records::NO_SEQUENCE + offset as i32,
        timestamp: time.map_or(records::NO_TIMESTAMP, jiff::Timestamp::as_millisecond),
        key: Some(Bytes::copy_from_slice(event.epc.as_bytes())),
        value: Some(Bytes::copy_from_slice(event.json.as_bytes())),
        headers: Default::default(),
    }
}

fn encode(records: &[Record]) -> Result<Bytes, SinkError> {
    let options = RecordEncodeOptions { version: 2, compression: Compression::None };
    let mut batch = BytesMut::new();
    RecordBatchEncoder::encode(&mut batch, records, &options)?;
    Ok(batch.freeze())
}

#[cfg(test)]
mod tests {
    /// The hashes are from `UtilsTest.testMurmur2` in Apache Kafka.
    #[test]
    fn keys_are_hashed_as_the_java_client_does() {
        let hashes = [("21", -973932308), ("foobar", -790332482), ("abc", 479470107_i32)];
        for (key, hash) in hashes {
            assert_eq!(super::partition(key.as_bytes(), 1009), (hash & i32::MAX) as usize % 1009);
        }
    }
}
