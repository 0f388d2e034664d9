//! What surrounds a value that was typed or pasted.

/// Drops white space, and the invisible marks that come along with pasted text.
pub fn trim(text: &str) -> &str {
    text.trim_matches(is_padding)
}

fn is_padding(character: char) -> bool {
    const OLD_END_OF_FILE: char = '\u{1A}';
    character.is_whitespace()
        || matches!(character, OLD_END_OF_FILE | '\u{200B}' | '\u{200E}' | '\u{200F}' | '\u{FEFF}')
}
