//! Tags packed into memory with their keys ready: one hash and about two cache misses a look-up.

use std::hash::BuildHasher;

use foldhash::quality::RandomState;
use hashbrown::HashTable;
use parking_lot::RwLock;
use tagvouch_auth::{Carriers, Scheme};
use tagvouch_crypto::Key;
use tagvouch_gen2::Epc;
use zeroize::Zeroizing;

use crate::{Listed, Record};

/// Enough that growing one shard of ten million tags holds up look-ups for milliseconds only.
const SHARDS: usize = 256;

/// An entry starts with the lengths of its EPC and its key (a byte each), of its TID and its label
/// (two bytes each), and its class (two bytes). The four values follow.
const HEAD: usize = 8;

pub(super) struct Table {
    hasher: RandomState,
    shards: Box<[RwLock<Shard>]>,
}

/// The tag's stored key could not be opened.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Damaged;

#[derive(Default)]
struct Shard {
    /// Where each tag's entry starts.
    index: HashTable<u32>,
    /// Never grown in place, which would leave keys behind in freed memory.
    entries: Zeroizing<Vec<u8>>,
    /// How many bytes of entries have been replaced by later ones.
    waste: usize,
    classes: Vec<Class>,
}

/// What many tags have in common.
#[derive(Clone, Copy, PartialEq)]
struct Class {
    scheme: &'static dyn Scheme,
    carriers: Carriers,
    revoked: bool,
}

impl Table {
    pub(super) fn new() -> Self {
        Self::with_hasher(RandomState::default())
    }

    /// An empty table that can later [`replace`](Self::replace) this one.
    pub(super) fn successor(&self) -> Self {
        Self::with_hasher(self.hasher.clone())
    }

    fn with_hasher(hasher: RandomState) -> Self {
        Self { hasher, shards: (0..SHARDS).map(|_| RwLock::default()).collect() }
    }

    /// Takes on a successor's contents. A look-up meanwhile finds a tag's old entry or its new one.
    pub(super) fn replace(&self, successor: Self) {
        for (shard, new) in self.shards.iter().zip(successor.shards) {
            let mut new = new.into_inner();
            std::mem::swap(&mut *shard.write(), &mut new);
        }
    }

    pub(super) fn get(&self, epc: &Epc) -> Result<Option<Record>, Damaged> {
        let (hash, shard) = self.place(epc);
        let shard = shard.read();
        let is_it = |&at: &u32| epc_at(&shard.entries, at) == epc.as_bytes();
        let Some(&at) = shard.index.find(hash, is_it) else { return Ok(None) };
        let entry = &shard.entries[at as usize..];
        let [epc_len, key_len, tid_len, label_len, class] = head(entry);
        let (key, rest) = entry[HEAD + epc_len..].split_at(key_len);
        let (tid, label) = rest[..tid_len + label_len].split_at(tid_len);
        let Class { scheme, carriers, revoked } = shard.classes[class];
        let key = Key::new(key).map_err(|_| Damaged)?;
        let tid = (!tid.is_empty()).then(|| tid.into());
        let label = (!label.is_empty()).then(|| String::from_utf8_lossy(label).into_owned());
        Ok(Some(Record { epc: *epc, scheme, carriers, key, tid, label, revoked }))
    }

    /// Adds or replaces a tag. Without a key, it is [`Damaged`].
    pub(super) fn put(&self, tag: &Listed, key: Option<&Key>) {
        let (hash, shard) = self.place(&tag.epc);
        let shard = &mut *shard.write();
        let class =
            Class { scheme: tag.scheme, carriers: tag.kind().carriers, revoked: tag.revoked };
        let class = shard.classes.iter().position(|known| *known == class).unwrap_or_else(|| {
            shard.classes.push(class);
            shard.classes.len() - 1
        });
        // Enrolment allows far less than this, so only a row from elsewhere is cut.
        let [tid, label] = [tag.tid.as_deref(), tag.label.as_deref().map(str::as_bytes)]
            .map(|value| value.map_or(&[][..], |value| &value[..value.len().min(u16::MAX.into())]));
        let (epc, key) = (tag.epc.as_bytes(), key.map_or(&[][..], Key::expose));
        shard.make_room(HEAD + epc.len() + key.len() + tid.len() + label.len());

        let Shard { index, entries, waste, .. } = shard;
        let start = u32::try_from(entries.len()).expect("a terabyte of tags is out of reach");
        entries.extend([epc.len() as u8, key.len() as u8]);
        entries.extend(
            [tid.len(), label.len(), class].map(|n| (n as u16).to_le_bytes()).as_flattened(),
        );
        [epc, key, tid, label].iter().for_each(|value| entries.extend_from_slice(value));
        match index.find_mut(hash, |&at| epc_at(entries, at) == epc) {
            Some(at) => *waste += entry_at(entries, std::mem::replace(at, start)).len(),
            None => {
                index.insert_unique(hash, start, |&at| self.hasher.hash_one(epc_at(entries, at)));
            }
        }
    }

