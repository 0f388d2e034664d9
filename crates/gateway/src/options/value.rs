//! Reads an option's value from text.

use std::ffi::{OsStr, OsString};
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

use tagvouch_gen2::EpcPrefix;
use tagvouch_link::{Fingerprint, Profile};
use tagvouch_llrp::Version;
use tagvouch_reader::{Carrier, PortLevel};

/// What sort of value an option takes, for a front end whose values have types.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A whole number.
    Whole,
    /// Any number.
    Number,
    /// Seconds, or text such as `500ms`.
    Time,
    /// A port's number, or text such as `1=low`.
    Port,
    /// A file.
    Path,
    /// Other text.
    Text,
}

/// What is wrong with an option.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// No option has that name.
    #[error("there is no such option")]
    NoSuchOption,
    /// It is no list, and was given more values than one, or none.
    #[error("it takes one value")]
    NotOneValue,
    /// The text is no value of its type.
    #[error("{0}")]
    Malformed(Box<dyn std::error::Error + Send + Sync>),
    /// It is not a whole number in this range.
    #[error("expected a whole number from {0} to {1}")]
    NotWhole(String, String),
    /// It breaks this rule.
    #[error("{0}")]
    OutOfRange(&'static str),
    /// It means nothing without this other option.
    #[error("give {0} too")]
    Needs(&'static str),
    /// The private key's file cannot be found.
    #[error(
        "cannot read the file: {0}; it takes a path, never the secret itself, and so is not shown"
    )]
    NoKeyFile(std::io::Error),
}

/// One value.
pub(super) trait Value: Sized {
    const SORT: Kind;
    fn parse(text: &OsStr) -> Result<Self, Problem>;
}

/// One value, one or none, or a list.
pub(super) trait Field: Sized {
    const KIND: Kind;
    const IS_LIST: bool = false;
    fn read(values: &[OsString]) -> Result<Self, Problem>;
}

impl<T: Value> Field for T {
    const KIND: Kind = T::SORT;

    fn read(values: &[OsString]) -> Result<Self, Problem> {
        if let [text] = values { T::parse(text) } else { Err(Problem::NotOneValue) }
    }
}

impl<T: Value> Field for Option<T> {
    const KIND: Kind = T::SORT;

    fn read(values: &[OsString]) -> Result<Self, Problem> {
        (!values.is_empty()).then(|| T::read(values)).transpose()
    }
}

impl<T: Value> Field for Vec<T> {
    const KIND: Kind = T::SORT;
    const IS_LIST: bool = true;

    fn read(values: &[OsString]) -> Result<Self, Problem> {
        values.iter().map(|text| T::parse(text)).collect()
    }
}

macro_rules! values {
    ($($($type:ty),+ => $kind:ident, $parse:expr;)+) => {$($(
        impl Value for $type {
            const SORT: Kind = Kind::$kind;

            fn parse(text: &OsStr) -> Result<Self, Problem> {
                $parse(text)
            }
        }
    )+)+};
}

values! {
    u8, u16, u32, NonZeroU16 => Whole, |text| whole(text, Self::MIN, Self::MAX);
    f64 => Number, |text| parsed(text, str::parse);
    Duration => Time, |text| parsed(text, tagvouch_text::duration::parse);
    PortLevel => Port, |text| parsed(text, str::parse);
    PathBuf => Path, |text| Ok(PathBuf::from(text));
    String, Carrier, EpcPrefix, Fingerprint, Profile, Version => Text, |text| parsed(text, str::parse);
}

fn parsed<T, E: Into<Box<dyn std::error::Error + Send + Sync>>>(
    text: &OsStr,
    parse: fn(&str) -> Result<T, E>,
) -> Result<T, Problem> {
    parse(&text.to_string_lossy()).map_err(|cause| Problem::Malformed(cause.into()))
}

fn whole<T>(text: &OsStr, least: T, most: T) -> Result<T, Problem>
where
    T: std::str::FromStr + ToString,
{
    let refused = |_| Problem::NotWhole(least.to_string(), most.to_string());
    text.to_string_lossy().parse().map_err(refused)
}
