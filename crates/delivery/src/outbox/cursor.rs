//! One sink's place in the outbox.
//!
//! A cursor file holds, little-endian: the next event's sequence number (8 bytes), a hash of the
//! sink's destination (4), whether the sink has been removed (4), and a CRC-32 of those (4). It is
//! overwritten in place, which a disk does whole and which needs no space on a full one.
//!
//! If the sink has acknowledged later events out of turn, their sequence numbers follow (8 each),
//! then a CRC-32 of all that comes before. When that part is torn, they are only sent again.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;
use tagvouch_text::file::sync_name;

use super::block::{u32_at, u64_at};
use super::counts::VerdictFilter;
use super::folder::{Folder, open_or_create};
use crate::{Error, SinkConfig};

const LEN: usize = 20;

#[derive(Debug)]
pub(crate) struct Cursor {
    pub(super) name: String,
    pub(super) wanted: VerdictFilter,
    /// Whether the sink's latest attempt failed.
    pub(crate) is_failing: AtomicBool,
    position: Mutex<Position>,
    path: PathBuf,
    /// What the file holds. Locked while it is written.
    stored: Mutex<CursorFile>,
    saved: AtomicU64,
}

/// How far a sink has come. The file follows it.
#[derive(Debug, Clone)]
pub(crate) struct Position {
    pub(super) mark: Mark,
    /// Events after the mark that need not be sent again.
    pub(super) settled_ahead: BTreeSet<u64>,
}

/// The first event that a sink still needs.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Mark {
    pub(super) next: u64,
    /// The segment last read.
    pub(super) segment: u64,
    /// How many of the sink's events in that segment are known to come before `next`.
    pub(super) taken: u64,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct CursorFile {
    pub(super) next: u64,
    pub(super) destination: u32,
    pub(super) removed: bool,
    pub(super) settled_ahead: BTreeSet<u64>,
}

impl Mark {
    pub(super) fn at(next: u64) -> Self {
        Self { next, ..Self::default() }
    }
}

impl Cursor {
    /// Gives a sink the place that `from` has.
    pub(super) fn create(
        folder: &Folder,
        sink: &SinkConfig,
        from: CursorFile,
    ) -> Result<Self, Error> {
        let path = folder.cursor(sink.name());
        let stored = CursorFile { destination: sink.destination_hash(), removed: false, ..from };
        stored.write(&path).and_then(|()| sync_name(&path)).map_err(Error::at(&path))?;
        Ok(Self {
            name: sink.name().into(),
            wanted: VerdictFilter::by(sink),
            is_failing: false.into(),
            position: stored.position().into(),
            path,
            saved: stored.next.into(),
            stored: stored.into(),
        })
    }

    /// The first event that the sink has not taken.
    pub(crate) fn next(&self) -> u64 {
        self.position.lock().mark.next
    }

    pub(crate) fn position(&self) -> Position {
        self.position.lock().clone()
    }

    /// Moves on to `mark`, never back, and notes any of `settled` that lie beyond it.
    pub(crate) fn advance(&self, mark: Mark, settled: impl IntoIterator<Item = u64>) {
        let position = &mut *self.position.lock();
        if mark.next >= position.mark.next {
            position.mark = mark;
        }
        let next = position.mark.next;
        position.settled_ahead = position.settled_ahead.split_off(&next);
        position.settled_ahead.extend(settled.into_iter().filter(|sequence| *sequence > next));
    }

    /// Goes back to what was last saved.
    pub(crate) fn rewind(&self) {
        let stored = self.stored.lock();
        *self.position.lock() = stored.position();
    }

    /// The first event that the sink would be sent after a crash.
    pub(crate) fn saved(&self) -> u64 {
        self.saved.load(Ordering::Acquire)
    }

    pub(crate) fn has_saved(&self, position: &Position) -> bool {
        self.stored.lock().covers(position)
    }

    pub(crate) fn save(&self, position: Position) -> io::Result<()> {
        let mut stored = self.stored.lock();
        if !stored.covers(&position) {
            let Position { mark: Mark { next, .. }, settled_ahead } = position;
            let new = CursorFile { next, settled_ahead, ..*stored };
            new.write(&self.path)?;
            *stored = new;
            self.saved.store(next, Ordering::Release);
        }
        Ok(())
    }
}

impl CursorFile {
    pub(super) fn at(next: u64) -> Self {
        Self { next, ..Self::default() }
    }

    /// Every cursor in the folder by its sink's name, with `None` for a damaged one.
    pub(super) fn all(folder: &Folder) -> Result<Vec<(String, Option<Self>)>, Error> {
        let read = |name: String| {
            let path = folder.cursor(&name);
            Ok((name, Self::decode(&fs::read(&path).map_err(Error::at(&path))?)))
        };
        folder.stems(".cursor")?.into_iter().map(read).collect()
    }

    pub(super) fn position(&self) -> Position {
        Position { mark: Mark::at(self.next), settled_ahead: self.settled_ahead.clone() }
    }

    fn covers(&self, position: &Position) -> bool {
        (self.next, self.settled_ahead.len()) >= (position.mark.next, position.settled_ahead.len())
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let head = checked(bytes.get(..LEN)?)?;
        let ahead = checked(bytes).and_then(|all| all.get(LEN..)).unwrap_or_default();
        Some(Self {
            next: u64_at(head, 0),
            destination: u32_at(head, 8),
            removed: u32_at(head, 12) != 0,
            settled_ahead: ahead.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect(),
        })
    }

    pub(super) fn write(&self, path: &Path) -> io::Result<()> {
        let mut bytes = self.next.to_le_bytes().to_vec();
        bytes.extend(self.destination.to_le_bytes());
        bytes.extend(u32::from(self.removed).to_le_bytes());
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        if !self.settled_ahead.is_empty() {
            bytes.extend(self.settled_ahead.iter().flat_map(|sequence| sequence.to_le_bytes()));
            bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        }
        let mut file = open_or_create(path)?;
        let (head, ahead) = bytes.split_at(LEN);
        file.write_all(head)?;
        // On a full disk the cursor must still move, since that is what frees space.
        let _ = file.write_all(ahead);
        file.set_len(bytes.len() as u64)?;
        file.sync_data()
    }
}

/// What comes before the CRC-32 that ends `bytes`, if that holds.
fn checked(bytes: &[u8]) -> Option<&[u8]> {
    let (content, checksum) = bytes.split_last_chunk()?;
    (u32::from_le_bytes(*checksum) == crc32fast::hash(content)).then_some(content)
}
