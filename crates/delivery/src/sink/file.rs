//! Rotating JSON Lines and CSV files.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use tagvouch_model::{Lines, format_time};
use tagvouch_text::file::{folder_of, sync_name};

use super::append::{self, cut_half_line, is_same_file, start_of, truncate};
use super::{Failure, events};
use crate::config::Kind;
use crate::outbox::block::{LINE_START, seconds};
use crate::outbox::folder::unless_missing;
use crate::{SinkConfig, lock};

const DEFAULT_ROTATE_SIZE: u64 = 100_000_000;
const LEAST_ROTATE_SIZE: u64 = 1000;
const CSV_START: &[u8] = b"id,time,reader,";
/// Of a rotated file's name, with 0 for any digit.
const STAMP: &[u8] = b"00000000T000000.000000Z";

pub(crate) struct Settings {
    path: PathBuf,
    is_csv: bool,
    rotate_size: u64,
    rotate_every: Option<Duration>,
    keep: Option<usize>,
}

pub(crate) struct Rotating {
    settings: Settings,
    file: Arc<File>,
    unflushed: Unflushed,
}

/// The file that must be flushed before its sink's cursor moves.
#[derive(Clone, Default)]
pub(crate) struct Unflushed {
    file: Arc<Mutex<Option<Arc<File>>>>,
    /// The system reports a failed flush once, so it is kept for the cursor to hear of.
    failure: Arc<Mutex<Option<io::Error>>>,
}

impl Unflushed {
    /// Succeeds if all that was written since the last call is on disk.
    pub(crate) fn confirm(&self) -> io::Result<()> {
        self.flush();
        lock(&self.failure).take().map_or(Ok(()), Err)
    }

    fn flush(&self) {
        let (mut failure, file) = (lock(&self.failure), lock(&self.file).clone());
        if let Some(Err(error)) = file.map(|file| file.sync_data()) {
            *failure = Some(error);
        }
    }
}

impl Settings {
    pub(super) fn new(path: &Path, config: &SinkConfig) -> Result<Self, String> {
        let rotate_size = config.keys.rotate_size.map_or(DEFAULT_ROTATE_SIZE, |size| size.as_u64());
        if rotate_size < LEAST_ROTATE_SIZE {
            return Err("the least `rotate_size` is 1kB; write it like \"100MB\"".into());
        }
        let settings = Self {
            path: path.into(),
            is_csv: config.kind == Kind::Csv,
            rotate_size,
            rotate_every: config.keys.rotate_every.map(|span| span.0),
            keep: config.keys.keep.map(usize::from),
        };
        settings.check_existing().map_err(|error| settings.explain(error))?;
        Ok(settings)
    }

    /// A mistyped path must not spoil some other file.
    fn check_existing(&self) -> io::Result<()> {
        let Some(metadata) = unless_missing(fs::metadata(&self.path))? else { return Ok(()) };
        if !metadata.is_file() {
            return Err(io::Error::other("it is not an ordinary file"));
        }
        let expected = if self.is_csv { CSV_START } else { LINE_START };
        let start = start_of(&File::open(&self.path)?, expected.len())?;
        // A power cut can leave zeros in place of what was not flushed.
        match expected.starts_with(&start) || start.iter().all(|byte| *byte == 0) {
            true => Ok(()),
            false => Err(io::Error::other("it holds something other than this sink's events")),
        }
    }

    pub(super) fn open(self, unflushed: &Unflushed) -> Result<Rotating, Failure> {
        let file = self.open_file(unflushed).map_err(|error| self.explain(error))?;
        Ok(Rotating { settings: self, file, unflushed: unflushed.clone() })
    }

