//! Helpers for files, above all those of whole lines that are only ever added to.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

pub(crate) fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Opens or makes a file, to read it and to append.
pub(crate) fn open_to_append(path: &Path) -> io::Result<File> {
    File::options().read(true).append(true).create(true).open(path)
}

/// Cuts off what follows the last line feed, and returns the length that is left.
pub(crate) fn cut_half_line(mut file: &File, path: &Path) -> io::Result<u64> {
    let len = file.metadata()?.len();
    let (mut end, mut chunk) = (len, [0; 4096]);
    while end > 0 {
        let start = end.saturating_sub(chunk.len() as u64);
        let chunk = &mut chunk[..(end - start) as usize];
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(chunk)?;
        if let Some(at) = memchr::memrchr(b'\n', chunk) {
            end = start + at as u64 + 1;
            break;
        }
        end = start;
    }
    if end < len {
        truncate(file, path, end)?;
    }
    Ok(end)
}

/// Windows lets no handle that appends shorten its file, so this opens another.
pub(crate) fn truncate(file: &File, path: &Path, len: u64) -> io::Result<()> {
    let writable = File::options().write(true).open(path)?;
    if !is_same_file(&file.metadata()?, &writable.metadata()?) {
        return Err(io::Error::other("another program has replaced it"));
    }
    writable.set_len(len)
}

/// Up to `len` bytes from the file's start.
pub(crate) fn start_of(mut file: &File, len: usize) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    file.rewind()?;
    file.take(len as u64).read_to_end(&mut start)?;
    Ok(start)
}

#[cfg(unix)]
pub(crate) fn is_same_file(one: &Metadata, other: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    (one.dev(), one.ino()) == (other.dev(), other.ino())
}

#[cfg(not(unix))]
pub(crate) fn is_same_file(one: &Metadata, other: &Metadata) -> bool {
    one.len() == other.len()
}

/// The file that must be flushed before its sink's cursor moves.
#[derive(Clone, Default)]
pub(crate) struct Unflushed {
    pub(crate) file: Arc<Mutex<Option<Arc<File>>>>,
    /// The system reports a failed flush once, so it is kept for the cursor to hear of.
    failure: Arc<Mutex<Option<io::Error>>>,
}

impl Unflushed {
    /// Succeeds if all that was written since the last call is on disk.
    pub(crate) fn confirm(&self) -> io::Result<()> {
        self.flush();
        self.failure.lock().take().map_or(Ok(()), Err)
    }

    pub(crate) fn flush(&self) {
        let (mut failure, file) = (self.failure.lock(), self.file.lock().clone());
        if let Some(Err(error)) = file.map(|file| file.sync_data()) {
            *failure = Some(error);
        }
    }
}
