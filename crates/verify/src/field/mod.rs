//! Who is in the field, and who has left it.

mod patience;
mod rounds;
mod rush;
mod visit;

use std::time::{Duration, Instant};

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use tagvouch_gen2::Epc;
use tagvouch_model::Sighting;

pub(crate) use patience::Patience;
pub(crate) use rounds::{Access, Rounds, Scope};
use rounds::{ROUNDS_TO_LEAVE, Sign};
use rush::Rush;
pub(crate) use visit::{Attempt, Conclusion, Decision, Owed, Standing, Visit};

/// Past this many identities at one reader, visits end early, longest unseen first.
const VISIT_LIMIT: usize = 1_500_000;
/// Further urgent tags are listed when there is room and they are read again.
const URGENT_LIMIT: usize = 32_768;
/// An ended visit is kept this long, so that an answer cannot count twice however short the gap.
const KEPT_AFTER_END: Duration = Duration::from_secs(2);
/// A visit waits for slow rounds for at most this many times its gap.
const MOST_GAPS: u32 = 12;
/// A tag that was read this recently is planned for, whatever the rounds say.
const RECENT: Duration = Duration::from_secs(2);
/// After an expected tag, the rest of its pallet is waited for this long.
const EXPECT_MORE: Duration = Duration::from_millis(500);
/// The shortest time between two looks at the whole field, and what each visit adds to it.
const SHORTEST_SURVEY_GAP: Duration = Duration::from_millis(20);
const SURVEY_GAP_PER_VISIT: Duration = Duration::from_micros(5);

pub(crate) struct Field {
    pub(crate) rounds: Rounds,
    pub(crate) patience: Patience,
    /// The tags that were urgent when last read, and since when.
    pub(crate) urgent: IndexMap<Epc, Instant, RandomState>,
    /// The enrolled EPC of each private tag that has been identified, by the EPC that it shows.
    pub(crate) aliases: HashMap<Epc, Epc>,
    /// Dense: at a million visits it takes far less memory than a plain hash map, and growing it
    /// moves only an index while answers wait.
    pub(crate) visits: IndexMap<Epc, Visit, RandomState>,
    /// At a portal, a shorter gap for enrolled tags that have their verdicts.
    pub(crate) return_gap: Option<Duration>,
    /// Whether expected tags were arriving, or here with tries left, at the last review.
    pub(crate) are_expected_waiting: bool,
    pub(crate) last_expected_arrival: Option<Instant>,
    next_review: Instant,
    rush: Rush,
    gap: Duration,
    /// No visit was last seen before this, as of the last sweep.
    oldest: Option<Instant>,
    longest_epc: usize,
}

impl Field {
    pub(crate) fn new(now: Instant, gap: Duration, retries: u8) -> Self {
        Self {
            rounds: Rounds::new(now, gap),
            patience: Patience::new(retries),
            urgent: IndexMap::default(),
            aliases: HashMap::default(),
            visits: IndexMap::default(),
            return_gap: None,
            are_expected_waiting: false,
            last_expected_arrival: None,
            next_review: now,
            rush: Rush::default(),
            gap,
            oldest: None,
            longest_epc: 0,
        }
    }

    /// Notes a read, and gives the place of its visit. If the read shows that the tag's previous
    /// visit had ended, `settle` gets what that still owed.
    #[inline]
    pub(crate) fn see(
        &mut self,
        now: Instant,
        sighting: &Sighting,
        access: Access,
        mut settle: impl FnMut(&Visit, Owed),
    ) -> usize {
        self.rounds.handle_pause(now, sighting, access);
        self.longest_epc = self.longest_epc.max(sighting.epc.as_bytes().len());
        let entry = self.visits.entry(sighting.epc);
        let at = entry.index();
        let visit = entry.or_insert_with(|| Visit::new(now, self.rounds.mark()));
        if has_ended(visit, now, gap_for(visit, self.gap, self.return_gap), &self.rounds) {
            let mut earlier = visit.renew(now);
            earlier.close(&self.patience).for_each(|owed| settle(&earlier, owed));
        }
        visit.last_seen = now;
        visit.antenna = sighting.antenna;
        visit.rssi = sighting.rssi_dbm.map(|dbm| (100.0 * dbm).round() as i16);
        visit.reads = visit.reads.saturating_add(1);
        self.rush.handle_read(now, sighting.epc, visit.reads == 1);
        match self.rounds.handle_read(now, sighting, &mut visit.mark) {
            Sign::None => {}
            Sign::Twin(epc) => self.visits.get_mut(&epc).into_iter().for_each(Visit::suspect_twin),
            Sign::NewRound(reads) => {
                for (epc, antenna) in reads {
                    if let Some(visit) = self.visits.get_mut(&epc) {
                        self.rounds.stamp(&mut visit.mark, antenna);
                    }
                }
            }
        }
        at
    }

    /// Keeps an identity in the field that was not itself read: a private tag's enrolled one.
    pub(crate) fn keep(&mut self, epc: Epc, now: Instant) -> &mut Visit {
        let mark = self.rounds.mark();
        let visit = self.visits.entry(epc).or_insert_with(|| Visit::new(now, mark));
        if visit.reads == 0 {
            if has_ended(visit, now, gap_for(visit, self.gap, self.return_gap), &self.rounds) {
                visit.renew(now);
            }
            visit.last_seen = now;
            visit.mark = mark;
        }
        visit
    }

    pub(crate) fn list_as_urgent(&mut self, epc: Epc, now: Instant) {
        if self.urgent.len() < URGENT_LIMIT {
            self.urgent.entry(epc).or_insert(now);
        }
    }

