//! From any of the text forms to an EPC: parsing, and the choice of scheme.

use super::characters::{Form, Set, ascii, unescape};
use super::classic::Classic;
use super::error::{EncodeError, FieldError};
use super::key::{EXTENSION_AI, Elements, GS1_HOST, Key, Shape};
use super::plus::{DATE_AIS, Date};
use super::table::{CLASSIC, Layout};
use crate::Epc;

/// What the text given to [`encode`] leaves open. An option that contradicts it is an error.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct EncodeOptions {
    /// The filter value; 0 by default.
    pub filter: Option<u8>,
    /// The scheme, such as `sgtin-198` or `SGTIN+`.
    pub scheme: Option<String>,
    /// The length of the company prefix, which a classic scheme needs and a Digital Link lacks.
    pub prefix_digits: Option<u8>,
}

/// Encodes a tag URI, a pure identity URN, a GS1 Digital Link or an element string such as
/// `(01)…(21)…`, padded to whole words.
///
/// Unless the options name a scheme, a URN gets the shortest classic scheme that holds it. So does
/// a Digital Link if the length of its company prefix is given; otherwise it gets a "+" scheme.
pub fn encode(text: &str, options: &EncodeOptions) -> Result<Epc, EncodeError> {
    let text = text.trim();
    let wanted = options.scheme.as_deref().map(named).transpose()?;
    if let Some(rest) = strip_prefix(text, "urn:epc:tag:") {
        from_tag_uri(rest, wanted, options)
    } else if let Some(rest) = strip_prefix(text, "urn:epc:id:") {
        let (name, body) = rest.split_once(':').ok_or(EncodeError::UnknownForm)?;
        let fits = |classic: &&Classic| strip_prefix(text, classic.urn).is_some();
        let family: Vec<_> = CLASSIC.iter().filter(fits).collect();
        let general = family.last().ok_or_else(|| unknown(name))?;
        from_urn(general, &family, body, wanted, options)
    } else if let Some(rest) = strip_prefix(text, "https://").or(strip_prefix(text, "http://")) {
        from_link(rest, wanted, options)
    } else if let Some(link) = link_of_elements(text) {
        from_link(&link, wanted, options)
    } else {
        Err(EncodeError::UnknownForm)
    }
}

/// The Digital Link, without its `https://`, for the text that is printed under a bar code.
fn link_of_elements(text: &str) -> Option<String> {
    let mut elements: Vec<(&str, String)> = Vec::new();
    for piece in text.strip_prefix('(')?.split('(') {
        match piece.split_once(')').filter(|(ai, _)| is_ai(ai)) {
            Some((ai, value)) => elements.push((ai, value.into())),
            // A serial may hold a bracket.
            None => elements.last_mut()?.1.extend(["(", piece]),
        }
    }
    let is_key = |ai| Layout::all().filter_map(Layout::key).any(|key| key.ai == ai);
    let (ai, value) = elements.remove(elements.iter().position(|(ai, _)| is_key(*ai))?);
    let escaped = |value: &str| {
        let mut out = Vec::new();
        value.trim().bytes().for_each(|byte| Form::Link.push(byte, &mut out));
        ascii(&out)
    };
    let others = elements.iter().map(|(ai, value)| format!("{ai}={}&", escaped(value)));
    Some(format!("{GS1_HOST}/{ai}/{}?{}", escaped(&value), String::from_iter(others)))
}

fn is_ai(name: &str) -> bool {
    (2..=4).contains(&name.len()) && name.parse::<u16>().is_ok()
}

