use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use crate::advice::with_remedies;

/// Why a service could not start, reload or go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Read(#[from] tagvouch_text::file::ReadError),
    #[error("{}, line {line}: {problem}", path.display())]
    Config { path: PathBuf, line: usize, problem: String },
    /// A reader's certificates, port or scenario cannot be used.
    #[error("reader {name:?}: {}", with_remedies(cause, cause.remedies()))]
    Reader { name: Arc<str>, cause: Box<tagvouch_gateway::Error> },
    #[error("cannot listen on {1} for {0}: {2}")]
    Listen(&'static str, SocketAddr, std::io::Error),
    #[error(transparent)]
    Tls(#[from] tagvouch_link::SettingsError),
    #[error(transparent)]
    Maker(#[from] tagvouch_gateway::makers::MakerError),
    #[error(transparent)]
    Site(#[from] tagvouch_site::SiteError),
    #[error(transparent)]
    Registry(#[from] tagvouch_registry::Error),
    #[error(transparent)]
    Delivery(#[from] tagvouch_delivery::Error),
}

impl Error {
    pub(crate) fn of_reader<E: Into<tagvouch_gateway::Error>>(
        name: &Arc<str>,
    ) -> impl Fn(E) -> Self {
        |cause| Self::Reader { name: name.clone(), cause: Box::new(cause.into()) }
    }
}
