//! Matching the configured sinks with the cursors on disk, as sinks come, go and are renamed.

use std::fs;
use std::sync::Arc;

use super::Outbox;
use super::cursor::{Cursor, CursorFile};
use crate::{Error, Level, SinkConfig};

impl Outbox {
    /// Gives each of `sinks` its cursor, and holds events back for those alone. The cursors in
    /// `running` are left as they are.
    pub(crate) fn assign_cursors(
        &self,
        sinks: &[SinkConfig],
        running: &[Arc<Cursor>],
    ) -> Result<Vec<Arc<Cursor>>, Error> {
        let _guard = self.maintenance.lock();
        let (known, mut unused): (Vec<_>, Vec<_>) = (CursorFile::all(&self.folder)?.into_iter())
            .partition(|(name, _)| sinks.iter().any(|sink| sink.name() == name));
        let mut cursors = Vec::new();
        for sink in sinks {
            let name = sink.name();
            cursors.push(match running.iter().find(|cursor| cursor.name == name) {
                Some(cursor) => cursor.clone(),
                None => {
                    let stored = match known.iter().find(|(known, _)| known == name) {
                        Some((_, Some(stored))) => stored.clone(),
                        Some((_, None)) => self.start_again(sink),
                        None => self.start_new(sink, &mut unused)?,
                    };
                    Arc::new(Cursor::create(&self.folder, sink, stored)?)
                }
            });
        }
        for (name, stored) in unused {
            if let Some(stored) = stored.filter(|stored| !stored.removed) {
                self.retire(&name, stored)?;
            }
        }
        let mut log = self.log.lock();
        log.cursors.clone_from(&cursors);
        log.abandoned.retain(|name, _| sinks.iter().all(|sink| sink.name() != name));
        Ok(cursors)
    }

    fn start_again(&self, sink: &SinkConfig) -> CursorFile {
        let message = "its cursor is damaged, so it is sent every event that is still kept";
        self.notifier.about(sink.name()).say(Level::Warning, message);
        CursorFile::at(self.log.lock().start())
    }

    /// A new name for a known destination is a renamed sink. Any other starts from now.
    fn start_new(
        &self,
        sink: &SinkConfig,
        unused: &mut Vec<(String, Option<CursorFile>)>,
    ) -> Result<CursorFile, Error> {
        let same = |old: &CursorFile| old.destination == sink.destination_hash();
        let found = unused.iter().position(|(_, old)| old.as_ref().is_some_and(same));
        let Some((old, Some(stored))) = found.map(|at| unused.remove(at)) else {
            return Ok(CursorFile::at(self.end()));
        };
        let path = self.folder.cursor(sink.name());
        fs::rename(self.folder.cursor(&old), &path).map_err(Error::at(&path))?;
        self.log.lock().abandoned.remove(&old);
        let message = format!("carries on from the sink {old}, which had the same destination");
        self.notifier.about(sink.name()).say(Level::Info, message);
        Ok(stored)
    }

    /// A removed sink that was owed events keeps its place, in case it is put back. Until then
    /// they count as lost.
    fn retire(&self, name: &str, stored: CursorFile) -> Result<(), Error> {
        let (path, mut log) = (self.folder.cursor(name), self.log.lock());
        // A sink's filter is not stored, so it is known only if the sink ran in this process.
        let (behind, caveat) = match log.cursors.iter().find(|cursor| cursor.name == name) {
            Some(cursor) => (log.pending(cursor), ""),
            None => (
                log.end.saturating_sub(stored.next + stored.settled_ahead.len() as u64),
                ", counting any that its `verdicts` left out",
            ),
        };
        log.abandoned.insert(name.into(), behind);
        drop(log);
        if behind == 0 {
            return fs::remove_file(&path).map_err(Error::at(&path));
        }
        let message = format!(
            "removed with {behind} events undelivered{caveat}; put it back, or give another sink \
             this `name`, to deliver those that the history still holds"
        );
        self.notifier.about(name).say(Level::Error, message);
        CursorFile { removed: true, ..stored }.write(&path).map_err(Error::at(&path))
    }
}
