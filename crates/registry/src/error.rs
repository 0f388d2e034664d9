use std::io;
use std::path::{Path, PathBuf};

use tagvouch_gen2::Epc;
use tagvouch_postgres::ConnectError;
use tagvouch_text::safe;

use crate::BadRows;

/// Why the registry could not do something. Messages are safe for a terminal and show no key.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system refused.
    #[error("cannot {action} {}: {cause}", safe::path(path))]
    Io {
        /// What was tried, such as "read".
        action: &'static str,
        /// The file.
        path: PathBuf,
        /// What the operating system said.
        cause: io::Error,
    },
    /// A file that holds keys would have replaced another.
    #[error("{} exists already and is never overwritten; move it or choose another name", safe::path(.0))]
    Exists(PathBuf),
    /// The file is not a site key.
    #[error("{} is not a site key: expected `tagvouch-site-key-1:` and 64 hex digits", safe::path(.0))]
    NotASiteKey(PathBuf),
    /// The site key is behind a passphrase, and none was given.
    #[error(
        "{} is behind a passphrase; set TAGVOUCH_SITE_PASSPHRASE, or passphrase_file in site.toml",
        safe::path(.0)
    )]
    Locked(PathBuf),
    /// The passphrase does not open the site key.
    #[error("the passphrase does not open {}", safe::path(.0))]
    WrongPassphrase(PathBuf),
    /// The file or database is not a registry.
    #[error("{0} is not a tagvouch registry")]
    NotARegistry(String),
    /// A new or copied registry would have replaced the one at this place.
    #[error("{0} holds a registry already")]
    Occupied(String),
    /// A later release wrote it.
    #[error(
        "{place} has format version {found}, and this release reads up to {supported}; upgrade tagvouch"
    )]
    NewerFormat {
        /// The registry or site key.
        place: String,
        /// Its version.
        found: u32,
        /// The latest version known here.
        supported: u32,
    },
    /// The site key does not unwrap this registry's keys.
    #[error("the site key does not open {0}; use the key that it was last put under")]
    WrongSiteKey(String),
    /// Another writer held the registry for longer than we wait.
    #[error("another command is changing {0}; try again when it has finished")]
    Busy(String),
    /// The server is out of reach, or a mirror has been without it for too long.
    #[error("{}", safe::for_terminal(.0))]
    Unavailable(String),
    /// The password or the CAs for the server cannot be read.
    #[error(transparent)]
    Server(#[from] ConnectError),
    /// The registry was migrated to another store.
    #[error("the registry {from} has moved to {}", safe::for_terminal(to))]
    Moved {
        /// The store that was opened.
        from: String,
        /// The file or URL that it names.
        to: String,
    },
    /// Since it was opened, the registry was replaced by one with another master key.
    #[error("{0} was replaced by a registry with other keys; restart what is running")]
    Replaced(String),
    /// A tag's sealed key does not open, in the registry at this place.
    #[error("cannot use the registry {0}: the key of {1} was altered")]
    AlteredKey(String, Box<Epc>),
    /// The site key in this file must be rotated again before anything else changes it.
    #[error("a rotation of {} was cut short", safe::path(.0))]
    UnfinishedRotation(PathBuf),
    /// The database failed, or holds something that it should not.
    #[error("{}", safe::for_terminal(.0))]
    Store(String),
    /// Some rows are bad, so none was enrolled.
    #[error("{0}")]
    BadRows(BadRows),
    /// These tags are not enrolled, so none was changed.
    #[error("nothing was changed, because these are not enrolled: {}", listed(.0))]
    NotEnrolled(Vec<Epc>),
}

impl Error {
    /// Whether the same call may well succeed later.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Busy(_) | Self::Unavailable(_))
    }

    pub(crate) fn io(action: &'static str, path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| match cause.kind() {
            io::ErrorKind::AlreadyExists => Self::Exists(path.into()),
            _ => Self::Io { action, path: path.into(), cause },
        }
    }
}

fn listed(epcs: &[Epc]) -> String {
    epcs.iter().map(Epc::to_string).collect::<Vec<_>>().join(", ")
}
