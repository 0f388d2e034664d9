//! The thread that appends to the outbox.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::time::{Duration, Instant, SystemTime};

use bytesize::ByteSize;
use tagvouch_text::file::sync_name;

use super::Outbox;
use super::block::BlockBuilder;
use super::folder::{is_out_of_space, open_or_create};
use super::log::Segment;
use super::space::{Eviction, Shortage};
use crate::{Level, WhenFull};

/// A flush costs far more than an event, so those that arrive within this time share one.
const COMMIT_INTERVAL: Duration = Duration::from_millis(8);
const MAX_COMMIT_LEN: usize = 4 << 20;
const RETRY_INTERVAL: Duration = Duration::from_millis(100);
const IDLE_INTERVAL: Duration = Duration::from_secs(1);

struct Writer<'a> {
    outbox: &'a Outbox,
    /// The active segment. `None` before the first write to it, and after one that failed.
    file: Option<File>,
    len: u64,
    /// When its first event was written.
    begun: Option<Instant>,
    blocks: VecDeque<BlockBuilder>,
    buffer: Vec<u8>,
    is_stuck: bool,
}

enum WriteError {
    Full(u64),
    Disk(io::Error),
}

/// Writes what is queued, until the queue is closed.
pub(crate) fn write(outbox: &Outbox) {
    let (blocks, buffer) = Default::default();
    let mut writer =
        Writer { outbox, file: None, len: 0, begun: None, blocks, buffer, is_stuck: false };
    loop {
        let max_wait = if writer.is_stuck { Duration::ZERO } else { IDLE_INTERVAL };
        let open = outbox.queue.take(&mut writer.blocks, max_wait);
        let started = Instant::now();
        let written = writer.write_blocks();
        writer.report(written.err());
        if !open {
            return outbox.queue.abandon();
        }
        let interval = if writer.is_stuck { RETRY_INTERVAL } else { COMMIT_INTERVAL };
        outbox.queue.pause(interval.saturating_sub(started.elapsed()));
    }
}

