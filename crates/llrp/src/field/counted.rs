//! Fields that hold a run of things.

use std::marker::PhantomData;

use itertools::Itertools;
use tagvouch_text::hex;

use super::{Expected, Field};
use crate::binary::{Cursor, Problem, Writer};
use crate::bits::Bits;
use crate::text::Leaf;

/// A 16-bit count, then that many items.
pub(crate) struct List<F>(PhantomData<F>);

impl<F: Field> Field for List<F> {
    type Value = Vec<F::Value>;

    fn decode(cursor: &mut Cursor<'_>) -> Result<Self::Value, Problem> {
        (0..u16::decode(cursor)?).map(|_| F::decode(cursor)).collect()
    }

    fn encode(items: &Self::Value, writer: &mut Writer) {
        writer.count(items.len());
        items.iter().for_each(|item| F::encode(item, writer));
    }

    fn parse(leaf: &Leaf) -> Result<Self::Value, Expected> {
        let item = |word: &str| F::parse(&Leaf::Text(word.into()));
        let items: Result<_, _> = leaf.text().split_whitespace().map(item).collect();
        items.map_err(|item| Expected::List(item.into()))
    }

    fn show(items: &Self::Value) -> Option<Leaf> {
        Some(Leaf::List(items.iter().filter_map(F::show).collect()))
    }
}

/// Counted UTF-8. Bytes that are not UTF-8 become U+FFFD, since a reader's typo in an error
/// description must not hide the error.
pub(crate) struct Text;

impl Field for Text {
    type Value = String;

    fn decode(cursor: &mut Cursor<'_>) -> Result<String, Problem> {
        Ok(String::from_utf8_lossy(&Bytes::decode(cursor)?).into())
    }

    fn encode(text: &String, writer: &mut Writer) {
        writer.count(text.len());
        writer.bytes(text.as_bytes());
    }

    fn parse(leaf: &Leaf) -> Result<String, Expected> {
        Ok(leaf.text().into())
    }

    fn show(text: &String) -> Option<Leaf> {
        Some(Leaf::Text(text.clone()))
    }
}

/// Counted bytes, shown as hex.
pub(crate) struct Bytes;

impl Field for Bytes {
    type Value = Vec<u8>;

    fn decode(cursor: &mut Cursor<'_>) -> Result<Vec<u8>, Problem> {
        let count = u16::decode(cursor)?;
        Ok(cursor.bytes(count.into())?.into())
    }

    fn encode(bytes: &Vec<u8>, writer: &mut Writer) {
        writer.count(bytes.len());
        writer.bytes(bytes);
    }

    fn parse(leaf: &Leaf) -> Result<Vec<u8>, Expected> {
        Rest::parse(leaf)
    }

    fn show(bytes: &Vec<u8>) -> Option<Leaf> {
        Rest::show(bytes)
    }
}

/// The bytes up to the end, shown as hex.
pub(crate) struct Rest;

impl Field for Rest {
    type Value = Vec<u8>;

    fn decode(cursor: &mut Cursor<'_>) -> Result<Vec<u8>, Problem> {
        Ok(cursor.bytes(cursor.remaining())?.into())
    }

    fn encode(bytes: &Vec<u8>, writer: &mut Writer) {
        writer.bytes(bytes);
    }

    fn parse(leaf: &Leaf) -> Result<Vec<u8>, Expected> {
        hex::decode(&leaf.text()).map_err(Expected::Hex)
    }

    fn show(bytes: &Vec<u8>) -> Option<Leaf> {
        Some(Leaf::Text(hex::encode(bytes)))
    }
}

/// Exactly 96 bits, shown as hex.
pub(crate) struct Hex96;

impl Field for Hex96 {
    type Value = [u8; 12];

    fn decode(cursor: &mut Cursor<'_>) -> Result<[u8; 12], Problem> {
        cursor.bytes(12)?.try_into().map_err(|_| Problem::Truncated)
    }

    fn encode(bytes: &[u8; 12], writer: &mut Writer) {
        writer.bytes(bytes);
    }

    fn parse(leaf: &Leaf) -> Result<[u8; 12], Expected> {
        let bytes = Rest::parse(leaf).ok().and_then(|bytes| bytes.try_into().ok());
        bytes.ok_or(Expected::Hex96)
    }

    fn show(bytes: &[u8; 12]) -> Option<Leaf> {
        Some(Leaf::Text(hex::encode(bytes)))
    }
}

/// Counted words of tag memory, shown as groups of four hex digits.
pub(crate) struct Words;

impl Field for Words {
    type Value = Vec<u16>;

    fn decode(cursor: &mut Cursor<'_>) -> Result<Vec<u16>, Problem> {
        List::<u16>::decode(cursor)
    }

    fn encode(words: &Vec<u16>, writer: &mut Writer) {
        List::<u16>::encode(words, writer);
    }

    fn parse(leaf: &Leaf) -> Result<Vec<u16>, Expected> {
        let mut words = Vec::new();
        for group in leaf.text().split_whitespace() {
            let bytes = hex::decode(&format!("{group:0>4}")).map_err(|_| Expected::Words)?;
            let (pairs, []) = bytes.as_chunks() else { return Err(Expected::Words) };
            words.extend(pairs.iter().copied().map(u16::from_be_bytes));
        }
        Ok(words)
    }

    fn show(words: &Vec<u16>) -> Option<Leaf> {
        Some(Leaf::Text(words.iter().map(|word| format!("{word:04X}")).join(" ")))
    }
}

impl Field for Bits {
    type Value = Self;

    fn decode(cursor: &mut Cursor<'_>) -> Result<Self, Problem> {
        let len = usize::from(u16::decode(cursor)?);
        Ok(Self::new(cursor.bytes(len.div_ceil(8))?, len))
    }

    fn encode(bits: &Self, writer: &mut Writer) {
        writer.count(bits.len());
        writer.bytes(bits.as_bytes());
    }

    fn parse(leaf: &Leaf) -> Result<Self, Expected> {
        let bytes = Rest::parse(leaf)?;
        let Leaf::Counted { count, .. } = leaf else { return Ok(Self::from_bytes(&bytes)) };
        match count.trim().parse::<usize>() {
            Ok(len) if len.div_ceil(8) == bytes.len() => Ok(Self::new(&bytes, len)),
            _ => Err(Expected::Bits(count.clone())),
        }
    }

    fn show(bits: &Self) -> Option<Leaf> {
        let hex = hex::encode(bits.as_bytes());
        Some(match bits.len() % 8 {
            0 => Leaf::Text(hex),
            _ => Leaf::Counted { count: bits.len().to_string(), hex },
        })
    }
}
