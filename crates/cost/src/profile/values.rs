//! The values of a profile's file. Each is checked as it is read, so that an error has its line.

use std::fmt;

use serde::de::{Error, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};
use tagvouch_auth::Via;
use tagvouch_crypto::Algorithm;
use tagvouch_gen2::air::Encoding;
use tagvouch_report::Source;

use crate::curve::Curve;

/// Far above any real figure, and far below an overflow.
const LARGEST: f64 = 1e9;
/// A Gen2 Read has at most 255 words.
const LONGEST_CURVE: usize = 255;

/// Lower case, with `_` for `-` and for a space.
pub(super) fn plain(text: &str) -> String {
    text.trim().to_lowercase().replace(['-', ' '], "_")
}

/// A number from 0 to [`LARGEST`].
#[derive(Clone, Copy)]
pub(super) struct Amount(pub(super) f64);

/// One of a few words, in any letter case and with any punctuation.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Word<T>(pub(super) T);

pub(super) trait Choice: Sized {
    fn choices() -> Vec<(String, Self)>;
}

impl Choice for Source {
    fn choices() -> Vec<(String, Self)> {
        let all = [Self::Published, Self::Modelled, Self::Simulated, Self::Measured];
        all.map(|source| (source.to_string(), source)).into()
    }
}

impl Choice for Via {
    fn choices() -> Vec<(String, Self)> {
        [Self::Authenticate, Self::Mailbox].map(|carrier| (carrier.name().into(), carrier)).into()
    }
}

impl Choice for Encoding {
    fn choices() -> Vec<(String, Self)> {
        Self::ALL.map(|encoding| (plain(&format!("{encoding:?}")), encoding)).into()
    }
}

impl Choice for Algorithm {
    fn choices() -> Vec<(String, Self)> {
        Self::ALL.iter().map(|&algorithm| (algorithm.to_string(), algorithm)).collect()
    }
}

impl<'de, T: Choice> Deserialize<'de> for Word<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = String::deserialize(deserializer)?;
        let letters = |text: &str| plain(text).replace('_', "");
        let (names, values): (Vec<_>, Vec<_>) = T::choices().into_iter().unzip();
        let found = names.iter().zip(values).find(|(name, _)| letters(name) == letters(&written));
        let unknown =
            || D::Error::custom(format!("{written:?} is not one of {}", names.join(", ")));
        found.map(|(_, value)| Self(value)).ok_or_else(unknown)
    }
}

/// Reads one amount, or if `list` is set several.
struct Amounts {
    list: bool,
}

impl<'de> Visitor<'de> for Amounts {
    type Value = Vec<f64>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a number from 0 to {LARGEST:e}, without a unit")?;
        if self.list { write!(f, ", or a list of 1 to {LONGEST_CURVE} of them") } else { Ok(()) }
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Vec<f64>, E> {
        if !(0.0..=LARGEST).contains(&value) {
            return Err(E::invalid_value(Unexpected::Float(value), &self));
        }
        Ok(vec![value])
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Vec<f64>, E> {
        self.visit_f64(value as f64)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Vec<f64>, E> {
        let value = text.trim().parse().map_err(|_| E::invalid_value(Unexpected::Str(text), &self));
        self.visit_f64(value?)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Vec<f64>, A::Error> {
        if !self.list {
            return Err(A::Error::invalid_type(Unexpected::Seq, &self));
        }
        let mut values = Vec::new();
        while let Some(Amount(value)) = items.next_element()? {
            values.push(value);
        }
        match values.len() {
            1..=LONGEST_CURVE => Ok(values),
            length => Err(A::Error::invalid_length(length, &self)),
        }
    }
}

impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Amounts { list: false }).map(|values| Self(values[0]))
    }
}

impl<'de> Deserialize<'de> for Curve {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Amounts { list: true }).map(Self)
    }
}