impl Writer<'_> {
    fn write_blocks(&mut self) -> Result<(), WriteError> {
        if self.is_old() {
            // Only retention waits for this, and it is tried again.
            let _ = self.start_segment();
        }
        while !self.blocks.is_empty() {
            if let Err(error) = self.commit()
                && !self.free_space(&error)
            {
                return Err(error);
            }
        }
        Ok(())
    }

    /// Events that a sink is owed cannot expire, so ending a segment of those alone gains nothing.
    fn is_old(&self) -> bool {
        let log = self.outbox.log.lock();
        self.begun.is_some_and(|begun| begun.elapsed() >= log.segment_age())
            && (log.passed() > log.active() || log.active_has_history())
    }

    /// Writes and flushes as many blocks as suit one write.
    fn commit(&mut self) -> Result<(), WriteError> {
        let log = self.outbox.log.lock();
        let (mut end, segment_len) = (log.end, log.segment_len());
        if log.total_bytes() >= log.capacity() {
            return Err(WriteError::Full(log.capacity()));
        }
        drop(log);
        if self.len >= segment_len {
            self.start_segment().map_err(WriteError::Disk)?;
        }
        // On a disk that is nearly full, a small write may fit where a large one would not.
        let most = if self.file.is_some() { MAX_COMMIT_LEN } else { 1 };
        let (max_len, mut taken) = (most.min((segment_len - self.len) as usize), 0);
        self.buffer.clear();
        while let Some(block) = self.blocks.get(taken).filter(|_| self.buffer.len() < max_len) {
            block.encode(end, &mut self.buffer);
            end += block.count();
            taken += 1;
        }
        self.append().map_err(WriteError::Disk)?;
        self.begun.get_or_insert_with(Instant::now);
        let mut log = self.outbox.log.lock();
        let active = log.active();
        let segment = log.segments.entry(active).or_insert_with(Segment::empty);
        segment.len = self.len;
        segment.written = SystemTime::now();
        let counts = segment.counts.get_or_insert_default();
        self.blocks.range(..taken).for_each(|block| counts.add(&block.counts));
        log.end = end;
        drop(log);
        self.outbox.end.send_replace(end);
        self.outbox.queue.accept(self.blocks.drain(..taken));
        Ok(())
    }

    /// After a failed flush the system may have forgotten the data, so it is all written afresh.
    fn append(&mut self) -> io::Result<()> {
        let mut file = self.file.take().map_or_else(|| self.reopen(), Ok)?;
        if let Err(error) = file.write_all(&self.buffer).and_then(|()| file.sync_data()) {
            let _ = file.set_len(self.len);
            return Err(error);
        }
        self.len += self.buffer.len() as u64;
        self.file = Some(file);
        Ok(())
    }

    fn reopen(&self) -> io::Result<File> {
        let path = self.outbox.folder.segment(self.outbox.log.lock().active());
        let mut file = open_or_create(&path)?;
        file.set_len(self.len)?;
        file.seek(SeekFrom::Start(self.len))?;
        Ok(file)
    }

    fn start_segment(&mut self) -> io::Result<()> {
        let first = self.outbox.end();
        let path = self.outbox.folder.segment(first);
        let file = File::create(&path)?;
        if let Err(error) = sync_name(&path) {
            // Left there, it would claim the events that the old segment goes on to take.
            let _ = std::fs::remove_file(&path);
            return Err(error);
        }
        self.file = Some(file);
        self.len = 0;
        self.begun = None;
        self.outbox.log.lock().segments.insert(first, Segment::empty());
        Ok(())
    }

    /// Takes one step towards space for new events. Returns whether to try writing again.
    fn free_space(&mut self, error: &WriteError) -> bool {
        let is_disk_full = match error {
            WriteError::Full(_) => false,
            WriteError::Disk(error) if is_out_of_space(error) => true,
            WriteError::Disk(_) => return false,
        };
        let is_closing = !self.outbox.queue.pause(Duration::ZERO);
        let mut shortage = Shortage { is_disk_full, can_trim: true, is_closing };
        match self.outbox.trim_history(|_, _| true) {
            Ok(Some(events)) if is_disk_full => {
                let message =
                    format!("{}: deleted {events} events from the history", shortage.cause());
                self.outbox.notifier.say(Level::Error, message);
                return true;
            }
            Ok(Some(_)) => return true,
            Ok(None) => {}
            // The history's own thread says why.
            Err(_) => shortage.can_trim = false,
        }
        let log = self.outbox.log.lock();
        let (active_has_history, when_full) = (log.active_has_history(), log.limits.when_full);
        drop(log);
        if active_has_history {
            if self.end_segment() {
                return true;
            }
            shortage.can_trim = false;
        }
        if when_full == WhenFull::DropNew {
            return false;
        }
        match self.outbox.evict(shortage) {
            Eviction::Done => true,
            Eviction::TooSoon => {
                self.outbox.queue.pause(COMMIT_INTERVAL);
                true
            }
            Eviction::SegmentIsActive => self.end_segment(),
            Eviction::Impossible => false,
        }
    }

    /// Only a finished segment can give up its space. Returns whether there is one more now.
    fn end_segment(&mut self) -> bool {
        self.len > 0 && self.start_segment().is_ok()
    }

    fn report(&mut self, error: Option<WriteError>) {
        if error.is_some() == self.is_stuck {
            return;
        }
        self.is_stuck = error.is_some();
        let folder = self.outbox.folder.0.display();
        let problem = error.map(|error| match error {
            WriteError::Full(size) => format!("the outbox {folder} is full at {}", ByteSize(size)),
            WriteError::Disk(error) => format!("cannot write to the outbox {folder}: {error}"),
        });
        let (level, message) = match problem {
            Some(problem) => (Level::Error, format!("{problem}; new events will be dropped")),
            None => {
                let dropped = self.outbox.queue.status().dropped;
                (Level::Info, format!("the outbox has room again; {dropped} events dropped so far"))
            }
        };
        self.outbox.notifier.say(level, message);
        self.outbox.queue.set_full(self.is_stuck);
    }
}
