//! What a built-in sink declares: its URLs, its keys and its settings.

use std::any::Any;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use tagvouch_model::Verdict;

use super::url::Url;
use crate::ConfigError;
use crate::files::Unflushed;
use crate::sink::DynSink;

/// The most events that any sink is sent at once.
pub(crate) const MAX_BATCH: usize = 10_000;

pub(crate) struct Kind {
    /// For the status, and for default names.
    pub(crate) name: &'static str,
    pub(crate) schemes: &'static [&'static str],
    /// Its URL, as an error suggests it.
    pub(crate) form: &'static str,
    /// The keys that it takes, beside `url`, `name`, `verdicts` and `events`.
    pub(crate) keys: &'static [KeyGroup],
    pub(crate) parse: fn(&Url<'_>, &Keys) -> Parsed,
}

pub(crate) type SinkBox = Box<dyn DynSink>;
pub(crate) type Parsed = Result<Box<dyn Settings>, ConfigError>;

/// One sink's configuration. A reload restarts the sink unless the new one is equal.
pub(crate) trait Settings: CloneAndCompare + Send + Sync {
    fn destination(&self) -> Destination<'_>;

    /// Every path in it, so that relative ones can be resolved.
    fn paths(&mut self) -> Vec<&mut PathBuf>;

    /// Checks the values, and reads any secrets and certificates, without the network.
    fn check(&self) -> Result<(), ConfigError>;

    /// The sink, not yet connected. Only one that leaves its flushes for later needs `unflushed`.
    fn sink(&self, unflushed: &Unflushed) -> SinkBox;
}

/// Where a sink's events go, whatever the sink is called.
pub(crate) enum Destination<'a> {
    File(&'a Path),
    Folder(&'a Path),
    Remote { address: String, table: &'a str },
}

impl Destination<'_> {
    /// The absolute path, if it is on this machine.
    pub(crate) fn path(&self) -> Option<PathBuf> {
        let (Self::File(path) | Self::Folder(path)) = self else { return None };
        Some(std::path::absolute(path).unwrap_or_else(|_| path.into()))
    }
}

/// Gives `Box<dyn Settings>` what the settings' own type derives.
pub(crate) trait CloneAndCompare: Any {
    fn clone_boxed(&self) -> Box<dyn Settings>;
    fn equals(&self, other: &dyn Any) -> bool;
}

impl<T: Settings + Clone + PartialEq> CloneAndCompare for T {
    fn clone_boxed(&self) -> Box<dyn Settings> {
        Box::new(self.clone())
    }

    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }
}

impl Clone for Box<dyn Settings> {
    fn clone(&self) -> Self {
        (**self).clone_boxed()
    }
}

/// A sink's keys as they were written.
pub(crate) struct Keys(pub(crate) toml::Table);

impl Keys {
    /// Those that are fields of `T`.
    pub(crate) fn get<T: DeserializeOwned>(&self) -> Result<T, ConfigError> {
        Ok(self.0.clone().try_into()?)
    }

    pub(crate) fn events(&self) -> Result<Events, ConfigError> {
        Ok(self
            .0
            .get("events")
            .cloned()
            .map(toml::Value::try_into)
            .transpose()?
            .unwrap_or_default())
    }
}

/// The keys that are the fields of one struct. Each field must be optional.
pub(crate) struct KeyGroup {
    pub(crate) names: fn() -> &'static [&'static str],
    pub(crate) check: fn(&Keys) -> Result<(), ConfigError>,
}

impl KeyGroup {
    pub(crate) const fn of<T: DeserializeOwned>() -> Self {
        Self {
            names: serde_aux::serde_introspection::serde_introspect::<T>,
            check: |keys| keys.get::<T>().map(drop),
        }
    }
}

/// What a sink is sent. One kind only, since a table or a topic has one shape.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Events {
    #[default]
    Verdicts,
    Passes,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct VerdictName(pub(crate) Verdict);

/// A duration of more than zero.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Period(pub(crate) Duration);

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct BatchSize(pub(crate) usize);

impl<'de> Deserialize<'de> for VerdictName {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?.parse().map(Self).map_err(D::Error::custom)
    }
}

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = String::deserialize(from)?;
        match tagvouch_text::duration::parse(&text).map_err(D::Error::custom)? {
            Duration::ZERO => Err(D::Error::custom("the duration must be more than zero")),
            period => Ok(Self(period)),
        }
    }
}

impl<'de> Deserialize<'de> for BatchSize {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        match NonZeroUsize::deserialize(from)?.get() {
            size @ ..=MAX_BATCH => Ok(Self(size)),
            _ => Err(D::Error::custom(format!("`batch` is past the limit of {MAX_BATCH}"))),
        }
    }
}
