//! Shorter code with the same effect on the stacks, variables, registers and flags.

use std::collections::HashSet;

use super::unit::{Item, Value};
use crate::instruction::{Access, Mode, index_register, op};

pub(super) fn optimise(items: &[Item]) -> Vec<Item> {
    let target = |item: &Item| if let Item::Branch(label) = *item { Some(label) } else { None };
    let targets: HashSet<_> = items.iter().filter_map(target).collect();
    let mut code = Vec::with_capacity(items.len());
    for &item in items {
        if !matches!(item, Item::Label(label) if !targets.contains(&label)) {
            code.push(item);
            while let Some((replaced, replacement)) = shorten(&code) {
                code.truncate(code.len() - replaced);
                code.extend(replacement);
            }
        }
    }
    let mut registers = Registers::default();
    for item in code {
        registers.follow(item);
    }
    // A word that is all waste, and ends in `;;`, still needs an address of its own.
    if registers.code.is_empty() { items.into() } else { registers.code }
}

/// How many items at the end of the code can go, and what replaces them.
fn shorten(code: &[Item]) -> Option<(usize, Vec<Item>)> {
    use Item::{Byte, Direct, Nibble};
    Some(match *code {
        [
            ..,
            Byte(high @ op::LIT..0x70),
            Byte(low @ op::LIT..0x70),
            Byte(load @ (op::X_STORE | op::Y_STORE)),
        ] => {
            let address = Value::Number(u16::from(high << 4 | low & 0xF));
            (3, vec![Direct(load - op::X_STORE + op::TO_X, address)])
        }
        [.., Byte(op::LIT..0x70 | op::DUP | op::OVER) | Nibble { .. }, Byte(op::DROP)]
        | [.., Byte(op::SWAP), Byte(op::SWAP)]
        | [.., Byte(op::TOG_BF), Byte(op::TOG_BF)] => (2, vec![]),
        [.., Byte(op::SWAP), Byte(same @ (op::ADD | op::ADDC | op::XOR | op::AND | op::OR))] => {
            (2, vec![Byte(same)])
        }
        [.., Byte(test @ op::CMP_EQ..=op::CMP_GE), Byte(op::DROP), Byte(op::TOG_BF)] => {
            let opposite = if test <= op::CMP_NE { test ^ 1 } else { test ^ 3 };
            (3, vec![Byte(opposite), Byte(op::DROP)])
        }
        [.., Direct(load @ (op::TO_X | op::TO_Y), Value::Number(address)), Byte(next)] => {
            let access = Access::of(next).filter(|it| Some(it.register) == index_register(load))?;
            let address = match access.mode {
                Mode::Plain => address,
                Mode::RaiseBefore => (address + 1) & 0xFF,
                Mode::LowerAfter | Mode::Direct => return None,
            };
            (2, vec![Direct(access.with(Mode::Direct), Value::Number(address))])
        }
        _ => return None,
    })
}

/// Follows what X and Y hold through straight code, to reach a nearby nibble in one byte.
#[derive(Default)]
struct Registers {
    code: Vec<Item>,
    known: [Option<u8>; 2],
    /// For each register, a plain access that was its last use and so could lower it for free.
    lowerable: [Option<(usize, Access)>; 2],
}

impl Registers {
    fn follow(&mut self, item: Item) {
        match item {
            Item::Byte(op::EXIT | op::RTI | op::TABLE) | Item::Call(_) | Item::Label(_) => {
                self.known = [None; 2];
                self.lowerable = [None; 2];
            }
            Item::Branch(_) | Item::Jump(_) => self.lowerable = [None; 2],
            _ => {}
        }
        let Some((opcode, register)) = item.opcode().and_then(|it| Some((it, index_register(it)?)))
        else {
            return self.code.push(item);
        };
        let (held, lowerable) = (self.known[register], self.lowerable[register].take());
        let address = match item {
            Item::Direct(_, Value::Number(address)) => Some(address as u8),
            _ => None,
        };
        let Some(access) = Access::of(opcode) else {
            if !matches!(opcode, op::X_FETCH | op::Y_FETCH) {
                self.known[register] = address;
            }
            return self.code.extend((address.is_none() || address != held).then_some(item));
        };
        let distance = address.zip(held).map(|(address, held)| address.wrapping_sub(held));
        let mode = match (distance, lowerable) {
            (Some(0), _) => Mode::Plain,
            (Some(1), _) => Mode::RaiseBefore,
            (Some(0xFF), Some((index, earlier))) => {
                self.code[index] = Item::Byte(earlier.with(Mode::LowerAfter));
                Mode::Plain
            }
            _ => access.mode,
        };
        self.known[register] = match access.mode {
            Mode::Plain => held,
            Mode::RaiseBefore => held.map(|address| address.wrapping_add(1)),
            Mode::LowerAfter => held.map(|address| address.wrapping_sub(1)),
            Mode::Direct => address,
        };
        self.lowerable[register] = (mode == Mode::Plain).then_some((self.code.len(), access));
        self.code.push(if mode == Mode::Direct { item } else { Item::Byte(access.with(mode)) });
    }
}
