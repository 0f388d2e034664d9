//! A shipping notice as an EPCIS 2.0 document, in JSON or XML.
//!
//! Aggregation events put items into cases and cases onto pallets. An item's pallet is its
//! outermost container.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::iproduct;
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;
use tagvouch_gen2::Epc;
use tagvouch_gen2::gs1::{self, EncodeOptions};
use tagvouch_model::Item;
use tagvouch_registry::{Registry, View};
use tagvouch_text::{counted, encoding};

use super::list::{KnownTags, MAX_ITEMS, MAX_TEXT_CHARS, ShippingList, too_large};
use super::{FileError, ImportError, refused};

/// Containers within containers. Any more must be a circle.
const MAX_DEPTH: usize = 16;
/// A parser's tree takes about 100 bytes for each.
const MAX_XML_NODES: u32 = 5_000_000;
/// The longer forms of the schemes whose serial number may be short enough for 96 bits.
const LONG_SCHEMES: [&str; 4] = ["sgtin-198", "grai-170", "giai-202", "sgln-195"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    epcis_body: Body,
}

/// A capture document has its events here, and an answer to a query two levels down.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Body {
    #[serde(default)]
    event_list: Vec<Event>,
    #[serde(alias = "resultsBody")]
    query_results: Option<Box<Body>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Event {
    #[serde(rename = "type")]
    kind: String,
    #[serde(rename = "eventID")]
    id: Option<String>,
    event_time: String,
    action: String,
    biz_step: String,
    #[serde(rename = "parentID")]
    parent: Option<String>,
    #[serde(rename = "childEPCs", alias = "epcList")]
    epcs: Vec<String>,
    #[serde(rename = "childQuantityList", alias = "quantityList")]
    quantities: Vec<IgnoredAny>,
    error_declaration: Option<IgnoredAny>,
}

/// Each object that is shipped, and the container that it is in.
type Contents = IndexMap<String, Option<String>>;

pub(super) fn read(
    known: KnownTags<'_>,
    path: &Path,
    bytes: &[u8],
) -> Result<ShippingList, ImportError> {
    let bad = |problem: String| refused(path)(FileError::BadNotice(problem));
    let text = encoding::decode_strictly(bytes).map_err(|cause| bad(cause.to_string()))?;
    let events =
        if text.trim_start().starts_with('<') { from_xml(&text) } else { from_json(&text) };
    let events = events.map_err(|cause| bad(format!("it is not an EPCIS document: {cause}")))?;
    let events = in_order(events).map_err(bad)?;
    let quantities = events.iter().map(|event| event.quantities.len() as u64).sum();
    let contents = apply(events).map_err(bad)?;
    if contents.len() > MAX_ITEMS {
        return Err(refused(path)(too_large("a million items")));
    }

    let containers: HashSet<&String> = contents.values().flatten().collect();
    let (mut tags, mut list) = (Tags::new(known)?, ShippingList::default());
    let mut listed = HashSet::new();
    for id in contents.keys() {
        let pallet = outermost(&contents, id).map_err(bad)?;
        let is_container = containers.contains(id);
        // A container need not have a tag, but one that does must not count as extra.
        let epc = match tags.enrolled(id)? {
            Some(epc) => epc,
            None if is_container => continue,
            None => encode(id, &EncodeOptions::default())
                .map_err(|cause| bad(format!("{:?} is no tag's identifier: {cause}", cut(id))))?,
        };
        let pallet = (is_container || pallet != id).then(|| Arc::from(cut(pallet)));
        if listed.insert(epc) {
            list.items.push(Item { epc, label: None, pallet });
        }
    }
    if quantities > 0 {
        let count = counted(quantities, "quantity element");
        list.notes.push(format!("ignored {count}, since they name no single item"));
    }
    Ok(list)
}

fn from_json(text: &str) -> Result<Vec<Event>, String> {
    let mut body = serde_json::from_str::<Document>(text).map_err(|it| it.to_string())?.epcis_body;
    while let Some(inner) = body.query_results {
        body = *inner;
    }
    Ok(body.event_list)
}

fn from_xml(text: &str) -> Result<Vec<Event>, String> {
    let options = roxmltree::ParsingOptions { nodes_limit: MAX_XML_NODES, ..Default::default() };
    let document = roxmltree::Document::parse_with_options(text, options);
    let document = document.map_err(|cause| cause.to_string())?;
    if !document.root_element().tag_name().name().starts_with("EPCIS") {
        return Err("its root is not EPCISDocument".into());
    }
    let event = |node: roxmltree::Node| {
        let field = |name: &str| node.children().find(|child| child.has_tag_name(name));
        let content = |node: roxmltree::Node| node.text().unwrap_or_default().trim().to_owned();
        let list = |names: [&str; 2]| {
            let lists = names.map(field).into_iter().flatten();
            lists.flat_map(|list| list.children().filter(|child| child.is_element()))
        };
        let mut all = node.descendants();
        Event {
            kind: node.tag_name().name().into(),
            id: all.clone().find(|it| it.has_tag_name("eventID")).map(content),
            event_time: field("eventTime").map(content).unwrap_or_default(),
            action: field("action").map(content).unwrap_or_default(),
            biz_step: field("bizStep").map(content).unwrap_or_default(),
            parent: field("parentID").map(content),
            epcs: list(["childEPCs", "epcList"]).map(content).collect(),
            quantities: list(["childQuantityList", "quantityList"]).map(|_| IgnoredAny).collect(),
            error_declaration: all
                .find(|it| it.has_tag_name("errorDeclaration"))
                .map(|_| IgnoredAny),
        }
    };
    let lists = document.descendants().filter(|node| node.has_tag_name("EventList"));
    Ok(lists.flat_map(|list| list.children().filter(|it| it.is_element())).map(event).collect())
}

