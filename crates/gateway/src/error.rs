use std::sync::Arc;

use tagvouch_text::safe::for_terminal;

use crate::OptionError;

/// Why a gateway could not start, or did not end well.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It was given no reader, and no address to listen on.
    #[error("name a reader, such as llrps://host or virtual:, or listen")]
    NoReader,
    /// It is to verify, and was given no site.
    #[error("verifying needs a site, or a maker's verifier")]
    NoSite,
    /// It has sinks and no site, and this user has no home folder for their outbox.
    #[error("sinks need a site or a home folder, for their outbox")]
    NoOutbox,
    /// It has sinks, and is to read tags without verifying them.
    #[error("sinks take verdicts, and an inventory gives none")]
    NothingToDeliver,
    /// A sink asks for passes, and only a service has portals.
    #[error("a sink asks for passes, which only the portals of serve.toml give")]
    NoPortal,
    /// A reader is `virtual:`, and nothing was given to simulate it.
    #[error("a virtual: reader needs a simulator")]
    NoSimulator,
    /// The user's own messages would take no inventory.
    #[error("the script has no ADD_ROSPEC")]
    NoRoSpec,
    /// A reader's address is malformed.
    #[error(transparent)]
    Address(#[from] tagvouch_link::AddressError),
    /// An option cannot be used.
    #[error(transparent)]
    Option(#[from] OptionError),
    /// The simulator cannot use a scenario.
    #[error(transparent)]
    Scenario(Box<dyn std::error::Error + Send + Sync>),
    /// A certificate cannot be used.
    #[error(transparent)]
    Tls(#[from] tagvouch_link::SettingsError),
    /// A port cannot be opened.
    #[error(transparent)]
    Listen(#[from] tagvouch_link::LinkError),
    /// A maker's verifier is wrongly named.
    #[error(transparent)]
    Maker(#[from] crate::makers::MakerError),
    /// The site failed.
    #[error(transparent)]
    Site(#[from] tagvouch_site::SiteError),
    /// The registry failed.
    #[error(transparent)]
    Registry(#[from] tagvouch_registry::Error),
    /// The outbox or a sink's settings failed.
    #[error(transparent)]
    Delivery(#[from] tagvouch_delivery::Error),
    /// The working folder, to which a sink's path is relative, is gone.
    #[error("cannot find the working folder: {0}")]
    WorkingFolder(std::io::Error),
    /// A reader never started, or could not go on.
    #[error(transparent)]
    Reader(ReaderFailure),
    /// Some verdicts have not reached a sink. Each text says how many, and whether they still can.
    #[error("{}", .0.join("; "))]
    Undelivered(Vec<String>),
}

impl Error {
    /// What would mend a failed link, for the front to word.
    pub fn remedies(&self) -> &[tagvouch_link::Remedy] {
        match self {
            Self::Tls(error) => error.remedies(),
            Self::Listen(error) => error.remedies(),
            Self::Reader(failure) => failure.cause.remedies(),
            _ => &[],
        }
    }
}

/// A reader that never started, or could not go on.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{}: {cause}", for_terminal(reader))]
pub struct ReaderFailure {
    /// Its name.
    pub reader: Arc<str>,
    /// Why.
    pub cause: Arc<tagvouch_reader::Error>,
}
