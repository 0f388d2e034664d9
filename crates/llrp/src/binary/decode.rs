use super::{Cursor, DecodeError, Problem, split_parameter};
use crate::NESTING_LIMIT;
use crate::field::Field;
use crate::frame::HEADER_LEN;
use crate::generated::Body;
use crate::layout::{CUSTOM, Child, Layout, Member, Source, Wire};
use crate::raw::{Extra, RawMessage, RawParameter};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Strictness {
    Lenient,
    Strict,
}

pub(crate) fn decode_body(
    type_number: u16,
    value: &[u8],
    strictness: Strictness,
) -> Result<Body, DecodeError> {
    let message = Found { type_number, value, offset: HEADER_LEN, depth: 0, strictness };
    let unknown = || Ok(Body::Unknown(RawMessage { type_number, data: value.into() }));
    Body::read_if(&message).unwrap_or_else(unknown)
}

/// Reads an extension from the bytes after its vendor and subtype.
pub(crate) fn decode_members<T: Layout>(value: &[u8]) -> Result<T, DecodeError> {
    let strictness = Strictness::Lenient;
    Found { type_number: CUSTOM, value, offset: 0, depth: 1, strictness }.read_from(0)
}

/// A message or a parameter whose extent is known.
#[derive(Clone, Copy)]
struct Found<'a> {
    type_number: u16,
    value: &'a [u8],
    /// Where `value` starts in the message.
    offset: usize,
    depth: usize,
    strictness: Strictness,
}

impl Found<'_> {
    fn read_from<T: Layout>(&self, start: usize) -> Result<T, DecodeError> {
        if self.depth > NESTING_LIMIT {
            return Err(DecodeError::new(self.offset, Problem::TooDeep));
        }
        let found = Found { value: &self.value[start..], offset: self.offset + start, ..*self };
        let cursor = Cursor::new(found.value);
        let mut decoder = Decoder { found, cursor, children: Vec::new(), places: Vec::new() };
        T::read(&mut decoder).map_err(|error| error.within(T::NAME))
    }
}

impl Child for Found<'_> {
    type Error = DecodeError;

    fn is<T: Layout>(&self) -> bool {
        match T::WIRE {
            Wire::Message(number) | Wire::Parameter(number) => self.type_number == number,
            Wire::VendorParameter(vendor, subtype) => {
                let key = ((u64::from(vendor) << 32) | u64::from(subtype)).to_be_bytes();
                self.type_number == CUSTOM && self.value.starts_with(&key)
            }
            Wire::VendorMessage(..) => false,
        }
    }

    fn read<T: Layout>(&self) -> Result<T, DecodeError> {
        self.read_from(if matches!(T::WIRE, Wire::VendorParameter(..)) { 8 } else { 0 })
    }
}

struct Decoder<'a> {
    found: Found<'a>,
    cursor: Cursor<'a>,
    /// Each sub-parameter, and whether it has been taken.
    children: Vec<(Found<'a>, bool)>,
    /// The indexes into `children`, in the order of their taking.
    places: Vec<usize>,
}

impl Decoder<'_> {
    fn here(&self) -> usize {
        self.found.offset + self.cursor.position()
    }

    /// Splits whatever follows the fields into sub-parameters. Does nothing the second time.
    fn find_children(&mut self) -> Result<(), DecodeError> {
        let end = self.found.offset + self.found.value.len();
        let mut rest = self.cursor.bytes(self.cursor.remaining()).unwrap_or_default();
        while !rest.is_empty() {
            let (type_number, value, after) = split_parameter(rest)
                .map_err(|problem| DecodeError::new(end - rest.len(), problem))?;
            let (offset, depth) = (end - after.len() - value.len(), self.found.depth + 1);
            self.children.push((Found { type_number, value, offset, depth, ..self.found }, false));
            rest = after;
        }
        Ok(())
    }

    fn refuse(&self, stray: &Found<'_>) -> DecodeError {
        let twin =
            |(child, taken): &(Found<'_>, bool)| *taken && child.type_number == stray.type_number;
        let is_repeat = self.children.iter().any(twin);
        let problem = if is_repeat { Problem::Repeated } else { Problem::Unexpected };
        DecodeError::new(stray.offset, problem(stray.type_number))
    }
}

impl Source for Decoder<'_> {
    type Error = DecodeError;

    fn field<F: Field>(&mut self, name: &'static str) -> Result<F::Value, DecodeError> {
        let offset = self.here();
        F::decode(&mut self.cursor).map_err(|problem| DecodeError {
            field: Some(name),
            ..DecodeError::new(offset, problem)
        })
    }

    fn reserved(&mut self, bits: u32) -> Result<(), DecodeError> {
        let offset = self.here();
        self.cursor.bits(bits).map(drop).map_err(|problem| DecodeError::new(offset, problem))
    }

    fn take<T: Member>(&mut self, most: usize) -> Result<Vec<T>, DecodeError> {
        self.find_children()?;
        let mut members = Vec::new();
        for (place, (child, taken)) in self.children.iter_mut().enumerate() {
            if !*taken
                && members.len() < most
                && let Some(member) = T::read_if(child)
            {
                members.push(member?);
                self.places.push(place);
                *taken = true;
            }
        }
        Ok(members)
    }

    fn extra(&mut self) -> Result<Extra, DecodeError> {
        self.find_children()?;
        let mut strays = Vec::new();
        for (place, (child, _)) in self.children.iter().enumerate().filter(|(_, (_, taken))| !taken)
        {
            if self.found.strictness == Strictness::Strict {
                return Err(self.refuse(child));
            }
            strays.push(RawParameter { type_number: child.type_number, data: child.value.into() });
            self.places.push(place);
        }
        Ok(Extra::new(strays, std::mem::take(&mut self.places)))
    }

    fn missing(&self, label: &'static str) -> DecodeError {
        DecodeError::new(self.found.offset, Problem::Missing(label))
    }

    fn allows_empty_lists(&self) -> bool {
        self.found.strictness == Strictness::Lenient
    }
}
