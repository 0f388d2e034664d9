//! The link that a tag is to give, and the offsets at which it must fill it in.

use std::str::FromStr;

use super::Message;
use super::fields::{AES_PICC, COUNTER, LRP_PICC, MAC, UID};
use crate::RequestError;
use crate::family::ntag424::MESSAGE_ROOM;
use crate::ndef::{self, Record};
use crate::secure::{SHARED_SLOT, TAP_SLOT};

/// A URL, which may say with `{picc}` or `{uid}` and `{ctr}`, `{tamper}` and `{mac}` where a tap's
/// fields go. Otherwise they follow it as the parameters `picc_data`, `tt` and `cmac`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Link(String);

/// What makes a tag give a link.
pub(crate) struct Layout {
    /// The start of its NDEF file.
    pub(crate) file: Vec<u8>,
    /// What follows the access rights in that file's settings.
    pub(crate) mirrors: Vec<u8>,
    pub(crate) has_tamper: bool,
}

/// The fields in the order in which the settings give their offsets.
const FIELDS: [&str; 5] = ["uid", "ctr", "picc", "tamper", "mac"];
const TAMPER: usize = 3;

impl FromStr for Link {
    type Err = RequestError;

    fn from_str(text: &str) -> Result<Self, RequestError> {
        let url = text.trim();
        let is_scheme = |scheme: &str| scheme.bytes().all(|it| it.is_ascii_alphanumeric());
        let parts = url.split_once("://");
        if !parts.is_some_and(|(scheme, rest)| {
            !scheme.is_empty() && is_scheme(scheme) && !rest.is_empty()
        }) {
            return Err(RequestError::Link("it must start like https://example.com"));
        }
        if !url.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(RequestError::Link("percent-encode its spaces and other characters"));
        }
        let link = Self(url.into());
        link.layout(false, url.contains("{tamper}")).map(|_| link)
    }
}

impl Link {
    /// Whether its taps can be read only with the link as their [`Template`](super::Template).
    pub fn needs_template(&self) -> bool {
        let Ok((mut url, [uid, counter, picc, tamper, mac])) = fill(&self.0, false) else {
            return false;
        };
        tamper.into_iter().for_each(|at| url.replace_range(at..at + 2, "CC"));
        let finds_all = |Message { fields, .. }| {
            let found = [fields.uid, fields.counter, fields.picc, fields.tamper, fields.mac];
            found.map(|place| Some(place?.start)) == [uid, counter, picc, tamper, mac]
        };
        mac.is_some() && !Message::parse(&url, None).is_ok_and(finds_all)
    }

    pub(crate) fn layout(&self, is_lrp: bool, has_loop: bool) -> Result<Layout, RequestError> {
        let (url, places) = fill(&self.template(has_loop)?, is_lrp)?;
        let [uid, counter, picc, tamper, mac] = places;
        let names_the_tap = uid.is_some() == counter.is_some() && uid.is_some() != picc.is_some();
        let mac = mac.filter(|mac| names_the_tap && places.iter().flatten().all(|at| at <= mac));
        let mac = mac.ok_or(RequestError::Link(
            "it needs {picc}, or else {uid} and {ctr}, and after them {mac}",
        ))?;
        if tamper.is_some() && !has_loop {
            return Err(RequestError::Link("only a TagTamper can fill in {tamper}"));
        }
        let takes_it_for_data = |message: Message| message.fields.file.is_some();
        if !self.0.contains('{') && Message::parse(&url, None).ok().is_none_or(takes_it_for_data) {
            return Err(RequestError::Link("one of its parameters has the name of a tap's field"));
        }
        let file = ndef::type4_file(&ndef::encode(&[Record::Link(url.clone())]));
        if file.len() > MESSAGE_ROOM {
            return Err(RequestError::LinkLength(file.len() - MESSAGE_ROOM));
        }
        // Without a seal the MAC covers no text, which is the one form that every verifier takes.
        let mac_input = places[TAMPER].unwrap_or(mac);
        let offsets =
            [uid, counter, picc, tamper, Some(mac_input), Some(mac)].into_iter().flatten();
        // The URL ends the file, and its start may have become a code.
        let offsets = offsets.flat_map(|at| [(file.len() - (url.len() - at)) as u8, 0, 0]);
        let options = if tamper.is_some() { 0xC9 } else { 0xC1 };
        let meta_slot = if picc.is_some() { SHARED_SLOT } else { 0xE };
        let mirrors =
            [options, 0xFF, meta_slot << 4 | TAP_SLOT].into_iter().chain(offsets).collect();
        Ok(Layout { file, mirrors, has_tamper: tamper.is_some() })
    }

