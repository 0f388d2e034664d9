use std::fmt;
use std::path::Path;
use std::str::FromStr;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use tagvouch_model::Verdict;

use super::table::{self, CommonKeys};
use crate::sinks::common::kind::{Destination, Events, Keys, Settings};
use crate::sinks::common::url::Url;
use crate::sinks::{self, Custom};
use crate::{ConfigError, Error, Sink, writable};

const MAX_NAME_LEN: usize = 64;

/// One sink: a `[[sink]]` table, a URL with the table's other keys after a `#`, or
/// [your own](Self::custom).
///
/// ```
/// use tagvouch_delivery::SinkConfig;
///
/// let sink: SinkConfig = "csv:alarms.csv#name=alarms&verdicts=counterfeit,revoked".parse()?;
/// assert_eq!(sink.name(), "alarms");
/// # Ok::<(), tagvouch_delivery::Error>(())
/// ```
#[derive(Clone)]
pub struct SinkConfig {
    name: String,
    pub(crate) kind: &'static str,
    verdicts: Option<Vec<Verdict>>,
    pub(crate) events: Events,
    pub(crate) settings: Box<dyn Settings>,
}

impl SinkConfig {
    /// Your own sink. `name` keeps its place in the outbox from one run to the next: up to 64
    /// letters, digits, `.`, `-` and `_`. Clones of the result share the one sink.
    pub fn custom(name: impl Into<String>, sink: impl Sink) -> Self {
        let name = name.into();
        let settings = Box::new(Custom::new(&name, sink));
        Self { name, kind: "custom", verdicts: None, events: Events::Verdicts, settings }
    }

    /// Sends it these verdicts alone, as the key `verdicts` does.
    #[must_use]
    pub fn with_verdicts(self, verdicts: impl IntoIterator<Item = Verdict>) -> Self {
        Self { verdicts: Some(Vec::from_iter(verdicts)), ..self }
    }

    fn from_keys(keys: &Keys) -> Result<Self, ConfigError> {
        let CommonKeys { url, name, verdicts, events } = keys.get()?;
        let url = Url::new(url.as_deref().unwrap_or_default());
        let kind = sinks::kind_of(&url)?;
        let settings = (kind.parse)(&url, keys)?;
        table::check_placement(keys, kind)?;
        let events = events.unwrap_or_default();
        let of = if events == Events::Passes { "-passes" } else { "" };
        let derived = || format!("{}{of}-{:08x}", kind.name, crc32fast::hash(url.text.as_bytes()));
        let verdicts = verdicts.map(|all| all.iter().map(|named| named.0).collect());
        let sink = Self {
            name: name.unwrap_or_else(derived),
            kind: kind.name,
            verdicts,
            events,
            settings,
        };
        sink.check_common()?;
        Ok(sink)
    }

    /// The name under which its place in the outbox is kept. The default comes from the URL.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Makes its relative paths start from `base`.
    pub fn resolve(&mut self, base: &Path) {
        for path in self.settings.paths() {
            *path = base.join(&*path);
        }
    }

    /// Checks its settings, and reads its secrets and certificates. Touches no network, and writes
    /// nothing.
    pub fn check(&self) -> Result<(), Error> {
        self.check_common().and_then(|()| self.settings.check()).map_err(|it| self.blame(it))
    }

    fn check_common(&self) -> Result<(), ConfigError> {
        if self.verdicts.as_ref().is_some_and(Vec::is_empty) {
            let rule = "is empty; leave it out to send every verdict";
            return Err(ConfigError::BadValue { key: "verdicts", rule });
        }
        if self.verdicts.is_some() && self.takes_passes() {
            return Err(ConfigError::BadValue {
                key: "verdicts",
                rule: "is not for a sink of passes",
            });
        }
        // It names files and labels metrics.
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        if !(1..=MAX_NAME_LEN).contains(&self.name.len()) || !self.name.bytes().all(plain) {
            return Err(ConfigError::BadName);
        }
        Ok(())
    }

    /// Checks that this user could write its file or folder now, and leaves nothing behind.
    ///
    /// It is no part of [`check`](Self::check), since a sink whose disk is away must stop no other.
    pub fn check_writable(&self) -> Result<(), Error> {
        let checked = match self.settings.destination() {
            Destination::File(path) => writable::file(path).map_err(ConfigError::writing(path)),
            Destination::Folder(path) => writable::folder(path).map_err(ConfigError::writing(path)),
            Destination::Remote { .. } => Ok(()),
        };
        checked.map_err(|problem| self.blame(problem))
    }

    /// [Checks](Self::check) each, and that no two share a name or a file.
    pub fn check_all(sinks: &[Self]) -> Result<(), Error> {
        for (index, sink) in sinks.iter().enumerate() {
            sink.check()?;
            let path = sink.settings.destination().path();
            for other in &sinks[..index] {
                if sink.name.eq_ignore_ascii_case(&other.name) {
                    let rule = "two sinks have this name; give each a `name` of its own";
                    return Err(sink.blame(ConfigError::Invalid(rule)));
                }
                if path.is_some() && path == other.settings.destination().path() {
                    return Err(sink.blame(ConfigError::SharedPath(other.name.clone())));
                }
            }
        }
        Ok(())
    }

    fn blame(&self, problem: ConfigError) -> Error {
        Error::Sink { name: self.name.clone(), problem }
    }

    /// Whether it is sent portals' passes, in place of verdicts.
    pub fn takes_passes(&self) -> bool {
        self.events == Events::Passes
    }

    pub(crate) fn wants(&self, verdict: Verdict) -> bool {
        self.verdicts.as_ref().is_none_or(|all| all.contains(&verdict))
    }

    /// Stays the same when the sink is only renamed. Cursors store it.
    pub(crate) fn destination_hash(&self) -> u32 {
        let place = match self.settings.destination() {
            Destination::Remote { address, table } => format!("{address} {table}"),
            local => format!("{} ", local.path().unwrap_or_default().display()),
        };
        let of = if self.takes_passes() { " passes" } else { "" };
        crc32fast::hash(format!("{} {place}{of}", self.kind).as_bytes())
    }
}

impl PartialEq for SinkConfig {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.verdicts, self.events) == (&other.name, &other.verdicts, other.events)
            && self.settings.equals(&*other.settings)
    }
}

impl<'de> Deserialize<'de> for SinkConfig {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Self::from_keys(&from.deserialize_map(table::TableVisitor)?).map_err(D::Error::custom)
    }
}

impl FromStr for SinkConfig {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let split = text.rsplit_once('#').filter(|(_, keys)| keys.contains('='));
        let (url, pairs) = split.unwrap_or((text, ""));
        // The URL alone first: a password with a # in it would be quoted, in part, as an unknown key.
        Self::from_keys(&table::from_pairs(url, "")?)?;
        Ok(Self::from_keys(&table::from_pairs(url, pairs)?)?)
    }
}

/// Shows no URL or key: some services put a token in a webhook's path, and a secret may have been
/// pasted in place of its file.
impl fmt::Debug for SinkConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SinkConfig").field("name", &self.name).finish_non_exhaustive()
    }
}
