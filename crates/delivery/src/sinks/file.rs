//! Rotating JSON Lines and CSV files.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytesize::ByteSize;
use serde::Deserialize;
use tagvouch_model::{Lines, format_time};
use tagvouch_text::file::{folder_of, sync_name};

use super::common::kind::{
    Destination, Events, KeyGroup, Keys, Kind, MAX_BATCH, Parsed, Period, Settings, SinkBox,
};
use super::common::url::Url;
use crate::batch::LINE_START;
use crate::files::{self, Unflushed, is_same_file, start_of, unless_missing};
use crate::{Batch, ConfigError, Limits, Sink, SinkError, seconds};

pub(super) const JSONL: Kind = Kind {
    name: "jsonl",
    schemes: &["jsonl"],
    form: "jsonl:FILE",
    keys: &[KeyGroup::of::<RotationKeys>()],
    parse: |url, keys| FileSettings::parse(url, keys, Format::JsonLines),
};

pub(super) const CSV: Kind = Kind {
    name: "csv",
    schemes: &["csv"],
    form: "csv:FILE",
    parse: |url, keys| FileSettings::parse(url, keys, Format::Csv),
    ..JSONL
};

const DEFAULT_ROTATE_SIZE: u64 = 100_000_000;
const LEAST_ROTATE_SIZE: u64 = 1000;
const CSV_START: &[u8] = b"id,time,";
/// Of a rotated file's name, with 0 for any digit.
const STAMP: &[u8] = b"00000000T000000.000000Z";

#[derive(Clone, PartialEq)]
struct FileSettings {
    path: PathBuf,
    format: Format,
    keys: RotationKeys,
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    JsonLines,
    Csv,
}

#[derive(Clone, PartialEq, Deserialize)]
struct RotationKeys {
    rotate_size: Option<ByteSize>,
    rotate_every: Option<Period>,
    keep: Option<NonZeroUsize>,
}

struct FileSink {
    settings: FileSettings,
    /// Holds the open file.
    unflushed: Unflushed,
}

impl Settings for FileSettings {
    fn destination(&self) -> Destination<'_> {
        Destination::File(&self.path)
    }

    fn paths(&mut self) -> Vec<&mut PathBuf> {
        vec![&mut self.path]
    }

    fn check(&self) -> Result<(), ConfigError> {
        if self.rotate_size() < LEAST_ROTATE_SIZE {
            let rule = "the least `rotate_size` is 1kB; write it like \"100MB\"";
            return Err(ConfigError::Invalid(rule));
        }
        self.check_existing().map_err(ConfigError::writing(&self.path))
    }

    fn sink(&self, unflushed: &Unflushed) -> SinkBox {
        Box::new(FileSink { settings: self.clone(), unflushed: unflushed.clone() })
    }
}

impl FileSettings {
    fn parse(url: &Url<'_>, keys: &Keys, format: Format) -> Parsed {
        Ok(Box::new(Self { path: url.path()?, format, keys: keys.get()? }))
    }

    fn rotate_size(&self) -> u64 {
        self.keys.rotate_size.map_or(DEFAULT_ROTATE_SIZE, |size| size.as_u64())
    }

    /// A mistyped path must not spoil some other file.
    fn check_existing(&self) -> io::Result<()> {
        let Some(metadata) = unless_missing(fs::metadata(&self.path))? else { return Ok(()) };
        if !metadata.is_file() {
            return Err(io::Error::other("it is not an ordinary file"));
        }
        let expected = if self.format == Format::Csv { CSV_START } else { LINE_START };
        let start = start_of(&File::open(&self.path)?, expected.len())?;
        // A power cut can leave zeros in place of what was not flushed.
        if !expected.starts_with(&start) && start.iter().any(|byte| *byte != 0) {
            return Err(io::Error::other("it holds something other than this sink's events"));
        }
        Ok(())
    }

    /// What comes before and after the time in a rotated file's name.
    fn affixes(&self) -> (String, String) {
        let stem = self.path.file_stem().unwrap_or_default().display();
        let extension = self.path.extension().map(|extension| format!(".{}", extension.display()));
        (format!("{stem}-"), extension.unwrap_or_default())
    }

    /// Periods count from midnight UTC, so a daily file holds one date.
    fn is_due(&self, file: &Metadata) -> io::Result<bool> {
        let period =
            |time| self.keys.rotate_every.map(|every| seconds(time) / every.0.as_secs().max(1));
        Ok(file.len() >= self.rotate_size()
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
        let Some(keep) = self.keys.keep else { return Ok(()) };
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
        rotated.iter().rev().skip(keep.get()).try_for_each(fs::remove_file)
    }
}

impl Sink for FileSink {
    async fn connect(&mut self) -> Result<(), SinkError> {
        self.reopen().map_err(ConfigError::writing(&self.settings.path))?;
        Ok(())
    }

    async fn send(&mut self, batch: &Batch<'_>) -> Result<(), SinkError> {
        let mut csv = Vec::new();
        let (header, rows) = match self.settings.format {
            Format::JsonLines => (&[][..], batch.json_lines()),
            Format::Csv => {
                let mut lines = Lines::csv();
                match batch.kind {
                    Events::Verdicts => batch.events()?.iter().for_each(|event| lines.add(event)),
                    Events::Passes => batch.passes()?.iter().for_each(|pass| lines.add(pass)),
                }
                lines.flush_to(&mut csv)?;
                csv.split_at(memchr::memchr(b'\n', &csv).map_or(0, |end| end + 1))
            }
        };
        Ok(self.append(header, rows).map_err(ConfigError::writing(&self.settings.path))?)
    }

    fn limits(&self) -> Limits {
        Limits { batch: MAX_BATCH, ..Limits::default() }
    }
}

impl FileSink {
    fn append(&self, header: &[u8], rows: &[u8]) -> io::Result<()> {
        let file = self.current_file(header)?;
        let (mut file, len) = (&*file, file.metadata()?.len());
        let header = if len == 0 { header } else { &[] };
        let written = file.write_all(header).and_then(|()| file.write_all(rows));
        written.inspect_err(|_| drop(files::truncate(file, &self.settings.path, len)))
    }

    /// Starts a new file if it is time, if this one has other columns than `header`, or if another
    /// program has taken it.
    fn current_file(&self, header: &[u8]) -> io::Result<Arc<File>> {
        let open = self.unflushed.file.lock().clone();
        let file = match open.zip(unless_missing(fs::metadata(&self.settings.path))?) {
            Some((file, named)) if is_same_file(&named, &file.metadata()?) => file,
            _ => self.reopen()?,
        };
        let metadata = file.metadata()?;
        let has_other_columns = metadata.len() > 0 && start_of(&file, header.len())? != header;
        if !has_other_columns && !self.settings.is_due(&metadata)? {
            return Ok(file);
        }
        self.settings.rotate(&metadata)?;
        self.settings.prune()?;
        self.reopen()
    }

    fn reopen(&self) -> io::Result<Arc<File>> {
        let path = &self.settings.path;
        self.settings.check_existing()?;
        self.unflushed.flush();
        if let Some(old) = self.unflushed.file.lock().take() {
            let _ = old.unlock();
        }
        fs::create_dir_all(folder_of(path))?;
        let file = files::open_to_append(path)?;
        // On Windows a lock would keep readers out too.
        if cfg!(unix) && matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock)) {
            return Err(io::Error::other("another process is writing to it"));
        }
        files::cut_half_line(&file, path)?;
        sync_name(path)?;
        Ok(self.unflushed.file.lock().insert(Arc::new(file)).clone())
    }
}
