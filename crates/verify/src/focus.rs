//! Keeps the rest of a crowd off the air while a few of its tags need the reader.
//!
//! Even a plain read costs time, and a retry or a dialogue's next message waits for a whole round.
//! A focused reader is blind to everything else, so rounds of the whole field come in between.

use std::time::{Duration, Instant};

use crate::field::{Field, Scope, Visit};
use crate::pattern::cover::enclose;
use crate::pattern::is_within;
use crate::{Pattern, Wish};

/// A change of focus must shorten each round by this much, beyond the link's delay, since a reader
/// needs time to start again.
pub const LEAST_SAVING: Duration = Duration::from_millis(200);
/// How long the reader may be focused between two whole rounds, unless those are longer still.
pub const BLIND_TIME: Duration = Duration::from_secs(2);
/// A focus on where arrivals are expected hides few enrolled tags, so it may last this many times
/// as long while they keep coming.
pub const BLIND_TIMES_FOR_ARRIVALS: u32 = 4;
/// How long to wait for more of a pallet after its last new tag.
const LINGER: Duration = Duration::from_millis(200);
/// A focus is given up after this many rounds and this long without a step forward.
const IDLE_ROUNDS: u32 = 3;
const IDLE_TIME: Duration = Duration::from_millis(350);
/// Gen2's Select holds no more.
const LONGEST_PREFIX: usize = 248;

pub(crate) struct Focus {
    /// What the reader has been asked to keep to. Empty for all tags.
    pub(crate) prefixes: Vec<Pattern>,
    /// When the present focus began, or the first of an unbroken series.
    since: Instant,
    /// Time spent focused since this whole round.
    spent: Duration,
    round: u32,
    last_arrival: Option<Instant>,
    last_progress: Instant,
    idle_rounds: u32,
    /// Whether there is news to decide on: the end of a round, or only an arrival.
    has_round_ended: bool,
    has_arrival: bool,
    next_survey: Instant,
}

/// Whom the reader is needed for, besides the urgent tags that share orders.
pub(crate) struct Needs<'a> {
    pub(crate) standby: &'a dyn Fn() -> Vec<Pattern>,
    pub(crate) dialogues: &'a dyn Fn() -> Vec<Pattern>,
    pub(crate) most_prefixes: usize,
}

impl Focus {
    pub(crate) fn new(now: Instant) -> Self {
        Self {
            prefixes: Vec::new(),
            since: now,
            spent: Duration::ZERO,
            round: 0,
            last_arrival: None,
            last_progress: now,
            idle_rounds: 0,
            has_round_ended: false,
            has_arrival: false,
            next_survey: now,
        }
    }

    /// A standby order has met a new tag, so more may be coming.
    pub(crate) fn handle_arrival(&mut self, now: Instant) {
        self.last_arrival = Some(now);
        self.has_arrival = true;
    }

    /// A tag that needed the reader has had it.
    pub(crate) fn handle_progress(&mut self, now: Instant) {
        self.last_progress = now;
        self.idle_rounds = 0;
    }

    /// The reader has taken up the last wish.
    pub(crate) fn handle_change(&mut self, now: Instant, field: &mut Field) {
        let scope = if self.prefixes.is_empty() { Scope::All } else { Scope::Focused };
        field.rounds.restart(now, scope);
        self.handle_progress(now);
    }

    /// Whether the field is so crowded that a focus could pay.
    pub(crate) fn could_pay(field: &Field, most_prefixes: usize) -> bool {
        let all_reads = field.rounds.read_time * field.visits.len() as u32;
        most_prefixes > 0 && all_reads.min(field.rounds.longest()) >= least_saving(field)
    }

    pub(crate) fn poll_timeout(&self, field: &Field) -> Option<Instant> {
        let left = |times: u32| self.since + (times * blind_time(field)).saturating_sub(self.spent);
        let lingers = self.last_arrival.map_or(self.since, |last| last + LINGER);
        let end = lingers.clamp(left(1), left(BLIND_TIMES_FOR_ARRIVALS));
        let idle = self.last_progress.max(field.rounds.last_heard()) + idle_time(field);
        let has_news = self.has_round_ended || self.has_arrival;
        let survey = has_news.then_some(self.next_survey);
        match field.rounds.scope {
            Scope::All => survey,
            Scope::Changing => None,
            Scope::Focused => Some(survey.into_iter().fold(end.min(idle), Ord::min)),
        }
    }

    /// Whether [`decide`](Self::decide) has anything to decide.
    pub(crate) fn is_due(&mut self, now: Instant, field: &mut Field) -> bool {
        if field.rounds.take_end() {
            self.has_round_ended = true;
            self.idle_rounds += 1;
        }
        self.poll_timeout(field).is_some_and(|due| due <= now)
    }