    fn open_file(&self, unflushed: &Unflushed) -> io::Result<Arc<File>> {
        unflushed.flush();
        if let Some(old) = lock(&unflushed.file).take() {
            let _ = old.unlock();
        }
        fs::create_dir_all(folder_of(&self.path))?;
        let file = append::open(&self.path)?;
        // On Windows a lock would keep readers out too.
        if cfg!(unix) && matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock)) {
            return Err(io::Error::other("another process is writing to it"));
        }
        cut_half_line(&file, &self.path)?;
        sync_name(&self.path)?;
        Ok(lock(&unflushed.file).insert(Arc::new(file)).clone())
    }

    fn explain(&self, error: io::Error) -> String {
        format!("cannot write {}: {error}", self.path.display())
    }

    /// What comes before and after the time in a rotated file's name.
    fn affixes(&self) -> (String, String) {
        let stem = self.path.file_stem().unwrap_or_default().display();
        let extension = self.path.extension().map(|extension| format!(".{}", extension.display()));
        (format!("{stem}-"), extension.unwrap_or_default())
    }

    /// Periods count from midnight UTC, so a daily file holds one date.
    fn is_due(&self, file: &Metadata) -> io::Result<bool> {
        let period = |time| self.rotate_every.map(|every| seconds(time) / every.as_secs().max(1));
        Ok(file.len() >= self.rotate_size
            || (file.len() > 0 && period(file.modified()?) != period(SystemTime::now())))
    }

    /// Gives the file the time of its last write as its name.
    fn rotate(&self, file: &Metadata) -> io::Result<()> {
        let ((before, after), mut time) = (self.affixes(), file.modified()?);
        loop {
            let stamp = format_time(time).replace(['-', ':'], "");
            let rotated = self.path.with_file_name(format!("{before}{stamp}{after}"));
            if !rotated.try_exists()? {
                return fs::rename(&self.path, rotated);
            }
            time += Duration::from_micros(1);
        }
    }

    fn prune(&self) -> io::Result<()> {
        let Some(keep) = self.keep else { return Ok(()) };
        let (before, after) = self.affixes();
        let is_rotated = |name: &str| {
            let stamp = name.strip_prefix(&before).and_then(|rest| rest.strip_suffix(&after));
            let shape = |byte: u8| if byte.is_ascii_digit() { b'0' } else { byte };
            stamp.is_some_and(|stamp| stamp.bytes().map(shape).eq(STAMP.iter().copied()))
        };
        let entries = fs::read_dir(folder_of(&self.path))?.flatten();
        let rotated = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_rotated));
        let mut rotated: Vec<_> = rotated.map(|entry| entry.path()).collect();
        rotated.sort();
        rotated.iter().rev().skip(keep).try_for_each(fs::remove_file)
    }
}

impl Rotating {
    pub(super) fn send(&mut self, lines: &[u8]) -> Result<(), Failure> {
        let mut csv = Vec::new();
        let (header, rows) = if self.settings.is_csv {
            let mut format = Lines::csv();
            events(lines)?.iter().for_each(|(_, event)| format.add(event));
            format.flush_to(&mut csv).map_err(|error| error.to_string())?;
            csv.split_at(memchr::memchr(b'\n', &csv).map_or(0, |end| end + 1))
        } else {
            (&[][..], lines)
        };
        Ok(self.append(header, rows).map_err(|error| self.settings.explain(error))?)
    }

    fn append(&mut self, header: &[u8], rows: &[u8]) -> io::Result<()> {
        let len = self.prepare(header)?;
        let mut file = &*self.file;
        let header = if len == 0 { header } else { &[] };
        let written = file.write_all(header).and_then(|()| file.write_all(rows));
        written.inspect_err(|_| drop(truncate(file, &self.settings.path, len)))
    }

    /// Starts a new file if it is time, if this one has other columns than `header`, or if another
    /// program has taken it. Returns its length.
    fn prepare(&mut self, header: &[u8]) -> io::Result<u64> {
        let named = unless_missing(fs::metadata(&self.settings.path))?;
        let open = self.file.metadata()?;
        if !named.is_some_and(|named| is_same_file(&named, &open)) {
            self.reopen()?;
        }
        let open = self.file.metadata()?;
        let has_other_columns = open.len() > 0 && start_of(&self.file, header.len())? != header;
        if !has_other_columns && !self.settings.is_due(&open)? {
            return Ok(open.len());
        }
        self.settings.rotate(&open)?;
        self.settings.prune()?;
        self.reopen()?;
        Ok(self.file.metadata()?.len())
    }

    fn reopen(&mut self) -> io::Result<()> {
        self.settings.check_existing()?;
        self.file = self.settings.open_file(&self.unflushed)?;
        Ok(())
    }
}
