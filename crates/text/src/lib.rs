//! Text as people save it, and text made safe to show.
//!
//! Every file that users bring is opened through [`file`] and [`encoding`], every file that they get
//! is written through [`draft`], and every string that they or a reader supplied leaves through
//! [`safe`], so each rule lives in one place.

pub mod draft;
pub mod duration;
pub mod encoding;
pub mod file;
pub mod hex;
pub mod padding;
pub mod safe;
pub mod secret;

/// `1 tag`, `2 tags`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
