//! The database, of either kind. Keys pass through here only in sealed form.
//!
//! The tables are their own change logs. A commit to `tags` takes the next generation and marks
//! its rows with it, and a stored state takes the next number of the state clock. Both are drawn
//! under a lock that lasts until the commit, so whoever has seen a number has seen all before it.

mod connection;
mod copy;
mod postgres;
pub(crate) mod sql;
pub(crate) mod sqlite;
mod states;
mod tags;
mod transaction;
mod upgrade;

use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use parking_lot::Mutex;
use tagvouch_gen2::Epc;
use tagvouch_postgres::Connector;

use crate::{Error, Location};
use connection::Connection;
use sql::{Fault, Value};

pub(crate) use tags::{Changes, Stored};
pub(crate) use transaction::Transaction;

const FORMAT_VERSION: u32 = 2;

/// How many rows are read or written at once.
pub(crate) const PAGE: usize = 1024;

/// The most connections to a server that are kept for later.
const MOST_IDLE_SESSIONS: usize = 4;

/// In `moved_to`, marks a registry that was made to be copied into.
pub(crate) const UNFINISHED: &str = "";

pub(crate) struct Store {
    location: Location,
    connector: Option<Connector>,
    /// Names the master key. Copies of a registry have its ID, and no other registry has.
    id: i64,
    /// Its format. Only a backup stays at an earlier one.
    version: u32,
    /// Whether it is a file that is thrown away unless all goes well, and so needs no journal.
    is_draft: bool,
    /// Connections that are kept with their prepared statements, and what each was last used for.
    idle: Mutex<Vec<(Connection, Access)>>,
    /// Why a mirror cannot reach the store. Meanwhile, no dialogue waits to learn the same.
    outage: Mutex<Option<String>>,
}

/// What a transaction is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    LookUp,
    /// Reads much of the store once, so it does not map a file into memory.
    Scan,
    /// A mirror's glance at whether anything has changed.
    Follow,
    Write,
    /// Changes states alone, which leaves the generation as it is. It excludes all others of its
    /// kind, in every process.
    WriteState,
    /// Copies all contents in or out while nobody else writes, whosever they are.
    Replace,
}

impl Access {
    fn writes(self) -> bool {
        matches!(self, Self::Write | Self::WriteState | Self::Replace)
    }

    /// How long to wait for another writer. A gateway must not stall behind an import; it tries
    /// the tag again later.
    fn lock_patience(self) -> Duration {
        Duration::from_millis(if self == Self::WriteState { 250 } else { 3000 })
    }

    /// How long to wait for each of a server's answers.
    fn answer_patience(self) -> Duration {
        Duration::from_secs(match self {
            Self::Follow | Self::WriteState => 3,
            Self::LookUp => 10,
            Self::Scan | Self::Write => 60,
            Self::Replace => 900,
        })
    }
}

impl Store {
    /// SQLite gives its side files the mode of the main one, which is created private here.
    pub(crate) fn create(
        location: &Location,
        secrets: &[u8],
        moved_to: Option<&str>,
    ) -> Result<Self, Error> {
        let store = Self::at(location, rand::random())?;
        let Location::File(path) = location else { return store.fill(secrets, moved_to) };
        tagvouch_text::file::create_secret(path).map_err(Error::io("create", path))?;
        store.fill(secrets, moved_to).inspect_err(|_| drop(fs::remove_file(path)))
    }

    /// A registry to copy into, in an empty draft. It makes no file beside that one.
    pub(crate) fn in_draft(path: &Path, secrets: &[u8]) -> Result<Self, Error> {
        let store = Self { is_draft: true, ..Self::at(&path.into(), rand::random())? };
        store.fill(secrets, Some(UNFINISHED))
    }

    fn fill(self, secrets: &[u8], moved_to: Option<&str>) -> Result<Self, Error> {
        let filled = self.connect(Access::Write).and_then(|connection| {
            match &connection {
                Connection::Sqlite(sqlite) => sqlite.create()?,
                Connection::Postgres(postgres) => postgres.create()?,
            }
            connection.add_version_2()?;
            let header = [self.id.into(), secrets.into(), Value::Text(moved_to)];
            connection.execute("INSERT INTO registry VALUES (?1, ?2, 0, ?3)", &header)?;
            connection.execute("INSERT INTO commits VALUES (0, ?1)", &[self.id.into()])?;
            connection.execute("INSERT INTO state_clock VALUES (0)", &[])?;
            connection.end("COMMIT")
        });
        filled.map_err(|fault| self.failed(fault))?;
        Ok(self)
    }

    /// Opens a registry, even one that has moved, and brings it to this release's format.
    pub(crate) fn open(location: &Location) -> Result<Self, Error> {
        let mut store = Self::open_unchanged(location)?;
        if store.version < FORMAT_VERSION {
            store.upgrade()?;
        }
        Ok(store)
    }

    /// For a store that is only copied from, such as a backup on a read-only disk.
    pub(crate) fn open_unchanged(location: &Location) -> Result<Self, Error> {
        if let Location::File(path) = location {
            let unopened = Error::io("open the registry", path);
            if fs::metadata(path).map_err(&unopened)?.is_dir() {
                return Err(unopened(io::ErrorKind::IsADirectory.into()));
            }
        }
        let mut store = Self::at(location, 0)?;
        let connection = store.connect(Access::LookUp).map_err(|fault| store.failed(fault))?;
        match u32::try_from(connection.format_version().map_err(|fault| store.failed(fault))?) {
            Ok(version @ 1..=FORMAT_VERSION) => store.version = version,
            Ok(found) if found > FORMAT_VERSION => {
                let place = store.place();
                return Err(Error::NewerFormat { place, found, supported: FORMAT_VERSION });
            }
            _ => return Err(store.failed(Fault::NotARegistry)),
        }
        let id = connection.value("SELECT id FROM registry", &[]);
        store.id = id.map_err(|fault| store.failed(fault))?;
        store.keep(connection, Access::LookUp);
        Ok(store)
    }

