//! Reading and writing blocks, each under a key of its sector.

use std::collections::BTreeSet;

use tagvouch_crypto::Key;
use zeroize::Zeroizing;

use super::access::AccessBits;
use super::keyring::Keyring;
use super::keys::{KeyList, KeyType, SectorKey};
use super::{SIGNATURE_BLOCKS, SIGNATURE_KEY, message, sector_of, trailer_of};
use crate::family::Session;
use crate::wire::Wire;
use crate::{BLOCK, Card, Dialect, Dump, Error, Kind, Unsupported};

pub(super) struct ClassicSession {
    pub(super) keyring: Keyring,
    /// Falls to 1 if the reader turns out not to do what its dialect promises.
    most_blocks: usize,
}

impl Session for ClassicSession {
    fn longest_run(&self) -> usize {
        self.most_blocks
    }

    fn read(&mut self, wire: &mut Wire, run: &[usize]) -> Result<Vec<u8>, Error> {
        let (first, is_single) = (run[0], run.len() == 1);
        if is_single || self.most_blocks > 1 {
            match self.keyring.run(wire, first, |wire| wire.read(first, run.len() * BLOCK))? {
                Some(bytes) => return Ok(bytes.to_vec()),
                None if is_single => return Err(wire.denied("read", first)),
                None => {}
            }
        }
        let blocks = run.iter().map(|block| self.read(wire, &[*block]));
        let bytes = blocks.collect::<Result<Vec<_>, _>>()?.concat();
        self.most_blocks = 1;
        Ok(bytes)
    }

    fn write(&mut self, wire: &mut Wire, run: &[usize], data: &[u8]) -> Result<(), Error> {
        if run.len() > 1
            && self.most_blocks > 1
            && self.keyring.run(wire, run[0], |wire| wire.write(run[0], data))?.is_some()
            && self.read(wire, run)? == data
        {
            return Ok(());
        }
        for (&block, part) in run.iter().zip(data.chunks(BLOCK)) {
            let written = self.keyring.run(wire, block, |wire| wire.write(block, part))?;
            written.ok_or_else(|| wire.denied("write", block))?;
        }
        if run.len() > 1 {
            self.most_blocks = 1;
        }
        let seen = self.read(wire, run)?;
        wire.check_read_back(run, &seen, data)
    }

    fn read_access(&mut self, wire: &mut Wire, blocks: &[usize]) -> Result<Dump, Error> {
        let mut dump = Dump::unknown(wire.kind);
        let sorted = Vec::from_iter(BTreeSet::from_iter(blocks.iter().copied()));
        for blocks in sorted.chunk_by(|a, b| sector_of(*a) == sector_of(*b)) {
            // Opening it at the block to be written keeps that APDU the one in Ratnadewi et al.
            self.keyring.run(wire, blocks[0], |_| Ok(Some(())))?;
            self.read_keys(wire, trailer_of(sector_of(blocks[0])), &mut dump)?;
        }
        Ok(dump)
    }

    /// A hidden key reads as zeros, so each is known only by having worked.
    fn read_keys(&mut self, wire: &mut Wire, block: usize, dump: &mut Dump) -> Result<(), Error> {
        let trailer = Zeroizing::new(self.read(wire, &[block])?);
        dump.set(block, &trailer);
        let shows_b = AccessBits::of_trailer(&trailer).is_some_and(AccessBits::shows_key_b);
        for which in KeyType::BOTH.into_iter().take(if shows_b { 1 } else { 2 }) {
            let key = match self.keyring.known((sector_of(block), which)) {
                None => self.keyring.authenticate(wire, block, which)?,
                known => known,
            };
            for (at, cell) in dump.unit_mut(block)[which.range()].iter_mut().enumerate() {
                *cell = key.as_ref().map(|key| key.0[at]);
            }
        }
        Ok(())
    }

    fn read_message(&mut self, wire: &mut Wire) -> Result<Option<Vec<u8>>, Error> {
        message::read(self, wire)
    }

    fn write_message(
        &mut self,
        wire: &mut Wire,
        message: &[u8],
        overwrite: bool,
    ) -> Result<(), Error> {
        message::write(self, wire, message, overwrite)
    }

    fn signature(&mut self, wire: &mut Wire) -> Result<Option<Vec<u8>>, Error> {
        let [first, second] = SIGNATURE_BLOCKS;
        if wire.kind != Kind::CLASSIC_1K
            || !self.keyring.try_key(wire, first, KeyType::B, &SIGNATURE_KEY)?
        {
            return Ok(None);
        }
        let halves = wire.read(first, BLOCK)?.zip(wire.read(second, BLOCK)?);
        Ok(halves.map(|(r, s)| [&r[..], &s[..]].concat()))
    }

    fn add_keys_of(&mut self, dump: &Dump) {
        self.keyring.add(KeyList::of(dump));
    }

    fn add_derived_keys(&mut self, kind: Kind, card_key: &Key) -> Result<(), Error> {
        KeyList::derived(kind, card_key).map(|keys| self.keyring.add(keys))
    }

    fn close(&mut self, wire: &mut Wire) -> Result<(), Error> {
        self.keyring.wipe(wire)
    }
}

impl ClassicSession {
    pub(super) fn new(mut keys: KeyList, dialect: Dialect) -> Self {
        keys.extend(KeyList::published());
        Self { keyring: Keyring::new(keys), most_blocks: dialect.most_blocks() }
    }

    pub(super) fn of<'c, 'a>(
        card: &'c mut Card<'a>,
    ) -> Result<(&'c mut Self, &'c mut Wire<'a>), Error> {
        let refusal = Unsupported::NoSectors(card.kind().title);
        Ok(card.session().ok_or(refusal)?)
    }

    /// The only way to a trailer. Checks it by opening the sector with the new keys.
    pub(super) fn write_trailer(
        &mut self,
        wire: &mut Wire,
        sector: usize,
        with: KeyType,
        trailer: &[u8],
    ) -> Result<(), Error> {
        let block = trailer_of(sector);
        let bits = AccessBits::of_trailer(trailer).filter(|_| trailer.len() == BLOCK);
        let bits = bits.ok_or(Error::InconsistentAccess(sector))?;
        self.keyring.authenticate(wire, block, with)?.ok_or(Error::NoKey(sector))?;
        wire.write(block, trailer)?.ok_or_else(|| wire.denied("write", block))?;
        for which in KeyType::BOTH {
            let key = SectorKey(std::array::from_fn(|at| trailer[which.range()][at]));
            self.keyring.changed((sector, which), key);
        }
        let mut seen = Dump::unknown(wire.kind);
        self.check_new_key(wire, sector, KeyType::A)?;
        self.read_keys(wire, block, &mut seen)?;
        if !bits.shows_key_b() {
            self.check_new_key(wire, sector, KeyType::B)?;
        }
        if seen.known(block).as_deref() != Some(trailer) {
            return Err(Error::ReadBack(wire.kind.place(block)));
        }
        Ok(())
    }

    fn check_new_key(&mut self, wire: &mut Wire, sector: usize, key: KeyType) -> Result<(), Error> {
        let opened = self.keyring.authenticate(wire, trailer_of(sector), key)?;
        opened.map(drop).ok_or_else(|| Error::ReadBack(format!("key {key:?} of sector {sector}")))
    }
}
