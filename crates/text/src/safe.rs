//! Keeps other people's text as text, wherever it is shown.

use std::borrow::Cow;
use std::path::Path;

/// Text for a terminal: control characters and bidirectional overrides become visible escapes.
pub fn for_terminal(text: &str) -> Cow<'_, str> {
    escaped(text, |character| character.escape_default().collect())
}

/// The same for a path.
pub fn path(path: &Path) -> String {
    for_terminal(&path.to_string_lossy()).into_owned()
}

/// What may be shown of a mistyped address or URL. A user, a password, a path, a query and a port
/// that is no number may each hold a secret, and become `…`.
pub fn address(text: &str) -> String {
    let is_scheme = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric());
    let start = text.find("://").filter(|&at| is_scheme(&text[..at])).map_or(0, |at| at + 3);
    let (scheme, rest) = text.split_at(start);
    let bracket_end = rest.find(']').filter(|_| rest.starts_with('[')).unwrap_or(0);
    let host_len = rest[bracket_end..].find([':', '/', '?', '#', ';', '=', '&']);
    let (host, tail) = rest.split_at(host_len.map_or(rest.len(), |len| bracket_end + len));
    let is_port = |port: &str| port.len() <= 5 && port.chars().all(|c| c.is_ascii_digit());
    let shown = if rest.contains('@') {
        format!("{scheme}…")
    } else if tail.is_empty() || tail.strip_prefix(':').is_some_and(is_port) {
        text.into()
    } else {
        format!("{scheme}{host}{}…", &tail[..1])
    };
    for_terminal(&shown).into_owned()
}

/// As [`for_terminal`], for a line of JSON, which keeps its meaning. JSON itself lets DEL, the C1 controls and
/// the overrides through.
pub fn json_for_terminal(json: &str) -> Cow<'_, str> {
    escaped(json, |character| format!("\\u{:04x}", u32::from(character)))
}

fn escaped(text: &str, escape: impl Fn(char) -> String) -> Cow<'_, str> {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    if !text.chars().any(steers) {
        return text.into();
    }
    text.chars().map(|c| if steers(c) { escape(c) } else { c.into() }).collect()
}

/// Text for a CSV cell: what a spreadsheet would run as a formula gets a leading apostrophe.
pub fn for_spreadsheet(text: &str) -> Cow<'_, str> {
    if looks_like_formula(text) { format!("'{text}").into() } else { text.into() }
}

/// Undoes [`for_spreadsheet`], so that an exported file imports as it was.
pub fn from_spreadsheet(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| looks_like_formula(rest)).unwrap_or(cell)
}

/// Apostrophes are skipped so that text which already starts with one survives a round trip.
fn looks_like_formula(text: &str) -> bool {
    text.trim_start_matches(['\'', ' ']).starts_with(['=', '+', '-', '@', '\t', '\r'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terminal_escapes_become_visible() {
        assert_eq!(for_terminal("a\x1b[2J\n\u{202E}é"), "a\\u{1b}[2J\\n\\u{202e}é");
        assert_eq!(json_for_terminal("\"\u{9B}é\""), "\"\\u009bé\"");
    }

    #[test]
    fn an_address_loses_whatever_may_be_a_secret() {
        for (text, shown) in [
            ("llrp://dock 1:65536", "llrp://dock 1:65536"),
            ("[::1]:7", "[::1]:7"),
            ("llrps://me:s3cret@dock", "llrps://…"),
            ("me:s3://cret@dock", "…"),
            ("llrp://dock?token=s3@cret", "llrp://…"),
            ("llrp://dock:5084/s3cret", "llrp://dock:…"),
            ("llrp://[::1]#s3cret", "llrp://[::1]#…"),
            ("me:s3cret", "me:…"),
        ] {
            assert_eq!(address(text), shown);
        }
    }

    #[test]
    fn formulas_are_defused_and_restored() {
        assert_eq!(for_spreadsheet("=1+1"), "'=1+1");
        for text in ["=1+1", "'=1+1", " @x", "'tis", "plain", ""] {
            assert_eq!(from_spreadsheet(&for_spreadsheet(text)), text);
        }
    }
}
