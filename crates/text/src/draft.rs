//! Files that are whole or absent: each is written under a hidden name, and gets its own at the end.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use parking_lot::{Condvar, Mutex};
use tempfile::NamedTempFile;

use crate::file::{create_secret, folder_of, sync_name};

static UNFINISHED: Mutex<Unfinished> = Mutex::new(Unfinished { drafts: Vec::new(), groups: 0 });
static GROUP_ENDED: Condvar = Condvar::new();

/// What this process is writing.
struct Unfinished {
    drafts: Vec<PathBuf>,
    /// How many calls of [`together`] are under way.
    groups: usize,
}

/// A file that is being written beside its destination. Dropping it removes it.
#[derive(Debug)]
pub struct Draft {
    file: NamedTempFile,
    target: PathBuf,
    /// After `file`, so that the draft is on the list for as long as it is on the disk.
    _listed: Listed,
}

#[derive(Debug)]
struct Listed(PathBuf);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Readers {
    /// Mode 0600.
    Owner,
    /// As the umask allows, or as the file that is replaced did.
    Everyone,
}

impl Draft {
    /// Starts a file that is to be at `path`. If that is a link, the file behind it is meant.
    pub fn new(path: &Path, readers: Readers) -> io::Result<Self> {
        let target = path.canonicalize().unwrap_or_else(|_| path.into());
        let create = |path: &Path| match readers {
            Readers::Owner => create_secret(path),
            Readers::Everyone => File::create_new(path),
        };
        let mut unfinished = UNFINISHED.lock();
        let mut names = tempfile::Builder::new();
        let file =
            names.prefix(".tagvouch-").suffix(".partial").make_in(folder_of(&target), create)?;
        unfinished.drafts.push(file.path().into());
        drop(unfinished);
        if let (Readers::Everyone, Ok(old)) = (readers, target.metadata()) {
            // Some file systems have no permissions to keep.
            let _ = file.as_file().set_permissions(old.permissions());
        }
        Ok(Self { _listed: Listed(file.path().into()), file, target })
    }

    /// As [`new`](Self::new), but a name that is taken is an error before any work is done.
    pub fn unless_taken(path: &Path, readers: Readers) -> io::Result<Self> {
        match path.symlink_metadata() {
            Ok(_) => Err(io::Error::new(io::ErrorKind::AlreadyExists, "it exists already")),
            Err(_) => Self::new(path, readers),
        }
    }

    pub fn file(&self) -> &File {
        self.file.as_file()
    }

    /// Where it is meanwhile, for a library that opens files itself.
    pub fn path(&self) -> &Path {
        self.file.path()
    }

    /// Gives it its name, durably, unless that is taken.
    pub fn create(self) -> io::Result<()> {
        self.file().sync_all()?;
        self.file.persist_noclobber(&self.target)?;
        sync_name(&self.target)
    }

    /// Gives it its name, durably, in place of any file that has it.
    pub fn replace(self) -> io::Result<()> {
        self.file().sync_all()?;
        self.file.persist(&self.target)?;
        sync_name(&self.target)
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file().flush()
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        UNFINISHED.lock().drafts.retain(|path| *path != self.0);
    }
}

/// Writes a new file in one step. An existing one is an error.
pub fn create(path: &Path, readers: Readers, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    let mut draft = Draft::unless_taken(path, readers)?;
    draft.write_all(bytes.as_ref())?;
    draft.create()
}

/// Writes a file in one step, in place of any that is there. A pipe or a device is written to.
pub fn replace(path: &Path, readers: Readers, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        return fs::write(path, bytes);
    }
    let mut draft = Draft::new(path, readers)?;
    draft.write_all(bytes.as_ref())?;
    draft.replace()
}

/// Runs `write`, whose files are of no use without each other. [`abandon_all`] waits for its end.
pub fn together<T>(write: impl FnOnce() -> T) -> T {
    struct Group;
    impl Drop for Group {
        fn drop(&mut self) {
            UNFINISHED.lock().groups -= 1;
            GROUP_ENDED.notify_all();
        }
    }
    UNFINISHED.lock().groups += 1;
    let _group = Group;
    write()
}

/// Removes every draft of this process, which must end next: whoever touches a draft from now on
/// waits for ever.
pub fn abandon_all() {
    let mut unfinished = UNFINISHED.lock();
    GROUP_ENDED.wait_while(&mut unfinished, |unfinished| unfinished.groups > 0);
    unfinished.drafts.iter().for_each(|path| drop(fs::remove_file(path)));
    std::mem::forget(unfinished);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_draft_has_no_effect_until_it_is_finished_and_leaves_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        let mut late = Draft::unless_taken(&path, Readers::Owner).unwrap();
        late.write_all(b"late").unwrap();
        assert!(!path.exists());
        create(&path, Readers::Everyone, "first").unwrap();
        assert_eq!(late.create().unwrap_err().kind(), io::ErrorKind::AlreadyExists);
        Draft::new(&path, Readers::Everyone).unwrap().write_all(b"dropped").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"first");
        replace(&path, Readers::Everyone, "second").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"second");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
