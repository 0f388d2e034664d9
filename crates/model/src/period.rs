//! A stretch of the past, as people type its ends.

use std::time::SystemTime;

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use tagvouch_text::duration;

/// From `since` up to, but not including, `until`. An end that is not given is open.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Period {
    pub since: Option<SystemTime>,
    pub until: Option<SystemTime>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PeriodError {
    #[error(
        "{0}: {1:?} is not a duration, a date or a time; write it like 24h, 2026-12-29, \
         2026-12-29T14:30 or 14:30"
    )]
    Malformed(&'static str, String),
    #[error("until is not later than since, so nothing lies between them")]
    Empty,
}

impl Period {
    /// Each end is a duration before now, a date, a time of today, or a date and a time. They are
    /// in this machine's time zone unless they have an offset. A date in `until` is included whole.
    pub fn parse(since: Option<&str>, until: Option<&str>) -> Result<Self, PeriodError> {
        Self::parse_at(since, until, &Timestamp::now().to_zoned_datetime(TimeZone::system()))
    }

    fn parse_at(
        since: Option<&str>,
        until: Option<&str>,
        now: &ZonedDateTime,
    ) -> Result<Self, PeriodError> {
        let end = |name, text: Option<&str>| {
            let Some(text) = text else { return Ok(None) };
            let time = moment(text.trim(), name == "until", now);
            let time = time.and_then(|time| time.max(Timestamp::UNIX_EPOCH).try_into().ok());
            time.map(Some).ok_or_else(|| PeriodError::Malformed(name, text.into()))
        };
        let (since, until) = (end("since", since)?, end("until", until)?);
        if since.is_some() && until.is_some() && until <= since {
            return Err(PeriodError::Empty);
        }
        Ok(Self { since, until })
    }

    pub fn contains(&self, time: SystemTime) -> bool {
        self.since.is_none_or(|since| since <= time) && self.until.is_none_or(|until| time < until)
    }
}

fn moment(text: &str, is_end: bool, now: &ZonedDateTime) -> Option<Timestamp> {
    if let Ok(ago) = duration::parse(text) {
        return now.timestamp().checked_sub(ago).ok();
    }
    if let Ok(exact) = text.parse() {
        return Some(exact);
    }
    let local = if !text.contains('-') {
        now.date().to_datetime(text.parse::<Time>().ok()?)
    } else if text.contains(['T', 't', ' ']) {
        text.parse::<DateTime>().ok()?
    } else {
        let date: Date = text.parse().ok()?;
        if is_end { date.tomorrow().ok()? } else { date }.to_datetime(Time::midnight())
    };
    now.time_zone().to_timestamp(local).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(since: &str, until: &str) -> Result<[String; 2], PeriodError> {
        let now: Timestamp = "2026-12-31T10:00Z".parse().unwrap();
        let now = now.to_zoned_datetime(TimeZone::fixed(jiff::tz::offset(1)));
        let period = Period::parse_at(Some(since), Some(until), &now)?;
        Ok([period.since, period.until].map(|end| crate::format_time(end.unwrap())[5..16].into()))
    }

    #[test]
    fn each_form_gives_its_moment() {
        assert_eq!(parse("2d", "90m").unwrap(), ["12-29T10:00", "12-31T08:30"]);
        assert_eq!(parse("2026-12-29", "2026-12-29").unwrap(), ["12-28T23:00", "12-29T23:00"]);
        assert_eq!(parse("2026-12-29 14:30", "09:15").unwrap(), ["12-29T13:30", "12-31T08:15"]);
        let exact = parse("2026-12-29T14:30:00.123456Z", "2026-12-30T00:00-05:00");
        assert_eq!(exact.unwrap(), ["12-29T14:30", "12-30T05:00"]);
    }

    #[test]
    fn nonsense_is_refused() {
        for text in ["", "Tuesday", "2026-02-30", "29/12/2026", "25:00", "-5h", "9999-12-31"] {
            assert_eq!(parse("1d", text), Err(PeriodError::Malformed("until", text.into())));
        }
        assert_eq!(parse("1h", "2h"), Err(PeriodError::Empty));
    }
}