    fn template(&self, has_loop: bool) -> Result<String, RequestError> {
        let url = &self.0;
        if url.contains('{') {
            return Ok(url.clone());
        }
        if url.contains('#') {
            return Err(RequestError::Link("a phone does not send what follows a #"));
        }
        let joint = match url.split_once('?') {
            None => "?",
            Some(_) if url.ends_with(['?', '&']) => "",
            Some(_) => "&",
        };
        let tamper = if has_loop { "&tt={tamper}" } else { "" };
        Ok(format!("{url}{joint}picc_data={{picc}}{tamper}&cmac={{mac}}"))
    }
}

/// The URL with blanks for its fields, and where each of [`FIELDS`] begins.
fn fill(template: &str, is_lrp: bool) -> Result<(String, [Option<usize>; 5]), RequestError> {
    let lengths = [UID, COUNTER, if is_lrp { LRP_PICC } else { AES_PICC }, 2, MAC];
    let (mut parts, mut places) = (template.split('{'), [None; 5]);
    let mut url = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let field = part.split_once('}').and_then(|(name, literal)| {
            Some((FIELDS.iter().position(|known| *known == name)?, literal))
        });
        let (index, literal) =
            field.filter(|(index, _)| places[*index].is_none()).ok_or(RequestError::Link(
                "its fields are {picc}, {uid}, {ctr}, {tamper} and {mac}, each once",
            ))?;
        places[index] = Some(url.len());
        url += &"0".repeat(lengths[index]);
        url += literal;
    }
    Ok((url, places))
}

#[cfg(test)]
mod tests {
    use tagvouch_text::hex;

    use super::*;

    #[test]
    fn the_offsets_are_those_of_an12196() {
        let link: Link = "https://choose.url.com/ntag424?e={picc}&c={mac}".parse().unwrap();
        let layout = link.layout(false, false).unwrap();
        assert_eq!(hex::encode(&layout.mirrors[3..]), "200000430000430000");
        assert_eq!(hex::encode(&layout.file[..7]), "0051D1014D5504");
    }

    #[test]
    fn a_link_knows_whether_its_fields_can_be_found() {
        let needs =
            |rest| format!("https://example.com/{rest}").parse::<Link>().unwrap().needs_template();
        assert!(!needs("") && !needs("?e={picc}&tt={tamper}&c={mac}"));
        assert!(needs("{uid}-{ctr}/{mac}") && needs("?e={picc}&seal={tamper}&c={mac}"));
    }

    #[test]
    fn a_link_that_could_not_work_is_refused() {
        let long = format!("https://example.com/{}", "x".repeat(200));
        for (url, cause) in [
            ("example.com", "start like"),
            ("https://example.com/ä", "percent-encode"),
            ("https://example.com/#top", "follows a #"),
            ("https://example.com/?cmac=1", "name of a tap's field"),
            ("https://example.com/{mac}/{picc}", "after them"),
            ("https://example.com/{uid}/{mac}", "after them"),
            ("https://example.com/{picc}{picc}{mac}", "each once"),
            (&long, "bytes too long"),
        ] {
            let error = url.parse::<Link>().unwrap_err().to_string();
            assert!(error.contains(cause), "{url}: {error}");
        }
    }
}
