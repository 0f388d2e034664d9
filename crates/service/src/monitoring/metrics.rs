//! The service's state as metrics, gathered at each scrape.

use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, NoLabelSet, text};
use prometheus_client::metrics::MetricType::{self, Counter, Gauge};
use prometheus_client::registry::Registry;
use tagvouch_delivery::{SinkStatus, Status};

use crate::handle::{Handle, Shared, Tallies};
use crate::{ReaderState, ReaderStatus};

/// A metric's type, name and meaning, and its value for one reader or sink.
type Each<T> = (MetricType, &'static str, &'static str, fn(&T) -> Option<f64>);

#[rustfmt::skip]
const OF_READERS: &[Each<ReaderStatus>] = &[
    (Gauge, "reader_up", "Whether its tags are being verified.", |it| Some((it.state == ReaderState::Reading).into())),
    (Counter, "reader_connections", "Times that its inventory was set up.", |it| Some(it.connections as f64)),
    (Counter, "reader_reports", "Tag reports that passed the filters.", |it| Some(it.reads as f64)),
    (Counter, "reader_malformed", "Reports and messages that could not be decoded.", |it| Some(it.malformed as f64)),
    (Counter, "reader_dropped_messages", "Messages that it sent in place of a reply, past the limit.", |it| Some(it.dropped as f64)),
    (Gauge, "reader_air_overloaded", "Whether its air cannot keep up with the tags.", |it| Some(it.air.is_overloaded.into())),
    (Gauge, "reader_round_seconds", "How long it takes to read every tag at every antenna.", |it| Some(it.air.round.as_secs_f64())),
    (Gauge, "reader_waiting_tags", "Tags in its field that wait for a verdict.", |it| Some(it.air.waiting as f64)),
    (Counter, "reader_unserved_tags", "Tags that left before they had all their tries.", |it| Some(it.air.unserved as f64)),
    (Counter, "reader_throttled_seconds", "Time for which it was held to its max_rate.", |it| Some(it.throttled_seconds)),
    (Gauge, "reader_certificate_expiry_timestamp_seconds", "When its certificate expires.", expiry),
];

#[rustfmt::skip]
const OF_SINKS: &[Each<SinkStatus>] = &[
    (Gauge, "sink_up", "Whether its latest attempt succeeded.", |it| Some(it.last_error.is_none().into())),
    (Gauge, "sink_pending_events", "Accepted events that it is owed.", |it| Some(it.pending as f64)),
    (Counter, "sink_delivered_events", "Events that it acknowledged.", |it| Some(it.delivered as f64)),
    (Counter, "sink_rejected_events", "Events that it refused for good.", |it| Some(it.rejected as f64)),
    (Counter, "sink_lost_events", "Events damaged or removed before it got them.", |it| Some(it.lost as f64)),
    (Counter, "sink_failures", "Attempts that failed.", |it| Some(it.failures as f64)),
];

pub(super) fn render(shared: &Arc<Shared>) -> String {
    let (mut registry, mut out) = (Registry::with_prefix("tagvouch"), String::new());
    registry.register_collector(Box::new(Scrape(Handle(shared.clone()))));
    text::encode(&mut out, &registry).expect("writing to a string does not fail");
    out
}

#[derive(Debug)]
struct Scrape(Handle);

impl Collector for Scrape {
    fn encode(&self, encoder: DescriptorEncoder) -> fmt::Result {
        let (shared, mut out) = (&self.0.0, Out(encoder));
        let (readers, delivery) = (shared.readers(), shared.delivery.status());
        let verdicts = readers.iter().flat_map(|reader| {
            reader.verdicts.iter().map(|(verdict, count)| {
                (vec![("reader", &*reader.name), ("verdict", verdict.name())], *count as f64)
            })
        });
        out.family(Counter, "verdicts", "Verdicts given.", verdicts)?;
        let callers = shared.tallies.callers.lock().clone();
        let callers = callers.iter().map(|((caller, verdict), count)| {
            (vec![("caller", &**caller), ("verdict", verdict.name())], *count as f64)
        });
        out.family(Counter, "caller_verdicts", "Verdicts for partners and phones.", callers)?;
        let makers = shared.makers.lock().clone();
        let makers = makers.states().map(|(url, is_up)| (vec![("maker", url)], is_up.into()));
        out.family(Gauge, "maker_up", "Whether its verifier answers.", makers)?;
        let passes = shared.tallies.passes.lock().clone();
        let passes = passes.iter().map(|((portal, result), count)| {
            (vec![("portal", portal.as_str()), ("result", *result)], *count as f64)
        });
        out.family(Counter, "passes", "Passes through a portal.", passes)?;
        let two_places = shared.tallies.two_places.lock().clone();
        let two_places = two_places.iter().map(|([place, other], count)| {
            (vec![("place", place.as_str()), ("other_place", other.as_str())], *count as f64)
        });
        out.family(Counter, "two_places_alarms", "Tags seen in two places at once.", two_places)?;
        out.each(OF_READERS, &readers, |reader| ("reader", &reader.name))?;
        out.each(OF_SINKS, &delivery.sinks, |sink| ("sink", &sink.name))?;
        let whole = of_the_whole(shared, &delivery);
        whole.into_iter().try_for_each(|(kind, name, help, value)| {
            out.family(kind, name, help, value.map(|value| (Vec::new(), value)))
        })
    }
}

