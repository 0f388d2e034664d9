//! A site's outboxes. Each has one process at a time, and remembers that process's sinks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};
use tagvouch_delivery::history::{Found, Query, search};
use tagvouch_delivery::{Delivery, HistoryConfig, OutboxConfig, SinkConfig};
use tagvouch_site::Site;

use crate::Error;

/// The most runs that may feed the same sinks at once.
const PARALLEL_RUNS: u32 = 64;

/// A sink as a program names it.
#[derive(Debug)]
pub(crate) enum SinkEntry {
    Url(String),
    Custom(SinkConfig),
}

/// The outbox of `serve`, if the service is configured by a file, or else that of `console`.
pub fn of_service(site: &Site, is_configured: bool) -> PathBuf {
    folder(site.folder(), if is_configured { "serve" } else { "console" })
}

fn folder(home: &Path, name: &str) -> PathBuf {
    home.join("outbox").join(name)
}

/// The outboxes of the single runs that feed one set of sinks: one for each run that was under way
/// at the same time. They keep no history.
#[derive(Debug)]
pub(crate) struct RunOutboxes {
    sinks: Vec<SinkConfig>,
    folders: Vec<PathBuf>,
}

impl RunOutboxes {
    /// Paths are relative to `base`.
    pub(crate) fn new(home: &Path, entries: Vec<SinkEntry>, base: &Path) -> Result<Self, Error> {
        let (mut names, mut sinks) = (BTreeSet::new(), Vec::new());
        for entry in entries {
            let (name, sink) = match entry {
                SinkEntry::Url(url) => (url.clone(), url.parse()?),
                SinkEntry::Custom(sink) => (format!("custom:{}", sink.name()), sink),
            };
            names.insert(name);
            sinks.push(sink);
        }
        if sinks.iter().any(SinkConfig::takes_passes) {
            return Err(Error::NoPortal);
        }
        let written = sinks.clone();
        sinks.iter_mut().for_each(|sink| sink.resolve(base));
        let mut digest = Sha256::new();
        for name in names {
            digest.update([name.as_bytes(), &[0]].concat());
        }
        if sinks != written {
            digest.update(base.as_os_str().as_encoded_bytes());
        }
        let name = tagvouch_text::hex::encode(&digest.finalize()[..8]);
        let folders =
            (1..=PARALLEL_RUNS).map(|copy| folder(home, &format!("verify-{name}-{copy}")));
        Ok(Self { sinks, folders: folders.collect() })
    }

    /// Opens the first that no other run has. What an earlier run left in it goes first.
    pub(crate) fn open(&self) -> Result<Delivery, Error> {
        let free = self.folders.iter().find_map(|folder| self.open_if_free(folder));
        free.unwrap_or_else(|| Err(tagvouch_delivery::Error::InUse(self.folders[0].clone()).into()))
    }

    /// Opens in turn each but `own` that has undelivered events and no run. Drain one before taking
    /// the next, since a file or an MQTT client id serves one at a time.
    pub(crate) fn left_behind_except(
        &self,
        own: &Path,
    ) -> impl Iterator<Item = Result<Delivery, Error>> {
        let others = self.folders.iter().filter(move |folder| *folder != own);
        others.filter_map(|folder| match Delivery::has_backlog(folder) {
            Ok(true) => self.open_if_free(folder),
            Ok(false) => None,
            Err(error) => Some(Err(error.into())),
        })
    }

    /// The same before a run has its own. It leaves out the one that a lone run will
    /// [`open`](Self::open).
    pub(crate) fn left_by_parallel_runs(&self) -> impl Iterator<Item = Result<Delivery, Error>> {
        self.left_behind_except(&self.folders[0])
    }

    fn open_if_free(&self, folder: &Path) -> Option<Result<Delivery, Error>> {
        let mut history = HistoryConfig::default();
        history.retention = Duration::ZERO;
        match Delivery::open(folder, OutboxConfig::default(), history, self.sinks.clone()) {
            Err(tagvouch_delivery::Error::InUse(_)) => None,
            opened => Some(opened.map_err(Error::from)),
        }
    }
}

/// The outboxes that have a history.
pub fn with_history(site: &Site) -> [PathBuf; 2] {
    [true, false].map(|is_configured| of_service(site, is_configured))
}

/// Up to `limit` of the latest verdicts that this site's services gave, and that match. It works
/// whether or not they are running.
pub fn history(site: &Site, query: &Query, limit: usize) -> Result<Found, Error> {
    let mut all = Found::default();
    for folder in with_history(site) {
        let found = search(&folder, query, limit)?;
        all.events.extend(found.events);
        all.damaged.extend(found.damaged);
    }
    all.events.sort_by_key(|event| std::cmp::Reverse(event.time));
    all.events.truncate(limit);
    Ok(all)
}