fn from_tag_uri(
    rest: &str,
    wanted: Option<Layout>,
    options: &EncodeOptions,
) -> Result<Epc, EncodeError> {
    let (name, body) = rest.split_once(':').ok_or(EncodeError::UnknownForm)?;
    let Layout::Classic(classic) = named(name)? else {
        return Err(EncodeError::PlusTagUri);
    };
    agree("scheme", classic.name, wanted.map(Layout::name))?;
    let (filter, body) = match classic.filter_bits {
        0 => ("0", body),
        _ => body.split_once('.').unwrap_or((body, "")),
    };
    Set::Number.check("filter", filter, 2).map_err(invalid(classic.name))?;
    let filter = super::characters::value(filter) as u8;
    agree("filter", filter, options.filter)?;
    let options = EncodeOptions { filter: Some(filter), ..options.clone() };
    from_urn(classic, &[classic], body, None, &options)
}

/// `general` is the member of `family` that holds every identifier of its kind.
fn from_urn(
    general: &'static Classic,
    family: &[&'static Classic],
    body: &str,
    wanted: Option<Layout>,
    options: &EncodeOptions,
) -> Result<Epc, EncodeError> {
    let fields = general.split(body).map_err(invalid(general.name))?;
    let filter = options.filter.unwrap_or(0);
    if general.key.is_some() {
        agree("prefix length", fields[0].len(), options.prefix_digits.map(usize::from))?;
    }
    match (wanted, general.key) {
        (None, _) => shortest(family, filter, &fields),
        (Some(Layout::Classic(classic)), _) if classic.urn == general.urn => {
            shortest(&[classic], filter, &fields)
        }
        (Some(Layout::Plus(plus)), Some(key)) if plus.key.ai == key.ai => {
            general.encode(0, &fields).map_err(invalid(plus.name))?;
            plus.encode(filter, &key.join(&fields), None, GS1_HOST).map_err(invalid(plus.name))
        }
        (Some(other), _) => Err(other_kind(other)),
    }
}

fn from_link(
    rest: &str,
    wanted: Option<Layout>,
    options: &EncodeOptions,
) -> Result<Epc, EncodeError> {
    let link = DigitalLink::parse(rest).ok_or(EncodeError::UnknownForm)?;
    let holds_key = |layout: &Layout| layout.key().is_some_and(|key| key.ai == link.key.ai);
    let has_date = link.others.iter().any(|(ai, _)| DATE_AIS.contains(ai));
    let chosen = |layout: &Layout| match (wanted, layout) {
        (Some(wanted), _) => wanted.name() == layout.name(),
        (None, Layout::Classic(_)) => options.prefix_digits.is_some(),
        (None, Layout::Plus(plus)) => {
            !plus.has_host
                && options.prefix_digits.is_none()
                && plus.dated == (has_date && link.key.ai == "01")
        }
    };
    let Some(general) = Layout::all().filter(holds_key).filter(chosen).last() else {
        return Err(wanted.map_or(EncodeError::UnknownForm, other_kind));
    };
    let dated = matches!(general, Layout::Plus(plus) if plus.dated);
    let (elements, date) = link.elements(dated).map_err(invalid(general.name()))?;
    let filter = options.filter.unwrap_or(0);
    if let Layout::Plus(plus) = general {
        if plus.has_host && link.has_own_path {
            return Err(invalid(plus.name)(FieldError::Path));
        }
        let encoded = plus.encode(filter, &elements, date.as_ref(), link.host);
        return encoded.map_err(invalid(plus.name));
    }
    let Some(prefix_digits @ 6..=12) = options.prefix_digits else {
        return Err(invalid(general.name())(FieldError::NoPrefixLength));
    };
    let usable = |classic: &&'static Classic| {
        holds_key(&Layout::Classic(classic)) && chosen(&Layout::Classic(classic))
    };
    let family: Vec<_> = CLASSIC.iter().filter(usable).collect();
    shortest(&family, filter, &link.key.split(&elements, prefix_digits.into()))
}

