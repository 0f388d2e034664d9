//! Values that are written as they are on the command line.

use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

/// Text, read by the type's own parser.
#[derive(Clone, Copy)]
pub(super) struct Parsed<T>(pub(super) T);

/// A duration such as `"500ms"`, or a number of seconds.
#[derive(Clone, Copy)]
pub(super) struct Period(pub(super) Duration);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        String::deserialize(input)?.parse().map(Self).map_err(D::Error::custom)
    }
}

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let text = match toml::Value::deserialize(input)? {
            toml::Value::String(text) => text,
            number => number.to_string(),
        };
        tagvouch_text::duration::parse(&text).map(Self).map_err(D::Error::custom)
    }
}
