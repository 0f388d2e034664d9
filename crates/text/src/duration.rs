//! Durations as people type them.

use std::time::Duration;

/// Longer spans are mistakes, and would overflow a clock when added to it.
pub const LIMIT: Duration = Duration::from_secs(10 * 365 * 86_400);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a duration of at most 10 years; write it like 500ms, 5s or 2m")]
pub struct DurationError(String);

/// Parses `500ms`, `1.5s`, `2m 30s` and the like. A bare number means seconds.
pub fn parse(text: &str) -> Result<Duration, DurationError> {
    let parsed = match text.trim().parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text.trim()).ok(),
    };
    parsed.filter(|duration| *duration <= LIMIT).ok_or_else(|| DurationError(text.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_understood_and_nonsense_refused() {
        for (text, millis) in [("500ms", 500), ("1.5s", 1500), ("2", 2000), ("1m 1s", 61_000)] {
            assert_eq!(parse(text), Ok(Duration::from_millis(millis)));
        }
        for text in ["", "-1", "soon", "NaN", "1e300", "999999999999years"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
