//! A copy of the tags in memory, which a thread keeps current.

mod backlog;
mod table;

use std::ops::ControlFlow;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use tagvouch_gen2::Epc;

use crate::backend::Populations;
use crate::store::{Access, Store, Stored, Transaction};
use crate::vault::Vault;
use crate::{Error, Kind, Location, Record, Registry};
use backlog::Backlog;
use table::{Damaged, Table};

/// How often the store is asked whether anything has changed.
const POLL: Duration = Duration::from_millis(200);

/// How much of a large change is read before the store is asked for later ones.
const PAGES_A_SNAPSHOT: usize = 32;

/// How a [mirrored](Registry::mirrored) registry is doing.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Health {
    /// Whether look-ups are answered.
    pub is_serving: bool,
    /// The time since the copy was last known to match the store.
    pub age: Duration,
    /// Why the latest attempt to catch up failed, if it did. Safe for a terminal.
    pub error: Option<String>,
    /// How many attempts have failed since the start.
    pub failures: u64,
    /// How many times all tags were loaded: once, and again after each restore.
    pub loads: u64,
    /// The tags in memory.
    pub tags: u64,
    /// The memory that they take.
    pub bytes: u64,
}

pub(crate) struct Mirror {
    store: Arc<Store>,
    vault: Arc<Vault>,
    populations: Arc<Populations>,
    max_age: Duration,
    table: Table,
    /// Held by whoever is catching up. `None` until the first load.
    position: Mutex<Option<Position>>,
    /// Never held while the store is asked.
    status: Mutex<Status>,
}

/// A point in the store's history.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Position {
    generation: i64,
    stamp: Option<i64>,
    state_clock: i64,
}

pub(crate) struct Status {
    synced: Instant,
    error: Option<Error>,
    failures: u64,
    loads: u64,
    pub(crate) generation: u64,
    pub(crate) count: u64,
    pub(crate) kinds: Vec<Kind>,
}

impl Registry {
    /// How long a mirror answers without its store.
    const DEFAULT_MAX_AGE: Duration = Duration::from_secs(300);

    /// The same registry, with its tags loaded into memory. Look-ups, [`kinds`](Self::kinds),
    /// [`count`](Self::count) and [`generation`](Self::generation) then never wait for the store.
    ///
    /// Changes by others arrive tag by tag, within a fraction of a second plus the time to read
    /// them. Changes through this registry or a clone are there when their call returns.
    pub fn mirrored(&self) -> Result<Self, Error> {
        self.mirrored_for(Self::DEFAULT_MAX_AGE)
    }

    /// As [`mirrored`](Self::mirrored). Once the store has been out of reach for `max_age`,
    /// look-ups fail with [`Error::Unavailable`] until it is back, lest they miss a revocation.
    pub fn mirrored_for(&self, max_age: Duration) -> Result<Self, Error> {
        let (store, vault) = (Arc::new(self.store.duplicate()), self.vault.clone());
        store.share()?;
        let (synced, kinds) = (Instant::now(), Vec::new());
        let status =
            Status { synced, error: None, failures: 0, loads: 0, generation: 0, count: 0, kinds };
        let mirror = Arc::new(Mirror {
            store: store.clone(),
            vault: vault.clone(),
            populations: Arc::default(),
            max_age: max_age.max(5 * POLL),
            table: Table::new(),
            position: Mutex::default(),
            status: status.into(),
        });
        // The second takes up what changed during the first, which may have been long.
        mirror.sync().and_then(|()| mirror.sync())?;
        let followed = Arc::downgrade(&mirror);
        let follower = thread::Builder::new().name("registry".into()).spawn(|| follow(followed));
        follower.map_err(|cause| store.unusable(cause))?;
        let populations = mirror.populations.clone();
        let real = Self {
            store,
            vault,
            populations,
            mirror: Some(mirror),
            sandbox: None,
            author: self.author.clone(),
        };
        Ok(match &self.sandbox {
            Some(sandbox) => real.under(sandbox.clone()),
            None => real,
        })
    }

    /// The registry for a gateway to use: mirrored if a look-up would otherwise cross the network.
    pub fn for_verifying(&self) -> Result<Self, Error> {
        match (self.store.location(), &self.mirror) {
            (Location::Postgres(_), None) => self.mirrored(),
            _ => Ok(self.clone()),
        }
    }