/// The shortest encoding, or else the error of the last and most general scheme.
fn shortest(family: &[&Classic], filter: u8, fields: &[String]) -> Result<Epc, EncodeError> {
    let tries =
        family.iter().map(|scheme| scheme.encode(filter, fields).map_err(invalid(scheme.name)));
    let best = tries.reduce(|best, next| match (&best, &next) {
        (Ok(old), Ok(new)) if new.as_bytes().len() < old.as_bytes().len() => next,
        (Ok(_), _) => best,
        (Err(_), _) => next,
    });
    best.unwrap_or(Err(EncodeError::UnknownForm))
}

/// A Digital Link's application identifiers (AIs) and their values, still escaped.
struct DigitalLink<'a> {
    host: &'a str,
    /// Whether anything stands between the host and the key.
    has_own_path: bool,
    key: &'static Key,
    value: &'a str,
    others: Vec<(&'a str, &'a str)>,
}

impl<'a> DigitalLink<'a> {
    /// The path is read from its end, because any path may come before the key.
    fn parse(after_scheme: &'a str) -> Option<Self> {
        let uri = after_scheme.split('#').next()?;
        let (address, query) = uri.split_once('?').unwrap_or((uri, ""));
        let parameters = query.split(['&', ';']).filter_map(|pair| pair.split_once('='));
        let mut others: Vec<_> = parameters.filter(|(name, _)| is_ai(name)).collect();
        let (host, path) = address.split_once('/')?;
        let mut segments = path.trim_end_matches('/').rsplit('/');
        loop {
            let (value, ai) = (segments.next()?, segments.next().filter(|ai| is_ai(ai))?);
            match Layout::all().filter_map(Layout::key).find(|key| key.ai == ai) {
                Some(key) => {
                    let has_own_path = segments.next().is_some();
                    return Some(Self { host, has_own_path, key, value, others });
                }
                None => others.push((ai, value)),
            }
        }
    }

    fn elements(&self, dated: bool) -> Result<(Elements, Option<Date>), FieldError> {
        let mut key = unescape(self.value)?;
        let (mut serial, mut date) = (None, None);
        if self.key.ai == "01" && matches!(key.len(), 8 | 12 | 13) {
            key = format!("{key:0>14}");
        }
        if let (Shape::Digits { checked, .. }, Some(rule)) = (self.key.shape, self.key.serial)
            && rule.ai.is_none()
            && key.is_char_boundary(checked)
        {
            serial = Some(key.split_off(checked));
        }
        for &(ai, value) in &self.others {
            match DATE_AIS.iter().position(|&date_ai| date_ai == ai) {
                Some(kind) if dated && date.is_none() => date = Some(Date::parse(kind, value)?),
                _ if self.key.serial_ai() == Some(ai) && serial.is_none() => {
                    serial = Some(unescape(value)?);
                }
                _ => return Err(FieldError::ExtraAi(ai.into())),
            }
        }
        let unstated = if self.key.serial_ai() == Some(EXTENSION_AI) { "0" } else { "" };
        let elements = Elements { key, serial: serial.unwrap_or_else(|| unstated.into()) };
        self.key.check(&elements)?;
        Ok((elements, date))
    }
}

fn named(name: &str) -> Result<Layout, EncodeError> {
    let found = Layout::all().find(|layout| layout.name().eq_ignore_ascii_case(name.trim()));
    found.ok_or_else(|| unknown(name))
}

fn unknown(name: &str) -> EncodeError {
    EncodeError::UnknownScheme(name.chars().take(12).collect())
}

fn other_kind(layout: Layout) -> EncodeError {
    EncodeError::OtherKind(layout.name())
}

fn invalid(scheme: &'static str) -> impl Fn(FieldError) -> EncodeError {
    move |problem| EncodeError::Invalid { scheme, problem }
}

fn agree<T>(what: &'static str, stated: T, option: Option<T>) -> Result<(), EncodeError>
where
    T: PartialEq + std::fmt::Display,
{
    match option.filter(|option| *option != stated) {
        Some(option) => Err(EncodeError::Conflict(what, stated.to_string(), option.to_string())),
        None => Ok(()),
    }
}

fn strip_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}
