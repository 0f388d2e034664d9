//! Topics and URIs with an event's fields in them.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tagvouch_model::Verification;

/// So that a reader's name adds no level or wildcard to a topic, and no part to a URI.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

type Field = fn(&Verification) -> Cow<'_, str>;

pub(super) struct Template {
    /// Each field, and the text before it.
    fields: Vec<(String, Field)>,
    end: String,
}

impl Template {
    pub(super) fn parse(mut text: &str) -> Result<Self, String> {
        let mut fields = Vec::new();
        while let Some((before, rest)) = text.split_once('{') {
            let (field, rest): (Field, _) = match rest.split_once('}') {
                Some(("reader", rest)) => (|event| event.reader.as_ref().into(), rest),
                Some(("verdict", rest)) => (|event| event.verdict.name().into(), rest),
                Some(("epc", rest)) => (|event| event.tag.epc().to_string().into(), rest),
                _ => return Err("the fields in braces are {reader}, {verdict} and {epc}".into()),
            };
            fields.push((before.into(), field));
            text = rest;
        }
        Ok(Self { fields, end: text.into() })
    }

    /// The text between the fields.
    pub(super) fn fixed_text(&self) -> String {
        self.fields.iter().map(|(before, _)| before.as_str()).chain([self.end.as_str()]).collect()
    }

    pub(super) fn fill(&self, event: &Verification) -> String {
        let mut text = String::new();
        for (before, field) in &self.fields {
            text.push_str(before);
            text.extend(utf8_percent_encode(&field(event), ESCAPED));
        }
        text + &self.end
    }
}