    /// An absolute path stays right if the working folder changes, and is never taken for a URI.
    fn at(location: &Location, id: i64) -> Result<Self, Error> {
        let absolute = |path: &Path| std::path::absolute(path).map_err(Error::io("find", path));
        let (location, connector) = match location {
            Location::File(path) => (Location::File(absolute(path)?), None),
            Location::Postgres(server) => (location.clone(), Some(server.connector()?)),
        };
        let (idle, outage) = Default::default();
        Ok(Self { location, connector, id, version: FORMAT_VERSION, is_draft: false, idle, outage })
    }

    /// The same store, with connections and outages of its own.
    pub(crate) fn duplicate(&self) -> Self {
        let (location, connector) = (self.location.clone(), self.connector.clone());
        let (idle, outage) = Default::default();
        Self { location, connector, idle, outage, ..*self }
    }

    /// Lets readers go on while one writes. A backup is left without, so that it is one file that
    /// can be read from a read-only disk.
    pub(crate) fn share(&self) -> Result<(), Error> {
        if self.connector.is_none() {
            let connection = self.idle_connection(Access::LookUp);
            let connection = connection.map_or_else(|| self.connect(Access::LookUp), Ok);
            let connection = connection.map_err(|fault| self.failed(fault))?;
            if let Connection::Sqlite(sqlite) = &connection {
                // The read opens the log, which then need not be made anew for every change.
                sqlite.try_to("PRAGMA journal_mode = WAL; PRAGMA user_version");
            }
            self.keep(connection, Access::LookUp);
        }
        Ok(())
    }

    /// Overwrites the pages of an SQLite file that later commits have replaced, and empties its log.
    pub(crate) fn erase_old_pages(&self) {
        if self.connector.is_none()
            && let Ok(Connection::Sqlite(sqlite)) = self.connect(Access::Write)
        {
            sqlite.try_to("PRAGMA wal_checkpoint(TRUNCATE)");
        }
    }

    pub(crate) fn location(&self) -> &Location {
        &self.location
    }

    pub(crate) fn place(&self) -> String {
        self.location.to_string()
    }

    pub(crate) fn set_outage(&self, outage: Option<String>) {
        *self.outage.lock() = outage;
    }

    fn connection_in_transaction(&self, access: Access) -> Result<Connection, Error> {
        if matches!(access, Access::LookUp | Access::WriteState)
            && let Some(outage) = &*self.outage.lock()
        {
            return Err(Error::Unavailable(outage.clone()));
        }
        let begun = |connection: Connection| connection.begin(access).map(|()| connection);
        match self.idle_connection(access).map(begun) {
            // The others are as likely to have died with it.
            Some(Err(fault @ Fault::Unavailable(_))) => {
                self.idle.lock().clear();
                if access == Access::WriteState {
                    Err(fault)
                } else {
                    self.connect(access).and_then(begun)
                }
            }
            Some(outcome) => outcome,
            None => self.connect(access).and_then(begun),
        }
        .map_err(|fault| self.failed(fault))
    }

    fn connect(&self, access: Access) -> Result<Connection, Fault> {
        match (&self.location, &self.connector) {
            (Location::File(path), _) => {
                let sqlite = sqlite::Connection::open(path, access)?;
                if self.is_draft {
                    sqlite.try_to("PRAGMA journal_mode = MEMORY");
                }
                Ok(Connection::Sqlite(sqlite))
            }
            (_, Some(server)) => {
                postgres::Connection::open(server, access).map(Connection::Postgres)
            }
            (_, None) => unreachable!("`at` gives every server its connector"),
        }
    }

    /// A server's connection serves any access, and a file's only the one that it was opened for.
    fn idle_connection(&self, access: Access) -> Option<Connection> {
        let mut idle = self.idle.lock();
        idle.retain(|(one, _)| !matches!(one, Connection::Postgres(it) if it.is_closed()));
        let place = idle.iter().rposition(|(_, it)| self.connector.is_some() || *it == access)?;
        Some(idle.remove(place).0)
    }

    /// A file is kept open only for what may come thousands of times a second.
    fn keep(&self, connection: Connection, access: Access) {
        let mut idle = self.idle.lock();
        let is_kept = match (&connection, access) {
            (Connection::Postgres(_), _) => idle.len() < MOST_IDLE_SESSIONS,
            (_, Access::LookUp) => true,
            (_, Access::WriteState) => idle.iter().all(|(_, it)| *it != access),
            _ => false,
        };
        if is_kept {
            idle.push((connection, access));
        }
    }

    #[cold]
    fn failed(&self, fault: Fault) -> Error {
        match fault {
            Fault::Busy => Error::Busy(self.place()),
            Fault::Exists => Error::Occupied(self.place()),
            Fault::NotARegistry => Error::NotARegistry(self.place()),
            Fault::Unavailable(cause) => {
                Error::Unavailable(format!("cannot reach the registry {}: {cause}", self.location))
            }
            Fault::Other(cause) => self.unusable(cause),
        }
    }

    pub(crate) fn altered_key(&self, epc: &Epc) -> Error {
        Error::AlteredKey(self.location.to_string(), Box::new(*epc))
    }

    pub(crate) fn unusable(&self, cause: impl std::fmt::Display) -> Error {
        Error::Store(format!("cannot use the registry {}: {cause}", self.location))
    }
}
