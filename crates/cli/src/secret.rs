//! Passphrases and keys. They are never arguments, which other users can see.

use std::path::Path;

use anyhow::{Context, ensure};
use console::Term;
use itertools::Itertools;
use tagvouch_crypto::Key;
use tagvouch_text::hex;
use zeroize::Zeroizing;

use crate::args::read_text;
use crate::progress;

/// Refuses a file that is not there by naming only its `flag`, since the secret itself may stand
/// in place of the path.
pub(crate) fn check_file(flag: &str, file: Option<&Path>) -> anyhow::Result<()> {
    let Some(path) = file.filter(|path| *path != "-") else { return Ok(()) };
    Ok(tagvouch_text::secret::check_file(flag, path)?)
}

/// From the file that `flag` names, or else from the environment variable, without a line ending.
pub(crate) fn given(
    flag: &str,
    file: Option<&Path>,
    variable: &str,
) -> anyhow::Result<Option<Zeroizing<String>>> {
    match (file, std::env::var_os(variable)) {
        (Some(path), _) => in_file(flag, path).map(Some),
        (None, Some(value)) => {
            let text = value.into_string().ok().with_context(|| format!("{variable} is not UTF-8"));
            one_line(text?.into())
                .map(Some)
                .with_context(|| format!("{variable} is empty; give it a value or unset it"))
        }
        (None, None) => Ok(None),
    }
}

pub(crate) fn in_file(flag: &str, path: &Path) -> anyhow::Result<Zeroizing<String>> {
    check_file(flag, Some(path))?;
    one_line(read_text(path)?.into()).with_context(|| format!("{} is empty", path.display()))
}

fn one_line(mut text: Zeroizing<String>) -> Option<Zeroizing<String>> {
    let length = text.trim_end_matches(['\r', '\n']).len();
    text.truncate(length);
    (length > 0).then_some(text)
}

/// Asks at the terminal. `otherwise` says how else the secret can be given.
pub(crate) fn ask(prompt: &str, otherwise: &str) -> anyhow::Result<Zeroizing<String>> {
    let terminal = Term::stderr();
    ensure!(terminal.is_term(), "there is no terminal to ask on; {otherwise}");
    let typed = progress::aside(|| {
        terminal.write_str(&format!("{prompt}: ")).and_then(|()| terminal.read_secure_line())
    });
    let answer = Zeroizing::new(typed?);
    ensure!(!answer.is_empty(), "nothing was typed");
    Ok(answer)
}

/// Asks twice, since a slip in a new secret could never be found again.
pub(crate) fn ask_for_new(prompt: &str, otherwise: &str) -> anyhow::Result<Zeroizing<String>> {
    let answer = ask(prompt, otherwise)?;
    ensure!(ask("The same again", otherwise)? == answer, "the two differ; nothing was done");
    Ok(answer)
}

/// A key in hex, of one of these lengths in bytes, from the file or else the variable.
pub(crate) fn hex_key(
    flag: &str,
    file: Option<&Path>,
    variable: &str,
    lengths: &[usize],
) -> anyhow::Result<Option<Key>> {
    let Some(text) = given(flag, file, variable)? else { return Ok(None) };
    let bytes =
        hex::decode(&text).ok().map(Zeroizing::new).filter(|it| lengths.contains(&it.len()));
    let source = file.map_or(variable.into(), |path| path.display().to_string());
    let digits = lengths.iter().map(|bytes| 2 * bytes).join(" or ");
    Ok(Some(Key::new(&bytes.with_context(|| format!("{source} must hold {digits} hex digits"))?)?))
}