    /// How the mirror is doing, if there is one.
    pub fn health(&self) -> Option<Health> {
        let mirror = self.mirror.as_ref()?;
        let (tags, bytes) = mirror.table.size();
        let is_serving = mirror.status().is_ok();
        let Status { synced, ref error, failures, loads, .. } = *mirror.status.lock();
        let (age, error) = (synced.elapsed(), error.as_ref().map(Error::to_string));
        Some(Health { is_serving, age, error, failures, loads, tags, bytes })
    }

    /// Commits a change to tags, and has the mirror take it up.
    pub(crate) fn commit(&self, transaction: Transaction) -> Result<(), Error> {
        transaction.commit()?;
        self.mirror.iter().for_each(|mirror| mirror.catch_up());
        Ok(())
    }
}

fn follow(mirror: Weak<Mirror>) {
    loop {
        thread::sleep(POLL);
        let Some(mirror) = mirror.upgrade() else { return };
        mirror.catch_up();
    }
}

impl Mirror {
    /// Fails if the copy may no longer be relied on.
    pub(crate) fn status(&self) -> Result<MutexGuard<'_, Status>, Error> {
        let status = self.status.lock();
        match (&status.error, status.synced.elapsed()) {
            (Some(Error::Moved { from, to }), _) => {
                Err(Error::Moved { from: from.clone(), to: to.clone() })
            }
            (Some(Error::Replaced(place)), _) => Err(Error::Replaced(place.clone())),
            (_, age) if age <= self.max_age => Ok(status),
            (error, age) => Err(Error::Unavailable(format!(
                "the copy of the registry is {} s old and may lack revocations: {}",
                age.as_secs(),
                error.as_ref().map_or("it is still catching up".into(), Error::to_string)
            ))),
        }
    }

    pub(crate) fn get(&self, epc: &Epc) -> Result<Option<Record>, Error> {
        self.table.get(epc).map_err(|Damaged| self.store.altered_key(epc))
    }

    pub(crate) fn catch_up(&self) {
        let Err(error) = self.sync() else { return };
        if let Error::Unavailable(outage) = &error {
            self.store.set_outage(Some(outage.clone()));
        }
        let mut status = self.status.lock();
        status.failures += 1;
        // A store that was left behind stays so when it is switched off.
        if !matches!(status.error, Some(Error::Moved { .. } | Error::Replaced(_))) {
            status.error = Some(error);
        }
    }

    fn sync(&self) -> Result<(), Error> {
        let mut position = self.position.lock();
        let started = Instant::now();
        let latest = Position::of(&self.store.begin(Access::Follow)?)?;
        self.store.set_outage(None);
        if position.is_some_and(|known| latest.state_clock < known.state_clock) {
            self.populations.forget();
        }
        *position = Some(match *position {
            Some(known) if (known.generation, known.stamp) == (latest.generation, latest.stamp) => {
                latest
            }
            known => self.read_changes(known)?,
        });
        let mut status = self.status.lock();
        status.synced = started;
        status.error = None;
        Ok(())
    }

    fn read_changes(&self, mut known: Option<Position>) -> Result<Position, Error> {
        let mut backlog = Backlog::default();
        loop {
            let transaction = self.store.begin(Access::Scan)?;
            let latest = Position::of(&transaction)?;
            let is_read = match known.replace(latest) {
                Some(known) if transaction.stamp(known.generation)? == known.stamp => {
                    backlog.add(known.generation, latest.generation);
                    backlog
                        .read(&transaction, PAGES_A_SNAPSHOT, |tag| self.put(&self.table, tag))?;
                    backlog.is_empty()
                }
                _ => self.load(&transaction).map(|()| true)?,
            };
            if is_read {
                let (count, kinds) = (transaction.count()?, transaction.kinds()?);
                let mut status = self.status.lock();
                status.generation = latest.generation.cast_unsigned();
                status.count = count;
                status.kinds = kinds;
                return Ok(latest);
            }
        }
    }

    fn load(&self, transaction: &Transaction) -> Result<(), Error> {
        let table = self.table.successor();
        transaction.scan(|stored| {
            self.put(&table, stored);
            ControlFlow::Continue(())
        })?;
        self.table.replace(table);
        self.populations.forget();
        self.status.lock().loads += 1;
        Ok(())
    }

    fn put(&self, table: &Table, stored: Stored) {
        table.put(&stored.tag, stored.key(&self.vault).as_ref());
    }
}

impl Position {
    fn of(transaction: &Transaction) -> Result<Self, Error> {
        let generation = transaction.header()?.generation;
        let (stamp, state_clock) = (transaction.stamp(generation)?, transaction.state_clock()?);
        Ok(Self { generation, stamp, state_clock })
    }
}
