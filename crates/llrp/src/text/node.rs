//! The tree that XML and JSON have in common.

use std::borrow::Cow;

use itertools::Itertools;

/// A message, a parameter or a field.
#[derive(Debug, Clone)]
pub(crate) struct Node {
    pub(crate) name: Cow<'static, str>,
    /// Where it starts in the text that it was read from, in bytes.
    pub(crate) offset: usize,
    pub(crate) content: Content,
    /// Whether its parent may hold several, which JSON shows as an array.
    pub(crate) repeatable: bool,
}

#[derive(Debug, Clone)]
pub(crate) enum Content {
    Leaf(Leaf),
    Members(Vec<Node>),
    /// On the way out only: a parameter that is text already.
    Written(String),
}

/// A field's value.
#[derive(Debug, Clone)]
pub(crate) enum Leaf {
    /// A number or a truth value: bare in JSON.
    Literal(String),
    Text(String),
    List(Vec<Leaf>),
    /// Hex with an explicit count of bits.
    Counted {
        count: String,
        hex: String,
    },
}

impl Node {
    pub(crate) fn new(name: impl Into<Cow<'static, str>>, offset: usize, content: Content) -> Self {
        Self { name: name.into(), offset, content, repeatable: false }
    }

    pub(crate) fn is_named(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }

    /// JSON's `[]`, which may be an empty field or no parameters at all.
    pub(crate) fn is_empty_list(&self) -> bool {
        matches!(&self.content, Content::Leaf(Leaf::List(items)) if items.is_empty())
    }

    pub(crate) fn members(&self) -> &[Node] {
        match &self.content {
            Content::Members(members) => members,
            _ => &[],
        }
    }
}

impl Leaf {
    /// The value as XML spells it.
    pub(crate) fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Literal(text) | Self::Text(text) | Self::Counted { hex: text, .. } => text.into(),
            Self::List(items) => items.iter().map(Self::text).join(" ").into(),
        }
    }
}
