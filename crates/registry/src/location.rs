use std::fmt;
use std::path::{Path, PathBuf};

use tagvouch_postgres::Server;
use tagvouch_text::safe;

/// Where a registry is kept. It displays as text that is safe for a terminal.
#[derive(Debug, Clone, PartialEq, Eq, derive_more::From)]
pub enum Location {
    /// An SQLite file on a local disk, for the gateways of one machine.
    File(PathBuf),
    /// A PostgreSQL database, for gateways on any number of machines.
    #[from]
    Postgres(Server),
}

impl<P: AsRef<Path> + ?Sized> From<&P> for Location {
    fn from(path: &P) -> Self {
        Self::File(path.as_ref().into())
    }
}

impl From<&Location> for Location {
    fn from(location: &Location) -> Self {
        location.clone()
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self {
            Self::File(path) => path.display().to_string(),
            Self::Postgres(server) => server.to_string(),
        };
        f.write_str(&safe::for_terminal(&text))
    }
}
