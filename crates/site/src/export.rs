//! The registry as CSV that imports again.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tagvouch_auth::{Carriers, Identity};
use tagvouch_registry::{Listed, Registry};
use tagvouch_text::draft::{Draft, Readers};
use tagvouch_text::{counted, hex, safe};
use zeroize::Zeroizing;

use crate::key_origin;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExportError {
    #[error("{} exists already and is never overwritten; move it or choose another name", safe::path(.0))]
    Exists(PathBuf),
    #[error("cannot create {}: {}", safe::path(.0), .1)]
    Create(PathBuf, io::Error),
    #[error("cannot write the export: {0}")]
    Write(io::Error),
    #[error(transparent)]
    Registry(#[from] tagvouch_registry::Error),
}

/// Writes every tag as CSV without keys, and returns how many there are.
pub fn export(registry: &Registry, out: impl Write) -> Result<u64, ExportError> {
    let site_name = key_origin::site_name(registry);
    let mut table = TagTable::new(out, &["status", "carrier", "key_origin"])?;
    registry.for_each_origin(|tag, origin| {
        let status = if tag.revoked { "revoked" } else { "active" };
        table.add(&tag, &[status, carrier(&tag), key_origin::cell(origin, &site_name)])
    })?;
    table.finish()
}

/// Writes the active tags with their keys to a new file of mode 0600, and returns how many there
/// are. An existing file is an error, and a failed export leaves no file behind.
pub fn export_keys(registry: &Registry, path: &Path) -> Result<u64, ExportError> {
    let not_created = |cause: io::Error| match cause.kind() {
        io::ErrorKind::AlreadyExists => ExportError::Exists(path.into()),
        _ => ExportError::Create(path.into(), cause),
    };
    let site_name = key_origin::site_name(registry);
    let mut draft = Draft::unless_taken(path, Readers::Owner).map_err(not_created)?;
    let mut table = TagTable::new(&mut draft, &["key", "user_memory", "carrier", "key_origin"])?;
    registry.for_each_key(|tag, key, origin| {
        let identity = tag.tid.as_ref().map(|tid| Identity { epc: tag.epc.as_bytes(), tid });
        let half = identity.and_then(|identity| tag.scheme.tag_half(&key, identity));
        let user_memory = half.map(|half| hex::encode(half.stored())).unwrap_or_default();
        let [key, user_memory] = [hex::encode(key.expose()), user_memory].map(Zeroizing::new);
        table.add(&tag, &[&key, &user_memory, carrier(&tag), key_origin::cell(origin, &site_name)])
    })?;
    let count = table.finish()?;
    registry.audit_export(&format!("{}, to {}", counted(count, "key"), path.display()))?;
    draft.create().map(|()| count).map_err(not_created)
}

/// The columns that both exports begin with, and then some more.
struct TagTable<W: Write> {
    writer: csv::Writer<W>,
    tags: u64,
}

impl<W: Write> TagTable<W> {
    fn new(out: W, more: &[&str]) -> Result<Self, ExportError> {
        let mut table = Self { writer: csv::Writer::from_writer(out), tags: 0 };
        table.write(["epc", "scheme", "tid", "label"], more)?;
        Ok(table)
    }

    fn add(&mut self, tag: &Listed, more: &[&str]) -> Result<(), ExportError> {
        let tid = hex::encode(tag.tid.as_deref().unwrap_or_default());
        let label = safe::for_spreadsheet(tag.label.as_deref().unwrap_or_default());
        self.tags += 1;
        self.write([&tag.epc.to_string(), tag.scheme.name(), &tid, &label], more)
    }

    fn write(&mut self, common: [&str; 4], more: &[&str]) -> Result<(), ExportError> {
        self.writer.write_record(common.iter().chain(more)).map_err(|error| {
            ExportError::Write(match error.into_kind() {
                csv::ErrorKind::Io(cause) => cause,
                other => io::Error::other(format!("{other:?}")),
            })
        })
    }

    fn finish(mut self) -> Result<u64, ExportError> {
        self.writer.flush().map(|()| self.tags).map_err(ExportError::Write)
    }
}

fn carrier(tag: &Listed) -> &'static str {
    tag.carriers.map_or("", Carriers::name)
}
