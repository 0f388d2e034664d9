//! The site key's file, and the changes to it that no crash may turn into a lost key.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{io, thread};

use tagvouch_text::draft::{Draft, Readers};
use tagvouch_text::file::{folder_of, sync_name};
use tagvouch_text::safe;
use zeroize::Zeroizing;

use crate::store::{Access, Store};
use crate::vault::Vault;
use crate::{Action, Author, Error, Location, Registry, RestoreOptions, Restored, SiteKey};

/// How long to wait for another change to the key: as long as for a writer of the registry.
const LOCK_PATIENCE: Duration = Duration::from_secs(3);
const LOCK_POLL: Duration = Duration::from_millis(10);

/// The file that holds a [`SiteKey`], with its passphrase if it needs one.
#[derive(Clone)]
pub struct KeyFile {
    path: PathBuf,
    passphrase: Option<Zeroizing<String>>,
    author: Author,
}

impl KeyFile {
    /// Names the file, without reading it. If it is a link, the file behind it is meant.
    pub fn new(path: &Path) -> Self {
        let target = path.is_symlink().then(|| path.canonicalize().ok()).flatten();
        Self {
            path: target.unwrap_or_else(|| path.into()),
            passphrase: None,
            author: Author::default(),
        }
    }

    /// Whether the file is behind a passphrase.
    pub fn is_locked(&self) -> bool {
        matches!(SiteKey::load(&self.path), Err(Error::Locked(_)))
    }

    /// Gives the passphrase. A file that needs none ignores it.
    #[must_use]
    pub fn with_passphrase(self, passphrase: &str) -> Self {
        Self { passphrase: Some(passphrase.to_owned().into()), ..self }
    }

    /// Names the author of a rotation.
    #[must_use]
    pub fn by(self, author: Author) -> Self {
        Self { author, ..self }
    }

    pub fn load(&self) -> Result<SiteKey, Error> {
        self.read(&self.path)
    }

    /// Opens a registry with the key, even during a rotation or after one that was cut short.
    pub fn open(&self, location: impl Into<Location>) -> Result<Registry, Error> {
        let location = location.into();
        let mut key = self.load()?;
        loop {
            let refusal = match Registry::open(&location, &key) {
                Err(refusal @ Error::WrongSiteKey(_)) => refusal,
                opened => return opened,
            };
            // A rotation's key is in the pending file until it is in ours, so look in that order.
            match self.read(&self.beside("new")).and_then(|new| Registry::open(&location, &new)) {
                Err(Error::Io { cause, .. }) if cause.kind() == io::ErrorKind::NotFound => {}
                Err(Error::WrongSiteKey(_)) => {}
                opened => return opened,
            }
            let latest = self.load()?;
            if latest.expose() == key.expose() {
                return Err(refusal);
            }
            key = latest;
        }
    }

    /// Puts the registry under a new site key, or finishes doing so. No tag's key changes.
    ///
    /// Returns the file in which the old key is kept, since earlier backups need it.
    pub fn rotate(&self, location: impl Into<Location>) -> Result<PathBuf, Error> {
        let (_lock, pending) = (self.lock()?, self.beside("new"));
        let (old, store) = (self.load()?, Store::open(&location.into())?);
        let transaction = store.begin(Access::Write)?;
        let secrets = transaction.secrets()?;
        let new = if pending.exists() { self.read(&pending)? } else { SiteKey::generate() };
        match Vault::rewrap(&old, &new, &secrets) {
            Some(rewrapped) => {
                // The new key is on disk before anything depends on it.
                if !pending.exists() {
                    let passphrase = self.passphrase().filter(|_| self.is_locked());
                    self.write(&pending, &new.encode(passphrase), Draft::create)?;
                }
                transaction.set_secrets(&rewrapped)?;
                transaction.audit(&self.author, Action::RotateKey, "the site key")?;
                transaction.commit()?;
                store.erase_old_pages();
            }
            None if Vault::unlock(&new, &secrets).is_some() => {}
            None => return Err(Error::WrongSiteKey(store.place())),
        }
        let mut names = (1..).map(|number| self.beside(&format!("old-{number}")));
        let kept = names.find(|name| !name.exists()).expect("the numbers never end");
        let text = Zeroizing::new(fs::read(&self.path).map_err(Error::io("read", &self.path))?);
        self.write(&kept, &text, Draft::create)?;
        fs::rename(&pending, &self.path).map_err(Error::io("replace", &self.path))?;
        sync_name(&self.path).map(|()| kept).map_err(Error::io("write", &self.path))
    }

