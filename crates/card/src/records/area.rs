//! A card's data units from the first for records on, seen as a row of 16-byte blocks.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::{BLOCK, Card, Error};

pub(super) struct Area<'c, 'a> {
    pub(super) card: &'c mut Card<'a>,
    /// The units of each block.
    blocks: Vec<Vec<usize>>,
    seen: BTreeMap<usize, Vec<u8>>,
    pub(super) has_written: bool,
}

impl<'c, 'a> Area<'c, 'a> {
    pub(super) fn new(card: &'c mut Card<'a>) -> Self {
        let units = card.kind().data_units_from(card.kind().first_unit());
        let blocks = units.chunks_exact(BLOCK / card.kind().unit_len()).map(Vec::from).collect();
        Self { card, blocks, seen: BTreeMap::new(), has_written: false }
    }

    /// The blocks of root 0 or 1, which follow the header.
    pub(super) fn root(&self, index: usize) -> Range<usize> {
        let length = (12 + self.blocks.len().div_ceil(8)).div_ceil(BLOCK);
        1 + index * length..1 + (index + 1) * length
    }

    /// The blocks for entries.
    pub(super) fn data(&self) -> Range<usize> {
        self.root(1).end..self.blocks.len()
    }

    pub(super) fn read(&mut self, blocks: impl Iterator<Item = usize>) -> Result<Vec<u8>, Error> {
        let blocks = Vec::from_iter(blocks);
        let mut missing = blocks.clone();
        missing.retain(|block| !self.seen.contains_key(block));
        let bytes = self.card.read(&self.units(&missing))?;
        self.seen.extend(missing.into_iter().zip(bytes.chunks(BLOCK).map(Vec::from)));
        Ok(blocks.iter().flat_map(|block| self.seen[block].clone()).collect())
    }

    pub(super) fn write(&mut self, blocks: Vec<usize>, bytes: &[u8]) -> Result<(), Error> {
        self.seen.retain(|block, _| !blocks.contains(block));
        self.has_written = true;
        self.card.write_draft(&self.units(&blocks), bytes)
    }

    pub(super) fn check_writable(&mut self, blocks: &[usize]) -> Result<(), Error> {
        self.card.check_writable(&self.units(blocks))
    }

    pub(super) fn fill(&mut self, blocks: Vec<usize>, byte: u8) -> Result<(), Error> {
        let bytes = vec![byte; BLOCK * blocks.len()];
        self.write(blocks, &bytes)
    }

    /// The place of the first block from `start` on that is not as the factory left it.
    pub(super) fn first_used(&mut self, start: usize) -> Result<Option<String>, Error> {
        Ok(self.used(start)?.first().map(|block| self.card.kind().place(self.blocks[*block][0])))
    }

    /// Whether nothing was ever written after the header and the first root.
    pub(super) fn is_unfinished(&mut self) -> Result<bool, Error> {
        let second = self.root(1);
        Ok(is_zero(&self.read(second.clone())?) && self.used(second.end)?.is_empty())
    }

    /// The blocks from `start` on that are not as the factory left them.
    pub(super) fn used(&mut self, start: usize) -> Result<Vec<usize>, Error> {
        let (bytes, kind) = (self.read(start..self.blocks.len())?, self.card.kind());
        let is_used = |(block, bytes): &(usize, &[u8])| {
            !(is_zero(bytes) || *block == 0 && kind.is_factory_data(bytes))
        };
        Ok((start..).zip(bytes.chunks(BLOCK)).filter(is_used).map(|(block, _)| block).collect())
    }

    fn units(&self, blocks: &[usize]) -> Vec<usize> {
        blocks.iter().flat_map(|block| self.blocks[*block].clone()).collect()
    }
}

fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| *byte == 0)
}
