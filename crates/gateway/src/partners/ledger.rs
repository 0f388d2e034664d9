//! The answers that have been judged lately, here or by another instance, so that none gives a
//! second event.

use std::collections::BTreeMap;
use std::time::{Duration, Instant, SystemTime};

use foldhash::HashMap;
use tagvouch_registry::{Answered, Registry};

/// After the registry has failed, answers are remembered here alone for this long. A second event at
/// another instance does less harm than no verdict.
const ALONE: Duration = Duration::from_secs(2);

/// Stands for a challenge, a tag, a verdict and its reason. It is the random part of that event's id.
pub(super) type Digest = [u8; 10];

#[derive(Default)]
pub(super) struct Ledger {
    seen: Seen,
    /// How far the registry's log has been read.
    position: i64,
    alone_until: Option<Instant>,
}

/// When each was first judged, by the second after which it is forgotten.
#[derive(Default)]
pub(super) struct Seen(BTreeMap<u64, HashMap<Digest, u64>>);

/// The part of it for one challenge.
pub(super) struct Page<'a> {
    times: &'a mut HashMap<Digest, u64>,
    new: Answered,
}

impl Ledger {
    /// Calls `work` once, with all that is known, and shares the entries that it returns. It blocks.
    pub(super) fn update(
        &mut self,
        registry: &Registry,
        work: impl FnOnce(&mut Seen) -> Vec<Answered>,
    ) {
        let (seen, mut work) = (&mut self.seen, Some(work));
        seen.0 = seen.0.split_off(&seconds(SystemTime::now()));
        if self.alone_until.is_none_or(|until| Instant::now() >= until) {
            let exchanged = registry.exchange_answers(self.position, |others| {
                for Answered { kept_until, time, digests } in others {
                    let mut page = seen.page(kept_until, time);
                    digests.as_chunks().0.iter().for_each(|digest| _ = page.enter(*digest));
                }
                work.take().map(|work| work(seen)).unwrap_or_default()
            });
            match exchanged {
                Ok(position) => self.position = position,
                Err(_) => self.alone_until = Some(Instant::now() + ALONE),
            }
        }
        work.map(|work| work(seen));
    }
}

impl Seen {
    /// What is entered there gets this `time`.
    pub(super) fn page(&mut self, kept_until: SystemTime, time: SystemTime) -> Page<'_> {
        let times = self.0.entry(seconds(kept_until)).or_default();
        Page { times, new: Answered { kept_until, time, digests: Vec::new() } }
    }
}

impl Page<'_> {
    pub(super) fn has(&self, digest: &Digest) -> bool {
        self.times.contains_key(digest)
    }

    /// When it was first entered, unless that is now.
    pub(super) fn enter(&mut self, digest: Digest) -> Option<SystemTime> {
        let earlier = self.times.get(&digest).copied();
        if earlier.is_none() {
            self.times.insert(digest, since_1970(self.new.time).as_micros() as u64);
            self.new.digests.extend(digest);
        }
        earlier.map(|micros| SystemTime::UNIX_EPOCH + Duration::from_micros(micros))
    }

    pub(super) fn into_new(self) -> Option<Answered> {
        Some(self.new).filter(|new| !new.digests.is_empty())
    }
}

pub(super) fn since_1970(time: SystemTime) -> Duration {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}

fn seconds(time: SystemTime) -> u64 {
    since_1970(time).as_secs()
}
