//! Past events, from the segments that an outbox keeps.
//!
//! Nothing here takes a lock or writes, so it works whether or not a process has the outbox open.
//! A folder that is not there has no history.

mod follower;

use std::path::{Path, PathBuf};
use std::{fs, io};

use itertools::Itertools;
use tagvouch_gen2::Epc;
use tagvouch_model::{Period, Verdict, Verification, format_time};
use tagvouch_text::safe;

use crate::files::unless_missing;
use crate::outbox::block::{self, Entry, PASS_CODE};
use crate::outbox::folder::Folder;
use crate::outbox::index::{Index, key_of_code, key_of_reader};
use crate::outbox::scan::Scan;
use crate::{Error, seconds};
pub use follower::{Follower, News};

/// Which verdicts are wanted. The default takes all.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Query {
    pub epc: Option<Epc>,
    /// Any of these, if there are some.
    pub verdicts: Vec<Verdict>,
    pub reader: Option<String>,
    pub period: Period,
}

#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Found {
    /// Newest first.
    pub events: Vec<Verification>,
    /// Segments with damage, which may have hidden other events.
    pub damaged: Vec<PathBuf>,
}

impl Query {
    pub fn matches(&self, event: &Verification) -> bool {
        self.epc.is_none_or(|epc| epc == *event.tag.epc())
            && (self.verdicts.is_empty() || self.verdicts.contains(&event.verdict))
            && self.reader.as_deref().is_none_or(|reader| reader == &*event.reader)
            && self.period.contains(event.time)
    }
}

/// Up to `limit` of the latest verdicts that match, from the outbox in `folder`.
pub fn search(folder: &Path, query: &Query, limit: usize) -> Result<Found, Error> {
    let (folder, sieve) = (Folder(folder.into()), Sieve::new(query));
    let mut search = Search { folder, query, sieve, limit, found: Found::default() };
    if search.folder.check_format()? {
        for (age, first) in search.folder.segments()?.into_iter().rev().enumerate() {
            if search.is_done() {
                break;
            }
            let path = search.folder.segment(first);
            // Retention may delete a segment at any moment.
            let damaged = unless_missing(search.settled_segment(first, age == 0));
            if damaged.map_err(Error::at(&path))? == Some(true) {
                search.found.damaged.push(path);
            }
        }
    }
    Ok(search.found)
}

/// A query as the index and a line's bytes can answer it, without parsing. It lets through all
/// that match, and a few more.
struct Sieve {
    epc_hash: Option<u32>,
    codes: Vec<u8>,
    reader: Option<Vec<u8>>,
    since: Option<String>,
    until: Option<String>,
}

impl Sieve {
    fn new(query: &Query) -> Self {
        let as_stored = |name: &String| {
            let json = serde_json::Value::from(name.as_str()).to_string();
            safe::json_for_terminal(&json).split('"').nth(1).unwrap_or_default().as_bytes().into()
        };
        Self {
            epc_hash: query.epc.as_ref().map(block::epc_hash),
            codes: query.verdicts.iter().copied().map(block::code_of).collect(),
            reader: query.reader.as_ref().map(as_stored),
            since: query.period.since.map(format_time),
            until: query.period.until.map(format_time),
        }
    }

    fn lets_through(&self, entry: &Entry) -> bool {
        self.epc_hash.is_none_or(|hash| hash == entry.epc_hash)
            && entry.verdict_code != PASS_CODE
            && (self.codes.is_empty() || self.codes.contains(&entry.verdict_code))
            && self.reader.as_deref().is_none_or(|reader| entry.reader() == Some(reader))
            && self.since.as_ref().is_none_or(|since| since.as_bytes() <= entry.time())
            && self.until.as_ref().is_none_or(|until| entry.time() < until.as_bytes())
    }

