//! Named values with authenticated encryption, bound to the card's UID.
//!
//! A change is written to free blocks, and takes effect when one of two roots points to it. So a
//! card that is pulled away at any moment has the old values or the new ones. The crate's README
//! gives the layout.

mod area;
mod entry;
mod seal;

use area::Area;
use entry::Entry;
use seal::{Header, Keys};
pub use seal::{Secret, SecretKind};
use subtle::ConstantTimeEq;

use crate::{BLOCK, Card, Error, RequestError};

/// The longest name, in bytes.
const LONGEST_NAME: usize = 64;

/// Fills a root that has been superseded. It is not zero, so a used card never looks unfinished.
const RETIRED: u8 = 0xFF;

/// The records of one card, all read and authenticated.
pub struct Records<'c, 'a> {
    area: Area<'c, 'a>,
    keys: Keys,
    entries: Vec<Entry>,
    counter: u32,
    /// Which root is in force.
    root: usize,
    /// The header of a card that has not been written to yet.
    unwritten: Option<Header>,
}

impl<'c, 'a> Records<'c, 'a> {
    /// What the card's records are sealed with, or `None` if it has none.
    pub fn sealed_with(card: &mut Card) -> Result<Option<SecretKind>, Error> {
        let mut area = Area::new(card);
        match Header::parse(&area.read(0..1)?)? {
            Some(header) if !area.is_unfinished()? => Ok(Some(header.secret_kind())),
            _ => Ok(None),
        }
    }

    /// Whether this is the secret of the card's records. It takes one read.
    pub fn are_sealed_with(card: &mut Card, secret: &Secret) -> Result<bool, Error> {
        let header = Header::parse(&Area::new(card).read(0..1)?)?;
        Ok(header.is_some_and(|header| header.unlock(secret, card.uid()).is_some()))
    }

