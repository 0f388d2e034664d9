//! A virtual Classic, which enforces keys and access bits.

use std::ops::Range;

use super::access::AccessBits;
use super::keys::{KeyType, SectorKey, Slot};
use super::{ACCESS, SIGNATURE_BLOCKS, SIGNATURE_KEY, is_trailer, sector_of};
use crate::family::Chip;
use crate::virtual_card::{Command, REFUSED, Reply, Simulation};
use crate::{BLOCK, Dump};

#[derive(Debug, Default)]
pub(super) struct ClassicChip {
    authenticated: Option<Slot>,
}

impl Chip for ClassicChip {
    fn answer(&mut self, card: &mut Simulation, apdu: &[u8]) -> Reply {
        match card.decode(apdu)? {
            Command::Authenticate { unit, which, key } => card.authenticate(|dump| {
                let sector = sector_of(unit);
                self.authenticated = Some((sector, which));
                if hidden_block(dump, unit).is_some() {
                    return (which == KeyType::B && key == SIGNATURE_KEY).then_some(());
                }
                AccessBits::of(dump, sector)?;
                (SectorKey::of(dump, sector, which)? == key).then_some(())
            }),
            Command::Read { unit, length } => {
                let blocks = transfer(card, unit, length).ok_or(REFUSED)?;
                let blocks = blocks.map(|block| card.read(|dump| self.read(dump, block)));
                Ok(blocks.collect::<Result<Vec<_>, _>>()?.concat())
            }
            Command::Write { unit, data } => {
                let blocks = transfer(card, unit, data.len()).ok_or(REFUSED)?;
                card.write(blocks, data, |dump, block, data| self.write(dump, block, data))
            }
        }
    }

    fn reset(&mut self) {
        self.authenticated = None;
    }
}

/// Half of the signature, if the dump has that in its header.
fn hidden_block(dump: &Dump, block: usize) -> Option<&[u8]> {
    let index =
        block.checked_sub(dump.kind().units()).filter(|_| SIGNATURE_BLOCKS.contains(&block))?;
    dump.header.as_ref()?.chunks_exact(BLOCK).nth(index)
}

/// The blocks of a transfer, if the reader can make it. A trailer travels alone.
fn transfer(card: &Simulation, first: usize, length: usize) -> Option<Range<usize>> {
    let blocks = first..first + length / BLOCK;
    let has_trailer = blocks.len() > 1 && blocks.clone().any(is_trailer);
    let fits = (1..=card.dialect.most_blocks()).contains(&blocks.len());
    (length.is_multiple_of(BLOCK) && fits && !has_trailer).then_some(blocks)
}

impl ClassicChip {
    fn rights(&self, dump: &Dump, block: usize) -> Option<(AccessBits, KeyType)> {
        let (sector, key) = self.authenticated.filter(|(sector, _)| *sector == sector_of(block))?;
        Some((AccessBits::of(dump, sector).filter(|bits| bits.usable().includes(key))?, key))
    }

    fn read(&self, dump: &Dump, block: usize) -> Option<Vec<u8>> {
        if let Some(half) = hidden_block(dump, block) {
            return (self.authenticated?.0 == sector_of(block)).then(|| half.into());
        }
        let (bits, key) = self.rights(dump, block)?;
        if !is_trailer(block) {
            return dump.known(block).filter(|_| bits.read(block).includes(key));
        }
        let shown = if bits.read_key_b().includes(key) { ACCESS.start..BLOCK } else { ACCESS };
        let cells = dump.unit(block).iter().enumerate();
        cells.map(|(at, cell)| if shown.contains(&at) { *cell } else { Some(0) }).collect()
    }

    fn write(&self, dump: &mut Dump, block: usize, data: &[u8]) -> Option<()> {
        let (bits, key) = self.rights(dump, block)?;
        if !is_trailer(block) {
            return (block != 0 && bits.write(block).includes(key)).then(|| dump.set(block, data));
        }
        let (keys, access) = (bits.write_keys().includes(key), bits.write_access().includes(key));
        for (at, cell) in dump.unit_mut(block).iter_mut().enumerate() {
            let is_allowed = if ACCESS.contains(&at) { access } else { keys };
            if is_allowed {
                *cell = Some(data[at]);
            }
        }
        (keys || access).then_some(())
    }
}
