//! A Kafka producer: keyed by EPC, and acknowledged by every in-sync replica.

mod broker;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, VecDeque};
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
use tagvouch_model::Verification;
use tokio::time::{Instant, timeout};

use super::{Failure, Receipt, events};
use crate::config::{Endpoint, Keys};
use broker::{Access, Broker, answered, check, text};

const ALL_REPLICAS: i16 = -1;
const REPLICATION_TIMEOUT_MS: i32 = 25_000;
const MAX_TOPIC_LEN: usize = 249;
/// Under a broker's default `message.max.bytes`.
const FIRST_BATCH_LIMIT: usize = 1_000_000;
/// So that a dead broker early in the list leaves time for the others.
const BOOTSTRAP_TIMEOUT: Duration = Duration::from_secs(10);
/// As the Java client does, so that both see added partitions within this time.
const METADATA_AGE: Duration = Duration::from_secs(300);

type Host = (String, u16);

pub(crate) struct Settings {
    access: Access,
    bootstrap: Vec<Host>,
    topic: TopicName,
}

pub(crate) struct Producer {
    settings: Settings,
    /// By partition. `None` for one that has no leader now.
    leaders: Vec<Option<Host>>,
    learnt: Instant,
    brokers: BTreeMap<Host, Broker>,
    /// The bytes to send a partition at once. It shrinks to suit the topic.
    batch_limit: usize,
}

/// The events that each partition has yet to acknowledge, each with its place in the run.
type Unsent<'a> = BTreeMap<usize, VecDeque<(usize, &'a str, Verification)>>;

impl Settings {
    pub(super) fn new(endpoint: &Endpoint, keys: &Keys) -> Result<Self, String> {
        let topic = endpoint.topic()?;
        let legal = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
        if !(1..=MAX_TOPIC_LEN).contains(&topic.len()) || !topic.bytes().all(legal) {
            return Err(
                "the URL must end in a topic of letters, digits, dots, dashes and underscores"
                    .into(),
            );
        }
        let (access, topic) = (Access::new(endpoint, keys)?, TopicName(topic.into()));
        Ok(Self { access, bootstrap: endpoint.hosts.clone(), topic })
    }

    pub(super) async fn connect(self) -> Result<Producer, Failure> {
        let (leaders, learnt) = (self.leaders().await?, Instant::now());
        let (brokers, batch_limit) = (BTreeMap::new(), FIRST_BATCH_LIMIT);
        Ok(Producer { settings: self, leaders, learnt, brokers, batch_limit })
    }

    async fn leaders(&self) -> Result<Vec<Option<Host>>, String> {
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
            0 => Err(format!("topic {} has no partitions", *self.topic)),
            count => Ok((0..count).map(leader).collect()),
        }
    }

    async fn metadata(&self) -> Result<MetadataResponse, String> {
        let topic = MetadataRequestTopic::default().with_name(Some(self.topic.clone()));
        let request = MetadataRequest::default().with_topics(Some(vec![topic]));
        let (mut problem, count) = (String::new(), self.bootstrap.len());
        for host in self.bootstrap.iter().cycle().skip(rand::random_range(0..count)).take(count) {
            let asked = async { self.access.connect(host).await?.call(&request).await };
            problem = match timeout(BOOTSTRAP_TIMEOUT, asked).await {
                Ok(Ok(metadata)) => return Ok(metadata),
                Ok(Err(problem)) => problem,
                Err(_) => format!("no answer from {}:{}", host.0, host.1),
            };
        }
        Err(problem)
    }
}

impl Producer {
    pub(super) async fn send(&mut self, lines: &[u8], receipt: &Receipt) -> Result<(), Failure> {
        if self.learnt.elapsed() >= METADATA_AGE {
            (self.leaders, self.learnt) = (self.settings.leaders().await?, Instant::now());
        }
        let mut by_leader = BTreeMap::<Host, Unsent<'_>>::new();
        for (place, (json, event)) in events(lines)?.into_iter().enumerate() {
            let partition = partition(event.tag.epc().to_string().as_bytes(), self.leaders.len());
            let leader = self.leaders[partition].clone();
            let leader = leader.ok_or_else(|| format!("partition {partition} has no leader"))?;
            let unsent = by_leader.entry(leader).or_default();
            unsent.entry(partition).or_default().push_back((place, json, event));
        }
        for (leader, mut unsent) in by_leader {
            while !unsent.is_empty() {
                self.produce(&leader, &mut unsent, receipt).await?;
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
        receipt: &Receipt,
    ) -> Result<(), Failure> {
        let mut topic = TopicProduceData::default().with_name(self.settings.topic.clone());
        let mut sizes = Vec::new();
        for (&partition, events) in unsent.iter() {
            let (mut records, mut len) = (Vec::new(), 0);
            for (_, json, event) in events {
                if len > 0 && len + json.len() > self.batch_limit {
                    break;
                }
                records.push(record(records.len(), json, event));
                len += json.len();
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
            Entry::Vacant(entry) => entry.insert(self.settings.access.connect(leader).await?),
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
                    receipt.acknowledge(events.drain(..count).map(|(place, ..)| place));
                    continue;
                }
                Some(Some(MessageTooLarge | RecordListTooLarge)) if count > 1 => {
                    self.batch_limit = len / 2;
                    continue;
                }
                Some(Some(
                    error @ (MessageTooLarge | RecordListTooLarge | InvalidRecord
                    | InvalidTimestamp),
                )) => Failure::Refused(answered(error)),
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

fn record(offset: usize, json: &str, event: &Verification) -> Record {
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
        timestamp: event
            .time
            .try_into()
            .map_or(records::NO_TIMESTAMP, jiff::Timestamp::as_millisecond),
        key: Some(Bytes::copy_from_slice(event.tag.epc().to_string().as_bytes())),
        value: Some(Bytes::copy_from_slice(json.as_bytes())),
        headers: Default::default(),
    }
}

fn encode(records: &[Record]) -> Result<Bytes, String> {
    let options = RecordEncodeOptions { version: 2, compression: Compression::None };
    let mut batch = BytesMut::new();
    RecordBatchEncoder::encode(&mut batch, records, &options).map_err(text)?;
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
