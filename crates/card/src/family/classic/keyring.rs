//! Finds and remembers the key of each sector, with as few APDUs as it can.

use std::collections::HashMap;

use itertools::Itertools;
use zeroize::Zeroizing;

use super::keys::{KeyList, KeyType, SectorKey, Slot};
use super::sector_of;
use crate::Error;
use crate::wire::{DONE, Wire};

pub(super) struct Keyring {
    candidates: KeyList,
    /// The outcome of each search so far.
    found: HashMap<Slot, Option<SectorKey>>,
    /// The candidate that last worked. Its like will probably open the next sector too.
    last: Option<(Option<Slot>, SectorKey)>,
    /// What we have put in the reader, by its slot, and whether a reset may have cleared it since.
    loaded: HashMap<[u8; 2], (SectorKey, bool)>,
    /// The authentication that holds, unless the card has halted.
    open: Option<Slot>,
    preferred: KeyType,
}

impl Keyring {
    pub(super) fn new(candidates: KeyList) -> Self {
        let (found, loaded) = Default::default();
        Self { candidates, found, last: None, loaded, open: None, preferred: KeyType::A }
    }

    pub(super) fn add(&mut self, keys: KeyList) {
        self.candidates.extend(keys);
        self.found.retain(|_, key| key.is_some());
    }

    /// Runs a command under each of the sector's keys until the card accepts it.
    pub(super) fn run<T>(
        &mut self,
        wire: &mut Wire,
        block: usize,
        mut command: impl FnMut(&mut Wire) -> Result<Option<T>, Error>,
    ) -> Result<Option<T>, Error> {
        let other = if self.preferred == KeyType::A { KeyType::B } else { KeyType::A };
        let mut opened = false;
        for which in [self.preferred, other] {
            if self.authenticate(wire, block, which)?.is_some() {
                opened = true;
                if let Some(reply) = command(wire)? {
                    self.preferred = which;
                    return Ok(Some(reply));
                }
            }
        }
        if opened { Ok(None) } else { Err(Error::NoKey(sector_of(block))) }
    }

    /// Opens the block's sector with this type of key, and returns the key.
    pub(super) fn authenticate(
        &mut self,
        wire: &mut Wire,
        block: usize,
        which: KeyType,
    ) -> Result<Option<SectorKey>, Error> {
        let slot = (sector_of(block), which);
        if let Some(known) = self.found.get(&slot).cloned() {
            let Some(key) = known else { return Ok(None) };
            let is_open = self.open == Some(slot) && !wire.halted;
            return Ok((is_open || self.try_key(wire, block, which, &key)?).then_some(key));
        }
        let mut entries = self.candidates.entries.clone();
        entries.retain(|(only, _)| only.is_none_or(|only| only == slot));
        entries.sort_by_key(|entry| match &self.last {
            Some((Some(_), _)) => entry.0.is_none(),
            last => last.as_ref() != Some(entry),
        });
        for (only, key) in entries.iter().unique_by(|(_, key)| &key.0) {
            if self.try_key(wire, block, which, key)? {
                self.found.insert(slot, Some(key.clone()));
                self.last = Some((*only, key.clone()));
                return Ok(Some(key.clone()));
            }
        }
        self.found.insert(slot, None);
        Ok(None)
    }

    /// The key that has opened this sector, if one has.
    pub(super) fn known(&self, slot: Slot) -> Option<SectorKey> {
        self.found.get(&slot).cloned().flatten()
    }

    /// Takes note of a changed key, which the next command will then put to the test.
    pub(super) fn changed(&mut self, slot: Slot, key: SectorKey) {
        self.found.insert(slot, Some(key));
        self.open = None;
    }

    pub(super) fn try_key(
        &mut self,
        wire: &mut Wire,
        block: usize,
        which: KeyType,
        key: &SectorKey,
    ) -> Result<bool, Error> {
        if wire.halted {
            self.loaded.values_mut().for_each(|(_, is_sure)| *is_sure = false);
            wire.wake()?;
        }
        let (place, wanted) = (wire.dialect.key_slot(which.code()), (key.clone(), true));
        if self.loaded.get(&place) != Some(&wanted) {
            self.loaded.insert(place, wanted);
            load(wire, place, key, "load a key").inspect_err(|error| {
                if matches!(error, Error::Reader { .. }) {
                    self.loaded.remove(&place);
                }
            })?;
        }
        let sector = sector_of(block);
        let apdu =
            [0xFF, 0x86, 0, 0, 5, 1, 0, block as u8, which.code(), wire.dialect.key_number()];
        let meaning = format!("open sector {sector} with key {which:?}");
        self.open = wire.ask_card(&apdu, meaning, 0)?.map(|_| (sector, which));
        wire.has_authenticated |= self.open.is_some();
        Ok(self.open.is_some())
    }

    /// Leaves the factory key in every slot that we used, as readers are delivered.
    pub(super) fn wipe(&mut self, wire: &mut Wire) -> Result<(), Error> {
        let mut outcome = Ok(());
        for (place, (key, _)) in self.loaded.drain() {
            let wiped = load(wire, place, &SectorKey::FACTORY, "wipe the key slot");
            if key != SectorKey::FACTORY {
                outcome = outcome.and(wiped);
            }
        }
        outcome
    }
}

fn load(
    wire: &mut Wire,
    [p1, p2]: [u8; 2],
    key: &SectorKey,
    command: &'static str,
) -> Result<(), Error> {
    let apdu = Zeroizing::new([&[0xFF, 0x82, p1, p2, 6][..], &key.0].concat());
    match wire.send(&apdu, command.into())? {
        (_, DONE) => Ok(()),
        (_, status) => Err(Error::Reader { command, status }),
    }
}
