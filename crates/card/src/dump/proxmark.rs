//! What Proxmark3's JSON has for every family.

use serde_json::{Map, Value, json};
use tagvouch_text::hex;

use super::Dump;
use super::text::field;
use crate::{Kind, ParseError};

pub(crate) struct File {
    pub(super) json: Value,
    /// Each unit's number and hex.
    blocks: Vec<(usize, String)>,
}

impl File {
    pub(super) fn parse(json: Value) -> Result<Self, ParseError> {
        let blocks = json["blocks"].as_object().filter(|blocks| !blocks.is_empty());
        let blocks = blocks.ok_or(ParseError::Expected("the \"blocks\" of a Proxmark3 dump"))?;
        let block = |(number, hex): (&String, &Value)| {
            Some((number.parse::<u8>().ok()?.into(), hex.as_str().unwrap_or_default().into()))
        };
        let blocks = blocks.iter().map(block).collect::<Option<_>>();
        let blocks = blocks.ok_or(ParseError::Expected("\"blocks\" numbered from 0 to 255"))?;
        Ok(Self { json, blocks })
    }

    pub(crate) fn is_one_of(&self, file_types: &[&str]) -> bool {
        let own = self.json["FileType"].as_str().unwrap_or_default();
        file_types.iter().any(|file_type| file_type.eq_ignore_ascii_case(own))
    }

    /// How many units a card needs to hold it.
    pub(crate) fn units(&self) -> usize {
        self.blocks.iter().map(|(number, _)| number + 1).max().unwrap_or(0)
    }

    /// A field of `Card`, of one of these lengths in bytes.
    pub(crate) fn card(
        &self,
        name: &str,
        lengths: &[usize],
    ) -> Result<Option<Vec<u8>>, ParseError> {
        match &self.json["Card"][name] {
            Value::Null => Ok(None),
            hex => field(&format!("Card.{name}"), hex.as_str().unwrap_or("?"), lengths).map(Some),
        }
    }

    /// The memory and the UID.
    pub(crate) fn dump(&self, kind: Kind) -> Result<Dump, ParseError> {
        let mut dump = Dump::unknown(kind);
        self.blocks.iter().try_for_each(|(number, hex)| dump.set_hex(*number, hex))?;
        dump.uid = self.card("UID", &[4, 7, 10])?;
        Ok(dump)
    }
}

/// A file for the family to add its own fields to.
pub(crate) fn start(file_type: &str, uid: &[u8], memory: &[u8], unit_len: usize) -> Value {
    let units = memory.chunks(unit_len).enumerate();
    json!({
        "Created": "tagvouch",
        "FileType": file_type,
        "Card": { "UID": hex::encode(uid) },
        "blocks": Map::from_iter(units.map(|(n, unit)| (n.to_string(), hex::encode(unit).into()))),
    })
}