/// The events that say what is shipped, oldest first, without those that were declared wrong.
fn in_order(events: Vec<Event>) -> Result<Vec<Event>, String> {
    let identity = |it: &Event| {
        it.id.clone().unwrap_or_else(|| format!("{} {:?} {:?}", it.event_time, it.parent, it.epcs))
    };
    let declarations = events.iter().filter(|event| event.error_declaration.is_some());
    let withdrawn: HashSet<String> = declarations.map(identity).collect();
    let mut timed = Vec::new();
    for (number, event) in (1..).zip(events) {
        let ships = event.kind == "ObjectEvent"
            && event.biz_step.rsplit([':', '-']).next() == Some("shipping");
        if (ships || event.kind == "AggregationEvent") && !withdrawn.contains(&identity(&event)) {
            let time = event.event_time.parse::<Timestamp>();
            timed
                .push((time.map_err(|_| format!("event {number} has no valid eventTime"))?, event));
        }
    }
    if timed.is_empty() {
        return Err("it has no aggregation event and no shipping event".into());
    }
    timed.sort_by_key(|(time, _)| *time);
    Ok(timed.into_iter().map(|(_, event)| event).collect())
}

fn apply(events: Vec<Event>) -> Result<Contents, String> {
    // With each object, how often its container had been emptied when it was put in.
    let mut places = IndexMap::<String, (Option<String>, usize)>::new();
    let (mut emptied, mut taken_out) = (IndexMap::<String, usize>::new(), HashSet::new());
    for Event { kind, action, parent, epcs, event_time, quantities, .. } in events {
        match (action.as_str(), parent) {
            ("DELETE", Some(parent)) if epcs.is_empty() && quantities.is_empty() => {
                *emptied.entry(parent).or_default() += 1;
            }
            ("DELETE", _) => taken_out.extend(epcs),
            ("ADD" | "OBSERVE", parent) => {
                let age = parent.clone().map_or(0, |parent| *emptied.entry(parent).or_default());
                for id in epcs {
                    // Shipping an object leaves it in its container.
                    if taken_out.remove(&id)
                        || kind == "AggregationEvent"
                        || !places.contains_key(&id)
                    {
                        places.insert(id, (parent.clone(), age));
                    }
                }
            }
            _ => return Err(format!("the event of {:?} has no valid action", cut(&event_time))),
        }
    }
    let is_inside = |(parent, age): &(Option<String>, usize)| {
        parent.as_ref().is_none_or(|parent| emptied[parent] == *age)
    };
    let kept = places.into_iter().filter(|(id, place)| is_inside(place) && !taken_out.contains(id));
    let mut contents: Contents = kept.map(|(id, (parent, _))| (id, parent)).collect();
    let parents = Vec::from_iter(contents.values().flatten().cloned());
    parents.into_iter().for_each(|parent| _ = contents.entry(parent).or_default());
    Ok(contents)
}

fn outermost<'a>(contents: &'a Contents, id: &'a String) -> Result<&'a String, String> {
    let chain = std::iter::successors(Some(id), |id| contents[*id].as_ref()).take(MAX_DEPTH);
    let top = chain.last().filter(|top| contents[*top].is_none());
    top.ok_or_else(|| format!("the containers of {:?} hold each other in a circle", cut(id)))
}

fn cut(text: &str) -> String {
    text.chars().filter(|it| !it.is_control()).take(MAX_TEXT_CHARS).collect()
}

/// An identifier leaves open its tag's filter value and length, and so its bits. These are found
/// by trying each encoding on the registry and the makers' products.
struct Tags<'a> {
    known: KnownTags<'a>,
    view: Option<View<'a>>,
    /// The last one that worked comes first.
    encodings: Vec<EncodeOptions>,
}

impl<'a> Tags<'a> {
    fn new(known: KnownTags<'a>) -> Result<Self, ImportError> {
        let view = known.registry.map(Registry::view).transpose()?;
        let schemes = [None].into_iter().chain(LONG_SCHEMES.map(Some));
        let prefixes = [None].into_iter().chain((6..=12).map(Some));
        let encodings =
            iproduct!(schemes, prefixes, 0..8).map(|(scheme, prefix_digits, filter)| {
                let mut options = EncodeOptions::default();
                options.scheme = scheme.map(String::from);
                options.prefix_digits = prefix_digits;
                options.filter = Some(filter);
                options
            });
        Ok(Self { known, view, encodings: encodings.collect() })
    }

    fn enrolled(&mut self, id: &str) -> Result<Option<Epc>, ImportError> {
        let mut tried = Vec::new();
        for at in 0..self.encodings.len() {
            let epc = encode(id, &self.encodings[at]).ok().filter(|epc| !tried.contains(epc));
            let Some(epc) = epc else { continue };
            let record = self.view.as_ref().map_or(Ok(None), |view| view.get(&epc))?;
            if record.is_some() || self.known.is_makers(&epc) {
                self.encodings[..=at].rotate_right(1);
                return Ok(Some(epc));
            }
            tried.push(epc);
        }
        Ok(None)
    }
}

fn encode(id: &str, options: &EncodeOptions) -> Result<Epc, String> {
    match id.strip_prefix("urn:epc:raw:").and_then(|raw| raw.split_once(".x")) {
        Some((_, hex)) => hex.parse::<Epc>().map_err(|cause| cause.to_string()),
        None => gs1::encode(id, options).map_err(|cause| cause.to_string()),
    }
}
