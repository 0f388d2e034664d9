//! Which tag gets a dialogue next.

use std::collections::{BTreeSet, VecDeque};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use tagvouch_gen2::Epc;

use crate::field::{Field, Visit};
use crate::pattern::is_within;
use crate::routes::Claim;
use crate::{OrderId, Pattern};

/// A tag with a verdict is asked again at growing intervals, which finds a clone beside it without
/// wearing out its memory.
const FIRST_RECHECK: Duration = Duration::from_millis(50);
const RECHECK_GROWTH: f64 = 1.5;
const LONGEST_RECHECK: Duration = Duration::from_secs(3600);
/// How often in a visit the sign of a second chip brings a recheck forward.
const MOST_TWIN_RUNS: u8 = 16;
/// Further tags join a queue when there is room and they are read again.
const QUEUE_LIMIT: usize = 4096;
const TAG_LIMIT: usize = 200_000;

/// The tags in the field that need dialogues, by the EPC that they show.
#[derive(Default)]
pub(super) struct Queue {
    tags: HashMap<Epc, Candidate>,
    /// The urgent tags that are open, and those that are private. They stay during their runs.
    urgent: [BTreeSet<Epc>; 2],
    rechecks: VecDeque<Epc>,
    twins: VecDeque<Epc>,
    private_first: bool,
}

pub(super) struct Candidate {
    pub(super) claim: Claim,
    /// The enrolled TID, or nothing.
    pub(super) tid: Vec<u8>,
    pub(super) runs: usize,
    /// Whether an answer of its has matched no key.
    pub(super) unmatched: bool,
    /// The last of its orders that expired, to tell a late answer from none.
    pub(super) expired: Option<OrderId>,
    pub(super) is_running: bool,
    awaits_recheck: bool,
    rechecks: i32,
    twin_runs: u8,
    last_ended: Option<Instant>,
}

/// Whom the reader can serve just now.
#[derive(Clone, Copy)]
pub(super) struct Choice<'a> {
    /// The reader's focus, if it has one.
    pub(super) prefixes: &'a [Pattern],
    /// Whether to take neighbours, so that a later focus can hold them all.
    pub(super) in_order: bool,
    pub(super) may_be_private: bool,
}

impl Queue {
    pub(super) fn get(&mut self, epc: &Epc) -> Option<&mut Candidate> {
        self.tags.get_mut(epc)
    }

    pub(super) fn has_urgent(&self) -> bool {
        self.urgent.iter().any(|queue| !queue.is_empty())
    }

    /// Notes a read, and queues the tag if a run is due.
    pub(super) fn see(
        &mut self,
        now: Instant,
        (epc, visit): (Epc, &Visit),
        claim: Claim,
        tid: &[u8],
    ) {
        if self.tags.len() >= TAG_LIMIT && !self.tags.contains_key(&epc) {
            return;
        }
        let tag = self.tags.entry(epc).or_insert_with(|| Candidate::new(claim));
        tag.claim = claim;
        tid.clone_into(&mut tag.tid);
        if visit.is_urgent() {
            tag.rechecks = 0;
            let queue = &mut self.urgent[usize::from(claim.is_private())];
            if visit.needs_dialogue() && queue.len() < QUEUE_LIMIT {
                queue.insert(epc);
            }
            return;
        }
        // Asking again would spend more of the key's budget, and tell the tag that it was rejected.
        let is_final =
            tag.unmatched && claim.scheme.lattice().is_some_and(|it| it.counts_failures());
        let is_twin = visit.twin_checks > 0 && tag.twin_runs < MOST_TWIN_RUNS;
        let wait = if is_twin { Duration::ZERO } else { tag.recheck_wait() };
        if is_final || tag.is_running || !tag.has_rested(now, wait) {
            return;
        }
        if is_twin && self.twins.len() < QUEUE_LIMIT && !self.twins.contains(&epc) {
            tag.twin_runs += 1;
            self.twins.push_back(epc);
        } else if !is_twin && !std::mem::replace(&mut tag.awaits_recheck, true) {
            tag.rechecks += 1;
            self.rechecks.push_back(epc);
        }
    }

    /// Takes a tag off its queue, unless it still needs a dialogue.
    pub(super) fn review(&mut self, epc: &Epc, visit: &Visit) {
        if !visit.needs_dialogue() {
            self.urgent.iter_mut().for_each(|queue| _ = queue.remove(epc));
        }
    }

