//! The classic schemes: one binary field for each dotted field of the URN.

use super::bits::{Reader, Writer};
use super::characters::{self, Form, POWERS, Set, push_number, push_padded, value};
use super::error::{Fault, FieldError, Problem, require};
use super::key::Key;
use crate::Epc;

/// The bits of a company prefix, by partition value. Partition 0 has 12 digits, and 6 has 6.
const PREFIX_BITS: [u32; 7] = [40, 37, 34, 30, 27, 24, 20];

pub(super) struct Classic {
    pub(super) name: &'static str,
    pub(super) header: u8,
    pub(super) filter_bits: u32,
    /// The pure identity URN up to its first field.
    pub(super) urn: &'static str,
    pub(super) key: Option<&'static Key>,
    pub(super) fields: &'static [Field],
    pub(super) reserved_bits: u32,
}

pub(super) struct Field {
    pub(super) name: &'static str,
    pub(super) coding: Coding,
    pub(super) bits: u32,
    /// The most characters.
    pub(super) max: usize,
    /// Whether `bits` and `max` include the company prefix.
    pub(super) shares_with_prefix: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Coding {
    /// A partition value, and the company prefix whose size it gives.
    Prefix,
    /// A number shown with all its leading zeros.
    Padded,
    /// A number without leading zeros.
    Number,
    /// Digits stored behind a 1, which keeps their leading zeros.
    BehindOne,
    /// ASCII, filled up with zeros.
    SevenBit,
    /// The low six bits of each character, then six zeros.
    SixBit(Set),
    /// Six characters, of which the first may be a space.
    Cage,
}

/// The room that a field has.
#[derive(Clone, Copy, Default)]
struct Size {
    bits: u32,
    max: usize,
}

impl Classic {
    /// Appends the pure identity URN, and returns the filter value.
    #[inline]
    pub(super) fn decode(&self, bits: &mut Reader, out: &mut Vec<u8>) -> Result<Option<u8>, Fault> {
        let filter = match self.filter_bits {
            0 => None,
            count => Some(bits.read(count).map_err(|problem| problem.at("filter"))? as u8),
        };
        out.extend_from_slice(self.urn.as_bytes());
        let mut prefix = Size::default();
        for field in self.fields {
            field.decode(&mut prefix, bits, out).map_err(|problem| problem.at(field.name))?;
            out.push(b'.');
        }
        out.pop();
        let padding = bits.zeros(self.reserved_bits).and_then(|()| bits.finish());
        padding.map_err(|problem| problem.at("padding"))?;
        Ok(filter)
    }

    /// The unescaped fields of a URN's last part. Only a last field can hold a dot.
    pub(super) fn split(&self, body: &str) -> Result<Vec<String>, FieldError> {
        let fields: Vec<_> = body.splitn(self.fields.len(), '.').collect();
        if fields.len() < self.fields.len() {
            return Err(FieldError::TooFew(self.fields.iter().map(|field| field.name).collect()));
        }
        fields.into_iter().map(characters::unescape).collect()
    }

    pub(super) fn encode(&self, filter: u8, texts: &[String]) -> Result<Epc, FieldError> {
        let mut bits = Writer::with_header(self.header);
        write_filter(filter, self.filter_bits, &mut bits)?;
        let mut prefix = Size::default();
        for (field, text) in self.fields.iter().zip(texts) {
            field.encode(text, &mut prefix, &mut bits)?;
        }
        bits.write(0_u8, self.reserved_bits);
        Ok(bits.finish())
    }
}

pub(super) fn write_filter(filter: u8, count: u32, bits: &mut Writer) -> Result<(), FieldError> {
    bits.write(filter, count);
    match (filter >> count, count) {
        (0, _) => Ok(()),
        (_, 0) => Err(FieldError::NoFilter),
        _ => Err(FieldError::Filter((1 << count) - 1)),
    }
}

impl Field {
    #[inline]
    fn size(&self, prefix: Size) -> Size {
        let taken = if self.shares_with_prefix { prefix } else { Size::default() };
        Size { bits: self.bits.saturating_sub(taken.bits), max: self.max - taken.max }
    }

