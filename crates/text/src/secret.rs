//! Passwords, tokens and signing secrets that a configuration points to.

use std::io;
use std::path::{Path, PathBuf};

use zeroize::Zeroizing;

use crate::file::{ReadError, read_text};

/// Why a setting leads to no secret. None of these shows what may be the secret itself.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SecretError {
    #[error("give `{0}_file` or `{0}_env`, not both")]
    TwoSources(String),
    #[error(
        "cannot read the file that `{0}` names: {1}; it takes a path, never the secret itself, \
         and so is not shown"
    )]
    NoFile(String, io::Error),
    /// The file is there, but cannot be read.
    #[error(transparent)]
    Read(ReadError),
    #[error("there is no {0} in {path}", path = .1.display())]
    EmptyFile(String, PathBuf),
    #[error("there is no {0} in the environment variable that `{0}_env` names")]
    EmptyVariable(String),
}

/// The secret that the key `NAME_file` or `NAME_env` leads to, without the line ends that editors
/// add.
pub fn read(
    name: &str,
    file: Option<&Path>,
    variable: Option<&str>,
) -> Result<Option<Zeroizing<String>>, SecretError> {
    let (text, if_empty) = match (file, variable) {
        (None, None) => return Ok(None),
        (Some(_), Some(_)) => return Err(SecretError::TwoSources(name.into())),
        (Some(path), None) => {
            let text = read_text(path).map_err(|it| unreadable(&format!("{name}_file"), it))?;
            (text, SecretError::EmptyFile(name.into(), path.into()))
        }
        (None, Some(variable)) => {
            (std::env::var(variable).unwrap_or_default(), SecretError::EmptyVariable(name.into()))
        }
    };
    match Zeroizing::new(text).trim_matches(['\r', '\n']) {
        "" => Err(if_empty),
        secret => Ok(Some(secret.to_owned().into())),
    }
}

/// Checks that the file that the setting `key` names is there, for code that would quote its path.
pub fn check_file(key: &str, path: &Path) -> Result<(), SecretError> {
    let failed = |cause| unreadable(key, ReadError::Io { path: path.into(), cause });
    path.metadata().map(drop).map_err(failed)
}

/// Leaves out a path that leads nowhere, in case it is the secret itself.
fn unreadable(key: &str, error: ReadError) -> SecretError {
    match error {
        ReadError::Io { path, cause } if !path.exists() => SecretError::NoFile(key.into(), cause),
        other => SecretError::Read(other),
    }
}
