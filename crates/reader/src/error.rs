use tagvouch_link::{LinkError, Remedy};
use tagvouch_llrp::DecodeError;
use tagvouch_llrp::client::{ClientError, RadioError};
use tagvouch_llrp::types::LlrpStatus;

/// Why a job on a reader failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Link(#[from] LinkError),
    /// The reader broke the protocol, turned the link down or fell silent.
    #[error(transparent)]
    Protocol(#[from] ClientError),
    /// A plain link opened but no greeting came, as happens on a TLS port.
    #[error("no LLRP greeting came; if this port speaks TLS, use llrps://")]
    NoPlainGreeting,
    #[error("the reader has stopped reading what we send")]
    Unread,
    /// The reader opened a second link, so it has given the first one up.
    #[error("the reader has dialled in again")]
    Superseded,
    #[error("the reader refused {request}: {status}")]
    Refused { request: &'static str, status: Box<LlrpStatus> },
    #[error("the reader's reply is malformed: {0}")]
    BadReply(DecodeError),
    #[error(transparent)]
    Radio(#[from] RadioError),
    /// Something else that was asked for is beyond this reader.
    #[error("{0}")]
    Unsupported(String),
    /// The run ended before any inventory had started. The text is the last obstacle.
    #[error("{0}")]
    NeverStarted(String),
    #[error("the reader's own specs cannot be kept in {}: {cause}", path.display())]
    SpecFile { path: std::path::PathBuf, cause: String },
    #[error(transparent)]
    Registry(#[from] tagvouch_registry::Error),
}

impl Error {
    /// Whether trying again is pointless until somebody changes a setting or a certificate.
    pub fn is_permanent(&self) -> bool {
        match self {
            Self::Link(error) => error.is_permanent(),
            Self::Protocol(error) => matches!(error, ClientError::Encode(_)),
            Self::NoPlainGreeting
            | Self::Unread
            | Self::Superseded
            | Self::BadReply(_)
            | Self::NeverStarted(_) => false,
            Self::Refused { .. }
            | Self::SpecFile { .. }
            | Self::Radio(_)
            | Self::Unsupported(_)
            | Self::Registry(_) => true,
        }
    }

    /// What would mend a failed link, for the front to word.
    pub fn remedies(&self) -> &[Remedy] {
        if let Self::Link(error) = self { error.remedies() } else { &[] }
    }

    /// Whether the link itself is gone, so that nothing more can be said on it.
    pub(crate) fn ends_link(&self) -> bool {
        matches!(
            self,
            Self::Link(_)
                | Self::Protocol(_)
                | Self::NoPlainGreeting
                | Self::Unread
                | Self::Superseded
        )
    }
}
