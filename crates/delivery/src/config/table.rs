//! Reading a sink's keys, from a `[[sink]]` table or from what follows a URL's `#`.
//!
//! `url` may come last, so each key is first checked against every kind of sink, as it is read. An
//! error then has the key's own line.

use std::fmt;
use std::sync::LazyLock;

use itertools::Itertools;
use percent_encoding::percent_decode_str;
use serde::de::{DeserializeSeed, Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use toml::{Table, Value};

use crate::ConfigError;
use crate::sinks::KINDS;
use crate::sinks::common::kind::{Events, KeyGroup, Keys, Kind, VerdictName};

const MAX_KEY_LEN: usize = 16;
const MALFORMED: ConfigError = ConfigError::Invalid("after the # come KEY=VALUE, joined by &");

/// The keys that every sink takes.
#[derive(Deserialize)]
pub(super) struct CommonKeys {
    pub(super) url: Option<String>,
    pub(super) name: Option<String>,
    pub(super) verdicts: Option<Vec<VerdictName>>,
    pub(super) events: Option<Events>,
}

const COMMON: &KeyGroup = &KeyGroup::of::<CommonKeys>();

fn all_groups() -> impl Iterator<Item = &'static KeyGroup> {
    [COMMON].into_iter().chain(KINDS.iter().flat_map(|kind| kind.keys))
}

/// A key that some kind of sink takes. As a seed, it reads and checks its value.
#[derive(Clone, Copy)]
struct KnownKey(&'static str);

impl KnownKey {
    fn find<E: Error>(name: &str) -> Result<Self, E> {
        static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| {
            all_groups().flat_map(|group| (group.names)()).copied().unique().collect()
        });
        let known = NAMES.iter().find(|known| **known == name);
        known.map(|known| Self(known)).ok_or_else(|| E::unknown_field(name, &NAMES))
    }

    /// Passes if any kind of sink takes this value for the key.
    fn check(self, value: &Value) -> Result<(), ConfigError> {
        let alone = Keys(Table::from_iter([(self.0.into(), value.clone())]));
        let groups = all_groups().filter(|group| (group.names)().contains(&self.0));
        groups.map(|group| (group.check)(&alone)).reduce(Result::or).unwrap_or(Ok(()))
    }

    /// After a `#` every value is text, which stands for a number or a list where the key takes one.
    fn value_of(self, text: &str) -> Value {
        let list = Value::from(Vec::from_iter(text.split(',')));
        let readings = [Some(text.into()), text.parse().ok().map(Value::Integer), Some(list)];
        let has_its_type = |value: &Value| {
            !self.check(value).is_err_and(|error| error.to_string().starts_with("invalid type"))
        };
        readings.into_iter().flatten().find(has_its_type).unwrap_or_else(|| text.into())
    }
}

impl<'de> Deserialize<'de> for KnownKey {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Self::find(&String::deserialize(from)?)
    }
}

impl<'de> DeserializeSeed<'de> for KnownKey {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Value, D::Error> {
        let value = Value::deserialize(from)?;
        self.check(&value).map(|()| value).map_err(D::Error::custom)
    }
}

pub(super) struct TableVisitor;

impl<'de> Visitor<'de> for TableVisitor {
    type Value = Keys;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a table")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Keys, A::Error> {
        let mut table = Table::new();
        while let Some(key) = map.next_key::<KnownKey>()? {
            table.insert(key.0.into(), map.next_value_seed(key)?);
        }
        if table.contains_key("url") { Ok(Keys(table)) } else { Err(Error::missing_field("url")) }
    }
}

/// Reads `KEY=VALUE` pairs that are joined by `&`.
pub(super) fn from_pairs(url: &str, pairs: &str) -> Result<Keys, ConfigError> {
    let mut table = Table::from_iter([("url".into(), url.into())]);
    for pair in pairs.split_terminator('&') {
        let pair = pair.split_once('=').filter(|(name, _)| may_be_key(name));
        let (name, text) = pair.ok_or(MALFORMED)?;
        let text = percent_decode_str(text).decode_utf8().or(Err(MALFORMED))?;
        let key = KnownKey::find::<toml::de::Error>(name)?;
        if table.insert(name.into(), key.value_of(&text)).is_some() {
            return Err(ConfigError::RepeatedKey(key.0));
        }
    }
    Ok(Keys(table))
}

/// Anything else is not quoted as an unknown key, since a secret in base64 ends in `=` too.
fn may_be_key(text: &str) -> bool {
    text.len() <= MAX_KEY_LEN
        && text.bytes().all(|it| it.is_ascii_lowercase() || b"_-".contains(&it))
}

/// Fails if a key is set that this kind of sink has no use for.
pub(super) fn check_placement(keys: &Keys, kind: &Kind) -> Result<(), ConfigError> {
    let own: Vec<_> = kind.keys.iter().chain([COMMON]).flat_map(|it| (it.names)()).collect();
    match keys.0.keys().find(|key| !own.contains(&&key.as_str())) {
        Some(key) => Err(ConfigError::MisplacedKey { key: key.clone(), kind: kind.name }),
        None => Ok(()),
    }
}
