use tagvouch_delivery::{ConfigError, Error};
use tagvouch_postgres::ConnectError;
use tagvouch_text::secret::SecretError;

use super::Advice;

/// The sink is an argument: the faults of one in `serve.toml` come as that file's errors.
pub(super) fn advise(error: &Error) -> Advice {
    let (Error::Config(problem) | Error::Sink { problem, .. }) = error else {
        return Advice::default();
    };
    match problem {
        ConfigError::QueryInUrl => Advice::bad_usage("on a command line, keys follow a #"),
        ConfigError::Postgres(error) => advise_on_postgres(error),
        ConfigError::Secret(SecretError::TwoSources(_)) => Advice::BAD_USAGE,
        // A file or a variable is at fault.
        ConfigError::Secret(_)
        | ConfigError::BadToken
        | ConfigError::WeakSecret
        | ConfigError::Tls(_)
        | ConfigError::NotAFolder(_)
        | ConfigError::Unwritable { .. } => Advice::default(),
        _ => Advice::BAD_USAGE,
    }
}

pub(super) fn advise_on_postgres(error: &ConnectError) -> Advice {
    match error {
        ConnectError::BadUrl(_) | ConnectError::PasswordInUrl => Advice::BAD_USAGE,
        _ => Advice::default(),
    }
}