    /// Writes the same key again, behind this passphrase or none, and likewise the old keys that
    /// rotations have left beside it.
    pub fn set_passphrase(&self, passphrase: Option<&str>) -> Result<(), Error> {
        let _lock = self.lock()?;
        if self.beside("new").exists() {
            return Err(Error::UnfinishedRotation(self.path.clone()));
        }
        let key = self.load()?;
        // An old key opens the backups of its time, and with them every tag's key.
        for path in self.old_keys()? {
            // One that is behind another passphrase stays so.
            if let Ok(old) = self.read(&path) {
                self.write(&path, &old.encode(passphrase), Draft::replace)?;
            }
        }
        self.write(&self.path, &key.encode(passphrase), Draft::replace)
    }

    /// As [`Registry::restore`] with this key, which no rotation can replace meanwhile.
    pub fn restore(
        &self,
        backup: &Path,
        location: impl Into<Location>,
        options: &RestoreOptions,
    ) -> Result<Restored, Error> {
        let _lock = match self.lock() {
            // Nobody can rotate a key in a folder that cannot be written.
            Err(Error::Io { .. }) => None,
            locked => Some(locked?),
        };
        Registry::restore(backup, location, &self.load()?, options)
    }

    fn old_keys(&self) -> Result<Vec<PathBuf>, Error> {
        let (folder, stem) = (folder_of(&self.path), self.beside("old-"));
        let stem = stem.file_name().unwrap_or_default().to_string_lossy();
        let is_old_key = |entry: &fs::DirEntry| {
            let name = entry.file_name();
            name.to_string_lossy().strip_prefix(&*stem).is_some_and(|n| n.parse::<u32>().is_ok())
        };
        let entries = folder.read_dir().map_err(Error::io("read", folder))?;
        Ok(entries.flatten().filter(is_old_key).map(|entry| entry.path()).collect())
    }

    fn passphrase(&self) -> Option<&str> {
        self.passphrase.as_ref().map(|passphrase| passphrase.as_str())
    }

    fn read(&self, path: &Path) -> Result<SiteKey, Error> {
        SiteKey::read(path, self.passphrase())
    }

    fn beside(&self, suffix: &str) -> PathBuf {
        self.path.with_added_extension(suffix)
    }

    /// Two changes at once could each undo the other's file.
    fn lock(&self) -> Result<File, Error> {
        let path = self.beside("lock");
        let file = File::create(&path).or_else(|error| File::open(&path).map_err(|_| error));
        let file = file.map_err(Error::io("create", &path))?;
        let started = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(fs::TryLockError::Error(cause)) => return Err(Error::io("lock", &path)(cause)),
                Err(_) if started.elapsed() < LOCK_PATIENCE => thread::sleep(LOCK_POLL),
                Err(_) => return Err(Error::Busy(safe::path(&self.path))),
            }
        }
    }

    /// Writes a private file with the key's owner, in case root works for a service.
    fn write(
        &self,
        path: &Path,
        text: &[u8],
        finish: fn(Draft) -> io::Result<()>,
    ) -> Result<(), Error> {
        let write = || {
            let mut draft = Draft::new(path, Readers::Owner)?;
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                let old = fs::metadata(&self.path)?;
                let _ = fchown(draft.file(), Some(old.uid()), Some(old.gid()));
            }
            draft.write_all(text)?;
            finish(draft)
        };
        write().map_err(Error::io("write", path))
    }
}
