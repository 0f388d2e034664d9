//! The record of what an authority has issued and revoked.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde::{Deserialize, Serialize};
use tagvouch_link::files::{self, Staged};
use tagvouch_link::x509;
use tagvouch_link::{CertificateInfo, SettingsError};
use tagvouch_text::draft::Readers;

pub(super) const FILE: &str = "issued.toml";
const LOCK: &str = "issued.lock";
const VERSION: u32 = 1;

/// A certificate that an authority has issued.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record {
    pub certificate: CertificateInfo,
    pub revoked: Option<SystemTime>,
    pub(super) public_key: Vec<u8>,
}

/// The record, held against other processes until it is dropped.
pub(super) struct Ledger {
    path: PathBuf,
    stored: Stored,
    _lock: File,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    version: u32,
    crl_number: u64,
    #[serde(default, rename = "certificate")]
    entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    /// The name and serial are for people who read the file.
    name: String,
    serial: String,
    /// Seconds since 1970.
    revoked: Option<u32>,
    pem: String,
}

impl Ledger {
    pub(super) fn lock(folder: &Path) -> Result<Self, SettingsError> {
        let lock_path = folder.join(LOCK);
        let locked = File::create(&lock_path).and_then(|file| file.lock().map(|()| file));
        let _lock = locked.map_err(|cause| files::unwritable(&lock_path, cause))?;
        let path = folder.join(FILE);
        Ok(Self { stored: Stored::read(&path)?, path, _lock })
    }

    /// Needs no lock, since the file is only ever replaced whole.
    pub(super) fn peek(folder: &Path) -> Result<Vec<Record>, SettingsError> {
        let path = folder.join(FILE);
        Stored::read(&path)?.records(&path)
    }

    pub(super) fn records(&self) -> Result<Vec<Record>, SettingsError> {
        self.stored.records(&self.path)
    }

    pub(super) fn add(&mut self, info: &CertificateInfo, pem: String) {
        let (name, serial) = (info.name.clone(), info.serial.clone());
        self.stored.entries.push(Entry { name, serial, revoked: None, pem });
    }

    /// Marks the record at this place in [`records`](Self::records). An earlier date stands.
    pub(super) fn revoke(&mut self, place: usize) {
        self.stored.entries[place].revoked.get_or_insert(seconds_now());
    }

    /// It follows the clock, so that it still rises after the record is restored from a backup.
    pub(super) fn next_crl_number(&mut self) -> u64 {
        self.stored.crl_number = self.stored.crl_number.saturating_add(1).max(seconds_now().into());
        self.stored.crl_number
    }

    pub(super) fn store(&self) -> Result<(), SettingsError> {
        let text = toml::to_string(&self.stored)
            .map_err(|cause| files::unwritable(&self.path, std::io::Error::other(cause)))?;
        Staged::new(&self.path, text.as_bytes(), Readers::Everyone)?.replace()
    }
}

impl Stored {
    fn read(path: &Path) -> Result<Self, SettingsError> {
        Ok(files::versioned(path, VERSION)?.unwrap_or(Self { version: VERSION, ..Self::default() }))
    }

    fn records(&self, path: &Path) -> Result<Vec<Record>, SettingsError> {
        let parse = |entry: &Entry| {
            let der = CertificateDer::from_pem_slice(entry.pem.as_bytes()).ok()?;
            let since = |seconds: u32| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.into());
            Some(Record {
                certificate: CertificateInfo::parse(&der)?,
                revoked: entry.revoked.map(since),
                public_key: x509::parse(&der)?.public_key().raw.to_vec(),
            })
        };
        let damaged = |entry: &Entry| {
            let problem =
                format!("is damaged at serial {}; restore it from a backup", entry.serial);
            SettingsError::content(path, problem)
        };
        self.entries.iter().map(|entry| parse(entry).ok_or_else(|| damaged(entry))).collect()
    }
}

fn seconds_now() -> u32 {
    let elapsed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    elapsed.as_secs().try_into().unwrap_or(u32::MAX)
}
