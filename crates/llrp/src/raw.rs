//! What the schema does not describe, kept so that it survives a round trip.

use crate::field::Rest;
use crate::layout::{Layout, Sink, Source, Wire};

/// The sub-parameters that a layout has no place for, and the order in which all of them arrived.
///
/// Write `..Default::default()` in a struct literal rather than naming this.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Extra(Option<Box<Leftovers>>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Leftovers {
    parameters: Vec<RawParameter>,
    /// For each sub-parameter in the standard's order, its place on the wire. Empty if the same.
    places: Vec<usize>,
}

/// A parameter that is unknown, repeated too often, or not expected where it stands.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RawParameter {
    pub type_number: u16,
    /// Everything after the header.
    pub data: Vec<u8>,
}

/// A message of an unknown type.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RawMessage {
    pub type_number: u16,
    /// Everything after the header.
    pub data: Vec<u8>,
}

impl Extra {
    /// The parameters that had no place.
    pub fn parameters(&self) -> &[RawParameter] {
        self.0.as_ref().map_or(&[], |leftovers| &leftovers.parameters)
    }

    pub(crate) fn new(parameters: Vec<RawParameter>, mut places: Vec<usize>) -> Self {
        if places.is_sorted() {
            places = Vec::new();
        }
        let plain = parameters.is_empty() && places.is_empty();
        Self((!plain).then(|| Box::new(Leftovers { parameters, places })))
    }

    pub(crate) fn places(&self) -> &[usize] {
        self.0.as_ref().map_or(&[], |leftovers| &leftovers.places)
    }
}

impl From<Vec<RawParameter>> for Extra {
    fn from(parameters: Vec<RawParameter>) -> Self {
        Self::new(parameters, Vec::new())
    }
}

/// These layouts serve the text forms only; on the wire the type number is in the header.
macro_rules! text_layout {
    ($raw:ident, $name:literal, $wire:expr) => {
        impl Layout for $raw {
            const NAME: &'static str = $name;
            const WIRE: Wire = $wire;

            fn read<S: Source>(source: &mut S) -> Result<Self, S::Error> {
                let type_number = source.field::<u16>("TypeNumber")?;
                let data = source.field::<Rest>("Data")?;
                source.extra().map(|_| Self { type_number, data })
            }

            fn write<S: Sink>(&self, sink: &mut S) {
                sink.field::<u16>("TypeNumber", &self.type_number);
                sink.field::<Rest>("Data", &self.data);
            }
        }
    };
}

text_layout!(RawParameter, "RawParameter", Wire::Parameter(u16::MAX));
text_layout!(RawMessage, "RAW_MESSAGE", Wire::Message(u16::MAX));
