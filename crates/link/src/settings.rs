//! What an end presents, and whom it trusts.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use tagvouch_text::file::ReadError;
use tagvouch_text::safe::{self, for_terminal};

use crate::{Address, Fingerprint, Remedy, Role};

/// The TLS settings of one end. Files are PEM or DER.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct TlsSettings {
    /// The CAs whose certificates are accepted. The system's CAs never are.
    pub ca: Option<PathBuf>,
    /// This end's certificate, with any intermediates. It may hold the key too.
    pub cert: Option<PathBuf>,
    /// This end's private key, not encrypted: PKCS#8, PKCS#1 or SEC1.
    pub key: Option<PathBuf>,
    /// If not empty, the peer's common name or one of its alternative names must be among these.
    pub allow: Vec<String>,
    /// The name to expect in the certificate of a dialled peer, in place of its host.
    pub server_name: Option<String>,
    /// The role that the peer must have, if its certificate states one. This keeps a stolen
    /// reader's certificate from commanding other readers.
    pub expect: Option<Role>,
    /// Revocation lists, each signed by a certificate in `ca`. A list stays in force past its
    /// next-update date.
    pub crl: Option<PathBuf>,
    /// A file in which the fullest lists that `crl` has held are kept, so that an old copy undoes no
    /// revocation even after a restart. It need not exist yet.
    pub known_revocations: Option<PathBuf>,
    /// If not empty, only these certificates are accepted, whatever their issuer, host names and
    /// dates. `allow`, `expect` and `crl` still apply.
    pub pins: Vec<Fingerprint>,
    /// A [`KnownReaders`](crate::KnownReaders) file, which need not exist yet. Unless `pins` is
    /// set, a dialled address that it lists is pinned to its entry.
    pub known_readers: Option<PathBuf>,
    /// Which versions and suites a dialer offers.
    pub profile: Profile,
}

/// A choice of TLS versions and cipher suites.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Profile {
    /// TLS 1.3, preferring X25519MLKEM768, or TLS 1.2; always forward-secret and AEAD.
    #[default]
    Modern,
    /// Also RSA key exchange, CBC, TLS 1.0, SHA-1 and RSA-1024, for dialling old readers. Weak:
    /// whoever later gets the reader's key can read recorded traffic. Needs the `legacy-tls`
    /// feature.
    Legacy,
}

impl FromStr for Profile {
    type Err = InvalidSetting;

    fn from_str(text: &str) -> Result<Self, InvalidSetting> {
        choose(text, "a TLS profile", &[Self::Modern, Self::Legacy])
    }
}

/// The choice whose name is `text`, in any letter case.
pub(crate) fn choose<T: Copy + fmt::Display>(
    text: &str,
    what: &'static str,
    choices: &[T],
) -> Result<T, InvalidSetting> {
    let plain = |name: &str| name.trim().replace(['-', '_'], "").to_lowercase();
    let names: Vec<_> = choices.iter().map(T::to_string).collect();
    let place = names.iter().position(|name| plain(name) == plain(text));
    let unknown =
        || InvalidSetting::Choice { text: text.into(), what, choices: names.join(" or ") };
    place.map(|place| choices[place]).ok_or_else(unknown)
}

/// A setting that is malformed, or at odds with another.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidSetting {
    #[error("{text:?} is not {what}; choose {choices}")]
    Choice { text: String, what: &'static str, choices: String },
    #[error("{0:?} is not a SHA-256 fingerprint: {1}")]
    Fingerprint(String, String),
    #[error("the server name {0:?} is not a host name or IP address")]
    ServerName(String),
    #[error("{0} is plain TCP, where certificates play no part; use llrps://")]
    PlainAddress(Address),
    #[error("a key was given without its certificate")]
    KeyAlone,
    #[error("listening on llrps:// needs a certificate, unlike llrp://")]
    AnonymousListener,
    #[error("listening on llrps:// needs a way to check callers")]
    NoTrust,
    #[error("the legacy TLS profile only dials; listen with the modern one")]
    LegacyListener,
}

/// Why settings, or a file that they name, cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SettingsError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("cannot write {}: {cause}", safe::path(path))]
    Write { path: PathBuf, cause: std::io::Error },
    #[error("{} {}", safe::path(path), for_terminal(problem))]
    Content {
        path: PathBuf,
        /// What is wrong, and the fix.
        problem: String,
    },
    #[error("{} holds no private key in PEM or DER form", safe::path(.0))]
    NoKey(PathBuf),
    #[error(
        "the key in {0} is encrypted; decrypt it with `openssl pkey -in {0} -out plain.key`",
        safe::path(path)
    )]
    EncryptedKey { path: PathBuf },
    #[error(
        "the key in {} does not match the certificate in {}; give the key that was made with it",
        safe::path(key),
        safe::path(cert)
    )]
    KeyMismatch { cert: PathBuf, key: PathBuf },
    /// A setting's own value is at fault, and no file.
    #[error(transparent)]
    Invalid(#[from] InvalidSetting),
    #[error("cannot watch the revocation list: {0}")]
    Watch(std::io::Error),
    #[cfg(feature = "legacy-tls")]
    #[error("OpenSSL refuses the legacy TLS settings: {0}")]
    OpenSsl(#[from] openssl::error::ErrorStack),
    #[error(
        "this build has no legacy TLS; install OpenSSL's development files and rebuild with \
         `cargo build --release --features legacy-tls`"
    )]
    LegacyUnavailable,
}

impl SettingsError {
    /// As [`LinkError::remedies`](crate::LinkError::remedies).
    pub fn remedies(&self) -> &'static [Remedy] {
        match self {
            Self::NoKey(_) => &[Remedy::Key],
            Self::Invalid(InvalidSetting::KeyAlone | InvalidSetting::AnonymousListener) => {
                &[Remedy::Certificate]
            }
            Self::Invalid(InvalidSetting::NoTrust) => &[Remedy::CaOrPin],
            _ => &[],
        }
    }

    /// A [`Content`](Self::Content) error. The problem continues the path.
    pub fn content(path: &Path, problem: impl Into<String>) -> Self {
        Self::Content { path: path.into(), problem: problem.into() }
    }
}