    /// The new prefixes, if they should change.
    pub(crate) fn decide(
        &mut self,
        now: Instant,
        field: &Field,
        needs: &Needs<'_>,
    ) -> Option<Vec<Pattern>> {
        let has_round_ended = std::mem::take(&mut self.has_round_ended);
        self.has_arrival = false;
        self.next_survey = now + field.survey_gap();
        if std::mem::replace(&mut self.round, field.rounds.whole_rounds) != self.round {
            self.spent = Duration::ZERO;
        }
        let is_focused = !self.prefixes.is_empty();
        if is_focused {
            self.spent += now - self.since;
        }
        self.since = now;
        let is_silent = now - field.rounds.last_heard() >= idle_time(field);
        let is_idle = (self.idle_rounds >= IDLE_ROUNDS || is_silent)
            && now - self.last_progress >= idle_time(field);
        if is_focused && is_idle {
            self.spent = Duration::MAX / 2;
        }
        let expects_more = self.last_arrival.is_some_and(|last| now - last < LINGER);
        let most = blind_time(field) * if expects_more { BLIND_TIMES_FOR_ARRIVALS } else { 1 };
        let next = if self.spent >= most || !Self::could_pay(field, needs.most_prefixes) {
            Vec::new()
        } else if is_focused && expects_more || !has_round_ended && !expects_more {
            return None;
        } else {
            self.choose(now, field, needs, expects_more)
        };
        (next != self.prefixes).then_some(next)
    }

    pub(crate) fn change(
        &mut self,
        now: Instant,
        prefixes: Vec<Pattern>,
        field: &mut Field,
    ) -> Wish {
        field.rounds.restart(now, Scope::Changing);
        self.prefixes.clone_from(&prefixes);
        Wish::Focus(prefixes)
    }

    fn choose(
        &self,
        now: Instant,
        field: &Field,
        needs: &Needs<'_>,
        expects_more: bool,
    ) -> Vec<Pattern> {
        // Each focus breaks off a round, so a trickle of arrivals could keep any from ending.
        let Some(last_whole) = field.rounds.last_whole else { return Vec::new() };
        if self.prefixes.is_empty() && now - last_whole > 2 * field.rounds.length + BLIND_TIME {
            return Vec::new();
        }
        let has_claim = |visit: &Visit| {
            field.is_surely_here(visit)
                && visit.has_tries_left(&field.patience)
                && !visit.needs_dialogue()
                && !field.is_deferred(visit)
        };
        let shared = field.urgent_tags(now).filter(|(_, visit)| has_claim(visit));
        let mut shared = Vec::from_iter(shared.map(|(epc, _)| Pattern::of(epc)));
        shared.extend(expects_more.then(needs.standby).into_iter().flatten());
        let dialogues = (needs.dialogues)();
        let all = [&shared[..], &dialogues].concat();
        if all.is_empty() {
            return all;
        }
        let here = field.visits.iter().filter(|(_, visit)| field.is_surely_here(visit));
        let here = Vec::from_iter(here.map(|(epc, _)| Pattern::of(epc)));
        let read =
            |prefixes: &[Pattern]| here.iter().filter(|tag| is_within(prefixes, tag)).count();
        let is_of_use = all.iter().any(|tag| is_within(&self.prefixes, tag));
        let (present, reads) = if is_of_use {
            (self.prefixes.clone(), read(&self.prefixes))
        } else {
            (Vec::new(), here.len())
        };
        let pays = |prefixes: &Vec<Pattern>| {
            let saved = reads.saturating_sub(read(prefixes));
            2 * saved >= reads && field.rounds.read_time * saved as u32 >= least_saving(field)
        };
        // Tags that share orders can wait for a whole round better than a dialogue can.
        let choices = [all, dialogues].into_iter().filter(|wanted| !wanted.is_empty());
        let mut choices = choices.map(|wanted| {
            let wanted = wanted.iter().map(|tag| tag.cut(LONGEST_PREFIX)).collect();
            enclose(wanted, &here, needs.most_prefixes)
        });
        choices.find(pays).unwrap_or(present)
    }
}

fn least_saving(field: &Field) -> Duration {
    LEAST_SAVING + 2 * field.patience.link_delay
}

fn idle_time(field: &Field) -> Duration {
    IDLE_TIME + 2 * field.patience.link_delay
}

fn blind_time(field: &Field) -> Duration {
    BLIND_TIME.max(field.rounds.length)
}