    /// The next urgent tag. Open and private ones take turns, so that neither starves the other.
    pub(super) fn next_urgent(
        &mut self,
        now: Instant,
        field: &Field,
        choice: Choice<'_>,
    ) -> Option<Epc> {
        self.private_first = !self.private_first;
        let [open, private] = &self.urgent;
        let private = choice.may_be_private.then_some(private);
        let queues = if self.private_first { [private, Some(open)] } else { [Some(open), private] };
        queues.into_iter().flatten().find_map(|queue| {
            let in_focus = |epc: &&Epc| {
                choice.prefixes.is_empty() || is_within(choice.prefixes, &Pattern::of(epc))
            };
            let mut ready = queue.iter().filter(in_focus).filter_map(|epc| {
                let visit = field.visits.get(epc).filter(|visit| visit.needs_dialogue())?;
                let is_free = self.tags.get(epc)?.is_free(now)
                    && field.may_be_here(visit, now)
                    && !field.is_deferred(visit);
                is_free.then_some((!field.is_surely_here(visit), visit.last_seen, *epc))
            });
            // The tag that was read longest ago is the likeliest to come next, unless it has left.
            let next = if choice.in_order {
                ready.find(|(is_missing, ..)| !is_missing)
            } else {
                ready.min()
            };
            next.map(|(.., epc)| epc)
        })
    }

    /// The next tag to ask again. Without spare air, only one that may have a clone beside it.
    pub(super) fn next_recheck(
        &mut self,
        now: Instant,
        field: &Field,
        is_air_spare: bool,
    ) -> Option<Epc> {
        loop {
            let epc =
                self.twins.pop_front().or_else(|| self.rechecks.pop_front_if(|_| is_air_spare))?;
            let Some(tag) = self.tags.get_mut(&epc) else { continue };
            tag.awaits_recheck = false;
            let is_here = field.visits.get(&epc).is_some_and(|visit| field.is_surely_here(visit));
            if is_here && tag.is_free(now) && !field.aliases.contains_key(&epc) {
                return Some(epc);
            }
        }
    }

    /// The first `count` urgent tags of each kind that the reader could serve.
    pub(super) fn first_urgent<'a>(
        &'a self,
        field: &'a Field,
        count: usize,
    ) -> impl Iterator<Item = &'a Epc> {
        let has_claim = move |epc: &&Epc| {
            let visit =
                field.visits.get(*epc).filter(|it| it.needs_dialogue() && !field.is_deferred(it));
            visit.is_some_and(|it| field.is_surely_here(it) && it.has_tries_left(&field.patience))
        };
        self.urgent.iter().flat_map(move |queue| queue.iter().filter(has_claim).take(count))
    }

    pub(super) fn sweep(&mut self, now: Instant, field: &Field) {
        self.tags.retain(|epc, tag| tag.is_running || field.visits.contains_key(epc));
        let is_waiting = |visit: &Visit| visit.needs_dialogue() && field.may_be_here(visit, now);
        for queue in &mut self.urgent {
            queue.retain(|epc| field.visits.get(epc).is_some_and(is_waiting));
        }
        self.rechecks.retain(|epc| self.tags.contains_key(epc));
    }
}

impl Candidate {
    fn new(claim: Claim) -> Self {
        Self {
            claim,
            tid: Vec::new(),
            runs: 0,
            unmatched: false,
            expired: None,
            is_running: false,
            awaits_recheck: false,
            rechecks: 0,
            twin_runs: 0,
            last_ended: None,
        }
    }

    pub(super) fn end_run(&mut self, now: Instant) {
        self.is_running = false;
        self.last_ended = Some(now);
        self.runs += 1;
    }

    /// A run that ended at once, as when the registry is out of reach, is not begun again at once.
    fn is_free(&self, now: Instant) -> bool {
        !self.is_running && self.has_rested(now, Duration::from_nanos(1))
    }

    fn has_rested(&self, now: Instant, wait: Duration) -> bool {
        self.last_ended.is_none_or(|ended| now >= ended + self.claim.scheme.pause() + wait)
    }

    fn recheck_wait(&self) -> Duration {
        let seconds = FIRST_RECHECK.as_secs_f64() * RECHECK_GROWTH.powi(self.rechecks);
        Duration::from_secs_f64(seconds.min(LONGEST_RECHECK.as_secs_f64()))
    }
}
