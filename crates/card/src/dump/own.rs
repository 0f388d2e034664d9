//! Our own JSON, for the cards that prove a key. The crate's README describes it.

use serde_json::{Map, Value, json};
use tagvouch_text::hex;

use super::{Dump, Format, Source, text};
use crate::family::native::State;
use crate::{Kind, ParseError, SaveError};

const FILE_TYPE: &str = "tagvouch card";
const VERSION: u64 = 1;

/// `None` if the file is not of one of these kinds. `header_len` is that of the family's header.
pub(crate) fn parse(
    source: &Source,
    kinds: &[Kind],
    header_len: usize,
) -> Result<Option<Dump>, ParseError> {
    let Source::Proxmark(file) = source else { return Ok(None) };
    if !file.is_one_of(&[FILE_TYPE]) {
        return Ok(None);
    }
    if file.json["Version"] != VERSION {
        return Err(ParseError::CardVersion(VERSION));
    }
    let kind = file.json["Type"].as_str().and_then(|name| name.parse().ok());
    let kind = kind.ok_or(ParseError::Expected("a \"Type\" such as ntag424"))?;
    if !kinds.contains(&kind) {
        return Ok(None);
    }
    let mut dump = file.dump(kind)?;
    dump.uid.as_ref().ok_or(ParseError::Expected("the UID in \"Card\""))?;
    dump.header = file.card("Hidden", &[header_len])?;
    if let Some(message) = file.json.get("Message") {
        let bytes = message.as_str().and_then(|digits| hex::decode(digits).ok());
        dump.message = Some(bytes.ok_or(ParseError::Expected("a \"Message\" in hex"))?);
    }
    if let Some(chip) = file.json.get("Chip") {
        let state: State = serde_json::from_value(chip.clone()).map_err(|_| State::MALFORMED)?;
        state.check()?;
        dump.chip = Some(state.into());
    }
    Ok(Some(dump))
}

pub(crate) fn encode(dump: &Dump, format: Format) -> Result<Vec<u8>, SaveError> {
    let kind = dump.kind();
    if format != Format::Proxmark {
        return Err(SaveError::NoSuchKind { kind: kind.title, fits: ".json" });
    }
    let unit = |unit: usize| (unit.to_string(), Value::from(text::show(dump.unit(unit), "??", "")));
    let mut file = json!({
        "FileType": FILE_TYPE,
        "Version": VERSION,
        "Type": kind.name(),
        "Card": { "UID": hex::encode(&dump.uid().ok_or(SaveError::NoUid)?) },
        "blocks": Map::from_iter((0..kind.units()).map(unit)),
    });
    if let Some(header) = &dump.header {
        file["Card"]["Hidden"] = hex::encode(header).into();
    }
    if let Some(message) = &dump.message {
        file["Message"] = hex::encode(message).into();
    }
    if let Some(chip) = &dump.chip {
        file["Chip"] = json!(chip);
    }
    Ok(format!("{file:#}\n").into())
}
