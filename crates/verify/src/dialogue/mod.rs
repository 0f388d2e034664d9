//! Runs with one tag at a time: schemes of several steps, private schemes, and the mailbox.

mod exchange;
mod queue;
mod run;
mod step;

use std::borrow::Cow;
use std::collections::VecDeque;
use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use tagvouch_auth::{
    BackendError, Context, Identity, Outcome, Progress, Reply, Session, Trace, Verdict, Via,
};
use tagvouch_gen2::Epc;

use crate::field::{Field, Visit};
use crate::judge::{Finding, Problem};
use crate::pattern::is_within;
use crate::routes::Claim;
use crate::wish::Wishes;
use crate::{OrderId, Pattern, Results};
use queue::{Choice, Queue};
pub(crate) use run::Subject;
use run::{Dialogue, Heard};
use step::Pace;
pub use step::{Step, Stepped};

/// An order for one tag must wait for the reader's next round, and writing a mailbox is slow.
const SHORTEST_LIFETIME: Duration = Duration::from_secs(3);
/// More would make a round of the field longer than their challenges live.
const MOST_RUNS: usize = 64;
/// How many tags are in a dialogue through their mailboxes at once.
pub const MOST_MAILBOX_RUNS: usize = 8;
/// A reader waits out each Authenticate, so slow cores would have the same effect.
const MOST_WAITING_ON_CORES: Duration = Duration::from_millis(400);
/// The most runs at once with tags that have their verdicts.
const MOST_RECHECKS: usize = 2;

pub(crate) struct Dialogues {
    /// The steps that have not been collected yet.
    pub(crate) steps: VecDeque<Step>,
    queue: Queue,
    /// Each has at most one order on the reader.
    runs: Vec<Dialogue>,
    /// The runs whose steps are being taken.
    stepping: Vec<Stepping>,
    latest_step: u64,
    pace: Pace,
    least_lifetime: Duration,
}

struct Stepping {
    id: u64,
    about: Subject,
    /// Why there was no answer, if there was none.
    cause: Option<Finding>,
    /// When the step began, if it searches for a key.
    search_began: Option<Instant>,
}

/// What came of a run.
pub(crate) struct Ended {
    pub(crate) about: Subject,
    pub(crate) finding: Finding,
    /// The enrolled EPC, if it is known.
    pub(crate) enrolled: Option<Epc>,
    pub(crate) trace: Trace,
    pub(crate) warning: Option<String>,
}

/// What the reader has to offer just now.
#[derive(Clone, Copy)]
pub(crate) struct Offer<'a> {
    pub(crate) orders: usize,
    /// Its focus, if it has one.
    pub(crate) prefixes: &'a [Pattern],
    /// Whether a focus is likely to follow.
    pub(crate) may_focus: bool,
}

impl Dialogues {
    pub(crate) fn new(now: Instant, least_lifetime: Duration) -> Self {
        Self {
            steps: VecDeque::new(),
            queue: Queue::default(),
            runs: Vec::new(),
            stepping: Vec::new(),
            latest_step: 0,
            pace: Pace::new(now),
            least_lifetime: least_lifetime.max(SHORTEST_LIFETIME),
        }
    }

    /// The tags that are in a run.
    pub(crate) fn tags(&self) -> Vec<Epc> {
        self.subjects().map(|about| about.shown).collect()
    }

    pub(crate) fn has_urgent(&self) -> bool {
        self.queue.has_urgent()
    }

    /// How long the reader may be waiting for a slow tag. It never waits for a mailbox.
    pub(crate) fn longest_wait(&self) -> Duration {
        let waited_for = self.runs.iter().filter(|run| run.about.via != Via::Mailbox);
        waited_for.map(|run| run.about.lifetime).max().unwrap_or_default()
    }

