//! How often each address may ask.

use std::net::IpAddr;
use std::num::NonZeroU32;

use governor::clock::{Clock, DefaultClock};
use governor::middleware::NoOpMiddleware;
use governor::state::keyed::HashMapStateStore;
use governor::{Quota, RateLimiter};

/// While this many addresses use one of the classes that need no token, it is refused to all.
const MOST_TRACKED: usize = 4096;

/// Each has its own allowance, so that strangers at an address cannot lock out its users.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    /// The pages' files, which need no token.
    Page,
    /// The API, with the token.
    Admitted,
    /// The API, without it.
    Refused,
}

type Limiter<C> =
    RateLimiter<IpAddr, HashMapStateStore<IpAddr>, C, NoOpMiddleware<<C as Clock>::Instant>>;

/// A limiter for each class, in their order.
pub(crate) struct Rates<C: Clock = DefaultClock>([Limiter<C>; 3]);

impl<C: Clock + Clone> Rates<C> {
    pub(crate) fn new(clock: C) -> Self {
        let count = |count| NonZeroU32::new(count).expect("no quota is zero");
        Self([(50, 300), (50, 300), (1, 30)].map(|(per_second, burst)| {
            let quota = Quota::per_second(count(per_second)).allow_burst(count(burst));
            RateLimiter::hashmap_with_clock(quota, clock.clone())
        }))
    }

    pub(crate) fn allows(&self, peer: IpAddr, class: Class) -> bool {
        let limiter = &self.0[class as usize];
        if limiter.len() >= MOST_TRACKED {
            limiter.retain_recent();
        }
        let has_room = class == Class::Admitted || limiter.len() < MOST_TRACKED;
        has_room && limiter.check_key(&peer).is_ok()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use governor::clock::FakeRelativeClock;

    use super::*;

    #[test]
    fn an_allowance_runs_out_alone_and_comes_back() {
        let clock = FakeRelativeClock::default();
        let rates = Rates::new(clock.clone());
        let allowed = |class| (0..999).filter(|_| rates.allows([0; 4].into(), class)).count();
        assert_eq!([Class::Refused, Class::Admitted].map(allowed), [30, 300]);
        clock.advance(Duration::from_secs(1));
        assert_eq!(allowed(Class::Admitted), 50);
    }

    #[test]
    fn many_addresses_take_bounded_memory_and_lock_no_user_out() {
        let clock = FakeRelativeClock::default();
        let rates = Rates::new(clock.clone());
        for host in 0..MOST_TRACKED as u32 + 100 {
            rates.allows(host.to_be_bytes().into(), Class::Refused);
        }
        assert_eq!(rates.0[Class::Refused as usize].len(), MOST_TRACKED);
        assert!(rates.allows([9; 4].into(), Class::Admitted));
        clock.advance(Duration::from_secs(3));
        assert!(rates.allows([9; 4].into(), Class::Refused));
    }
}
