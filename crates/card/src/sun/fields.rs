//! Finds in a URL what a tag has mirrored into it: by the usual names and lengths, or by a template.

use std::ops::Range;
use std::str::FromStr;

use regex_lite::Regex;

use crate::UrlError;

/// A stretch of the URL.
pub(super) type Place = Range<usize>;

/// Lengths in hex digits.
pub(super) const UID: usize = 14;
pub(super) const COUNTER: usize = 6;
pub(super) const MAC: usize = 16;
pub(super) const AES_PICC: usize = 32;
pub(super) const LRP_PICC: usize = 48;
pub(super) const BLOCK: usize = 32;

#[derive(Debug, Clone, Default)]
pub(super) struct Fields {
    pub(super) picc: Option<Place>,
    pub(super) uid: Option<Place>,
    pub(super) counter: Option<Place>,
    /// Whether only its length spoke for the counter, which may be any other number.
    pub(super) is_counter_guessed: bool,
    pub(super) file: Option<Place>,
    pub(super) tamper: Option<Place>,
    pub(super) mac: Option<Place>,
}

/// Any part of a URL, with `{uid}`, `{ctr}`, `{picc}`, `{enc}`, `{tamper}` and `{mac}` in it.
#[derive(Debug, Clone)]
pub struct Template(Regex);

impl FromStr for Template {
    type Err = UrlError;

    fn from_str(text: &str) -> Result<Self, UrlError> {
        let mut parts = text.trim().split('{');
        let mut pattern = regex_lite::escape(parts.next().unwrap_or_default());
        for part in parts {
            let (name, literal) = part.split_once('}').ok_or(UrlError::BadTemplate)?;
            let digits = |count: usize| format!("[[:xdigit:]]{{{count}}}");
            let shape = match name {
                "uid" => digits(UID),
                "ctr" => digits(COUNTER),
                "picc" => format!("{}|{}", digits(LRP_PICC), digits(AES_PICC)),
                "enc" => format!("(?:{})+", digits(BLOCK)),
                "tamper" => "[COI]{2}".into(),
                "mac" => digits(MAC),
                _ => return Err(UrlError::BadTemplate),
            };
            pattern += &format!("(?<{name}>{shape}){}", regex_lite::escape(literal));
        }
        let has = |name| text.contains(name);
        let is_whole = has("{mac}") && has("{uid}") != has("{picc}");
        let regex = Regex::new(&format!("{pattern}(?:$|[^[:xdigit:]])")).ok();
        regex.filter(|_| is_whole).map(Self).ok_or(UrlError::BadTemplate)
    }
}

impl PartialEq for Template {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

impl Template {
    pub(super) fn fields(&self, url: &str) -> Result<Fields, UrlError> {
        let found = self.0.captures(url).ok_or(UrlError::NotTheTemplate)?;
        let [picc, uid, counter, file, tamper, mac] =
            ["picc", "uid", "ctr", "enc", "tamper", "mac"]
                .map(|name| Some(found.name(name)?.range()));
        Ok(Fields { picc, uid, counter, is_counter_guessed: false, file, tamper, mac })
    }
}

/// The values of a URL's parameters that have no role yet.
struct Values<'a> {
    url: &'a str,
    /// The parts of a value that is joined by `x` have no name.
    unclaimed: Vec<(&'a str, Place)>,
}

impl Fields {
    pub(super) fn find(url: &str) -> Result<Self, UrlError> {
        let mut values = Values::of(url);
        let c_is_counter =
            values.unclaimed.iter().any(|(name, it)| *name == "c" && it.len() == COUNTER);
        let (counters, macs): (&[_], &[_]) = if c_is_counter {
            (&["ctr", "c"], &["cmac", "mac", "m"])
        } else {
            (&["ctr"], &["cmac", "mac", "c", "m"])
        };
        let mut fields = Self {
            picc: values.named(&["picc_data", "picc", "e", "p"])?,
            file: values.named(&["enc"])?,
            tamper: values
                .only(|name, text| ["", "tt", "tamper"].contains(&name) && is_tamper(text)),
            mac: values.named(macs)?,
            ..Self::default()
        };
        if fields.picc.is_none() {
            fields.uid = values.named(&["uid"])?;
            fields.counter = values.named(counters)?;
        }
        fields.mac = fields.mac.or_else(|| values.of_length(&[MAC]));
        if fields.picc.is_none() && fields.uid.is_none() {
            fields.uid = values.of_length(&[UID]);
        }
        if fields.uid.is_none() {
            fields.picc = fields.picc.or_else(|| values.of_length(&[AES_PICC, LRP_PICC]));
        } else if fields.counter.is_none() {
            fields.counter = values.of_length(&[COUNTER]);
            fields.is_counter_guessed = fields.counter.is_some();
            // To judge it without its counter would condemn a real tap.
            if values
                .unclaimed
                .iter()
                .any(|(_, it)| it.len() == COUNTER && is_hex(&url[it.clone()]))
            {
                return Err(UrlError::WhichCounter);
            }
        }
        fields.split_bulk();
        Ok(fields)
    }