    /// How many tags it holds, and in how many bytes.
    pub(super) fn size(&self) -> (u64, u64) {
        self.shards.iter().fold((0, 0), |(tags, bytes), shard| {
            let shard = shard.read();
            let held = shard.entries.capacity() + shard.index.allocation_size();
            (tags + shard.index.len() as u64, bytes + held as u64)
        })
    }

    /// The index uses the hash's lowest bits and its highest, so the shard comes from the middle.
    fn place(&self, epc: &Epc) -> (u64, &RwLock<Shard>) {
        let hash = self.hasher.hash_one(epc.as_bytes());
        (hash, &self.shards[(hash >> 32) as usize % SHARDS])
    }
}

impl Shard {
    /// When the entries fill their space, moves those that are in use to half as much again.
    fn make_room(&mut self, needed: usize) {
        if self.entries.capacity() - self.entries.len() >= needed {
            return;
        }
        let live = self.entries.len() - self.waste;
        let mut moved = Zeroizing::new(Vec::with_capacity(live + live / 2 + needed));
        if self.waste == 0 {
            moved.extend_from_slice(&self.entries);
        } else {
            for at in &mut self.index {
                let entry = entry_at(&self.entries, *at);
                *at = moved.len() as u32;
                moved.extend_from_slice(entry);
            }
        }
        self.entries = moved;
        self.waste = 0;
    }
}

fn head(entry: &[u8]) -> [usize; 5] {
    let wide = |at: usize| u16::from_le_bytes([entry[at], entry[at + 1]]).into();
    [entry[0].into(), entry[1].into(), wide(2), wide(4), wide(6)]
}

fn epc_at(entries: &[u8], at: u32) -> &[u8] {
    let entry = &entries[at as usize..];
    &entry[HEAD..][..entry[0].into()]
}

fn entry_at(entries: &[u8], at: u32) -> &[u8] {
    let entry = &entries[at as usize..];
    &entry[..HEAD + head(entry)[..4].iter().sum::<usize>()]
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use proptest::prelude::*;

    use super::*;

    fn tag(epc: &[u8], label: Option<String>, tid: Option<Vec<u8>>, revoked: bool) -> Listed {
        let (epc, scheme) = (Epc::new(epc).unwrap(), tagvouch_auth::default_scheme());
        Listed { epc, scheme, carriers: None, tid, label, revoked }
    }

    #[test]
    fn a_tag_takes_under_120_bytes_however_often_it_changes() {
        const TAGS: u64 = 20_000;
        let (table, key) = (Table::new(), Key::from([7; 16]));
        for number in 0..4 * TAGS {
            let epc = &u128::from(number % TAGS).to_be_bytes()[4..];
            let label = Some(format!("Pallet {number:013}"));
            table.put(&tag(epc, label, Some(vec![1; 12]), false), Some(&key));
        }
        let (tags, bytes) = table.size();
        assert!(tags == TAGS && bytes < 120 * TAGS, "{tags} tags in {bytes} bytes");
    }

    proptest! {
        #![proptest_config(tagvouch_testkit::seeded(8))]

        #[test]
        fn it_answers_as_a_map_would(
            puts in prop::collection::vec(
                (0..700u16, 1..4usize, prop::option::of("[aé]{1,300}"), 0..33usize, any::<bool>()),
                2000,
            ),
        ) {
            let (table, mut model) = (Table::new(), HashMap::new());
            for (number, words, label, key_len, revoked) in puts {
                let tid = (key_len % 3 == 0).then(|| vec![key_len as u8; 4 + key_len]);
                let tag = tag(&number.to_be_bytes().repeat(words), label, tid, revoked);
                let key = Key::new(&vec![number as u8; key_len]).ok();
                table.put(&tag, key.as_ref());
                model.insert(tag.epc, key.map(|key| Some(tag.with_key(key))).ok_or(Damaged));
            }
            prop_assert_eq!(table.size().0, model.len() as u64);
            prop_assert_eq!(table.get(&Epc::new(&[9, 9]).unwrap()), Ok(None));
            for (epc, expected) in model {
                prop_assert_eq!(table.get(&epc), expected);
            }
        }
    }
}
