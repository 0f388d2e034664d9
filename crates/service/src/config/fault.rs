//! A mistake in the file, in words for somebody who writes TOML.

use toml::Spanned;

/// How serde's messages end, and what that means to somebody who writes TOML.
const PLAIN_WORDS: [(&str, &str); 12] = [
    ("expected f64", "expected a number, without quotes"),
    ("expected u8", "expected a whole number from 0 to 255"),
    ("expected u16", "expected a whole number from 0 to 65535"),
    ("expected u32", "expected a whole number from 0 to 4294967295"),
    ("expected a nonzero u16", "expected a whole number from 1 to 65535"),
    ("expected a nonzero u32", "expected a whole number from 1 to 4294967295"),
    (
        "invalid type: map, expected a sequence",
        "this table takes double brackets, as in [[reader]]",
    ),
    ("expected a sequence", "expected a list in [brackets]"),
    ("expected a string", "expected text in quotes"),
    ("expected path string", "expected a path in quotes"),
    ("invalid socket address syntax", "expected an IP address and port, like \"127.0.0.1:9420\""),
    ("expected socket address", "expected an IP address and port, like \"127.0.0.1:9420\""),
];

/// What is wrong, and at which byte of the file.
pub(super) struct Fault(pub(super) usize, pub(super) String);

impl Fault {
    pub(super) fn at<T>(place: &Spanned<T>, problem: impl ToString) -> Self {
        Self(place.span().start, problem.to_string())
    }

    pub(super) fn of_toml<T>(place: &Spanned<T>, error: &toml::de::Error) -> Self {
        Self::at(place, in_plain_words(error.message()))
    }
}

impl From<toml::de::Error> for Fault {
    fn from(error: toml::de::Error) -> Self {
        Self(error.span().map_or(0, |span| span.start), in_plain_words(error.message()))
    }
}

/// A message of serde's, without the names of Rust's types or a value that may be a secret.
fn in_plain_words(message: &str) -> String {
    let message = &without_text_value(message);
    let reworded =
        |(end, plain): &(&str, &str)| Some(format!("{}{plain}", message.strip_suffix(end)?));
    PLAIN_WORDS.iter().find_map(reworded).unwrap_or_else(|| message.clone())
}

/// A password of digits may stand where text is expected, and a URL with a token where a table is.
fn without_text_value(message: &str) -> String {
    let parts = message.strip_prefix("invalid type: ").and_then(|it| it.rsplit_once(", expected "));
    let Some((found, expected)) = parts else { return message.into() };
    let takes_text =
        ["string", "struct", "sequence", "map", "table"].iter().any(|word| expected.contains(word));
    match found.split_once(['`', '"']) {
        Some((kind, _)) if takes_text => {
            format!("invalid type: {}, expected {expected}", kind.trim_end())
        }
        _ => message.into(),
    }
}
