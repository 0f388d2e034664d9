//! Verdicts and passes as EPCIS events, in JSON-LD.

use std::time::SystemTime;

use serde::Deserialize;
use serde_json::{Value, json};
use tagvouch_gen2::{Epc, gs1};
use tagvouch_model::{Outcome, Pass, Uuid, Verdict, Verification, format_time};

use crate::sinks::common::kind::{Events, VerdictName};
use crate::sinks::common::template::Template;
use crate::{Batch, ConfigError, SinkError};

const CONTEXT: &str = "https://ref.gs1.org/standards/epcis/2.0.0/epcis-context.jsonld";
const NAMESPACE: &str = "urn:tagvouch:epcis:";
const UNPROVEN: &str = "urn:tagvouch:unproven:";
const SIMULATED: &str = "urn:tagvouch:simulated:";

const STEP_OF_VERDICTS: &str = "inspecting";
const STEP_OF_PASSES: &str = "receiving";

/// The business steps of GS1's Core Business Vocabulary 2.0.
const STEPS: &str = "accepting arriving assembling collecting commissioning consigning \
    creating_class_instance cycle_counting decommissioning departing destroying disassembling \
    dispensing encoding entering_exiting holding inspecting installing killing loading other packing \
    picking receiving removing repackaging repairing replacing reserving retail_selling sampling \
    sensor_reporting shipping staging_outbound stock_taking stocking storing transporting unloading \
    unpacking void_shipping";

/// The schema takes a step from this vocabulary only as a bare word.
const CBV_URIS: [&str; 3] =
    ["urn:epcglobal:cbv", "http://ns.gs1.org/cbv/", "https://ns.gs1.org/cbv/"];

#[derive(Clone, PartialEq, Deserialize)]
pub(super) struct DocumentKeys {
    biz_step: Option<String>,
    read_point: Option<String>,
    identifiers: Option<Identifiers>,
    observe: Option<Vec<VerdictName>>,
}

/// The form in which events name an object.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Identifiers {
    Urn,
    DigitalLink,
}

pub(super) struct Format {
    biz_step: Option<String>,
    read_point: Option<Template>,
    identifiers: Identifiers,
    /// The verdicts that count as an observation of the object itself.
    observe: Vec<Verdict>,
}

impl Format {
    pub(super) fn new(keys: &DocumentKeys) -> Result<Self, ConfigError> {
        let step = keys.biz_step.as_deref().unwrap_or(STEP_OF_VERDICTS);
        let is_own = is_uri(step) && !CBV_URIS.iter().any(|start| step.starts_with(start));
        if !is_own && !STEPS.split(' ').any(|known| known == step) {
            let rule = "is a CBV word, such as receiving, or a URI of your own";
            return Err(ConfigError::BadValue { key: "biz_step", rule });
        }
        let read_point = keys.read_point.as_deref().map(Template::parse).transpose()?;
        if read_point.as_ref().is_some_and(|template| !is_uri(&template.fill("", "", ""))) {
            let rule = "is a URI, such as urn:epc:id:sgln:0614141.07346.{reader}";
            return Err(ConfigError::BadValue { key: "read_point", rule });
        }
        let observe = keys.observe.as_ref().map(|all| all.iter().map(|named| named.0).collect());
        Ok(Self {
            biz_step: keys.biz_step.clone(),
            read_point,
            identifiers: keys.identifiers.unwrap_or(Identifiers::Urn),
            observe: observe.unwrap_or(vec![Verdict::Genuine]),
        })
    }

    pub(super) fn document(&self, batch: &Batch<'_>) -> Result<String, SinkError> {
        let mut document = json!({
            "@context": [CONTEXT, {"tagvouch": NAMESPACE}],
            "type": "EPCISDocument",
            "schemaVersion": "2.0",
            "creationDate": to_milliseconds(&format_time(SystemTime::now())),
        });
        document["epcisBody"]["eventList"] = match batch.kind {
            Events::Verdicts => batch.events()?.iter().map(|it| self.event(it)).collect(),
            Events::Passes => batch.passes()?.iter().map(|it| self.receiving(it)).collect(),
        };
        Ok(format!("{document}\n"))
    }