    /// Whether the last whole round read the tag, or a later one has.
    pub(crate) fn is_surely_here(&self, visit: &Visit) -> bool {
        visit.reads > 0 && self.rounds.since(visit.mark) <= 1
    }

    pub(crate) fn may_be_here(&self, visit: &Visit, now: Instant) -> bool {
        self.is_surely_here(visit) || visit.reads > 0 && now - visit.last_seen < RECENT
    }

    /// The urgent tags that may be here.
    pub(crate) fn urgent_tags(&self, now: Instant) -> impl Iterator<Item = (&Epc, &Visit)> {
        let visits = self.urgent.keys().filter_map(|epc| self.visits.get_key_value(epc));
        visits.filter(move |(_, visit)| visit.is_urgent() && self.may_be_here(visit, now))
    }

    /// Looks for expected tags that need the air, and returns whether the answer has changed. No
    /// tag is made to wait by a reader that would not read it again.
    pub(crate) fn review_expected(&mut self, now: Instant, rereads: bool) -> bool {
        if now < self.next_review {
            return false;
        }
        self.next_review = now + self.survey_gap();
        let has_claim = |visit: &Visit| {
            visit.is_expected && self.is_surely_here(visit) && visit.has_tries_left(&self.patience)
        };
        let are_arriving = self.last_expected_arrival.is_some_and(|last| now - last < EXPECT_MORE);
        let are_waiting =
            rereads && (are_arriving || self.urgent_tags(now).any(|(_, visit)| has_claim(visit)));
        std::mem::replace(&mut self.are_expected_waiting, are_waiting) != are_waiting
    }

    /// Whether the tag must wait for the expected ones. A wrong answer is still confirmed at once,
    /// and a private tag may be one of them.
    pub(crate) fn is_deferred(&self, visit: &Visit) -> bool {
        self.are_expected_waiting
            && !visit.is_expected
            && !visit.is_suspected()
            && visit.standing != Standing::Private
    }

    /// How long a rush of new tags had lasted, if they have gone before the reader was through them.
    pub(crate) fn take_cut_rush(&mut self, now: Instant) -> Option<Duration> {
        let (last, length) = self.rush.latest?;
        let visit = self.visits.get(&last).filter(|visit| visit.reads == 1);
        if visit.is_some_and(|visit| self.may_be_here(visit, now)) {
            return None;
        }
        self.rush.latest = None;
        visit.map(|_| length)
    }

    /// Whether a longer EPC that starts with this one has been read.
    pub(crate) fn has_longer(&self, epc: &Epc) -> bool {
        let start = epc.as_bytes();
        self.longest_epc > start.len()
            && self.visits.keys().any(|other| other != epc && other.as_bytes().starts_with(start))
    }

    /// How long to wait after going through every visit, so that this takes little of the time.
    pub(crate) fn survey_gap(&self) -> Duration {
        SHORTEST_SURVEY_GAP + SURVEY_GAP_PER_VISIT * self.visits.len() as u32
    }

    /// Ends the visits of the tags that have left, and gives `settle` what each still owed.
    pub(crate) fn sweep(&mut self, now: Instant, mut settle: impl FnMut(Epc, &Visit, Owed)) {
        let none_is_due = self.oldest.is_some_and(|oldest| now - oldest <= self.gap);
        if none_is_due && self.visits.len() <= VISIT_LIMIT {
            return;
        }
        let mut longest_unseen = (self.gap.saturating_mul(MOST_GAPS)).max(KEPT_AFTER_END);
        loop {
            let oldest = self.oldest.insert(now);
            let fresh = now.checked_sub(self.gap.min(longest_unseen));
            self.visits.retain(|epc, visit| {
                // Most are fresh, and a comparison costs far less than a subtraction.
                if fresh.is_some_and(|fresh| visit.last_seen >= fresh) {
                    *oldest = visit.last_seen.min(*oldest);
                    return true;
                }
                let unseen = now - visit.last_seen;
                let is_over =
                    unseen > longest_unseen || has_ended(visit, now, self.gap, &self.rounds);
                if is_over {
                    visit.close(&self.patience).for_each(|owed| settle(*epc, visit, owed));
                }
                let is_kept = !is_over || unseen <= KEPT_AFTER_END.min(longest_unseen);
                if is_kept {
                    *oldest = visit.last_seen.min(*oldest);
                }
                is_kept
            });
            if self.visits.len() <= VISIT_LIMIT || longest_unseen.is_zero() {
                return self.aliases.retain(|shown, _| self.visits.contains_key(shown));
            }
            longest_unseen /= 2;
        }
    }

    /// Ends every visit.
    pub(crate) fn close(&mut self, mut settle: impl FnMut(Epc, &Visit, Owed)) {
        for (epc, mut visit) in self.visits.drain(..) {
            visit.close(&self.patience).for_each(|owed| settle(epc, &visit, owed));
        }
    }
}

#[inline]
fn gap_for(visit: &Visit, gap: Duration, return_gap: Option<Duration>) -> Duration {
    let is_ours = matches!(visit.standing, Standing::Enrolled | Standing::Revoked);
    return_gap.filter(|_| is_ours && !visit.is_urgent()).map_or(gap, |short| short.min(gap))
}

/// A tag that waits for its turn in a long round has not left.
#[inline]
fn has_ended(visit: &Visit, now: Instant, gap: Duration, rounds: &Rounds) -> bool {
    let unseen = now - visit.last_seen;
    unseen > gap
        && visit.awaited == 0
        && (rounds.since(visit.mark) >= ROUNDS_TO_LEAVE || unseen > gap.saturating_mul(MOST_GAPS))
}