    pub fn open(card: &'c mut Card<'a>, secret: &Secret) -> Result<Self, Error> {
        let mut area = Area::new(card);
        let start = area.read(0..area.root(1).end)?;
        let header = Header::parse(&start)?.ok_or(Error::NoRecords)?;
        let Some(keys) = header.unlock(secret, area.card.uid()) else {
            let wrong = Error::WrongSecret(secret.kind());
            return Err(if area.is_unfinished()? { Error::NoRecords } else { wrong });
        };
        let mut roots = [0, 1].map(|index| {
            let bytes = &start[BLOCK * area.root(index).start..BLOCK * area.root(index).end];
            (u32::from_be_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]), index, bytes)
        });
        roots.sort_by_key(|(counter, ..)| std::cmp::Reverse(*counter));
        for (counter, root, bytes) in roots {
            if bytes.iter().all(|byte| *byte == RETIRED) {
                continue;
            }
            let Some(entries) = Self::follow(&mut area, &keys, bytes)? else { continue };
            if bool::from(root_bytes(&area, &keys, counter, &entries).ct_eq(bytes)) {
                return Ok(Self { area, keys, entries, counter, root, unwritten: None });
            }
        }
        Err(if area.is_unfinished()? { Error::NoRecords } else { Error::Altered })
    }

    /// The entries that a root points to, if they are all sound.
    fn follow(area: &mut Area, keys: &Keys, root: &[u8]) -> Result<Option<Vec<Entry>>, Error> {
        let mut entries = Vec::new();
        for head in area.data().filter(|head| root[12 + head / 8] >> (head % 8) & 1 == 1) {
            let Some(entry) = Entry::read(area, keys, head)? else { return Ok(None) };
            entries.push(entry);
        }
        Ok(Some(entries))
    }

    /// Starts afresh on a blank card. Nothing is written until the first change.
    pub fn create(card: &'c mut Card<'a>, secret: &Secret) -> Result<Self, Error> {
        let mut area = Area::new(card);
        let is_ours = Header::parse(&area.read(0..1)?).is_ok_and(|header| header.is_some());
        if !(is_ours && area.is_unfinished()?)
            && let Some(place) = area.first_used(0)?
        {
            return Err(Error::OtherData(place));
        }
        Ok(Self::fresh(area, secret))
    }

    /// Starts afresh whatever the card holds, all of which the first change erases.
    pub fn overwrite(card: &'c mut Card<'a>, secret: &Secret) -> Self {
        Self::fresh(Area::new(card), secret)
    }

    fn fresh(area: Area<'c, 'a>, secret: &Secret) -> Self {
        let (header, keys) = Header::generate(secret, area.card.uid());
        Self { area, keys, entries: Vec::new(), counter: 0, root: 0, unwritten: Some(header) }
    }

    pub fn get(&self, name: &str) -> Option<&[u8]> {
        self.iter().find(|(known, _)| *known == name).map(|(_, value)| value)
    }

    /// Every name and value. Names are untrusted text.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.entries.iter().map(|entry| (entry.name.as_str(), &entry.value[..]))
    }

    /// How many bytes one more name and its value may have together.
    pub fn free(&self) -> usize {
        entry::room(&self.free_runs())
    }

    /// A number that every change raises, and that only the holder of the secret can set.
    pub fn counter(&self) -> u32 {
        self.counter
    }

    /// A MAC over the counter and every value, which tells one state of the card from another.
    pub fn fingerprint(&self) -> [u8; 8] {
        let root = root_bytes(&self.area, &self.keys, self.counter, &self.entries);
        std::array::from_fn(|at| root[4 + at])
    }

    /// Makes the next change take the counter past `floor`.
    pub fn count_from(&mut self, floor: u32) {
        self.counter = self.counter.max(floor);
    }

    /// Adds or replaces a value. The new one must fit beside the old.
    pub fn put(&mut self, name: &str, value: &[u8]) -> Result<(), Error> {
        if !(1..=LONGEST_NAME).contains(&name.len()) {
            return Err(RequestError::NameLength(LONGEST_NAME).into());
        }
        let sealed = Entry::seal(&self.keys, &self.free_runs(), name, value);
        let (entry, bytes) = sealed.ok_or_else(|| Error::NoRoom {
            length: value.len(),
            room: self.free().saturating_sub(name.len()),
            replacing: self.get(name).is_some(),
        })?;
        self.check_change(Some(name), &entry.blocks)?;
        self.prepare()?;
        self.area.write(entry.blocks.clone(), &bytes)?;
        self.commit(Some(name), Some(entry))
    }

    /// Removes a value and erases its blocks. Returns whether there was one.
    pub fn remove(&mut self, name: &str) -> Result<bool, Error> {
        if self.get(name).is_none() {
            return Ok(false);
        }
        self.check_change(Some(name), &[])?;
        self.commit(Some(name), None).map(|()| true)
    }

    /// Raises the counter, and changes nothing else.
    pub fn advance(&mut self) -> Result<(), Error> {
        self.check_change(None, &[])?;
        self.prepare()?;
        self.commit(None, None)
    }

    /// Whether any write has been sent to the card. If not, a change that failed left it as it was.
    pub fn has_written(&self) -> bool {
        self.area.has_written
    }

    /// Makes sure that the card allows every write of a change, before the first is made.
    fn check_change(&mut self, dropped: Option<&str>, added: &[usize]) -> Result<(), Error> {
        let mut blocks = Vec::from_iter(self.area.root(0).start..self.area.root(1).end);
        blocks.extend(added);
        for entry in self.entries.iter().filter(|entry| Some(entry.name.as_str()) == dropped) {
            blocks.extend(&entry.blocks);
        }
        if self.unwritten.is_some() {
            blocks.push(0);
            blocks.extend(self.area.used(1)?);
        }
        self.area.check_writable(&blocks)
    }

    /// Gives a new card its header and an empty root, so that a first change is like any other.
    fn prepare(&mut self) -> Result<(), Error> {
        let Some(header) = self.unwritten else { return Ok(()) };
        // Nothing is erased until all of it has been read.
        let used = self.area.used(1)?;
        self.area.fill(used, 0)?;
        self.area.write(vec![0], &header.0)?;
        let root = root_bytes(&self.area, &self.keys, self.counter, &[]);
        self.area.write(self.area.root(0).collect(), &root)?;
        self.unwritten = None;
        Ok(())
    }

    fn commit(&mut self, dropped: Option<&str>, added: Option<Entry>) -> Result<(), Error> {
        let counter = self.counter.checked_add(1).ok_or(Error::CounterUsedUp)?;
        let (old, mut entries): (Vec<_>, Vec<_>) =
            self.entries.iter().cloned().partition(|entry| Some(entry.name.as_str()) == dropped);
        entries.extend(added);
        entries.sort_by_key(|entry| entry.blocks[0]);
        let bytes = root_bytes(&self.area, &self.keys, counter, &entries);
        let previous = self.area.root(self.root).collect();
        self.area.write(self.area.root(1 - self.root).collect(), &bytes)?;
        self.entries = entries;
        self.counter = counter;
        self.root = 1 - self.root;
        // Otherwise damage to the new root would quietly bring the old values back.
        self.area.fill(previous, RETIRED)?;
        self.area.fill(old.into_iter().flat_map(|entry| entry.blocks).collect(), 0)?;
        self.area.card.commit()
    }

    fn free_runs(&self) -> Vec<std::ops::Range<usize>> {
        let is_free =
            |block: &usize| self.entries.iter().all(|entry| !entry.blocks.contains(block));
        let free: Vec<usize> = self.area.data().filter(is_free).collect();
        free.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len()).collect()
    }
}

/// The counter, a MAC, and a bit for each block that starts an entry. The MAC covers the entries'
/// authenticators, so that none can be swapped for an earlier one.
fn root_bytes(area: &Area, keys: &Keys, counter: u32, entries: &[Entry]) -> Vec<u8> {
    let mut root = vec![0; BLOCK * area.root(0).len()];
    root[..4].copy_from_slice(&counter.to_be_bytes());
    for head in entries.iter().map(|entry| entry.blocks[0]) {
        root[12 + head / 8] |= 1 << (head % 8);
    }
    let covered =
        entries.iter().fold(root.clone(), |all, entry| [&all[..], &entry.authenticator].concat());
    root[4..12].copy_from_slice(&keys.root_mac(&covered)[..8]);
    root
}