    /// Only the listed items that proved themselves are named as received. A pallet with a URI for
    /// its name is their parent.
    fn receiving(&self, pass: &Pass) -> Value {
        let shown = |outcome| {
            let epcs = pass.epcs(outcome).iter().filter_map(|epc| epc.parse().ok());
            Vec::from_iter(epcs.map(|epc| self.identifier(&epc)))
        };
        let outcomes = self.observe.iter().map(|verdict| Outcome::of(*verdict, true));
        let received = outcomes.filter(|outcome| outcome.passes()).flat_map(shown).collect();
        let epcs = self.epc_list(pass.id, pass.simulated, received);
        let parent = pass.pallet.as_ref().filter(|name| is_uri(name) && !pass.simulated);
        let parent = parent.filter(|_| epcs != json!([]));
        let (kind, list) = if parent.is_some() {
            ("AggregationEvent", "childEPCs")
        } else {
            ("ObjectEvent", "epcList")
        };
        let result = <&str>::from(pass.result);
        let read_point =
            |template: &Template| json!({"id": template.fill(&pass.portal, result, "")});
        let mut object = json!({
            "type": kind,
            "eventID": format!("urn:uuid:{}", pass.id),
            "eventTime": to_milliseconds(&format_time(pass.time)),
            "eventTimeZoneOffset": "+00:00",
            "action": "OBSERVE",
            "parentID": parent,
            list: epcs,
            "bizStep": self.biz_step.as_deref().unwrap_or(STEP_OF_PASSES),
            "readPoint": self.read_point.as_ref().map(read_point),
            "tagvouch:result": result,
            "tagvouch:reason": pass.reason,
            "tagvouch:portal": pass.portal,
            "tagvouch:shipment": pass.shipment,
            "tagvouch:pallet": pass.pallet,
            "tagvouch:simulated": pass.simulated.then_some(true),
        });
        for &outcome in
            Outcome::ALL.iter().filter(|it| **it != Outcome::Genuine && pass.count(**it) > 0)
        {
            object[format!("tagvouch:{}", outcome.name())] = shown(outcome).into();
        }
        object.as_object_mut().expect("it is an object").retain(|_, value| !value.is_null());
        object
    }

    /// It has no disposition: a counterfeit says nothing of the real object that has its EPC.
    fn event(&self, event: &Verification) -> Value {
        let epc = event.tag.epc();
        let shown = if event.afi.is_some() { raw(epc) } else { self.identifier(epc) };
        let observed = Vec::from_iter(self.observe.contains(&event.verdict).then(|| shown.clone()));
        let mut object = json!({
            "type": "ObjectEvent",
            "eventID": format!("urn:uuid:{}", event.id),
            "eventTime": to_milliseconds(&format_time(event.time)),
            "eventTimeZoneOffset": "+00:00",
            "action": "OBSERVE",
            "epcList": self.epc_list(event.id, event.simulated, observed),
            "bizStep": self.biz_step.as_deref().unwrap_or(STEP_OF_VERDICTS),
        });
        let read_point = |template: &Template| {
            let epc = event.tag.epc().to_string();
            json!({"id": template.fill(&event.reader, event.verdict.name(), &epc)})
        };
        let optional = [
            ("readPoint", self.read_point.as_ref().map(read_point).into()),
            ("tagvouch:verdict", event.verdict.name().into()),
            ("tagvouch:epc", shown.into()),
            ("tagvouch:reason", json!(event.reason)),
            ("tagvouch:reader", json!(event.reader)),
            ("tagvouch:antenna", event.antenna.into()),
            ("tagvouch:scheme", event.scheme.map(|it| it.name()).into()),
            ("tagvouch:label", json!(event.label)),
            ("tagvouch:tid", event.tid.as_deref().map(tagvouch_text::hex::encode).into()),
            ("tagvouch:simulated", event.simulated.then_some(true).into()),
        ];
        for (name, value) in optional.into_iter().filter(|(_, value)| *value != Value::Null) {
            object[name] = value;
        }
        object
    }

    /// Names the object only if it was really seen, since a consumer may read nothing else. EPCIS
    /// wants something in the list, so anything else gets a name that no object has. No such name is
    /// a Digital Link, and repositories that want those refuse any other.
    fn epc_list(&self, id: Uuid, is_simulated: bool, observed: Vec<String>) -> Value {
        match self.identifiers {
            _ if !observed.is_empty() && !is_simulated => observed.into(),
            Identifiers::DigitalLink => json!([]),
            Identifiers::Urn if is_simulated => json!([format!("{SIMULATED}{id}")]),
            Identifiers::Urn => json!([format!("{UNPROVEN}{id}")]),
        }
    }

    fn identifier(&self, epc: &Epc) -> String {
        let link = || gs1::decode(epc).ok()?.digital_link;
        let link = (self.identifiers == Identifiers::DigitalLink).then(link).flatten();
        link.or_else(|| gs1::uri(epc)).unwrap_or_else(|| raw(epc))
    }
}

fn raw(epc: &Epc) -> String {
    format!("urn:epc:raw:{}.x{epc}", 8 * epc.as_bytes().len())
}

/// Oliot's repository reads all the digits after the point as a number of milliseconds.
fn to_milliseconds(time: &str) -> String {
    time.get(.."2026-12-25T09:30:00.123".len()).map_or_else(|| time.into(), |it| format!("{it}Z"))
}

fn is_uri(text: &str) -> bool {
    let only = |text: &str, marks: &str| {
        text.chars().all(|it| it.is_ascii_alphanumeric() || marks.contains(it))
    };
    text.split_once(':').is_some_and(|(scheme, rest)| {
        scheme.starts_with(|first: char| first.is_ascii_alphabetic())
            && only(scheme, "+-.")
            && only(rest, "-._~:/?#@!$&'()*+,;=%")
    })
}
