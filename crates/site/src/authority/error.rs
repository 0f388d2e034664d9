use std::fmt;
use std::path::PathBuf;

use tagvouch_link::SettingsError;
use tagvouch_text::safe;

/// Why an authority could not do as it was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AuthorityError {
    #[error(transparent)]
    File(#[from] SettingsError),
    #[error("{} already exists; move it away, or choose another place", safe::path(.0))]
    Exists(PathBuf),
    #[error(
        "cannot issue the certificate: it would never be valid; check its validity and the CA's own dates"
    )]
    NeverValid,
    /// The request has a name, a host or a key type that no certificate may have.
    #[error("cannot issue the certificate: {0}")]
    Request(String),
    #[error("this CA has issued no certificate with the name or serial {0:?}; check its list")]
    NotIssued(String),
    #[error("that key's certificate (serial {0}) is revoked; issue one with a new key")]
    Revoked(String),
    #[error("the key of this certificate is with its holder; save the certificate alone")]
    NoKey,
    #[error("the PKCS#12 password must be printable ASCII and not empty, or Java cannot import it")]
    Password,
    #[error("cannot make the certificate file: {0}")]
    Crypto(String),
}

impl AuthorityError {
    pub(super) fn crypto(cause: impl fmt::Display) -> Self {
        Self::Crypto(cause.to_string())
    }
}
