//! Topics and URIs with an event's fields in them.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::ConfigError;

/// So that a reader's name adds no level or wildcard to a topic, and no part to a URI.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

const FIELDS: [&str; 3] = ["reader", "verdict", "epc"];
const BAD_FIELD: ConfigError =
    ConfigError::Invalid("the fields in braces are {reader}, {verdict} and {epc}");

pub(crate) struct Template {
    /// Each field's index in [`FIELDS`], and the text before it.
    fields: Vec<(String, usize)>,
    end: String,
}

impl Template {
    pub(crate) fn parse(mut text: &str) -> Result<Self, ConfigError> {
        let mut fields = Vec::new();
        while let Some((before, rest)) = text.split_once('{') {
            let (name, rest) = rest.split_once('}').ok_or(BAD_FIELD)?;
            let field = FIELDS.iter().position(|known| *known == name);
            fields.push((before.into(), field.ok_or(BAD_FIELD)?));
            text = rest;
        }
        Ok(Self { fields, end: text.into() })
    }

    pub(crate) fn fill(&self, reader: &str, verdict: &str, epc: &str) -> String {
        let mut text = String::new();
        for (before, field) in &self.fields {
            text.push_str(before);
            text.extend(utf8_percent_encode([reader, verdict, epc][*field], ESCAPED));
        }
        text + &self.end
    }
}