    /// The offsets of the blocks to read, in order. `None` if the index cannot tell.
    fn blocks(&self, index: &mut Index) -> Option<Vec<u64>> {
        let codes =
            (!self.codes.is_empty()).then(|| self.codes.iter().copied().map(key_of_code).collect());
        let reader = self.reader.as_deref().map(|reader| vec![key_of_reader(reader)]);
        let conditions =
            [self.epc_hash.map(|hash| vec![hash]), codes, reader].into_iter().flatten();
        let lists: Vec<_> =
            conditions.map(|keys| blocks_with_any(index, keys)).collect::<Option<_>>()?;
        lists.into_iter().reduce(|mut all, list| {
            all.retain(|offset| list.binary_search(offset).is_ok());
            all
        })
    }
}

fn blocks_with_any(index: &mut Index, keys: Vec<u32>) -> Option<Vec<u64>> {
    let lists: Vec<_> = keys.into_iter().map(|key| index.blocks(key)).collect::<Option<_>>()?;
    Some(lists.into_iter().kmerge().dedup().collect())
}

struct Search<'a> {
    folder: Folder,
    query: &'a Query,
    sieve: Sieve,
    limit: usize,
    found: Found,
}

impl Search<'_> {
    fn is_done(&self) -> bool {
        self.found.events.len() >= self.limit
    }

    /// Searches one segment, and returns whether it is damaged. One that was compacted meanwhile only
    /// seems so, and is searched again.
    fn settled_segment(&mut self, first: u64, is_active: bool) -> io::Result<bool> {
        let (path, found_before) = (self.folder.segment(first), self.found.events.len());
        loop {
            let len = fs::metadata(&path)?.len();
            let is_damaged = self.segment(first, len, is_active)?;
            if !is_damaged || is_active || fs::metadata(&path)?.len() == len {
                return Ok(is_damaged);
            }
            self.found.events.truncate(found_before);
        }
    }

    fn segment(&mut self, first: u64, len: u64, is_active: bool) -> io::Result<bool> {
        let (path, Period { since, until }) = (self.folder.segment(first), self.query.period);
        let indexed = Index::open(&self.folder.index(first), len).and_then(|mut index| {
            let is_outside = since.is_some_and(|since| index.newest_second < seconds(since))
                || until.is_some_and(|until| index.oldest_second > seconds(until));
            if is_outside && !index.is_damaged {
                return Some((Vec::new(), false));
            }
            Some((self.sieve.blocks(&mut index)?, index.is_damaged))
        });
        let (offsets, mut is_damaged) = match indexed {
            Some(found) => found,
            None => self.scan(&path, len, is_active)?,
        };
        if offsets.is_empty() {
            return Ok(is_damaged);
        }
        let mut scan = Scan::open(&path)?;
        for offset in offsets.into_iter().rev() {
            scan.seek(offset);
            match scan.next(len)? {
                Some((at, block)) if at == offset => self.take(block.entries()),
                _ => is_damaged = true,
            }
            if self.is_done() {
                break;
            }
        }
        Ok(is_damaged)
    }

    /// Finds by reading what an index would tell.
    fn scan(&self, path: &Path, len: u64, is_active: bool) -> io::Result<(Vec<u64>, bool)> {
        let (mut scan, mut offsets, mut is_damaged) = (Scan::open(path)?, Vec::new(), false);
        while let Some((offset, block)) = scan.next(len)? {
            if block.entries().any(|entry| self.sieve.lets_through(&entry)) {
                offsets.push(offset);
            }
            is_damaged = scan.skipped > 0;
        }
        // The active segment may end in a write that is under way.
        Ok((offsets, is_damaged || (!is_active && scan.skipped > 0)))
    }

    fn take<'e>(&mut self, entries: impl Iterator<Item = Entry<'e>>) {
        let alike = Vec::from_iter(entries.filter(|entry| self.sieve.lets_through(entry)));
        let events = alike.iter().rev().filter_map(|entry| serde_json::from_slice(entry.line).ok());
        let wanted = self.limit - self.found.events.len();
        self.found.events.extend(events.filter(|event| self.query.matches(event)).take(wanted));
    }
}
