//! Reading files within a limit, and writing secret ones.

use std::fs::{File, OpenOptions};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::encoding::{NotText, decode_strictly};

/// The most that a configuration, scenario, certificate or message text file may hold: 16 MiB.
pub const TEXT_LIMIT: u64 = 16 << 20;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    #[error("cannot read {}: {cause}", unless_pasted(path))]
    Io { path: PathBuf, cause: io::Error },
    #[error("{} is larger than the limit of {} MiB", path.display(), limit >> 20)]
    TooLarge {
        path: PathBuf,
        /// The limit in bytes.
        limit: u64,
    },
    #[error("cannot read {}: {cause}", path.display())]
    NotText { path: PathBuf, cause: NotText },
}

/// A path to show, unless it is PEM text that was given in place of its file and may hold a key.
fn unless_pasted(path: &Path) -> String {
    let text = path.display().to_string();
    if text.contains("-----BEGIN ") {
        "PEM text that stands in place of a path".into()
    } else {
        text
    }
}

/// Reads a file of at most `limit` bytes. Pipes and devices are cut off at the limit too.
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>, ReadError> {
    let failed = |cause| ReadError::Io { path: path.into(), cause };
    let too_large = || ReadError::TooLarge { path: path.into(), limit };
    let file = File::open(path).map_err(failed)?;
    if file.metadata().map_err(failed)?.len() > limit {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    file.take(limit + 1).read_to_end(&mut bytes).map_err(failed)?;
    if bytes.len() as u64 > limit {
        return Err(too_large());
    }
    Ok(bytes)
}

/// Reads a text file of at most [`TEXT_LIMIT`] bytes: UTF-8, or what a byte-order mark says.
pub fn read_text(path: &Path) -> Result<String, ReadError> {
    let bytes = read(path, TEXT_LIMIT)?;
    let text = decode_strictly(&bytes).map(String::from);
    text.map_err(|cause| ReadError::NotText { path: path.into(), cause })
}

/// As [`read_text`], for source code, whose comments may be in any encoding. What is not text
/// becomes U+FFFD.
pub fn read_source(path: &Path) -> Result<String, ReadError> {
    Ok(crate::encoding::decode(&read(path, TEXT_LIMIT)?).into_owned())
}

/// Creates a file that only its owner can read (mode 0600).
///
/// An existing file is an error: it may have wider permissions, or hold the only copy of a key.
pub fn create_secret(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.open(path)
}

/// A file's extension in lower case, since Windows programs write it in either. Empty if it has none.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// Where tagvouch keeps this user's data, if they have a home folder.
pub fn data_folder() -> Option<PathBuf> {
    let variable = if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_DATA_HOME" };
    let data = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(data.or_else(|| Some(std::env::home_dir()?.join(".local/share")))?.join("tagvouch"))
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Makes a file's name outlast a power cut. Windows cannot open a folder, and has no need to.
pub fn sync_name(path: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder_of(path))?.sync_all() } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_past_the_limit_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("big");
        File::create(&path).unwrap().set_len(TEXT_LIMIT + 1).unwrap();
        assert!(read_text(&path).unwrap_err().to_string().ends_with("the limit of 16 MiB"));
    }

    #[cfg(unix)]
    #[test]
    fn an_endless_file_is_cut_off() {
        let error = read(Path::new("/dev/zero"), 1 << 20).unwrap_err();
        assert!(matches!(error, ReadError::TooLarge { .. }));
    }

    #[cfg(unix)]
    #[test]
    fn a_secret_file_is_private_and_never_replaces_another() {
        use std::os::unix::fs::PermissionsExt;
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("key");
        let mode = create_secret(&path).unwrap().metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600);
        assert_eq!(create_secret(&path).unwrap_err().kind(), io::ErrorKind::AlreadyExists);
    }
}
