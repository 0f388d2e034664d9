use std::fmt;
use std::path::PathBuf;

use tagvouch_link::SettingsError;
use tagvouch_text::safe;

/// Why an authority could not do as it was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AuthorityError {
    /// A file cannot be read or written, or holds the wrong thing.
    #[error(transparent)]
    File(#[from] SettingsError),
    /// A file would be overwritten.
    #[error("{} already exists; move it away, or choose another place", safe::path(.0))]
    Exists(PathBuf),
    /// The dates leave no time.
    #[error(
        "cannot issue the certificate: it would never be valid; check its validity and the CA's own dates"
    )]
    NeverValid,
    /// The request has a name, a host or a key type that no certificate may have.
    #[error("cannot issue the certificate: {0}")]
    Request(String),
    /// No certificate has this name or serial.
    #[error("this CA has issued no certificate with the name or serial {0:?}; check its list")]
    NotIssued(String),
    /// The key belongs to the revoked certificate with this serial.
    #[error("that key's certificate (serial {0}) is revoked; issue one with a new key")]
    Revoked(String),
    /// The key was asked for, but only the certificate's holder has it.
    #[error("the key of this certificate is with its holder; save the certificate alone")]
    NoKey,
    /// A PKCS#12 password that importers would refuse.
    #[error("the PKCS#12 password must be printable ASCII and not empty, or Java cannot import it")]
    Password,
    /// A cryptographic library failed.
    #[error("cannot make the certificate file: {0}")]
    Crypto(String),
}

impl AuthorityError {
    pub(super) fn crypto(cause: impl fmt::Display) -> Self {
        Self::Crypto(cause.to_string())
    }
}
