//! Places words and tables in ROM, and chooses the short form of each call and branch that can
//! have it.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::BuildError;
use super::unit::{Item, Label, Placement, Section, Value};
use crate::ROM_BYTES;
use crate::instruction::op;

/// A short call reaches every eighth address below this.
const ZERO_PAGE: usize = 0x200;
/// The last two bytes are kept for a checksum.
const USABLE_BYTES: usize = ROM_BYTES - 2;
/// A short branch stays within a page of this size.
const PAGE: usize = 64;

type Rom = Box<[Option<u8>; ROM_BYTES]>;

#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    pub(super) start: u16,
    pub(super) size: u16,
}

/// The ROM with the `linked` sections in it, and where each section went.
pub(super) fn link(sections: &[Section], linked: &[usize]) -> Result<(Rom, Vec<Span>), BuildError> {
    let mut layout = Layout { sections, starts: vec![None; sections.len()], short: Vec::new() };
    for &id in linked {
        if let Placement::At(address) = sections[id].placement {
            layout.starts[id] = Some(address.into());
        }
    }
    layout.fill_zero_page(linked)?;
    layout.short =
        layout.starts.iter().map(|start| start.is_some_and(short_call_reaches)).collect();
    layout.place(linked)?;

    let mut rom: Rom = Box::new([None; ROM_BYTES]);
    let mut spans = vec![Span::default(); sections.len()];
    for &id in linked {
        let (start, bytes) = (layout.start(id), layout.encode(id));
        spans[id] = Span { start: start as u16, size: bytes.len() as u16 };
        rom[start..].iter_mut().zip(bytes).for_each(|(cell, byte)| *cell = Some(byte));
    }
    Ok((rom, spans))
}

fn short_call_reaches(address: usize) -> bool {
    address < ZERO_PAGE && address.is_multiple_of(8)
}

struct Layout<'a> {
    sections: &'a [Section],
    starts: Vec<Option<usize>>,
    /// Which sections a short call reaches. Empty until that is settled.
    short: Vec<bool>,
}

