//! The file of events that a sink has refused for good.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use tagvouch_text::file::sync_name;
use tagvouch_text::safe;

use crate::files::{cut_half_line, open_to_append};

/// A sink that refuses this much is broken, so its events had better wait in the outbox.
const MAX_LEN: u64 = 64 << 20;

/// Appends an event's line with one more field, `refusal`, and flushes it.
pub(super) fn set_aside(path: &Path, line: &[u8], refusal: &str) -> io::Result<()> {
    if fs::metadata(path).is_ok_and(|file| file.len() >= MAX_LEN) {
        let problem = format!("it has reached {} MiB; move it away", MAX_LEN >> 20);
        return Err(io::Error::other(problem));
    }
    let mut file = open_to_append(path)?;
    let len = cut_half_line(&file, path)?;
    let refusal = serde_json::Value::from(refusal).to_string();
    let more = format!(",\"refusal\":{}}}\n", safe::json_for_terminal(&refusal));
    file.write_all(&[line.strip_suffix(b"}\n").unwrap_or(line), more.as_bytes()].concat())?;
    file.sync_data()?;
    if len == 0 { sync_name(path) } else { Ok(()) }
}
