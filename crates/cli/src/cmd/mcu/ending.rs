use serde_json::Value;

/// How a run ended, on either chip.
pub(super) struct Ending {
    /// One word, for JSON.
    pub(super) stop: &'static str,
    /// The same for people. It is an error if the firmware went wrong.
    pub(super) outcome: anyhow::Result<String>,
    pub(super) cycles: u64,
    /// The memory that it used, for people.
    pub(super) usage: String,
    /// The chip's own fields of the JSON result.
    pub(super) fields: Value,
}
