//! JSON: `{"type": NAME, "version": N, "id": N, "data": {MEMBER: VALUE, …}}`.

use itertools::Itertools;
use serde_json::{Map, Value};

use super::node::{Content, Leaf, Node};
use super::{Fault, read, start_of_line, up_to_fault_limit, write};
use crate::{Message, NESTING_LIMIT};

/// The key for parameters whose order an object cannot show, such as read, write, read.
const IN_ORDER: &str = "InOrder";

pub(super) fn parse(text: &str) -> Vec<Result<Message, Fault>> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let next = || {
        let offset = text.len() - text[values.byte_offset()..].trim_start().len();
        Some(match values.next()? {
            Ok(Value::Array(all)) => up_to_fault_limit(all.iter().map(|one| message(one, offset))),
            Ok(one) => vec![message(&one, offset)],
            // The stream ends after a syntax error.
            Err(error) => {
                let offset = start_of_line(text, error.line());
                vec![Err(Fault { offset, problem: format!("not valid JSON: {error}") })]
            }
        })
    };
    up_to_fault_limit(std::iter::from_fn(next).flatten())
}

fn message(value: &Value, offset: usize) -> Result<Message, Fault> {
    let fault = |problem: &str| Fault { offset, problem: problem.into() };
    let name =
        value["type"].as_str().ok_or_else(|| fault("a message needs its name in \"type\""))?;
    let members = match &value["data"] {
        Value::Null => Vec::new(),
        Value::Object(data) => members(data, offset, 0)?,
        _ => return Err(fault("a message's \"data\" must be an object")),
    };
    let header = |key| value.get(key).map(|field| leaf(field).text().into_owned());
    let node = Node::new(name.to_owned(), offset, Content::Members(members));
    read::message(&node, header("version").as_deref(), header("id").as_deref())
}

fn members(object: &Map<String, Value>, offset: usize, depth: usize) -> Result<Vec<Node>, Fault> {
    if depth > NESTING_LIMIT {
        let problem = format!("parameters are nested deeper than the limit of {NESTING_LIMIT}");
        return Err(Fault { offset, problem });
    }
    let mut nodes = Vec::new();
    for (name, value) in object.iter().filter(|(_, value)| !value.is_null()) {
        let items = match value {
            Value::Array(items) if items.first().is_some_and(Value::is_object) => items.as_slice(),
            _ => std::slice::from_ref(value),
        };
        for item in items {
            let content = match item {
                Value::Object(inner) if name == IN_ORDER => {
                    nodes.extend(members(inner, offset, depth)?);
                    continue;
                }
                Value::Object(inner) if !inner.contains_key("Count") => {
                    Content::Members(members(inner, offset, depth + 1)?)
                }
                _ => Content::Leaf(leaf(item)),
            };
            nodes.push(Node::new(name.clone(), offset, content));
        }
    }
    Ok(nodes)
}

fn leaf(value: &Value) -> Leaf {
    match value {
        Value::String(text) => Leaf::Text(text.clone()),
        Value::Array(items) => Leaf::List(items.iter().map(leaf).collect()),
        Value::Object(_) => Leaf::Counted {
            count: leaf(&value["Count"]).text().into(),
            hex: leaf(&value["Data"]).text().into(),
        },
        _ => Leaf::Literal(value.to_string()),
    }
}

pub(super) fn write(message: &Message) -> String {
    let written = |mut parameter: Node| {
        write::name_extensions(&mut parameter, 1);
        Node { content: Content::Written(value(&parameter)), ..parameter }
    };
    let Message { version, id, body } = message;
    let (name, data) = (body.name(), value(&body.visit(write::Tree(written))));
    format!(r#"{{"type":"{name}","version":{},"id":{id},"data":{data}}}"#, version.0)
}

/// Names come from the schema, so none needs escaping.
fn value(node: &Node) -> String {
    let members = match &node.content {
        Content::Leaf(leaf) => return leaf_value(leaf),
        Content::Written(text) => return text.clone(),
        Content::Members(members) => members,
    };
    let runs: Vec<&[Node]> = members.chunk_by(|a, b| a.name == b.name).collect();
    let interleaved = !runs.iter().map(|run| &run[0].name).all_unique();

    let (mut entries, mut in_order) = (Vec::new(), Vec::new());
    for run in runs {
        match run {
            [only] if !only.repeatable => entries.push(entry(&only.name, value(only))),
            _ if interleaved => in_order.extend(run),
            _ => entries.push(entry(&run[0].name, array(run.iter().map(value)))),
        }
    }
    if interleaved {
        let objects =
            in_order.iter().map(|member| format!("{{{}}}", entry(&member.name, value(member))));
        entries.push(entry(IN_ORDER, array(objects)));
    }
    format!("{{{}}}", entries.join(","))
}

fn entry(name: &str, value: String) -> String {
    format!("\"{name}\":{value}")
}

fn array(mut items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.join(","))
}

fn leaf_value(leaf: &Leaf) -> String {
    match leaf {
        Leaf::Literal(text) => text.clone(),
        Leaf::Text(text) => Value::from(text.as_str()).to_string(),
        Leaf::List(items) => array(items.iter().map(leaf_value)),
        Leaf::Counted { count, hex } => format!(r#"{{"Count":{count},"Data":"{hex}"}}"#),
    }
}
