use std::num::NonZeroU32;

use governor::clock::{Clock, DefaultClock};
use governor::middleware::NoOpMiddleware;
use governor::state::{InMemoryState, NotKeyed};
use governor::{Quota, RateLimiter};

/// Ten lines at once, then one a minute.
const QUOTA: Quota = Quota::per_minute(NonZeroU32::MIN).allow_burst(NonZeroU32::new(10).unwrap());

/// Keeps a peer that complains without end from filling the log.
pub(crate) struct LogLimit<C: Clock = DefaultClock> {
    limiter: RateLimiter<NotKeyed, InMemoryState, C, NoOpMiddleware<C::Instant>>,
    left_out: u64,
}

impl<C: Clock + Default> LogLimit<C> {
    pub(crate) fn new() -> Self {
        Self { limiter: RateLimiter::direct_with_clock(QUOTA, C::default()), left_out: 0 }
    }

    /// If a line may be written, the number that were left out since the last.
    pub(crate) fn admit(&mut self) -> Option<u64> {
        if self.limiter.check().is_err() {
            self.left_out += 1;
            return None;
        }
        Some(std::mem::take(&mut self.left_out))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn lines_that_are_left_out_are_counted() {
        let mut limit = super::LogLimit::<governor::clock::FakeRelativeClock>::new();
        assert_eq!((0..25).filter_map(|_| limit.admit()).count(), 10);
        limit.limiter.clock().advance(std::time::Duration::from_secs(61));
        assert_eq!(limit.admit(), Some(15));
    }
}
