//! A parsed program, before anything has an address.

use super::source::Token;
use crate::SymbolKind;
use crate::instruction::op;

#[derive(Default)]
pub(super) struct Unit {
    pub(super) sections: Vec<Section>,
    /// The return stack, the expression stack, then the rest in the order of the source.
    pub(super) variables: Vec<Variable>,
}

/// A colon definition or a table.
pub(super) struct Section {
    pub(super) name: Token,
    pub(super) kind: SymbolKind,
    pub(super) items: Vec<Item>,
    pub(super) placement: Placement,
    /// The sections that its source names, even where optimising leaves no trace of that.
    pub(super) uses: Vec<usize>,
    /// Whether it goes into ROM even if nothing uses it. Library words do not.
    pub(super) wanted: bool,
    pub(super) optimise: bool,
}

#[derive(Clone, Copy, PartialEq, Default)]
pub(super) enum Placement {
    #[default]
    Anywhere,
    /// Where a short call reaches it.
    ZeroPage,
    NotZeroPage,
    At(u16),
}

pub(super) struct Variable {
    pub(super) name: Token,
    /// In nibbles.
    pub(super) size: u16,
    /// The nibbles in one element.
    pub(super) stride: u16,
    /// Whether `INDEX` takes an 8-bit index.
    pub(super) long: bool,
    pub(super) at: Option<u8>,
}

/// One instruction, byte or label.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Item {
    /// A one-byte instruction, or a byte of a table.
    Byte(u8),
    /// Pushes the nibble of an address that is `place` nibbles from its low end.
    Nibble {
        of: Value,
        place: u8,
    },
    /// An instruction with a RAM address as its second byte.
    Direct(u8, Value),
    Call(usize),
    /// A branch to the start of a section.
    Jump(usize),
    Branch(Label),
    Label(Label),
}

/// Numbered from 0 in each definition.
pub(super) type Label = usize;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Value {
    Number(u16),
    Ram { variable: usize, offset: u16 },
    Rom { section: usize, offset: u16 },
}

/// The code of a definition.
#[derive(Default)]
pub(super) struct Body {
    pub(super) items: Vec<Item>,
    pub(super) placement: Placement,
    labels: usize,
}

impl Body {
    pub(super) fn new_label(&mut self) -> Label {
        self.labels += 1;
        self.labels - 1
    }

    pub(super) fn emit(&mut self, opcodes: &[u8]) {
        self.items.extend(opcodes.iter().copied().map(Item::Byte));
    }

    /// Pushes the low `nibbles` of a value, the lowest last.
    pub(super) fn push(&mut self, value: Value, nibbles: u8) {
        self.items.extend((0..nibbles).rev().map(|place| match value {
            Value::Number(number) => Item::literal(number, place),
            of => Item::Nibble { of, place },
        }));
    }

    /// Copies a macro in, with labels of its own.
    pub(super) fn expand(&mut self, code: &Body) {
        let first = self.labels;
        self.labels += code.labels;
        self.items.extend(code.items.iter().map(|&item| match item {
            Item::Branch(label) => Item::Branch(first + label),
            Item::Label(label) => Item::Label(first + label),
            other => other,
        }));
    }
}

impl Unit {
    /// The given sections and all that they use, in the order of the source.
    pub(super) fn reachable(&self, roots: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut seen = vec![false; self.sections.len()];
        let mut waiting: Vec<_> = roots.into_iter().collect();
        while let Some(id) = waiting.pop() {
            if !std::mem::replace(&mut seen[id], true) {
                waiting.extend(&self.sections[id].uses);
            }
        }
        (0..seen.len()).filter(|&id| seen[id]).collect()
    }
}

impl Item {
    pub(super) fn literal(value: u16, place: u8) -> Self {
        Self::Byte(op::LIT | (value >> (4 * place)) as u8 & 0xF)
    }

    pub(super) fn opcode(self) -> Option<u8> {
        match self {
            Self::Byte(opcode) | Self::Direct(opcode, _) => Some(opcode),
            _ => None,
        }
    }

    pub(super) fn section(self) -> Option<usize> {
        match self {
            Self::Call(section) | Self::Jump(section) => Some(section),
            Self::Nibble { of: Value::Rom { section, .. }, .. } => Some(section),
            _ => None,
        }
    }

    /// Puts in a variable's address, given the address of each.
    pub(super) fn resolve_variable(&mut self, addresses: &[u8]) {
        let address = |variable: usize, offset| u16::from(addresses[variable]) + offset;
        *self = match *self {
            Self::Nibble { of: Value::Ram { variable, offset }, place } => {
                Self::literal(address(variable, offset), place)
            }
            Self::Direct(opcode, Value::Ram { variable, offset }) => {
                Self::Direct(opcode, Value::Number(address(variable, offset)))
            }
            other => other,
        };
    }
}
