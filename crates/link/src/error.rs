//! Why a link failed.

use std::io;

use crate::{CertificateInfo, Remedy, SettingsError};

/// A failed connection, handshake or link. It displays as one sentence that names the peer, the
/// cause and what to do, but for its [`remedies`](Self::remedies).
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct LinkError {
    kind: LinkErrorKind,
    by_peer: bool,
    message: String,
    remedies: Vec<Remedy>,
    certificate: Option<Box<CertificateInfo>>,
}

/// The cause of a [`LinkError`]. The kinds about certificates are the same at both ends;
/// [`LinkError::refused_by_peer`] tells whose certificate it was.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LinkErrorKind {
    /// A setting is malformed, or at odds with another.
    InvalidSetting,
    /// The settings' files cannot be used.
    Settings,
    Bind,
    NoSuchHost,
    /// Nothing listens on the port.
    ConnectionRefused,
    /// The connection or the handshake missed its deadline.
    TimedOut,
    /// The peer hung up during the handshake.
    Closed,
    /// The listener dropped an unfinished handshake to make room for a newer one.
    Overloaded,
    /// The peer speaks LLRP without TLS.
    PlainLlrp,
    /// The peer speaks neither TLS nor LLRP.
    NotTls,
    /// The ends share no TLS version or cipher suite.
    NoCommonSuite,
    NoCertificate,
    UnknownCa,
    Expired,
    /// The certificate is not valid yet, or the ends disagree on the date.
    NotYetValid,
    /// The certificate is for other hosts than the one dialled.
    WrongName,
    /// A reader's certificate came where a client's was expected, or the reverse.
    WrongRole,
    /// The certificate's names are not on the allow-list.
    NotAllowed,
    Revoked,
    PinMismatch,
    /// The certificate is malformed, too weak, or refused without a reason.
    BadCertificate,
    /// The peer broke the rules of TLS.
    Protocol,
    /// Any other failure of the network.
    Io,
}

impl LinkError {
    pub(crate) fn new(kind: LinkErrorKind, message: String) -> Self {
        Self { kind, by_peer: false, message, remedies: Vec::new(), certificate: None }
    }

    pub(crate) fn by_peer(self) -> Self {
        Self { by_peer: true, ..self }
    }

    pub(crate) fn mended_by(self, remedies: &[Remedy]) -> Self {
        Self { remedies: remedies.into(), ..self }
    }

    pub(crate) fn about(self, certificate: Option<CertificateInfo>) -> Self {
        Self { certificate: certificate.map(Box::new), ..self }
    }

    /// The certificate that this end refused in a handshake. Nothing in it is vouched for.
    pub fn peer_certificate(&self) -> Option<&CertificateInfo> {
        self.certificate.as_deref()
    }

    pub fn kind(&self) -> LinkErrorKind {
        self.kind
    }

    /// The alternative ways to mend it that the message leaves to the caller.
    pub fn remedies(&self) -> &[Remedy] {
        &self.remedies
    }

    /// Whether the peer refused this end, and not the other way round.
    pub fn refused_by_peer(&self) -> bool {
        self.by_peer
    }

    /// Whether retrying cannot help until somebody changes a certificate or a setting.
    ///
    /// [`LinkErrorKind::NotYetValid`] is not permanent: a reader that has just started may yet
    /// set its clock.
    pub fn is_permanent(&self) -> bool {
        use LinkErrorKind as Kind;
        !matches!(
            self.kind,
            Kind::NoSuchHost
                | Kind::ConnectionRefused
                | Kind::TimedOut
                | Kind::Closed
                | Kind::Overloaded
                | Kind::NotYetValid
                | Kind::Protocol
                | Kind::Io
        )
    }
}

/// Recovers the explanation from a failed read or write of a [`Link`](crate::Link).
impl From<io::Error> for LinkError {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| match error.kind() {
            io::ErrorKind::TimedOut => Self::new(LinkErrorKind::TimedOut, error.to_string()),
            _ => Self::new(LinkErrorKind::Io, error.to_string()),
        })
    }
}

impl From<LinkError> for io::Error {
    fn from(error: LinkError) -> Self {
        let kind = match error.kind {
            LinkErrorKind::TimedOut => io::ErrorKind::TimedOut,
            LinkErrorKind::ConnectionRefused => io::ErrorKind::ConnectionRefused,
            _ => io::ErrorKind::Other,
        };
        Self::new(kind, error)
    }
}

impl From<SettingsError> for LinkError {
    fn from(error: SettingsError) -> Self {
        let kind = match error {
            SettingsError::Invalid(_) => LinkErrorKind::InvalidSetting,
            _ => LinkErrorKind::Settings,
        };
        Self::new(kind, error.to_string()).mended_by(error.remedies())
    }
}
