//! Recovering an outbox's folder, whatever state the last process left it in.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};

use tagvouch_text::file::sync_name;

use super::block::{Block, HEADER_LEN};
use super::cursor::CursorFile;
use super::folder::{Folder, open_or_create};
use super::index;
use super::log::{Log, Segment};
use super::scan::Scan;
use crate::batch::LINE_START;
use crate::files::unless_missing;
use crate::status::Notifier;
use crate::{Error, HistoryConfig, Level, OutboxConfig};

impl Log {
    /// Reads the folder, and starts a new segment.
    pub(super) fn recover(
        folder: &Folder,
        limits: OutboxConfig,
        history: HistoryConfig,
        notifier: &Notifier,
    ) -> Result<Self, Error> {
        let _ = fs::remove_file(folder.compacting());
        let firsts = folder.segments()?;
        let mut end = match firsts.last() {
            Some(&last) => {
                repair(folder, last, notifier).map_err(Error::at(&folder.segment(last)))?
            }
            None => 0,
        };
        // If segments were damaged or deleted, no sink may take new events for ones that it has had.
        for stored in CursorFile::all(folder)?.into_iter().filter_map(|(_, stored)| stored) {
            end = end.max(stored.settled_ahead.last().map_or(stored.next, |last| last + 1));
        }
        let mut segments = BTreeMap::new();
        for first in firsts {
            let path = folder.segment(first);
            let metadata = fs::metadata(&path).map_err(Error::at(&path))?;
            let (len, written) = (metadata.len(), metadata.modified().map_err(Error::at(&path))?);
            let index_len = index::size(&folder.index(first), len);
            segments.insert(first, Segment { len, written, index_len, counts: None, revision: 0 });
        }
        let path = folder.segment(end);
        open_or_create(&path).and_then(|_| sync_name(&path)).map_err(Error::at(&path))?;
        segments.insert(end, Segment::empty());
        let (cursors, lost, abandoned) = Default::default();
        Ok(Self { segments, end, cursors, lost, abandoned, limits, history })
    }
}

/// Whether the folder is an outbox with events that one of its sinks has yet to pass. It takes no
/// lock and writes nothing.
pub(crate) fn has_backlog(folder: &Folder) -> Result<bool, Error> {
    if !folder.check_format()? {
        return Ok(false);
    }
    let Some(&last) = folder.segments()?.last() else { return Ok(false) };
    let intact = unless_missing(intact_part(folder, last));
    let end = intact.map_err(Error::at(&folder.segment(last)))?.map_or(last, |(_, end)| end);
    let is_behind =
        |stored: Option<CursorFile>| stored.is_none_or(|it| !it.removed && it.next < end);
    Ok(CursorFile::all(folder)?.into_iter().any(|(_, stored)| is_behind(stored)))
}

/// Where a segment's last intact block ends: in bytes, and as a sequence number.
fn intact_part(folder: &Folder, first: u64) -> io::Result<(u64, u64)> {
    let mut scan = Scan::open(&folder.segment(first))?;
    let (len, mut intact_len, mut end) = (scan.len()?, 0, first);
    while let Some((_, block)) = scan.next(len)? {
        end = end.max(block.end());
        intact_len = scan.position();
    }
    Ok((intact_len, end))
}

/// Cuts off whatever follows a segment's last intact block, and returns where its events end.
fn repair(folder: &Folder, first: u64, notifier: &Notifier) -> io::Result<u64> {
    let path = folder.segment(first);
    let (intact_len, mut end) = intact_part(folder, first)?;
    let (mut file, mut rest) = (File::options().read(true).write(true).open(&path)?, Vec::new());
    file.seek(SeekFrom::Start(intact_len))?;
    let cut = file.read_to_end(&mut rest)?;
    if cut > 0 {
        if cut < HEADER_LEN || Block::claimed_len(&rest).is_some_and(|whole| whole > cut) {
            let message = format!("cut an unfinished write of {cut} bytes from {}", path.display());
            notifier.say(Level::Warning, message);
        } else {
            let copy = folder.damaged(first);
            let kept = match fs::copy(&path, &copy) {
                Ok(_) => format!("a copy is in {}", copy.display()),
                Err(error) => format!("no copy could be kept: {error}"),
            };
            let message = format!("cut {cut} damaged bytes from {}; {kept}", path.display());
            notifier.say(Level::Error, message);
            // Their numbers stay taken, so that a sink that had not had them counts them as lost.
            end += memchr::memmem::find_iter(&rest, LINE_START).count() as u64;
        }
        file.set_len(intact_len)?;
    }
    // The last process may have died between writing and flushing.
    file.sync_data()?;
    Ok(end)
}
