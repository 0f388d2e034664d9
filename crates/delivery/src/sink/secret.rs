//! Passwords, tokens and signing secrets, from a file or the environment.

use std::path::PathBuf;

use zeroize::Zeroizing;

use crate::config::Keys;

pub(super) type Secret = Zeroizing<String>;

pub(super) fn read(
    name: &str,
    file: &Option<PathBuf>,
    variable: &Option<String>,
) -> Result<Option<Secret>, String> {
    tagvouch_text::secret::read(name, file.as_deref(), variable.as_deref())
        .map_err(|it| it.to_string())
}

/// The user, and the password if there is one.
pub(super) fn login(keys: &Keys) -> Result<Option<(String, Option<Secret>)>, String> {
    match (&keys.username, read("password", &keys.password_file, &keys.password_env)?) {
        (None, Some(_)) => Err("a password needs a `username`".into()),
        (user, password) => Ok(user.clone().map(|user| (user, password))),
    }
}
