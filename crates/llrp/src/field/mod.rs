//! The kinds of field, each with its binary and its text form side by side.

mod counted;
mod enumeration;
mod time;

pub(crate) use counted::{Bytes, Hex96, List, Rest, Text, Words};
pub(crate) use enumeration::{Enumeration, Named, enumeration, name_of};
pub(crate) use time::Utc;

use std::marker::PhantomData;

use tagvouch_text::hex::HexError;

use crate::binary::{Cursor, Problem, Writer};
use crate::text::Leaf;

/// What a field's text should have been.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Expected {
    #[error("a whole number from {0} to {1}")]
    Number(i64, u64),
    #[error("true, false, 1 or 0")]
    Flag,
    #[error("one of {}", .0.join(", "))]
    Name(Vec<&'static str>),
    #[error("a time such as 2026-01-31T09:30:00.000000Z")]
    Time,
    #[error("a list, separated by spaces, where each is {0}")]
    List(Box<Self>),
    #[error("hex bytes ({0})")]
    Hex(HexError),
    #[error("24 hex digits")]
    Hex96,
    #[error("words of four hex digits")]
    Words,
    #[error("as many bytes as its Count of {0:?} bits needs")]
    Bits(String),
}

/// A kind of field.
pub(crate) trait Field {
    type Value;

    fn decode(cursor: &mut Cursor<'_>) -> Result<Self::Value, Problem>;
    fn encode(value: &Self::Value, writer: &mut Writer);
    fn parse(leaf: &Leaf) -> Result<Self::Value, Expected>;
    /// `None` leaves the field out of the text.
    fn show(value: &Self::Value) -> Option<Leaf>;

    /// The value of a field that the text leaves out, if it may.
    fn when_absent() -> Option<Self::Value> {
        None
    }
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Field for $integer {
            type Value = Self;

            fn decode(cursor: &mut Cursor<'_>) -> Result<Self, Problem> {
                Ok(cursor.bits(Self::BITS)? as Self)
            }

            fn encode(value: &Self, writer: &mut Writer) {
                writer.bytes(&value.to_be_bytes());
            }

            fn parse(leaf: &Leaf) -> Result<Self, Expected> {
                let expected = |_| Expected::Number(Self::MIN as i64, Self::MAX as u64);
                leaf.text().trim().parse().map_err(expected)
            }

            fn show(value: &Self) -> Option<Leaf> {
                Some(Leaf::Literal(value.to_string()))
            }
        }
    )*};
}

integers!(u8, u16, u32, u64, i8, i16);

/// One bit.
pub(crate) struct Flag;

impl Field for Flag {
    type Value = bool;

    fn decode(cursor: &mut Cursor<'_>) -> Result<bool, Problem> {
        Ok(cursor.bits(1)? == 1)
    }

    fn encode(value: &bool, writer: &mut Writer) {
        writer.bits(u64::from(*value), 1);
    }

    fn parse(leaf: &Leaf) -> Result<bool, Expected> {
        match leaf.text().trim().to_ascii_lowercase().as_str() {
            "true" | "1" => Ok(true),
            "false" | "0" => Ok(false),
            _ => Err(Expected::Flag),
        }
    }

    fn show(value: &bool) -> Option<Leaf> {
        Some(Leaf::Literal(value.to_string()))
    }
}

/// A number of fewer than eight bits.
pub(crate) struct Narrow<const BITS: u32>;

impl<const BITS: u32> Field for Narrow<BITS> {
    type Value = u8;

    fn decode(cursor: &mut Cursor<'_>) -> Result<u8, Problem> {
        Ok(cursor.bits(BITS)? as u8)
    }

    fn encode(value: &u8, writer: &mut Writer) {
        writer.bits(u64::from(*value), BITS);
    }

    fn parse(leaf: &Leaf) -> Result<u8, Expected> {
        let value = u8::parse(leaf).ok().filter(|value| value >> BITS == 0);
        value.ok_or(Expected::Number(0, (1 << BITS) - 1))
    }

    fn show(value: &u8) -> Option<Leaf> {
        u8::show(value)
    }
}

/// A word at the end of a parameter that older versions of LLRP end without.
pub(crate) struct Trailing;

impl Field for Trailing {
    type Value = Option<u16>;

    fn decode(cursor: &mut Cursor<'_>) -> Result<Option<u16>, Problem> {
        (cursor.remaining() == 2).then(|| u16::decode(cursor)).transpose()
    }

    fn encode(value: &Option<u16>, writer: &mut Writer) {
        value.iter().for_each(|word| u16::encode(word, writer));
    }

    fn parse(leaf: &Leaf) -> Result<Option<u16>, Expected> {
        u16::parse(leaf).map(Some)
    }

    fn show(value: &Option<u16>) -> Option<Leaf> {
        value.as_ref().and_then(u16::show)
    }
}

/// A field that a later version carved out of reserved bits. The text has it only where it is set,
/// so that 1.0.1 messages stay valid for 1.0.1 tools.
pub(crate) struct Later<F>(PhantomData<F>);

impl<F: Field<Value: Default + PartialEq>> Field for Later<F> {
    type Value = F::Value;

    fn decode(cursor: &mut Cursor<'_>) -> Result<F::Value, Problem> {
        F::decode(cursor)
    }

    fn encode(value: &F::Value, writer: &mut Writer) {
        F::encode(value, writer);
    }

    fn parse(leaf: &Leaf) -> Result<F::Value, Expected> {
        F::parse(leaf)
    }

    fn show(value: &F::Value) -> Option<Leaf> {
        F::show(value).filter(|_| *value != F::Value::default())
    }

    fn when_absent() -> Option<F::Value> {
        Some(F::Value::default())
    }
}
