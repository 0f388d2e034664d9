//! The LLRP Toolkit's XML. Namespaces are written but, since people's files vary, not checked.

use std::fmt::Write;

use super::node::{Content, Leaf, Node};
use super::{Fault, read, start_of_line, up_to_fault_limit, write};
use crate::{Message, NESTING_LIMIT};

const NAMESPACE: &str = "http://www.llrp.org/ltk/schema/core/encoding/xml/1.0";
pub(super) const SEQUENCE_START: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
    <ps:packetSequence xmlns:ps=\"http://www.llrp.org/ltk/schema/testing/encoding/xml/0.6\">\n";
pub(super) const SEQUENCE_END: &str = "</ps:packetSequence>\n";

/// Our own root, which lets several messages stand in a row. It declares the prefixes that
/// fragments copied from a larger file tend to use undeclared.
const WRAPPER: &str = "<all xmlns:llrp='urn:a' xmlns:Impinj='urn:b' xmlns:moto='urn:c'>";

const INDENT: usize = 2;

/// Elements open at once: the wrapper, a sequence, a message, its parameters and a field.
const DEPTH_LIMIT: usize = NESTING_LIMIT + 4;

pub(super) fn parse(text: &str) -> Vec<Result<Message, Fault>> {
    if let Some(offset) = too_deep(text) {
        let problem = format!("elements are nested deeper than the limit of {NESTING_LIMIT}");
        return vec![Err(Fault { offset, problem })];
    }
    // Declarations may not stand inside the wrapper, so they become instructions of equal length.
    let wrapped = format!("{WRAPPER}{}</all>", text.replace("<?xml ", "<?was "));
    let document = match roxmltree::Document::parse(&wrapped) {
        Ok(document) => document,
        Err(error) => return vec![Err(syntax_fault(text, &error))],
    };
    let tops = document.root_element().children().filter(roxmltree::Node::is_element);
    let messages = tops.flat_map(|top| match top.tag_name().name() {
        // Some tools log each message inside a `Message` that names its two ends.
        "packetSequence" | "Message" => {
            top.children().filter(roxmltree::Node::is_element).collect()
        }
        _ => vec![top],
    });
    let read = |element| {
        let (version, id) = (attribute(element, "Version"), attribute(element, "MessageID"));
        read::message(&node(element)?, version, id)
    };
    up_to_fault_limit(messages.map(read))
}

fn syntax_fault(text: &str, error: &roxmltree::Error) -> Fault {
    let position = error.pos();
    let problem = match error {
        roxmltree::Error::UnexpectedCloseTag(open, close, _) if close == "all" => {
            format!("<{open}> is never closed")
        }
        _ => format!(
            "not well-formed XML: {}",
            error.to_string().replace(&format!(" at {position}"), "")
        ),
    };
    Fault { offset: start_of_line(text, position.row as usize), problem }
}

/// Where the nesting passes the limit. The XML parser recurses, so this is asked beforehand.
fn too_deep(text: &str) -> Option<usize> {
    let (mut depth, mut rest) = (1_usize, text);
    while let Some(start) = rest.find('<') {
        rest = &rest[start..];
        let skipped = [("<!--", "-->"), ("<![CDATA[", "]]>"), ("<?", "?>")];
        if let Some((open, close)) = skipped.iter().find(|(open, _)| rest.starts_with(open)) {
            rest = rest[open.len()..].split_once(close)?.1;
            continue;
        }
        let tag = &rest[..end_of_tag(rest)?];
        if tag.starts_with("</") {
            depth = depth.saturating_sub(1);
        } else if !tag.ends_with('/') {
            depth += 1;
        }
        if depth > DEPTH_LIMIT {
            return Some(text.len() - rest.len());
        }
        rest = &rest[tag.len()..];
    }
    None
}

/// The first `>` outside quotes.
fn end_of_tag(text: &str) -> Option<usize> {
    let mut quote = None;
    text.bytes().position(|byte| {
        match quote {
            None if matches!(byte, b'"' | b'\'') => quote = Some(byte),
            Some(open) if byte == open => quote = None,
            _ => {}
        }
        quote.is_none() && byte == b'>'
    })
}

fn node(element: roxmltree::Node<'_, '_>) -> Result<Node, Fault> {
    let (name, offset) = (element.tag_name().name(), element.range().start - WRAPPER.len());
    let members = element.children().filter(roxmltree::Node::is_element).map(node);
    let members = members.collect::<Result<Vec<_>, _>>()?;
    let texts = element.children().filter(roxmltree::Node::is_text);
    let text: String = texts.filter_map(|child| child.text()).collect();
    let content = match (members.is_empty(), attribute(element, "Count")) {
        (true, None) => Content::Leaf(Leaf::Text(text)),
        (true, Some(count)) => Content::Leaf(Leaf::Counted { count: count.into(), hex: text }),
        (false, _) if text.trim().is_empty() => Content::Members(members),
        (false, _) => {
            return Err(Fault { offset, problem: format!("{name} has text between its elements") });
        }
    };
    Ok(Node::new(name.to_owned(), offset, content))
}

fn attribute<'a>(element: roxmltree::Node<'a, '_>, name: &str) -> Option<&'a str> {
    let mut attributes = element.attributes();
    attributes.find(|found| found.name().eq_ignore_ascii_case(name)).map(|found| found.value())
}

pub(super) fn write(message: &Message) -> String {
    let Message { version, id, body } = message;
    let attributes = format!(" xmlns=\"{NAMESPACE}\" Version=\"{}\" MessageID=\"{id}\"", version.0);
    let written = |parameter: Node| {
        let mut text = String::new();
        write_element(&parameter, "", INDENT, &mut text);
        Node { content: Content::Written(text), ..parameter }
    };
    let mut out = String::new();
    write_element(&body.visit(write::Tree(written)), &attributes, 0, &mut out);
    out
}

fn write_element(node: &Node, attributes: &str, indent: usize, out: &mut String) {
    let name = &node.name;
    match &node.content {
        Content::Written(text) => return out.push_str(text),
        Content::Leaf(leaf) => {
            let _ = write!(out, "{:indent$}<{name}", "");
            if let Leaf::Counted { count, .. } = leaf {
                let _ = write!(out, " Count=\"{count}\"");
            }
            out.push('>');
            escape(&leaf.text(), out);
        }
        Content::Members(members) => {
            let _ = writeln!(out, "{:indent$}<{name}{attributes}>", "");
            members.iter().for_each(|member| write_element(member, "", indent + INDENT, out));
            let _ = write!(out, "{:indent$}", "");
        }
    }
    let _ = writeln!(out, "</{name}>");
}

fn escape(text: &str, out: &mut String) {
    for character in text.chars() {
        match character {
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '&' => out.push_str("&amp;"),
            '\t'
            | '\n'
            | '\r'
            | '\u{7F}'..='\u{9F}'
            | '\u{202A}'..='\u{202E}'
            | '\u{2066}'..='\u{2069}' => {
                let _ = write!(out, "&#{};", u32::from(character));
            }
            // XML 1.0 has no way to write these.
            '\0'..='\u{1F}' | '\u{FFFE}' | '\u{FFFF}' => out.push(char::REPLACEMENT_CHARACTER),
            _ => out.push(character),
        }
    }
}
