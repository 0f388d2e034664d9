use std::io;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use tagvouch_gen2::Epc;
use tagvouch_postgres::ConnectError;
use tagvouch_text::safe;

use crate::BadRows;

/// Why the registry could not do something. Messages are safe for a terminal and show no key.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("the GTIN {0} has no serial left that fits SGTIN-96")]
    NoSerialLeft(String),
    #[error("cannot {action} {}: {cause}", safe::path(path))]
    Io {
        /// What was tried, such as "read".
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    #[error("{} exists already and is never overwritten; move it or choose another name", safe::path(.0))]
    Exists(PathBuf),
    #[error("{} is not a site key: expected `tagvouch-site-key-1:` and 64 hex digits", safe::path(.0))]
    NotASiteKey(PathBuf),
    #[error(
        "{} is behind a passphrase; set TAGVOUCH_SITE_PASSPHRASE, or passphrase_file in site.toml",
        safe::path(.0)
    )]
    Locked(PathBuf),
    #[error("the passphrase does not open {}", safe::path(.0))]
    WrongPassphrase(PathBuf),
    #[error("{0} is not a tagvouch registry")]
    NotARegistry(String),
    #[error("{0} holds a registry already")]
    Occupied(String),
    #[error(
        "{place} has format version {found}, and this release reads up to {supported}; upgrade tagvouch"
    )]
    NewerFormat { place: String, found: u32, supported: u32 },
    #[error(
        "cannot bring {place} to this release's format: {}; open it once as a user who may add tables",
        safe::for_terminal(cause)
    )]
    NotUpgraded { place: String, cause: String },
    #[error("the site key does not open {0}; use the key that it was last put under")]
    WrongSiteKey(String),
    /// Another writer held the registry for longer than we wait.
    #[error("another command is changing {0}; try again when it has finished")]
    Busy(String),
    /// The server is out of reach, or a mirror has been without it for too long.
    #[error("{}", safe::for_terminal(.0))]
    Unavailable(String),
    #[error(transparent)]
    Server(#[from] ConnectError),
    #[error("the registry {from} has moved to {}", safe::for_terminal(to))]
    Moved { from: String, to: String },
    #[error("{0} was replaced by a registry with other keys; restart what is running")]
    Replaced(String),
    #[error("cannot use the registry {0}: the key of {1} was altered")]
    AlteredKey(String, Box<Epc>),
    /// The site key in this file must be rotated again before anything else changes it.
    #[error("a rotation of {} was cut short", safe::path(.0))]
    UnfinishedRotation(PathBuf),
    /// The database failed, or holds something that it should not.
    #[error("{}", safe::for_terminal(.0))]
    Store(String),
    #[error("{0}")]
    BadRows(BadRows),
    #[error("nothing was changed, because these are not enrolled: {}", .0.iter().join(", "))]
    NotEnrolled(Vec<Epc>),
    /// A name or a reason breaks this rule.
    #[error("{0}")]
    BadText(&'static str),
    /// There is no token or shipment, as the first word says, of this name.
    #[error("there is no {0} called {1:?}")]
    NoSuch(&'static str, String),
    #[error("there is a {0} called {1:?} already")]
    NameTaken(&'static str, String),
    #[error("the shipment {0:?} is closed, and its list can no longer change")]
    Closed(String),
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
