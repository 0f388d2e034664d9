//! A folder of documents.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use tagvouch_text::file::sync_name;

use super::document::{DocumentKeys, Format};
use crate::files::Unflushed;
use crate::sinks::common::kind::{BatchSize, Destination, KeyGroup, Kind, Settings, SinkBox};
use crate::{Batch, ConfigError, Limits, Sink, SinkError};

pub(crate) const KIND: Kind = Kind {
    name: "epcis",
    schemes: &["epcis"],
    form: "epcis:FOLDER",
    keys: &[KeyGroup::of::<FolderKeys>(), KeyGroup::of::<DocumentKeys>()],
    parse: |url, keys| {
        Ok(Box::new(Folder { path: url.path()?, keys: keys.get()?, document: keys.get()? }))
    },
};

const DEFAULT_BATCH: usize = 1000;
const LINGER: Duration = Duration::from_secs(5);

/// With no connection to keep, the settings are the sink.
#[derive(Clone, PartialEq)]
struct Folder {
    path: PathBuf,
    keys: FolderKeys,
    document: DocumentKeys,
}

#[derive(Clone, PartialEq, Deserialize)]
struct FolderKeys {
    batch: Option<BatchSize>,
}

impl Settings for Folder {
    fn destination(&self) -> Destination<'_> {
        Destination::Folder(&self.path)
    }

    fn paths(&mut self) -> Vec<&mut PathBuf> {
        vec![&mut self.path]
    }

    fn check(&self) -> Result<(), ConfigError> {
        if self.path.exists() && !self.path.is_dir() {
            return Err(ConfigError::NotAFolder(self.path.clone()));
        }
        Format::new(&self.document).map(drop)
    }

    fn sink(&self, _: &Unflushed) -> SinkBox {
        Box::new(self.clone())
    }
}

impl Sink for Folder {
    async fn connect(&mut self) -> Result<(), SinkError> {
        self.check()?;
        let made = fs::create_dir_all(&self.path).and_then(|()| sync_name(&self.path));
        made.map_err(|error| self.explain(error))
    }

    /// A document appears whole, under its first event's id, which sorts by time.
    async fn send(&mut self, batch: &Batch<'_>) -> Result<(), SinkError> {
        let events = batch.envelopes()?;
        let Some(first) = events.first() else { return Ok(()) };
        let document = Format::new(&self.document)?.document(batch)?;
        let path = self.path.join(format!("{}.jsonld", first.id));
        let partial = self.path.join(format!(".{}.partial", first.id));
        let write = || {
            let mut file = File::create(&partial)?;
            file.write_all(document.as_bytes())?;
            file.sync_data()?;
            fs::rename(&partial, &path)?;
            sync_name(&path)
        };
        write().inspect_err(|_| drop(fs::remove_file(&partial))).map_err(|it| self.explain(it))
    }

    fn limits(&self) -> Limits {
        let batch = self.keys.batch.map_or(DEFAULT_BATCH, |size| size.0);
        Limits { batch, linger: Some(LINGER), ..Limits::default() }
    }
}

impl Folder {
    fn explain(&self, error: io::Error) -> SinkError {
        format!("cannot write in {}: {error}", self.path.display()).into()
    }
}
