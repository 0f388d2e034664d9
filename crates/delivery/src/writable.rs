//! Finding out whether a path could be written, without changing it.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use tagvouch_text::file::folder_of;

use crate::files::unless_missing;

/// Whether a file could be made or added to. Rotating it takes its folder too.
pub(crate) fn file(path: &Path) -> io::Result<()> {
    unless_missing(File::options().append(true).open(path))?;
    // A link to a file that is not there yet is written through.
    if let (Ok(target), false) = (fs::read_link(path), path.exists()) {
        tempfile::tempfile_in(folder_of(&folder_of(path).join(target))).map_err(without_path)?;
    }
    folder(folder_of(path))
}

/// Whether files could be made in a folder, which need not exist yet. Only trying tells: a mount
/// may be read-only whatever the permissions say. The file that is tried leaves no name behind.
pub(crate) fn folder(path: &Path) -> io::Result<()> {
    let nearest = path.ancestors().find(|folder| folder.symlink_metadata().is_ok());
    tempfile::tempfile_in(nearest.unwrap_or(Path::new("."))).map(drop).map_err(without_path)
}

/// The library names its own file, which would only puzzle.
fn without_path(error: io::Error) -> io::Error {
    error.raw_os_error().map_or_else(|| error.kind().into(), io::Error::from_raw_os_error)
}
