//! Reads a history once through, and then whatever is added to it.

use std::io;
use std::path::Path;
use std::time::SystemTime;

use tagvouch_model::{Pass, Verdict, Verification};

use super::blocks_with_any;
use crate::files::unless_missing;
use crate::outbox::block::{Block, PASS_CODE, code_of};
use crate::outbox::folder::Folder;
use crate::outbox::index::{Index, key_of_code};
use crate::outbox::scan::Scan;
use crate::{Error, seconds};

#[derive(Debug)]
pub struct Follower {
    folder: Folder,
    /// The verdicts that are given whole, however old, as every alarm of two places is.
    wanted: Vec<u8>,
    /// The sequence number of the next event.
    next: u64,
    /// The segment that was read last, and where its next block would be.
    place: (u64, u64),
    /// Whether the events just before `next` were deleted unread.
    has_hole: bool,
    kept_from: Option<u64>,
}

#[derive(Debug)]
pub enum News {
    /// A verdict of the period, with a time in seconds since 1970 that is at most a moment late.
    Counted {
        second: u64,
        verdict: Verdict,
        is_simulated: bool,
    },
    Wanted(Box<Verification>),
    Pass(Box<Pass>),
}

impl Follower {
    pub fn new(folder: &Path, wanted: &[Verdict]) -> Self {
        let wanted = wanted.iter().copied().map(code_of).collect();
        Self {
            folder: Folder(folder.into()),
            wanted,
            next: 0,
            place: (0, 0),
            has_hole: false,
            kept_from: None,
        }
    }

    /// If events were deleted before it came to them, the second from which none was.
    pub fn kept_from(&self) -> Option<u64> {
        if self.has_hole { Some(seconds(SystemTime::now())) } else { self.kept_from }
    }

    /// Tells of each event that it has not told of yet. Verdicts before `since` are not counted.
    pub fn poll(&mut self, since: SystemTime, tell: &mut dyn FnMut(News)) -> Result<(), Error> {
        if !self.folder.check_format()? {
            return Ok(());
        }
        let segments = self.folder.segments()?;
        let start = segments.partition_point(|first| *first <= self.next).saturating_sub(1);
        for (at, &first) in segments.iter().enumerate().skip(start) {
            self.has_hole |= first > self.next;
            let read = unless_missing(self.segment(first, seconds(since), tell));
            let read = read.map_err(Error::at(&self.folder.segment(first)))?;
            if let Some(&end) = segments.get(at + 1).filter(|_| read.is_some()) {
                self.next = self.next.max(end);
            }
        }
        Ok(())
    }

    fn segment(&mut self, first: u64, since: u64, tell: &mut dyn FnMut(News)) -> io::Result<()> {
        let mut scan = Scan::open(&self.folder.segment(first))?;
        let len = scan.len()?;
        let is_begun = self.place.0 == first && (1..=len).contains(&self.place.1);
        let index = if is_begun { None } else { Index::open(&self.folder.index(first), len) };
        let codes = self.wanted.iter().copied().chain([PASS_CODE, code_of(Verdict::Inconclusive)]);
        let keys = codes.map(key_of_code).collect();
        let old = index.filter(|index| index.newest_second < since);
        if let Some(offsets) = old.and_then(|mut index| blocks_with_any(&mut index, keys)) {
            for offset in offsets {
                scan.seek(offset);
                scan.next(len)?.into_iter().for_each(|(_, block)| self.block(block, since, tell));
            }
            self.has_hole = false;
            return Ok(());
        }
        scan.seek(if is_begun { self.place.1 } else { 0 });
        while let Some((_, block)) = scan.next(len)? {
            if block.is_gap() {
                self.has_hole |= block.end() > self.next;
            } else if std::mem::take(&mut self.has_hole) {
                self.kept_from = Some(block.newest_second);
            }
            self.block(block, since, tell);
            self.place = (first, scan.position());
        }
        Ok(())
    }

    fn block(&mut self, block: Block<'_>, since: u64, tell: &mut dyn FnMut(News)) {
        let (second, told) = (block.newest_second, self.next.saturating_sub(block.first));
        for entry in block.entries().skip(told as usize) {
            let code = entry.verdict_code;
            if let Some(&verdict) = Verdict::ALL.get(usize::from(code)).filter(|_| second >= since)
            {
                tell(News::Counted { second, verdict, is_simulated: entry.is_simulated() });
            }
            let is_alarm = code == code_of(Verdict::Inconclusive) && entry.is_in_two_places();
            let whole = match code {
                PASS_CODE => serde_json::from_slice(entry.line).map(News::Pass),
                _ if is_alarm || self.wanted.contains(&code) => {
                    serde_json::from_slice(entry.line).map(News::Wanted)
                }
                _ => continue,
            };
            whole.into_iter().for_each(&mut *tell);
        }
        self.next = self.next.max(block.end());
    }
}