    /// The PICC data, any file data and the MAC may be run together.
    fn split_bulk(&mut self) {
        let is_bulk = |all: &mut Place| self.mac.is_none() && all.len() >= AES_PICC + MAC;
        let Some(all) = self.picc.take_if(is_bulk) else { return };
        let is_aes = (all.len() - MAC).is_multiple_of(BLOCK);
        let (file, mac) = (all.start + if is_aes { AES_PICC } else { LRP_PICC }, all.end - MAC);
        self.picc = Some(all.start..file.min(mac));
        self.file = self.file.take().or((file < mac).then_some(file..mac));
        self.mac = Some(mac..all.end);
    }
}

impl<'a> Values<'a> {
    fn of(url: &'a str) -> Self {
        let (mut unclaimed, mut next) = (Vec::new(), 0);
        for parameter in url.split(['?', '&', '#']) {
            let end = next + parameter.len();
            let (name, value) = parameter.split_once('=').unwrap_or(("", parameter));
            let mut start = end - value.len();
            if value.contains('x') && value.split('x').all(|part| is_hex(part) || is_tamper(part)) {
                for part in value.split('x') {
                    unclaimed.push(("", start..start + part.len()));
                    start += part.len() + 1;
                }
            } else {
                unclaimed.push((name, start..end));
            }
            next = end + 1;
        }
        Self { url, unclaimed }
    }

    /// The parameter with the first of these names that the URL has.
    fn named(&mut self, names: &[&'static str]) -> Result<Option<Place>, UrlError> {
        for name in names {
            let has_name = |(own, _): &mut (&str, Place)| own.eq_ignore_ascii_case(name);
            match &Vec::from_iter(self.unclaimed.extract_if(.., has_name))[..] {
                [] => {}
                [(_, place)] if is_hex(&self.url[place.clone()]) => return Ok(Some(place.clone())),
                [_] => return Err(UrlError::NotHex(name)),
                _ => return Err(UrlError::Repeated(name)),
            }
        }
        Ok(None)
    }

    fn of_length(&mut self, digits: &[usize]) -> Option<Place> {
        self.only(|_, text| digits.contains(&text.len()) && is_hex(text))
    }

    /// The value that fits, unless several do.
    fn only(&mut self, fits: impl Fn(&str, &str) -> bool) -> Option<Place> {
        let is_it = |(name, place): &(&str, Place)| fits(name, &self.url[place.clone()]);
        let first = self.unclaimed.iter().position(is_it)?;
        (self.unclaimed.iter().rposition(is_it) == Some(first))
            .then(|| self.unclaimed.remove(first).1)
    }
}

fn is_hex(text: &str) -> bool {
    text.len().is_multiple_of(2) && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

fn is_tamper(text: &str) -> bool {
    super::Tamper::of(text.as_bytes()).is_some()
}
