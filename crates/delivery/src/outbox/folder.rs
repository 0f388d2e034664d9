//! The outbox's files.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tagvouch_text::file::sync_name;

use crate::Error;
use crate::files::unless_missing;

const FORMAT: &[u8] = b"tagvouch outbox 2\n";
/// The same without gaps or events settled out of turn, so only its mark needs changing.
const FORMAT_1: &[u8] = b"tagvouch outbox 1\n";

#[derive(Debug, Clone)]
pub(crate) struct Folder(pub(crate) PathBuf);

impl Folder {
    /// Makes the folder if need be, and keeps other processes out until the file is dropped.
    pub(super) fn lock(&self) -> Result<File, Error> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.0).map_err(Error::at(&self.0))?;
        let path = self.0.join("lock");
        let lock = open_or_create(&path).map_err(Error::at(&path))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::InUse(self.0.clone()),
            TryLockError::Error(cause) => Error::Io { path, cause },
        })?;
        self.check_format()?;
        let path = self.0.join("format");
        if !fs::read(&path).is_ok_and(|mark| mark == FORMAT) {
            let write = |mut file: File| file.write_all(FORMAT).and_then(|()| file.sync_all());
            open_or_create(&path).and_then(write).map_err(Error::at(&path))?;
            sync_name(&self.0).map_err(Error::at(&self.0))?;
        }
        Ok(lock)
    }

    /// Whether it is marked as an outbox. One of an unknown version is an error.
    pub(crate) fn check_format(&self) -> Result<bool, Error> {
        let path = self.0.join("format");
        match unless_missing(fs::read(&path)).map_err(Error::at(&path))?.as_deref() {
            None | Some([]) => Ok(false),
            Some(FORMAT | FORMAT_1) => Ok(true),
            Some(_) => Err(Error::Version(self.0.clone())),
        }
    }

    /// The segment whose first event has this sequence number.
    pub(crate) fn segment(&self, first: u64) -> PathBuf {
        self.0.join(format!("{first:020}.events"))
    }

    pub(crate) fn index(&self, first: u64) -> PathBuf {
        self.segment(first).with_extension("index")
    }

    pub(super) fn damaged(&self, first: u64) -> PathBuf {
        self.segment(first).with_extension("damaged")
    }

    /// Gives a damaged segment a second name, which outlives retention and takes no space. Returns
    /// where it can be found.
    pub(super) fn keep_damaged(&self, first: u64) -> PathBuf {
        let (path, kept) = (self.segment(first), self.damaged(first));
        if fs::hard_link(&path, &kept).is_ok() || kept.exists() { kept } else { path }
    }

    /// A compacted segment, until it is whole.
    pub(super) fn compacting(&self) -> PathBuf {
        self.0.join("thinning")
    }

    pub(super) fn cursor(&self, sink: &str) -> PathBuf {
        self.0.join(format!("{sink}.cursor"))
    }

    pub(crate) fn rejected(&self, sink: &str) -> PathBuf {
        self.0.join(format!("{sink}.rejected.jsonl"))
    }

    /// Each segment's first sequence number, in order.
    pub(crate) fn segments(&self) -> Result<Vec<u64>, Error> {
        let stems = self.stems(".events")?.into_iter().filter(|stem| stem.len() == 20);
        Ok(stems.filter_map(|stem| stem.parse().ok()).collect())
    }

    /// The names that end with `suffix`, without it, in order.
    pub(super) fn stems(&self, suffix: &str) -> Result<Vec<String>, Error> {
        let mut stems = Vec::new();
        for entry in fs::read_dir(&self.0).map_err(Error::at(&self.0))? {
            let name = entry.map_err(Error::at(&self.0))?.file_name();
            let stem = name.to_str().and_then(|name| name.strip_suffix(suffix));
            stems.extend(stem.map(String::from));
        }
        stems.sort();
        Ok(stems)
    }
}

pub(super) fn open_or_create(path: &Path) -> io::Result<File> {
    File::options().write(true).create(true).truncate(false).open(path)
}

pub(super) fn is_out_of_space(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
}
