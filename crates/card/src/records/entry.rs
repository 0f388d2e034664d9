//! One name and value on the card: where it lies, in clear, and then the sealed rest.

use std::ops::Range;

use zeroize::Zeroizing;

use super::area::Area;
use super::seal::{AUTHENTICATOR_LEN, Keys, NONCE_LEN};
use crate::{BLOCK, Error};

/// The list of runs must lie in the first block, since it says where the second is.
const MOST_RUNS: usize = 7;

#[derive(Clone)]
pub(super) struct Entry {
    pub(super) name: String,
    pub(super) value: Zeroizing<Vec<u8>>,
    pub(super) blocks: Vec<usize>,
    pub(super) authenticator: [u8; AUTHENTICATOR_LEN],
}

impl Entry {
    /// The entry and the bytes for its blocks, or `None` if it does not fit in the free runs.
    pub(super) fn seal(
        keys: &Keys,
        free: &[Range<usize>],
        name: &str,
        value: &[u8],
    ) -> Option<(Self, Vec<u8>)> {
        let length = name.len() + value.len();
        let runs = allocate(free, length)?;
        let mut clear = vec![runs.len() as u8];
        clear.extend(runs.iter().flat_map(|run| [run.start as u8, run.len() as u8]));
        let padding = vec![0; capacity(&runs) - length];
        let lengths = [name.len() as u8, padding.len() as u8];
        let body = Zeroizing::new([&lengths, name.as_bytes(), value, &padding].concat());
        let bytes = keys.seal(&clear, &body);
        let (blocks, authenticator) = (runs.into_iter().flatten().collect(), *bytes.last_chunk()?);
        let entry = Self { name: name.into(), value: value.to_vec().into(), blocks, authenticator };
        Some((entry, bytes))
    }

    /// The entry that starts in this block, or `None` if there is no sound one.
    pub(super) fn read(area: &mut Area, keys: &Keys, head: usize) -> Result<Option<Self>, Error> {
        let first = area.read(head..head + 1)?;
        let Some(runs) = first.get(1..1 + 2 * usize::from(first[0])) else { return Ok(None) };
        let run = |&[start, length]: &[u8; 2]| {
            usize::from(start)..usize::from(start) + usize::from(length)
        };
        let blocks: Vec<usize> = runs.as_chunks().0.iter().flat_map(run).collect();
        let is_inside = blocks.iter().all(|block| area.data().contains(block));
        if blocks.first() != Some(&head) || !is_inside || !blocks.is_sorted_by(|a, b| a < b) {
            return Ok(None);
        }
        let bytes = area.read(blocks.iter().copied())?;
        let open = || {
            let body = keys.open(&bytes, 1 + runs.len())?;
            let (&[name_len, padding], rest) = body.split_first_chunk()?;
            let (name, rest) = rest.split_at_checked(name_len.into())?;
            let value = rest[..rest.len().checked_sub(padding.into())?].to_vec().into();
            let name = String::from_utf8(name.into()).ok()?;
            Some(Self { name, value, blocks, authenticator: *bytes.last_chunk()? })
        };
        Ok(open())
    }
}

fn overhead(runs: usize) -> usize {
    1 + 2 * runs + NONCE_LEN + 2 + AUTHENTICATOR_LEN
}

/// The bytes of name and value that these runs hold.
fn capacity(runs: &[Range<usize>]) -> usize {
    (BLOCK * runs.iter().map(Range::len).sum::<usize>()).saturating_sub(overhead(runs.len()))
}

fn longest(free: &[Range<usize>]) -> Vec<Range<usize>> {
    let mut runs = free.to_vec();
    runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
    runs.truncate(MOST_RUNS);
    runs
}

pub(super) fn room(free: &[Range<usize>]) -> usize {
    capacity(&longest(free))
}

/// The first run that is long enough, or else as few as will do.
fn allocate(free: &[Range<usize>], length: usize) -> Option<Vec<Range<usize>>> {
    let longest = longest(free);
    let choices = free.chunks(1).chain((2..=longest.len()).map(|count| &longest[..count]));
    let mut runs = choices.into_iter().find(|runs| capacity(runs) >= length)?.to_vec();
    let spare = (capacity(&runs) - length) / BLOCK;
    runs.last_mut()?.end -= spare;
    runs.sort_by_key(|run| run.start);
    Some(runs)
}