impl Layout<'_> {
    /// Gives the slots of the zero page to the words that ask for one, then to those with the
    /// most calls for their size. Sizes are not yet known, so each is taken at its largest.
    fn fill_zero_page(&mut self, linked: &[usize]) -> Result<(), BuildError> {
        let mut calls = vec![0; self.sections.len()];
        let mut largest = vec![0; self.sections.len()];
        let mut taken = [false; ZERO_PAGE];
        for &id in linked {
            for &item in &self.sections[id].items {
                largest[id] += self.size(item, true);
                if let Item::Call(word) = item {
                    calls[word] += 1;
                }
            }
            if let Some(start) = self.starts[id] {
                taken.iter_mut().skip(start).take(largest[id]).for_each(|byte| *byte = true);
            }
        }
        let asks = |id: usize| self.sections[id].placement == Placement::ZeroPage;
        let gains = |id: usize| self.sections[id].placement == Placement::Anywhere && calls[id] > 0;
        let mut words: Vec<_> =
            linked.iter().copied().filter(|&id| asks(id) || gains(id)).collect();
        words.sort_by_key(|&id| Reverse((asks(id), calls[id] * ROM_BYTES / largest[id].max(8))));
        for id in words {
            let free = |&start: &usize| {
                taken.get(start..start + largest[id]).is_some_and(|bytes| !bytes.contains(&true))
            };
            self.starts[id] = (0..ZERO_PAGE).step_by(8).find(free);
            match self.starts[id] {
                Some(start) => taken[start..][..largest[id]].fill(true),
                None if asks(id) => {
                    let name = &self.sections[id].name;
                    let fix = "shorten it or leave out `[ Z ]`";
                    return Err(name.error(format!("{name} does not fit in the zero page; {fix}")));
                }
                None => {}
            }
        }
        Ok(())
    }

    /// Checks the sections that have an address, then fits the others in, the largest first.
    fn place(&mut self, linked: &[usize]) -> Result<(), BuildError> {
        let mut order = linked.to_vec();
        order.sort_by_cached_key(|&id| match self.starts[id] {
            Some(_) => (false, Reverse(0)),
            None => (true, Reverse(self.least_size(id))),
        });
        let mut owners = vec![None::<usize>; USABLE_BYTES];
        for id in order {
            let name = &self.sections[id].name;
            let start = self.starts[id].or_else(|| self.find_gap(id, &owners));
            let span = start.map(|start| start..self.addresses(id, start).end());
            let Some(span) = span.filter(|span| span.end <= USABLE_BYTES) else {
                let size = self.least_size(id);
                let room = format!("the {USABLE_BYTES} usable bytes of ROM with its {size} bytes");
                return Err(name.error(format!("{name} does not fit in {room}")));
            };
            self.starts[id] = Some(span.start);
            for address in span {
                if let Some(other) = owners[address].replace(id) {
                    let overlap = format!("{name} overlaps {}", self.sections[other].name);
                    let fix = "move one, or put part of the earlier in a word of its own";
                    return Err(name.error(format!("{overlap} at {address:03X}h; {fix}")));
                }
            }
        }
        Ok(())
    }

    /// What is left of the zero page is used last.
    fn find_gap(&self, id: usize, owners: &[Option<usize>]) -> Option<usize> {
        let least = self.least_size(id);
        let search = |mut start: usize| {
            owners[start..].chunk_by(|a, b| a.is_none() == b.is_none()).find_map(|run| {
                let (begin, end) = (start, start + run.len());
                start = end;
                let may_fit = run[0].is_none() && run.len() >= least;
                (may_fit && self.addresses(id, begin).end() <= end).then_some(begin)
            })
        };
        let anywhere = self.sections[id].placement != Placement::NotZeroPage;
        search(ZERO_PAGE).or_else(|| anywhere.then(|| search(0))?)
    }

    fn least_size(&self, id: usize) -> usize {
        self.sections[id].items.iter().map(|&item| self.size(item, false)).sum()
    }

    fn size(&self, item: Item, long_branch: bool) -> usize {
        match item {
            Item::Label(_) => 0,
            Item::Byte(_) | Item::Nibble { .. } => 1,
            Item::Direct(..) | Item::Jump(_) => 2,
            Item::Call(word) => 2 - usize::from(self.short.get(word) == Some(&true)),
            Item::Branch(_) => 1 + usize::from(long_branch),
        }
    }

    /// Starts with every branch short, and lengthens those that cannot be until none is left.
    fn addresses(&self, id: usize, start: usize) -> Addresses {
        let items = &self.sections[id].items;
        let mut long = vec![false; items.len()];
        loop {
            let mut found = Addresses { items: vec![start], labels: HashMap::new() };
            for (&item, &long) in items.iter().zip(&long) {
                if let Item::Label(label) = item {
                    found.labels.insert(label, found.end());
                }
                found.items.push(found.end() + self.size(item, long));
            }
            let mut settled = true;
            for ((item, long), &address) in items.iter().zip(&mut long).zip(&found.items) {
                let Item::Branch(label) = item else { continue };
                // In a page's last byte the guide leaves open which page a short branch means.
                let reaches = found.labels[label] / PAGE == address / PAGE && address % PAGE != 63;
                if !reaches && !*long {
                    *long = true;
                    settled = false;
                }
            }
            if settled {
                return found;
            }
        }
    }

    fn encode(&self, id: usize) -> Vec<u8> {
        let section = &self.sections[id];
        let addresses = self.addresses(id, self.start(id));
        let far = |opcode: u8, target: usize| [opcode | (target >> 8) as u8, target as u8];
        let mut bytes = Vec::new();
        for (&item, span) in section.items.iter().zip(addresses.items.windows(2)) {
            let short = span[1] - span[0] == 1;
            match item {
                Item::Label(_) => {}
                Item::Byte(byte) => bytes.push(byte),
                Item::Nibble { of, place } => {
                    bytes.push(op::LIT | (self.value(of) >> (4 * place)) as u8 & 0xF);
                }
                Item::Direct(opcode, address) => bytes.extend([opcode, self.value(address) as u8]),
                Item::Call(word) if short => bytes.push(op::SCALL | (self.start(word) / 8) as u8),
                Item::Call(word) => bytes.extend(far(op::CALL, self.start(word))),
                Item::Jump(word) => bytes.extend(far(op::BRA, self.start(word))),
                Item::Branch(to) if short => {
                    bytes.push(op::SBRA | (addresses.labels[&to] % PAGE) as u8);
                }
                Item::Branch(to) => bytes.extend(far(op::BRA, addresses.labels[&to])),
            }
        }
        bytes
    }

    fn value(&self, value: Value) -> usize {
        match value {
            Value::Number(number) => number.into(),
            Value::Rom { section, offset } => self.start(section) + usize::from(offset),
            Value::Ram { .. } => unreachable!("variables have their addresses by now"),
        }
    }

    fn start(&self, id: usize) -> usize {
        self.starts[id].expect("whatever a linked section uses is linked and placed")
    }
}

/// Where everything in one section lies.
struct Addresses {
    /// Of each item, and then of the end.
    items: Vec<usize>,
    labels: HashMap<Label, usize>,
}

impl Addresses {
    fn end(&self) -> usize {
        self.items[self.items.len() - 1]
    }
}
