//! Fields whose values have names.

use std::marker::PhantomData;

use super::{Expected, Field};
use crate::binary::{Cursor, Problem, Writer};
use crate::text::Leaf;

/// A number with names for its known values.
pub(crate) trait Enumeration: Copy + From<u16> + Into<u16> {
    const BITS: u32;
    const ENTRIES: &'static [(&'static str, u16)];
}

/// Declares an enumeration as an open set, because readers send values newer than any schema.
macro_rules! enumeration {
    ($rust:ident, $name:literal) => {
        #[doc = concat!("The `", $name, "` enumeration. Values without a name are kept.")]
        #[derive(
            Clone, Copy, Default, PartialEq, Eq, Hash, derive_more::From, derive_more::Into,
        )]
        pub struct $rust(pub u16);

        impl std::fmt::Display for $rust {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match $crate::field::name_of(*self) {
                    Some(name) => f.pad(name),
                    None => self.0.fmt(f),
                }
            }
        }

        impl std::fmt::Debug for $rust {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}
pub(crate) use enumeration;

pub(crate) fn name_of<E: Enumeration>(value: E) -> Option<&'static str> {
    E::ENTRIES.iter().find(|(_, known)| *known == value.into()).map(|(name, _)| *name)
}

/// A field that holds an [`Enumeration`].
pub(crate) struct Named<E>(PhantomData<E>);

impl<E: Enumeration> Field for Named<E> {
    type Value = E;

    fn decode(cursor: &mut Cursor<'_>) -> Result<E, Problem> {
        Ok((cursor.bits(E::BITS)? as u16).into())
    }

    fn encode(value: &E, writer: &mut Writer) {
        writer.bits(u64::from((*value).into()), E::BITS);
    }

    fn parse(leaf: &Leaf) -> Result<E, Expected> {
        let text = leaf.text();
        let named = E::ENTRIES.iter().find(|(name, _)| name.eq_ignore_ascii_case(text.trim()));
        let numbered = || u16::parse(leaf).ok().filter(|value| u32::from(*value) >> E::BITS == 0);
        let expected = || Expected::Name(E::ENTRIES.iter().map(|(name, _)| *name).collect());
        named.map(|(_, value)| *value).or_else(numbered).map(E::from).ok_or_else(expected)
    }

    fn show(value: &E) -> Option<Leaf> {
        name_of(*value).map(|name| Leaf::Text(name.into())).or_else(|| u16::show(&(*value).into()))
    }
}