    /// Takes a read of a tag that needs dialogues, on which no shared order ran. Gives the problem
    /// if it brings an answer too late.
    pub(crate) fn handle_read(
        &mut self,
        now: Instant,
        (epc, results): (Epc, Option<&Results<'_>>),
        link_delay: Duration,
        wishes: &mut Wishes,
    ) -> Option<Problem> {
        let is_out = |run: &&mut Dialogue| run.about.shown == epc && run.heard.is_none();
        if let Some(run) = self.runs.iter_mut().find(is_out).filter(|run| now <= run.deadline) {
            match results {
                Some(results) if results.order == run.about.order => {
                    run.handle_results(now, results, wishes);
                }
                None if run.is_placed => run.count_pass(wishes),
                _ => {}
            }
        }
        let tag = self.queue.get(&epc).filter(|tag| tag.expired.is_some())?;
        let lifetime = lifetime(tag.claim, self.least_lifetime);
        let is_late = tag.expired == results.map(|results| results.order);
        is_late.then_some(Problem::Late { link_delay, lifetime })
    }

    /// Queues a tag that has just been read, if a run with it is due.
    pub(crate) fn see(&mut self, now: Instant, tag: (Epc, &Visit), claim: Claim, tid: &[u8]) {
        self.queue.see(now, tag, claim, tid);
    }

    /// Lets a tag whose run has been judged have another.
    pub(crate) fn release(&mut self, now: Instant, epc: &Epc, visit: Option<&Visit>) {
        self.queue.get(epc).into_iter().for_each(|tag| tag.end_run(now));
        visit.into_iter().for_each(|visit| self.queue.review(epc, visit));
    }

    pub(crate) fn handle_placed(&mut self, order: OrderId) {
        self.waiting_on(order).into_iter().for_each(|run| run.is_placed = true);
    }

    pub(crate) fn handle_refusal(&mut self, order: OrderId) {
        if let Some(run) = self.waiting_on(order) {
            run.heard = Some(Heard::Nothing(Finding::NoAnswer(Problem::Refused)));
        }
    }

    /// The tags that a focus should hold: those in the middle of a run, and the next in line.
    pub(crate) fn next_in_line(&self, field: &Field, orders: usize) -> Vec<Pattern> {
        let by_mailbox = self.subjects().any(|about| about.via == Via::Mailbox);
        let at_once = orders.min(if by_mailbox { MOST_MAILBOX_RUNS } else { MOST_RUNS });
        let begun = self.subjects().filter(|about| about.has_begun && !about.is_recheck);
        let next = self.queue.first_urgent(field, at_once);
        begun.map(|about| &about.shown).chain(next).map(Pattern::of).collect()
    }

    /// Breaks off the runs that this focus leaves out and that can as well begin again.
    pub(crate) fn handle_focus(&mut self, prefixes: &[Pattern], wishes: &mut Wishes) {
        for run in self.runs.iter_mut().filter(|run| run.heard.is_none()) {
            let is_inside =
                prefixes.is_empty() || is_within(prefixes, &Pattern::of(&run.about.shown));
            if !is_inside && (!run.about.has_begun || run.about.is_recheck) {
                run.give_up(Finding::NotAsked, wishes);
            }
        }
    }

    /// Breaks off every run, for a link that has gone. Tags that have passed still get their verdicts.
    pub(crate) fn break_off(&mut self, now: Instant) {
        while let Some(mut run) = self.runs.pop() {
            run.heard.get_or_insert(Heard::Nothing(Finding::NotAsked));
            self.go_on(now, run);
        }
    }

    pub(crate) fn sweep(&mut self, now: Instant, field: &Field) {
        self.queue.sweep(now, field);
    }

    pub(crate) fn poll_timeout(&self) -> Option<Instant> {
        let due = |run: &Dialogue| {
            if run.heard.is_some() { self.next_search() } else { Some(run.deadline) }
        };
        self.runs.iter().filter_map(due).min()
    }

    /// Hands out the next step of each run that has heard something, or has waited long enough.
    pub(crate) fn advance(&mut self, now: Instant, link_delay: Duration, wishes: &mut Wishes) {
        for run in self.runs.iter_mut().filter(|run| run.heard.is_none() && run.deadline <= now) {
            run.expire(link_delay, wishes);
            if let Some(tag) = self.queue.get(&run.about.shown) {
                tag.expired = Some(run.about.order);
            }
        }
        loop {
            let may_search = self.next_search().is_some_and(|next| next <= now);
            let is_ready =
                |run: &Dialogue| run.heard.is_some() && (may_search || !run.needs_search());
            let Some(at) = self.runs.iter().position(is_ready) else { return };
            let run = self.runs.remove(at);
            self.go_on(now, run);
        }
    }

    /// Begins a run if there is room and a tag for one, and says with whom.
    pub(crate) fn begin_next(
        &mut self,
        now: Instant,
        field: &Field,
        offer: Offer<'_>,
    ) -> Option<Epc> {
        let most_runs = offer.orders.min(MOST_RUNS);
        if !has_room(self.subjects(), most_runs, MOST_MAILBOX_RUNS) {
            return None;
        }
        let waited_for = self.subjects().filter(|about| about.via != Via::Mailbox);
        let waiting: Duration = waited_for.map(|about| about.scheme.core_time()).sum();
        // Foreign private tags cannot be told from ours, so together they get three quarters at most.
        let [runs, mailbox_runs] =
            [most_runs, MOST_MAILBOX_RUNS].map(|most| (3 * most).div_ceil(4));
        let private = self.subjects().filter(|about| about.is_private());
        let may_be_private =
            has_room(private, runs, mailbox_runs) && waiting < MOST_WAITING_ON_CORES;
        let is_focused = !offer.prefixes.is_empty();
        let choice = Choice {
            prefixes: offer.prefixes,
            in_order: offer.may_focus && !is_focused,
            may_be_private,
        };
        let rechecks = self.subjects().filter(|about| about.is_recheck).count();
        let may_recheck = !is_focused && rechecks < MOST_RECHECKS;
        let is_air_spare = || !self.queue.has_urgent() && field.urgent_tags(now).next().is_none();
        let recheck =
            may_recheck.then(is_air_spare).and_then(|it| self.queue.next_recheck(now, field, it));
        let shown = recheck.or_else(|| self.queue.next_urgent(now, field, choice))?;
        let tag = self.queue.get(&shown)?;
        tag.is_running = true;
        let (scheme, tid) = (tag.claim.scheme, tag.tid.clone());
        let about = Subject {
            shown,
            scheme,
            order: 0,
            tid: None,
            enrolled_tid: tid.clone(),
            via: tag.claim.via(tag.runs),
            lifetime: lifetime(tag.claim, self.least_lifetime),
            has_longer_namesake: field.has_longer(&shown),
            is_recheck: recheck.is_some(),
            has_begun: false,
            was_passed_over: false,
            polls: 0,
        };
        let is_slow = about.may_be_slow();
        self.hand_out((about, None, None), is_slow, move |context| {
            Session::begin(scheme, Identity { epc: shown.as_bytes(), tid: &tid }, context)
        });
        Some(shown)
    }

    /// Goes on with the run whose step has been taken. If that was its last, the tag waits for
    /// [`release`](Self::release).
    pub(crate) fn handle_step(
        &mut self,
        now: Instant,
        (stepped, took): (Stepped, Duration),
        rng: &mut StdRng,
        wishes: &mut Wishes,
    ) -> Option<Ended> {
        let at = self.stepping.iter().position(|stepping| stepping.id == stepped.id)?;
        let Stepping { about, cause, search_began, .. } = self.stepping.swap_remove(at);
        search_began.into_iter().for_each(|began| self.pace.charge(began, took));
        let mut warning = None;
        let (finding, enrolled, mut trace) = match stepped.progress {
            Ok(Progress::Send(session, request)) => {
                self.runs.push(Dialogue::send(now, (about, session, request), rng, wishes));
                return None;
            }
            Ok(Progress::Done(mut outcome, trace)) => {
                warning = outcome.warning.take();
                let enrolled = outcome.epc.as_deref().and_then(|epc| Epc::new(epc).ok());
                (self.interpret(&about, outcome, cause), enrolled, trace)
            }
            Err(_) => (unusable("the registry was busy or out of reach"), None, Trace::default()),
        };
        trace.via = Some(about.via);
        trace.polls = about.polls;
        trace.reads.extend(about.tid.as_ref().map(|tid| tid.len() / 2));
        Some(Ended { about, finding, enrolled, trace, warning })
    }

    fn waiting_on(&mut self, order: OrderId) -> Option<&mut Dialogue> {
        self.runs.iter_mut().find(|run| run.about.order == order && run.heard.is_none())
    }

    fn subjects(&self) -> impl Iterator<Item = &Subject> {
        self.runs.iter().map(|run| &run.about).chain(self.stepping.iter().map(|it| &it.about))
    }

    /// When the next search may start, unless one is under way.
    fn next_search(&self) -> Option<Instant> {
        self.stepping.iter().all(|it| it.search_began.is_none()).then_some(self.pace.next_search)
    }

    fn go_on(&mut self, now: Instant, run: Dialogue) {
        let search_began = run.needs_search().then_some(now);
        let Dialogue { about, session, heard, .. } = run;
        let is_refused = matches!(heard, Some(Heard::Refused));
        let (answer, cause) = match heard {
            Some(Heard::Answer(answer)) => (Some(answer), None),
            Some(Heard::Nothing(cause)) => (None, Some(cause)),
            _ => (None, None),
        };
        // Only an answer leads to the back end.
        let is_slow = about.may_be_slow() && answer.as_ref().is_some_and(|it| !it.is_empty());
        self.hand_out((about, cause, search_began), is_slow, move |context| {
            let otherwise = if is_refused { Reply::Refused } else { Reply::Lost };
            session.handle_reply(answer.as_deref().map_or(otherwise, Reply::Answer), context)
        });
    }

    fn hand_out(
        &mut self,
        (about, cause, search_began): (Subject, Option<Finding>, Option<Instant>),
        is_slow: bool,
        work: impl FnOnce(Context<'_>) -> Result<Progress, BackendError> + Send + 'static,
    ) {
        self.latest_step += 1;
        let id = self.latest_step;
        self.stepping.push(Stepping { id, about, cause, search_began });
        self.steps.push_back(Step { id, is_slow, work: Box::new(work) });
    }

    fn interpret(&mut self, about: &Subject, outcome: Outcome, cause: Option<Finding>) -> Finding {
        // Another reader may have moved the tag's state on since it answered, so it gets a second run.
        let mut had_second_chance = || {
            let tag = self.queue.get(&about.shown);
            tag.is_none_or(|tag| std::mem::replace(&mut tag.unmatched, true))
                || !about.scheme.about().keeps_state
        };
        let settled = match outcome.verdict {
            Verdict::Unknown => had_second_chance(),
            verdict => verdict != Verdict::Inconclusive,
        };
        match (outcome.reason, cause) {
            (reason, _) if settled => Finding::Verdict(outcome.verdict, reason),
            (_, Some(cause)) => cause,
            (Cow::Borrowed(reason), None) => unusable(reason),
            (Cow::Owned(_), None) => Finding::NoAnswer(Problem::NotRun),
        }
    }
}

/// Whether these runs are fewer than `most`, and those through mailboxes fewer than `most_mailbox`.
fn has_room<'a>(runs: impl Iterator<Item = &'a Subject>, most: usize, most_mailbox: usize) -> bool {
    let (mut count, mut by_mailbox) = (0, 0);
    for about in runs {
        count += 1;
        by_mailbox += usize::from(about.via == Via::Mailbox);
    }
    count < most && by_mailbox < most_mailbox
}

fn lifetime(claim: Claim, least: Duration) -> Duration {
    claim.scheme.evidence().lifetime().unwrap_or_default().max(least)
}

fn unusable(reason: &'static str) -> Finding {
    Finding::NoAnswer(Problem::Unusable(reason))
}
