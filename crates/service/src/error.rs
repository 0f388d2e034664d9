use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use crate::advice::with_remedies;

/// Why a service could not start, reload or go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The configuration could not be read.
    #[error(transparent)]
    Read(#[from] tagvouch_text::file::ReadError),
    /// Something in the configuration is wrong.
    #[error("{}, line {line}: {problem}", path.display())]
    Config {
        /// The file.
        path: PathBuf,
        /// The line, from 1.
        line: usize,
        /// What is wrong there.
        problem: String,
    },
    /// A reader's certificates, port or scenario cannot be used.
    #[error("reader {name:?}: {}", with_remedies(cause, cause.remedies()))]
    Reader {
        /// Its name.
        name: Arc<str>,
        /// What stands in the way.
        cause: Box<tagvouch_gateway::Error>,
    },
    /// The port for metrics could not be opened.
    #[error("cannot listen on {0} for monitoring: {1}")]
    Monitoring(SocketAddr, std::io::Error),
    /// The site failed.
    #[error(transparent)]
    Site(#[from] tagvouch_site::SiteError),
    /// The registry failed.
    #[error(transparent)]
    Registry(#[from] tagvouch_registry::Error),
    /// The outbox or a sink failed.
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