#[rustfmt::skip]
fn of_the_whole(shared: &Shared, outbox: &Status) -> Vec<(MetricType, &'static str, &'static str, Option<f64>)> {
    let Tallies { refused_callers, reloads, failed_reloads, .. } = &shared.tallies;
    let health = shared.registry.health();
    let (health, count) = (health.as_ref(), |count: u64| Some(count as f64));
    vec![
        (Gauge, "ready", "What /readyz says.", Some(super::obstacle(shared).is_none().into())),
        (Counter, "outbox_accepted_events", "Events that reached the disk.", count(outbox.accepted)),
        (Counter, "outbox_dropped_events", "Events lost for lack of room.", count(outbox.dropped)),
        (Gauge, "outbox_lost_events", "Events that sinks have lost, with those that removed sinks were owed.", count(outbox.lost)),
        (Gauge, "outbox_queued_events", "Events that wait to be written.", count(outbox.queued)),
        (Gauge, "outbox_bytes", "The size of the events that sinks are owed.", count(outbox.bytes)),
        (Gauge, "outbox_full", "Whether the outbox or its disk is full.", count(outbox.is_full.into())),
        (Gauge, "history_bytes", "The size of the history.", count(outbox.history_bytes)),
        (Gauge, "registry_tags", "Enrolled tags.", health.map(|it| it.tags as f64)),
        (Gauge, "registry_copy_bytes", "Memory that the copy of the registry takes.", health.map(|it| it.bytes as f64)),
        (Gauge, "registry_age_seconds", "Time since that copy was last known to be current.", health.map(|it| it.age.as_secs_f64())),
        (Counter, "registry_failures", "Failed attempts to follow the registry.", health.map(|it| it.failures as f64)),
        (Counter, "refused_callers", "Callers that were turned away.", count(refused_callers.get())),
        (Counter, "reloads", "Reloads that were asked for.", count(reloads.get())),
        (Counter, "failed_reloads", "Reloads that left the old configuration in force.", count(failed_reloads.get())),
    ]
}

fn expiry(reader: &ReaderStatus) -> Option<f64> {
    let expires = reader.link.as_ref()?.tls.as_ref()?.peer_expires;
    Some(expires.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs() as f64)
}

type Label<'a> = (&'static str, &'a str);

struct Out<'a>(DescriptorEncoder<'a>);

impl Out<'_> {
    fn each<T>(
        &mut self,
        metrics: &[Each<T>],
        all: &[T],
        label: fn(&T) -> Label<'_>,
    ) -> fmt::Result {
        metrics.iter().try_for_each(|(kind, name, help, value)| {
            let samples = all.iter().filter_map(|one| Some((vec![label(one)], value(one)?)));
            self.family(*kind, name, help, samples)
        })
    }

    fn family<'a>(
        &mut self,
        kind: MetricType,
        name: &str,
        help: &str,
        samples: impl IntoIterator<Item = (Vec<Label<'a>>, f64)>,
    ) -> fmt::Result {
        let mut family = self.0.encode_descriptor(name, help, None, kind)?;
        let encode =
            |sample: &mut prometheus_client::encoding::MetricEncoder, value: f64| match kind {
                Counter => sample.encode_counter::<NoLabelSet, _, f64>(&value, None),
                _ => sample.encode_gauge(&value),
            };
        samples.into_iter().try_for_each(|(labels, value)| {
            if labels.is_empty() {
                return encode(&mut family, value);
            }
            encode(&mut family.encode_family(&labels)?, value)
        })
    }
}
