//! A tag's past verdicts, from the segments that an outbox keeps.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use tagvouch_gen2::Epc;
use tagvouch_model::Verification;

use crate::files::unless_missing;
use crate::outbox::block::{self, Block};
use crate::outbox::folder::Folder;
use crate::outbox::index::Index;
use crate::outbox::scan::Scan;
use crate::{Error, seconds};

#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Found {
    /// Newest first.
    pub events: Vec<Verification>,
    /// Segments with damage, which may have hidden other events.
    pub damaged: Vec<PathBuf>,
}

/// Up to `limit` of a tag's latest verdicts, none older than `since`, from the outbox in `folder`.
///
/// It takes no lock and writes nothing, so it works whether or not a process has the outbox open.
/// A folder that is not there has no history.
pub fn look_up(
    folder: &Path,
    epc: &Epc,
    limit: usize,
    since: Option<SystemTime>,
) -> Result<Found, Error> {
    let since = since.unwrap_or(SystemTime::UNIX_EPOCH);
    let (folder, hash) = (Folder(folder.into()), block::epc_hash(epc));
    let mut search = Search { folder, hash, epc: *epc, since, limit, found: Found::default() };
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

struct Search {
    folder: Folder,
    hash: u32,
    epc: Epc,
    since: SystemTime,
    limit: usize,
    found: Found,
}

impl Search {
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
        let path = self.folder.segment(first);
        let indexed = Index::open(&self.folder.index(first), len).and_then(|mut index| {
            if index.newest_second < seconds(self.since) {
                return Some((Vec::new(), false));
            }
            Some((index.blocks(self.hash)?, index.is_damaged))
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
                Some((at, block)) if at == offset => self.block(block),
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
            if block.entries().any(|entry| entry.epc_hash == self.hash) {
                offsets.push(offset);
            }
            is_damaged = scan.skipped > 0;
        }
        // The active segment may end in a write that is under way.
        Ok((offsets, is_damaged || (!is_active && scan.skipped > 0)))
    }

    fn block(&mut self, block: Block<'_>) {
        let alike: Vec<_> = block.entries().filter(|entry| entry.epc_hash == self.hash).collect();
        let events = alike.iter().rev().filter_map(|entry| serde_json::from_slice(entry.line).ok());
        let matches = |it: &Verification| *it.tag.epc() == self.epc && it.time >= self.since;
        let wanted = self.limit - self.found.events.len();
        self.found.events.extend(events.filter(matches).take(wanted));
    }
}
