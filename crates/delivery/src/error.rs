use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why delivery could not start, or the history could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A sink's URL or keys make no sense.
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error("sink {name}: {problem}")]
    Sink { name: String, problem: ConfigError },
    #[error("the outbox {} is in use by another process; is `serve` running on this site already?", .0.display())]
    InUse(PathBuf),
    #[error("{} is not an outbox that this version of tagvouch can read", .0.display())]
    Version(PathBuf),
    #[error("cannot use {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
}

impl Error {
    pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }
}

/// What is wrong with a sink's configuration. No message shows a URL or a secret.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    #[error("no such kind of sink; write {forms}")]
    UnknownScheme { forms: String },
    #[error("a sink is a file that ends in .jsonl or .csv, or {forms}")]
    UnknownExtension { forms: String },
    #[error("{scheme}: needs a path after it")]
    NoPath { scheme: String },
    /// The URL or the keys break this rule.
    #[error("{0}")]
    Invalid(&'static str),
    #[error("this URL takes no query")]
    QueryInUrl,
    #[error("the key {0:?} is given twice")]
    RepeatedKey(&'static str),
    /// A key is unknown, or its value cannot be read.
    #[error("{}", .0.message())]
    BadKey(#[from] toml::de::Error),
    #[error("`{key}` does not apply to this {kind} sink")]
    MisplacedKey { key: String, kind: &'static str },
    #[error("`{key}` {rule}")]
    BadValue { key: &'static str, rule: &'static str },
    #[error("a sink's name is 1 to 64 letters, digits, dots, dashes and underscores")]
    BadName,
    #[error("it writes to the same path as the sink {0}")]
    SharedPath(String),
    #[error("the token must be one line of text")]
    BadToken,
    #[error(
        "the secret must be at least 24 bytes in base64; make one with `openssl rand -base64 32`"
    )]
    WeakSecret,
    #[error(transparent)]
    Secret(#[from] tagvouch_text::secret::SecretError),
    #[error(transparent)]
    Tls(#[from] tagvouch_link::SettingsError),
    #[error(transparent)]
    Postgres(#[from] tagvouch_postgres::ConnectError),
    #[error("{} is not a folder", .0.display())]
    NotAFolder(PathBuf),
    #[error("cannot write {}: {cause}", path.display())]
    Unwritable { path: PathBuf, cause: io::Error },
}

impl ConfigError {
    pub(crate) fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Unwritable { path: path.into(), cause }
    }
}

/// Why a [`Sink`](crate::Sink) did not take a batch, which decides what is tried next. Its text is
/// logged, so it should hold no secret.
///
/// `?` makes any error [`Failed`](Self::Failed). That is why this is no [`std::error::Error`] itself.
#[derive(Debug, derive_more::Display)]
#[non_exhaustive]
pub enum SinkError {
    /// The connection or the file failed. The batch comes again: at once if the sink had connected
    /// earlier, and then at growing intervals.
    Failed(Cause),
    /// The server will not take events now. The batch comes again after a wait.
    #[display("{cause}")]
    Unavailable {
        /// What it said.
        cause: Cause,
        /// How long it asked to be left alone.
        retry_after: Option<Duration>,
    },
    /// The server will never take at least one of these events, or not so many at once. The batch is
    /// halved until the event is found, and that is set aside in a file.
    Refused(Cause),
    /// Nothing was acknowledged for this long. The batch is halved, in case the link is only slow.
    #[display("no answer in {_0:?}")]
    TimedOut(Duration),
}

impl SinkError {
    /// [`Unavailable`](Self::Unavailable), for no stated time.
    pub fn unavailable(cause: impl Into<Cause>) -> Self {
        Self::Unavailable { cause: cause.into(), retry_after: None }
    }

    /// [`Refused`](Self::Refused).
    pub fn refused(cause: impl Into<Cause>) -> Self {
        Self::Refused(cause.into())
    }

    pub(crate) fn retry_after(&self) -> Option<Duration> {
        if let Self::Unavailable { retry_after, .. } = self { *retry_after } else { None }
    }
}

impl<E: Into<Cause>> From<E> for SinkError {
    fn from(cause: E) -> Self {
        Self::Failed(cause.into())
    }
}
