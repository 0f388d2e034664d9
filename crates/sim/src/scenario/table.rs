//! Takes typed values out of a TOML table, with errors that name the key and its place.
//!
//! serde would quote a mistyped secret in its message, and could not ignore letter case.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::time::Duration;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// What is wrong, and at which byte of the text.
pub(super) struct Problem {
    pub(super) offset: usize,
    pub(super) text: String,
}

/// The keys of one table, all of them known.
pub(super) struct Table<'a> {
    offset: usize,
    entries: Vec<(&'static str, &'a Spanned<DeValue<'a>>)>,
}

type Found<T> = Result<Option<T>, Problem>;

/// Lower case, with `_` for `-` and for a space.
fn plain(text: &str) -> String {
    text.trim().to_ascii_lowercase().replace(['-', ' '], "_")
}

impl<'a> Table<'a> {
    pub(super) fn new(
        table: &'a DeTable<'a>,
        offset: usize,
        keys: &[&'static str],
    ) -> Result<Self, Problem> {
        let mut checked = Self { offset, entries: Vec::new() };
        for (written, value) in table {
            let fail = |text| Problem { offset: written.span().start, text };
            let name = plain(written.get_ref());
            let Some(&key) = keys.iter().find(|&&key| key == name) else {
                return Err(fail(format!("unknown key `{name}`; use {}", keys.join(", "))));
            };
            if checked.find(key).is_some() {
                return Err(fail(format!("`{key}` is spelled in two ways; keep one")));
            }
            checked.entries.push((key, value));
        }
        Ok(checked)
    }

    fn find(&self, key: &str) -> Option<&'a Spanned<DeValue<'a>>> {
        self.entries.iter().find(|(name, _)| *name == key).map(|(_, value)| *value)
    }

    /// A problem at `key`, or at the table's header if the key is absent.
    pub(super) fn problem(&self, key: &str, text: impl Display) -> Problem {
        let offset = self.find(key).map_or(self.offset, |value| value.span().start);
        Problem { offset, text: format!("`{key}` {text}") }
    }

    pub(super) fn missing(&self, key: &str) -> Problem {
        self.problem(key, "is missing from this entry")
    }

    fn get<T>(
        &self,
        key: &str,
        expected: impl Display,
        convert: impl FnOnce(&'a DeValue<'a>) -> Option<T>,
    ) -> Found<T> {
        let Some(value) = self.find(key) else { return Ok(None) };
        let converted = convert(value.get_ref());
        converted.map(Some).ok_or_else(|| self.problem(key, format_args!("must be {expected}")))
    }

    pub(super) fn text(&self, key: &str) -> Found<&'a str> {
        self.get(key, "text in quotes", DeValue::as_str)
    }

    pub(super) fn flag(&self, key: &str) -> Found<bool> {
        self.choice(key, &[("true", true), ("false", false), ("yes", true), ("no", false)])
    }

    pub(super) fn whole<T>(&self, key: &str, range: RangeInclusive<T>) -> Found<T>
    where
        T: TryFrom<u64> + PartialOrd + Display,
    {
        let expected = format_args!("a whole number from {} to {}", range.start(), range.end());
        self.get(key, expected, |value| whole(value).filter(|number| range.contains(number)))
    }

    pub(super) fn number(&self, key: &str, range: RangeInclusive<f64>) -> Found<f64> {
        let expected = format_args!("a number from {} to {}", range.start(), range.end());
        self.get(key, expected, |value| {
            decimal(value)?.parse().ok().filter(|number| range.contains(number))
        })
    }

    /// Port numbers from 1 to `last`: a list, or just one.
    pub(super) fn ports(&self, key: &str, last: u16) -> Found<Vec<u16>> {
        let port = |value| whole(value).filter(|port| (1..=last).contains(port));
        self.get(key, format_args!("a list of ports from 1 to {last}"), |value| match value {
            DeValue::Array(items) => items.iter().map(|item| port(item.get_ref())).collect(),
            _ => Some(vec![port(value)?]),
        })
    }

    pub(super) fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Found<T> {
        if self.find(key).is_none() {
            return Ok(None);
        }
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        self.get(key, format_args!("one of {}", names.join(", ")), |value| {
            let spellings = match value.as_bool() {
                Some(true) => vec!["true".to_owned(), "yes".to_owned()],
                Some(false) => vec!["false".to_owned(), "no".to_owned()],
                None => vec![plain(value.as_str()?)],
            };
            let (_, chosen) = choices.iter().find(|(name, _)| spellings.contains(&plain(name)))?;
            Some(*chosen)
        })
    }

    /// Text that `parse` accepts.
    pub(super) fn parsed<T, E: Display>(
        &self,
        key: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Found<T> {
        let parsed = self.text(key)?.map(parse).transpose();
        parsed.map_err(|error| self.problem(key, format_args!("is wrong: {error}")))
    }

    /// Hex of exactly `len` bytes. The error does not quote it.
    pub(super) fn secret(&self, key: &str, len: usize) -> Found<Vec<u8>> {
        self.get(key, format_args!("{} hex digits in quotes", 2 * len), |value| {
            tagvouch_text::hex::decode(value.as_str()?).ok().filter(|bytes| bytes.len() == len)
        })
    }

    pub(super) fn duration(&self, key: &str) -> Found<Duration> {
        let expected = "a time of at most 10 years, like \"500ms\", \"5s\" or \"2m\"";
        self.get(key, expected, |value| {
            let text = value.as_str().or(decimal(value))?;
            tagvouch_text::duration::parse(&text.to_ascii_lowercase()).ok()
        })
    }

    /// A duration long enough to be repeated without keeping the reader busy.
    pub(super) fn period(&self, key: &str) -> Found<Duration> {
        match self.duration(key)? {
            Some(period) if period < Duration::from_millis(1) => {
                Err(self.problem(key, "must be at least 1ms"))
            }
            period => Ok(period),
        }
    }

    pub(super) fn table(&self, key: &str, keys: &[&'static str]) -> Found<Self> {
        let table = self.get(key, "a table", DeValue::as_table)?.zip(self.find(key));
        table.map(|(table, value)| Self::new(table, value.span().start, keys)).transpose()
    }

    pub(super) fn tables(&self, key: &str, keys: &[&'static str]) -> Result<Vec<Self>, Problem> {
        let tables = self.get(key, format_args!("written as [[{key}]]"), |value| {
            let items = value.as_array()?.iter();
            items.map(|item| Some((item.get_ref().as_table()?, item.span().start))).collect()
        })?;
        let tables: Vec<_> = tables.unwrap_or_default();
        tables.into_iter().map(|(table, offset)| Self::new(table, offset, keys)).collect()
    }
}

fn whole<T: TryFrom<u64>>(value: &DeValue<'_>) -> Option<T> {
    let integer = value.as_integer()?;
    u64::from_str_radix(integer.as_str(), integer.radix()).ok()?.try_into().ok()
}

fn decimal<'a>(value: &'a DeValue<'_>) -> Option<&'a str> {
    match value {
        DeValue::Integer(integer) if integer.radix() == 10 => Some(integer.as_str()),
        DeValue::Float(float) => Some(float.as_str()),
        _ => None,
    }
}