    #[inline]
    fn decode(
        &self,
        prefix: &mut Size,
        bits: &mut Reader,
        out: &mut Vec<u8>,
    ) -> Result<(), Problem> {
        let size = self.size(*prefix);
        match self.coding {
            Coding::Prefix => {
                let partition = bits.read(3)? as usize;
                let &count = PREFIX_BITS.get(partition).ok_or(Problem::Partition)?;
                *prefix = Size { bits: count, max: 12 - partition };
                push_padded(bits.read(count)?, prefix.max, out)
            }
            Coding::Padded => push_padded(bits.read(size.bits)?, size.max, out),
            Coding::Number => push_number(bits.read(size.bits)?, size.max, out),
            Coding::BehindOne => {
                let number = bits.read(size.bits)?;
                let width = number.max(1).ilog10() as usize;
                require((1..=size.max).contains(&width), Problem::OutOfRange)?;
                push_padded(number - POWERS[width], width, out)
            }
            Coding::SevenBit => read_seven_bit(size, bits, out),
            Coding::SixBit(set) => read_six_bit(set, size.max, bits, out),
            Coding::Cage => (0..size.max).try_for_each(|index| {
                let code = bits.read(size.bits / 6)? as u8;
                match if size.bits == 36 { from_six_bit(code) } else { code } {
                    b' ' if index == 0 => Ok(()),
                    byte => Set::Cage.push(byte, index, Form::Urn, out),
                }
            }),
        }
    }

    fn encode(&self, text: &str, prefix: &mut Size, bits: &mut Writer) -> Result<(), FieldError> {
        let (name, size) = (self.name, self.size(*prefix));
        match self.coding {
            Coding::Prefix => {
                if !(6..=12).contains(&text.len()) {
                    return Err(FieldError::PrefixLength(name));
                }
                characters::check_digits(name, text, text.len())?;
                let partition = 12 - text.len();
                *prefix = Size { bits: PREFIX_BITS[partition], max: text.len() };
                bits.write(partition as u8, 3);
                bits.write(value(text), prefix.bits);
            }
            Coding::Padded => {
                characters::check_digits(name, text, size.max)?;
                bits.write(value(text), size.bits);
            }
            Coding::Number => {
                Set::Number.check(name, text, size.max)?;
                if value(text) >> size.bits != 0 {
                    return Err(FieldError::TooLarge(name, (1_u64 << size.bits) - 1));
                }
                bits.write(value(text), size.bits);
            }
            Coding::BehindOne => {
                Set::Digits.check(name, text, size.max)?;
                bits.write(value(&format!("1{text}")), size.bits);
            }
            Coding::SevenBit => {
                Set::Gs1.check(name, text, size.max)?;
                text.bytes().for_each(|byte| bits.write(byte, 7));
                bits.write(0_u8, size.bits - 7 * text.len() as u32);
            }
            Coding::SixBit(set) => {
                set.check(name, text, size.max)?;
                text.bytes().chain([0]).for_each(|byte| bits.write(byte, 6));
            }
            Coding::Cage => {
                Set::Cage.check(name, text, size.max)?;
                format!("{text:>6}").bytes().for_each(|byte| bits.write(byte, size.bits / 6));
            }
        }
        Ok(())
    }
}

fn read_seven_bit(size: Size, bits: &mut Reader, out: &mut Vec<u8>) -> Result<(), Problem> {
    let mut left = size.bits;
    for index in 0..size.max {
        left -= 7;
        match bits.read(7)? as u8 {
            0 if index == 0 => return Err(Problem::Length),
            0 => break,
            byte => Set::Gs1.push(byte, index, Form::Urn, out)?,
        }
    }
    bits.zeros(left).map_err(|problem| match problem {
        Problem::NotZero => Problem::Character,
        other => other,
    })
}

fn read_six_bit(set: Set, max: usize, bits: &mut Reader, out: &mut Vec<u8>) -> Result<(), Problem> {
    let mut first = None;
    for index in 0..=max {
        let byte = match bits.read(6)? as u8 {
            0 => return require(index >= set.min_len(first), Problem::Length),
            code => from_six_bit(code),
        };
        first.get_or_insert(byte);
        set.push(byte, index, Form::Urn, out)?;
    }
    Err(Problem::Length)
}

fn from_six_bit(code: u8) -> u8 {
    if code < 32 { code + 64 } else { code }
}
