//! What phones' apps and the Chameleon Ultra's app export. These are read, and never written.

use serde_json::Value;
use tagvouch_text::hex;
use zeroize::Zeroizing;

use super::text::lines;
use crate::ParseError;

/// The memory in a listing of NFC Tools or TagInfo, as `.eml` lines, and the bytes in each.
pub(super) fn listing(text: &str) -> Result<Option<(Zeroizing<String>, usize)>, ParseError> {
    let (mut eml, mut count, mut width) = (Zeroizing::new(String::new()), 0, None);
    for (number, line) in lines(text) {
        let Some((unit, cells)) = row(line) else { continue };
        if unit != count || *width.get_or_insert(cells.len()) != cells.len() {
            return Err(ParseError::Expected("the next page or block, whole").at(number));
        }
        eml.extend(cells.into_iter().chain(["\n"]));
        count += 1;
    }
    Ok(width.map(|width| (eml, width)))
}

/// `[ 04:11:22:BF ] Addr. 00 : …` or `[00] *  04 11 22 BF …`, where `XX` is unknown.
fn row(line: &str) -> Option<(usize, Vec<&str>)> {
    let (inside, rest) = line.strip_prefix('[')?.split_once(']')?;
    let (unit, bytes) = if inside.contains(':') {
        (rest.split_whitespace().nth(1)?, inside)
    } else {
        (inside, rest)
    };
    let words = bytes.split(|it: char| it.is_whitespace() || it == ':').filter(|it| !it.is_empty());
    let cells = words.map(|word| match word {
        "XX" | "xx" | "--" | "??" => Some("??"),
        _ => (word.len() == 2 && u8::from_str_radix(word, 16).is_ok()).then_some(word),
    });
    let cells = Vec::from_iter(cells.skip_while(Option::is_none).map_while(|cell| cell));
    Some((usize::from_str_radix(unit.trim(), 16).ok()?, cells)).filter(|(_, it)| !it.is_empty())
}

/// The memory and the UID in a card of the Chameleon Ultra's app, if the JSON is one.
pub(super) fn chameleon(json: &Value) -> Option<(Zeroizing<Vec<u8>>, Vec<u8>)> {
    let units: Zeroizing<Vec<Vec<u8>>> =
        serde_json::from_value::<Vec<_>>(json["data"].clone()).ok()?.into();
    Some((units.concat().into(), hex::decode(json["uid"].as_str()?).ok()?))
}
